//! Statements.

use vouchsafe_ctrl_front::{Case, Expr, ExprKind, Operator, Stmt, StmtKind};

use crate::places::Slot;
use crate::{Aspect, Flow, Machine, Rule, Stop, Value};

/// How a statement ends.
pub(crate) enum Leaving {
    Onward,
    Break,
    Continue,
    Return(Value),
}

impl<'p> Machine<'p> {
    pub(crate) fn execute(&mut self, stmt: &'p Stmt) -> Flow<Leaving> {
        if self.program.files[self.frame.file].is_supplied && !self.is_in_supplied_code() {
            self.world.last_own_line = Some(self.line());
        }
        self.position = (self.frame.function, stmt.span.start);
        self.executed.iter_mut().for_each(|executed| _ = executed.nodes.insert(stmt.id));
        self.spend(2)?;
        match &stmt.kind {
            StmtKind::Expr(_) if self.change_of(stmt.id).is_some() => {}
            StmtKind::Expr(expr) => self.discard(expr)?,
            StmtKind::Declare(all) => {
                for (slot, initial) in all {
                    let ty = self.scope().locals[*slot as usize].ty;
                    let value = self.initial(ty, initial.as_ref())?;
                    self.stack[self.frame.base + *slot as usize] = Slot::Own(ty, value);
                }
            }
            StmtKind::Block(all) => return self.sequence(all),
            StmtKind::If(test, then, otherwise) => {
                if let Some(arm) = if self.decide(test)? { Some(then) } else { otherwise.as_ref() } {
                    return self.execute(arm);
                }
            }
            StmtKind::Loop { start, test, step, body, tests_first } => {
                start.as_ref().map(|start| self.execute(start)).transpose()?;
                let mut is_tested = *tests_first;
                while !is_tested || test.as_ref().map_or(Ok(true), |test| self.decide(test))? {
                    match self.execute(body)? {
                        Leaving::Break => break,
                        leaving @ Leaving::Return(_) => return Ok(leaving),
                        _ => (is_tested, self.position.1) = (true, stmt.span.start),
                    }
                    if let Some(step) = step {
                        self.executed.iter_mut().for_each(|executed| _ = executed.nodes.insert(step.id));
                        self.discard(step)?;
                    }
                }
            }
            StmtKind::Switch(subject, cases, body) => {
                let Some(case) = self.choose(stmt, subject, cases)? else { return Ok(Leaving::Onward) };
                return self
                    .sequence(&body[case.first..])
                    .map(|it| if matches!(it, Leaving::Break) { Leaving::Onward } else { it });
            }
            StmtKind::Break => return Ok(Leaving::Break),
            StmtKind::Continue => return Ok(Leaving::Continue),
            StmtKind::Return(value) => {
                return Ok(Leaving::Return(value.as_ref().map_or(Ok(Value::Nothing), |it| self.eval(it))?));
            }
            StmtKind::Try { body, catch, finally } => return self.attempt(body, catch.as_deref(), finally.as_deref()),
        }
        Ok(Leaving::Onward)
    }

    /// Evaluates an expression whose value nothing uses.
    fn discard(&mut self, expr: &'p Expr) -> Flow<()> {
        match &expr.kind {
            ExprKind::Call(callee, arguments, _) => self.call(expr, callee, arguments).map(drop),
            _ => self.eval(expr).map(drop),
        }
    }

    fn sequence(&mut self, all: &'p [Stmt]) -> Flow<Leaving> {
        for stmt in all {
            let leaving = self.execute(stmt)?;
            if !matches!(leaving, Leaving::Onward) {
                return Ok(leaving);
            }
        }
        Ok(Leaving::Onward)
    }

    fn choose(&mut self, switch: &Stmt, subject: &'p Expr, cases: &'p [Case]) -> Flow<Option<&'p Case>> {
        let subject = self.eval(subject)?;
        for case in cases {
            let Some(label) = &case.label else { continue };
            let label = self.eval(label)?;
            let is_equal = self.operate(Operator::Equal, subject.clone(), label).and_then(|it| self.truth(it))?;
            if self.fork(case.id, Aspect::Own, is_equal) {
                return Ok(Some(case));
            }
        }
        self.fork(switch.id, Aspect::Own, 1.into());
        Ok(cases.iter().find(|case| case.label.is_none()))
    }

    fn attempt(&mut self, body: &'p Stmt, catch: Option<&'p Stmt>, finally: Option<&'p Stmt>) -> Flow<Leaving> {
        (self.catchers, self.tries) = (self.catchers + u32::from(catch.is_some()), self.tries + 1);
        let mut outcome = self.execute(body);
        (self.catchers, self.tries) = (self.catchers - u32::from(catch.is_some()), self.tries - 1);
        _ = outcome.is_ok() && self.fork(body.id, Aspect::Own, 1.into());
        if let (Err(stop), Some(catch)) = (&outcome, catch)
            && let Stop::Thrown(errors, fault) = &**stop
            && !(fault.is_some() && self.rule(Rule::Catching))
        {
            self.world.exception = Some(errors.clone());
            self.fork(catch.id, Aspect::Own, 1.into());
            outcome = self.execute(catch);
        }
        let (goes_on, position) =
            (outcome.as_ref().err().is_none_or(|stop| matches!(**stop, Stop::Thrown(..))), self.position);
        match finally.filter(|_| goes_on).map(|finally| self.execute(finally)).transpose()? {
            None | Some(Leaving::Onward) => self.position = position,
            Some(leaving) => return Ok(leaving),
        }
        outcome
    }
}

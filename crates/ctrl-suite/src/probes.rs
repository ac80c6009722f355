//! A function's goals beside its branches: boundaries, mutants, and statements that an exception may cut off.

use vouchsafe_ctrl_exec::{Aspect, Change, Machine};
use vouchsafe_ctrl_front::{
    Base, Callee, Expr, ExprKind, FunctionId, Node, NodeId, Operator, Program, Scope, Span, Stmt, StmtKind, Type,
};
use vouchsafe_evidence::{Edit, MutantKind, Side};
use vouchsafe_ir::Excerpt;

use crate::outline::{Source, is_site};

pub struct Probe {
    pub node: NodeId,
    /// The statement that it stands in.
    pub statement: NodeId,
    pub source: Excerpt,
    pub aim: Aim,
}

pub enum Aim {
    Statement,
    Boundary(Side),
    Mutant(Change, MutantKind, Edit),
}

impl Probe {
    /// Whether a run without a mutant has met it; or for a mutant, may have come to it.
    pub fn is_reached(&self, machine: &Machine) -> bool {
        match self.aim {
            Aim::Boundary(side) => machine
                .edges
                .first_of(self.node, Aspect::Boundary(side))
                .is_some_and(|fork| machine.trace.passage(fork + 1).times > 0),
            _ => machine.executed.as_ref().is_some_and(|it| it.nodes.contains(&self.statement)),
        }
    }
}

/// Whether it has a loop without a condition, or one that waits for another thread.
pub(crate) fn may_be_endless(program: &Program, body: &Stmt) -> bool {
    let waits = |it: &Expr| matches!(it.kind, ExprKind::Name(name) if program.name(name).starts_with("mock_delay"));
    Node::Stmt(body).statements().any(|it| {
        let StmtKind::Loop { test, step, body, .. } = &it.kind else { return false };
        test.as_ref().is_none_or(|it| matches!(it.kind, ExprKind::Word(_, 1..)))
            || (step.is_none() && Node::Stmt(body).expressions().any(waits))
    })
}

struct Finder<'a> {
    scope: Scope<'a>,
    source: Source<'a>,
    statement: NodeId,
    probes: Vec<Probe>,
}

pub(crate) fn of(program: &Program, function: FunctionId, body: &[Stmt], source: Source) -> Vec<Probe> {
    let mut finder = Finder { scope: Scope::of_function(program, function), source, statement: 0, probes: Vec::new() };
    let statements = || body.iter().flat_map(|it| Node::Stmt(it).statements());
    let may_be_cut = source.isolated.throws
        || may_be_endless(program, &program.functions[function].body)
        || statements().any(|it| matches!(it.kind, StmtKind::Try { .. }));
    for stmt in statements().filter(|it| is_site(it)) {
        finder.statement = stmt.id;
        if may_be_cut {
            finder.add(stmt.id, stmt.span, Aim::Statement);
        }
        match &stmt.kind {
            StmtKind::Expr(expr) if finder.only_logs(expr) => continue,
            StmtKind::Expr(Expr { kind: ExprKind::Call(..), span, .. }) => {
                finder.mutant(stmt.id, *span, (*span, ""), Change::Opposite, MutantKind::DroppedCall)
            }
            StmtKind::Expr(Expr { kind: ExprKind::Assign { .. }, span, .. }) => {
                finder.mutant(stmt.id, *span, (*span, ""), Change::Opposite, MutantKind::DroppedStatement)
            }
            _ => {}
        }
        let own = if let StmtKind::Switch(subject, ..) = &stmt.kind {
            vec![Node::Expr(subject)]
        } else {
            Node::Stmt(stmt).children()
        };
        own.into_iter()
            .filter(|it| matches!(it, Node::Expr(_)))
            .flat_map(Node::expressions)
            .for_each(|expr| finder.expression(expr, stmt));
    }
    finder.probes
}

fn swapped(operator: Operator) -> (Operator, MutantKind) {
    use {MutantKind::*, Operator::*};
    let pairs = [
        (Less, AtMost, Relational),
        (Greater, AtLeast, Relational),
        (Equal, Unequal, Relational),
        (Add, Subtract, Arithmetic),
        (Multiply, Divide, Arithmetic),
        (Divide, Remainder, Arithmetic),
        (And, Or, Bitwise),
        (Or, Xor, Bitwise),
        (ShiftLeft, ShiftRight, Bitwise),
    ];
    let other = |&(one, two, kind): &_| {
        if operator == one { Some((two, kind)) } else { (operator == two).then_some((one, kind)) }
    };
    pairs.iter().find_map(other).unwrap_or((Add, Arithmetic))
}

impl Finder<'_> {
    fn only_logs(&self, expr: &Expr) -> bool {
        matches!(&expr.kind, ExprKind::Call(callee, ..) if matches!(self.scope.callee(callee), Callee::Builtin(it) if it.name.starts_with("Debug")))
    }

    fn add(&mut self, node: NodeId, span: Span, aim: Aim) {
        self.probes.push(Probe { node, statement: self.statement, source: self.source.excerpt(span), aim });
    }

    fn mutant(&mut self, node: NodeId, whole: Span, (at, replacement): (Span, &str), change: Change, kind: MutantKind) {
        let (line, column) = self.source.place(at);
        let edit = Edit {
            header: None,
            line,
            column,
            original: self.source.text(at).to_owned(),
            replacement: replacement.to_owned(),
        };
        self.add(node, whole, Aim::Mutant(change, kind, edit));
    }

    fn expression(&mut self, expr: &Expr, stmt: &Stmt) {
        let (scope, id, span) = (self.scope, expr.id, expr.span);
        let is_number = |ty: Type| ty.plain().is_some_and(|it| it.bits().is_some());
        let mut swap = |operator: Operator, at: Span, spelled: fn(&str) -> String| {
            let (other, kind) = swapped(operator);
            if operator.is_test() || is_number(scope.type_of(expr)) {
                self.mutant(id, span, (at, &spelled(other.sign())), Change::Operator(other), kind);
            }
        };
        match &expr.kind {
            ExprKind::Binary { operator, at, left, right } => {
                swap(*operator, *at, str::to_owned);
                // No branch asks for both values of a comparison that is only passed on.
                if operator.is_test() && matches!(&stmt.kind, StmtKind::Return(Some(value)) if value.id == id) {
                    [("false", 0), ("true", 1)].into_iter().for_each(|(text, truth)| {
                        self.mutant(id, span, (span, text), Change::Word(truth), MutantKind::Constant)
                    });
                }
                let types = [left, right].map(|it| scope.type_of(it));
                // A counter that has passed its limit has left its loop.
                let is_loop = matches!(&stmt.kind, StmtKind::Loop { test: Some(test), .. } if test.id == id);
                let is_met = |side: &Side| match (side, operator) {
                    (Side::At, _) => true,
                    (Side::Above, Operator::Less) | (Side::Below, Operator::Greater) if is_loop => false,
                    _ => types.iter().all(|it| it.base < Base::Float),
                };
                if operator.is_ordering() && types.into_iter().all(is_number) {
                    [Side::Below, Side::At, Side::Above]
                        .into_iter()
                        .filter(is_met)
                        .for_each(|side| self.add(id, span, Aim::Boundary(side)));
                }
            }
            ExprKind::Assign { operator: Some(operator), at, .. } => swap(*operator, *at, |sign| format!("{sign}=")),
            ExprKind::Step { operator, at, .. } => swap(*operator, *at, |sign| sign.repeat(2)),
            ExprKind::Logic { is_and, at, .. } => {
                self.mutant(id, span, (*at, if *is_and { "||" } else { "&&" }), Change::Opposite, MutantKind::Logical)
            }
            ExprKind::Not(inner) => {
                let sign = self.scope.program.files[scope.file].text[span.start as usize..inner.span.start as usize]
                    .rfind('!');
                let start = span.start + sign.unwrap_or(0) as u32;
                self.mutant(id, span, (Span { start, end: start + 1 }, ""), Change::Opposite, MutantKind::Logical);
            }
            ExprKind::Word(Base::Bool, word) => self.mutant(
                id,
                span,
                (span, if *word == 1 { "false" } else { "true" }),
                Change::Word(1 - word),
                MutantKind::Constant,
            ),
            ExprKind::Word(Base::Int, word @ ..0x7fff_ffff) => {
                self.mutant(id, span, (span, &(word + 1).to_string()), Change::Word(word + 1), MutantKind::OffByOne)
            }
            _ => {}
        }
    }
}

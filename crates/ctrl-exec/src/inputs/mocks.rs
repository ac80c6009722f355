//! What mocks do in a search: they note their calls, and give inputs.

use std::rc::Rc;

use vouchsafe_ctrl_front::{Base, Expr, ExprKind, FunctionId, NodeId, Passing, Type};
use vouchsafe_solve::BinOp;

use super::{MockCall, Range, Step};
use crate::places::Slot;
use crate::{Aspect, Error, Flow, Machine, Mock, Stop, Value};

/// No test scripts more calls than these.
const MOST_CALLS: usize = 400;
/// A mock can end a run at any of its first calls.
const LATEST_END: u64 = 60;

impl Machine<'_> {
    /// The variables that a mock may write say what suits them.
    pub(crate) fn note_argument_names(&mut self, callee: FunctionId, arguments: &[Expr]) {
        let scope = self.scope();
        let Some(drawing) = self.drawing.as_mut().filter(|_| self.image.mocks.contains_key(&callee)) else { return };
        let name = |argument: &Expr| match &std::iter::successors(Some(argument), |it| {
            if let ExprKind::Index(owner, _) = &it.kind { Some(owner) } else { None }
        })
        .last()?
        .kind
        {
            ExprKind::Local(slot) => Some(scope.locals[*slot as usize].name),
            ExprKind::Name(name) | ExprKind::Member(_, name) => Some(*name),
            _ => None,
        };
        drawing.argument_names.clear();
        drawing.argument_names.extend(arguments.iter().map(name));
    }

    /// The result of a function whose arguments are bound, if a search decides it. `outer_site` called its caller.
    pub(crate) fn intercept(
        &mut self,
        function: FunctionId,
        caller: Option<FunctionId>,
        outer_site: NodeId,
    ) -> Flow<Option<Value>> {
        let image = self.image;
        match image.mocks.get(&function) {
            _ if self.drawing.is_none() => Ok(None),
            Some(mock) => {
                self.mock(function, mock, if mock.is_optional { outer_site } else { self.frame.site }).map(Some)
            }
            None => {
                Ok(caller.filter(|_| image.is_mocked == Some(function)).map(|caller| self.is_mocked(caller).into()))
            }
        }
    }

    fn is_mocked(&mut self, function: FunctionId) -> bool {
        let drawing = self.drawing();
        if drawing.entry == Some(function) || drawing.is_quiet {
            return false;
        }
        let (all, real) =
            (drawing.place(None, Step::Isolates, || None), drawing.place(None, Step::Real(function), || None));
        if drawing.must_isolate {
            drawing.input.set(all, 1);
        }
        // The search never turns it on by itself.
        let may_be_on = drawing.input.get(all).is_some() || drawing.saved.is_some();
        let is_mocked = may_be_on && self.flag(all).word == 1 && self.flag(real).word == 0;
        let mocked = &mut self.drawing().setup.mocked;
        mocked.extend((is_mocked && !mocked.contains(&function)).then_some(function));
        is_mocked
    }

    fn mock(&mut self, id: FunctionId, mock: &Mock, site: NodeId) -> Flow<Value> {
        let (program, function) = (self.program, &self.program.functions[id]);
        let result = function.result.unwrap_or(Type::MIXED);
        let drawing = self.drawing();
        if drawing.is_quiet {
            return self.blank(result);
        } else if drawing.setup.calls.len() >= MOST_CALLS {
            return Err(Stop::OutOfWork.into());
        }
        let turn = *drawing.turns.entry(site).and_modify(|turn| *turn += 1).or_insert(1);
        let var = drawing.place(None, Step::Call(site, turn), || {
            Some(mock.name.rsplit(['_', '.', ':']).next().unwrap_or_default().trim_start_matches("get").to_owned())
        });
        let names = std::mem::take(&mut drawing.argument_names);
        let is_fatal = mock.name == "throwError"
            && matches!(self.stack.get(self.frame.base), Some(Slot::Own(_, first @ Value::Error(error))) if error.priority.word == 0 && !first.is_blank());
        let (throws, ends) = (self.throws(var, site), mock.name == "exit" || is_fatal || self.ends());
        // The real thing could not be caught.
        if ends && self.tries > 0 {
            return Err(Stop::Implausible.into());
        }
        let mut call = MockCall { mock: id, arguments: Vec::new(), outputs: Vec::new(), throws, ends };
        for (index, passing) in mock.passing.iter().enumerate() {
            let (place, current) = match self.stack[self.frame.base + index].clone() {
                Slot::Own(_, value) => (None, value),
                Slot::Reference(place) => self.read(&place).map(|value| (Some(place), value))?,
            };
            call.arguments
                .extend((*passing != Passing::Out).then(|| (current.clone(), names.get(index).copied().flatten())));
            if let Some(place) = place.filter(|_| *passing != Passing::In && !throws && !ends) {
                let output = self.drawing().place(Some(var), Step::Position(index + 1), || {
                    Some(program.name((*names.get(index)?)?).to_owned())
                });
                let value = self.input_over(output, function.locals[index].ty, current.clone(), site)?;
                if !matches!((&value, &current), (Value::Open(one), Value::Open(other)) if one == other) {
                    self.store(&place, value.clone())?;
                }
                call.outputs.push((index + 1, current, value));
            }
        }
        let (output, blank) = (self.drawing().part(var, Step::Position(0)), self.quietly(|this| this.blank(result))?);
        let value = self.input(output, result, Some(blank.clone()))?;
        call.outputs.extend((!throws && !ends).then(|| (0, blank, value.clone())));
        self.drawing().argument_names = names;
        self.drawing().setup.calls.push(call);
        let error = Error {
            priority: 1.into(),
            kind: 1.into(),
            code: if ends { Mock::END_CODE } else { 1 }.into(),
            ..Error::default()
        };
        self.spend(20)?;
        if throws || ends {
            Err(Stop::Thrown(Value::list(Base::Error, [Value::Error(Rc::new(error))]), None).into())
        } else {
            Ok(value)
        }
    }

    /// A mock throws only where something would catch that.
    fn throws(&mut self, call: vouchsafe_solve::Var, site: NodeId) -> bool {
        self.catchers > 0 && {
            let var = self.drawing().part(call, Step::Throws);
            let throws = self.flag(var);
            self.fork(site, Aspect::Aside(1), throws)
        }
    }

    fn ends(&mut self) -> bool {
        let drawing = self.drawing();
        let (number, true) = (drawing.setup.calls.len() as u64 + 1, drawing.may_end) else { return false };
        let var = drawing.place(None, Step::End, || None);
        let last = self.draw(var, || Range::Count(LATEST_END), 32, LATEST_END.into());
        self.trace.graph.binary(BinOp::Eq, 32, last, number.into()).word == 1
    }
}

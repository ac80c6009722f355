//! Makes the calls of one test: draws the arguments, and moves hidden state with earlier calls.

use vouchsafe_ir::{Body, Class, FunctionId, Inst, Passing, Signature, Slot, TypeId, TypeKind};
use vouchsafe_search::Hint;
use vouchsafe_solve::{BinOp, Cause, UnOp, Value, address};

use crate::api::mentions_state;
use crate::calls::{Arguments, first_slots};
use crate::lengths;
use crate::machine::{Machine, Step};
use crate::{Fault, Image, Invocation, Passed, Role, Source, Stop};

pub(crate) const MOST_WARM_UPS: u8 = 5;
pub(crate) const MOST_REPEATS: u64 = 70_000;

/// 0 is the call under test, then come its warm-ups, and then the calls that inputs choose.
pub(crate) type CallId = u16;

/// A call that a test is to make.
#[derive(Clone, Copy)]
pub(crate) struct Request {
    pub function: FunctionId,
    pub call: CallId,
    /// How many calls need its work, one after the other.
    pub depth: u8,
    pub times: u64,
    /// An argument that is already there, with its parameter.
    pub given: Option<(u8, Passed, Value)>,
}

/// What is the same in every run of a function.
pub(crate) struct Plan {
    has_hidden_state: bool,
    uses_variables: bool,
    /// It has no `return`, so a test has to leave it from a stub.
    pub is_endless: bool,
    /// Old code leaves out `void`, and then never sets a result.
    sets_result: bool,
    variable_arguments: u64,
}

impl Plan {
    pub fn new(image: &Image, function: FunctionId) -> Self {
        let (program, reachable) = (image.program, image.program.reachable_from(function));
        let mut insts = program.functions[function].body.iter().flat_map(|body| &body.insts);
        Self {
            has_hidden_state: reachable.iter().any(|&it| image.has_hidden_state(it)),
            uses_variables: reachable.iter().any(|&it| mentions_state(program, it)),
            is_endless: !insts.any(|inst| matches!(inst, Inst::Return { .. })),
            sets_result: program.functions[function].body.as_ref().is_some_and(sets_result),
            variable_arguments: 0,
        }
    }
}

fn sets_result(body: &Body) -> bool {
    let is_written = |reg: usize| {
        reg < body.params.len() || body.insts.iter().any(|&inst| body.reads_and_writes(inst).1.contains(&(reg as u32)))
    };
    body.insts.iter().any(|inst| matches!(*inst, Inst::Return { count: 1.., values: [value, _] } if value.is_constant() || is_written(value.index())))
}

impl<'p> Machine<'p> {
    pub(crate) fn enter(&mut self) -> Step<'p> {
        let request = Request { function: self.inputs.function, call: 0, depth: 0, times: 1, given: None };
        if self.inputs.is_through_api {
            if self.plan.uses_variables {
                self.set_variables()?;
            }
        } else if self.plan.has_hidden_state {
            let warm_ups = self.switch(Source::WarmUps, 32);
            for call in 1..=MOST_WARM_UPS {
                let goes_on = self.op(BinOp::ULe, 32, u64::from(call).into(), warm_ups);
                if !self.decide(call.into(), goes_on)? {
                    break;
                }
                let times = self.switch(Source::Repeats(call), 32).word + 1;
                self.invoke(Request { call: call.into(), times, ..request }).map_err(|stop| match stop {
                    Stop::LeftIn(_) | Stop::Hangs => Stop::Implausible,
                    other => other,
                })?;
            }
        }
        let ending = self.invoke(request).map(drop);
        if ending.is_ok() && self.probes.may_set_more {
            self.read_the_rest()?;
        }
        if ending == Err(Stop::OutOfPatience) && self.plan.is_endless {
            let last_call = self.inputs.switch(Source::LastCall);
            let numbers = (1..=3).map(|later| u64::from(self.calls_at_novelty + later));
            self.trace.hints.extend(numbers.map(|number| Hint::Set(last_call, number)));
        }
        ending
    }

    /// Where the test's own variable arguments are, for the outermost call.
    pub(crate) fn plan_variable_arguments(&self) -> u64 {
        if self.frames.is_empty() { self.plan.variable_arguments } else { 0 }
    }

    /// Gives the first word of the result.
    pub(crate) fn invoke(&mut self, request: Request) -> Step<'p, Value> {
        let Request { function, call, times, .. } = request;
        let definition = &self.program.functions[function];
        let signature = definition.ty.and_then(|ty| self.program.types.signature(ty));
        let (Some(signature), Some(body)) = (signature, &definition.body) else {
            return Err(Stop::Unmodelled("a function whose type is unknown"));
        };
        let mut invocation = Invocation { function, params: Vec::new(), variable_arguments: None, times, makes: None };
        let values = self.draw_arguments(request, signature, body, &mut invocation)?;
        if signature.is_variadic {
            let area = self.inputs.object(Role::VariableArguments { call }, None);
            (self.plan.variable_arguments, invocation.variable_arguments) = (address(area, 0), Some(area));
        }
        let returned_struct = values.first().copied().filter(|_| body.params[0].passing == Passing::Result);
        if let Some(record) = &mut self.record {
            record.invocations.push(invocation);
            if self.inputs.is_through_api {
                (record.prepared_writes, record.prepared_calls) = (record.writes.len(), record.calls.len());
            }
        }
        self.is_preparing = request.depth > 0;
        self.reserve_registers(values.len());
        let mut results = [Value::default(); 2];
        for _ in 0..times {
            self.spend(8)?;
            self.registers[..values.len()].copy_from_slice(&values);
            results =
                self.call_defined(function, Arguments { base: 0, slots: &body.params, results: &body.results })?;
        }
        let is_scalar = self.program.types.class(signature.result).is_some();
        if self.is_preparing {
            return Ok(results[0]);
        }
        if is_scalar && self.plan.sets_result && self.trace.graph.term(results[0]).cause == Cause::Uninitialised {
            return self.fault(Fault::Uninitialised, results);
        }
        // So that the search sees the kinds of result, which a stub of this function may then give.
        if let ([slot], 0) = (&body.results[..], call)
            && slot.class != Class::Float
            && self.trace.graph.term(results[0]).cause == Cause::None
        {
            for (tag, op) in [(8, BinOp::Eq), (9, BinOp::SLt)] {
                let test = self.op(op, slot.bits, results[0], 0);
                self.decide(tag, test)?;
            }
        }
        if call == 0 && self.record.is_some() && self.program.types[signature.result].size > 0 {
            let result = match returned_struct {
                Some(place) => place,
                None => self.spill(signature.result, &body.results, &results)?,
            };
            self.record.iter_mut().for_each(|record| record.result = Some(result.word));
        }
        Ok(results[0])
    }

    fn draw_arguments(
        &mut self,
        request: Request,
        signature: &Signature,
        body: &Body,
        invocation: &mut Invocation,
    ) -> Step<'p, Vec<Value>> {
        let types = &self.program.types;
        let mut values = Vec::with_capacity(body.params.len());
        if body.params.first().is_some_and(|slot| slot.passing == Passing::Result) {
            values.push(self.allocate_local(types[signature.result].size.into(), None)?);
        }
        let mut scalars = [Value::default(); lengths::MOST_PARAMS];
        for (index, (param, first)) in
            signature.params.iter().zip(first_slots(types, signature, &body.params)).enumerate()
        {
            if matches!(types[param.ty].kind, TypeKind::Unmodelled)
                || types[types[param.ty].unqualified].spelling.is_none()
            {
                return Err(Stop::Unmodelled("a parameter of a type that a test cannot declare"));
            }
            let kind = self.inputs.is_through_api.then(|| self.image.api.kind_behind(self.program, param.ty)).flatten();
            let passed = if let Some((_, passed, value)) = request.given.filter(|it| usize::from(it.0) == index) {
                values.push(value);
                passed
            } else if let Some(kind) = kind {
                let handle = self.obtain(request, index as u8, param.ty, kind)?;
                values.push(handle.map_or(0, |handle| self.handles[handle].pointer).into());
                handle.map_or(Passed::Null, Passed::Handle)
            } else {
                let object = self.inputs.object(Role::Param { call: request.call, index: index as u8 }, Some(param.ty));
                match body.params.get(first).map(|slot| slot.passing) {
                    Some(Passing::ByValue(_)) => values.push(address(object, 0).into()),
                    _ => {
                        self.gather(address(object, 0), param.ty, body.params.get(first..).unwrap_or(&[]), &mut values)?
                    }
                }
                Passed::Input(object)
            };
            if self.record.is_some() {
                invocation.params.push(passed);
            }
            if let (Some(scalar), Some(&value)) = (scalars.get_mut(index), values.get(first)) {
                *scalar = value;
            }
        }
        if values.len() != body.params.len() {
            return Err(Stop::Unmodelled("a way of passing arguments"));
        }
        self.limit_buffers(request.function, signature, &scalars)?;
        Ok(values)
    }

    /// Reads a value of type `ty` into the first of the slots that pass it.
    pub(crate) fn gather(&mut self, at: u64, ty: TypeId, slots: &[Slot], values: &mut impl Extend<Value>) -> Step<'p> {
        let types = &self.program.types;
        for (offset, slot) in (0..types[ty].size).step_by(8).zip(slots) {
            let size = (types[ty].size - offset).min(slot.bits.div_ceil(8).into()) as u8;
            let mut value = self.load((at + offset).into(), size, 1, slot.class)?;
            // Without a prototype, arguments are promoted.
            if 8 * size != slot.bits {
                let widen = if types.is_signed(ty) { UnOp::SignExtend } else { UnOp::Resize };
                let op = if slot.class == Class::Float { UnOp::FloatResize } else { widen };
                value = self.graph().unary(op, 8 * size, slot.bits, value);
            }
            values.extend([value]);
        }
        Ok(())
    }

    /// Puts a result into memory, where a test's checks look for it.
    fn spill(&mut self, ty: TypeId, slots: &[Slot], values: &[Value]) -> Step<'p, Value> {
        let place = self.allocate_local(self.program.types[ty].size.next_multiple_of(8).into(), None)?;
        for (index, (slot, &value)) in slots.iter().zip(values).enumerate() {
            self.store_slot(place.word + 8 * index as u64, value, slot)?;
        }
        Ok(place)
    }
}

//! Makes the calls of one test: draws the arguments, and moves hidden state with earlier calls.

use vouchsafe_ir::{Body, Class, FunctionId, Inst, Passing, Signature, Slot, TypeId, TypeKind};
use vouchsafe_search::Hint;
use vouchsafe_solve::{BinOp, Cause, UnOp, Value, address};

use crate::calls::{Arguments, first_slots};
use crate::lengths::{self, Extent};
use crate::machine::{Machine, Step};
use crate::{Fault, Image, Invocation, Role, Source, Stop};

pub(crate) const MOST_WARM_UPS: u8 = 5;
pub(crate) const MOST_REPEATS: u64 = 70_000;

/// What is the same in every run of a function.
pub(crate) struct Plan {
    /// How long each buffer parameter is, where another parameter says so.
    pub extents: Vec<(usize, Extent)>,
    has_hidden_state: bool,
    /// It has no `return`, so a test has to leave it from a stub.
    pub is_endless: bool,
    /// Old code leaves out `void`, and then never sets a result.
    sets_result: bool,
    variable_arguments: u64,
}

impl Plan {
    pub fn new(image: &Image, function: FunctionId) -> Self {
        let (program, types) = (image.program, &image.program.types);
        let signature = program.functions[function].ty.and_then(|ty| types.signature(ty));
        let mut insts = program.functions[function].body.iter().flat_map(|body| &body.insts);
        Self {
            extents: signature.map_or_else(Vec::new, |signature| {
                let stated = image.contracts_of(function).filter_map(|contract| contract.length);
                lengths::extents(types, signature, &stated.collect::<Vec<_>>())
            }),
            has_hidden_state: image.reachable_from(function).into_iter().any(|it| image.has_hidden_state(it)),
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
        if self.plan.has_hidden_state {
            let warm_ups = self.switch(Source::WarmUps, 32);
            for call in 1..=MOST_WARM_UPS {
                let goes_on = self.op(BinOp::ULe, 32, u64::from(call).into(), warm_ups);
                if !self.decide(call.into(), goes_on)? {
                    break;
                }
                let times = self.switch(Source::Repeats(call), 32).word + 1;
                self.invoke(call, times).map_err(|stop| match stop {
                    Stop::LeftIn(_) | Stop::Hangs => Stop::Implausible,
                    other => other,
                })?;
            }
        }
        let ending = self.invoke(0, 1);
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

    fn invoke(&mut self, call: u8, times: u64) -> Step<'p> {
        let function = self.inputs.function;
        let definition = &self.program.functions[function];
        let signature = definition.ty.and_then(|ty| self.program.types.signature(ty));
        let (Some(signature), Some(body)) = (signature, &definition.body) else {
            return Err(Stop::Unmodelled("a function whose type is unknown"));
        };
        let mut invocation = Invocation { times, ..Invocation::default() };
        let values = self.draw_arguments(call, signature, body, &mut invocation)?;
        if signature.is_variadic {
            let area = self.inputs.object(Role::VariableArguments { call }, None);
            (self.plan.variable_arguments, invocation.variable_arguments) = (address(area, 0), Some(area));
        }
        let returned_struct = values.first().copied().filter(|_| body.params[0].passing == Passing::Result);
        if let Some(record) = &mut self.record {
            record.invocations.push(invocation);
        }
        self.reserve_registers(values.len());
        let mut results = [Value::default(); 2];
        for _ in 0..times {
            self.spend(8)?;
            self.registers[..values.len()].copy_from_slice(&values);
            results =
                self.call_defined(function, Arguments { base: 0, slots: &body.params, results: &body.results })?;
        }
        let is_scalar = self.program.types.class(signature.result).is_some();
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
        Ok(())
    }

    fn draw_arguments(
        &mut self,
        call: u8,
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
            let object = self.inputs.object(Role::Param { call, index: index as u8 }, Some(param.ty));
            if self.record.is_some() {
                invocation.params.push(object);
            }
            match body.params.get(first).map(|slot| slot.passing) {
                Some(Passing::ByValue(_)) => values.push(address(object, 0).into()),
                _ => self.gather(address(object, 0), param.ty, body.params.get(first..).unwrap_or(&[]), &mut values)?,
            }
            if let (Some(scalar), Some(&value)) = (scalars.get_mut(index), values.get(first)) {
                *scalar = value;
            }
        }
        if values.len() != body.params.len() {
            return Err(Stop::Unmodelled("a way of passing arguments"));
        }
        self.limit_buffers(&scalars)?;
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

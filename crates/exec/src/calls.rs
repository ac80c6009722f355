//! Calls: frames, arguments as the ABI passes them, and the choice of what runs.

use cranelift_entity::EntityRef;
use vouchsafe_ir::{Call, Class, FunctionId, Passing, Signature, Slot, Treatment, TypeKind, Types};
use vouchsafe_solve::{Cause, UnOp, Value, object_of, offset_of};

use crate::interpret::Results;
use crate::machine::{Frame, Machine, Step};
use crate::{Fault, Referent, Role, Stop};

const DEEPEST_CALL: usize = 120;

/// The arguments of one call. They stand in the registers from `base` on.
#[derive(Clone, Copy)]
pub(crate) struct Arguments<'a> {
    pub base: usize,
    pub slots: &'a [Slot],
    pub results: &'a [Slot],
}

/// For each parameter of the C signature, its first slot. The slot for a returned struct comes before them all.
pub(crate) fn first_slots<'a>(
    types: &'a Types,
    signature: &'a Signature,
    slots: &'a [Slot],
) -> impl Iterator<Item = usize> + 'a {
    let mut next = usize::from(slots.first().is_some_and(|slot| slot.passing == Passing::Result));
    signature.params.iter().map(move |param| {
        let first = next;
        let is_in_registers = matches!(types[param.ty].kind, TypeKind::Record { .. })
            && slots.get(first).is_none_or(|slot| slot.passing == Passing::Direct);
        next += if is_in_registers { types[param.ty].size.div_ceil(8) as usize } else { 1 };
        first
    })
}

impl<'p> Machine<'p> {
    pub(crate) fn argument(&self, args: Arguments, index: usize) -> Value {
        if index < args.slots.len() { self.registers[args.base + index] } else { Value::default() }
    }

    pub(crate) fn reserve_registers(&mut self, end: usize) {
        if self.registers.len() < end {
            self.registers.resize(end, Value::default());
        }
    }

    /// Makes a call of the frame whose registers are `base..top`.
    pub(crate) fn perform(&mut self, call: &'p Call, base: usize, top: usize) -> Step<'p> {
        self.reserve_registers(top + call.args.len());
        for (index, &(operand, _)) in call.args.iter().enumerate() {
            self.registers[top + index] = self.get(base, operand);
        }
        let (slots, results) = self.image.slots_of(call);
        let values =
            self.call(self.get(base, call.callee), Arguments { base: top, slots, results }, call.is_routable)?;
        for (&(dst, _), value) in call.results.iter().zip(values) {
            self.registers[base + dst as usize] = value;
        }
        Ok(())
    }

    pub(crate) fn call(&mut self, callee: Value, args: Arguments, is_routable: bool) -> Step<'p, Results> {
        self.spend(8)?;
        if self.trace.graph.term(callee).cause == Cause::Uninitialised {
            return self.fault(Fault::Uninitialised, [callee; 2]);
        }
        let id = object_of(callee.word);
        match self.image.referent(id) {
            Referent::Function(function) if offset_of(callee.word) == 0 => {
                let facts = &self.image.functions[function.index()];
                match (facts.treatment, facts.model) {
                    (Treatment::Defined, _) if is_routable && self.is_isolated(function)? => {
                        self.call_stand_in(function, args)
                    }
                    (Treatment::Defined, _) => self.call_defined(function, args),
                    (Treatment::Stub, _) => self.call_stub(id, args),
                    (_, Some(model)) => Ok([model(self, function, args)?, Value::default()]),
                    (_, None) => Err(Stop::Unmodelled(&self.program.functions[function].name)),
                }
            }
            _ if matches!(self.inputs.role(id), Some(Role::Callback(_))) => self.call_stub(id, args),
            _ if callee.word == 0 => self.null_use(callee),
            _ => self.wild_use(callee),
        }
    }

    pub(crate) fn call_defined(&mut self, function: FunctionId, args: Arguments) -> Step<'p, Results> {
        let Some(body) = &self.program.functions[function].body else { return Err(Stop::Implausible) };
        if self.frames.len() >= DEEPEST_CALL {
            return Err(Stop::OutOfPatience);
        }
        let is_alike = |one: &Slot, other: &Slot| {
            one.bits == other.bits && (one.class == Class::Float) == (other.class == Class::Float)
        };
        let agrees = |wanted: &[Slot], given: &[Slot]| {
            wanted.len() <= given.len() && wanted.iter().zip(given).all(|(a, b)| is_alike(a, b))
        };
        if !agrees(&body.params, args.slots) || !agrees(args.results, &body.results) {
            return Err(Stop::Unmodelled("a call through a type that the function does not have"));
        }
        if !self.image.contracts.is_empty() {
            self.check_contracts(function, args)?;
        }
        let locals = self.memory.locals.len();
        let variable_arguments = if args.slots.len() > body.params.len() {
            self.pack_variable_arguments(args, body.params.len())?
        } else {
            self.plan_variable_arguments()
        };
        self.reserve_registers(args.base + body.registers as usize);
        for (index, slot) in body.params.iter().enumerate() {
            if let Passing::ByValue(size) = slot.passing {
                let size = Value::constant(size.into());
                let copy = self.allocate_local(size, None)?;
                self.copy(copy, self.registers[args.base + index], size)?;
                self.registers[args.base + index] = copy;
            }
        }
        if body.variables > 0 {
            let uninitialised = self.graph().unknown(64, 0, u64::MAX, Cause::Uninitialised);
            self.registers[args.base + body.params.len()..][..body.variables as usize].fill(uninitialised);
        }
        self.frames.push(Frame { function, pc: 0, variable_arguments });
        let results = self.interpret(function, body, args.base)?;
        self.frames.pop();
        self.memory.end_locals(locals);
        Ok(results)
    }

    /// Lays the arguments from `first` on out as if the caller had run out of registers.
    pub(crate) fn pack_variable_arguments(&mut self, args: Arguments, first: usize) -> Step<'p, u64> {
        let room = |slot: &Slot| {
            if let Passing::ByValue(size) = slot.passing { u64::from(size).next_multiple_of(8) } else { 8 }
        };
        let slots = args.slots.get(first..).unwrap_or(&[]);
        let area = self.allocate_local(slots.iter().map(room).sum::<u64>().into(), None)?.word;
        let mut at = area;
        for (index, slot) in slots.iter().enumerate() {
            let value = self.argument(args, first + index);
            match slot.passing {
                Passing::ByValue(size) => self.copy(at.into(), value, u64::from(size).into())?,
                _ => self.store_slot(at, value, slot)?,
            }
            at += room(slot);
        }
        Ok(area)
    }

    /// Stores what a slot passes, widened to whole bytes.
    pub(crate) fn store_slot(&mut self, at: u64, value: Value, slot: &Slot) -> Step<'p> {
        let bits = slot.bits.next_multiple_of(8);
        let value = if bits == slot.bits { value } else { self.graph().unary(UnOp::Resize, slot.bits, bits, value) };
        self.store(at.into(), value, bits / 8, 1, slot.class)
    }

    /// Fills a System V `va_list` whose registers are all used up.
    pub(crate) fn start_variable_arguments(&mut self, list: Value) -> Step<'p> {
        let area = self.frames.last().map_or(0, |frame| frame.variable_arguments);
        for (offset, word, size, class) in
            [(0, 48, 4, Class::Int), (4, 176, 4, Class::Int), (8, area, 8, Class::Pointer), (16, 0, 8, Class::Pointer)]
        {
            self.store((list.word + offset).into(), word.into(), size, 1, class)?;
        }
        Ok(())
    }
}

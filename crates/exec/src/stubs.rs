//! Calls of stubs: what they return and what they may write are inputs.

use vouchsafe_ir::{Passing, Signature, TypeId, TypeKind};
use vouchsafe_solve::{BinOp, Value, address, object_of};

use crate::calls::{Arguments, first_slots};
use crate::interpret::Results;
use crate::lengths::{self, Extent};
use crate::machine::{Machine, Step};
use crate::{Holder, ObjectId, Referent, Role, Source, Stop, Storage, StubCall};

/// The most bytes that a stub writes through one parameter.
const LARGEST_WRITE: u64 = 4096;
/// A test is unreadable long before this.
const MOST_STUB_CALLS: u32 = 3000;

impl<'p> Machine<'p> {
    pub fn signature_of(&self, function: ObjectId) -> Option<&'p Signature> {
        self.program.types.signature(self.inputs.declared_type(function)?)
    }

    /// Counts a call of a stub, and records it if a test is being written.
    pub(crate) fn note_call(&mut self, stub: ObjectId, args: Arguments) -> Step<'p, StubCall> {
        self.stub_calls += 1;
        if self.stub_calls > MOST_STUB_CALLS {
            return Err(Stop::OutOfPatience);
        }
        self.spend(20)?;
        let index = self.call_counts.iter().position(|count| count.0 == stub).unwrap_or_else(|| {
            self.call_counts.push((stub, 0));
            self.call_counts.len() - 1
        });
        self.call_counts[index].1 += 1;
        let call = StubCall { stub, number: self.call_counts[index].1 };
        if self.record.is_some() {
            self.record_call(call, args);
        }
        Ok(call)
    }

    pub(crate) fn call_stub(&mut self, stub: ObjectId, args: Arguments) -> Step<'p, Results> {
        let Some(signature) = self.signature_of(stub) else {
            return Err(Stop::Unmodelled("a call of a function without a type"));
        };
        let call = self.note_call(stub, args)?;
        if matches!(self.image.referent(stub), Referent::Function(function) if self.program.functions[function].never_returns)
        {
            return Err(Stop::LeftIn(stub));
        }
        if self.plan.is_endless && self.switch(Source::LastCall, 32).word == u64::from(self.stub_calls) {
            return Err(Stop::LeftIn(stub));
        }
        if signature.has_prototype {
            self.let_stub_write(call, signature, args)?;
        }
        if self.image.uses_errno {
            self.havoc(address(self.image.errno_id(), 0).into(), 4, self.program.types.basic.int, Holder::Errno(call))?;
        }
        self.stub_result(call, signature, args)
    }

    pub(crate) fn stub_result(&mut self, call: StubCall, signature: &Signature, args: Arguments) -> Step<'p, Results> {
        let size = self.program.types[signature.result].size;
        if size == 0 {
            return Ok(Results::default());
        }
        let result = address(self.inputs.object(Role::Result(call), Some(signature.result)), 0);
        let mut values = Pair::default();
        match args.slots.first().map(|slot| slot.passing) {
            Some(Passing::Result) => self.copy(self.argument(args, 0), result.into(), size.into())?,
            _ => self.gather(result, signature.result, args.results, &mut values)?,
        }
        Ok(values.0)
    }

    /// How many bytes of a buffer argument another argument says there are.
    pub(crate) fn stated_size(
        &mut self,
        stub: ObjectId,
        signature: &Signature,
        args: Arguments,
        index: usize,
    ) -> Option<Value> {
        let types = &self.program.types;
        let extents = self.stub_extents.entry(stub).or_insert_with(|| lengths::extents(types, signature, &[]));
        match extents.iter().find(|extent| extent.0 == index)?.1 {
            Extent::Declared(size) | Extent::Exact(size) => Some(size.into()),
            Extent::Counted { param, element, .. } => {
                let count = self.argument(args, first_slots(types, signature, args.slots).nth(param)?);
                Some(self.op(BinOp::Mul, 64, count.word.into(), element))
            }
            Extent::IsEnd => None,
        }
    }

    fn let_stub_write(&mut self, call: StubCall, signature: &Signature, args: Arguments) -> Step<'p> {
        let types = &self.program.types;
        for (index, (param, slot)) in signature.params.iter().zip(first_slots(types, signature, args.slots)).enumerate()
        {
            let Some(pointee) = types.pointee(param.ty).filter(|&pointee| !types[pointee].is_const) else { continue };
            if self.inputs.is_through_api && self.image.api.is_state(self.program, pointee) {
                continue;
            }
            let pointer = self.argument(args, slot);
            let id = object_of(pointer.word);
            let storage = match (self.memory.place(id), self.image.referent(id)) {
                (Some(place), _) => self.memory.objects[place].shape.storage,
                (_, Referent::Global(global)) if !self.program.globals[global].is_const => Storage::Global,
                _ if matches!(self.inputs.role(id), Some(Role::Pointee(_)))
                    && self
                        .inputs
                        .declared_type(id)
                        .is_none_or(|ty| types[ty].size > 0 && !matches!(types[ty].kind, TypeKind::Unmodelled)) =>
                {
                    Storage::Pointee
                }
                _ => continue,
            };
            let stated = self.stated_size(call.stub, signature, args, index);
            if let Some((element, size)) = self.writable(pointee, stated, storage) {
                self.havoc(
                    pointer,
                    size.min(LARGEST_WRITE.max(types[element].size)) as i64,
                    element,
                    Holder::Write(call, index as u8),
                )?;
            }
        }
        Ok(())
    }

    /// The type and the size of what a stub may write through a pointer to `pointee`.
    fn writable(&self, pointee: TypeId, stated: Option<Value>, storage: Storage) -> Option<(TypeId, u64)> {
        let types = &self.program.types;
        let is_void = matches!(types[pointee].kind, TypeKind::Void);
        let element = if is_void { types.basic.unsigned[0] } else { types[pointee].unqualified };
        let is_buffer = storage == Storage::Local && types.class(element).is_some() && types[element].size == 1;
        let size = match stated {
            Some(size) => size.word,
            None if is_buffer => LARGEST_WRITE,
            None => types[pointee].size * u64::from(!is_void),
        };
        (types[element].size > 0 && types[element].spelling.is_some()).then_some((element, size))
    }
}

/// Collects the one or two words of a result.
#[derive(Default)]
struct Pair(Results, usize);

impl Extend<Value> for Pair {
    fn extend<I: IntoIterator<Item = Value>>(&mut self, values: I) {
        for value in values {
            self.0[self.1.min(1)] = value;
            self.1 += 1;
        }
    }
}

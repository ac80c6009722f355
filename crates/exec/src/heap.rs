//! The allocator, any call of which may fail.

use vouchsafe_ir::{Class, FunctionId};
use vouchsafe_solve::{BinOp, Value, object_of, offset_of};

use crate::calls::Arguments;
use crate::machine::{Machine, Step};
use crate::memory::tag;
use crate::{Fault, Shape, Source, Stop, Storage};

/// A test that asks for more has to make the allocation fail.
const LARGEST_ALLOCATION: u64 = 1 << 24;

impl<'p> Machine<'p> {
    /// Null, or a new object whose bytes are zero or uninitialised.
    pub(crate) fn allocate(
        &mut self,
        function: FunctionId,
        args: Arguments,
        size: Value,
        is_zeroed: bool,
    ) -> Step<'p, Value> {
        self.require_known(size)?;
        let call = self.note_call(self.image.function_id(function), args)?;
        let fails = if self.is_preparing { Value::default() } else { self.switch(Source::Fails(call), 1) };
        if fails.word == 1 {
            self.set_errno(libc::ENOMEM)?;
            if let Some(record) = &mut self.record {
                record.failures.push(call);
                // That write was the stub's, and says nothing about the code.
                record.writes.pop();
            }
        } else if size.word > LARGEST_ALLOCATION {
            self.hint(BinOp::ULe, 64, size, 64);
            self.hint(BinOp::Eq, 1, fails, 1);
            return Err(Stop::Implausible);
        }
        let shape = Shape {
            storage: Storage::Heap,
            end: size.word.min(LARGEST_ALLOCATION) as i64,
            align: 16,
            ..Shape::default()
        };
        let place = self.memory.add(None, shape, if is_zeroed { tag::CONSTANT } else { tag::UNINITIALISED });
        let pointer = self.memory.objects[place].address();
        if !size.is_constant() {
            self.allocated_sizes.push((object_of(pointer.word), size));
        }
        let result = self.graph().select(64, fails, Value::constant(0), pointer);
        Ok(if result.word == 0 { result } else { self.graph().mark_address(result) })
    }

    /// The place of the allocation that starts at a pointer. An input becomes one by being freed.
    fn allocation(&mut self, pointer: Value) -> Step<'p, usize> {
        if self.image.constant_bytes(object_of(pointer.word)).is_none() {
            let place = self.object_at(pointer)?;
            let shape = self.memory.objects[place].shape;
            if matches!(shape.storage, Storage::Heap | Storage::Pointee)
                && !shape.is_dead
                && offset_of(pointer.word) == shape.start
            {
                return Ok(place);
            }
        }
        self.suggest_object(pointer);
        self.hint(BinOp::Eq, 64, pointer, 0);
        self.fault(Fault::BadFree, [pointer, Value::default()])
    }

    pub(crate) fn release(&mut self, pointer: Value) -> Step<'p> {
        let is_null = self.op(BinOp::Eq, 64, pointer, 0);
        self.require_known(is_null)?;
        if pointer.word != 0 {
            let place = self.allocation(pointer)?;
            self.memory.objects[place].kill();
        }
        Ok(())
    }

    pub(crate) fn reallocate(&mut self, function: FunctionId, args: Arguments) -> Step<'p, Value> {
        let (old, size) = (self.argument(args, 0), self.argument(args, 1));
        // What `realloc` does with a size of 0 differs between libraries.
        if size.word == 0 {
            self.hint(BinOp::Ne, 64, size, 0);
            return Err(Stop::Implausible);
        }
        let place = if old.word == 0 { None } else { Some(self.allocation(old)?) };
        let new = self.allocate(function, args, size, false)?;
        if let Some(place) = place.filter(|_| new.word != 0) {
            let shape = self.memory.objects[place].shape;
            self.copy(new, old, size.word.min((shape.end - shape.start) as u64).into())?;
            self.release(old)?;
        }
        Ok(new)
    }

    pub(crate) fn set_errno(&mut self, number: i32) -> Step<'p> {
        let errno = vouchsafe_solve::address(self.image.errno_id(), 0);
        self.store(errno.into(), (number as u64).into(), 4, 4, Class::Int)
    }
}

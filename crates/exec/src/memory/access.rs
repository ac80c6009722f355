//! Loads and stores.

use vouchsafe_ir::Class;
use vouchsafe_solve::{BinOp, Cause, UnOp, Value, address, object_of, offset_of};

use super::bounds::Access;
use super::{read_word, tag};
use crate::machine::{Machine, Step};
use crate::{Fault, ObjectId, Referent, Role, Write};

impl<'p> Machine<'p> {
    /// The object and the index in its bytes, if nothing about the access needs a closer look.
    #[inline(always)]
    fn plain_access(&self, pointer: Value, size: u8, align: u8) -> Option<(usize, usize)> {
        let place = self.memory.place(object_of(pointer.word))?;
        let (object, offset) = (&self.memory.objects[place], offset_of(pointer.word));
        let at = (offset - object.shape.start) as usize;
        let is_aligned = align <= object.shape.align && (offset - object.shape.origin) & i64::from(align - 1) == 0;
        (at < object.plain && at + usize::from(size) <= object.plain && is_aligned).then_some((place, at))
    }

    #[inline]
    pub(crate) fn load(&mut self, pointer: Value, size: u8, align: u8, class: Class) -> Step<'p, Value> {
        if let Some((place, at)) = self.plain_access(pointer, size, align)
            && let Some(value) = self.whole_value(place, at, size, class)
        {
            return Ok(value);
        }
        self.load_slowly(pointer, size, align, class)
    }

    /// The value of some bytes, if they hold exactly one constant or one term.
    #[inline(always)]
    fn whole_value(&self, place: usize, at: usize, size: u8, class: Class) -> Option<Value> {
        let object = &self.memory.objects[place];
        let tags = &object.tags[at..at + usize::from(size)];
        let first = tags[0];
        if first >= tag::FIRST_TERM {
            let value = self.trace.graph.value(first >> 3);
            let is_whole = first & 7 == 0 && tags.iter().zip(first..).all(|(&tag, expected)| tag == expected);
            return (is_whole && self.trace.graph.term(value).bits == 8 * size).then_some(value);
        }
        let most = if class == Class::Pointer { tag::POINTER } else { tag::CONSTANT };
        tags.iter().all(|&tag| tag <= most).then(|| object.word(at, size.into()).into())
    }

    #[inline(never)]
    fn load_slowly(&mut self, pointer: Value, size: u8, align: u8, class: Class) -> Step<'p, Value> {
        let id = object_of(pointer.word);
        if let Some(bytes) = self.image.constant_bytes(id) {
            let at = self.constant_range(bytes, pointer, u64::from(size).into())?;
            if at % usize::from(align) != 0 {
                return self.fault(Fault::Misaligned, [pointer, Value::default()]);
            }
            let word = read_word(bytes, at, size.into());
            if pointer.is_constant() {
                return Ok(word.into());
            }
            let value = self.graph().table(8 * size, word, pointer, address(id, 0));
            return Ok(if class == Class::Pointer && word != 0 { self.graph().mark_address(value) } else { value });
        }
        if let (Some(mark), offset @ (-8 | -4), 4) = (self.type_mark(id), offset_of(pointer.word), size) {
            return Ok(read_word(&mark.to_le_bytes(), (offset + 8) as usize, 4).into());
        }
        let (place, at) = self.reach(pointer, Access { size: u64::from(size).into(), align, class: Some(class) })?;
        self.settle(place, at, size.into(), size, class)?;
        Ok(self.value_at(place, at, size, class))
    }

    /// What a call through a pointer finds before the function's code; `None` if the object is no function.
    fn type_mark(&self, id: ObjectId) -> Option<u64> {
        match self.image.referent(id) {
            Referent::Function(function) => Some(self.program.functions[function].type_mark),
            _ => matches!(self.inputs.role(id)?, Role::Callback(_)).then_some(0),
        }
    }

    /// The value of settled bytes.
    pub(super) fn value_at(&mut self, place: usize, at: usize, size: u8, class: Class) -> Value {
        if let Some(value) = self.whole_value(place, at, size, class) {
            return value;
        }
        let (bits, mut joined, mut done) = (8 * size, Value::constant(0), 0);
        while done < size {
            let object = &self.memory.objects[place];
            let tags = &object.tags[at + usize::from(done)..at + usize::from(size)];
            let first = tags[0];
            let step = u32::from(first >= tag::FIRST_TERM);
            let continues =
                |&(index, &tag): &(usize, &u32)| tag == first + step * index as u32 && tag >> 3 == first >> 3;
            let length = tags.iter().enumerate().take_while(continues).count() as u8;
            let word = object.word(at + usize::from(done), length.into());
            let piece = self.piece(first, word, 8 * length, bits);
            let moved = if done == 0 { piece } else { self.op(BinOp::Shl, bits, piece, 8 * u64::from(done)) };
            joined = if joined == Value::constant(0) { moved } else { self.op(BinOp::Or, bits, joined, moved) };
            done += length;
        }
        self.trace.work += 6;
        joined
    }

    /// Some bytes with one origin, widened to `to` bits.
    fn piece(&mut self, first: u32, word: u64, bits: u8, to: u8) -> Value {
        let graph = self.graph();
        let value = match first {
            tag::CONSTANT => return word.into(),
            tag::POINTER => graph.unknown(bits, word, u64::MAX, Cause::Address),
            tag::UNINITIALISED | tag::UNDRAWN => graph.unknown(bits, word, u64::MAX, Cause::Uninitialised),
            _ => {
                let whole = graph.value(first >> 3);
                let from = graph.term(whole).bits;
                let shifted = match first & 7 {
                    0 => whole,
                    byte => graph.binary(BinOp::LShr, from, whole, (8 * u64::from(byte)).into()),
                };
                if from == bits { shifted } else { graph.unary(UnOp::Resize, from, bits, shifted) }
            }
        };
        if bits == to { value } else { graph.unary(UnOp::Resize, bits, to, value) }
    }

    #[inline]
    pub(crate) fn store(&mut self, pointer: Value, value: Value, size: u8, align: u8, class: Class) -> Step<'p> {
        let (place, at) = match self.plain_access(pointer, size, align) {
            Some(found) if self.record.is_none() => found,
            _ => self.prepare_write(pointer, Access { size: u64::from(size).into(), align, class: Some(class) })?,
        };
        let is_pointer = class == Class::Pointer && object_of(value.word) != 0;
        self.memory.objects[place].put(at, size.into(), value, if is_pointer { tag::POINTER } else { tag::CONSTANT });
        Ok(())
    }

    /// Checks a write, notes it, and makes the bytes forget what a stub may have put there.
    #[inline(never)]
    pub(super) fn prepare_write(&mut self, pointer: Value, access: Access) -> Step<'p, (usize, usize)> {
        let (place, at) = self.reach(pointer, access)?;
        let object = &mut self.memory.objects[place];
        if !object.havocs.is_empty() {
            object.epochs[at..at + access.size.word as usize].fill(self.memory.epoch);
        }
        if let Some(record) = &mut self.record {
            let offset = object.shape.start + at as i64;
            record.writes.push(Write { object: object.id, offset, size: access.size.word, class: access.class });
        }
        Ok((place, at))
    }
}

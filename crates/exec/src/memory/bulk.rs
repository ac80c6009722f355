//! Copies and fills.

use std::ops::Range;

use vouchsafe_ir::{Class, TypeId, TypeKind, Types};
use vouchsafe_solve::{BinOp, Value, object_of};

use super::bounds::Access;
use super::{Storage, tag};
use crate::machine::{Machine, Step};
use crate::{Fault, Stop};

/// How much of a copied array is drawn.
const DRAWN_BYTES: usize = 64;

/// The bytes of a `ty` at `start` that lie far into one of its arrays.
fn long_tails(types: &Types, ty: TypeId, start: usize, tails: &mut Vec<Range<usize>>) {
    if let TypeKind::Array { element, .. } = types[ty].kind {
        tails.push(
            start + DRAWN_BYTES.next_multiple_of(types[element].size.max(1) as usize)..start + types[ty].size as usize,
        );
    } else if matches!(types[ty].kind, TypeKind::Record { is_union: false, .. }) {
        types
            .fields(ty)
            .iter()
            .for_each(|field| long_tails(types, field.ty, start + field.bit_offset as usize / 8, tails));
    }
}

impl<'p> Machine<'p> {
    /// `memmove`.
    pub(crate) fn copy(&mut self, target: Value, source: Value, size: Value) -> Step<'p> {
        self.require_known(size)?;
        if size.word == 0 {
            return Ok(());
        }
        let length = size.word as usize;
        if let Some(bytes) = self.image.constant_bytes(object_of(source.word)) {
            let from = self.constant_range(bytes, source, size)?;
            let (place, at) = self.prepare_write(target, Access::bytes(size))?;
            let object = &mut self.memory.objects[place];
            object.bytes[at..at + length].copy_from_slice(&bytes[from..from + length]);
            object.tags[at..at + length].fill(tag::CONSTANT);
            return self.spend(size.word / 16);
        }
        // The target first: it may be the same object and grow downwards, and drawing for a bad copy is wasted.
        let (target_place, _) = self.reach(target, Access::bytes(size))?;
        self.adopt_type(source, target_place, size);
        let (place, from) = self.reach(source, Access::bytes(size))?;
        self.skip_long_arrays(place, from..from + length);
        let settled = self.settle(place, from, length, 8, Class::Pointer);
        if settled == Err(Stop::OutOfPatience) {
            self.hint(BinOp::ULe, 64, size, 8);
        }
        settled?;
        let (target_place, at) = self.prepare_write(target, Access::bytes(size))?;
        if let Ok([from_object, object]) = self.memory.objects.get_disjoint_mut([place, target_place]) {
            object.bytes[at..at + length].copy_from_slice(&from_object.bytes[from..from + length]);
            object.tags[at..at + length].copy_from_slice(&from_object.tags[from..from + length]);
        } else {
            let object = &mut self.memory.objects[place];
            object.bytes.copy_within(from..from + length, at);
            object.tags.copy_within(from..from + length, at);
        }
        self.spend(size.word / 2)
    }

    /// Fixes the far elements of arrays at their defaults: a copy would otherwise draw thousands of inputs.
    fn skip_long_arrays(&mut self, place: usize, copied: Range<usize>) {
        let object = &mut self.memory.objects[place];
        let Some(element) = object.shape.element.filter(|_| copied.len() > DRAWN_BYTES) else { return };
        let mut tails = Vec::new();
        long_tails(&self.program.types, element, (object.shape.origin - object.shape.start) as usize, &mut tails);
        let size = self.program.types[element].size as usize;
        let drawn = if object.shape.storage == Storage::Pointee {
            DRAWN_BYTES.next_multiple_of(size.max(1))
        } else {
            copied.len()
        };
        for tail in tails.into_iter().chain(std::iter::once(copied.start + drawn..copied.end)) {
            for at in tail.start.max(copied.start)..tail.end.min(copied.end) {
                if object.tags[at] == tag::UNDRAWN {
                    object.tags[at] = tag::CONSTANT;
                }
            }
        }
    }

    /// What is copied whole into a struct is a struct of that type, if nothing else says what it is.
    fn adopt_type(&mut self, source: Value, target_place: usize, size: Value) {
        let types = &self.program.types;
        let record = self.memory.objects[target_place]
            .shape
            .element
            .filter(|&ty| !types.fields(ty).is_empty() && types[ty].size == size.word);
        let id = object_of(source.word);
        if record.is_some() && self.inputs.role(id).is_some() && self.inputs.declared_type(id).is_none() {
            // If this faults, so does the copy.
            let _ = self.member(source, 0, 1, record);
        }
    }

    /// `memcpy`.
    pub(crate) fn copy_apart(&mut self, target: Value, source: Value, size: Value) -> Step<'p> {
        let gap = target.word.abs_diff(source.word);
        if object_of(target.word) == object_of(source.word) && gap != 0 && gap < size.word {
            self.suggest_object(target);
            self.suggest_object(source);
            self.hint(BinOp::ULe, 64, size, gap);
            return self.fault(Fault::Overlap, [target, source]);
        }
        self.copy(target, source, size)
    }

    /// `memset`, for a `byte` of 8 bits.
    pub(crate) fn fill(&mut self, target: Value, byte: Value, size: Value) -> Step<'p> {
        self.retag(target, size, byte.word as u8, byte.term << 3)
    }

    /// Makes bytes uninitialised.
    pub(crate) fn forget(&mut self, target: Value, size: u64) -> Step<'p> {
        self.retag(target, size.into(), 0, tag::UNINITIALISED)
    }

    fn retag(&mut self, target: Value, size: Value, byte: u8, tag: u32) -> Step<'p> {
        self.require_known(size)?;
        if size.word != 0 {
            let (place, at) = self.prepare_write(target, Access::bytes(size))?;
            let object = &mut self.memory.objects[place];
            object.bytes[at..][..size.word as usize].fill(byte);
            object.tags[at..][..size.word as usize].fill(tag);
        }
        self.spend(size.word / 16)
    }

    /// Checks that a pointer has this many bytes, without reading them.
    pub(crate) fn require_bytes(&mut self, pointer: Value, size: Value) -> Step<'p> {
        match self.image.constant_bytes(object_of(pointer.word)) {
            _ if size.word == 0 => Ok(()),
            Some(bytes) => self.constant_range(bytes, pointer, size).map(drop),
            None => self.reach(pointer, Access::bytes(size)).map(drop),
        }
    }
}

//! Learns what an input pointer really points to from how the code uses it.

use vouchsafe_ir::{Class, TypeId};
use vouchsafe_solve::{BinOp, Value, object_of, offset_of};

use super::Storage;
use super::bounds::Access;
use crate::inputs::element_at;
use crate::machine::{Machine, Step};
use crate::{Fault, Referent, Stop};

impl<'p> Machine<'p> {
    /// The type for a scalar that has no declared one.
    pub(crate) fn scalar_type(&self, size: u64, class: Option<Class>) -> TypeId {
        let basic = &self.program.types.basic;
        match (class, size) {
            (Some(Class::Pointer), _) => basic.void_pointer,
            (Some(Class::Float), 4) => basic.float,
            (Some(Class::Float), _) => basic.double,
            (Some(Class::Int), 1 | 2 | 4 | 8) => basic.unsigned[size.ilog2() as usize],
            _ => basic.unsigned[0],
        }
    }

    pub(super) fn element_size(&self, place: usize) -> i64 {
        self.memory.objects[place].shape.element.map_or(1, |ty| self.program.types[ty].size.max(1) as i64)
    }

    pub(super) fn guess_type(&mut self, place: usize, offset: i64, access: Access) {
        if self.memory.objects[place].shape.element.is_none() {
            let class = access.class.filter(|_| offset % access.size.word.max(1) as i64 == 0);
            let element = self.scalar_type(access.size.word, class);
            let object = &mut self.memory.objects[place];
            (object.shape.element, object.is_guessed) = (Some(element), true);
        }
    }

    /// Grows an input object by whole elements until it holds `start..end`.
    pub(super) fn cover(&mut self, place: usize, start: i64, end: i64) -> Step<'p> {
        let size = self.element_size(place);
        let object = &mut self.memory.objects[place];
        let origin = object.shape.origin;
        let is_flexible = object.shape.element.is_some_and(|ty| self.program.types.flexible_member(ty).is_some());
        if is_flexible && start < origin {
            return Err(Stop::Implausible);
        }
        let first = origin + (start - origin).div_euclid(size) * size;
        if first < object.shape.start {
            self.trace.work += (object.bytes.len() as i64 + object.shape.start - first) as u64 / 16;
            object.extend_down(first);
        }
        let last = if is_flexible {
            end.max(origin + size)
        } else {
            origin + (end - origin + size - 1).div_euclid(size) * size
        };
        object.shape.end = object.shape.end.max(last);
        Ok(())
    }

    /// The address of a member of the `record` at `pointer`.
    #[inline]
    pub(crate) fn member(&mut self, pointer: Value, offset: u32, align: u8, record: Option<TypeId>) -> Step<'p, Value> {
        let is_as_expected = self.memory.place(object_of(pointer.word)).is_some_and(|place| {
            let shape = &self.memory.objects[place].shape;
            let is_typed = shape.storage != Storage::Pointee
                || record.is_none_or(|ty| shape.element.is_some_and(|it| self.program.types.is_same(it, ty)));
            is_typed && align <= shape.align && (offset_of(pointer.word) - shape.origin) & i64::from(align - 1) == 0
        });
        if !is_as_expected {
            self.view(pointer, align, record)?;
        }
        Ok(if offset == 0 { pointer } else { self.op(BinOp::Add, 64, pointer, u64::from(offset)) })
    }

    fn view(&mut self, pointer: Value, align: u8, record: Option<TypeId>) -> Step<'p> {
        if pointer.word == 0 {
            return self.null_use(pointer);
        }
        let (id, mut origin) = (object_of(pointer.word), 0);
        if self.inputs.role(id).is_some_and(|role| !matches!(role, crate::Role::Callback(_))) {
            let place = self.object_at(pointer)?;
            if let Some(record) = record.filter(|_| self.memory.objects[place].shape.storage == Storage::Pointee) {
                self.retype(place, offset_of(pointer.word), record)?;
            }
            let shape = &mut self.memory.objects[place].shape;
            (shape.align, origin) = (shape.align.max(align), shape.origin);
        }
        if (pointer.word as i64 - origin) & i64::from(align - 1) != 0 {
            self.suggest_object(pointer);
            let low_bits = self.op(BinOp::And, 64, pointer, u64::from(align - 1));
            self.hint(BinOp::Eq, 64, low_bits, 0);
            return self.fault(Fault::Misaligned, [pointer, Value::default()]);
        }
        Ok(())
    }

    /// Makes an input object a `record` at `offset`, if that says more than its type so far and contradicts no draw.
    fn retype(&mut self, place: usize, offset: i64, record: TypeId) -> Step<'p> {
        let types = &self.program.types;
        let object = &self.memory.objects[place];
        let shape = object.shape;
        if let Some(element) = shape.element {
            let mut has_part = |whole: TypeId, offset: i64, part: TypeId| {
                *self.parts.entry((whole, offset, part)).or_insert_with(|| {
                    element_at(types, whole, offset).is_some_and(|(_, within)| types.has_part(whole, within, part))
                })
            };
            if has_part(element, offset - shape.origin, record) {
                return Ok(());
            }
            let inside = offset..offset + types[record].size as i64;
            let is_container = !types.fields(element).is_empty() || offset < shape.origin;
            let is_container =
                is_container && inside.contains(&shape.origin) && has_part(record, shape.origin - offset, element);
            let was_vague = (object.is_guessed && types.fields(element).is_empty()) || types.has_pointers(record);
            let is_untouched = !object.has_draws && offset == 0;
            if !(is_container || was_vague && is_untouched) {
                return Ok(());
            }
        }
        if types[types[record].unqualified].spelling.is_none() || offset.abs() > super::LARGEST_INPUT {
            return Ok(());
        }
        let object = &mut self.memory.objects[place];
        (object.shape.element, object.shape.origin, object.is_guessed) = (Some(record), offset, true);
        self.cover(place, shape.start.min(offset), shape.end.max(offset + 1))
    }

    /// Notes that the code looks at the low bits of a pointer.
    pub(crate) fn require_alignment(&mut self, pointer: Value) {
        if matches!(self.image.referent(object_of(pointer.word)), Referent::Input(_))
            && matches!(self.inputs.role(object_of(pointer.word)), Some(crate::Role::Pointee(_)))
            && let Ok(place) = self.object_at(pointer)
        {
            self.memory.objects[place].shape.align = 16;
        }
    }
}

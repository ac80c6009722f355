//! Gives bytes their values when they are first read: an input's, or what a stub wrote.

use vouchsafe_ir::{Class, TypeId};
use vouchsafe_search::Hint;
use vouchsafe_solve::{Value, Var, Variables, object_of, offset_of};

use super::{Havoc, Storage, tag};
use crate::inputs::Probe;
use crate::machine::{Machine, Step};
use crate::{Cell, Holder, Role, Setting, Stop};

/// An older havoc than these counts as having written nothing.
const LIVE_HAVOCS: usize = 4;

impl<'p> Machine<'p> {
    /// Lets a stub write `size` bytes at a pointer, as far as the object has them.
    pub(crate) fn havoc(&mut self, pointer: Value, size: i64, element: TypeId, holder: Holder) -> Step<'p> {
        let place = self.object_at(pointer)?;
        let start = offset_of(pointer.word);
        self.memory.epoch += 1;
        let object = &mut self.memory.objects[place];
        let end =
            if object.shape.storage == Storage::Pointee { start + size } else { object.shape.end.min(start + size) };
        if object.shape.is_dead || start >= end {
            return Ok(());
        }
        if let Some(record) = &mut self.record {
            let mut tags = (start..end)
                .map(|offset| object.tags.get((offset - object.shape.start) as usize).unwrap_or(&object.fill));
            if end == start + size && tags.all(|&tag| tag == tag::UNINITIALISED) {
                record.blank_targets.push(holder);
            }
            record.targets.insert(holder, (element, pointer.word));
        }
        object.havocs.retain(|older| older.start < start || older.end > end);
        if object.havocs.len() == LIVE_HAVOCS {
            object.havocs.remove(0);
        }
        object.havocs.push(Havoc { start, end, element, holder, epoch: self.memory.epoch });
        object.epochs.resize(object.bytes.len(), 0);
        object.plain = 0;
        Ok(())
    }

    /// Draws what is pending in `length` bytes, which are read in pieces of `size` bytes.
    pub(super) fn settle(&mut self, place: usize, at: usize, length: usize, size: u8, class: Class) -> Step<'p> {
        for at in at..at + length {
            if self.memory.objects[place].tags[at] == tag::UNDRAWN {
                self.draw_initial(place, at, size, class)?;
            }
            let object = &self.memory.objects[place];
            let offset = object.shape.start + at as i64;
            if let Some(&havoc) = object.havocs.iter().rev().find(|it| (it.start..it.end).contains(&offset))
                && object.epochs[at] < havoc.epoch
            {
                self.draw_written(place, offset, havoc, size, class)?;
            }
        }
        Ok(())
    }

    /// The cell of a probe and the index of its first byte, if the whole cell lies in the object.
    fn cell_in(&mut self, place: usize, probe: Probe, base: i64) -> Option<(Var, Cell, usize)> {
        let var = self.inputs.probe(probe)?;
        let cell = self.inputs.cell(var)?;
        let object = &mut self.memory.objects[place];
        let (start, end) = (base + cell.offset, base + cell.offset + i64::from(cell.size));
        (start >= object.shape.start && end <= object.shape.end).then(|| {
            object.materialise(end);
            (var, cell, (start - object.shape.start) as usize)
        })
    }

    fn is_pointer(&self, cell: Cell) -> bool {
        cell.bits.is_none() && self.program.types.class(cell.ty) == Some(Class::Pointer)
    }

    /// Draws a cell. `unset` is what it stands for if the input leaves it alone.
    fn draw_cell(
        &mut self,
        var: Var,
        cell: Cell,
        default: u64,
        unset: Value,
        must_be_written: bool,
    ) -> Step<'p, Value> {
        let draw = self.draw(var, default);
        if draw.word != default && !self.inputs.admits(var, draw.word) {
            return Err(Stop::Implausible);
        }
        if let Some(record) = &mut self.record {
            record.settings.push(Setting {
                var,
                cell,
                word: draw.word,
                matters: must_be_written || draw.word != default,
            });
        }
        if draw.is_set && self.is_pointer(cell) && object_of(draw.word) != object_of(self.inputs.vars[var].own) {
            self.inputs.note_alias(object_of(draw.word));
        }
        self.spend(0)?;
        let value = self.graph().var(var, 8 * cell.size, draw.word, if draw.is_set { Value::default() } else { unset });
        Ok(if self.is_pointer(cell) && object_of(draw.word) != 0 { self.graph().mark_address(value) } else { value })
    }

    fn draw_initial(&mut self, place: usize, at: usize, size: u8, class: Class) -> Step<'p> {
        let object = &self.memory.objects[place];
        let (shape, holder) = (object.shape, Holder::Object(object.id));
        let offset = (shape.start + at as i64) as i32;
        let (element, origin) = match shape.element {
            Some(element) => (element, shape.origin as i32),
            None => (self.loose_type(object.id, size, class), offset),
        };
        if self.inputs.is_through_api && self.is_off_limits(object.id, element, object.is_guessed) {
            if let Some(Role::Pointee(pointer)) = self.inputs.role(object.id) {
                self.trace.hints.push(Hint::Set(pointer, 0));
            }
            return Err(Stop::Implausible);
        }
        let Some((var, cell, first)) = self.cell_in(place, Probe { holder, element, origin, offset, size, class }, 0)
        else {
            self.memory.objects[place].tags[at] = tag::UNINITIALISED;
            return Ok(());
        };
        let bytes = first..first + usize::from(cell.size);
        let object = &self.memory.objects[place];
        let is_whole = object.tags[bytes.clone()].iter().all(|&tag| tag == tag::UNDRAWN);
        if !is_whole && self.is_pointer(cell) {
            return Err(Stop::Implausible);
        }
        let is_global = shape.storage == Storage::Global;
        let default = match &self.probes.trial {
            _ if is_global => object.word(first, bytes.len()),
            Some(trial) if !trial.read.contains(&var) => 0,
            _ => self.inputs.vars[var].default,
        };
        let value = self.draw_cell(var, cell, default, Value::default(), !is_global)?;
        let object = &mut self.memory.objects[place];
        object.has_draws = true;
        for (byte, at) in bytes.enumerate() {
            if object.tags[at] == tag::UNDRAWN {
                (object.bytes[at], object.tags[at]) = (value.word.to_le_bytes()[byte], value.term << 3 | byte as u32);
            }
        }
        Ok(())
    }

    /// Variable arguments are at least `int`, and mostly signed.
    fn loose_type(&self, id: crate::ObjectId, size: u8, class: Class) -> TypeId {
        let basic = &self.program.types.basic;
        match (self.inputs.role(id), class, size) {
            (Some(Role::VariableArguments { .. }), Class::Int, 4) => basic.int,
            (Some(Role::VariableArguments { .. }), Class::Int, 8) => basic.long,
            _ => self.scalar_type(size.into(), Some(class)),
        }
    }

    /// Of the run's own objects, a stub can name only the members of the struct that it writes.
    fn can_write_pointer(&self, place: usize, havoc: Havoc, word: u64) -> bool {
        let (types, within) = (&self.program.types, offset_of(word) - havoc.start);
        let is_member = (0..types[havoc.element].size as i64).contains(&within)
            && !types.fields(havoc.element).is_empty()
            && types.part_at(havoc.element, within as u64, &|part| types.class(part).is_some()).is_some();
        word == u64::MAX
            || self.image.referent(object_of(word)) != crate::Referent::Dynamic
            || (object_of(word) == self.memory.objects[place].id && is_member)
    }

    fn draw_written(&mut self, place: usize, offset: i64, havoc: Havoc, size: u8, class: Class) -> Step<'p> {
        let probe = Probe {
            holder: havoc.holder,
            element: havoc.element,
            origin: 0,
            offset: (offset - havoc.start) as i32,
            size,
            class,
        };
        let found = self
            .cell_in(place, probe, havoc.start)
            .filter(|(_, cell, _)| havoc.start + cell.offset + i64::from(cell.size) <= havoc.end);
        let object = &mut self.memory.objects[place];
        let is_pending = |(_, cell, first): &(Var, Cell, usize)| {
            object.epochs[*first..][..cell.size.into()].iter().all(|&it| it < havoc.epoch)
        };
        let Some((var, cell, first)) = found.filter(is_pending) else {
            object.epochs[(offset - object.shape.start) as usize] = havoc.epoch;
            return Ok(());
        };
        let bytes = first..first + usize::from(cell.size);
        object.epochs[bytes.clone()].fill(havoc.epoch);
        let class = if self.is_pointer(cell) { Class::Pointer } else { Class::Int };
        for at in bytes.clone() {
            if self.memory.objects[place].tags[at] == tag::UNDRAWN {
                self.draw_initial(place, at, cell.size, class)?;
            }
        }
        let old = self.value_at(place, first, cell.size, class);
        let cause = self.trace.graph.term(old).cause;
        let value = if cause == vouchsafe_solve::Cause::Uninitialised {
            self.draw_cell(var, cell, self.inputs.vars[var].default, Value::default(), true)?
        } else if class != Class::Pointer && cause != vouchsafe_solve::Cause::None {
            return Ok(());
        } else {
            // A variable that is declared in a loop forgets what an earlier turn left in it.
            let is_repeat = matches!(havoc.holder, Holder::Write(call, _) if call.number > 1) && !old.is_constant();
            let may_be_forgotten = is_repeat && self.memory.objects[place].shape.storage == Storage::Local;
            self.draw_cell(var, cell, old.word, old, may_be_forgotten)?
        };
        if class == Class::Pointer && value.word != old.word && !self.can_write_pointer(place, havoc, value.word) {
            return Err(Stop::Implausible);
        }
        self.memory.objects[place].put(first, bytes.len(), value, tag::CONSTANT);
        Ok(())
    }
}

//! Which words each input may hold.

use vouchsafe_ir::{GlobalKind, Treatment, TypeId, TypeKind};
use vouchsafe_solve::{Domain, Var, Variables, mask, object_of, offset_of};

use super::{Holder, Inputs, Role, Source, element_at};
use crate::entry::{MOST_REPEATS, MOST_WARM_UPS};
use crate::memory::LARGEST_INPUT;
use crate::sequence::MOST_TIMES;
use crate::{ObjectId, Referent};

const FLAG: Domain = Domain::Bits { allowed: 1, is_signed: false, named: &[] };

impl Inputs<'_> {
    /// If the input is what a stubbed function of the file returns, the results that the real one was seen to give.
    pub(crate) fn stand_in_results(&self, var: Var) -> Option<&[u64]> {
        let Holder::Object(id) = self.cell(var)?.holder else { return None };
        let Role::Result(call) = self.role(id)? else { return None };
        let Referent::Function(function) = self.image.referent(call.stub) else { return None };
        Some(&self.stand_ins.get(function)?.results)
    }

    /// Whether a test could point a pointer to `pointee` at this place.
    fn may_point(&self, pointee: TypeId, id: ObjectId, offset: i64) -> bool {
        let (program, types) = (self.image.program, &self.image.program.types);
        let target = self.declared_type(id);
        let wants_function = types.signature(pointee).is_some();
        // Bytes may alias anything, but a buffer that overlays a struct makes a test that nobody would write.
        let is_vague = matches!(types[pointee].kind, TypeKind::Void | TypeKind::Incomplete);
        let is_byte = |ty: TypeId| types[ty].size == 1 && matches!(types[ty].kind, TypeKind::Int { .. });
        let fits = |ty| {
            let is_alike = |part| is_vague || types.is_same(part, pointee) || (is_byte(part) && is_byte(pointee));
            // One past an array is a fair place for its end pointer.
            let holds = |offset| {
                element_at(types, ty, offset).is_some_and(|(_, within)| types.part_at(ty, within, &is_alike).is_some())
            };
            holds(offset)
                || (offset > 0 && types.class(pointee).is_some() && holds(offset - types[pointee].size as i64))
        };
        match (self.image.referent(id), self.role(id)) {
            (Referent::Function(function), _) if self.image.treatment(function) == Treatment::Library => false,
            (Referent::Function(function), _)
                if self.is_through_api && !program.is_public(&program.functions[function]) =>
            {
                false
            }
            (Referent::Global(_), _) if self.is_through_api => false,
            (Referent::Function(_), _) | (_, Some(Role::Callback(_))) => {
                offset == 0 && target.is_some_and(|ty| types.is_same(ty, pointee))
            }
            _ if wants_function => false,
            (Referent::Stream, _) => {
                let stream = self.image.stream_at(offset).and_then(|global| types.pointee(global.ty?));
                stream.is_some_and(|file| is_vague || types.is_same(file, pointee))
            }
            (Referent::Global(global), _) => {
                let global = &program.globals[global];
                matches!(global.kind, GlobalKind::Defined | GlobalKind::Extern)
                    && (0..=global.bytes.len() as i64).contains(&offset)
                    && target.is_some_and(fits)
            }
            (_, Some(Role::Pointee(_))) => {
                // In an object without a type, only a buffer's pointer can stand anywhere but at the start.
                let is_in_buffer =
                    types.class(pointee).is_some() && offset % i64::from(types[pointee].align.max(1)) == 0;
                offset.abs() <= LARGEST_INPUT
                    && target.map_or(offset == 0 || is_in_buffer || (is_vague && offset > 0), fits)
            }
            _ => false,
        }
    }
}

impl Variables for Inputs<'_> {
    fn domain(&self, var: Var) -> Domain<'_> {
        let types = &self.image.program.types;
        let cell = match self.source(var) {
            Source::Cell(cell) => cell,
            Source::Fails(_) | Source::Isolates(_) | Source::Overlong(_) => return FLAG,
            Source::Chooses(opening) => {
                return Domain::Count { most: self.image.api.menus[usize::from(opening.menu)].len() as u64 - 1 };
            }
            Source::Also(_) => return Domain::OneOf(&[]),
            Source::Times(_) => return Domain::Count { most: MOST_TIMES },
            Source::WarmUps => return Domain::Count { most: MOST_WARM_UPS.into() },
            Source::Repeats(_) | Source::LastCall => return Domain::Count { most: MOST_REPEATS },
        };
        if let Some(results) = self.stand_in_results(var) {
            return Domain::OneOf(results);
        }
        match (cell.bits, &types[cell.ty].kind) {
            (Some(bits), _) => Domain::Bits { allowed: bits.into(), is_signed: false, named: &[] },
            (_, TypeKind::Bool) => FLAG,
            (_, TypeKind::Float) => Domain::Float { bits: 8 * cell.size },
            (_, TypeKind::Pointer(_)) => Domain::Pointer,
            _ => Domain::Bits {
                allowed: mask(8 * cell.size),
                is_signed: types.is_signed(cell.ty),
                named: self.vars[var].named.as_deref().unwrap_or(&[]),
            },
        }
    }

    fn admits_pointer(&self, var: Var, word: u64) -> bool {
        let own = self.vars[var].own;
        let Some(pointee) = self.cell(var).and_then(|cell| self.image.program.types.pointee(cell.ty)) else {
            return false;
        };
        // All ones is the usual sentinel besides null. An offset into its own object matters only beside
        // another pointer into it.
        let may_move =
            object_of(word) != object_of(own) || self.input_object(object_of(own)).is_some_and(|it| it.is_shared);
        let is_written = matches!(self.cell(var).map(|cell| cell.holder), Some(Holder::Write(..)));
        // A stub may point into what it was given, which only the run can check.
        [0, own, u64::MAX].contains(&word)
            || (is_written && self.image.referent(object_of(word)) == Referent::Dynamic)
            || (may_move && self.may_point(pointee, object_of(word), offset_of(word)))
    }

    fn own_object(&self, var: Var) -> u64 {
        self.vars[var].own
    }

    fn table(&self, address: u64) -> &[u8] {
        self.image.constant_bytes(object_of(address)).unwrap_or(&[])
    }
}

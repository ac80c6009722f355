//! Which member or element of a type lies at an offset.

use crate::{Class, Field, TypeId, TypeKind, Types};

/// One step from an aggregate to a part of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Step {
    Field { record: TypeId, index: u32 },
    Element(u64),
}

/// The smallest part of a type that holds a given byte.
#[derive(Clone, Debug)]
pub struct Leaf {
    pub offset: u64,
    pub size: u8,
    /// For all but a `Scalar`, the record that the byte lies in.
    pub ty: TypeId,
    pub kind: LeafKind,
    pub path: Vec<Step>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LeafKind {
    Scalar,
    /// One byte, of which bit-fields use these bits.
    Bits(u8),
    Padding,
}

impl Field {
    /// The bits of the record's byte at `offset` that this bit-field uses.
    pub fn bits_in_byte(&self, offset: u64) -> u8 {
        let bits = self.bit_offset..self.bit_offset + u64::from(self.bit_width.unwrap_or(0));
        (0..8).filter(|bit| bits.contains(&(offset * 8 + bit))).fold(0, |mask, bit| mask | 1 << bit)
    }
}

impl Types {
    pub fn fields(&self, ty: TypeId) -> &[Field] {
        if let TypeKind::Record { fields, .. } = &self[ty].kind { fields } else { &[] }
    }

    pub fn pointee(&self, ty: TypeId) -> Option<TypeId> {
        if let TypeKind::Pointer(pointee) = self[ty].kind { Some(pointee) } else { None }
    }

    pub fn signature(&self, ty: TypeId) -> Option<&crate::Signature> {
        if let TypeKind::Function(signature) = &self[ty].kind { Some(signature) } else { None }
    }

    /// `None` for what is no scalar.
    pub fn class(&self, ty: TypeId) -> Option<Class> {
        match self[ty].kind {
            TypeKind::Bool | TypeKind::Int { .. } | TypeKind::Enum { .. } => Some(Class::Int),
            TypeKind::Float => Some(Class::Float),
            TypeKind::Pointer(_) => Some(Class::Pointer),
            _ => None,
        }
    }

    pub fn is_signed(&self, ty: TypeId) -> bool {
        matches!(self[ty].kind, TypeKind::Int { signed: true, .. } | TypeKind::Enum { signed: true, .. })
    }

    pub fn is_same(&self, one: TypeId, other: TypeId) -> bool {
        self[one].canonical == self[other].canonical
    }

    /// The last member of a struct, if it is an array that goes on past the struct's end.
    pub fn flexible_member(&self, ty: TypeId) -> Option<&Field> {
        let TypeKind::Record { is_union: false, fields } = &self[ty].kind else { return None };
        fields.last().filter(|last| matches!(self[last.ty].kind, TypeKind::Array { length: None | Some(0 | 1), .. }))
    }

    pub fn has_pointers(&self, ty: TypeId) -> bool {
        match &self[ty].kind {
            TypeKind::Pointer(_) => true,
            TypeKind::Array { element, .. } => self.has_pointers(*element),
            _ => self.fields(ty).iter().any(|field| self.has_pointers(field.ty)),
        }
    }

    /// The parts of `ty` that hold the byte at `offset`, each with where it starts. Only a union has several.
    fn parts_at(&self, ty: TypeId, offset: u64) -> impl Iterator<Item = (Step, TypeId, u64)> {
        let element = match self[ty].kind {
            TypeKind::Array { element, .. } => offset.checked_div(self[element].size).map(|index| (index, element)),
            _ => None,
        };
        let element = element.map(|(index, element)| (Step::Element(index), element, index * self[element].size));
        let flexible = self.flexible_member(ty);
        let fields = self.fields(ty).iter().enumerate().filter_map(move |(index, field)| {
            let start = field.bit_offset / 8;
            let is_endless = flexible.is_some_and(|it| std::ptr::eq(it, field));
            let holds =
                field.bit_width.is_none() && start <= offset && (is_endless || offset < start + self[field.ty].size);
            holds.then_some((Step::Field { record: ty, index: index as u32 }, field.ty, start))
        });
        element.into_iter().chain(fields)
    }

    /// The way to a part of `ty` that starts at `offset` and that `fits`, the outermost first.
    pub fn part_at(&self, ty: TypeId, offset: u64, fits: &impl Fn(TypeId) -> bool) -> Option<(Vec<Step>, TypeId)> {
        if offset == 0 && fits(ty) {
            return Some((Vec::new(), ty));
        }
        self.parts_at(ty, offset).find_map(|(step, part, start)| {
            let (mut path, found) = self.part_at(part, offset - start, fits)?;
            path.insert(0, step);
            Some((path, found))
        })
    }

    pub fn has_part(&self, ty: TypeId, offset: u64, part: TypeId) -> bool {
        self.part_at(ty, offset, &|found| self.is_same(found, part)).is_some()
    }

    /// The leaf that holds the byte at `offset`. Of a union's members, it takes the one most like the access.
    pub fn leaf_at(&self, ty: TypeId, offset: u64, size: u8, class: Class) -> Leaf {
        if self.class(ty).is_some() && offset < self[ty].size {
            return Leaf { offset: 0, size: self[ty].size as u8, ty, kind: LeafKind::Scalar, path: Vec::new() };
        }
        let bits = self.fields(ty).iter().fold(0, |bits, field| bits | field.bits_in_byte(offset));
        let kind = if bits == 0 { LeafKind::Padding } else { LeafKind::Bits(bits) };
        let own = Leaf { offset, size: 1, ty, kind, path: Vec::new() };
        let inner = self.parts_at(ty, offset).map(|(step, part, start)| {
            let mut leaf = self.leaf_at(part, offset - start, size, class);
            leaf.offset += start;
            leaf.path.insert(0, step);
            leaf
        });
        let unlikeness = |leaf: &Leaf| {
            let is_pointer = leaf.kind == LeafKind::Scalar && self.class(leaf.ty) == Some(Class::Pointer);
            (
                leaf.kind == LeafKind::Padding,
                is_pointer != (class == Class::Pointer),
                (leaf.offset, leaf.size) != (offset, size),
                matches!(self[leaf.ty].kind, TypeKind::Bool) || leaf.kind != LeafKind::Scalar,
                self.class(leaf.ty) != Some(class),
            )
        };
        inner.chain([own.clone()]).min_by_key(unlikeness).unwrap_or(own)
    }

    /// The innermost named member on a path.
    pub fn last_field(&self, path: &[Step]) -> Option<&Field> {
        path.iter().rev().find_map(|step| match *step {
            Step::Field { record, index } => {
                Some(&self.fields(record)[index as usize]).filter(|it| !it.name.is_empty())
            }
            Step::Element(_) => None,
        })
    }
}

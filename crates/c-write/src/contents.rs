//! What a test has to put into each object, member by member.

use std::collections::BTreeMap;

use vouchsafe_exec::{Setting, element_at};
use vouchsafe_ir::{Class, LeafKind, Step, TypeId, TypeKind, Types};
use vouchsafe_solve::{Var, mask};

/// A scalar or a bit-field inside an array of some type.
#[derive(Clone, Debug)]
pub(crate) struct Part {
    pub offset: i64,
    /// Which element of the array it lies in.
    pub index: i64,
    pub path: Vec<Step>,
    pub ty: TypeId,
    /// Where it starts in the byte at `offset`.
    pub shift: u8,
    pub bits: u8,
    pub is_bit_field: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Item {
    pub part: Part,
    pub word: u64,
    /// The input that it is, or starts in.
    pub var: Option<Var>,
}

impl Part {
    pub fn size(&self) -> u8 {
        (self.shift + self.bits).div_ceil(8)
    }

    /// The part's value, given the word of the bytes that it lies in.
    pub fn extract(&self, word: u64) -> u64 {
        word >> self.shift & mask(self.bits)
    }
}

/// The parts that hold a byte of an array of `element`: one scalar, some bit-fields, or none for padding.
pub(crate) fn parts_at(types: &Types, element: TypeId, origin: i64, offset: i64, size: u8, class: Class) -> Vec<Part> {
    let Some((index, within)) = element_at(types, element, offset - origin) else { return Vec::new() };
    let leaf = types.leaf_at(element, within, size, class);
    let start = offset - (within - leaf.offset) as i64;
    match leaf.kind {
        LeafKind::Padding => Vec::new(),
        LeafKind::Scalar => {
            vec![Part {
                offset: start,
                index,
                path: leaf.path,
                ty: leaf.ty,
                shift: 0,
                bits: 8 * leaf.size,
                is_bit_field: false,
            }]
        }
        LeafKind::Bits(_) => {
            let record_start = offset - within as i64 + offset_of_path(types, element, &leaf.path) as i64;
            let fields = types
                .fields(leaf.ty)
                .iter()
                .enumerate()
                .filter(|it| it.1.bits_in_byte((offset - record_start) as u64) != 0);
            let parts = fields.map(|(number, field)| Part {
                offset: record_start + (field.bit_offset / 8) as i64,
                index,
                path: leaf
                    .path
                    .iter()
                    .copied()
                    .chain([Step::Field { record: leaf.ty, index: number as u32 }])
                    .collect(),
                ty: field.ty,
                shift: (field.bit_offset % 8) as u8,
                bits: field.bit_width.unwrap_or(0),
                is_bit_field: true,
            });
            parts.filter(|part| part.size() <= 8).collect()
        }
    }
}

fn offset_of_path(types: &Types, mut ty: TypeId, path: &[Step]) -> u64 {
    let mut offset = 0;
    for &step in path {
        match (step, &types[ty].kind) {
            (Step::Field { record, index }, _) => {
                let field = &types.fields(record)[index as usize];
                (ty, offset) = (field.ty, offset + field.bit_offset / 8);
            }
            (Step::Element(index), &TypeKind::Array { element, .. }) => {
                (ty, offset) = (element, offset + index * types[element].size)
            }
            _ => {}
        }
    }
    offset
}

/// `.a.b[2]`, leaving out anonymous members.
pub(crate) fn path_text(types: &Types, path: &[Step]) -> String {
    let step = |step: &Step| match *step {
        Step::Element(index) => format!("[{index}]"),
        Step::Field { record, index } => match types.fields(record)[index as usize].name.as_str() {
            "" => String::new(),
            name => format!(".{name}"),
        },
    };
    path.iter().map(step).collect()
}

/// The items that make an array of `element` hold these settings, in order of address; `None` if it cannot.
/// Those that equal what `base` holds there are left out; without a base, those that do not matter.
pub(crate) fn items(
    types: &Types,
    element: TypeId,
    origin: i64,
    settings: &[Setting],
    base: Option<&[u8]>,
) -> Option<Vec<Item>> {
    let range = |setting: &Setting| setting.cell.offset..setting.cell.offset + i64::from(setting.cell.size);
    let mut image = BTreeMap::new();
    for setting in settings.iter().rev() {
        image.extend(range(setting).zip(setting.word.to_le_bytes()));
    }
    let base_byte = |offset: i64| base.and_then(|bytes| bytes.get(offset as usize)).copied().unwrap_or(0);
    let word_at = |part: &Part, byte: &dyn Fn(i64) -> u8| {
        part.extract(
            (part.offset..part.offset + i64::from(part.size()))
                .rev()
                .fold(0, |word, at| word << 8 | u64::from(byte(at))),
        )
    };
    let mut sorted: Vec<&Setting> = settings.iter().filter(|setting| base.is_some() || setting.matters).collect();
    sorted.sort_by_key(|setting| (setting.cell.offset, u8::MAX - setting.cell.size));
    let (mut items, mut covered): (Vec<Item>, i64) = (Vec::new(), i64::MIN);
    for setting in sorted {
        let cell = setting.cell;
        if range(setting).end <= covered {
            continue;
        }
        covered = range(setting).end;
        let class = if cell.bits.is_some() { Class::Int } else { types.class(cell.ty)? };
        let parts = parts_at(types, element, origin, cell.offset, cell.size, class);
        let is_pointer = |ty| types.class(ty) == Some(Class::Pointer);
        let fits = |part: &Part| {
            part.is_bit_field
                || (part.offset, part.size(), is_pointer(part.ty)) == (cell.offset, cell.size, class == Class::Pointer)
        };
        if parts.is_empty() || !parts.iter().all(fits) {
            return None;
        }
        for part in parts {
            let word = word_at(&part, &|at| image.get(&at).copied().unwrap_or_else(|| base_byte(at)));
            let is_repeat = part.is_bit_field
                && items.iter().rev().take(8).any(|it| it.part.path == part.path && it.part.index == part.index);
            if !is_repeat && (base.is_none() || word != word_at(&part, &base_byte)) {
                items.push(Item { part, word, var: Some(setting.var) });
            }
        }
    }
    Some(items)
}

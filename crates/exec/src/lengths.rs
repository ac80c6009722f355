//! Which parameter gives the length of which buffer. C does not say, so the names and the order have to.

use vouchsafe_ir::{FunctionId, Signature, TypeKind, Types};
use vouchsafe_search::Hint;
use vouchsafe_solve::{BinOp, UnOp, Value, address, object_of, offset_of, signed};

use crate::machine::{Machine, Step};
use crate::memory::LARGEST_INPUT;
use crate::{Fault, Length, ObjectId, Role, Source};

/// Later parameters get no limit.
pub(crate) const MOST_PARAMS: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Extent {
    /// This parameter counts the elements, of this size each.
    Counted { param: usize, bits: u8, is_signed: bool, element: u64 },
    /// It is declared as an array of this many bytes.
    Declared(u64),
    /// The user says that it has this many bytes.
    Exact(u64),
    /// The parameter is itself the end of a buffer.
    IsEnd,
}

/// Where a buffer ends in this run.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Limit {
    pub object: ObjectId,
    /// An address.
    pub end: Value,
    /// The parameter that gave it.
    pub given_by: Value,
    /// A declared length is the least that the buffer has.
    pub is_minimum: bool,
}

/// The words of `buf_len` or `bufLen`, in lower case.
pub(crate) fn words(name: &str) -> Vec<String> {
    let spaced =
        name.chars().flat_map(|char| [char.is_ascii_uppercase().then_some('_'), Some(char.to_ascii_lowercase())]);
    spaced.flatten().collect::<String>().split('_').filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

fn names_a_length(name: &str) -> bool {
    let words = words(name);
    let is_length = |word: &String| {
        ["len", "length", "size", "count"].iter().any(|end| word.ends_with(end))
            || ["n", "sz", "cnt", "num", "nbytes", "nmemb", "nelem", "capacity"].contains(&word.as_str())
    };
    words.iter().any(is_length) && !words.iter().any(|word| word.starts_with("bit") || word.starts_with("word"))
}

/// `stated` are the lengths that the user gives.
pub(crate) fn extents(types: &Types, signature: &Signature, stated: &[(usize, Length)]) -> Vec<(usize, Extent)> {
    let params = &signature.params[..signature.params.len().min(MOST_PARAMS)];
    let extent = |index: usize| {
        let (buffer, pointee) = (&params[index], types.pointee(params[index].ty)?);
        let element = types[pointee].size.max(1);
        let counted_by = |param: usize| {
            let count = params.get(param)?.ty;
            Some(Extent::Counted {
                param,
                bits: 8 * types[count].size as u8,
                is_signed: types.is_signed(count),
                element,
            })
        };
        match stated.iter().find(|stated| stated.0 == index) {
            Some(&(_, Length::Param(param))) => return counted_by(param),
            Some(&(_, Length::Fixed(count))) => {
                return Some(Extent::Exact(count.saturating_mul(element).min(LARGEST_INPUT as u64)));
            }
            None => {}
        }
        if let Some(length) = buffer.declared_length {
            return Some(Extent::Declared(length * types[pointee].size));
        }
        if words(&buffer.name).last().is_some_and(|word| word == "end") {
            return Some(Extent::IsEnd);
        }
        let is_count = |&other: &usize| {
            matches!(types[params[other].ty].kind, TypeKind::Int { .. }) && names_a_length(&params[other].name)
        };
        let is_named_after = |&other: &usize| buffer.name.len() > 1 && params[other].name.starts_with(&buffer.name);
        let is_plain = matches!(types[pointee].kind, TypeKind::Void | TypeKind::Int { .. } | TypeKind::Float);
        let next = Some(index + 1).filter(|&next| is_plain && next < params.len());
        counted_by((0..params.len()).filter(is_named_after).chain(next).find(is_count)?)
    };
    (0..params.len()).filter_map(|index| Some((index, extent(index)?))).collect()
}

impl<'p> Machine<'p> {
    pub(crate) fn limit_buffers(&mut self, function: FunctionId, signature: &Signature, params: &[Value]) -> Step<'p> {
        let (image, types) = (self.image, &self.program.types);
        let stated = || Vec::from_iter(image.contracts_of(function).filter_map(|contract| contract.length));
        let extents = self.extents.entry(function).or_insert_with(|| extents(types, signature, &stated()));
        for &(buffer, extent) in extents.iter() {
            let pointer = params[buffer];
            let object = object_of(pointer.word);
            let Some(Role::Pointee(owner)) = self.inputs.role(object) else { continue };
            let is_alias = self.trace.graph.as_var(pointer) != Some(owner);
            let (end, given_by) = match extent {
                Extent::IsEnd if is_alias => (pointer, pointer),
                Extent::Declared(size) | Extent::Exact(size) => ((pointer.word + size).into(), Value::default()),
                Extent::Counted { param, bits, is_signed, element } if !is_alias => {
                    let count = params[param];
                    // A length that no test could allocate stands for "large enough".
                    if (is_signed && signed(count.word, bits) < 0)
                        || count.word.saturating_mul(element) > LARGEST_INPUT as u64
                    {
                        continue;
                    }
                    let wide = self.trace.graph.unary(UnOp::Resize, bits, 64, count);
                    let bytes = self.trace.graph.binary(BinOp::Mul, 64, wide, element.into());
                    (self.trace.graph.binary(BinOp::Add, 64, bytes, pointer.word.into()), count)
                }
                _ => continue,
            };
            self.buffer_limits.push(Limit { object, end, given_by, is_minimum: matches!(extent, Extent::Declared(_)) });
        }
        Ok(())
    }

    /// Faults if an access lies before the start of a buffer argument, or past the length that came with it.
    pub(crate) fn check_length(&mut self, pointer: Value, size: Value) -> Step<'p> {
        let (object, start) = (object_of(pointer.word), offset_of(pointer.word));
        let is_early = start < 0 && self.is_buffer_argument(object);
        let limits = self.buffer_limits.iter().filter(|limit| limit.object == object && !limit.is_minimum);
        let passed = limits
            .max_by_key(|limit| limit.end.word)
            .filter(|it| start + size.word as i64 > offset_of(it.end.word))
            .copied();
        if !is_early && passed.is_none() {
            return Ok(());
        }
        let overlong = self.liberties.overlong_buffers.then(|| self.inputs.switch(Source::Overlong(object)));
        if overlong.is_some() && self.switch(Source::Overlong(object), 1).word == 1 {
            return Ok(());
        }
        let mut culprits = [Value::default(); 2];
        if let Some(limit) = passed {
            let end = self.op(BinOp::Add, 64, pointer, size);
            self.hint(BinOp::ULe, 64, end.word, limit.end);
            self.hint(BinOp::ULe, 64, end, limit.end.word);
            culprits = [limit.given_by, (end.word - limit.end.word).div_ceil(size.word.min(8)).into()];
        } else {
            self.hint(BinOp::ULe, 64, address(object, 0), pointer);
        }
        self.trace.hints.extend(overlong.map(|var| Hint::Set(var, 1)));
        self.fault(Fault::PastLength, culprits)
    }

    fn is_buffer_argument(&self, object: ObjectId) -> bool {
        let is_scalar = |ty| self.program.types.class(ty).is_some();
        matches!(self.inputs.role(object), Some(Role::Pointee(owner)) if self.inputs.is_argument(owner))
            && self.inputs.declared_type(object).is_some_and(is_scalar)
    }

    /// Where the parameters say that an input buffer ends.
    pub fn stated_end(&self, object: ObjectId) -> Option<i64> {
        self.buffer_limits.iter().filter(|limit| limit.object == object).map(|limit| offset_of(limit.end.word)).max()
    }
}

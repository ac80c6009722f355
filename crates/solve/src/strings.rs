//! Strings as whole values. The word of a string says where its graph keeps the bytes.

use bstr::ByteSlice;

use crate::{Graph, Op, Value, Var, signed};

/// An operator that takes or gives strings. Its operands are named in order; numbers are 32 bits and signed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StringOp {
    /// An input whose word stands for a string; and the string that it is while it is not set.
    Input,
    /// Two strings, one after the other.
    Join,
    /// A string, a start, and a length or else -1 for all the rest.
    Slice,
    /// A string, its delimiters, and which of the pieces between them, from 0.
    Piece,
    /// A string that is much like this one, as after trimming.
    Like,
    /// A string, and a bit that would make it another if it flipped.
    Unless,
    /// What a number of any width, a `double`, a bit and a byte read as.
    FromInteger,
    FromReal,
    FromBool,
    FromChar,

    Length,
    Equal,
    Less,
    /// A string, a needle and a start. -1 if it is not found.
    Find,
    /// How many pieces a string has between its delimiters.
    Pieces,
    /// A pattern with `*`, `?` and `[set]`, and a string.
    Matches,
    /// A string and an offset.
    CharAt,
    ToInteger,
    ToReal,
    ToBool,
}

/// What a term comes to under other inputs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Evaluated {
    Word(u64),
    String(Vec<u8>),
}

impl Graph {
    /// `None` if it rests on an operator that is only a hint for the search.
    pub fn evaluate(&self, value: Value, input: &dyn Fn(Var) -> Evaluated) -> Option<Evaluated> {
        let term = self.term(value);
        let word = |value| if let Evaluated::Word(word) = self.evaluate(value, input)? { Some(word) } else { None };
        let op = match term.op {
            _ if value.is_constant() => return Some(Evaluated::Word(value.word)),
            Op::Var => return self.as_var(value).map(input),
            Op::Binary(op) | Op::Exact(op) => {
                return Some(Evaluated::Word(op.apply(term.from, word(term.a)?, word(term.b)?)));
            }
            Op::Unary(op) => return Some(Evaluated::Word(op.apply(term.from, term.bits, word(term.a)?))),
            Op::Select => return word(self.list(term)[word(term.a)? as usize]).map(Evaluated::Word),
            Op::String(op) => op,
            _ => return None,
        };
        let operands = self.list(term);
        let string = |index: usize| match operands[index] {
            constant if constant.is_constant() => Some(self.bytes(constant).to_vec()),
            value => self
                .evaluate(value, input)
                .and_then(|it| if let Evaluated::String(bytes) = it { Some(bytes) } else { None }),
        };
        let number = |index: usize| Some(signed(word(operands[index])?, 32));
        Some(match op {
            StringOp::Input => Evaluated::String(string(0)?),
            StringOp::Join => Evaluated::String([string(0)?, string(1)?].concat()),
            StringOp::Slice => {
                let length = if operands[2].is_constant() { number(2)? } else { number(2)?.max(0) };
                Evaluated::String(string(0)?.into_iter().skip(number(1)? as usize).take(length as usize).collect())
            }
            StringOp::FromInteger => {
                Evaluated::String(signed(word(operands[0])?, self.term(operands[0]).bits).to_string().into())
            }
            StringOp::FromChar => Evaluated::String(vec![word(operands[0])? as u8]),
            StringOp::Length => Evaluated::Word(string(0)?.len() as u64),
            StringOp::Equal => Evaluated::Word((string(0)? == string(1)?).into()),
            StringOp::Less => Evaluated::Word((string(0)? < string(1)?).into()),
            StringOp::CharAt => Evaluated::Word((*string(0)?.get(number(1)? as usize)?).into()),
            StringOp::Find => {
                let (needle, start) = (string(1).filter(|it| !it.is_empty())?, number(2)? as usize);
                Evaluated::Word(string(0)?.get(start..)?.find(needle).map_or(u32::MAX.into(), |at| (start + at) as u64))
            }
            _ => return None,
        })
    }
}

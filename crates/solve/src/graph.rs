//! The expression graph of one run: how each value came from the inputs.

use cranelift_entity::entity_impl;

use crate::unknown::{self, Cause};
use crate::{BinOp, StringOp, UnOp, mask};

/// An input of the subject.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Var(u32);
entity_impl!(Var, "var");

/// A word, with the term that gave it if it depends on an input or is not wholly known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Value {
    pub word: u64,
    /// An index into the graph; 0 for a constant.
    pub term: u32,
}

impl Value {
    #[inline]
    pub const fn constant(word: u64) -> Self {
        Self { word, term: 0 }
    }

    #[inline]
    pub fn is_constant(self) -> bool {
        self.term == 0
    }
}

/// What a function of text makes of its characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reading {
    /// How many come before the terminator.
    Length,
    Integer {
        radix: u8,
    },
    /// Whether the integer is too large for any type.
    Overflow,
    /// A `double`.
    Real,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    /// The input numbered `a.word`. If `b` is not constant, it is the value that the input has while it is not set.
    Var,
    Binary(BinOp),
    /// A `Binary` that did not overflow as signed, and must not.
    Exact(BinOp),
    Unary(UnOp),
    /// `a` chooses between the two operands that `b` lists, the one for 0 first.
    Select,
    /// What the constant table at address `b.word` holds at address `a`.
    Table,
    /// A reading of the characters that `b` lists, of which the last ended the text.
    Text(Reading),
    /// Of the operands that `b` lists.
    String(StringOp),
    /// Some function of `a` and `b` that we cannot express.
    Opaque,
}

#[derive(Clone, Copy, Debug)]
pub struct Term {
    pub op: Op,
    pub bits: u8,
    /// The width of `a`.
    pub from: u8,
    /// Why `unknown` is not 0.
    pub cause: Cause,
    /// Portable code may branch on this value but no test may assert it: `strcmp` promises only a sign.
    pub is_inexact: bool,
    pub a: Value,
    pub b: Value,
    pub word: u64,
    /// The bits that may differ in a native run.
    pub unknown: u64,
}

const NO_TERM: Term = Term {
    op: Op::Opaque,
    bits: 64,
    from: 64,
    cause: Cause::None,
    is_inexact: false,
    a: Value::constant(0),
    b: Value::constant(0),
    word: 0,
    unknown: 0,
};

#[derive(Clone, Debug)]
pub struct Graph {
    terms: Vec<Term>,
    lists: Vec<Value>,
    strings: Vec<u8>,
}

impl Default for Graph {
    fn default() -> Self {
        Self { terms: vec![NO_TERM], lists: Vec::new(), strings: Vec::new() }
    }
}

impl Graph {
    pub fn clear(&mut self) {
        self.terms.truncate(1);
        self.lists.clear();
        self.strings.clear();
    }

    /// One more than the highest term number.
    pub fn size(&self) -> usize {
        self.terms.len()
    }

    /// The value's term; for a constant, one with nothing unknown.
    #[inline]
    pub fn term(&self, value: Value) -> &Term {
        &self.terms[value.term as usize]
    }

    /// The value of the term with this number.
    #[inline]
    pub fn value(&self, term: u32) -> Value {
        Value { word: self.terms[term as usize].word, term }
    }

    /// The input that the value is, if it is one.
    pub fn as_var(&self, value: Value) -> Option<Var> {
        let term = self.term(value);
        (term.op == Op::Var).then(|| Var::from_u32(term.a.word as u32))
    }

    /// The operands that a `Select`, `Text` or `String` term lists.
    pub fn list(&self, term: &Term) -> &[Value] {
        &self.lists[(term.b.word >> 32) as usize..term.b.word as u32 as usize]
    }

    /// The terms that a term is computed from.
    pub fn operands<'a>(&'a self, term: &'a Term) -> impl Iterator<Item = Value> + 'a {
        let listed = if matches!(term.op, Op::Select | Op::Text(_) | Op::String(_)) { self.list(term) } else { &[] };
        [term.a, term.b].into_iter().chain(listed.iter().copied()).filter(|operand| !operand.is_constant())
    }

    /// The inputs that a value depends on, looking at no more than `most` terms.
    pub fn inputs_of(&self, value: Value, most: usize) -> Vec<(Var, u64)> {
        let (mut seen, mut pending, mut inputs) = (rustc_hash::FxHashSet::default(), vec![value], Vec::new());
        while let Some(value) = pending.pop().filter(|_| seen.len() < most) {
            if seen.insert(value.term) {
                inputs.extend(self.as_var(value).map(|var| (var, value.word)));
                pending.extend(self.operands(self.term(value)));
            }
        }
        inputs
    }

    #[inline]
    fn push(&mut self, term: Term) -> Value {
        self.terms.push(term);
        Value { word: term.word, term: self.terms.len() as u32 - 1 }
    }

    fn push_list(&mut self, values: &[Value]) -> Value {
        let start = self.lists.len() as u64;
        self.lists.extend_from_slice(values);
        Value::constant(start << 32 | self.lists.len() as u64)
    }

    /// An input. `unset` is what it stands for while it is not set, if that depends on other inputs.
    #[inline]
    pub fn var(&mut self, var: Var, bits: u8, word: u64, unset: Value) -> Value {
        self.push(Term { op: Op::Var, bits, a: Value::constant(var.as_u32().into()), b: unset, word, ..NO_TERM })
    }

    /// A word of which a native run would have other `unknown` bits.
    pub fn unknown(&mut self, bits: u8, word: u64, unknown: u64, cause: Cause) -> Value {
        self.push(Term { bits, word, unknown: unknown & mask(bits), cause, ..NO_TERM })
    }

    /// Says of a value just made that it is an address, of which only the alignment is known.
    #[inline]
    pub fn mark_address(&mut self, value: Value) -> Value {
        if value.is_constant() {
            return self.unknown(64, value.word, unknown::ADDRESS_BITS, Cause::Address);
        }
        let term = &mut self.terms[value.term as usize];
        (term.unknown, term.cause) = (term.unknown | unknown::ADDRESS_BITS, term.cause.max(Cause::Address));
        value
    }

    /// The same value, which no test may assert.
    pub fn inexact(&mut self, bits: u8, value: Value) -> Value {
        let copy = Term { op: Op::Unary(UnOp::Resize), bits, from: bits, a: value, word: value.word, ..NO_TERM };
        let op = if value.is_constant() { Op::Opaque } else { copy.op };
        let Term { unknown, cause, .. } = *self.term(value);
        self.push(Term { op, is_inexact: true, unknown, cause, ..copy })
    }

    #[inline(always)]
    pub fn binary(&mut self, op: BinOp, bits: u8, a: Value, b: Value) -> Value {
        let word = op.apply(bits, a.word, b.word);
        if a.term | b.term == 0 { Value::constant(word) } else { self.record(Op::Binary(op), op, bits, a, b, word) }
    }

    /// A `binary` that the caller has found not to overflow.
    #[inline(always)]
    pub fn exact(&mut self, op: BinOp, bits: u8, a: Value, b: Value) -> Value {
        let word = op.apply(bits, a.word, b.word);
        if a.term | b.term == 0 { Value::constant(word) } else { self.record(Op::Exact(op), op, bits, a, b, word) }
    }

    fn record(&mut self, kind: Op, op: BinOp, from: u8, a: Value, b: Value, word: u64) -> Value {
        let (left, right) = (self.term(a), self.term(b));
        let is_test = op.is_test();
        let (mut unknown, mut cause) = (0, Cause::None);
        if left.unknown | right.unknown != 0 {
            unknown = unknown::of_binary(op, from, (a.word, left), (b.word, right));
            if unknown != 0 {
                cause = left.cause.max(right.cause);
            }
        }
        let is_inexact = !is_test && (left.is_inexact || right.is_inexact);
        self.push(Term { op: kind, bits: if is_test { 1 } else { from }, from, cause, is_inexact, a, b, word, unknown })
    }

    #[inline(always)]
    pub fn unary(&mut self, op: UnOp, from: u8, bits: u8, a: Value) -> Value {
        let word = op.apply(from, bits, a.word);
        if a.is_constant() {
            return Value::constant(word);
        }
        let Term { unknown, cause, is_inexact, .. } = *self.term(a);
        let unknown = if unknown == 0 { 0 } else { unknown::of_unary(op, from, bits, unknown) };
        let cause = if unknown == 0 { Cause::None } else { cause };
        self.push(Term { op: Op::Unary(op), bits, from, a, word, unknown, cause, is_inexact, ..NO_TERM })
    }

    pub fn select(&mut self, bits: u8, condition: Value, then: Value, otherwise: Value) -> Value {
        let chosen = if condition.word == 1 { then } else { otherwise };
        if condition.is_constant() {
            return chosen;
        }
        let b = self.push_list(&[otherwise, then]);
        let (chooser, picked) = (self.term(condition), self.term(chosen));
        let unknown = if chooser.unknown == 0 { picked.unknown } else { mask(bits) };
        let (cause, is_inexact) = (chooser.cause.max(picked.cause), picked.is_inexact);
        self.push(Term {
            op: Op::Select,
            bits,
            from: 1,
            a: condition,
            b,
            word: chosen.word,
            unknown,
            cause,
            is_inexact,
        })
    }

    /// `word`, as read at `address` from the constant table that starts at `table`.
    pub fn table(&mut self, bits: u8, word: u64, address: Value, table: u64) -> Value {
        self.push(Term { op: Op::Table, bits, a: address, b: Value::constant(table), word, ..NO_TERM })
    }

    /// `word`, as read from `chars`, of which the last ended the text.
    pub fn text(&mut self, reading: Reading, bits: u8, word: u64, chars: &[Value]) -> Value {
        if chars.iter().all(|char| char.is_constant()) {
            return Value::constant(word);
        }
        let b = self.push_list(chars);
        self.push(Term { op: Op::Text(reading), bits, b, word, ..NO_TERM })
    }

    /// A constant string.
    pub fn string(&mut self, bytes: &[u8]) -> Value {
        let start = self.strings.len() as u64;
        self.strings.extend_from_slice(bytes);
        Value::constant(start << 32 | self.strings.len() as u64)
    }

    pub fn bytes(&self, string: Value) -> &[u8] {
        &self.strings[(string.word >> 32) as usize..string.word as u32 as usize]
    }

    /// `word`, as an operator on strings gave it.
    pub fn of_strings(&mut self, op: StringOp, bits: u8, word: u64, operands: &[Value]) -> Value {
        let b = self.push_list(operands);
        self.push(Term { op: Op::String(op), bits, b, word, ..NO_TERM })
    }

    /// `word`, as some function of `a` and `b` gave it.
    pub fn opaque(&mut self, bits: u8, word: u64, a: Value, b: Value) -> Value {
        if a.term | b.term == 0 {
            return Value::constant(word);
        }
        let cause = self.term(a).cause.max(self.term(b).cause);
        let unknown = if cause == Cause::None { 0 } else { mask(bits) };
        self.push(Term { bits, from: bits, a, b, word, unknown, cause, ..NO_TERM })
    }

    /// The bits of a value that some input could set, as far as a short look shows.
    pub fn possible_bits(&self, value: Value) -> u64 {
        self.possible_within(value, 8)
    }

    fn possible_within(&self, value: Value, depth: u32) -> u64 {
        if value.is_constant() {
            return value.word;
        }
        let term = self.term(value);
        let all = mask(term.bits);
        let Some(depth) = depth.checked_sub(1) else { return all };
        let of = |operand| self.possible_within(operand, depth);
        match term.op {
            Op::Unary(UnOp::Resize) => of(term.a) & all,
            Op::Binary(BinOp::And) => of(term.a) & of(term.b),
            Op::Binary(BinOp::Or | BinOp::Xor) => of(term.a) | of(term.b),
            Op::Binary(op @ (BinOp::Shl | BinOp::LShr | BinOp::AShr)) if term.b.is_constant() => {
                op.apply(term.bits, of(term.a), term.b.word)
            }
            _ => all,
        }
    }

    /// The step between the addresses that an address term can take, as far as its shape shows.
    pub fn stride(&self, address: Value) -> Option<u64> {
        let term = self.term(address);
        match term.op {
            Op::Binary(BinOp::Mul) if term.b.is_constant() => Some(term.b.word.max(1)),
            Op::Binary(BinOp::Add) if term.cause == Cause::Address => {
                [term.a, term.b].into_iter().filter_map(|operand| self.stride(operand)).min()
            }
            _ if address.is_constant() || term.cause == Cause::Address => None,
            _ => Some(1),
        }
    }
}

impl From<u64> for Value {
    #[inline]
    fn from(word: u64) -> Self {
        Self::constant(word)
    }
}

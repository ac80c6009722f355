//! Expressions over free symbols. Equal expressions are one term.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use vouchsafe_ir::{BinOp, GlobalId, UnOp};
use vouchsafe_solve::mask;

use crate::model::NodeId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Term(pub u32);

/// What a symbol stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Symbol {
    /// An argument of the function that the model starts in.
    Param,
    /// The address of a local. Each has its own symbol.
    Local,
    /// The address of a variable that this file defines for good.
    Global(GlobalId),
    /// The address of something that exists, and may be anything else's too.
    Address,
    /// One of several values, as the edges into a node assign it.
    Joined,
    /// A value at the start of any turn of a loop.
    Looping,
    Volatile,
    /// Given by the linker: a weak symbol's address, or a value in an `extern const` variable.
    Linked,
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Op {
    Word(u64),
    /// The number makes it differ from all others.
    Symbol(Symbol, u32),
    Binary(BinOp, Term, Term),
    Unary(UnOp, Term),
    Select(Term, Term, Term),
    /// A pointer moved by some bytes. It is a sum that stays in the pointer's object.
    Moved(Term, Term),
    /// An integer as a pointer, which may point into any object.
    Cast(Term),
    /// The row of a table that has this offset, or else the last term.
    Row(u32, Term, Term),
}

/// How many symbols of a term are listed. The lists only guide the choice of facts.
const MOST_LISTED: usize = 16;

#[derive(Clone)]
pub(crate) struct TermData {
    pub op: Op,
    pub bits: u8,
    /// The last node that one of its symbols belongs to. Before that node, a run has not fixed its value.
    pub birth: NodeId,
    /// Where it was first computed.
    pub line: u32,
    pub symbols: Arc<[Term]>,
}

pub(crate) struct Table {
    pub global: GlobalId,
    /// Each offset with its value.
    pub rows: Vec<(u64, Term)>,
}

#[derive(Default)]
pub(crate) struct Terms {
    data: Vec<TermData>,
    known: FxHashMap<(Op, u8), Term>,
    pub tables: Vec<Table>,
    /// The line that new terms get.
    pub line: u32,
}

impl std::ops::Index<Term> for Terms {
    type Output = TermData;
    fn index(&self, term: Term) -> &TermData {
        &self.data[term.0 as usize]
    }
}

impl Op {
    pub fn operands(self) -> impl Iterator<Item = Term> {
        let listed = match self {
            Self::Word(_) | Self::Symbol(..) => [None; 3],
            Self::Unary(_, a) | Self::Cast(a) => [Some(a), None, None],
            Self::Binary(_, a, b) | Self::Moved(a, b) | Self::Row(_, a, b) => [Some(a), Some(b), None],
            Self::Select(a, b, c) => [Some(a), Some(b), Some(c)],
        };
        listed.into_iter().flatten()
    }
}

impl Terms {
    pub fn len(&self) -> usize {
        self.data.len()
    }

    pub fn make(&mut self, op: Op, bits: u8) -> Term {
        if let Some(&known) = self.known.get(&(op, bits)) {
            return known;
        }
        let birth = op.operands().map(|operand| self[operand].birth).max().unwrap_or(0);
        let mut symbols: Vec<Term> = op.operands().flat_map(|operand| self[operand].symbols.iter().copied()).collect();
        symbols.sort_unstable_by(|one, other| other.cmp(one));
        symbols.dedup();
        symbols.truncate(MOST_LISTED);
        let term = Term(self.data.len() as u32);
        self.data.push(TermData { op, bits, birth, line: self.line, symbols: symbols.into() });
        self.known.insert((op, bits), term);
        term
    }

    pub fn symbol(&mut self, kind: Symbol, bits: u8, birth: NodeId) -> Term {
        let term = Term(self.data.len() as u32);
        self.data.push(TermData {
            op: Op::Symbol(kind, term.0),
            bits,
            birth,
            line: self.line,
            symbols: Arc::new([term]),
        });
        term
    }

    pub fn kind(&self, term: Term) -> Option<Symbol> {
        if let Op::Symbol(kind, _) = self[term].op { Some(kind) } else { None }
    }

    pub fn word(&mut self, word: u64, bits: u8) -> Term {
        self.make(Op::Word(word & mask(bits)), bits)
    }

    pub fn as_word(&self, term: Term) -> Option<u64> {
        if let Op::Word(word) = self[term].op { Some(word) } else { None }
    }

    pub fn not(&mut self, test: Term) -> Term {
        self.with_word(BinOp::Xor, test, 1)
    }

    pub fn with_word(&mut self, op: BinOp, a: Term, word: u64) -> Term {
        let b = self.word(word, self[a].bits);
        self.binary(op, a, b)
    }

    pub fn binary(&mut self, op: BinOp, a: Term, b: Term) -> Term {
        let bits = self[a].bits;
        let result_bits = if op.is_test() { 1 } else { bits };
        // Which NaN an operation gives is not fixed.
        let is_arithmetic_on_floats = matches!(op, BinOp::FAdd | BinOp::FSub | BinOp::FMul | BinOp::FDiv);
        match (op, self.as_word(a), self.as_word(b)) {
            (_, Some(a), Some(b)) if !is_arithmetic_on_floats => self.word(op.apply(bits, a, b), result_bits),
            (BinOp::Add | BinOp::Sub | BinOp::Or | BinOp::Xor | BinOp::Shl | BinOp::LShr, _, Some(0))
            | (BinOp::Mul, _, Some(1)) => a,
            _ => self.make(Op::Binary(op, a, b), result_bits),
        }
    }

    pub fn unary(&mut self, op: UnOp, a: Term, bits: u8) -> Term {
        let from = self[a].bits;
        match (op, self[a].op) {
            (UnOp::Resize | UnOp::SignExtend, _) if from == bits => a,
            (UnOp::Resize | UnOp::SignExtend, Op::Word(word)) => self.word(op.apply(from, bits, word), bits),
            (UnOp::Resize, Op::Unary(UnOp::Resize, inner)) if self[inner].bits <= from || bits <= from => {
                self.unary(op, inner, bits)
            }
            _ => self.make(Op::Unary(op, a), bits),
        }
    }

    /// Registers hold their words zero-extended, so this is exact for any width that holds the value.
    pub fn fit(&mut self, a: Term, bits: u8) -> Term {
        self.unary(UnOp::Resize, a, bits)
    }

    /// The width that a term has been cut to, if it has.
    pub fn narrowed_width(&self, term: Term) -> Option<u8> {
        [32, 16, 8].into_iter().find(|&bits| self.known.contains_key(&(Op::Unary(UnOp::Resize, term), bits)))
    }

    pub fn select(&mut self, condition: Term, then: Term, otherwise: Term) -> Term {
        match self.as_word(condition) {
            Some(0) => otherwise,
            Some(_) => then,
            None if then == otherwise => then,
            None => self.make(Op::Select(condition, then, otherwise), self[then].bits),
        }
    }

    /// A pointer as a base and a constant distance from it.
    pub fn split(&self, pointer: Term) -> (Term, u64) {
        match self[pointer].op {
            Op::Moved(base, bytes) => self.as_word(bytes).map_or((pointer, 0), |bytes| (base, bytes)),
            _ => (pointer, 0),
        }
    }

    pub fn moved_by(&mut self, pointer: Term, bytes: u64) -> Term {
        let (base, distance) = self.split(pointer);
        match (self.as_word(base), distance.wrapping_add(bytes)) {
            (Some(word), distance) => self.word(word.wrapping_add(distance), 64),
            (None, 0) => base,
            (None, distance) => {
                let distance = self.word(distance, 64);
                self.make(Op::Moved(base, distance), 64)
            }
        }
    }

    /// Keeps the constant part of the distance outermost.
    pub fn moved(&mut self, pointer: Term, bytes: Term) -> Term {
        if let Some(bytes) = self.as_word(bytes) {
            return self.moved_by(pointer, bytes);
        }
        let (base, distance) = self.split(pointer);
        let moved = self.make(Op::Moved(base, bytes), 64);
        self.moved_by(moved, distance)
    }

    /// The pointer that a pointer was reached from by moves alone.
    pub fn root(&self, mut pointer: Term) -> Term {
        while let Op::Moved(base, _) = self[pointer].op {
            pointer = base;
        }
        pointer
    }
}

//! The instructions that only compute, read or write.

use vouchsafe_ir::{BinOp, Inst, UnOp};

use super::{Encoder, State};
use crate::model::Hazard;
use crate::terms::{Op, Symbol, Term};

impl Encoder<'_> {
    pub(super) fn compute(&mut self, state: &mut State, inst: Inst) {
        let (dst, value) = match inst {
            Inst::Copy { dst, src } | Inst::Address { dst, pointer: src } => {
                return state.registers[dst as usize] = self.copy(state, src);
            }
            Inst::Binary { op, bits, dst, a, b } => {
                let (a, b) = (self.read(state, a, bits), self.read(state, b, bits));
                (dst, self.binary(state, op, a, b))
            }
            Inst::NoOverflow { op, bits, dst, a, b } => {
                let (a, b) = (self.read(state, a, bits), self.read(state, b, bits));
                if let Some(test) = op.overflow_test() {
                    let overflows = self.model.terms.binary(test, a, b);
                    let fits = self.model.terms.not(overflows);
                    self.require(state, fits, Hazard::Overflow);
                }
                (dst, self.model.terms.binary(op, a, b))
            }
            Inst::Relate { op, dst, a, b } => {
                let (a, b) = (self.read(state, a, 64), self.read(state, b, 64));
                (dst, self.model.terms.binary(op, a, b))
            }
            Inst::Unary { op, from, to, dst, a } => {
                let a = self.read(state, a, from);
                (dst, self.unary(state, op, a, to))
            }
            Inst::Select { bits, dst, condition, then, otherwise } => {
                let (condition, then, otherwise) =
                    (self.read(state, condition, 1), self.read(state, then, bits), self.read(state, otherwise, bits));
                (dst, self.model.terms.select(condition, then, otherwise))
            }
            Inst::Offset { dst, base, index, scale, .. } => {
                let (base, index) = (self.read(state, base, 64), self.read(state, index, 64));
                let bytes = self.model.terms.with_word(BinOp::Mul, index, scale.into());
                (dst, self.model.terms.moved(base, bytes))
            }
            Inst::Member { dst, base, offset, .. } => {
                let base = self.read(state, base, 64);
                self.require_object(state, base);
                (dst, self.model.terms.moved_by(base, offset.into()))
            }
            Inst::Pointer { dst, address } => {
                let address = self.read(state, address, 64);
                (dst, self.model.terms.make(Op::Cast(address), 64))
            }
            Inst::Load { dst, address, size, is_volatile, .. } => {
                let address = self.read(state, address, 64);
                self.require_object(state, address);
                (
                    dst,
                    if is_volatile {
                        self.model.terms.symbol(Symbol::Volatile, 8 * size, state.node)
                    } else {
                        self.load(state, address, size)
                    },
                )
            }
            Inst::Store { value, address, size, .. } => {
                let (value, address) = (self.read(state, value, 8 * size), self.read(state, address, 64));
                self.require_object(state, address);
                return state.memory = self.model.memories.stored(state.node, state.memory, address, size, value);
            }
            Inst::Alloca { dst, .. } => (dst, self.local(state)),
            Inst::Check { ok, trap } => {
                let ok = self.read(state, ok, 1);
                return self.require(state, ok, Hazard::of(trap));
            }
            Inst::Count { .. } => return,
            _ => return state.memory = self.model.memories.unknown(state.node),
        };
        state.registers[dst as usize] = Some(value);
    }

    /// The address of a new local, which holds anything.
    pub(super) fn local(&mut self, state: &mut State) -> Term {
        let address = self.model.terms.symbol(Symbol::Local, 64, state.node);
        state.memory = self.model.memories.clobbered(state.node, state.memory, address);
        address
    }

    /// Notes that the pointer which an access starts from is not null.
    fn require_object(&mut self, state: &State, address: Term) {
        let terms = &mut self.model.terms;
        let root = terms.root(address);
        if !matches!(terms.kind(root), Some(Symbol::Local | Symbol::Global(_) | Symbol::Address)) {
            let is_object = terms.with_word(BinOp::Ne, root, 0);
            self.require(state, is_object, Hazard::Null);
        }
    }

    /// `value` where the operation is defined, and any word elsewhere: machines differ there.
    fn where_defined(&mut self, state: &State, is_defined: Term, value: Term) -> Term {
        let terms = &mut self.model.terms;
        if terms.as_word(is_defined) == Some(1) {
            return value;
        }
        let any = terms.symbol(Symbol::Unknown, terms[value].bits, state.node);
        terms.select(is_defined, value, any)
    }

    fn binary(&mut self, state: &State, op: BinOp, a: Term, b: Term) -> Term {
        let terms = &mut self.model.terms;
        let value = terms.binary(op, a, b);
        match op {
            BinOp::UDiv | BinOp::SDiv | BinOp::URem | BinOp::SRem => {
                let is_defined = terms.with_word(BinOp::Ne, b, 0);
                self.require(state, is_defined, Hazard::Division);
                self.where_defined(state, is_defined, value)
            }
            BinOp::Shl | BinOp::LShr | BinOp::AShr => {
                let is_defined = terms.with_word(BinOp::ULt, b, terms[a].bits.into());
                self.where_defined(state, is_defined, value)
            }
            _ => value,
        }
    }

    fn unary(&mut self, state: &State, op: UnOp, a: Term, bits: u8) -> Term {
        let value = self.model.terms.unary(op, a, bits);
        if !matches!(op, UnOp::LeadingZeros | UnOp::TrailingZeros) {
            return value;
        }
        let is_defined = self.model.terms.with_word(BinOp::Ne, a, 0);
        self.where_defined(state, is_defined, value)
    }
}

//! Makes integer comparisons come out as wanted.

use super::{Inverter, Lean, Want};
use crate::{BinOp, Cause, Term, Value, mask, signed};

impl Inverter<'_> {
    pub(super) fn test(&mut self, op: BinOp, term: &Term, holds: bool) -> bool {
        let Term { a, b, from: bits, .. } = *term;
        match op {
            BinOp::Eq | BinOp::Ne if holds == (op == BinOp::Eq) => self.equate(a, b),
            BinOp::Eq | BinOp::Ne => self.either(|this| this.change(a), |this| this.change(b)),
            BinOp::ULt | BinOp::ULe | BinOp::SLt | BinOp::SLe => {
                let (is_signed, is_strict) =
                    (matches!(op, BinOp::SLt | BinOp::SLe), matches!(op, BinOp::ULt | BinOp::SLt));
                let (low, high) = if holds { (a, b) } else { (b, a) };
                self.order(low, high, bits, is_signed, i128::from(is_strict == holds))
            }
            BinOp::FEq | BinOp::FLt | BinOp::FLe => self.float_test(op, term, holds),
            _ if holds => {
                let extreme = Want::exactly(mask(bits) >> 1 ^ if self.rng.bool() { mask(bits) } else { 0 });
                self.either(|this| this.want(a, extreme), |this| this.want(b, extreme))
            }
            _ => {
                let small = Want::leaning(self.rng.u64(..2), Lean::Down);
                let (larger, smaller) = if signed(a.word, bits).unsigned_abs() > signed(b.word, bits).unsigned_abs() {
                    (a, b)
                } else {
                    (b, a)
                };
                [larger, smaller].into_iter().any(|operand| operand.word != small.word && self.want(operand, small))
            }
        }
    }

    fn equate(&mut self, a: Value, b: Value) -> bool {
        self.either(|this| this.want(a, Want::exactly(b.word)), |this| this.want(b, Want::exactly(a.word)))
            || (!a.is_constant() && !b.is_constant() && {
                let common = Want::exactly(self.rng.u64(..3));
                self.want(a, common) && self.want(b, common)
            })
    }

    /// Gives a value any other word.
    pub(super) fn change(&mut self, value: Value) -> bool {
        if value.is_constant() {
            return false;
        }
        if let Some(var) = self.graph.as_var(value)
            && let Some(other) = self.variables.other_than(var, value.word, self.rng)
        {
            return self.want(value, Want::exactly(other));
        }
        let possible = self.graph.possible_bits(value);
        let lowest = possible & possible.wrapping_neg();
        let any = (0..8).map(|_| 1 << self.rng.u32(..64) & possible).find(|&bit| bit != 0).unwrap_or(lowest);
        let mut others = [
            Want::leaning(value.word.wrapping_add(lowest), Lean::Up),
            Want::leaning(value.word.wrapping_sub(lowest), Lean::Down),
            Want::exactly(value.word ^ any),
            Want { word: !value.word, care: any, lean: Lean::Exact },
        ];
        if self.rng.u8(..3) == 0 {
            self.rng.shuffle(&mut others);
        }
        let all = mask(self.graph.term(value).bits);
        others.into_iter().any(|want| (want.word ^ value.word) & want.care & all != 0 && self.want(value, want))
    }

    /// Makes `low + gap <= high`: mostly at the boundary, which makes the best test.
    fn order(&mut self, low: Value, high: Value, bits: u8, is_signed: bool, gap: i128) -> bool {
        let number = |word| if is_signed { i128::from(signed(word, bits)) } else { i128::from(word) };
        let (least, most) =
            if is_signed { (-(1 << (bits - 1)), (1 << (bits - 1)) - 1) } else { (0, i128::from(mask(bits))) };
        let aim = |target: i128, lean| (least..=most).contains(&target).then(|| Want::leaning(target as u64, lean));
        let beyond = if self.rng.u8(..4) == 0 { 1 << self.rng.u32(..7) } else { 0 };
        let lower =
            |this: &mut Self, from: i128, by: i128| aim(from - by, Lean::Down).is_some_and(|it| this.want(low, it));
        let raise =
            |this: &mut Self, from: i128, by: i128| aim(from + by, Lean::Up).is_some_and(|it| this.want(high, it));
        let is_address = [low, high].iter().any(|&side| self.graph.term(side).cause == Cause::Address);
        let one_side = [gap + beyond, gap]
            .into_iter()
            .take(1 + usize::from(beyond != 0))
            .any(|by| self.either(|this| lower(this, number(high.word), by), |this| raise(this, number(low.word), by)));
        one_side
            || (!is_address && !low.is_constant() && !high.is_constant() && lower(self, 0, 0) && raise(self, 0, gap))
    }
}

//! Inverts floating-point comparisons, arithmetic and conversions.

use super::{Inverter, Lean, Want};
use crate::{BinOp, Term, UnOp, Value, from_float, signed, to_float};

/// The next float of `bits` bits in the way it leans.
fn step(value: f64, bits: u8, lean: Lean) -> f64 {
    match (lean, bits) {
        (Lean::Exact, _) => value,
        (Lean::Up, 32) => (value as f32).next_up().into(),
        (Lean::Down, 32) => (value as f32).next_down().into(),
        (Lean::Up, _) => value.next_up(),
        (Lean::Down, _) => value.next_down(),
    }
}

impl Inverter<'_> {
    fn want_float(&mut self, value: Value, target: f64, bits: u8, lean: Lean) -> bool {
        let word = from_float(target, bits);
        word != value.word && self.want(value, Want::leaning(word, lean))
    }

    /// A number past `limit`: the very next, or one with room for rounding on the way back.
    fn past(&mut self, limit: f64, bits: u8, lean: Lean) -> f64 {
        let sign = if lean == Lean::Up { 1.0 } else { -1.0 };
        let roomy = match self.rng.u8(..4) {
            0 => limit + sign,
            1 => limit + sign * limit.abs() / 2.0,
            2 => limit + sign * limit.abs() / f64::from(1 << self.rng.u32(4..22)),
            _ => limit,
        };
        if from_float(roomy, bits) == from_float(limit, bits) { step(limit, bits, lean) } else { roomy }
    }

    pub(super) fn float_test(&mut self, op: BinOp, term: &Term, holds: bool) -> bool {
        let Term { a, b, from: bits, .. } = *term;
        let (x, y) = (to_float(a.word, bits), to_float(b.word, bits));
        let set = |this: &mut Self, value, target| this.want_float(value, target, bits, Lean::Exact);
        if holds && (x.is_nan() || y.is_nan()) {
            return set(self, if x.is_nan() { a } else { b }, 1.0);
        }
        if !holds && (a == b || self.rng.u8(..16) == 0) {
            return set(self, a, f64::NAN) || set(self, b, f64::NAN);
        }
        let may_equal = (op != BinOp::FLt) == holds;
        if may_equal && (op == BinOp::FEq || self.rng.bool()) {
            return self.either(|this| set(this, a, y), |this| set(this, b, x));
        }
        let lean = if holds || (op == BinOp::FEq && self.rng.u8(..3) == 0) { Lean::Down } else { Lean::Up };
        let (for_a, for_b) = (self.past(y, bits, lean), self.past(x, bits, lean.reversed()));
        self.either(
            |this| this.want_float(a, for_a, bits, lean),
            |this| this.want_float(b, for_b, bits, lean.reversed()),
        )
    }

    pub(super) fn float_binary(&mut self, op: BinOp, term: &Term, word: u64, lean: Lean) -> bool {
        let Term { a, b, bits, .. } = *term;
        let (x, y, target) = (to_float(a.word, bits), to_float(b.word, bits), to_float(word, bits));
        if op == BinOp::FMul && a == b {
            let root =
                if target.is_infinite() { f64::from(f32::MAX).powi(i32::from(bits / 8) - 3) } else { target.sqrt() };
            return self.want_float(a, step(root, bits, lean), bits, lean);
        }
        let signed_lean = |factor: f64| if factor < 0.0 { lean.reversed() } else { lean };
        let (for_a, for_b, neutral) = match op {
            BinOp::FAdd => ((target - y, lean), (target - x, lean), 0.0),
            BinOp::FSub => ((target + y, lean), (x - target, lean.reversed()), 0.0),
            BinOp::FMul => ((target / y, signed_lean(y)), (target / x, signed_lean(x)), 1.0),
            _ => ((target * y, signed_lean(y)), (x / target, signed_lean(x).reversed()), 1.0),
        };
        // An infinite result often has to come from finite operands.
        if target.is_infinite() && self.rng.bool() {
            let largest = step(f64::INFINITY, bits, Lean::Down);
            let other = match op {
                BinOp::FAdd => largest.copysign(target),
                BinOp::FSub => -largest.copysign(target),
                BinOp::FMul => 2.0,
                _ => 0.5,
            };
            return self.want_float(a, largest.copysign(target), bits, lean) | self.want_float(b, other, bits, lean);
        }
        let alone = |this: &mut Self, value, (operand, lean): (f64, Lean)| {
            (operand.is_finite() || !target.is_finite()) && this.want_float(value, operand, bits, lean)
        };
        self.either(|this| alone(this, a, for_a), |this| alone(this, b, for_b))
            || (self.want(b, Want::exactly(from_float(neutral, bits))) && self.want_float(a, target, bits, lean))
    }

    pub(super) fn float_unary(&mut self, op: UnOp, term: &Term, word: u64, lean: Lean) -> bool {
        let Term { a, from, bits, .. } = *term;
        match op {
            UnOp::FloatToSigned => self.want_float(a, signed(word, bits) as f64, from, lean),
            UnOp::FloatToUnsigned => self.want_float(a, word as f64, from, lean),
            UnOp::FloatResize => {
                let target = to_float(word, bits);
                let rounded = to_float(from_float(target, from), from);
                let falls_short = if lean == Lean::Up { rounded < target } else { rounded > target };
                self.want_float(a, if falls_short { step(rounded, from, lean) } else { rounded }, from, lean)
            }
            _ => {
                let target = to_float(word, bits);
                let whole = if lean == Lean::Up { target.ceil() } else { target.floor() };
                let integer = if op == UnOp::SignedToFloat { whole as i64 as u64 } else { whole as u64 };
                !target.is_nan() && self.want(a, Want::leaning(integer, lean))
            }
        }
    }
}

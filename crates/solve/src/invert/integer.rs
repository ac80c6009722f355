//! Inverts integer arithmetic, masks, shifts and casts.

use super::{Inverter, Lean, Want};
use crate::{BinOp, Term, UnOp, Value, mask, signed};

impl Inverter<'_> {
    pub(super) fn binary(&mut self, op: BinOp, term: &Term, want: Want) -> bool {
        let Term { a, b, bits, .. } = *term;
        let word = want.filled(term.word);
        let whole = |word| Want::leaning(word, want.lean);
        match op {
            BinOp::Add if self.graph.possible_bits(a) & self.graph.possible_bits(b) == 0 && self.or(a, b, want) => true,
            BinOp::Add => {
                self.either(
                    |this| this.want(a, whole(word.wrapping_sub(b.word))),
                    |this| this.want(b, whole(word.wrapping_sub(a.word))),
                ) || self.split_sum(a, b, word, want.lean)
            }
            BinOp::Sub => {
                self.either(
                    |this| this.want(a, whole(word.wrapping_add(b.word))),
                    |this| this.want(b, Want::leaning(a.word.wrapping_sub(word), want.lean.reversed())),
                ) || (b.word != 0 && self.want(b, Want::exactly(0)) && self.want(a, whole(word)))
            }
            BinOp::Mul => {
                self.either(
                    |this| this.factor(a, b.word, bits, word, want.lean),
                    |this| this.factor(b, a.word, bits, word, want.lean),
                ) || self.either(
                    |this| this.want(a, Want::exactly(1)) && this.want(b, whole(word)),
                    |this| this.want(b, Want::exactly(1)) && this.want(a, whole(word)),
                )
            }
            BinOp::UDiv | BinOp::SDiv => self.quotient(term, op == BinOp::SDiv, word, want.lean),
            BinOp::URem | BinOp::SRem => {
                let dividend = a.word.wrapping_sub(term.word).wrapping_add(word);
                let fits = signed(word, bits).unsigned_abs() < signed(b.word, bits).unsigned_abs();
                (fits || self.want(b, Want::leaning(word.wrapping_add(1), Lean::Up)))
                    && self.want(a, Want::exactly(if fits { dividend } else { word }))
            }
            BinOp::And => self.and(a, b, want, bits),
            BinOp::Or => self.or(a, b, want),
            BinOp::Xor => self.either(
                |this| this.want(a, Want { word: want.word ^ b.word, lean: Lean::Exact, ..want }),
                |this| this.want(b, Want { word: want.word ^ a.word, lean: Lean::Exact, ..want }),
            ),
            BinOp::Shl | BinOp::LShr | BinOp::AShr => {
                self.either(|this| this.shifted(op, term, want), |this| this.shift_count(op, term, want))
            }
            _ => self.float_binary(op, term, word, want.lean),
        }
    }

    /// Neither term can make the sum alone, so one goes as far as it can.
    fn split_sum(&mut self, a: Value, b: Value, sum: u64, lean: Lean) -> bool {
        let (first, second) = if self.rng.bool() { (a, b) } else { (b, a) };
        let most = self.graph.possible_bits(first);
        let part = if sum > most { most } else { 0 };
        part != first.word
            && self.want(first, Want::exactly(part))
            && self.want(second, Want::leaning(sum - part, lean))
    }

    fn factor(&mut self, unknown: Value, known: u64, bits: u8, product: u64, lean: Lean) -> bool {
        if known == 0 || unknown.is_constant() {
            return false;
        }
        let (dividend, divisor) = (i128::from(signed(product, bits)), i128::from(signed(known, bits)));
        let lean = if divisor < 0 { lean.reversed() } else { lean };
        let (dividend, divisor) = (dividend * divisor.signum(), divisor.abs());
        let floor = dividend.div_euclid(divisor);
        let quotient = match lean {
            _ if dividend % divisor == 0 => floor as u64,
            Lean::Down => floor as u64,
            Lean::Up => (floor + 1) as u64,
            Lean::Exact if product.trailing_zeros() < known.trailing_zeros() => return false,
            Lean::Exact => {
                let shift = known.trailing_zeros();
                (product >> shift).wrapping_mul(inverse_of_odd(known >> shift))
            }
        };
        self.want(unknown, Want::leaning(quotient, lean))
    }

    fn quotient(&mut self, term: &Term, is_signed: bool, quotient: u64, lean: Lean) -> bool {
        let Term { a, b, bits, .. } = *term;
        let number = |word| if is_signed { i128::from(signed(word, bits)) } else { i128::from(word) };
        let fits = |value: i128| number(value as u64 & mask(bits)) == value;
        let exact = number(quotient).checked_mul(number(b.word)).filter(|&dividend| fits(dividend));
        let by_dividend =
            |this: &mut Self| exact.is_some_and(|dividend| this.want(a, Want::leaning(dividend as u64, lean)));
        let by_divisor = |this: &mut Self| {
            let divisor = number(a.word).checked_div(number(quotient)).unwrap_or(number(a.word) + 1);
            divisor != 0 && divisor != number(b.word) && this.want(b, Want::leaning(divisor as u64, lean.reversed()))
        };
        self.either(by_dividend, by_divisor)
            || (self.want(b, Want::exactly(1)) && self.want(a, Want::leaning(quotient, lean)))
    }

    fn and(&mut self, a: Value, b: Value, want: Want, bits: u8) -> bool {
        let possible = self.graph.possible_bits(a) & self.graph.possible_bits(b);
        let Some(want) = nearest_within(want, possible, bits) else { return false };
        let (ones, zeros) = (want.word, want.care & !want.word);
        // Both need the ones; one of them is enough for each zero.
        let clearing = |this: &mut Self, one: Value, other: Value| {
            this.want(other, Want { care: ones, ..want })
                && this.want(one, Want { care: ones | zeros & other.word, ..want })
        };
        self.either(|this| clearing(this, a, b), |this| clearing(this, b, a))
    }

    fn or(&mut self, a: Value, b: Value, want: Want) -> bool {
        let (ones, zeros) = (want.word, want.care & !want.word);
        let setting = |this: &mut Self, one: Value, other: Value| {
            let missing = ones & !(a.word | b.word);
            let for_one = ones & one.word | missing & this.graph.possible_bits(one);
            this.want(one, Want { care: zeros | for_one, lean: Lean::Exact, ..want })
                && this.want(other, Want { care: zeros | ones & !for_one, lean: Lean::Exact, ..want })
        };
        self.either(|this| setting(this, a, b), |this| setting(this, b, a))
    }

    fn shifted(&mut self, op: BinOp, term: &Term, want: Want) -> bool {
        let Term { a, b, bits, .. } = *term;
        let count = b.word.min(63);
        if op == BinOp::Shl {
            let Some(want) = nearest_within(want, mask(bits) << count & mask(bits), bits) else { return false };
            return self.want(a, Want { word: want.word >> count, care: want.care >> count, ..want });
        }
        let back = Want { word: want.word << count, care: want.care << count, ..want };
        op.apply(bits, back.filled(a.word) & mask(bits), count) & want.care == want.word && self.want(a, back)
    }

    fn shift_count(&mut self, op: BinOp, term: &Term, want: Want) -> bool {
        if term.b.is_constant() {
            return false;
        }
        let fits = |count: &u64| {
            let word = op.apply(term.bits, term.a.word, *count);
            match want.lean {
                Lean::Exact => word & want.care == want.word,
                Lean::Up => word >= want.word,
                Lean::Down => word <= want.word,
            }
        };
        let nearest = (0..u64::from(term.bits)).filter(fits).min_by_key(|count| count.abs_diff(term.b.word));
        nearest.is_some_and(|count| self.want(term.b, Want::exactly(count)))
    }

    pub(super) fn unary(&mut self, op: UnOp, term: &Term, want: Want) -> bool {
        let Term { a, from, bits, .. } = *term;
        let word = want.filled(term.word);
        match op {
            UnOp::Resize | UnOp::SignExtend if bits <= from => self.want(a, want),
            UnOp::Resize => nearest_within(want, mask(from), bits).is_some_and(|want| self.want(a, want)),
            UnOp::SignExtend => {
                let above = want.care & !mask(from);
                let sign = 1 << (from - 1);
                let is_negative = want.word & above != 0;
                if above == 0 || op.apply(from, bits, word & mask(from)) & want.care == want.word {
                    self.want(a, Want { care: want.care | if above == 0 { 0 } else { sign }, word, ..want })
                } else if want.care & sign == 0 {
                    self.want(
                        a,
                        Want { care: want.care | sign, word: want.word | if is_negative { sign } else { 0 }, ..want },
                    )
                } else {
                    // Out of range: the operand's nearest end may still serve.
                    match (want.lean, signed(word, bits) < 0) {
                        (Lean::Up, false) => self.want(a, Want::exactly(mask(from))) && a.word != mask(from),
                        (Lean::Down, true) => a.word != 0 && self.want(a, Want::exactly(0)),
                        _ => false,
                    }
                }
            }
            UnOp::ByteSwap => {
                let swap = |word| op.apply(from, bits, word);
                self.want(a, Want { word: swap(want.word), care: swap(want.care), lean: Lean::Exact })
            }
            _ if matches!(op, UnOp::CountOnes | UnOp::LeadingZeros | UnOp::TrailingZeros) && word > from.into() => {
                false
            }
            UnOp::CountOnes => self.want(a, Want::exactly(if word == 0 { 0 } else { mask(word as u8) })),
            UnOp::LeadingZeros => {
                self.want(a, Want::exactly((1u64 << (from - 1)).checked_shr(word as u32).unwrap_or(0)))
            }
            UnOp::TrailingZeros => self.want(a, Want::exactly(1u64.checked_shl(word as u32).unwrap_or(0))),
            _ => self.float_unary(op, term, word, want.lean),
        }
    }
}

/// The want, moved the way it leans until it sets no bit outside `possible`.
fn nearest_within(want: Want, possible: u64, bits: u8) -> Option<Want> {
    let stray = want.word & !possible;
    if stray == 0 {
        return Some(want);
    }
    let below_stray = mask(64 - stray.leading_zeros() as u8);
    let word = match want.lean {
        Lean::Exact => return None,
        Lean::Down if signed(want.word, bits) < 0 && signed(possible, bits) >= 0 => return None,
        Lean::Down => (want.word | below_stray) & possible,
        Lean::Up => (want.word | below_stray | !possible).checked_add(1)? & possible,
    };
    Some(Want { word, ..want })
}

/// Newton's iteration doubles the correct bits each time.
fn inverse_of_odd(odd: u64) -> u64 {
    (0..5).fold(odd, |inverse: u64, _| inverse.wrapping_mul(2u64.wrapping_sub(odd.wrapping_mul(inverse))))
}

//! Random words that suit an input.

use fastrand::Rng;
use vouchsafe_solve::{Domain, Var, from_float, mask, to_float};

use crate::{Subject, Trace};

const NOTABLE_REALS: [f64; 14] =
    [0.0, 1.0, 2.0, 3.0, 0.5, 0.1, 10.0, 1e3, 1e10, 1e30, 1e300, 1e-30, f64::INFINITY, f64::NAN];

pub(crate) fn another_word(subject: &impl Subject, run: &Trace, var: Var, word: u64, rng: &mut Rng) -> u64 {
    let seen = rng.choice(&run.draws).map_or(0, |draw| draw.word);
    let mentioned = rng.choice(subject.dictionary()).map_or(1, |word| word.wrapping_add_signed(rng.i64(-2..=2) / 2));
    match subject.domain(var) {
        Domain::Bits { named: words @ [_, ..], .. } | Domain::OneOf(words) => {
            rng.choice(words).copied().unwrap_or(word)
        }
        Domain::Bits { allowed, .. } => allowed & integer(word, allowed, seen, mentioned, rng),
        Domain::Count { most } if mentioned <= most && rng.u8(..4) == 0 => mentioned,
        Domain::Count { most } => rng.u64(..=most.min(8)),
        Domain::Float { bits } => real(word, bits, seen, mentioned, rng) & mask(bits),
        Domain::String => subject.other_string(var, word, rng).unwrap_or(word),
        Domain::Pointer => {
            let shifted = if rng.bool() { word } else { seen }.wrapping_add_signed(rng.i64(-2..=8));
            let choices = [0, subject.own_object(var), seen, shifted];
            let fitting = (0..4).map(|_| choices[rng.usize(..4)]).find(|&it| it != word && subject.admits(var, it));
            fitting.unwrap_or(word)
        }
    }
}

/// Small numbers for a stretch of neighbouring inputs, for code that counts or indexes by an array's elements.
pub(crate) fn small_stretch(subject: &impl Subject, run: &Trace, rng: &mut Rng) -> Vec<(Var, u64)> {
    let (start, most) = (rng.usize(..=run.draws.len()), 1 << rng.u32(1..5));
    let stretch = run.draws[start..].iter().take(2 << rng.u32(..4));
    let numbers =
        stretch.filter(|draw| matches!(subject.domain(draw.var), Domain::Bits { allowed: 255.., named: [], .. }));
    numbers.map(|draw| (draw.var, rng.u64(1..=most))).collect()
}

fn integer(word: u64, allowed: u64, seen: u64, mentioned: u64, rng: &mut Rng) -> u64 {
    let width = (64 - allowed.leading_zeros()).max(1);
    if width == 1 {
        return !word;
    }
    match rng.u8(..12) {
        0 | 1 => rng.u64(..5),
        2 => rng.u64(..70),
        3 => word.wrapping_add_signed(rng.i64(-4..=4)),
        4 => word ^ 1 << rng.u32(..width),
        5 => [u64::MAX, allowed >> 1, !(allowed >> 1)][rng.usize(..3)],
        6 => (1u64 << rng.u32(..width)).wrapping_sub(rng.u64(..2)),
        7 => rng.u64(..) >> rng.u32(64 - width..64),
        8 => seen,
        9 => rng.u64(..),
        _ => mentioned,
    }
}

fn real(word: u64, bits: u8, seen: u64, mentioned: u64, rng: &mut Rng) -> u64 {
    let (value, sign) = (to_float(word, bits), if rng.u8(..3) == 0 { -1.0 } else { 1.0 });
    let encode = |value: f64| from_float(value, bits);
    match rng.u8(..12) {
        0 | 1 => encode(sign * NOTABLE_REALS[rng.usize(..NOTABLE_REALS.len())]),
        2 => encode(sign * f64::from(rng.u8(..20))),
        3 => encode(-value),
        4 => encode(value * 2f64.powi(rng.i32(-60..=60))),
        5 => encode(value * (0.5 + rng.f64())),
        6 => word.wrapping_add_signed(rng.i64(-3..=3) << rng.u32(..u32::from(bits) - 12)),
        7 => word ^ 1 << rng.u8(..bits),
        8 => rng.u64(..) >> (64 - bits + rng.u8(..bits)),
        9 => rng.u64(..),
        10 => seen,
        _ if bits == 64 && mentioned >> 32 == 0 => mentioned << 32,
        _ => mentioned,
    }
}

//! Random arguments that favour the edges of their types and grammars.

use fastrand::Rng;

use crate::harness::Arguments;
use crate::{pick, pick_word};

pub fn integer(rng: &mut Rng) -> u64 {
    let magnitude = match rng.u8(..6) {
        0 | 1 => rng.u64(..10),
        2 => (1u64 << pick(rng, &[0, 7, 8, 15, 16, 31, 32, 63])).wrapping_add_signed(rng.i64(-1..=1)),
        3 => rng.u64(..),
        _ => rng.u64(..) >> rng.u32(..64),
    };
    if rng.u8(..4) == 0 { magnitude.wrapping_neg() } else { magnitude }
}

pub fn real(rng: &mut Rng) -> f64 {
    const EDGES: [f64; 10] = [0.0, 1.0, f64::INFINITY, f64::NAN, f64::MAX, 5e-324, 1e-45, 3.4e38, 710.0, 89.0];
    let magnitude = match rng.u8(..6) {
        0 => pick(rng, &EDGES),
        1 => f64::from(rng.u8(..20)) / 2.0,
        2 => f64::from_bits(rng.u64(..)),
        3 => integer(rng) as f64,
        _ => rng.f64() * 10f64.powi(rng.i32(-3..4)),
    };
    if rng.bool() { -magnitude } else { magnitude }
}

/// From few characters, so that two texts often share some.
pub fn letters(rng: &mut Rng) -> Vec<u8> {
    let alphabet = &b"ab,A B\xe9z_\xff["[..rng.usize(1..12)];
    (0..rng.usize(..=pick(&mut rng.clone(), &[2, 5, 14]))).map(|_| pick(rng, alphabet)).collect()
}

/// A number, or something that starts like one.
pub fn numeral(rng: &mut Rng) -> Vec<u8> {
    const PIECES: &str = "0 0 1 7 8 9 12 0x 0X 0b f A z . . e e- E+ p p- - + , inf INFINITY infi nan nan( nan(1) ) 1e39
        1e999 1e-320 1e-46 2147483648 9223372036854775807 9223372036854775808 18446744073709551615 18446744073709551616";
    let mut text = [pick(rng, &["", "", "", " ", "\t\x0b"]), pick(rng, &["", "", "", "-", "+"])].concat();
    match rng.u8(..6) {
        0 => text += &integer(rng).to_string(),
        1 => text += &format!("{:#x}", integer(rng)),
        2 => text += &format!("{:.4e}", real(rng).abs()),
        _ => (0..rng.u8(..4)).for_each(|_| text += pick_word(rng, PIECES)),
    }
    text.into_bytes()
}

/// The arguments that give a case `a` and `b`, and through `TEXTS` the strings `s` and `t`.
pub fn arguments(a: u64, b: u64, s: &[u8], t: &[u8]) -> Arguments {
    let word = |text: &[u8], index: usize| {
        let byte = |at| text.get(at).copied().filter(|_| at < 31).unwrap_or(0);
        u64::from_le_bytes(std::array::from_fn(|at| byte(8 * index + at)))
    };
    [a, b, word(s, 0), word(s, 1), word(s, 2), word(s, 3), word(t, 0), word(t, 1), word(t, 2), word(t, 3)]
}

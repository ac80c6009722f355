//! What an operator computes is what its formula means to Z3.

use fastrand::Rng;
use vouchsafe_solve::{BinOp, Formula, UnOp, binary_formula, from_float, to_float, unary_formula};
use z3::{SatResult, Solver};

use crate::{ARITHMETIC, TESTS, pick, word};

const SAMPLES: usize = 150;
const WIDTHS: [u8; 6] = [1, 8, 16, 24, 32, 64];

fn literal(word: u64, bits: u8) -> String {
    format!("(_ bv{word} {bits})")
}

fn float(rng: &mut Rng, bits: u8) -> u64 {
    let edges = [0.0, 1.0, 0.5, f64::INFINITY, f64::NAN, f64::MAX, f32::MAX.into(), 5e-324, 1e-45];
    let magnitude = match rng.u8(..4) {
        0 => pick(rng, &edges),
        1 => return word(rng, bits),
        2 => word(rng, 64) as f64,
        _ => rng.f64() * 300.0,
    };
    from_float(if rng.bool() { -magnitude } else { magnitude }, bits)
}

fn claim(formula: Formula, expected: u64, bits: u8) -> String {
    let (expected, sort) = (literal(expected, bits), if bits == 32 { "8 24" } else { "11 53" });
    match formula {
        Formula::Word(word) => format!("(= {word} {expected})"),
        Formula::Float(float) => format!("(= {float} ((_ to_fp {sort}) {expected}))"),
    }
}

/// A script that Z3 cannot parse asserts nothing, and so fails too.
fn is_proved(claims: &[String]) -> bool {
    let solver = Solver::new();
    solver.from_string(format!("(assert (not (and {})))", claims.concat()));
    solver.check() == SatResult::Unsat
}

fn prove(claims: impl Iterator<Item = String>) {
    let claims = Vec::from_iter(claims);
    assert!(claims.len() > SAMPLES / 10);
    assert!(is_proved(&claims), "{:?}", claims.chunks(1).find(|claim| !is_proved(claim)));
}

#[test]
fn binary_operators_match_their_formulas() {
    use BinOp::*;
    let rng = &mut Rng::with_seed(1);
    let mut check = |op: BinOp, bits, sample: fn(&mut Rng, u8) -> u64| {
        prove((0..SAMPLES).map(|_| {
            let (a, b) = (sample(rng, bits), sample(rng, bits));
            let formula = binary_formula(op, bits, &literal(a, bits), &literal(b, bits));
            claim(formula, op.apply(bits, a, b), if op.is_test() { 1 } else { bits })
        }));
    };
    for op in ARITHMETIC.into_iter().chain(TESTS) {
        WIDTHS.into_iter().for_each(|bits| check(op, bits, word));
    }
    for op in [FAdd, FSub, FMul, FDiv, FEq, FLt, FLe] {
        [32, 64].into_iter().for_each(|bits| check(op, bits, float));
    }
}

#[test]
fn unary_operators_match_their_formulas() {
    use UnOp::*;
    let rng = &mut Rng::with_seed(2);
    let mut check = |op: UnOp, from, to: u8, sample: fn(&mut Rng, u8) -> u64| {
        let half = 2f64.powi(i32::from(to) - 1);
        // Neither C nor SMT-LIB says what a float that does not fit becomes.
        let is_defined = |&a: &u64| match op {
            FloatToSigned => (-half..half).contains(&to_float(a, from).trunc()),
            FloatToUnsigned => (0.0..2.0 * half).contains(&to_float(a, from).trunc()),
            _ => true,
        };
        let operands = (0..SAMPLES).map(|_| sample(rng, from)).filter(is_defined);
        prove(operands.map(|a| claim(unary_formula(op, from, to, &literal(a, from)), op.apply(from, to, a), to)));
    };
    for bits in WIDTHS {
        for other in WIDTHS {
            [Resize, SignExtend].into_iter().for_each(|op| check(op, bits, other, word));
        }
        [CountOnes, LeadingZeros, TrailingZeros].into_iter().for_each(|op| check(op, bits, bits, word));
        for real in [32, 64] {
            [SignedToFloat, UnsignedToFloat].into_iter().for_each(|op| check(op, bits, real, word));
            [FloatToSigned, FloatToUnsigned].into_iter().for_each(|op| check(op, real, bits, float));
        }
    }
    [16, 32, 64].into_iter().for_each(|bits| check(ByteSwap, bits, bits, word));
    [(32, 64), (64, 32)].into_iter().for_each(|(from, to)| check(FloatResize, from, to, float));
}

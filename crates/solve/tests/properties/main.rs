//! Seeded properties of the operators, the unknown bits, the solver and the inverter.

mod inverter;
mod operators;
mod queries;
mod unknown_bits;

use fastrand::Rng;
use vouchsafe_solve::BinOp::{self, *};
use vouchsafe_solve::{Domain, Var, Variables, mask};

const ARITHMETIC: [BinOp; 13] = [Add, Sub, Mul, UDiv, SDiv, URem, SRem, And, Or, Xor, Shl, LShr, AShr];
const TESTS: [BinOp; 10] = [Eq, Ne, ULt, ULe, SLt, SLe, SAddOverflows, SSubOverflows, SMulOverflows, UMulOverflows];

const TABLE: [u8; 8] = [7, 7, 0, 200, 3, 3, 3, 128];

/// Inputs that may set these bits, and one table.
struct Words {
    allowed: u64,
}

impl Variables for Words {
    fn domain(&self, _: Var) -> Domain<'_> {
        Domain::Bits { allowed: self.allowed, is_signed: false, named: &[] }
    }

    fn admits_pointer(&self, _: Var, _: u64) -> bool {
        false
    }

    fn own_object(&self, _: Var) -> u64 {
        0
    }

    fn table(&self, _: u64) -> &[u8] {
        &TABLE
    }
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

/// Often small, or next to a power of two.
fn word(rng: &mut Rng, bits: u8) -> u64 {
    let magnitude = match rng.u8(..4) {
        0 => rng.u64(..3),
        1 => (1u64 << pick(rng, &[bits - 1, bits / 2, bits.ilog2() as u8])).wrapping_add_signed(rng.i64(-1..=1)),
        _ => rng.u64(..) >> rng.u32(..64),
    };
    (if rng.bool() { magnitude.wrapping_neg() } else { magnitude }) & mask(bits)
}

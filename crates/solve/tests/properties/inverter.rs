//! The inverter finds the input of any chain of operators that loses no bits.

use fastrand::Rng;
use vouchsafe_solve::{BinOp, Graph, Inverter, UnOp, Value, Var, mask};

use crate::{Words, pick, word};

fn input() -> Var {
    Var::from_u32(0)
}

/// The end of the chain that `seed` stands for.
fn chain(graph: &mut Graph, seed: u64, mut bits: u8, word_of_input: u64) -> Value {
    graph.clear();
    let rng = &mut Rng::with_seed(seed);
    let mut value = graph.var(input(), bits, word_of_input, 0.into());
    if bits < 64 && rng.bool() {
        value = graph.unary(pick(rng, &[UnOp::Resize, UnOp::SignExtend]), bits, 2 * bits, value);
        bits *= 2;
    }
    for _ in 0..rng.u8(1..7) {
        let (op, constant) = (pick(rng, &[BinOp::Add, BinOp::Sub, BinOp::Xor]), word(rng, bits));
        value = match rng.u8(..6) {
            0 => graph.binary(BinOp::Mul, bits, value, (constant | 1).into()),
            1 if bits > 8 => graph.unary(UnOp::ByteSwap, bits, bits, value),
            2 => graph.binary(op, bits, constant.into(), value),
            _ => graph.binary(op, bits, value, constant.into()),
        };
    }
    value
}

#[test]
fn invertible_chains_are_solved_unless_the_input_is_pinned() {
    let mut graph = Graph::default();
    for seed in 0..20_000 {
        let rng = &mut Rng::with_seed(!seed);
        let bits = pick(rng, &[8, 16, 32, 64]);
        let (start, secret, variables) = (word(rng, bits), word(rng, bits), Words { allowed: mask(bits) });
        if start == secret {
            continue;
        }
        let wanted = chain(&mut graph, seed, bits, secret).word;
        let end = chain(&mut graph, seed, bits, start);
        let is_equal = graph.binary(BinOp::Eq, graph.term(end).bits, end, wanted.into());
        for (pinned, expected) in [(vec![], Some((input(), secret))), (vec![input()], None)] {
            let mut inverter = Inverter::new(&graph, &variables, rng, &pinned);
            let is_found = inverter.make(is_equal, 1);
            let outcome = (is_found, inverter.into_changes().pop());
            assert_eq!(outcome, (expected.is_some(), expected), "seed {seed}: {graph:x?}");
        }
    }
}

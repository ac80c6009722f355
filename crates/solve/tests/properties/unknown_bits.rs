//! A bit that the graph calls known is the same whatever the unknown bits of the operands are.

use fastrand::Rng;
use vouchsafe_solve::{BinOp, Cause, Graph, UnOp, Value, address};

use crate::{ARITHMETIC, TESTS, pick, word};

/// A partly unknown byte, and all that it could be.
fn operand(graph: &mut Graph, rng: &mut Rng) -> (Value, Vec<u64>) {
    let (word, unknown) = (word(rng, 8), if rng.u8(..3) == 0 { 0 } else { rng.u64(..256) & rng.u64(..256) });
    let value = if unknown == 0 { word.into() } else { graph.unknown(8, word, unknown, Cause::Uninitialised) };
    (value, (0..256).filter(|other| (other ^ word) & !unknown == 0).collect())
}

/// Whether the result has an unknown bit.
fn check(graph: &Graph, result: Value, possible: impl IntoIterator<Item = u64>) -> bool {
    let term = graph.term(result);
    let varying = possible.into_iter().fold(0, |bits, word| bits | word ^ result.word);
    assert_eq!(varying & !term.unknown, 0, "{term:?} of {:?} and {:?}", graph.term(term.a), graph.term(term.b));
    assert_eq!(term.unknown == 0, term.cause == Cause::None, "{term:?}");
    term.unknown != 0
}

#[test]
fn known_bits_of_binary_operators_never_vary() {
    let (rng, mut graph, mut known) = (&mut Rng::with_seed(3), Graph::default(), 0);
    for op in ARITHMETIC.into_iter().chain(TESTS).flat_map(|op| [op; 2000]) {
        let ((a, left), (b, right)) = (operand(&mut graph, rng), operand(&mut graph, rng));
        let result = graph.binary(op, 8, a, b);
        let possible = left.iter().flat_map(|&a| right.iter().map(move |&b| op.apply(8, a, b)));
        known += usize::from(!check(&graph, result, possible) && !result.is_constant());
    }
    assert!(known > 1000, "calling all bits unknown is sound but useless");
}

#[test]
fn known_bits_of_unary_operators_and_choices_never_vary() {
    use UnOp::*;
    let (rng, mut graph) = (&mut Rng::with_seed(4), Graph::default());
    for _ in 0..5000 {
        let ((a, left), (b, right)) = (operand(&mut graph, rng), operand(&mut graph, rng));
        let (op, to) = pick(rng, &[(Resize, 1), (Resize, 16), (SignExtend, 16), (CountOnes, 8), (SignedToFloat, 32)]);
        let result = graph.unary(op, 8, to, a);
        check(&graph, result, left.iter().map(|&a| op.apply(8, to, a)));

        let (condition, other) = (graph.unary(Resize, 8, 1, a), word(rng, 8));
        let chosen = graph.select(8, condition, b, other.into());
        check(&graph, chosen, left.iter().flat_map(|a| right.iter().map(move |&b| if a & 1 == 1 { b } else { other })));
    }
}

#[test]
fn known_bits_of_addresses_do_not_depend_on_where_objects_lie() {
    let (rng, mut graph) = (&mut Rng::with_seed(5), Graph::default());
    for _ in 0..20_000 {
        let (op, offsets) = (pick(rng, &[&ARITHMETIC[..], &TESTS].concat()), [rng.u64(..64), rng.u64(..64)]);
        let [a, b] = offsets.map(|offset| graph.mark_address(address(1, offset as i64).into()));
        let (number, is_pair) = (pick(rng, &[0, 1, 3, 7, 8, 15, 16, 31, 255, !7, !15]), rng.bool());
        let result = graph.binary(op, 64, a, if is_pair { b } else { number.into() });
        let moved = |base: u64| op.apply(64, base + offsets[0], if is_pair { base + offsets[1] } else { number });
        check(&graph, result, (0..8).map(|_| moved(rng.u64(1 << 12..1 << 43) << 4)));
    }
    let [start, end] = [0, 40].map(|offset| graph.mark_address(address(1, offset).into()));
    let length = graph.binary(BinOp::Sub, 64, end, start);
    assert!(!check(&graph, length, [40]));
}

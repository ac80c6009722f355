//! The solver's answers against brute force over two small inputs.

use fastrand::Rng;
use rustc_hash::FxHashSet;
use vouchsafe_solve::{Answer, BinOp, Constraint, Graph, Query, UnOp, Value, Var, address, with_fresh_solver};

use crate::{ARITHMETIC, TABLE, TESTS, Words, pick, word};

/// Includes the sign bit, and leaves 64 values to try.
const ALLOWED: u64 = 0b1100_1111;

/// The values of a run of the program that `seed` stands for; `None` if the run is undefined.
fn run(graph: &mut Graph, seed: u64, inputs: [u64; 2]) -> Option<Vec<Value>> {
    graph.clear();
    let rng = &mut Rng::with_seed(seed);
    let mut values = Vec::from_iter((0..2).map(|it| graph.var(Var::from_u32(it), 8, inputs[it as usize], 0.into())));
    for _ in 0..rng.u8(1..5) {
        // Each value uses the one before, so that the goal depends on every operation that could be undefined.
        let (last, constant) = (values[values.len() - 1], word(rng, 8).into());
        let other = if rng.bool() { pick(rng, &values) } else { constant };
        let (a, b) = if rng.bool() { (last, other) } else { (other, last) };
        values.push(step(graph, rng, a, b, last)?);
    }
    Some(values)
}

fn step(graph: &mut Graph, rng: &mut Rng, a: Value, b: Value, last: Value) -> Option<Value> {
    use BinOp::*;
    Some(match (rng.u8(..8), pick(rng, &ARITHMETIC)) {
        (0, _) => {
            let condition = graph.binary(pick(rng, &TESTS), 8, a, b);
            graph.select(8, condition, a, word(rng, 8).into())
        }
        (1, _) => graph.unary(pick(rng, &[UnOp::CountOnes, UnOp::LeadingZeros, UnOp::TrailingZeros]), 8, 8, last),
        (2, _) => {
            let (index, start) = (graph.unary(UnOp::Resize, 8, 64, last), address(1, 0));
            let entry = graph.binary(Add, 64, start.into(), index);
            graph.table(8, (*TABLE.get(index.word as usize)?).into(), entry, start)
        }
        (3, _) => {
            let op = pick(rng, &[Add, Sub, Mul]);
            (op.overflow_test()?.apply(8, a.word, b.word) == 0).then(|| graph.exact(op, 8, a, b))?
        }
        (_, UDiv | SDiv | URem | SRem) if b.word == 0 => return None,
        (_, op) => graph.binary(op, 8, a, b),
    })
}

fn holds(constraint: &Constraint, value: Value) -> bool {
    constraint.words.contains(&value.word) != constraint.is_excluded
}

#[test]
fn answers_match_brute_force() {
    let words = || (0..256).filter(|word| word & !ALLOWED == 0);
    let (mut graph, mut scratch, mut found, mut refuted) = (Graph::default(), Graph::default(), 0, 0);
    for seed in 0..500 {
        let rng = &mut Rng::with_seed(!seed);
        let start = [(); 2].map(|()| word(rng, 8) & ALLOWED);
        let Some(values) = run(&mut graph, seed, start) else { continue };
        let (kept, last) = (rng.usize(..values.len() - 1), values.len() - 1);
        let path = match rng.u8(..4) {
            0 => Constraint { value: values[kept], words: vec![values[kept].word], is_excluded: false },
            _ => Constraint { value: values[kept], words: vec![values[kept].word ^ 1], is_excluded: true },
        };
        let is_excluded = rng.u8(..3) == 0;
        let words_of_goal = vec![values[last].word ^ u64::from(!is_excluded), values[last].word ^ rng.u64(1..256)];
        let goal = Constraint { value: values[last], words: words_of_goal, is_excluded };
        let free = FxHashSet::from_iter((rng.u32(..4) / 3..2).map(Var::from_u32));
        let mut serves = |inputs: [u64; 2]| {
            let is_allowed = (free.len() == 2 || inputs[0] == start[0]) && (inputs[0] | inputs[1]) & !ALLOWED == 0;
            is_allowed
                && run(&mut scratch, seed, inputs).is_some_and(|it| holds(&path, it[kept]) && holds(&goal, it[last]))
        };
        let solve = || {
            let (variables, path) = (&Words { allowed: ALLOWED }, std::slice::from_ref(&path));
            Query { graph: &graph, variables, path, goal: &goal, free: &free, effort: 10_000_000 }.solve()
        };
        let answer = if seed % 50 == 0 { with_fresh_solver(solve) } else { solve() };
        match answer.0 {
            Answer::Found(changes) => {
                let mut inputs = start;
                changes.iter().for_each(|&(var, word)| inputs[var.as_u32() as usize] = word);
                assert!(serves(inputs), "seed {seed}: {changes:?} does not meet {goal:?}");
                found += 1;
            }
            Answer::NotHere => {
                let missed = words().flat_map(|a| words().map(move |b| [a, b])).find(|&inputs| serves(inputs));
                assert_eq!(missed, None, "seed {seed}");
                refuted += 1;
            }
            Answer::OutOfEffort => panic!("seed {seed} is too small to be hard"),
        }
    }
    assert!(found > 80 && refuted > 80, "{found} found, {refuted} refuted");
}

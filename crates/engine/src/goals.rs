//! The goals of the source, and which tests meet each.

use std::collections::{BTreeMap, BTreeSet};

use vouchsafe_evidence::Vector;
use vouchsafe_exec::Fact;
use vouchsafe_ir::{DecisionId, Excerpt, FunctionId, Mark, Program};

use crate::candidates::Candidate;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Target {
    Branch(Mark),
    Pair { decision: DecisionId, index: u8 },
}

pub(crate) struct SourceGoal<'p> {
    pub function: FunctionId,
    pub source: &'p Excerpt,
    pub target: Target,
    /// The candidate that meets a branch; or those in which a pair's condition is false, and true. Empty if open.
    pub met_by: Vec<usize>,
    /// How many candidates take a branch, or have the rarer vector of a pair.
    pub witnesses: usize,
}

/// The goals of these functions in source order, judged by these candidates.
pub(crate) fn judge<'p>(
    program: &'p Program,
    functions: &BTreeSet<FunctionId>,
    candidates: &[Candidate],
) -> Vec<SourceGoal<'p>> {
    // For each fact, how often it is shown, and its best witness: one that relies on little and calls its function.
    let mut shown: BTreeMap<Fact, (usize, usize)> = BTreeMap::new();
    let rank = |index: usize, function| {
        (
            candidates[index].reliance,
            candidates[index].function != function,
            candidates[index].basis,
            candidates[index].facts.len(),
        )
    };
    for (index, candidate) in candidates.iter().enumerate() {
        for &fact in &candidate.facts {
            let (count, best) = shown.entry(fact).or_insert((0, index));
            let function = fact.function(program);
            *count += usize::from(candidate.function == function);
            *best = std::cmp::min_by_key(*best, index, |&it| rank(it, function));
        }
    }
    let mut goals = Vec::new();
    let branch = |function, source, mark| {
        let witness = shown.get(&Fact::Mark(mark));
        SourceGoal {
            function,
            source,
            target: Target::Branch(mark),
            met_by: witness.map(|it| it.1).into_iter().collect(),
            witnesses: witness.map_or(0, |it| it.0),
        }
    };
    for (decision, definition) in
        program.decisions.decisions.iter().filter(|it| !it.1.is_contract && functions.contains(&it.1.function))
    {
        let (function, mark) = (definition.function, |index, value| Mark::Condition { decision, index, value });
        let vectors: Vec<(Vector, (usize, usize))> = if definition.conditions.len() == 1 {
            let vector = |value: bool| {
                Some((
                    Vector { evaluated: 1, values: value.into(), outcome: value },
                    *shown.get(&Fact::Mark(mark(0, value)))?,
                ))
            };
            [false, true].into_iter().filter_map(vector).collect()
        } else {
            let own = |(fact, witness): (&Fact, &(usize, usize))| match *fact {
                Fact::Vector(of, vector) if of == decision => Some((vector, *witness)),
                _ => None,
            };
            shown.range(Fact::Vector(decision, Vector::default())..).map_while(own).collect()
        };
        for (condition, index) in definition.conditions.iter().zip(0..) {
            goals.extend([true, false].map(|value| branch(function, &condition.source, mark(index, value))));
            let pairs = vectors.iter().filter(|it| !it.0.value(index)).flat_map(|off| {
                vectors.iter().filter(move |on| on.0.shows_with(&off.0) == Some(index)).map(move |on| [off.1, on.1])
            });
            let best = pairs.min_by_key(|pair| rank(pair[0].1, function).max(rank(pair[1].1, function)));
            let (met_by, witnesses) = best.map_or((Vec::new(), 0), |[off, on]| (vec![off.1, on.1], off.0.min(on.0)));
            goals.push(SourceGoal {
                function,
                source: &condition.source,
                target: Target::Pair { decision, index },
                met_by,
                witnesses,
            });
        }
    }
    let arms = program.decisions.arms.iter().filter(|(_, arm)| functions.contains(&arm.function));
    goals.extend(arms.map(|(id, arm)| branch(arm.function, &arm.source, Mark::Arm(id))));
    goals.sort_by_key(|goal| (goal.function, goal.source.line, goal.source.column));
    goals
}

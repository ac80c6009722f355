//! The goals of the source, and which tests meet each.

use std::collections::{BTreeMap, BTreeSet};

use vouchsafe_evidence::{Criterion, Vector};
use vouchsafe_exec::Fact;
use vouchsafe_ir::{DecisionId, Excerpt, FunctionId, Mark, Next, Program};
use vouchsafe_prove::Target;

use crate::observed::Observed;

pub(crate) struct SourceGoal<'p> {
    pub function: FunctionId,
    pub source: &'p Excerpt,
    pub target: Target,
    /// The candidate that meets a branch; or those in which a pair's condition is false, and true. Empty if open.
    pub met_by: Vec<usize>,
    /// How many candidates take a branch, or have the rarer vector of a pair.
    pub witnesses: usize,
}

#[derive(Clone, Copy)]
pub(crate) struct Shown {
    /// By how many tests of the fact's own function.
    count: usize,
    /// The candidate that shows it best.
    pub best: usize,
}

/// One decision's evaluations.
pub(crate) struct TruthTable {
    pub decision: DecisionId,
    pub rows: Vec<(Vector, Shown)>,
    /// For each condition, the rows in which it is false and true that show its effect.
    pub unique_cause: Vec<Option<[usize; 2]>>,
    pub masking: Vec<Option<[usize; 2]>>,
}

pub(crate) struct Judgement<'p> {
    /// In source order.
    pub goals: Vec<SourceGoal<'p>>,
    pub tables: Vec<TruthTable>,
}

struct Judge<'a> {
    program: &'a Program,
    candidates: &'a [&'a Observed],
    shown: BTreeMap<Fact, Shown>,
}

/// The goals of these functions, judged by these candidates.
pub(crate) fn judge<'p>(
    program: &'p Program,
    functions: &BTreeSet<FunctionId>,
    criterion: Criterion,
    candidates: &[&Observed],
) -> Judgement<'p> {
    let mut judge = Judge { program, candidates, shown: BTreeMap::new() };
    for (index, candidate) in candidates.iter().enumerate() {
        candidate.facts.iter().for_each(|&fact| judge.note(fact, index));
    }
    let branch = |function, source, mark| {
        let shown = judge.shown.get(&Fact::Mark(mark));
        let (met_by, witnesses) = shown.map_or((Vec::new(), 0), |shown| (vec![shown.best], shown.count));
        SourceGoal { function, source, target: Target::Branch(mark), met_by, witnesses }
    };
    let (mut goals, mut tables) = (Vec::new(), Vec::new());
    for (decision, definition) in
        program.decisions.decisions.iter().filter(|it| !it.1.is_contract && functions.contains(&it.1.function))
    {
        let (function, table) = (definition.function, judge.table(decision));
        let pairs = if criterion == Criterion::Masking { &table.masking } else { &table.unique_cause };
        for ((condition, pair), index) in definition.conditions.iter().zip(pairs).zip(0..) {
            goals.extend(
                [true, false]
                    .map(|value| branch(function, &condition.source, Mark::Condition { decision, index, value })),
            );
            let shown = pair.map(|rows| rows.map(|row| table.rows[row].1));
            let (met_by, witnesses) =
                shown.map_or((Vec::new(), 0), |[off, on]| (vec![off.best, on.best], off.count.min(on.count)));
            goals.push(SourceGoal {
                function,
                source: &condition.source,
                target: Target::Pair { decision, index },
                met_by,
                witnesses,
            });
        }
        tables.push(table);
    }
    let arms = program.decisions.arms.iter().filter(|(_, arm)| functions.contains(&arm.function));
    goals.extend(arms.map(|(id, arm)| branch(arm.function, &arm.source, Mark::Arm(id))));
    goals.sort_by_key(|goal| (goal.function, goal.source.line, goal.source.column));
    tables.sort_by_key(|table| program.decisions.decisions[table.decision].function);
    Judgement { goals, tables }
}

impl Judge<'_> {
    /// The least is the best witness: one that says most, relies on little and calls the function itself.
    fn rank(&self, candidate: usize, function: FunctionId) -> impl Ord + use<> {
        let candidate = &self.candidates[candidate];
        let is_elsewhere = candidate.function != Some(function);
        (
            candidate.credit,
            candidate.reliance,
            !candidate.purpose.is_empty(),
            candidate.basis,
            is_elsewhere,
            candidate.is_new,
            candidate.facts.len(),
        )
    }

    fn note(&mut self, fact: Fact, candidate: usize) {
        let function = fact.function(self.program);
        let Shown { count, best } = self.shown.get(&fact).copied().unwrap_or(Shown { count: 0, best: candidate });
        let count = count
            + usize::from(
                self.candidates[candidate].function == Some(function) && self.candidates[candidate].purpose.is_empty(),
            );
        self.shown
            .insert(fact, Shown { count, best: std::cmp::min_by_key(best, candidate, |&it| self.rank(it, function)) });
    }

    fn table(&self, decision: DecisionId) -> TruthTable {
        let definition = &self.program.decisions.decisions[decision];
        let rows: Vec<(Vector, Shown)> = if let [only] = &definition.conditions[..] {
            let row = |value: bool| {
                let vector = Vector {
                    evaluated: 1,
                    values: value.into(),
                    outcome: only.next[usize::from(value)] == Next::Outcome(true),
                };
                Some((vector, *self.shown.get(&Fact::Mark(Mark::Condition { decision, index: 0, value }))?))
            };
            [false, true].into_iter().filter_map(row).collect()
        } else {
            let own = |(fact, shown): (&Fact, &Shown)| match *fact {
                Fact::Vector(of, vector) if of == decision => Some((vector, *shown)),
                _ => None,
            };
            self.shown.range(Fact::Vector(decision, Vector::default())..).map_while(own).collect()
        };
        let logic = definition.logic();
        let rank =
            |pair: &[usize; 2]| pair.map(|row| self.rank(rows[row].1.best, definition.function)).into_iter().max();
        let [unique_cause, masking] = [Criterion::UniqueCause, Criterion::Masking].map(|criterion| {
            let mut best: Vec<Option<[usize; 2]>> = vec![None; definition.conditions.len()];
            for (off, on) in (0..rows.len()).flat_map(|off| (0..rows.len()).map(move |on| (off, on))) {
                let shown = logic.shown(criterion, &rows[off].0, &rows[on].0) & rows[on].0.values;
                for (_, pair) in best.iter_mut().enumerate().filter(|(index, _)| shown >> index & 1 == 1) {
                    *pair = pair.iter().copied().chain([[off, on]]).min_by_key(rank);
                }
            }
            best
        });
        TruthTable { decision, rows, unique_cause, masking }
    }
}

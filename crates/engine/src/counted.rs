//! What profile counters prove that a function did. Where they leave a doubt, the answer is that it did not.

use std::collections::BTreeSet;

use vouchsafe_cover::RecordedDecision;
use vouchsafe_evidence::Vector;
use vouchsafe_exec::Fact;
use vouchsafe_ir::{
    Condition, Constant, Counts, DecisionId, FunctionId, Inst, Mark, Next, Program, UNKNOWN_UNFINISHED,
};

use crate::observed::Observed;

/// A decision has this many evaluations looked at.
const MOST_VECTORS: usize = 400;

/// The counters of one function.
pub(crate) struct Counted<'a> {
    pub function: FunctionId,
    pub counters: &'a [u64],
    /// As in [`Counts`].
    pub unfinished: u64,
    pub recorded: &'a [RecordedDecision],
}

impl Counted<'_> {
    fn counts(&self) -> Counts<'_> {
        Counts { counters: self.counters, unfinished: self.unfinished }
    }

    pub fn add_to(mut self, program: &Program, observed: &mut Observed) {
        let function = &program.functions[self.function];
        let Some(body) = function.body.as_ref().filter(|body| body.counters as usize == self.counters.len()) else {
            return;
        };
        if function.mentions.iter().any(|&callee| program.functions[callee].returns_twice) {
            self.unfinished = UNKNOWN_UNFINISHED;
        }
        let (executed, marks) = self.counts().flow(program, body);
        let decisions = program.decisions.decisions.iter().filter(|(_, it)| it.function == self.function);
        for (id, decision) in decisions.filter(|(_, it)| it.conditions.len() > 1) {
            let mut vectors = self.recorded_vectors(program, id, &marks).unwrap_or_default();
            self.certain_vectors(&decision.conditions, 0, Vector::default(), None, &mut vectors);
            observed.facts.extend(vectors.into_iter().map(|vector| Fact::Vector(id, vector)));
        }
        observed.facts.extend(marks.into_iter().map(Fact::Mark));
        observed.facts.sort_unstable();
        observed.facts.dedup();
        observed.executed.entry(self.function).or_default().extend(executed);
    }

    /// Adds the ways through a decision that more evaluations began than can have left. `arrivals` came this far.
    fn certain_vectors(
        &self,
        conditions: &[Condition],
        index: u8,
        so_far: Vector,
        arrivals: Option<i128>,
        found: &mut BTreeSet<Vector>,
    ) {
        let condition = &conditions[usize::from(index)];
        for value in [false, true] {
            let [(least, _), (_, others)] =
                [value, !value].map(|it| self.counts().bounds(&condition.counts[usize::from(it)]));
            let going_on = arrivals.map_or(least, |arrivals| arrivals - others - i128::from(self.unfinished));
            let vector = extended(so_far, index, value);
            match condition.next[usize::from(value)] {
                _ if going_on <= 0 || found.len() >= MOST_VECTORS => {}
                Next::Outcome(outcome) => _ = found.insert(Vector { outcome, ..vector }),
                Next::Condition(next) => self.certain_vectors(conditions, next, vector, Some(going_on), found),
            }
        }
    }

    /// What clang's own MC/DC record of a decision says, if it is surely of this one: each of its rows is a way
    /// through the decision, and together they meet just the marks that the counters show.
    fn recorded_vectors(
        &self,
        program: &Program,
        decision: DecisionId,
        marks: &BTreeSet<Mark>,
    ) -> Option<BTreeSet<Vector>> {
        let holds = |record: &RecordedDecision, conditions: &[Condition]| {
            record.rows.iter().all(|row| row.len() == conditions.len())
                && conditions.iter().all(|it| (record.start..=record.end).contains(&(it.source.line, it.source.column)))
        };
        let (all, conditions) = (&program.decisions.decisions, &program.decisions.decisions[decision].conditions);
        let mut fitting = self.recorded.iter().filter(|record| !record.rows.is_empty() && holds(record, conditions));
        let record = fitting.next().filter(|_| fitting.next().is_none())?;
        if all.values().filter(|other| other.function == self.function && holds(record, &other.conditions)).count() > 1
        {
            return None;
        }
        let vector = |row: &String| {
            let (mut vector, mut next) = (Vector::default(), Next::Condition(0));
            for (letter, index) in row.bytes().zip(0..).filter(|(letter, _)| *letter != b'-') {
                (next == Next::Condition(index)).then_some(())?;
                vector = extended(vector, index, letter == b'T');
                next = conditions[usize::from(index)].next[usize::from(letter == b'T')];
            }
            if let Next::Outcome(outcome) = next { Some(Vector { outcome, ..vector }) } else { None }
        };
        let vectors: BTreeSet<Vector> = record.rows.iter().map(vector).collect::<Option<_>>()?;
        let agrees = |index: u8, value| {
            let is_shown = vectors.iter().any(|it| it.evaluated >> index & 1 == 1 && it.value(index) == value);
            is_shown == marks.contains(&Mark::Condition { decision, index, value })
        };
        (0..conditions.len() as u8).all(|index| agrees(index, false) && agrees(index, true)).then_some(vectors)
    }
}

fn extended(vector: Vector, index: u8, value: bool) -> Vector {
    Vector { evaluated: vector.evaluated | 1 << index, values: vector.values | u128::from(value) << index, ..vector }
}

/// Whether a function, or one that it can come to call, made a call that never returns.
pub(crate) fn reaches_an_exit(program: &Program, function: FunctionId, observed: &Observed) -> bool {
    program.reachable_from(function).into_iter().any(|id| {
        let (Some(body), Some(executed)) = (&program.functions[id].body, observed.executed.get(&id)) else {
            return false;
        };
        executed.iter().any(|&pc| match body.insts[pc as usize] {
            Inst::Call { call } => {
                let callee = program.constant(body.calls[call as usize].callee);
                matches!(callee, Some(Constant::Function(callee)) if program.functions[callee].never_returns)
            }
            _ => false,
        })
    })
}

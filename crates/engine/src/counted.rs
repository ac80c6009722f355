//! What profile counters prove that a function did. Where they leave a doubt, the answer is that it did not.

use std::collections::{BTreeMap, BTreeSet};

use vouchsafe_cover::RecordedDecision;
use vouchsafe_evidence::Vector;
use vouchsafe_exec::Fact;
use vouchsafe_ir::{Body, Condition, Constant, CounterSum, DecisionId, FunctionId, Inst, Mark, Next, Pc, Program};

use crate::observed::Observed;

/// Any number of calls may have been left half way.
pub(crate) const UNKNOWN: u64 = u64::MAX;
/// A decision has this many evaluations looked at.
const MOST_VECTORS: usize = 400;

/// The counters of one function.
pub(crate) struct Counted<'a> {
    pub function: FunctionId,
    pub counters: &'a [u64],
    /// How many of its calls never returned. Each can put any count that is a sum or a difference out by one.
    pub unfinished: u64,
    pub recorded: &'a [RecordedDecision],
}

impl Counted<'_> {
    /// The least and the most that a count can be.
    fn bounds(&self, sum: &CounterSum) -> (i128, i128) {
        let term = |&(counter, factor): &(u32, i32)| i128::from(factor) * i128::from(self.counters[counter as usize]);
        let (count, doubt) = (sum.iter().map(term).sum::<i128>(), i128::from(self.unfinished));
        (count - doubt, count + doubt)
    }

    pub fn add_to(mut self, program: &Program, observed: &mut Observed) {
        let function = &program.functions[self.function];
        let Some(body) = function.body.as_ref().filter(|body| body.counters as usize == self.counters.len()) else {
            return;
        };
        if function.mentions.iter().any(|&callee| program.functions[callee].returns_twice) {
            self.unfinished = UNKNOWN;
        }
        let (executed, marks) = self.flow(program, body);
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

    /// The instructions that ran and the marks that were met. A counter that ran shows that the only way to it was
    /// taken, and that the only way on from it was, up to a call that may not have returned.
    fn flow(&self, program: &Program, body: &Body) -> (BTreeSet<Pc>, BTreeSet<Mark>) {
        let count_of = |mark: Mark| match mark {
            Mark::Arm(arm) => &program.decisions.arms[arm].count,
            Mark::Condition { decision, index, value } => {
                &program.decisions.decisions[decision].conditions[usize::from(index)].counts[usize::from(value)]
            }
        };
        let is_idle = |pc: Pc| matches!(body.insts.get(pc as usize), Some(&Inst::Count { counter }) if self.counters[counter as usize] == 0);
        let (mut ways_in, mut ways_out) = (BTreeMap::<Pc, Vec<_>>::new(), BTreeMap::<Pc, Vec<Pc>>::new());
        let mut places: BTreeMap<Mark, Vec<[Pc; 2]>> = BTreeMap::new();
        for from in (0..body.insts.len() as Pc).filter(|&pc| !is_idle(pc)) {
            for (to, edge) in program.successors(body, from) {
                let marks = edge.map_or(&[][..], |edge| &program.decisions.edges[edge].marks);
                marks.iter().for_each(|&mark| places.entry(mark).or_default().push([from, to]));
                if !is_idle(to) && marks.iter().all(|&mark| self.bounds(count_of(mark)).1 > 0) {
                    ways_in.entry(to).or_default().push((from, marks));
                    ways_out.entry(from).or_default().push(to);
                }
            }
        }
        let mut marks: BTreeSet<Mark> =
            places.keys().copied().filter(|&mark| self.bounds(count_of(mark)).0 > 0).collect();
        let counts = (0..body.insts.len() as Pc).filter(|&pc| matches!(body.insts[pc as usize], Inst::Count { .. }));
        let mut pending: Vec<Pc> = counts.filter(|&pc| !is_idle(pc)).collect();
        pending.extend(
            marks.iter().filter_map(|mark| if let [only] = places[mark][..] { Some(only) } else { None }).flatten(),
        );
        let mut executed = BTreeSet::new();
        while let Some(pc) = pending.pop() {
            if pc as usize >= body.insts.len() || !executed.insert(pc) {
                continue;
            }
            if let Some([(from, shown)]) = ways_in.get(&pc).map(Vec::as_slice).filter(|_| pc != 0) {
                pending.push(*from);
                marks.extend(*shown);
            }
            let may_end = matches!(body.insts[pc as usize], Inst::Call { .. }) && self.unfinished > 0;
            if let Some([to]) = ways_out.get(&pc).map(Vec::as_slice).filter(|_| !may_end) {
                pending.push(*to);
            }
        }
        (executed, marks)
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
            let [(least, _), (_, others)] = [value, !value].map(|it| self.bounds(&condition.counts[usize::from(it)]));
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

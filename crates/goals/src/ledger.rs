//! The open goals of one search, and the best run so far for each fact.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};
use vouchsafe_evidence::{Criterion, Vector};
use vouchsafe_ir::{DecisionId, FunctionId, Mark, Program};
use vouchsafe_search::{Gain, Input};

use crate::{Fact, Reliance};

/// A decision with more ways through it than this keeps only those that make a pair.
const MOST_VECTORS: usize = 400;

/// The smallest input so far that shows a fact.
#[derive(Clone, Debug)]
pub struct Witness {
    pub input: Input,
    pub size: u64,
    pub reliance: Reliance,
}

#[derive(Default)]
struct Pairs {
    vectors: Vec<Vector>,
    /// A bit for each condition without a pair.
    open: u128,
}

pub struct Ledger<'p> {
    program: &'p Program,
    criterion: Criterion,
    /// The one that is called.
    function: FunctionId,
    is_called: bool,
    witnesses: FxHashMap<Fact, Witness>,
    open_marks: FxHashSet<Mark>,
    pairs: BTreeMap<DecisionId, Pairs>,
    pub open_probes: BTreeSet<u32>,
}

impl<'p> Ledger<'p> {
    pub fn new(
        program: &'p Program,
        criterion: Criterion,
        function: FunctionId,
        marks: impl Iterator<Item = Mark>,
    ) -> Self {
        let open_marks: FxHashSet<Mark> = marks.filter(|&mark| !Fact::Mark(mark).is_contract(program)).collect();
        let mut pairs: BTreeMap<DecisionId, Pairs> = BTreeMap::new();
        for &mark in &open_marks {
            if let Mark::Condition { decision, index, .. } = mark
                && program.decisions.decisions[decision].conditions.len() > 1
            {
                pairs.entry(decision).or_default().open |= 1 << index;
            }
        }
        let (witnesses, open_probes) = Default::default();
        Self { program, criterion, function, is_called: false, witnesses, open_marks, pairs, open_probes }
    }

    /// Whether the mark is a goal, or its decision lacks a pair.
    pub fn wants(&self, mark: &Mark) -> bool {
        self.open_marks.contains(mark)
            || matches!(mark, Mark::Condition { decision, .. } if self.pairs.get(decision).is_some_and(|it| it.open != 0))
    }

    pub fn open_goals(&self) -> usize {
        let open_pairs: u32 = self.pairs.values().map(|pairs| pairs.open.count_ones()).sum();
        self.open_marks.len() + open_pairs as usize + usize::from(!self.is_called) + self.open_probes.len()
    }

    /// Each fact that a clean run showed, in order.
    pub fn witnesses(&self) -> Vec<(Fact, &Witness)> {
        let mut witnesses: Vec<_> = self.witnesses.iter().map(|(&fact, witness)| (fact, witness)).collect();
        witnesses.sort_unstable_by_key(|witness| witness.0);
        witnesses
    }

    /// Stops looking for what other tests show, and for the marks that are not worth it.
    pub fn narrow(&mut self, shown: &BTreeSet<Fact>, is_worth_it: impl Fn(Mark) -> bool) {
        self.is_called |= shown.contains(&Fact::Called(self.function));
        for decision in Vec::from_iter(self.pairs.iter().filter(|it| it.1.open != 0).map(|it| *it.0)) {
            let is_own = |fact: &&Fact| matches!(fact, Fact::Vector(of, _) if *of == decision);
            for &fact in shown.range(Fact::Vector(decision, Vector::default())..).take_while(is_own) {
                self.close(fact);
            }
        }
        self.open_marks.retain(|&mark| {
            if let Mark::Condition { decision, index, .. } = mark
                && !is_worth_it(mark)
            {
                self.pairs.entry(decision).and_modify(|pairs| pairs.open &= !(1 << index));
            }
            is_worth_it(mark) && !shown.contains(&Fact::Mark(mark))
        });
    }

    pub fn open_targets(&self) -> (Vec<Mark>, Vec<(DecisionId, u8)>) {
        let mut marks: Vec<Mark> = self.open_marks.iter().copied().collect();
        marks.sort_unstable();
        let open = |(&decision, pairs): (&DecisionId, &Pairs)| {
            let open = pairs.open;
            (0..128).filter(move |index| open >> index & 1 == 1).map(move |index| (decision, index))
        };
        (marks, self.pairs.iter().flat_map(open).collect())
    }

    pub fn give_up(&mut self, mark: Mark) {
        self.open_marks.remove(&mark);
        if let Mark::Condition { decision, index, .. } = mark {
            self.give_up_pair(decision, index)
        }
    }

    pub fn give_up_pair(&mut self, decision: DecisionId, index: u8) {
        self.pairs.entry(decision).and_modify(|pairs| pairs.open &= !(1 << index));
    }

    /// Takes note that a clean run of this size shows a fact.
    pub fn witness(&mut self, fact: Fact, size: u64, witness: &impl Fn() -> Witness) -> Gain {
        if let Some(known) = self.witnesses.get_mut(&fact) {
            if size < known.size {
                *known = witness();
            }
            return Gain::Nothing;
        }
        let Some(gain) = self.close(fact) else { return Gain::Nothing };
        self.witnesses.insert(fact, witness());
        gain
    }

    /// Closes the goals that a new fact meets. `None` if the fact is not worth keeping.
    fn close(&mut self, fact: Fact) -> Option<Gain> {
        match fact {
            Fact::Called(_) => {
                self.is_called = true;
                Some(Gain::Goal)
            }
            Fact::Mark(mark) => Some(if self.open_marks.remove(&mark) { Gain::Goal } else { Gain::Nothing }),
            Fact::Probe(_, probe) => Some(if self.open_probes.remove(&probe) { Gain::Goal } else { Gain::Nothing }),
            Fact::Vector(decision, vector) => {
                let pairs = self.pairs.entry(decision).or_default();
                if pairs.vectors.contains(&vector) {
                    return Some(Gain::Nothing);
                }
                let shown = if pairs.open == 0 {
                    0
                } else {
                    let logic = self.program.decisions.decisions[decision].logic();
                    pairs.vectors.iter().fold(0, |all, other| all | logic.shown(self.criterion, &vector, other))
                };
                let gain = match (shown & pairs.open != 0, pairs.open != 0) {
                    (true, _) => Gain::Goal,
                    _ if pairs.vectors.len() >= MOST_VECTORS => return None,
                    (_, true) => Gain::Step,
                    _ => Gain::Nothing,
                };
                pairs.open &= !shown;
                pairs.vectors.push(vector);
                Some(gain)
            }
        }
    }
}

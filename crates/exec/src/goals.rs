//! What runs have shown, and which goals of one function are still open.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};
use vouchsafe_evidence::{Criterion, Vector};
use vouchsafe_ir::{DecisionId, FunctionId, Mark, Program};
use vouchsafe_search::{Edge, Gain, Input, Trace};
use vouchsafe_solve::{Value, Var};

use crate::machine::EdgeOwner;
use crate::{Image, Machine, Referent, Source};

/// A decision with more ways through it than this keeps only those that make a pair.
const MOST_VECTORS: usize = 400;

/// Something that a clean run shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Fact {
    /// The function was the one under test.
    Called(FunctionId),
    Mark(Mark),
    Vector(DecisionId, Vector),
}

impl Fact {
    pub fn function(self, program: &Program) -> FunctionId {
        match self {
            Self::Called(function) => function,
            Self::Mark(Mark::Arm(arm)) => program.decisions.arms[arm].function,
            Self::Mark(Mark::Condition { decision, .. }) | Self::Vector(decision, _) => {
                program.decisions.decisions[decision].function
            }
        }
    }

    /// The branches that it shows to be taken.
    pub fn marks(self) -> impl Iterator<Item = Mark> {
        let (own, evaluation) = match self {
            Self::Mark(mark) => (Some(mark), None),
            Self::Vector(decision, vector) => (None, Some((decision, vector))),
            Self::Called(_) => (None, None),
        };
        let conditions = evaluation.into_iter().flat_map(|(decision, vector)| {
            let evaluated = (0..128).filter(move |index| vector.evaluated >> index & 1 == 1);
            evaluated.map(move |index| Mark::Condition { decision, index, value: vector.value(index) })
        });
        own.into_iter().chain(conditions)
    }

    /// Whether it belongs to an `assert`.
    pub fn is_contract(self, program: &Program) -> bool {
        match self {
            Self::Mark(Mark::Condition { decision, .. }) | Self::Vector(decision, _) => {
                program.decisions.decisions[decision].is_contract
            }
            _ => false,
        }
    }
}

/// The most doubtful thing that a run relies on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reliance {
    Nothing,
    OverlongBuffer,
    SameFileStub,
}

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

pub(crate) struct Goals<'p> {
    /// The functions whose goals these are, from the one that is called.
    scope: Vec<FunctionId>,
    is_called: bool,
    program: &'p Program,
    criterion: Criterion,
    pub witnesses: FxHashMap<Fact, Witness>,
    /// For each of the subject's edges, the size of its witness.
    edge_sizes: Vec<u64>,
    open_marks: FxHashSet<Mark>,
    pairs: BTreeMap<DecisionId, Pairs>,
    /// For each edge of the program from `first_edge` on, whether its fork has an open goal.
    wanted: Vec<bool>,
    first_edge: u32,
    pub open: usize,
}

impl<'p> Goals<'p> {
    pub fn new(image: &Image<'p>, scope: Vec<FunctionId>) -> Self {
        let is_goal = |mark: &Mark| !Fact::Mark(*mark).is_contract(image.program);
        let open_marks: FxHashSet<Mark> =
            scope.iter().flat_map(|&function| &image.marks[function]).copied().filter(is_goal).collect();
        let mut pairs: BTreeMap<DecisionId, Pairs> = BTreeMap::new();
        for &mark in &open_marks {
            if let Mark::Condition { decision, index, .. } = mark
                && image.program.decisions.decisions[decision].conditions.len() > 1
            {
                pairs.entry(decision).or_default().open |= 1 << index;
            }
        }
        let edges =
            || scope.iter().map(|&it| image.functions[it.as_u32() as usize].edges.clone()).filter(|it| !it.is_empty());
        let first_edge = edges().map(|edges| edges.start).min().unwrap_or(0);
        let wanted = vec![false; (edges().map(|edges| edges.end).max().unwrap_or(0) - first_edge) as usize];
        let mut goals = Self {
            scope,
            is_called: false,
            first_edge,
            program: image.program,
            criterion: image.criterion,
            witnesses: FxHashMap::default(),
            edge_sizes: Vec::new(),
            open_marks,
            pairs,
            wanted,
            open: 0,
        };
        goals.recount(image);
        goals
    }

    fn recount(&mut self, image: &Image) {
        let is_open = |mark: &Mark| {
            self.open_marks.contains(mark)
                || matches!(mark, Mark::Condition { decision, .. } if self.pairs.get(decision).is_some_and(|it| it.open != 0))
        };
        for edges in self.scope.iter().map(|&function| image.functions[function.as_u32() as usize].edges.clone()) {
            let mut first = edges.start;
            while first < edges.end {
                let fork = first..first + image.edges[first as usize].ways.max(1);
                let is_wanted = fork.clone().any(|edge| image.marks_of(edge).iter().any(is_open));
                self.wanted[(first - self.first_edge) as usize..][..fork.len()].fill(is_wanted);
                first = fork.end;
            }
        }
        let open_pairs: u32 = self.pairs.values().map(|pairs| pairs.open.count_ones()).sum();
        self.open = self.open_marks.len() + open_pairs as usize + usize::from(!self.is_called);
    }

    /// Whether the fork of this edge of the program has an open goal.
    #[inline]
    pub fn wants(&self, edge: u32) -> bool {
        self.wanted.get(edge.wrapping_sub(self.first_edge) as usize).copied().unwrap_or(false)
    }

    pub fn narrow(&mut self, image: &Image, shown: &BTreeSet<Fact>, is_worth_it: impl Fn(Mark) -> bool) {
        self.is_called |= shown.contains(&Fact::Called(self.scope[0]));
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
        self.recount(image);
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

    pub fn give_up(&mut self, image: &Image, mark: Mark) {
        self.open_marks.remove(&mark);
        match mark {
            Mark::Condition { decision, index, .. } => self.give_up_pair(image, decision, index),
            Mark::Arm(_) => self.recount(image),
        }
    }

    pub fn give_up_pair(&mut self, image: &Image, decision: DecisionId, index: u8) {
        self.pairs.entry(decision).and_modify(|pairs| pairs.open &= !(1 << index));
        self.recount(image);
    }

    /// Takes note of a clean run of this size.
    pub fn note(&mut self, machine: &Machine, trace: &Trace, size: u64) -> Gain {
        let witness = || Witness { input: trace.input(), size, reliance: machine.reliance() };
        let mut gain = self.witness(Fact::Called(self.scope[0]), size, &witness);
        self.edge_sizes.resize(machine.edge_owners.len(), u64::MAX);
        for &edge in trace.taken() {
            if size < self.edge_sizes[edge as usize]
                && let EdgeOwner::Program(own) = machine.edge_owners[edge as usize]
            {
                self.edge_sizes[edge as usize] = size;
                for &mark in machine.image.marks_of(own) {
                    gain = gain.max(self.witness(Fact::Mark(mark), size, &witness));
                }
            }
        }
        for &(decision, vector) in &machine.vectors {
            gain = gain.max(self.witness(Fact::Vector(decision, vector), size, &witness));
        }
        if gain == Gain::Goal {
            self.recount(machine.image);
        }
        gain
    }

    fn witness(&mut self, fact: Fact, size: u64, witness: &impl Fn() -> Witness) -> Gain {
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

impl<'p> Machine<'p> {
    /// What taking one of the subject's edges shows.
    pub fn marks_of(&self, edge: Edge) -> &'p [Mark] {
        match self.edge_owners[edge as usize] {
            EdgeOwner::Program(edge) => self.image.marks_of(edge),
            _ => &[],
        }
    }

    fn each_fact(&self, trace: &Trace) -> impl Iterator<Item = Fact> {
        let marks = trace.taken().iter().flat_map(|&edge| self.marks_of(edge)).map(|&mark| Fact::Mark(mark));
        let vectors = self.vectors.iter().map(|&(decision, vector)| Fact::Vector(decision, vector));
        marks.chain(vectors).chain([Fact::Called(self.inputs.function)])
    }

    /// All that the last run showed, sorted. `trace` is that run's.
    pub fn facts(&self, trace: &Trace) -> Vec<Fact> {
        let mut facts: Vec<Fact> = self.each_fact(trace).collect();
        facts.sort_unstable();
        facts.dedup();
        facts
    }

    pub fn shows_all(&self, trace: &Trace, facts: &BTreeSet<Fact>) -> bool {
        self.each_fact(trace).filter(|fact| facts.contains(fact)).collect::<BTreeSet<_>>().len() == facts.len()
    }

    pub fn reliance(&self) -> Reliance {
        let is_defined = |stub| matches!(self.image.referent(stub), Referent::Function(it) if self.program.functions[it].body.is_some());
        let is_overlong =
            |&(var, value): &(Var, Value)| value.word == 1 && matches!(self.inputs.source(var), Source::Overlong(_));
        if self.call_counts.iter().any(|&(stub, _)| is_defined(stub)) {
            Reliance::SameFileStub
        } else if self.switches.iter().any(is_overlong) {
            Reliance::OverlongBuffer
        } else {
            Reliance::Nothing
        }
    }
}

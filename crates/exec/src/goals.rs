//! Ties the goals of one function to the edges that its runs take.

use vouchsafe_goals::{Fact, Ledger, Reliance, Witness};
use vouchsafe_ir::{FunctionId, Mark};
use vouchsafe_search::{Edge, Gain, Trace};
use vouchsafe_solve::{Value, Var};

use crate::machine::EdgeOwner;
use crate::{Image, Machine, Referent, Source};

pub(crate) struct Goals<'p> {
    /// The functions whose goals these are, from the one that is called.
    scope: Vec<FunctionId>,
    pub ledger: Ledger<'p>,
    /// For each of the subject's edges, the size of its witness.
    edge_sizes: Vec<u64>,
    /// For each edge of the program from `first_edge` on, whether its fork has an open goal.
    wanted: Vec<bool>,
    first_edge: u32,
    pub open: usize,
}

impl<'p> Goals<'p> {
    pub fn new(image: &Image<'p>, scope: Vec<FunctionId>) -> Self {
        let marks = scope.iter().flat_map(|&function| &image.marks[function]).copied();
        let ledger = Ledger::new(image.program, image.criterion, scope[0], marks);
        let edges =
            || scope.iter().map(|&it| image.functions[it.as_u32() as usize].edges.clone()).filter(|it| !it.is_empty());
        let first_edge = edges().map(|edges| edges.start).min().unwrap_or(0);
        let wanted = vec![false; (edges().map(|edges| edges.end).max().unwrap_or(0) - first_edge) as usize];
        let mut goals = Self { scope, ledger, edge_sizes: Vec::new(), wanted, first_edge, open: 0 };
        goals.recount(image);
        goals
    }

    /// After any change of the ledger.
    pub fn recount(&mut self, image: &Image) {
        for edges in self.scope.iter().map(|&function| image.functions[function.as_u32() as usize].edges.clone()) {
            let mut first = edges.start;
            while first < edges.end {
                let fork = first..first + image.edges[first as usize].ways.max(1);
                let is_wanted = fork.clone().any(|edge| image.marks_of(edge).iter().any(|it| self.ledger.wants(it)));
                self.wanted[(first - self.first_edge) as usize..][..fork.len()].fill(is_wanted);
                first = fork.end;
            }
        }
        self.open = self.ledger.open_goals();
    }

    /// Whether the fork of this edge of the program has an open goal.
    #[inline]
    pub fn wants(&self, edge: u32) -> bool {
        self.wanted.get(edge.wrapping_sub(self.first_edge) as usize).copied().unwrap_or(false)
    }

    /// Takes note of a clean run of this size.
    pub fn note(&mut self, machine: &Machine, trace: &Trace, size: u64) -> Gain {
        let witness = || Witness { input: trace.input(), size, reliance: machine.reliance() };
        let mut gain = self.ledger.witness(Fact::Called(self.scope[0]), size, &witness);
        self.edge_sizes.resize(machine.edge_owners.len(), u64::MAX);
        for &edge in trace.taken() {
            if size < self.edge_sizes[edge as usize]
                && let EdgeOwner::Program(own) = machine.edge_owners[edge as usize]
            {
                self.edge_sizes[edge as usize] = size;
                for &mark in machine.image.marks_of(own) {
                    gain = gain.max(self.ledger.witness(Fact::Mark(mark), size, &witness));
                }
            }
        }
        for &(decision, vector) in &machine.vectors {
            gain = gain.max(self.ledger.witness(Fact::Vector(decision, vector), size, &witness));
        }
        if gain == Gain::Goal {
            self.recount(machine.image);
        }
        gain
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

    pub(crate) fn each_fact(&self, trace: &Trace) -> impl Iterator<Item = Fact> {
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

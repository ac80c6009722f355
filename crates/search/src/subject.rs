//! What can be searched.

use vouchsafe_solve::{Var, Variables};

use crate::{Edge, Input, Trace};

/// How long a run may go on. Most long runs never end, so most runs get little patience.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Patience {
    Short,
    Long,
}

/// A place where a run can go several ways.
#[derive(Clone, Copy, Debug)]
pub struct Fork<'a> {
    pub first: Edge,
    pub ways: u32,
    /// Each word with the way that it selects; any other word selects way 0.
    pub cases: &'a [(u64, u32)],
}

impl Fork<'_> {
    /// A fork on one bit.
    pub const fn binary(first: Edge) -> Self {
        Self { first, ways: 2, cases: &[(1, 1)] }
    }

    pub fn edges(&self) -> std::ops::Range<Edge> {
        self.first..self.first + self.ways
    }
}

/// What a run added to what the subject had.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gain {
    Nothing,
    /// Something that may lead to a goal.
    Step,
    Goal,
}

pub trait Subject: Variables + Send + Sync {
    /// The same input always gives the same trace.
    fn run(&mut self, input: &Input, patience: Patience, trace: &mut Trace);

    /// Takes note of the goals or the fault of the run just made.
    fn judge(&mut self, trace: &Trace) -> Gain;

    /// The work that the last judgement took, if it made runs of its own.
    fn judging_work(&self) -> u64 {
        0
    }

    /// Gives back the memory that only a run needs.
    fn rest(&mut self);

    fn open_goals(&self) -> usize;

    fn fork(&self, edge: Edge) -> Fork<'_>;

    /// Whether this edge's fork has an open goal.
    fn is_wanted(&self, edge: Edge) -> bool;

    /// Whether a run that takes `edge` may yet come to the fork of `target`, if the subject can tell.
    fn leads(&mut self, edge: Edge, target: Edge) -> Option<bool>;

    /// Words that the code mentions.
    fn dictionary(&self) -> &[u64];

    /// How much a test of the run just made would have to say.
    fn size(&self, trace: &Trace) -> u64;

    /// A word that a reader would take for granted in this input, if there is one besides its default.
    fn plainest(&self, var: Var) -> Option<u64>;
}

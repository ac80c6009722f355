//! Evaluates decisions, and tells the search which way each went.

use rustc_hash::FxHashMap;
use vouchsafe_ctrl_front::{Expr, ExprKind, NodeId};
use vouchsafe_evidence::{Side, Vector};
use vouchsafe_search::{Edge, Event};

use crate::{Flow, Machine, Word};

/// A search looks at no more of a run's forks than these, and at these many passages of a minor one.
const MOST_EVENTS: usize = 1500;
const MOST_TURNS: u32 = 3;

/// Which fork of a node is meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Aspect {
    /// Whether a condition holds, or an arm is taken.
    Own,
    Boundary(Side),
    /// A choice of the test's, or a check.
    Aside(u8),
}

/// Numbers the forks that runs come to. The edge for true follows that for false.
#[derive(Default)]
pub struct Edges {
    firsts: FxHashMap<(NodeId, Aspect), Edge>,
    forks: Vec<(NodeId, Aspect)>,
}

impl Edges {
    pub fn fork_of(&self, edge: Edge) -> (NodeId, Aspect) {
        self.forks[edge as usize / 2]
    }

    pub fn first_of(&self, node: NodeId, aspect: Aspect) -> Option<Edge> {
        self.firsts.get(&(node, aspect)).copied()
    }
}

impl<'p> Machine<'p> {
    /// Goes the way that a bit says.
    pub(crate) fn fork(&mut self, node: NodeId, aspect: Aspect, bit: Word) -> bool {
        let Edges { firsts, forks } = &mut self.edges;
        let fork = *firsts.entry((node, aspect)).or_insert_with(|| {
            forks.push((node, aspect));
            2 * (forks.len() as Edge - 1)
        });
        let (taken, is_aside) = (fork + bit.word as Edge, aspect != Aspect::Own);
        if !bit.is_constant()
            && self.trace.events.len() < MOST_EVENTS
            && !(is_aside && self.trace.passage(taken).times >= MOST_TURNS)
        {
            self.trace.events.push(Event { value: bit, fork, taken, is_aside });
        }
        self.trace.take(taken, self.margin);
        bit.word == 1
    }

    pub(crate) fn decide(&mut self, decision: &'p Expr) -> Flow<bool> {
        let mut vector = Vector::default();
        vector.outcome = self.follow(decision, 0, &mut vector)?;
        if decision.conditions() > 1 {
            self.vectors.insert((decision.id, vector));
        }
        Ok(vector.outcome)
    }

    /// `first` is the number of the part's first condition.
    fn follow(&mut self, part: &'p Expr, first: u8, vector: &mut Vector) -> Flow<bool> {
        match &part.kind {
            ExprKind::Logic { is_and, left, right, .. } => {
                let (is_and, holds) = (*is_and != self.change_of(part.id).is_some(), self.follow(left, first, vector)?);
                if holds == is_and { self.follow(right, first + left.conditions(), vector) } else { Ok(holds) }
            }
            ExprKind::Not(inner) if inner.conditions() > 1 => {
                Ok(self.follow(inner, first, vector)? == self.change_of(part.id).is_some())
            }
            _ => {
                self.margin = 1;
                let value = self.eval(part)?;
                let bit = self.truth(value)?;
                vector.evaluated |= 1 << first;
                vector.values |= u128::from(bit.word) << first;
                Ok(self.fork(part.id, Aspect::Own, bit))
            }
        }
    }
}

//! What one run tells the search.

use vouchsafe_solve::{Graph, Value, Var};

use crate::Input;

/// A way out of a fork. The edges of one fork have consecutive numbers.
pub type Edge = u32;

/// A fork that an input decided.
#[derive(Clone, Copy, Debug)]
pub struct Event {
    pub value: Value,
    /// The fork's first edge.
    pub fork: Edge,
    pub taken: Edge,
    /// It lies in a library function or a check, so a run may pass it a different number of times and stay on course.
    pub is_aside: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Draw {
    pub var: Var,
    pub word: u64,
    /// Whether the word came from the input and not from the default.
    pub is_set: bool,
}

/// A change that might avoid a fault.
#[derive(Clone, Copy, Debug)]
pub enum Hint {
    Set(Var, u64),
    Make(Value, u64),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Ending {
    /// The run would make a passing test.
    #[default]
    Clean,
    Fault,
    OutOfPatience,
}

#[derive(Clone, Copy, Debug)]
pub struct Passage {
    pub times: u32,
    /// How near the fork came to going another way; the less the nearer.
    pub margin: u64,
}

#[derive(Clone, Debug, Default)]
pub struct Trace {
    pub graph: Graph,
    pub events: Vec<Event>,
    /// The inputs that were read, in order.
    pub draws: Vec<Draw>,
    pub ending: Ending,
    /// The better ones first.
    pub hints: Vec<Hint>,
    /// What the run cost, in units of about one instruction.
    pub work: u64,
    passages: Vec<Passage>,
    taken: Vec<Edge>,
}

const UNTAKEN: Passage = Passage { times: 0, margin: u64::MAX };

impl Trace {
    pub fn clear(&mut self) {
        self.graph.clear();
        self.events.clear();
        self.draws.clear();
        self.hints.clear();
        self.taken.drain(..).for_each(|edge| self.passages[edge as usize] = UNTAKEN);
        (self.ending, self.work) = (Ending::Clean, 0);
    }

    /// Whether this is the first time in the run.
    #[inline]
    pub fn take(&mut self, edge: Edge, margin: u64) -> bool {
        if edge as usize >= self.passages.len() {
            self.passages.resize(edge as usize + 64, UNTAKEN);
        }
        let passage = &mut self.passages[edge as usize];
        passage.times += 1;
        passage.margin = passage.margin.min(margin);
        let is_first = passage.times == 1;
        if is_first {
            self.taken.push(edge);
        }
        is_first
    }

    pub fn passage(&self, edge: Edge) -> Passage {
        self.passages.get(edge as usize).copied().unwrap_or(UNTAKEN)
    }

    /// The edges taken, in the order of their first passage.
    pub fn taken(&self) -> &[Edge] {
        &self.taken
    }

    /// The run's input, without settings that it never read.
    pub fn input(&self) -> Input {
        self.draws.iter().filter(|draw| draw.is_set).map(|draw| (draw.var, draw.word)).collect()
    }
}

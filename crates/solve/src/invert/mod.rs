//! Pushes a wanted value back through the graph to the inputs.
//!
//! The answer is a guess that costs no solver call. Whoever asks runs the subject to see if it was right.

mod compare;
mod float;
mod integer;
mod strings;
mod text;

use fastrand::Rng;

use crate::{Graph, Op, Term, Value, Var, Variables, mask};

/// Which way a result may miss the wanted word and still serve.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Lean {
    Exact,
    Up,
    Down,
}

impl Lean {
    fn reversed(self) -> Self {
        match self {
            Self::Exact => Self::Exact,
            Self::Up => Self::Down,
            Self::Down => Self::Up,
        }
    }
}

#[derive(Clone, Copy, Debug)]
struct Want {
    word: u64,
    /// The bits of `word` that matter.
    care: u64,
    lean: Lean,
}

impl Want {
    fn exactly(word: u64) -> Self {
        Self::leaning(word, Lean::Exact)
    }

    fn leaning(word: u64, lean: Lean) -> Self {
        Self { word, care: u64::MAX, lean }
    }

    /// The wanted word, with `current`'s bits where we do not care.
    fn filled(self, current: u64) -> u64 {
        self.word & self.care | current & !self.care
    }
}

/// How many terms one question may visit.
const FUEL: u32 = 300;

pub struct Inverter<'a> {
    graph: &'a Graph,
    variables: &'a dyn Variables,
    rng: &'a mut Rng,
    /// Inputs that must keep their values.
    pinned: &'a [Var],
    changes: Vec<(Var, u64)>,
    fuel: u32,
    /// The terms visited so far.
    pub work: u64,
}

impl<'a> Inverter<'a> {
    pub fn new(graph: &'a Graph, variables: &'a dyn Variables, rng: &'a mut Rng, pinned: &'a [Var]) -> Self {
        Self { graph, variables, rng, pinned, changes: Vec::new(), fuel: 0, work: 0 }
    }

    /// Adds changes that should make `value` equal `word`, if it finds any.
    pub fn make(&mut self, value: Value, word: u64) -> bool {
        self.fuel = FUEL;
        let found = self.want(value, Want::exactly(word));
        self.work += u64::from(FUEL - self.fuel);
        found
    }

    /// All changes so far; a later one overrides an earlier one.
    pub fn into_changes(self) -> Vec<(Var, u64)> {
        self.changes
    }

    /// On failure, leaves no changes behind.
    fn want(&mut self, value: Value, want: Want) -> bool {
        let term = self.graph.term(value);
        let all = if value.is_constant() { u64::MAX } else { mask(term.bits) };
        let want = Want { word: want.word & want.care & all, care: want.care & all, ..want };
        if value.word & want.care == want.word {
            return true;
        }
        if value.is_constant() || self.fuel == 0 {
            return false;
        }
        self.fuel -= 1;
        self.attempt(|this| match term.op {
            Op::Var => this.input(term, want),
            Op::Binary(op) | Op::Exact(op) if op.is_test() => this.test(op, term, want.word == 1),
            Op::Binary(op) | Op::Exact(op) => this.binary(op, term, want),
            Op::Unary(op) => this.unary(op, term, want),
            Op::Select => this.select(term, want),
            Op::Table => this.table(term, want),
            Op::Text(reading) => this.text(reading, term, want.filled(term.word)),
            Op::String(op) => this.of_strings(op, term, want),
            // Many functions are near the identity somewhere, and any change is a new sample.
            Op::Opaque => this.either(|this| this.want(term.a, want), |this| this.want(term.b, want)),
        })
    }

    fn attempt(&mut self, way: impl FnOnce(&mut Self) -> bool) -> bool {
        let before = self.changes.len();
        let found = way(self);
        if !found {
            self.changes.truncate(before);
        }
        found
    }

    /// Tries two ways in random order.
    fn either(&mut self, one: impl Fn(&mut Self) -> bool, other: impl Fn(&mut Self) -> bool) -> bool {
        let first = self.rng.bool();
        [first, !first].into_iter().any(|is_one| if is_one { self.attempt(&one) } else { self.attempt(&other) })
    }

    fn input(&mut self, term: &Term, want: Want) -> bool {
        // The older input makes the simpler test.
        if !term.b.is_constant() && self.rng.u8(..4) != 0 && self.want(term.b, want) {
            return true;
        }
        let var = Var::from_u32(term.a.word as u32);
        // Two parts of one expression may each want some bits of the same input.
        let current = self.changes.iter().rev().take(16).find(|change| change.0 == var).map_or(term.word, |it| it.1);
        self.set(var, want.filled(current)) || (!term.b.is_constant() && self.want(term.b, want))
    }

    fn set(&mut self, var: Var, word: u64) -> bool {
        let allowed = !self.pinned.contains(&var) && self.variables.admits(var, word);
        if allowed {
            self.changes.push((var, word));
        }
        allowed
    }

    fn select(&mut self, term: &Term, want: Want) -> bool {
        let (taken, arms) = (term.a.word as usize, self.graph.list(term));
        self.either(
            |this| this.want(arms[taken], want),
            |this| {
                let other = arms[1 - taken];
                (this.want(other, want) || want.lean != Lean::Exact)
                    && this.want(term.a, Want::exactly(1 - taken as u64))
            },
        )
    }

    fn table(&mut self, term: &Term, want: Want) -> bool {
        let mut fitting: Vec<u64> = entries(self.graph, self.variables, term)
            .filter(|&(_, word)| match want.lean {
                Lean::Exact => word & want.care == want.word,
                Lean::Up => word >= want.word,
                Lean::Down => word <= want.word,
            })
            .map(|(address, _)| address)
            .take(256)
            .collect();
        self.work += 64;
        self.rng.shuffle(&mut fitting);
        fitting.into_iter().take(6).any(|address| self.want(term.a, Want::exactly(address)))
    }
}

/// The addresses that a `Table` term could read, each with the word there.
pub(crate) fn entries<'a>(
    graph: &Graph,
    variables: &'a dyn Variables,
    term: &Term,
) -> impl Iterator<Item = (u64, u64)> + 'a {
    let (start, size) = (term.b.word, usize::from(term.bits / 8));
    let stride = graph.stride(term.a).unwrap_or(1).max(size as u64);
    let first = (term.a.word - start) % stride;
    variables.table(start).windows(size).enumerate().skip(first as usize).step_by(stride as usize).map(
        move |(offset, bytes)| {
            (start + offset as u64, bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)))
        },
    )
}

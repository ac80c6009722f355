//! Has the prover close the goals that the search cannot meet.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use vouchsafe_evidence::Criterion;
use vouchsafe_exec::{Fact, FunctionSubject, Reliance};
use vouchsafe_intent::Assumed;
use vouchsafe_ir::{FunctionId, Mark, Program};
use vouchsafe_prove::{Callers, Obstacle, Precondition, Proof, Prover, Target};
use vouchsafe_search::{Explorer, Subject};
use vouchsafe_solve::with_fresh_solver;

use crate::jobs::Job;

/// The most effort for one question, in the solver's units.
const QUESTION_EFFORT: u32 = 300_000;
/// The units of work in one of those.
const WORK_PER_EFFORT: f64 = 15.0;
/// However small the budget, a function's proofs may take this much effort.
const LEAST_EFFORT: u64 = 400_000;
/// The effort for finding the goals of one static function that no caller reaches.
const CALLER_EFFORT: u64 = 60_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Depth {
    /// Only the goals that abstract interpretation finds dead.
    Plain,
    /// One small question for each open goal.
    Quick,
    Thorough,
}

/// What the prover has said about one function's goals.
pub(crate) type Answers = BTreeMap<Target, Result<Proof, Obstacle>>;

pub(crate) struct Proving<'p> {
    pub program: &'p Program,
    pub assumptions: &'p [Assumed],
    pub criterion: Criterion,
}

impl<'p> Proving<'p> {
    pub fn prover(&self, function: FunctionId) -> Prover<'p> {
        let own = self.assumptions.iter().filter(|assumed| assumed.function == function);
        let preconditions =
            own.map(|assumed| Precondition { name: assumed.name.clone(), predicate: assumed.predicate });
        Prover::new(self.program, function, preconditions.collect(), self.criterion, QUESTION_EFFORT)
    }

    /// For each function whose assumptions no call can meet, those assumptions.
    pub fn contradictions(&self) -> BTreeMap<FunctionId, Vec<String>> {
        let functions: BTreeSet<FunctionId> = self.assumptions.iter().map(|assumed| assumed.function).collect();
        let together = functions.into_par_iter().map(|function| (function, self.prover(function)));
        // An invariant that only null satisfies would close all of a function but its null check.
        let invariants = self.assumptions.par_iter().filter_map(|assumed| {
            let strict = Precondition { name: assumed.name.clone(), predicate: assumed.strict_predicate? };
            Some((
                assumed.function,
                Prover::new(self.program, assumed.function, vec![strict], self.criterion, QUESTION_EFFORT),
            ))
        });
        let names = |(function, mut prover): (_, Prover)| (function, with_fresh_solver(|| prover.contradiction()));
        together.chain(invariants).map(names).filter(|(_, names)| !names.is_empty()).collect()
    }
}

/// Asks about the subject's open goals for about `work` if one is open, and takes those that are proved out of its search.
pub(crate) fn prove(
    prover: &mut Prover,
    explorer: &mut Explorer<FunctionSubject>,
    answers: &mut Answers,
    depth: Depth,
    work: f64,
) {
    let taken: BTreeSet<Mark> =
        explorer.edges_taken().flat_map(|edge| explorer.subject.machine.marks_of(edge)).copied().collect();
    let forks = explorer.edges_taken().flat_map(|edge| explorer.subject.fork(edge).edges());
    let at_hand: BTreeSet<Mark> = forks.flat_map(|edge| explorer.subject.machine.marks_of(edge)).copied().collect();
    let subject = &mut explorer.subject;
    let (mut marks, pairs) = subject.open_targets();
    // A run that faulted later has still met the goal.
    marks.retain(|mark| !taken.contains(mark));
    if depth == Depth::Plain {
        marks = prover.plainly_dead(marks);
    }
    if marks.is_empty() && (pairs.is_empty() || depth == Depth::Plain) {
        return;
    }
    let limit = prover.spent()
        + LEAST_EFFORT.max((work * ((marks.len() + pairs.len()) as f64).sqrt() / WORK_PER_EFFORT) as u64);
    with_fresh_solver(|| {
        let mut ask = |target, is_at_hand: bool| {
            let is_thorough = depth == Depth::Thorough && is_at_hand;
            if prover.spent() < limit { prover.prove(target, is_thorough) } else { Err(Obstacle::OutOfEffort) }
        };
        for mark in marks {
            // A goal behind another open one is mostly open for the same reason.
            let answer = ask(Target::Branch(mark), at_hand.contains(&mark));
            note(subject, answers, Target::Branch(mark), answer);
        }
        // A pair is worth a question only once both values of its condition have been seen.
        let (marks, pairs) = subject.open_targets();
        let is_seen = |&(decision, index): &(_, u8)| {
            [false, true].iter().all(|&value| !marks.contains(&Mark::Condition { decision, index, value }))
        };
        for (decision, index) in pairs.into_iter().filter(is_seen).filter(|_| depth != Depth::Plain) {
            let answer = ask(Target::Pair { decision, index }, true);
            note(subject, answers, Target::Pair { decision, index }, answer);
        }
    });
}

/// Proves those of the subject's open goals that an earlier run proved, if they still can be.
pub(crate) fn prove_again(
    prover: &mut Prover,
    subject: &mut FunctionSubject,
    answers: &mut Answers,
    proved: &BTreeSet<Target>,
) {
    let open = |subject: &FunctionSubject| {
        let (marks, pairs) = subject.open_targets();
        let pairs = pairs.into_iter().map(|(decision, index)| Target::Pair { decision, index });
        Vec::from_iter(marks.into_iter().map(Target::Branch).chain(pairs).filter(|target| proved.contains(target)))
    };
    let targets = open(subject);
    if targets.is_empty() {
        return;
    }
    with_fresh_solver(|| {
        for target in targets {
            // A condition that cannot take one of its values needs no proof that it has no pair.
            if open(subject).contains(&target) {
                note(subject, answers, target, prover.prove(target, false).or_else(|_| prover.prove(target, true)));
            }
        }
    });
}

fn note(subject: &mut FunctionSubject, answers: &mut Answers, target: Target, answer: Result<Proof, Obstacle>) {
    match target {
        _ if answer.is_err() => {}
        Target::Branch(mark) => subject.give_up(mark),
        Target::Pair { decision, index } => subject.give_up_pair(decision, index),
        Target::Probe(_) => {}
    }
    answers.insert(target, answer);
}

/// The marks of static functions that a direct call meets and no call in the file can.
pub(crate) fn possibly_dead(program: &Program, jobs: &[Job]) -> BTreeSet<Mark> {
    let witnessed = |is_direct: bool| -> BTreeSet<Fact> {
        let witnesses = jobs.iter().flat_map(|job| {
            job.explorer.subject.witnesses().into_iter().map(|it| (job.explorer.subject.function(), it))
        });
        let chosen = witnesses.filter(|(function, (fact, witness))| {
            (fact.function(program) == *function) == is_direct && witness.reliance != Reliance::SameFileStub
        });
        chosen.map(|(_, (fact, _))| fact).collect()
    };
    let mut suspects: BTreeMap<FunctionId, Vec<Mark>> = BTreeMap::new();
    for &fact in witnessed(true).difference(&witnessed(false)) {
        if let Fact::Mark(mark) = fact
            && !program.is_public(&program.functions[fact.function(program)])
        {
            suspects.entry(fact.function(program)).or_default().push(mark);
        }
    }
    let callers = Callers::new(program);
    suspects
        .into_par_iter()
        .flat_map_iter(|(function, marks)| callers.unreachable(function, marks, CALLER_EFFORT))
        .collect()
}

//! Chooses a small set of runs that shows all that the search found, and shrinks each.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use vouchsafe_evidence::{Criterion, Logic, Vector};
use vouchsafe_goals::{Fact, Reliance, Showing, Witness};
use vouchsafe_ir::{DecisionId, FunctionId, Program};
use vouchsafe_prove::Target;
use vouchsafe_search::{Ending, Input, Patience, Trace, shrink};

use crate::candidates::Candidate;
use crate::goals::SourceGoal;
use crate::jobs::Job;
use crate::{Progress, Settings};

/// The most work for shrinking one test.
const SHRINK_WORK: u64 = 1_500_000;
/// What any test costs a reader, in the units of a run's size. The greater, the fewer and the longer the tests.
const TEST_COST: u64 = 30;

/// Where the best witness of a fact is. The least is the best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Source {
    reliance: Reliance,
    /// It may fill in state.
    is_constructed: bool,
    /// The fact lies in a callee of the job's function.
    is_indirect: bool,
    size: u64,
    job: usize,
}

/// For each job, the inputs of the tests that add to what is `shown`.
pub(crate) fn select(
    jobs: &mut [Job],
    program: &Program,
    settings: Settings,
    shown: &BTreeSet<Fact>,
    progress: &dyn Progress,
) -> Vec<Vec<Input>> {
    let duties = duties(jobs, program, settings, shown);
    let choose = |(job, duties): (&mut Job, BTreeSet<Fact>)| {
        let inputs = cover(&mut job.explorer.subject, &duties);
        job.explorer.rest();
        progress.step();
        inputs
    };
    jobs.par_iter_mut().zip(duties).with_max_len(1).map(choose).collect()
}

/// Leaves out the new tests whose goals others meet as well. They are the first tests of the judgement.
pub(crate) fn without_spares(new: Vec<Candidate>, goals: &[SourceGoal]) -> Vec<Candidate> {
    let needed: BTreeSet<usize> = goals.iter().flat_map(|goal| goal.met_by.iter().copied()).collect();
    let decided: BTreeSet<FunctionId> =
        goals.iter().filter(|goal| !goal.met_by.is_empty()).map(|goal| goal.function).collect();
    let is_needed = |(index, test): &(usize, Candidate)| needed.contains(index) || !decided.contains(&test.function());
    new.into_iter().enumerate().filter(is_needed).map(|(_, test)| test).collect()
}

/// For each job, the facts that its tests have to show.
fn duties(jobs: &[Job], program: &Program, settings: Settings, shown: &BTreeSet<Fact>) -> Vec<BTreeSet<Fact>> {
    let subjects: BTreeSet<FunctionId> = jobs.iter().map(|job| job.explorer.subject.function()).collect();
    let proved: BTreeSet<Target> =
        jobs.iter().flat_map(|job| &job.answers).filter(|it| it.1.is_ok()).map(|it| *it.0).collect();
    let mut sources: BTreeMap<Fact, Source> = BTreeMap::new();
    let is_allowed = |job: &Job| job.is_searched && (job.is_through_api() || !settings.through_api);
    for (index, job) in jobs.iter().enumerate().filter(|(_, job)| is_allowed(job)) {
        // What only the calls that build the state do, no check would see.
        let checked = (job.is_through_api() && !settings.through_api).then(|| program.reachable_from(job.function()));
        for (fact, witness) in job.explorer.subject.witnesses() {
            let function = fact.function(program);
            let is_dead = witness.reliance == Reliance::SameFileStub
                && fact.marks().any(|mark| proved.contains(&Target::Branch(mark)));
            let is_goal = subjects.contains(&function) && !fact.is_contract(program) && !is_dead;
            if is_goal && !shown.contains(&fact) && checked.as_ref().is_none_or(|checked| checked.contains(&function)) {
                let (is_constructed, is_indirect) = (!job.is_plain, function != job.function());
                let source =
                    Source { reliance: witness.reliance, is_constructed, is_indirect, size: witness.size, job: index };
                sources.entry(fact).and_modify(|best| *best = source.min(*best)).or_insert(source);
            }
        }
    }
    assign(sources, jobs.len(), program, settings.criterion, shown)
}

/// The same for a subject that alone tests its function.
pub(crate) fn own_duties(
    subject: &impl Showing,
    program: &Program,
    criterion: Criterion,
    shown: &BTreeSet<Fact>,
) -> BTreeSet<Fact> {
    let witnesses = subject.ledger().witnesses().into_iter().filter(|(fact, _)| !shown.contains(fact));
    let source = |it: &Witness| Source {
        reliance: it.reliance,
        is_constructed: false,
        is_indirect: false,
        size: it.size,
        job: 0,
    };
    assign(witnesses.map(|(fact, witness)| (fact, source(witness))).collect(), 1, program, criterion, shown)
        .swap_remove(0)
}

fn assign(
    mut sources: BTreeMap<Fact, Source>,
    jobs: usize,
    program: &Program,
    criterion: Criterion,
    shown: &BTreeSet<Fact>,
) -> Vec<BTreeSet<Fact>> {
    // A function with a goal needs no test just to be called.
    let marks = sources.keys().chain(shown).filter(|fact| matches!(fact, Fact::Mark(_)));
    let decided: BTreeSet<FunctionId> = marks.map(|fact| fact.function(program)).collect();
    sources.retain(|fact, _| !matches!(fact, Fact::Called(function) if decided.contains(function)));

    let mut vectors: BTreeMap<DecisionId, Vec<(Vector, Option<Source>)>> = BTreeMap::new();
    let mut duties = vec![BTreeSet::new(); jobs];
    for (fact, source) in sources {
        match fact {
            Fact::Vector(decision, vector) => vectors.entry(decision).or_default().push((vector, Some(source))),
            _ => duties[source.job].extend([fact]),
        }
    }
    for fact in shown {
        if let Fact::Vector(decision, vector) = *fact {
            vectors.entry(decision).and_modify(|vectors| vectors.push((vector, None)));
        }
    }
    for (decision, vectors) in vectors {
        for (vector, source) in paired(&program.decisions.decisions[decision].logic(), criterion, &vectors) {
            duties[source.job].insert(Fact::Vector(decision, vector));
        }
    }
    duties
}

/// Few vectors that hold a pair for every condition that has one. Those without a source have a test already.
fn paired(logic: &Logic, criterion: Criterion, vectors: &[(Vector, Option<Source>)]) -> Vec<(Vector, Source)> {
    let mut pairs: BTreeMap<u8, Vec<[usize; 2]>> = BTreeMap::new();
    for (one, other) in (0..vectors.len()).flat_map(|one| (0..one).map(move |other| (one, other))) {
        let shown = logic.shown(criterion, &vectors[one].0, &vectors[other].0);
        for condition in (0..128 - shown.leading_zeros() as u8).filter(|condition| shown >> condition & 1 == 1) {
            pairs.entry(condition).or_default().push([one, other]);
        }
    }
    let mut by_choice: Vec<_> = pairs.into_values().collect();
    by_choice.sort_by_key(Vec::len);
    let mut chosen = BTreeSet::new();
    for pairs in by_choice {
        let cost = |pair: &&[usize; 2]| {
            let sources = || pair.iter().filter_map(|&index| vectors[index].1);
            let added = pair.iter().filter(|&&index| vectors[index].1.is_some() && !chosen.contains(&index)).count();
            // Where there is a choice, take a pair that llvm-cov accepts too.
            let is_disputed = vectors[pair[0]].0.last_value() == vectors[pair[1]].0.last_value();
            (
                sources().map(|it| it.reliance).max(),
                is_disputed,
                sources().any(|it| it.is_constructed),
                sources().any(|it| it.is_indirect),
                added,
                sources().map(|it| it.size).sum::<u64>(),
            )
        };
        chosen.extend(pairs.iter().min_by_key(cost).copied().into_iter().flatten());
    }
    chosen.into_iter().filter_map(|index: usize| Some((vectors[index].0, vectors[index].1?))).collect()
}

struct Run {
    input: Input,
    shows: BTreeSet<Fact>,
    reliance: Reliance,
    size: u64,
}

fn run(subject: &mut impl Showing, input: Input, duties: &BTreeSet<Fact>, trace: &mut Trace) -> Run {
    subject.run(&input, Patience::Long, trace);
    let shows = subject.facts(trace).filter(|fact| trace.ending == Ending::Clean && duties.contains(fact)).collect();
    Run { input, shows, reliance: subject.reliance(), size: subject.size(trace) }
}

/// Greedily takes the run that shows most for its size, shrinks it, and at the end drops those that became needless.
pub(crate) fn cover<S: Showing>(subject: &mut S, duties: &BTreeSet<Fact>) -> Vec<Input> {
    let witnesses = subject.ledger().witnesses().into_iter().filter(|(fact, _)| duties.contains(fact));
    let mut inputs: Vec<Input> = witnesses.map(|(_, witness)| witness.input.clone()).collect();
    inputs.sort_by(|one, other| one.settings().cmp(other.settings()));
    inputs.dedup();
    let mut trace = Trace::default();
    let mut pool: Vec<Run> = inputs.into_iter().map(|input| run(subject, input, duties, &mut trace)).collect();
    let mut chosen: Vec<Run> = Vec::new();
    loop {
        pool.retain(|run| !run.shows.is_empty());
        let worth =
            |run: &Run| (std::cmp::Reverse(run.reliance), (run.shows.len() as u64) * 100_000 / (run.size + TEST_COST));
        let Some(best) = pool.iter().enumerate().max_by_key(|(_, run)| worth(run)).map(|(index, _)| index) else {
            break;
        };
        let best = pool.swap_remove(best);
        let shows = |subject: &S, trace: &Trace| {
            let shown = || BTreeSet::from_iter(subject.facts(trace).filter(|fact| best.shows.contains(fact)));
            trace.ending == Ending::Clean && subject.reliance() <= best.reliance && shown().len() == best.shows.len()
        };
        let shrunk = shrink(subject, &best.input, SHRINK_WORK, shows);
        let shrunk = subject.polish(shrunk, shows);
        let shrunk = run(subject, shrunk, duties, &mut trace);
        pool.iter_mut().for_each(|other| other.shows.retain(|fact| !shrunk.shows.contains(fact)));
        chosen.push(shrunk);
    }
    let mut shown_by: BTreeMap<Fact, Vec<(usize, Reliance)>> = BTreeMap::new();
    for (index, run) in chosen.iter().enumerate() {
        run.shows.iter().for_each(|&fact| shown_by.entry(fact).or_default().push((index, run.reliance)));
    }
    let mut dropped = BTreeSet::new();
    for (index, run) in chosen.iter().enumerate() {
        let stands_in = |&(other, reliance): &(usize, Reliance)| {
            other != index && !dropped.contains(&other) && reliance <= run.reliance
        };
        if run.shows.iter().all(|fact| shown_by[fact].iter().any(stands_in)) {
            dropped.insert(index);
        }
    }
    chosen.into_iter().enumerate().filter(|(index, _)| !dropped.contains(index)).map(|(_, run)| run.input).collect()
}

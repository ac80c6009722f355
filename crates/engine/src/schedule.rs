//! Shares a file's budget among its functions.
//!
//! All shares are in units of work and are settled between rounds, so neither threads nor load change the result.

use std::collections::BTreeSet;
use std::sync::Arc;

use rayon::prelude::*;
use vouchsafe_exec::{Fact, FunctionSubject, Image, Reliance, StandIns};
use vouchsafe_ir::{FunctionId, Mark};
use vouchsafe_prove::Target;
use vouchsafe_search::{Stop, Subject};

use crate::jobs::{self, Job, Saved};
use crate::proofs::{Depth, Proving, prove, prove_again};
use crate::{Isolate, Progress, Settings, Stage};

/// About what one core does in a second.
pub(crate) const WORK_PER_SECOND: f64 = 60e6;
/// The part of an average function's budget after which a search that finds nothing stops.
const STALL: f64 = 0.05;
/// The part of the budget that the first round hands out.
const FIRST_ROUND: f64 = 0.7;
/// The part of an average function's budget that goes to looking for faults and for other results.
const PROVOKING: f64 = 0.02;
/// What each round of proofs may take on top, as a part of an average function's budget.
const PROVING: f64 = 0.2;
/// What the kind of search that is not the main one may take on top, as a part of the budget: by default that
/// through public calls, and with `through_api` the direct one, which the prover follows.
const SECOND_SEARCH: f64 = 0.2;
/// The part of what is left that each round through public calls hands out.
const API_ROUNDS: [f64; 4] = [0.1, 0.3, 0.5, 1.0];

/// What a search need not do.
pub(crate) struct Brief<'a> {
    /// The functions to search. The others have not changed.
    pub searched: &'a BTreeSet<FunctionId>,
    /// What the tests that are there show.
    pub shown: &'a BTreeSet<Fact>,
    /// The same without stubs of the file's functions, which can lead into dead code: the prover must see the rest.
    pub really_shown: &'a BTreeSet<Fact>,
    /// The goals that an earlier run proved.
    pub proved: &'a BTreeSet<Target>,
    pub saved: &'a Saved<'a>,
}

pub(crate) struct Scheduler<'a, 'p> {
    pub image: &'p Image<'p>,
    pub proving: &'a Proving<'p>,
    pub settings: Settings,
    pub brief: Brief<'a>,
    pub progress: &'a dyn Progress,
}

fn spent(jobs: &[Job]) -> f64 {
    jobs.iter().map(|job| job.explorer.work() as f64).sum()
}

fn witnessed<'a>(jobs: impl Iterator<Item = &'a Job<'a>>) -> BTreeSet<Fact> {
    let witnesses = jobs.flat_map(|job| job.explorer.subject.witnesses());
    witnesses.filter(|(_, witness)| witness.reliance == Reliance::Nothing).map(|(fact, _)| fact).collect()
}

impl<'p> Scheduler<'_, 'p> {
    /// A direct job for each function, then those through public calls; and what stubs of the functions may do.
    pub fn search(&self, functions: &[FunctionId]) -> (Vec<Job<'p>>, Arc<StandIns>) {
        let unit = self.settings.budget * WORK_PER_SECOND;
        let [direct, through_api] = if self.settings.through_api { [SECOND_SEARCH, 1.0] } else { [1.0, SECOND_SEARCH] };
        let (mut jobs, stand_ins) = self.search_directly(functions, unit * direct);
        jobs.extend(self.search_through_api(&jobs, unit * through_api));
        (jobs, stand_ins)
    }

    /// `unit` is the work for an average function.
    fn search_directly(&self, functions: &[FunctionId], unit: f64) -> (Vec<Job<'p>>, Arc<StandIns>) {
        let Brief { searched, shown, really_shown, saved, .. } = self.brief;
        let isolate = if self.settings.through_api { Isolate::Never } else { self.settings.isolate };
        let first_round = |stand_ins: Option<&Arc<StandIns>>| {
            let mut jobs = jobs::direct(self.image, functions, self.settings.seed, saved);
            for job in &mut jobs {
                job.is_searched = searched.contains(&job.function());
                job.explorer.subject.narrow(really_shown, |_| true);
                stand_ins.into_iter().for_each(|all| job.explorer.subject.require_stand_ins(all.clone()));
            }
            self.each(&mut jobs, |_| true, |job, _| self.first_round(job, unit));
            jobs.iter_mut().for_each(|job| job.explorer.subject.narrow(shown, |_| true));
            jobs
        };
        let (mut jobs, mut stand_ins) = (first_round(None), None);
        if isolate == Isolate::Always {
            stand_ins = Some(jobs::stand_ins(&mut jobs));
            jobs = first_round(stand_ins.as_ref());
        }
        let total = unit * jobs.iter().filter(|job| job.is_searched).map(|job| job.weight).sum::<f64>();
        let is_hungry = |job: &Job| job.stop == Stop::OutOfWork;
        let half = (total - spent(&jobs)) / 2.0;
        self.each(&mut jobs, is_hungry, |job, share| self.explore(job, half * share, unit * STALL));
        let is_unfinished = |job: &Job| job.stop != Stop::Done && job.is_searched;
        let needed = (isolate == Isolate::Needed && jobs.iter().any(is_unfinished)).then(|| jobs::stand_ins(&mut jobs));
        for job in jobs.iter_mut().filter(|job| is_unfinished(job)) {
            if job.explorer.subject.relax(needed.as_ref()) {
                job.explorer.revisit();
                job.stop = Stop::OutOfWork;
            }
        }
        let rest = total - spent(&jobs);
        self.each(&mut jobs, is_hungry, |job, share| self.explore(job, rest * share, unit * STALL));
        (jobs, stand_ins.or(needed).unwrap_or_default())
    }

    /// Looks for sequences of public calls that do what the direct jobs did by filling in state.
    fn search_through_api(&self, direct: &[Job<'p>], unit: f64) -> Vec<Job<'p>> {
        let (image, Brief { searched, shown, saved, .. }) = (self.image, &self.brief);
        let is_only_way = self.settings.through_api;
        let entries = direct.iter().filter(|job| image.program.is_public(&image.program.functions[job.function()]));
        let entries = entries.filter(|job| (is_only_way || !job.is_public) && self.settings.isolate != Isolate::Always);
        let job = |function| {
            let is_searched = searched.contains(&function);
            Job { is_searched, ..Job::new(FunctionSubject::through_api(image, function), self.settings.seed, saved) }
        };
        let mut jobs: Vec<Job> = Vec::from_iter(entries.map(Job::function)).into_par_iter().map(job).collect();

        let (reached, subjects) = (witnessed(direct.iter()), BTreeSet::from_iter(direct.iter().map(Job::function)));
        let answers = direct.iter().flat_map(|job| &job.answers);
        let proved: BTreeSet<Target> =
            answers.filter(|(_, answer)| answer.is_ok()).map(|(&target, _)| target).collect();
        let is_worth_it = |mark: Mark| match is_only_way {
            true => {
                !proved.contains(&Target::Branch(mark)) && subjects.contains(&Fact::Mark(mark).function(image.program))
            }
            false => reached.contains(&Fact::Mark(mark)),
        };
        let total = unit * direct.iter().filter(|job| job.is_searched).map(|job| job.weight).sum::<f64>();
        for part in API_ROUNDS {
            let mut done = witnessed(jobs.iter().chain(direct.iter().filter(|job| job.is_plain && !is_only_way)));
            done.extend(*shown);
            for job in &mut jobs {
                job.explorer.subject.narrow(&done, is_worth_it);
                job.weight = (job.explorer.subject.open_goals() as f64 + 8.0) / 24.0;
            }
            let is_hungry = |job: &Job| {
                job.is_searched && (job.stop == Stop::OutOfWork || (is_only_way && job.stop == Stop::Stalled))
            };
            let work = (total - spent(&jobs)) * part;
            self.each(&mut jobs, is_hungry, |job, share| {
                if job.stop == Stop::Stalled {
                    job.explorer.revisit();
                }
                self.explore(job, work * share, unit * STALL);
            });
        }
        self.each(&mut jobs, |job| job.is_searched, |job, _| job.explorer.provoke((unit * PROVOKING) as u64));
        jobs
    }

    /// Works on the chosen jobs, telling each its share of their weight.
    fn each(&self, jobs: &mut [Job], is_chosen: impl Fn(&Job) -> bool, work_on: impl Fn(&mut Job, f64) + Sync) {
        let mut chosen: Vec<&mut Job> = jobs.iter_mut().filter(|job| is_chosen(job)).collect();
        let weights: f64 = chosen.iter().map(|job| job.weight).sum();
        // The longest first, so that no core waits for one of them at the end.
        chosen.sort_by(|one, other| other.weight.total_cmp(&one.weight));
        self.progress.start(Stage::Searching, chosen.len());
        chosen.into_iter().par_bridge().for_each(|job| {
            work_on(job, job.weight / weights);
            job.explorer.rest();
            self.progress.step();
        });
    }

    fn explore(&self, job: &mut Job, work: f64, stall: f64) {
        let patience = stall * job.weight.powf(0.25).max(1.0);
        let limit = job.explorer.work() + work as u64;
        job.stop = job.explorer.explore(work as u64, patience as u64);
        while self.settings.search_only && job.stop == Stop::Stalled {
            job.explorer.revisit();
            job.stop = job.explorer.explore(limit.saturating_sub(job.explorer.work()), patience as u64);
        }
    }

    /// Searches and proves in turn, each more thoroughly than before, so that neither wastes time on the other's goals.
    fn first_round(&self, job: &mut Job, unit: f64) {
        let mut prover = self.proving.prover(job.function());
        prove_again(&mut prover, &mut job.explorer.subject, &mut job.answers, self.brief.proved);
        if !job.is_searched {
            job.stop = Stop::Stalled;
            return;
        }
        for (depth, stall) in [(Depth::Plain, STALL / 8.0), (Depth::Quick, STALL / 2.0), (Depth::Thorough, STALL)] {
            if !self.settings.search_only {
                prove(&mut prover, &mut job.explorer, &mut job.answers, depth, unit * PROVING);
            }
            self.explore(job, unit * job.weight * FIRST_ROUND - job.explorer.work() as f64, unit * stall);
        }
        job.explorer.provoke((unit * PROVOKING) as u64);
    }
}

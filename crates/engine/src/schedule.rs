//! Shares a file's budget among its functions.
//!
//! All shares are in units of work and are settled between rounds, so neither threads nor load change the result.

use std::sync::Arc;

use rayon::prelude::*;
use sha2::{Digest, Sha256};
use vouchsafe_exec::{FunctionSubject, Image, StandIns};
use vouchsafe_ir::FunctionId;
use vouchsafe_search::{Explorer, Stop, Subject};

use crate::proofs::{Answers, Depth, Proving, prove};
use crate::{Isolate, Options, Progress, Stage};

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
/// How many runs of a function are looked at for results that a stub may give.
const STAND_IN_RUNS: usize = 300;

pub(crate) struct Job<'p> {
    pub explorer: Explorer<FunctionSubject<'p>>,
    pub stop: Stop,
    pub answers: Answers,
    /// Its number of goals against an average function's.
    weight: f64,
}

struct Scheduler<'a, 'p> {
    /// The work for an average function.
    unit: f64,
    proving: &'a Proving<'p>,
    search_only: bool,
    progress: &'a dyn Progress,
}

pub(crate) fn search<'p>(
    image: &'p Image<'p>,
    proving: &Proving<'p>,
    functions: &[FunctionId],
    options: &Options,
    progress: &dyn Progress,
) -> Vec<Job<'p>> {
    let scheduler =
        Scheduler { unit: options.budget * WORK_PER_SECOND, proving, search_only: options.search_only, progress };
    let new_jobs = || {
        let mut jobs: Vec<_> = functions.par_iter().map(|&function| new_job(image, function, options.seed)).collect();
        let mean = jobs.iter().map(|job| job.weight).sum::<f64>() / jobs.len() as f64;
        jobs.iter_mut().for_each(|job| job.weight /= mean);
        jobs
    };
    let total = scheduler.unit * functions.len() as f64;
    let mut jobs = new_jobs();
    scheduler.each(&mut jobs, |_| true, |job, _| scheduler.first_round(job));
    if options.isolate == Isolate::Always {
        let stand_ins = stand_ins(&mut jobs);
        jobs = new_jobs();
        jobs.iter_mut().for_each(|job| job.explorer.subject.require_stand_ins(stand_ins.clone()));
        scheduler.each(&mut jobs, |_| true, |job, _| scheduler.first_round(job));
    }
    let is_hungry = |job: &Job| job.stop == Stop::OutOfWork;
    let half = (total - spent(&jobs)) / 2.0;
    scheduler.each(&mut jobs, is_hungry, |job, share| scheduler.explore(job, half * share, STALL));
    let is_unfinished = |job: &Job| job.stop != Stop::Done;
    let stand_ins =
        (options.isolate == Isolate::Needed && jobs.iter().any(is_unfinished)).then(|| stand_ins(&mut jobs));
    for job in jobs.iter_mut().filter(|job| is_unfinished(job)) {
        if job.explorer.subject.relax(stand_ins.as_ref()) {
            job.explorer.revisit();
            job.stop = Stop::OutOfWork;
        }
    }
    let rest = total - spent(&jobs);
    scheduler.each(&mut jobs, is_hungry, |job, share| scheduler.explore(job, rest * share, STALL));
    jobs
}

fn new_job<'p>(image: &'p Image<'p>, function: FunctionId, seed: u64) -> Job<'p> {
    let digest =
        Sha256::new().chain_update(seed.to_le_bytes()).chain_update(&image.program.functions[function].name).finalize();
    let subject = FunctionSubject::new(image, function);
    let weight = subject.open_goals() as f64 + 8.0;
    Job {
        explorer: Explorer::new(subject, digest.iter().fold(0, |seed, &byte| seed << 8 | u64::from(byte))),
        stop: Stop::OutOfWork,
        answers: Answers::new(),
        weight,
    }
}

fn spent(jobs: &[Job]) -> f64 {
    jobs.iter().map(|job| job.explorer.work() as f64).sum()
}

/// What each function was seen to do with its real callees.
fn stand_ins(jobs: &mut [Job]) -> Arc<StandIns> {
    let stand_in = |job: &mut Job| {
        let witnesses = job.explorer.subject.witnesses().into_iter().map(|(_, witness)| &witness.input);
        let mut inputs: Vec<_> = witnesses.chain(job.explorer.corpus()).cloned().collect();
        inputs.sort_by(|one, other| {
            (one.settings().len(), one.settings()).cmp(&(other.settings().len(), other.settings()))
        });
        inputs.dedup();
        let subject = &mut job.explorer.subject;
        let stand_in = subject.machine.stand_in(inputs.iter().take(STAND_IN_RUNS));
        subject.rest();
        (subject.function(), stand_in)
    };
    Arc::new(jobs.par_iter_mut().map(stand_in).collect::<Vec<_>>().into_iter().collect())
}

impl Scheduler<'_, '_> {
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
        let patience = self.unit * stall * job.weight.powf(0.25).max(1.0);
        let limit = job.explorer.work() + work as u64;
        job.stop = job.explorer.explore(work as u64, patience as u64);
        while self.search_only && job.stop == Stop::Stalled {
            job.explorer.revisit();
            job.stop = job.explorer.explore(limit.saturating_sub(job.explorer.work()), patience as u64);
        }
    }

    /// Searches and proves in turn, each more thoroughly than before, so that neither wastes time on the other's goals.
    fn first_round(&self, job: &mut Job) {
        let (mut prover, share) = (self.proving.prover(job.explorer.subject.function()), self.unit * job.weight);
        for (depth, stall) in [(Depth::Plain, STALL / 8.0), (Depth::Quick, STALL / 2.0), (Depth::Thorough, STALL)] {
            if !self.search_only {
                prove(&mut prover, &mut job.explorer, &mut job.answers, depth, self.unit * PROVING);
            }
            self.explore(job, share * FIRST_ROUND - job.explorer.work() as f64, stall);
        }
        job.explorer.provoke((self.unit * PROVOKING) as u64);
    }
}

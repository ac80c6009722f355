//! Shares a file's budget among its functions.
//!
//! All shares are in units of work and are settled between rounds, so neither threads nor load change the result.

use std::sync::Arc;

use rayon::prelude::*;
use sha2::{Digest, Sha256};
use vouchsafe_exec::{FunctionSubject, Image, StandIns};
use vouchsafe_ir::FunctionId;
use vouchsafe_search::{Explorer, Stop, Subject};

use crate::{Isolate, Options, Progress, Stage};

/// About what one core does in a second.
pub(crate) const WORK_PER_SECOND: f64 = 60e6;
/// The part of an average function's budget after which a search that finds nothing stops.
const STALL: f64 = 0.05;
/// The part of the budget that the first round hands out.
const FIRST_ROUND: f64 = 0.7;
/// The part of an average function's budget that goes to looking for faults and for other results.
const PROVOKING: f64 = 0.02;
/// How many runs of a function are looked at for results that a stub may give.
const STAND_IN_RUNS: usize = 300;

pub(crate) struct Job<'p> {
    pub explorer: Explorer<FunctionSubject<'p>>,
    pub stop: Stop,
    /// Its number of goals against an average function's.
    weight: f64,
}

struct Scheduler<'a> {
    /// The work for an average function.
    unit: f64,
    progress: &'a dyn Progress,
}

pub(crate) fn search<'p>(
    image: &'p Image<'p>,
    functions: &[FunctionId],
    options: &Options,
    progress: &dyn Progress,
) -> Vec<Job<'p>> {
    let scheduler = Scheduler { unit: options.budget * WORK_PER_SECOND, progress };
    let new_jobs = || {
        let mut jobs: Vec<_> = functions.par_iter().map(|&function| new_job(image, function, options.seed)).collect();
        let mean = jobs.iter().map(|job| job.weight).sum::<f64>() / jobs.len() as f64;
        jobs.iter_mut().for_each(|job| job.weight /= mean);
        jobs
    };
    let total = scheduler.unit * functions.len() as f64;
    let mut jobs = new_jobs();
    scheduler.round(&mut jobs, FIRST_ROUND * total, |_| true);
    jobs.par_iter_mut().for_each(|job| {
        job.explorer.provoke((scheduler.unit * PROVOKING) as u64);
        job.explorer.rest();
    });
    let mut left = total - spent(&jobs);
    if options.isolate == Isolate::Always {
        let stand_ins = stand_ins(&mut jobs);
        jobs = new_jobs();
        jobs.iter_mut().for_each(|job| job.explorer.subject.require_stand_ins(stand_ins.clone()));
        left = total;
        scheduler.round(&mut jobs, FIRST_ROUND * total, |_| true);
        left -= spent(&jobs);
    }
    let before = spent(&jobs);
    scheduler.round(&mut jobs, left / 2.0, |job| job.stop == Stop::OutOfWork);
    left -= spent(&jobs) - before;
    let is_unfinished = |job: &Job| job.stop != Stop::Done;
    let stand_ins =
        (options.isolate == Isolate::Needed && jobs.iter().any(is_unfinished)).then(|| stand_ins(&mut jobs));
    for job in jobs.iter_mut().filter(|job| is_unfinished(job)) {
        if job.explorer.subject.relax(stand_ins.as_ref()) {
            job.explorer.revisit();
            job.stop = Stop::OutOfWork;
        }
    }
    scheduler.round(&mut jobs, left, |job| job.stop == Stop::OutOfWork);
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

impl Scheduler<'_> {
    /// Shares `work` among the chosen jobs by their weights.
    fn round(&self, jobs: &mut [Job], work: f64, is_chosen: impl Fn(&Job) -> bool) {
        let mut chosen: Vec<&mut Job> = jobs.iter_mut().filter(|job| is_chosen(job)).collect();
        let weights: f64 = chosen.iter().map(|job| job.weight).sum();
        // The longest first, so that no core waits for one of them at the end.
        chosen.sort_by(|one, other| other.weight.total_cmp(&one.weight));
        self.progress.start(Stage::Searching, chosen.len());
        chosen.into_iter().par_bridge().for_each(|job| {
            let stall = self.unit * STALL * job.weight.powf(0.25).max(1.0);
            job.stop = job.explorer.explore((work * job.weight / weights) as u64, stall as u64);
            job.explorer.rest();
            self.progress.step();
        });
    }
}

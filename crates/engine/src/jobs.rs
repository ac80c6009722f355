//! The search for one function's tests, and what it starts from.

use std::collections::BTreeMap;
use std::sync::Arc;

use rayon::prelude::*;
use sha2::{Digest, Sha256};
use vouchsafe_exec::{FunctionSubject, Image, StandIns};
use vouchsafe_ir::FunctionId;
use vouchsafe_search::{Explorer, Input, Stop, Subject};

use crate::memo::FunctionMemo;
use crate::proofs::Answers;

/// How many runs of a function are looked at for results that a stub may give.
const STAND_IN_RUNS: usize = 300;

/// What earlier runs found.
pub(crate) type Saved<'a> = BTreeMap<FunctionId, &'a FunctionMemo>;

pub(crate) struct Job<'p> {
    pub explorer: Explorer<FunctionSubject<'p>>,
    pub stop: Stop,
    pub answers: Answers,
    /// Otherwise it only repeats what earlier runs found.
    pub is_searched: bool,
    /// Its tests need nothing that another file could not do.
    pub is_public: bool,
    /// Its tests fill in no state, though its function may be static.
    pub is_plain: bool,
    /// Its number of goals against an average function's.
    pub weight: f64,
    /// What earlier runs found.
    pub recalled: Vec<Input>,
}

pub(crate) fn seed_for(seed: u64, function: &str) -> u64 {
    let digest = Sha256::new().chain_update(seed.to_le_bytes()).chain_update(function).finalize();
    digest.iter().fold(0, |seed, &byte| seed << 8 | u64::from(byte))
}

impl<'p> Job<'p> {
    pub fn new(subject: FunctionSubject<'p>, seed: u64, saved: &Saved) -> Self {
        let (function, image) = (subject.function(), subject.machine.image);
        let (definition, is_through_api) = (&image.program.functions[function], subject.machine.inputs.is_through_api);

        let weight = subject.open_goals() as f64 + 8.0;
        let mut explorer = Explorer::new(subject, seed_for(seed, &definition.name));
        let inputs = saved.get(&function).into_iter().flat_map(|memo| memo.all_inputs());
        let recall = |saved: &crate::memo::SavedInput| {
            let input = explorer.subject.machine.restore(&saved.0);
            explorer.adopt(&input);
            input
        };
        let recalled = inputs.filter(|input| input.is_through_api() == is_through_api).map(recall).collect();
        explorer.rest();
        let is_plain = is_through_api || image.is_stateless(function);
        let is_public = is_plain && image.program.is_public(definition);
        Self {
            explorer,
            stop: Stop::OutOfWork,
            answers: Answers::new(),
            is_searched: true,
            is_public,
            is_plain,
            weight,
            recalled,
        }
    }

    pub fn function(&self) -> FunctionId {
        self.explorer.subject.function()
    }

    pub fn is_through_api(&self) -> bool {
        self.explorer.subject.machine.inputs.is_through_api
    }
}

/// Jobs that call each function directly, and set whatever it reads.
pub(crate) fn direct<'p>(image: &'p Image<'p>, functions: &[FunctionId], seed: u64, saved: &Saved) -> Vec<Job<'p>> {
    let mut jobs: Vec<_> =
        functions.par_iter().map(|&it| Job::new(FunctionSubject::new(image, it), seed, saved)).collect();
    let mean = jobs.iter().map(|job| job.weight).sum::<f64>() / jobs.len() as f64;
    jobs.iter_mut().for_each(|job| job.weight /= mean);
    jobs
}

/// What each function was seen to do with its real callees.
pub(crate) fn stand_ins(jobs: &mut [Job]) -> Arc<StandIns> {
    let stand_in = |job: &mut Job| {
        let witnesses = job.explorer.subject.witnesses().into_iter().map(|(_, witness)| &witness.input);
        let mut inputs: Vec<_> = witnesses.chain(job.explorer.corpus()).cloned().collect();
        inputs.sort_by(|one, other| {
            (one.settings().len(), one.settings()).cmp(&(other.settings().len(), other.settings()))
        });
        inputs.dedup();
        let subject = &mut job.explorer.subject;
        let stand_in = subject.machine.stand_in(job.recalled.iter().chain(inputs.iter().take(STAND_IN_RUNS)));
        subject.rest();
        (subject.function(), stand_in)
    };
    Arc::new(jobs.par_iter_mut().map(stand_in).collect::<Vec<_>>().into_iter().collect())
}

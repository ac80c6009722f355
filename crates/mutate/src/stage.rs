//! What can build tests against sources with faults, and run them.

use vouchsafe_c_suite::{Baseline, Bench, Rig, Trial};
use vouchsafe_evidence::Ending;
use vouchsafe_ir::Program;

use crate::Error;

pub trait Stage {
    /// `texts` stand in for the subjects, in their order. Their probes are numbered below `probes`.
    fn build(&self, texts: &[Vec<u8>], probes: usize, watches_state: bool) -> Result<Box<dyn Harness + '_>, Error>;
}

pub trait Harness {
    fn baselines(&self) -> &[Baseline];

    /// For each trial, how its tests ended, as far as it went.
    fn run(&self, trials: &[Trial]) -> Result<Vec<Vec<Ending>>, Error>;

    /// The tests that pass without a fault.
    fn passing(&self) -> Vec<usize> {
        (0..self.baselines().len()).filter(|&test| self.baselines()[test].failure.is_none()).collect()
    }
}

/// A generated suite, whose one subject is its source.
pub struct SuiteStage<'a> {
    pub bench: Bench,
    pub program: &'a Program,
}

impl Stage for SuiteStage<'_> {
    fn build(&self, texts: &[Vec<u8>], probes: usize, watches_state: bool) -> Result<Box<dyn Harness + '_>, Error> {
        Ok(Box::new(self.bench.rig(&texts[0], probes, watches_state.then_some(self.program))?))
    }
}

impl Harness for Rig {
    fn baselines(&self) -> &[Baseline] {
        &self.baselines
    }

    fn run(&self, trials: &[Trial]) -> Result<Vec<Vec<Ending>>, Error> {
        Ok(Rig::run(self, trials)?)
    }
}

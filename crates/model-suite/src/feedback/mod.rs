//! Runs a plan against the real code, and searches on from there. The model stays the oracle.

mod findings;
mod planned;
mod search;
mod shrink;
mod tests;
mod walks;

use rayon::prelude::*;
use vouchsafe_model::{Model, Move, Observer, Plan, Scenario, Stop, Thoroughness, Walker};

use self::findings::Findings;
use crate::Error;
use crate::bench::Bench;
use crate::code::Code;
use crate::generate::Options;
use crate::inputs::Inputs;
use crate::script::{self, Guidance, Run};
use crate::suite::Test;

/// So many runs share one start of the runner.
const BATCH: usize = 48;
/// A made-up sequence that takes longer is taken for a hang, until its written test says otherwise.
const SEARCH_MILLISECONDS: u64 = 2000;

/// How far a goal is met by tests that pass.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Met {
    Not,
    WithFault,
    Plainly,
}

/// All that a run needs.
pub struct Lab<'a> {
    pub inputs: &'a Inputs,
    pub bench: &'a Bench,
    pub code: &'a Code,
    pub plan: &'a Plan,
    pub observer: &'a Observer<'a>,
}

pub struct Harvest {
    pub tests: Vec<Test>,
    pub runs: u64,
    /// Whether it was the budget that ended the search.
    pub is_cut_short: bool,
}

impl Met {
    fn by(moves: &[Move]) -> Self {
        if moves.iter().any(|it| it.injection.is_some()) { Self::WithFault } else { Self::Plainly }
    }
}

impl<'a> Lab<'a> {
    fn model(&self) -> &'a Model {
        &self.inputs.model
    }

    fn scenario(&self, moves: &[Move], thoroughness: Thoroughness) -> Result<Option<Scenario>, Error> {
        match self.observer.scenario(moves, thoroughness) {
            Err(stop @ Stop::Mistake(..)) => Err(self.inputs.refuse(self.observer.blame(stop, moves))),
            other => Ok(other.ok()),
        }
    }

    /// For these goals, with or without faults.
    fn watching(&self, goals: impl IntoIterator<Item = usize>, milliseconds: u64) -> Guidance {
        Guidance::new(self.model(), goals.into_iter().map(|goal| (goal, true, &self.code.goals[goal])), milliseconds)
    }

    /// One batch. A sequence of which the model specifies nothing has no run.
    fn run(
        &self,
        guidance: &Guidance,
        all: &[Vec<Move>],
        thoroughness: Thoroughness,
    ) -> Result<Vec<Option<Run>>, Error> {
        let scenarios = all.iter().map(|moves| self.scenario(moves, thoroughness)).collect::<Result<Vec<_>, _>>()?;
        let has_run = Vec::from_iter(scenarios.iter().map(Option::is_some));
        let mut runs =
            script::run(self.bench, self.model(), guidance, scenarios.into_iter().flatten().collect())?.into_iter();
        Ok(has_run.into_iter().map(|has_run| has_run.then(|| runs.next()).flatten()).collect())
    }

    /// Any number, as whole tests.
    fn run_all(&self, guidance: &Guidance, all: &[Vec<Move>]) -> Result<Vec<Option<Run>>, Error> {
        let batches = all
            .par_chunks(BATCH)
            .map(|batch| self.run(guidance, batch, Thoroughness::Full))
            .collect::<Result<Vec<_>, _>>()?;
        Ok(batches.into_iter().flatten().collect())
    }

    pub fn harvest(&self, options: &Options, say: &dyn Fn(String)) -> Result<Harvest, Error> {
        let (walker, mut findings, mut met) =
            (Walker::new(self.observer, self.plan), Findings::default(), vec![Met::Not; self.code.goals.len()]);
        let mut tests = planned::tests(self, &mut met, &mut findings)?;
        let precedents = vouchsafe_model::Precedents::new(
            self.model(),
            tests.iter().filter(|it| !it.has_fault()).map(|it| &it.scenario),
        );

        let mut search = search::Search::new(self, &walker, &precedents, met.clone(), findings, options.seed);
        let is_cut_short = search.run(options.budget, say)?;
        let search::Search { runs, discoveries, mut findings, .. } = search;
        // Some operations call a fault's functions only in states that the plan had no reason to visit.
        let mut plain = Vec::from_iter(discoveries.iter().filter(|run| Met::by(&run.scenario.moves) == Met::Plainly));
        plain.sort_by_key(|run| run.scenario.moves.len());
        let sweeps = planned::sweeps(self, &plain, &tests, &mut met, &mut findings)?;
        let found = tests::of_discoveries(self, &precedents, discoveries, &met)?;
        let walks = walks::walks(self, &walker, options.walks, &found, options.seed, &mut findings)?;
        tests.extend([sweeps, found, walks, tests::of_findings(self, findings)?].into_iter().flatten());
        Ok(Harvest { tests, runs, is_cut_short })
    }
}

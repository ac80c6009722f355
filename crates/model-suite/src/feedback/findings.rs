//! Runs in which the code contradicts the model: one short one for each apparent cause.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use vouchsafe_evidence::TestVerdict;
use vouchsafe_model::{Move, Thoroughness};

use super::shrink::Shrinker;
use super::{Lab, SEARCH_MILLISECONDS};
use crate::Error;
use crate::script::Run;

const MOST_FINDINGS: usize = 30;
/// What one may cost.
const SHRINKING: u64 = 5_000_000_000;
const MOST_SUSPECTS: usize = 120;
/// Faults that strike by the same few innermost calls are taken to be mishandled in the same place.
const TELLING_FRAMES: usize = 3;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Cause {
    Fault(usize, Vec<u64>),
    /// How it ends, in which operation, and at which line of the model.
    Check(TestVerdict, (usize, u64)),
}

#[derive(Default)]
pub struct Findings {
    /// Each with whether it shows in the state that a fault leaves.
    tried: BTreeSet<(Cause, bool)>,
    suspects: Vec<(Vec<Move>, Cause)>,
    shrunk: BTreeMap<Cause, Run>,
    pub cost: u64,
}

fn is_assertion(run: &Run) -> bool {
    run.verdict == TestVerdict::Crashes && run.last_call.1.cast_signed() > 0
}

fn symptom(run: &Run) -> Cause {
    // An assertion or a hang is the same whichever operation comes to it.
    Cause::Check(
        run.verdict,
        if is_assertion(run) || run.verdict == TestVerdict::Hangs { (0, run.last_call.1) } else { run.last_call },
    )
}

fn cause(run: &Run) -> Cause {
    run.last_strike()
        .filter(|_| run.ends_in_strike && !is_assertion(run))
        .map_or(symptom(run), |(fault, frames)| Cause::Fault(fault, frames.into_iter().take(TELLING_FRAMES).collect()))
}

impl Findings {
    pub fn suspect(&mut self, run: &Run) {
        let Some(last) = run.last_move.filter(|_| run.verdict.is_failure()) else { return };
        let key = (cause(run), run.scenario.moves[last].injection.is_some() && !run.ends_in_strike);
        if self.tried.len() < MOST_SUSPECTS && self.shrunk.len() < MOST_FINDINGS && self.tried.insert(key) {
            self.suspects.push((run.moves(last + 1, true), symptom(run)));
        }
    }

    /// Shrinks the suspects.
    pub fn examine(&mut self, lab: &Lab) -> Result<(), Error> {
        let shrink = |(moves, wanted): (Vec<Move>, Cause)| {
            let judge = |run: &Run| run.last_move.filter(|_| symptom(run) == wanted).map(|last| last + 1);
            let guidance = lab.watching([], SEARCH_MILLISECONDS);
            let mut shrinker = Shrinker {
                lab,
                guidance,
                thoroughness: Thoroughness::Full,
                precedents: None,
                judge: &judge,
                cost: 0,
                most_cost: SHRINKING,
            };
            let moves = shrinker.shrink(moves)?;
            Ok((lab.run(&shrinker.guidance, &[moves], Thoroughness::Full)?.pop().flatten(), shrinker.cost))
        };
        for (run, cost) in
            std::mem::take(&mut self.suspects).into_par_iter().map(shrink).collect::<Result<Vec<_>, Error>>()?
        {
            self.cost += cost;
            let is_shorter = |run: &Run| {
                self.shrunk.get(&cause(run)).is_none_or(|known| run.scenario.moves.len() < known.scenario.moves.len())
            };
            self.shrunk
                .extend(run.filter(|run| run.verdict.is_failure() && is_shorter(run)).map(|run| (cause(&run), run)));
        }
        Ok(())
    }

    /// The shortest first.
    pub fn into_runs(self) -> Vec<Run> {
        let mut runs = Vec::from_iter(self.shrunk.into_values());
        runs.sort_by_key(|run| run.scenario.moves.len());
        runs.truncate(MOST_FINDINGS);
        runs
    }
}

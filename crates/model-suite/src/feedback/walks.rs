//! Random walks. Damage that one call does often shows only many calls later.

use fastrand::Rng;
use vouchsafe_evidence::TestOrigin;
use vouchsafe_model::{Move, Walker};

use super::{Findings, Lab};
use crate::Error;
use crate::bench::TEST_MILLISECONDS;
use crate::script::Run;
use crate::suite::Test;

const FROM_START: usize = 200;
const FROM_DISCOVERY: usize = 40;

/// Some from the initial state, and one on from each of `found`. Of one that fails, the shrunk finding says more.
pub fn walks(
    lab: &Lab,
    walker: &Walker,
    count: usize,
    found: &[Test],
    seed: u64,
    findings: &mut Findings,
) -> Result<Vec<Test>, Error> {
    let (mut random, found) = (Rng::with_seed(seed), if count > 0 { found } else { &[] });
    let starts = (0..count)
        .map(|_| (&[][..], FROM_START))
        .chain(found.iter().map(|it| (&it.scenario.moves[..], FROM_DISCOVERY)));
    let all = starts.map(|(start, steps): (&[Move], _)| walker.even_walk(start, steps, &mut random));
    let all = all.collect::<Result<Vec<_>, _>>().map_err(|it| lab.inputs.refuse(it))?;
    let runs = lab.run_all(&lab.watching([], TEST_MILLISECONDS), &all)?;
    runs.iter().flatten().for_each(|run| findings.suspect(run));
    findings.examine(lab)?;
    let walk = |(index, run): (usize, Option<Run>)| {
        let scenario = run.filter(Run::passes)?.scenario;
        let (name, remark) = match index.checked_sub(count).map(|it| &found[it].name) {
            None => (format!("walk_{}", index + 1), format!("A random walk of {} calls.", scenario.moves.len())),
            Some(start) => {
                (format!("walk_after_{start}"), "A random walk that goes on from what feedback has found.".to_owned())
            }
        };
        Some(Test::new(name, TestOrigin::Walk, scenario, vec![remark]))
    };
    Ok(runs.into_iter().enumerate().filter_map(walk).collect())
}

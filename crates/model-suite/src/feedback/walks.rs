//! Random walks. Damage that one call does often shows only many calls later.

use fastrand::Rng;
use vouchsafe_evidence::TestOrigin;
use vouchsafe_model::Walker;

use super::{Findings, Lab};
use crate::Error;
use crate::bench::TEST_MILLISECONDS;
use crate::script::Run;
use crate::suite::Test;

const FROM_START: usize = 200;
const FROM_DISCOVERY: usize = 32;
const DETOUR: usize = 10;
const BY_WAY_OF_ALL: usize = 64;

/// Some from the initial state, and some by way of each of `found`. Of one that fails, the shrunk finding says more.
pub fn walks(
    lab: &Lab,
    walker: &Walker,
    count: usize,
    found: &[Test],
    seed: u64,
    findings: &mut Findings,
) -> Result<Vec<Test>, Error> {
    let each = if count == 0 { 0 } else { (BY_WAY_OF_ALL / found.len().max(1)).clamp(2, 8) };
    let (mut random, mut all) = (Rng::with_seed(seed), Vec::new());
    let plain = (0..count).map(|_| (&[][..], 0, FROM_START));
    // Shrinking has left the least state that reaches a branch, and in that little can go wrong.
    let by_way = found.iter().flat_map(|it| {
        (0..each).map(|turn| (&it.scenario.moves[..], if turn == 0 { 0 } else { DETOUR }, FROM_DISCOVERY))
    });
    for (start, detour, steps) in plain.chain(by_way) {
        all.push(walker.even_walk(start, detour, steps, &mut random).map_err(|it| lab.inputs.refuse(it))?);
    }
    let runs = lab.run_all(&lab.watching([], TEST_MILLISECONDS), &all)?;
    runs.iter().flatten().for_each(|run| findings.suspect(run));
    findings.examine(lab)?;
    let walk = |(index, run): (usize, Option<Run>)| {
        let scenario = run.filter(Run::passes)?.scenario;
        let (name, remark) = match index.checked_sub(count).map(|it| &found[it / each].name) {
            None => (format!("walk_{}", index + 1), format!("A random walk of {} calls.", scenario.moves.len())),
            Some(start) => (format!("walk_{start}"), "What feedback has found, among random calls.".to_owned()),
        };
        Some(Test::new(name, TestOrigin::Walk, scenario, vec![remark]))
    };
    Ok(runs.into_iter().enumerate().filter_map(walk).collect())
}

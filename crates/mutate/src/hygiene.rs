//! What each test alone accounts for, what it leaves behind, and whether it minds what ran before it.

use std::collections::{BTreeMap, BTreeSet};

use vouchsafe_c_front::Aim;
use vouchsafe_c_suite::Trial;
use vouchsafe_evidence::{Ending, TestHygiene};

use crate::mutants::Armed;
use crate::{Error, Harness};

/// Every test is run after each of this many that leave something behind.
const MOST_POLLUTERS: usize = 32;

/// `killers` has, for each mutant, up to two tests that kill it.
pub(crate) fn examine(
    harness: &dyn Harness,
    files: &[Armed],
    killers: &[Vec<usize>],
) -> Result<Vec<TestHygiene>, Error> {
    let baselines = harness.baselines();
    let blank = |it: &vouchsafe_c_suite::Baseline| TestHygiene {
        test: it.name.clone(),
        leaves: it.leaves.clone(),
        ..TestHygiene::default()
    };
    let mut tests: Vec<TestHygiene> = baselines.iter().map(blank).collect();
    for (mutant, killers) in killers.iter().enumerate() {
        if let [only] = killers[..] {
            tests[only].own_mutants.push(mutant);
        }
    }
    for file in files {
        let mut runners: BTreeMap<u32, BTreeSet<usize>> = BTreeMap::new();
        for test in harness.passing() {
            let probes = baselines[test]
                .reached
                .iter()
                .filter_map(|&it| file.schema.probes.get((it as usize).checked_sub(file.first)?));
            probes
                .filter(|it| matches!(it.aim, Aim::Line))
                .for_each(|it| _ = runners.entry(it.line).or_default().insert(test));
        }
        for (line, only) in
            runners.iter().filter_map(|(line, all)| Some((line, all.first().filter(|_| all.len() == 1)?)))
        {
            tests[*only].own_lines.entry(file.subject.home.to_string_lossy().into_owned()).or_default().push(*line);
        }
    }

    // One for each set of traces first, and then the others.
    let (mut polluters, mut seen) = (harness.passing(), BTreeSet::new());
    polluters.retain(|&test| !baselines[test].leaves.is_empty());
    polluters.sort_by_cached_key(|&test| !seen.insert(&baselines[test].leaves));
    let has_run = |test: &usize| baselines[*test].failure.is_none() || baselines[*test].microseconds > 0;
    let trial = |&polluter: &usize| {
        let others = (0..baselines.len()).filter(has_run).filter(|&test| test != polluter).collect();
        Trial { active: Vec::new(), tests: others, most_failures: usize::MAX, after: Some(polluter) }
    };
    let trials: Vec<Trial> = polluters.iter().take(MOST_POLLUTERS).map(trial).collect();
    for (trial, endings) in trials.iter().zip(harness.run(&trials)?) {
        let earlier = || baselines[trial.after.unwrap_or_default()].name.clone();
        for (&test, ending) in trial.tests.iter().zip(endings) {
            match (baselines[test].failure.is_none(), ending == Ending::Passes) {
                (true, false) => _ = tests[test].fails_after.get_or_insert_with(earlier),
                (false, true) => _ = tests[test].needs.get_or_insert_with(earlier),
                _ => {}
            }
        }
    }
    Ok(tests
        .into_iter()
        .zip(baselines)
        .filter(|(it, baseline)| baseline.failure.is_none() || it.needs.is_some())
        .map(|it| it.0)
        .collect())
}

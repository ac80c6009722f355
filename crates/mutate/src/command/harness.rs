//! Runs the tests of a command one at a time, each in the tree as the build left it.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use bstr::ByteSlice;
use vouchsafe_c_suite::{Baseline, Trial};
use vouchsafe_evidence::Ending;
use vouchsafe_run::{Finished, Limits};

use super::tree::{self, Listing};
use super::{LIMITS, Workplace, shell, tail};
use crate::{Error, Harness};

/// The file that `runtime/switch.c` shares with us, and its mark for a probe that is switched on.
pub(super) const CONTROL: &str = "control";
const ACTIVE: u8 = 4;
const TEST_LIMITS: Limits = Limits { memory_bytes: Some(8 << 30), ..LIMITS };

pub(super) struct Tests<'a> {
    workplace: &'a Workplace<'a>,
    probes: usize,
    baselines: Vec<Baseline>,
    /// A copy of the tree as it was built, and its files.
    model: PathBuf,
    listing: Listing,
}

pub(super) fn set_control(scratch: &Path, probes: usize, active: &[u32], most_passages: u64) -> Result<(), Error> {
    let mut marks = vec![0; probes];
    active.iter().for_each(|&probe| marks[probe as usize] = ACTIVE);
    let path = scratch.join(CONTROL);
    // A process that has outlived its test keeps the old one.
    let _ = std::fs::remove_file(&path);
    std::fs::write(&path, [&0u64.to_ne_bytes()[..], &most_passages.to_ne_bytes(), &marks].concat())
        .map_err(Error::at(&path))
}

impl<'a> Tests<'a> {
    pub fn survey(workplace: &'a Workplace<'a>, probes: usize) -> Result<Self, Error> {
        let command = workplace.command;
        let names = match &command.list {
            Some(list) => workplace
                .require(&shell(list))?
                .lines()
                .map(|it| it.trim().to_str_lossy().into_owned())
                .filter(|it| !it.is_empty())
                .collect(),
            None => vec![command.test.join(" ")],
        };
        let model = workplace.scratch.join("built");
        tree::copy(&workplace.copy, &model, |_| true)?;
        let mut tests = Self { workplace, probes, baselines: Vec::new(), listing: tree::list(&workplace.copy), model };
        for name in names {
            let start = Instant::now();
            let (finished, survey) = tests.execute(&name, &[], u64::MAX, TEST_LIMITS)?;
            let (microseconds, failure) =
                (start.elapsed().as_micros() as u64, (!finished.succeeded()).then(|| tail(&finished)));
            let leaves = tests.restore()?.iter().map(|file| file.display().to_string()).collect();
            tests.baselines.push(Baseline { microseconds, leaves, ..Baseline::of(name, failure, &survey, probes) });
        }
        match tests.baselines.first() {
            _ if !tests.passing().is_empty() => Ok(tests),
            Some(Baseline { name, failure: Some(reason), .. }) => {
                Err(Error::refused(format!("`{name}`"), format!("without any fault, it {reason}")))
            }
            _ => Err(Error::refused("--list", "it names no test")),
        }
    }

    fn restore(&self) -> Result<Vec<PathBuf>, Error> {
        tree::restore(&self.workplace.copy, &self.model, &self.listing)
    }

    /// Also gives what the switch has noted.
    fn execute(
        &self,
        name: &str,
        active: &[u32],
        most_passages: u64,
        limits: Limits,
    ) -> Result<(Finished, Vec<u8>), Error> {
        let Workplace { command, scratch, .. } = self.workplace;
        set_control(scratch, self.probes, active, most_passages)?;
        let words = command
            .test
            .iter()
            .map(|word| if command.list.is_some() { word.replace("{}", name) } else { word.clone() });
        let finished = self.workplace.execute(&Vec::from_iter(words), limits)?;
        Ok((finished, std::fs::read(scratch.join(CONTROL)).map_err(Error::at(scratch))?))
    }

    fn ending(&self, test: usize, active: &[u32]) -> Result<Ending, Error> {
        let baseline = &self.baselines[test];
        let wall = Duration::from_secs(3) + 5 * Duration::from_micros(baseline.microseconds);

        let (finished, survey) =
            self.execute(&baseline.name, active, baseline.most_passages(), Limits { wall, ..TEST_LIMITS })?;
        Ok(match finished.ending {
            vouchsafe_run::Ending::Exited(0) => Ending::Passes,
            vouchsafe_run::Ending::TimedOut => Ending::Hangs,
            _ if Baseline::of(String::new(), None, &survey, 0).passages > baseline.most_passages() => Ending::Hangs,
            vouchsafe_run::Ending::Exited(_) => Ending::Fails,
            vouchsafe_run::Ending::Signalled(_) => Ending::Crashes,
        })
    }

    fn run_trial(&self, trial: &Trial) -> Result<Vec<Ending>, Error> {
        let mut endings = Vec::new();
        for &test in &trial.tests {
            if endings.iter().filter(|it| **it != Ending::Passes).count() == trial.most_failures {
                break;
            }
            trial.after.map(|earlier| self.ending(earlier, &[])).transpose()?;
            endings.push(self.ending(test, &trial.active)?);
            self.restore()?;
        }
        Ok(endings)
    }
}

impl Harness for Tests<'_> {
    fn baselines(&self) -> &[Baseline] {
        &self.baselines
    }

    fn run(&self, trials: &[Trial]) -> Result<Vec<Vec<Ending>>, Error> {
        let endings = trials.iter().map(|trial| self.run_trial(trial)).collect::<Result<_, _>>()?;
        // A test that has come to fail by itself would have killed everything.
        for test in self.passing().into_iter().filter(|_| !trials.is_empty()) {
            let ending = self.ending(test, &[])?;
            self.restore()?;
            if ending != Ending::Passes {
                return Err(Error::refused(
                    format!("`{}`", self.baselines[test].name),
                    "it passed at first and now fails without any fault, so its kills mean nothing",
                ));
            }
        }
        Ok(endings)
    }
}

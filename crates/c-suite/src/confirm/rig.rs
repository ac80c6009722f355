//! A suite that is built against a source with mutants, and the runs of its tests with some of them switched on.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::Command;

use rayon::prelude::*;
use vouchsafe_evidence::Ending;
use vouchsafe_ir::{GlobalKind, Origin, Program, SWITCH};

use super::build::{Compiler, Workshop};
use super::records::{self, ENDING_RECORD, Record, SURVEY_RECORD, TRIAL_RECORD};
use super::sandboxed;
use super::sheet::Sheet;
use crate::{Error, tools};

/// So many share a runner's process.
const BATCH: usize = 48;
/// The marks and the exit status of `runtime/trials.c`.
const REACHED: u8 = 1;
const INFECTED: u8 = 2;
const HUNG: i32 = 106;

/// What a test does when no mutant is switched on.
#[derive(Clone, Debug, Default)]
pub struct Baseline {
    pub name: String,
    /// Why it does not count, if it does not pass. Empty if it is skipped.
    pub failure: Option<String>,
    /// The probes that it comes to, and those at which it would make a difference, in order.
    pub reached: Vec<u32>,
    pub infected: Vec<u32>,
    /// How often it passes any probe.
    pub passages: u64,
    pub microseconds: u64,
    /// The variables or files that it leaves changed.
    pub leaves: Vec<String>,
}

/// Some tests under some probes. Tests are indices of baselines.
#[derive(Clone, Debug, Default)]
pub struct Trial {
    pub active: Vec<u32>,
    pub tests: Vec<usize>,
    /// It stops when this many have not passed.
    pub most_failures: usize,
    /// A test that runs before each of the others, and whose traces stay.
    pub after: Option<usize>,
}

impl Baseline {
    /// `survey` is two counts, and then a mark for each probe.
    pub fn of(name: String, failure: Option<String>, survey: &[u8], probes: usize) -> Self {
        let count =
            |at| survey.get(at..).and_then(|rest| rest.first_chunk()).map_or(0, |bytes| u64::from_ne_bytes(*bytes));
        let marked = |mark: u8| {
            (0..).zip(survey.iter().skip(16).take(probes)).filter(|it| it.1 & mark != 0).map(|it| it.0).collect()
        };
        let (reached, infected) = (marked(REACHED), marked(INFECTED));
        Self { name, failure, reached, infected, passages: count(0), microseconds: count(8), leaves: Vec::new() }
    }

    /// A mutant hangs if it passes this many probes. That is some 30 ms, and no load on the machine changes it.
    pub fn most_passages(&self) -> u64 {
        (1000 * self.passages).max(1 << 25)
    }
}

pub struct Rig {
    pub baselines: Vec<Baseline>,
    program: PathBuf,
    /// What every plan starts with.
    head: Vec<u32>,
}

/// The source's variables that a test can change: each one's name, distance from the switch, and size.
fn variables(binary: &PathBuf, program: &Program) -> Result<Vec<(String, [u32; 2])>, Error> {
    let mut command = Command::new("llvm-nm-22");
    command.args(["--defined-only", "--print-size", "--radix=d"]).arg(binary);
    let listing = String::from_utf8_lossy(&tools::output(command)?).into_owned();
    let symbols = listing.lines().filter_map(|line| {
        let [address, size, kind, name] = <[&str; 4]>::try_from(Vec::from_iter(line.split(' '))).ok()?;
        Some((name, kind, address.parse::<i64>().ok()?, size.parse::<u32>().ok()?))
    });
    let symbols: Vec<_> = symbols.collect();
    let origin = symbols.iter().find(|it| it.0 == SWITCH).map_or(0, |it| it.2);
    let own = program
        .globals
        .values()
        .filter(|it| !it.is_const && it.origin != Origin::System && it.kind != GlobalKind::Literal);
    let names: BTreeSet<&str> = own.map(|global| global.name.as_str()).collect();
    let is_function = |name: &str| program.functions.values().any(|it| it.name == name);
    // That of a function's own is `function.name`.
    let is_own = |symbol: &str| match Vec::from_iter(symbol.split('.'))[..] {
        [function, name, ..] if is_function(function) => names.contains(name),
        _ => names.contains(symbol),
    };
    let data = symbols.iter().filter(|&&(name, kind, ..)| "bBdD".contains(kind) && is_own(name));
    Ok(data.map(|&(name, _, address, size)| (name.to_owned(), [(address - origin) as u32, size])).collect())
}

impl Rig {
    /// With a `watched` program, it also learns which of its variables each test changes.
    pub(super) fn new(
        workshop: &Workshop,
        mut sheet: Sheet,
        source: &[u8],
        probes: usize,
        watched: Option<&Program>,
    ) -> Result<Self, Error> {
        workshop.substitute(source)?;
        workshop.build(Compiler::Switched, &mut sheet)?;
        let program = workshop.program(Compiler::Switched);
        let variables = watched.map(|it| variables(&program, it)).transpose()?.unwrap_or_default();
        let head = [probes as u32, variables.len() as u32].into_iter().chain(variables.iter().flat_map(|it| it.1));
        let mut rig = Self { baselines: Vec::new(), program, head: head.collect() };
        let (output, mut survey) = (rig.follow(&[])?, &[][..]);
        for record in records::all(&output) {
            if record.kind == SURVEY_RECORD {
                survey = record.payload;
            } else if record.kind == ENDING_RECORD {
                let name = sheet
                    .entry_at(record.line)
                    .map_or(format!("line {}", record.line), |it| sheet.entries[it].name.clone());
                let failure = match records::ending(&record, Default::default(), &sheet) {
                    records::Ending::Passed(_) => None,
                    records::Ending::Skipped => Some(String::new()),
                    records::Ending::Failed(message) | records::Ending::Faulted(message) => Some(message),
                };
                let changed = variables.iter().zip(survey.iter().skip(16 + probes)).filter(|it| *it.1 != 0);
                let leaves = changed.map(|((name, _), _)| name.clone()).collect();
                rig.baselines.push(Baseline { leaves, ..Baseline::of(name, failure, survey, probes) });
            }
        }
        let broken =
            sheet.rejected.iter().map(|(&index, reason)| (sheet.entries[index].name.clone(), Some(reason.clone())));
        rig.baselines.extend(broken.map(|(name, failure)| Baseline { name, failure, ..Baseline::default() }));
        Ok(rig)
    }

    fn follow(&self, trials: &[Trial]) -> Result<Vec<u8>, Error> {
        let mut plan = [&self.head[..], &[trials.len() as u32]].concat();
        for Trial { active, tests, most_failures, after } in trials {
            plan.push(active.len() as u32);
            plan.extend(active);
            plan.extend(
                [*most_failures, after.unwrap_or(usize::MAX), tests.len()].map(|it| it.min(u32::MAX as usize) as u32),
            );
            for &test in tests {
                let baseline = &self.baselines[test];
                let limits = [baseline.most_passages() >> 10, 250 + baseline.microseconds / 100];
                plan.extend([test as u64].into_iter().chain(limits).map(|it| it.min(u32::MAX.into()) as u32));
            }
        }
        sandboxed::run(&self.program, Compiler::Switched, &Vec::from_iter(plan.into_iter().flat_map(u32::to_ne_bytes)))
    }

    /// For each trial, how its tests ended, as far as it went.
    pub fn run(&self, trials: &[Trial]) -> Result<Vec<Vec<Ending>>, Error> {
        let batches: Result<Vec<_>, Error> =
            trials.par_chunks(BATCH).with_max_len(1).map(|batch| self.run_batch(batch)).collect();
        Ok(batches?.concat())
    }

    fn run_batch(&self, trials: &[Trial]) -> Result<Vec<Vec<Ending>>, Error> {
        let (mut all, mut endings) = (Vec::new(), Vec::new());
        for record in records::all(&self.follow(trials)?) {
            match record.kind {
                ENDING_RECORD => endings.push(ending(&record)),
                TRIAL_RECORD => all.push(std::mem::take(&mut endings)),
                _ => break,
            }
        }
        if all.len() < trials.len() {
            // The runner has used up its own time, or a mutant has written over its records.
            if all.is_empty() {
                return Err(Error::Sandbox("the runner ended before its first trial did".to_owned()));
            }
            all.extend(self.run_batch(&trials[all.len()..])?);
        }
        Ok(all)
    }
}

fn ending(record: &Record) -> Ending {
    use std::os::unix::process::ExitStatusExt;
    match (record.status.code(), record.status.signal()) {
        (Some(records::PASSED), _) => Ending::Passes,
        (Some(HUNG), _) | (_, Some(libc::SIGPROF | libc::SIGALRM | libc::SIGXCPU)) => Ending::Hangs,
        (Some(_), _) => Ending::Fails,
        _ => Ending::Crashes,
    }
}

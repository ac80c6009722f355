//! Builds and runs a draft natively, to learn what its tests really do.

mod build;
mod profile;
mod records;
mod rig;
mod sandboxed;
mod sheet;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use bstr::ByteSlice;
use serde_json::Value;

use vouchsafe_evidence::LlvmCov;
use vouchsafe_ir::{FunctionId, Program};

use self::build::{Compiler, GCC_VERSION, Inherited, Workshop};
use self::profile::Counts;
pub use self::profile::Profile;
use self::records::{Ending, Run};
pub use self::rig::{Baseline, Rig, Trial};
use self::sheet::Sheet;
use crate::chunks::{Chunk, Grain};
use crate::merge::{self, Renamed};
use crate::{Draft, Error, Suite, Test, tools};

pub const PROFDATA: &str = "llvm-profdata-22";
pub const COV: &str = "llvm-cov-22";

/// The profile counters of each function that ran.
pub type Counters = BTreeMap<FunctionId, Vec<u64>>;

#[derive(Clone, Debug)]
pub enum Outcome {
    Passed {
        counters: Counters,
    },
    Failed {
        compiler: &'static str,
        message: String,
    },
    /// An `#if` leaves it out, or it tells Unity to ignore it.
    Skipped,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reproduction {
    /// It ended in a sanitizer's report, a failed assertion, a crash, or a function that never returns.
    Reproduced {
        report: String,
    },
    NotReproduced {
        reason: String,
    },
}

/// What really happened, in the order of the draft's tests and findings.
pub struct Confirmation {
    pub tests: Vec<Outcome>,
    pub findings: Vec<Reproduction>,
    /// Why the tests did not run under gcc, if they did not: it is missing, or it rejects the source itself.
    pub gcc_skipped: Option<String>,
    has_functions: bool,
    profile: Profile,
    /// Of each test that passed.
    counts: Vec<Option<Counts>>,
    source: PathBuf,
    bench: Bench,
}

/// Tests that are ready to be built.
pub struct Bench {
    workshop: Workshop,
    sheet: Sheet,
}

impl Bench {
    /// The tests on disk and the draft's tables.
    pub fn of(draft: &Draft, suite: &Suite) -> Result<Self, Error> {
        with_stored(draft, suite, Ok)
    }

    /// Builds them against `source` in the place of the real one, and runs each. An earlier rig is then void.
    /// With a `watched` program, it also learns which of its variables each test changes.
    pub fn rig(&self, source: &[u8], probes: usize, watched: Option<&Program>) -> Result<Rig, Error> {
        Rig::new(&self.workshop, self.sheet.clone(), source, probes, watched)
    }
}

impl Confirmation {
    /// Its tests, without the findings.
    pub fn bench(&self) -> &Bench {
        &self.bench
    }
}

/// What the tests of a suite do with the source as it is now.
pub struct Rerun {
    /// Of the tests in the order of [`Suite::tests`], and then of the tables' rows.
    pub confirmation: Confirmation,
    /// The failures of tests that a macro of the user's makes, each with its line.
    pub strays: Vec<(usize, String)>,
}

pub fn confirm(draft: &Draft) -> Result<Confirmation, Error> {
    let (workshop, mut sheet) = (Workshop::prepare(draft, &Inherited::default())?, Sheet::default());
    sheet.add(workshop.layout.tests_head().as_bytes());
    draft.tests.iter().for_each(|test| sheet.add_test(test));
    Ok(build_and_compare(draft, Bench { workshop, sheet })?.confirmation)
}

/// Runs the tests on disk and the draft's tables, with the stubs that the source needs now.
pub fn rerun(draft: &Draft, suite: &Suite) -> Result<Rerun, Error> {
    with_stored(draft, suite, |bench| build_and_compare(draft, bench))
}

fn with_stored<T>(draft: &Draft, suite: &Suite, use_it: impl Fn(Bench) -> Result<T, Error>) -> Result<T, Error> {
    let old = suite.layout();
    let tests = suite.old_file(&old.tests(), Grain::Declaration)?;
    let attempt = |inherited: &Inherited| {
        let (workshop, mut sheet) = (Workshop::prepare(draft, inherited)?, Sheet::default());
        let [from, to] = [&old, &workshop.layout].map(|layout| format!("#include \"{}\"", layout.source));
        for chunk in tests.chunks.iter().map(|old| &old.chunk) {
            sheet.place(&Chunk { text: chunk.text.replace(&from, &to), ..chunk.clone() });
        }
        if tests.chunks.is_empty() {
            sheet.add(workshop.layout.tests_head().as_bytes());
        }
        draft.tables.rows.iter().for_each(|row| sheet.add_test(&row.test));
        use_it(Bench { workshop, sheet })
    };
    let mut inherited = Inherited {
        stubs: suite.old_file(&old.stubs(), Grain::Paragraph)?,
        tests: tests.chunks.iter().map(|old| old.chunk.text.as_slice()).collect(),
        dir: Some(suite.dir()),
    };
    attempt(&inherited)
        .or_else(|error| {
            // A stub that only old tests need may name a type that is gone.
            let before = inherited.stubs.chunks.len();
            inherited.stubs.chunks.retain(|old| old.is_users);
            let is_worth_it = matches!(error, Error::Scaffolding { .. }) && inherited.stubs.chunks.len() < before;
            if is_worth_it { attempt(&inherited) } else { Err(error) }
        })
        .map_err(|error| match error {
            Error::Scaffolding { compiler, message } => suite
                .folder
                .refuse(&old.tests(), format!("outside its tests, it does not build under {compiler}:\n{message}")),
            other => other,
        })
}

fn build_and_compare(draft: &Draft, bench: Bench) -> Result<Rerun, Error> {
    let (workshop, tests) = (&bench.workshop, bench.sheet.clone());
    let (count, mut with_findings) = (tests.entries.len(), tests.clone());
    draft.findings.iter().enumerate().for_each(|finding| with_findings.add_test(&apart(finding)));

    let (clang, gcc) = std::thread::scope(|scope| {
        let gcc = scope.spawn(|| under_gcc(workshop, tests));
        (build_and_run(workshop, Compiler::Clang, with_findings), gcc.join())
    });
    let mut clang = clang?;
    let gcc = gcc.unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;

    let profile = Profile::parse(clang.profile, draft.program, &workshop.layout.tests())?;
    let findings = clang.endings.split_off(count).into_iter().map(reproduction).collect();
    let (mut tests, mut counts) = (Vec::new(), Vec::new());
    for (index, ending) in clang.endings.into_iter().enumerate() {
        let failed = |compiler: Compiler, message| (Outcome::Failed { compiler: compiler.command(), message }, None);
        let (outcome, counted) = match (ending, gcc.as_ref().map(|run| &run.endings[index])) {
            (Ending::Failed(message) | Ending::Faulted(message), _) => failed(Compiler::Clang, message),
            (_, Ok(Ending::Failed(message) | Ending::Faulted(message))) => failed(Compiler::Gcc, message.clone()),
            (Ending::Skipped, _) => (Outcome::Skipped, None),
            (Ending::Passed(counted), _) => {
                (Outcome::Passed { counters: profile.by_function(&counted) }, Some(counted))
            }
        };
        tests.push(outcome);
        counts.push(counted);
    }
    let source = draft.source.canonicalize().map_err(Error::at(draft.source))?;

    let has_functions = draft.program.own_functions().next().is_some();
    let confirmation =
        Confirmation { tests, findings, gcc_skipped: gcc.err(), has_functions, profile, counts, source, bench };
    Ok(Rerun { confirmation, strays: clang.strays })
}

/// A finding under a name that no test has, since here they share a file.
fn apart((index, finding): (usize, &Test)) -> Test {
    let name = format!("vs_finding_{index}");
    Test { text: merge::with_names(finding, &Renamed::from([(finding.name.clone(), name.clone())])), name }
}

fn build_and_run(workshop: &Workshop, compiler: Compiler, mut sheet: Sheet) -> Result<Run, Error> {
    workshop.build(compiler, &mut sheet)?;
    Ok(records::read(&sandboxed::run(&workshop.program(compiler), compiler, &[])?, &sheet))
}

/// The inner error says why gcc has nothing to say about these tests.
fn under_gcc(workshop: &Workshop, tests: Sheet) -> Result<Result<Run, String>, Error> {
    if GCC_VERSION.is_none() {
        return Ok(Err("gcc is not installed".to_owned()));
    }
    match build_and_run(workshop, Compiler::Gcc, tests) {
        Err(error @ Error::Scaffolding { .. }) => match workshop.objection_to_source(Compiler::Gcc)? {
            Some(objection) => Ok(Err(format!("gcc cannot compile the source: {objection}"))),
            None => Err(error),
        },
        run => run.map(Ok),
    }
}

fn reproduction(ending: Ending) -> Reproduction {
    match ending {
        Ending::Faulted(report) => Reproduction::Reproduced { report },
        Ending::Failed(reason) => Reproduction::NotReproduced { reason },
        Ending::Passed(_) | Ending::Skipped => Reproduction::NotReproduced { reason: "it ran to its end".to_owned() },
    }
}

/// What llvm-cov says after a run of just the tests that are marked as kept. Tests that failed never count.
pub fn llvm_cov(runs: &[(&Confirmation, &[bool])]) -> Result<LlvmCov, Error> {
    // llvm-cov refuses an object without any instrumented function.
    let Some((first, _)) = runs.first().filter(|(first, _)| first.has_functions) else { return Ok(LlvmCov::default()) };
    let merged = first.bench.workshop.folder(Compiler::Clang).join("kept.profdata");
    let mut merge = Command::new(PROFDATA);
    merge.args(["merge", "--num-threads=1", "-o"]).arg(&merged);
    for (run, kept) in runs {
        let counts = run.counts.iter().zip(*kept).filter_map(|(counts, &kept)| counts.as_ref().filter(|_| kept));
        let raw = run.bench.workshop.folder(Compiler::Clang).join("kept.profraw");
        std::fs::write(&raw, run.profile.after(counts)).map_err(Error::at(&raw))?;
        merge.arg(raw);
    }
    tools::output(merge)?;
    let mut export = Command::new(COV);
    export
        .args(["export", "--summary-only", "--num-threads=1", "--instr-profile"])
        .args([merged, first.bench.workshop.object(Compiler::Clang)]);
    summary(&tools::output(export)?, &first.source)
        .ok_or_else(|| Error::Tool { tool: COV.to_owned(), complaint: "gave no summary that can be read".to_owned() })
}

fn summary(export: &[u8], source: &Path) -> Option<LlvmCov> {
    let export: Value = serde_json::from_slice(export).ok()?;
    let is_source = |file: &&Value| {
        file["filename"].as_str().is_some_and(|name| Path::new(name).canonicalize().is_ok_and(|path| path == source))
    };
    // A file without functions is not listed.
    let Some(file) = export["data"][0]["files"].as_array()?.iter().find(is_source) else {
        return Some(LlvmCov::default());
    };
    let number = |kind: &str, field: &str| file["summary"][kind][field].as_u64();
    Some(LlvmCov {
        branches: number("branches", "count")?,
        branches_covered: number("branches", "covered")?,
        conditions: number("mcdc", "count")?,
        conditions_covered: number("mcdc", "covered")?,
    })
}

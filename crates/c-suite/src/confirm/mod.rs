//! Builds and runs a draft natively, to learn what its tests really do.

mod build;
mod profile;
mod records;
mod sandboxed;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;
use vouchsafe_evidence::LlvmCov;
use vouchsafe_ir::FunctionId;

use self::build::{Compiler, Workshop};
use self::profile::{Counts, Profile};
use self::records::{Ending, Run};
use crate::merge::{self, Renamed};
use crate::{Draft, Error, Test, tools};

const PROFDATA: &str = "llvm-profdata-22";
const COV: &str = "llvm-cov-22";

/// The profile counters of each function that ran.
pub type Counters = BTreeMap<FunctionId, Vec<u64>>;

#[derive(Clone, Debug)]
pub enum Outcome {
    Passed { counters: Counters },
    Failed { compiler: &'static str, message: String },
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
    object: PathBuf,
    scratch: TempDir,
}

pub fn confirm(draft: &Draft) -> Result<Confirmation, Error> {
    let scratch = tempfile::Builder::new().prefix("vouchsafe-").tempdir().map_err(Error::at(&std::env::temp_dir()))?;
    let workshop = Workshop::prepare(draft, scratch.path())?;
    let with_findings: Vec<Test> =
        draft.tests.iter().cloned().chain(draft.findings.iter().enumerate().map(apart)).collect();

    let (clang, gcc) = std::thread::scope(|scope| {
        let gcc = scope.spawn(|| under_gcc(&workshop, &draft.tests));
        (build_and_run(&workshop, Compiler::Clang, &with_findings), gcc.join())
    });
    let mut clang = clang?;
    let gcc = gcc.unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;

    let profile = Profile::parse(clang.profile, draft.program, &workshop.layout.tests())?;
    let findings = clang.endings.split_off(draft.tests.len()).into_iter().map(reproduction).collect();
    let (mut tests, mut counts) = (Vec::new(), Vec::new());
    for (index, ending) in clang.endings.into_iter().enumerate() {
        let failed = |compiler: Compiler, message| (Outcome::Failed { compiler: compiler.command(), message }, None);
        let (outcome, counted) = match (ending, gcc.as_ref().map(|run| &run.endings[index])) {
            (Ending::Failed(message) | Ending::Faulted(message), _) => failed(Compiler::Clang, message),
            (_, Ok(Ending::Failed(message) | Ending::Faulted(message))) => failed(Compiler::Gcc, message.clone()),
            (Ending::Passed(counted), _) => {
                (Outcome::Passed { counters: profile.by_function(&counted) }, Some(counted))
            }
        };
        tests.push(outcome);
        counts.push(counted);
    }
    let source = draft.source.canonicalize().map_err(Error::at(draft.source))?;
    let object = workshop.object(Compiler::Clang);
    let has_functions = draft.program.own_functions().next().is_some();
    Ok(Confirmation {
        tests,
        findings,
        gcc_skipped: gcc.err(),
        has_functions,
        profile,
        counts,
        source,
        object,
        scratch,
    })
}

/// A finding under a name that no test has, since here they share a file.
fn apart((index, finding): (usize, &Test)) -> Test {
    let name = format!("vs_finding_{index}");
    Test { text: merge::with_names(finding, &Renamed::from([(finding.name.clone(), name.clone())])), name }
}

fn build_and_run(workshop: &Workshop, compiler: Compiler, tests: &[Test]) -> Result<Run, Error> {
    let build = workshop.build(compiler, tests)?;
    let records = sandboxed::run(&build.program, compiler)?;
    Ok(records::read(&records, &build, tests))
}

/// The inner error says why gcc has nothing to say about these tests.
fn under_gcc(workshop: &Workshop, tests: &[Test]) -> Result<Result<Run, String>, Error> {
    if !tools::is_installed(Compiler::Gcc.command()) {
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
        Ending::Passed(_) => Reproduction::NotReproduced { reason: "it ran to its end".to_owned() },
    }
}

impl Confirmation {
    /// What llvm-cov says after a run of just the tests for which `kept` is true. Tests that failed never count.
    pub fn llvm_cov(&self, kept: &[bool]) -> Result<LlvmCov, Error> {
        // llvm-cov refuses an object without any instrumented function.
        if !self.has_functions {
            return Ok(LlvmCov::default());
        }
        let counts = self.counts.iter().zip(kept).filter_map(|(counts, &kept)| counts.as_ref().filter(|_| kept));
        let dir = tempfile::tempdir_in(&self.scratch).map_err(Error::at(self.scratch.path()))?;
        let (raw, merged) = (dir.path().join("kept.profraw"), dir.path().join("kept.profdata"));
        std::fs::write(&raw, self.profile.after(counts)).map_err(Error::at(&raw))?;

        let mut merge = Command::new(PROFDATA);
        merge.args(["merge", "--num-threads=1", "-o"]).args([&merged, &raw]);
        tools::output(merge)?;
        let mut export = Command::new(COV);
        export.args(["export", "--summary-only", "--num-threads=1", "--instr-profile"]).args([&merged, &self.object]);
        summary(&tools::output(export)?, &self.source).ok_or_else(|| Error::Tool {
            tool: COV.to_owned(),
            complaint: "gave no summary that can be read".to_owned(),
        })
    }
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

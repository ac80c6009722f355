//! `gen` and `init`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use vouchsafe_engine::{Options, Settings};
use vouchsafe_project::{Done, Outcome, Runner};
use vouchsafe_report::counted;

use crate::arguments::{Gate, Gen, Jobs};
use crate::progress::Bar;
use crate::summary::{FileSummary, ProjectSummary};
use crate::target::{self, Target};
use crate::{complain, judge, launcher, print};

pub fn init(database: Option<PathBuf>) -> anyhow::Result<()> {
    let (database, files) = vouchsafe_project::init(database)?;
    print(format!(
        "Wrote vouchsafe.toml for the {} of {}.\n\n\
         Measure the tests that you have:  vouchsafe cover -- COMMAND\n\
         Write the rest:                   vouchsafe gen\n",
        counted(files, "C file"),
        database.display()
    ));
    Ok(())
}

/// Does something to a project, with a progress bar.
pub fn with_runner<T>(out: &Path, jobs: Jobs, work: impl FnOnce(&Runner) -> T) -> anyhow::Result<T> {
    Ok(work(&Runner { out, jobs: jobs.count(), launcher: &launcher(&["worker"])?, watcher: &Bar::new() }))
}

/// Says why files failed. With any that did, the run is a failure.
pub fn conclude(done: &Done, gate: Gate) -> ExitCode {
    let mut failed = 0;
    for file in &done.files {
        if let Outcome::Failed(reason) = &file.outcome {
            let name = file.source.display().to_string();
            complain(&if reason.starts_with(&name) { reason.clone() } else { format!("{name}: {reason}") });
            failed += 1;
        }
    }
    let verdict = judge(gate, done.generated().map(|(_, generated)| &generated.results), &[]);
    if failed == 0 {
        return verdict;
    }
    complain(&format!("{} failed; the others are done", counted(failed, "file")));
    ExitCode::FAILURE
}

pub fn generate(arguments: Gen) -> anyhow::Result<ExitCode> {
    let config = target::project_config(&arguments.files, &arguments.subject)?;
    let stated = config.clone().unwrap_or_default().settings();
    let settings = Settings {
        budget: arguments.budget.unwrap_or(stated.budget),
        seed: arguments.seed.unwrap_or(stated.seed),
        isolate: arguments.isolate.map(Into::into).unwrap_or(stated.isolate),
        criterion: arguments.mcdc.map(Into::into).unwrap_or(stated.criterion),
        strength: arguments.goals.map(Into::into).or(stated.strength),
        through_api: arguments.through_api || stated.through_api,
        search_only: arguments.search_only,
        all_findings: arguments.all_findings,
    };
    let functions = arguments.subject.functions.clone();
    match target::target(arguments.files, arguments.subject, config, settings)? {
        Target::File(options) => {
            let options = Options { jobs: arguments.jobs.count(), is_fresh: arguments.fresh, ..options };
            let generated = vouchsafe_engine::generate(&options, &Bar::new())?;
            print(FileSummary { options: &options, generated: &generated });
            Ok(judge(arguments.gate, [&generated.results], &[]))
        }
        Target::Project { mut request, out } => {
            request.exclude.extend(arguments.exclude);
            let done =
                with_runner(&out, arguments.jobs, |runner| runner.generate(request, &functions, arguments.fresh))??;
            print(ProjectSummary { out: &out, done: &done });
            Ok(conclude(&done, arguments.gate))
        }
    }
}

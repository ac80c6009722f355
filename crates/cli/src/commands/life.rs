//! `check` and `update`.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::bail;
use vouchsafe_engine::{Accept, Checked, Options};
use vouchsafe_evidence::Author;
use vouchsafe_project::{Done, FileOutcome, Index, Outcome};
use vouchsafe_report::counted;

use super::generate::{conclude, with_runner};
use crate::arguments::{Check, Jobs, Update};
use crate::progress::Bar;
use crate::summary::{UpdateSummary, failure, quoted};
use crate::{TESTS_FAIL, complain, print, target};

/// For each suite, how its tests did or why they could not run.
fn run_tests(dir: &Path, jobs: Jobs) -> anyhow::Result<BTreeMap<PathBuf, Result<Checked, String>>> {
    match Index::read(dir)? {
        Some(index) => with_runner(dir, jobs, |runner| runner.check(&index)),
        None => Ok(BTreeMap::from([(dir.to_owned(), Ok(vouchsafe_engine::check(dir)?))])),
    }
}

pub fn check(Check { dir, jobs }: Check) -> anyhow::Result<ExitCode> {
    let dir = target::folder(dir)?;
    let (mut passed, mut failed, mut generated, mut broken) = (0, 0, 0, 0);
    for (suite, checked) in run_tests(&dir, jobs)? {
        match checked {
            Ok(Checked { passed: more, failures }) => {
                failures.iter().for_each(|it| print(format!("{}\n", failure(&suite, it))));
                generated += failures.iter().filter(|it| it.author == Author::Generated).count();
                (passed, failed) = (passed + more, failed + failures.len());
            }
            Err(reason) => {
                complain(&format!("{}: {reason}", suite.display()));
                broken += 1;
            }
        }
    }
    let not_run = if broken == 0 { String::new() } else { format!("; {} could not be run", counted(broken, "suite")) };
    print(format!("{passed} passed, {failed} failed{not_run}\n"));
    if generated > 0 {
        print(format!(
            "If the new behaviour is right, accept it with: vouchsafe update {} [--test NAME]\n",
            quoted(&dir)
        ));
    }
    Ok(match () {
        () if broken > 0 => ExitCode::FAILURE,
        () if failed > 0 => ExitCode::from(TESTS_FAIL),
        () => ExitCode::SUCCESS,
    })
}

/// For each suite, the changes that the user says yes to.
fn ask(dir: &Path, jobs: Jobs) -> anyhow::Result<BTreeMap<PathBuf, Vec<String>>> {
    let mut accepted: BTreeMap<PathBuf, Vec<String>> = BTreeMap::new();
    for (suite, checked) in run_tests(dir, jobs)? {
        for change in checked.into_iter().flat_map(|it| it.failures).filter(|it| it.author == Author::Generated) {
            print(format!("{}Accept? [y/N] ", failure(&suite, &change)));
            std::io::stdout().flush()?;
            let answer = std::io::stdin().lines().next().transpose()?.unwrap_or_default();
            print("\n");
            accepted
                .entry(suite.clone())
                .or_default()
                .extend(answer.trim_start().starts_with(['y', 'Y']).then_some(change.test));
        }
    }
    Ok(accepted)
}

pub fn update(arguments: Update) -> anyhow::Result<ExitCode> {
    let (dir, jobs, rewrites_comments) = (target::folder(arguments.dir)?, arguments.jobs, arguments.comments);
    let index = Index::read(&dir)?;
    for name in &arguments.tests {
        let suites = index.as_ref().map_or_else(|| vec![dir.clone()], |index| index.current(&dir));
        if super::review::suites_with(name, &suites)?.is_empty() {
            bail!("{}: no test is named `{name}`", dir.display());
        }
    }
    let answers = arguments.interactive.then(|| ask(&dir, jobs)).transpose()?;
    let accept = |suite: &Path| match &answers {
        Some(answers) => Accept::Named(answers.get(suite).cloned().unwrap_or_default()),
        None if arguments.tests.is_empty() && !arguments.accept_none => Accept::All,
        None => Accept::Named(arguments.tests.clone()),
    };
    let done = match index {
        Some(index) => with_runner(&dir, jobs, |runner| runner.update(index, &accept, rewrites_comments))??,
        None => {
            let options = Options {
                accept: accept(&dir),
                jobs: jobs.count(),
                rewrites_comments,
                ..vouchsafe_engine::options_of(&dir)?
            };
            let outcome = Outcome::Generated(Box::new(vouchsafe_engine::generate(&options, &Bar::new())?));
            Done { files: vec![FileOutcome { source: options.source, suite: dir, outcome }], ..Done::default() }
        }
    };
    print(UpdateSummary(&done));
    let has_failures = done.generated().any(|(_, generated)| !generated.results.failures.is_empty());
    let status = conclude(&done, arguments.gate);
    Ok(if has_failures && status == ExitCode::SUCCESS { ExitCode::from(TESTS_FAIL) } else { status })
}

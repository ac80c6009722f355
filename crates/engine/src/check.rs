//! Runs a suite against the source as it is now, and changes nothing.

use std::path::Path;

use serde::{Deserialize, Serialize};
use vouchsafe_c_suite::{Draft, Outcome, Rerun, Style, Suite};
use vouchsafe_evidence::{Author, Failure};
use vouchsafe_ir::Program;

use crate::Error;
use crate::past::Past;
use crate::tables::{self, Tabulated};

#[derive(Default, Serialize, Deserialize)]
pub struct Checked {
    pub passed: usize,
    pub failures: Vec<Failure>,
}

/// The tests on disk as they ran.
pub(crate) struct Trial {
    pub rerun: Rerun,
    /// For each test and then each row of a table, how it failed if it did.
    pub failures: Vec<Option<Failure>>,
    /// Of tests that the user's macros make.
    pub other_failures: Vec<Failure>,
}

pub(crate) fn try_out(draft: &Draft, suite: &Suite, past: &Past, tabulated: &Tabulated) -> Result<Trial, Error> {
    let rerun = vouchsafe_c_suite::rerun(draft, suite)?;
    let failure = |test: &str, file: &str, line: usize, author, requirements| {
        let (test, file, line) = (test.to_owned(), file.to_owned(), line as u32);
        Failure { test, file, line, author, message: String::new(), requirements }
    };
    let stored = past.tests.iter().map(|test| {
        let author = if test.is_users { Author::User } else { Author::Generated };
        failure(
            &test.name,
            &suite.test_file(),
            test.line,
            author,
            past.approvals.requirements(&test.name, &test.digest),
        )
    });
    let rows = tabulated.tables.rows.iter().zip(&tabulated.subjects);
    let rows =
        rows.map(|(row, subject)| failure(&row.test.name, &row.file, row.line, Author::Table, subject.1.clone()));
    let failed = |(failure, outcome): (Failure, &Outcome)| match outcome {
        Outcome::Failed { compiler: "gcc", message } => {
            Some(Failure { message: format!("{message} (under gcc -O2)"), ..failure })
        }
        Outcome::Failed { message, .. } => Some(Failure { message: message.clone(), ..failure }),
        _ => None,
    };
    let failures = stored.chain(rows).zip(&rerun.confirmation.tests).map(failed).collect();
    let stray = |(line, message): &(usize, String)| Failure {
        message: message.clone(),
        ..failure(&format!("line {line}"), &suite.test_file(), *line, Author::User, Vec::new())
    };
    Ok(Trial { other_failures: rerun.strays.iter().map(stray).collect(), failures, rerun })
}

pub(crate) fn empty_draft<'a>(
    (source, flags): (&'a Path, &'a [String]),
    program: &'a Program,
    style: &'a Style,
    tabulated: &'a Tabulated,
) -> Draft<'a> {
    let (callbacks, tests, findings) = Default::default();
    Draft { source, flags, program, style, tables: &tabulated.tables, callbacks, tests, findings }
}

pub fn check(dir: &Path) -> Result<Checked, Error> {
    if crate::ctrl::is_suite(dir) {
        return crate::threads(1)?.install(|| crate::ctrl::check(dir));
    }
    let past = Past::of(Suite::open_existing(dir)?, dir)?;
    let Some(suite) = &past.suite else { return Ok(Checked::default()) };
    let (source, flags, style) = (suite.source(), suite.flags()?, suite.style());
    let program = vouchsafe_c_front::load(&source, &flags)?.program;
    let tabulated = tables::read(suite, dir, &program)?;
    let trial = try_out(&empty_draft((&source, &flags), &program, &style, &tabulated), suite, &past, &tabulated)?;
    let passed = trial.rerun.confirmation.tests.iter().filter(|it| matches!(it, Outcome::Passed { .. })).count();
    Ok(Checked { passed, failures: trial.failures.into_iter().flatten().chain(trial.other_failures).collect() })
}

/// Brings up to date what the suite's Makefile cannot.
pub fn refresh(dir: &Path) -> Result<(), Error> {
    let suite = Suite::open_existing(dir)?;
    let tabulated = match tables::files(dir)? {
        Some(_) => tables::read(&suite, dir, &vouchsafe_c_front::load(&suite.source(), &suite.flags()?)?.program)?,
        None => Tabulated::default(),
    };
    Ok(vouchsafe_c_suite::refresh(suite, &tabulated.tables)?)
}

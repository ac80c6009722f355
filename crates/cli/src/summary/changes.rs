//! What became of the tests that were there.

use std::fmt::{Display, Formatter, Result};
use std::path::Path;

use vouchsafe_engine::{ChangeKind, Generated};
use vouchsafe_evidence::{Author, Coverage, Failure};
use vouchsafe_project::Done;
use vouchsafe_report::counted;

use super::{list, statuses};

/// A message of the form `CHECK_EQ(x, 1); expected 1, got 2`, with each part on its own line.
fn contrasted(message: &str) -> String {
    let parts = message.rsplit_once(", got ").and_then(|(rest, actual)| Some((rest.split_once("expected ")?, actual)));
    let in_unity =
        || message.rsplit_once(" Was ").and_then(|(rest, actual)| Some((rest.split_once("Expected ")?, actual)));
    match parts.or_else(in_unity) {
        Some(((check, expected), actual)) => {
            format!("    {}\n    expected  {expected}\n    actual    {actual}\n", check.trim_end_matches([' ', ':']))
        }
        None => message.lines().map(|line| format!("    {line}\n")).collect(),
    }
}

pub fn failure(suite: &Path, Failure { test, file, line, author, message, requirements }: &Failure) -> String {
    let whose = match (author, &requirements[..]) {
        (_, [_, ..]) => format!(" (verifies {})", requirements.join(", ")),
        (Author::Generated, _) => String::new(),
        _ => " (yours)".to_owned(),
    };
    format!("{}:{line}: {test}{whose}\n{}", suite.join(file).display(), contrasted(message))
}

/// What a run did to the tests of these suites, and what is still to be done about them.
pub fn changes(f: &mut Formatter, suites: &[(&Path, &Generated)]) -> Result {
    let name = |suite: &Path, test: &str| {
        if suites.len() == 1 { test.to_owned() } else { format!("{}: {test}", suite.display()) }
    };
    let titles = [
        (ChangeKind::Accepted, "Now expect the new behaviour"),
        (ChangeKind::Removed, "Removed"),
        (ChangeKind::Added, "Added"),
    ];
    for (kind, title) in titles {
        let changes =
            suites.iter().flat_map(|&(suite, it)| it.changes.iter().flatten().map(move |change| (suite, change)));
        let lines = changes.filter(|(_, change)| change.kind == kind).map(|(suite, change)| {
            format!("{}  {}", name(suite, &change.test), change.reason.lines().next().unwrap_or_default())
                .trim_end()
                .to_owned()
        });
        list(
            f,
            title,
            &Vec::from_iter(lines),
            if kind == ChangeKind::Added { 2 * super::MOST_LISTED } else { usize::MAX },
        )?;
    }
    let void =
        suites.iter().flat_map(|&(suite, it)| it.results.void_approvals.iter().map(move |approval| (suite, approval)));
    let void: Vec<_> =
        void.map(|(suite, it)| format!("{}  {}, by {}", name(suite, &it.test), it.requirement, it.reviewer)).collect();
    list(f, "Void approvals: the test has changed or is gone; approve it again, or --withdraw", &void, usize::MAX)?;
    let failures = suites.iter().flat_map(|&(suite, it)| it.results.failures.iter().map(move |it| failure(suite, it)));
    let failures: Vec<_> = failures.map(|text| text.trim_end().replace('\n', "\n  ")).collect();
    list(f, "Failing, and counted for nothing", &failures, usize::MAX)?;
    let stale = std::collections::BTreeSet::from_iter(suites.iter().flat_map(|(_, it)| it.stale_runs.iter().cloned()));
    list(f, "Measured before a source changed; run `vouchsafe cover` again", &Vec::from_iter(stale), usize::MAX)?;
    let left_alone = suites.iter().flat_map(|(_, it)| &it.left_alone).map(|path| path.display().to_string());
    list(f, "Left as you changed them", &Vec::from_iter(left_alone), usize::MAX)
}

pub struct UpdateSummary<'a>(pub &'a Done);

impl Display for UpdateSummary<'_> {
    fn fmt(&self, f: &mut Formatter) -> Result {
        let suites: Vec<(&Path, &Generated)> =
            self.0.generated().map(|(file, it)| (file.suite.as_path(), it)).collect();
        let coverage = suites.iter().fold(Coverage::default(), |sum, (_, it)| sum + it.results.coverage);
        f.write_str(&statuses(&coverage))?;
        changes(f, &suites)?;
        super::project::remarks(f, self.0)?;
        let count =
            |kind| suites.iter().flat_map(|(_, it)| it.changes.iter().flatten()).filter(|it| it.kind == kind).count();
        let in_new_suites: usize =
            suites.iter().filter(|(_, it)| it.changes.is_none()).map(|(_, it)| it.results.tests.len()).sum();
        writeln!(
            f,
            "\n{} of {} looked at again: {} accepted, {} added, {} removed.",
            suites.iter().filter(|(_, it)| !it.was_up_to_date).count(),
            counted(suites.len(), "suite"),
            counted(count(ChangeKind::Accepted), "change"),
            counted(count(ChangeKind::Added) + in_new_suites, "test"),
            count(ChangeKind::Removed),
        )
    }
}

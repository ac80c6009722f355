//! What `gen` prints for a project.

use std::fmt::{Display, Formatter, Result};
use std::path::Path;

use vouchsafe_project::{Done, Outcome};
use vouchsafe_report::counted;

use super::{MOST_LISTED, changes::changes, finding, list, quoted, table};

pub struct ProjectSummary<'a> {
    pub out: &'a Path,
    pub done: &'a Done,
}

/// What concerns the project as a whole.
pub fn remarks(f: &mut Formatter, done: &Done) -> Result {
    let dependent = done.files.iter().filter(|file| matches!(file.outcome, Outcome::Dependent(_)));
    let paths = |paths: &mut dyn Iterator<Item = &std::path::PathBuf>| {
        Vec::from_iter(paths.map(|path| path.display().to_string()))
    };
    list(
        f,
        "Included files whose functions have no goals, as they do not compile alone",
        &paths(&mut dependent.map(|it| &it.source)),
        MOST_LISTED,
    )?;
    list(
        f,
        "Suites whose sources are gone. Copy out your own tests, tables and approvals, and then remove them",
        &paths(&mut done.orphans.iter()),
        usize::MAX,
    )?;
    list(f, "Left as you changed them, so they may lack suites", &paths(&mut done.left_alone.iter()), usize::MAX)
}

impl Display for ProjectSummary<'_> {
    fn fmt(&self, f: &mut Formatter) -> Result {
        let (done, out) = (self.done, quoted(self.out));
        let names: Vec<String> = done.generated().map(|(file, _)| file.source.display().to_string()).collect();
        let rows = done
            .generated()
            .zip(&names)
            .map(|((_, it), name)| (name.as_str(), it.results.tests.len() as u64, it.results.coverage));
        let rows: Vec<_> = rows.filter(|(.., coverage)| coverage.functions.total > 0).collect();
        table(f, "File", &rows, &Vec::from_iter(done.generated().map(|(_, it)| &it.results)))?;

        let findings = done
            .generated()
            .flat_map(|(file, it)| it.results.findings.iter().map(|it| (!it.confirmed, finding(&file.source, it))));
        let mut findings: Vec<_> = findings.collect();
        findings.sort_by_key(|(is_unconfirmed, _)| *is_unconfirmed);
        let title = format!("Findings (run them with: make -C {out} findings)");
        list(f, &title, &Vec::from_iter(findings.into_iter().map(|(_, line)| line)), MOST_LISTED)?;
        changes(f, &Vec::from_iter(done.generated().map(|(file, it)| (file.suite.as_path(), it))))?;
        remarks(f, done)?;
        writeln!(f)?;
        let dropped: usize = done.generated().map(|(_, it)| it.results.disagreements.len()).sum();
        if dropped > 0 {
            writeln!(
                f,
                "Dropped {} whose run disagreed with the search; the report lists them.",
                counted(dropped, "test")
            )?;
        }
        if !done.dropped_flags.is_empty() {
            writeln!(
                f,
                "Left out flags that clang lacks: {}",
                Vec::from_iter(done.dropped_flags.iter().cloned()).join(" ")
            )?;
        }
        if done.left_out > 0 {
            writeln!(
                f,
                "Left out {} of the build: tests, examples and the like, or not chosen.",
                counted(done.left_out, "C file")
            )?;
        }
        let (tests, unchanged) =
            (rows.iter().map(|row| row.1 as usize).sum(), done.generated().filter(|(_, it)| it.was_up_to_date).count());
        let unchanged = if unchanged == 0 { String::new() } else { format!(" ({unchanged} up to date)") };
        writeln!(
            f,
            "{} in {}{unchanged}. Run them with: make -j -C {out} check",
            counted(tests, "test"),
            counted(names.len(), "suite")
        )?;
        writeln!(f, "All the evidence:  vouchsafe report {out}")
    }
}

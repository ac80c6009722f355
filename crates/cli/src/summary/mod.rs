//! What commands print when they are done.

mod changes;
mod cover;
mod file;
mod model;
mod mutation;
mod project;

use std::fmt::{Formatter, Result};
use std::path::Path;

use vouchsafe_evidence::{Coverage, Credit, Finding, LlvmCov, Reach, Results, Share, Tally};
use vouchsafe_report::{Status, credit_name};

pub use changes::{UpdateSummary, failure};
pub use cover::CoverSummary;
pub use file::FileSummary;
pub use model::{ModelCheck, ModelSummary};
pub use mutation::MutationSummary;
pub use project::ProjectSummary;

/// Longer lists are left to the report.
const MOST_LISTED: usize = 10;

pub fn share(share: Share) -> String {
    if share.total == 0 { "-".to_owned() } else { format!("{}/{} {:>6}", share.covered, share.total, share.percent()) }
}

/// A path as one word of a command.
pub fn quoted(path: &Path) -> String {
    let path = path.to_string_lossy();
    shlex::try_quote(&path).map_or_else(|_| path.to_string(), |quoted| quoted.into_owned())
}

/// The goals of each kind by their status, and by who tests them.
pub fn statuses(coverage: &Coverage) -> String {
    let line = |(kind, tally): (&str, Tally)| match tally.total {
        0 => format!("{kind:17}none\n"),
        _ => format!("{kind:17}{}\n", Status::breakdown(&tally)),
    };
    [("Branch goals:", coverage.branches), ("Condition goals:", coverage.conditions)].map(line).concat()
        + &Some(coverage.boundaries).filter(|it| it.total > 0).map_or(String::new(), |it| line(("Boundary goals:", it)))
        + &credits(coverage)
}

/// Nothing, as long as all tests are characterisation.
pub fn credits(coverage: &Coverage) -> String {
    let Coverage { branches, conditions, .. } = coverage;
    let line = |credit: Credit| {
        format!(
            "{:37}  {:>18}  {:>18}\n",
            credit_name(credit),
            share(branches.credited(credit)),
            share(conditions.credited(credit))
        )
    };
    match branches.credited(Credit::Characterisation) == branches.tested() {
        true => String::new(),
        false => {
            format!("\n{:37}  {:>18}  {:>18}\n{}", "Tested by", "Branches", "MC/DC", Credit::ALL.map(line).concat())
        }
    }
}

/// Nothing, without a CTRL file.
fn confidence(files: &[&Results]) -> String {
    let all = || files.iter().flat_map(|it| &it.confidence);
    let (functions, tests) = (|| all().flat_map(|it| &it.functions), || all().flat_map(|it| &it.tests));
    let lines = [
        ("Functions with tests:", functions().map(|it| it.reach >= Reach::Tested).collect::<Share>()),
        ("Functions with every line covered:", functions().map(|it| it.lines.band() == 0).collect()),
        ("Tests of confidence 1:", tests().map(|it| it.confidence == 1).collect()),
        ("Tests that rest on an unsure rule:", tests().map(|it| !it.unsure_rules.is_empty()).collect()),
        ("Tests known to pass on WinCC OA:", tests().map(|it| it.confirmed).collect()),
    ];
    let lines = lines.map(|(name, it)| format!("{name:35}{:>20}\n", share(it))).concat();
    if all().next().is_some() { format!("\n{lines}") } else { String::new() }
}

fn list(f: &mut Formatter, title: &str, lines: &[String], most: usize) -> Result {
    if !lines.is_empty() {
        writeln!(f, "\n{title}")?;
    }
    lines.iter().take(most).try_for_each(|line| writeln!(f, "  {line}"))?;
    if lines.len() > most { writeln!(f, "  and {} more in the report", lines.len() - most) } else { Ok(()) }
}

/// A table of things with their tests and their coverage. It ends in what llvm-cov says of them all, if they are C.
fn table(f: &mut Formatter, heading: &str, rows: &[(&str, u64, Coverage)], files: &[&Results]) -> Result {
    let llvm = files.iter().fold(LlvmCov::default(), |sum, it| sum + it.llvm_cov);
    let width = rows.iter().map(|row| row.0.chars().count()).max().unwrap_or(0).max(21);
    let mut row = |name: &str, tests: &str, branches: &str, conditions: &str, untested: &str| {
        writeln!(f, "{}", format!("{name:width$}  {tests:>5}  {branches:>18}  {conditions:>18}  {untested}").trim_end())
    };
    let total = rows.iter().fold(("Total", 0, Coverage::default()), |sum, row| (sum.0, sum.1 + row.1, sum.2 + row.2));
    let untested =
        |coverage: &Coverage| Status::breakdown(&Tally { covered: 0, ..coverage.branches + coverage.conditions });
    row(
        heading,
        "Tests",
        "Branches tested",
        "MC/DC tested",
        if untested(&total.2).is_empty() { "" } else { "Other goals" },
    )?;
    for (name, tests, coverage) in rows.iter().chain([&total]) {
        row(
            name,
            &tests.to_string(),
            &share(coverage.branches.tested()),
            &share(coverage.conditions.tested()),
            &untested(coverage),
        )?;
    }
    if files.iter().all(|it| it.confidence.is_none()) {
        row(
            match (heading, total.2.branches.credited(Credit::Characterisation) == total.2.branches.tested()) {
                (_, false) => "Suite alone, llvm-cov",
                ("File", _) => "Total, as by llvm-cov",
                _ => "File, as by llvm-cov",
            },
            "",
            &share(llvm.branch_share()),
            &share(llvm.condition_share()),
            "",
        )?;
    }
    if untested(&total.2).is_empty() && total.2.boundaries.total == 0 {
        f.write_str(&credits(&total.2))?;
    } else {
        write!(f, "\n{}", statuses(&total.2))?;
    }
    f.write_str(&confidence(files))
}

fn finding(file: &Path, finding: &Finding) -> String {
    let reproducer = finding.reproducer.as_ref().map_or(String::new(), |name| format!(" ({name})"));
    let mark = match finding {
        Finding { folded: true, .. } => " [folded]",
        Finding { confirmed: true, .. } => " [confirmed through the API]",
        _ => "",
    };
    format!("{}:{}  in {}: {}{reproducer}{mark}", file.display(), finding.line, finding.function, finding.message)
}

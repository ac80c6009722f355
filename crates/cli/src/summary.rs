//! What `gen` prints when it is done.

use std::fmt::{Display, Formatter, Result};

use vouchsafe_engine::{Generated, Options};
use vouchsafe_evidence::{Basis, Coverage, Tally, Verdict};

/// Longer lists are left to `results.json`.
const MOST_LISTED: usize = 10;

pub struct Summary<'a> {
    pub options: &'a Options,
    pub generated: &'a Generated,
}

/// Rounded down, so that 100% means all.
fn share(Tally { covered, total, .. }: Tally) -> String {
    match (covered * 1000).checked_div(total) {
        Some(permille) => format!("{covered}/{total} {:3}.{}%", permille / 10, permille % 10),
        None => "-".to_owned(),
    }
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn list(f: &mut Formatter, title: &str, lines: &[String], most: usize) -> Result {
    if !lines.is_empty() {
        writeln!(f, "\n{title}")?;
    }
    lines.iter().take(most).try_for_each(|line| writeln!(f, "  {line}"))?;
    if lines.len() > most { writeln!(f, "  and {} more in results.json", lines.len() - most) } else { Ok(()) }
}

impl Summary<'_> {
    fn table(&self, f: &mut Formatter) -> Result {
        let results = &self.generated.results;
        let width = results.functions.iter().map(|function| function.name.len()).max().unwrap_or(0).max(21);
        writeln!(f, "{:width$}  {:>5}  {:>18}  {:>18}", "Function", "Tests", "Branches", "MC/DC")?;
        let mut row = |name: &str, tests: String, coverage: Coverage| {
            writeln!(
                f,
                "{name:width$}  {tests:>5}  {:>18}  {:>18}",
                share(coverage.branches),
                share(coverage.conditions)
            )
        };
        results
            .functions
            .iter()
            .try_for_each(|function| row(&function.name, function.tests.to_string(), function.coverage))?;
        row("Total", results.tests.len().to_string(), results.coverage)?;
        let llvm = results.llvm_cov;
        let (branches, conditions) = (
            Tally { covered: llvm.branches_covered, total: llvm.branches, ..Tally::default() },
            Tally { covered: llvm.conditions_covered, total: llvm.conditions, ..Tally::default() },
        );
        row("File, as by llvm-cov", String::new(), Coverage { branches, conditions, ..Coverage::default() })
    }

    fn open_goals(&self, f: &mut Formatter) -> Result {
        let goals = &self.generated.results.goals;
        let open = |goal: &&vouchsafe_evidence::Goal| matches!(goal.verdict, Verdict::Open { .. });
        let mut open: Vec<_> = goals.iter().filter(open).collect();
        // A condition with an open branch has no pair either, which goes without saying.
        open.dedup_by(|pair, branch| {
            pair.id.contains(":pair:")
                && (pair.line, pair.column, &pair.text) == (branch.line, branch.column, &branch.text)
        });
        let line = |goal: &&vouchsafe_evidence::Goal| {
            let Verdict::Open { reason } = &goal.verdict else { return String::new() };
            let outcome = goal.outcome.map_or(String::new(), |outcome| format!(" is {outcome}"));
            format!("{}:{}  `{}`{outcome}: {reason}", goal.file, goal.line, goal.text)
        };
        list(f, "Open goals", &open.iter().map(line).collect::<Vec<_>>(), MOST_LISTED)
    }

    fn findings(&self, f: &mut Formatter) -> Result {
        let findings = &self.generated.results.findings;
        let shown = findings.iter().filter(|finding| self.options.all_findings || !finding.folded);
        let line = |finding: &vouchsafe_evidence::Finding| {
            let folded = if finding.folded { " [folded]" } else { "" };
            let reproducer = finding.reproducer.as_ref().map_or(String::new(), |name| format!(" ({name})"));
            format!(
                "{}:{}  in {}: {}{reproducer}{folded}",
                finding.file, finding.line, finding.function, finding.message
            )
        };
        let lines: Vec<String> = shown.map(line).collect();
        list(f, &format!("Findings (run them with: make -C {} findings)", self.folder()), &lines, usize::MAX)?;
        match findings.len() - lines.len() {
            0 => Ok(()),
            folded => writeln!(
                f,
                "\nFolded: {} that a broken contract or an invented state causes (--all-findings).",
                counted(folded, "fault")
            ),
        }
    }

    fn folder(&self) -> String {
        let folder = self.options.out.to_string_lossy();
        shlex::try_quote(&folder).map_or_else(|_| folder.to_string(), |quoted| quoted.into_owned())
    }
}

impl Display for Summary<'_> {
    fn fmt(&self, f: &mut Formatter) -> Result {
        let Generated { results, written, gcc_skipped } = self.generated;
        self.table(f)?;
        self.open_goals(f)?;
        let unmodelled: Vec<_> =
            results.unmodelled.iter().map(|it| format!("{}:{}  {}", it.file, it.line, it.construct)).collect();
        list(f, "Not modelled, so no test goes through", &unmodelled, MOST_LISTED)?;
        self.findings(f)?;
        let dropped: Vec<_> = results
            .disagreements
            .iter()
            .map(|it| format!("{}: {}", it.function, it.message.lines().next().unwrap_or("")))
            .collect();
        list(f, "Tests dropped because a native run disagreed with the interpreter", &dropped, MOST_LISTED)?;
        list(f, "Kept your tests, which the figures above leave out", &written.kept_tests, usize::MAX)?;
        let left_alone: Vec<_> = written.left_alone.iter().map(|path| path.display().to_string()).collect();
        list(f, "Left as you changed them", &left_alone, usize::MAX)?;
        if let Some(reason) = gcc_skipped {
            writeln!(f, "\nThe tests were confirmed under clang alone: {reason}")?;
        }
        let stubbing = results.tests.iter().filter(|test| test.basis == Basis::SameFileStub).count();
        let stubbing = if stubbing == 0 { String::new() } else { format!(" ({stubbing} with a same-file stub)") };
        writeln!(
            f,
            "\nWrote {}{stubbing}. Run them with: make -C {} check",
            counted(results.tests.len(), "test"),
            self.folder()
        )
    }
}

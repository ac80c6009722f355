//! What `gen` prints when it is done.

use std::fmt::{Display, Formatter, Result};
use std::path::Path;

use vouchsafe_engine::{Generated, Options};
use vouchsafe_evidence::{Basis, Coverage, Finding, Goal, GoalKind, Share, Tally};
use vouchsafe_report::{Status, counted, reason, wanted};

/// Longer lists are left to the report.
const MOST_LISTED: usize = 10;

pub struct Summary<'a> {
    pub options: &'a Options,
    pub generated: &'a Generated,
}

fn share(share: Share) -> String {
    if share.total == 0 { "-".to_owned() } else { format!("{}/{} {:>6}", share.covered, share.total, share.percent()) }
}

/// A path as one word of a command.
pub fn quoted(path: &Path) -> String {
    let path = path.to_string_lossy();
    shlex::try_quote(&path).map_or_else(|_| path.to_string(), |quoted| quoted.into_owned())
}

/// The goals of each kind by their status.
pub fn statuses(coverage: &Coverage) -> String {
    let line = |(kind, tally): (&str, Tally)| match tally.total {
        0 => format!("{kind:17}none\n"),
        _ => format!("{kind:17}{}\n", Status::breakdown(&tally)),
    };
    [("Branch goals:", coverage.branches), ("Condition goals:", coverage.conditions)].map(line).concat()
}

fn list(f: &mut Formatter, title: &str, lines: &[String], most: usize) -> Result {
    if !lines.is_empty() {
        writeln!(f, "\n{title}")?;
    }
    lines.iter().take(most).try_for_each(|line| writeln!(f, "  {line}"))?;
    if lines.len() > most { writeln!(f, "  and {} more in the report", lines.len() - most) } else { Ok(()) }
}

impl Summary<'_> {
    fn table(&self, f: &mut Formatter) -> Result {
        let results = &self.generated.results;
        let width = results.functions.iter().map(|function| function.name.len()).max().unwrap_or(0).max(21);
        let mut row = |name: &str, tests: &str, branches: &str, conditions: &str, untested: &str| {
            let row = format!("{name:width$}  {tests:>5}  {branches:>16}  {conditions:>16}  {untested}");
            writeln!(f, "{}", row.trim_end())
        };
        let has_untested = results.goals.iter().any(|goal| Status::of(goal) != Status::Tested);
        row("Function", "Tests", "Branches tested", "MC/DC tested", if has_untested { "Other goals" } else { "" })?;
        let functions = results.functions.iter().map(|it| (it.name.as_str(), it.tests, it.coverage));
        for (name, tests, coverage) in functions.chain([("Total", results.tests.len() as u64, results.coverage)]) {
            let Coverage { branches, conditions, .. } = coverage;
            let untested = Status::breakdown(&Tally { covered: 0, ..branches + conditions });
            row(name, &tests.to_string(), &share(branches.tested()), &share(conditions.tested()), &untested)?;
        }
        let llvm = results.llvm_cov;
        row("File, as by llvm-cov", "", &share(llvm.branch_share()), &share(llvm.condition_share()), "")?;
        if has_untested { write!(f, "\n{}", statuses(&results.coverage)) } else { Ok(()) }
    }

    fn goals(&self, is_listed: impl Fn(&Goal) -> bool) -> Vec<&Goal> {
        let mut goals: Vec<_> = self.generated.results.goals.iter().filter(|goal| is_listed(goal)).collect();
        // What keeps a branch from being met keeps its condition from having a pair, which goes without saying.
        goals.dedup_by(|pair, branch| {
            (pair.kind, branch.kind) == (GoalKind::Condition, GoalKind::Branch)
                && (pair.line, pair.column, &pair.text) == (branch.line, branch.column, &branch.text)
        });
        goals
    }

    /// Lists the goals that need a look, and gives the first.
    fn notable_goals(&self, f: &mut Formatter) -> std::result::Result<Option<&Goal>, std::fmt::Error> {
        let [undefined, open] = [Status::Undefined, Status::Open].map(|it| self.goals(|goal| Status::of(goal) == it));
        let dead = self.goals(|goal| goal.possibly_dead);
        let named = |goal: &&Goal| format!("{}:{}  {}", goal.file, goal.line, wanted(goal));
        let explained = |goal| format!("{}: {}", named(goal), reason(goal));
        let title = "Goals that only undefined behaviour can meet (each is a finding too)";
        list(f, title, &Vec::from_iter(undefined.iter().map(explained)), MOST_LISTED)?;
        list(f, "Open goals", &Vec::from_iter(open.iter().map(explained)), MOST_LISTED)?;
        let title = "Possibly dead: no call in the file can meet these goals of static functions";
        list(f, title, &Vec::from_iter(dead.iter().map(named)), MOST_LISTED)?;
        Ok(undefined.first().or(open.first()).or(dead.first()).copied())
    }

    fn next_steps(&self, f: &mut Formatter, notable: Option<&Goal>) -> Result {
        let folder = self.folder();
        writeln!(f, "All the evidence:  vouchsafe report {folder}")?;
        let goals = &self.generated.results.goals;
        let untested = || goals.iter().find(|goal| Status::of(goal) != Status::Tested);
        let Some(goal) = notable.or_else(untested).or(goals.first()) else { return Ok(()) };
        let source = quoted(&self.options.source);
        writeln!(f, "One line's goals:  vouchsafe explain {source}:{} --suite {folder}", goal.line)
    }

    fn findings(&self, f: &mut Formatter) -> Result {
        // Those about a goal are listed with the goals.
        let findings: Vec<_> = self.generated.results.findings.iter().filter(|it| it.goal.is_none()).collect();
        let shown = findings.iter().filter(|finding| self.options.all_findings || !finding.folded);
        let line = |finding: &&Finding| {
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
        quoted(&self.options.out)
    }
}

impl Display for Summary<'_> {
    fn fmt(&self, f: &mut Formatter) -> Result {
        let Generated { results, written, gcc_skipped } = self.generated;
        self.table(f)?;
        let notable = self.notable_goals(f)?;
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
        )?;
        self.next_steps(f, notable)
    }
}

//! What `gen` prints for one file.

use std::fmt::{Display, Formatter, Result};
use std::path::Path;

use vouchsafe_engine::{Generated, Options};
use vouchsafe_evidence::{Author, Basis, Goal, GoalKind};
use vouchsafe_report::{Status, counted, reason, wanted};

use super::{MOST_LISTED, changes::changes, finding, list, quoted, table};

pub struct FileSummary<'a> {
    pub options: &'a Options,
    pub generated: &'a Generated,
}

impl FileSummary<'_> {
    fn goals(&self, is_listed: impl Fn(&Goal) -> bool) -> Vec<&Goal> {
        let mut goals: Vec<_> = self
            .generated
            .results
            .goals
            .iter()
            .filter(|goal| goal.kind != GoalKind::Boundary && is_listed(goal))
            .collect();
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
        let shown = findings.iter().filter(|finding| self.options.settings.all_findings || !finding.folded);
        let lines: Vec<String> = shown.map(|it| finding(Path::new(&it.file), it)).collect();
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

impl Display for FileSummary<'_> {
    fn fmt(&self, f: &mut Formatter) -> Result {
        let Generated { results, gcc_skipped, .. } = self.generated;
        let rows: Vec<_> = results.functions.iter().map(|it| (it.name.as_str(), it.tests, it.coverage)).collect();
        table(f, "Function", &rows, &[results])?;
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
        list(f, "Tests dropped because their run disagreed with the search", &dropped, MOST_LISTED)?;
        changes(f, &[(&self.options.out, self.generated)])?;
        if let Some(reason) = &self.generated.weak_because {
            writeln!(f, "\nNo tests aim at boundaries and mutants: {reason}")?;
        }
        if let Some(reason) = gcc_skipped {
            writeln!(f, "\nThe tests were confirmed under clang alone: {reason}")?;
        }
        let stubbing = results.tests.iter().filter(|test| test.basis == Basis::SameFileStub).count();
        let stubbing = if stubbing == 0 { String::new() } else { format!(" ({stubbing} with a same-file stub)") };
        let own = results.tests.iter().filter(|test| test.author != Author::Generated).count();
        let own = if own == 0 { String::new() } else { format!(", {own} of them yours") };
        let (verb, tests) = (
            if self.generated.changes.is_some() { "The suite has" } else { "Wrote" },
            counted(results.tests.len(), "test"),
        );
        let unchanged = if self.generated.was_up_to_date { "Nothing has changed. " } else { "" };
        writeln!(f, "\n{unchanged}{verb} {tests}{own}{stubbing}. Run them with: make -C {} check", self.folder())?;
        self.next_steps(f, notable)
    }
}

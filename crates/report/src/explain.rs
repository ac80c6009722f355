//! The story of one line's goals, as plain text.

use std::fmt::{Display, Formatter, Result};
use std::path::Path;

use vouchsafe_evidence::{Decision, Goal, Verdict};

use crate::wording::{self, POSSIBLY_DEAD, RECHECKING};
use crate::{Error, Status, Unit, counted, reason, wanted};

/// The text of further tests is left to the test file.
const MOST_TESTS: usize = 3;

pub struct Story<'a> {
    unit: &'a Unit,
    line: u32,
    text: &'a str,
    goals: Vec<&'a Goal>,
}

impl<'a> Story<'a> {
    pub fn new(unit: &'a Unit, line: u32) -> std::result::Result<Self, Error> {
        let past_end = || {
            let reason = format!("there is no line {line}; it has {}", counted(unit.lines.len(), "line"));
            Error::refused(Path::new(&unit.path), reason)
        };
        let text = unit.line(line).ok_or_else(past_end)?;
        Ok(Self { unit, line, text, goals: unit.results.goals.iter().filter(|goal| goal.line == line).collect() })
    }

    fn without_goals(&self, f: &mut Formatter) -> Result {
        let results = &self.unit.results;
        writeln!(f, "\nThis line has no goals: they belong to conditions and to the arms of a switch.")?;
        for site in results.statements.iter().filter(|site| site.line == self.line) {
            match site.runs {
                0 => writeln!(f, "No test runs its statement at column {}.", site.column)?,
                runs => {
                    writeln!(f, "Its statement at column {} runs in {}.", site.column, counted(runs as usize, "test"))?
                }
            }
        }
        let lines = || results.goals.iter().map(|goal| goal.line);
        let nearest = [lines().filter(|&it| it < self.line).max(), lines().filter(|&it| it > self.line).min()];
        for line in nearest.into_iter().flatten() {
            let side = if line < self.line { "above" } else { "below" };
            let text = self.unit.line(line).unwrap_or_default().trim();
            writeln!(f, "Nearest goals {side}: {}:{line}  {text}", self.unit.path)?;
        }
        Ok(())
    }

    fn goal(&self, f: &mut Formatter, goal: &Goal) -> Result {
        writeln!(f, "{:10}  {}", Status::of(goal).word(), wanted(goal))?;
        let mut detail = |text: &str| writeln!(f, "{:12}{text}", "");
        match &goal.verdict {
            Verdict::Covered { tests, basis } => {
                detail(&format!("by {} ({})", tests.join(" and "), wording::basis(basis)))?
            }
            _ => detail(reason(goal))?,
        }
        if let Verdict::Assumed { assumptions, .. } = &goal.verdict {
            for name in assumptions {
                match self.unit.results.assumptions.iter().find(|it| it.name == *name) {
                    Some(it) => detail(&format!("assumes {name}: {} ({})", it.text, it.stated_at))?,
                    None => detail(&format!("assumes {name}"))?,
                }
            }
        }
        if let Verdict::Justified { author, reviewer, stated_at, undefined, .. } = &goal.verdict {
            detail(&format!("author: {author}; reviewer: {reviewer}; stated at {stated_at}"))?;
            undefined.iter().try_for_each(|why| detail(&format!("only undefined behaviour can meet it: {why}")))?;
        }
        if let Some(proof) = wording::proof(goal) {
            let path = self.unit.suite.join(proof);
            detail(&format!("proof: {}{}", path.display(), if path.is_file() { "" } else { " (missing)" }))?;
        }
        if goal.possibly_dead { detail(&format!("possibly dead: {POSSIBLY_DEAD}")) } else { Ok(()) }
    }

    fn tests(&self, f: &mut Formatter) -> Result {
        let is_named = |name: &String| {
            self.goals
                .iter()
                .any(|goal| matches!(&goal.verdict, Verdict::Covered { tests, .. } if tests.contains(name)))
        };
        let tests: Vec<_> = self.unit.results.tests.iter().filter(|test| is_named(&test.name)).collect();
        tests.iter().take(MOST_TESTS).try_for_each(|test| writeln!(f, "\n{}", test.text.trim()))?;
        if tests.len() > MOST_TESTS {
            let file = self.unit.suite.join(&self.unit.results.source.test_file);
            writeln!(f, "\nSee {} for {}.", file.display(), counted(tests.len() - MOST_TESTS, "more test"))?;
        }
        Ok(())
    }

    fn remarks(&self, f: &mut Formatter) -> Result {
        let results = &self.unit.results;
        for finding in results.findings.iter().filter(|it| it.line == self.line && it.goal.is_none()) {
            let reproducer = finding.reproducer.as_ref().map_or(String::new(), |name| format!(" ({name})"));
            writeln!(
                f,
                "\n{}: {}{reproducer}",
                if finding.folded { "Folded finding" } else { "Finding" },
                finding.message
            )?;
        }
        let mut unmodelled = results.unmodelled.iter().filter(|it| it.line == self.line);
        unmodelled.try_for_each(|it| writeln!(f, "\nNot modelled: {}", it.construct))
    }
}

fn truth_table(f: &mut Formatter, decision: &Decision) -> Result {
    writeln!(f, "\nDecision at line {}, column {}", decision.line, decision.column)?;
    let pair =
        |rows: Option<[usize; 2]>| rows.map_or("none".to_owned(), |[off, on]| format!("rows {}, {}", off + 1, on + 1));
    writeln!(f, "  {:5}{:14}{:14}Condition", "", "Unique-cause", "Masking")?;
    for (number, it) in (1..).zip(&decision.conditions) {
        writeln!(f, "  C{number:<4}{:14}{:14}{}", pair(it.unique_cause), pair(it.masking), it.text)?;
    }
    if decision.rows.is_empty() {
        return writeln!(f, "\n  No test evaluates it.");
    }
    let heads: String = (1..=decision.conditions.len()).map(|number| format!("C{number:<4}")).collect();
    writeln!(f, "\n  Row  {heads}Outcome  Test")?;
    for (number, row) in (1..).zip(&decision.rows) {
        let values: String = row.values.chars().map(|value| format!("{value:5}")).collect();
        writeln!(f, "  {number:<5}{values}{:9}{}", if row.outcome { "T" } else { "F" }, row.test)?;
    }
    Ok(())
}

impl Display for Story<'_> {
    fn fmt(&self, f: &mut Formatter) -> Result {
        let function = self.goals.first().map_or(String::new(), |goal| format!(", in {}", goal.function));
        writeln!(f, "{}:{}{function}\n    {}", self.unit.path, self.line, self.text.trim())?;
        if self.goals.is_empty() {
            self.without_goals(f)?;
            return self.remarks(f);
        }
        writeln!(f)?;
        self.goals.iter().try_for_each(|goal| self.goal(f, goal))?;
        if self.goals.iter().any(|goal| wording::proof(goal).is_some()) {
            writeln!(f, "\n{RECHECKING}")?;
        }
        self.remarks(f)?;
        let is_here = |decision: &&Decision| {
            decision.conditions.iter().any(|condition| self.goals.iter().any(|goal| goal.id == condition.goal))
        };
        self.unit.results.decisions.iter().filter(is_here).try_for_each(|decision| truth_table(f, decision))?;
        self.tests(f)
    }
}

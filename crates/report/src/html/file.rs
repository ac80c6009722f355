//! What the pages of one file and of its functions show, and the anchors that link them.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use super::Overview;
use vouchsafe_evidence::{Finding, FunctionConfidence, Goal, Results, TestConfidence};

use super::Figures;
use super::listing::{self, Row};
use crate::lines::{self, Function};
use crate::{Status, Unit, counted, wording};

pub struct File<'a> {
    /// The anchor of its page. Every anchor starts with that of its page, which the script relies on.
    pub id: String,
    pub unit: &'a Unit,
    pub results: &'a Results,
    pub criterion: &'static str,
    pub functions: Vec<Function<'a>>,
    extents: Vec<RangeInclusive<u32>>,
    function_numbers: HashMap<&'a str, usize>,
    goal_numbers: HashMap<&'a str, usize>,
    test_numbers: HashMap<&'a str, usize>,
}

/// A list of goals on the file's page.
pub struct GoalList<'a> {
    pub anchor: &'static str,
    pub title: &'static str,
    pub note: &'static str,
    pub goals: Vec<&'a Goal>,
}

/// Something that a reviewer has to look at, and the part of the file's page that lists it.
pub struct Remark {
    pub anchor: &'static str,
    pub text: String,
}

fn numbered<'a>(names: impl Iterator<Item = &'a String>) -> HashMap<&'a str, usize> {
    names.map(String::as_str).zip(0..).collect()
}

impl<'a> File<'a> {
    pub fn new(index: usize, unit: &'a Unit) -> Self {
        let results = &unit.results;
        let functions = lines::by_function(results);
        Self {
            id: format!("f{index}"),
            unit,
            results,
            criterion: wording::criterion(&results.criterion),
            extents: listing::extents(unit, &functions),
            functions,
            function_numbers: numbered(results.functions.iter().map(|function| &function.name)),
            goal_numbers: numbered(results.goals.iter().map(|goal| &goal.id)),
            test_numbers: numbered(results.tests.iter().map(|test| &test.name)),
        }
    }

    pub fn function_id(&self, name: &str) -> String {
        format!("{}-{}", self.id, self.function_numbers[name])
    }

    pub fn goal_id(&self, id: &str) -> String {
        let number = self.goal_numbers[id];
        format!("{}-g{number}", self.function_id(&self.results.goals[number].function))
    }

    /// A name that is no test's is that of a run of the user's own tests.
    pub fn test_id(&self, name: &str) -> String {
        let Some(&number) = self.test_numbers.get(name) else { return format!("{}-existing", self.id) };
        format!("{}-t{number}", self.function_id(&self.results.tests[number].function))
    }

    /// `None` if no function's page shows the line, as when a fault lies in a header.
    pub fn line_id(&self, function: &str, line: &u32) -> Option<String> {
        let number = *self.function_numbers.get(function)?;
        self.extents[number].contains(line).then(|| format!("{}-{number}-L{line}", self.id))
    }

    pub fn status_of(&self, goal: &str) -> Status {
        Status::of(&self.results.goals[self.goal_numbers[goal]])
    }

    pub fn has_proof(&self, proof: &str) -> bool {
        self.unit.suite.join(proof).is_file()
    }

    pub(super) fn figures(&self) -> Figures {
        Figures {
            coverage: self.results.coverage,
            criterion: self.criterion,
            llvm_cov: self.results.confidence.is_none().then_some(self.results.llvm_cov),
        }
    }

    pub fn overview(&self) -> Option<Overview<'_>> {
        Overview::of(&self.results.confidence)
    }

    pub fn confidence_of(&self, function: &str) -> Option<&FunctionConfidence> {
        self.results.confidence.as_ref()?.functions.iter().find(|it| it.name == function)
    }

    pub fn confidence_in(&self, test: &str) -> Option<&TestConfidence> {
        self.results.confidence.as_ref()?.tests.iter().find(|it| it.name == test)
    }

    pub fn listing(&self, function: &Function<'a>) -> Vec<Row<'a>> {
        listing::annotated(
            self.unit,
            function,
            self.extents[self.function_numbers[function.summary.name.as_str()]].clone(),
        )
    }

    pub fn other_source(&self) -> Vec<Vec<(u32, &'a str)>> {
        listing::outside(self.unit, &self.extents)
    }

    pub fn findings(&self, folded: bool) -> Vec<&'a Finding> {
        self.results.findings.iter().filter(|finding| finding.folded == folded).collect()
    }

    pub fn goal_lists(&self) -> Vec<GoalList<'a>> {
        let list = |status: Status, title, note| GoalList {
            anchor: status.word(),
            title,
            note,
            goals: self.unit.goals_with(status).collect(),
        };
        let dead = GoalList {
            anchor: "dead",
            title: "Possibly dead goals",
            note: "They lie in static functions, and no call in the file can meet them, even if a direct test does.",
            goals: self.results.goals.iter().filter(|goal| goal.possibly_dead).collect(),
        };
        let lists = [
            list(Status::Open, "Open goals", "They are neither tested, proved nor justified."),
            list(Status::Undefined, "Proved: only after undefined behaviour", wording::RECHECKING),
            list(Status::Infeasible, "Proved: infeasible", wording::RECHECKING),
            list(Status::Assumed, "Proved under assumptions", wording::RECHECKING),
            list(
                Status::Justified,
                "Justifications",
                "These are their authors' statements, which nothing here proves.",
            ),
            dead,
            GoalList {
                anchor: "boundaries",
                title: "Open boundaries",
                note: "No test has these values, and no proof rules them out.",
                goals: self.unit.open_boundaries().collect(),
            },
        ];
        lists.into_iter().filter(|list| !list.goals.is_empty()).collect()
    }

    pub fn remarks(&self) -> Vec<Remark> {
        let results = self.results;
        let goals = |status| self.unit.goals_with(status).count();
        let counts = [
            ("failures", results.failures.len(), "failing test"),
            ("void", results.void_approvals.len(), "void approval"),
            ("findings", self.findings(false).len(), "finding"),
            ("open", goals(Status::Open), "open goal"),
            ("undefined", goals(Status::Undefined), "undefined goal"),
            ("infeasible", goals(Status::Infeasible), "infeasible goal"),
            ("assumed", goals(Status::Assumed), "assumed goal"),
            ("justified", goals(Status::Justified), "justified goal"),
            ("dead", results.goals.iter().filter(|goal| goal.possibly_dead).count(), "possibly dead goal"),
            ("boundaries", self.unit.open_boundaries().count(), "open boundary goal"),
            ("assumptions", results.assumptions.len(), "assumption"),
            ("unmodelled", results.unmodelled.len(), "unmodelled construct"),
            ("disagreements", results.disagreements.len(), "disagreement"),
            ("folded", self.findings(true).len(), "folded finding"),
        ];
        let present = counts.into_iter().filter(|&(_, count, _)| count > 0);
        present.map(|(anchor, count, noun)| Remark { anchor, text: counted(count, noun) }).collect()
    }
}

//! The evidence of a model's suite, arranged for ATE_COV, ATE_DPT and ATE_FUN.

use std::collections::{BTreeMap, BTreeSet};

use askama::Template;
use vouchsafe_evidence::{
    BranchClass, ModelBranch, ModelEvidence, ModelFunction, ModelObjective, ModelTest, ObjectiveStatus, TestOrigin,
    TestVerdict,
};

use crate::printable;

pub const MODEL_PAGE: &str = "evidence.html";

#[derive(Template)]
#[template(path = "model.html")]
struct Page<'a> {
    evidence: &'a ModelEvidence,
    tests: BTreeMap<&'a str, &'a ModelTest>,
}

/// The objectives of one requirement or one operation.
struct Group<'a> {
    name: &'a str,
    objectives: Vec<&'a ModelObjective>,
}

pub fn objective_status(status: &ObjectiveStatus) -> &'static str {
    match status {
        ObjectiveStatus::Tested { .. } => "tested",
        ObjectiveStatus::Planned => "planned",
        ObjectiveStatus::Contradictory => "contradictory",
        ObjectiveStatus::Unreached => "unreached",
        ObjectiveStatus::NothingToStrike => "with no call to fail",
    }
}

/// As `12 tested, 3 contradictory`.
pub fn objective_counts<'a>(all: impl IntoIterator<Item = &'a ModelObjective>) -> String {
    let mut counts = BTreeMap::<_, usize>::new();
    all.into_iter().for_each(|it| {
        *counts
            .entry((
                !matches!(it.status, ObjectiveStatus::Tested { .. } | ObjectiveStatus::Planned),
                objective_status(&it.status),
            ))
            .or_default() += 1
    });
    Vec::from_iter(counts.iter().map(|((_, words), count)| format!("{count} {words}"))).join(", ")
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn by_file(lines: &BTreeMap<String, String>) -> String {
    Vec::from_iter(lines.iter().map(|(path, ranges)| format!("{}: {ranges}", file_name(path)))).join("; ")
}

/// Its style and its word.
fn verdict_mark(verdict: &TestVerdict) -> (&'static str, &'static str) {
    match verdict {
        TestVerdict::Passes => ("tested", "passes"),
        TestVerdict::Inconclusive => ("open", "inconclusive"),
        failure => ("undefined", failure.word()),
    }
}

fn class_mark(class: &BranchClass) -> (&'static str, &'static str) {
    (
        ["tested", "tested", "tested", "tested", "tested", "justified", "infeasible", "open"][class.index()],
        BranchClass::WORDS[class.index()],
    )
}

fn origin_words(origin: &TestOrigin) -> String {
    match origin {
        TestOrigin::Plan => "planned".to_owned(),
        TestOrigin::Feedback(novelty) => format!("from feedback, {}", novelty.words()),
        TestOrigin::Walk => "a random walk".to_owned(),
        TestOrigin::Finding => "a finding".to_owned(),
    }
}

/// Whether a condition's other outcome is reached, and this one is not.
fn is_partial(function: &ModelFunction, branch: &ModelBranch) -> bool {
    let is_twin =
        |other: &ModelBranch| (other.line, other.column, &other.text) == (branch.line, branch.column, &branch.text);
    !branch.class.is_reached() && function.branches.iter().any(|other| is_twin(other) && other.class.is_reached())
}

fn partial_count(function: &ModelFunction) -> usize {
    function.branches.iter().filter(|it| is_partial(function, it)).count()
}

impl Group<'_> {
    fn counts(&self) -> String {
        objective_counts(self.objectives.iter().copied())
    }

    fn operations(&self) -> BTreeSet<&str> {
        self.objectives.iter().map(|it| &it.operation[..]).collect()
    }
}

impl<'a> Page<'a> {
    fn requirements(&self) -> Vec<Group<'a>> {
        let mut groups = BTreeMap::<&str, Vec<_>>::new();
        for objective in &self.evidence.objectives {
            objective.requirements.iter().for_each(|name| groups.entry(name).or_default().push(objective));
        }
        groups.into_iter().map(|(name, objectives)| Group { name, objectives }).collect()
    }

    fn of_operation(&self, name: &'a str) -> Group<'a> {
        Group { name, objectives: self.evidence.objectives.iter().filter(|it| it.operation == name).collect() }
    }

    fn test_of(&self, objective: &ModelObjective) -> Option<&'a ModelTest> {
        if let ObjectiveStatus::Tested { test } = &objective.status { self.tests.get(&test[..]).copied() } else { None }
    }

    /// How many of its tests pass, and how many do not.
    fn verdicts(&self, group: &Group) -> (usize, usize) {
        let tests = BTreeMap::from_iter(
            group.objectives.iter().filter_map(|it| self.test_of(it)).map(|test| (&test.name, test.verdict)),
        );
        let passing = tests.values().filter(|it| **it == TestVerdict::Passes).count();
        (passing, tests.len() - passing)
    }

    /// A requirement whose planned tests all pass may still be broken.
    fn finding_count(&self, group: &Group) -> usize {
        let operations = group.operations();
        self.findings().iter().filter(|it| operations.contains(&it.operation[..])).count()
    }

    fn tests_of(&self, operation: &str) -> Vec<&'a ModelTest> {
        self.evidence.tests.iter().filter(|it| it.operation == operation).collect()
    }

    fn findings(&self) -> Vec<&'a ModelTest> {
        self.evidence.failures().filter(|it| it.origin == TestOrigin::Finding).collect()
    }

    fn count(&self, verdict: TestVerdict) -> usize {
        self.evidence.tests.iter().filter(|it| it.verdict == verdict).count()
    }
}

pub fn model_page(evidence: &ModelEvidence) -> String {
    let tests = evidence.tests.iter().map(|test| (&test.name[..], test)).collect();
    printable(&Page { evidence, tests }.to_string())
}

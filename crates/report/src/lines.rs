//! The evidence by function and by line.

use std::collections::{BTreeMap, HashMap};

use vouchsafe_evidence::{Decision, Finding, FunctionSummary, Goal, GoalKind, Results, Share, TestRecord};

use crate::Status;

/// What starts on one line.
#[derive(Clone, Default)]
pub struct Line<'a> {
    /// For each statement, and for a function's head, how many tests run it.
    pub runs: Vec<u64>,
    /// It has a call that no test makes.
    pub misses_call: bool,
    /// Those of branches and conditions.
    pub goals: Vec<&'a Goal>,
    pub boundaries: Vec<&'a Goal>,
}

pub type Lines<'a> = BTreeMap<u32, Line<'a>>;

pub struct Function<'a> {
    pub summary: &'a FunctionSummary,
    pub lines: Lines<'a>,
    pub decisions: Vec<&'a Decision>,
    pub tests: Vec<&'a TestRecord>,
    pub findings: Vec<&'a Finding>,
}

impl<'a> Function<'a> {
    pub fn goals(&self) -> impl Iterator<Item = &'a Goal> {
        self.lines.values().flat_map(|line| line.goals.iter().chain(&line.boundaries).copied())
    }
}

impl Line<'_> {
    /// How many tests are known to run some of it. The later lines of a decision have goals and no statement.
    pub fn hits(&self) -> u64 {
        let is_tested = self.goals.iter().any(|goal| Status::of(goal) == Status::Tested);
        self.runs.iter().copied().fold(is_tested.into(), u64::max)
    }

    pub fn is_counted(&self) -> bool {
        !self.runs.is_empty() || !self.goals.is_empty()
    }

    /// For each branch goal, whether a test meets it. Proofs and justifications do not count.
    pub fn branches(&self) -> impl Iterator<Item = bool> {
        let branches = self.goals.iter().filter(|goal| goal.kind == GoalKind::Branch);
        branches.map(|goal| Status::of(goal) == Status::Tested)
    }
}

pub fn line_share(lines: &Lines) -> Share {
    lines.values().filter(|line| line.is_counted()).map(|line| line.hits() > 0).collect()
}

/// In the order of the results.
pub fn by_function(results: &Results) -> Vec<Function<'_>> {
    let empty = |summary| Function { summary, lines: Lines::new(), decisions: vec![], tests: vec![], findings: vec![] };
    let mut functions: Vec<Function> = results.functions.iter().map(empty).collect();
    for function in &mut functions {
        function.lines.entry(function.summary.line).or_default().runs.push(function.summary.runs);
    }
    let mut named: HashMap<&String, &mut Function> = functions.iter_mut().map(|it| (&it.summary.name, it)).collect();
    for site in &results.statements {
        let Some(function) = named.get_mut(&site.function) else { continue };
        function.lines.entry(site.line).or_default().runs.push(site.runs);
    }
    for site in results.calls.iter().filter(|site| site.runs == 0) {
        let Some(function) = named.get_mut(&site.function) else { continue };
        function.lines.entry(site.line).or_default().misses_call = true;
    }
    for goal in &results.goals {
        let Some(function) = named.get_mut(&goal.function) else { continue };
        let line = function.lines.entry(goal.line).or_default();
        if goal.kind == GoalKind::Boundary { &mut line.boundaries } else { &mut line.goals }.push(goal);
    }
    for decision in &results.decisions {
        named.entry(&decision.function).and_modify(|it| it.decisions.push(decision));
    }
    for test in &results.tests {
        named.entry(&test.function).and_modify(|it| it.tests.push(test));
    }
    for finding in &results.findings {
        named.entry(&finding.function).and_modify(|it| it.findings.push(finding));
    }
    functions
}

/// The lines of a whole file. Functions may share one.
pub fn merged<'a>(functions: &[Function<'a>]) -> Lines<'a> {
    let mut lines = Lines::new();
    for (&number, line) in functions.iter().flat_map(|function| &function.lines) {
        let all = lines.entry(number).or_default();
        all.runs.extend(&line.runs);
        all.misses_call |= line.misses_call;
        all.goals.extend(&line.goals);
    }
    lines
}

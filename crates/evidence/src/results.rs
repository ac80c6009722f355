//! `results.json`.

use serde::{Deserialize, Serialize};

/// The version of the format. A reader may rely on every field of a version that it knows.
pub const FORMAT: u32 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Results {
    pub format: u32,
    pub tool: String,
    pub seed: u64,
    /// Seconds of search for an average function.
    pub budget: f64,
    pub coverage: Coverage,
    pub llvm_cov: LlvmCov,
    pub functions: Vec<FunctionSummary>,
    pub findings: Vec<Finding>,
    /// Tests that behaved otherwise natively than in the interpreter. They were dropped.
    pub disagreements: Vec<Disagreement>,
    pub unmodelled: Vec<Unmodelled>,
    pub tests: Vec<TestRecord>,
    pub goals: Vec<Goal>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    pub covered: u64,
    pub total: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Coverage {
    pub branches: Tally,
    pub conditions: Tally,
}

/// llvm-cov's own summary of the file, after a run of the generated tests.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LlvmCov {
    pub branches: u64,
    pub branches_covered: u64,
    pub conditions: u64,
    pub conditions_covered: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FunctionSummary {
    pub name: String,
    pub file: String,
    pub line: u32,
    pub tests: u64,
    #[serde(flatten)]
    pub coverage: Coverage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GoalKind {
    /// One outcome of a condition, or one arm of a `switch`.
    Branch,
    /// A pair of runs in which a condition alone decides.
    Condition,
}

/// What a test relies on. The greater relies on more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Basis {
    PublicCalls,
    ConstructedState,
    SameFileStub,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum Verdict {
    /// These tests met it in a clean native run: one for a branch, one or two for a condition.
    Covered {
        tests: Vec<String>,
        basis: Basis,
    },
    Open {
        reason: String,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Goal {
    /// Stays the same when other parts of the file are edited.
    pub id: String,
    pub file: String,
    pub line: u32,
    pub column: u32,
    pub function: String,
    pub kind: GoalKind,
    pub text: String,
    /// The value that a branch goal wants of its condition.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outcome: Option<bool>,
    #[serde(default, rename = "macro", skip_serializing_if = "Option::is_none")]
    pub in_macro: Option<String>,
    #[serde(flatten)]
    pub verdict: Verdict,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TestRecord {
    pub name: String,
    pub function: String,
    pub basis: Basis,
    /// The functions of the same file that it stubs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stubs: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    pub file: String,
    pub line: u32,
    pub function: String,
    /// The function that the reproducer calls.
    pub entry: String,
    pub kind: String,
    pub message: String,
    /// It needs a broken contract or an invented state, or no native run showed it.
    pub folded: bool,
    /// Its test in `findings.c`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reproducer: Option<String>,
    /// What the sanitizers said of the reproducer, if they saw the fault.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub native_report: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Disagreement {
    pub function: String,
    pub message: String,
    /// The test that was dropped.
    pub test: String,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Unmodelled {
    pub file: String,
    pub line: u32,
    pub function: String,
    pub construct: String,
}

impl Coverage {
    pub fn of<'a>(goals: impl IntoIterator<Item = &'a Goal>) -> Self {
        let mut coverage = Self::default();
        for goal in goals {
            let tally = if goal.kind == GoalKind::Branch { &mut coverage.branches } else { &mut coverage.conditions };
            tally.total += 1;
            tally.covered += u64::from(matches!(goal.verdict, Verdict::Covered { .. }));
        }
        coverage
    }
}

impl Results {
    /// Gives tests and reproducers the names that `new_name` has for them.
    pub fn rename_tests<'a>(&mut self, new_name: impl Fn(&str) -> Option<&'a String>) {
        let in_goals = self.goals.iter_mut().flat_map(|goal| match &mut goal.verdict {
            Verdict::Covered { tests, .. } => tests.as_mut_slice(),
            Verdict::Open { .. } => &mut [],
        });
        let reproducers = self.findings.iter_mut().flat_map(|finding| &mut finding.reproducer);
        for name in self.tests.iter_mut().map(|test| &mut test.name).chain(in_goals).chain(reproducers) {
            if let Some(new) = new_name(name) {
                name.clone_from(new);
            }
        }
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("results have only string keys") + "\n"
    }
}

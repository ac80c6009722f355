//! `results.json`.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Approval, Author, Coverage, Criterion, Decision, ExistingRun, Failure, Goal, Verdict};

/// The version of the format. A reader may rely on every field of a version that it knows.
pub const FORMAT: u32 = 1;

/// The evidence for one source file.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Results {
    pub format: u32,
    pub tool: String,
    pub source: Source,
    pub seed: u64,
    /// Seconds of search for an average function.
    pub budget: f64,
    /// The form of MC/DC that goals of kind `condition` use.
    pub criterion: Criterion,
    pub coverage: Coverage,
    /// All 0 for CTRL.
    pub llvm_cov: LlvmCov,
    /// Only CTRL has it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub confidence: Option<crate::Confidence>,
    pub functions: Vec<FunctionSummary>,
    pub assumptions: Vec<Assumption>,
    pub findings: Vec<Finding>,
    /// Tests that behaved otherwise natively than in the interpreter. They were dropped.
    pub disagreements: Vec<Disagreement>,
    pub unmodelled: Vec<Unmodelled>,
    pub tests: Vec<TestRecord>,
    /// The runs of the user's own test commands that reach this file. Goals and rows name them like tests.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub existing: Vec<ExistingRun>,
    /// Tests of the suite that do not pass. They count for no goal.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub failures: Vec<Failure>,
    /// Approvals of tests that have since been changed or removed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub void_approvals: Vec<Approval>,
    pub goals: Vec<Goal>,
    pub decisions: Vec<Decision>,
    pub statements: Vec<Site>,
    pub calls: Vec<Site>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Source {
    /// Relative to the suite's folder.
    pub path: String,
    pub sha256: String,
    /// With paths relative to the suite's folder.
    pub flags: Vec<String>,
    /// The file in the suite's folder that holds the tests.
    pub test_file: String,
    /// The TOML file that gave assumptions or justifications.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub config: Option<ConfigFile>,
    /// The other files that the evidence rests on, from the suite's folder, each with the SHA-256 of its text
    /// without carriage returns and byte order mark.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub rests_on: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ConfigFile {
    /// Relative to the source's folder.
    pub path: String,
    pub sha256: String,
}

/// llvm-cov's own summary of the file, after a run of the suite's passing tests.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct LlvmCov {
    pub branches: u64,
    pub branches_covered: u64,
    pub conditions: u64,
    pub conditions_covered: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct FunctionSummary {
    pub name: String,
    pub file: String,
    pub line: u32,
    /// How many tests call it directly.
    pub tests: u64,
    /// How many tests run it, directly or not.
    pub runs: u64,
    pub coverage: Coverage,
}

/// A statement, or a call.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Site {
    pub line: u32,
    pub column: u32,
    pub function: String,
    /// Of a direct call.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub callee: Option<String>,
    /// How many tests run it.
    pub runs: u64,
    /// Whether a requirement-based test is among them.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub by_requirements: bool,
}

/// Something that the user says holds whenever a function is called.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Assumption {
    pub name: String,
    /// The functions that it applies to.
    pub functions: Vec<String>,
    /// What it says, in C or in words.
    pub text: String,
    /// The file and line that state it.
    pub stated_at: String,
}

/// What a test relies on. The greater relies on more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Basis {
    /// The user wrote the test, so how it comes by its state is theirs to say.
    HandWritten,
    PublicCalls,
    ConstructedState,
    SameFileStub,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct TestRecord {
    pub name: String,
    pub function: String,
    pub basis: Basis,
    #[serde(default)]
    pub author: Author,
    /// Those that it is traced to. With none, a generated test is characterisation.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub requirements: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub approvals: Vec<Approval>,
    /// The functions of the same file that it stubs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stubs: Vec<String>,
    /// The test as it was confirmed, without its comment.
    pub text: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    pub file: String,
    pub line: u32,
    pub function: String,
    /// The function that the reproducer calls.
    pub entry: String,
    pub kind: String,
    pub message: String,
    /// It needs a broken contract or an invented state, no native run showed it, or its goal is justified.
    pub folded: bool,
    /// Its reproducer makes only public calls, and failed in a native run.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub confirmed: bool,
    /// Its test in `findings.c`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reproducer: Option<String>,
    /// What the sanitizers said of the reproducer, if they saw the fault.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub native_report: Option<String>,
    /// The id of the goal that only undefined behaviour can meet, if that is the finding.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub goal: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Disagreement {
    pub function: String,
    pub message: String,
    /// The test that was dropped.
    pub test: String,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Unmodelled {
    pub file: String,
    pub line: u32,
    pub function: String,
    pub construct: String,
}

impl Results {
    /// Gives tests and reproducers the names that `new_name` has for them.
    pub fn rename_tests<'a>(&mut self, new_name: impl Fn(&str) -> Option<&'a String>) {
        for test in &mut self.tests {
            if let Some(new) = new_name(&test.name) {
                test.text = test.text.replacen(&test.name, new, 1);
            }
        }
        let in_goals = self.goals.iter_mut().flat_map(|goal| match &mut goal.verdict {
            Verdict::Covered { tests, .. } => tests.as_mut_slice(),
            _ => &mut [],
        });
        let in_rows = self.decisions.iter_mut().flat_map(|decision| &mut decision.rows).map(|row| &mut row.test);
        let reproducers = self.findings.iter_mut().flat_map(|finding| &mut finding.reproducer);
        for name in self.tests.iter_mut().map(|test| &mut test.name).chain(in_goals).chain(in_rows).chain(reproducers) {
            if let Some(new) = new_name(name) {
                name.clone_from(new);
            }
        }
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("results have only string keys") + "\n"
    }
}

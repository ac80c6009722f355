//! `model.json`: what a model's suite tests, how its tests have ended, and how deeply they reach the code.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Share, Unreadable, from_versioned_json};

pub const MODEL_EVIDENCE: &str = "model.json";
pub const MODEL_FORMAT: u32 = 1;

/// Its paths start from its own folder.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ModelEvidence {
    pub format: u32,
    pub tool: String,
    pub model: String,
    /// The digests of the files that it is true of, and of those that were written with it.
    pub rests_on: BTreeMap<String, String>,
    pub written: BTreeMap<String, String>,
    pub recipe: Recipe,
    /// The model's named faults, each with its patch.
    pub mutants: Vec<(String, String)>,
    /// How many sequences feedback has tried, and whether it was the budget that ended it.
    pub runs: u64,
    pub is_cut_short: bool,
    /// In the order in which they are tested.
    pub operations: Vec<ModelOperation>,
    pub objectives: Vec<ModelObjective>,
    pub ordering: ModelOrdering,
    pub tests: Vec<ModelTest>,
    pub files: Vec<ModelFile>,
}

/// How the suite is built.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Recipe {
    pub sources: Vec<Unit>,
    pub woven_in_tests: Vec<String>,
    pub flags: Vec<String>,
    pub libraries: Vec<String>,
    /// C that stands between the code and the functions of libraries that faults strike.
    pub wrappers: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Unit {
    pub path: String,
    /// Its functions that faults strike, as the suite's `vouchsafe_weave.c` takes them.
    pub woven: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ModelOperation {
    pub name: String,
    /// The functions of the sources that it calls.
    pub interfaces: Vec<String>,
    pub set_up_by: Vec<String>,
    pub verified_by: Vec<String>,
    pub undone_by: Vec<String>,
    /// How many lines it runs as the operation under test, and how many of those no other does.
    pub lines: u32,
    pub own_lines: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ModelObjective {
    pub name: String,
    pub operation: String,
    /// The name of what the user has written, if it asks for just that: an outcome or a cause of one, or an `objective`.
    pub outcome: Option<String>,
    /// Of the model.
    pub line: u32,
    pub words: String,
    pub requirements: Vec<String>,
    #[serde(flatten)]
    pub status: ObjectiveStatus,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum ObjectiveStatus {
    /// Whatever the test's verdict is.
    Tested {
        test: String,
    },
    /// It has a sequence, and no code was given.
    Planned,
    Contradictory,
    Unreached,
    /// No normal flow was found that passes and calls a function of the fault.
    NothingToStrike,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ModelOrdering {
    /// Each after those that it relies on. The operations of one group rely on each other.
    pub groups: Vec<Vec<String>>,
    pub circular_verification: Vec<Vec<String>>,
    /// What no operation was found to observe.
    pub blind_spots: Vec<String>,
}

/// What a branch has needed that no planned test had.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Novelty {
    Parameters,
    State,
    Both,
    Fault,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TestOrigin {
    Plan,
    Feedback(Novelty),
    Walk,
    Finding,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TestVerdict {
    Passes,
    Fails,
    Crashes,
    Hangs,
    /// Its fault did not strike, or left another state than the test goes on from.
    Inconclusive,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ModelTest {
    pub name: String,
    pub operation: String,
    pub origin: TestOrigin,
    /// Its set-up and its operation, in the model's words.
    pub calls: Vec<String>,
    /// The checks of its operation.
    pub expected: String,
    pub verdict: TestVerdict,
    /// What happened instead.
    pub message: String,
    /// If each call of a fault fails in turn, how many have passed.
    pub failed_calls: u32,
    /// The lines that its operation runs, and those that no other test's does: by file, as [`line_ranges`].
    pub line_count: u32,
    pub lines: BTreeMap<String, String>,
    pub own_lines: BTreeMap<String, String>,
    pub suggestion: Option<String>,
    pub stack: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ModelFile {
    pub path: String,
    pub functions: Vec<ModelFunction>,
    /// What all parts of the passing tests cover together.
    pub lines_with_set_up: u64,
    pub branches_with_set_up: u64,
}

/// Only the operations of passing tests count.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ModelFunction {
    pub name: String,
    pub line: u32,
    /// Those on which a statement starts.
    pub lines: Share,
    pub missed_lines: String,
    pub operations: Vec<String>,
    pub branches: Vec<ModelBranch>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ModelBranch {
    pub line: u32,
    pub column: u32,
    pub text: String,
    /// `true`, `false`, or empty for an arm of a switch.
    pub outcome: String,
    #[serde(flatten)]
    pub class: BranchClass,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "class", rename_all = "snake_case")]
pub enum BranchClass {
    /// Without `by`, planning alone reaches it.
    Reached {
        test: String,
        by: Option<Novelty>,
    },
    /// No operation can come to call its function.
    Outside,
    Impossible {
        reason: String,
        proof: String,
    },
    Open,
}

/// As `3-9, 12`, where a range stands for all of `lines` between its ends.
pub fn line_ranges(lines: &[u32], is_chosen: impl Fn(u32) -> bool) -> String {
    let runs = lines.split(|&line| !is_chosen(line)).filter_map(|run| match run {
        [] => None,
        [only] => Some(only.to_string()),
        [first, .., last] => Some(format!("{first}-{last}")),
    });
    Vec::from_iter(runs).join(", ")
}

impl Novelty {
    pub fn words(self) -> &'static str {
        ["with new parameters", "in a new state", "with new parameters in a new state", "only with a fault"]
            [self as usize]
    }
}

impl TestVerdict {
    pub fn is_failure(self) -> bool {
        !matches!(self, Self::Passes | Self::Inconclusive)
    }

    pub fn word(self) -> &'static str {
        ["passes", "fails", "crashes", "hangs", "is inconclusive"][self as usize]
    }
}

impl BranchClass {
    /// In the order in which they are listed.
    pub const WORDS: [&str; 8] = [
        "by the plan",
        "with new parameters",
        "in a new state",
        "with both",
        "only with a fault",
        "outside the modelled operations",
        "proved impossible",
        "open",
    ];

    pub fn index(&self) -> usize {
        match self {
            Self::Reached { by, .. } => by.map_or(0, |novelty| 1 + novelty as usize),
            Self::Outside => 5,
            Self::Impossible { .. } => 6,
            Self::Open => 7,
        }
    }

    pub fn is_reached(&self) -> bool {
        matches!(self, Self::Reached { .. })
    }
}

impl ModelFunction {
    pub fn branch_share(&self) -> Share {
        Share {
            covered: self.branches.iter().filter(|it| it.class.is_reached()).count() as u64,
            total: self.branches.len() as u64,
        }
    }
}

impl ModelFile {
    /// Of lines and of branches: by operations alone, and then with set-up and verification.
    pub fn shares(&self) -> [Share; 4] {
        let sum = |share: fn(&ModelFunction) -> Share| {
            self.functions.iter().map(share).fold(Share::default(), |sum, it| Share {
                covered: sum.covered + it.covered,
                total: sum.total + it.total,
            })
        };
        let (lines, branches) = (sum(|it| it.lines), sum(ModelFunction::branch_share));
        [
            lines,
            branches,
            Share { covered: self.lines_with_set_up, ..lines },
            Share { covered: self.branches_with_set_up, ..branches },
        ]
    }
}

impl ModelEvidence {
    pub fn from_json(json: &[u8]) -> Result<Self, Unreadable> {
        from_versioned_json(json, MODEL_FORMAT)
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("its keys are strings") + "\n"
    }

    /// How many branches each of [`BranchClass::WORDS`] has.
    pub fn classes(&self) -> [usize; 8] {
        let mut counts = [0; 8];
        self.files
            .iter()
            .flat_map(|it| &it.functions)
            .flat_map(|it| &it.branches)
            .for_each(|it| counts[it.class.index()] += 1);
        counts
    }

    pub fn failures(&self) -> impl Iterator<Item = &ModelTest> {
        self.tests.iter().filter(|test| test.verdict.is_failure())
    }
}

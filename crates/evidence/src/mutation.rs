//! `mutation.json`: what tests made of faults that were put into the code.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Share, Unreadable, from_versioned_json};

pub const MUTATION: &str = "mutation.json";
pub const MUTATION_FORMAT: u32 = 1;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Mutation {
    pub format: u32,
    pub tool: String,
    /// The test command, if the tests are no generated suite.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    /// Only the lines of a change were mutated.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_partial: bool,
    /// The files that it is true of, each with the SHA-256 of its text without carriage returns and byte order mark.
    /// Every path starts from this file's folder.
    pub rests_on: BTreeMap<String, String>,
    /// The tests that fail without any fault, each with the reason. They kill nothing.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub failing: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hygiene: Option<Vec<TestHygiene>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub faults: Option<FaultAnalysis>,
    pub mutants: Vec<Mutant>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum MutantKind {
    Relational,
    Logical,
    Arithmetic,
    Bitwise,
    Constant,
    OffByOne,
    DroppedStatement,
    DroppedCall,
}

/// One small fault.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Mutant {
    pub kind: MutantKind,
    /// Where it first has an effect.
    pub file: String,
    pub line: u32,
    pub function: String,
    /// The macro whose use brings it there, if the edit is in a definition. It applies to all uses in `file`.
    #[serde(default, rename = "macro", skip_serializing_if = "Option::is_none")]
    pub in_macro: Option<String>,
    pub edit: Edit,
    #[serde(flatten)]
    pub fate: Fate,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Edit {
    /// The header that it is in, if it is in one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub header: Option<String>,
    pub line: u32,
    /// In bytes, from 1.
    pub column: u32,
    pub original: String,
    pub replacement: String,
}

/// How a test ends under a fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Passes,
    Fails,
    Crashes,
    Hangs,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum Fate {
    /// In a native run.
    Killed { by: String, test: Ending },
    /// This many tests run it, and in this many it changes a value, if that was measured. All of them pass.
    Survived {
        reached: u32,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        infected: Option<u32>,
    },
    /// Proved: no run can tell it from the original.
    Equivalent {
        reason: String,
        /// An SMT-LIB file whose every check is `unsat`, unless the shape of the code is the proof.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        proof: Option<String>,
    },
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct TestHygiene {
    pub test: String,
    /// The variables or files that it leaves changed.
    pub leaves: Vec<String>,
    /// A test after which it fails, if the two share a process or a folder.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fails_after: Option<String>,
    /// A test without which it fails.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub needs: Option<String>,
    /// For each file, the lines that no other test runs.
    pub own_lines: BTreeMap<String, Vec<u32>>,
    /// The mutants that no other test kills, as indices.
    pub own_mutants: Vec<usize>,
}

/// The user's named faults, alone and together.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct FaultAnalysis {
    /// Those that pass without a fault.
    pub tests: Vec<String>,
    pub faults: Vec<NamedFault>,
    pub combinations: Vec<Combination>,
}

/// For each test a letter: `.` passes, `F` fails, `C` crashes, `H` hangs.
pub type Endings = String;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct NamedFault {
    pub name: String,
    pub functions: Vec<String>,
    /// The lines that it removes and adds, each after `-` or `+`.
    pub diff: Vec<String>,
    pub endings: Endings,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Combination {
    /// Indices of faults.
    pub faults: Vec<usize>,
    /// Empty if the faults cannot both apply.
    pub endings: Endings,
    /// The tests that fail under one of the faults alone and pass under all, as indices.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub masked: Vec<usize>,
    /// Those that fail under all and under none alone.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub only_together: Vec<usize>,
    #[serde(flatten)]
    pub interplay: Interplay,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum Interplay {
    /// No test is masked.
    Independent,
    /// They change the same text.
    Incompatible,
    /// Together they compile to the original's code; or, with a reason, the user says that they undo each other.
    Cancel {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        stated: Option<String>,
    },
    /// Tests are masked, and the faults are not known to cancel.
    Masking,
}

/// Mutants by their fate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Score {
    pub killed: u64,
    pub survived: u64,
    /// Those of the survivors that no test runs.
    pub unreached: u64,
    pub equivalent: u64,
}

impl Score {
    pub fn of<'a>(mutants: impl IntoIterator<Item = &'a Mutant>) -> Self {
        let mut score = Self::default();
        for mutant in mutants {
            score.unreached += u64::from(matches!(mutant.fate, Fate::Survived { reached: 0, .. }));
            *match mutant.fate {
                Fate::Killed { .. } => &mut score.killed,
                Fate::Survived { .. } => &mut score.survived,
                Fate::Equivalent { .. } => &mut score.equivalent,
            } += 1;
        }
        score
    }

    /// Equivalent mutants are not in the total.
    pub fn share(self) -> Share {
        Share { covered: self.killed, total: self.killed + self.survived }
    }
}

impl MutantKind {
    pub fn words(self) -> &'static str {
        match self {
            Self::Relational => "relational",
            Self::Logical => "logical",
            Self::Arithmetic => "arithmetic",
            Self::Bitwise => "bitwise",
            Self::Constant => "constant",
            Self::OffByOne => "off by one",
            Self::DroppedStatement => "dropped statement",
            Self::DroppedCall => "dropped call",
        }
    }
}

impl NamedFault {
    pub fn is_caught(&self) -> bool {
        self.endings.chars().any(|it| it != Ending::Passes.letter())
    }
}

impl Ending {
    pub fn letter(self) -> char {
        match self {
            Self::Passes => '.',
            Self::Fails => 'F',
            Self::Crashes => 'C',
            Self::Hangs => 'H',
        }
    }
}

impl Mutation {
    pub fn from_json(json: &[u8]) -> Result<Self, Unreadable> {
        let mutation: Self = from_versioned_json(json, MUTATION_FORMAT)?;
        let below = |indices: &[usize], count| indices.iter().all(|&index| index < count);
        let is_whole = mutation.hygiene.iter().flatten().all(|it| below(&it.own_mutants, mutation.mutants.len()))
            && mutation.faults.iter().all(|FaultAnalysis { tests, faults, combinations }| {
                let is_row = |row: &Endings| row.is_ascii() && row.len() == tests.len();
                faults.iter().all(|it| is_row(&it.endings))
                    && combinations.iter().all(|it| {
                        below(&it.faults, faults.len())
                            && below(&it.masked, tests.len())
                            && below(&it.only_together, tests.len())
                    })
            });
        let (place, cause) = ("an index".to_owned(), "nothing has that number".to_owned());
        if is_whole { Ok(mutation) } else { Err(Unreadable::Inconsistent { place, cause }) }
    }

    /// A file that it rests on and that has changed. `dir` is its own folder.
    pub fn stale_file(&self, dir: &std::path::Path) -> Option<&String> {
        crate::changed_file(&self.rests_on, dir)
    }

    /// With one mutant on each line, so that a change makes a small diff.
    pub fn to_json(&self) -> String {
        let head = serde_json::to_string_pretty(&Self { mutants: Vec::new(), ..self.clone() }).expect("keys are text");
        let line = |mutant| format!("\n    {}", serde_json::to_string(mutant).expect("keys are text"));
        let mutants = Vec::from_iter(self.mutants.iter().map(line)).join(",");
        format!("{}{mutants}\n  ]\n}}\n", head.trim_end_matches([']', '\n', '}']))
    }
}

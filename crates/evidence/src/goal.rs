//! Goals, their verdicts, and the truth tables behind them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Basis, Credit};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum GoalKind {
    /// One outcome of a condition, or one arm of a `switch`.
    Branch,
    /// A pair of evaluations in which a condition alone decides.
    Condition,
    /// A comparison at its limit, or just beside it.
    Boundary,
}

/// How the left side of a comparison stands to its right.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Side {
    /// By one.
    Below,
    At,
    /// By one.
    Above,
}

impl Side {
    pub fn words(self) -> &'static str {
        match self {
            Self::Below => "is just below its limit",
            Self::At => "is at its limit",
            Self::Above => "is just above its limit",
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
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
    /// What a boundary goal wants of its comparison.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub side: Option<Side>,
    #[serde(default, rename = "macro", skip_serializing_if = "Option::is_none")]
    pub in_macro: Option<String>,
    /// It lies in a static function, and it is proved that no call in the file meets it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub possibly_dead: bool,
    /// For a covered goal, the best kind of test that meets it.
    #[serde(default, skip_serializing_if = "Credit::is_characterisation")]
    pub credit: Credit,
    #[serde(flatten)]
    pub verdict: Verdict,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum Verdict {
    /// These tests met it in a clean native run: one for a branch, one or two for a condition.
    Covered { tests: Vec<String>, basis: Basis },
    /// With the file's real function bodies, no caller, state or external function can meet it.
    Infeasible {
        reason: String,
        /// An SMT-LIB file, relative to the suite's folder, whose every check is `unsat`.
        proof: String,
    },
    /// It can be met only after undefined behaviour.
    Undefined { reason: String, proof: String },
    /// It cannot be met while these assumptions of the user's hold.
    Assumed { reason: String, proof: String, assumptions: Vec<String> },
    /// The user gave a reason.
    Justified {
        reason: String,
        author: String,
        reviewer: String,
        /// The file and line of the justification.
        stated_at: String,
        /// Why only undefined behaviour can meet it, if that was proved.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        undefined: Option<String>,
    },
    /// None of the others, with what stood in the way.
    Open { reason: String },
}

/// A whole tree of `&&`, `||` and `!`, or a lone condition.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Decision {
    pub function: String,
    pub line: u32,
    pub column: u32,
    /// In order of evaluation.
    pub conditions: Vec<Condition>,
    /// Each way through it that a test takes.
    pub rows: Vec<Row>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Condition {
    pub text: String,
    /// The id of its goal of kind `condition`.
    pub goal: String,
    /// The rows in which it is false, and true, that show its effect in each form of MC/DC.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unique_cause: Option<[usize; 2]>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub masking: Option<[usize; 2]>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Row {
    /// For each condition `T`, `F`, or `-` if it is not evaluated.
    pub values: String,
    /// Without any `!` around the whole decision.
    pub outcome: bool,
    pub test: String,
}

//! How far tests of CTRL can be trusted, given that they were made without WinCC OA.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Share;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Confidence {
    /// The version of WinCC OA whose logs were imported.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub installation: Option<String>,
    /// Each form of statement that the file has, with whether it is validated.
    pub forms: BTreeMap<String, bool>,
    /// Each unsure rule that a test rests on, with what is guessed.
    pub rules: BTreeMap<String, String>,
    pub functions: Vec<FunctionConfidence>,
    pub tests: Vec<TestConfidence>,
}

/// How far a function has come. Each includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Reach {
    Parsed,
    /// A run of it has ended.
    Explored,
    Tested,
    /// All its tests pass in the interpreter.
    Passing,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct FunctionConfidence {
    pub name: String,
    pub reach: Reach,
    /// Its distinct forms; those that are validated count as covered.
    pub forms: Share,
    /// The mean over them, or 1 if it has none.
    pub confidence: f64,
    /// Its lines whose statements all run: in any test, in tests of confidence 1, and in those that passed on WinCC OA.
    /// A function without statements has its head for a line.
    pub lines: Share,
    pub confident_lines: Share,
    pub confirmed_lines: Share,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct TestConfidence {
    pub name: String,
    /// 1 if the form of every statement that it executes is validated, and otherwise 0.
    pub confidence: u8,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unsure_rules: Vec<String>,
    /// An imported log shows that it passed on WinCC OA, as it is now and with the source as it is now.
    pub confirmed: bool,
}

impl Share {
    pub const BANDS: [&str; 5] = ["100%", "75–99%", "50–74%", "1–49%", "0%"];

    /// Which of the bands it is in.
    pub fn band(self) -> usize {
        let is_in = [
            self.covered == self.total,
            4 * self.covered >= 3 * self.total,
            2 * self.covered >= self.total,
            self.covered > 0,
        ];
        is_in.iter().position(|&it| it).unwrap_or(4)
    }
}

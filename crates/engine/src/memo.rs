//! `vouchsafe-inputs.json`: what a later run needs to go on from this one.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use vouchsafe_exec::{Machine, Reliance};

use crate::{Settings, Strength};

pub(crate) const NAME: &str = "vouchsafe-inputs.json";
pub(crate) const FORMAT: u32 = 1;
/// What a saved input starts with if public calls build its state.
const THROUGH_API: &str = "api ";

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Memo {
    pub format: u32,
    pub settings: Settings,
    /// What came of the settings' own.
    #[serde(default)]
    pub strength: Option<Strength>,
    /// The functions that the suite is limited to; empty for all.
    pub only: Vec<String>,
    /// The `vouchsafe.toml` that the user named. Paths start from the suite's folder.
    pub config: Option<PathBuf>,
    /// Of all that the run read. Empty if it left work undone.
    pub stamp: String,
    pub includes: Vec<PathBuf>,
    /// The headers that define functions, each with the flags that stand for its context.
    pub headers: BTreeMap<PathBuf, Vec<String>>,
    /// The type of each stub for a function pointer.
    pub callbacks: BTreeMap<String, String>,
    pub functions: BTreeMap<String, FunctionMemo>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct FunctionMemo {
    /// Of the function and of all that it uses, when it was last searched.
    pub digest: String,
    /// Those that the user has deleted stay here until the function changes.
    pub tests: BTreeMap<String, TestMemo>,
    /// Those that show a fault, something that is not modelled, or a result that a stub of the function may give.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub inputs: Vec<SavedInput>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct TestMemo {
    /// A digest of its code, and one of its code without the checks.
    pub code: String,
    pub arrangement: String,
    pub input: SavedInput,
    /// The checks that it has only for the sake of mutants.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub kept: Vec<String>,
    /// Its comment, if it is there for boundaries or mutants.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub purpose: Vec<String>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct SavedInput(pub String);

impl SavedInput {
    /// That of the machine's last recorded run.
    pub fn of(machine: &Machine) -> Self {
        Self(format!("{}{}", if machine.inputs.is_through_api { THROUGH_API } else { "" }, machine.saved_input()))
    }

    pub fn reliance(&self) -> Reliance {
        match () {
            () if self.0.contains("!stubbed=1") => Reliance::SameFileStub,
            () if self.0.contains("!overlong=1") => Reliance::OverlongBuffer,
            () => Reliance::Nothing,
        }
    }

    pub fn is_through_api(&self) -> bool {
        self.0.starts_with(THROUGH_API)
    }
}

impl FunctionMemo {
    pub fn all_inputs(&self) -> impl Iterator<Item = &SavedInput> {
        self.inputs.iter().chain(self.tests.values().map(|test| &test.input))
    }
}

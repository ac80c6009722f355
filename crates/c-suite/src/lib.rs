//! Everything in a suite's folder except the text of its tests: runtime, stubs, Makefile, native confirmation.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use vouchsafe_ir::{FunctionId, Program, TypeId};

/// A suite that is not yet on disk.
pub struct Draft<'a> {
    pub source: &'a Path,
    pub flags: &'a [String],
    pub program: &'a Program,
    pub callbacks: Vec<Callback>,
    /// Functions of the file under test that a test may replace with `STUB_INSTEAD`.
    pub isolated: Vec<FunctionId>,
    pub tests: Vec<Test>,
    pub findings: Vec<Test>,
}

/// A stub function for a function pointer.
#[derive(Clone, Debug)]
pub struct Callback {
    pub name: String,
    /// A function type.
    pub ty: TypeId,
}

#[derive(Clone, Debug)]
pub struct Test {
    pub name: String,
    /// A comment and one `TEST(name) { ... }` block.
    pub text: String,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("not built yet")]
    NotBuilt,
}

/// The profile counters of each function that ran.
pub type Counters = BTreeMap<FunctionId, Vec<u64>>;

#[derive(Clone, Debug)]
pub enum Outcome {
    Passed { counters: Counters },
    Failed { compiler: &'static str, message: String },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reproduction {
    /// It failed under the sanitizers; `report` is the first line of what they said.
    Reproduced {
        report: String,
    },
    NotReproduced {
        reason: String,
    },
}

/// What really happened, in the order of the draft's tests and findings.
pub struct Confirmation {
    pub tests: Vec<Outcome>,
    pub findings: Vec<Reproduction>,
}

/// llvm-cov's summary of the file under test.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LlvmCov {
    pub branches: u64,
    pub branches_covered: u64,
    pub conditions: u64,
    pub conditions_covered: u64,
}

impl Confirmation {
    pub fn llvm_cov(&self, _kept: &[bool]) -> Result<LlvmCov, Error> {
        Err(Error::NotBuilt)
    }
}

/// The new names of generated tests and findings whose own names a user's test has, by old name.
pub type Renamed = BTreeMap<String, String>;

#[derive(Clone, Debug, Default)]
pub struct Written {
    /// The names of tests that the user edited or added.
    pub kept_tests: Vec<String>,
    /// Files that the user changed or wrote, and which therefore were not replaced.
    pub left_alone: Vec<PathBuf>,
}

pub fn confirm(_draft: &Draft) -> Result<Confirmation, Error> {
    Err(Error::NotBuilt)
}

pub fn write(_draft: &Draft, _dir: &Path, _results_json: impl FnOnce(&Renamed) -> String) -> Result<Written, Error> {
    Err(Error::NotBuilt)
}

pub fn refresh(_dir: &Path) -> Result<(), Error> {
    Err(Error::NotBuilt)
}

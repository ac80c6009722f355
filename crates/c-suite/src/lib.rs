//! Everything in a suite's folder except the text of its tests: runtime, stubs, Makefile, native confirmation.

mod call_sites;
mod chunks;
mod confirm;
mod error;
mod flags;
mod folder;
mod foreign_flags;
mod layout;
mod lexer;
mod makefile;
mod manifest;
mod merge;
mod redirects;
mod runtime;
mod store;
mod stubs;
mod suite;
mod symbols;
mod tools;

use std::path::{Path, PathBuf};

use vouchsafe_ir::{Program, TypeId};

pub use call_sites::checksum;
pub use confirm::{
    Baseline, Bench, COV, Confirmation, Counters, Outcome, PROFDATA, Profile, Reproduction, Rerun, Rig, Trial, confirm,
    llvm_cov, rerun,
};
pub use error::Error;
pub use flags::{absolute as absolute_flags, machine_flags};
pub use folder::{COMMITTED, Folder};
pub use foreign_flags::{Fitted, for_clang};
pub use layout::{Layout, relative, relative_flags, resolved};
pub use makefile::{can_depend_on as make_can_depend_on, quoted as quoted_for_make};
pub use merge::Renamed;
pub use runtime::is_suite_macro;
pub use store::{Evidence, PROOFS, Written, refresh, write};
pub use suite::{StoredTest, Suite, code_digest};
pub use tools::attempt as run_tool;
pub use vouchsafe_evidence::LlvmCov;

/// A suite that is not yet on disk.
pub struct Draft<'a> {
    pub source: &'a Path,
    pub flags: &'a [String],
    pub program: &'a Program,
    pub style: &'a Style,
    pub tables: &'a Tables,
    pub callbacks: Vec<Callback>,

    pub tests: Vec<Test>,
    pub findings: Vec<Test>,
}

/// What tests are written in.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Style {
    /// The suite's own macros.
    #[default]
    Plain,
    /// The Unity in this folder.
    Unity(PathBuf),
}

/// The tests that the rows of the user's tables stand for.
#[derive(Default)]
pub struct Tables {
    /// Of the tables, one after the other; `None` if the suite has no folder for any.
    pub checksum: Option<u32>,
    pub rows: Vec<TableRow>,
}

pub struct TableRow {
    pub test: Test,
    /// From the suite's folder.
    pub file: String,
    pub line: usize,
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

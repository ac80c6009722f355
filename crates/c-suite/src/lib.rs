//! Everything in a suite's folder except the text of its tests: runtime, stubs, Makefile, native confirmation.

mod call_sites;
mod chunks;
mod confirm;
mod error;
mod flags;
mod folder;
mod layout;
mod lexer;
mod makefile;
mod manifest;
mod merge;
mod redirects;
mod runtime;
mod store;
mod stubs;
mod symbols;
mod tools;

use std::path::Path;

use vouchsafe_ir::{FunctionId, Program, TypeId};

pub use confirm::{Confirmation, Counters, Outcome, Reproduction, confirm};
pub use error::Error;
pub use layout::Layout;
pub use merge::Renamed;
pub use runtime::is_suite_macro;
pub use store::{Evidence, PROOFS, Written, refresh, write};
pub use vouchsafe_evidence::LlvmCov;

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

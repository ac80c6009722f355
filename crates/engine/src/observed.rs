//! A test that counts for goals, whoever wrote it.

use std::collections::{BTreeMap, BTreeSet};

use vouchsafe_evidence::{Basis, Credit};
use vouchsafe_exec::{Fact, Reliance};
use vouchsafe_ir::{FunctionId, Pc};

#[derive(Clone)]
pub(crate) struct Observed {
    /// Empty until it is labelled.
    pub name: String,
    /// The one that it is a test of; `None` for a run of the user's own test command.
    pub function: Option<FunctionId>,
    pub facts: Vec<Fact>,
    pub executed: BTreeMap<FunctionId, BTreeSet<Pc>>,
    pub basis: Basis,
    pub reliance: Reliance,
    pub credit: Credit,
    /// This run of vouchsafe found it.
    pub is_new: bool,
    /// If it is there for boundaries or mutants, the lines of a comment that says so.
    pub purpose: Vec<String>,
}

impl Observed {
    /// One that has shown nothing yet.
    pub fn hand_written(name: &str, function: Option<FunctionId>, credit: Credit) -> Self {
        let (name, facts, executed) = (name.to_owned(), Vec::new(), BTreeMap::new());
        let (basis, reliance) = (Basis::HandWritten, Reliance::Nothing);
        Self { name, function, facts, executed, basis, reliance, credit, is_new: false, purpose: Vec::new() }
    }
}

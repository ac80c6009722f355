//! The pipeline from a source file to a confirmed suite and its evidence.

mod assumptions;
mod candidates;
mod confirmation;
mod evidence;
mod findings;
mod goals;
mod labels;
mod options;
mod pipeline;
mod proofs;
mod schedule;
mod select;
mod verdicts;

pub use options::{Isolate, Options, Progress, Stage};
pub use pipeline::{Error, Generated, generate};
pub use vouchsafe_c_suite::{Written, refresh};

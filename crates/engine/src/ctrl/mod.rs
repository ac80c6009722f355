//! The pipeline for CTRL. It shares the search, the choice of tests, the goals and the evidence with that for C.

mod confidence;
mod evidence;
mod findings;
mod import;
mod mutation;
mod naming;
mod pipeline;
mod review;
mod script;
mod search;
mod store;
mod suite;
mod tests;

pub use import::{Imported, conformance, import};
pub(crate) use mutation::mutate;
pub(crate) use pipeline::{check, generate};
pub use script::{Ran, run};
pub use suite::is_suite;
pub(crate) use suite::{Suite, options_of};
pub use vouchsafe_ctrl_front::is_ctrl;

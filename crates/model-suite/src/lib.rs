//! A model against real C: the text of its tests, native runs, feedback from coverage, and the evidence.

mod bench;
mod code;
mod coverage;
mod draft;
mod error;
mod evidence;
mod feedback;
mod generate;
mod inputs;
mod mutation;
mod recipe;
mod runners;
mod script;
mod store;
mod suite;
mod write;

pub use draft::draft;
pub use error::Error;
pub use generate::{Options, check, generate};
pub use mutation::mutate;
pub use store::{is_model_suite, read_evidence};

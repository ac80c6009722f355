//! Child processes: limits, captured output, and a sandbox. Nothing here knows what they run.

mod process;
pub mod sandbox;

pub use process::{Ending, Finished, Limits, run};

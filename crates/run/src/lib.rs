//! Child processes: limits, captured output, sandboxes, and tests as data. Nothing here knows what they run.

mod case;
pub mod jail;
mod process;
pub mod sandbox;

pub use case::{Argument, Buffer, Bytes, Call, Case, Expected, Returns, Store};
pub use process::{Ending, Finished, Limits, run};

//! Goals, their verdicts, findings, and the format that stores them.

mod coverage;
mod goal;
mod mcdc;
mod results;

pub use coverage::*;
pub use goal::*;
pub use mcdc::*;
pub use results::*;

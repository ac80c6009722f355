//! Goals, their verdicts, findings, and the format that stores them.

mod mcdc;
mod results;

pub use mcdc::Vector;
pub use results::*;

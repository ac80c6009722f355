//! Goals, their verdicts, findings, and the format that stores them.

mod confidence;
mod coverage;
mod goal;
mod load;
mod mcdc;
mod model;
mod mutation;
mod results;
mod review;
mod totals;

pub use confidence::*;
pub use coverage::*;
pub use goal::*;
pub use load::*;
pub use mcdc::*;
pub use model::*;
pub use mutation::*;
pub use results::*;
pub use review::*;

//! Proves that no input meets a goal.
//!
//! A function becomes an acyclic graph whose paths include all its runs: loops are cut, and whatever is not known is
//! a free symbol. Each fact stands on the edge or node where it holds, so leaving any of them out keeps that true.

mod blocks;
mod callers;
mod encode;
mod invariants;
mod model;
mod prover;
mod ranges;
mod reason;
mod script;
mod slice;
mod terms;

pub use callers::Callers;
pub use prover::{Obstacle, Precondition, Proof, ProofKind, Prover, Target};

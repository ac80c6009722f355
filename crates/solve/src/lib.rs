//! Terms over machine words and strings, and two ways to find inputs for them: inverting operators, and an SMT solver.
//!
//! Only this crate knows Z3.

mod address;
mod bindings;
mod decide;
mod graph;
mod invert;
mod op;
mod smtlib;
mod solver;
mod strings;
mod unknown;
mod variables;

pub use address::*;
pub use decide::{Decision, decide, with_fresh_solver};
pub use graph::*;
pub use invert::Inverter;
pub use op::*;
pub use smtlib::{Formula, as_float, binary_formula, literal, unary_formula};
pub use solver::*;
pub use strings::{Evaluated, StringOp};
pub use unknown::Cause;
pub use variables::*;

//! A C file as the rest of vouchsafe sees it: types, register code, and the source's decisions.
//!
//! Nothing here knows LLVM, and nothing here runs code.

mod code;
mod counts;
mod decisions;
mod flow;
mod layout;
mod program;
mod text;
mod treatment;
mod types;
mod verify;

pub use code::*;
pub use counts::{Counts, UNKNOWN_UNFINISHED};
pub use decisions::*;
pub use layout::*;
pub use program::*;
pub use treatment::*;
pub use types::*;
pub use verify::verify;
pub use vouchsafe_solve::{BinOp, UnOp};

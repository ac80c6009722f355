//! WinCC OA's CTRL as syntax trees, with its names and its static types. Nothing here runs code.

mod ast;
mod error;
mod lexer;
mod library;
mod parser;
mod program;
mod sources;
mod types;
mod typing;
mod walk;

pub use ast::*;
pub use error::Error;
pub use lexer::{comments, on_one_line};
pub use library::{Builtin, Constant, Passing};
pub use program::*;
pub use sources::{SUITE_MARK, decode, is_ctrl, library_root, load};
pub use types::{Base, Type, Wrap};
pub use typing::{Callee, Scope};
pub use walk::Node;

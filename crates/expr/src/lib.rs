//! The syntax of the expressions that models and metamorphic relations share. Each of those gives them its meaning.

mod lexer;
mod parser;
mod problem;
mod tree;

pub use lexer::Token;
pub use parser::Parser;
pub use problem::{Problem, Span};
pub use tree::{Binary, Expr, Kind, Name, Unary};

//! Turns a recorded run into the text of a C test.

mod checks;
mod contents;
mod declare;
mod literal;
mod naming;
mod scene;
mod script;
mod spellings;
mod stubbing;
mod writer;

pub use naming::{comment_text, slug};
pub use script::Script;
pub use writer::{Aim, Writer};

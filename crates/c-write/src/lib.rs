//! Turns a recorded run into the text of a C test.

mod checks;
mod contents;
mod declare;
mod literal;
mod naming;
mod scene;
mod script;
mod sight;
mod skeleton;
mod spellings;
mod stubbing;
mod table;
mod unity;
mod writer;

pub use naming::{comment_text, slug};
pub use script::{Script, comment};
pub use sight::Notice;
pub use skeleton::{skeleton, table_skeleton};
pub use table::{Row, TableError, rows};
pub use writer::{Aim, Writer};

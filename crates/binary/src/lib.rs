//! The code of an ELF file as blocks, edges and coverage points. All of it is a pure function of the file's bytes.

mod aarch64;
mod code;
mod elf;
mod leaves;
mod lines;
mod points;
mod reference;
mod sweep;
mod unwind;
mod x86;

pub use code::{Block, Code, Exit};
pub use elf::{Elf, Machine, Segment};
pub use lines::{Lines, Place};
pub use points::{PROFILE_VERSION, Point, Profile};
pub use reference::Reference;
pub use sweep::Via;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("it is no ELF file that can be read: {0}")]
    Malformed(String),
    #[error("it has code that could change as it runs: {0}")]
    WritableCode(&'static str),
    #[error("its section headers hide code: {0}")]
    FalseSections(String),
    #[error("{0}")]
    NoLines(&'static str),
}

impl From<object::Error> for Error {
    fn from(cause: object::Error) -> Self {
        Self::Malformed(cause.to_string())
    }
}

impl From<gimli::Error> for Error {
    fn from(cause: gimli::Error) -> Self {
        Self::Malformed(cause.to_string())
    }
}

use std::io;
use std::path::PathBuf;

use vouchsafe_ir::MAX_CONDITIONS;

use crate::CLANG;

/// Why a file could not be read.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{CLANG} was not found; on Debian, install the package of that name")]
    ClangMissing,
    #[error("cannot {action}: {cause}")]
    Io { action: String, cause: io::Error },
    /// `message` is clang's own.
    #[error("{} does not compile:\n{message}", path.display())]
    Compile { path: PathBuf, message: String },
    #[error("the flags select the target {0}, but only x86-64 Linux with 64-bit pointers is supported")]
    Target(String),
    #[error("the decision on line {line} has {conditions} conditions, but at most {MAX_CONDITIONS} are supported")]
    TooManyConditions { line: u32, conditions: usize },
    #[error("{0}")]
    Unsupported(String),
}

impl Error {
    pub(crate) fn io(action: impl Into<String>) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { action: action.into(), cause }
    }
}

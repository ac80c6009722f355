//! Measures the tests that the user already has, and stores what they reach for `gen` to build on.

mod command;
mod compilers;
mod profile;
mod store;

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

pub use command::Instrumented;
pub use compilers::{Compilers, compile};
pub use profile::{Profile, import};
pub use store::{FileCounts, FunctionCounts, Measurements, NAME, RecordedDecision, Run, record};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },
    #[error("{}: {reason}", path.display())]
    Refused { path: PathBuf, reason: String },
    #[error("{0}")]
    Failed(String),
    #[error(transparent)]
    Folder(#[from] vouchsafe_c_suite::Error),
}

impl Error {
    fn at(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { path: path.to_owned(), cause }
    }
}

/// What one of LLVM's tools prints.
fn output(command: &mut Command) -> Result<Vec<u8>, Error> {
    let tool = PathBuf::from(command.get_program());
    let output = command.output().map_err(Error::at(&tool))?;
    let reason = || format!("it failed: {}", String::from_utf8_lossy(&output.stderr).trim());
    if output.status.success() { Ok(output.stdout) } else { Err(Error::Refused { path: tool, reason: reason() }) }
}

//! What can go wrong with a suite as a whole.

use std::io;
use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },
    #[error("{tool} {complaint}")]
    Tool { tool: String, complaint: String },
    #[error("the stubs and runtime do not build with this file under {compiler}:\n{message}")]
    Scaffolding { compiler: &'static str, message: String },
    #[error(
        "{} has inline assembly that does not assemble for this machine:\n{message}\n\
         hide it from the tests: define the macro or function that holds it away with -D, or put a header for this \
         machine first with -I or -include",
        path.display()
    )]
    Assembly { path: PathBuf, message: String },
    #[error("the tests could not be run in the sandbox: {0}")]
    Sandbox(String),
    #[error("{0:?} cannot be written in a suite: {1}")]
    Unwritable(String, &'static str),
    #[error("{} was changed while vouchsafe was working on it; run it again", .0.display())]
    ChangedMeanwhile(PathBuf),
    /// Going on would destroy something of the user's, or leave a suite that does not work.
    #[error("{}: {reason}", path.display())]
    Refused { path: PathBuf, reason: String },
    #[error(transparent)]
    Front(#[from] vouchsafe_c_front::Error),
}

impl Error {
    pub(crate) fn at(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { path: path.to_owned(), cause }
    }

    pub(crate) fn refused(path: &Path, reason: impl Into<String>) -> Self {
        Self::Refused { path: path.to_owned(), reason: reason.into() }
    }
}

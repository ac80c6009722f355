//! What can go wrong.

use std::io;
use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },
    /// It names its place.
    #[error("{0}")]
    Refused(String),
    #[error(transparent)]
    Front(#[from] vouchsafe_c_front::Error),
    #[error(transparent)]
    Suite(#[from] vouchsafe_c_suite::Error),
    #[error(transparent)]
    Mutate(#[from] vouchsafe_mutate::Error),
}

impl Error {
    pub(crate) fn at(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { path: path.to_owned(), cause }
    }

    pub(crate) fn refused(place: &Path, reason: impl std::fmt::Display) -> Self {
        Self::Refused(format!("{}: {reason}", place.display()))
    }
}

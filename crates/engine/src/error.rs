//! Why a file has no new suite.

use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Source(#[from] vouchsafe_intent::Error),
    #[error(transparent)]
    Front(#[from] vouchsafe_c_front::Error),
    #[error(transparent)]
    Ctrl(#[from] vouchsafe_ctrl_front::Error),
    #[error("{}", .0.join("\n"))]
    Assumptions(Vec<String>),
    #[error(transparent)]
    Suite(#[from] vouchsafe_c_suite::Error),
    #[error(transparent)]
    Cover(#[from] vouchsafe_cover::Error),
    #[error(transparent)]
    Mutate(#[from] vouchsafe_mutate::Error),
    #[error("{file} defines no function named `{name}`")]
    NoSuchFunction { file: String, name: String },
    #[error("cannot read {0}: {1}")]
    Unreadable(PathBuf, std::io::Error),
    #[error("{place}: {reason}")]
    Refused { place: String, reason: String },
    #[error("cannot start threads: {0}")]
    Threads(#[from] rayon::ThreadPoolBuildError),
}

impl Error {
    pub(crate) fn unreadable(path: &Path) -> impl FnOnce(std::io::Error) -> Self {
        move |cause| Self::Unreadable(path.to_owned(), cause)
    }

    pub(crate) fn refused(path: &Path, reason: impl ToString) -> Self {
        Self::Refused { place: path.display().to_string(), reason: reason.to_string() }
    }
}

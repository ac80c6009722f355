//! Many files as one project: which they are, how each is compiled, and a process for each so that none stops another.

mod config;
mod database;
mod index;
mod init;
mod plan;
mod run;
mod session;
mod worker;

use std::io;
use std::path::{Path, PathBuf};

pub use config::{Config, StyleName, find_unity};
pub use index::{Index, Request};
pub use init::init;
pub use plan::looks_like_no_product;
pub use run::{Done, FileOutcome, Outcome, Runner, Watcher};
pub use session::enrol;
pub use worker::serve;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },
    #[error("{place}: {reason}")]
    Refused { place: String, reason: String },
    #[error(transparent)]
    Suite(#[from] vouchsafe_c_suite::Error),
}

impl Error {
    fn at(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { path: path.to_owned(), cause }
    }

    fn refused(path: &Path, reason: impl ToString) -> Self {
        Self::Refused { place: path.display().to_string(), reason: reason.to_string() }
    }
}

/// A file as an editor may have saved it.
fn read_text(path: &Path) -> Result<String, Error> {
    Ok(vouchsafe_intent::decode(&std::fs::read(path).map_err(Error::at(path))?).into_owned())
}

/// Canonical as far as it exists, apart from a link that is the file itself.
fn absolute(path: &Path) -> Result<PathBuf, Error> {
    Ok(vouchsafe_c_suite::resolved(&std::path::absolute(path).map_err(Error::at(path))?))
}

/// For people: from the current folder, if it lies below that.
pub fn shown(path: &Path) -> PathBuf {
    let below = std::env::current_dir().ok().and_then(|here| path.strip_prefix(here).ok().map(Path::to_owned));
    below.map_or_else(|| path.to_owned(), |below| if below.as_os_str().is_empty() { ".".into() } else { below })
}

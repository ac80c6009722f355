//! Coverage certificates: a vendor commits to tests for the points of a binary, and a customer checks a draw of them.

pub mod archive;
pub mod customer;
pub mod files;
mod page;
pub mod sample;
mod shipment;
pub mod statements;
pub mod vendor;
mod workers;

use std::path::{Path, PathBuf};

pub use shipment::{Listing, Shipment};
use vouchsafe_attest::Rejection;
pub use vouchsafe_replay::Product;
pub use vouchsafe_run::jail::{Allowance, Walls};
pub use workers::Workers;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The other party's claim does not hold.
    #[error(transparent)]
    Rejected(#[from] Rejection),
    #[error("{}: {reason}", path.display())]
    File { path: PathBuf, reason: String },
    #[error("{0}")]
    Refused(String),
}

impl Error {
    pub fn at<E: ToString>(path: &Path) -> impl FnOnce(E) -> Self {
        move |cause| Self::File { path: path.to_owned(), reason: cause.to_string() }
    }
}

impl From<vouchsafe_replay::Objection> for Error {
    fn from(objection: vouchsafe_replay::Objection) -> Self {
        Rejection { code: objection.code, message: objection.message }.into()
    }
}

impl From<std::io::Error> for Error {
    fn from(cause: std::io::Error) -> Self {
        Self::Refused(format!("cannot run tests: {cause}"))
    }
}

/// Rounded down, so that 100% means all.
pub fn percent(part: u64, whole: u64) -> String {
    let permille = part * 1000 / whole.max(1);
    format!("{}.{}%", permille / 10, permille % 10)
}

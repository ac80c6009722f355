//! What can be wrong with what the user states.

use std::fmt::{self, Display, Formatter};
use std::io;
use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Source(#[from] vouchsafe_c_front::Error),
    #[error("cannot read {}: {cause}", path.display())]
    Unreadable { path: PathBuf, cause: io::Error },
    /// Never empty.
    #[error("{}", .0.iter().map(Problem::to_string).collect::<Vec<_>>().join("\n"))]
    Stated(Vec<Problem>),
}

/// An assumption or justification that is malformed, stale, ambiguous or disproved.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    /// Such as `vouchsafe.toml:12`.
    pub stated_at: String,
    pub cause: String,
}

impl Display for Problem {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.stated_at, self.cause)
    }
}

//! What can be wrong with what the user states.

use std::collections::BTreeSet;
use std::fmt::{self, Display, Formatter};
use std::io;
use std::path::{Path, PathBuf};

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

impl Error {
    pub(crate) fn unreadable(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Unreadable { path: path.to_owned(), cause }
    }

    pub(crate) fn unless_empty(problems: Vec<Problem>) -> Result<(), Self> {
        let mut seen = BTreeSet::new();
        let distinct: Vec<_> = problems.into_iter().filter(|problem| seen.insert(problem.to_string())).collect();
        if distinct.is_empty() { Ok(()) } else { Err(Self::Stated(distinct)) }
    }
}

impl Display for Problem {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.stated_at, self.cause)
    }
}

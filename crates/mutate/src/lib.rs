//! Puts faults into C code, and finds out what its tests make of them.
//!
//! The code is built once, with every fault behind a run-time switch. A [`Stage`] does that, for a generated suite or
//! for a command of the user's; all else here is the same for both.

mod command;
mod diff;
mod faults;
mod hygiene;
mod mutants;
mod silence;
mod stage;
mod store;

use std::io;
use std::path::{Path, PathBuf};

pub use command::{TestCommand, measure_command};
pub use diff::Diff;
pub use faults::Faults;
pub use silence::{Silence, prove_silent};
pub use stage::{Harness, Stage, SuiteStage};
pub use store::Measured;
use vouchsafe_evidence::Mutation;

/// A C file to put faults into.
pub struct Subject {
    /// Where it is compiled, and where the user has it.
    pub source: PathBuf,
    pub home: PathBuf,
    pub flags: Vec<String>,
    /// The build also compiles it with another meaning, of which a proof would say nothing.
    pub has_variants: bool,
}

/// What the user asks for.
#[derive(Default)]
pub struct Request {
    /// Only these functions get mutants; empty for all.
    pub functions: Vec<String>,
    /// Only the lines that this adds or changes.
    pub diff: Option<Diff>,
    /// Only about so many mutants.
    pub sample: Option<u32>,
    pub has_hygiene: bool,
    /// These take the place of the mutants.
    pub faults: Option<Faults>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },
    #[error("{place}: {reason}")]
    Refused { place: String, reason: String },
    #[error(transparent)]
    Front(#[from] vouchsafe_c_front::Error),
    #[error(transparent)]
    Suite(#[from] vouchsafe_c_suite::Error),
    #[error(transparent)]
    Compilers(#[from] vouchsafe_cover::Error),
}

impl Error {
    fn at(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { path: path.to_owned(), cause }
    }

    fn refused(place: impl ToString, reason: impl ToString) -> Self {
        Self::Refused { place: place.to_string(), reason: reason.to_string() }
    }
}

impl Request {
    /// Whether it can have anything to do in a file.
    pub fn concerns(&self, source: &Path) -> bool {
        self.faults.as_ref().is_none_or(|faults| faults.are_about(source))
            && self.diff.as_ref().is_none_or(|diff| diff.has_header() || diff.lines_of(source).is_some())
    }
}

/// Its paths are still absolute.
pub fn measure(subjects: &[Subject], stage: &dyn Stage, request: &Request) -> Result<Measured, Error> {
    let mut measured = Measured { mutation: Mutation::default(), proofs: Default::default(), read: Vec::new() };
    measured.read.extend(subjects.iter().map(|subject| subject.home.clone()));
    let harness = match &request.faults {
        Some(faults) => faults::analyse(subjects, stage, faults, &mut measured)?,
        None => mutants::judge(subjects, stage, request, &mut measured)?,
    };
    let failing = harness.baselines().iter().filter_map(|it| Some((it.name.clone(), it.failure.clone()?)));
    measured.mutation.failing = failing.filter(|(_, reason)| !reason.is_empty()).collect();
    Ok(measured)
}

fn read_text(path: &Path) -> Result<String, Error> {
    Ok(vouchsafe_intent::decode(&std::fs::read(path).map_err(Error::at(path))?).replace("\r\n", "\n"))
}

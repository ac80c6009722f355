//! `vouchsafe-cover.json`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use vouchsafe_c_suite::Folder;
use vouchsafe_evidence::{ExistingRun, LlvmCov, from_versioned_json};

use crate::Error;

pub const NAME: &str = "vouchsafe-cover.json";
const FORMAT: u32 = 1;

#[derive(Clone, Serialize, Deserialize)]
pub struct Measurements {
    format: u32,
    pub runs: Vec<Run>,
    /// The folder that the file is in, which its paths start from.
    #[serde(skip)]
    pub root: PathBuf,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Run {
    #[serde(flatten)]
    pub about: ExistingRun,
    pub files: BTreeMap<PathBuf, FileCounts>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct FileCounts {
    /// Of the text that was measured, without carriage returns and byte order mark.
    pub sha256: String,
    pub llvm_cov: LlvmCov,
    /// Those that ran. A static one comes once for each file that it was compiled into.
    pub functions: Vec<FunctionCounts>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct FunctionCounts {
    pub name: String,
    /// clang's, of its control structure.
    pub hash: u64,
    pub counters: Vec<u64>,
    /// How many of its calls never returned; `None` if the profile does not say.
    pub unfinished: Option<u64>,
    pub decisions: Vec<RecordedDecision>,
}

/// The evaluations of a decision that clang's MC/DC instrumentation saw.
#[derive(Clone, Serialize, Deserialize)]
pub struct RecordedDecision {
    /// Lines and columns.
    pub start: (u32, u32),
    pub end: (u32, u32),
    /// Each has `T`, `F` or `-` for each condition.
    pub rows: Vec<String>,
}

impl Measurements {
    /// Those in the nearest folder at or above the source that has any.
    pub fn nearest(source: &Path) -> Result<Option<Self>, Error> {
        let source = source.canonicalize().map_err(Error::at(source))?;
        source.ancestors().skip(1).find(|folder| folder.join(NAME).exists()).map(Self::read).transpose()
    }

    fn read(root: &Path) -> Result<Self, Error> {
        let path = root.join(NAME);
        let json = std::fs::read(&path).map_err(Error::at(&path))?;
        let refused =
            |cause| Error::Refused { path, reason: format!("{cause}; remove it and run `vouchsafe cover` again") };
        Ok(Self { root: root.to_owned(), ..from_versioned_json(&json, FORMAT).map_err(refused)? })
    }

    /// What a run says of a file.
    pub fn of<'a>(&self, run: &'a Run, file: &Path) -> Option<&'a FileCounts> {
        run.files.get(file.canonicalize().ok()?.strip_prefix(&self.root).ok()?)
    }
}

/// Stores a run in `root`, in place of any of the same name.
pub fn record(root: &Path, run: Run) -> Result<(), Error> {
    let mut folder = Folder::lock(root)?;
    let mut runs = if root.join(NAME).exists() { Measurements::read(root)?.runs } else { Vec::new() };
    runs.retain(|old| old.about.name != run.about.name);
    runs.push(run);
    let all = Measurements { format: FORMAT, runs, root: root.to_owned() };
    let json = serde_json::to_string(&all).map_err(|cause| Error::at(root)(cause.into()))?;
    folder.stage(NAME, Some((json + "\n").into_bytes()));
    Ok(folder.commit()?)
}

//! The record of what was generated, by which all else is known to be the user's.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::Error;

pub const NAME: &str = "vouchsafe-suite.json";
const FORMAT: u64 = 1;

#[derive(Clone, Serialize, Deserialize)]
pub struct Manifest {
    format: u64,
    /// Relative to the suite's folder, like the paths in `flags`.
    pub source: String,
    pub flags: Vec<String>,
    /// The functions whose call sites `refresh` finds.
    pub routed: BTreeSet<String>,
    /// For each file, digests of its generated chunks or of all of it.
    digests: BTreeMap<String, BTreeSet<String>>,
}

impl Manifest {
    pub fn new(source: String, flags: Vec<String>) -> Self {
        Self { format: FORMAT, source, flags, routed: BTreeSet::new(), digests: BTreeMap::new() }
    }

    pub fn parse(text: &[u8], path: &Path) -> Result<Self, Error> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u64,
        }
        let damaged =
            |cause| Error::refused(path, format!("it is damaged ({cause}); restore it, or use another folder"));
        match serde_json::from_slice::<Versioned>(text).map_err(damaged)?.format {
            FORMAT => serde_json::from_slice(text).map_err(damaged),
            other => Err(Error::refused(path, format!("it has format {other}, which needs a newer vouchsafe"))),
        }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        (serde_json::to_string_pretty(self).expect("keys are strings") + "\n").into_bytes()
    }

    pub fn lists(&self, file: &str) -> bool {
        self.digests.contains_key(file)
    }

    pub fn generated(&self, file: &str, text: &[u8]) -> bool {
        self.digests.get(file).is_some_and(|digests| digests.contains(&digest(text)))
    }

    pub fn record(&mut self, file: &str, text: &[u8]) {
        self.digests.entry(file.to_owned()).or_default().insert(digest(text));
    }

    pub fn forget(&mut self, file: &str) {
        self.digests.remove(file);
    }

    /// Also counts as generated what `other` says of this file.
    pub fn adopt(&mut self, other: &Self, file: &str) {
        if let Some(digests) = other.digests.get(file) {
            self.digests.entry(file.to_owned()).or_default().extend(digests.iter().cloned());
        }
    }

    pub fn files(&self) -> impl Iterator<Item = &str> {
        self.digests.keys().map(String::as_str)
    }
}

fn digest(text: &[u8]) -> String {
    Sha256::digest(text.trim_ascii_end())[..8].iter().map(|byte| format!("{byte:02x}")).collect()
}

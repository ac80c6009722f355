//! The record of what was generated, by which all else is known to be the user's.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::folder::Folder;
use crate::{Error, Layout};

pub const NAME: &str = "vouchsafe-suite.json";
const FORMAT: u64 = 1;

#[derive(Clone, Serialize, Deserialize)]
pub struct Manifest {
    format: u64,
    /// Relative to the suite's folder, like the paths in `flags`.
    pub source: String,
    pub flags: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unity: Option<String>,
    /// Of the tests and the stubs, as the last run left them.
    #[serde(default)]
    pub seal: String,
    /// The functions whose call sites `refresh` finds.
    pub routed: BTreeSet<String>,
    /// For each file, digests of its generated chunks or of all of it.
    digests: BTreeMap<String, BTreeSet<String>>,
}

impl Manifest {
    pub fn new(layout: &Layout) -> Self {
        let (source, flags, unity) = (layout.source.clone(), layout.flags.clone(), layout.unity.clone());
        Self {
            format: FORMAT,
            source,
            flags,
            unity,
            seal: String::new(),
            routed: BTreeSet::new(),
            digests: BTreeMap::new(),
        }
    }

    pub fn read(folder: &Folder) -> Result<Option<Self>, Error> {
        let Some(text) = folder.read(NAME)? else { return Ok(None) };
        #[derive(Deserialize)]
        struct Versioned {
            format: u64,
        }
        let damaged =
            |cause| folder.refuse(NAME, format!("it is damaged ({cause}); restore it, or use another folder"));
        match serde_json::from_slice::<Versioned>(&text).map_err(damaged)?.format {
            FORMAT => serde_json::from_slice(&text).map(Some).map_err(damaged),
            other => Err(folder.refuse(NAME, format!("it has format {other}, which needs a newer vouchsafe"))),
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

pub fn seal(tests: &[u8], stubs: &[u8]) -> String {
    digest(&[tests, b"\0", stubs].concat())
}

pub fn digest(text: &[u8]) -> String {
    Sha256::digest(text.trim_ascii_end())[..8].iter().map(|byte| format!("{byte:02x}")).collect()
}

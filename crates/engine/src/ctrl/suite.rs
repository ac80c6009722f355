//! A CTRL suite's folder, and what it remembers.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use vouchsafe_c_suite::{Folder, absolute_flags, resolved};
use vouchsafe_ctrl_exec::Saved;
use vouchsafe_ctrl_front::{SUITE_MARK, decode, library_root};
use vouchsafe_ctrl_suite::Unit;
use vouchsafe_ctrl_suite::test_file::{self, Piece};
use vouchsafe_evidence::{from_versioned_json, text_digest};

use crate::digests::short;
use crate::{Accept, Error, Options, Settings, pretty_json};

const FORMAT: u32 = 1;

/// Its paths start from the suite's folder.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Memo {
    pub format: u32,
    pub source: String,
    pub flags: Vec<String>,
    pub config: Option<String>,
    pub settings: Settings,
    /// The functions that the suite is limited to; empty for all.
    pub only: Vec<String>,
    /// Of all that the run read. Empty if it left work undone.
    pub stamp: String,
    /// Of the files that are written whole, as they were generated.
    pub digests: BTreeMap<String, String>,
    pub functions: BTreeMap<String, FunctionMemo>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct FunctionMemo {
    /// Of its text when it was last searched.
    pub digest: String,
    /// Those that the user has deleted stay here until the function changes.
    pub tests: BTreeMap<String, TestMemo>,
    /// Those that show a fault.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub inputs: Vec<Saved>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct TestMemo {
    /// Digests of its code and of its comment.
    pub code: String,
    pub comment: String,
    pub input: Saved,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub constructs_state: bool,
    /// Its comment, if it is there for boundaries or mutants.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub purpose: Vec<String>,
}

pub(crate) struct Suite {
    pub folder: Folder,
    pub memo: Memo,
    /// As the user names it.
    dir: PathBuf,
}

pub fn is_suite(dir: &Path) -> bool {
    dir.join(SUITE_MARK).exists() || dir.join(vouchsafe_c_suite::COMMITTED).join(SUITE_MARK).exists()
}

pub(super) fn digest(piece: &Piece) -> String {
    short(piece.bare_code())
}

/// A source with the libraries of its own project, and with those below the folders that `-I` flags name.
pub(super) fn load(source: &Path, flags: &[String]) -> Result<Unit, Error> {
    let (mut roots, mut rest) = (vec![library_root(source)], flags.iter());
    while let Some(flag) = rest.next() {
        let root = flag
            .strip_prefix("-I")
            .and_then(|it| if it.is_empty() { rest.next().map(String::as_str) } else { Some(it) });
        let root = root.ok_or_else(|| {
            Error::refused(source, format!("`{flag}` means nothing for CTRL, which takes only -I FOLDER"))
        })?;
        roots.push(std::fs::read_dir(root).map(|_| root.into()).map_err(Error::unreadable(Path::new(root)))?);
    }
    Ok(Unit::load(source, &roots)?)
}

pub(crate) fn options_of(dir: &Path) -> Result<Options, Error> {
    let suite = Suite::open(dir)?;
    let (Memo { settings, only, config, .. }, here) =
        (&suite.memo, std::env::current_dir().map_err(Error::unreadable(Path::new(".")))?);
    let source = suite.source().strip_prefix(here).map_or_else(|_| suite.source(), Path::to_owned);
    let (plain, config) =
        (Options::new(source, suite.flags()?, dir.to_owned()), config.as_ref().map(|it| suite.folder.path.join(it)));
    Ok(Options { settings: *settings, functions: only.clone(), config, accept: Accept::Named(Vec::new()), ..plain })
}

impl Suite {
    /// It keeps other runs out of the folder. One that has no suite yet has an empty memo.
    pub fn open(dir: &Path) -> Result<Self, Error> {
        let folder = Folder::lock(dir)?;
        let damaged = |cause| Error::refused(&dir.join(SUITE_MARK), format!("{cause}; restore it, or remove it"));
        let memo =
            folder.read(SUITE_MARK)?.map(|json| from_versioned_json(&json, FORMAT)).transpose().map_err(damaged)?;
        Ok(Self { memo: memo.unwrap_or_default(), folder, dir: dir.to_owned() })
    }

    pub fn is_new(&self) -> bool {
        self.memo.format == 0
    }

    pub fn source(&self) -> PathBuf {
        resolved(&self.folder.path.join(&self.memo.source))
    }

    fn flags(&self) -> Result<Vec<String>, Error> {
        Ok(absolute_flags(&self.memo.flags, &self.folder.path)?)
    }

    /// The source as it is now.
    pub fn unit(&self) -> Result<Unit, Error> {
        load(&self.source(), &self.flags()?)
    }

    pub fn test_file(unit: &Unit) -> String {
        format!("scripts/test_{}.ctl", unit.name)
    }

    pub fn text(&self, name: &str) -> Result<Option<String>, Error> {
        Ok(self.folder.read(name)?.map(|bytes| decode(&bytes)))
    }

    /// The unit with the script of tests that is there.
    pub fn program(&self, unit: &Unit) -> Result<vouchsafe_ctrl_front::Program, Error> {
        let name = Self::test_file(unit);
        Ok(unit.with_script(&self.dir.join(&name), &self.text(&name)?.unwrap_or_default())?)
    }

    /// The name and the digest of each test.
    pub fn tests(&self) -> Result<Vec<(String, String)>, Error> {
        let unit = self.unit()?;
        Ok(test_file::pieces(&unit, &self.program(&unit)?)
            .iter()
            .filter_map(|it| Some((it.test.clone()?, digest(it))))
            .collect())
    }

    /// With its function, if a run wrote a test of this name.
    pub fn remembered(&self, test: &str) -> Option<(&String, &TestMemo)> {
        self.memo.functions.iter().find_map(|(function, memo)| Some((function, memo.tests.get(test)?)))
    }

    /// Whether a file that is written whole is not as it was generated.
    pub fn is_users(&self, name: &str) -> Result<bool, Error> {
        Ok(self.folder.read(name)?.is_some_and(|text| self.memo.digests.get(name) != Some(&text_digest(&text))))
    }

    /// Stages these files, and gives those that the user has changed, which stay.
    pub fn stage_whole(
        &mut self,
        files: Vec<(String, Option<String>)>,
        memo: &mut Memo,
    ) -> Result<Vec<PathBuf>, Error> {
        let mut left_alone = Vec::new();
        for (name, text) in files {
            if self.is_users(&name)? && self.text(&name)? != text {
                if name.starts_with("scripts/libs/") {
                    return Err(Error::refused(
                        &self.dir.join(name),
                        "it is generated from the source, and has been changed; remove it",
                    ));
                }
                left_alone.push(self.dir.join(name));
            } else {
                memo.digests.extend(text.as_ref().map(|text| (name.clone(), text_digest(text.as_bytes()))));
                self.folder.stage(&name, text.map(String::into_bytes));
            }
        }
        Ok(left_alone)
    }

    pub fn commit(mut self, memo: Memo) -> Result<(), Error> {
        self.folder.stage(SUITE_MARK, Some(pretty_json(&Memo { format: FORMAT, ..memo }).into_bytes()));
        Ok(self.folder.commit()?)
    }
}

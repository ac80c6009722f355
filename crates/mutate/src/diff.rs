//! Unified diffs, as `git diff` and `diff -u` write them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use unidiff::{PatchSet, PatchedFile};

use crate::{Error, read_text};

/// For each file of a change, the lines of its new text that the change adds, or that follow a removal.
pub struct Diff(Vec<(PathBuf, BTreeSet<u32>)>);

/// Each file's path, without git's prefix, with its hunks.
pub(crate) fn parse(text: &str) -> Result<Vec<(PathBuf, PatchedFile)>, String> {
    let patch: PatchSet = text.parse().map_err(|cause: unidiff::Error| cause.to_string())?;
    let named = |file: PatchedFile| {
        let name = file.target_file.trim_matches('"');
        (PathBuf::from(name.strip_prefix("b/").or(name.strip_prefix("./")).unwrap_or(name)), file)
    };
    let files: Vec<_> = patch.into_iter().map(named).collect();
    if files.is_empty() && !text.trim().is_empty() && !text.starts_with("diff ") {
        Err("it is no unified diff".to_owned())
    } else {
        Ok(files)
    }
}

impl Diff {
    pub fn read(path: &Path) -> Result<Self, Error> {
        let files = parse(&read_text(path)?).map_err(|reason| Error::refused(path.display(), reason))?;
        let changed = |(name, file): (PathBuf, PatchedFile)| {
            let mut lines = BTreeSet::new();
            for hunk in file {
                let mut next = hunk.target_start as u32;
                for line in hunk.lines() {
                    lines.extend((line.is_added() || line.is_removed()).then_some(next));
                    next += u32::from(line.is_added() || line.is_context());
                }
            }
            (name, lines)
        };
        Ok(Self(files.into_iter().map(changed).collect()))
    }

    /// A diff's paths start from a folder that it does not name.
    pub(crate) fn lines_of(&self, file: &Path) -> Option<&BTreeSet<u32>> {
        self.0
            .iter()
            .filter(|(name, _)| file.ends_with(name))
            .max_by_key(|(name, _)| name.iter().count())
            .map(|it| &it.1)
    }

    pub(crate) fn has_header(&self) -> bool {
        self.0.iter().any(|(name, _)| name.extension().is_some_and(|it| it == "h"))
    }
}

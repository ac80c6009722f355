//! Unified diffs, as `git diff` and `diff -u` write them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use bstr::ByteVec;
use unidiff::{PatchSet, PatchedFile};

use crate::{Error, read_text};

/// For each C file of a change, the lines of its new text that the change adds, or that follow a removal.
pub struct Diff(BTreeMap<PathBuf, BTreeSet<u32>>);

/// Git quotes a name that is not ASCII, and spells its bytes in octal.
fn unquoted(name: &str) -> PathBuf {
    let Some(quoted) = name.strip_prefix('"').and_then(|it| it.strip_suffix('"')) else { return name.into() };
    let mut parts = quoted.split('\\');
    let mut bytes = Vec::from(parts.next().unwrap_or_default());
    for part in parts {
        let byte = part.get(..3).and_then(|digits| u8::from_str_radix(digits, 8).ok());
        bytes.extend(byte.into_iter().chain(part.bytes().skip(if byte.is_some() { 3 } else { 0 })));
    }
    bytes.into_path_buf_lossy()
}

/// Each file's path, without git's usual prefix, with its hunks.
pub(crate) fn parse(text: &str) -> Result<Vec<(PathBuf, PatchedFile)>, String> {
    let patch: PatchSet = text.parse().map_err(|cause: unidiff::Error| cause.to_string())?;
    let named = |file: PatchedFile| {
        let name = unquoted(&file.target_file);
        (name.strip_prefix("b").or(name.strip_prefix(".")).unwrap_or(&name).to_owned(), file)
    };
    let files: Vec<_> = patch.into_iter().map(named).collect();
    let is_diff = !files.is_empty() || text.trim().is_empty() || text.starts_with("diff ");
    if is_diff { Ok(files) } else { Err("it is no unified diff, or it is in colour".to_owned()) }
}

/// A diff's paths start from a folder that it does not name, and may have a prefix. The text says which file is meant.
fn locate(name: &Path, file: &PatchedFile) -> Option<PathBuf> {
    let fits = |path: &PathBuf| {
        let Ok(text) = read_text(path) else { return false };
        let lines: Vec<&str> = text.lines().collect();
        let new = file.hunks().iter().flat_map(|hunk| hunk.lines()).filter(|it| it.value.is_ascii());
        new.filter_map(|it| Some((it.target_line_no?, it.value.trim())))
            .all(|(number, line)| lines.get(number.wrapping_sub(1)).is_some_and(|it| it.trim() == line))
    };
    let (here, names) =
        (std::env::current_dir().ok()?, [name.to_owned(), unquoted(&file.target_file), name.iter().skip(1).collect()]);
    names.iter().flat_map(|name| here.ancestors().map(move |base| base.join(name))).find(fits)?.canonicalize().ok()
}

impl Diff {
    pub fn read(path: &Path) -> Result<Self, Error> {
        let refuse = |reason| Error::refused(path.display(), reason);
        let changed = |(name, file): (PathBuf, PatchedFile)| {
            let found = locate(&name, &file)
                .ok_or_else(|| refuse(format!("no {} here has the text that it leads to", name.display())))?;
            let mut lines = BTreeSet::new();
            for hunk in file {
                let mut next = hunk.target_start as u32;
                for line in hunk.lines() {
                    lines.extend((line.is_added() || line.is_removed()).then_some(next));
                    next += u32::from(line.is_added() || line.is_context());
                }
            }
            Ok((found, lines))
        };
        let is_c = |(name, file): &(PathBuf, PatchedFile)| {
            !file.is_removed_file() && name.extension().is_some_and(|it| it == "c" || it == "h")
        };
        parse(&read_text(path)?)
            .map_err(refuse)?
            .into_iter()
            .filter(is_c)
            .map(changed)
            .collect::<Result<_, _>>()
            .map(Self)
    }

    pub fn lines_of(&self, file: &Path) -> Option<&BTreeSet<u32>> {
        self.0.get(file).or_else(|| self.0.get(&file.canonicalize().ok()?))
    }

    pub(crate) fn has_header(&self) -> bool {
        self.0.keys().any(|name| name.extension().is_some_and(|it| it == "h"))
    }
}

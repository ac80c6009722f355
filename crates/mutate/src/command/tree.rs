//! A copy of the user's tree, in which their command may do what it likes.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use walkdir::{DirEntry, WalkDir};

use crate::Error;

/// A folder with one of these belongs to a build that has the paths of the original written into it.
const CONFIGURED: [&str; 2] = ["CMakeCache.txt", "meson-private"];

/// The size and the time of each file below a folder; nothing for folders.
pub(super) type Listing = BTreeMap<PathBuf, Option<(u64, SystemTime)>>;

fn copy_entry(from: &Path, to: &Path) -> io::Result<()> {
    let metadata = from.symlink_metadata()?;
    if metadata.is_dir() {
        fs::create_dir_all(to)
    } else if metadata.is_symlink() {
        std::os::unix::fs::symlink(fs::read_link(from)?, to)
    } else if metadata.is_file() {
        fs::copy(from, to)?;
        File::open(to)?.set_modified(metadata.modified()?)
    } else {
        Ok(())
    }
}

pub(super) fn copy(from: &Path, to: &Path, is_wanted: impl Fn(&DirEntry) -> bool) -> Result<(), Error> {
    for entry in WalkDir::new(from).into_iter().filter_entry(|entry| entry.depth() == 0 || is_wanted(entry)) {
        let entry = entry.map_err(|cause| Error::at(from)(cause.into()))?;
        let below = entry.path().strip_prefix(from).unwrap_or(entry.path());
        copy_entry(entry.path(), &to.join(below)).map_err(Error::at(entry.path()))?;
    }
    Ok(())
}

/// Makes `to` a copy in which every C file is newer than all that was built from it.
pub(super) fn copy_for_building(from: &Path, to: &Path, scratch: &Path) -> Result<(), Error> {
    if to.exists() {
        fs::remove_dir_all(to).map_err(Error::at(to))?;
    }
    let is_configured =
        |entry: &DirEntry| CONFIGURED.iter().any(|name| entry.path().join(name).exists() || entry.file_name() == *name);
    copy(from, to, |entry| entry.file_name() != ".git" && entry.path() != scratch && !is_configured(entry))?;
    let files = WalkDir::new(to).into_iter().flatten().filter(|it| it.file_type().is_file());
    let now = SystemTime::now();
    for source in files.filter(|it| it.path().extension().is_some_and(|it| it == "c")) {
        File::open(source.path()).and_then(|it| it.set_modified(now)).map_err(Error::at(source.path()))?;
    }
    Ok(())
}

pub(super) fn list(folder: &Path) -> Listing {
    let entry = |entry: DirEntry| {
        let metadata = entry.metadata().ok()?;
        let time = if metadata.is_symlink() { SystemTime::UNIX_EPOCH } else { metadata.modified().ok()? };
        Some((
            entry.path().strip_prefix(folder).ok()?.to_owned(),
            (!metadata.is_dir()).then_some((metadata.len(), time)),
        ))
    };
    WalkDir::new(folder).min_depth(1).into_iter().flatten().filter_map(entry).collect()
}

/// Makes `folder` like `model` again, whose listing is `wanted`, and says which files differed.
pub(super) fn restore(folder: &Path, model: &Path, wanted: &Listing) -> Result<Vec<PathBuf>, Error> {
    let (found, mut changed) = (list(folder), Vec::new());
    for (name, state) in found.iter().rev().filter(|(name, state)| wanted.get(*name) != Some(state)) {
        let path = folder.join(name);
        let is_same = state.is_some()
            && fs::read(model.join(name)).is_ok_and(|then| fs::read(&path).is_ok_and(|now| now == then));
        changed.extend((!is_same).then(|| name.clone()));
        if state.is_some() { fs::remove_file(&path) } else { fs::remove_dir_all(&path) }.map_err(Error::at(&path))?;
    }
    for (name, _) in wanted.iter().filter(|(name, state)| found.get(*name) != Some(state)) {
        changed.extend((!found.contains_key(name)).then(|| name.clone()));
        copy_entry(&model.join(name), &folder.join(name)).map_err(Error::at(&folder.join(name)))?;
    }
    changed.sort();
    Ok(changed)
}

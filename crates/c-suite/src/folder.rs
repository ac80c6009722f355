//! A suite's folder, locked, with changes that reach the disk all together or not at all.
//!
//! New files are first written to [`STAGED`]. Renaming that to [`COMMITTED`] decides the matter: whoever comes next,
//! the suite's Makefile included, moves into place what a killed run has left there.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::Error;
use crate::chunks::Convention;

const STAGED: &str = ".vouchsafe-staged";
pub const COMMITTED: &str = ".vouchsafe-new";
/// In those folders, the names of the files to remove.
const REMOVED: &str = ".removed";

pub struct Folder {
    /// Canonical.
    pub path: PathBuf,
    /// New contents, or `None` to remove the file.
    changes: Vec<(String, Option<Vec<u8>>)>,
    _lock: File,
}

fn unless_missing(result: io::Result<()>) -> io::Result<()> {
    result.or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

impl Folder {
    /// Waits for any other run that has the folder.
    pub fn lock(dir: &Path) -> Result<Self, Error> {
        let path = dir.canonicalize().map_err(Error::at(dir))?;
        let lock = File::open(&path).and_then(|lock| lock.lock().map(|()| lock)).map_err(Error::at(dir))?;
        let folder = Self { path, changes: Vec::new(), _lock: lock };
        unless_missing(fs::remove_dir_all(folder.path.join(STAGED))).map_err(Error::at(dir))?;
        if folder.path.join(COMMITTED).exists() {
            let decided = fs::metadata(folder.path.join(COMMITTED).join(REMOVED)).and_then(|it| it.modified()).ok();
            let is_edited_since = |path: &Path| fs::metadata(path).and_then(|it| it.modified()).ok() > decided;
            folder.move_into_place(is_edited_since).map_err(Error::at(dir))?;
        }
        Ok(folder)
    }

    /// The file as it would be with plain line ends and no byte order mark.
    pub fn read(&self, name: &str) -> Result<Option<Vec<u8>>, Error> {
        Ok(self.read_with_convention(name)?.map(|(_, text)| text))
    }

    fn read_with_convention(&self, name: &str) -> Result<Option<(Convention, Vec<u8>)>, Error> {
        let path = self.path.join(name);
        match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            file => Ok(Some(Convention::strip(&file.map_err(Error::at(&path))?))),
        }
    }

    pub fn refuse(&self, name: &str, reason: impl Into<String>) -> Error {
        Error::refused(&self.path.join(name), reason)
    }

    pub fn stage(&mut self, name: &str, text: Option<Vec<u8>>) {
        self.changes.push((name.to_owned(), text));
    }

    pub fn commit(&mut self) -> Result<(), Error> {
        let staged = self.path.join(STAGED);
        let committed = self.write_staged(&staged).and_then(|has_changes| match has_changes {
            true => fs::rename(&staged, self.path.join(COMMITTED)).map(|()| true).map_err(Error::at(&self.path)),
            false => Ok(false),
        });
        // What a full disk left of it would only keep the disk full.
        let _ = fs::remove_dir_all(&staged);
        self.changes.clear();
        if committed? { self.move_into_place(|_| false).map_err(Error::at(&self.path)) } else { Ok(()) }
    }

    fn write_staged(&self, staged: &Path) -> Result<bool, Error> {
        let (mut removed, mut has_changes) = (String::new(), false);
        let write = |name: &str, text: &[u8]| -> io::Result<()> {
            let (path, target) = (staged.join(name), self.path.join(name));
            // Once the matter is decided, nothing may need more room.
            [&path, &target].into_iter().filter_map(|path| path.parent()).try_for_each(fs::create_dir_all)?;
            let mut file = File::create(path)?;
            file.write_all(text)?;
            fs::metadata(target).map_or(Ok(()), |old| file.set_permissions(old.permissions()))?;
            file.sync_data()
        };
        for (name, text) in &self.changes {
            let (convention, old_text) = self.read_with_convention(name)?.unzip();
            if old_text == *text {
                continue;
            }
            has_changes = true;
            // Only code is sure to mean the same under any convention.
            let convention =
                convention.filter(|_| [".c", ".h", ".ctl"].iter().any(|it| name.ends_with(it))).unwrap_or_default();
            match text {
                Some(text) => write(name, &convention.apply(text)).map_err(Error::at(&self.path.join(name)))?,
                None => removed.extend([name, "\n"]),
            }
        }
        if has_changes {
            write(REMOVED, removed.as_bytes()).map_err(Error::at(&self.path))?;
        }
        Ok(has_changes)
    }

    fn move_into_place(&self, stays: impl Fn(&Path) -> bool) -> io::Result<()> {
        let committed = self.path.join(COMMITTED);
        let entries = walkdir::WalkDir::new(&committed).sort_by_file_name().into_iter().flatten();
        for entry in entries.filter(|entry| entry.file_type().is_file() && entry.file_name() != REMOVED) {
            let target = self.path.join(entry.path().strip_prefix(&committed).map_err(io::Error::other)?);
            if !stays(&target) {
                // A `make` may have been quicker.
                unless_missing(fs::rename(entry.path(), target))?;
            }
        }
        let removed = fs::read_to_string(committed.join(REMOVED)).unwrap_or_default();
        let is_inside =
            |name: &&str| Path::new(name).components().all(|it| matches!(it, std::path::Component::Normal(_)));
        for path in removed.lines().filter(is_inside).map(|name| self.path.join(name)).filter(|path| !stays(path)) {
            unless_missing(fs::remove_file(path))?;
        }
        fs::remove_dir_all(committed)
    }
}

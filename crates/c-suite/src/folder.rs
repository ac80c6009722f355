//! A suite's folder, locked, with changes that reach the disk only once all of them are known to be safe.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::Error;
use crate::chunks::Convention;
use crate::manifest::{self, Manifest};

pub struct Folder {
    /// Canonical.
    pub path: PathBuf,
    /// New contents, or `None` to remove the file.
    changes: Vec<(String, Option<Vec<u8>>)>,
    _lock: File,
}

impl Folder {
    /// Waits for any other run that has the folder.
    pub fn lock(dir: &Path) -> Result<Self, Error> {
        let path = dir.canonicalize().map_err(Error::at(dir))?;
        let lock = File::open(&path).and_then(|lock| lock.lock().map(|()| lock)).map_err(Error::at(dir))?;
        Ok(Self { path, changes: Vec::new(), _lock: lock })
    }

    pub fn manifest(&self) -> Result<Option<Manifest>, Error> {
        self.read(manifest::NAME)?.map(|text| Manifest::parse(&text, &self.path.join(manifest::NAME))).transpose()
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

    pub fn commit(self, old: &Manifest, new: &Manifest) -> Result<(), Error> {
        // Should the run be killed half way, files of both generations must count as generated.
        let mut both = new.clone();
        old.files().for_each(|file| both.adopt(old, file));
        self.replace(manifest::NAME, &both.to_bytes())?;
        for (name, text) in &self.changes {
            let path = self.path.join(name);
            match text {
                Some(text) => self.replace(name, text)?,
                None if path.exists() => fs::remove_file(&path).map_err(Error::at(&path))?,
                None => {}
            }
        }
        self.replace(manifest::NAME, &new.to_bytes())
    }

    fn replace(&self, name: &str, text: &[u8]) -> Result<(), Error> {
        let (convention, old_text) = self.read_with_convention(name)?.unzip();
        if old_text.as_deref() == Some(text) {
            return Ok(());
        }
        // Only C is sure to mean the same under any convention.
        let convention = convention.filter(|_| name.ends_with(".c") || name.ends_with(".h")).unwrap_or_default();
        let path = self.path.join(name);
        let write = || -> io::Result<()> {
            let mode = fs::metadata(&path).map_or(Permissions::from_mode(0o666), |old| old.permissions());
            let mut file = tempfile::Builder::new().permissions(mode).tempfile_in(&self.path)?;
            file.write_all(&convention.apply(text))?;
            file.as_file().sync_data()?;
            fs::create_dir_all(path.parent().unwrap_or(&self.path))?;
            file.persist(&path)?;
            Ok(())
        };
        write().map_err(Error::at(&path))
    }
}

//! Writes a report into a folder, over nothing but an earlier report.

use std::collections::BTreeSet;
use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::text::sha256;
use crate::{Error, Format, Project};

/// Lists what was written, as `sha256sum` would. Any other content is the user's.
const DIGESTS: &str = "vouchsafe-report.sha256";

/// Whether git should be told to ignore the folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ignored {
    Yes,
    No,
}

fn entry(name: &str, content: &[u8]) -> String {
    format!("{}  {name}", sha256(content))
}

fn name_in(entry: &str) -> Option<&str> {
    let (digest, name) = entry.split_once("  ")?;
    (digest.len() == 64 && Format::ALL.iter().any(|format| format.file_name() == name)).then_some(name)
}

fn read(path: &Path) -> Result<Option<Vec<u8>>, Error> {
    match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound && !path.is_symlink() => Ok(None),
        content => content.map(Some).map_err(Error::at(path)),
    }
}

fn replace(dir: &Path, name: &str, content: &str) -> Result<(), Error> {
    let path = dir.join(name);
    let write = || -> io::Result<()> {
        let mut file = tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(dir)?;
        file.write_all(content.as_bytes())?;
        file.as_file().sync_data()?;
        file.persist(&path)?;
        Ok(())
    };
    write().map_err(Error::at(&path))
}

fn record<'a>(dir: &Path, entries: impl Iterator<Item = &'a String>) -> Result<(), Error> {
    replace(dir, DIGESTS, &entries.flat_map(|entry| [entry, "\n"]).collect::<String>())
}

/// If it refuses, it has changed nothing.
pub fn write(project: &Project, formats: &[Format], dir: &Path, ignored: Ignored) -> Result<(), Error> {
    let files: Vec<_> = formats.iter().map(|format| (format.file_name(), format.render(project))).collect();
    fs::create_dir_all(dir).map_err(Error::at(dir))?;
    let _lock = File::open(dir).and_then(|lock| lock.lock().map(|()| lock)).map_err(Error::at(dir))?;
    let in_the_way = |name| {
        Error::refused(&dir.join(name), "vouchsafe did not write it, or it was edited; move it away, or give --out")
    };

    let listed = read(&dir.join(DIGESTS))?.unwrap_or_default();
    let old: BTreeSet<String> = String::from_utf8_lossy(&listed).lines().map(str::to_owned).collect();
    if old.iter().any(|entry| name_in(entry).is_none()) {
        return Err(in_the_way(DIGESTS));
    }
    for (name, content) in &files {
        if read(&dir.join(name))?.is_some_and(|it| it != content.as_bytes() && !old.contains(&entry(name, &it))) {
            return Err(in_the_way(name));
        }
    }

    // In a folder that holds files of the user's, this would hide them from git too.
    if ignored == Ignored::Yes && fs::read_dir(dir).map_err(Error::at(dir))?.next().is_none() {
        replace(dir, ".gitignore", "*\n")?;
    }
    let mut new: BTreeSet<String> = files.iter().map(|(name, content)| entry(name, content.as_bytes())).collect();
    // Should the run be killed half way, files of both generations must count as ours.
    record(dir, old.union(&new))?;
    files.iter().try_for_each(|(name, content)| replace(dir, name, content))?;
    new.extend(old.into_iter().filter(|entry| files.iter().all(|(name, _)| name_in(entry) != Some(name))));
    record(dir, new.iter())
}

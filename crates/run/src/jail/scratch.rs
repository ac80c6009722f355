//! The folder that a jailed program works in, and its streams.

use std::collections::BTreeMap;
use std::fs::{self, File, FileTimes};
use std::io::{self, Read, Seek, Write};
use std::os::fd::FromRawFd;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

use walkdir::WalkDir;

use crate::Bytes;

/// Programs put the times of their input into their output, so all is from the first second of 2000.
fn date(file: &File) -> io::Result<()> {
    let time = SystemTime::UNIX_EPOCH + Duration::from_secs(946_684_800);
    file.set_times(FileTimes::new().set_accessed(time).set_modified(time))
}

pub(super) fn stream(content: &[u8]) -> io::Result<File> {
    // SAFETY: the name ends in 0, and the descriptor is nobody else's.
    let mut file = match unsafe { libc::memfd_create(c"stream".as_ptr(), libc::MFD_CLOEXEC) } {
        ..0 => return Err(io::Error::last_os_error()),
        descriptor => unsafe { File::from_raw_fd(descriptor) },
    };
    if !content.is_empty() {
        file.write_all(content).and_then(|()| file.rewind())?;
    }
    date(&file).map(|()| file)
}

pub(super) fn content(mut file: &File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind().and_then(|()| file.read_to_end(&mut bytes)).map(|_| bytes)
}

/// No name may lead out of the folder.
pub(super) fn fill(folder: &Path, files: &BTreeMap<String, Bytes>, owner: Option<u32>) -> io::Result<()> {
    for (name, content) in files {
        let (parents, leaf) = name.rsplit_once('/').unwrap_or(("", name));
        fs::create_dir_all(folder.join(parents))?;
        if !leaf.is_empty() {
            fs::write(folder.join(name), &content.0)?;
        }
    }
    for entry in WalkDir::new(folder).contents_first(true) {
        let (file, is_folder) = entry.map(|it| (File::open(it.path()), it.file_type().is_dir() || it.depth() == 0))?;
        let file = file?;
        file.set_permissions(PermissionsExt::from_mode(if is_folder { 0o755 } else { 0o644 }))?;
        date(&file).and_then(|()| std::os::unix::fs::fchown(&file, owner, owner))?;
    }
    Ok(())
}

/// Its plain files, once no process is left that could change them. `None` if they have more than `most` bytes.
pub(super) fn files(folder: &Path, mut most: u64) -> Option<BTreeMap<String, Bytes>> {
    let mut files = BTreeMap::new();
    for entry in WalkDir::new(folder).into_iter().flatten().filter(|it| it.file_type().is_file()) {
        most = most.checked_sub(entry.metadata().map_or(0, |it| it.len()))?;
        let name = entry.path().strip_prefix(folder).ok().and_then(Path::to_str);
        files.extend(name.map(str::to_owned).zip(fs::read(entry.path()).map(Bytes).ok()));
    }
    Some(files)
}

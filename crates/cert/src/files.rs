//! Files that are written whole or not at all, and folders that only their owner can open.

use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{Read, Write};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use vouchsafe_attest::{Envelope, Predicate, PrivateKey, PublicKey, require, strict_json};

use crate::Error;

const LARGEST_STATEMENT: u64 = 256 << 20;
const LARGEST_FILE: u64 = 2 << 30;
/// Of what a private folder holds.
const FORMAT: u32 = 1;

fn read_at_most(path: &Path, most: u64) -> Result<Vec<u8>, Error> {
    let (file, mut bytes) = (File::open(path).map_err(Error::at(path))?, Vec::new());
    let size = file.metadata().map_or(0, |it| it.len());
    bytes.reserve(if size <= most { size as usize } else { 0 });
    file.take(if size <= most { most + 1 } else { 0 }).read_to_end(&mut bytes).map_err(Error::at(path))?;
    require!(size.max(bytes.len() as u64) <= most, "oversized", "{} is larger than {} MiB", path.display(), most >> 20);
    Ok(bytes)
}

pub fn read(path: &Path) -> Result<Vec<u8>, Error> {
    read_at_most(path, LARGEST_FILE)
}

pub fn read_text(path: &Path) -> Result<String, Error> {
    Ok(String::from_utf8_lossy(&read_at_most(path, LARGEST_STATEMENT)?)
        .trim_start_matches('\u{feff}')
        .replace("\r\n", "\n"))
}

pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T, Error> {
    let named = |it: vouchsafe_attest::Rejection| vouchsafe_attest::Rejection {
        message: format!("{}: {}", path.display(), it.message),
        ..it
    };
    Ok(strict_json(&read_at_most(path, LARGEST_STATEMENT)?).map_err(named)?)
}

pub fn read_public_key(path: &Path) -> Result<PublicKey, Error> {
    PublicKey::parse(&read_text(path)?)
        .map_err(|it| if it.code == "key-weak" { it.into() } else { Error::at(path)(it.message) })
}

pub fn write(path: &Path, content: &[u8], mode: u32) -> Result<(), Error> {
    let write = || -> std::io::Result<()> {
        let folder = path.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(Path::new("."));
        fs::create_dir_all(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(content).and_then(|()| file.as_file().sync_data())?;
        file.as_file().set_permissions(Permissions::from_mode(mode))?;
        Ok(file.persist(path).map(drop)?)
    };
    write().map_err(Error::at(path))
}

/// Refuses a path that holds anything but an earlier statement of this kind.
pub fn require_replaceable<P: Predicate>(path: &Path) -> Result<(), Error> {
    let is_ours = !path.exists() || read_json::<Envelope>(path).is_ok_and(|it| it.holds::<P>());
    if is_ours {
        Ok(())
    } else {
        Err(Error::at(path)("something else is there; move it, or name another file with --out"))
    }
}

pub fn publish<P: Predicate>(path: &Path, envelope: &Envelope) -> Result<(), Error> {
    require_replaceable::<P>(path).and_then(|()| write(path, envelope.to_json().as_bytes(), 0o644))
}

/// It is locked while it is open.
pub struct PrivateFolder {
    pub path: PathBuf,
    _lock: File,
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    format: u32,
    content: T,
}

impl PrivateFolder {
    pub fn open(path: &Path) -> Result<Self, Error> {
        let open = || {
            DirBuilder::new().recursive(true).mode(0o700).create(path)?;
            File::open(path).and_then(|lock| lock.lock().map(|()| lock))
        };
        let folder = Self { path: path.to_owned(), _lock: open().map_err(Error::at(path))? };
        if fs::read_dir(path).is_ok_and(|mut it| it.next().is_none()) {
            folder.write(".gitignore", b"*\n")?;
        }
        Ok(folder)
    }

    pub fn write(&self, name: &str, content: &[u8]) -> Result<(), Error> {
        write(&self.path.join(name), content, 0o600)
    }

    pub fn store<T: Serialize>(&self, name: &str, content: &T) -> Result<(), Error> {
        self.write(name, &serde_json::to_vec(&Versioned { format: FORMAT, content }).map_err(Error::at(&self.path))?)
    }

    pub fn load<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>, Error> {
        let path = self.path.join(name);
        let Some(json) = path.exists().then(|| read(&path)).transpose()? else { return Ok(None) };
        match serde_json::from_slice::<Versioned<serde::de::IgnoredAny>>(&json).map_err(Error::at(&path))?.format {
            FORMAT => {
                serde_json::from_slice::<Versioned<T>>(&json).map(|it| Some(it.content)).map_err(Error::at(&path))
            }
            format => {
                Err(Error::at(&path)(format!("it has format {format}, and this vouchsafe reads format {FORMAT}")))
            }
        }
    }

    /// It is made when it is first needed.
    pub fn own_key(&self) -> Result<PrivateKey, Error> {
        let path = self.path.join("key");
        if !path.exists() {
            let key = PrivateKey::generate();
            write(&self.path.join("key.pub"), format!("{}\n", String::from(key.public())).as_bytes(), 0o644)?;
            self.write("key", key.to_file().as_bytes())?;
        }
        PrivateKey::parse(&read(&path)?, String::new).map_err(Error::at(&path))
    }
}

//! Finds the suite of a source file.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use vouchsafe_evidence::RESULTS;
use walkdir::{DirEntry, WalkDir};

use crate::Error;

/// The little that says whose results these are, so that `Unit::load` gets to explain a damaged rest.
#[derive(Deserialize)]
struct Header {
    source: Spelled,
}

#[derive(Deserialize)]
struct Spelled {
    path: PathBuf,
}

fn source_of(suite: &Path) -> Option<PathBuf> {
    let header: Header = serde_json::from_slice(&std::fs::read(suite.join(RESULTS)).ok()?).ok()?;
    suite.join(header.source.path).canonicalize().ok()
}

/// Summaries give only a file's name, so the end of a path will do where it names no file itself.
fn is_same(source: &Path, file: &Path) -> bool {
    file.canonicalize().map_or_else(|_| source.ends_with(file), |file| file == source)
}

/// `given`; or else `tests/NAME`; or else the only suite of `file` below the current folder.
pub fn find_suite(file: &Path, given: Option<&Path>) -> Result<PathBuf, Error> {
    if let Some(suite) = given {
        return match source_of(suite).filter(|source| !is_same(source, file)) {
            Some(other) => {
                Err(Error::refused(suite, format!("it is the suite of {}, not of {}", other.display(), file.display())))
            }
            None => Ok(suite.to_owned()),
        };
    }
    let is_its_suite = |suite: &Path| source_of(suite).is_some_and(|source| is_same(&source, file));
    let usual = Path::new("tests").join(file.file_stem().unwrap_or_default());
    if is_its_suite(&usual) {
        return Ok(usual);
    }
    let is_visible = |entry: &DirEntry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".");
    let entries = WalkDir::new(".").sort_by_file_name().into_iter().filter_entry(is_visible).flatten();
    let results = entries.filter(|entry| entry.file_name() == RESULTS && entry.file_type().is_file());
    let mut suites: Vec<PathBuf> =
        results.filter_map(|entry| entry.path().parent().filter(|it| is_its_suite(it)).map(Path::to_owned)).collect();
    match suites.len() {
        1 => Ok(suites.remove(0)),
        0 if usual.join(RESULTS).exists() && source_of(&usual).is_none() => Ok(usual),
        0 => Err(Error::refused(
            file,
            "no suite of it is below the current folder; run `vouchsafe gen`, or give --suite",
        )),
        _ => {
            let names: Vec<_> = suites.iter().map(|suite| suite.to_string_lossy()).collect();
            Err(Error::refused(file, format!("it has several suites; choose with --suite: {}", names.join(", "))))
        }
    }
}

//! Finds and reads the files of a project.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use encoding_rs::{UTF_8, WINDOWS_1252};
use walkdir::WalkDir;

use crate::{Error, Program};

/// The file that makes a folder that of a generated suite.
pub const SUITE_MARK: &str = "vouchsafe-ctrl.json";

pub fn is_ctrl(path: &Path) -> bool {
    path.extension().is_some_and(|it| it.eq_ignore_ascii_case("ctl"))
}

/// With plain line ends. A file that is not Unicode is taken for Windows-1252.
pub fn decode(bytes: &[u8]) -> String {
    let encoding = if str::from_utf8(bytes).is_ok() { UTF_8 } else { WINDOWS_1252 };
    encoding.decode(bytes).0.replace("\r\n", "\n").replace('\r', "\n")
}

/// The folder `scripts` that a file is in, or else the file's own.
pub fn library_root(file: &Path) -> PathBuf {
    let file = std::path::absolute(file).unwrap_or_else(|_| file.to_owned());
    file.ancestors().skip(1).find(|it| it.ends_with("scripts")).map_or_else(|| file.with_file_name(""), Path::to_owned)
}

/// The scripts below some folders, the nearest to `file` first. Those of a generated suite are no part of a project.
fn neighbours(file: &Path, roots: &[PathBuf]) -> Vec<PathBuf> {
    let is_open = |entry: &walkdir::DirEntry| {
        let is_suite =
            || entry.file_type().is_dir() && entry.path().join(SUITE_MARK).exists() && !file.starts_with(entry.path());
        entry.depth() == 0 || !(entry.file_name().as_encoded_bytes().starts_with(b".") || is_suite())
    };
    let below = |root| {
        WalkDir::new(root)
            .sort_by_file_name()
            .into_iter()
            .filter_entry(is_open)
            .flatten()
            .map(walkdir::DirEntry::into_path)
    };
    let mut all: Vec<PathBuf> =
        roots.iter().flat_map(|root| root.canonicalize().map(below)).flatten().filter(|it| is_ctrl(it)).collect();
    all.sort_by_key(|other| std::cmp::Reverse(other.iter().zip(file).take_while(|(one, two)| one == two).count()));
    all
}

/// A file, then those that it uses, then the other libraries below `roots`, which old code calls without saying so.
/// `supplied` gives the text of a library that no project has.
pub fn load(path: &Path, roots: &[PathBuf], supplied: &dyn Fn(&str) -> Option<&'static str>) -> Result<Program, Error> {
    let program = gather(Program::default(), path, roots, supplied)?;
    // A file is read before those that it uses, whose aliases it may need.
    Ok(if program.aliases.is_empty() { program } else { gather(program.cleared(), path, roots, supplied)? }.linked())
}

fn gather(
    mut program: Program,
    path: &Path,
    roots: &[PathBuf],
    supplied: &dyn Fn(&str) -> Option<&'static str>,
) -> Result<Program, Error> {
    let read = |path: &Path| std::fs::read(path).map(|bytes| decode(&bytes)).map_err(|cause| Error::about(path, cause));
    let mut pending = vec![program.add(path.to_owned(), read(path)?, true)?];
    let own = path.canonicalize().map_err(|cause| Error::about(path, cause))?;
    let (others, mut seen) = (neighbours(&own, roots), HashSet::from([own]));
    while let Some(file) = pending.pop() {
        for (_, name) in program.files[file].marks.uses.clone() {
            let name = format!("{}.ctl", name.replace('\\', "/").trim_start_matches('/').trim_end_matches(".ctl"));
            let fitting = || others.iter().filter(|it| it.ends_with(&name));
            let in_libs = fitting().find(|it| {
                it.ends_with(Path::new("libs").join(&name))
                    && Some(*it) != program.files[file].path.canonicalize().ok().as_ref()
            });
            // A library that is in error is as good as what stands before that.
            match (in_libs.or(fitting().next()), supplied(&name)) {
                (Some(found), _) if seen.insert(found.clone()) => {
                    pending.extend(program.add(found.clone(), read(found)?, true))
                }
                (None, Some(text)) if seen.insert(name.clone().into()) => pending.extend(
                    program.add(name.into(), text.to_owned(), true).inspect(|&id| program.files[id].is_supplied = true),
                ),
                _ => {}
            }
        }
    }
    let has_libs = others.iter().any(|it| it.iter().any(|part| part == "libs"));
    for other in
        others.into_iter().filter(|it| (!has_libs || it.iter().any(|part| part == "libs")) && seen.insert(it.clone()))
    {
        let _ = read(&other).and_then(|text| program.add(other, text, false));
    }
    Ok(program)
}

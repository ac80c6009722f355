//! Reads `compile_commands.json`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use vouchsafe_c_suite::{absolute_flags, for_clang};

use crate::{Error, absolute, read_text};

pub const NAME: &str = "compile_commands.json";
/// How deeply response files may name each other.
const DEEPEST: usize = 16;
/// Programs that run the compiler which follows them.
const LAUNCHERS: [&str; 4] = ["ccache", "sccache", "distcc", "icecc"];

#[derive(Deserialize)]
pub struct Entry {
    directory: PathBuf,
    file: PathBuf,
    arguments: Option<Vec<String>>,
    command: Option<String>,
}

/// The first entry of each C file, by its absolute path. `path` may be the database's folder.
pub fn read(path: &Path) -> Result<BTreeMap<PathBuf, Entry>, Error> {
    let path = if path.is_dir() { path.join(NAME) } else { path.to_owned() };
    let entries: Vec<Entry> = serde_json::from_str(&read_text(&path)?)
        .map_err(|cause| Error::refused(&path, format!("it is no compilation database: {cause}")))?;
    let mut files = BTreeMap::new();
    for entry in entries.into_iter().filter(|entry| entry.file.extension().is_some_and(|it| it == "c")) {
        let directory = absolute(&path.with_file_name("").join(&entry.directory))?;
        files.entry(absolute(&directory.join(&entry.file))?).or_insert(Entry { directory, ..entry });
    }
    if files.is_empty() { Err(Error::refused(&path, "it lists no C file")) } else { Ok(files) }
}

impl Entry {
    /// The flags that bear on the file's meaning, with absolute paths; and those of gcc's that clang lacks.
    pub fn flags(&self) -> Result<(Vec<String>, Vec<String>), Error> {
        let words = self.arguments.clone().or_else(|| shlex::split(self.command.as_ref()?));
        let words = words.ok_or_else(|| Error::refused(&self.file, "its entry has no command that can be read"))?;
        let is_launcher = |word: &&String| LAUNCHERS.iter().any(|it| Path::new(word).ends_with(it));
        let arguments: Vec<String> = words.iter().skip_while(is_launcher).skip(1).cloned().collect();
        let mut flags = Vec::new();
        self.expand(arguments, 0, &mut flags)?;
        // CMake's precompiled headers are the build's own compiler's.
        while let Some(at) = flags.iter().position(|flag| flag == "-include-pch") {
            let is_passed_on = at > 0 && flags[at - 1] == "-Xclang";
            flags.drain(at - usize::from(is_passed_on)..flags.len().min(at + if is_passed_on { 3 } else { 2 }));
        }
        let fitted = for_clang(&absolute_flags(&flags, &self.directory)?)?;
        Ok((fitted.kept, fitted.dropped))
    }

    /// Puts the words of each response file in its place.
    fn expand(&self, words: Vec<String>, depth: usize, flags: &mut Vec<String>) -> Result<(), Error> {
        for word in words {
            let Some(path) = word.strip_prefix('@').map(|name| self.directory.join(name)) else {
                flags.push(word);
                continue;
            };
            if depth == DEEPEST {
                return Err(Error::refused(&path, format!("response files name each other more than {DEEPEST} deep")));
            }
            let inner = shlex::split(&read_text(&path)?.replace('\r', ""));
            self.expand(inner.ok_or_else(|| Error::refused(&path, "a quotation is never closed"))?, depth + 1, flags)?;
        }
        Ok(())
    }
}

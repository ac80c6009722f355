//! Reads `vouchsafe.toml`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use toml::Spanned;

use crate::Error;
use crate::entry::{AssumeEntry, Entries, JustifyEntry, Surroundings, decode, place};

pub const NAME: &str = "vouchsafe.toml";
const FORMAT: i64 = 1;

/// Read first, since a later format may have keys that this one does not.
#[derive(Deserialize)]
struct Versioned {
    format: Option<Spanned<i64>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Config {
    #[serde(rename = "format")]
    _format: Option<i64>,
    /// What is under test, and with which options: not a matter for one file.
    #[serde(rename = "project")]
    _project: Option<toml::Table>,
    #[serde(default)]
    assume: Vec<Spanned<AssumeEntry>>,
    #[serde(default)]
    justify: Vec<Spanned<JustifyEntry>>,
    /// For CTRL: patterns of names, each with strings for the inputs of such a name.
    #[serde(default)]
    strings: BTreeMap<String, Vec<String>>,
}

/// The file's text, and what it says unless it is in error.
fn load(path: &Path, entries: &mut Entries) -> Result<(String, Option<Config>), Error> {
    let bytes = std::fs::read(path).map_err(Error::unreadable(path))?;
    let text = decode(&bytes).replace("\r\n", "\n").replace('\r', "\n");
    let config = parse(&text).map_err(|(offset, cause)| entries.complain(place_of(path, &text, offset), cause));
    Ok((text, config.ok()))
}

fn place_of(path: &Path, text: &str, offset: usize) -> String {
    place(path, 1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count())
}

/// The table `strings` of `config`, or else of the nearest file. The longest pattern comes first.
pub fn given_strings(source: &Path, config: Option<&Path>) -> Result<Vec<(String, Vec<String>)>, Error> {
    let (Some(path), mut entries) = (config.map(Path::to_owned).or_else(|| nearest(source)), Entries::default()) else {
        return Ok(Vec::new());
    };
    let mut strings = Vec::from_iter(load(&path, &mut entries)?.1.into_iter().flat_map(|it| it.strings));
    strings.sort_by_key(|it| std::cmp::Reverse(it.0.len()));
    Error::unless_empty(entries.problems).map(|()| strings)
}

/// Adds the entries that are about `source`.
pub fn read(source: &Path, path: &Path, entries: &mut Entries) -> Result<(), Error> {
    let source = source.canonicalize().map_err(Error::unreadable(source))?;
    let (text, Some(config)) = load(path, entries)? else { return Ok(()) };
    let at = |offset: usize| place_of(path, &text, offset);
    let is_about_source = |file: &Option<String>| {
        let file = file.as_ref().ok_or("missing field `file`, the C file that the entry is about")?;
        match path.with_file_name("").join(file).canonicalize() {
            Ok(named) if named.is_file() => Ok(named == source),
            _ => Err(format!("there is no file {file:?}; `file` is relative to the folder of the TOML file")),
        }
    };
    for entry in config.assume {
        let stated_at = at(entry.span().start);
        match is_about_source(&entry.get_ref().file) {
            Ok(true) => entries.assume(entry.into_inner(), stated_at, &Surroundings::default()),
            Ok(false) => {}
            Err(cause) => entries.complain(stated_at, cause),
        }
    }
    for entry in config.justify {
        let stated_at = at(entry.span().start);
        match is_about_source(&entry.get_ref().file) {
            Ok(true) => entries.justify(entry.into_inner(), stated_at, &Surroundings::default()),
            Ok(false) => {}
            Err(cause) => entries.complain(stated_at, cause),
        }
    }
    Ok(())
}

pub fn nearest(source: &Path) -> Option<PathBuf> {
    let folder = std::path::absolute(source).ok()?.parent()?.canonicalize().ok()?;
    folder.ancestors().map(|folder| folder.join(NAME)).find(|path| path.exists())
}

/// The error has its offset.
fn parse(text: &str) -> Result<Config, (usize, String)> {
    let located = |error: toml::de::Error| (error.span().map_or(0, |span| span.start), error.message().to_owned());
    match toml::from_str::<Versioned>(text).map_err(located)?.format {
        Some(format) if *format.get_ref() != FORMAT => {
            Err((format.span().start, format!("this vouchsafe reads format {FORMAT}, not {}", format.get_ref())))
        }
        _ => toml::from_str(text).map_err(located),
    }
}

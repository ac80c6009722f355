//! The `[project]` table of `vouchsafe.toml`.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use vouchsafe_engine::{Isolate, LARGEST_BUDGET, Settings, Strength};
use vouchsafe_evidence::Criterion;
use vouchsafe_intent::CONFIG;

use crate::{Error, read_text, shown};

/// How far below a project's root Unity is looked for.
const DEEPEST_UNITY: usize = 7;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StyleName {
    Plain,
    Unity,
}

/// Once it is read, its paths start from the current folder.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// The folder of the file.
    #[serde(skip)]
    pub root: PathBuf,
    pub compile_commands: Option<PathBuf>,
    pub out: Option<PathBuf>,
    pub include: Vec<PathBuf>,
    pub exclude: Vec<String>,
    budget: Option<f64>,
    seed: Option<u64>,
    isolate: Option<Isolate>,
    mcdc: Option<Criterion>,
    goals: Option<Strength>,
    through_api: bool,
    pub style: Option<StyleName>,
    pub unity: Option<PathBuf>,
}

#[derive(Deserialize)]
struct File {
    project: Option<Config>,
}

impl Config {
    pub fn settings(&self) -> Settings {
        let usual = Settings::default();
        Settings {
            budget: self.budget.unwrap_or(usual.budget),
            seed: self.seed.unwrap_or(usual.seed),
            isolate: self.isolate.unwrap_or(usual.isolate),
            criterion: self.mcdc.unwrap_or(usual.criterion),
            strength: self.goals,
            through_api: self.through_api,
            ..usual
        }
    }

    /// That of the nearest `vouchsafe.toml` at or above the current folder, if it has one.
    pub fn nearest() -> Result<Option<Self>, Error> {
        vouchsafe_intent::nearest_config(Path::new(CONFIG)).map_or(Ok(None), |path| Self::read(&shown(&path)))
    }

    pub fn read(path: &Path) -> Result<Option<Self>, Error> {
        let text = read_text(path)?.replace("\r\n", "\n").replace('\r', "\n");
        let located = |error: toml::de::Error| {
            let line = 1 + text[..error.span().map_or(0, |span| span.start)].matches('\n').count();
            Error::Refused { place: format!("{}:{line}", path.display()), reason: error.message().to_owned() }
        };
        let Some(mut config) = toml::from_str::<File>(&text).map_err(located)?.project else { return Ok(None) };
        if config.budget.is_some_and(|seconds| !(seconds > 0.0 && seconds <= LARGEST_BUDGET)) {
            return Err(Error::refused(path, format!("`budget` must be above 0 and at most {LARGEST_BUDGET}")));
        }
        let folder = path.with_file_name("");
        config.out.get_or_insert_with(|| crate::index::USUAL_FOLDER.into());
        let paths = [&mut config.compile_commands, &mut config.out, &mut config.unity].into_iter().flatten();
        paths.chain(&mut config.include).for_each(|path| *path = folder.join(&*path));
        config.root = crate::absolute(&folder.join("."))?;
        Ok(Some(config))
    }
}

/// The folder with `unity.c` and `unity.h`: `given` or its `src`, or else the nearest below the current folder.
pub fn find_unity(given: Option<&Path>) -> Result<PathBuf, Error> {
    let has_unity = |dir: &PathBuf| ["unity.c", "unity.h"].iter().all(|name| dir.join(name).is_file());
    if let Some(dir) = given {
        let found = [dir.to_owned(), dir.join("src")].into_iter().find(has_unity);
        return found.ok_or_else(|| Error::refused(dir, "unity.c and unity.h are not here"));
    }
    let is_visible =
        |entry: &walkdir::DirEntry| entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with('.');
    let entries =
        walkdir::WalkDir::new(".").max_depth(DEEPEST_UNITY).sort_by_file_name().into_iter().filter_entry(is_visible);
    let folders = entries.flatten().filter(|entry| entry.file_type().is_dir()).map(walkdir::DirEntry::into_path);
    let reason = "no unity.c is below the current folder; say where Unity is with --unity DIR".to_owned();
    folders
        .filter(has_unity)
        .min_by_key(|dir| dir.components().count())
        .ok_or(Error::Refused { place: "--style unity".to_owned(), reason })
}

//! What a command is about, where the command line leaves that to `vouchsafe.toml` or to custom.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use vouchsafe_engine::{Options, Settings, Style};
use vouchsafe_project::{Config, Index, Request, StyleName, find_unity};

use crate::arguments::Subject;

pub enum Target {
    /// One file with a suite of its own.
    File(Options),
    Project {
        request: Request,
        out: PathBuf,
    },
}

/// The `[project]` table that applies. A file that comes with its own flags or folder is no part of it.
pub fn project_config(files: &[PathBuf], subject: &Subject) -> Result<Option<Config>> {
    let stands_alone =
        !files.is_empty() && subject.compile_commands.is_none() && (subject.out.is_some() || !subject.flags.is_empty());
    Ok(match &subject.config {
        _ if stands_alone => None,
        Some(path) => Config::read(path)?,
        None => Config::nearest()?,
    })
}

pub fn target(files: Vec<PathBuf>, subject: Subject, config: Option<Config>, settings: Settings) -> Result<Target> {
    let (root, config) = (config.as_ref().map(|config| config.root.clone()), config.unwrap_or_default());
    let name = subject.style.map(StyleName::from).or(subject.unity.as_ref().map(|_| StyleName::Unity)).or(config.style);
    let style = match name {
        Some(StyleName::Unity) if files.iter().any(|it| vouchsafe_engine::ctrl::is_ctrl(it)) => {
            bail!("--style unity is only for C")
        }
        Some(StyleName::Unity) => Some(Style::Unity(find_unity(subject.unity.or(config.unity).as_deref())?)),
        Some(StyleName::Plain) => Some(Style::Plain),
        None => None,
    };
    let compile_commands = subject.compile_commands.or(config.compile_commands);
    let is_in_project = subject.out.as_deref().is_some_and(|out| Index::read(out).is_ok_and(|index| index.is_some()));
    match &files[..] {
        [file] if root.is_none() && compile_commands.is_none() && !file.is_dir() && !is_in_project => {
            let out = subject.out.unwrap_or_else(|| Path::new("tests").join(file.file_stem().unwrap_or_default()));
            let plain = Options::new(file.clone(), subject.flags, out);
            Ok(Target::File(Options { settings, style, functions: subject.functions, config: subject.config, ..plain }))
        }
        [] if compile_commands.is_none() && config.include.is_empty() => {
            bail!("name a C or CTRL file, give -p compile_commands.json, or run `vouchsafe init` first")
        }
        _ => {
            let (include, flags) = (if files.is_empty() { config.include } else { files }, subject.flags);
            let (exclude, out) = (config.exclude, subject.out.or(config.out).unwrap_or(Index::USUAL_FOLDER.into()));
            let request =
                Request { root, compile_commands, include, exclude, flags, settings, style, config: subject.config };
            Ok(Target::Project { request, out })
        }
    }
}

/// `given`, or else the project's folder.
pub fn folder(given: Option<PathBuf>) -> Result<PathBuf> {
    if let Some(dir) = given {
        return Ok(dir);
    }
    let dir = Config::nearest()?.and_then(|config| config.out).unwrap_or(Index::USUAL_FOLDER.into());
    if !dir.exists() {
        bail!("{}: no project is here; name a suite's folder, or run `vouchsafe gen` first", dir.display());
    }
    Ok(dir)
}

//! Reads a model, with the constants of the headers that it includes.

use std::path::{Path, PathBuf};

use vouchsafe_c_front::Interface;
use vouchsafe_c_suite::{absolute_flags, resolved};
use vouchsafe_model::{Model, Problem, Syntax};

use crate::{Error, write};

const LARGEST_MODEL: u64 = 4 << 20;

pub struct Inputs {
    /// As the user gave it.
    pub path: PathBuf,
    pub model: Model,
    /// The user's, with the folders of the model and the sources. Their paths are absolute.
    pub flags: Vec<String>,
    /// Those that only the linker needs.
    pub libraries: Vec<String>,
    /// What the model's headers and C declare.
    pub interface: Interface,
}

pub fn absolute(path: &Path) -> Result<PathBuf, Error> {
    path.metadata().and_then(|_| std::path::absolute(path)).map(|it| resolved(&it)).map_err(Error::at(path))
}

fn libraries(flags: &[String]) -> Result<Vec<String>, Error> {
    let (mut kept, mut rest) = (Vec::new(), flags.iter());
    while let Some(flag) = rest.next() {
        let flag = if flag == "-l" || flag == "-L" {
            flag.clone() + rest.next().map_or("", String::as_str)
        } else {
            flag.clone()
        };
        match flag.strip_prefix("-L") {
            Some(folder) => kept.push(format!("-L{}", absolute(Path::new(folder))?.display())),
            None if flag.starts_with("-l") || flag.starts_with("-Wl,") => kept.push(flag),
            None => {}
        }
    }
    Ok(kept)
}

impl Inputs {
    pub fn read(path: &Path, sources: &[PathBuf], user_flags: &[String]) -> Result<Self, Error> {
        if path.metadata().map_err(Error::at(path))?.len() > LARGEST_MODEL {
            return Err(Error::refused(path, "a model has at most 4 MB"));
        }
        let text = vouchsafe_intent::decode(&std::fs::read(path).map_err(Error::at(path))?).replace("\r\n", "\n");
        let refuse = |problem: Problem| Error::Refused(problem.shown(&path.to_string_lossy(), &text));
        let syntax = Syntax::parse(&text).map_err(refuse)?;
        let mut flags = absolute_flags(user_flags, &absolute(Path::new("."))?)?;
        for file in [path].into_iter().chain(sources.iter().map(PathBuf::as_path)) {
            let folder = format!("-I{}", absolute(file)?.parent().unwrap_or(Path::new("/")).display());
            flags.extend((!flags.contains(&folder)).then_some(folder));
        }
        let head = write::preamble(&text, &syntax.preamble, Some(path));
        let mut interface = if syntax.preamble.is_empty() {
            Interface::default()
        } else {
            vouchsafe_c_front::interface_of_text(path, &head, &flags, &syntax.words())?
        };
        let model = Model::new(&syntax, std::mem::take(&mut interface.constants)).map_err(refuse)?;
        Ok(Self { path: path.to_owned(), model, flags, libraries: libraries(user_flags)?, interface })
    }

    pub fn refuse(&self, problem: Problem) -> Error {
        Error::Refused(problem.shown(&self.path.to_string_lossy(), &self.model.text))
    }
}

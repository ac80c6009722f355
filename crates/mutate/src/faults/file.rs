//! The TOML file in which the user names faults.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use toml::Spanned;
use unidiff::PatchedFile;
use vouchsafe_c_suite::resolved;

use crate::{Error, diff, read_text};

/// The pairs of more would take hours to build.
const MOST_FAULTS: usize = 300;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    file: Option<PathBuf>,
    armed_after: Option<String>,
    #[serde(default)]
    fault: Vec<Spanned<Entry>>,
    #[serde(default)]
    cancel: Vec<Spanned<Cancel>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    name: String,
    file: Option<PathBuf>,
    function: Option<String>,
    replace: Option<String>,
    with: Option<String>,
    occurrence: Option<usize>,
    patch: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Cancel {
    faults: Vec<String>,
    reason: String,
}

pub(super) enum How {
    Replace {
        file: PathBuf,
        function: Option<String>,
        old: String,
        new: String,
        occurrence: Option<usize>,
    },
    /// Its paths start from a folder that it does not name.
    Patch(Vec<(PathBuf, PatchedFile)>),
}

pub(super) struct Fault {
    pub name: String,
    /// The file and the line.
    pub stated_at: String,
    pub how: How,
}

pub struct Faults {
    pub(super) all: Vec<Fault>,
    /// The function whose first return switches the faults on.
    pub(super) armed_after: Option<String>,
    /// Sorted indices of faults that the user says undo each other, with the reason and its place.
    pub(super) cancellations: Vec<(Vec<usize>, String, String)>,
    /// Sorted indices. With none, all pairs.
    pub(super) combinations: Vec<Vec<usize>>,
    /// This file and the patches.
    pub(super) files: Vec<PathBuf>,
}

impl Fault {
    pub fn refuse(&self, reason: impl std::fmt::Display) -> Error {
        Error::refused(&self.stated_at, format!("fault `{}`: {reason}", self.name))
    }

    pub fn is_about(&self, source: &Path) -> bool {
        match &self.how {
            How::Replace { file, .. } => file == source,
            How::Patch(files) => files.iter().any(|(name, _)| source.ends_with(name)),
        }
    }
}

impl Faults {
    /// `combinations` are lists of names.
    pub fn read(path: &Path, combinations: &[Vec<String>]) -> Result<Self, Error> {
        let text = read_text(path)?;
        let place = |offset: usize| format!("{}:{}", path.display(), 1 + text[..offset].matches('\n').count());
        let file: File = toml::from_str(&text)
            .map_err(|it| Error::refused(place(it.span().map_or(0, |span| span.start)), it.message()))?;
        let own = std::path::absolute(path).map_err(Error::at(path))?;
        let beside = |name: &Path| resolved(&own.with_file_name("").join(name));
        let (cancellations, all) = Default::default();
        let mut faults = Self {
            all,
            armed_after: file.armed_after,
            cancellations,
            combinations: Vec::new(),
            files: vec![resolved(&own)],
        };
        if !(1..=MOST_FAULTS).contains(&file.fault.len()) {
            return Err(Error::refused(
                path.display(),
                format!("it must have from 1 to {MOST_FAULTS} [[fault]] tables"),
            ));
        }
        for entry in file.fault {
            let (stated_at, Entry { name, file: own_file, function, replace, with, occurrence, patch }) =
                (place(entry.span().start), entry.into_inner());
            let refuse = |reason: &str| Error::refused(&stated_at, format!("fault `{name}`: {reason}"));
            let how = match (replace, with, patch) {
                _ if name.is_empty() || name.contains(',') => {
                    return Err(refuse("a name is not empty, and has no comma"));
                }
                _ if faults.all.iter().any(|it| it.name == name) => return Err(refuse("another has the same name")),
                (Some(old), Some(new), None) if !old.trim().is_empty() => {
                    let source =
                        own_file.as_ref().or(file.file.as_ref()).ok_or_else(|| refuse("say which `file` it is in"))?;
                    How::Replace { file: beside(source), function, old, new, occurrence }
                }
                (None, None, Some(patch)) if patch.contains('\n') => {
                    How::Patch(diff::parse(&patch).map_err(|it| refuse(&it))?)
                }
                (None, None, Some(patch)) => {
                    faults.files.push(beside(Path::new(&patch)));
                    How::Patch(diff::parse(&read_text(&beside(Path::new(&patch)))?).map_err(|it| refuse(&it))?)
                }
                _ => return Err(refuse("it needs either `replace` and `with`, or `patch`")),
            };
            faults.all.push(Fault { name, stated_at, how });
        }
        for cancel in file.cancel {
            let stated_at = place(cancel.span().start);
            let members = faults.named(&cancel.get_ref().faults, &stated_at)?;
            faults.cancellations.push((members, cancel.into_inner().reason, stated_at));
        }
        faults.combinations =
            combinations.iter().map(|names| faults.named(names, "--combine")).collect::<Result<_, _>>()?;
        Ok(faults)
    }

    /// Each by its name and the file of its patch. `path` is where the user has named them.
    pub fn of_patches(path: &Path, patches: &[(String, PathBuf)]) -> Result<Self, Error> {
        let fault = |(name, file): &(String, PathBuf)| {
            let how = How::Patch(diff::parse(&read_text(file)?).map_err(|it| Error::refused(file.display(), it))?);
            Ok(Fault { name: name.clone(), stated_at: path.display().to_string(), how })
        };
        if patches.len() > MOST_FAULTS {
            return Err(Error::refused(path.display(), format!("it may name at most {MOST_FAULTS} mutants")));
        }
        let files = [path].into_iter().chain(patches.iter().map(|it| it.1.as_path())).map(resolved).collect();
        let (armed_after, cancellations, combinations) = Default::default();
        Ok(Self {
            all: patches.iter().map(fault).collect::<Result<_, Error>>()?,
            armed_after,
            cancellations,
            combinations,
            files,
        })
    }

    fn named(&self, names: &[String], place: &str) -> Result<Vec<usize>, Error> {
        let index = |name: &String| {
            self.all
                .iter()
                .position(|it| it.name == *name)
                .ok_or_else(|| Error::refused(place, format!("no fault is named `{name}`")))
        };
        let mut indices = names.iter().map(index).collect::<Result<Vec<_>, _>>()?;
        indices.sort_unstable();
        indices.dedup();
        Ok(indices)
    }

    pub(crate) fn are_about(&self, source: &Path) -> bool {
        self.all.iter().any(|fault| fault.is_about(source))
    }

    /// Refuses a fault that is in none of these files.
    pub fn require_among(&self, sources: &[PathBuf]) -> Result<(), Error> {
        let lost = self.all.iter().find(|fault| !sources.iter().any(|source| fault.is_about(source)));
        lost.map_or(Ok(()), |fault| Err(fault.refuse("its file is not under test")))
    }
}

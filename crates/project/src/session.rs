//! A project while one run has it: its files with their flags, and its index.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use vouchsafe_c_suite::{Folder, absolute_flags};
use vouchsafe_engine::{Options, ctrl};

use crate::plan::{Selection, looks_like_no_product, root_of};
use crate::{Done, Error, Index, Request, absolute, database, shown};

/// Files, each with its flags or with the reason that it has none.
pub(crate) type Units = BTreeMap<PathBuf, Result<Vec<String>, String>>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// The files that the request chooses. The project remembers the request.
    Request,
    /// Every suite that is there, and the request's new files if it can still list them.
    Suites { is_listable: bool },
}

pub(crate) struct Session<'a> {
    out: &'a Path,
    request: Request,
    /// What the project remembered before.
    earlier: Request,
    pub selection: Selection,
    pub index: Index,
    pub done: Done,
    folder: Folder,
}

impl<'a> Session<'a> {
    /// Waits for any other run on the project.
    pub fn begin(mut request: Request, out: &'a Path, purpose: Purpose) -> Result<(Self, Units), Error> {
        request.map_paths(&absolute)?;
        request.flags = absolute_flags(&request.flags, &absolute(Path::new("."))?)?;
        let database = request
            .compile_commands
            .as_deref()
            .map(|path| database::read(&shown(path)))
            .transpose()?
            .unwrap_or_default();
        let (root, earlier_folders) =
            Index::read(out)?.map(|old| (old.request.root, old.request.include)).unwrap_or_default();
        let root = root.or(request.root.take());
        let root = root.map_or_else(|| root_of(&Vec::from_iter(database.keys().chain(&request.include))), Ok)?;
        if let (Some(path), Some(first)) = (&request.compile_commands, database.keys().next())
            && !database.keys().any(|file| file.starts_with(&root))
        {
            let reason =
                format!("it is about another folder, with files such as {}; make it again here", first.display());
            return Err(Error::refused(&shown(path), reason));
        }
        let selection = Selection::new(&request, root.clone(), &absolute(out)?)?;
        request.root = Some(root);
        let files = if purpose == (Purpose::Suites { is_listable: false }) {
            BTreeMap::new()
        } else {
            selection.files(&database)?
        };
        if files.is_empty() && purpose == Purpose::Request {
            return Err(Error::refused(
                &shown(&selection.root),
                "no C or CTRL file below it is chosen; name the files or folders to test",
            ));
        } else if out.join(vouchsafe_evidence::RESULTS).exists() {
            return Err(Error::refused(out, "it is the suite of one file; give the project another folder"));
        }
        let mut done =
            Done { left_out: database.keys().filter(|file| !files.contains_key(*file)).count(), ..Done::default() };
        let mut units = Units::new();
        for (file, entry) in files {
            let flags = entry.map_or_else(|| Ok(Default::default()), database::Entry::flags).map(|(flags, dropped)| {
                done.dropped_flags.extend(dropped);
                [flags, request.flags.clone()].concat()
            });
            // A CTRL file may call any library of the project.
            let roots = || {
                earlier_folders
                    .iter()
                    .chain(&request.include)
                    .filter(|it| it.is_dir())
                    .map(|it| format!("-I{}", it.display()))
            };
            let flags = if ctrl::is_ctrl(&file) {
                Ok([Vec::from_iter(BTreeSet::from_iter(roots())), request.flags.clone()].concat())
            } else {
                flags
            };
            units.insert(file, flags.map_err(|error| error.to_string()));
        }

        std::fs::create_dir_all(out).map_err(Error::at(out))?;
        let mut folder = Folder::lock(out)?;
        let mut index = Index::read(out)?.unwrap_or_else(|| Index::new(request.clone()));
        let earlier = index.request.clone();
        if purpose == Purpose::Request {
            // A run on a part of the project leaves the rest in it.
            let (old, is_whole) = (&index.request, request.include.is_empty() || index.request.include.is_empty());
            let include =
                BTreeSet::from_iter(old.include.iter().chain(&request.include).filter(|_| !is_whole).cloned());
            let compile_commands = request.compile_commands.clone().or(old.compile_commands.clone());
            index.request = Request { include: include.into_iter().collect(), compile_commands, ..request.clone() };
        }
        index.orphans.extend(index.suites.clone());
        index.orphans.retain(|file, suite| !file.exists() && out.join(suite).exists());
        done.orphans.extend(index.orphans.values().map(|suite| out.join(suite)));
        if !database.is_empty() {
            let is_product =
                |file: &&PathBuf| file.strip_prefix(&selection.root).is_ok_and(|it| !looks_like_no_product(it));
            index.unchosen =
                database.keys().filter(is_product).filter(|file| !file.starts_with(&folder.path)).cloned().collect();
        }
        index.suites.retain(|file, suite| file.exists() && out.join(suite).exists());
        index.failed.retain(|file, _| file.exists() && (index.suites.contains_key(file) || !selection.excludes(file)));
        // So that `update` can take up a run that is killed.
        index.write(&mut folder)?;
        Ok((Self { out, request, earlier, selection, index, done, folder }, units))
    }

    pub fn options(&self, file: &Path, flags: Vec<String>) -> Options {
        let Request { settings, style, config, .. } = self.request.clone();
        Options { settings, style, config, ..Options::new(shown(file), flags, self.suite_of(file)) }
    }

    pub fn suite_of(&self, file: &Path) -> PathBuf {
        self.out.join(self.index.suites.get(file).cloned().unwrap_or_else(|| self.selection.suite_of(file)))
    }

    /// Takes note that a file has a suite, or of why it has none.
    pub fn note(&mut self, file: &Path, failure: Option<&str>) {
        let Some(reason) = failure else {
            self.index.suites.entry(file.to_owned()).or_insert_with(|| self.selection.suite_of(file));
            self.index.failed.remove(file);
            return;
        };
        let line = reason.lines().find(|line| line.contains("error")).or(reason.lines().next()).unwrap_or_default();
        self.index.failed.insert(file.to_owned(), line.replace(&format!("{}/", self.selection.root.display()), ""));
    }

    pub fn forget_request(&mut self) {
        self.index.request = self.earlier.clone();
    }

    pub fn end(mut self) -> Result<Done, Error> {
        let Index { unchosen, suites, failed, .. } = &mut self.index;
        unchosen.retain(|file| !suites.contains_key(file) && !failed.contains_key(file));
        let left_alone = self.index.write(&mut self.folder)?.into_iter().map(|name| self.out.join(name)).collect();
        Ok(Done { left_alone, ..self.done })
    }
}

/// Has `make_suite` make the suite of the one file that the request names, as a part of the project.
pub fn enrol<T, E: From<Error>>(
    request: Request,
    out: &Path,
    make_suite: impl FnOnce(Options) -> Result<T, E>,
) -> Result<T, E> {
    let (mut session, mut units) = Session::begin(request, out, Purpose::Suites { is_listable: true })?;
    let (file, flags) = units
        .pop_first()
        .filter(|_| units.is_empty())
        .ok_or_else(|| Error::refused(out, "name one C file of the project"))?;
    let made = make_suite(session.options(&file, flags.map_err(|reason| Error::refused(&shown(&file), reason))?))?;
    session.note(&file, None);
    session.end()?;
    Ok(made)
}

//! Works through a project's files, several at a time.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use vouchsafe_engine::{Accept, Checked, Generated, Options};
use vouchsafe_evidence::Verdict;

use crate::session::{Purpose, Session, Units};
use crate::worker::{Answer, Task, ask};
use crate::{Error, Index, Request, absolute, shown};

/// A file's threads. More than one, so that the cores stay busy while the last files finish.
const MOST_THREADS: usize = 4;

pub trait Watcher: Sync {
    /// This many more files are to be done.
    fn expect(&self, files: usize);

    fn done(&self, file: &Path);
}

pub enum Outcome {
    /// Its results have lost all but their figures, findings, failures and undefined goals.
    Generated(Box<Generated>),
    Failed(String),
    /// A header that cannot be compiled without a file that includes it.
    Dependent(String),
}

pub struct FileOutcome {
    pub source: PathBuf,
    pub suite: PathBuf,
    pub outcome: Outcome,
}

#[derive(Default)]
pub struct Done {
    pub files: Vec<FileOutcome>,
    /// How many C files of the database are not under test.
    pub left_out: usize,
    /// gcc's flags that clang lacks.
    pub dropped_flags: BTreeSet<String>,
    /// The suites whose sources are gone. Their folders stay.
    pub orphans: Vec<PathBuf>,
    pub left_alone: Vec<PathBuf>,
}

impl Done {
    pub fn generated(&self) -> impl Iterator<Item = (&FileOutcome, &Generated)> {
        self.files
            .iter()
            .filter_map(|file| if let Outcome::Generated(it) = &file.outcome { Some((file, &**it)) } else { None })
    }

    fn has(&self, file: &Path) -> bool {
        let file = shown(file);
        self.files.iter().any(|done| done.source == file)
    }
}

/// Makes a file's options those of this run.
type Adjust<'a> = &'a (dyn Fn(Options) -> Options + Sync);

pub struct Runner<'a> {
    /// The project's folder.
    pub out: &'a Path,
    /// 0 for one on each core.
    pub jobs: usize,
    /// A command that calls [`crate::serve`].
    pub launcher: &'a [OsString],
    pub watcher: &'a dyn Watcher,
}

/// Keeps memory from growing with the project.
fn slimmed(mut generated: Box<Generated>) -> Box<Generated> {
    let results = &mut generated.results;
    results.goals.retain(|goal| matches!(goal.verdict, Verdict::Undefined { .. }));
    results.goals.shrink_to_fit();
    (results.decisions, results.statements, results.calls) = Default::default();
    results.findings.retain(|finding| !finding.folded);
    results.tests.iter_mut().for_each(|test| test.text = String::new());
    generated
}

impl Runner<'_> {
    fn processes(&self) -> usize {
        if self.jobs == 0 { std::thread::available_parallelism().map_or(1, usize::from) } else { self.jobs }
    }

    /// The largest files first, so that no core waits for one of them at the end.
    fn each<T: Send, R: Send>(
        &self,
        mut items: Vec<(PathBuf, T)>,
        work: impl Fn(T) -> R + Sync,
    ) -> BTreeMap<PathBuf, R> {
        self.watcher.expect(items.len());
        items.sort_by_cached_key(|(file, _)| file.metadata().map_or(0, |it| it.len()));
        let (queue, results) = (Mutex::new(items), Mutex::new(BTreeMap::new()));
        let next = || queue.lock().ok()?.pop();
        let serve = || {
            while let Some((file, item)) = next() {
                let result = work(item);
                self.watcher.done(&shown(&file));
                results.lock().unwrap_or_else(PoisonError::into_inner).insert(file, result);
            }
        };
        std::thread::scope(|scope| (0..self.processes()).for_each(|_| _ = scope.spawn(serve)));
        results.into_inner().unwrap_or_default()
    }

    pub fn check(&self, index: &Index) -> BTreeMap<PathBuf, Result<Checked, String>> {
        let suites = index.suites.iter().map(|(file, suite)| (file.clone(), self.out.join(suite)));
        let check = |suite: PathBuf| match ask(self.launcher, &Task::Check(suite.clone())) {
            Answer::Checked(checked) => (suite, Ok(checked)),
            Answer::Failed(reason) => (suite, Err(reason)),
            _ => (suite, Ok(Checked::default())),
        };
        self.each(suites.collect(), check).into_values().collect()
    }

    /// Brings a project up to date with its build. Each suite keeps its own options.
    pub fn update(
        &self,
        index: Index,
        accept: &(dyn Fn(&Path) -> Accept + Sync),
        rewrites_comments: bool,
    ) -> Result<Done, Error> {
        // A fresh checkout has no build yet, and the suites know their own flags.
        let compile_commands = index.request.compile_commands.clone().filter(|path| path.exists());
        let include: Vec<PathBuf> = index.request.include.iter().filter(|path| path.exists()).cloned().collect();
        let is_listable = index.request.compile_commands == compile_commands
            && (index.request.include.is_empty() || !include.is_empty());
        let request = Request { compile_commands, include, ..index.request };
        let (mut session, units) = Session::begin(request, self.out, Purpose::Suites { is_listable })?;
        let adjust = |options: Options| {
            let own =
                vouchsafe_engine::options_of(&options.out).map(|own| Options { flags: options.flags.clone(), ..own });
            Options { accept: accept(&options.out), rewrites_comments, ..own.unwrap_or(options) }
        };
        self.with_headers(&mut session, units, &|_| true, &adjust)?;
        let flags = |file: &PathBuf| {
            vouchsafe_engine::options_of(&session.suite_of(file)).map(|it| it.flags).map_err(|it| it.to_string())
        };
        let others =
            session.index.suites.keys().filter(|file| !session.done.has(file)).map(|file| (file.clone(), flags(file)));
        let others = others.collect();
        self.work_on(&mut session, others, Outcome::Failed, &adjust)?;
        session.end()
    }

    /// Only the named `functions` are searched, if there are any.
    pub fn generate(&self, request: Request, functions: &[String], is_fresh: bool) -> Result<Done, Error> {
        let (mut session, units) = Session::begin(request, self.out, Purpose::Request)?;
        // A file that does not even mention any of them need not be compiled.
        let may_define = |file: &Path| {
            functions.is_empty()
                || crate::read_text(file).is_ok_and(|text| functions.iter().any(|name| text.contains(name)))
        };
        self.with_headers(&mut session, units, &may_define, &|options| Options {
            functions: functions.to_vec(),
            is_fresh,
            ..options
        })?;
        let done = &session.done;
        let found: BTreeSet<&String> =
            done.generated().flat_map(|(_, it)| &it.results.functions).map(|it| &it.name).collect();
        let has_failure = done.files.iter().any(|file| matches!(file.outcome, Outcome::Failed(_)));
        match functions.iter().find(|name| !found.contains(name) && !has_failure) {
            Some(name) => {
                let reason = format!("no C file defines `{name}`; if a header does, name the header too");
                session.forget_request();
                session.end().and(Err(Error::Refused { place: "--function".to_owned(), reason }))
            }
            None => session.end(),
        }
    }

    /// Works on the relevant sources, and then on the headers that these say define functions.
    fn with_headers(
        &self,
        session: &mut Session,
        mut units: Units,
        is_relevant: &dyn Fn(&Path) -> bool,
        adjust: Adjust,
    ) -> Result<(), Error> {
        units.retain(|file, _| is_relevant(file));
        let mut headers = self.work_on(session, units, Outcome::Failed, adjust)?;
        headers.retain(|header, _| session.selection.has(header) && is_relevant(header) && !session.done.has(header));
        self.work_on(session, headers, Outcome::Dependent, adjust).map(drop)
    }

    /// Gives the headers that define functions. `failed` is what it means if a file gets no first suite.
    fn work_on(
        &self,
        session: &mut Session,
        units: Units,
        failed: fn(String) -> Outcome,
        adjust: Adjust,
    ) -> Result<Units, Error> {
        let options = |(file, flags): (&PathBuf, &Result<Vec<String>, String>)| {
            (file.clone(), flags.clone().map(|flags| session.options(file, flags)))
        };
        let jobs = self.processes().min(MOST_THREADS);
        let generate = |options: Result<_, _>| {
            options.map_or_else(Answer::Failed, |it| self.generate_one(Options { jobs, ..adjust(it) }))
        };
        let mut headers = Units::new();
        for (file, answer) in self.each(units.iter().map(options).collect(), generate) {
            let outcome = match answer {
                Answer::Generated(generated) => {
                    for (header, context) in &generated.headers {
                        headers
                            .entry(absolute(header)?)
                            .or_insert(units[&file].clone().map(|flags| [flags, context.clone()].concat()));
                    }
                    session.note(&file, None);
                    Outcome::Generated(generated)
                }
                Answer::Failed(reason) => {
                    session.note(&file, Some(&reason));
                    if session.index.suites.contains_key(&file) { Outcome::Failed(reason) } else { failed(reason) }
                }
                Answer::Irrelevant | Answer::Checked(_) => continue,
            };
            session.done.files.push(FileOutcome { source: shown(&file), suite: session.suite_of(&file), outcome });
        }
        session.done.files.sort_by(|one, other| one.source.cmp(&other.source));
        Ok(headers)
    }

    fn generate_one(&self, options: Options) -> Answer {
        let answer = match vouchsafe_engine::cached(&options) {
            Ok(Some(generated)) => Answer::Generated(Box::new(generated)),
            _ => ask(self.launcher, &Task::Generate(Box::new(options))),
        };
        if let Answer::Generated(generated) = answer { Answer::Generated(slimmed(generated)) } else { answer }
    }
}

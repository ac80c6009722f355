//! Suites, each with the very source that its results are about.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use vouchsafe_evidence::{
    Coverage, Goal, GoalKind, LlvmCov, MODEL_EVIDENCE, MUTATION, RESULTS, Results, Score, changed_file,
};

use crate::mutation::Measurement;
use crate::text::{decode_lines, sha256};
use crate::{Error, Status};

pub(crate) const TOOL: &str = concat!("vouchsafe ", env!("CARGO_PKG_VERSION"));

/// One C file and its evidence.
pub struct Unit {
    pub(crate) results: Results,
    pub(crate) results_sha256: String,
    pub(crate) lines: Vec<String>,
    /// The suite's folder, as the user gave it.
    pub(crate) suite: PathBuf,
    /// Canonical.
    pub(crate) source: PathBuf,
    /// For people: the path from the folder that holds all the project's sources.
    pub(crate) name: String,
    /// For tools: the path from the current folder, or the whole path of a file outside it.
    pub(crate) path: String,
}

/// Units in the order of their paths.
pub struct Project {
    pub(crate) units: Vec<Unit>,
    pub(crate) measurements: Vec<Measurement>,
    /// Why each measurement of `mutate` that is left out is out of date.
    pub stale: Vec<String>,
    pub missing: Vec<Missing>,
    /// The files of the build that the user left out.
    pub unchosen: Vec<PathBuf>,
}

/// A file that should have current evidence, and has none.
pub struct Missing {
    pub(crate) file: String,
    pub(crate) reason: String,
    /// Its last evidence, for the requirements that it names.
    pub(crate) stale: Option<Results>,
}

impl Missing {
    pub fn new(file: &Path, reason: &str, suite: Option<PathBuf>) -> Self {
        let stale = suite.and_then(|suite| Results::from_json(&fs::read(suite.join(RESULTS)).ok()?).ok());
        Self { file: file.display().to_string(), reason: reason.to_owned(), stale }
    }

    pub fn has_requirements(&self) -> bool {
        crate::trace::unrun(self).next().is_some()
    }
}

impl std::fmt::Display for Missing {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{} is in none of the figures: {}", self.file, self.reason)
    }
}

fn relative(path: &Path, base: &Path) -> String {
    path.strip_prefix(base).unwrap_or(path).to_string_lossy().into_owned()
}

/// The path from the current folder, or the whole path of a file outside it.
pub(crate) fn from_here(path: &Path) -> String {
    relative(&path.canonicalize().unwrap_or_else(|_| path.to_owned()), &std::env::current_dir().unwrap_or_default())
}

impl Unit {
    pub fn load(suite: &Path) -> Result<Self, Error> {
        let path = suite.join(RESULTS);
        if !path.exists() {
            return Err(Error::refused(suite, format!("no suite is here: {RESULTS} is missing")));
        }
        let json = fs::read(&path).map_err(Error::at(&path))?;
        let results = Results::from_json(&json).map_err(|cause| Error::Unreadable { path: path.clone(), cause })?;

        let spelled = &results.source.path;
        let lost = |cause| Error::refused(&path, format!("its source {spelled} cannot be read: {cause}"));
        let source = suite.join(spelled).canonicalize().map_err(lost)?;
        if !source.is_file() {
            return Err(Error::refused(&path, format!("its source {spelled} is not a file")));
        }
        let bytes = fs::read(&source).map_err(lost)?;
        let from_here = from_here(&source);
        let unchanged = |file: &Path, bytes: &[u8], then: &str| {
            let (now, path) = (sha256(bytes), path.display());
            let reason = format!(
                "it has changed since {path} was written (its SHA-256 is {now}, not {then}); run `vouchsafe update`"
            );
            if now == then { Ok(()) } else { Err(Error::refused(file, reason)) }
        };
        unchanged(Path::new(&from_here), &bytes, &results.source.sha256)?;
        if let Some(config) = &results.source.config {
            let file = source.with_file_name("").join(&config.path);
            unchanged(&file, &fs::read(&file).map_err(Error::at(&file))?, &config.sha256)?;
        }
        if let Some(name) = changed_file(&results.source.rests_on, suite) {
            let reason = format!("it has changed since {} was written; run `vouchsafe update`", path.display());
            return Err(Error::refused(&suite.join(name), reason));
        }
        Ok(Self {
            results_sha256: sha256(&json),
            lines: decode_lines(&bytes),
            suite: suite.to_owned(),
            name: source.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            path: from_here,
            source,
            results,
        })
    }

    pub(crate) fn line(&self, number: u32) -> Option<&str> {
        self.lines.get((number as usize).checked_sub(1)?).map(String::as_str)
    }

    /// Those of branches and conditions.
    pub(crate) fn goals_with(&self, status: Status) -> impl Iterator<Item = &Goal> {
        self.results.goals.iter().filter(move |goal| goal.kind != GoalKind::Boundary && Status::of(goal) == status)
    }

    pub(crate) fn open_boundaries(&self) -> impl Iterator<Item = &Goal> {
        self.results.goals.iter().filter(|goal| goal.kind == GoalKind::Boundary && Status::of(goal) == Status::Open)
    }

    /// Undefined goals must reach CI, and once: most do as findings.
    pub(crate) fn undefined_without_finding(&self) -> impl Iterator<Item = &Goal> {
        let shown = self.results.findings.iter().filter(|finding| !finding.folded);
        let reported: HashSet<&String> = shown.flat_map(|finding| &finding.goal).collect();
        self.goals_with(Status::Undefined).filter(move |goal| !reported.contains(&goal.id))
    }
}

impl Project {
    /// A folder holds a suite, what `mutate` has measured, or both.
    pub fn load(folders: &[PathBuf], missing: Vec<Missing>, unchosen: Vec<PathBuf>) -> Result<Self, Error> {
        let (mut units, mut measurements, mut stale, mut seen) = (Vec::new(), Vec::new(), Vec::new(), HashSet::new());
        for dir in folders.iter().filter(|dir| seen.insert(from_here(dir))) {
            if dir.join(MODEL_EVIDENCE).exists() && !dir.join(MUTATION).exists() {
                return Err(Error::refused(
                    dir,
                    format!(
                        "a model's suite has its report in {}; this one would show what `mutate` finds",
                        crate::MODEL_PAGE
                    ),
                ));
            }
            let is_suite = dir.join(RESULTS).exists() || !dir.join(MUTATION).exists();
            units.extend(is_suite.then(|| Unit::load(dir)).transpose()?);
            match dir.join(MUTATION).exists().then(|| Measurement::load(dir)).transpose()? {
                Some(Ok(measurement)) => measurements.push(measurement),
                Some(Err(reason)) if is_suite => stale.push(reason),
                Some(Err(reason)) => return Err(Error::refused(dir, reason)),
                None => {}
            }
        }
        units.sort_by(|one, other| one.source.cmp(&other.source));

        if let Some([one, other]) = units.array_windows().find(|[one, other]| one.source == other.source) {
            let reason = format!(
                "it is a suite of {}, like {}, and its goals would count twice; report them apart",
                one.path,
                one.suite.display()
            );
            return Err(Error::refused(&other.suite, reason));
        }
        if let (Some(first), Some(last)) = (units.first(), units.last()) {
            let root = first.source.ancestors().skip(1).find(|folder| last.source.starts_with(folder));
            let root = root.unwrap_or(Path::new("/")).to_owned();
            units.iter_mut().for_each(|unit| unit.name = relative(&unit.source, &root));
        }
        Ok(Self { units, measurements, stale, missing, unchosen })
    }

    /// Whether it is more than what `mutate` has measured of a command.
    pub fn has_coverage(&self) -> bool {
        !self.units.is_empty() || self.measurements.is_empty()
    }

    pub fn score(&self) -> Score {
        Score::of(self.measurements.iter().flat_map(|it| &it.mutation.mutants))
    }

    pub fn results(&self) -> impl Iterator<Item = &Results> {
        self.units.iter().map(|unit| &unit.results)
    }

    pub fn coverage(&self) -> Coverage {
        self.results().fold(Coverage::default(), |sum, results| sum + results.coverage)
    }

    pub(crate) fn llvm_cov(&self) -> LlvmCov {
        self.results().fold(LlvmCov::default(), |sum, results| sum + results.llvm_cov)
    }
}

//! What earlier runs and the user have left in a suite, and whether anything has changed since.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use vouchsafe_c_suite::{StoredTest, Style, Suite, absolute_flags};
use vouchsafe_evidence::{RESULTS, Results, from_versioned_json};

use crate::approvals::{self, Approvals};
use crate::digests::short;
use crate::memo::{self, Memo};
use crate::{Accept, Error, Options, TOOL, existing, tables};

#[derive(Default)]
pub(crate) struct Past {
    pub suite: Option<Suite>,
    pub memo: Option<Memo>,
    pub results: Option<Results>,
    pub approvals: Approvals,
    pub tests: Vec<StoredTest>,
}

impl Past {
    /// It keeps other runs out of the folder.
    pub fn open(dir: &Path) -> Result<Self, Error> {
        Suite::open(dir)?.map_or_else(|| Ok(Self::default()), |suite| Self::of(suite, dir))
    }

    pub fn of(suite: Suite, dir: &Path) -> Result<Self, Error> {
        let damaged = |cause| Error::refused(&dir.join(memo::NAME), format!("{cause}; restore it, or remove it"));
        let memo = suite
            .read(memo::NAME)?
            .map(|json| from_versioned_json(&json, memo::FORMAT))
            .transpose()
            .map_err(damaged)?;
        let results = suite.read(RESULTS)?.and_then(|json| Results::from_json(&json).ok());
        Ok(Self {
            memo,
            results,
            approvals: Approvals::in_folder(suite.folder())?,
            tests: suite.tests()?,
            suite: Some(suite),
        })
    }

    pub fn style(&self, options: &Options) -> Style {
        options.style.clone().or_else(|| self.suite.as_ref().map(Suite::style)).unwrap_or_default()
    }

    /// Whether the generated tests are to be thrown away.
    pub fn is_discarded(&self, options: &Options) -> bool {
        let Some(suite) = &self.suite else { return false };
        options.is_fresh
            || (suite.style() == Style::Plain) != (self.style(options) == Style::Plain)
            || self.memo.as_ref().is_some_and(|memo| !options.settings.suits_tests_of(memo.settings))
            || !suite.dir().join(suite.test_file()).exists()
    }

    /// The functions that the suite is to be limited to; empty for all.
    pub fn only(&self, options: &Options) -> Vec<String> {
        limit(&options.functions, self.memo.as_ref().map(|memo| &memo.only))
    }

    /// Whether a run with these options would change nothing. It refuses the suite of another file.
    pub fn is_up_to_date(&self, options: &Options) -> Result<bool, Error> {
        let Some(suite) = &self.suite else { return Ok(false) };
        let is_built_alike = suite.is_built_as(&options.source, &options.flags, &self.style(options))?;
        let Some(memo) = self.memo.as_ref().filter(|_| self.results.is_some()) else { return Ok(false) };
        let files: Vec<PathBuf> = memo.includes.iter().map(|path| suite.dir().join(path)).collect();
        let texts =
            files.iter().map(|path| (path.clone(), std::fs::read(path).unwrap_or_default())).collect::<Vec<_>>();
        Ok(is_built_alike
            && suite.is_intact()
            && !(options.is_fresh || options.rewrites_comments)
            && (memo.settings, &memo.only) == (options.settings, &self.only(options))
            && options.source.exists()
            && memo.stamp == stamp(options, &texts)?)
    }

    /// The headers that define functions, each with the flags that stand for its context.
    pub fn headers(&self) -> Result<BTreeMap<PathBuf, Vec<String>>, Error> {
        let (Some(suite), Some(memo)) = (&self.suite, &self.memo) else { return Ok(BTreeMap::new()) };
        let header =
            |(path, flags): (&PathBuf, &Vec<String>)| Ok((suite.dir().join(path), absolute_flags(flags, suite.dir())?));
        memo.headers.iter().map(header).collect()
    }
}

/// The functions that a suite is about once a run has `asked` for some. Empty means all.
pub(crate) fn limit(asked: &[String], earlier: Option<&Vec<String>>) -> Vec<String> {
    if asked.is_empty() || earlier.is_some_and(Vec::is_empty) {
        return Vec::new();
    }
    std::collections::BTreeSet::from_iter(asked.iter().chain(earlier.into_iter().flatten()).cloned())
        .into_iter()
        .collect()
}

/// Of all that a run reads, apart from the suite's tests and stubs. `files` are the source and its headers.
pub(crate) fn stamp(options: &Options, files: &[(PathBuf, Vec<u8>)]) -> Result<String, Error> {
    let config = options.config.clone().or_else(|| vouchsafe_intent::nearest_config(&options.source));
    let others = config.into_iter().chain([options.out.join(approvals::NAME)]);
    let mut parts: Vec<String> = others.map(|path| short(std::fs::read(path).unwrap_or_default())).collect();
    parts.extend(files.iter().map(|(_, text)| short(text)));
    parts.push(format!("{TOOL} {:?}", tables::files(&options.out)?));
    let paths: Vec<PathBuf> = files.iter().map(|(path, _)| path.clone()).collect();
    parts.push(crate::pretty_json(&existing::measured(&options.source, &paths)?));
    Ok(short(parts.join(" ")))
}

/// The options that a suite was last made with. They accept no change of behaviour.
pub fn options_of(dir: &Path) -> Result<Options, Error> {
    if crate::ctrl::is_suite(dir) {
        return crate::ctrl::options_of(dir);
    }
    let suite = Suite::open_existing(dir)?;
    let here = std::env::current_dir().map_err(Error::unreadable(Path::new(".")))?;
    let source = suite.source().strip_prefix(here).map_or_else(|_| suite.source(), Path::to_owned);
    let (options, inside) = (Options::new(source, suite.flags()?, dir.to_owned()), suite.dir().to_owned());
    let Memo { settings, only, config, .. } = Past::of(suite, dir)?.memo.unwrap_or_default();
    let config = config.map(|path| inside.join(path));
    Ok(Options { settings, functions: only, config, accept: Accept::Named(Vec::new()), ..options })
}

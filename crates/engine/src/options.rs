//! What a caller chooses, and what it is told on the way.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use vouchsafe_c_suite::Style;
use vouchsafe_evidence::Criterion;

pub const LARGEST_BUDGET: f64 = 86_400.0;

/// When a function of the file under test is stubbed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Isolate {
    Never,
    /// Only for goals that the search with the real function did not meet.
    #[default]
    Needed,
    Always,
}

/// What a suite aims at. Each includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Strength {
    Coverage,
    Boundaries,
    Mutants,
}

/// How tests are searched for. A suite remembers them.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// Seconds of search for an average function.
    pub budget: f64,
    pub seed: u64,
    pub isolate: Isolate,
    pub criterion: Criterion,
    /// `None` for mutants, unless tests that vouchsafe cannot run are measured: they may well kill those.
    #[serde(default)]
    pub strength: Option<Strength>,
    /// No test may fill a struct, set a variable or call a static function.
    pub through_api: bool,
    /// Prove nothing and never stall, so that a search can check what another run proved.
    pub search_only: bool,
    /// Whether folded findings get reproducers too.
    pub all_findings: bool,
}

impl Default for Settings {
    fn default() -> Self {
        let (isolate, criterion, strength) = Default::default();
        Self {
            budget: 2.0,
            seed: 0,
            isolate,
            criterion,
            strength,
            through_api: false,
            search_only: false,
            all_findings: false,
        }
    }
}

impl Settings {
    /// Whether tests that were found with `earlier` are still of the kind that is asked for.
    pub(crate) fn suits_tests_of(self, earlier: Self) -> bool {
        self == Self { budget: self.budget, all_findings: self.all_findings, strength: self.strength, ..earlier }
    }
}

/// Which of the generated tests that fail are to expect the new behaviour.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Accept {
    Unapproved,
    All,
    Named(Vec<String>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Options {
    pub source: PathBuf,
    pub flags: Vec<String>,
    pub out: PathBuf,
    pub settings: Settings,
    /// `None` for that of the suite.
    pub style: Option<Style>,
    /// 0 for one on each core.
    pub jobs: usize,
    /// Those to search. Empty for all.
    pub functions: Vec<String>,
    /// The `vouchsafe.toml`, if it is not the nearest one.
    pub config: Option<PathBuf>,
    pub accept: Accept,
    /// Without it, the tests that are there are only run and counted.
    pub searches: bool,
    /// Throw the generated tests away, and search again.
    pub is_fresh: bool,
    /// Also rewrite the comments that are only out of date in their line numbers.
    pub rewrites_comments: bool,
}

impl Options {
    pub fn new(source: PathBuf, flags: Vec<String>, out: PathBuf) -> Self {
        Self {
            source,
            flags,
            out,
            settings: Settings::default(),
            style: None,
            jobs: 0,
            functions: Vec::new(),
            config: None,
            accept: Accept::Unapproved,
            searches: true,
            is_fresh: false,
            rewrites_comments: false,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Reading,
    Searching,
    Minimising,
    Strengthening,
    Confirming,
}

pub trait Progress: Sync {
    /// A stage, or one more round of it, starts with this many steps.
    fn start(&self, stage: Stage, steps: usize);

    fn step(&self);
}

/// Tells nobody.
impl Progress for () {
    fn start(&self, _: Stage, _: usize) {}

    fn step(&self) {}
}

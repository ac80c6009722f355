//! What a caller chooses, and what it is told on the way.

use std::path::PathBuf;

/// When a function of the file under test is stubbed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Isolate {
    Never,
    /// Only for goals that the search with the real function did not meet.
    Needed,
    Always,
}

#[derive(Clone, Debug)]
pub struct Options {
    pub source: PathBuf,
    pub flags: Vec<String>,
    pub out: PathBuf,
    /// Seconds of search for an average function.
    pub budget: f64,
    pub seed: u64,
    /// 0 for one on each core.
    pub jobs: usize,
    /// Empty for all.
    pub functions: Vec<String>,
    pub isolate: Isolate,
    pub criterion: vouchsafe_evidence::Criterion,
    /// The `vouchsafe.toml`, if it is not the nearest one.
    pub config: Option<PathBuf>,
    /// Prove nothing and never stall, so that a search can check what another run proved.
    pub search_only: bool,
    /// Whether folded findings get reproducers too.
    pub all_findings: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Reading,
    Searching,
    Minimising,
    Confirming,
}

pub trait Progress: Sync {
    /// A stage, or one more round of it, starts with this many steps.
    fn start(&self, stage: Stage, steps: usize);

    fn step(&self);
}

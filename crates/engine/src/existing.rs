//! What `vouchsafe cover` measured of one file.

use std::path::{Path, PathBuf};

use vouchsafe_cover::{FileCounts, Measurements};
use vouchsafe_evidence::{Author, Credit, ExistingRun, text_digest};
use vouchsafe_exec::Fact;
use vouchsafe_ir::Program;

use crate::Error;
use crate::counted::{Counted, reaches_an_exit};
use crate::observed::Observed;

#[derive(serde::Serialize)]
pub(crate) struct Measured {
    pub about: ExistingRun,
    counts: FileCounts,
    /// The file and its headers are as they were.
    pub is_current: bool,
}

/// `files` are the source and its headers.
pub(crate) fn measured(source: &Path, files: &[PathBuf]) -> Result<Vec<Measured>, Error> {
    let Some(all) = Measurements::nearest(source)? else { return Ok(Vec::new()) };
    let of_source = |run: &vouchsafe_cover::Run| {
        let counts = all.of(run, source).filter(|counts| !counts.functions.is_empty())?.clone();
        let is_unchanged = |file: &PathBuf| {
            all.of(run, file).is_none_or(|then| std::fs::read(file).is_ok_and(|text| text_digest(&text) == then.sha256))
        };
        Some(Measured { about: run.about.clone(), counts, is_current: files.iter().all(is_unchanged) })
    };
    Ok(all.runs.iter().filter_map(of_source).collect())
}

impl Measured {
    /// Leaves out the functions that the user's build compiled to another shape.
    pub fn observed(&self, program: &Program) -> Observed {
        let observe = |unfinished: &dyn Fn(_) -> u64| {
            let mut observed =
                Observed::hand_written(&self.about.name, None, Credit::of(Author::User, &self.about.requirements));
            for (function, definition) in program.own_functions() {
                let hash = definition.body.as_ref().map(|body| body.profile_hash);
                for counts in
                    self.counts.functions.iter().filter(|it| it.name == definition.name && Some(it.hash) == hash)
                {
                    let unfinished = counts.unfinished.unwrap_or_else(|| unfinished(function));
                    Counted { function, counters: &counts.counters, unfinished, recorded: &counts.decisions }
                        .add_to(program, &mut observed);
                    observed.facts.push(Fact::Called(function));
                }
            }
            observed
        };
        let trusting = observe(&|_| 0);
        if self.counts.functions.iter().all(|counts| counts.unfinished.is_some()) {
            return trusting;
        }
        observe(&|function| {
            if reaches_an_exit(program, function, &trusting) { vouchsafe_ir::UNKNOWN_UNFINISHED } else { 0 }
        })
    }
}

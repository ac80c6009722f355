//! Reads `results.json`, and refuses one that does not bear out its own claims.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

use crate::{Coverage, Decision, FORMAT, Results, Verdict};

pub const RESULTS: &str = "results.json";
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

#[derive(Debug, thiserror::Error)]
pub enum Unreadable {
    #[error("it has format {format}, and this vouchsafe reads up to format {newest}; install a newer one")]
    Newer { format: u32, newest: u32 },
    #[error("it is malformed: {0}")]
    Syntax(#[from] serde_json::Error),
    #[error("it is malformed: {place}: {cause}")]
    Inconsistent { place: String, cause: String },
}

/// The digest of [`crate::Source::rests_on`].
pub fn text_digest(file: &[u8]) -> String {
    let text = file.strip_prefix(BYTE_ORDER_MARK).unwrap_or(file);
    format!("{:x}", text.split(|&byte| byte == b'\r').fold(Sha256::new(), Digest::chain_update).finalize())
}

/// The first of some files below `dir` that no longer has its digest.
pub fn changed_file<'a>(digests: &'a BTreeMap<String, String>, dir: &Path) -> Option<&'a String> {
    let has_changed = |(name, then): &(&String, &String)| {
        std::fs::read(dir.join(name)).ok().is_none_or(|text| text_digest(&text) != **then)
    };
    digests.iter().find(has_changed).map(|(name, _)| name)
}

fn inconsistent(place: String, cause: impl Into<String>) -> Result<(), Unreadable> {
    Err(Unreadable::Inconsistent { place, cause: cause.into() })
}

/// Reads any of our JSON files, whose `format` may be at most `newest`.
pub fn from_versioned_json<T: DeserializeOwned>(json: &[u8], newest: u32) -> Result<T, Unreadable> {
    #[derive(Deserialize)]
    struct Versioned {
        format: u32,
    }
    let json = json.strip_prefix(BYTE_ORDER_MARK).unwrap_or(json);
    match serde_json::from_slice::<Versioned>(json)?.format {
        format if format > newest => Err(Unreadable::Newer { format, newest }),
        _ => Ok(serde_json::from_slice(json)?),
    }
}

impl Results {
    /// After this, every row, test and goal that the results refer to exists.
    pub fn from_json(json: &[u8]) -> Result<Self, Unreadable> {
        let results: Self = from_versioned_json(json, FORMAT)?;
        results.check_references()?;
        results.check_figures()?;
        Ok(results)
    }

    fn check_references(&self) -> Result<(), Unreadable> {
        let functions: HashSet<&str> = self.functions.iter().map(|function| function.name.as_str()).collect();
        let tests: HashSet<&str> = self
            .tests
            .iter()
            .map(|test| test.name.as_str())
            .chain(self.existing.iter().map(|run| run.name.as_str()))
            .collect();
        let goals: HashSet<&str> = self.goals.iter().map(|goal| goal.id.as_str()).collect();
        let owners = [
            ("tests", Vec::from_iter(self.tests.iter().map(|test| &test.function))),
            ("goals", Vec::from_iter(self.goals.iter().map(|goal| &goal.function))),
            ("decisions", Vec::from_iter(self.decisions.iter().map(|decision| &decision.function))),
        ];
        for (list, names) in owners {
            if let Some(index) = names.iter().position(|name| !functions.contains(name.as_str())) {
                return inconsistent(format!("{list}[{index}]"), format!("no function is named `{}`", names[index]));
            }
        }
        for (index, goal) in self.goals.iter().enumerate() {
            let Verdict::Covered { tests: named, .. } = &goal.verdict else { continue };
            if named.is_empty() {
                return inconsistent(format!("goals[{index}]"), "it is covered, but by no test");
            }
            if let Some(name) = named.iter().find(|name| !tests.contains(name.as_str())) {
                return inconsistent(format!("goals[{index}]"), format!("no test is named `{name}`"));
            }
        }
        for (index, decision) in self.decisions.iter().enumerate() {
            if let Some(cause) = flaw(decision, &tests, &goals) {
                return inconsistent(format!("decisions[{index}]"), cause);
            }
        }
        Ok(())
    }

    fn check_figures(&self) -> Result<(), Unreadable> {
        let functions = self.functions.iter().map(|function| function.runs > 0).collect();
        if self.coverage != Coverage::of(&self.goals, &self.decisions, &self.statements, &self.calls, functions) {
            return inconsistent("coverage".to_owned(), "its figures are not those of the goals, sites and functions");
        }
        let llvm = self.llvm_cov;
        let fits = |covered, total| covered <= total && total <= u64::from(u32::MAX);
        if !fits(llvm.branches_covered, llvm.branches) || !fits(llvm.conditions_covered, llvm.conditions) {
            return inconsistent("llvm_cov".to_owned(), "its counts are impossible");
        }
        Ok(())
    }
}

fn flaw(decision: &Decision, tests: &HashSet<&str>, goals: &HashSet<&str>) -> Option<String> {
    for row in &decision.rows {
        if row.values.len() != decision.conditions.len() || !row.values.chars().all(|value| "TF-".contains(value)) {
            return Some(format!("`{}` is not one of T, F and - for each condition", row.values));
        }
        if !tests.contains(row.test.as_str()) {
            return Some(format!("no test is named `{}`", row.test));
        }
    }
    for (index, condition) in decision.conditions.iter().enumerate() {
        if !goals.contains(condition.goal.as_str()) {
            return Some(format!("no goal has the id `{}`", condition.goal));
        }
        for [off, on] in condition.unique_cause.into_iter().chain(condition.masking) {
            let outcome = |row: usize, value| {
                decision.rows.get(row).filter(|row| row.values.as_bytes()[index] == value).map(|row| row.outcome)
            };
            if outcome(off, b'F').zip(outcome(on, b'T')).is_none_or(|(off, on)| off == on) {
                return Some(format!("rows {off} and {on} are no pair for `{}`", condition.text));
            }
        }
    }
    None
}

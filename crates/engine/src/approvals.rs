//! `approvals.json`: who has said that which test verifies which requirement.

use std::path::Path;

use serde::{Deserialize, Serialize};
use vouchsafe_c_suite::Suite;
use vouchsafe_evidence::{Approval, from_versioned_json};

use crate::Error;

pub(crate) const NAME: &str = "approvals.json";
const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    format: u32,
    approvals: Vec<Approval>,
}

#[derive(Default)]
pub(crate) struct Approvals(pub Vec<Approval>);

impl Approvals {
    pub fn read(suite: &Suite) -> Result<Self, Error> {
        let Some(json) = suite.read(NAME)? else { return Ok(Self::default()) };
        let file = from_versioned_json::<File>(vouchsafe_intent::decode(&json).as_bytes(), FORMAT);
        Ok(Self(file.map_err(|cause| Error::refused(&suite.dir().join(NAME), cause))?.approvals))
    }

    /// Those that hold for a test with this digest of its code.
    pub fn of(&self, test: &str, digest: &str) -> Vec<Approval> {
        self.0.iter().filter(|it| it.test == test && it.digest == digest).cloned().collect()
    }

    pub fn requirements(&self, test: &str, digest: &str) -> Vec<String> {
        self.of(test, digest).into_iter().map(|approval| approval.requirement).collect()
    }
}

/// What is to be said of some tests.
pub struct Review {
    pub tests: Vec<String>,
    /// With none, the tests' approvals are withdrawn.
    pub requirements: Vec<String>,
    pub reviewer: String,
    pub date: String,
}

/// Whether a suite has a test of this name, or an approval of one.
pub fn knows_test(dir: &Path, name: &str) -> Result<bool, Error> {
    let suite = Suite::open_existing(dir)?;
    Ok(suite.tests()?.iter().any(|test| test.is_named(name))
        || Approvals::read(&suite)?.0.iter().any(|it| it.test == name))
}

/// Changes the file, and not yet the evidence.
pub fn approve(dir: &Path, review: &Review) -> Result<(), Error> {
    let mut suite = Suite::open_existing(dir)?;
    let (stored, Approvals(mut approvals)) = (suite.tests()?, Approvals::read(&suite)?);
    for name in &review.tests {
        let test = stored.iter().find(|test| test.is_named(name));
        let is_withdrawn = review.requirements.is_empty() && approvals.iter().any(|old| old.test == *name);
        if test.is_none() && !is_withdrawn {
            return Err(Error::refused(&dir.join(suite.test_file()), format!("it has no test named `{name}`")));
        }
        let (name, digest) = test.map_or((name, ""), |test| (&test.name, &test.digest));
        let is_replaced =
            |old: &Approval| review.requirements.is_empty() || review.requirements.contains(&old.requirement);
        approvals.retain(|old| old.test != *name || !is_replaced(old));
        approvals.extend(review.requirements.iter().map(|requirement| Approval {
            test: name.clone(),
            requirement: requirement.clone(),
            reviewer: review.reviewer.clone(),
            date: review.date.clone(),
            digest: digest.to_owned(),
        }));
    }
    approvals.sort_by(|one, other| (&one.test, &one.requirement).cmp(&(&other.test, &other.requirement)));
    approvals.dedup();
    Ok(suite.put(NAME, crate::pretty_json(&File { format: FORMAT, approvals }).into_bytes())?)
}

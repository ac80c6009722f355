//! `approvals.json`: who has said that which test verifies which requirement.

use std::path::Path;

use serde::{Deserialize, Serialize};
use vouchsafe_c_suite::{Folder, Suite};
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
    pub fn in_folder(folder: &Folder) -> Result<Self, Error> {
        let Some(json) = folder.read(NAME)? else { return Ok(Self::default()) };
        let file = from_versioned_json::<File>(vouchsafe_intent::decode(&json).as_bytes(), FORMAT);
        Ok(Self(file.map_err(|cause| Error::refused(&folder.path.join(NAME), cause))?.approvals))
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

/// A suite's folder, and the name and the digest of each of its tests.
fn open(dir: &Path) -> Result<(Folder, Vec<(String, String)>), Error> {
    if crate::ctrl::is_suite(dir) {
        let suite = crate::ctrl::Suite::open(dir)?;
        return suite.tests().map(|tests| (suite.folder, tests));
    }
    let suite = Suite::open_existing(dir)?;
    let tests = suite.tests()?.into_iter().map(|it| (it.name, it.digest)).collect();
    Ok((suite.into_folder(), tests))
}

fn find<'a>(tests: &'a [(String, String)], name: &str) -> Option<&'a (String, String)> {
    tests.iter().find(|it| it.0 == name || name.strip_prefix("test_") == Some(&it.0))
}

/// Whether a suite has a test of this name, or an approval of one.
pub fn knows_test(dir: &Path, name: &str) -> Result<bool, Error> {
    let (folder, tests) = open(dir)?;
    Ok(find(&tests, name).is_some() || Approvals::in_folder(&folder)?.0.iter().any(|it| it.test == name))
}

/// Changes the file, and not yet the evidence.
pub fn approve(dir: &Path, review: &Review) -> Result<(), Error> {
    let (mut folder, stored) = open(dir)?;
    let Approvals(mut approvals) = Approvals::in_folder(&folder)?;
    for name in &review.tests {
        let test = find(&stored, name);
        let is_withdrawn = review.requirements.is_empty() && approvals.iter().any(|old| old.test == *name);
        if test.is_none() && !is_withdrawn {
            return Err(Error::refused(dir, format!("it has no test named `{name}`")));
        }
        let (name, digest) = test.map_or((name, ""), |test| (&test.0, &test.1));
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
    folder.stage(NAME, Some(crate::pretty_json(&File { format: FORMAT, approvals }).into_bytes()));
    Ok(folder.commit()?)
}

//! Who stands behind a test: what keeps requirement-based coverage apart from characterisation.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What a test's passing says. The least says most.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Credit {
    /// It is traced to a requirement.
    Requirements,
    /// The user wrote it, and it is traced to none.
    HandWritten,
    /// It only records what the code does.
    #[default]
    Characterisation,
}

impl Credit {
    pub const ALL: [Self; 3] = [Self::Requirements, Self::HandWritten, Self::Characterisation];

    pub fn of(author: Author, requirements: &[String]) -> Self {
        match author {
            _ if !requirements.is_empty() => Self::Requirements,
            Author::Generated => Self::Characterisation,
            Author::User | Author::Table => Self::HandWritten,
        }
    }

    pub fn is_characterisation(&self) -> bool {
        *self == Self::Characterisation
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Author {
    #[default]
    Generated,
    /// The user wrote it, or edited its code.
    User,
    /// It is a row of one of the user's tables.
    Table,
}

/// Someone's word that a test, as it then was, verifies a requirement.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Approval {
    pub test: String,
    pub requirement: String,
    pub reviewer: String,
    pub date: String,
    /// Of the test's code, without comments and white space.
    pub digest: String,
}

/// One measurement by `vouchsafe cover`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ExistingRun {
    pub name: String,
    /// The command that ran the tests, or the profile that was read.
    pub origin: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub requirements: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Failure {
    pub test: String,
    /// The test's file, from the suite's folder, and its line there.
    pub file: String,
    pub line: u32,
    pub author: Author,
    /// The check that failed, with what it expected and what it got.
    pub message: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub requirements: Vec<String>,
}

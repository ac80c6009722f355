//! Assumptions and justifications as they are written, in a TOML file or in a comment.

use std::borrow::Cow;
use std::path::Path;

use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};
use serde::Deserialize;

use crate::justify::{Justification, Outcome, Selector};
use crate::{Problem, expression, lexer};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AssumeEntry {
    pub file: Option<String>,
    name: String,
    function: Option<Names>,
    #[serde(rename = "struct")]
    record: Option<String>,
    holds: Option<String>,
    non_null: Option<Names>,
    buffer: Option<String>,
    length: Option<Count>,
    string: Option<String>,
    format: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct JustifyEntry {
    pub file: Option<String>,
    reason: String,
    author: String,
    reviewer: String,
    goal: Option<String>,
    function: Option<String>,
    condition: Option<String>,
    occurrence: Option<usize>,
    outcome: Option<WrittenOutcome>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a name or a list of names, in quotes")]
enum Names {
    One(String),
    Several(Vec<String>),
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected the name of a parameter, or a number that is not negative")]
pub enum Count {
    Number(u64),
    Param(String),
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected true, false or \"pair\"")]
enum WrittenOutcome {
    Value(bool),
    Word(PairWord),
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum PairWord {
    Pair,
}

pub struct Assumption {
    pub name: String,
    pub stated_at: String,
    pub scope: Scope,
    pub claim: Claim,
}

pub enum Scope {
    Functions(Vec<String>),
    /// Every parameter of this type, or that points to it.
    Record(String),
}

pub enum Claim {
    Holds(String),
    NonNull(Vec<String>),
    Buffer { buffer: String, length: Count },
    Text { string: String, format: String },
}

/// What an entry in a comment is about if it does not say.
#[derive(Default)]
pub struct Surroundings<'p> {
    /// The function that the comment stands in or directly before.
    pub function: Option<&'p str>,
    /// The line of code that it stands on or before, and the function that this line is in.
    pub line: Option<(u32, &'p str)>,
}

/// All that is stated about one source.
#[derive(Default)]
pub struct Entries {
    pub assumptions: Vec<Assumption>,
    pub justifications: Vec<Justification>,
    pub problems: Vec<Problem>,
}

impl Entries {
    pub fn assume(&mut self, entry: AssumeEntry, stated_at: String, around: &Surroundings<'_>) {
        if let Some(namesake) = self.assumptions.iter().find(|other| other.name == entry.name) {
            let cause = format!("the assumption at {} already has the name `{}`", namesake.stated_at, entry.name);
            return self.complain(stated_at, cause);
        }
        match entry.checked(&stated_at, around) {
            Ok(assumption) => self.assumptions.push(assumption),
            Err(cause) => self.complain(stated_at, cause),
        }
    }

    pub fn justify(&mut self, entry: JustifyEntry, stated_at: String, around: &Surroundings<'_>) {
        match entry.checked(&stated_at, around) {
            Ok(justification) => self.justifications.push(justification),
            Err(cause) => self.complain(stated_at, cause),
        }
    }

    pub fn complain(&mut self, stated_at: String, cause: impl Into<String>) {
        self.problems.push(Problem { stated_at, cause: cause.into() });
    }
}

impl AssumeEntry {
    fn checked(self, stated_at: &str, around: &Surroundings<'_>) -> Result<Assumption, String> {
        let claim = match (self.holds, self.non_null, (self.buffer, self.length), (self.string, self.format)) {
            (Some(holds), None, (None, None), (None, None)) => {
                Claim::Holds(expression::on_one_line(&holds).map_err(|cause| format!("`holds` {cause}"))?)
            }
            (None, Some(names), (None, None), (None, None)) => Claim::NonNull(names.listed("non_null")?),
            (None, None, (Some(buffer), Some(length)), (None, None)) => {
                Claim::Buffer { buffer, length: length.parsed() }
            }
            (None, None, (None, None), (Some(string), Some(format))) => Claim::Text { string, format },
            _ => {
                let kinds = "`holds`; `non_null`; `buffer` with `length`; `string` with `format`";
                return Err(format!("an assumption says exactly one of: {kinds}"));
            }
        };
        let scope = match (self.function, self.record, &claim) {
            (Some(_), Some(_), _) => return Err("an assumption has a `function` or a `struct`, not both".into()),
            (Some(names), None, _) => Scope::Functions(names.listed("function")?),
            (None, Some(record), Claim::Holds(_)) => Scope::Record(type_name(&record)?),
            (None, Some(_), _) => return Err("an assumption about a `struct` needs `holds`, written over `it`".into()),
            (None, None, _) => {
                let missing = "an assumption needs `function` or `struct`, unless it is a comment in or directly \
                               before a function's definition";
                Scope::Functions(vec![around.function.ok_or(missing)?.to_owned()])
            }
        };
        Ok(Assumption { name: filled(self.name, "name")?, stated_at: stated_at.to_owned(), scope, claim })
    }
}

impl JustifyEntry {
    fn checked(self, stated_at: &str, around: &Surroundings<'_>) -> Result<Justification, String> {
        let Self { condition, occurrence, .. } = self;
        if occurrence == Some(0) {
            return Err("`occurrence` counts from 1".into());
        }
        let outcome = self.outcome.map(|outcome| match outcome {
            WrittenOutcome::Value(value) => Outcome::Value(value),
            WrittenOutcome::Word(PairWord::Pair) => Outcome::Pair,
        });
        let selector = match (self.goal, self.function, around.line) {
            (Some(id), None, _) if condition.is_none() && occurrence.is_none() && outcome.is_none() => Selector::Id(id),
            (Some(_), ..) => {
                return Err("`goal` goes without `function`, `condition`, `occurrence` and `outcome`".into());
            }
            (None, Some(function), _) if condition.is_some() => {
                Selector::Condition { function, line: None, text: condition, occurrence, outcome }
            }
            (None, None, Some((line, function))) => Selector::Condition {
                function: function.to_owned(),
                line: Some(line),
                text: condition,
                occurrence,
                outcome,
            },
            _ => {
                return Err(
                    "a justification needs `goal`, or `function` and `condition`, unless it is a comment on or \
                            before a line of a function"
                        .into(),
                );
            }
        };
        Ok(Justification {
            reason: filled(self.reason, "reason")?,
            author: filled(self.author, "author")?,
            reviewer: filled(self.reviewer, "reviewer")?,
            stated_at: stated_at.to_owned(),
            selector,
        })
    }
}

impl Names {
    fn listed(self, key: &str) -> Result<Vec<String>, String> {
        match self {
            Self::One(name) => Ok(vec![name]),
            Self::Several(names) if names.is_empty() => Err(format!("`{key}` is empty")),
            Self::Several(names) => Ok(names),
        }
    }
}

impl Count {
    /// No parameter is called `"16"`.
    fn parsed(self) -> Self {
        match self {
            Self::Param(name) => name.parse().map_or(Self::Param(name), Self::Number),
            number => number,
        }
    }
}

impl Assumption {
    /// What it says, for a reader.
    pub fn text(&self) -> String {
        match (&self.scope, &self.claim) {
            (Scope::Record(record), Claim::Holds(holds)) => format!("{holds}, for each {record} *it"),
            (_, Claim::Holds(holds)) => holds.clone(),
            (_, Claim::NonNull(names)) => {
                format!("{} {} not null", names.join(", "), if names.len() == 1 { "is" } else { "are" })
            }
            (_, Claim::Buffer { buffer, length: Count::Number(length) }) => format!("{buffer} has {length} elements"),
            (_, Claim::Buffer { buffer, length: Count::Param(length) }) => format!("{buffer} has {length} elements"),
            (_, Claim::Text { string, format }) => format!("{string} is a string that matches {format}"),
        }
    }

    pub fn problem(&self, cause: impl AsRef<str>) -> Problem {
        Problem { stated_at: self.stated_at.clone(), cause: format!("assumption `{}` {}", self.name, cause.as_ref()) }
    }
}

fn filled(text: String, key: &str) -> Result<String, String> {
    if text.trim().is_empty() { Err(format!("`{key}` is empty")) } else { Ok(text.trim().to_owned()) }
}

fn type_name(text: &str) -> Result<String, String> {
    let words: Vec<_> = text.split_whitespace().collect();
    match words[..] {
        [name] | ["struct" | "union", name] if name.bytes().all(lexer::is_word_byte) => Ok(words.join(" ")),
        _ => Err(format!("`struct` is a type such as \"struct ring\" or \"ring_t\", not {text:?}")),
    }
}

/// Without its folder, so that results do not depend on where the project is.
pub fn place(file: &Path, line: usize) -> String {
    format!("{}:{line}", file.file_name().unwrap_or_default().display())
}

/// What is neither UTF-8 nor marked is taken for Latin-1.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    let encoding: &Encoding = if str::from_utf8(bytes).is_ok() { UTF_8 } else { WINDOWS_1252 };
    encoding.decode(bytes).0
}

//! What logs of a real installation have shown.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use vouchsafe_ctrl_exec::{OWN_VERSION, Rule, Rules};

const MARK: &str = "vouchsafe|";

/// Which behaviour a rule's probe has met.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Observed {
    Guess,
    Other,
    Neither,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Installation {
    pub format: u32,
    /// Of WinCC OA.
    pub version: String,
    pub rules: BTreeMap<String, Observed>,
    /// Whether each agrees with our interpreter.
    pub forms: BTreeMap<String, bool>,
    /// Whether each test has passed, by a digest of its body and of the copy that it ran.
    pub tests: BTreeMap<String, bool>,
}

#[derive(Default)]
pub struct Log {
    pub version: String,
    pub rules: BTreeMap<String, Observed>,
    /// Each with whether it agrees, and with the rules that its samples rest on.
    pub forms: BTreeMap<String, (bool, String)>,
    /// By the stamp of a script, whether each test has passed.
    pub suites: BTreeMap<String, BTreeMap<String, bool>>,
}

impl Installation {
    pub fn turned(&self) -> Rules {
        Rule::ALL.iter().copied().filter(|it| self.rules.get(it.name()) == Some(&Observed::Other)).collect()
    }

    pub fn is_unsure(&self, rule: Rule) -> bool {
        self.rules.get(rule.name()).is_none_or(|it| *it == Observed::Neither)
    }

    pub fn is_validated(&self, form: &str) -> bool {
        self.forms.get(form) == Some(&true)
    }
}

impl Log {
    /// An error has its line, if it is about one.
    pub fn parse(text: &str) -> Result<Self, (Option<usize>, String)> {
        let (mut log, mut stamp) = (Self::default(), None);
        for (line, number) in text.lines().zip(1..) {
            let Some((record, _)) = line.split_once(MARK).and_then(|it| it.1.rsplit_once('|')) else { continue };
            let refused = |reason: &str| Err((Some(number), reason.to_owned()));
            let outcome = |word: &str| ["failed", "passed"].iter().position(|it| *it == word).map(|it| it == 1);
            match record.splitn(4, '|').collect::<Vec<_>>()[..] {
                ["suite" | "conformance", _, OWN_VERSION] => {
                    return refused("this was run by `vouchsafe ctrl run`, which shows nothing about WinCC OA");
                }
                ["suite" | "conformance", _, version] if !log.version.is_empty() && version != log.version => {
                    return refused("the log is of two versions of WinCC OA");
                }
                [kind @ ("suite" | "conformance"), own, version] if !version.is_empty() => {
                    (log.version, stamp) = (version.to_owned(), (kind == "suite").then(|| own.to_owned()))
                }
                _ if log.version.is_empty() => return refused("the line that starts this run is missing"),
                ["form", word, rules, form] if let Some(agrees) = outcome(word) => {
                    _ = log.forms.insert(form.to_owned(), (agrees, rules.to_owned()))
                }
                ["rule", name, word @ ("guess" | "other" | "neither")]
                    if Rule::ALL.iter().any(|it| it.name() == name) =>
                {
                    log.rules.insert(
                        name.to_owned(),
                        if word == "guess" {
                            Observed::Guess
                        } else if word == "other" {
                            Observed::Other
                        } else {
                            Observed::Neither
                        },
                    );
                }
                ["test", name, word] if let Some((stamp, passed)) = stamp.clone().zip(outcome(word)) => {
                    *log.suites.entry(stamp).or_default().entry(name.to_owned()).or_insert(true) &= passed
                }
                _ => return refused("this line is not as a script of vouchsafe's writes it"),
            }
        }
        if log.version.is_empty() {
            Err((None, "it has no line that a script of vouchsafe's wrote".to_owned()))
        } else {
            Ok(log)
        }
    }
}

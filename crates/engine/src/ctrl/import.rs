//! The conformance script of some suites, and the logs that come back from WinCC OA.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use vouchsafe_c_suite::Folder;
use vouchsafe_ctrl_exec::Rule;
use vouchsafe_ctrl_front::decode;
use vouchsafe_ctrl_suite::{Conformance, Installation, Log, Observed, forms_of};
use vouchsafe_evidence::from_versioned_json;

use super::suite::Suite;
use super::tests;
use crate::{Error, pretty_json, threads};

const NAME: &str = "vouchsafe-installation.json";
const FORMAT: u32 = 1;

#[derive(Default)]
pub struct Imported {
    pub version: String,
    /// The version that was imported before, if it is another; what it showed is gone.
    pub replaced: Option<String>,
    pub forms_validated: usize,
    /// Each with the rules that its samples rest on.
    pub forms_failed: Vec<(String, String)>,
    pub rules_confirmed: usize,
    /// The name and the guess of each rule that is wrong, and what holds if the interpreter can follow that.
    pub rules_wrong: Vec<(&'static str, &'static str, Option<&'static str>)>,
    pub tests_passed: usize,
    pub tests_failed: Vec<(PathBuf, String)>,
    /// How many runs in the log are of a script or a source that has changed since.
    pub stale_runs: usize,
}

/// The nearest at or above a suite's folder.
pub(super) fn installation_file(dir: &Path) -> Option<PathBuf> {
    dir.canonicalize().ok()?.ancestors().map(|it| it.join(NAME)).find(|it| it.exists())
}

pub(super) fn installation(dir: &Path) -> Result<Installation, Error> {
    let Some(path) = installation_file(dir) else { return Ok(Installation::default()) };
    let json = std::fs::read(&path).map_err(Error::unreadable(&path))?;
    from_versioned_json(&json, FORMAT)
        .map_err(|cause| Error::refused(&path, format!("{cause}; restore it, or remove it")))
}

/// For the sources of these suites, which are in or below `dir`.
pub fn conformance(dir: &Path, suites: &[PathBuf]) -> Result<Conformance, Error> {
    threads(1)?.install(|| {
        let mut forms = BTreeMap::new();
        for suite in suites {
            let unit = Suite::open(suite)?.unit()?;
            forms
                .extend(unit.functions().flat_map(|id| forms_of(&unit, id)).map(|(_, form)| (form.text.clone(), form)));
        }
        Ok(vouchsafe_ctrl_suite::conformance(&Vec::from_iter(forms.into_values()), installation(dir)?.turned())?)
    })
}

/// Stores what a log shows in `dir`. The evidence of the suites is not yet brought up to date.
pub fn import(path: &Path, dir: &Path, suites: &[PathBuf]) -> Result<Imported, Error> {
    let located = |(line, reason): (Option<usize>, String)| Error::Refused {
        place: format!("{}{}", path.display(), line.map_or(String::new(), |it| format!(":{it}"))),
        reason,
    };
    let mut log = Log::parse(&decode(&std::fs::read(path).map_err(Error::unreadable(path))?)).map_err(located)?;
    let (mut known, mut imported) =
        (installation(dir)?, Imported { version: log.version.clone(), ..Imported::default() });
    if known.version != log.version {
        imported.replaced = Some(known.version).filter(|it| !it.is_empty());
        known = Installation { format: FORMAT, version: log.version, ..Installation::default() };
    }
    for (form, (agrees, rules)) in log.forms {
        known.forms.insert(form.clone(), agrees);
        if agrees { imported.forms_validated += 1 } else { imported.forms_failed.push((form, rules)) }
    }
    for (rule, observed) in Rule::ALL.iter().filter_map(|rule| Some((rule, *log.rules.get(rule.name())?))) {
        let other = rule.other().filter(|_| observed == Observed::Other);
        known.rules.insert(
            rule.name().to_owned(),
            if observed == Observed::Other && other.is_none() { Observed::Neither } else { observed },
        );
        if observed == Observed::Guess {
            imported.rules_confirmed += 1
        } else {
            imported.rules_wrong.push((rule.name(), rule.guess(), other))
        }
    }
    threads(1)?.install(|| {
        for dir in suites {
            let Some(suite) = (!log.suites.is_empty()).then(|| Suite::open(dir)).transpose()? else { break };
            let unit = suite.unit()?;
            let (entries, stamp) = (tests::stored(&suite, &unit, &known)?, tests::library_stamp(&unit));
            let outcomes = log.suites.remove(&tests::stamp(&unit, &entries)).unwrap_or_default();
            // The log knows of an assertion only if it is written as a generated test writes it.
            for (entry, &has_passed) in
                entries.iter().filter(|it| it.memo.is_some()).filter_map(|it| Some((it, outcomes.get(it.name())?)))
            {
                known.tests.insert(entry.run_digest(&stamp), has_passed);
                if has_passed {
                    imported.tests_passed += 1;
                } else {
                    imported.tests_failed.push((dir.clone(), entry.name().to_owned()));
                }
            }
        }
        Ok::<_, Error>(())
    })?;
    let mut folder = Folder::lock(dir)?;
    folder.stage(NAME, Some(pretty_json(&known).into_bytes()));
    folder.commit()?;
    Ok(Imported { stale_runs: log.suites.len(), ..imported })
}

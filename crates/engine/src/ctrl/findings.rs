//! Uncaught errors of the interpreter, each with a test that shows it.

use std::collections::{BTreeMap, BTreeSet};

use vouchsafe_ctrl_exec::Saved;
use vouchsafe_ctrl_front::FunctionId;
use vouchsafe_ctrl_suite::{Installation, Unit, outlined};
use vouchsafe_evidence::Finding;

use super::search::Faulting;
use super::tests::{self, Entry};
use crate::{Error, labels};

pub(super) const FILE: &str = "scripts/findings.ctl";

#[derive(Default)]
pub(super) struct Findings {
    pub all: Vec<Finding>,
    pub script: Option<String>,
    pub inputs: Vec<(FunctionId, Saved)>,
}

/// Only a fault that its written reproducer shows is a finding.
pub(super) fn gather(
    unit: &Unit,
    (file, functions): (&str, &[FunctionId]),
    mut faults: Vec<Faulting>,
    installation: &Installation,
    reproduces_all: bool,
) -> Result<Findings, Error> {
    let name_of = |id: FunctionId| unit.outline.program.functions[outlined(id)].name.clone();
    faults.sort_by_key(|it| (it.line, !it.suspect.is_plainly_caused, it.reproducer.function != it.function));
    faults.dedup_by_key(|it| it.line);
    let (mut taken, mut entries, mut found) = (BTreeSet::new(), Vec::new(), BTreeMap::new());
    let mut trusting = BTreeSet::new();
    for Faulting { function, line, suspect, reproducer } in faults {
        // That a function trusts the lengths of its inputs needs saying only once.
        let (fault, is_plainly_caused) =
            (suspect.fault, suspect.is_plainly_caused && (!suspect.is_short_input || trusting.insert(function)));
        let name = labels::unique(&mut taken, &format!("{}_{}", labels::stem(&name_of(function)), fault.kind));
        let (file, function, entry, kind) =
            (file.to_owned(), name_of(function), name_of(reproducer.function), fault.kind.to_owned());
        entries.push(Entry::proposed(&name, reproducer));
        entries.last_mut().into_iter().for_each(|it| {
            it.piece.set_comment(&[vouchsafe_c_write::comment_text(&format!("{file}:{line}  {}", fault.message))])
        });
        let (reproducer, folded) = ((is_plainly_caused || reproduces_all).then(|| name.clone()), !is_plainly_caused);
        found.insert(
            name,
            Finding {
                file,
                line,
                function,
                entry,
                kind,
                message: fault.message,
                folded,
                confirmed: false,
                reproducer,
                native_report: None,
                goal: None,
            },
        );
    }
    tests::try_out(unit, &mut entries, installation)?;
    entries.retain(|it| it.run.fault_line == Some(found[it.name()].line));
    let inputs = entries.iter().filter_map(|it| Some((it.function?, it.memo.as_ref()?.input.clone()))).collect();
    let all = entries.iter().map(|it| found[it.name()].clone()).chain(undeclared(unit, file, functions)).collect();
    entries.retain(|it| found[it.name()].reproducer.is_some());
    Ok(Findings { all, inputs, script: (!entries.is_empty()).then(|| tests::text(unit, &entries)) })
}

/// The first use of each such name. It is folded, since a panel or a library that is not there may declare it.
fn undeclared(unit: &Unit, file: &str, functions: &[FunctionId]) -> Vec<Finding> {
    let (mut seen, uses) = (BTreeSet::new(), unit.outline.undeclared.iter());
    let finding = |(id, _, source): &(FunctionId, _, vouchsafe_ir::Excerpt)| {
        let (function, message) = (
            unit.outline.program.functions[outlined(*id)].name.clone(),
            format!("nothing declares `{}`, so tests take it for a variable", source.text),
        );
        let (reproducer, native_report, goal) = Default::default();
        Finding {
            file: file.to_owned(),
            line: source.line,
            entry: function.clone(),
            function,
            kind: "undefined_variable".to_owned(),
            message,
            folded: true,
            confirmed: false,
            reproducer,
            native_report,
            goal,
        }
    };
    uses.filter(|it| functions.contains(&it.0) && seen.insert(&it.2.text)).map(finding).collect()
}

//! What imported logs make of a suite's functions and tests.

use std::collections::{BTreeMap, BTreeSet};

use vouchsafe_ctrl_front::{FunctionId, NodeId};
use vouchsafe_ctrl_suite::{Installation, Unit, forms_of, outlined};
use vouchsafe_evidence::{Confidence, FunctionConfidence, Reach, Share, TestConfidence};

use super::tests::{Entry, library_stamp};

/// `counted` are the entries that count for goals, and `explored` the functions of which a run has ended.
pub(super) fn of(
    unit: &Unit,
    installation: &Installation,
    functions: &[FunctionId],
    (entries, counted): (&[Entry], &[&Entry]),
    explored: &BTreeSet<FunctionId>,
) -> Confidence {
    let forms = BTreeMap::from_iter(unit.functions().map(|id| (id, forms_of(unit, id))));
    let doubtful: BTreeSet<NodeId> =
        forms.values().flatten().filter(|it| !installation.is_validated(&it.1.text)).map(|it| it.0).collect();
    let (stamp, unsure) =
        (library_stamp(unit), |test: &Entry| test.run.rules.iter().filter(|&rule| installation.is_unsure(rule)));
    let test = |test: &&Entry| TestConfidence {
        name: test.name().to_owned(),
        confidence: test.run.executed.values().all(|nodes| nodes.is_disjoint(&doubtful)).into(),
        unsure_rules: unsure(test).map(|it| it.name().to_owned()).collect(),
        confirmed: installation.tests.get(&test.run_digest(&stamp)) == Some(&true),
    };
    let tests = Vec::from_iter(counted.iter().map(test));
    let function = |&id: &FunctionId| {
        let outline = &unit.outline.program.functions[outlined(id)];
        let lines = |is_chosen: fn(&TestConfidence) -> bool| -> Share {
            let runs = Vec::from_iter(
                counted.iter().zip(&tests).filter(|it| is_chosen(it.1)).filter_map(|it| it.0.run.executed.get(&id)),
            );
            let mut lines =
                BTreeMap::from_iter(outline.statements.is_empty().then_some((outline.line, !runs.is_empty())));
            outline.statements.iter().for_each(|it| {
                *lines.entry(it.line).or_insert(true) &= runs.iter().any(|nodes| nodes.contains(&it.insts[0]))
            });
            lines.into_values().collect()
        };
        let distinct: Share = BTreeSet::from_iter(forms[&id].iter().map(|it| &it.1.text))
            .into_iter()
            .map(|it| installation.is_validated(it))
            .collect();
        let own: Share = entries.iter().filter(|it| it.function == Some(id)).map(Entry::passes).collect();
        FunctionConfidence {
            name: outline.name.clone(),
            reach: match own {
                Share { total: 0, .. } => {
                    if explored.contains(&id) {
                        Reach::Explored
                    } else {
                        Reach::Parsed
                    }
                }
                Share { covered, total } => {
                    if covered == total {
                        Reach::Passing
                    } else {
                        Reach::Tested
                    }
                }
            },
            confidence: if distinct.total == 0 { 1.0 } else { distinct.covered as f64 / distinct.total as f64 },
            forms: distinct,
            lines: lines(|_| true),
            confident_lines: lines(|it| it.confidence == 1),
            confirmed_lines: lines(|it| it.confirmed),
        }
    };
    Confidence {
        installation: Some(installation.version.clone()).filter(|it| !it.is_empty()),
        forms: functions
            .iter()
            .flat_map(|id| &forms[id])
            .map(|it| (it.1.text.clone(), installation.is_validated(&it.1.text)))
            .collect(),
        rules: counted
            .iter()
            .flat_map(|it| unsure(it))
            .map(|it| (it.name().to_owned(), it.guess().to_owned()))
            .collect(),
        functions: functions.iter().map(function).collect(),
        tests,
    }
}

//! The order and the text of a suite's tests, with as few changes as will do.

use std::collections::{BTreeMap, BTreeSet};

use vouchsafe_c_suite::{StoredTest, Test};
use vouchsafe_ir::FunctionId;

/// Whether a comment pairs its test with one of these.
fn names_any(text: &str, names: &BTreeSet<&str>) -> bool {
    let partners = text.split(crate::labels::PAIRS_WITH).skip(1).filter_map(|rest| rest.split_once(')'));
    { partners }.any(|(partner, _)| names.contains(partner))
}

/// `staying` are the stored tests that keep their code, and `written` those with new code, each with its function.
/// `comments` has a new comment for tests that stay, with whether the old one is out of date.
/// `rewritten` says of each of those that keep their names whether it still meets the goals that it did.
pub(crate) fn arrange(
    stored: &[StoredTest],
    staying: &BTreeMap<String, Option<FunctionId>>,
    comments: &BTreeMap<&str, (String, bool)>,
    written: Vec<(FunctionId, Test)>,
    rewritten: &BTreeMap<&str, bool>,
) -> Vec<Test> {
    let changed: BTreeSet<&str> = stored
        .iter()
        .map(|test| test.name.as_str())
        .filter(|it| !staying.contains_key(*it) && rewritten.get(it) != Some(&true))
        .collect();
    let (mut tests, mut placed) = (Vec::new(), BTreeSet::new());
    for test in stored {
        // The user's other tests follow, with their helpers.
        if let Some(&function) = staying.get(&test.name).filter(|_| !test.is_users || test.is_independent) {
            let is_renewed =
                |(_, is_stale): &&(String, bool)| !test.is_users && (*is_stale || names_any(&test.text, &changed));
            let comment = comments.get(test.name.as_str()).filter(is_renewed);
            let text = comment.map_or_else(|| test.text.clone(), |(comment, _)| test.under_comment(comment));
            tests.push((function, Test { name: test.name.clone(), text }));
        } else if rewritten.contains_key(test.name.as_str())
            && let Some(index) = written.iter().position(|(_, new)| new.name == test.name)
        {
            placed.insert(index);
            tests.push((Some(written[index].0), written[index].1.clone()));
        }
    }
    for (_, (function, test)) in written.into_iter().enumerate().filter(|(index, _)| !placed.contains(index)) {
        let after =
            |is_before: &dyn Fn(FunctionId) -> bool| tests.iter().rposition(|(it, _)| it.is_some_and(is_before));
        let place = after(&|other| other == function).or_else(|| after(&|other| other < function));
        tests.insert(place.map_or(0, |last| last + 1), (Some(function), test));
    }
    tests.into_iter().map(|(_, test)| test).collect()
}

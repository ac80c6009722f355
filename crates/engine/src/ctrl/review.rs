//! Decides what becomes of the tests that a CTRL suite has, and which functions need more.

use std::collections::{BTreeMap, BTreeSet};

use vouchsafe_ctrl_front::FunctionId;
use vouchsafe_ctrl_suite::{in_copy, outlined};
use vouchsafe_search::{Patience, Subject};

use super::search::propose;
use super::suite::{FunctionMemo, Memo};
use super::tests::Entry;
use crate::digests::short;
use crate::observed::Observed;
use crate::verdicts::Hindsight;
use crate::{Accept, Change, ChangeKind};

use super::pipeline::{Pipeline, name_of};

impl Pipeline<'_> {
    /// Has the failing tests that are accepted expect what the code does now.
    pub fn accept(&self, entries: &mut Vec<Entry>) -> Vec<Change> {
        let mut changes = Vec::new();
        entries.retain_mut(|entry| {
            let (Some(memo), Some((_, reason))) = (&entry.memo, &entry.run.failure) else { return true };
            let is_accepted = match &self.options.accept {
                Accept::Unapproved => entry.requirements(&self.approvals).is_empty(),
                Accept::All => true,
                Accept::Named(names) => {
                    names.iter().any(|it| it == entry.name() || it.strip_prefix("test_") == Some(entry.name()))
                }
            };
            if !is_accepted {
                return true;
            }
            changes.push(Change { test: entry.name().to_owned(), kind: ChangeKind::Accepted, reason: reason.clone() });
            let proposal = entry.function.map(|it| self.subject(it)).and_then(|mut subject| {
                Some(subject.restore(&memo.input)).and_then(|input| propose(&mut subject, &input))
            });
            let Some(mut new) = proposal.map(|it| Entry::proposed(entry.name(), it)) else {
                return entry.reduce_to_comments();
            };
            new.memo.iter_mut().for_each(|it| (it.purpose, it.comment) = (memo.purpose.clone(), memo.comment.clone()));
            new.piece.comment = vouchsafe_ctrl_front::comments(&entry.piece.code) + &entry.piece.comment;
            *entry = new;
            true
        });
        changes
    }

    /// The functions that need a search; and for each function, what its deleted and failing tests would show.
    pub fn unsettled(
        &self,
        past: &Memo,
        memos: &mut BTreeMap<String, FunctionMemo>,
        entries: &[Entry],
        hindsight: &Hindsight,
    ) -> (BTreeSet<FunctionId>, BTreeMap<FunctionId, Vec<vouchsafe_goals::Fact>>) {
        let (settings, mut unsettled, mut promised) =
            (self.options.settings, BTreeSet::new(), BTreeMap::<_, Vec<_>>::new());
        let strength = |it: crate::Settings| it.strength.unwrap_or(crate::Strength::Mutants);
        let wants_more = settings.budget > past.settings.budget || strength(settings) > strength(past.settings);
        let by_name = BTreeMap::from_iter(entries.iter().map(|it| (it.name(), it)));
        for &id in &self.functions {
            let memo = memos.entry(name_of(self.unit, id)).or_default();
            let has_changed = memo.digest != short(self.unit.text_of(id));
            memo.tests.retain(|name, _| !has_changed || by_name.contains_key(name.as_str()));
            unsettled.extend((has_changed || wants_more).then_some(id));
            for (_, test) in
                memo.tests.iter().filter(|(name, _)| by_name.get(name.as_str()).is_none_or(|it| !it.passes()))
            {
                let (mut subject, mut trace) = (self.subject(id), Default::default());
                let input = subject.restore(&test.input);
                subject.run(&input, Patience::Long, &mut trace);
                promised.entry(id).or_default().extend(vouchsafe_goals::Showing::facts(&subject, &trace));
            }
        }
        let mut known = self.observed(entries);
        known.extend(promised.iter().map(|(&id, facts)| Observed {
            facts: facts.clone(),
            ..Observed::hand_written("", Some(outlined(id)), Default::default())
        }));
        let lost = self
            .judge(&Vec::from_iter(&known))
            .goals
            .into_iter()
            .filter(|it| it.met_by.is_empty() && hindsight.was_met(it.target));
        unsettled.extend(lost.map(|goal| in_copy(goal.function)));
        (unsettled, promised)
    }
}

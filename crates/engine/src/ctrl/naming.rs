//! Gives new tests their names, their places and their comments.

use std::collections::{BTreeMap, BTreeSet};

use super::search::aimed;
use crate::purpose;
use vouchsafe_ctrl_front::FunctionId;
use vouchsafe_evidence::Disagreement;
use vouchsafe_goals::{Fact, Showing};
use vouchsafe_search::{Patience, Subject};

use super::search::Searched;
use super::tests::Entry;
use crate::digests::short;
use crate::observed::Observed;
use crate::{Error, labels};

use super::pipeline::Pipeline;

impl Pipeline<'_> {
    /// Puts the proposals that pass among the entries, under their names.
    pub fn add(
        &self,
        entries: &mut Vec<Entry>,
        searched: &mut BTreeMap<FunctionId, Searched>,
    ) -> Result<Vec<Disagreement>, Error> {
        let (mut new, mut endings) = (Vec::new(), BTreeMap::new());
        for proposal in searched.values_mut().flat_map(|it| std::mem::take(&mut it.proposals)) {
            endings.insert(new.len().to_string(), proposal.purpose.0.clone());
            new.push(Entry::proposed(&new.len().to_string(), proposal));
        }
        let dropped = self.confirm(&mut new)?;
        let unnamed =
            |entry: Entry| (Observed { name: endings[entry.name()].clone(), ..entry.observed(&self.approvals) }, entry);
        let (new, old) = (Vec::from_iter(new.into_iter().map(unnamed)), self.observed(entries));
        let goals = self.judge(&Vec::from_iter(new.iter().map(|it| &it.0).chain(&old))).goals;
        let taken =
            entries.iter().map(|it| it.name().to_owned()).chain(self.approvals.0.iter().map(|it| it.test.clone()));
        for (observed, mut entry) in
            labels::name(&self.unit.outline.program, &goals, new, |it| &mut it.0, taken.collect())
        {
            entry.piece.rename(&observed.name);
            let after = |is_before: &dyn Fn(FunctionId) -> bool| {
                entries.iter().rposition(|it| it.function.is_some_and(is_before))
            };
            let place = after(&|it| Some(it) == entry.function).or_else(|| after(&|it| Some(it) < entry.function));
            entries.insert(
                place.map_or(entries.iter().take_while(|it| it.piece.test.is_none()).count(), |last| last + 1),
                entry,
            );
        }
        Ok(dropped)
    }

    /// Takes from the tests for boundaries and mutants the claims that a change has made false.
    pub fn review_purposes(&self, entries: &mut [Entry], unsettled: &BTreeSet<FunctionId>) {
        for entry in entries {
            let Some((function, memo)) = entry
                .function
                .filter(|it| entry.is_new || unsettled.contains(it))
                .zip(entry.memo.as_mut())
                .filter(|it| !it.1.purpose.is_empty())
            else {
                continue;
            };
            let (mut subject, mut trace) = (self.subject(function), Default::default());
            subject.aim_at(|_| true);
            let input = subject.restore(&memo.input);
            subject.run(&input, Patience::Long, &mut trace);
            let met = subject.facts(&trace).filter_map(|it| {
                if let Fact::Probe(_, probe) = it { aimed(&subject.probes()[probe as usize]) } else { None }
            });
            let (claims, before) =
                (Vec::from_iter(met.flat_map(|it| purpose::of(self.file, vec![it]).1)), memo.purpose.len());
            let without_place = |line: &str| line.split_once("  ").map(|it| it.1.to_owned());
            memo.purpose = memo
                .purpose
                .iter()
                .filter_map(|old| claims.iter().find(|it| without_place(it) == without_place(old)).cloned())
                .collect();
            if memo.purpose.len() < before && memo.comment == short(&entry.piece.comment) {
                memo.comment.clear();
            }
        }
    }

    /// Says what each generated test is for, where its comment is neither the user's nor still true.
    pub fn comment(&self, entries: &mut [Entry], unsettled: &BTreeSet<FunctionId>) {
        let (program, observed) = (&self.unit.outline.program, self.observed(entries));
        let tests = Vec::from_iter(&observed);
        let comments = labels::comments(program, self.file, &self.judge(&tests).goals, &tests);
        for ((entry, test), mut lines) in entries.iter_mut().filter(|it| self.counts(it)).zip(tests).zip(comments) {
            let Some(memo) =
                entry.memo.as_mut().filter(|it| it.comment.is_empty() || it.comment == short(&entry.piece.comment))
            else {
                continue;
            };
            let mocked = (!entry.run.mocked.is_empty()).then(|| {
                format!("Mocks {}, whose real code is there and may answer otherwise.", entry.run.mocked.join(", "))
            });
            let guesses = entry
                .run
                .rules
                .iter()
                .filter(|&it| self.installation.is_unsure(it))
                .map(|it| format!("Unsure ({}): {}.", it.name(), it.guess()));
            let used = self
                .unit
                .outline
                .undeclared
                .iter()
                .filter(|it| entry.run.executed.get(&it.0).is_some_and(|nodes| nodes.contains(&it.1)));
            let undeclared = Some(Vec::from_iter(BTreeSet::from_iter(used.map(|it| it.2.text.as_str()))).join(", "))
                .filter(|it| !it.is_empty())
                .map(|it| format!("Nothing declares {it}."));
            let caveats = Vec::from_iter(mocked.into_iter().chain(undeclared).chain(guesses));
            let has_turned = entry.function.is_some_and(|it| unsettled.contains(&it))
                && !labels::holds(program, &entry.piece.comment, test);
            let said = entry
                .piece
                .comment
                .lines()
                .filter_map(|it| it.strip_prefix("// "))
                .filter(|it| ["Mocks ", "Nothing declares ", "Unsure ("].iter().any(|start| it.starts_with(start)));
            if memo.comment.is_empty() || has_turned || self.options.rewrites_comments || !said.eq(&caveats) {
                lines.extend(caveats);
                entry.piece.set_comment(&lines);
                memo.comment = short(&entry.piece.comment);
            }
        }
    }
}

//! The verdicts and the records of a CTRL suite.

use std::collections::{BTreeMap, BTreeSet};

use vouchsafe_ctrl_suite::{Aim, in_copy};
use vouchsafe_evidence::{Goal, GoalKind, Results, TestRecord, Verdict};
use vouchsafe_goals::Fact;
use vouchsafe_ir::FunctionId;

use super::pipeline::Pipeline;
use super::suite::digest;
use super::tests::Entry;
use crate::evidence::{Judged, test_record};
use crate::observed::Observed;
use crate::{Error, Strength, verdicts};

impl Pipeline<'_> {
    /// `why_open` gives the reason for an open goal of a function.
    pub(super) fn results(
        &self,
        entries: &[Entry],
        counted: &[&Entry],
        why_open: &dyn Fn(FunctionId, &str) -> String,
    ) -> Result<Results, Error> {
        let (program, approvals) = (&self.unit.outline.program, &self.approvals);
        let observed = Vec::from_iter(counted.iter().map(|it| it.observed(approvals)));
        let observed = Vec::from_iter(&observed);
        let judgement = self.judge(&observed);
        let mut goals = verdicts::goals(program, self.file, &judgement.goals, &observed, |goal, id| {
            verdicts::covered(goal, &observed).unwrap_or_else(|| Verdict::Open { reason: why_open(goal.function, id) })
        });
        if self.options.settings.strength != Some(Strength::Coverage) {
            goals.extend(self.boundaries(&observed));
        }
        let record = |(entry, test): (&&Entry, &&Observed)| {
            let (author, requirements, approvals) =
                (entry.author(), entry.requirements(approvals), approvals.of(entry.name(), &digest(&entry.piece)));
            (
                test.function,
                TestRecord {
                    author,
                    requirements,
                    approvals,
                    ..test_record(program, test, entry.run.mocked.clone(), entry.piece.code.clone())
                },
            )
        };
        let (functions, tests) = (&self.outlined(), counted.iter().zip(&observed).map(record).collect());
        let judged = Judged { program, functions, file: self.file, judgement: &judgement, counted: &observed };
        let holds = |approval: &&vouchsafe_evidence::Approval| {
            entries.iter().any(|it| it.name() == approval.test && digest(&it.piece) == approval.digest)
        };
        Ok(Results {
            failures: entries.iter().filter_map(|it| it.failure(self.unit, approvals)).collect(),
            void_approvals: approvals.0.iter().filter(|it| !holds(it)).cloned().collect(),
            ..judged.results(self.options, goals, tests)?
        })
    }

    fn boundaries(&self, tests: &[&Observed]) -> Vec<Goal> {
        let mut met: BTreeMap<Fact, &Observed> = BTreeMap::new();
        for (fact, &test) in tests.iter().flat_map(|test| {
            test.facts.iter().filter(|it| matches!(it, Fact::Probe(..))).map(move |&fact| (fact, test))
        }) {
            met.entry(fact)
                .and_modify(|best| {
                    *best = std::cmp::min_by_key(*best, test, |it| {
                        (it.credit, it.reliance, it.function != Some(fact.function(&self.unit.outline.program)))
                    })
                })
                .or_insert(test);
        }
        let (mut goals, mut occurrences, functions): (Vec<Goal>, _, BTreeSet<_>) =
            (Vec::new(), BTreeMap::new(), self.outlined());
        for function in functions {
            for (probe, index) in self.unit.outline.probes[in_copy(function).as_u32() as usize].iter().zip(0..) {
                let Aim::Boundary(side) = probe.aim else { continue };
                let (name, source) = (&self.unit.outline.program.functions[function].name, &probe.source);
                let id = verdicts::id(&mut occurrences, name, &source.text, &format!("{side:?}").to_lowercase());
                let open = Goal {
                    kind: GoalKind::Boundary,
                    side: Some(side),
                    ..verdicts::open(id, self.file, name, source, "no test was found")
                };
                goals.push(match met.get(&Fact::Probe(function, index)) {
                    Some(test) => Goal {
                        verdict: Verdict::Covered { tests: vec![test.name.clone()], basis: test.basis },
                        credit: test.credit,
                        ..open
                    },
                    None => open,
                });
            }
        }
        goals
    }
}

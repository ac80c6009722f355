//! The goals of comparisons at their limits. A native run says which tests meet them.

use std::collections::{BTreeMap, BTreeSet};

use vouchsafe_c_front::{Aim, Schema};
use vouchsafe_c_suite::{Confirmation, PROOFS};
use vouchsafe_evidence::{Basis, Disagreement, Goal, GoalKind, Side, Verdict};
use vouchsafe_ir::Excerpt;
use vouchsafe_mutate::Silence;

use super::Probed;
use crate::Error;
use crate::observed::Observed;
use crate::pipeline::Pipeline;
use crate::verdicts::{self, Verdicts, digest};

impl Pipeline<'_> {
    /// All of them open, each with the number of its probe.
    pub(super) fn boundaries(&self, schema: &Schema) -> impl Iterator<Item = (usize, Goal)> {
        let functions: BTreeSet<&str> = self.functions.iter().map(|&function| self.name_of(function)).collect();
        let mut occurrences = BTreeMap::new();
        schema.usable().filter_map(move |(number, probe)| {
            let Aim::Boundary { side, is_stated } = probe.aim else { return None };
            let function = probe.functions.iter().find(|it| functions.contains(it.as_str()))?;
            let word = match side {
                _ if is_stated => "end",
                Side::Below => "below",
                Side::At => "at",
                Side::Above => "above",
            };
            let id = verdicts::id(&mut occurrences, function, &probe.text, word);
            let source = Excerpt {
                line: probe.line,
                column: probe.column,
                text: probe.text.clone(),
                in_macro: probe.in_macro.clone(),
            };
            let open = verdicts::open(id, self.file, function, &source, "neither a test nor a proof was found");
            let goal = Goal { kind: GoalKind::Boundary, side: Some(side), ..open };
            Some((number, goal))
        })
    }

    /// Adds the boundaries to the verdicts. `runs` have the `counted` tests, and say which of theirs those are.
    pub fn judge_boundaries(
        &self,
        mut probed: Probed,
        runs: &[(&Confirmation, BTreeSet<&str>)],
        counted: &[&Observed],
        verdicts: &mut Verdicts,
    ) -> Result<(), Error> {
        let goals: BTreeMap<usize, Goal> = self.boundaries(&probed.schema).collect();
        let (text, mut met) =
            (probed.schema.text(0, &|it| goals.contains_key(&it)), BTreeMap::<usize, &Observed>::new());
        let tests: BTreeMap<&str, &Observed> = counted.iter().map(|&test| (test.name.as_str(), test)).collect();
        let rank = |test: &&Observed| (test.credit, test.reliance, test.basis, test.is_new);
        for (run, names) in runs.iter().filter(|(_, names)| !goals.is_empty() && !names.is_empty()) {
            let baselines = run.bench().rig(&text, probed.schema.probes.len(), None)?.baselines;
            for baseline in baselines.iter().filter(|it| it.failure.is_none() && names.contains(it.name.as_str())) {
                // A stub of the file's own function may lead where nothing real does.
                let Some(&test) = tests.get(baseline.name.as_str()).filter(|it| it.basis != Basis::SameFileStub) else {
                    continue;
                };
                for &probe in &baseline.infected {
                    met.entry(probe as usize)
                        .and_modify(|best| *best = std::cmp::min_by_key(*best, test, rank))
                        .or_insert(test);
                }
            }
        }
        let doubtful = probed.doubtful.iter().copied().filter(|it| !met.contains_key(it) && goals.contains_key(it));
        let mut silences = self.prove_silent(&probed, doubtful);
        silences.append(&mut probed.silences);
        for (number, mut goal) in goals {
            let silence = silences.remove(&number);
            if let Some(test) = met.get(&number) {
                let refuted = silence.filter(|it| it.assumptions.is_empty()).map(|_| Disagreement {
                    function: goal.function.clone(),
                    message: format!("a test meets a boundary of `{}` in spite of a proof", goal.text),
                    test: test.name.clone(),
                });
                verdicts.refutations.extend(refuted);
                (goal.verdict, goal.credit) =
                    (Verdict::Covered { tests: vec![test.name.clone()], basis: test.basis }, test.credit);
            } else if let Some(Silence { assumptions, script }) = silence {
                let proof = format!(
                    "{PROOFS}{}_{}.smt2",
                    goal.function.replace(|it: char| !it.is_ascii_alphanumeric(), "_"),
                    digest(&script)
                );
                let reason = format!("the values that come to `{}` rule that out", goal.text);
                verdicts.proofs.insert(proof.clone(), script);
                goal.verdict = if assumptions.is_empty() {
                    Verdict::Infeasible { reason, proof }
                } else {
                    Verdict::Assumed { reason, proof, assumptions }
                };
            }
            verdicts.goals.push(goal);
        }
        Ok(())
    }
}

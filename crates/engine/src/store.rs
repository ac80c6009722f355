//! Writes the suite, with its evidence and with what the next run needs.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use vouchsafe_c_suite::{Draft, Error as SuiteError, Evidence, Suite, Written, code_digest, relative_flags};
use vouchsafe_c_write::Writer;
use vouchsafe_evidence::{Author, RESULTS, Results, text_digest};
use vouchsafe_exec::StandIns;
use vouchsafe_ir::FunctionId;

use crate::candidates::Candidate;
use crate::digests::short;
use crate::findings::Findings;
use crate::jobs::Job;
use crate::memo::{self, FunctionMemo, Memo, SavedInput, TestMemo};
use crate::past::Past;
use crate::pipeline::{Inheritance, Pipeline};
use crate::{Error, approvals, pretty_json, tables};

impl Pipeline<'_> {
    /// Its paths are not yet relative.
    pub fn memo(
        &self,
        past: &Past,
        inherited: &Inheritance,
        confirmed: &[Candidate],
        (jobs, stand_ins): (&mut [Job], &StandIns),
        findings: &Findings,
        writer: &Writer,
    ) -> Memo {
        let (program, reviewed) = (self.program, &inherited.reviewed);
        let old = |id: FunctionId| past.memo.as_ref()?.functions.get(&program.functions[id].name);
        // A failing test may yet be removed, and its goals are then to be searched for.
        let failing = reviewed.failures.iter().filter(|it| it.author == Author::Generated);
        let failing: BTreeSet<FunctionId> = failing.filter_map(|it| *reviewed.staying.get(&it.test)?).collect();
        let unsettled = &(&inherited.unsettled - &inherited.searched) | &failing;
        let blank = |&id: &FunctionId| {
            let digest = if unsettled.contains(&id) { String::new() } else { self.digests[&id].clone() };
            (id, FunctionMemo { digest, ..FunctionMemo::default() })
        };
        let mut functions: BTreeMap<FunctionId, FunctionMemo> = self.functions.iter().map(blank).collect();

        let kept = reviewed.memos.iter().cloned();
        let new = confirmed.iter().map(|it| {
            let code = code_digest(it.text(&[], &self.style).as_bytes());
            let arrangement = short(it.script.arrangement());
            (
                it.function(),
                it.observed.name.clone(),
                TestMemo {
                    code,
                    arrangement,
                    input: it.input.clone(),
                    kept: it.kept.clone(),
                    purpose: it.observed.purpose.clone(),
                },
            )
        });
        for (function, name, test) in kept.chain(new) {
            functions.entry(function).and_modify(|memo| _ = memo.tests.insert(name, test));
        }

        let mut inputs: BTreeSet<(FunctionId, SavedInput)> = findings.inputs.iter().cloned().collect();
        let mut blocked = BTreeSet::new();
        for subject in jobs.iter_mut().map(|job| &mut job.explorer.subject) {
            for (_, input) in subject.obstacles.iter().filter(|(place, _)| blocked.insert(**place)).map(|it| it.1) {
                subject.machine.run_recorded(input);
                inputs.insert((subject.machine.inputs.function, SavedInput::of(&subject.machine)));
            }
        }
        let stubbed_now: BTreeSet<FunctionId> = confirmed.iter().flat_map(|it| &it.script.isolated).copied().collect();
        let stubbed_before: BTreeSet<String> = past
            .tests
            .iter()
            .filter(|it| reviewed.staying.contains_key(&it.name))
            .flat_map(|it| it.stubbed())
            .collect();
        for &id in &self.functions {
            let samples =
                stand_ins.get(id).filter(|_| stubbed_now.contains(&id)).into_iter().flat_map(|it| &it.samples);
            inputs.extend(samples.map(|sample| (id, SavedInput(sample.clone()))));
            let is_still_needed = stubbed_before.contains(&program.functions[id].name) || stubbed_now.contains(&id);
            let is_as_before = !inherited.searched.contains(&id);
            if is_as_before {
                inputs.retain(|(function, _)| *function != id || stubbed_now.contains(&id));
            }
            let earlier = old(id)
                .filter(|_| (is_still_needed && inherited.trial_ran()) || is_as_before)
                .into_iter()
                .flat_map(|memo| &memo.inputs);
            inputs.extend(earlier.map(|input| (id, input.clone())));
        }
        inputs
            .into_iter()
            .for_each(|(function, input)| _ = functions.entry(function).and_modify(|memo| memo.inputs.push(input)));

        let is_settled = unsettled.is_empty() && reviewed.failures.is_empty();
        Memo {
            format: memo::FORMAT,
            settings: self.options.settings,
            strength: Some(self.strength()),
            only: past.only(self.options),
            config: self.options.config.clone(),
            stamp: if is_settled { self.stamp.clone() } else { String::new() },
            includes: self.loaded.files.keys().cloned().collect(),
            headers: self.loaded.headers.iter().map(|header| (header.path.clone(), header.context.clone())).collect(),
            callbacks: writer.callback_types(),
            functions: functions.into_iter().map(|(id, memo)| (program.functions[id].name.clone(), memo)).collect(),
        }
    }

    pub fn store(
        &self,
        draft: &Draft,
        suite: Option<Suite>,
        results: &mut Results,
        mut memo: Memo,
        proofs: BTreeMap<String, String>,
    ) -> Result<Written, Error> {
        let out = &self.options.out;
        if let Some((path, _)) =
            self.loaded.files.iter().find(|(path, then)| std::fs::read(path).ok().as_ref() != Some(then))
        {
            return Err(SuiteError::ChangedMeanwhile(path.clone()).into());
        }
        let mut rests_on: BTreeMap<String, String> =
            tables::files(out)?.into_iter().flatten().map(|(name, text)| (name, text_digest(&text))).collect();
        rests_on.extend(
            std::fs::read(out.join(approvals::NAME)).map(|text| (approvals::NAME.to_owned(), text_digest(&text))),
        );

        let evidence = |renamed: &_, layout: &vouchsafe_c_suite::Layout, [tests, stubs]: [&[u8]; 2]| {
            let relative = |path: &Path| layout.relative(path).map(PathBuf::from);
            for (path, text) in &self.loaded.files {
                let path = layout.relative(path)?;
                rests_on.extend((path != layout.source).then(|| (path, text_digest(text))));
            }
            rests_on.extend([(layout.tests(), text_digest(tests)), (layout.stubs(), text_digest(stubs))]);
            results.rename_tests(|name| BTreeMap::get(renamed, name));
            let source = &mut results.source;
            (source.path, source.flags) = (layout.source.clone(), layout.flags.clone());
            (source.test_file, source.rests_on) = (layout.tests(), rests_on);

            memo.config = memo.config.as_deref().map(relative).transpose()?;
            memo.includes = memo.includes.iter().map(|path| relative(path)).collect::<Result<_, _>>()?;
            let header =
                |(path, flags): (&PathBuf, &Vec<String>)| Ok((relative(path)?, relative_flags(flags, &layout.dir)?));
            memo.headers = memo.headers.iter().map(header).collect::<Result<_, SuiteError>>()?;
            Ok(Evidence { files: vec![(RESULTS, results.to_json()), (memo::NAME, pretty_json(&memo))], proofs })
        };
        Ok(vouchsafe_c_suite::write(draft, out, suite, evidence)?)
    }
}

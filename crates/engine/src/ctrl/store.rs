//! Writes a CTRL suite, with its evidence and with what the next run needs.

use std::collections::BTreeMap;
use std::path::Path;

use vouchsafe_c_suite::{relative, relative_flags};
use vouchsafe_ctrl_front::FunctionId;
use vouchsafe_evidence::{RESULTS, Results, text_digest};

use super::findings::{self, Findings};
use super::import;
use super::suite::{FunctionMemo, Memo, Suite, TestMemo, digest};
use super::tests::Entry;
use crate::Error;
use crate::approvals::{self};
use crate::digests::short;

use super::pipeline::{Pipeline, name_of};

impl Pipeline<'_> {
    pub fn memos(
        &self,
        mut old: BTreeMap<String, FunctionMemo>,
        entries: &[Entry],
        findings: &Findings,
        is_settled: &dyn Fn(&FunctionId) -> bool,
    ) -> BTreeMap<String, FunctionMemo> {
        let memo = |id: &FunctionId| {
            let (name, own) = (name_of(self.unit, *id), || entries.iter().filter(|it| it.function == Some(*id)));
            let mut tests = old.remove(&name).unwrap_or_default().tests;
            tests.extend(own().filter_map(|it| {
                Some((it.name().to_owned(), TestMemo { code: digest(&it.piece), ..it.memo.clone()? }))
            }));
            // A failing test may yet be removed, and its goals are then to be searched for.
            let digest =
                if is_settled(id) && own().all(Entry::passes) { short(self.unit.text_of(*id)) } else { String::new() };
            (
                name,
                FunctionMemo {
                    digest,
                    tests,
                    inputs: findings.inputs.iter().filter(|it| it.0 == *id).map(|it| it.1.clone()).collect(),
                },
            )
        };
        let mut memos = BTreeMap::from_iter(self.functions.iter().map(memo));
        // The tests of a function that is gone are still ours to remove.
        old.retain(|_, memo| entries.iter().any(|it| memo.tests.contains_key(it.name())));
        memos.append(&mut old);
        memos
    }

    pub fn stage(
        &self,
        suite: &mut Suite,
        (script, findings): (String, Option<String>),
        results: &mut Results,
        memo: &mut Memo,
    ) -> Result<Vec<std::path::PathBuf>, Error> {
        let (options, dir, test_file) = (self.options, suite.folder.path.clone(), Suite::test_file(self.unit));
        let from_here =
            |path: &Path| relative(&vouchsafe_c_suite::resolved(&std::path::absolute(path).unwrap_or_default()), &dir);
        (memo.source, memo.config) =
            (from_here(&options.source)?, options.config.as_deref().map(from_here).transpose()?);
        memo.flags = relative_flags(
            &vouchsafe_c_suite::absolute_flags(&options.flags, &std::env::current_dir().unwrap_or_default())?,
            &dir,
        )?;
        (memo.settings, memo.only) = (options.settings, self.only.clone());

        let source = &mut results.source;
        (source.path, source.flags, source.test_file) = (memo.source.clone(), memo.flags.clone(), test_file.clone());
        source.rests_on.insert(test_file.clone(), text_digest(script.as_bytes()));
        for path in
            self.unit.read.iter().cloned().chain([dir.join(approvals::NAME)]).chain(import::installation_file(&dir))
        {
            source.rests_on.extend(
                std::fs::read(&path)
                    .map(|text| from_here(&path).map(|name| (name, text_digest(&text))))
                    .ok()
                    .transpose()?,
            );
        }
        let libraries = self.unit.libraries().map(|(path, text)| (path.to_string_lossy().into_owned(), Some(text)));
        let others = [
            ("Makefile", include_str!("../../runtime/ctrl.mk")),
            ("CMakeLists.txt", include_str!("../../runtime/ctrl.cmake")),
        ];
        let others = others.map(|(name, text)| (name.to_owned(), Some(text.to_owned())));
        suite.folder.stage(&test_file, Some(script.into_bytes()));
        suite.folder.stage(RESULTS, Some(results.to_json().into_bytes()));
        suite.stage_whole(
            libraries.into_iter().chain(others).chain([(findings::FILE.to_owned(), findings)]).collect(),
            memo,
        )
    }
}

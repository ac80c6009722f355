//! `gen`, `update` and `check` for one CTRL file.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use rayon::prelude::*;
use vouchsafe_c_suite::Error as SuiteError;
use vouchsafe_ctrl_exec::Image;
use vouchsafe_ctrl_front::FunctionId;
use vouchsafe_ctrl_suite::{FunctionSubject, GivenStrings, Installation, Unit, in_copy, outlined};
use vouchsafe_evidence::{Disagreement, RESULTS, Results, Unmodelled, Verdict};

use super::findings::{self};
use super::search::{Search, Searched};
use super::suite::{FunctionMemo, Memo, Suite, load};
use super::tests::{self, Entry};
use super::{confidence, import};
use crate::approvals::Approvals;
use crate::digests::short;
use crate::goals::{self, Judgement};
use crate::observed::Observed;
use crate::review::{DELETED, FAILING};
use crate::verdicts::Hindsight;
use crate::{Change, ChangeKind, Checked, Error, Generated, Options, Progress, Stage, Style, TOOL, pretty_json};

pub(super) struct Pipeline<'a> {
    pub options: &'a Options,
    pub unit: &'a Unit,
    pub file: &'a str,
    pub approvals: Approvals,
    pub image: Image<'a>,
    pub installation: Installation,
    strings: GivenStrings,
    /// Those that the suite is about, and those of them that this run may search.
    pub functions: Vec<FunctionId>,
    chosen: Vec<FunctionId>,
    pub only: Vec<String>,
}

pub(crate) fn check(dir: &Path) -> Result<Checked, Error> {
    let suite = Suite::open(dir)?;
    let (unit, approvals) = (suite.unit()?, Approvals::in_folder(&suite.folder)?);
    let entries = tests::stored(&suite, &unit, &import::installation(dir)?)?;
    Ok(Checked {
        passed: entries.iter().filter(|it| it.passes()).count(),
        failures: entries.iter().filter_map(|it| it.failure(&unit, &approvals)).collect(),
    })
}

pub(crate) fn generate(options: &Options, progress: &dyn Progress) -> Result<Generated, Error> {
    let (source, out) = (&options.source, &options.out);
    if options.settings.through_api || options.style.as_ref().is_some_and(|it| *it != Style::Plain) {
        return Err(Error::refused(source, "--through-api and --style are only for C"));
    }
    progress.start(Stage::Reading, 1);
    let original = std::fs::read(source).map_err(Error::unreadable(source))?;
    let unit = load(source, &options.flags)?;
    let named = |names: &[String]| {
        Vec::from_iter(unit.functions().filter(|&id| names.is_empty() || names.contains(&name_of(&unit, id))))
    };
    let was_named =
        |name: &String| super::is_suite(out) && Suite::open(out).is_ok_and(|it| it.memo.only.contains(name));
    if let Some(name) =
        options.functions.iter().find(|&it| named(std::slice::from_ref(it)).is_empty() && !was_named(it))
    {
        return Err(Error::NoSuchFunction { file: source.display().to_string(), name: name.clone() });
    }
    std::fs::create_dir_all(out).map_err(Error::unreadable(out))?;
    let suite = Suite::open(out)?;
    let is_own = if suite.is_new() {
        !out.join(crate::memo::NAME).exists()
    } else {
        !suite.source().exists() || suite.source().canonicalize().ok() == source.canonicalize().ok()
    };
    if !is_own {
        return Err(Error::refused(out, "it is the suite of another file; name another folder with --out"));
    }
    let only = crate::past::limit(&options.functions, (!suite.is_new()).then_some(&suite.memo.only));
    let installation = import::installation(out)?;
    let pipeline = Pipeline {
        options,
        unit: &unit,
        file: &source.file_name().unwrap_or_default().to_string_lossy(),
        approvals: Approvals::in_folder(&suite.folder)?,
        image: unit.image(installation.turned()),
        strings: vouchsafe_intent::given_strings(source, options.config.as_deref())?.into(),
        functions: named(&only),
        chosen: named(&options.functions),
        only,
        installation,
    };
    pipeline.run(suite, &original, progress)
}

pub(super) fn name_of(unit: &Unit, id: FunctionId) -> String {
    unit.outline.program.functions[outlined(id)].name.clone()
}

impl<'a> Pipeline<'a> {
    pub fn outlined(&self) -> BTreeSet<vouchsafe_ir::FunctionId> {
        self.functions.iter().copied().map(outlined).collect()
    }

    pub fn judge(&self, tests: &[&Observed]) -> Judgement<'a> {
        goals::judge(&self.unit.outline.program, &self.outlined(), self.options.settings.criterion, tests)
    }

    pub fn subject(&self, function: FunctionId) -> FunctionSubject<'_> {
        FunctionSubject::new(self.unit, &self.image, function, self.options.settings.criterion, self.strings.clone())
    }

    pub fn counts(&self, entry: &Entry) -> bool {
        entry.passes() && entry.function.is_some_and(|it| self.functions.binary_search(&it).is_ok())
    }

    pub fn observed(&self, entries: &[Entry]) -> Vec<Observed> {
        entries.iter().filter(|it| self.counts(it)).map(|it| it.observed(&self.approvals)).collect()
    }

    /// Of all that a run reads.
    fn stamp(&self, original: &[u8], script: &str) -> String {
        let rest = pretty_json(&(
            TOOL,
            self.options.settings,
            &self.only,
            &*self.strings,
            &self.installation,
            &self.approvals.0,
        ));
        short([short(original), tests::library_stamp(self.unit), rest, script.to_owned()].concat())
    }

    fn run(&self, mut suite: Suite, original: &[u8], progress: &dyn Progress) -> Result<Generated, Error> {
        let (options, unit) = (self.options, self.unit);
        let script = suite.text(&Suite::test_file(unit))?;
        let past = suite.folder.read(RESULTS)?.and_then(|json| Results::from_json(&json).ok());
        let is_intact = suite
            .memo
            .digests
            .keys()
            .all(|name| suite.folder.path.join(name).exists() && suite.is_users(name).is_ok_and(|it| !it));
        let is_up_to_date = is_intact
            && !(options.is_fresh || options.rewrites_comments)
            && script.as_ref().is_some_and(|it| suite.memo.stamp == self.stamp(original, it));
        if is_up_to_date && let Some(results) = past {
            return Ok(Generated { changes: Some(Vec::new()), was_up_to_date: true, ..Generated::of(results) });
        }

        let mut entries = tests::stored(&suite, unit, &self.installation)?;
        let mut memos = suite.memo.functions.clone();
        if options.is_fresh || script.is_none() || !options.settings.suits_tests_of(suite.memo.settings) {
            let discarded = if options.is_fresh { &self.chosen } else { &self.functions };
            let stays = |it: &Entry| {
                it.memo.is_none()
                    || !it.requirements(&self.approvals).is_empty()
                    || it.function.is_some_and(|it| !discarded.contains(&it))
            };
            entries.retain_mut(|it| stays(it) || it.reduce_to_comments());
            discarded.iter().for_each(|&id| _ = memos.remove(&name_of(unit, id)));
        }
        let had_tests = entries.iter().any(|it| it.piece.test.is_some());
        let mut changes = self.accept(&mut entries);
        let mut disagreements = self.confirm(&mut entries)?;

        let hindsight = Hindsight::new(past.as_ref(), &unit.outline.program, &self.judge(&[]).goals);
        let (unsettled, promised) = self.unsettled(&suite.memo, &mut memos, &entries, &hindsight);
        self.review_purposes(&mut entries, &unsettled);
        let mut searched =
            self.search(&entries, &memos, (&unsettled, promised.values().flatten().copied().collect()), progress);
        progress.start(Stage::Confirming, 1);
        disagreements.extend(self.add(&mut entries, &mut searched)?);
        self.comment(&mut entries, &unsettled);
        disagreements.extend(self.confirm(&mut entries)?);
        changes
            .iter_mut()
            .filter(|change| !entries.iter().any(|it| it.name() == change.test))
            .for_each(|it| it.kind = ChangeKind::Removed);
        let added = entries.iter().filter(|it| it.is_new && !changes.iter().any(|change| change.test == it.name()));
        changes.extend(Vec::from_iter(added.map(|it| Change {
            test: it.name().to_owned(),
            kind: ChangeKind::Added,
            reason: String::new(),
        })));

        let faults = Vec::from_iter(searched.values_mut().flat_map(|it| std::mem::take(&mut it.faults)));
        let explored = faults.iter().map(|it| it.reproducer.function).collect();
        let findings = findings::gather(
            unit,
            (self.file, &self.functions),
            faults,
            &self.installation,
            options.settings.all_findings,
        )?;
        let why_open = |function, id: &str| {
            let (function, earlier) = (in_copy(function), past.iter().flat_map(|it| &it.goals).find(|it| it.id == id));
            match (searched[&function].why_open, earlier.map(|it| &it.verdict)) {
                (Some(reason), _) => reason.to_owned(),
                (_, Some(Verdict::Open { reason })) if ![DELETED, FAILING].contains(&reason.as_str()) => reason.clone(),
                _ if entries.iter().any(|it| it.function == Some(function) && !it.passes()) => FAILING.to_owned(),
                _ if promised.contains_key(&function) => DELETED.to_owned(),
                _ => "it has not been searched for yet".to_owned(),
            }
        };
        let counted = Vec::from_iter(entries.iter().filter(|it| self.counts(it)));
        let unmodelled = searched.iter().flat_map(|(&id, it)| it.obstacles.iter().map(move |it| (id, it.clone())));
        let mut results = Results {
            confidence: Some(confidence::of(
                unit,
                &self.installation,
                &self.functions,
                (&entries, &counted),
                &explored,
            )),
            unmodelled: unmodelled
                .map(|(id, (line, construct))| Unmodelled {
                    file: self.file.to_owned(),
                    line,
                    function: name_of(unit, id),
                    construct,
                })
                .collect(),
            findings: findings.all.clone(),
            disagreements,
            ..self.results(&entries, &counted, &why_open)?
        };

        let is_settled = |id: &FunctionId| !unsettled.contains(id) || searched[id].why_open.is_some();
        let mut memo = Memo { functions: self.memos(memos, &entries, &findings, &is_settled), ..Memo::default() };
        let text = tests::text(unit, &entries);
        memo.stamp = if self.functions.iter().all(is_settled) && results.failures.is_empty() {
            self.stamp(original, &text)
        } else {
            String::new()
        };
        if suite.text(&Suite::test_file(unit))? != script
            || std::fs::read(&options.source).ok().as_deref() != Some(original)
        {
            return Err(SuiteError::ChangedMeanwhile(options.source.clone()).into());
        }
        let left_alone = self.stage(&mut suite, (text, findings.script), &mut results, &mut memo)?;
        suite.commit(memo)?;
        Ok(Generated { changes: had_tests.then_some(changes), left_alone, ..Generated::of(results) })
    }

    /// Runs the script as it is written, and drops the new tests that fail.
    pub fn confirm(&self, entries: &mut Vec<Entry>) -> Result<Vec<Disagreement>, Error> {
        let mut dropped = Vec::new();
        loop {
            tests::try_out(self.unit, entries, &self.installation)?;
            let (before, disagreement) = (dropped.len(), |it: &Entry| {
                Some(Disagreement {
                    function: name_of(self.unit, it.function?),
                    message: it.run.failure.clone()?.1,
                    test: it.piece.code.clone(),
                })
            });
            dropped.extend(entries.iter().filter(|it| it.is_new && !it.passes()).filter_map(disagreement));
            entries.retain_mut(|it| {
                !it.is_new
                    || it.passes()
                    || (it.memo.as_ref().is_some_and(|it| !it.comment.is_empty()) && it.reduce_to_comments())
            });
            if dropped.len() == before {
                return Ok(dropped);
            }
        }
    }

    fn search(
        &self,
        entries: &[Entry],
        memos: &BTreeMap<String, FunctionMemo>,
        (unsettled, mut shown): (&BTreeSet<FunctionId>, BTreeSet<vouchsafe_goals::Fact>),
        progress: &dyn Progress,
    ) -> BTreeMap<FunctionId, Searched> {
        shown.extend(self.observed(entries).into_iter().flat_map(|it| it.facts));
        let search = Search {
            outline: &self.unit.outline.program,
            file: self.file,
            settings: self.options.settings,
            shown: &shown,
        };
        let mut functions = self.functions.clone();
        // The longest first, so that no core waits for one of them at the end.
        functions.sort_by_key(|&id| std::cmp::Reverse(self.unit.text_of(id).len()));
        progress.start(Stage::Searching, functions.len());
        let one = |id: FunctionId| {
            let (memo, is_searched) = (
                &memos[&name_of(self.unit, id)],
                self.options.searches && unsettled.contains(&id) && self.chosen.contains(&id),
            );
            let searched = search.run(
                self.subject(id),
                (&Vec::from_iter(memo.tests.values().map(|it| &it.input)), &memo.inputs),
                is_searched,
            );
            progress.step();
            (id, searched)
        };
        functions.into_iter().par_bridge().map(one).collect()
    }
}

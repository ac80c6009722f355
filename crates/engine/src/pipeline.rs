//! `gen` and `update`, from the source and what the suite has to the stored suite.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use vouchsafe_c_front::Loaded;
use vouchsafe_c_suite::{Confirmation, Draft, Style, Test, Written};
use vouchsafe_c_write::Writer;
use vouchsafe_evidence::{Disagreement, Goal, Results, Verdict};
use vouchsafe_exec::{Fact, Image, Reliance};
use vouchsafe_intent::Intent;
use vouchsafe_ir::{FunctionId, Program};

use crate::arrange::arrange;
use crate::candidates::{Candidate, candidates, without_phantoms};
use crate::check::{Trial, empty_draft, try_out};
use crate::confirmation::{is_about_call_order, objection};
use crate::existing::Measured;
use crate::findings::Findings;
use crate::goals::{self, Judgement};
use crate::jobs::{Job, Saved};
use crate::observed::Observed;
use crate::past::Past;
use crate::proofs::Proving;
use crate::review::{Change, ChangeKind, Reviewed, Reviewer, UNMEASURED};
use crate::schedule::{Brief, Scheduler};
use crate::tables::{self, Tabulated};
use crate::verdicts::{Hindsight, Knowledge, Verdicts};
use crate::{Error, Options, Progress, Stage, Strength, assumptions, ctrl, digests, existing, labels, replay, select};

/// The interpreter recurses as the code under test does.
const STACK_BYTES: usize = 32 << 20;
/// How often a run starts again because someone else changed the source or the suite.
const MOST_ATTEMPTS: usize = 3;

#[derive(Serialize, Deserialize)]
pub struct Generated {
    pub results: Results,
    /// Files that the user wrote or changed, and that therefore differ from the ones that were confirmed.
    pub left_alone: Vec<PathBuf>,
    /// Why the tests were confirmed under clang alone, if they were.
    pub gcc_skipped: Option<String>,
    /// What became of the tests of a suite that was there. `None` if all are new.
    pub changes: Option<Vec<Change>>,
    /// Why it has no tests for boundaries and mutants, if it should have.
    pub weak_because: Option<String>,
    /// Nothing that the suite rests on had changed, so nothing was done.
    pub was_up_to_date: bool,
    /// The runs of `cover` that are of an earlier text of the source.
    pub stale_runs: Vec<String>,
    /// The headers that define functions, each with the flags that stand for its context.
    pub headers: BTreeMap<PathBuf, Vec<String>>,
}

impl Generated {
    /// As for a new suite about which there is nothing else to say.
    pub(crate) fn of(results: Results) -> Self {
        let (left_alone, gcc_skipped, changes, weak_because, was_up_to_date, stale_runs, headers) = Default::default();
        Self { results, left_alone, gcc_skipped, changes, weak_because, was_up_to_date, stale_runs, headers }
    }
}

fn unchanged(past: &mut Past, options: &Options) -> Result<Option<Generated>, Error> {
    let is_up_to_date = past.is_up_to_date(options)?;
    let Some(results) = past.results.take_if(|_| is_up_to_date) else { return Ok(None) };
    Ok(Some(Generated {
        changes: Some(Vec::new()),
        was_up_to_date: true,
        headers: past.headers()?,
        ..Generated::of(results)
    }))
}

/// What [`generate`] would give, if it would have nothing to do.
pub fn cached(options: &Options) -> Result<Option<Generated>, Error> {
    if ctrl::is_ctrl(&options.source) {
        return Ok(None);
    }
    unchanged(&mut Past::open(&options.out)?, options)
}

/// `jobs` is 0 for one on each core.
pub fn threads(jobs: usize) -> Result<rayon::ThreadPool, Error> {
    Ok(rayon::ThreadPoolBuilder::new().num_threads(jobs).stack_size(STACK_BYTES).build()?)
}

pub fn generate(options: &Options, progress: &dyn Progress) -> Result<Generated, Error> {
    let threads = threads(options.jobs)?;
    let attempt = if ctrl::is_ctrl(&options.source) { ctrl::generate } else { attempt };
    let mut attempts = 1..MOST_ATTEMPTS;
    loop {
        match threads.install(|| attempt(options, progress)) {
            Err(Error::Suite(vouchsafe_c_suite::Error::ChangedMeanwhile(_))) if attempts.next().is_some() => {}
            outcome => return outcome,
        }
    }
}

fn attempt(options: &Options, progress: &dyn Progress) -> Result<Generated, Error> {
    progress.start(Stage::Reading, 1);
    let mut past = Past::open(&options.out)?;
    if let Some(generated) = unchanged(&mut past, options)? {
        return Ok(generated);
    }
    let (loaded, intent) = vouchsafe_intent::load(&options.source, &options.flags, options.config.as_deref())?;
    let program = &loaded.program;
    let image = |program| {
        let mut image = Image::new(program);
        (image.criterion, image.contracts) = (options.settings.criterion, assumptions::contracts(&intent));
        image
    };
    let (image, twin) = (image(program), loaded.shifted.as_ref().map(image));
    // A function that the suite was limited to may be gone.
    let is_defined = |name: &String| program.own_functions().any(|(_, function)| function.name == *name);
    let is_remembered = |name: &String| past.memo.as_ref().is_some_and(|memo| memo.only.contains(name));
    subjects(
        program,
        &Vec::from_iter(options.functions.iter().filter(|it| !is_remembered(it)).cloned()),
        &options.source,
    )?;
    let among = |names: &[String]| {
        let defined: Vec<String> = names.iter().filter(|name| is_defined(name)).cloned().collect();
        if defined.is_empty() && !names.is_empty() {
            Ok(BTreeSet::new())
        } else {
            subjects(program, &defined, &options.source)
        }
    };
    let (functions, chosen) = (among(&past.only(options))?, among(&options.functions)?);
    let files: Vec<_> = loaded.files.clone().into_iter().collect();
    let pipeline = Pipeline {
        options,
        progress,
        program,
        intent: &intent,
        file: &options.source.file_name().unwrap_or_default().to_string_lossy(),
        style: past.style(options),
        stamp: crate::past::stamp(options, &files)?,
        digests: digests::of_functions(program, loaded.shifted.as_ref(), &intent, &functions),
        tabulated: past
            .suite
            .as_ref()
            .map(|suite| tables::read(suite, &options.out, program))
            .transpose()?
            .unwrap_or_default(),
        measured: existing::measured(&options.source, &Vec::from_iter(loaded.files.keys().cloned()))?,
        loaded: &loaded,
        functions,
        chosen,
    };
    pipeline.run(past, (&image, twin.as_ref()))
}

/// The functions of these names; with none, all.
pub(crate) fn subjects(program: &Program, names: &[String], source: &Path) -> Result<BTreeSet<FunctionId>, Error> {
    if names.is_empty() {
        return Ok(program.own_functions().map(|(id, _)| id).collect());
    }
    let named = |name: &String| {
        let missing = || Error::NoSuchFunction { file: source.display().to_string(), name: name.clone() };
        program.own_functions().find(|(_, function)| function.name == *name).map(|(id, _)| id).ok_or_else(missing)
    };
    names.iter().map(named).collect()
}

pub(crate) struct Pipeline<'a> {
    pub options: &'a Options,
    pub progress: &'a dyn Progress,
    pub loaded: &'a Loaded,
    pub program: &'a Program,
    pub intent: &'a Intent,
    pub file: &'a str,
    pub style: Style,
    /// Of all that was read.
    pub stamp: String,
    pub digests: BTreeMap<FunctionId, String>,
    pub tabulated: Tabulated,
    pub measured: Vec<Measured>,
    /// Those that the suite is about, and those of them that this run may search.
    pub functions: BTreeSet<FunctionId>,
    chosen: BTreeSet<FunctionId>,
}

/// The native run if one was needed, which candidates may stay, and why others may not.
type Confirmed = (Option<Confirmation>, Vec<bool>, Vec<Disagreement>);

/// What the tests that were there come to.
pub(crate) struct Inheritance {
    pub reviewed: Reviewed,
    trial: Option<Trial>,
    /// The runs of `cover` that count.
    pub runs: Vec<Observed>,
    /// The functions that need a search, and those of them that get one.
    pub unsettled: BTreeSet<FunctionId>,
    pub searched: BTreeSet<FunctionId>,
}

impl Inheritance {
    pub fn counted(&self) -> impl Iterator<Item = &Observed> {
        self.reviewed.counted.iter().map(|(observed, _)| observed).chain(&self.runs)
    }

    pub fn trial_ran(&self) -> bool {
        self.trial.is_some()
    }

    /// The promised tests after some others.
    fn after<'a>(&'a self, new: &'a [Candidate], rewritten: &'a [Candidate]) -> Vec<&'a Observed> {
        new.iter().chain(rewritten).map(|it| &it.observed).chain(self.promised()).collect()
    }

    /// With the tests that would count if they passed, or were there.
    fn promised(&self) -> impl Iterator<Item = &Observed> {
        self.counted().chain(self.reviewed.promised.iter().map(|(observed, _)| observed))
    }
}

impl<'a> Pipeline<'a> {
    fn run(&self, mut past: Past, images: (&'a Image<'a>, Option<&'a Image<'a>>)) -> Result<Generated, Error> {
        let Self { options, progress, program, file, .. } = *self;
        let settings = options.settings;
        let proving = Proving { program, assumptions: &self.intent.assumptions, criterion: settings.criterion };
        assumptions::refuse_contradictions(&proving)?;
        let discarded = match past.is_discarded(options) {
            true if options.is_fresh => self.chosen.clone(),
            true => self.functions.clone(),
            false => BTreeSet::new(),
        };
        let remembered =
            |id: &FunctionId| Some((*id, past.memo.as_ref()?.functions.get(&program.functions[*id].name)?));
        let saved: Saved = self.functions.difference(&discarded).filter_map(remembered).collect();
        let reserved = past
            .memo
            .as_ref()
            .filter(|_| !saved.is_empty() || !past.tests.iter().all(|it| !it.is_users) || !past.approvals.0.is_empty());
        let writer = Writer::new(program, reserved.map(|memo| memo.callbacks.clone()).unwrap_or_default());
        let hindsight = Hindsight::new(past.results.as_ref(), program, &self.judge(&[]).goals);
        let mut inherited = self.inherit(&past, &saved, &discarded, &hindsight, &writer, images)?;

        let rewritten = std::mem::take(&mut inherited.reviewed.rewritten);
        let [shown, really_shown] = [Reliance::SameFileStub, Reliance::OverlongBuffer].map(|most| {
            let known = inherited.promised().chain(rewritten.iter().map(|candidate| &candidate.observed));
            BTreeSet::from_iter(known.filter(|it| it.reliance <= most).flat_map(|it| it.facts.iter().copied()))
        });
        let proved = hindsight.proved(|function| saved.contains_key(&function));
        let brief = Brief {
            searched: &inherited.searched,
            shown: &shown,
            really_shown: &really_shown,
            proved: &proved,
            saved: &saved,
        };
        let scheduler = Scheduler { image: images.0, proving: &proving, settings, brief, progress };
        let ((mut jobs, stand_ins), probed) = rayon::join(
            || scheduler.search(&Vec::from_iter(self.functions.iter().copied())),
            || self.probed(&inherited.searched, &hindsight),
        );
        let (weak_because, mut probed) = (probed.as_ref().err().map(ToString::to_string), probed.ok().flatten());
        let mut new = self.propose(&mut jobs, &shown, (&rewritten, &inherited), (&writer, images.1));
        if let Some(probed) = &mut probed {
            self.strengthen(probed, &mut new, (&rewritten, &inherited), &mut jobs, (&writer, images.1));
        }
        let mut proposed = self.named(new, rewritten, &inherited, &past);
        let findings = Findings::gather(program, file, &mut jobs, &writer, settings);
        assumptions::refuse_disproved(self.intent, &findings)?;

        progress.start(Stage::Confirming, 1);
        let (confirmation, kept, mut disagreements) = self.confirm(&mut proposed, &inherited, &writer, &findings)?;
        let earlier = inherited.trial.iter().map(|trial| (&trial.rerun.confirmation, &inherited.reviewed.passing[..]));
        let runs: Vec<_> = confirmation.iter().map(|it| (it, &kept[..])).chain(earlier).collect();
        let (llvm_cov, gcc_skipped) =
            (vouchsafe_c_suite::llvm_cov(&runs)?, runs.first().and_then(|run| run.0.gcc_skipped.clone()));
        let confirmed: Vec<Candidate> =
            proposed.into_iter().zip(kept).filter_map(|(it, kept)| kept.then_some(it)).collect();

        let counted: Vec<&Observed> = confirmed.iter().map(|it| &it.observed).chain(inherited.counted()).collect();
        let (knowledge, judgement) = (Knowledge::new(program, &jobs, settings.through_api), self.judge(&counted));
        let mut verdicts = knowledge.verdicts(file, &judgement.goals, &counted);
        self.explain_open(&mut verdicts.goals, &counted, &inherited, &hindsight);
        if let Some(probed) = probed {
            let new =
                confirmation.iter().map(|it| (it, confirmed.iter().map(|it| it.observed.name.as_str()).collect()));
            let old = inherited
                .trial
                .iter()
                .map(|it| (&it.rerun.confirmation, inherited.counted().map(|it| it.name.as_str()).collect()));
            self.judge_boundaries(probed, &Vec::from_iter(new.chain(old)), &counted, &mut verdicts)?;
        }
        let Verdicts { mut goals, proofs, refutations } = verdicts;
        disagreements.extend(refutations);
        assumptions::note_breaches(self.intent, program, &findings, &mut goals);
        self.intent.justify(&mut goals)?;
        let reproductions = confirmation.as_ref().map_or(&[][..], |confirmation| &confirmation.findings);
        let mut results = Results {
            llvm_cov,
            findings: findings.confirmed(reproductions, &goals),
            disagreements,
            unmodelled: knowledge.unmodelled(file),
            ..self.results(goals, &judgement, &counted, &confirmed, &inherited, &past)?
        };

        let tests = self.arrange(&judgement, &counted, &confirmed, &inherited, &past);
        let memo = self.memo(&past, &inherited, &confirmed, (&mut jobs, &stand_ins), &findings, &writer);
        let changes = inherited.trial.is_some().then(|| changes(&inherited.reviewed.changes, &confirmed));
        let mut draft = self.draft(tests, &self.tabulated, &writer, &findings);
        if let Some(suite) = past.suite.as_ref().filter(|_| discarded.is_empty() && !options.rewrites_comments) {
            suite.keep_comments(&mut draft.findings)?;
        }
        let Written { left_alone, .. } = self.store(&draft, past.suite.take(), &mut results, memo, proofs)?;
        let headers = self.loaded.headers.iter().map(|header| (header.path.clone(), header.context.clone())).collect();
        let stale_runs = self.measured.iter().filter(|run| !run.is_current).map(|run| run.about.name.clone()).collect();
        Ok(Generated {
            results,
            left_alone,
            gcc_skipped,
            weak_because,
            changes,
            was_up_to_date: false,
            stale_runs,
            headers,
        })
    }

    /// Runs the tests that are there, and works out which functions need more.
    fn inherit(
        &self,
        past: &Past,
        saved: &Saved,
        discarded: &BTreeSet<FunctionId>,
        hindsight: &Hindsight,
        writer: &Writer<'a>,
        images: (&'a Image<'a>, Option<&'a Image<'a>>),
    ) -> Result<Inheritance, Error> {
        let Self { options, program, .. } = *self;
        let is_affected = |id: &FunctionId| saved.get(id).is_none_or(|memo| memo.digest != self.digests[id]);
        let affected = self.functions.iter().copied().filter(is_affected).collect();
        let remembered =
            |id: &FunctionId| Some((*id, past.memo.as_ref()?.functions.get(&program.functions[*id].name)?));
        let remembered: Saved = self.functions.iter().filter_map(remembered).collect();
        let memos = remembered
            .iter()
            .flat_map(|(&id, memo)| memo.tests.iter().map(move |(name, it)| (name.as_str(), (id, it))));
        let memos: BTreeMap<_, _> = memos.collect();
        let (accept, subjects) = (&options.accept, &self.functions);
        let reviewer = Reviewer { program, past, accept, subjects, affected: &affected, discarded, memos: &memos };

        let surviving: BTreeSet<&str> =
            past.tests.iter().filter(|it| !reviewer.discards(it)).map(|it| it.name.as_str()).collect();
        let mut replayed = memos.clone();
        replayed.retain(|name, (function, _)| surviving.contains(name) || !discarded.contains(function));
        let draft = empty_draft((&options.source, &options.flags), program, &self.style, &self.tabulated);
        let suite = past.suite.as_ref().filter(|_| !surviving.is_empty() || !self.tabulated.subjects.is_empty());
        let replays = replay::replay(images, writer, &replayed, &remembered, options.settings);
        // Tests that are about to be thrown away may be in another style.
        let style = suite.map(|suite| suite.style()).filter(|old| *old != Style::Plain && self.style == Style::Plain);
        let draft = Draft { callbacks: writer.callbacks(), style: style.as_ref().unwrap_or(&self.style), ..draft };
        let trial = suite.map(|suite| try_out(&draft, suite, past, &self.tabulated)).transpose()?;
        let mut reviewed = reviewer.review(trial.as_ref(), &self.tabulated, replays);

        let mut runs = Vec::new();
        for run in &self.measured {
            let mut observed = run.observed(program);
            if run.is_current {
                runs.push(observed);
            } else {
                observed.facts.retain(|fact| !affected.contains(&fact.function(program)));
                reviewed.promised.push((observed, UNMEASURED));
            }
        }
        let has_more_time = past.memo.as_ref().is_some_and(|memo| options.settings.budget > memo.settings.budget);
        let is_stronger = past.memo.as_ref().is_some_and(|memo| memo.strength.is_some_and(|old| self.strength() > old));
        let unsettled = if is_stronger || (has_more_time && self.strength() > Strength::Coverage) {
            self.functions.clone()
        } else {
            affected
        };
        let mut inherited = Inheritance { reviewed, trial, runs, unsettled, searched: BTreeSet::new() };
        let known: Vec<_> =
            inherited.promised().chain(inherited.reviewed.rewritten.iter().map(|it| &it.observed)).collect();
        let unmet = self.judge(&known).goals.into_iter().filter(|goal| goal.met_by.is_empty());
        let lost =
            unmet.filter(|goal| hindsight.was_met(goal.target) || (has_more_time && hindsight.was_open(goal.target)));
        inherited.unsettled.extend(Vec::from_iter(lost.map(|goal| goal.function)));
        inherited.searched = if options.searches { &inherited.unsettled & &self.chosen } else { BTreeSet::new() };
        Ok(inherited)
    }

    /// What the suite aims at.
    pub fn strength(&self) -> Strength {
        let usual = if self.measured.is_empty() { Strength::Mutants } else { Strength::Coverage };
        self.options.settings.strength.unwrap_or(usual)
    }

    /// The tests that add to what is `shown`.
    fn propose(
        &self,
        jobs: &mut [Job<'a>],
        shown: &BTreeSet<Fact>,
        (rewritten, inherited): (&[Candidate], &Inheritance),
        (writer, twin): (&Writer<'a>, Option<&'a Image<'a>>),
    ) -> Vec<Candidate> {
        self.progress.start(Stage::Minimising, jobs.len());
        let inputs = select::select(jobs, self.program, self.options.settings, shown, self.progress);
        let mut new = Vec::new();
        for (job, inputs) in jobs.iter_mut().zip(&inputs) {
            new.extend(
                candidates(writer, &mut job.explorer.subject.machine, twin, inputs, inputs.len()).into_iter().flatten(),
            );
            job.explorer.rest();
        }
        if rewritten.is_empty() && inherited.promised().next().is_none() {
            return new;
        }
        let goals = self.judge(&inherited.after(&new, rewritten)).goals;
        select::without_spares(new, &goals)
    }

    /// The rewritten tests, and the new ones under new names.
    fn named(
        &self,
        new: Vec<Candidate>,
        rewritten: Vec<Candidate>,
        inherited: &Inheritance,
        past: &Past,
    ) -> Vec<Candidate> {
        let (old, goals) = (inherited.after(&[], &rewritten), self.judge(&inherited.after(&new, &rewritten)).goals);
        let rows = self.tabulated.tables.rows.iter().map(|row| &row.test.name);
        let approved = past.approvals.0.iter().map(|approval| &approval.test);
        let taken = old.iter().map(|it| &it.name).chain(inherited.reviewed.staying.keys()).chain(rows).chain(approved);
        let new = labels::name(self.program, &goals, new, |it| &mut it.observed, taken.cloned().collect());
        rewritten.into_iter().chain(new).collect()
    }

    fn judge(&self, tests: &[&Observed]) -> Judgement<'a> {
        goals::judge(self.program, &self.functions, self.options.settings.criterion, tests)
    }

    fn confirm(
        &self,
        candidates: &mut [Candidate],
        inherited: &Inheritance,
        writer: &Writer,
        findings: &Findings,
    ) -> Result<Confirmed, Error> {
        if candidates.is_empty() && findings.reproducers.is_empty() && inherited.trial.is_some() {
            return Ok(Default::default());
        }
        let test = |it: &Candidate| Test { name: it.observed.name.clone(), text: it.text(&[], &self.style) };
        let run = |candidates: &[Candidate]| {
            vouchsafe_c_suite::confirm(&self.draft(
                candidates.iter().map(test).collect(),
                &Tabulated::default(),
                writer,
                findings,
            ))
        };
        let mut confirmation = run(candidates)?;
        if confirmation.tests.iter().any(is_about_call_order) {
            let disputed =
                candidates.iter_mut().zip(&confirmation.tests).filter(|(_, outcome)| is_about_call_order(outcome));
            disputed.for_each(|(candidate, _)| candidate.script.ignore_call_order());
            confirmation = run(candidates)?;
        }
        let objections: Vec<_> = candidates
            .iter()
            .zip(&confirmation.tests)
            .map(|(it, outcome)| objection(self.program, it, outcome))
            .collect();
        let kept = without_phantoms(
            self.program,
            candidates,
            objections.iter().map(Option::is_none).collect(),
            inherited.counted(),
        );
        let disagreement = |(candidate, objection): (&Candidate, Option<String>)| {
            let function = self.program.functions[candidate.function()].name.clone();
            Some(Disagreement { function, message: objection?, test: test(candidate).text })
        };
        Ok((Some(confirmation), kept, candidates.iter().zip(objections).filter_map(disagreement).collect()))
    }

    /// Gives a better reason to the goals that this run did not try to meet.
    fn explain_open(&self, goals: &mut [Goal], counted: &[&Observed], inherited: &Inheritance, hindsight: &Hindsight) {
        let promised = &inherited.reviewed.promised;
        let all: Vec<&Observed> =
            counted.iter().copied().chain(promised.iter().map(|(observed, _)| observed)).collect();
        for (goal, source) in goals.iter_mut().zip(self.judge(&all).goals) {
            let Verdict::Open { reason } = &mut goal.verdict else { continue };
            let promise = source.met_by.iter().find_map(|index| Some(promised[index.checked_sub(counted.len())?].1));
            let better = match inherited.unsettled.contains(&source.function) {
                _ if inherited.searched.contains(&source.function) => None,
                true => Some("it has not been searched for yet"),
                false => hindsight.reason(source.target),
            };
            promise.or(better).into_iter().for_each(|better| better.clone_into(reason));
        }
    }

    /// `counted` starts with the confirmed candidates.
    fn arrange(
        &self,
        judgement: &Judgement,
        counted: &[&Observed],
        confirmed: &[Candidate],
        inherited: &Inheritance,
        past: &Past,
    ) -> Vec<Test> {
        let mut comments = labels::comments(self.program, self.file, &judgement.goals, counted).into_iter();
        let written = confirmed.iter().zip(&mut comments).map(|(candidate, mut comment)| {
            comment.extend(labels::caveat(&candidate.observed, &candidate.stubs(self.program)));
            (
                candidate.function(),
                Test { name: candidate.observed.name.clone(), text: candidate.text(&comment, &self.style) },
            )
        });
        let written: Vec<_> = written.collect();
        let has_turned = |test: &Observed| {
            let stored = past.tests.iter().find(|stored| stored.name == test.name);
            stored.is_some_and(|stored| !labels::holds(self.program, stored.comment(), test))
        };
        let renewed = inherited.reviewed.counted.iter().zip(comments).map(|((observed, record), mut comment)| {
            comment.extend(labels::caveat(observed, &record.stubs));
            let is_stale =
                observed.function.is_some_and(|it| inherited.unsettled.contains(&it)) && has_turned(observed);
            (observed.name.as_str(), (vouchsafe_c_write::comment(&comment), is_stale || self.options.rewrites_comments))
        });
        let rewritten = confirmed
            .iter()
            .map(|it| &it.observed)
            .filter(|it| !it.is_new)
            .map(|it| (it.name.as_str(), !has_turned(it)));
        arrange(&past.tests, &inherited.reviewed.staying, &renewed.collect(), written, &rewritten.collect())
    }

    fn draft<'d>(
        &'d self,
        tests: Vec<Test>,
        tabulated: &'d Tabulated,
        writer: &Writer,
        findings: &Findings,
    ) -> Draft<'d> {
        let empty = empty_draft((&self.options.source, &self.options.flags), self.program, &self.style, tabulated);
        Draft { callbacks: writer.callbacks(), tests, findings: findings.reproducers.clone(), ..empty }
    }
}

/// What was accepted and then failed natively is removed.
fn changes(reviewed: &[Change], confirmed: &[Candidate]) -> Vec<Change> {
    let is_confirmed =
        |change: &Change| confirmed.iter().any(|it| !it.observed.is_new && it.observed.name == change.test);
    let old = reviewed
        .iter()
        .map(|it| Change { kind: if is_confirmed(it) { it.kind } else { ChangeKind::Removed }, ..it.clone() });
    let new = confirmed.iter().filter(|it| it.observed.is_new).map(|it| it.observed.name.clone());
    old.chain(new.map(|test| Change { test, kind: ChangeKind::Added, reason: String::new() })).collect()
}

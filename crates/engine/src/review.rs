//! Decides what becomes of each test that a suite already has.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use vouchsafe_c_suite::{Counters, Outcome, StoredTest};
use vouchsafe_evidence::{Author, Basis, Credit, Failure, TestRecord};
use vouchsafe_exec::{Fact, Reliance};
use vouchsafe_ir::{FunctionId, Program};

use crate::Accept;
use crate::candidates::Candidate;
use crate::check::Trial;
use crate::confirmation::objection;
use crate::counted::Counted;
use crate::digests::short;
use crate::memo::TestMemo;
use crate::observed::Observed;
use crate::past::Past;
use crate::tables::Tabulated;

/// Why a goal is open, though it needs no new test.
pub(crate) const DELETED: &str = "its test was deleted; `gen --fresh` writes another";
pub(crate) const FAILING: &str = "its test fails";
pub(crate) const UNMEASURED: &str = "your own tests met it before the source changed; run `vouchsafe cover` again";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ChangeKind {
    /// It now expects what the code now does.
    Accepted,
    Removed,
    Added,
}

/// What a run did to one test of a suite that was there.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Change {
    pub test: String,
    pub kind: ChangeKind,
    pub reason: String,
}

#[derive(Default)]
pub(crate) struct Reviewed {
    /// The tests that pass.
    pub counted: Vec<(Observed, TestRecord)>,
    /// For each test and row that ran, whether it passed and stays.
    pub passing: Vec<bool>,
    /// The failing tests that are accepted, under their old names.
    pub rewritten: Vec<Candidate>,
    /// What tests that do not count would show, with the reason that they do not.
    pub promised: Vec<(Observed, &'static str)>,
    /// The function of each test that stays in the file as it is.
    pub staying: BTreeMap<String, Option<FunctionId>>,
    pub memos: Vec<(FunctionId, String, TestMemo)>,
    pub failures: Vec<Failure>,
    pub changes: Vec<Change>,
}

pub(crate) struct Reviewer<'a> {
    pub program: &'a Program,
    pub past: &'a Past,
    pub accept: &'a Accept,
    pub subjects: &'a BTreeSet<FunctionId>,
    /// Those that may behave otherwise than when they were last searched.
    pub affected: &'a BTreeSet<FunctionId>,
    /// Those whose generated tests are thrown away, unless they are approved.
    pub discarded: &'a BTreeSet<FunctionId>,
    /// The tests that earlier runs wrote, by name.
    pub memos: &'a BTreeMap<&'a str, (FunctionId, &'a TestMemo)>,
}

impl Reviewer<'_> {
    /// The function that a test is named after, or else the last that it calls.
    fn subject_of(&self, test: &StoredTest, ran: Option<&Counters>) -> Option<FunctionId> {
        let name = |id: &FunctionId| self.program.functions[*id].name.as_str();
        let run = || self.subjects.iter().copied().filter(|id| ran.is_none_or(|ran| ran.contains_key(id)));
        let remembered = self.memos.get(test.name.as_str()).map(|memo| memo.0);
        remembered
            .or_else(|| run().filter(|id| test.name.starts_with(name(id))).max_by_key(|id| name(id).len()))
            .or_else(|| test.calls().iter().rev().find_map(|called| run().find(|id| name(id) == called)))
            .or_else(|| run().next().filter(|_| ran.is_some()))
    }

    /// Whether it is thrown away without being run.
    pub fn discards(&self, test: &StoredTest) -> bool {
        !test.is_users
            && self.past.approvals.of(&test.name, &test.digest).is_empty()
            && !self.discarded.is_empty()
            && self.subject_of(test, None).is_none_or(|function| self.discarded.contains(&function))
    }

    /// `replays` are what the saved inputs make of the source as it is now.
    pub fn review(
        &self,
        trial: Option<&Trial>,
        tabulated: &Tabulated,
        mut replays: BTreeMap<String, Candidate>,
    ) -> Reviewed {
        let mut reviewed = Reviewed::default();
        if let Some(trial) = trial {
            let mut outcomes = trial.rerun.confirmation.tests.iter().zip(&trial.failures);
            for (test, (outcome, failure)) in self.past.tests.iter().zip(&mut outcomes) {
                let replay = replays.remove(&test.name);
                let stays =
                    !self.discards(test) && self.review_test(test, outcome, failure.as_ref(), replay, &mut reviewed);
                reviewed.passing.push(stays && failure.is_none());
            }
            for ((row, (function, requirements)), (outcome, failure)) in
                tabulated.tables.rows.iter().zip(&tabulated.subjects).zip(outcomes)
            {
                reviewed.passing.push(failure.is_none());
                reviewed.failures.extend(failure.clone());
                if let (Outcome::Passed { counters }, true) = (outcome, self.subjects.contains(function)) {
                    let blank = Observed::hand_written(
                        &row.test.name,
                        Some(*function),
                        Credit::of(Author::Table, requirements),
                    );
                    let observed = self.by_counters(blank, counters, false);
                    let record =
                        crate::evidence::test_record(self.program, &observed, Vec::new(), row.test.text.clone());
                    reviewed.counted.push((
                        observed,
                        TestRecord { author: Author::Table, requirements: requirements.clone(), ..record },
                    ));
                }
            }
            reviewed.failures.extend(trial.other_failures.iter().cloned());
        }
        let is_on_disk = |name: &str| self.past.tests.iter().any(|test| test.name == name);
        for (name, replay) in replays.into_iter().filter(|(name, _)| !is_on_disk(name)) {
            let (function, memo) = self.memos[name.as_str()];
            if !self.affected.contains(&function) {
                reviewed.promised.push((replay.observed, DELETED));
                reviewed.memos.push((function, name, memo.clone()));
            }
        }
        reviewed
    }

    fn by_counters(&self, mut observed: Observed, counters: &Counters, may_abandon: bool) -> Observed {
        for (&function, counters) in counters {
            let unfinished = if may_abandon { vouchsafe_ir::UNKNOWN_UNFINISHED } else { 0 };
            Counted { function, counters, unfinished, recorded: &[] }.add_to(self.program, &mut observed);
        }
        observed.facts.extend(observed.function.map(Fact::Called));
        observed
    }

    /// Says whether the test stays as it is.
    fn review_test(
        &self,
        test: &StoredTest,
        outcome: &Outcome,
        failure: Option<&Failure>,
        replay: Option<Candidate>,
        reviewed: &mut Reviewed,
    ) -> bool {
        let memo = self.memos.get(test.name.as_str()).filter(|(_, memo)| memo.code == test.digest);
        let (replay, approvals) = (replay.filter(|_| memo.is_some()), self.past.approvals.of(&test.name, &test.digest));
        let counters = if let Outcome::Passed { counters } = outcome { Some(counters) } else { None };
        let function = self.subject_of(test, counters);
        let is_accepted = !test.is_users
            && match self.accept {
                Accept::Unapproved => approvals.is_empty(),
                Accept::All => true,
                Accept::Named(names) => names.iter().any(|name| test.is_named(name)),
            };
        // The sanitizers do not see all that the interpreter does, nor a broken assumption or an untrue stub.
        let is_unsound = memo.is_some_and(|(function, _)| self.affected.contains(function)) && replay.is_none();
        if is_accepted && (failure.is_some() || is_unsound) {
            let reason = failure.map_or("its inputs no longer make a clean run", |failure| &failure.message).to_owned();
            let kind = if replay.is_some() { ChangeKind::Accepted } else { ChangeKind::Removed };
            reviewed.changes.push(Change { test: test.name.clone(), kind, reason });
            reviewed.rewritten.extend(replay);
            return false;
        }
        reviewed.staying.insert(test.name.clone(), function);
        reviewed.memos.extend(memo.map(|&(function, memo)| (function, test.name.clone(), memo.clone())));
        reviewed.failures.extend(failure.cloned());
        let stubs = test.stubbed();
        let Some(counters) = counters.filter(|_| function.is_some() && (!is_unsound || stubs.is_empty())) else {
            reviewed.promised.extend(replay.map(|replay| (replay.observed, FAILING)));
            return true;
        };

        let earlier = self.past.results.iter().flat_map(|results| &results.tests).find(|it| it.name == test.name);
        let is_generated = memo.is_some() || !test.is_users;
        let author = if is_generated { Author::Generated } else { Author::User };
        let requirements = self.past.approvals.requirements(&test.name, &test.digest);
        let credit = Credit::of(author, &requirements);
        let is_the_same_run = |replay: &Candidate| {
            memo.is_some_and(|(_, memo)| memo.arrangement == short(replay.script.arrangement()))
                && objection(self.program, replay, outcome).is_none()
        };
        let observed = match replay.filter(is_the_same_run) {
            Some(replay) => Observed { credit, ..replay.observed },
            None => {
                let mut blank = Observed::hand_written(&test.name, function, credit);
                if !stubs.is_empty() {
                    (blank.basis, blank.reliance) = (Basis::SameFileStub, Reliance::SameFileStub);
                } else if is_generated {
                    blank.basis = earlier.map_or(Basis::ConstructedState, |record| record.basis);
                }
                self.by_counters(blank, counters, test.may_abandon)
            }
        };
        let record = crate::evidence::test_record(self.program, &observed, stubs, test.under_comment("") + "\n");
        reviewed.counted.push((observed, TestRecord { author, requirements, approvals, ..record }));
        true
    }
}

//! The script of tests while a run works on it.

use std::path::Path;

use vouchsafe_ctrl_exec::Image;
use vouchsafe_ctrl_front::FunctionId;
use vouchsafe_ctrl_suite::test_file::{self, Piece};
use vouchsafe_ctrl_suite::{Installation, Runner, TestRun, Unit, outlined};
use vouchsafe_evidence::{Author, Basis, Credit, Failure};
use vouchsafe_goals::{Fact, Reliance};

use super::search::Proposal;
use super::suite::{Suite, TestMemo, digest};
use crate::Error;
use crate::approvals::Approvals;
use crate::digests::short;
use crate::observed::Observed;

/// A test, or something else that the user has put into the script.
pub(super) struct Entry {
    pub piece: Piece,
    pub function: Option<FunctionId>,
    /// If its code is as a run wrote it.
    pub memo: Option<TestMemo>,
    /// This run wrote its code.
    pub is_new: bool,
    pub run: TestRun,
}

impl Entry {
    pub fn proposed(name: &str, Proposal { function, script, input, purpose }: Proposal) -> Self {
        let memo =
            TestMemo { input, constructs_state: script.constructs_state, purpose: purpose.1, ..TestMemo::default() };
        Self {
            piece: Piece::test(name, &script.body()),
            function: Some(function),
            memo: Some(memo),
            is_new: true,
            run: TestRun::default(),
        }
    }

    pub fn name(&self) -> &str {
        self.piece.test.as_deref().unwrap_or_default()
    }

    pub fn passes(&self) -> bool {
        self.piece.test.is_some() && self.run.failure.is_none()
    }

    /// What an installation knows it by.
    pub fn run_digest(&self, library_stamp: &str) -> String {
        short(format!("{library_stamp}{}", self.piece.bare_code().split_once('{').unwrap_or_default().1))
    }

    /// The real product has the last word.
    fn heed(&mut self, installation: &Installation, library_stamp: &str) {
        if !installation.tests.is_empty()
            && self.passes()
            && installation.tests.get(&self.run_digest(library_stamp)) == Some(&false)
        {
            self.run.failure = Some((None, format!("it failed on WinCC OA {}", installation.version)));
        }
    }

    /// What the user has added to a generated test, above it or inside.
    pub fn users_comments(&self) -> String {
        let above = self
            .memo
            .as_ref()
            .is_some_and(|it| it.comment != short(&self.piece.comment))
            .then_some(self.piece.comment.as_str());
        above.unwrap_or_default().to_owned() + &vouchsafe_ctrl_front::comments(&self.piece.code)
    }

    /// Takes the test away. Says whether anything of the user's is left.
    pub fn reduce_to_comments(&mut self) -> bool {
        let piece = Piece { preamble: self.users_comments(), ..Piece::default() };
        *self = Self { piece, function: None, memo: None, is_new: false, run: TestRun::default() };
        !self.piece.preamble.is_empty()
    }

    pub fn author(&self) -> Author {
        if self.memo.is_some() { Author::Generated } else { Author::User }
    }

    pub fn requirements(&self, approvals: &Approvals) -> Vec<String> {
        if approvals.0.is_empty() { Vec::new() } else { approvals.requirements(self.name(), &digest(&self.piece)) }
    }

    pub fn failure(&self, unit: &Unit, approvals: &Approvals) -> Option<Failure> {
        let (line, message) = self.run.failure.clone()?;
        let (test, file, line) = (self.name().to_owned(), Suite::test_file(unit), line.unwrap_or(self.piece.line));
        Some(Failure { test, file, line, author: self.author(), message, requirements: self.requirements(approvals) })
    }

    pub fn observed(&self, approvals: &Approvals) -> Observed {
        let (function, is_isolated) = (self.function.map(outlined), !self.run.mocked.is_empty());
        let basis = match &self.memo {
            _ if is_isolated => Basis::SameFileStub,
            Some(memo) if memo.constructs_state => Basis::ConstructedState,
            Some(_) => Basis::PublicCalls,
            None => Basis::HandWritten,
        };
        Observed {
            name: self.name().to_owned(),
            facts: self.run.facts.iter().copied().chain(function.map(Fact::Called)).collect(),
            executed: self.run.executed.iter().map(|(&function, nodes)| (outlined(function), nodes.clone())).collect(),
            reliance: if is_isolated { Reliance::SameFileStub } else { Reliance::Nothing },
            credit: Credit::of(self.author(), &self.requirements(approvals)),
            is_new: self.is_new,
            purpose: self.memo.as_ref().map(|it| it.purpose.clone()).unwrap_or_default(),
            function,
            basis,
        }
    }
}

/// Of the copy, its context and the mocks' library.
pub(super) fn library_stamp(unit: &Unit) -> String {
    short(unit.libraries().map(|it| it.1).concat())
}

pub(super) fn stamp(unit: &Unit, entries: &[Entry]) -> String {
    short(entries.iter().fold(library_stamp(unit), |all, it| all + &it.piece.preamble + &it.piece.bare_code()))
}

pub(super) fn text(unit: &Unit, entries: &[Entry]) -> String {
    test_file::text(unit, entries.iter().map(|it| &it.piece), &stamp(unit, entries))
}

/// The script that a suite has, with how each test does now.
pub(super) fn stored(suite: &Suite, unit: &Unit, installation: &Installation) -> Result<Vec<Entry>, Error> {
    let program = suite.program(unit)?;
    let (image, stamp) = (Image::new(&program, installation.turned()), library_stamp(unit));
    let (mut runner, name_of) =
        (Runner::new(unit, &image), |id: &FunctionId| &unit.outline.program.functions[outlined(*id)].name);
    let entry = |piece: Piece| {
        let (run, name) = (
            piece.test.as_ref().map(|name| runner.run(name)).unwrap_or_default(),
            piece.test.as_deref().unwrap_or_default(),
        );
        let (remembered, ran) = (suite.remembered(name), || run.executed.keys().copied());
        let function = remembered.and_then(|(function, _)| unit.functions().find(|id| name_of(id) == function));
        let named_after =
            || ran().filter(|id| name.starts_with(&name_of(id).replace("::", "_"))).max_by_key(|id| name_of(id).len());
        let memo = remembered.map(|it| it.1).filter(|memo| memo.code == digest(&piece)).cloned();
        Entry { function: function.or_else(named_after).or_else(|| ran().next()), piece, memo, is_new: false, run }
    };
    let mut entries = Vec::from_iter(test_file::pieces(unit, &program).into_iter().map(entry));
    entries.iter_mut().for_each(|it| it.heed(installation, &stamp));
    Ok(entries)
}

/// Reads the entries back from their text, and runs them in order.
pub(super) fn try_out(unit: &Unit, entries: &mut [Entry], installation: &Installation) -> Result<(), Error> {
    let program = unit.with_script(Path::new(&Suite::test_file(unit)), &text(unit, entries))?;
    let (image, stamp) = (Image::new(&program, installation.turned()), library_stamp(unit));
    let (mut runner, pieces) = (Runner::new(unit, &image), test_file::pieces(unit, &program));
    for (entry, piece) in
        entries.iter_mut().filter(|it| it.piece.test.is_some()).zip(pieces.iter().filter(|it| it.test.is_some()))
    {
        (entry.run, entry.piece.line) = (runner.run(entry.name()), piece.line);
        entry.heed(installation, &stamp);
    }
    Ok(())
}

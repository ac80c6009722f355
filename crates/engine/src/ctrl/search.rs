//! The search for one function's tests.

use std::collections::BTreeSet;

use vouchsafe_ctrl_exec::Saved;
use vouchsafe_ctrl_front::FunctionId;
use vouchsafe_ctrl_suite::{Aim, FunctionSubject, Probe, Script, Suspect, outlined};
use vouchsafe_goals::{Fact, Showing};
use vouchsafe_ir::Program;
use vouchsafe_search::{Ending, Explorer, Input, Patience, Stop, Subject, Trace};

use crate::jobs::seed_for;
use crate::purpose::{self, Aimed, Aiming};
use crate::schedule::WORK_PER_SECOND;
use crate::select::{cover, own_duties};
use crate::{Isolate, Settings, Strength};

/// Parts of an average function's budget: after which a search that finds nothing stops, for the search with the
/// file's real functions and for that with mocks of them, for faults, and for boundaries and mutants.
const STALL: f64 = 0.02;
const REAL: f64 = 0.25;
const ISOLATED: f64 = 0.5;
const PROVOKING: f64 = 0.004;
const STRENGTHENING: f64 = 0.05;

/// A test without a name.
pub(super) struct Proposal {
    pub function: FunctionId,
    pub script: Script,
    pub input: Saved,
    /// For boundaries and mutants, the end of a name and the lines of a comment.
    pub purpose: (String, Vec<String>),
}

pub(super) struct Faulting {
    pub function: FunctionId,
    pub line: u32,
    pub suspect: Suspect,
    pub reproducer: Proposal,
}

#[derive(Default)]
pub(super) struct Searched {
    pub proposals: Vec<Proposal>,
    pub faults: Vec<Faulting>,
    /// Why runs could not go on, each with its line.
    pub obstacles: Vec<(u32, String)>,
    /// `None` if only saved inputs were run.
    pub why_open: Option<&'static str>,
}

pub(super) struct Search<'a> {
    pub outline: &'a Program,
    pub file: &'a str,
    pub settings: Settings,
    /// What the tests that are there show.
    pub shown: &'a BTreeSet<Fact>,
}

/// The test of an input, if its run is clean.
pub(super) fn propose(subject: &mut FunctionSubject, input: &Input) -> Option<Proposal> {
    let mut trace = Trace::default();
    subject.run(input, Patience::Long, &mut trace);
    (trace.ending == Ending::Clean).then(|| written(subject, &trace.input())).flatten()
}

fn written(subject: &mut FunctionSubject, input: &Input) -> Option<Proposal> {
    Some(Proposal {
        function: subject.function,
        script: subject.script(input)?,
        input: subject.save(input),
        purpose: Default::default(),
    })
}

pub(super) fn aimed(probe: &Probe) -> Option<Aimed<'_>> {
    let aim = match &probe.aim {
        Aim::Statement => return None,
        Aim::Boundary(side) => Aiming::Boundary(*side),
        Aim::Mutant(_, kind, edit) => {
            Aiming::Mutant { kind: *kind, original: &edit.original, replacement: &edit.replacement }
        }
    };
    Some(Aimed { line: probe.source.line, text: &probe.source.text, in_macro: None, aim })
}

impl Search<'_> {
    /// `tested` are the inputs of the tests that stay, and `faulting` those of earlier findings.
    pub fn run(
        &self,
        mut subject: FunctionSubject,
        (tested, faulting): (&[&Saved], &[Saved]),
        is_searched: bool,
    ) -> Searched {
        let mut searched = Searched::default();
        for saved in faulting {
            let input = subject.restore(saved);
            subject.run(&input, Patience::Long, &mut Trace::default());
        }
        if is_searched {
            let mut inputs = Vec::from_iter(tested.iter().map(|saved| subject.restore(saved)));
            (subject, searched.why_open) = self.explore(subject, &inputs);
            let duties = own_duties(&subject, self.outline, self.settings.criterion, self.shown);
            let new = cover(&mut subject, &duties);
            searched.proposals.extend(new.iter().filter_map(|input| propose(&mut subject, input)));
            inputs.extend(new);
            subject = self.strengthen(subject, &inputs, &mut searched.proposals);
        }
        for ((function, line), suspect) in std::mem::take(&mut subject.suspects) {
            searched.faults.extend(written(&mut subject, &suspect.input).map(|reproducer| Faulting {
                function,
                line,
                suspect,
                reproducer,
            }));
        }
        Searched { obstacles: subject.obstacles.into_iter().collect(), ..searched }
    }

    fn work(&self, part: f64) -> u64 {
        (part * self.settings.budget * WORK_PER_SECOND) as u64
    }

    fn explorer<'p>(&self, subject: FunctionSubject<'p>, known: &[Input]) -> Explorer<FunctionSubject<'p>> {
        let seed = seed_for(self.settings.seed, &self.outline.functions[outlined(subject.function)].name);
        let mut explorer = Explorer::new(subject, seed);
        known.iter().for_each(|input| explorer.adopt(input));
        explorer
    }

    fn explore<'p>(
        &self,
        mut subject: FunctionSubject<'p>,
        known: &[Input],
    ) -> (FunctionSubject<'p>, Option<&'static str>) {
        let (own, isolate) = (outlined(subject.function), self.settings.isolate);
        subject.ledger.narrow(self.shown, |_| true);
        subject.ledger.open_probes.retain(|&probe| !self.shown.contains(&Fact::Probe(own, probe)));
        subject.must_isolate = isolate == Isolate::Always;
        let (weight, may_isolate) =
            ((subject.open_goals() as f64 + 8.0) / 24.0, isolate == Isolate::Needed && subject.calls_own_functions());
        let mut explorer = self.explorer(subject, known);
        let mut stop =
            explorer.explore(self.work(weight * if may_isolate { REAL } else { REAL + ISOLATED }), self.work(STALL));
        explorer.provoke(self.work(PROVOKING));
        if stop != Stop::Done && may_isolate {
            explorer.subject.must_isolate = true;
            explorer = self.explorer(explorer.subject, &[]);
            stop = explorer.explore(self.work(weight * ISOLATED), self.work(STALL));
            explorer.subject.must_isolate = false;
        }
        (
            explorer.subject,
            Some(if stop == Stop::OutOfWork { "the search ran out of budget" } else { "the search stalled" }),
        )
    }

    /// Adds tests for the boundaries and the mutants that those of `inputs` miss.
    fn strengthen<'p>(
        &self,
        mut subject: FunctionSubject<'p>,
        inputs: &[Input],
        proposals: &mut Vec<Proposal>,
    ) -> FunctionSubject<'p> {
        let strength = self.settings.strength.unwrap_or(Strength::Mutants);
        subject.ledger.narrow(self.shown, |_| false);
        subject.aim_at(|aim| match aim {
            Aim::Statement => false,
            Aim::Boundary(_) => strength >= Strength::Boundaries,
            Aim::Mutant(..) => strength >= Strength::Mutants,
        });
        let mut explorer = self.explorer(subject, inputs);
        let missed = explorer.subject.ledger.open_probes.clone();
        if missed.is_empty() || inputs.is_empty() {
            return explorer.subject;
        }
        explorer.subject.is_hasty = true;
        explorer.explore(self.work(STRENGTHENING * (missed.len() as f64 + 4.0).sqrt() / 4.0), self.work(STALL / 4.0));
        let mut subject = explorer.subject;
        (subject.is_hasty, subject.watched) = (false, &missed - &subject.ledger.open_probes);
        let own = outlined(subject.function);
        let (mut duties, mut trace) =
            (BTreeSet::from_iter(subject.watched.iter().map(|&probe| Fact::Probe(own, probe))), Trace::default());
        for input in cover(&mut subject, &duties) {
            let proposal = propose(&mut subject, &input);
            subject.run(&input, Patience::Long, &mut trace);
            let probe = |fact| {
                if let Fact::Probe(_, probe) = fact
                    && duties.remove(&fact)
                {
                    aimed(&subject.probes()[probe as usize])
                } else {
                    None
                }
            };
            let aims = Vec::from_iter(subject.facts(&trace).filter_map(probe));
            proposals.extend(
                proposal
                    .filter(|_| !aims.is_empty())
                    .map(|it| Proposal { purpose: purpose::of(self.file, aims), ..it }),
            );
        }
        subject
    }
}

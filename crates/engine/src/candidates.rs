//! The tests that we would like to keep, with what the interpreter says each will do.

use std::collections::{BTreeMap, BTreeSet};

use vouchsafe_c_suite::{Counters, Style};
use vouchsafe_c_write::{Aim, Script, Writer};
use vouchsafe_evidence::{Basis, Credit};
use vouchsafe_exec::{Fact, Image, Machine, Reliance, Stop, Write};
use vouchsafe_ir::{CounterSum, FunctionId, Mark, Program};
use vouchsafe_search::Input;

use crate::memo::SavedInput;
use crate::observed::Observed;

pub(crate) struct Candidate {
    pub observed: Observed,
    pub script: Script,
    pub counters: Counters,
    pub stop: Ending,
    pub input: SavedInput,
    /// The checks that it has only for the sake of mutants.
    pub kept: Vec<String>,
}

impl Candidate {
    pub fn function(&self) -> FunctionId {
        self.observed.function.expect("a candidate calls one function")
    }

    pub fn keep(&mut self, keys: Vec<String>) {
        self.script.keep(&keys);
        self.kept.extend(keys);
        self.kept.sort();
        self.kept.dedup();
    }

    pub fn text(&self, comment: &[String], style: &Style) -> String {
        self.script.text(&self.observed.name, comment, style)
    }

    /// The functions of the file that it stubs.
    pub fn stubs(&self, program: &Program) -> Vec<String> {
        self.script.isolated.iter().map(|&function| program.functions[function].name.clone()).collect()
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Ending {
    Returns,
    Leaves,
    Hangs,
}

/// For each of the first `count` inputs of one function, its test if C can spell one. `twin` is a build of the source with other line numbers.
pub(crate) fn candidates<'p>(
    writer: &Writer<'p>,
    machine: &mut Machine<'p>,
    twin: Option<&'p Image<'p>>,
    inputs: &[Input],
    count: usize,
) -> Vec<Option<Candidate>> {
    let mut watched: BTreeMap<(u32, i64), Write> = BTreeMap::new();
    for input in inputs {
        machine.run_briefly_recorded(input);
        watched.extend(
            machine
                .record
                .iter()
                .flat_map(|record| &record.writes[record.prepared_writes..])
                .map(|write| ((write.object, write.offset), *write)),
        );
    }
    let watched: Vec<Write> = watched.into_values().collect();
    let aim = Aim::Test { watched: &watched };
    let mut twin = twin.map(|image| machine.twin(image));
    let candidate = |input: &Input| {
        machine.run_recorded(input);
        let stop = match machine.stop {
            None => Ending::Returns,
            Some(Stop::LeftIn(_)) => Ending::Leaves,
            Some(Stop::Hangs) => Ending::Hangs,
            Some(_) => return None,
        };
        let (mut script, facts) = (writer.script(machine, aim)?, machine.facts(machine.trace()));
        if let Some(twin) = &mut twin {
            twin.run_recorded(input);
            // A test whose path depends on a line number would not survive an edit.
            let is_same = twin.stop == machine.stop && twin.facts(twin.trace()) == facts;
            script.agree_with(&writer.script(twin, aim).filter(|_| is_same)?);
        }
        let function = machine.inputs.function;
        let basis = match machine.reliance() {
            Reliance::SameFileStub => Basis::SameFileStub,
            _ if script.constructs_state || !machine.program.is_public(&machine.program.functions[function]) => {
                Basis::ConstructedState
            }
            _ => Basis::PublicCalls,
        };
        let vouchsafe_exec::Record { counters, executed, .. } = machine.record.take()?;
        let (name, function, reliance) = (String::new(), Some(function), machine.reliance());
        let observed = Observed {
            name,
            function,
            facts,
            executed,
            basis,
            reliance,
            credit: Credit::default(),
            is_new: true,
            purpose: Vec::new(),
        };
        Some(Candidate { observed, script, counters, stop, input: SavedInput::of(machine), kept: Vec::new() })
    };
    inputs[..count].iter().map(candidate).collect()
}

/// Which candidates may stay. llvm-cov subtracts counts, so after a call that does not return it can show a branch
/// that never ran: such a test stays only if another one really takes that branch.
pub(crate) fn without_phantoms<'a>(
    program: &Program,
    candidates: &[Candidate],
    mut kept: Vec<bool>,
    others: impl Iterator<Item = &'a Observed>,
) -> Vec<bool> {
    let others: Vec<&Observed> = others.filter(|other| other.function.is_some()).collect();
    let mut counted: BTreeMap<FunctionId, Vec<(Mark, &CounterSum)>> = BTreeMap::new();
    for (decision, definition) in program.decisions.decisions.iter() {
        for (condition, index) in definition.conditions.iter().zip(0..) {
            let outcomes = [false, true]
                .map(|value| (Mark::Condition { decision, index, value }, &condition.counts[usize::from(value)]));
            counted.entry(definition.function).or_default().extend(outcomes);
        }
    }
    program
        .decisions
        .arms
        .iter()
        .for_each(|(id, arm)| counted.entry(arm.function).or_default().push((Mark::Arm(id), &arm.count)));
    loop {
        let tests =
            candidates.iter().zip(&kept).filter(|it| *it.1).map(|it| &it.0.observed).chain(others.iter().copied());
        let shown: BTreeSet<Fact> = tests.flat_map(|test| test.facts.iter().copied()).collect();
        let has_phantom = |candidate: &Candidate| {
            candidate.counters.iter().any(|(function, counters)| {
                let times = |sum: &CounterSum| {
                    sum.iter()
                        .map(|&(counter, factor)| i64::from(factor) * counters[counter as usize] as i64)
                        .sum::<i64>()
                };
                counted
                    .get(function)
                    .into_iter()
                    .flatten()
                    .any(|&(mark, sum)| times(sum) != 0 && !shown.contains(&Fact::Mark(mark)))
            })
        };
        match (0..kept.len())
            .find(|&index| kept[index] && candidates[index].stop != Ending::Returns && has_phantom(&candidates[index]))
        {
            Some(index) => kept[index] = false,
            None => return kept,
        }
    }
}

//! Makes a suite that covers the code also meet its boundaries and notice its mutants.
//!
//! All of this runs in a second program, the source with every probe behind a switch. Inputs cross between the two
//! by the names of their places, and checks by the places that they look at.

mod boundaries;
mod chase;
mod hunt;

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use vouchsafe_c_front::{Aim, Probe, Schema};
use vouchsafe_c_write::Writer;
use vouchsafe_exec::{Contract, Image, Reliance};
use vouchsafe_ir::{FunctionId, Program};
use vouchsafe_mutate::{Silence, prove_silent};
use vouchsafe_prove::Precondition;

use self::chase::{Chase, Extra, Seed};
use crate::candidates::{Candidate, candidates};
use crate::jobs::Job;
use crate::memo::SavedInput;
use crate::pipeline::{Inheritance, Pipeline};
use crate::purpose::{Aimed, Aiming};
use crate::verdicts::Hindsight;
use crate::{Isolate, Stage, Strength, assumptions};

/// How many of the first search's runs the second starts from.
const MOST_HINTS: usize = 40;
/// The solver's effort for an average probe, for each second of the budget.
const PROOF_EFFORT: f64 = 20_000.0;

/// The source with its probes.
pub(crate) struct Probed {
    schema: Schema,
    program: Program,
    /// Those that the search is for.
    hunted: BTreeSet<usize>,
    /// The boundaries that may need a proof.
    doubtful: BTreeSet<usize>,
    silences: BTreeMap<usize, Silence>,
}

impl Probed {
    fn function(&self, name: &str) -> Option<FunctionId> {
        self.program.functions.iter().find(|(_, it)| it.name == name && it.body.is_some()).map(|(id, _)| id)
    }
}

impl<'a> Pipeline<'a> {
    fn name_of(&self, function: FunctionId) -> &'a str {
        &self.program.functions[function].name
    }

    /// `None` if the suite is only to cover the code.
    pub fn probed(
        &self,
        searched: &BTreeSet<FunctionId>,
        hindsight: &Hindsight,
    ) -> Result<Option<Probed>, vouchsafe_c_front::Error> {
        let (options, strength) = (self.options, self.strength());
        if strength == Strength::Coverage || self.functions.is_empty() {
            return Ok(None);
        }
        let stated = self.intent.assumptions.iter().filter(|it| it.is_expression);
        let stated: Vec<_> = stated.map(|it| (self.name_of(it.function), it.text.as_str())).collect();
        let mut schema = Schema::new(&options.source, &options.flags, &stated)?;
        let searched: BTreeSet<&str> = searched.iter().map(|&function| self.name_of(function)).collect();
        let is_hunted = |probe: &Probe| match &probe.aim {
            _ if !probe.functions.iter().any(|it| searched.contains(it.as_str())) => false,
            Aim::Mutant(change) => strength == Strength::Mutants && !change.is_harmless,
            aim => matches!(aim, Aim::Boundary { .. }),
        };
        let mut hunted: BTreeSet<usize> =
            schema.usable().filter(|(_, it)| is_hunted(it)).map(|(number, _)| number).collect();
        let doubtful = self
            .boundaries(&schema)
            .filter(|(number, goal)| hunted.contains(number) || !hindsight.was_unproved(&goal.id));
        let doubtful: BTreeSet<usize> = doubtful.map(|(number, _)| number).collect();
        let program = schema.load(&|it| hunted.contains(&it) || doubtful.contains(&it), &self.intent.appendix)?;
        hunted = schema.usable().map(|(number, _)| number).filter(|it| hunted.contains(it)).collect();
        Ok(Some(Probed { schema, program, hunted, doubtful, silences: BTreeMap::new() }))
    }

    fn prove_silent(&self, probed: &Probed, probes: impl IntoIterator<Item = usize>) -> BTreeMap<usize, Silence> {
        let preconditions = |function: &str| {
            let own = self.intent.assumptions.iter().filter(|it| self.name_of(it.function) == function);
            own.filter_map(|it| {
                Some(Precondition { name: it.name.clone(), predicate: probed.function(self.name_of(it.predicate))? })
            })
            .collect()
        };
        let settings = self.options.settings;
        let probes = probes.into_iter().filter(|_| !settings.search_only).map(|it| (it, &probed.schema.probes[it]));
        prove_silent(&probed.program, &Vec::from_iter(probes), &preconditions, (PROOF_EFFORT * settings.budget) as u64)
    }

    /// Gives the `new` tests the checks that mutants need, and adds tests for the probes that are left.
    pub fn strengthen(
        &self,
        probed: &mut Probed,
        new: &mut Vec<Candidate>,
        (rewritten, inherited): (&[Candidate], &Inheritance),
        jobs: &mut [Job<'a>],
        (writer, twin): (&Writer<'a>, Option<&'a Image<'a>>),
    ) {
        let settings = self.options.settings;
        if probed.hunted.is_empty() || settings.isolate == Isolate::Always {
            return;
        }
        let counterpart = |function| probed.function(self.name_of(function));
        let mut image = Image::new(&probed.program);
        let contract = |it: Contract| {
            Some(Contract { function: counterpart(it.function)?, predicate: counterpart(it.predicate)?, ..it })
        };
        image.contracts = assumptions::contracts(self.intent).into_iter().filter_map(contract).collect();

        let seed = |function, input: &SavedInput, kept: &[String], owner| {
            let is_real = input.reliance() < Reliance::SameFileStub;
            Some(Seed {
                function: counterpart(function).filter(|_| is_real)?,
                input: input.clone(),
                kept: kept.to_vec(),
                owner,
            })
        };
        let old =
            inherited.reviewed.memos.iter().map(|(function, _, memo)| seed(*function, &memo.input, &memo.kept, None));
        let old = old.chain(rewritten.iter().map(|it| seed(it.function(), &it.input, &it.kept, None)));
        let seeds =
            old.chain(new.iter().enumerate().map(|(index, it)| seed(it.function(), &it.input, &[], Some(index))));
        let is_entry = |job: &&mut Job| job.is_searched && job.is_through_api() == settings.through_api;
        let mut entries: Vec<&mut Job> = jobs.iter_mut().filter(is_entry).collect();
        self.progress.start(Stage::Strengthening, entries.len());

        let mut chase =
            Chase::new(&image, &probed.schema.probes, probed.hunted.clone(), settings, seeds.flatten().collect());
        for (index, key) in chase.try_seeds() {
            new[index].keep(vec![key]);
        }
        let hints = entries.par_iter_mut().filter_map(|job| {
            let function = counterpart(job.function())?;
            Some((function, if chase.has_prey(function) { hints(job) } else { Vec::new() }))
        });
        let hints = hints.collect();
        let (extras, silences) = chase.hunt(hints, &|probes| self.prove_silent(probed, probes), self.progress);

        let mut by_function: BTreeMap<&str, Vec<Extra>> = BTreeMap::new();
        extras
            .into_iter()
            .for_each(|it| by_function.entry(&probed.program.functions[it.function].name).or_default().push(it));
        for job in entries {
            let (function, machine) = (job.function(), &mut job.explorer.subject.machine);
            let Some(extras) = by_function.remove(self.name_of(function)) else { continue };
            // Its other tests say which places are worth watching.
            let others =
                new.iter().filter(|it| it.function() == function && it.input.is_through_api() == settings.through_api);
            let inputs: Vec<_> = extras
                .iter()
                .map(|it| &it.input)
                .chain(others.map(|it| &it.input))
                .map(|it| machine.restore(&it.0))
                .collect();
            let written = candidates(writer, machine, twin, &inputs, extras.len());
            for (candidate, extra) in written.into_iter().zip(extras) {
                let Some(mut candidate) = candidate.filter(|it| it.observed.reliance < Reliance::SameFileStub) else {
                    continue;
                };
                candidate.keep(extra.kept);
                let probes: Vec<&Probe> = extra.probes.iter().map(|&it| &probed.schema.probes[it]).collect();
                (candidate.observed.name, candidate.observed.purpose) =
                    crate::purpose::of(self.file, probes.into_iter().filter_map(aimed).collect());
                new.push(candidate);
            }
            job.explorer.rest();
        }
        probed.doubtful.retain(|it| !probed.hunted.contains(it));
        probed.silences = silences;
    }
}

/// Runs of the first search that went to different places.
fn hints(job: &mut Job) -> Vec<SavedInput> {
    let witnesses = job.explorer.subject.witnesses().into_iter().filter(|it| it.1.reliance == Reliance::Nothing);
    let mut inputs: Vec<_> = witnesses.map(|(_, witness)| witness.input.clone()).collect();
    inputs.sort_by(|one, other| one.settings().cmp(other.settings()));
    inputs.dedup();
    let corpus: Vec<_> = job.explorer.corpus().collect();
    inputs.extend(corpus.iter().step_by(corpus.len().div_ceil(MOST_HINTS).max(1)).map(|&input| input.clone()));
    let machine = &mut job.explorer.subject.machine;
    let saved = inputs.iter().step_by(inputs.len().div_ceil(2 * MOST_HINTS).max(1)).map(|input| {
        machine.run_briefly_recorded(input);
        SavedInput::of(machine)
    });
    let saved = saved.collect();
    job.explorer.rest();
    saved
}

fn aimed(probe: &vouchsafe_c_front::Probe) -> Option<Aimed<'_>> {
    let aim = match &probe.aim {
        Aim::Line => return None,
        Aim::Boundary { side, is_stated: true } => Aiming::StatedEnd(*side),
        Aim::Boundary { side, .. } => Aiming::Boundary(*side),
        Aim::Mutant(change) => {
            Aiming::Mutant { kind: change.kind, original: &change.original, replacement: &change.replacement }
        }
    };
    Some(Aimed { line: probe.line, text: &probe.text, in_macro: probe.in_macro.as_ref(), aim })
}

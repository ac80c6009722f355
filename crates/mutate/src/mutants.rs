//! Gives each mutant its fate.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use sha2::{Digest, Sha256};
use vouchsafe_c_front::{Aim, Change, Probe, Schema};
use vouchsafe_c_suite::{Trial, resolved};
use vouchsafe_evidence::{Edit, Ending, Fate, Mutant};

use crate::store::PROOFS;
use crate::{Error, Harness, Measured, Request, Stage, Subject, hygiene, prove_silent};

/// The solver's effort for an average survivor.
const PROOF_EFFORT: u64 = 60_000;

/// A subject with its probes, whose numbers start at `first`.
pub(crate) struct Armed<'a> {
    pub subject: &'a Subject,
    pub schema: Schema,
    pub first: usize,
    /// The share of its mutants that are taken.
    share: f64,
}

impl Armed<'_> {
    /// Where the user has a header that the build has seen.
    fn home_of(&self, header: &Path) -> PathBuf {
        let (source, home) = (resolved(&self.subject.source), &self.subject.home);
        let shared = source.iter().rev().zip(home.iter().rev()).take_while(|(one, other)| one == other).count();
        let (header, [from, to]) =
            (resolved(header), [&source, home].map(|it| it.ancestors().nth(shared).unwrap_or(Path::new("/"))));
        header.strip_prefix(from).map_or(header.clone(), |below| to.join(below))
    }

    fn mutants<'s>(&'s self, request: &'s Request) -> impl Iterator<Item = (usize, &'s Probe, &'s Change)> {
        self.schema.usable().filter_map(move |(number, probe)| {
            let Aim::Mutant(change) = &probe.aim else { return None };
            let is_changed = |diff: &crate::Diff| {
                let file = change.header.as_ref().map_or(self.subject.home.clone(), |it| self.home_of(it));
                let lines = change.line..=change.line + change.original.matches('\n').count() as u32;
                diff.lines_of(&file).is_some_and(|changed| changed.range(lines).next().is_some())
            };
            let is_named =
                request.functions.is_empty() || probe.functions.iter().any(|it| request.functions.contains(it));
            let is_drawn =
                self.share >= 1.0 || fastrand::Rng::with_seed((self.first + number) as u64).f64() < self.share;
            (is_named && is_drawn && request.diff.as_ref().is_none_or(is_changed)).then_some((number, probe, change))
        })
    }

    fn record(&self, probe: &Probe, change: &Change, fate: Fate) -> Mutant {
        let Change { kind, line, column, original, replacement, .. } = change.clone();
        let header = change.header.as_ref().map(|it| self.home_of(it).to_string_lossy().into_owned());
        Mutant {
            kind,
            file: self.subject.home.to_string_lossy().into_owned(),
            line: probe.line,
            function: probe.functions[0].clone(),
            in_macro: probe.in_macro.clone(),
            edit: Edit { header, line, column, original, replacement },
            fate,
        }
    }
}

fn arm(subjects: &[Subject]) -> Result<Vec<Armed<'_>>, Error> {
    let schema = |subject: &Subject| {
        let mut schema = Schema::new(&subject.source, &subject.flags, &[])?;
        schema.vet().map(|()| schema)
    };
    let (schemas, mut first) = (subjects.par_iter().map(schema).collect::<Result<Vec<_>, _>>()?, 0);
    let armed = subjects.iter().zip(schemas).map(|(subject, schema)| {
        first += schema.probes.len();
        Armed { subject, first: first - schema.probes.len(), schema, share: 1.0 }
    });
    Ok(armed.collect())
}

/// For each probe, the passing tests that reach it and those that infect it, the cheapest first.
fn witnesses(harness: &dyn Harness, probes: usize) -> Vec<(u32, Vec<usize>)> {
    let (baselines, mut tests, mut all) = (harness.baselines(), harness.passing(), vec![(0, Vec::new()); probes]);
    tests.sort_by_key(|&test| baselines[test].passages);
    for test in tests {
        baselines[test].reached.iter().for_each(|&probe| all[probe as usize].0 += 1);
        baselines[test].infected.iter().for_each(|&probe| all[probe as usize].1.push(test));
    }
    all
}

pub(crate) fn judge<'s>(
    subjects: &[Subject],
    stage: &'s dyn Stage,
    request: &Request,
    measured: &mut Measured,
) -> Result<Box<dyn Harness + 's>, Error> {
    let mut files = arm(subjects)?;
    if let Some(sample) = request.sample {
        let count: usize = files.iter().map(|file| file.mutants(request).count()).sum();
        files.iter_mut().for_each(|file| file.share = f64::from(sample) / count as f64);
    }
    let text = |file: &Armed| {
        let mut is_chosen =
            Vec::from_iter(file.schema.probes.iter().map(|it| request.has_hygiene && matches!(it.aim, Aim::Line)));
        file.mutants(request).for_each(|(number, ..)| is_chosen[number] = true);
        file.schema.text(file.first, &|number| is_chosen[number])
    };
    let count = files.iter().map(|file| file.schema.probes.len()).sum();
    let harness = stage.build(&Vec::from_iter(files.iter().map(text)), count, request.has_hygiene)?;
    let (baselines, witnesses) = (harness.baselines(), witnesses(&*harness, count));

    let all = || {
        files.iter().flat_map(|file| {
            file.mutants(request).map(move |(number, probe, change)| (file, file.first + number, probe, change))
        })
    };
    let trial = |(_, number, probe, _): (_, usize, &Probe, _)| {
        let mut tests = witnesses[number].1.clone();
        // A function's own tests look at what it does.
        tests.sort_by_key(|&test| !probe.functions.iter().any(|it| baselines[test].name.starts_with(it)));
        Trial { active: vec![number as u32], tests, most_failures: 1 + usize::from(request.has_hygiene), after: None }
    };
    let trials: Vec<Trial> = all().map(trial).collect();
    let (mut killers, mut mutants) = (Vec::new(), BTreeMap::new());
    for (((file, number, probe, change), trial), endings) in all().zip(&trials).zip(harness.run(&trials)?) {
        let failures: Vec<_> =
            trial.tests.iter().copied().zip(endings).filter(|(_, ending)| *ending != Ending::Passes).collect();
        let fate = match failures.first() {
            Some(&(test, ending)) => Fate::Killed { by: baselines[test].name.clone(), test: ending },
            None if change.is_harmless && !file.subject.has_variants => Fate::Equivalent {
                reason: "it only decides a tie, and both ways then give the same value".to_owned(),
                proof: None,
            },
            None => Fate::Survived { reached: witnesses[number].0, infected: Some(trial.tests.len() as u32) },
        };
        killers.push(Vec::from_iter(failures.into_iter().map(|(test, _)| test)));
        mutants.insert(number, file.record(probe, change, fate));
    }
    if request.has_hygiene {
        measured.mutation.hygiene = Some(hygiene::examine(&*harness, &files, &killers)?);
    }
    for file in &mut files {
        prove(file, &mut mutants, &mut measured.proofs)?;
    }
    measured.read.extend(mutants.values().filter_map(|it| it.edit.header.as_ref().map(PathBuf::from)));
    measured.mutation.mutants = mutants.into_values().collect();
    measured.mutation.is_partial =
        request.diff.is_some() || !request.functions.is_empty() || files.iter().any(|it| it.share < 1.0);
    Ok(harness)
}

/// Tries to prove the survivors that no test infects equivalent.
fn prove(
    file: &mut Armed,
    mutants: &mut BTreeMap<usize, Mutant>,
    proofs: &mut BTreeMap<String, String>,
) -> Result<(), Error> {
    let first = file.first;
    let own = mutants.range(first..first + file.schema.probes.len());
    let quiet: Vec<usize> = own
        .filter(|(_, it)| matches!(it.fate, Fate::Survived { infected: Some(0), .. }))
        .map(|(number, _)| number - first)
        .collect();
    if quiet.is_empty() || file.subject.has_variants {
        return Ok(());
    }
    let program = match file.schema.load(&|number| quiet.binary_search(&number).is_ok(), "") {
        Err(vouchsafe_c_front::Error::Unsupported(_)) => return Ok(()),
        loaded => loaded?,
    };
    let probes: Vec<_> = quiet.iter().map(|&number| (number, &file.schema.probes[number])).collect();
    for (number, silence) in prove_silent(&program, &probes, &|_| Vec::new(), PROOF_EFFORT) {
        let name = format!("{PROOFS}{:.12x}.smt2", Sha256::digest(&silence.script));
        let reason = "no run comes to it with values for which it makes a difference".to_owned();
        mutants.entry(first + number).and_modify(|it| it.fate = Fate::Equivalent { reason, proof: Some(name.clone()) });
        proofs.insert(name, silence.script);
    }
    Ok(())
}

//! Runs every test under the user's named faults, alone and together, and finds those that hide each other.

mod file;
mod locate;
mod variants;

use std::collections::BTreeSet;

use rayon::prelude::*;
use vouchsafe_c_front::optimised;
use vouchsafe_c_suite::Trial;
use vouchsafe_evidence::{Combination, Ending, FaultAnalysis, Interplay, NamedFault};

pub use self::file::Faults;
use self::locate::{Source, Splice};
use self::variants::Variants;
use crate::{Error, Harness, Measured, Stage, Subject};

struct Study<'a> {
    faults: &'a Faults,
    sources: &'a [Source<'a>],
    /// For each fault; empty for one in another file.
    splices: &'a [Vec<Splice>],
    variants: Variants<'a>,
}

pub(crate) fn analyse<'s>(
    subjects: &[Subject],
    stage: &'s dyn Stage,
    faults: &Faults,
    measured: &mut Measured,
) -> Result<Box<dyn Harness + 's>, Error> {
    let sources = subjects.iter().map(Source::read).collect::<Result<Vec<_>, _>>()?;
    let splices = faults.all.iter().map(|fault| locate::splices(fault, &sources)).collect::<Result<Vec<_>, _>>()?;
    let mut study = Study { faults, sources: &sources, splices: &splices, variants: Variants::new(&sources, &splices) };
    study.check_arming()?;
    let (singles, combinations) = study.plan();
    let sets = singles.iter().map(std::slice::from_ref).chain(combinations.iter().map(Vec::as_slice));
    let switches: Vec<Vec<u32>> =
        sets.map(|set| if study.collide(set) { Vec::new() } else { study.variants.add(set) }).collect();
    let texts: Vec<_> =
        (0..sources.len()).map(|index| study.variants.text(index, faults.armed_after.as_deref())).collect();
    let harness =
        stage.build(&texts, study.variants.count(), false).map_err(|error| study.blame(&singles).unwrap_or(error))?;

    let (baselines, passing) = (harness.baselines(), harness.passing());
    let trial = |active: Vec<u32>| {
        // Until it enters a function with a fault, a test does what it always does.
        let enters = |test: &usize| active.iter().any(|probe| baselines[*test].infected.binary_search(probe).is_ok());
        Trial {
            tests: passing.iter().copied().filter(enters).collect(),
            active,
            most_failures: usize::MAX,
            after: None,
        }
    };
    let trials: Vec<Trial> = switches.into_iter().map(trial).collect();
    let row = |(trial, endings): (&Trial, Vec<Ending>)| -> String {
        let ending = |test| {
            trial.tests.binary_search(test).ok().and_then(|at| endings.get(at).copied()).unwrap_or(Ending::Passes)
        };
        passing.iter().filter(|_| !trial.active.is_empty()).map(|test| ending(test).letter()).collect()
    };
    let mut rows: Vec<String> = trials.iter().zip(harness.run(&trials)?).map(row).collect();
    let together = rows.split_off(singles.len());
    let combination = |(set, endings): (&Vec<usize>, String)| {
        let members: Vec<usize> = set.iter().filter_map(|fault| singles.binary_search(fault).ok()).collect();
        let passes = |row: &String, test: usize| row.as_bytes()[test] == Ending::Passes.letter() as u8;
        let differ = |alone: bool| -> Vec<usize> {
            (0..endings.len())
                .filter(|&test| {
                    members.iter().all(|&it| passes(&rows[it], test)) == alone && passes(&endings, test) != alone
                })
                .collect()
        };
        let (masked, only_together) = (differ(false), differ(true));
        let interplay = study.interplay(
            set,
            !masked.is_empty(),
            (0..endings.len()).find(|&test| !passes(&endings, test)).map(|test| &baselines[passing[test]].name),
        )?;
        Ok(Combination { faults: members, masked, only_together, endings, interplay })
    };
    let combinations = combinations.par_iter().zip(together).map(combination).collect::<Result<_, Error>>()?;
    let faults_here = singles.iter().zip(rows).map(|(&fault, endings)| study.record(fault, endings)).collect();
    let tests = passing.iter().map(|&test| baselines[test].name.clone()).collect();
    measured.mutation.faults = Some(FaultAnalysis { tests, faults: faults_here, combinations });
    measured.read.extend(faults.files.iter().cloned());
    Ok(harness)
}

impl Study<'_> {
    /// The faults that run alone, in order, and the sets that run together.
    fn plan(&self) -> (Vec<usize>, Vec<Vec<usize>>) {
        let here: Vec<usize> = (0..self.splices.len()).filter(|&fault| !self.splices[fault].is_empty()).collect();
        if self.faults.combinations.is_empty() {
            let pairs = here
                .iter()
                .flat_map(|&one| here.iter().filter(move |&&other| one < other).map(move |&other| vec![one, other]));
            return (here.clone(), pairs.collect());
        }
        let chosen = || self.faults.combinations.iter().filter(|set| set.iter().all(|fault| here.contains(fault)));
        (
            Vec::from_iter(BTreeSet::from_iter(chosen().flatten().copied())),
            chosen().filter(|set| set.len() > 1).cloned().collect(),
        )
    }

    fn check_arming(&self) -> Result<(), Error> {
        let Some(start) = &self.faults.armed_after else { return Ok(()) };
        if !self.sources.iter().flat_map(|it| &it.functions).any(|it| it.function == *start) {
            return Err(Error::refused(
                self.faults.files[0].display(),
                format!("`armed_after`: no file with faults defines `{start}`"),
            ));
        }
        let has_statics = |splice: &Splice| self.sources[splice.home.0].functions[splice.home.1].has_statics;
        let fault = self.faults.all.iter().zip(self.splices).find(|(_, splices)| splices.iter().any(has_statics));
        fault.map_or(Ok(()), |(fault, _)| {
            Err(fault.refuse("its function has a static variable, which arming it would reset"))
        })
    }

    fn collide(&self, set: &[usize]) -> bool {
        let collide = |one: usize, other: usize| {
            self.splices[one].iter().any(|it| self.splices[other].iter().any(|splice| it.collides_with(splice)))
        };
        set.iter().any(|&one| set.iter().any(|&other| one < other && collide(one, other)))
    }

    /// The code of each file that these faults are in, with some of them.
    fn code(&self, set: &[usize], applied: &[usize]) -> Result<Vec<Vec<u8>>, vouchsafe_c_front::Error> {
        let files = BTreeSet::from_iter(set.iter().flat_map(|&fault| &self.splices[fault]).map(|splice| splice.home.0));
        let code = |index: usize| {
            let Source { subject, text, .. } = &self.sources[index];
            optimised(&subject.source, &subject.flags, &self.variants.applied(index, 0..text.len(), applied))
        };
        files.into_iter().map(code).collect()
    }

    /// The first fault that does not compile by itself.
    fn blame(&self, singles: &[usize]) -> Option<Error> {
        singles.iter().find_map(|&fault| {
            let (cause, Subject { source, home, .. }) =
                (self.code(&[fault], &[fault]).err()?, self.sources[self.splices[fault][0].home.0].subject);
            Some(
                self.faults.all[fault]
                    .refuse(cause.to_string().replace(&*source.to_string_lossy(), &home.to_string_lossy())),
            )
        })
    }

    /// `failing` is a test that fails under the whole set.
    fn interplay(&self, set: &[usize], masks: bool, failing: Option<&String>) -> Result<Interplay, Error> {
        let has_variants =
            set.iter().flat_map(|&fault| &self.splices[fault]).any(|it| self.sources[it.home.0].subject.has_variants);
        let stated = self.faults.cancellations.iter().find(|(members, ..)| members == set);
        Ok(match (stated, failing) {
            _ if self.collide(set) => Interplay::Incompatible,
            (Some((_, _, stated_at)), Some(test)) => {
                return Err(Error::refused(stated_at, format!("these faults do not cancel: {test} fails under them")));
            }
            _ if !masks => Interplay::Independent,
            (_, None) if !has_variants && self.code(set, set)? == self.code(set, &[])? => {
                Interplay::Cancel { stated: None }
            }
            (Some((_, reason, _)), None) => Interplay::Cancel { stated: Some(reason.clone()) },
            _ => Interplay::Masking,
        })
    }

    fn record(&self, fault: usize, endings: String) -> NamedFault {
        let splices = &self.splices[fault];
        let mut functions =
            Vec::from_iter(splices.iter().map(|it| self.sources[it.home.0].functions[it.home.1].function.clone()));
        functions.dedup();
        let diff = splices.iter().flat_map(|splice| self.sources[splice.home.0].diff(splice)).collect();
        NamedFault { name: self.faults.all[fault].name.clone(), functions, diff, endings }
    }
}

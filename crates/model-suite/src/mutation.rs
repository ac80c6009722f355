//! Mutants and named faults against a model's suite.

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use vouchsafe_c_suite::{Baseline, Trial, quoted_for_make};
use vouchsafe_evidence::{Ending, Mutation, Recipe, TestVerdict};
use vouchsafe_mutate::{Faults, Harness, Request, Stage, Subject};

use crate::bench::{Bench, Job, Setting, TEST_MILLISECONDS};
use crate::inputs::{Inputs, absolute};
use crate::{Error, read_evidence, recipe};

struct Suite {
    recipe: Recipe,
    /// Those of its sources that get faults.
    subjects: Vec<PathBuf>,
    tests: String,
    path: PathBuf,
    is_armed_late: bool,
}

struct Tests {
    bench: Bench,
    setting: Setting<'static>,
    baselines: Vec<Baseline>,
}

/// The model's named faults, each with the file of its patch.
pub fn patches(inputs: &Inputs, recipe: &Recipe) -> Result<Vec<(String, PathBuf)>, Error> {
    let beside = |name: &str| absolute(&inputs.path.with_file_name("").join(name));
    let sources = Vec::from_iter(recipe.sources.iter().map(|it| PathBuf::from(&it.path)));
    let patch = |name: &vouchsafe_model::Name, file: &str| {
        let refuse = |reason: String| inputs.refuse(name.span.problem(reason));
        let patch = (name.text.clone(), beside(file).map_err(|error| refuse(error.to_string()))?);
        let is_lost = Faults::of_patches(&inputs.path, std::slice::from_ref(&patch))?.require_among(&sources).is_err();
        if is_lost { Err(refuse(format!("no source's path ends in a path that {file} names"))) } else { Ok(patch) }
    };
    inputs.model.mutants.iter().map(|it| patch(&it.name, &it.patch)).collect()
}

fn foreign(error: Error) -> vouchsafe_mutate::Error {
    vouchsafe_mutate::Error::Refused { place: "mutate".to_owned(), reason: error.to_string() }
}

impl Suite {
    fn survey(&self, texts: &[Vec<u8>], probes: usize) -> Result<Tests, Error> {
        // An optimiser would make of a mutant with undefined behaviour whatever it likes.
        let mut flags = "-O0 -ftrivial-auto-var-init=pattern".to_owned();
        for (index, source) in self.subjects.iter().enumerate() {
            flags += &format!(
                " -Xclang -remap-file -Xclang {}",
                quoted_for_make(&format!("{};mutated-{index}.c", source.display()))?
            );
        }
        let bench = Bench::new(&self.recipe, flags)?;
        texts.iter().enumerate().try_for_each(|(index, text)| bench.add(&format!("mutated-{index}.c"), text))?;
        bench.build(&self.tests, &self.path)?;
        let setting =
            Setting { milliseconds: 4 * TEST_MILLISECONDS, guidance: None, probes, is_armed_late: self.is_armed_late };
        let mut listing = bench.run(&setting, &[Job::Names as u64])?;
        let names = Vec::from_iter(std::iter::from_fn(|| (!listing.is_over()).then(|| listing.text())).zip(0..));
        let batch = |tests: &[(String, u64)]| {
            let mut answer =
                bench.run(&setting, &Vec::from_iter(tests.iter().flat_map(|it| [Job::Survey as u64, it.1])))?;
            let baseline = |(name, _): &(String, u64)| {
                let (verdict, message) = (answer.verdict(), answer.text());
                Baseline::of(
                    name.clone(),
                    (verdict != Some(TestVerdict::Passes)).then_some(message),
                    &answer.bytes(),
                    probes,
                )
            };
            Ok(tests.iter().map(baseline).collect())
        };
        let baselines = names.par_chunks(32).map(batch).collect::<Result<Vec<Vec<_>>, Error>>()?.concat();
        Ok(Tests { bench, setting, baselines })
    }
}

impl Stage for Suite {
    fn build(
        &self,
        texts: &[Vec<u8>],
        probes: usize,
        _: bool,
    ) -> Result<Box<dyn Harness + '_>, vouchsafe_mutate::Error> {
        Ok(Box::new(self.survey(texts, probes).map_err(foreign)?))
    }
}

impl Tests {
    fn run_batch(&self, trials: &[Trial]) -> Result<Vec<Vec<Ending>>, Error> {
        let mut jobs = Vec::new();
        for Trial { active, tests, most_failures, .. } in trials {
            jobs.extend(
                [Job::Trial as u64, *most_failures as u64, active.len() as u64]
                    .into_iter()
                    .chain(active.iter().map(|&it| it.into())),
            );
            jobs.push(tests.len() as u64);
            // The clock is for a loop that passes no probe.
            jobs.extend(tests.iter().flat_map(|&test| {
                [test as u64, self.baselines[test].most_passages(), 1000 + self.baselines[test].microseconds / 20]
            }));
        }
        let mut answer = self.bench.run(&self.setting, &jobs)?;
        let ending = |verdict| match verdict {
            TestVerdict::Passes | TestVerdict::Inconclusive => Ending::Passes,
            TestVerdict::Fails => Ending::Fails,
            TestVerdict::Crashes => Ending::Crashes,
            TestVerdict::Hangs => Ending::Hangs,
        };
        Ok(trials.iter().map(|_| std::iter::from_fn(|| answer.verdict()).map(ending).collect()).collect())
    }
}

impl Harness for Tests {
    fn baselines(&self) -> &[Baseline] {
        &self.baselines
    }

    fn run(&self, trials: &[Trial]) -> Result<Vec<Vec<Ending>>, vouchsafe_mutate::Error> {
        Ok(trials
            .par_chunks(4)
            .with_max_len(1)
            .map(|it| self.run_batch(it))
            .collect::<Result<Vec<_>, _>>()
            .map_err(foreign)?
            .concat())
    }
}

/// Measures the suite in a folder as it is, and stores the result there.
pub fn mutate(dir: &Path, request: &Request) -> Result<Mutation, Error> {
    let (started, home) = (std::time::SystemTime::now(), absolute(dir)?);
    let (recipe, path) = (recipe::made_absolute(&read_evidence(dir)?.recipe, &home)?, home.join(recipe::TESTS));
    let mut paths = Vec::from_iter(recipe.sources.iter().map(|it| PathBuf::from(&it.path)));
    request.faults.iter().try_for_each(|faults| faults.require_among(&paths))?;
    paths.retain(|path| request.concerns(path) || request.faults.is_some());
    let subjects = Vec::from_iter(paths.iter().map(|it| Subject {
        source: it.clone(),
        home: it.clone(),
        flags: recipe.flags.clone(),
        has_variants: false,
    }));
    let tests = vouchsafe_intent::decode(&std::fs::read(&path).map_err(Error::at(&path))?).into_owned();
    let suite = Suite { recipe, subjects: paths, tests, path: path.clone(), is_armed_late: request.faults.is_some() };
    let mut measured = vouchsafe_mutate::measure(&subjects, &suite, request)?;
    measured.read.push(path);
    measured.mutation.command = Some("make check".to_owned());
    Ok(measured.store(dir, started)?)
}

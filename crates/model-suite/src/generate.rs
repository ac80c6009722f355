//! From a model and sources to a suite and its evidence.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use vouchsafe_c_suite::relative;
use vouchsafe_evidence::{MODEL_FORMAT, ModelEvidence, ModelObjective, ModelOrdering, TestOrigin, text_digest};
use vouchsafe_model::{Model, Move, Observer, Ordering, Plan, Thoroughness};

use crate::bench::{Bench, MEASURING};
use crate::code::{self, Code};
use crate::evidence::{self, Tally};
use crate::feedback::{Harvest, Lab};
use crate::inputs::{Inputs, absolute};
use crate::{Error, coverage, recipe, store, suite, write};

pub struct Options {
    pub model: PathBuf,
    pub sources: Vec<PathBuf>,
    pub flags: Vec<String>,
    pub out: PathBuf,
    /// About the seconds of one core that feedback may take.
    pub budget: f64,
    pub seed: u64,
    pub walks: usize,
}

fn plan(inputs: &Inputs) -> Result<(Plan, Observer<'_>), Error> {
    let (plan, mut observer) = (inputs.model.plan().map_err(|it| inputs.refuse(it))?, Observer::new(&inputs.model));
    for sequence in &plan.sequences {
        observer.study(&Vec::from_iter(sequence.steps.iter().cloned().map(Move::from)));
    }
    observer.study_faults(&plan);
    Ok((plan, observer))
}

fn ordering<'a>(model: &Model, scenarios: impl IntoIterator<Item = &'a vouchsafe_model::Scenario>) -> Ordering {
    Ordering::of(model.operations.len(), scenarios)
}

/// What can be said of a model without any code.
pub fn check(path: &Path, flags: &[String]) -> Result<(Vec<ModelObjective>, ModelOrdering), Error> {
    let inputs = Inputs::read(path, &[], flags)?;
    let (model, (plan, observer)) = (&inputs.model, plan(&inputs)?);
    let moves = plan.sequences.iter().map(|it| Vec::from_iter(it.steps.iter().cloned().map(Move::from)));
    let scenarios = Vec::from_iter(moves.filter_map(|moves| observer.scenario(&moves, Thoroughness::Full).ok()));
    Ok((
        evidence::objectives(model, &plan, None),
        evidence::ordering(model, &ordering(model, &scenarios), observer.blind_spots()),
    ))
}

/// `page` draws the evidence, and gives that with the name of its file. `say` is told what is being done.
pub fn generate(
    options: &Options,
    page: (&str, fn(&ModelEvidence) -> String),
    say: &dyn Fn(String),
) -> Result<ModelEvidence, Error> {
    say("Reading".to_owned());
    let inputs = Inputs::read(&options.model, &options.sources, &options.flags)?;
    let (model, (recipe, headers)) = (&inputs.model, recipe::derive(&inputs, &options.sources)?);
    let patches = crate::mutation::patches(&inputs, &recipe)?;
    let names = recipe::files(&recipe)?.into_iter().map(|it| it.0).chain([recipe::TESTS, page.0].map(str::to_owned));
    let dir = store::claim(&options.out, &Vec::from_iter(names))?.0.path;
    let mut rests_on = BTreeMap::new();
    for path in headers.into_iter().chain([absolute(&options.model)?]) {
        rests_on.insert(relative(&path, &dir)?, text_digest(&std::fs::read(&path).map_err(Error::at(&path))?));
    }

    let (programs, bench) = (code::load(&recipe)?, Bench::new(&recipe, MEASURING.to_owned())?);
    bench.build(&write::operations(model, &options.model), &options.model)?;
    say("Planning".to_owned());
    let (code, planned) =
        rayon::join(|| Code::new(&recipe, programs, &bench, model.operations.len()), || plan(&inputs));
    let (code, (plan, observer)) = (code?, planned?);
    if plan.sequences.is_empty() {
        return Err(Error::refused(&options.model, "no operation can be called from its initial state"));
    }
    say("Running the plan".to_owned());
    let Harvest { mut tests, runs, is_cut_short } =
        Lab { inputs: &inputs, bench: &bench, code: &code, plan: &plan, observer: &observer }.harvest(options, say)?;

    say("Compiling and running".to_owned());
    let ordering = ordering(model, tests.iter().filter(|it| it.origin == TestOrigin::Plan).map(|it| &it.scenario));
    suite::arrange(&mut tests, &ordering.groups.concat());
    let model_path = relative(&options.model, &dir)?;
    let (text, measured) = loop {
        let text = write::tests(model, &model_path, &tests);
        bench.build(&text, &options.model)?;
        let (measured, count) = (coverage::measure(&bench, &code, tests.len())?, tests.len());
        // What only seemed a failure to the search, such as a slow run, is no finding.
        let mut verdicts = measured.iter().map(|it| it.verdict);
        tests.retain(|test| verdicts.next().is_some_and(|it| it.is_failure()) || test.origin != TestOrigin::Finding);
        if tests.len() == count {
            break (text, measured);
        }
    };

    say("Proving".to_owned());
    let (recipe, tally) =
        (recipe::seen_from(&recipe, &dir)?, Tally { model, code: &code, tests: &tests, measured: &measured });
    let (paths, mut files) =
        (Vec::from_iter(recipe.sources.iter().map(|it| it.path.clone())), BTreeMap::from_iter(recipe::files(&recipe)?));
    let mut evidence = ModelEvidence {
        format: MODEL_FORMAT,
        tool: concat!("vouchsafe ", env!("CARGO_PKG_VERSION")).to_owned(),
        model: model_path,
        rests_on,
        written: BTreeMap::new(),
        mutants: patches
            .into_iter()
            .map(|(name, path)| Ok((name, relative(&path, &dir)?)))
            .collect::<Result<_, Error>>()?,
        runs,
        is_cut_short,
        operations: tally.operations(&ordering),
        objectives: evidence::objectives(model, &plan, Some(&tests)),
        ordering: evidence::ordering(model, &ordering, observer.blind_spots()),
        tests: tally.tests(&paths),
        files: paths.iter().enumerate().map(|(index, path)| tally.file(index, path.clone(), &mut files)).collect(),
        recipe,
    };
    if let Some(name) = vouchsafe_evidence::changed_file(&evidence.rests_on, &dir) {
        return Err(Error::refused(&dir.join(name), "it was changed during the run; run it again"));
    }
    files.extend([(recipe::TESTS.to_owned(), text), (page.0.to_owned(), page.1(&evidence))]);
    store::write(&options.out, files, &mut evidence).map(|()| evidence)
}

//! Runs the saved inputs of a suite's tests through the source as it is now.

use std::collections::BTreeMap;

use vouchsafe_c_write::Writer;
use vouchsafe_exec::{Image, Machine};
use vouchsafe_ir::FunctionId;

use crate::candidates::{Candidate, candidates};
use crate::jobs::{self, Saved};
use crate::memo::TestMemo;
use crate::{Isolate, Settings};

/// By name, the tests whose inputs still make a clean run, with what it now does.
pub(crate) fn replay<'p>(
    (image, twin): (&'p Image<'p>, Option<&'p Image<'p>>),
    writer: &Writer<'p>,
    tests: &BTreeMap<&str, (FunctionId, &TestMemo)>,
    saved: &Saved,
    settings: Settings,
) -> BTreeMap<String, Candidate> {
    let is_stubbed = |function: &FunctionId| {
        let call = format!("{}#", image.program.functions[*function].name);
        let switch = format!("{}!stubbed=1", image.program.functions[*function].name);
        let mut words = tests.values().flat_map(|(_, test)| test.input.0.split(' '));
        settings.isolate == Isolate::Always || words.any(|word| word == switch || word.starts_with(&call))
    };
    let stubbed: Vec<FunctionId> = saved.keys().copied().filter(is_stubbed).collect();
    let stand_ins = jobs::stand_ins(&mut jobs::direct(image, &stubbed, settings.seed, saved));

    let mut groups: BTreeMap<(FunctionId, bool), Vec<(&str, &TestMemo)>> = BTreeMap::new();
    for (name, &(function, test)) in tests {
        groups.entry((function, test.input.is_through_api())).or_default().push((name, test));
    }
    let mut replays = BTreeMap::new();
    for ((function, is_through_api), tests) in groups {
        let mut machine = Machine::new(image, function);
        machine.inputs.is_through_api = is_through_api;
        if !is_through_api {
            machine.allow_all(stand_ins.clone(), settings.isolate == Isolate::Always);
        }
        let inputs: Vec<_> = tests.iter().map(|(_, test)| machine.restore(&test.input.0)).collect();
        for ((name, memo), candidate) in
            tests.into_iter().zip(candidates(writer, &mut machine, twin, &inputs, inputs.len()))
        {
            let Some(mut candidate) = candidate else { continue };
            (candidate.observed.name, candidate.observed.is_new) = (name.to_owned(), false);
            candidate.observed.purpose.clone_from(&memo.purpose);
            candidate.keep(memo.kept.clone());
            replays.insert(name.to_owned(), candidate);
        }
    }
    replays
}

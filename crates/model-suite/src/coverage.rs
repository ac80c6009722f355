//! Runs the written tests, and works out what each covers. Nothing else counts as covered.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use vouchsafe_evidence::TestVerdict;
use vouchsafe_ir::{Counts, FunctionId, Mark, UNKNOWN_UNFINISHED};

use crate::Error;
use crate::bench::{Answer, Bench, END, Job, Setting, TEST_MILLISECONDS};
use crate::code::{Code, sets_jump};

/// What one function has done.
pub struct Trace {
    pub source: usize,
    pub function: FunctionId,
    pub lines: BTreeSet<u32>,
    pub marks: BTreeSet<Mark>,
}

pub struct Measured {
    pub verdict: TestVerdict,
    /// Unless it passes.
    pub message: String,
    /// How many calls a sweep has failed.
    pub turns: u32,
    /// Of its operation alone, and of all of it. Empty unless it passes.
    pub operation: Vec<Arc<Trace>>,
    pub whole: Vec<Arc<Trace>>,
}

/// Most tests take the same ways through most functions: the key is which counters and marks are positive.
type Traces = Mutex<FxHashMap<(usize, FunctionId, Vec<bool>), Arc<Trace>>>;

fn counters(code: &Code, answer: &mut Answer) -> Vec<u64> {
    let mut counters =
        vec![0; code.sources.iter().flat_map(|it| it.places.values()).map(|it| it.end).max().unwrap_or(0)];
    while let Some(index) = Some(answer.word()).filter(|&it| it != END) {
        let count = answer.word();
        counters.get_mut(index as usize).into_iter().for_each(|it| *it = count);
    }
    counters
}

fn traces(code: &Code, counters: &[u64], known: &Traces, may_jump: bool) -> Vec<Arc<Trace>> {
    let mut all = Vec::new();
    for (index, source) in code.sources.iter().enumerate() {
        for (&function, place) in
            source.places.iter().filter(|(_, place)| counters[(*place).clone()].iter().any(|&it| it > 0))
        {
            let (program, counts) = (
                &source.program,
                Counts {
                    counters: &counters[place.clone()],
                    unfinished: if may_jump { UNKNOWN_UNFINISHED } else { 0 },
                },
            );
            let own = &source.branches[source.branches.partition_point(|it| it.1 < function)..];
            let marks = own
                .iter()
                .take_while(|it| it.1 == function)
                .map(|it| counts.bounds(program.decisions.count_of(it.0)).0 > 0);
            let key =
                (index, function, counts.counters.iter().map(|&it| it > 0).chain(marks).chain([may_jump]).collect());
            let cached = known.lock().expect("no thread panics").get(&key).cloned();
            all.push(cached.unwrap_or_else(|| {
                let (executed, marks) = program.functions[function]
                    .body
                    .as_ref()
                    .map(|body| counts.flow(program, body))
                    .unwrap_or_default();
                let run = program.functions[function]
                    .statements
                    .iter()
                    .filter(|it| it.insts.iter().any(|pc| executed.contains(pc)));
                let trace = Arc::new(Trace { source: index, function, lines: run.map(|it| it.line).collect(), marks });
                known.lock().expect("no thread panics").insert(key, trace.clone());
                trace
            }));
        }
    }
    all
}

/// The bench is built with so many tests.
pub fn measure(bench: &Bench, code: &Code, tests: usize) -> Result<Vec<Measured>, Error> {
    // After a `longjmp`, no count that is a difference can be trusted. The first counter is that of a function's calls.
    let jump_setters = Vec::from_iter(
        code.sources
            .iter()
            .flat_map(|it| it.places.iter().filter(|(id, _)| sets_jump(&it.program, **id)))
            .map(|(_, place)| place.start),
    );
    let known = Traces::default();
    let batch = |tests: &[u64]| {
        let jobs = Vec::from_iter(tests.iter().flat_map(|&test| [Job::Measure as u64, test]));
        let mut answer = bench.run(&Setting { milliseconds: TEST_MILLISECONDS, ..Setting::default() }, &jobs)?;
        let one = |_| {
            let (verdict, message, turn) =
                (answer.verdict().unwrap_or(TestVerdict::Crashes), answer.text(), answer.word() as u32);
            let both = [(); 2].map(|()| counters(code, &mut answer));
            let may_jump = code.rig_sets_jump || jump_setters.iter().any(|&it| both[1][it] > 0);
            let [operation, whole] =
                both.map(
                    |it| if verdict == TestVerdict::Passes { traces(code, &it, &known, may_jump) } else { Vec::new() },
                );
            Measured { verdict, message, turns: turn - 1, operation, whole }
        };
        Ok(tests.iter().map(one).collect())
    };
    let batches = Vec::from_iter(0..tests as u64).par_chunks(32).map(batch).collect::<Result<Vec<Vec<_>>, Error>>()?;
    Ok(batches.into_iter().flatten().collect())
}

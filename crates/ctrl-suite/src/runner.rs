//! Runs written tests as `main` does, and sees what each shows.

use std::collections::{BTreeMap, BTreeSet};

use vouchsafe_ctrl_exec::{Change, Executed, Flow, Image, Machine, Rules, Stop, Value};
use vouchsafe_ctrl_front::{FunctionId, Node, NodeId};
use vouchsafe_evidence::Ending;
use vouchsafe_goals::Fact;

use crate::Unit;
use crate::isolate::OWN_FILE;
use crate::outline::{body, outlined};
use crate::probes::Aim;
use crate::test_file::{TEST_PREFIX, function_of};
use crate::unit::script_file;

/// What one test may take. It is about a second.
const MOST_WORK: u64 = 100_000_000;

#[derive(Default)]
pub struct TestRun {
    /// Why it does not pass, with its line in the script if that is known.
    pub failure: Option<(Option<u32>, String)>,
    /// The line of the copy at which it ended with one of the interpreter's own errors.
    pub fault_line: Option<u32>,
    pub facts: Vec<Fact>,
    /// The statements and the calls that it ran of each function of the file.
    pub executed: BTreeMap<FunctionId, BTreeSet<NodeId>>,
    pub rules: Rules,
    /// The functions that it mocks although their code is there.
    pub mocked: Vec<String>,
    pub work: u64,
}

pub struct Runner<'p> {
    unit: &'p Unit,
    machine: Machine<'p>,
    /// The function of each statement and call of the file.
    owners: BTreeMap<NodeId, FunctionId>,
}

fn call(machine: &mut Machine, name: &str, arguments: Vec<Value>) -> Flow<Value> {
    let function =
        function_of(machine.program, name).ok_or_else(|| Stop::Refused(format!("no function is named `{name}`")))?;
    machine.run(function, arguments)
}

fn prepare(machine: &mut Machine, test: &str) -> Flow<Value> {
    machine
        .initialise()
        .and_then(|()| call(machine, "resetVariables", Vec::new()))
        .and_then(|_| call(machine, "beginTest", vec![Value::string(test)]))
}

impl<'p> Runner<'p> {
    /// The image is of the unit with a script.
    pub fn new(unit: &'p Unit, image: &'p Image<'p>) -> Self {
        let nodes = |id: FunctionId| {
            body(&unit.program.functions[id], unit.has_prologue(id))
                .iter()
                .flat_map(|it| Node::Stmt(it).all())
                .map(move |it| (it.id(), id))
        };
        Self { unit, machine: Machine::new(image, MOST_WORK), owners: unit.functions().flat_map(nodes).collect() }
    }

    pub fn run(&mut self, test: &str) -> TestRun {
        let Self { unit, machine, owners } = self;
        machine.trace.clear();
        let prepared = prepare(machine, test);
        machine.trace.clear();
        machine.vectors.clear();
        machine.world.assertions.clear();
        (machine.rules, machine.executed, machine.has_boundaries) = (Rules::default(), Some(Executed::default()), true);
        let outcome = prepared.and_then(|_| call(machine, &format!("{TEST_PREFIX}{test}"), Vec::new()));
        let mut run = TestRun {
            facts: unit.outline.facts(machine),
            rules: machine.rules,
            work: machine.trace.work,
            ..TestRun::default()
        };

        let executed = machine.executed.as_ref();
        for id in executed.iter().flat_map(|it| &it.functions).filter(|it| unit.owns(**it)) {
            let (function, nodes) = (&unit.program.functions[*id], &executed.map(|it| &it.nodes));
            let was_real = body(function, unit.has_prologue(*id))
                .first()
                .is_none_or(|first| nodes.is_some_and(|it| it.contains(&first.id)));
            if was_real {
                let probes = unit.outline.probes[id.as_u32() as usize].iter().zip(0..);
                run.facts.extend(
                    probes
                        .filter(|it| !matches!(it.0.aim, Aim::Mutant(..)) && it.0.is_reached(machine))
                        .map(|it| Fact::Probe(outlined(*id), it.1)),
                );
                run.executed.entry(*id).or_default();
            }
        }
        for node in executed.iter().flat_map(|it| &it.nodes) {
            owners
                .get(node)
                .into_iter()
                .for_each(|&function| _ = run.executed.entry(function).or_default().insert(*node));
        }
        run.facts.sort_unstable();
        let list = machine.program.symbols.get("mockedFunctions").and_then(|it| machine.program.variable(it, OWN_FILE));
        let position = machine.position;
        if let Some(Ok(Value::List(names))) = list.map(|it| machine.global_value(it)) {
            run.mocked = names.items.iter().map(|it| machine.shown(it)).collect();
        }
        machine.position = position;

        let (script, (file, line)) = (script_file(machine.program), machine.line());
        let failed = machine
            .world
            .assertions
            .iter()
            .find_map(|it| Some(((it.place.0 == script).then_some(it.place.1), it.failure.clone()?)));
        if let Err(stop) = &outcome {
            run.fault_line = matches!(**stop, Stop::Thrown(_, Some(_)))
                .then_some(line)
                .filter(|_| position.0.is_some_and(|it| unit.owns(it)));
            let place = run.fault_line.map_or(String::new(), |line| format!("at line {line} of the source, "));
            run.failure = Some(((file == script).then_some(line), place + &machine.reason(stop)));
        }
        run.failure = failed.or(run.failure);
        run
    }
}

/// How a test ends under a mutant. `work` is what it takes without.
pub fn ending_under(image: &Image, test: &str, mutant: (NodeId, Change), work: u64) -> Ending {
    let mut machine = Machine::new(image, MOST_WORK);
    let prepared = prepare(&mut machine, test);
    (machine.mutant, machine.most_work) = (Some(mutant), machine.trace.work + 20 * work + MOST_WORK / 100);
    let outcome = prepared.and_then(|_| call(&mut machine, &format!("{TEST_PREFIX}{test}"), Vec::new()));
    match outcome.map_err(|it| *it) {
        _ if machine.world.assertions.iter().any(|it| it.failure.is_some()) => Ending::Fails,
        Ok(_) => Ending::Passes,
        Err(Stop::OutOfWork) => Ending::Hangs,
        Err(_) => Ending::Crashes,
    }
}

//! The sources under test: where their counters are, what there is to cover, and what the operations can call.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::Path;

use rayon::prelude::*;
use vouchsafe_c_suite::Profile;
use vouchsafe_evidence::Recipe;
use vouchsafe_ir::{Constant, FunctionId, Mark, Program};

use crate::bench::{Bench, Job, Setting};
use crate::script::Sum;
use crate::{Error, recipe};

pub struct Source {
    pub path: String,
    pub program: Program,
    /// The counters of each function that has code. Those that faults strike are no part of the measure.
    pub places: BTreeMap<FunctionId, Range<usize>>,
    pub struck: BTreeSet<FunctionId>,
    /// Its branch outcomes in source order, each with its function and its goal.
    pub branches: Vec<(Mark, FunctionId, Option<usize>)>,
    /// The functions that some operation may come to call.
    pub inside: BTreeSet<FunctionId>,
}

pub struct Code {
    pub sources: Vec<Source>,
    /// What the search is after: each counter, and each branch outcome that has none of its own.
    pub goals: Vec<Sum>,
    /// For each operation, the functions of the sources that its C calls.
    pub interfaces: Vec<Vec<String>>,
    /// Whether the model's own C may call `setjmp`.
    pub rig_sets_jump: bool,
}

pub fn load(recipe: &Recipe) -> Result<Vec<Program>, Error> {
    recipe
        .sources
        .par_iter()
        .map(|it| Ok(vouchsafe_c_front::load(Path::new(&it.path), &recipe.flags)?.program))
        .collect()
}

pub fn sets_jump(program: &Program, function: FunctionId) -> bool {
    program.functions[function].mentions.iter().any(|&callee| program.functions[callee].returns_twice)
}

/// The functions whose addresses a program's variables start with.
fn in_tables(program: &Program) -> impl Iterator<Item = FunctionId> {
    let addresses = program.globals.values().flat_map(|it| &it.addresses);
    addresses.filter_map(|it| if let Constant::Function(function) = it.1 { Some(function) } else { None })
}

/// The names of what these functions may come to call in other files.
fn calls_out(program: &Program, from: impl IntoIterator<Item = FunctionId>) -> BTreeSet<&str> {
    let reached = from.into_iter().flat_map(|it| program.reachable_from(it)).map(|it| &program.functions[it]);
    reached.filter(|it| it.body.is_none()).map(|it| &it.name[..]).collect()
}

impl Code {
    /// The bench is built with the model's operations.
    pub fn new(recipe: &Recipe, programs: Vec<Program>, bench: &Bench, operations: usize) -> Result<Self, Error> {
        let raw = bench.run(&Setting::default(), &[Job::Profile as u64])?.bytes();
        let (mut sources, mut goals) = (Vec::new(), BTreeMap::<Sum, usize>::new());
        let mut goal = |sum: Sum| {
            let next = goals.len();
            *goals.entry(sum).or_insert(next)
        };
        for (index, (unit, program)) in recipe.sources.iter().zip(programs).enumerate() {
            let is_struck = |name: &str| unit.woven.iter().any(|it| it.split([':', '*']).nth(1) == Some(name));
            let struck =
                BTreeSet::from_iter(program.own_functions().filter(|(_, it)| is_struck(&it.name)).map(|(id, _)| id));
            let mut places = Profile::parse(raw.clone(), &program, &recipe::object_name(index, unit))?.places();
            places.retain(|id, place| {
                program.own_functions().any(|(own, it)| {
                    own == *id && it.body.as_ref().is_some_and(|it| it.counters as usize == place.len())
                }) && !struck.contains(id)
            });
            places.values().flat_map(Range::clone).for_each(|counter| _ = goal(vec![(counter, 1)]));
            let mut branches = Vec::from_iter(program.decisions.outcomes().filter(|it| !struck.contains(&it.1)).map(
                |(mark, function)| {
                    let sum = |place: &Range<usize>| {
                        program.decisions.count_of(mark).iter().map(|it| (place.start + it.0 as usize, it.1)).collect()
                    };
                    (mark, function, places.get(&function).map(|place| goal(sum(place))))
                },
            ));
            branches.sort_by_key(|it| {
                (it.1, program.decisions.source_of(it.0).line, program.decisions.source_of(it.0).column)
            });
            sources.push(Source {
                path: unit.path.clone(),
                program,
                places,
                struck,
                branches,
                inside: BTreeSet::new(),
            });
        }
        let mut goals = Vec::from_iter(goals);
        goals.sort_by_key(|it| it.1);
        let mut code = Self {
            sources,
            goals: goals.into_iter().map(|it| it.0).collect(),
            interfaces: vec![Vec::new(); operations],
            rig_sets_jump: true,
        };
        match vouchsafe_c_front::load(&bench.path(recipe::TESTS), &recipe.flags) {
            Ok(driver) => code.follow_calls(&driver.program),
            // Then nothing is known to be outside.
            Err(_) => code.sources.iter_mut().for_each(|it| it.inside = it.program.functions.keys().collect()),
        }
        Ok(code)
    }

    fn follow_calls(&mut self, driver: &Program) {
        self.rig_sets_jump = driver.functions.keys().any(|it| sets_jump(driver, it));
        let defined = BTreeSet::from_iter(
            self.sources
                .iter()
                .flat_map(|it| it.program.own_functions())
                .filter(|(_, it)| !it.is_static)
                .map(|(_, it)| it.name.clone()),
        );
        let mut entries = Vec::new();
        for (index, interface) in self.interfaces.iter_mut().enumerate() {
            let own =
                driver.functions.iter().find(|(_, it)| it.name == format!("vs_operation_{index}")).map(|(id, _)| id);
            entries.extend(own);
            interface.extend(calls_out(driver, own).into_iter().filter(|it| defined.contains(*it)).map(str::to_owned));
        }
        entries.extend(
            in_tables(driver)
                .chain(driver.addresses_taken())
                .filter(|&it| !driver.functions[it].name.starts_with("vs_")),
        );
        let mut names = BTreeSet::from_iter(calls_out(driver, entries).into_iter().map(str::to_owned));
        loop {
            let known = names.len();
            for Source { program, inside, .. } in &mut self.sources {
                // A function whose address is taken anywhere may have been stored for an operation to call.
                let called = program
                    .functions
                    .iter()
                    .filter(|(_, it)| !it.is_static && names.contains(&it.name))
                    .map(|(id, _)| id);
                let roots = Vec::from_iter(called.chain(in_tables(program)).chain(program.addresses_taken()));
                inside.extend(roots.iter().flat_map(|&it| program.reachable_from(it)));
                names.extend(calls_out(program, roots).into_iter().map(str::to_owned));
            }
            if names.len() == known {
                return;
            }
        }
    }
}

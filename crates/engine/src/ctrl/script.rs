//! `ctrl run`: a script's `main` in the interpreter.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use vouchsafe_ctrl_exec::{Image, Machine, Stop, Value, supplied_library};
use vouchsafe_ctrl_front::{Base, Program, decode, library_root};

use super::import::installation;
use super::suite::{Suite, is_suite};
use crate::schedule::WORK_PER_SECOND;
use crate::{Error, threads};

#[derive(Default)]
pub struct Ran {
    /// Whether each test that has made an assertion has passed.
    pub tests: BTreeMap<String, bool>,
    /// Each with its place.
    pub failures: Vec<String>,
    /// Why it has ended early, with the place.
    pub error: Option<String>,
    /// What it has passed to `exit`.
    pub status: i32,
}

/// A suite's script gets a fresh copy of the source, if that is there. A suite's folder stands for its tests.
fn program(path: &Path, roots: &[PathBuf]) -> Result<Program, Error> {
    let root = library_root(path);
    if let Some(dir) = [Some(path), root.parent()].into_iter().flatten().find(|it| is_suite(it)) {
        let suite = Suite::open(dir)?;
        if dir == path {
            return suite.program(&suite.unit()?);
        } else if suite.source().exists() {
            return Ok(suite
                .unit()?
                .with_script(path, &decode(&std::fs::read(path).map_err(Error::unreadable(path))?))?);
        }
    }
    Ok(vouchsafe_ctrl_front::load(path, &[&[root], roots].concat(), &supplied_library)?)
}

/// `seconds` limits the work, which is counted and not timed.
pub fn run(
    path: &Path,
    roots: &[PathBuf],
    arguments: &[String],
    seconds: f64,
    log: &(dyn Fn(&str) + Sync),
) -> Result<Ran, Error> {
    threads(1)?.install(|| {
        let program = program(path, roots)?;
        let script = program.files.iter().find(|it| it.1.path == path).or(program.files.last()).map(|it| it.0);
        let main = program
            .functions
            .iter()
            .find(|(_, it)| Some(it.file) == script && it.class.is_none() && program.name(it.name) == "main");
        let (main, definition) = main.ok_or_else(|| Error::refused(path, "it has no function `main`"))?;
        let image = Image::new(&program, installation(path)?.turned());
        let mut machine = Machine::new(&image, (seconds * WORK_PER_SECOND) as u64);
        machine.world.log = Some(log);
        let mut values = Vec::from_iter(arguments.iter().map(Value::string));
        if definition.parameters.len() == 1 && definition.locals[0].ty.is_list() {
            values = vec![Value::list(Base::String, values)];
        }
        values.resize(
            values.len().max(definition.parameters.iter().take_while(|it| it.default.is_none()).count()),
            Value::Nothing,
        );
        let outcome = machine.initialise().and_then(|()| machine.run(main, values));
        let (mut ran, place) =
            (Ran::default(), |(file, line)| format!("{}:{line}", program.files[file].path.display()));
        for assertion in &machine.world.assertions {
            *ran.tests.entry(assertion.test.clone()).or_insert(true) &= assertion.failure.is_none();
            ran.failures.extend(
                assertion.failure.as_ref().map(|it| format!("{}: {}: {it}", place(assertion.place), assertion.test)),
            );
        }
        match outcome.map_err(|it| *it) {
            Ok(_) => {}
            Err(Stop::Exit(status)) => ran.status = status,
            Err(stop) => ran.error = Some(format!("{}: {}", place(machine.line()), machine.reason(&stop))),
        }
        Ok(ran)
    })
}

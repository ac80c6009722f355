//! A run of a search as the body of a test.

mod arrange;
mod checks;
mod sameness;

use std::collections::{BTreeMap, BTreeSet};

use vouchsafe_ctrl_exec::{Flow, Machine, Setup, Stop, Value};
use vouchsafe_ctrl_front::{FunctionId, Type};

use crate::literal::expected;

/// A test lists this many calls with their arguments.
const LISTED_CALLS: usize = 40;
/// A longer argument gets a variable.
const LONGEST_INLINE: usize = 24;
const WIDTH: usize = 110;

#[derive(Default)]
pub struct Script {
    arrangement: Vec<String>,
    mocks: Vec<String>,
    action: Vec<String>,
    checks: Vec<String>,
    /// The calls and the values that it holds the code to.
    pub(crate) observations: Vec<String>,
    /// It sets a variable, or makes an object without its constructor.
    pub constructs_state: bool,
}

struct Writer<'a> {
    setup: &'a Setup,
    script: Script,
    taken: BTreeSet<String>,
}

impl Script {
    /// `outcome` is that of the machine's run with inputs. `None` if a value cannot be written down.
    pub(crate) fn of(machine: &mut Machine, function: FunctionId, outcome: &Flow<()>) -> Option<Self> {
        machine.most_work = u64::MAX;
        let setup = std::mem::take(&mut machine.drawing.as_mut()?.setup);
        let mut writer = Writer {
            setup: &setup,
            script: Script::default(),
            taken: ["result", "thrown", "failed", "testId", "ANY", "STOPPED"].map(String::from).into(),
        };
        writer.taken.extend(
            setup.variables.iter().map(|it| machine.program.name(machine.program.variables[it.0].name).to_owned()),
        );
        machine.quietly(|machine| writer.write(machine, function, outcome)).map(|()| writer.script)
    }

    /// With its braces.
    pub fn body(&self) -> String {
        let parts = [[&self.arrangement[..], &self.mocks].concat(), self.action.clone(), self.checks.clone()];
        let parts = parts
            .iter()
            .filter(|it| !it.is_empty())
            .map(|lines| lines.iter().map(|it| wrapped(it)).collect::<String>());
        format!("{{\n{}}}\n", Vec::from_iter(parts).join("\n"))
    }
}

/// An indented statement, broken after commas where it is too long.
fn wrapped(statement: &str) -> String {
    let (mut text, mut start, mut is_quoted, mut is_escaped) = ("  ".to_owned(), 0, false, false);
    let ends_piece = |char: char| {
        is_quoted ^= char == '"' && !is_escaped;
        is_escaped = char == '\\' && !is_escaped;
        char == ',' && !is_quoted
    };
    for piece in statement.split_inclusive(ends_piece) {
        if text.len() - start + piece.len() > WIDTH && piece.starts_with(' ') && text.len() > 2 {
            start = text.len() + 1;
            text += "\n     ";
        }
        text += piece;
    }
    text + "\n"
}

impl Writer<'_> {
    fn write(&mut self, machine: &mut Machine, id: FunctionId, outcome: &Flow<()>) -> Option<()> {
        let (program, setup) = (machine.program, self.setup);
        let function = &program.functions[id];
        let variable = |id| program.full_name(program.variables[id].class, program.variables[id].name);
        for (id, initial, given) in &setup.variables {
            self.assign(machine, &variable(*id), initial, given)?;
        }
        // What the function may change: each with its name, its type, and its value before if only a change is of interest.
        let (mut arguments, mut watched) = (Vec::new(), Vec::new());
        for (index, ((parameter, local), value)) in
            function.parameters.iter().zip(&function.locals).zip(&setup.arguments).enumerate()
        {
            let is_written = parameter.is_reference && !local.is_const;
            let inline = matches!(value, Value::Word(..) | Value::Text(..))
                .then(|| expected(machine, value))
                .flatten()
                .filter(|it| !is_written && it.len() <= LONGEST_INLINE);
            let argument = inline.or_else(|| self.declare(machine, program.name(local.name), local.ty, value))?;
            let has_parts = matches!(value, Value::Object(..) | Value::Pointer(..));
            watched.extend(
                (is_written || matches!(value, Value::Pointer(..)))
                    .then(|| (argument.clone(), local.ty, has_parts.then_some(value), index)),
            );
            arguments.push(argument);
        }
        let (mut callee, mut result) =
            (program.function_name(id), function.returns_value().then(|| function.result.unwrap_or(Type::MIXED)));
        if let Some(this) = &setup.this {
            let ty = machine.type_of(this);
            if program.is_constructor(id) {
                (callee, result) = (program.type_name(ty), Some(ty));
            } else {
                let object = self.declare(machine, "object", ty, this)?;
                callee = format!("{object}.{}", program.name(function.name));
                watched.push((object, ty, Some(this), arguments.len()));
            }
        }
        self.script
            .mocks
            .extend(setup.mocked.iter().map(|&it| format!("mockFunction(\"{}\");", program.function_name(it))));
        let mut counts = BTreeMap::new();
        for (index, call) in setup.calls.iter().enumerate() {
            let number =
                *counts.entry(&machine.image.mocks.get(&call.mock)?.name).and_modify(|it| *it += 1).or_insert(1);
            self.mock(machine, call, number, index < LISTED_CALLS)?;
        }

        let call = format!("{callee}({});", arguments.join(", "));
        match (outcome.as_ref().map_err(|it| &**it), result) {
            (Err(Stop::Thrown(Value::List(errors), None)), _) => {
                self.script.action = vec![
                    "dyn_errClass thrown;".to_owned(),
                    format!("try {{ {call} }} catch {{ thrown = getLastException(); }}"),
                ];
                let code = if let Some(Value::Error(last)) = errors.items.last() { last.code.word } else { 0 };
                self.assert("dynlen(thrown)", &errors.items.len().to_string());
                self.assert(
                    "getErrorCode(thrown)",
                    &if setup.calls.last().is_some_and(|it| it.ends) {
                        "STOPPED".to_owned()
                    } else {
                        (code as i32).to_string()
                    },
                );
            }
            (Err(_), _) => {
                self.script.action = vec![call];
                return Some(());
            }
            (Ok(()), Some(ty)) => {
                self.script.action = vec![format!("{} result = {call}", program.type_name(ty))];
                let (old, new) = if program.is_constructor(id) {
                    (setup.this.as_ref(), setup.after.last()?)
                } else {
                    (None, &setup.result)
                };
                self.check(machine, ("result", ty), old, new, 0);
            }
            (Ok(()), None) => self.script.action = vec![call],
        }
        for (name, ty, old, index) in watched {
            self.check(machine, (&name, ty), old, setup.after.get(index)?, 0);
        }
        for (id, _, given) in &setup.variables {
            let now = machine.global_value(*id).ok()?;
            self.check(machine, (&variable(*id), program.variables[*id].ty), Some(given), &now, 0);
        }
        self.script.checks.push(format!("assertCalls({});", setup.calls.len()));
        self.script.observations.extend(self.script.checks.iter().cloned());
        Some(())
    }
}

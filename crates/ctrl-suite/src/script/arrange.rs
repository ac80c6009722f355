//! The statements that set up a test's inputs and its mocks.

use vouchsafe_ctrl_exec::{Machine, MockCall, Value};
use vouchsafe_ctrl_front::{Base, Constant, Symbol, Type};

use super::Writer;
use super::sameness::is_unchanged;
use crate::isolate::blank_function;
use crate::literal::{expected, literal, quoted};

/// The name of an argument, if that is a constant of WinCC OA with this value.
fn constant(machine: &Machine, value: &Value, name: Option<Symbol>) -> Option<String> {
    let (Some(Constant::Int(number)), Value::Word(Base::Int, word)) = (machine.program.constant(name?), value) else {
        return None;
    };
    name.filter(|_| word.word as i32 == number).map(|it| machine.program.name(it).to_owned())
}

impl Writer<'_> {
    /// A name that hides nothing of the program's.
    pub(super) fn name(&mut self, machine: &Machine, stem: &str) -> String {
        let program = machine.program;
        let is_defined = |name: &str| program.symbols.get(name).is_some_and(|it| program.is_defined(it));
        (1..)
            .map(|it| if it == 1 { stem.to_owned() } else { format!("{stem}{it}") })
            .find(|it| !is_defined(it) && self.taken.insert(it.clone()))
            .unwrap_or_default()
    }

    /// An expression for an input, after any statements that it needs.
    pub(super) fn input(&mut self, machine: &mut Machine, value: &Value) -> Option<String> {
        literal(machine, value, &mut |machine, value| match value {
            Value::Nothing | Value::Open(_) => Some("unassigned()".to_owned()),
            Value::Pointer(_, None, _) => Some("nullptr".to_owned()),
            Value::Error(error) if error.code.word == 0 => Some("noError()".to_owned()),
            Value::Error(error) => Some(format!("makeError(\"\", PRIO_SEVERE, ERR_PARAM, {})", error.code.word as i32)),
            _ => {
                let ty = machine.type_of(value);
                let mut stem = machine.program.type_name(ty.base.into());
                stem.get_mut(..1)?.make_ascii_lowercase();
                self.declare(
                    machine,
                    &format!("{stem}{}", if ty.wrap().is_some() { "Pointer" } else { "Value" }),
                    ty,
                    value,
                )
            }
        })
    }

    /// Gives the variable's name.
    pub(super) fn declare(&mut self, machine: &mut Machine, stem: &str, ty: Type, value: &Value) -> Option<String> {
        let (name, type_name) = (self.name(machine, stem), machine.program.type_name(ty));
        let initial = match value {
            Value::Object(class, _) if !ty.is_open() => {
                self.script.arrangement.push(format!("{type_name} {name} = {}();", blank_function(&type_name)));
                self.script.constructs_state = true;
                let blank = machine.unconstructed(*class).ok()?;
                return self.assign(machine, &name, &blank, value).map(|()| name);
            }
            Value::Pointer(_, Some(cell), _) => Some(self.input(machine, &self.setup.pointees.get(cell)?.clone())?),
            Value::Open(var) if machine.settled(*var).is_none() => None,

            _ if value.is_blank() && !ty.is_open() => None,
            _ => Some(self.input(machine, value)?),
        };
        self.script
            .arrangement
            .push(format!("{type_name} {name}{};", initial.map_or(String::new(), |it| format!(" = {it}"))));
        Some(name)
    }

    pub(super) fn assign(&mut self, machine: &mut Machine, place: &str, old: &Value, new: &Value) -> Option<()> {
        let program = machine.program;
        match (old, new) {
            _ if is_unchanged(machine, old, new) => {}
            (Value::Object(class, old), Value::Object(_, new)) => {
                for ((&field, old), new) in program.classes[*class]
                    .fields
                    .iter()
                    .zip(&**old)
                    .zip(&**new)
                    .filter(|it| !program.variables[*it.0.0].is_const)
                {
                    self.assign(
                        machine,
                        &format!("{place}.{}", program.name(program.variables[field].name)),
                        old,
                        new,
                    )?;
                }
            }
            // Each object makes its own.
            (_, Value::Pointer(_, Some(cell), _)) if !self.setup.pointees.contains_key(cell) => {}
            _ => {
                let value = self.input(machine, new)?;
                self.script.constructs_state = true;
                self.script.arrangement.push(if matches!(old, Value::Pointer(..)) {
                    format!("assignPtr({place}, {value});")
                } else {
                    format!("{place} = {value};")
                });
            }
        }
        Some(())
    }

    pub(super) fn mock(
        &mut self,
        machine: &mut Machine,
        call: &MockCall,
        number: usize,
        is_listed: bool,
    ) -> Option<()> {
        let name = quoted(machine.image.mocks.get(&call.mock)?.name.as_bytes())?;
        let mut effects = Vec::new();
        for (position, old, new) in &call.outputs {
            if matches!(new, Value::Object(..)) || !is_unchanged(machine, old, new) {
                let value = self.input(machine, new)?;
                effects.push(if *position == 0 {
                    format!("willReturn({value});")
                } else {
                    format!("willSet({position}, {value});")
                });
            }
        }
        effects.extend(
            (call.ends || call.throws).then(|| format!("willThrow({});", if call.ends { "STOPPED" } else { "" })),
        );
        let line = if is_listed {
            let arguments: String = call
                .arguments
                .iter()
                .map(|(value, name)| {
                    format!(
                        ", {}",
                        constant(machine, value, *name)
                            .or_else(|| expected(machine, value))
                            .unwrap_or("ANY".to_owned())
                    )
                })
                .collect();
            self.script.observations.push(format!("{name}{number}{arguments}"));
            format!("expectCall({name}{arguments});")
        } else if effects.is_empty() {
            return Some(());
        } else {
            format!("onCall({name}, {number});")
        };
        self.script.mocks.extend([line].into_iter().chain(effects.into_iter().map(|it| format!("  {it}"))));
        Some(())
    }
}

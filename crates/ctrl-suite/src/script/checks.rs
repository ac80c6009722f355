//! A test's assertions.

use vouchsafe_ctrl_exec::{Machine, Value};
use vouchsafe_ctrl_front::{Type, Wrap};

use super::Writer;
use super::sameness::is_unchanged;
use crate::literal::{expected, quoted};

/// How many pointers a check follows.
const DEEPEST: usize = 3;

impl Writer<'_> {
    pub(super) fn assert(&mut self, actual: &str, expected: &str) {
        let note = quoted(actual.as_bytes()).unwrap_or_default();
        self.script.checks.push(format!("failed |= oaUnitAssertEqual(testId, {actual}, {expected}, {note});"));
    }

    /// With an `old` value, only what has changed is checked.
    pub(super) fn check(
        &mut self,
        machine: &mut Machine,
        (place, ty): (&str, Type),
        old: Option<&Value>,
        new: &Value,
        depth: usize,
    ) {
        let program = machine.program;
        let is_unchanged = old.is_some_and(|old| is_unchanged(machine, old, new));
        match new {
            Value::Object(_, fields) => {
                let known = program.class_of(ty).into_iter().flat_map(|it| &program.classes[it].fields);
                for (index, (&field, new)) in
                    known.zip(&**fields).enumerate().filter(|it| !program.variables[*it.1.0].is_const)
                {
                    let (field, old) = (
                        &program.variables[field],
                        old.and_then(|it| if let Value::Object(_, old) = it { old.get(index) } else { None }),
                    );
                    self.check(machine, (&format!("{place}.{}", program.name(field.name)), field.ty), old, new, depth);
                }
            }
            Value::Pointer(_, cell, _) if ty.wrap() == Some(Wrap::Pointer) => {
                if !is_unchanged {
                    self.assert(&format!("{place} == nullptr"), &cell.is_none().to_string());
                }
                let (Some(cell), true) = (cell, depth < DEEPEST) else { return };
                let (old, new) =
                    (self.setup.pointees.get(cell).filter(|_| old.is_some()), machine.pointee(*cell).clone());
                if old.is_some() || !is_unchanged {
                    let place = if program.class_of(ty).is_some() {
                        place.to_owned()
                    } else {
                        format!("({}){place}", program.type_name(ty.inner()))
                    };
                    self.check(machine, (&place, ty.inner()), old, &new, depth + 1);
                }
            }
            _ if is_unchanged => {}
            _ if let Some(expected) = expected(machine, new) => self.assert(place, &expected),
            Value::List(list) => self.assert(
                &if list.ty.wrap() == Some(Wrap::Dyn) {
                    format!("dynlen({place})")
                } else {
                    format!("{place}.count()")
                },
                &list.items.len().to_string(),
            ),
            Value::Map(map) => self.assert(&format!("mappinglen({place})"), &map.entries.len().to_string()),
            Value::Error(error) => {
                self.assert(&format!("getErrorCode({place})"), &(error.code.word as i32).to_string())
            }
            _ => {}
        }
    }
}

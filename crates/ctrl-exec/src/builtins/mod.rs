//! The functions that WinCC OA brings.

mod errors;
mod format;
mod json;
mod lists;
mod mappings;
mod methods;
mod numbers;
mod scripts;
mod strings;
mod unit;
mod world;

use rustc_hash::FxHashMap;
pub(crate) use strings::is_match;
pub use unit::{Assertion, supplied_library};
use vouchsafe_ctrl_front::{Base, Builtin};
pub use world::{OWN_VERSION, World};

use crate::places::Place;
use crate::{Flow, Machine, Stop, Text, Value, Word};

pub(crate) struct Arguments {
    /// [`Value::Nothing`] for one that is only written.
    pub values: Vec<Value>,
    pub places: Vec<(usize, Place)>,
}

/// A call of a built-in function. A missing argument is [`Value::Nothing`].
pub(crate) struct Call<'m, 'p> {
    machine: &'m mut Machine<'p>,
    name: &'static str,
    arguments: Arguments,
}

pub(crate) type Native = fn(&mut Call) -> Flow<Value>;
/// Each function with the names that it goes by.
type Table = &'static [(&'static str, Native)];

pub(crate) fn natives() -> FxHashMap<&'static str, Native> {
    let tables = [
        errors::ALL,
        format::ALL,
        json::ALL,
        lists::ALL,
        mappings::ALL,
        numbers::ALL,
        scripts::ALL,
        strings::ALL,
        unit::ALL,
        world::ALL,
    ];
    tables.into_iter().flatten().flat_map(|&(names, native)| names.split(' ').map(move |name| (name, native))).collect()
}

fn int(word: Word) -> Flow<Value> {
    Ok(Value::Word(Base::Int, word))
}

fn count(number: usize) -> Flow<Value> {
    int((number as u64).into())
}

fn done() -> Flow<Value> {
    Ok(0.into())
}

fn failed() -> Flow<Value> {
    Ok((-1).into())
}

impl Machine<'_> {
    pub(crate) fn run_builtin(&mut self, builtin: &'static Builtin, arguments: Arguments) -> Flow<Value> {
        self.spend(8)?;
        let refusal = match self.image.natives.get(builtin.name) {
            _ if self.world.is_restricted && !builtin.is_pure && builtin.name != "callFunction" => {
                "a restricted script may not call"
            }
            Some(native) => return native(&mut Call { machine: self, name: builtin.name, arguments }),
            None => "only WinCC OA can run",
        };
        Err(Stop::Refused(format!("{refusal} `{}`", builtin.name)).into())
    }
}

impl Call<'_, '_> {
    fn has(&self, index: usize) -> bool {
        index < self.arguments.values.len()
    }

    fn value(&self, index: usize) -> Value {
        self.arguments.values.get(index).cloned().unwrap_or_default()
    }

    fn rest(&self, from: usize) -> Vec<Value> {
        self.arguments.values.get(from..).unwrap_or_default().to_vec()
    }

    fn text(&mut self, index: usize) -> Flow<Text> {
        let text = self.machine.text(self.value(index))?;
        self.machine.spend(text.bytes.len() / 16).map(|()| text)
    }

    fn word(&mut self, index: usize) -> Flow<Word> {
        self.machine.word(self.value(index), Base::Int)
    }

    fn number(&mut self, index: usize) -> Flow<i32> {
        self.word(index).map(|it| it.word as i32)
    }

    fn real(&mut self, index: usize) -> Flow<f64> {
        self.machine.word(self.value(index), Base::Float).map(|it| f64::from_bits(it.word))
    }

    /// True if it is missing.
    fn flag(&mut self, index: usize) -> Flow<bool> {
        Ok(!self.has(index) || self.machine.truth(self.value(index))?.word == 1)
    }

    fn place(&mut self, index: usize) -> Place {
        let found = self.arguments.places.iter().find(|it| it.0 == index).map(|it| it.1.clone());
        found.unwrap_or_else(|| self.machine.temporary(vouchsafe_ctrl_front::Type::MIXED, self.value(index)))
    }

    /// The value of an argument that is passed for writing.
    fn current(&mut self, index: usize) -> Flow<Value> {
        let place = self.place(index);
        self.machine.read(&place)
    }

    fn set(&mut self, index: usize, value: impl Into<Value>) -> Flow<()> {
        let place = self.place(index);
        self.machine.store(&place, value.into()).map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A copy calls a pure function as it is.
    #[test]
    fn every_pure_function_runs_and_every_function_that_runs_is_listed() {
        let natives = natives();
        assert_eq!(
            Vec::from_iter(Builtin::all().filter(|it| it.is_pure && !natives.contains_key(it.name)).map(|it| it.name)),
            [""; 0]
        );
        assert_eq!(Vec::from_iter(natives.keys().filter(|it| Builtin::named(it).is_none())), [&""; 0]);
    }
}

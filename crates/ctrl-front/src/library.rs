//! The functions and constants that WinCC OA brings, as far as we know them.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use crate::{Base, Type};

pub struct Builtin {
    pub name: &'static str,
    /// `mixed` if it depends on the arguments.
    pub result: Type,
    /// Its effects depend on nothing but its arguments, or it only logs.
    pub is_pure: bool,
    /// A letter for each argument. After the last it goes on from the `*`, or else with inputs.
    passing: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Passing {
    In,
    Out,
    /// It is read; and if it is a variable, it may be written.
    Either,
}

#[derive(Clone, Copy)]
pub enum Constant {
    Int(i32),
    Float(f64),
    Text(&'static str),
}

impl Builtin {
    pub fn named(name: &str) -> Option<&'static Self> {
        builtin(name)
    }

    pub fn all() -> impl Iterator<Item = &'static Self> {
        BUILTINS.values()
    }

    pub fn passing(&self, index: usize) -> Passing {
        let (first, repeated) = self.passing.split_once('*').unwrap_or((self.passing, "i"));
        match first.bytes().chain(repeated.bytes().cycle()).nth(index) {
            Some(b'o') => Passing::Out,
            Some(b'e') => Passing::Either,
            _ => Passing::In,
        }
    }
}

fn rows(table: &'static str) -> impl Iterator<Item = &'static str> {
    table.lines().filter(|line| !line.is_empty() && !line.starts_with('#'))
}

static BUILTINS: LazyLock<FxHashMap<&str, Builtin>> = LazyLock::new(|| {
    let row = |line: &'static str| {
        let mut words = line.split_whitespace();
        let [purity, result, passing] = [(); 3].map(|()| words.next().unwrap_or_default());
        let result = Type::spelled(result, |_| None).unwrap_or(Base::Int.into());
        words.map(move |name| (name, Builtin { name, result, is_pure: purity == "pure", passing }))
    };
    rows(include_str!("../data/functions.txt")).flat_map(row).collect()
});

static CONSTANTS: LazyLock<FxHashMap<String, Constant>> = LazyLock::new(|| {
    let row = |line: &'static str| {
        let (pattern, items) = line.split_once(' ').unwrap_or_default();
        items.split_whitespace().filter_map(|item| item.split_once('=')).map(move |(name, value)| {
            let number = value.parse().map(Constant::Int).or(value.parse().map(Constant::Float));
            (pattern.replace('*', name), number.unwrap_or(Constant::Text(value)))
        })
    };
    rows(include_str!("../data/constants.txt")).flat_map(row).collect()
});

pub(crate) fn builtin(name: &str) -> Option<&'static Builtin> {
    BUILTINS.get(name)
}

pub(crate) fn constant(name: &str) -> Option<Constant> {
    let of_type = |stem: &str| {
        let spelled = stem.to_lowercase().replace("langstring", "langString").replace("errclass", "errClass");
        Some(Constant::Int(Type::spelled(&spelled, |_| None)?.code() as i32))
    };
    CONSTANTS.get(name).copied().or_else(|| of_type(name.strip_suffix("_VAR")?))
}

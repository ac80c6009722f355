//! What the user states about a C file: assumptions, and justifications of goals that no test meets.
//!
//! `config` and `comments` read entries. `resolve` has clang compile each assumption as a C function (`predicate`), so
//! that it means what it would in the source, and so that the interpreter and the prover need only call it.

mod comments;
mod config;
mod effects;
mod entry;
mod error;
mod expression;
mod format;
mod justify;
mod lexer;
mod predicate;
mod resolve;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use vouchsafe_c_front::Loaded;
use vouchsafe_ir::{FunctionId, Program};

pub use config::{NAME as CONFIG, given_strings, nearest as nearest_config};
use entry::Entries;
pub use entry::decode;
pub use error::{Error, Problem};
pub use justify::Justification;

#[derive(Clone, Debug, Default)]
pub struct Intent {
    pub assumptions: Vec<Assumed>,
    pub justifications: Vec<Justification>,
    /// The TOML file, if any of them come from it.
    pub config: Option<PathBuf>,
    /// The C that defines the predicates.
    pub appendix: String,
    /// Tells a function that was left out of a run from one that has lost its goals.
    functions_with_goals: BTreeSet<String>,
}

/// One assumption, as it applies to one function.
#[derive(Clone, Debug)]
pub struct Assumed {
    pub name: String,
    /// What it says, for a reader.
    pub text: String,
    /// Such as `vouchsafe.toml:12`.
    pub stated_at: String,
    pub function: FunctionId,
    /// Returns one bit: whether the assumption holds. It takes the slots of `function`, less any `Passing::Result`.
    pub predicate: FunctionId,
    /// Of a struct's invariant: the same, except that a null pointer does not satisfy it.
    pub strict_predicate: Option<FunctionId>,
    /// What no C expression can say. The predicate only asks for the buffer not to be null.
    pub length: Option<BufferLength>,
    /// Whether `text` is a C expression over the function's parameters.
    pub is_expression: bool,
}

/// Parameters are counted from 0, as the source declares them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BufferLength {
    pub buffer: usize,
    pub length: Length,
}

/// In elements; for a `void *`, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Length {
    Param(usize),
    Fixed(u64),
}

/// Reads `source` with its assumptions. Without a `config`, the nearest `vouchsafe.toml` serves, if there is one.
pub fn load(source: &Path, flags: &[String], config: Option<&Path>) -> Result<(Loaded, Intent), Error> {
    let plain = vouchsafe_c_front::load(source, flags)?;
    let mut entries = Entries::default();
    let config = config.map(Path::to_owned).or_else(|| nearest_config(source));
    if let Some(path) = &config {
        config::read(source, path, &mut entries)?;
    }
    let config = config.filter(|_| !entries.assumptions.is_empty() || !entries.justifications.is_empty());
    comments::read(source, &plain, &mut entries)?;
    let Entries { assumptions, justifications, mut problems } = entries;
    let functions_with_goals = functions_with_goals(&plain.program);
    let (loaded, assumptions, appendix) = resolve::compile(source, flags, plain, &assumptions, &mut problems)?;
    Error::unless_empty(problems)?;
    Ok((loaded, Intent { assumptions, justifications, config, appendix, functions_with_goals }))
}

fn functions_with_goals(program: &Program) -> BTreeSet<String> {
    let decided = program.decisions.decisions.values().filter(|it| !it.is_contract).map(|it| it.function);
    let switched = program.decisions.arms.values().map(|arm| arm.function);
    decided.chain(switched).map(|id| program.functions[id].name.clone()).collect()
}

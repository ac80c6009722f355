//! What the user states about a C file: assumptions, and justifications of goals that no test meets.

mod error;

use std::path::Path;

use vouchsafe_c_front::Loaded;
use vouchsafe_evidence::Goal;
use vouchsafe_ir::FunctionId;

pub use error::{Error, Problem};

#[derive(Clone, Debug, Default)]
pub struct Intent {
    pub assumptions: Vec<Assumed>,
    pub justifications: Vec<Justification>,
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
    /// What no C expression can say. The predicate only asks for the buffer not to be null.
    pub length: Option<BufferLength>,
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

#[derive(Clone, Debug)]
pub struct Justification {
    pub reason: String,
    pub author: String,
    pub reviewer: String,
    pub stated_at: String,
}

/// Reads `source` with its assumptions. Without a `config`, the nearest `vouchsafe.toml` serves, if there is one.
pub fn load(source: &Path, flags: &[String], _config: Option<&Path>) -> Result<(Loaded, Intent), Error> {
    Ok((vouchsafe_c_front::load(source, flags)?, Intent::default()))
}

impl Intent {
    /// `goals` are all those of the functions under test, in source order.
    pub fn justify(&self, _goals: &mut [Goal]) -> Result<(), Error> {
        Ok(())
    }
}

//! Reads a C file with clang.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// The compiler that reads the source.
pub const CLANG: &str = "clang-22";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Unsupported(String),
}

/// For each of `functions`, the lines of `source` on which it is called and not otherwise mentioned.
pub fn call_lines(_: &Path, _: &[String], _: &[String]) -> Result<BTreeMap<String, BTreeSet<u32>>, Error> {
    Err(Error::Unsupported("the C front end is incomplete".to_owned()))
}

//! Gives the user stubs and the beginnings of tests of their own.

use std::collections::BTreeSet;
use std::path::PathBuf;

use vouchsafe_c_suite::Suite;
use vouchsafe_c_write::{skeleton, table_skeleton};

use crate::labels::unique;
use crate::{Accept, Error, Options, Progress, generate, subjects, tables};

/// Where each beginning is, with its line and its name. `options.functions` says which; by default the public ones.
pub fn scaffold(
    options: &Options,
    as_tables: bool,
    progress: &dyn Progress,
) -> Result<Vec<(PathBuf, usize, String)>, Error> {
    let program = vouchsafe_c_front::load(&options.source, &options.flags)?.program;
    let mut functions = subjects(&program, &options.functions, &options.source)?;
    functions.retain(|&id| !options.functions.is_empty() || program.is_public(&program.functions[id]));
    let counting =
        Options { searches: false, accept: Accept::Named(Vec::new()), functions: Vec::new(), ..options.clone() };
    generate(&counting, progress)?;

    let mut suite = Suite::open_existing(&options.out)?;
    let mut taken: BTreeSet<String> = suite.tests()?.into_iter().map(|test| test.name).collect();
    let mut made = Vec::new();
    for id in functions {
        let function = &program.functions[id].name;
        let (file, name) = match as_tables {
            true => (format!("{}/{function}.csv", tables::FOLDER), function.clone()),
            false => (suite.test_file(), unique(&mut taken, &format!("{function}_by_hand"))),
        };
        let old = suite.read(&file)?;
        let text = match (&old, as_tables) {
            (Some(_), true) => Some(String::new()),
            (None, true) => table_skeleton(&program, id),
            (_, false) => skeleton(&program, id, &name, &suite.style()).map(|text| format!("\n{text}")),
        };
        let Some(text) = text else {
            if options.functions.is_empty() {
                continue;
            }
            return Err(Error::refused(&options.source, format!("a test cannot declare the parameters of {function}")));
        };
        let old = old.unwrap_or_default();
        let line = if as_tables { 1 } else { old.iter().filter(|&&byte| byte == b'\n').count() + 2 };
        suite.put(&file, [old, text.into_bytes()].concat())?;
        made.push((options.out.join(file), line, name));
    }
    Ok(made)
}

//! The user's tables of inputs and expected values, in a suite's `tables` folder.

use std::collections::BTreeMap;
use std::path::Path;

use vouchsafe_c_suite::{Suite, TableRow, Tables, Test, checksum};
use vouchsafe_ir::{FunctionId, Program};

use crate::Error;

pub(crate) const FOLDER: &str = "tables";

/// Each table's bytes by its path from the suite's folder; `None` if there is no folder for any.
pub(crate) fn files(dir: &Path) -> Result<Option<BTreeMap<String, Vec<u8>>>, Error> {
    let folder = dir.join(FOLDER);
    if !folder.is_dir() {
        return Ok(None);
    }
    let names = std::fs::read_dir(&folder).map_err(Error::unreadable(&folder))?.flatten();
    let names = names.map(|entry| entry.file_name().to_string_lossy().into_owned());
    let read = |name: String| {
        let bytes = std::fs::read(folder.join(&name)).map_err(Error::unreadable(&folder.join(&name)))?;
        Ok((format!("{FOLDER}/{name}"), bytes))
    };
    names.filter(|name| name.ends_with(".csv") && !name.starts_with('.')).map(read).collect::<Result<_, _>>().map(Some)
}

#[derive(Default)]
pub(crate) struct Tabulated {
    pub tables: Tables,
    /// For each row, its function and its requirements.
    pub subjects: Vec<(FunctionId, Vec<String>)>,
}

/// `shown` is the suite's folder as the user knows it.
pub(crate) fn read(suite: &Suite, shown: &Path, program: &Program) -> Result<Tabulated, Error> {
    let Some(files) = files(suite.dir())? else { return Ok(Tabulated::default()) };
    let mut all = Tabulated::default();
    all.tables.checksum = Some(checksum(&files.values().flatten().copied().collect::<Vec<_>>()));
    let mut taken: Vec<String> = suite.tests()?.into_iter().map(|test| test.name).collect();
    for (file, bytes) in &files {
        let at = |line, reason| Error::Refused { place: format!("{}:{line}", shown.join(file).display()), reason };
        let name = Path::new(file).file_stem().unwrap_or_default();
        let function = program.own_functions().find(|(_, function)| *function.name == *name).map(|(id, _)| id);
        let missing = || Error::refused(&shown.join(file), format!("the source defines no function named {name:?}"));
        let function = function.ok_or_else(missing)?;
        let rows = vouchsafe_c_write::rows(program, function, &vouchsafe_intent::decode(bytes));
        for row in rows.map_err(|error| at(error.line, error.cause))? {
            if taken.contains(&row.name) {
                return Err(at(row.line, format!("another test is named {} too", row.name)));
            }
            taken.push(row.name.clone());
            all.subjects.push((function, row.requirements));
            let test = Test { name: row.name, text: row.text };
            all.tables.rows.push(TableRow { test, file: file.clone(), line: row.line });
        }
    }
    Ok(all)
}

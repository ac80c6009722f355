//! An lcov tracefile.

use std::fmt::{Display, Formatter, Result};

use crate::{Project, lines};

pub struct Tracefile<'a>(pub &'a Project);

/// The format has no escapes, and a line break would start a record.
fn field(text: &str) -> String {
    text.replace(['\n', '\r'], "?")
}

impl Display for Tracefile<'_> {
    fn fmt(&self, f: &mut Formatter) -> Result {
        for unit in &self.0.units {
            let (functions, coverage) = (&unit.results.functions, unit.results.coverage);
            writeln!(f, "TN:\nSF:{}", field(&unit.path))?;
            functions.iter().try_for_each(|it| writeln!(f, "FN:{},{}", it.line, field(&it.name)))?;
            functions.iter().try_for_each(|it| writeln!(f, "FNDA:{},{}", it.runs, field(&it.name)))?;
            writeln!(f, "FNF:{}\nFNH:{}", coverage.functions.total, coverage.functions.covered)?;

            let lines = lines::merged(&lines::by_function(&unit.results));
            for (number, line) in &lines {
                let missed = if line.hits() == 0 { "-" } else { "0" };
                for (index, is_tested) in line.branches().enumerate() {
                    writeln!(f, "BRDA:{number},0,{index},{}", if is_tested { "1" } else { missed })?;
                }
            }
            writeln!(f, "BRF:{}\nBRH:{}", coverage.branches.total, coverage.branches.covered)?;
            for (number, line) in lines.iter().filter(|(_, line)| line.is_counted()) {
                writeln!(f, "DA:{number},{}", line.hits())?;
            }
            let share = lines::line_share(&lines);
            writeln!(f, "LF:{}\nLH:{}\nend_of_record", share.total, share.covered)?;
        }
        Ok(())
    }
}

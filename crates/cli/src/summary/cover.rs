//! What `cover` prints.

use std::fmt::{Display, Formatter, Result};
use std::path::PathBuf;

use vouchsafe_evidence::LlvmCov;

use super::share;

pub struct CoverSummary {
    pub files: Vec<(PathBuf, LlvmCov)>,
    pub stored_in: PathBuf,
    pub has_built: bool,
}

impl Display for CoverSummary {
    fn fmt(&self, f: &mut Formatter) -> Result {
        let total = ("Total".to_owned(), self.files.iter().fold(LlvmCov::default(), |sum, file| sum + file.1));
        let rows: Vec<_> =
            self.files.iter().map(|(name, figures)| (name.display().to_string(), *figures)).chain([total]).collect();
        let width = rows.iter().map(|row| row.0.chars().count()).max().unwrap_or(0).max(20);
        writeln!(f, "\n{:width$}  {:>18}  {:>18}", "File, as by llvm-cov", "Branches", "MC/DC")?;
        for (name, figures) in rows {
            writeln!(
                f,
                "{name:width$}  {:>18}  {:>18}",
                share(figures.branch_share()),
                share(figures.condition_share())
            )?;
        }
        writeln!(
            f,
            "\nWrote {}. `vouchsafe gen` now writes tests only for what is missing.",
            self.stored_in.display()
        )?;
        if self.has_built {
            writeln!(f, "What the command built is instrumented: clean it before a normal build.")
        } else {
            Ok(())
        }
    }
}

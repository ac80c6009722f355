//! The progress bar. It draws only on a terminal.

use std::path::Path;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use vouchsafe_engine::{Progress, Stage};
use vouchsafe_project::Watcher;
use vouchsafe_report::printable;

pub struct Bar(ProgressBar);

impl Bar {
    pub fn new() -> Self {
        let style =
            ProgressStyle::with_template("{msg:22!} [{bar:30}] {pos}/{len} {elapsed}").expect("the template is valid");
        let bar = ProgressBar::new(0).with_style(style.progress_chars("=> ")).with_finish(ProgressFinish::AndClear);
        bar.enable_steady_tick(Duration::from_millis(200));
        Self(bar)
    }

    pub fn say(&self, message: String) {
        self.0.set_message(message);
    }

    /// For work without steps.
    pub fn saying(message: &'static str) -> Self {
        let style = ProgressStyle::with_template("{msg} {elapsed}").expect("the template is valid");
        Self(Self::new().0.with_style(style).with_message(message))
    }
}

impl Watcher for Bar {
    fn expect(&self, files: usize) {
        self.0.inc_length(files as u64);
    }

    fn done(&self, file: &Path) {
        self.0.set_message(printable(&file.file_name().unwrap_or_default().to_string_lossy()));
        self.0.inc(1);
    }
}

impl Progress for Bar {
    fn start(&self, stage: Stage, steps: usize) {
        self.0.set_message(match stage {
            Stage::Reading => "Reading",
            Stage::Searching => "Searching",
            Stage::Minimising => "Minimising",
            Stage::Strengthening => "Killing mutants",
            Stage::Confirming => "Compiling and running",
        });
        self.0.set_position(0);
        self.0.set_length(steps as u64);
    }

    fn step(&self) {
        self.0.inc(1);
    }
}

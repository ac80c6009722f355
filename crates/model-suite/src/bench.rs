//! Builds a suite with our own runner, and gives that jobs. `runtime/bench.c` is the other side.

use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;
use vouchsafe_c_front::CLANG;
use vouchsafe_c_suite::run_tool;
use vouchsafe_evidence::{Recipe, TestVerdict};

use crate::runners::Runners;
use crate::{Error, recipe};

const RUNNER: [(&str, &str); 4] = [
    ("bench.c", include_str!("../runtime/bench.c")),
    ("script.c", include_str!("../runtime/script.c")),
    ("script.h", include_str!("../runtime/script.h")),
    ("trials.c", include_str!("../runtime/trials.c")),
];
const PROGRAM: &str = ".vouchsafe-build/tests";
/// Counters, the operands of comparisons, and a name for each source that no other has.
pub const MEASURING: &str = "-O1 -fprofile-instr-generate -fcoverage-mapping -fsanitize-coverage=func,inline-bool-flag,trace-cmp -Xclang -main-file-name -Xclang $(@F)";
/// Ends a list of unknown length.
pub const END: u64 = u64::MAX;
/// As long as a test may take in the suite's own runner.
pub const TEST_MILLISECONDS: u64 = 5000;

#[derive(Clone, Copy)]
pub enum Job {
    Script,
    Measure,
    Survey,
    Trial,
    Profile,
    Names,
}

pub struct Bench {
    folder: TempDir,
    runners: Runners,
    source_flags: String,
}

/// What the runner has answered.
pub struct Answer {
    words: Vec<u64>,
    next: usize,
}

/// What all jobs of one run share.
#[derive(Default)]
pub struct Setting<'a> {
    pub milliseconds: u64,
    /// That of a script: see `read_guidance`.
    pub guidance: Option<&'a [u64]>,
    pub probes: usize,
    /// Mutants count only once `before each` is over.
    pub is_armed_late: bool,
}

/// Padded with zeros.
pub fn words_of(bytes: &[u8]) -> impl Iterator<Item = u64> {
    bytes.chunks(8).map(|chunk| u64::from_le_bytes(std::array::from_fn(|at| chunk.get(at).copied().unwrap_or(0))))
}

impl Answer {
    pub fn word(&mut self) -> u64 {
        self.next += 1;
        self.words.get(self.next - 1).copied().unwrap_or(END)
    }

    pub fn is_over(&self) -> bool {
        self.next >= self.words.len()
    }

    pub fn bytes(&mut self) -> Vec<u8> {
        let length = (self.word() as usize).min(8 * self.words.len());
        let bytes: Vec<u8> = (0..length.div_ceil(8)).flat_map(|_| self.word().to_le_bytes()).collect();
        bytes[..length].to_vec()
    }

    pub fn text(&mut self) -> String {
        String::from_utf8_lossy(&self.bytes()).into_owned()
    }

    /// `None` at the end of a list.
    pub fn verdict(&mut self) -> Option<TestVerdict> {
        use TestVerdict::{Crashes, Fails, Hangs, Inconclusive, Passes};
        [Passes, Fails, Crashes, Hangs, Inconclusive].get(self.word() as usize).copied()
    }
}

impl Bench {
    /// The recipe's paths are absolute. `source_flags` is for a Makefile, and may name the bench's own files.
    pub fn new(recipe: &Recipe, source_flags: String) -> Result<Self, Error> {
        let temporary = std::env::temp_dir();
        let folder = tempfile::Builder::new().prefix("vouchsafe-").tempdir().map_err(Error::at(&temporary))?;
        let bench = Self { folder, runners: Runners::new().map_err(Error::at(&temporary))?, source_flags };
        recipe::files(recipe)?.iter().try_for_each(|(name, text)| bench.add(name, text.as_bytes()))?;
        RUNNER.iter().try_for_each(|(name, text)| bench.add(name, text.as_bytes())).map(|()| bench)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn program(&self) -> PathBuf {
        self.path(PROGRAM)
    }

    pub fn add(&self, name: &str, text: &[u8]) -> Result<(), Error> {
        std::fs::write(self.path(name), text).map_err(Error::at(&self.path(name)))
    }

    /// Builds it with this text as its tests. No other thread may start a process meanwhile, or the result cannot be run.
    pub fn build(&self, tests: &str, model: &Path) -> Result<(), Error> {
        self.add(recipe::TESTS, tests.as_bytes())?;
        let common = "-w -Qunused-arguments -gline-tables-only -fno-pie -fno-omit-frame-pointer -fno-optimize-sibling-calls -fno-builtin \
                      -fno-strict-aliasing -U__OPTIMIZE__ -U_FORTIFY_SOURCE -ferror-limit=3 -fno-show-column -fno-caret-diagnostics";
        let mut command = Command::new("make");
        command.arg("-C").arg(self.folder.path()).args([
            "-s",
            "-j",
            &rayon::current_num_threads().to_string(),
            PROGRAM,
            "RUNNER=bench.c",
            "RUNNER_CFLAGS=-O2",
        ]);
        command.args([
            format!("CC={CLANG}"),
            format!("CFLAGS={common}"),
            format!("SOURCE_CFLAGS={}", self.source_flags),
        ]);
        command.arg(if self.source_flags == MEASURING {
            "LDFLAGS=-no-pie -fprofile-instr-generate"
        } else {
            "LDFLAGS=-no-pie"
        });
        ["MAKEFLAGS", "MFLAGS", "MAKELEVEL", "CPPFLAGS", "LDLIBS"].iter().for_each(|name| _ = command.env_remove(name));
        let finished = run_tool(command)?;
        if !finished.succeeded() {
            let said = finished.complaint();
            let lines = said.lines().filter(|it| {
                !it.starts_with("make:") && !it.contains("linker command failed") && !it.ends_with(" generated.")
            });
            return Err(Error::refused(
                model,
                format!("its C does not build:\n{}", Vec::from_iter(lines.take(20)).join("\n")),
            ));
        }
        std::fs::read(self.program())
            .and_then(|program| self.runners.install(&program))
            .map_err(Error::at(&self.program()))
    }

    pub fn run(&self, setting: &Setting, jobs: &[u64]) -> Result<Answer, Error> {
        let tail = [setting.probes as u64, setting.is_armed_late.into()];
        let parts = [&[setting.milliseconds][..], setting.guidance.unwrap_or(&[0; 4]), &tail, jobs];
        Ok(Answer {
            words: self
                .runners
                .ask(&parts)
                .map_err(|cause| Error::Refused(format!("the tests cannot be run in the sandbox: {cause}")))?,
            next: 0,
        })
    }
}

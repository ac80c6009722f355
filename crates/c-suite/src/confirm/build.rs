//! Compiles a draft in a scratch folder, leaving out the tests that do not compile.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::chunks::{self, Grain};
use crate::layout::Layout;
use crate::redirects::redirects;
use crate::symbols::Declarations;
use crate::{Draft, Error, Test, call_sites, flags, lexer, merge, runtime, stubs, tools};

const RUNNER: &str = include_str!("../../runtime/confirm.c");
/// The lines of a compiler's output that an error quotes.
const QUOTED_LINES: usize = 30;
/// The file that clang's assembler names in its messages.
const CLANGS_ASSEMBLER: &str = "<inline asm>:";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Compiler {
    /// At -O0, with the sanitizers and coverage.
    Clang,
    /// At -O2.
    Gcc,
}

impl Compiler {
    pub fn command(self) -> &'static str {
        match self {
            Self::Clang => vouchsafe_c_front::CLANG,
            Self::Gcc => "gcc",
        }
    }

    fn compile_flags(self) -> &'static str {
        match self {
            Self::Clang => {
                "-O0 -fsanitize=address,undefined -fno-sanitize-recover=all
                 -fprofile-instr-generate -fcoverage-mapping -fcoverage-mcdc
                 -fsanitize-address-outline-instrumentation -fno-sanitize-address-globals-dead-stripping
                 -fno-asynchronous-unwind-tables -ferror-limit=0 -fno-caret-diagnostics"
            }
            Self::Gcc => "-O2 -pipe -fno-asynchronous-unwind-tables -fno-diagnostics-show-caret",
        }
    }

    fn link_flags(self) -> &'static str {
        match self {
            Self::Clang => "-fsanitize=address,undefined -fprofile-instr-generate -u __llvm_profile_write_buffer",
            Self::Gcc => "",
        }
    }
}

/// A folder with all of a suite but its tests. Each compiler works in a folder of its own below it.
pub struct Workshop {
    dir: PathBuf,
    /// As the user names it.
    source: PathBuf,
    /// As seen from either compiler's folder.
    pub layout: Layout,
    checksum: u32,
}

pub struct Build {
    pub program: PathBuf,
    /// For each test, the lines that it has in the test file, or why it is not there.
    pub places: Vec<Result<Range<usize>, String>>,
}

impl Build {
    pub fn test_at(&self, line: usize) -> Option<usize> {
        self.places.iter().position(|place| place.as_ref().is_ok_and(|lines| lines.contains(&line)))
    }
}

fn put(path: PathBuf, text: &str) -> Result<(), Error> {
    std::fs::write(&path, text).map_err(Error::at(&path))
}

impl Workshop {
    pub fn prepare(draft: &Draft, scratch: &Path) -> Result<Self, Error> {
        let dir = scratch.canonicalize().map_err(Error::at(scratch))?;
        let folders = [Compiler::Clang, Compiler::Gcc].map(|compiler| dir.join(compiler.command()));
        for folder in &folders {
            std::fs::create_dir(folder).map_err(Error::at(folder))?;
        }
        let layout = Layout::of(draft, &folders[0])?;
        let isolated = draft.isolated.iter().map(|&id| draft.program.functions[id].name.clone()).collect();
        let declarations = Declarations::read(&layout, &folders[0])?;
        let paragraphs = stubs::paragraphs(draft.program, &declarations, &draft.callbacks, &isolated);
        let stubs = format!("{}\n{}\n", stubs::head(&layout), paragraphs.join("\n\n"));
        let redirects = redirects(draft.program, &declarations, stubs.as_bytes(), &layout);
        let mut files = vec![(layout.stubs(), stubs), (layout.redirects(), redirects.header)];
        files.push((runtime::HEADER_NAME.to_owned(), runtime::HEADER.to_owned()));
        if !redirects.routed.is_empty() {
            files.push((layout.call_sites(), call_sites::header(&redirects.routed, &layout, &folders[0])?));
        }
        for folder in &folders {
            files.iter().try_for_each(|(name, text)| put(folder.join(name), text))?;
        }
        let workshop =
            Self { dir, source: draft.source.to_owned(), layout, checksum: call_sites::checksum(draft.source)? };
        workshop.compile_runner()?;
        Ok(workshop)
    }

    /// Once for both builds, without instrumentation.
    fn compile_runner(&self) -> Result<(), Error> {
        for (name, text) in
            [(runtime::HEADER_NAME, runtime::HEADER), (runtime::CODE_NAME, runtime::CODE), ("runner.c", RUNNER)]
        {
            put(self.dir.join(name), text)?;
        }
        let mut command = Command::new(Compiler::Clang.command());
        command.current_dir(&self.dir).args(flags::machine_flags(&self.layout.flags));
        command.args(["-w", "-fPIE", "-fno-builtin", "-DVS_LINES_ONLY", "-c", "runner.c"]);
        tools::output(command).map(drop)
    }

    fn folder(&self, compiler: Compiler) -> PathBuf {
        self.dir.join(compiler.command())
    }

    pub fn object(&self, compiler: Compiler) -> PathBuf {
        self.folder(compiler).join("tests.o")
    }

    fn command(&self, compiler: Compiler) -> Command {
        let mut command = Command::new(compiler.command());
        command.current_dir(self.folder(compiler));
        command
    }

    pub fn build(&self, compiler: Compiler, tests: &[Test]) -> Result<Build, Error> {
        let mut rejected: BTreeMap<usize, String> = tests
            .iter()
            .enumerate()
            .filter_map(|(index, test)| Some((index, malformation(test)?.to_owned())))
            .collect();
        loop {
            let (text, places) = self.test_file(tests, &rejected);
            put(self.folder(compiler).join(self.layout.tests()), &text)?;
            let build = Build { program: self.folder(compiler).join("tests"), places };
            let Some(complaint) = self.compile_and_link(compiler)? else { return Ok(build) };
            let blamed = blame(&complaint, &self.layout.tests(), &build, tests);
            if blamed.is_empty() {
                let message = complaint.lines().take(QUOTED_LINES).collect::<Vec<_>>().join("\n");
                if complaint.contains(CLANGS_ASSEMBLER) {
                    return Err(self.foreign_assembly(&message));
                }
                return Err(Error::Scaffolding { compiler: compiler.command(), message });
            }
            rejected.extend(blamed);
        }
    }

    /// The message loses all that only makes sense in the scratch folder.
    fn foreign_assembly(&self, complaint: &str) -> Error {
        let lines: Vec<_> = complaint.lines().filter(|line| !line.starts_with("In file included from")).collect();
        let message = lines.join("\n").replace(&format!("./{}", self.layout.source), &self.source.to_string_lossy());
        Error::Assembly { path: self.source.clone(), message }
    }

    fn test_file(
        &self,
        tests: &[Test],
        rejected: &BTreeMap<usize, String>,
    ) -> (String, Vec<Result<Range<usize>, String>>) {
        let mut text = self.layout.tests_head();
        let mut lines = text.lines().count();
        let place = |(index, test): (usize, &Test)| {
            if let Some(reason) = rejected.get(&index) {
                return Err(format!("it does not compile: {reason}"));
            }
            text.extend(["\n", test.text.trim(), "\n"]);
            let first = lines + 2;
            lines += 1 + test.text.trim().lines().count();
            Ok(first..lines + 1)
        };
        let places = tests.iter().enumerate().map(place).collect();
        (text, places)
    }

    /// What the compiler said, if it failed.
    fn compile_and_link(&self, compiler: Compiler) -> Result<Option<String>, Error> {
        let mut compile = self.command(compiler);
        compile.args(&self.layout.flags).args(flags::SUITE_FLAGS).args(compiler.compile_flags().split_whitespace());
        compile.args(["-w", "-DVS_LINES_ONLY", &format!("-DVS_SOURCE_CHECKSUM={}", self.checksum)]);
        compile.args(["-c", &self.layout.tests(), "-o", "tests.o"]);

        let mut link = self.command(compiler);
        link.args(flags::machine_flags(&self.layout.flags)).args(compiler.link_flags().split_whitespace());
        // The runner comes first, so that its sandbox is in place before any start-up code of the source.
        link.args(["../runner.o", "tests.o", "-o", "tests", "-lm", "-Wl,-z,now"]);

        for step in [compile, link] {
            let finished = tools::attempt(step)?;
            if !finished.succeeded() {
                return Ok(Some(finished.complaint()));
            }
        }
        Ok(None)
    }

    /// The first error in the source alone, with the user's flags.
    pub fn objection_to_source(&self, compiler: Compiler) -> Result<Option<String>, Error> {
        let mut command = self.command(compiler);
        command.args(&self.layout.flags).args(["-w", "-c", "-o", "alone.o", "-xc", &self.layout.source]);
        let finished = tools::attempt(command)?;
        let complaint = finished.complaint();
        Ok((!finished.succeeded())
            .then(|| complaint.lines().find(|line| is_error(line)).unwrap_or(&complaint).to_owned()))
    }
}

/// A fault that would make the compiler blame other tests too.
fn malformation(test: &Test) -> Option<&'static str> {
    let text = test.text.as_bytes();
    let count = |bracket| lexer::code(text).iter().filter(|token| token.is(bracket)).count();
    if chunks::split(text, Grain::Declaration).is_err() || count("{") != count("}") {
        Some("its brackets do not match")
    } else if merge::test_names(text) != [test.name.as_str()] {
        Some("it is not one TEST of that name")
    } else {
        None
    }
}

fn is_error(line: &str) -> bool {
    line.contains("error: ") || line.contains("undefined reference")
}

/// The tests that a compiler or linker complains of, each with its first error.
fn blame(complaint: &str, file: &str, build: &Build, tests: &[Test]) -> BTreeMap<usize, String> {
    let test_on_line = |line: &str| {
        let (number, _) = line.strip_prefix(file)?.strip_prefix(':')?.split_once(':')?;
        build.test_at(number.parse().ok()?)
    };
    let test_in_function = |line: &str| {
        let name = line.split_once("in function `vs_test_")?.1.split_once('\'')?.0;
        (0..tests.len()).find(|&index| tests[index].name == name && build.places[index].is_ok())
    };
    let mut blamed = BTreeMap::new();
    let (mut error, mut linking) = ("", None);
    for line in complaint.lines() {
        if line.contains("in function `") {
            linking = test_in_function(line);
        }
        let test = if is_error(line) {
            error = line.split_once("error: ").or(line.split_once("): ")).map_or(line, |(_, message)| message);
            test_on_line(line).or(linking.take())
        } else {
            // gcc places an error inside a macro at the macro's definition.
            test_on_line(line).filter(|_| line.contains("in expansion of macro"))
        };
        if let Some(test) = test {
            blamed.entry(test).or_insert_with(|| error.to_owned());
        }
    }
    blamed
}

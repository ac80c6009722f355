//! Compiles a draft in a scratch folder, leaving out the tests that do not compile.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use tempfile::TempDir;

use super::sheet::Sheet;
use crate::chunks::Grain;
use crate::layout::Layout;
use crate::merge::OldFile;
use crate::redirects::redirects;
use crate::symbols::Declarations;
use crate::{Draft, Error, call_sites, flags, runtime, stubs, tools};

const RUNNER: &str = concat!(include_str!("../../runtime/confirm.c"), include_str!("../../runtime/trials.c"));
/// What stands in for the source in a build with mutants.
const SUBSTITUTE: &str = "substitute.c";
/// The lines of a compiler's output that an error quotes.
const QUOTED_LINES: usize = 30;
/// The file that clang's assembler names in its messages.
const CLANGS_ASSEMBLER: &str = "<inline asm>:";

pub static GCC_VERSION: LazyLock<Option<u32>> = LazyLock::new(|| tools::major_version(Compiler::Gcc.command()));

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Compiler {
    /// At -O0, with the sanitizers and coverage.
    Clang,
    /// At -O2.
    Gcc,
    /// Clang at -O0, on a source with mutants.
    Switched,
}

impl Compiler {
    pub fn command(self) -> &'static str {
        match self {
            Self::Clang | Self::Switched => vouchsafe_c_front::CLANG,
            Self::Gcc => "gcc",
        }
    }

    fn folder(self) -> &'static str {
        if self == Self::Switched { "switched" } else { self.command() }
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
            // Whether a mutant that reads an unset variable survives must not be left to chance.
            Self::Switched => {
                "-O0 -ftrivial-auto-var-init=pattern -fno-asynchronous-unwind-tables -ferror-limit=0 -fno-caret-diagnostics"
            }
        }
    }

    fn link_flags(self) -> &'static str {
        match self {
            Self::Clang => "-fsanitize=address,undefined -fprofile-instr-generate -u __llvm_profile_write_buffer",
            Self::Gcc | Self::Switched => "",
        }
    }
}

/// A folder with all of a suite but its tests. Each compiler works in a folder of its own below it.
pub struct Workshop {
    dir: PathBuf,
    _scratch: TempDir,
    /// As the user names it.
    source: PathBuf,
    /// As seen from either compiler's folder.
    pub layout: Layout,
    checksum: u32,
    unity: Option<PathBuf>,
    suite: Option<PathBuf>,
}

/// What a workshop takes over from a suite on disk.
#[derive(Default)]
pub struct Inherited<'a> {
    pub stubs: OldFile,
    /// The chunks of the test file, which the draft does not list.
    pub tests: Vec<&'a [u8]>,
    /// Where their headers may be.
    pub dir: Option<&'a Path>,
}

fn put(path: PathBuf, text: impl AsRef<[u8]>) -> Result<(), Error> {
    std::fs::write(&path, text).map_err(Error::at(&path))
}

impl Workshop {
    pub fn prepare(draft: &Draft, inherited: &Inherited) -> Result<Self, Error> {
        let scratch =
            tempfile::Builder::new().prefix("vouchsafe-").tempdir().map_err(Error::at(&std::env::temp_dir()))?;
        let dir = scratch.path().canonicalize().map_err(Error::at(scratch.path()))?;
        let folders = [Compiler::Clang, Compiler::Gcc, Compiler::Switched].map(|compiler| dir.join(compiler.folder()));
        for folder in &folders {
            std::fs::create_dir(folder).map_err(Error::at(folder))?;
        }
        let layout = Layout::of(draft.source, draft.flags, draft.style, &folders[0])?;
        let declarations = Declarations::read(&layout, &folders[0])?;
        let paragraphs = stubs::needed(draft, &declarations, &inherited.stubs, &inherited.tests)
            .map_err(|reason| Error::refused(inherited.dir.unwrap_or(&dir), reason))?;
        let stubs = inherited.stubs.merge_texts(stubs::head(&layout), &paragraphs, Grain::Paragraph)?.text;
        let redirects = redirects(draft.program, &declarations, &stubs, &layout);
        let mut files = vec![(layout.redirects(), redirects.header), (layout.tables(), String::new())];
        files.push((runtime::HEADER_NAME.to_owned(), runtime::HEADER.to_owned()));
        if !redirects.routed.is_empty() {
            files.push((layout.call_sites(), call_sites::header(&redirects.routed, &layout, &folders[0])?));
        }
        for folder in &folders {
            files.iter().try_for_each(|(name, text)| put(folder.join(name), text))?;
            put(folder.join(layout.stubs()), &stubs)?;
        }
        let checksum = call_sites::checksum(&std::fs::read(draft.source).map_err(Error::at(draft.source))?);
        let unity = layout.unity.as_ref().map(|unity| folders[0].join(unity));
        let workshop = Self {
            dir,
            _scratch: scratch,
            source: draft.source.to_owned(),
            layout,
            checksum,
            unity,
            suite: inherited.dir.map(Path::to_owned),
        };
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
        if let Some(unity) = &self.unity {
            command.args(["-DVS_UNITY", "-I"]).arg(unity);
        }
        tools::output(command).map(drop)
    }

    pub fn folder(&self, compiler: Compiler) -> PathBuf {
        self.dir.join(compiler.folder())
    }

    pub fn object(&self, compiler: Compiler) -> PathBuf {
        self.folder(compiler).join("tests.o")
    }

    fn command(&self, compiler: Compiler) -> Command {
        let mut command = Command::new(compiler.command());
        command.current_dir(self.folder(compiler));
        command
    }

    pub fn program(&self, compiler: Compiler) -> PathBuf {
        self.folder(compiler).join("tests")
    }

    /// Gives [`Compiler::Switched`] this text for the source's.
    pub fn substitute(&self, text: &[u8]) -> Result<(), Error> {
        put(self.folder(Compiler::Switched).join(SUBSTITUTE), text)
    }

    /// Rejects the sheet's tests that do not compile.
    pub fn build(&self, compiler: Compiler, sheet: &mut Sheet) -> Result<(), Error> {
        loop {
            put(self.folder(compiler).join(self.layout.tests()), sheet.text())?;
            let Some(complaint) = self.compile_and_link(compiler)? else { return Ok(()) };
            let blamed = blame(&complaint, &self.layout.tests(), sheet);
            if blamed.is_empty() {
                let message = complaint.lines().take(QUOTED_LINES).collect::<Vec<_>>().join("\n");
                if complaint.contains(CLANGS_ASSEMBLER) {
                    return Err(self.foreign_assembly(&message));
                }
                return Err(Error::Scaffolding { compiler: compiler.command(), message });
            }
            sheet.rejected.extend(blamed);
        }
    }

    /// The message loses all that only makes sense in the scratch folder.
    fn foreign_assembly(&self, complaint: &str) -> Error {
        let lines: Vec<_> = complaint.lines().filter(|line| !line.starts_with("In file included from")).collect();
        let message = lines.join("\n").replace(&format!("./{}", self.layout.source), &self.source.to_string_lossy());
        Error::Assembly { path: self.source.clone(), message }
    }

    /// What the compiler said, if it failed.
    fn compile_and_link(&self, compiler: Compiler) -> Result<Option<String>, Error> {
        let mut compile = self.command(compiler);
        compile.args(&self.layout.flags).args(flags::SUITE_FLAGS).args(compiler.compile_flags().split_whitespace());
        compile.args(["-w", "-DVS_LINES_ONLY", &format!("-DVS_SOURCE_CHECKSUM={}", self.checksum)]);
        if compiler == Compiler::Gcc && *GCC_VERSION >= Some(12) {
            // A variable that an `#if` initialises for clang alone must not pass by luck.
            compile.arg("-ftrivial-auto-var-init=pattern");
        }
        if compiler == Compiler::Switched {
            compile.args(["-Xclang", "-remap-file", "-Xclang", &format!("{};{SUBSTITUTE}", self.layout.source)]);
        }
        for (option, dir) in [("-I", &self.unity), ("-iquote", &self.suite)] {
            compile.args(dir.iter().flat_map(|dir| [option.as_ref(), dir.as_os_str()]));
        }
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

fn is_error(line: &str) -> bool {
    line.contains("error: ") || line.contains("undefined reference")
}

/// The tests that a compiler or linker complains of, each with its first error.
fn blame(complaint: &str, file: &str, sheet: &Sheet) -> BTreeMap<usize, String> {
    let test_on_line = |line: &str| line.strip_prefix(file)?.strip_prefix(':')?.split_once(':')?.0.parse().ok();
    let test_in_function = |line: &str| {
        let function = line.split_once("in function `")?.1.split_once('\'')?.0;
        let name = function.trim_start_matches("vs_").strip_prefix("test_")?;
        Some(sheet.entries.iter().find(|entry| entry.name == name)?.line)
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
        for test in test.into_iter().flat_map(|line| sheet.entries_at(line)) {
            blamed.entry(test).or_insert_with(|| error.to_owned());
        }
    }
    blamed
}

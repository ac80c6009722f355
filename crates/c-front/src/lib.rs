//! Reads a C file into a [`Program`].
//!
//! Clang is asked twice. Its instrumented LLVM code gives the behaviour (`lower`) and, with the coverage mapping, the
//! decisions (`decisions`). Its syntax tree gives types and names (`ast`). All unsafe code is in `llvm` and `libclang`.

mod ast;
mod compiler;
mod decisions;
mod error;
mod interface;
mod libclang;
mod llvm;
mod lower;
mod mutants;
mod sites;
mod twin;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::thread::{self, ScopedJoinHandle};

use vouchsafe_ir::Program;

use ast::{CallSites, Lines, Outline};
pub use ast::{Header, WrittenFunction, line_starts};
use compiler::Compiler;
pub use error::Error;
pub use interface::{CKind, CTypeName, Interface, Prototype, interface, interface_of_text};
use libclang::Unit;
use llvm::Module;
use lower::Source;
pub use mutants::{Aim, Change, Probe, Schema, with_switch};

/// The compiler that reads the source.
pub const CLANG: &str = "clang-22";

/// Syntax trees, types and counter expressions are walked by recursion, and generated C nests deeply.
const STACK_SIZE: usize = 256 << 20;

#[derive(Clone, Debug)]
pub struct Loaded {
    pub program: Program,
    /// The same program with other values for `__LINE__`, `__FILE__`, `__DATE__` and the like, and the same ids for
    /// all but constants. `None` if the file uses none of them, or if they change the shape of its code.
    pub shifted: Option<Program>,
    /// The bytes of the source that an `#if` leaves out.
    pub skipped: Vec<Range<u32>>,
    /// The source and the headers that are not the system's, as they were read.
    pub files: BTreeMap<PathBuf, Vec<u8>>,
    /// Those headers that define functions.
    pub headers: Vec<Header>,
}

/// Reads `source` as a compiler given `flags` would. Those about optimisation, output and warnings are ignored.
pub fn load(source: &Path, flags: &[String]) -> Result<Loaded, Error> {
    load_with(source, flags, "")
}

/// Like [`load`], as though `appendix` followed the last line. Its functions have the origin `Header`, no profile
/// counters and no reserved names; the source keeps its lines, goals and names.
pub fn load_with(source: &Path, flags: &[String], appendix: &str) -> Result<Loaded, Error> {
    load_from(&Compiler::new(source, flags, appendix)?, true)
}

/// The functions whose bodies the source spells.
pub fn written_functions(source: &Path, flags: &[String]) -> Result<Vec<WrittenFunction>, Error> {
    let compiler = Compiler::new(source, flags, "")?;
    with_deep_stack(|| Ok(Outline::new(&parse(&compiler)?).bodies()))
}

/// What clang makes of `text`, in the place of `source`, when it optimises. Equal code behaves alike.
pub fn optimised(source: &Path, flags: &[String], text: &[u8]) -> Result<Vec<u8>, Error> {
    Compiler::new(source, flags, "")?.optimised(text)
}

/// Equal for two sets of flags under which the source means the same.
pub fn meaning(source: &Path, flags: &[String]) -> Result<impl PartialEq + use<>, Error> {
    let matters = |flag: &&String| {
        ["-f", "-m", "-std"].iter().any(|it| flag.starts_with(it)) && !flag.to_lowercase().starts_with("-fpi")
    };
    Ok((Compiler::new(source, flags, "")?.preprocessed()?, Vec::from_iter(flags.iter().filter(matters).cloned())))
}

fn load_from(compiler: &Compiler, has_twin: bool) -> Result<Loaded, Error> {
    with_deep_stack(|| {
        thread::scope(|scope| {
            let bitcode = scope.spawn(|| compiler.bitcode());
            let macro_names = scope.spawn(|| compiler.final_macros());
            let unit = parse(compiler)?;
            let outline = Outline::new(&unit);
            let (call_sites, lines) = (CallSites::new(&outline), Lines::new(&unit));
            let module = read_module(&join(bitcode)?)?;
            let source = Source {
                path: &compiler.source,
                outline: &outline,
                call_sites,
                lines,
                macro_names: join(macro_names)?,
            };
            translate(compiler, &source, module, has_twin)
        })
    })
}

/// For each of `functions`, the lines of `source` on which a function body calls it directly, less those on which its
/// name is used in any other way. Lines are as `__LINE__` counts them; a call in a macro's use is on all its lines.
pub fn call_lines(
    source: &Path,
    flags: &[String],
    functions: &[String],
) -> Result<BTreeMap<String, BTreeSet<u32>>, Error> {
    let compiler = Compiler::new(source, flags, "")?;
    with_deep_stack(|| {
        let sites = CallSites::new(&Outline::new(&parse(&compiler)?));
        Ok(functions.iter().map(|name| (name.clone(), sites.lines(name))).collect())
    })
}

fn parse(compiler: &Compiler) -> Result<Unit, Error> {
    let Some(unit) = Unit::parse(&compiler.source, &compiler.flags, &compiler.text, compiler.source_length) else {
        // Only the compiler says what is wrong.
        compiler.bitcode()?;
        return Err(Error::Unsupported(format!("libclang cannot read {}", compiler.source.display())));
    };
    match unit.target() {
        (triple, 64) if triple.starts_with("x86_64") && triple.contains("linux") => Ok(unit),
        (triple, _) => Err(Error::Target(triple)),
    }
}

fn translate(compiler: &Compiler, source: &Source<'_, '_>, module: Module, has_twin: bool) -> Result<Loaded, Error> {
    let unit = source.outline.unit;
    let is_compiled = |name| module.functions().any(|function| function.name() == name && function.is_defined());
    let (compiler, module) = if source.outline.inline_functions().all(is_compiled) {
        (compiler.clone(), module)
    } else {
        let compiler = compiler.ignoring_inline();
        let module = read_module(&compiler.bitcode()?)?;
        (compiler, module)
    };
    let files = unit.user_files();
    let twin_text =
        (has_twin && twin::is_needed(&Vec::from_iter(files.values().copied()))).then(|| twin::text(&compiler.text));
    let sites = sites::find(&module, source.outline, &source.lines);
    thread::scope(|scope| {
        let twin = twin_text.as_ref().map(|text| (text, scope.spawn(|| compiler.bitcode_of(text))));
        let named_constants = ast::named_constants(source.outline, &source.macro_names);
        let program = Program { named_constants, ..lower::lower(&module, unit.main_text(), source, &sites)? };
        let shifted = twin.and_then(|(text, bitcode)| {
            let module = join(bitcode).and_then(|bitcode| read_module(&bitcode)).ok()?;
            twin::align(lower::lower(&module, text, source, &sites).ok()?, &program)
        });
        let files = files.iter().map(|(path, text)| (path.clone(), text.to_vec())).collect();
        Ok(Loaded {
            program,
            shifted,
            skipped: unit.skipped(),
            files,
            headers: source.outline.headers_with_functions(),
        })
    })
}

fn read_module(bitcode: &[u8]) -> Result<Module, Error> {
    Module::parse(bitcode)
        .ok_or_else(|| Error::Unsupported(format!("{CLANG} wrote no LLVM 22 bitcode with these flags")))
}

fn with_deep_stack<T: Send>(work: impl FnOnce() -> Result<T, Error> + Send) -> Result<T, Error> {
    thread::scope(|scope| {
        join(
            thread::Builder::new()
                .stack_size(STACK_SIZE)
                .spawn_scoped(scope, work)
                .map_err(Error::io("start a thread"))?,
        )
    })
}

fn join<T>(thread: ScopedJoinHandle<'_, T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

//! Runs clang on the file under test.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io::{ErrorKind, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use crate::{CLANG, Error};

/// The checks are those that cannot be seen in the code itself. `unreachable` is not among them because it would
/// strip `noreturn` from functions, and `modf` is no builtin because its intrinsic does not match its prototype.
const INSTRUMENTED_BITCODE: &str = "
    -c -emit-llvm -o - -Xclang -disable-llvm-passes -femit-all-decls -gline-tables-only -fno-discard-value-names
    -fprofile-instr-generate -fcoverage-mapping -mllvm -enable-name-compression=false
    -ffp-contract=off -fno-builtin-modf -fno-builtin-modff -fsanitize-trap=all -fstrict-flex-arrays=1
    -fsanitize=null,array-bounds,function,shift,bool,float-cast-overflow,vla-bound,builtin,nonnull-attribute,returns-nonnull-attribute";

/// Flags about what a compiler writes, how it optimises or instruments, and how strict it is.
const DROPPED: &str = "-c -S -E -v -M -MM -MD -MMD -MP -MG -MV -pg -ftrapv -fsyntax-only -pedantic-errors";
const DROPPED_WITH_VALUE: &str = "-o -x -MF -MT -MQ -MJ --param --output --serialize-diagnostics";
const DROPPED_PREFIXES: &str = "
    -O -o -g -x -MF -MT -MQ -MJ -Werror -Wp,-M -Wa, -Wl, -save-temps --save-temps --coverage -emit- -flto -fsanitize
    -fno-sanitize -fprofile -fcoverage -ftest-coverage -finstrument -ffile-prefix-map -fdebug- -ftime- -fstack-usage
    -fdiagnostics-color -fcolor-diagnostics -ftrivial-auto-var-init";
const KEPT_WITH_VALUE: &str =
    "-D -U -I -include -imacros -isystem -iquote -idirafter -isysroot --sysroot -target -Xclang -Xpreprocessor -mllvm";

/// The source's last line may be continued. A native run has no counters for the appendix, so it gets none here.
const BEFORE_APPENDIX: &str =
    "\n\n#pragma clang attribute push(__attribute__((__no_profile_instrument_function__)), apply_to = function)\n";
const AFTER_APPENDIX: &str = "\n#pragma clang attribute pop\n";

#[derive(Clone)]
pub struct Compiler {
    pub source: PathBuf,
    /// The user's flags that bear on what the C means, and ours that overrule them.
    pub flags: Vec<String>,
    /// The source, followed by any appendix.
    pub text: Vec<u8>,
    pub source_length: usize,
    is_as_on_disk: bool,
}

impl Compiler {
    pub fn new(source: &Path, user_flags: &[String], appendix: &str) -> Result<Self, Error> {
        let text = std::fs::read(source).map_err(Error::io(format!("read {}", source.display())))?;
        let looks_like_flag = source.as_os_str().as_encoded_bytes().starts_with(b"-");
        let source = if looks_like_flag { Path::new(".").join(source) } else { source.to_owned() };
        let mut flags = meaningful_flags(user_flags);
        flags.extend(["-O0", "-w", "-x", "c"].map(String::from));
        let compiler = Self { source, flags, text: Vec::new(), source_length: 0, is_as_on_disk: false };
        Ok(Self { is_as_on_disk: appendix.is_empty(), ..compiler.with_text(text, appendix) })
    }

    /// As though the file held `text`.
    pub fn with_text(&self, mut text: Vec<u8>, appendix: &str) -> Self {
        let source_length = text.len();
        if !appendix.is_empty() {
            text.extend([BEFORE_APPENDIX, appendix, AFTER_APPENDIX].concat().bytes());
        }
        Self { source: self.source.clone(), flags: self.flags.clone(), text, source_length, is_as_on_disk: false }
    }

    /// Makes clang compile the `inline` functions that C99 leaves to another file.
    pub fn ignoring_inline(&self) -> Self {
        let erasures = ["-Dinline=", "-D__inline=", "-D__inline__="].map(String::from);
        Self { flags: [&self.flags[..], &erasures].concat(), ..self.clone() }
    }

    pub fn bitcode(&self) -> Result<Vec<u8>, Error> {
        if !self.is_as_on_disk {
            return self.bitcode_of(&self.text);
        }
        Ok(self.run(INSTRUMENTED_BITCODE.split_ascii_whitespace().map(OsString::from).collect())?.stdout)
    }

    /// Compiles `text` as though the file held it.
    pub fn bitcode_of(&self, text: &[u8]) -> Result<Vec<u8>, Error> {
        Ok(self.run_on(text, INSTRUMENTED_BITCODE)?.stdout)
    }

    pub fn check(&self, text: &[u8]) -> Result<(), Error> {
        self.run_on(text, "-fsyntax-only -ferror-limit=0 -fno-caret-diagnostics").map(drop)
    }

    pub fn token_dump(&self, text: &[u8]) -> Result<Vec<u8>, Error> {
        Ok(self.run_on(text, "-fsyntax-only -Xclang -dump-tokens")?.stderr)
    }

    /// Without the liberties that undefined behaviour gives, which could hide a difference.
    pub fn optimised(&self, text: &[u8]) -> Result<Vec<u8>, Error> {
        Ok(self
            .run_on(text, "-S -o - -O2 -fwrapv -fno-strict-aliasing -fno-delete-null-pointer-checks -fno-verbose-asm")?
            .stdout)
    }

    pub fn preprocessed(&self) -> Result<Vec<u8>, Error> {
        Ok(self.run_on(&self.text, "-E -P -o -")?.stdout)
    }

    fn run_on(&self, text: &[u8], args: &str) -> Result<Output, Error> {
        let mut copy = tempfile::NamedTempFile::new().map_err(Error::io("create a temporary file"))?;
        copy.write_all(text).map_err(Error::io("write a temporary file"))?;
        let mapping = [self.source.as_os_str(), copy.path().as_os_str()].join(";".as_ref());
        let args = args.split_ascii_whitespace().chain(["-Xclang", "-remap-file", "-Xclang"]);
        self.run(args.map(OsString::from).chain([mapping]).collect())
    }

    /// The macros that are defined after the last line. libclang cannot tell, as it keeps no record of `#undef`.
    pub fn final_macros(&self) -> Result<BTreeSet<String>, Error> {
        let definitions = self.run(vec!["-E".into(), "-dM".into()])?.stdout;
        let name = |line: &str| line.strip_prefix("#define ")?.split([' ', '(']).next().map(str::to_owned);
        Ok(String::from_utf8_lossy(&definitions).lines().filter_map(name).collect())
    }

    fn run(&self, args: Vec<OsString>) -> Result<Output, Error> {
        let mut command = Command::new(CLANG);
        command.args(&self.flags).args(args).arg("-fno-crash-diagnostics").arg(&self.source).stdin(Stdio::null());
        let output = through_file(&mut command).map_err(|cause| match cause.kind() {
            ErrorKind::NotFound => Error::ClangMissing,
            _ => Error::io(format!("run {CLANG}"))(cause),
        })?;
        if output.status.success() {
            return Ok(output);
        }
        let message = match String::from_utf8_lossy(&output.stderr).trim_end() {
            "" => format!("{CLANG} ended with {}", output.status),
            message => message.to_owned(),
        };
        Err(Error::Compile { path: self.source.clone(), message })
    }
}

/// Clang writes to standard error a few bytes at a time, which a pipe makes slow.
fn through_file(command: &mut Command) -> std::io::Result<Output> {
    let mut file = tempfile::tempfile()?;
    let mut output = command.stderr(file.try_clone()?).output()?;
    file.rewind()?;
    file.read_to_end(&mut output.stderr)?;
    Ok(output)
}

fn meaningful_flags(flags: &[String]) -> Vec<String> {
    let mut kept = Vec::new();
    let mut rest = flags.iter();
    while let Some(flag) = rest.next() {
        let is_in = |list: &str| list.split_ascii_whitespace().any(|listed| listed == flag);
        let is_source_file = !flag.starts_with('-') && flag.ends_with(".c");
        let has_dropped_prefix = DROPPED_PREFIXES.split_ascii_whitespace().any(|prefix| flag.starts_with(prefix));
        if is_in(DROPPED_WITH_VALUE) {
            rest.next();
        } else if is_in(KEPT_WITH_VALUE) {
            kept.push(flag.clone());
            kept.extend(rest.next().cloned());
        } else if !(is_in(DROPPED) || has_dropped_prefix || is_source_file) {
            kept.push(flag.clone());
        }
    }
    kept
}

//! Runs the user's test command with compilers that instrument what they build.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use tempfile::TempDir;
use vouchsafe_c_front::CLANG;
use vouchsafe_c_suite::for_clang;

use crate::{Error, Profile, output};

/// The names under which builds look for a C compiler.
const COMPILERS: [&str; 4] = ["cc", "gcc", "clang", "c99"];
const INSTRUMENT: &str = "-O0 -w -fprofile-instr-generate -fcoverage-mapping -fcoverage-mcdc -fprofile-update=atomic
    -finstrument-functions -Qunused-arguments";
/// With any of these, the compiler does not link.
const NO_LINK: [&str; 8] = ["-c", "-S", "-E", "-M", "-MM", "-fsyntax-only", "-r", "--version"];
/// Inside the scratch folder. `runtime/unfinished.c` knows the log and the variable too.
const HOOKS: &str = "unfinished.o";
const UNFINISHED: &str = "unfinished.log";
/// The variable that names the scratch folder.
const SCRATCH: &str = "VOUCHSAFE_COVER";

/// A finished run of the user's command. Its files last as long as this does.
pub struct Instrumented {
    pub profile: Profile,
    _scratch: TempDir,
}

fn files_in(dir: &Path) -> Vec<PathBuf> {
    fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

/// Puts compilers that call `launcher` into `bin`. A build may remember their paths, so they stay, and outside a
/// measurement they run the compiler that they stand for.
fn install_compilers(bin: &Path, launcher: &[OsString]) -> Result<(), Error> {
    fs::create_dir_all(bin).map_err(Error::at(bin))?;
    let quoted =
        |word: &std::ffi::OsStr| shlex::try_quote(&word.to_string_lossy()).map(String::from).unwrap_or_default();
    let launcher = launcher.iter().map(|word| quoted(word)).collect::<Vec<_>>().join(" ");
    for name in COMPILERS {
        let script = format!("#!/bin/sh\n[ -z \"${SCRATCH}\" ] || exec {launcher} \"$@\"\nexec {name} \"$@\"\n");
        let write = || {
            let mut file = tempfile::Builder::new().permissions(fs::Permissions::from_mode(0o755)).tempfile_in(bin)?;
            file.write_all(script.as_bytes())?;
            file.into_temp_path().persist(bin.join(name)).map_err(std::io::Error::from)
        };
        write().map_err(Error::at(&bin.join(name)))?;
    }
    fs::write(bin.join(".gitignore"), "*\n").map_err(Error::at(bin))
}

impl Instrumented {
    /// `launcher` is a command that passes its further arguments to [`compile`].
    pub fn run(command: &[String], root: &Path, launcher: &[OsString]) -> Result<Self, Error> {
        let scratch =
            tempfile::Builder::new().prefix("vouchsafe-").tempdir().map_err(Error::at(&std::env::temp_dir()))?;
        let (dir, bin) = (scratch.path(), root.join(".vouchsafe-compilers"));
        install_compilers(&bin, launcher)?;
        let (log, source) = (dir.join(UNFINISHED), dir.join("unfinished.c"));
        fs::write(&source, include_str!("../runtime/unfinished.c"))
            .and_then(|()| fs::write(&log, ""))
            .map_err(Error::at(dir))?;
        ["objects", "profiles"].iter().try_for_each(|name| fs::create_dir(dir.join(name))).map_err(Error::at(dir))?;
        output(Command::new(CLANG).args(["-O2", "-fPIC", "-c", "-o"]).args([dir.join(HOOKS), source]))?;

        let [program, arguments @ ..] = command else { return Err(Error::Failed("no command is given".to_owned())) };
        let search_path = std::env::var_os("PATH").unwrap_or_default();
        let search_path = std::env::join_paths([bin].into_iter().chain(std::env::split_paths(&search_path)));
        let status = Command::new(program)
            .args(arguments)
            .env("PATH", search_path.map_err(|cause| Error::Failed(format!("{}: {cause}", root.display())))?)
            .envs([("CC", "cc"), ("CCACHE_DISABLE", "1")])
            .envs([(SCRATCH, dir.to_owned()), ("LLVM_PROFILE_FILE", dir.join("profiles/%m.profraw"))])
            .status()
            .map_err(Error::at(Path::new(program)))?;
        if !status.success() {
            return Err(Error::Failed(format!("`{program}` failed ({status}), and tests that fail count for nothing")));
        }
        let (files, copies) = (files_in(&dir.join("profiles")), files_in(&dir.join("objects")));
        let by_program = read_log(&log)?;
        // An earlier measurement may have built some of them.
        let ran = by_program.keys().filter(|program| program.is_absolute() && program.is_file());
        let objects: Vec<PathBuf> = ran.chain(&copies).cloned().collect();
        if objects.is_empty() {
            let advice = "clean the build first, and have it compile with cc, gcc, clang or $CC";
            return Err(Error::Failed(format!("`{program}` linked nothing that could be measured; {advice}")));
        } else if files.is_empty() {
            return Err(Error::Failed(format!("`{program}` ran none of the programs that it built")));
        }
        let unfinished = Some(unfinished(by_program, &copies)?);
        Ok(Self { profile: Profile { files, objects, unfinished }, _scratch: scratch })
    }
}

/// For each program or library that ran, the calls that never returned by the address of their function.
type Log = BTreeMap<PathBuf, BTreeMap<u64, u64>>;

fn read_log(log: &Path) -> Result<Log, Error> {
    let text = fs::read(log).map_err(Error::at(log))?;
    let mut by_file = Log::new();
    for line in String::from_utf8_lossy(&text).lines() {
        let [count, address, file] = line.splitn(3, ' ').collect::<Vec<_>>()[..] else { continue };
        let (Ok(count), Ok(address)) = (count.parse::<i64>(), u64::from_str_radix(address, 16)) else { continue };
        *by_file.entry(file.into()).or_default().entry(address).or_default() += count.unsigned_abs();
    }
    Ok(by_file)
}

/// By function. A program may be gone or replaced by now, so it is looked for among the copies too.
fn unfinished(log: Log, copies: &[PathBuf]) -> Result<BTreeMap<String, u64>, Error> {
    let mut all = BTreeMap::new();
    for (file, counts) in log.into_iter().filter(|(_, counts)| counts.values().any(|&count| count > 0)) {
        let name = format!("-{}", file.file_name().unwrap_or_default().display());
        let mut namesakes = BTreeSet::from_iter(copies.iter().filter(|copy| copy.to_string_lossy().ends_with(&name)));
        namesakes.extend(Some(&file).filter(|file| file.is_absolute() && file.is_file()));
        for program in namesakes {
            let mut symbols = Command::new("llvm-nm-22");
            let symbols = output(symbols.args(["--defined-only", "--quiet"]).arg(program))?;
            for line in String::from_utf8_lossy(&symbols).lines() {
                let [address, _, function] = line.split(' ').collect::<Vec<_>>()[..] else { continue };
                let count = u64::from_str_radix(address, 16).ok().and_then(|address| counts.get(&address));
                count.into_iter().for_each(|count| *all.entry(function.to_owned()).or_default() += count);
            }
        }
    }
    Ok(all)
}

/// Does what a C compiler would with these arguments, but with instrumentation.
pub fn compile(arguments: &[String]) -> Result<ExitStatus, Error> {
    let scratch = PathBuf::from(std::env::var_os(SCRATCH).unwrap_or_default());
    let has_input = arguments.iter().any(|word| !word.starts_with('-') || word == "-");
    let links = has_input && !arguments.iter().any(|word| NO_LINK.contains(&word.as_str()));
    let mut command = Command::new(CLANG);
    // Stripping would take away the names of the functions that never returned.
    let kept = for_clang(arguments)?.kept.into_iter().filter(|word| word != "-s");
    command.args(kept).args(INSTRUMENT.split_whitespace());
    if links {
        command.arg("-Xlinker").arg(scratch.join(HOOKS));
    }
    let status = command.status().map_err(Error::at(Path::new(CLANG)))?;
    let named = arguments.iter().rposition(|word| word.starts_with("-o")).map(|at| match &arguments[at][2..] {
        "" => arguments.get(at + 1).map_or("", String::as_str),
        joined => joined,
    });
    let program = Path::new(named.unwrap_or("a.out"));
    if links && status.success() && program.is_file() {
        // The command may well remove it before it ends.
        let name = format!("-{}", program.file_name().unwrap_or_default().display());
        let copy = tempfile::Builder::new().suffix(&name).disable_cleanup(true).tempfile_in(scratch.join("objects"));
        copy.and_then(|copy| fs::copy(program, copy.path())).map_err(Error::at(program))?;
    }
    Ok(status)
}

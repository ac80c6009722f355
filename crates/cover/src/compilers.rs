//! Stands in for the C compiler of the user's build.

use std::ffi::OsString;
use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use vouchsafe_c_front::CLANG;
use vouchsafe_c_suite::for_clang;

use crate::{Error, output};

/// The names under which builds look for a C compiler.
const NAMES: [&str; 4] = ["cc", "gcc", "clang", "c99"];
/// With any of these, the compiler does not link.
const NO_LINK: [&str; 8] = ["-c", "-S", "-E", "-M", "-MM", "-fsyntax-only", "-r", "--version"];
/// The variable that names the scratch folder. `runtime/unfinished.c` knows it too.
const SCRATCH: &str = "VOUCHSAFE_COVER";
/// In that folder: what every program is linked with, the flags to add, and the calls so far.
const HOOKS: &str = "hooks.o";
const FLAGS: &str = "flags.json";
const CALLS: &str = "calls.jsonl";
/// If this folder is there, it gets a copy of every program.
pub(crate) const COPIES: &str = "objects";

pub struct Compilers {
    bin: PathBuf,
    scratch: PathBuf,
}

impl Compilers {
    /// Puts compilers into `bin` that call `launcher`, which passes its further arguments to [`compile`]. A build may
    /// remember their paths, so outside [`Self::serve`] they run the compiler that they stand for. `hooks` is C.
    pub fn install(bin: &Path, scratch: &Path, launcher: &[OsString], hooks: &str) -> Result<Self, Error> {
        fs::create_dir_all(bin).map_err(Error::at(bin))?;
        let quoted = |word: &OsString| shlex::try_quote(&word.to_string_lossy()).map(String::from).unwrap_or_default();
        let launcher = launcher.iter().map(quoted).collect::<Vec<_>>().join(" ");
        for name in NAMES {
            let script = format!("#!/bin/sh\n[ -z \"${SCRATCH}\" ] || exec {launcher} \"$@\"\nexec {name} \"$@\"\n");
            let write = || {
                let mut file =
                    tempfile::Builder::new().permissions(fs::Permissions::from_mode(0o755)).tempfile_in(bin)?;
                file.write_all(script.as_bytes())?;
                file.into_temp_path().persist(bin.join(name)).map_err(std::io::Error::from)
            };
            write().map_err(Error::at(&bin.join(name)))?;
        }
        let source = scratch.join("hooks.c");
        fs::write(bin.join(".gitignore"), "*\n").and_then(|()| fs::write(&source, hooks)).map_err(Error::at(bin))?;
        output(Command::new(CLANG).args(["-O2", "-fPIC", "-c", "-o"]).args([scratch.join(HOOKS), source]))?;
        Ok(Self { bin: bin.to_owned(), scratch: scratch.to_owned() })
    }

    /// They follow the build's own, and replace those of an earlier call.
    pub fn add_flags(&self, flags: &[String]) -> Result<(), Error> {
        fs::write(self.scratch.join(FLAGS), serde_json::json!(flags).to_string()).map_err(Error::at(&self.scratch))
    }

    /// Has a command use these compilers.
    pub fn serve(&self, command: &mut Command) -> Result<(), Error> {
        let inherited = std::env::var_os("PATH").unwrap_or_default();
        let path = std::env::join_paths([self.bin.clone()].into_iter().chain(std::env::split_paths(&inherited)));
        command.env("PATH", path.map_err(|cause| Error::Failed(format!("{}: {cause}", self.bin.display())))?);
        command.envs([("CC", "cc"), ("CCACHE_DISABLE", "1")]).env(SCRATCH, &self.scratch);
        Ok(())
    }

    /// The folder and the arguments of each call that succeeded.
    pub fn calls(&self) -> Vec<(PathBuf, Vec<String>)> {
        let log = fs::read_to_string(self.scratch.join(CALLS)).unwrap_or_default();
        log.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }
}

/// Does what a C compiler would with these arguments, but with the flags and the hooks of the scratch folder.
pub fn compile(arguments: &[String]) -> Result<ExitStatus, Error> {
    let scratch = PathBuf::from(std::env::var_os(SCRATCH).unwrap_or_default());
    let has_input = arguments.iter().any(|word| !word.starts_with('-') || word == "-");
    let links = has_input && !arguments.iter().any(|word| NO_LINK.contains(&word.as_str()));
    let flags = fs::read(scratch.join(FLAGS)).and_then(|json| Ok(serde_json::from_slice::<Vec<String>>(&json)?));
    let mut command = Command::new(CLANG);
    // Stripping would take away the names of the functions that never returned.
    let kept: Vec<String> = for_clang(arguments)?.kept.into_iter().filter(|word| word != "-s").collect();
    command.args(&kept).args(flags.map_err(Error::at(&scratch))?);
    if links {
        command.arg("-Xlinker").arg(scratch.join(HOOKS));
    }
    let status = command.status().map_err(Error::at(Path::new(CLANG)))?;
    if !status.success() {
        return Ok(status);
    }
    let call =
        format!("{}\n", serde_json::json!((std::env::current_dir().unwrap_or_default().to_string_lossy(), kept)));
    let log = fs::OpenOptions::new().create(true).append(true).open(scratch.join(CALLS));
    log.and_then(|mut log| log.write_all(call.as_bytes())).map_err(Error::at(&scratch))?;
    let named = arguments.iter().rposition(|word| word.starts_with("-o")).map(|at| match &arguments[at][2..] {
        "" => arguments.get(at + 1).map_or("", String::as_str),
        joined => joined,
    });
    let program = Path::new(named.unwrap_or("a.out"));
    if links && program.is_file() && scratch.join(COPIES).exists() {
        // The command may well remove it before it ends.
        let name = format!("-{}", program.file_name().unwrap_or_default().display());
        let copy = tempfile::Builder::new().suffix(&name).disable_cleanup(true).tempfile_in(scratch.join(COPIES));
        copy.and_then(|copy| fs::copy(program, copy.path())).map_err(Error::at(program))?;
    }
    Ok(status)
}

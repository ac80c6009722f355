//! Runs the user's test command with compilers that instrument what they build.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::compilers::COPIES;
use crate::{Compilers, Error, Profile, output};

const INSTRUMENT: &str = "-O0 -w -fprofile-instr-generate -fcoverage-mapping -fcoverage-mcdc -fprofile-update=atomic
    -finstrument-functions -Qunused-arguments";
/// Inside the scratch folder. `runtime/unfinished.c` knows it too.
const UNFINISHED: &str = "unfinished.log";

/// A finished run of the user's command. Its files last as long as this does.
pub struct Instrumented {
    pub profile: Profile,
    _scratch: TempDir,
}

fn files_in(dir: &Path) -> Vec<PathBuf> {
    fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

impl Instrumented {
    /// `launcher` is a command that passes its further arguments to [`crate::compile`].
    pub fn run(command: &[String], root: &Path, launcher: &[OsString]) -> Result<Self, Error> {
        let scratch =
            tempfile::Builder::new().prefix("vouchsafe-").tempdir().map_err(Error::at(&std::env::temp_dir()))?;
        let (dir, log) = (scratch.path(), scratch.path().join(UNFINISHED));
        let compilers = Compilers::install(
            &root.join(".vouchsafe-compilers"),
            dir,
            launcher,
            include_str!("../runtime/unfinished.c"),
        )?;
        compilers.add_flags(&Vec::from_iter(INSTRUMENT.split_whitespace().map(String::from)))?;
        fs::write(&log, "").map_err(Error::at(dir))?;
        [COPIES, "profiles"].iter().try_for_each(|name| fs::create_dir(dir.join(name))).map_err(Error::at(dir))?;

        let [program, arguments @ ..] = command else { return Err(Error::Failed("no command is given".to_owned())) };
        let mut command = Command::new(program);
        compilers.serve(command.args(arguments).env("LLVM_PROFILE_FILE", dir.join("profiles/%m.profraw")))?;
        let status = command.status().map_err(Error::at(Path::new(program)))?;
        if !status.success() {
            return Err(Error::Failed(format!("`{program}` failed ({status}), and tests that fail count for nothing")));
        }
        let (files, copies) = (files_in(&dir.join("profiles")), files_in(&dir.join(COPIES)));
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

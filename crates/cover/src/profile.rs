//! Reads a profile through LLVM's own tools: counters from llvm-profdata, and files and MC/DC from llvm-cov.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::Deserialize;
use serde::de::IgnoredAny;
use vouchsafe_c_suite::{COV, PROFDATA};
use vouchsafe_evidence::{LlvmCov, text_digest};

use crate::{Error, FileCounts, FunctionCounts, RecordedDecision, output};

pub struct Profile {
    /// `.profraw` or `.profdata` files.
    pub files: Vec<PathBuf>,
    /// The programs, libraries or objects that they are of.
    pub objects: Vec<PathBuf>,
    /// How many calls of each function never returned, if that is known.
    pub unfinished: Option<BTreeMap<String, u64>>,
}

#[derive(Deserialize)]
struct Export {
    data: [Data; 1],
}

#[derive(Deserialize)]
struct Data {
    files: Vec<File>,
    functions: Vec<Function>,
}

#[derive(Deserialize)]
struct File {
    filename: PathBuf,
    summary: Summary,
}

#[derive(Deserialize)]
struct Summary {
    branches: Count,
    mcdc: Count,
}

#[derive(Deserialize)]
struct Count {
    count: u64,
    covered: u64,
}

#[derive(Deserialize)]
struct Function {
    /// That of a static one starts with the name of the file that was compiled.
    name: String,
    filenames: Vec<PathBuf>,
    mcdc_records: Vec<Record>,
}

/// Its start and end, two counts, the index of its file, two more numbers, its pairs and its evaluations.
type Record = (u32, u32, u32, u32, IgnoredAny, IgnoredAny, u32, IgnoredAny, IgnoredAny, IgnoredAny, Vec<Evaluation>);

#[derive(Deserialize)]
struct Evaluation {
    conditions: Vec<Option<bool>>,
    executed: bool,
}

fn decision(
    (line, column, end_line, end_column, _, _, file, _, _, _, evaluations): &Record,
) -> Option<RecordedDecision> {
    let letter = |value: &Option<bool>| value.map_or('-', |value| if value { 'T' } else { 'F' });
    let rows = evaluations.iter().filter(|it| it.executed).map(|it| it.conditions.iter().map(letter).collect());
    (*file == 0).then(|| RecordedDecision {
        start: (*line, *column),
        end: (*end_line, *end_column),
        rows: rows.collect(),
    })
}

/// For each name, the hashes and the counters in llvm-profdata's text form.
fn counters(text: &str) -> BTreeMap<&str, Vec<(u64, Vec<u64>)>> {
    let mut all: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for record in text.split("\n\n") {
        let mut lines = record.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
        let (Some(name), mut numbers) = (lines.next(), lines.map_while(|line| line.parse::<u64>().ok())) else {
            continue;
        };
        if let (Some(hash), Some(count)) = (numbers.next(), numbers.next()) {
            all.entry(name).or_default().push((hash, numbers.take(count as usize).collect()));
        }
    }
    all
}

/// What the profile says of each file below `root`, which is canonical.
pub fn import(profile: &Profile, root: &Path) -> Result<BTreeMap<PathBuf, FileCounts>, Error> {
    let scratch = tempfile::tempdir().map_err(Error::at(&std::env::temp_dir()))?;
    let merged = scratch.path().join("merged.profdata");
    let mut built = std::time::SystemTime::UNIX_EPOCH;
    for path in profile.objects.iter().chain(&profile.files) {
        let modified = path.metadata().and_then(|it| it.modified()).map_err(Error::at(path))?;
        built = if profile.objects.contains(path) { built.max(modified) } else { built };
    }
    let absolute = |paths: &[PathBuf]| Vec::from_iter(paths.iter().filter_map(|path| std::path::absolute(path).ok()));
    output(Command::new(PROFDATA).args(["merge", "-o"]).arg(&merged).args(absolute(&profile.files)))?;
    let text = output(Command::new(PROFDATA).args(["merge", "--text", "-o", "-"]).arg(&merged))?;
    let mut export = Command::new(COV);
    export.args(["export", "--skip-expansions", "--instr-profile"]).arg(&merged);
    absolute(&profile.objects).iter().for_each(|object| _ = export.arg("--object").arg(object));
    let Export { data: [data] } = serde_json::from_slice(&output(&mut export)?)
        .map_err(|cause| Error::Failed(format!("{COV} wrote what cannot be read: {cause}")))?;

    let below_root = |path: &Path| Some(path.canonicalize().ok()?.strip_prefix(root).ok()?.to_owned());
    let mut files: BTreeMap<PathBuf, FileCounts> = BTreeMap::new();
    for File { filename, summary: Summary { branches, mcdc } } in &data.files {
        let Some(name) = below_root(filename) else { continue };
        if filename.metadata().and_then(|it| it.modified()).map_err(Error::at(filename))? > built {
            let reason = "it is newer than the programs that were measured; build and run them again".to_owned();
            return Err(Error::Refused { path: name, reason });
        }
        let llvm_cov = LlvmCov {
            branches: branches.count,
            branches_covered: branches.covered,
            conditions: mcdc.count,
            conditions_covered: mcdc.covered,
        };
        let sha256 = text_digest(&std::fs::read(filename).map_err(Error::at(filename))?);
        files.insert(name, FileCounts { sha256, llvm_cov, functions: Vec::new() });
    }

    let text = String::from_utf8_lossy(&text);
    let (counters, mut homes) = (counters(&text), BTreeMap::<&str, BTreeSet<PathBuf>>::new());
    for function in &data.functions {
        let home = function.filenames.first().map(|path| path.canonicalize().unwrap_or_else(|_| path.clone()));
        homes.entry(&function.name).or_default().extend(home);
    }
    for function in &data.functions {
        // The counts of namesakes in two programs may have been added up.
        let Some(home) = homes.remove(function.name.as_str()).filter(|homes| homes.len() == 1) else { continue };
        let Some(file) = home.first().and_then(|home| files.get_mut(&below_root(home)?)) else { continue };
        let name = function.name.rsplit([':', ';']).next().unwrap_or_default();
        let variants = counters.get(function.name.as_str()).map_or(&[][..], Vec::as_slice);
        for (hash, counters) in variants.iter().filter(|(_, counters)| counters.iter().any(|&count| count > 0)) {
            file.functions.push(FunctionCounts {
                name: name.to_owned(),
                hash: *hash,
                counters: counters.clone(),
                unfinished: profile.unfinished.as_ref().map(|all| all.get(name).copied().unwrap_or(0)),
                decisions: function.mcdc_records.iter().filter(|_| variants.len() == 1).filter_map(decision).collect(),
            });
        }
    }
    Ok(files)
}

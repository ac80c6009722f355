//! `mutate`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::bail;
use rayon::prelude::*;
use vouchsafe_evidence::Mutation;
use vouchsafe_mutate::{Diff, Faults, Request, TestCommand, measure_command};
use vouchsafe_project::{Config, Index, Watcher, looks_like_no_product};

use crate::arguments::Mutate;
use crate::progress::Bar;
use crate::summary::MutationSummary;
use crate::{BELOW_THRESHOLD, complain, launcher, print, target};

const USUAL_FOLDER: &str = "vouchsafe-mutation";

/// Each folder that was measured, and how many could not be.
type Outcome = (Vec<(PathBuf, Mutation)>, usize);

fn real(path: &Path) -> anyhow::Result<PathBuf> {
    path.canonicalize().map_err(|cause| anyhow::anyhow!("{}: {cause}", path.display()))
}

fn of_command(arguments: &Mutate, request: &Request, out: &Path) -> anyhow::Result<Outcome> {
    if arguments.list.is_some() && !arguments.command.iter().any(|word| word.contains("{}")) {
        bail!("with --list, the command needs {{}} where a test's name goes");
    }
    let (folder, started) = (real(Path::new("."))?, std::time::SystemTime::now());
    let root = Config::nearest()?.map_or(Ok(folder.clone()), |config| real(&config.root))?;
    let files = arguments.paths.iter().map(|file| real(file)).collect::<anyhow::Result<Vec<_>>>()?;
    if let Some(file) = files.iter().find(|file| !file.starts_with(&root) || !file.is_file()) {
        bail!("{}: it is no file below {}", file.display(), root.display());
    }
    let command = TestCommand {
        root,
        folder,
        build: arguments.build.clone(),
        list: arguments.list.clone(),
        test: arguments.command.clone(),
        files,
        is_product: &|file| !looks_like_no_product(file),
        has_network: arguments.allow_network,
        launcher: launcher(&["compiler", "--"])?,
    };
    let _bar = Bar::saying("Building and testing");
    Ok((vec![(out.to_owned(), measure_command(&command, request)?.store(out, started)?)], 0))
}

fn of_suites(dir: &Path, request: &Request) -> anyhow::Result<Outcome> {
    if vouchsafe_model_suite::is_model_suite(dir) {
        let _bar = Bar::saying("Building and testing");
        return Ok((vec![(dir.to_owned(), vouchsafe_model_suite::mutate(dir, request)?)], 0));
    }
    let suites = Index::read(dir)?.map_or_else(|| vec![dir.to_owned()], |index| index.current(dir));
    if let Some(faults) = &request.faults {
        let source = |suite: &PathBuf| real(&vouchsafe_engine::options_of(suite)?.source);
        faults.require_among(&suites.iter().map(source).collect::<anyhow::Result<Vec<_>>>()?)?;
    }
    let bar = Bar::new();
    bar.expect(suites.len());
    let measure = |suite: PathBuf| {
        let measured = vouchsafe_engine::mutate(&suite, request);
        bar.done(&suite);
        (suite, measured)
    };
    let (mut measured, mut failed) = (Vec::new(), 0);
    for (suite, outcome) in suites.into_par_iter().with_max_len(1).map(measure).collect::<Vec<_>>() {
        match outcome {
            Ok(mutation) => measured.extend(mutation.map(|it| (suite, it))),
            Err(error) if suite == dir => return Err(error.into()),
            Err(error) => {
                complain(&format!("{}: {error}", suite.display()));
                failed += 1;
            }
        }
    }
    Ok((measured, failed))
}

pub fn mutate(arguments: Mutate) -> anyhow::Result<ExitCode> {
    let combinations: Vec<Vec<String>> =
        arguments.combinations.iter().map(|it| it.split(',').map(|name| name.trim().to_owned()).collect()).collect();
    let diff =
        arguments.in_diff.as_deref().map(|path| Diff::read(if path == "-" { Path::new("/dev/stdin") } else { path }));
    let request = Request {
        functions: arguments.functions.clone(),
        diff: diff.transpose()?,
        has_hygiene: arguments.hygiene,
        sample: arguments.sample,
        faults: arguments.faults.as_deref().map(|path| Faults::read(path, &combinations)).transpose()?,
    };
    let threads = vouchsafe_engine::threads(arguments.jobs.count())?;
    let dir = match (&arguments.command[..], &arguments.paths[..]) {
        ([_, ..], _) => arguments.out.clone().unwrap_or(USUAL_FOLDER.into()),
        (_, [] | [_]) if !arguments.paths.iter().any(|it| it.is_file()) => {
            target::folder(arguments.paths.first().cloned())?
        }
        _ => bail!("name one suite's or project's folder; or C files, and after -- the command that tests them"),
    };
    let (measured, failed) = threads.install(|| {
        if arguments.command.is_empty() { of_suites(&dir, &request) } else { of_command(&arguments, &request, &dir) }
    })?;
    let mutants = || measured.iter().flat_map(|(_, it)| &it.mutants);
    if !request.functions.is_empty() && request.diff.is_none() && failed == 0 && mutants().next().is_none() {
        bail!("--function: no function of these names has a mutant");
    }
    print(MutationSummary { out: &dir, measured: &measured });
    let shortfalls =
        arguments.fail_under.map(|it| it.mutation_failures(measured.iter().map(|(_, it)| it))).unwrap_or_default();
    shortfalls.iter().for_each(|failure| complain(&format!("--fail-under: {failure}")));
    Ok(match () {
        () if failed > 0 => ExitCode::FAILURE,
        () if !shortfalls.is_empty() => ExitCode::from(BELOW_THRESHOLD),
        () => ExitCode::SUCCESS,
    })
}

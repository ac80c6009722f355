//! `cert measure` and `cert run`: where a vendor's tests come from, and what they reach.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::ExitCode;

use anyhow::ensure;
use vouchsafe_cert::files::PrivateFolder;
use vouchsafe_cert::vendor::{self, Measured, Survey, read_tests};
use vouchsafe_cert::{Product, Shipment, Walls, percent};
use vouchsafe_project::Index;
use vouchsafe_report::counted;

use super::arguments::{Measure, Run};

use crate::{TESTS_FAIL, complain, print};

const MOST_LISTED: usize = 10;

fn export(dir: &Path, product: &Product, state: &PrivateFolder) -> anyhow::Result<()> {
    let (mut cases, mut reasons) = (Vec::new(), BTreeMap::<_, usize>::new());
    for suite in Index::read(dir)?.map_or_else(|| vec![dir.to_owned()], |index| index.current(dir)) {
        for exported in vouchsafe_engine::export(&suite)?.into_values() {
            match exported
                .and_then(|it| product.exports_all_of(&it).then_some(it).ok_or(vouchsafe_engine::NOT_EXPORTED))
            {
                Ok(case) => cases.push(case),
                Err(reason) => *reasons.entry(reason).or_default() += 1,
            }
        }
    }
    vendor::keep(product, &cases, state)?;
    print(format!("Took {} from {}.\n", counted(cases.len(), "test"), dir.display()));
    reasons.iter().for_each(|(reason, count)| print(format!("  Left out {count} for {reason}.\n")));
    Ok(())
}

fn tell(measured: &Measured, tests: usize, depth: u64) {
    let Measured { points, tested, dropped, .. } = measured;
    dropped
        .iter()
        .take(MOST_LISTED)
        .for_each(|(path, why)| print(format!("Left out {}: {why} [{}]\n", path.display(), why.code)));
    if dropped.len() > MOST_LISTED {
        print(format!("Left out {} more.\n", dropped.len() - MOST_LISTED));
    }
    measured.excluded.iter().for_each(|(name, count)| print(format!("Not counted: {count} points of {name}.\n")));
    if measured.walls == Some(Walls::Landlock) {
        print("This host forbids namespaces, so the tests ran under Landlock and seccomp alone.\n");
    }
    let passes = measured.passes.iter().map(|(runs, time)| format!("{runs} in {:.2} s", time.as_secs_f64()));
    print(format!(
        "Passes over the tests: {}.\n{tested} of {points} {} ({}) have {}. That takes {} of your {}.\nThe others are listed in {}\n",
        Vec::from_iter(passes).join(", "),
        measured.profile.noun(),
        percent(*tested, *points),
        if depth == 1 { "a passing test".to_owned() } else { format!("{depth} passing tests") },
        measured.needed_tests,
        counted(tests, "test"),
        measured.untested_file.display()
    ));
}

pub(super) fn measure(arguments: Measure) -> anyhow::Result<()> {
    let Measure { counting, tests, public, suite, depth, list, reference, supplied, sandbox, state, command } =
        arguments;
    let is_script =
        |file: &&std::path::PathBuf| vouchsafe_cert::files::read(file).is_ok_and(|it| it.starts_with(b"#!"));
    if let Some(script) = counting.files.iter().find(is_script) {
        anyhow::bail!("{}: it is a script; a test command goes after --", script.display());
    }
    let (shipment, workers) = (Shipment::read(&counting.files)?, sandbox.workers());
    let (product, mut tests) = (shipment.product()?, [read_tests(&public, true)?, read_tests(&tests, false)?].concat());
    vendor::lines_of(&product.files, &counting.from)?;
    let folder = PrivateFolder::open(&state.state)?;
    if !command.is_empty() {
        let recorded = vendor::record(&product, &command, &folder, workers)?;
        if !recorded.has_succeeded {
            complain(&format!("{} has failed. What it ran is recorded as it behaves now", command[0]));
        }
        ensure!(
            recorded.runs > 0,
            "{} never started a program with the very bytes of {}. Only programs for x86-64 can be recorded",
            command[0],
            counting.files[0].display()
        );
        recorded
            .left_out
            .iter()
            .take(MOST_LISTED)
            .for_each(|(arguments, why)| print(format!("Left out the run with the arguments {arguments:?}: {why}\n")));
        let (runs, left_out) = (recorded.runs, recorded.left_out.len());
        print(format!(
            "Recorded {}: {} kept, {} the same as another, {left_out} left out.\n",
            counted(runs, "run"),
            recorded.kept,
            runs - recorded.kept - left_out
        ));
        ensure!(recorded.kept > 0, "no run is of use");
    }
    suite.iter().try_for_each(|dir| export(dir, &product, &folder))?;
    tests.extend(vendor::kept_tests(&folder)?);
    ensure!(!tests.is_empty(), "there is no test; name some with --tests or --suite, or your test command after --");
    let survey = Survey {
        profile: counting.profile,
        depth,
        debug_files: counting.from,
        list,
        references: reference,
        suppliers: supplied,
        workers,
    };
    let count = tests.len();
    tell(&vendor::measure((&shipment, &product), tests, &survey, &folder)?, count, depth);
    let option = state.option();
    print(format!(
        "\nNext: vouchsafe cert commit{option}    (with --dry-run to see first what an audit would disclose)\n"
    ));
    Ok(())
}

pub(super) fn run(Run { files, tests, sandbox }: Run) -> anyhow::Result<ExitCode> {
    let (shipment, tests) = (Shipment::read(&files)?, read_tests(&tests, false)?);
    ensure!(!tests.is_empty(), "--tests names no test");
    let failures = vendor::run(&shipment.product()?, &tests, sandbox.workers())?;
    failures.iter().for_each(|(test, why)| print(format!("{}: {why} [{}]\n", test.path.display(), why.code)));
    print(format!("{} passed, {} failed\n", tests.len() - failures.len(), failures.len()));
    Ok(ExitCode::from(if failures.is_empty() { 0 } else { TESTS_FAIL }))
}

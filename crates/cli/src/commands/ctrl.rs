//! `ctrl run`, `ctrl conformance` and `ctrl import`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, bail};
use vouchsafe_engine::ctrl::{self, Imported};
use vouchsafe_engine::{Accept, Options};
use vouchsafe_project::{Done, FileOutcome, Index, Outcome};
use vouchsafe_report::counted;

use crate::arguments::Ctrl;
use crate::summary::{UpdateSummary, quoted};
use crate::{TESTS_FAIL, complain, print, target};

const CONFORMANCE: &str = "conformance.ctl";
const MOST_LISTED: usize = 20;

fn suites(dir: &Path) -> anyhow::Result<Vec<PathBuf>> {
    let mut suites = Index::read(dir)?.map_or_else(|| vec![dir.to_owned()], |index| index.current(dir));
    suites.retain(|suite| ctrl::is_suite(suite));
    if suites.is_empty() {
        bail!("{}: it has no suite of a CTRL file; run `vouchsafe gen` first", dir.display());
    }
    Ok(suites)
}

fn run(path: &Path, roots: &[PathBuf], arguments: &[String], seconds: f64) -> anyhow::Result<ExitCode> {
    let (mut passed, mut failed, mut status) = (0, 0, 0);
    for script in if path.is_dir() { suites(path)? } else { vec![path.to_owned()] } {
        let ran = ctrl::run(&script, roots, arguments, seconds, &|text| {
            if !path.is_dir() {
                print(text)
            }
        })?;
        ran.failures.iter().for_each(|failure| print(format!("{failure}\n")));
        ran.error.iter().for_each(|error| complain(error));
        let own = ran.tests.values().filter(|has_passed| **has_passed).count();
        (passed, failed, status) = (
            passed + own,
            failed + ran.tests.len() - own,
            if ran.error.is_some() { 1 } else { status | ran.status as u8 },
        );
    }
    if passed + failed > 0 {
        print(format!("{passed} passed, {failed} failed, in vouchsafe's interpreter\n"));
    }
    Ok(ExitCode::from(if status == 0 && failed > 0 { TESTS_FAIL } else { status }))
}

fn conformance(dir: &Path) -> anyhow::Result<ExitCode> {
    let made = ctrl::conformance(dir, &suites(dir)?)?;
    let path = dir.join(CONFORMANCE);
    let first_line = |text: &str| text.lines().next().map(str::to_owned);
    if std::fs::read(&path).is_ok_and(|old| first_line(&String::from_utf8_lossy(&old)) != first_line(&made.script)) {
        bail!("{}: vouchsafe did not write it; move it away", path.display());
    }
    let file = tempfile::NamedTempFile::new_in(dir)
        .and_then(|file| std::fs::write(&file, &made.script).and_then(|()| Ok(file.persist(&path)?)));
    file.and_then(|it| it.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o644)))
        .with_context(|| format!("cannot write {}", path.display()))?;
    print(format!(
        "Wrote {}. It tries {} and every unsure rule.\n",
        path.display(),
        counted(made.probed, "statement form")
    ));
    if !made.unprobed.is_empty() {
        print(format!("No sample suits {}, which cannot be validated:\n", counted(made.unprobed.len(), "form")));
        listed(made.unprobed);
    }
    print(format!(
        "The search's terms predicted {} of these forms; {} wrong.\n",
        counted(made.encoding.predictions, "value"),
        made.encoding.wrong.len()
    ));
    listed(made.encoding.wrong);
    print(format!(
        "\nRun it on WinCC OA:  WCCOActrl -n {CONFORMANCE} -log +stderr 2> conformance.log\nThen:                vouchsafe ctrl import conformance.log {}\n",
        quoted(dir)
    ));
    Ok(ExitCode::SUCCESS)
}

fn listed(lines: impl IntoIterator<Item = String>) {
    let lines = Vec::from_iter(lines);
    lines.iter().take(MOST_LISTED).for_each(|line| print(format!("  {line}\n")));
    if lines.len() > MOST_LISTED {
        print(format!("  and {} more\n", lines.len() - MOST_LISTED));
    }
}

fn tell(imported: Imported) {
    let Imported { version, forms_failed, rules_wrong, tests_failed, .. } = &imported;
    imported.replaced.iter().for_each(|old| print(format!("This replaces all that was imported of version {old}.\n")));
    print(format!("WinCC OA {version}\n"));
    if imported.forms_validated + forms_failed.len() > 0 {
        print(format!("Statement forms: {} validated, {} disagree\n", imported.forms_validated, forms_failed.len()));
        listed(
            forms_failed.iter().map(|(form, rules)| {
                if rules.is_empty() { form.clone() } else { format!("{form}  (rests on {rules})") }
            }),
        );
    }
    if imported.rules_confirmed + rules_wrong.len() > 0 {
        print(format!("Unsure rules: {} confirmed, {} wrong\n", imported.rules_confirmed, rules_wrong.len()));
        for (name, guess, other) in rules_wrong {
            let instead = other
                .map_or("The interpreter cannot follow that, so the rule stays unsure.".to_owned(), |it| {
                    format!("From now on: {it}.")
                });
            print(format!("  {name}: it is not true that {guess}. {instead}\n"));
        }
    }
    if imported.tests_passed + tests_failed.len() > 0 {
        print(format!("Tests: {} passed, {} failed\n", imported.tests_passed, tests_failed.len()));
        listed(tests_failed.iter().map(|(suite, test)| format!("{}: {test}", suite.display())));
    }
    if imported.stale_runs > 0 {
        print(format!(
            "Left out {} of tests or sources that have changed since. Run `vouchsafe update`, and then the tests again.\n",
            counted(imported.stale_runs, "run")
        ));
    }
}

fn import(log: &Path, dir: &Path, refreshes: bool) -> anyhow::Result<ExitCode> {
    let suites = suites(dir)?;
    let imported = ctrl::import(log, dir, &suites)?;
    let disagrees =
        !(imported.forms_failed.is_empty() && imported.rules_wrong.is_empty() && imported.tests_failed.is_empty());
    let is_stale = imported.stale_runs > 0;
    tell(imported);
    let mut done = Done::default();
    for suite in suites {
        let own = vouchsafe_engine::options_of(&suite)?;
        let options =
            if refreshes { Options { accept: Accept::Unapproved, ..own } } else { Options { searches: false, ..own } };
        let outcome = Outcome::Generated(Box::new(vouchsafe_engine::generate(&options, &())?));
        done.files.push(FileOutcome { source: options.source, suite, outcome });
    }
    print(format!("\n{}", UpdateSummary(&done)));
    let has_failures = done.generated().any(|(_, it)| !it.results.failures.is_empty());
    if has_failures && !refreshes {
        print("To have them expect what the installation does, import again with --refresh.\n");
    }
    Ok(if has_failures || is_stale || (disagrees && !refreshes) {
        ExitCode::from(TESTS_FAIL)
    } else {
        ExitCode::SUCCESS
    })
}

pub fn ctrl(command: Ctrl) -> anyhow::Result<ExitCode> {
    match command {
        Ctrl::Run { script, arguments, roots, limit } => run(&script, &roots, &arguments, limit),
        Ctrl::Conformance { dir } => conformance(&target::folder(dir)?),
        Ctrl::Import { log, dir, refresh } => import(&log, &target::folder(dir)?, refresh),
    }
}

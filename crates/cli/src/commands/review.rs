//! `approve` and `scaffold`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::bail;
use vouchsafe_engine::{Options, Review};
use vouchsafe_project::Index;
use vouchsafe_report::counted;

use crate::arguments::{Approve, Scaffold};
use crate::print;
use crate::progress::Bar;
use crate::summary::{credits, failure, quoted};
use crate::target::{self, Target};

pub fn suites_with(test: &str, suites: &[PathBuf]) -> anyhow::Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for suite in suites {
        found.extend(vouchsafe_engine::knows_test(suite, test)?.then(|| suite.clone()));
    }
    Ok(found)
}

pub fn approve(Approve { dir, tests, requirements, by, .. }: Approve) -> anyhow::Result<()> {
    let suites = Index::read(&dir)?.map_or_else(|| vec![dir.clone()], |index| index.current(&dir));
    let mut by_suite: BTreeMap<PathBuf, Vec<String>> = BTreeMap::new();
    for test in tests {
        match &suites_with(&test, &suites)?[..] {
            [suite] => by_suite.entry(suite.clone()).or_default().push(test),
            [] => {
                bail!("{}: no test is named `{test}`", dir.display())
            }
            [one, other, ..] => {
                bail!("both {} and {} have a test named `{test}`; name one", one.display(), other.display())
            }
        }
    }
    let (reviewer, date) = (by.unwrap_or_default(), chrono::Local::now().date_naive().to_string());
    for (suite, tests) in by_suite {
        let review =
            Review { tests, requirements: requirements.clone(), reviewer: reviewer.clone(), date: date.clone() };
        vouchsafe_engine::approve(&suite, &review)?;
        let count = counted(review.tests.len(), "test");
        print(match &requirements[..] {
            [] => format!("Withdrew the approvals of {count} in {}.\n", suite.display()),
            _ => format!("Approved {count} in {} for {}.\n", suite.display(), requirements.join(", ")),
        });
        let options = Options { searches: false, ..vouchsafe_engine::options_of(&suite)? };
        let results = vouchsafe_engine::generate(&options, &Bar::new())?.results;
        results.failures.iter().for_each(|it| print(format!("\n{}", failure(&suite, it))));
        print(credits(&results.coverage));
    }
    Ok(())
}

pub fn scaffold(Scaffold { file, csv, subject }: Scaffold) -> anyhow::Result<()> {
    let (files, functions) = (vec![file], subject.functions.clone());
    let config = target::project_config(&files, &subject)?;
    let settings = config.clone().unwrap_or_default().settings();
    let make = |mut options: Options| {
        if let Ok(earlier) = vouchsafe_engine::options_of(&options.out) {
            (options.settings, options.config) = (earlier.settings, options.config.or(earlier.config));
            options.flags = if options.flags.is_empty() { earlier.flags } else { options.flags };
        }
        let options = Options { functions, ..options };
        anyhow::Ok((vouchsafe_engine::scaffold(&options, csv, &Bar::new())?, options.out))
    };
    let (made, out) = match target::target(files, subject, config, settings)? {
        Target::File(options) => make(options)?,
        Target::Project { request, out } => vouchsafe_project::enrol(request, &out, make)?,
    };
    made.iter().for_each(|(file, line, name)| print(format!("{}:{line}  {name}\n", file.display())));
    let (out, what) = (quoted(&out), if csv { "Add a row for each test" } else { "Each fails until you fill it in" });
    print(match made.is_empty() {
        true => "The file has no public function; name one with --function.\n".to_owned(),
        false => format!("\n{what}. Run them with: make -C {out} check\nCount them with: vouchsafe update {out}\n"),
    });
    Ok(())
}

//! `report` and `explain`.

use std::path::PathBuf;
use std::process::ExitCode;

use vouchsafe_project::{Index, shown};
use vouchsafe_report::{Format, Ignored, Project, Story, Unit, counted};

use crate::arguments::{Explain, Report};
use crate::{judge, print, summary, target};

pub fn report(Report { suites, out, formats, gate }: Report) -> anyhow::Result<ExitCode> {
    let folders = if suites.is_empty() { vec![target::folder(None)?] } else { suites };
    let (mut suites, mut missing) = (Vec::new(), Vec::new());
    for dir in &folders {
        let index = Index::read(dir)?;
        suites.extend(index.as_ref().map_or_else(|| vec![dir.clone()], |index| index.current(dir)));
        missing.extend(index.into_iter().flat_map(|index| index.failed).map(|(file, why)| (shown(&file), why)));
    }
    let project = Project::load(&suites, missing)?;
    let formats: Vec<_> = Format::ALL.into_iter().filter(|it| formats.is_empty() || formats.contains(it)).collect();
    let (dir, ignored) = match (out, &folders[..]) {
        (Some(dir), _) => (dir, Ignored::No),
        (None, [folder]) => (folder.join("report"), Ignored::Yes),
        (None, _) => (PathBuf::from("vouchsafe-report"), Ignored::Yes),
    };
    vouchsafe_report::write(&project, &formats, &dir, ignored)?;
    print(summary::statuses(&project.coverage()));
    if !project.missing.is_empty() {
        print(format!("Not in these figures: {} without a suite.\n", counted(project.missing.len(), "file")));
    }
    formats.iter().for_each(|format| print(format!("Wrote {}\n", dir.join(format.file_name()).display())));
    Ok(judge(gate, project.results()))
}

pub fn explain(Explain { place: (file, line), suite }: Explain) -> anyhow::Result<()> {
    let in_project = |dir: &PathBuf| Some(dir.join(Index::read(dir).ok()??.suites.get(&file.canonicalize().ok()?)?));
    let suite = suite.clone().or_else(|| target::folder(None).ok()).as_ref().and_then(in_project).or(suite);
    let unit = Unit::load(&vouchsafe_report::find_suite(&file, suite.as_deref())?)?;
    print(Story::new(&unit, line)?);
    Ok(())
}

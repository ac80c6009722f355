//! `report` and `explain`.

use std::path::PathBuf;
use std::process::ExitCode;

use vouchsafe_project::{Index, shown};
use vouchsafe_report::{Format, Ignored, Missing, Project, Story, Unit, counted};

use crate::arguments::{Explain, Report};
use crate::{judge, print, summary, target};

pub fn report(Report { suites, out, formats, gate }: Report) -> anyhow::Result<ExitCode> {
    let folders = if suites.is_empty() { vec![target::folder(None)?] } else { suites };
    let (mut suites, mut missing, mut unchosen) = (Vec::new(), Vec::new(), Vec::new());
    for dir in &folders {
        let Some(index) = Index::read(dir)? else {
            suites.push(dir.clone());
            continue;
        };
        suites.extend(index.current(dir));
        let failed = |(file, why): (&PathBuf, &String)| {
            Missing::new(&shown(file), why, index.suites.get(file).map(|it| dir.join(it)))
        };
        let orphan =
            |(file, suite): (&PathBuf, &String)| Missing::new(&shown(file), "it is gone", Some(dir.join(suite)));
        missing.extend(
            index.failed.iter().map(failed).chain(index.orphans.iter().map(orphan).filter(Missing::has_requirements)),
        );
        unchosen.extend(index.unchosen.iter().map(|file| shown(file)));
    }
    let project = Project::load(&suites, missing, unchosen)?;
    let is_chosen =
        |format: &Format| if formats.is_empty() { format.suits(&project) } else { formats.contains(format) };
    let formats: Vec<_> = Format::ALL.into_iter().filter(is_chosen).collect();
    if !project.has_coverage() && gate.fail_under.is_some() {
        anyhow::bail!("--fail-under: here is no coverage to judge; give it to `mutate`");
    }
    let (dir, ignored) = match (out, &folders[..]) {
        (Some(dir), _) => (dir, Ignored::No),
        (None, [folder]) => (folder.join("report"), Ignored::Yes),
        (None, _) => (PathBuf::from("vouchsafe-report"), Ignored::Yes),
    };
    vouchsafe_report::write(&project, &formats, &dir, ignored)?;
    if project.has_coverage() {
        print(summary::statuses(&project.coverage()));
    }
    if project.score().share().total > 0 {
        print(format!("Mutants killed: {}\n", summary::share(project.score().share()).trim()));
    }
    project.stale.iter().for_each(|reason| print(format!("Mutants and named faults are left out: {reason}\n")));
    project.missing.iter().for_each(|missing| print(format!("{missing}\n")));
    let failing: usize = project.results().map(|results| results.failures.len()).sum();
    for (count, noun) in [(failing, "failing test"), (project.unchosen.len(), "unchosen file")] {
        if count > 0 {
            print(format!("Not in these figures: {}.\n", counted(count, noun)));
        }
    }
    formats.iter().for_each(|format| print(format!("Wrote {}\n", dir.join(format.file_name()).display())));
    Ok(judge(gate, project.results(), &project.missing))
}

pub fn explain(Explain { place: (file, line), suite }: Explain) -> anyhow::Result<()> {
    let in_project = |dir: &PathBuf| Some(dir.join(Index::read(dir).ok()??.suites.get(&file.canonicalize().ok()?)?));
    let suite = suite.clone().or_else(|| target::folder(None).ok()).as_ref().and_then(in_project).or(suite);
    let unit = Unit::load(&vouchsafe_report::find_suite(&file, suite.as_deref())?)?;
    print(Story::new(&unit, line)?);
    Ok(())
}

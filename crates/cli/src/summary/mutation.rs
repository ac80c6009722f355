//! What `mutate` prints.

use std::collections::BTreeMap;
use std::fmt::{Display, Formatter, Result};
use std::path::{Path, PathBuf};

use vouchsafe_evidence::{Combination, Fate, FaultAnalysis, Interplay, Mutant, Mutation, Score, TestHygiene};
use vouchsafe_project::shown;
use vouchsafe_report::{change_words, counted, fate_words};

use super::{MOST_LISTED, list, quoted, share};

pub struct MutationSummary<'a> {
    pub out: &'a Path,
    /// Each with its folder.
    pub measured: &'a [(PathBuf, Mutation)],
}

fn scores(f: &mut Formatter, files: &BTreeMap<String, Vec<&Mutant>>) -> Result {
    let mut rows: Vec<(&str, Score)> =
        files.iter().map(|(name, mutants)| (name.as_str(), Score::of(mutants.iter().copied()))).collect();
    if rows.len() > 1 {
        rows.push(("Total", rows.iter().fold(Score::default(), |sum, row| sum + row.1)));
    }
    let width = rows.iter().map(|row| row.0.chars().count()).max().unwrap_or(0).max(4);
    writeln!(f, "{:width$}  {:>20}  {:>8}  {:>9}  {:>10}", "File", "Killed", "Survived", "Unreached", "Equivalent")?;
    rows.into_iter().try_for_each(|(name, it)| {
        writeln!(
            f,
            "{name:width$}  {:>20}  {:>8}  {:>9}  {:>10}",
            share(it.share()),
            it.survived - it.unreached,
            it.unreached,
            it.equivalent
        )
    })
}

fn faults(f: &mut Formatter, FaultAnalysis { tests, faults, combinations }: &FaultAnalysis) -> Result {
    let missed: Vec<String> = faults.iter().filter(|it| !it.is_caught()).map(|it| it.name.clone()).collect();
    let (caught, runs) = (faults.len() - missed.len(), counted(combinations.len(), "combination"));
    writeln!(f, "{caught} of {} caught by {}; {runs}.", counted(faults.len(), "fault"), counted(tests.len(), "test"))?;
    list(f, "Faults under which every test passes", &missed, usize::MAX)?;
    let named = |indices: &[usize]| match indices {
        [] => String::new(),
        [only] => format!(": {}", tests[*only]),
        [first, rest @ ..] => format!(": {} and {} more", tests[*first], rest.len()),
    };
    let lines = |tests_of: &dyn Fn(&Combination) -> Option<String>| -> Vec<String> {
        let line = |it: &Combination| {
            Some(
                Vec::from_iter(it.faults.iter().map(|&fault| faults[fault].name.as_str())).join(" + ") + &tests_of(it)?,
            )
        };
        combinations.iter().filter_map(line).collect()
    };
    let masking = lines(&|it| (it.interplay == Interplay::Masking).then(|| named(&it.masked)));
    list(f, "Real masking: these tests fail under one fault, and pass under both", &masking, MOST_LISTED)?;
    let cancelling = lines(&|it| match &it.interplay {
        Interplay::Cancel { stated } => Some(
            stated
                .as_ref()
                .map_or(": they compile to the original's code".to_owned(), |reason| format!(": you say: {reason}")),
        ),
        _ => None,
    });
    list(f, "Faults that cancel", &cancelling, MOST_LISTED)?;
    list(
        f,
        "Faults that cannot both apply",
        &lines(&|it| (it.interplay == Interplay::Incompatible).then(String::new)),
        MOST_LISTED,
    )?;
    list(
        f,
        "Tests that fail only under both",
        &lines(&|it| (!it.only_together.is_empty()).then(|| named(&it.only_together))),
        MOST_LISTED,
    )
}

fn hygiene(f: &mut Formatter, tests: &[&TestHygiene]) -> Result {
    let lines = |remark: &dyn Fn(&TestHygiene) -> Option<String>| {
        Vec::from_iter(tests.iter().filter_map(|it| Some(format!("{}{}", it.test, remark(it)?))))
    };
    let order = |it: &TestHygiene| {
        it.fails_after
            .as_ref()
            .map(|other| format!(" fails after {other}"))
            .or(it.needs.as_ref().map(|other| format!(" passes only after {other}")))
    };
    list(f, "Tests that depend on order", &lines(&order), MOST_LISTED)?;
    list(
        f,
        "Tests that leave state behind",
        &lines(&|it| (!it.leaves.is_empty()).then(|| format!(": {}", it.leaves.join(", ")))),
        MOST_LISTED,
    )?;
    let spare = lines(&|it| (it.own_lines.is_empty() && it.own_mutants.is_empty()).then(String::new)).len();
    writeln!(f, "\n{spare} of {} have no line and no mutant of their own.", counted(tests.len(), "test"))
}

impl Display for MutationSummary<'_> {
    fn fmt(&self, f: &mut Formatter) -> Result {
        let (mut files, mut names) = (BTreeMap::<String, Vec<&Mutant>>::new(), BTreeMap::new());
        for (dir, mutation) in self.measured {
            for mutant in &mutation.mutants {
                let name = names
                    .entry((dir, &mutant.file))
                    .or_insert_with(|| shown(&dir.join(&mutant.file).canonicalize().unwrap_or_default()));
                files.entry(name.display().to_string()).or_default().push(mutant);
            }
        }
        let all = || self.measured.iter().map(|(_, mutation)| mutation);
        all().flat_map(|it| &it.faults).try_for_each(|it| faults(f, it))?;
        if !files.is_empty() {
            scores(f, &files)?;
        } else if all().all(|it| it.faults.is_none()) {
            return writeln!(f, "The chosen code has no mutants.");
        }
        let survivors = files
            .iter()
            .flat_map(|(name, mutants)| mutants.iter().map(move |it| (name, it)))
            .filter(|(_, it)| matches!(it.fate, Fate::Survived { .. }));
        let survivors =
            survivors.map(|(name, it)| format!("{name}:{}  {}: {}", it.line, change_words(it), fate_words(&it.fate)));
        list(f, "Survivors", &Vec::from_iter(survivors), MOST_LISTED)?;
        if all().any(|it| it.hygiene.is_some()) {
            hygiene(f, &Vec::from_iter(all().flat_map(|it| it.hygiene.iter().flatten())))?;
        }
        let failing = all()
            .flat_map(|it| &it.failing)
            .map(|(test, reason)| format!("{test}: {}", reason.lines().next().unwrap_or_default()));
        list(f, "Tests that fail without any fault, and so kill nothing", &Vec::from_iter(failing), MOST_LISTED)?;
        writeln!(f, "\nAll of it:  vouchsafe report {}", quoted(self.out))
    }
}

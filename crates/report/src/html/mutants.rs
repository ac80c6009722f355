//! What the pages of mutants and of test hygiene show.

use std::collections::{BTreeMap, BTreeSet};

use vouchsafe_evidence::{Fate, Mutant, MutantKind, Score, TestHygiene};

use crate::mutation::{Edited, Measurement, Text};

/// A page shows the lines that are this near to a mutant.
const CONTEXT: u32 = 4;

pub struct Mutants<'a> {
    pub id: String,
    pub measurement: &'a Measurement,
    pub text: &'a Text,
    by_line: BTreeMap<u32, Vec<(usize, &'a Mutant)>>,
    measurement_number: usize,
}

pub struct Row<'a> {
    pub number: u32,
    pub text: String,
    pub score: Score,
    pub survivors: Vec<Diff<'a>>,
}

/// A mutant between the rest of its lines.
pub struct Diff<'a> {
    pub mutant: &'a Mutant,
    pub before: String,
    pub after: String,
}

impl<'a> Mutants<'a> {
    pub fn all(measurements: &'a [Measurement]) -> Vec<Self> {
        let mut pages = Vec::new();
        for (measurement_number, measurement) in measurements.iter().enumerate() {
            for Edited { text, mutants } in measurement.edited() {
                let mut by_line: BTreeMap<u32, Vec<_>> = BTreeMap::new();
                mutants.into_iter().for_each(|it| by_line.entry(it.1.edit.line).or_default().push(it));
                pages.push(Self { id: format!("m{}", pages.len()), measurement, text, by_line, measurement_number });
            }
        }
        pages
    }

    pub fn mutants(&self) -> impl Iterator<Item = &'a Mutant> {
        self.by_line.values().flatten().map(|it| it.1)
    }

    pub fn score(&self) -> Score {
        Score::of(self.mutants())
    }

    /// The file that includes it, if it is a header.
    pub fn user(&self) -> Option<&str> {
        self.mutants().next().filter(|it| it.edit.header.is_some())?.file.rsplit('/').next()
    }

    pub fn by_kind(&self) -> Vec<(MutantKind, Score)> {
        let kinds: BTreeSet<MutantKind> = self.mutants().map(|it| it.kind).collect();
        kinds.into_iter().map(|kind| (kind, Score::of(self.mutants().filter(|it| it.kind == kind)))).collect()
    }

    /// Each with the line of its first survivor, or else of its first mutant.
    pub fn by_function(&self) -> Vec<(&'a str, u32, Score)> {
        let mut groups: BTreeMap<&str, Vec<&Mutant>> = BTreeMap::new();
        self.mutants().for_each(|it| groups.entry(it.in_macro.as_ref().unwrap_or(&it.function)).or_default().push(it));
        let row = |(name, all): (_, Vec<&Mutant>)| {
            let first = all.iter().find(|it| matches!(it.fate, Fate::Survived { .. })).unwrap_or(&all[0]);
            (name, first.edit.line, Score::of(all))
        };
        let mut rows: Vec<_> = groups.into_iter().map(row).collect();
        rows.sort_by_key(|row| row.1);
        rows
    }

    /// Runs of neighbouring lines.
    pub fn listing(&self) -> Vec<Vec<Row<'a>>> {
        let near = |&line: &u32| {
            line.saturating_sub(CONTEXT).max(1)..=line.saturating_add(CONTEXT).min(self.text.line_count())
        };
        let shown = Vec::from_iter(BTreeSet::from_iter(self.by_line.keys().flat_map(near)));
        let row = |&number: &u32| {
            let mutants = || self.by_line.get(&number).into_iter().flatten().map(|it| it.1);
            let diff = |mutant: &'a Mutant| {
                let (before, after) = self.text.around(&mutant.edit);
                Diff { mutant, before, after }
            };
            let survivors = mutants().filter(|it| matches!(it.fate, Fate::Survived { .. })).map(diff).collect();
            Row { number, text: self.text.line(number), score: Score::of(mutants()), survivors }
        };
        shown.chunk_by(|one, next| one + 1 == *next).map(|run| run.iter().map(row).collect()).collect()
    }
}

pub struct Hygiene<'a> {
    pub id: String,
    pub measurement: &'a Measurement,
    pub tests: &'a [TestHygiene],
    /// The page of each mutant.
    pages: BTreeMap<usize, String>,
}

impl<'a> Hygiene<'a> {
    pub fn all(measurements: &'a [Measurement], mutants: &[Mutants]) -> Vec<Self> {
        let page = |(number, measurement): (usize, &'a Measurement)| {
            let tests = measurement.mutation.hygiene.as_deref()?;
            let own = mutants.iter().filter(|page| page.measurement_number == number);
            let pages =
                own.flat_map(|page| page.by_line.values().flatten().map(|it| (it.0, page.id.clone()))).collect();
            Some(Self { id: format!("h{number}"), measurement, tests, pages })
        };
        measurements.iter().enumerate().filter_map(page).collect()
    }

    pub fn dependent(&self) -> Vec<&'a TestHygiene> {
        self.tests.iter().filter(|it| it.fails_after.is_some() || it.needs.is_some()).collect()
    }

    pub fn untidy(&self) -> usize {
        self.tests.iter().filter(|it| !it.leaves.is_empty()).count()
    }

    pub fn spare(&self) -> usize {
        self.tests.iter().filter(|it| it.own_lines.is_empty() && it.own_mutants.is_empty()).count()
    }

    /// The mutants that a test alone kills, each with the anchor of its line.
    pub fn own_mutants(&self, test: &TestHygiene) -> Vec<(String, &'a Mutant)> {
        let mutants =
            test.own_mutants.iter().map(|index| (&self.pages[index], &self.measurement.mutation.mutants[*index]));
        mutants.map(|(page, mutant)| (format!("{page}-L{}", mutant.edit.line), mutant)).collect()
    }
}

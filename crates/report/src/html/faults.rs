//! What the page of named faults shows.

use std::collections::BTreeMap;

use vouchsafe_evidence::{Combination, Ending, FaultAnalysis, Interplay, NamedFault, Share};

use crate::mutation::Measurement;

pub struct Faults<'a> {
    pub id: String,
    pub measurement: &'a Measurement,
    pub analysis: &'a FaultAnalysis,
    /// The index of each pair's combination.
    pairs: BTreeMap<&'a [usize], usize>,
}

/// What a combination calls for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Mark {
    pub sign: char,
    pub class: &'static str,
    pub words: &'static str,
}

const MASKING: Mark = Mark { sign: 'M', class: "undefined", words: "real masking" };
const CANCEL: Mark = Mark { sign: '=', class: "infeasible", words: "cancel" };
const STATED: Mark = Mark { sign: '§', class: "justified", words: "said to cancel" };
const TOGETHER: Mark = Mark { sign: '+', class: "open", words: "fail only together" };
const INCOMPATIBLE: Mark = Mark { sign: '×', class: "assumed", words: "cannot both apply" };

pub fn mark(combination: &Combination) -> Option<Mark> {
    match combination.interplay {
        Interplay::Masking => Some(MASKING),
        Interplay::Cancel { stated: None } => Some(CANCEL),
        Interplay::Cancel { .. } => Some(STATED),
        Interplay::Incompatible => Some(INCOMPATIBLE),
        Interplay::Independent => (!combination.only_together.is_empty()).then_some(TOGETHER),
    }
}

/// Such as `2 fail, 1 hangs`.
pub fn tally(endings: &str) -> String {
    let words =
        [(Ending::Fails, "fails", "fail"), (Ending::Crashes, "crashes", "crash"), (Ending::Hangs, "hangs", "hang")];
    let counted = words.into_iter().filter_map(|(ending, one, more)| match endings.matches(ending.letter()).count() {
        0 => None,
        count => Some(format!("{count} {}", if count == 1 { one } else { more })),
    });
    Vec::from_iter(counted).join(", ")
}

impl<'a> Faults<'a> {
    pub fn all(measurements: &'a [Measurement]) -> Vec<Self> {
        let page = |(number, measurement): (usize, &'a Measurement)| {
            let analysis = measurement.mutation.faults.as_ref()?;
            let pairs =
                analysis.combinations.iter().map(|it| &it.faults[..]).zip(0..).filter(|it| it.0.len() == 2).collect();
            Some(Self { id: format!("n{number}"), measurement, analysis, pairs })
        };
        measurements.iter().enumerate().filter_map(page).collect()
    }

    pub fn caught(&self) -> Share {
        self.analysis.faults.iter().map(NamedFault::is_caught).collect()
    }

    pub fn has_pairs(&self) -> bool {
        !self.pairs.is_empty()
    }

    pub fn pair(&self, one: &usize, other: &usize) -> Option<(usize, &'a Combination)> {
        self.pairs
            .get(&[*one.min(other), *one.max(other)][..])
            .map(|&index| (index, &self.analysis.combinations[index]))
    }

    /// The combinations that have each mark, with their indices. The worst come first.
    pub fn marked(&self) -> Vec<(Mark, Vec<(usize, &'a Combination)>)> {
        let with =
            |wanted| self.analysis.combinations.iter().enumerate().filter(|it| mark(it.1) == Some(wanted)).collect();
        [MASKING, TOGETHER, CANCEL, STATED, INCOMPATIBLE].map(|mark| (mark, with(mark))).into()
    }

    pub fn names(&self, tests: &[usize]) -> String {
        Vec::from_iter(tests.iter().map(|&test| self.analysis.tests[test].as_str())).join(", ")
    }

    /// The tests that do not pass under some fault alone, each with its letter for each fault.
    pub fn verdicts(&self) -> Vec<(&'a str, Vec<char>)> {
        let letters =
            |test: usize| Vec::from_iter(self.analysis.faults.iter().map(|it| char::from(it.endings.as_bytes()[test])));
        let rows = self.analysis.tests.iter().enumerate().map(|(index, name)| (name.as_str(), letters(index)));
        rows.filter(|(_, letters)| letters.iter().any(|&it| it != Ending::Passes.letter())).collect()
    }
}

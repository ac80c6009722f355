//! Strings as inputs: the words that stand for them, and which look real.

use std::sync::{Arc, Mutex, PoisonError};

use fastrand::Rng;
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use vouchsafe_solve::Var;

use super::{Inputs, Step};

/// What a name may contain, and a string for it. The first that fits is taken.
const USUAL: [(&[&str], &str); 8] = [
    (&["dpe", "element"], "Pump1.value"),
    (&["sys"], "dist_1:"),
    (&["type", "model"], "Type1"),
    (&["alias"], "plant/pump1"),
    (&["dp", "device"], "Pump1"),
    (&["panel"], "pump1.pnl"),
    (&["file", "path"], "data/pump1.txt"),
    (&["host"], "host1"),
];

#[derive(Default)]
pub(super) struct Strings {
    /// The word of each is its index plus 1. The solver adds to it while it only reads the subject.
    all: Mutex<IndexSet<Box<str>, FxBuildHasher>>,
    given: Arc<[(String, Vec<String>)]>,
    literals: Vec<Box<[u8]>>,
}

impl Strings {
    pub fn new(given: Arc<[(String, Vec<String>)]>, literals: Vec<Box<[u8]>>) -> Self {
        Self { all: Mutex::default(), given, literals }
    }

    /// `None` for one that a test could not spell plainly.
    pub fn word(&self, bytes: &[u8]) -> Option<u64> {
        let text =
            str::from_utf8(bytes).ok().filter(|it| !it.chars().any(|it| it.is_control() && !"\n\t\r".contains(it)))?;
        let mut all = self.all.lock().unwrap_or_else(PoisonError::into_inner);
        Some(all.get_index_of(text).unwrap_or_else(|| all.insert_full(text.into()).0) as u64 + 1)
    }

    pub fn text(&self, word: u64) -> String {
        let all = self.all.lock().unwrap_or_else(PoisonError::into_inner);
        all.get_index((word as usize).wrapping_sub(1)).map_or(String::new(), |it| it.to_string())
    }

    fn given_for(&self, name: &str) -> &[String] {
        let fits = |pattern: &str| {
            crate::builtins::is_match(pattern.to_lowercase().as_bytes(), name.to_lowercase().as_bytes())
        };
        self.given.iter().find(|it| fits(&it.0)).map_or(&[], |it| &it.1)
    }

    pub fn other(&self, sample: &str, name: &str, word: u64, rng: &mut Rng) -> Option<u64> {
        let (now, literal) = (self.text(word), rng.choice(&self.literals).map_or(&[][..], |it| it));
        let other = match rng.u8(..12) {
            _ if now.is_empty() && rng.u8(..4) != 0 => sample.into(),
            0..=1 if let Some(given) = rng.choice(self.given_for(name)) => given.clone().into(),
            0..=3 => Vec::new(),
            4..=6 => literal.into(),
            7 => [now.as_bytes(), literal, b"b"].concat(),
            8 => rng.u8(..4).to_string().into(),
            _ => if now == sample { "other" } else { sample }.into(),
        };
        self.word(&other).filter(|&other| other != word)
    }
}

impl Inputs {
    /// A string that suits what the code calls an input. Those of one list differ.
    pub(super) fn sample(&self, var: Var) -> String {
        let name = &self.places[var].name;
        let places = std::iter::successors(Some(&self.places[var]), |it| it.parent.map(|parent| &self.places[parent]));
        let index = { places }
            .find_map(|it| if let Step::Item(index) | Step::Key(index) = it.step { Some(index) } else { None });
        let (given, lower) = (self.strings.given_for(name), name.to_lowercase());
        match (USUAL.iter().find(|it| it.0.iter().any(|part| lower.contains(part))), index) {
            _ if !given.is_empty() => given[index.map_or(0, |it| it - 1) % given.len()].clone(),
            (Some((_, usual)), _) => usual.replace('1', &index.unwrap_or(1).to_string()),
            (None, Some(index)) => format!("{}{index}", name.strip_suffix('s').unwrap_or(name)),
            (None, None) => name.to_string(),
        }
    }
}

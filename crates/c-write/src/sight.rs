//! Whether a test would fail if its run had other effects, and which check it would need for that.

use vouchsafe_exec::{Argument, Effects, ObjectId, Outcome, RecordedCall};

use crate::Script;
use crate::contents::Part;
use crate::script::{Check, calls_key};

/// A scalar that a check looks at.
#[derive(Clone, Debug)]
pub(crate) struct Sight {
    pub object: ObjectId,
    pub part: Part,
    /// `None` if any value but zero passes.
    pub expected: Option<u64>,
    /// What it holds if nothing writes it.
    pub initial: u64,
    pub is_real: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Notice {
    Already,
    /// After [`Script::keep`] of this key.
    With(String),
}

impl Sight {
    fn is_upset_by(&self, effects: &Effects) -> bool {
        let (part, mut word) = (&self.part, self.initial << self.part.shift);
        for index in 0..part.size() {
            match effects.byte(self.object, part.offset + i64::from(index)) {
                Some(Some(byte)) => word = word & !(0xFF << (8 * index)) | u64::from(byte) << (8 * index),
                Some(None) => return false,
                None => {}
            }
        }
        let actual = part.extract(word);
        match self.expected {
            None => actual == 0,
            Some(expected) if self.is_real => !is_close(actual, expected, part.bits),
            Some(expected) => actual != expected,
        }
    }
}

/// As `CHECK_REAL` sees it.
fn is_close(actual: u64, expected: u64, bits: u8) -> bool {
    let [one, other] = [actual, expected].map(|word| vouchsafe_solve::to_float(word, bits));
    (one.is_nan() && other.is_nan())
        || actual.abs_diff(expected) <= if one.is_finite() && other.is_finite() { 4 } else { 0 }
}

fn differs(expected: &Argument, spelled: &Option<String>, actual: &Argument) -> bool {
    match (expected, actual) {
        (Argument::Unknown, _) | (_, Argument::Unknown) => false,
        _ if spelled.as_deref() == Some("NOT_NULL") => *actual == Argument::Word(0),
        (Argument::Content { bytes, is_text, .. }, Argument::Content { bytes: others, .. }) => {
            (*is_text && bytes != others) || bytes.iter().zip(others).any(|(one, other)| one != other)
        }
        (Argument::Content { .. }, _) => *actual == Argument::Word(0),
        (Argument::Word(word), Argument::Word(other) | Argument::Content { pointer: other, .. }) => word != other,
    }
}

impl Script {
    /// `original` is what the run that it was written for did.
    pub fn notices(&self, original: &Effects, mutant: &Effects) -> Option<Notice> {
        let is_over = mutant.ending != Outcome::Unclear;
        let count = |calls: &[RecordedCall], stub| calls.iter().filter(|it| it.call.stub == stub).count();
        let is_miscounted = |&stub: &ObjectId| count(&original.calls, stub) != count(&mutant.calls, stub);
        let has_other_call = self.forbids_other_calls() && mutant.calls.len() > original.calls.len();
        if (is_over && (mutant.ending != original.ending || self.counted.iter().any(is_miscounted))) || has_other_call {
            return Some(Notice::Already);
        }
        let is_unexpected = |&index: &usize| {
            let (expected, spelled) = (&original.calls[index], &self.expectations[index].arguments);
            mutant.calls.get(index).map_or(is_over, |actual| {
                let mut arguments = expected.arguments.iter().zip(spelled).zip(&actual.arguments);
                expected.call.stub != actual.call.stub
                    || arguments.any(|((one, spelled), other)| differs(one, spelled, other))
            })
        };
        let by_call = (0..self.expectations.len().min(original.calls.len())).find(is_unexpected);
        let by_call =
            by_call.map(|index| if index < self.listed { Notice::Already } else { Notice::With(calls_key(index + 1)) });
        let upset = self.checks.iter().filter(|check| {
            is_over && check.sights.iter().any(|it| it.is_upset_by(mutant) && !it.is_upset_by(original))
        });
        let by_check = upset.min_by_key(|check| !check.is_shown).and_then(|check| match check.is_shown {
            true => Some(Notice::Already),
            false => Some(Notice::With(Check::of(&check.line)?.place.to_owned())),
        });
        if by_call == Some(Notice::Already) { by_call } else { by_check.or(by_call) }
    }
}

//! Finds the bytes that a fault changes.

use std::ops::Range;

use bstr::ByteSlice;
use unidiff::{Hunk, Line};
use vouchsafe_c_front::{WrittenFunction, line_starts, written_functions};

use super::file::{Fault, How};
use crate::{Error, Subject};

pub(super) struct Source<'a> {
    pub subject: &'a Subject,
    pub text: Vec<u8>,
    pub functions: Vec<WrittenFunction>,
    starts: Vec<usize>,
}

/// A change inside one function's body.
#[derive(Clone)]
pub(super) struct Splice {
    /// Indices of a source, and of one of its functions.
    pub home: (usize, usize),
    pub bytes: Range<usize>,
    pub text: String,
}

impl Splice {
    pub fn collides_with(&self, other: &Self) -> bool {
        let (one, two) = (&self.bytes, &other.bytes);
        self.home == other.home && (one.start == two.start || (one.start < two.end && two.start < one.end))
    }
}

fn is_word(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || *byte == b'_'
}

impl<'a> Source<'a> {
    pub fn read(subject: &'a Subject) -> Result<Self, Error> {
        let text = std::fs::read(&subject.source).map_err(Error::at(&subject.source))?;
        Ok(Self {
            subject,
            functions: written_functions(&subject.source, &subject.flags)?,
            starts: line_starts(&text),
            text,
        })
    }

    pub fn line_of(&self, offset: usize) -> usize {
        self.starts.partition_point(|&start| start <= offset)
    }

    /// The whole lines that a splice removes and adds, each after its sign.
    pub fn diff(&self, splice: &Splice) -> Vec<String> {
        let Range { start, end } = splice.bytes;
        let first = self.starts[self.line_of(start) - 1];
        let last = if self.starts.contains(&end) {
            end
        } else {
            self.starts.get(self.line_of(end)).copied().unwrap_or(self.text.len())
        };
        let new = [&self.text[first..start], splice.text.as_bytes(), &self.text[end..last]].concat();
        let signed = |sign: char, text: &[u8]| {
            Vec::from_iter(text.lines().map(|line| format!("{sign}{}", vouchsafe_intent::decode(line))))
        };
        [signed('-', &self.text[first..last]), signed('+', &new)].concat()
    }

    /// The places of a text in a function, or in any, whatever their white space.
    fn places(&self, function: Option<&str>, wanted: &str) -> Result<Vec<Range<usize>>, String> {
        let bodies: Vec<_> =
            self.functions.iter().filter(|it| function.is_none_or(|name| it.function == name)).collect();
        if let (Some(name), []) = (function, &bodies[..]) {
            return Err(format!("{} defines no function `{name}`", self.subject.home.display()));
        }
        let offsets: Vec<usize> =
            bodies.iter().flat_map(|it| it.bytes.clone()).filter(|&at| !self.text[at].is_ascii_whitespace()).collect();
        let squeezed: Vec<u8> = offsets.iter().map(|&at| self.text[at]).collect();
        let literals: Vec<&str> = wanted.split('"').skip(1).step_by(2).collect();
        let has_literals = |place: &Range<usize>| literals.iter().all(|it| self.text[place.clone()].contains_str(it));
        let wanted: Vec<u8> = wanted.bytes().filter(|byte| !byte.is_ascii_whitespace()).collect();
        let splits_word =
            |at: usize| self.text.get(at.wrapping_sub(1)..=at).is_some_and(|pair| pair.iter().all(is_word));
        let found = squeezed.find_iter(&wanted).map(|at| offsets[at]..offsets[at + wanted.len() - 1] + 1);
        Ok(found.filter(|it| !splits_word(it.start) && !splits_word(it.end) && has_literals(it)).collect())
    }

    /// Where the old lines of a hunk are now, nearest to where it says.
    fn changes(&self, hunk: &Hunk) -> Result<Vec<(Range<usize>, String)>, String> {
        let text = vouchsafe_intent::decode(&self.text);
        let (lines, own) = (
            Vec::from_iter(text.lines().map(str::trim)),
            Vec::from_iter(hunk.lines().iter().filter(|it| it.line_type != "\\")),
        );
        let old: Vec<&str> = own.iter().filter(|it| !it.is_added()).map(|it| it.value.trim()).collect();
        let fitting = (0..lines.len()).filter(|&at| lines[at..].starts_with(&old));
        let mut at = fitting
            .min_by_key(|at| (at + 1).abs_diff(hunk.source_start))
            .ok_or(format!("its hunk at line {} does not fit", hunk.source_start))?;
        let (mut changes, offset) =
            (Vec::new(), |line: usize| self.starts.get(line).copied().unwrap_or(self.text.len()));
        for run in own.chunk_by(|one, next| one.is_context() == next.is_context()) {
            let added = |line: &&Line| line.is_added().then(|| format!("{}\n", line.value));
            let end = at + run.iter().filter(|it| !it.is_added()).count();
            changes.extend(
                (!run[0].is_context()).then(|| (offset(at)..offset(end), run.iter().filter_map(added).collect())),
            );
            at = end;
        }
        Ok(changes)
    }

    fn changes_of(&self, fault: &Fault) -> Result<Vec<(Range<usize>, String)>, String> {
        match &fault.how {
            How::Patch(files) => {
                let hunks = files
                    .iter()
                    .filter(|(name, _)| self.subject.home.ends_with(name))
                    .flat_map(|(_, file)| file.hunks());
                Ok(hunks.map(|hunk| self.changes(hunk)).collect::<Result<Vec<_>, _>>()?.concat())
            }
            How::Replace { function, old, new, occurrence, .. } => {
                let places = self.places(function.as_deref(), old)?;
                let lines = Vec::from_iter(places.iter().map(|it| self.line_of(it.start).to_string())).join(", ");
                match (&places[..], occurrence) {
                    ([], _) => {
                        Err(format!("`{old}` is not in {}", function.as_deref().unwrap_or("any function's body")))
                    }
                    ([only], None) => Ok(vec![(only.clone(), new.clone())]),
                    (_, Some(number)) if let Some(place) = places.get(number.wrapping_sub(1)) => {
                        Ok(vec![(place.clone(), new.clone())])
                    }
                    _ => Err(format!(
                        "`{old}` stands on lines {lines}; choose with `function`, or with `occurrence` from 1"
                    )),
                }
            }
        }
    }
}

/// Empty if the fault is in none of these sources.
pub(super) fn splices(fault: &Fault, sources: &[Source]) -> Result<Vec<Splice>, Error> {
    let mut splices = Vec::new();
    for (index, source) in sources.iter().enumerate().filter(|(_, it)| fault.is_about(&it.subject.home)) {
        for (bytes, text) in source.changes_of(fault).map_err(|reason| fault.refuse(reason))? {
            let function =
                source.functions.iter().position(|it| it.bytes.start < bytes.start && bytes.end < it.bytes.end);
            let outside =
                || fault.refuse(format!("line {} is not inside a function's body", source.line_of(bytes.start)));
            splices.push(Splice { home: (index, function.ok_or_else(outside)?), bytes, text });
        }
    }
    Ok(splices)
}

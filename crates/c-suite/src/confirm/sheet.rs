//! The text of a test file, from which tests that do not compile can be left out without moving any other.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::chunks::{self, Chunk, Grain};
use crate::{Test, lexer};

#[derive(Clone)]
pub struct Entry {
    pub name: String,
    /// Of its `TEST`.
    pub line: usize,
    /// Those of its chunk, which other tests may share.
    lines: Range<usize>,
}

#[derive(Clone, Default)]
pub struct Sheet {
    lines: Vec<Vec<u8>>,
    pub entries: Vec<Entry>,
    /// Why these entries are left out.
    pub rejected: BTreeMap<usize, String>,
}

/// A fault that would make the compiler blame other tests too.
fn malformation(test: &Test) -> Option<&'static str> {
    let text = test.text.as_bytes();
    let count = |bracket| lexer::code(text).iter().filter(|token| token.is(bracket)).count();
    if chunks::split(text, Grain::Declaration).is_err() || count("{") != count("}") {
        Some("its brackets do not match")
    } else if !matches!(&lexer::tests(text)[..], [(name, _)] if *name == test.name) {
        Some("it is not one TEST of that name")
    } else {
        None
    }
}

impl Sheet {
    /// Adds text with any number of tests.
    pub fn add(&mut self, text: &[u8]) {
        let first = self.lines.len() + 1;
        self.lines.extend(text.split(|&byte| byte == b'\n').map(<[u8]>::to_vec));
        let lines = first..self.lines.len() + 1;
        let entry = |(name, line)| Entry { name, line: first + line, lines: lines.clone() };
        self.entries.extend(lexer::tests(text).into_iter().map(entry));
    }

    /// Adds a chunk on the line that it has in its own file.
    pub fn place(&mut self, chunk: &Chunk) {
        self.lines.resize(self.lines.len().max(chunk.line - 1), Vec::new());
        self.add(&chunk.text);
    }

    /// Adds exactly one entry.
    pub fn add_test(&mut self, test: &Test) {
        let Some(reason) = malformation(test) else { return self.add(test.text.trim().as_bytes()) };
        self.rejected.insert(self.entries.len(), reason.to_owned());
        self.entries.push(Entry { name: test.name.clone(), line: 0, lines: 0..0 });
    }

    pub fn line(&self, number: usize) -> Option<String> {
        Some(String::from_utf8_lossy(self.lines.get(number.checked_sub(1)?)?).trim().to_owned())
    }

    /// The entries whose chunk has this line.
    pub fn entries_at(&self, line: usize) -> impl Iterator<Item = usize> {
        let is_there = move |index: &usize| self.entries[*index].lines.contains(&line);
        (0..self.entries.len()).filter(is_there).filter(|index| !self.rejected.contains_key(index))
    }

    /// The line of a macro's use is that of its closing parenthesis, for some compilers.
    pub fn entry_at(&self, line: usize) -> Option<usize> {
        self.entries_at(line).filter(|&index| self.entries[index].line <= line).last()
    }

    /// An entry that an `#if` may leave out of the program.
    pub fn is_conditional(&self, entry: usize) -> bool {
        let lines = self.entries[entry].lines.clone();
        lines.filter_map(|line| self.line(line)).any(|line| line.starts_with('#') && line.contains("endif"))
    }

    pub fn text(&self) -> Vec<u8> {
        let mut lines: Vec<&[u8]> = self.lines.iter().map(Vec::as_slice).collect();
        for line in self.rejected.keys().flat_map(|&index| self.entries[index].lines.clone()) {
            lines[line - 1] = b"";
        }
        // Unity's tests are plain functions, which nothing would find.
        let kept = self.entries.iter().enumerate().filter(|(index, _)| !self.rejected.contains_key(index));
        let plain = kept.filter(|(_, it)| self.line(it.line).is_some_and(|line| !line.contains("TEST(")));
        let listed: String = plain.map(|(_, it)| format!("\nVS_UNITY_TEST(test_{}, {})", it.name, it.line)).collect();
        [&lines.join(&b'\n'), listed.as_bytes(), b"\n"].concat()
    }
}

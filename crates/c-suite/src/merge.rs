//! Weaves the user's chunks of an old file into newly generated text.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use crate::chunks::{self, Chunk, Grain};
use crate::layout::LICENCE;
use crate::lexer;
use crate::{Error, Test};

/// The new names of generated tests and findings whose own names a user's test has, by old name.
pub type Renamed = BTreeMap<String, String>;

pub struct OldChunk {
    pub chunk: Chunk,
    pub is_users: bool,
}

#[derive(Default)]
pub struct OldFile {
    pub chunks: Vec<OldChunk>,
}

pub struct Merged {
    pub text: Vec<u8>,
    pub generated: Vec<Chunk>,
}

impl OldFile {
    pub fn users(&self) -> impl Iterator<Item = &[u8]> {
        self.chunks.iter().filter(|old| old.is_users).map(|old| old.chunk.text.as_slice())
    }

    pub fn generated(&self) -> impl Iterator<Item = &[u8]> {
        self.chunks.iter().filter(|old| !old.is_users).map(|old| old.chunk.text.as_slice())
    }

    pub fn merge_texts(&self, head: String, body: &[String], grain: Grain) -> Result<Merged, Error> {
        Ok(self.merge(chunks_of(&[head], grain)?, chunks_of(body, grain)?))
    }

    /// What the user put above the first test or stub stays among the lines of `head`, and a chunk of theirs with
    /// the code of one of `body` takes its place. The rest follows `body`, so that it cannot change the meaning of
    /// text that was confirmed without it.
    fn merge(&self, head: Vec<Chunk>, body: Vec<Chunk>) -> Merged {
        let is_item = |old: &OldChunk| {
            !test_names(&old.chunk.text).is_empty()
                || !lexer::first_arguments(&old.chunk.text, |name| name == "VS_STUB").is_empty()
        };
        let body_start = self.chunks.iter().position(is_item).unwrap_or(self.chunks.len());
        let mut generated = head.clone();

        let mut merged = Vec::new();
        let mut head = head.as_slice();
        for (index, old) in self.chunks[..body_start].iter().enumerate() {
            if let Some(position) = head.iter().position(|new| stands_for(&old.chunk, new)) {
                merged.extend_from_slice(&head[..position]);
                let mut chunk = if old.is_users { old.chunk.clone() } else { head[position].clone() };
                chunk.follows_blank_line |= old.chunk.follows_blank_line;
                merged.push(chunk);
                head = &head[position + 1..];
            } else if old.is_users {
                merged.push(
                    self.carried_over(index, index > 0 && self.chunks[index - 1].is_users || merged.len() == index),
                );
            }
        }
        merged.extend_from_slice(head);
        let mut unplaced: BTreeSet<usize> =
            (body_start..self.chunks.len()).filter(|&it| self.chunks[it].is_users).collect();
        let mut by_code: BTreeMap<_, _> = (body_start..self.chunks.len())
            .rev()
            .map(|index| (code_of(&self.chunks[index].chunk.text), index))
            .collect();
        for new in body {
            let old = by_code.remove(&code_of(&new.text));
            for comment in old.map_or(0..0, |old| self.comments_above(old)).filter(|it| unplaced.remove(it)) {
                merged.push(self.carried_over(comment, false));
            }
            match old.filter(|old| unplaced.remove(old)) {
                Some(old) => merged.push(Chunk { text: self.chunks[old].chunk.text.clone(), ..new }),
                None => {
                    generated.push(new.clone());
                    merged.push(new);
                }
            }
        }
        merged.extend(
            unplaced.iter().map(|&index| self.carried_over(index, index > 0 && unplaced.contains(&(index - 1)))),
        );
        Merged { text: chunks::join(&merged), generated }
    }

    /// The chunks right before this one that are only comments.
    fn comments_above(&self, index: usize) -> Range<usize> {
        let count = self.chunks[..index].iter().rev().take_while(|old| code_of(&old.chunk.text).is_empty()).count();
        index - count..index
    }

    fn carried_over(&self, index: usize, follows_the_same_chunk: bool) -> Chunk {
        let mut chunk = self.chunks[index].chunk.clone();
        chunk.follows_blank_line |= !follows_the_same_chunk;
        chunk
    }
}

/// What is left without comments and white space.
fn code_of(text: &[u8]) -> Vec<Vec<u8>> {
    lexer::code(text).iter().map(|token| token.text.to_vec()).collect()
}

/// Whether an old chunk, edited or not, does the job of this chunk of the head.
fn stands_for(old: &Chunk, new: &Chunk) -> bool {
    let contains = |text: &[u8], part: &[u8]| text.windows(part.len()).any(|window| window == part);
    match included_files(&new.text).first() {
        Some(file) => included_files(&old.text).contains(file),
        None => contains(&old.text, LICENCE.as_bytes()),
    }
}

/// Without their folders.
fn included_files(text: &[u8]) -> Vec<&[u8]> {
    let code = lexer::code(text);
    let includes = code.windows(3).filter(|tokens| tokens[0].is("#") && tokens[1].is("include"));
    includes.filter_map(|tokens| tokens[2].text.rsplit(|byte| b"/\"".contains(byte)).nth(1)).collect()
}

pub fn test_names(text: &[u8]) -> Vec<String> {
    lexer::tests(text).into_iter().map(|(name, _)| name).collect()
}

/// Fits generated tests in among the user's.
pub struct Naming {
    /// The code of each of the user's chunks.
    users: BTreeSet<Vec<Vec<u8>>>,
    pub renamed: Renamed,
}

impl Naming {
    pub fn new(generated: &[&Test], users: &[&[u8]]) -> Self {
        let taken: BTreeSet<String> = users.iter().flat_map(|chunk| test_names(chunk)).collect();
        let mut in_use: BTreeSet<String> = generated.iter().map(|test| test.name.clone()).collect();
        let mut naming = Self { users: users.iter().map(|chunk| code_of(chunk)).collect(), renamed: Renamed::new() };
        for test in generated.iter().filter(|test| taken.contains(&test.name)) {
            if naming.is_kept(test, &test.name) || naming.renamed.contains_key(&test.name) {
                continue;
            }
            let mut candidates = (2..).map(|number| format!("{}_{number}", test.name));
            let name =
                candidates.find(|name| !in_use.contains(name) && (!taken.contains(name) || naming.is_kept(test, name)));
            let name = name.expect("there is no last number");
            in_use.insert(name.clone());
            naming.renamed.insert(test.name.clone(), name);
        }
        naming
    }

    /// Whether the user has this test's code under `name`.
    fn is_kept(&self, test: &Test, name: &str) -> bool {
        self.users
            .contains(&code_of(with_names(test, &Renamed::from([(test.name.clone(), name.to_owned())])).as_bytes()))
    }

    /// The tests under their final names, without those that the user has in another file than `file`.
    pub fn texts(&self, tests: &[Test], file: &OldFile) -> Vec<String> {
        let here: BTreeSet<_> = file.users().map(code_of).collect();
        let belongs_here = |text: &String| {
            let code = code_of(text.as_bytes());
            here.contains(&code) || !self.users.contains(&code)
        };
        tests.iter().map(|test| with_names(test, &self.renamed)).filter(belongs_here).collect()
    }
}

/// Renames the test itself, and the tests that its comment refers to. In its body the same word may be a function.
pub fn with_names(test: &Test, renamed: &Renamed) -> String {
    let text = test.text.trim();
    let body = lexer::code(text.as_bytes()).iter().find(|token| token.is("{")).map_or(text.len(), |token| token.start);
    let is_separator = |c: char| c.is_ascii() && !lexer::is_word_byte(c as u8);
    let mut result = String::new();
    for piece in text[..body].split_inclusive(is_separator) {
        let word = piece.trim_end_matches(is_separator);
        let in_unity = word.strip_prefix("test_").and_then(|name| renamed.get(name)).map(|name| format!("test_{name}"));
        result += renamed.get(word).or(in_unity.as_ref()).map_or(word, String::as_str);
        result += &piece[word.len()..];
    }
    result + &text[body..]
}

/// Generated texts as chunks, each text after a blank line.
fn chunks_of(texts: &[String], grain: Grain) -> Result<Vec<Chunk>, Error> {
    let mut all = Vec::new();
    for text in texts {
        all.extend(
            chunks::split(format!("\n{text}").as_bytes(), grain)
                .map_err(|_| Error::Unwritable(text.clone(), "its brackets do not match"))?,
        );
    }
    Ok(all)
}

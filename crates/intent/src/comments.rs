//! Reads the entries in the source's comments, and finds the code that each belongs to.

use std::path::Path;

use serde::de::DeserializeOwned;
use toml::de::ValueDeserializer;
use vouchsafe_c_front::Loaded;
use vouchsafe_ir::Program;

use crate::Error;
use crate::entry::{AssumeEntry, Entries, JustifyEntry, Surroundings, decode, place};
use crate::lexer::{self, Kind, Token};

const MARKER: &str = "vouchsafe:";
const NO_FILE: &str = "a comment is about its own file: remove `file`";

struct Source<'a> {
    program: &'a Program,
    line_starts: Vec<usize>,
    comments: Vec<Token<'a>>,
    /// Without directives. What an `#if` leaves out stays, so that an entry about it does not move on to other code.
    code: Vec<Token<'a>>,
}

/// The lines of one entry, from its marker on, each with its number.
struct Written(Vec<(usize, String)>);

pub fn read(path: &Path, loaded: &Loaded, entries: &mut Entries) -> Result<(), Error> {
    let text = std::fs::read(path).map_err(Error::unreadable(path))?;
    let source = Source::new(&text, loaded);
    for comment in &source.comments {
        for written in entries_in(comment.text, source.line_of(comment.offset)) {
            let (stated_at, around) = (place(path, written.0[0].0), source.surroundings(comment));
            let outcome = match written.split_verb() {
                ("assume", table) => written.parse(&table).map(|entry: AssumeEntry| match entry.file {
                    Some(_) => entries.complain(stated_at, NO_FILE),
                    None => entries.assume(entry, stated_at, &around),
                }),
                ("justify", table) => written.parse(&table).map(|entry: JustifyEntry| match entry.file {
                    Some(_) => entries.complain(stated_at, NO_FILE),
                    None => entries.justify(entry, stated_at, &around),
                }),
                (other, _) => {
                    Err((written.0[0].0, format!("expected `assume` or `justify` after `{MARKER}`, found `{other}`")))
                }
            };
            outcome.unwrap_or_else(|(line, cause)| entries.complain(place(path, line), cause));
        }
    }
    Ok(())
}

/// An entry starts a line of a comment, and runs to the next entry or the comment's end.
fn entries_in(comment: &[u8], first_line: usize) -> Vec<Written> {
    let inside = if comment.starts_with(b"/*") { comment[2..].strip_suffix(b"*/") } else { comment.get(2..) };
    let text = decode(inside.unwrap_or_default()).replace("\r\n", "\n");
    let mut entries: Vec<Written> = Vec::new();
    for (number, line) in (first_line..).zip(text.split(['\r', '\n'])) {
        let decoration: &[char] = if number == first_line { &['*', '/', '!', '<'] } else { &['*'] };
        let line = line.trim().trim_start_matches(decoration).trim_start();
        if let Some(rest) = line.strip_prefix(MARKER) {
            entries.push(Written(vec![(number, rest.trim_start().to_owned())]));
        } else if let Some(entry) = entries.last_mut().filter(|_| !line.is_empty()) {
            entry.0.push((number, line.to_owned()));
        }
    }
    entries
}

impl Written {
    /// The first word, and an inline table in which all else keeps its offset. Lines are joined, so that a long
    /// reason can be wrapped.
    fn split_verb(&self) -> (&str, String) {
        let verb = self.0[0].1.split_whitespace().next().unwrap_or_default();
        let joined: Vec<&str> = self.0.iter().map(|(_, line)| line.as_str()).collect();
        let rest = &joined.join(" ")[verb.len()..];
        (verb, format!("{:width$}{}}}", "{", rest.trim_end_matches(['*', ' ']), width = verb.len()))
    }

    /// The error has its line.
    fn parse<T: DeserializeOwned>(&self, table: &str) -> Result<T, (usize, String)> {
        ValueDeserializer::parse(table).and_then(T::deserialize).map_err(|error| {
            let (offset, mut end) = (error.span().map_or(0, |span| span.start), 0);
            let line = self.0.iter().find(|(_, line)| {
                end += line.len() + 1;
                offset < end
            });
            (line.or(self.0.last()).map_or(0, |(number, _)| *number), error.message().to_owned())
        })
    }
}

impl<'a> Source<'a> {
    fn new(text: &'a [u8], loaded: &'a Loaded) -> Self {
        let line_starts = vouchsafe_c_front::line_starts(text);
        let mut source = Self { program: &loaded.program, line_starts, comments: Vec::new(), code: Vec::new() };
        let mut is_directive = false;
        for token in lexer::tokens(text) {
            is_directive = token.text == b"#" || (is_directive && token.kind != Kind::LineEnd);
            match token.kind {
                Kind::Blank | Kind::LineEnd => {}
                Kind::Comment if loaded.skipped.iter().any(|range| range.contains(&(token.offset as u32))) => {}
                Kind::Comment => source.comments.push(token),
                _ if is_directive => {}
                _ => source.code.push(token),
            }
        }
        source
    }

    fn line_of(&self, offset: usize) -> usize {
        self.line_starts.partition_point(|&start| start <= offset)
    }

    fn surroundings(&self, comment: &Token<'_>) -> Surroundings<'a> {
        let (before, after) = self.code.split_at(self.code.partition_point(|code| code.offset < comment.offset));
        let on_its_line = before.last().filter(|code| self.line_of(code.offset) == self.line_of(comment.offset));
        let code = on_its_line.or(after.first());
        Surroundings {
            function: self.function_at(comment.offset),
            line: code.and_then(|code| Some((self.line_of(code.offset) as u32, self.function_at(code.offset)?))),
        }
    }

    /// The function that the offset is in or directly before. Macros that expand to nothing may stand in between.
    fn function_at(&self, offset: usize) -> Option<&'a str> {
        let (_, function) = self.program.own_functions().find(|(_, function)| offset < function.extent.end as usize)?;
        let after = &self.code[self.code.partition_point(|code| code.offset < offset)..];
        let mut between = after.iter().take_while(|code| code.offset < function.extent.start as usize);
        between.all(|code| !matches!(code.text, b";" | b"}")).then_some(&function.name)
    }
}

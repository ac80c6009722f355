//! Quotes the source for a reader.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use vouchsafe_ir::Excerpt;

use super::macros::{Bindings, unwrapped};
use super::mapping::{Region, Span};
use crate::ast::line_starts;

/// The files that a coverage mapping names, read when first quoted.
pub struct Sources {
    files: Vec<(PathBuf, OnceCell<Text>)>,
    main: Option<usize>,
}

struct Text {
    bytes: Vec<u8>,
    line_starts: Vec<usize>,
}

impl Sources {
    pub fn new(files: &[PathBuf], main_path: &Path, main_text: &[u8]) -> Self {
        let main_path = main_path.canonicalize().ok();
        let main = files.iter().position(|file| file.canonicalize().ok() == main_path);
        let text = |index| if main == Some(index) { Text::new(main_text.to_vec()).into() } else { OnceCell::new() };
        Self { files: files.iter().enumerate().map(|(index, file)| (file.clone(), text(index))).collect(), main }
    }

    /// What the region itself spells, wherever that is.
    pub fn quote(&self, span: Span) -> String {
        self.text(span).map(|text| text.quote(span)).unwrap_or_default()
    }

    fn text(&self, span: Span) -> Option<&Text> {
        let (path, text) = self.files.get(span.file)?;
        Some(text.get_or_init(|| Text::new(std::fs::read(path).unwrap_or_default())))
    }

    /// `function_line` serves where a macro makes the whole function, as the mapping then omits the macro's use.
    pub fn excerpt(&self, region: &Region, function_line: u32) -> Excerpt {
        let outermost = region.expansions.first().copied().unwrap_or(region.span);
        let is_placed = Some(outermost.file) == self.main && outermost.start.0 >= function_line;
        let (line, column) = if is_placed { outermost.start } else { (function_line, 1) };
        let mut text = self.quote(outermost);
        for &inner in region.expansions.iter().chain([&region.span]).skip(1) {
            let header = self.text(inner).map(|file| file.macro_header(inner.start.0)).unwrap_or_default();
            text = Bindings::new(&header, &text).apply(&self.quote(inner));
        }
        // What stands in a system header's macro is mapped to the point where the macro is used.
        let is_in_macro = !region.expansions.is_empty() || region.span.start == region.span.end;
        let used = if is_in_macro { self.quote(outermost) } else { String::new() };
        let in_macro = used.split(|c: char| !is_word(c)).next().filter(|name| !name.is_empty()).map(str::to_owned);
        Excerpt { line, column, text: unwrapped(&text).to_owned(), in_macro }
    }
}

pub fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

impl Text {
    fn new(bytes: Vec<u8>) -> Self {
        Self { line_starts: line_starts(&bytes), bytes }
    }

    fn offset(&self, (line, column): (u32, u32)) -> usize {
        let start = self.line_starts.get((line as usize).wrapping_sub(1));
        start.map_or(self.bytes.len(), |start| (start + column.saturating_sub(1) as usize).min(self.bytes.len()))
    }

    /// `NAME(a, b)` from the `#define` that a line belongs to.
    fn macro_header(&self, line: u32) -> String {
        let continues = |line: &u32| self.bytes[..self.offset((*line, 1))].trim_ascii_end().ends_with(b"\\");
        let first = (1..=line).rev().find(|line| !continues(line)).unwrap_or(1);
        let start = &self.bytes[self.offset((first, 1))..self.offset((first + 1, 1))];
        let Some(keyword) = start.windows(6).position(|word| word == b"define") else { return String::new() };
        let name = keyword + 6 + start[keyword + 6..].iter().take_while(|byte| byte.is_ascii_whitespace()).count();
        let at = (first, name as u32 + 1);
        self.quote(Span { file: 0, start: at, end: at })
    }

    /// A region that ends in a macro's use may stop at the macro's name, so this goes on over the arguments.
    fn quote(&self, span: Span) -> String {
        let start = self.offset(span.start);
        let length = self.offset(span.end).saturating_sub(start).max(1);
        let (mut quoted, mut at, mut depth) = (Vec::new(), 0, 0);
        let rest = &self.bytes[start..];
        while at < rest.len() {
            let (size, is_blank) = next_token(&rest[at..]);
            let follows_name = quoted.trim_ascii_end().last().is_some_and(|&last| is_word(char::from(last)));
            if at >= length && depth <= 0 && !(follows_name && (is_blank || rest[at] == b'(')) {
                break;
            }
            depth += i32::from(rest[at] == b'(') - i32::from(rest[at] == b')');
            if !is_blank {
                quoted.extend(&rest[at..at + size]);
            } else if quoted.last() != Some(&b' ') {
                quoted.push(b' ');
            }
            at += size;
        }
        let latin1 = |bytes: &[u8]| bytes.iter().copied().map(char::from).collect::<String>();
        let text = str::from_utf8(&quoted).map_or_else(|_| latin1(&quoted), str::to_owned);
        text.trim().replace("\\\r\n", "").replace("\\\n", "")
    }
}

/// The length of what `text` starts with, and whether that is a comment or white space.
pub fn next_token(text: &[u8]) -> (usize, bool) {
    let through =
        |end: &[u8]| text[2..].windows(end.len()).position(|it| it == end).map_or(text.len(), |at| at + 2 + end.len());
    match text {
        [b'/', b'*', ..] => (through(b"*/"), true),
        [b'/', b'/', ..] => (through(b"\n"), true),
        [b'\\', b'\n' | b'\r', ..] => (2, true),
        [quote @ (b'"' | b'\''), ..] => {
            let mut at = 1;
            while text.get(at).is_some_and(|byte| byte != quote && *byte != b'\n') {
                at += if text[at] == b'\\' { 2 } else { 1 };
            }
            ((at + 1).min(text.len()), false)
        }
        [first, ..] if first.is_ascii_whitespace() => (1, true),
        _ => (text.iter().take_while(|&&byte| byte.is_ascii() && is_word(char::from(byte))).count().max(1), false),
    }
}

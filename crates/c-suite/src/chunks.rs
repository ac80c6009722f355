//! Cuts a C file into the top-level pieces that are each either generated or the user's.

use crate::lexer::{self, Kind, Token};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Grain {
    /// A declaration, definition or directive, with the comment right above it.
    Declaration,
    /// All up to a blank line.
    Paragraph,
}

/// Whole lines. All from an `#if` to its `#endif` is in one chunk.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Chunk {
    /// Without white space at the end.
    pub text: Vec<u8>,
    pub follows_blank_line: bool,
    /// Its first, in the text that it was cut from.
    pub line: usize,
}

/// A brace, parenthesis, comment or `#if` of the chunk that starts on this line is never closed.
#[derive(Debug, PartialEq, Eq)]
pub struct Unclosed {
    pub line: usize,
}

pub fn split(text: &[u8], grain: Grain) -> Result<Vec<Chunk>, Unclosed> {
    let tokens = lexer::tokens(text);
    let mut chunks = Vec::new();
    let mut nesting = Nesting::default();
    let (mut start, mut follows_blank_line, mut first_line) = (0, false, 1);
    for line in tokens.split_inclusive(|token| token.kind == Kind::Newline) {
        let code: Vec<Token> = line.iter().copied().filter(Token::is_code).collect();
        nesting.pass(&code);
        let is_blank = line[0].kind == Kind::Newline;
        let ends_declaration = code.last().is_some_and(|last| last.is("}") || last.is(";") || code[0].is("#"));
        if nesting.is_top_level() && (is_blank || (grain == Grain::Declaration && ends_declaration)) {
            let end = line.last().map_or(start, Token::end);
            chunks.extend(chunk(&text[start..end], follows_blank_line, first_line));
            first_line += lexer::line_ends(&text[start..end]);
            (start, follows_blank_line) = (end, is_blank);
        }
    }
    let ends_in_comment = tokens.last().is_some_and(|last| last.text.starts_with(b"/*") && !last.text.ends_with(b"*/"));
    if ends_in_comment || !nesting.is_top_level() {
        return Err(Unclosed { line: first_line });
    }
    chunks.extend(chunk(&text[start..], follows_blank_line, first_line));
    Ok(chunks)
}

fn chunk(text: &[u8], follows_blank_line: bool, line: usize) -> Option<Chunk> {
    let text = text.trim_ascii_end();
    (!text.is_empty()).then(|| Chunk { text: text.to_vec(), follows_blank_line, line })
}

pub fn join(chunks: &[Chunk]) -> Vec<u8> {
    let mut text = Vec::new();
    for chunk in chunks {
        if chunk.follows_blank_line && !text.is_empty() {
            text.push(b'\n');
        }
        text.extend(&chunk.text);
        text.push(b'\n');
    }
    text
}

#[derive(Default)]
struct Nesting {
    brackets: usize,
    /// The value of `brackets` at each open `#if`.
    conditionals: Vec<usize>,
}

impl Nesting {
    fn is_top_level(&self) -> bool {
        self.brackets == 0 && self.conditionals.is_empty()
    }

    fn pass(&mut self, line: &[Token]) {
        match line {
            [hash, directive, ..] if hash.is("#") => match directive.text {
                b"if" | b"ifdef" | b"ifndef" => self.conditionals.push(self.brackets),
                b"else" | b"elif" => self.brackets = self.conditionals.last().copied().unwrap_or(self.brackets),
                b"endif" => drop(self.conditionals.pop()),
                _ => {}
            },
            _ => {
                for token in line {
                    match token.text {
                        b"{" | b"(" => self.brackets += 1,
                        b"}" | b")" => self.brackets = self.brackets.saturating_sub(1),
                        _ => {}
                    }
                }
            }
        }
    }
}

/// What an editor may change about a file without anyone having edited it.
#[derive(Clone, Copy, Default)]
pub struct Convention {
    has_byte_order_mark: bool,
    has_crlf: bool,
}

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

impl Convention {
    /// The file's convention, and its text without it.
    pub fn strip(file: &[u8]) -> (Self, Vec<u8>) {
        let text = file.strip_prefix(BYTE_ORDER_MARK).unwrap_or(file);
        let is_kept = |&index: &usize| !text[index..].starts_with(b"\r\n");
        let plain: Vec<u8> = (0..text.len()).filter(is_kept).map(|index| text[index]).collect();
        (Self { has_byte_order_mark: text.len() < file.len(), has_crlf: plain.len() < text.len() }, plain)
    }

    pub fn apply(self, text: &[u8]) -> Vec<u8> {
        let mut file = if self.has_byte_order_mark { BYTE_ORDER_MARK.to_vec() } else { Vec::new() };
        for &byte in text {
            if byte == b'\n' && self.has_crlf {
                file.push(b'\r');
            }
            file.push(byte);
        }
        file
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pieces(text: &str) -> Vec<String> {
        let chunks = split(text.as_bytes(), Grain::Declaration).unwrap();
        assert_eq!(join(&chunks), text.as_bytes());
        chunks.into_iter().map(|chunk| String::from_utf8(chunk.text).unwrap()).collect()
    }

    #[test]
    fn brackets_count_only_in_code() {
        let test = "/* { */\nTEST(a)\n{\n    f(\"}\\\"\", '}'); // }\n\n}";
        let directive = "#define OPEN \\\n    {";
        assert_eq!(pieces(&format!("{test}\n{directive}\n\nint x;\n")), [test, directive, "int x;"]);
    }

    #[test]
    fn a_conditional_is_one_chunk() {
        let conditional = "#if A\nvoid f(int a) {\n#else\nvoid f(void) {\n#endif\n}";
        assert_eq!(pieces(&format!("{conditional}\nint x;\n")), [conditional, "int x;"]);
    }

    #[test]
    fn says_where_something_is_left_open() {
        for open in ["TEST(a) {", "/* note", "#if 0"] {
            assert_eq!(split(format!("int x;\n\n{open}\n").as_bytes(), Grain::Declaration), Err(Unclosed { line: 3 }));
        }
    }
}

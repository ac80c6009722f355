//! Makes sure that the user's text stays one expression when it is put between parentheses.

use crate::lexer::{self, Kind};

/// The error continues a sentence about the text.
pub fn on_one_line(text: &str) -> Result<String, String> {
    // With trigraphs on, these could hide a quote or a bracket from us.
    if text.contains("??") {
        return Err("may not contain `??`; in a literal, write `?\\?`".into());
    }
    let (mut closers, mut line) = (Vec::new(), Vec::new());
    for token in lexer::tokens(text.trim().as_bytes()) {
        let (before, rest) = text.trim().as_bytes().split_at(token.offset);
        match (token.kind, rest) {
            (Kind::Comment, _) => return Err("may not contain a comment".into()),
            (Kind::Unclosed, _) => return Err("has a quote that is never closed".into()),
            (Kind::Literal | Kind::Blank, _) if token.text.contains(&b'\n') || token.text.contains(&b'\r') => {
                return Err("may not contain an escaped line end".into());
            }
            (Kind::Word, _) if token.text == b"_Pragma" || token.text.contains(&b'\'') => {
                return Err(forbidden(token.text));
            }
            (Kind::Punctuation, [b';' | b'#' | b'{' | b'}' | b'\\' | ..=b'\x1f', ..]) => {
                return Err(forbidden(token.text));
            }
            (Kind::Punctuation, [b'<', b'%' | b':', ..] | [b'%', b'>' | b':', ..] | [b':', b'>', ..]) => {
                return Err(forbidden(&rest[..2]));
            }
            (Kind::Punctuation, _) if is_assignment(before, rest) => {
                return Err("may not assign, increment or decrement; to compare, write `==`".into());
            }
            (Kind::Punctuation, [b'(', ..]) => closers.push(b')'),
            (Kind::Punctuation, [b'[', ..]) => closers.push(b']'),
            (Kind::Punctuation, [closer @ (b')' | b']'), ..]) if closers.pop() != Some(*closer) => {
                return Err("has brackets that do not match".into());
            }
            _ => {}
        }
        match token.kind {
            Kind::Blank | Kind::LineEnd if line.ends_with(b" ") => {}
            Kind::Blank | Kind::LineEnd => line.push(b' '),
            _ => line.extend(token.text),
        }
    }
    match (closers.is_empty(), line.is_empty()) {
        (false, _) => Err("has brackets that do not match".into()),
        (_, true) => Err("is empty".into()),
        _ => Ok(String::from_utf8_lossy(&line).into_owned()),
    }
}

fn forbidden(token: &[u8]) -> String {
    format!("is one C expression, and may not contain `{}`", String::from_utf8_lossy(token).escape_debug())
}

fn is_assignment(before: &[u8], rest: &[u8]) -> bool {
    match (before, rest) {
        (_, [b'+', b'+', ..] | [b'-', b'-', ..]) | ([.., b'<', b'<'] | [.., b'>', b'>'], [b'=', ..]) => true,
        (_, [b'=', b'=', ..]) | ([.., b'=' | b'!' | b'<' | b'>'], _) => false,
        _ => rest.starts_with(b"="),
    }
}

//! Tokens, and the values of literals.

use logos::Logos;

use crate::{Problem, Span};

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"\s+")]
#[logos(skip(r"//[^\n]*", allow_greedy = true))]
#[logos(skip r"/\*([^*]|\*+[^*/])*\*+/")]
pub enum Token {
    #[regex(r"[A-Za-z_][A-Za-z0-9_]*")]
    Word,
    #[regex(r"[0-9][0-9_]*|0[xX][0-9a-fA-F_]+|0[bB][01_]+")]
    Integer,
    #[regex(r"[0-9]+(\.[0-9]+)?[eE][-+]?[0-9]+|[0-9]+\.[0-9]+")]
    Float,
    #[regex(r#""([^"\\\n]|\\.)*""#)]
    Text,
    #[regex(r"'([^'\\\n]|\\.)*'")]
    Character,
    #[regex(r"`[^`]*`")]
    Code,
    #[regex(r"[-+*/%&|^~!<>=?:;,.(){}\[\]]|&&|\|\||<<|>>|[<>=!+\-|&]=|\?\?|\.\.|=>|->")]
    Sign,
    End,
}

/// Those of a part of `text`. The last is [`Token::End`].
pub fn tokens(text: &str, part: Span) -> Result<Vec<(Token, Span)>, Problem> {
    let token = |(token, at): (Result<Token, ()>, std::ops::Range<usize>)| {
        let start = part.start + at.start;
        let span = Span { start, end: text.ceil_char_boundary(part.start + at.end) };
        token.map(|token| (token, span)).map_err(|()| match text[start..].chars().next() {
            Some('"' | '\'' | '`') => span.problem("this quotation is never closed"),
            Some('/') => span.problem("this comment is never closed"),
            _ => span.problem("this character has no meaning here"),
        })
    };
    let end = Ok((Token::End, Span { start: part.end, end: part.end }));
    Token::lexer(part.of(text)).spanned().map(token).chain([end]).collect()
}

pub fn integer(written: &str) -> Option<i128> {
    let digits = written.replace('_', "").to_lowercase();
    let (digits, radix) = match digits.split_at_checked(2) {
        Some(("0x", rest)) => (rest, 16),
        Some(("0b", rest)) => (rest, 2),
        _ if digits.starts_with('0') => (&digits[..], 8),
        _ => (&digits[..], 10),
    };
    u64::from_str_radix(digits, radix).ok().map(i128::from)
}

/// What stands between the quotes. `None` if an escape is unknown.
pub fn unescaped(written: &str) -> Option<Vec<u8>> {
    let (mut rest, mut bytes) = (written[1..written.len() - 1].bytes(), Vec::new());
    while let Some(byte) = rest.next() {
        bytes.push(match if byte == b'\\' { Some(rest.next()?) } else { None } {
            None => byte,
            Some(b'n') => b'\n',
            Some(b'r') => b'\r',
            Some(b't') => b'\t',
            Some(b'0') => 0,
            Some(b'x') => u8::from_str_radix(str::from_utf8(&[rest.next()?, rest.next()?]).ok()?, 16).ok()?,
            Some(same @ (b'\\' | b'"' | b'\'')) => same,
            Some(_) => return None,
        });
    }
    Some(bytes)
}

//! Tokens, and the values of literals.

use logos::{Lexer, Logos};

use crate::{Base, Span};

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[ \t\n\r\x0B\x0C\x1A\u{A0}\u{FEFF}]+")]
#[logos(skip(r"//[^\n]*", allow_greedy = true))]
pub(crate) enum Kind {
    #[regex(r"[A-Za-z_][A-Za-z0-9_]*")]
    Name,
    #[regex(r"\$[A-Za-z0-9_]+")]
    Dollar,
    #[regex(r"#[A-Za-z]+")]
    Directive,
    #[regex(r"(0[xX][0-9a-fA-F]+|[0-9]+)[uUlL]*")]
    Integer,
    #[regex(r"([0-9]+\.[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?[fF]?|[0-9]+[eE][+-]?[0-9]+")]
    Real,
    #[regex(r#""([^"\\]|\\(.|\n))*""#)]
    String,
    #[regex(r"'([^'\\\n]|\\.)*'")]
    Char,
    #[regex(r"\.\.\.|::|\+\+|--|&&|\|\||(<<|>>|[-+*/%&|^!<>=])=?|[~?:;,.(){}\[\]]")]
    Sign,
    #[token("/*", comment)]
    Comment,
    End,
}

fn comment(lexer: &mut Lexer<Kind>) -> bool {
    lexer.remainder().find("*/").map(|end| lexer.bump(end + 2)).is_some()
}

#[derive(Clone, Copy)]
pub(crate) struct Token<'t> {
    pub kind: Kind,
    pub text: &'t str,
    pub span: Span,
}

/// The last is [`Kind::End`].
pub(crate) fn tokens(text: &str) -> Result<Vec<Token<'_>>, (u32, String)> {
    let mut tokens = Vec::with_capacity(text.len() / 8);
    for (kind, range) in Kind::lexer(text).spanned() {
        let span = Span { start: range.start as u32, end: range.end as u32 };
        match (kind, text[range.start..].chars().next().unwrap_or_default()) {
            (Ok(Kind::Comment), _) => {}
            (Ok(kind), _) => tokens.push(Token { kind, text: &text[range], span }),
            (_, '/') => return Err((span.start, "this comment is never closed".to_owned())),
            (_, '"' | '\'') => return Err((span.start, "this quote is never closed".to_owned())),
            (_, other) => return Err((span.start, format!("{other:?} means nothing in CTRL"))),
        }
    }
    let end = text.trim_end().len() as u32;
    tokens.push(Token { kind: Kind::End, text: "", span: Span { start: end, end } });
    Ok(tokens)
}

/// Code without its comments, and with one space for each gap.
pub fn on_one_line(code: &str) -> String {
    let (mut line, mut done) = (String::new(), 0);
    for (_, range) in Kind::lexer(code).spanned().filter(|it| it.0 != Ok(Kind::Comment)) {
        line.extend([if range.start > done && done > 0 { " " } else { "" }, &code[range.clone()]]);
        done = range.end;
    }
    line
}

/// The comments of some code, each with a line end.
pub fn comments(code: &str) -> String {
    let (mut all, mut done) = (String::new(), 0);
    for range in Kind::lexer(code)
        .spanned()
        .filter(|it| it.0 != Ok(Kind::Comment))
        .map(|it| it.1)
        .chain(std::iter::once(code.len()..code.len()))
    {
        all.extend(
            code[done..range.start].lines().map(str::trim).filter(|it| !it.is_empty()).flat_map(|it| [it, "\n"]),
        );
        done = range.end;
    }
    all
}

/// Its type, its value, and the value that it has if a leading 0 does not mean octal.
pub(crate) fn integer(text: &str) -> Option<(Base, u64, u64)> {
    let digits = text.trim_end_matches(['u', 'U', 'l', 'L']);
    let hexadecimal = digits.strip_prefix("0x").or(digits.strip_prefix("0X"));
    let plain = hexadecimal.map_or_else(|| digits.parse(), |it| u64::from_str_radix(it, 16)).ok()?;
    let value = u64::from_str_radix(digits, 8).ok().filter(|_| digits.starts_with('0')).unwrap_or(plain);
    let is_long = text.contains(['l', 'L']) || value > u32::MAX.into();
    let base = match (is_long, text.contains(['u', 'U'])) {
        (false, false) => Base::Int,
        (false, true) => Base::UInt,
        (true, false) => Base::Long,
        (true, true) => Base::ULong,
    };
    Some((base, value, plain))
}

/// The bytes between the quotes of a literal.
pub(crate) fn unescaped(literal: &str) -> Vec<u8> {
    let (mut bytes, mut rest) = (Vec::new(), &literal[1..literal.len() - 1]);
    while let Some((plain, escape)) = rest.split_once('\\') {
        bytes.extend(plain.bytes());
        let number = |skipped: usize, most: usize, radix: u32| {
            let digits = escape[skipped..].chars().take(most).take_while(|it| it.is_digit(radix)).count();
            Some((u32::from_str_radix(&escape[skipped..skipped + digits], radix).ok()?, skipped + digits))
        };
        let simple = |letter| Some((b"\n\t\r\x0C\x08\x0B\x07\\\"'"["ntrfbva\\\"'".find(letter)?].into(), 1));
        let (code, length) = match escape.chars().next().unwrap_or_default() {
            'x' => number(1, 2, 16),
            'u' => number(1, 4, 16),
            '0'..='7' => number(0, 3, 8),
            letter => simple(letter),
        }
        .unwrap_or((b'\\'.into(), 0));
        match char::from_u32(code).filter(|_| escape.starts_with('u') && length > 0) {
            Some(char) => bytes.extend(char.to_string().bytes()),
            None => bytes.push(code as u8),
        }
        rest = &escape[length..];
    }
    bytes.extend(rest.bytes());
    bytes
}

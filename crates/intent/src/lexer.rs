//! Just enough of C's tokens to tell comments and literals from the rest, in any ASCII-based encoding.

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Comment,
    Literal,
    /// A literal that its line does not close.
    Unclosed,
    /// A name or a number.
    Word,
    /// One byte.
    Punctuation,
    LineEnd,
    /// Also an escaped line end.
    Blank,
}

#[derive(Clone, Copy)]
pub struct Token<'t> {
    pub kind: Kind,
    pub text: &'t [u8],
    pub offset: usize,
}

pub fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$' || !byte.is_ascii()
}

pub fn tokens(text: &[u8]) -> impl Iterator<Item = Token<'_>> {
    let mut next = if text.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 };
    std::iter::from_fn(move || {
        let (offset, (kind, length)) = (next, first_token(&text[next..])?);
        next += length;
        Some(Token { kind, text: &text[offset..next], offset })
    })
}

/// The length of the line end that `text` starts with, or 0.
fn line_end(text: &[u8]) -> usize {
    match text {
        [b'\r', b'\n', ..] => 2,
        [b'\r' | b'\n', ..] => 1,
        _ => 0,
    }
}

fn first_token(text: &[u8]) -> Option<(Kind, usize)> {
    Some(match text {
        [] => return None,
        [b'\r' | b'\n', ..] => (Kind::LineEnd, line_end(text)),
        [b'\\', rest @ ..] if line_end(rest) > 0 => (Kind::Blank, 1 + line_end(rest)),
        [b'/', b'*', rest @ ..] => {
            (Kind::Comment, rest.windows(2).position(|pair| pair == b"*/").map_or(text.len(), |at| at + 4))
        }
        [b'/', b'/', ..] => (Kind::Comment, length_before(text, b'\n')),
        [quote @ (b'"' | b'\''), ..] => match length_before(text, *quote) {
            length if text.get(length) == Some(quote) => (Kind::Literal, length + 1),
            length => (Kind::Unclosed, length),
        },
        [first, ..] if is_word_byte(*first) => {
            // C23 writes 1'000.
            let goes_on = |byte: &&u8| is_word_byte(**byte) || (first.is_ascii_digit() && **byte == b'\'');
            (Kind::Word, text.iter().take_while(goes_on).count())
        }
        [first, ..] => (if first.is_ascii_whitespace() { Kind::Blank } else { Kind::Punctuation }, 1),
    })
}

/// Up to `closer` or the end of the line, where neither is escaped.
fn length_before(text: &[u8], closer: u8) -> usize {
    let mut length = 1;
    loop {
        match &text[length..] {
            [] | [b'\r' | b'\n', ..] => return length,
            [byte, ..] if *byte == closer => return length,
            [b'\\', rest @ ..] if line_end(rest) > 0 => length += 1 + line_end(rest),
            [b'\\', _, ..] if closer != b'\n' => length += 2,
            _ => length += 1,
        }
    }
}

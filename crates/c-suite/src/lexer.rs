//! Just enough of C's tokens to find names and the ends of declarations, in text of any ASCII-based encoding.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Word,
    Literal,
    Punctuation,
    Comment,
    /// Not one that is escaped or inside a comment.
    Newline,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a [u8],
    pub start: usize,
}

impl Token<'_> {
    pub fn is(&self, text: &str) -> bool {
        self.text == text.as_bytes()
    }

    pub fn is_code(&self) -> bool {
        !matches!(self.kind, Kind::Comment | Kind::Newline)
    }

    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    pub fn word(&self) -> Option<&str> {
        str::from_utf8(self.text).ok().filter(|_| self.kind == Kind::Word)
    }
}

pub fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$' || !byte.is_ascii()
}

pub fn tokens(text: &[u8]) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    let mut start = 0;
    while start < text.len() {
        let rest = &text[start..];
        let (kind, length) = match rest {
            [b'\n', ..] => (Some(Kind::Newline), 1),
            [b'\\', b'\n', ..] => (None, 2),
            [b'/', b'*', body @ ..] => {
                (Some(Kind::Comment), body.windows(2).position(|pair| pair == b"*/").map_or(rest.len(), |end| end + 4))
            }
            [b'/', b'/', ..] => (Some(Kind::Comment), length_through(rest, b'\n')),
            [quote @ (b'"' | b'\''), ..] => (Some(Kind::Literal), length_through(rest, *quote)),
            _ if is_word_byte(rest[0]) => {
                (Some(Kind::Word), rest.iter().take_while(|&&byte| is_word_byte(byte)).count())
            }
            _ if rest[0].is_ascii_whitespace() => (None, 1),
            _ => (Some(Kind::Punctuation), 1),
        };
        tokens.extend(kind.map(|kind| Token { kind, text: &rest[..length], start }));
        start += length;
    }
    tokens
}

/// The tokens without comments and line ends.
pub fn code(text: &[u8]) -> Vec<Token<'_>> {
    tokens(text).into_iter().filter(Token::is_code).collect()
}

/// Up to and including `closer`, but never including the end of the line.
fn length_through(text: &[u8], closer: u8) -> usize {
    let mut length = 1;
    while let Some(&byte) = text.get(length) {
        match byte {
            b'\n' => return length,
            b'\\' => length += 2,
            _ if byte == closer => return length + 1,
            _ => length += 1,
        }
    }
    text.len()
}

/// The name that stands first in each use of a macro for which `is_wanted` holds: the `f` of `M(f, 1)`.
pub fn first_arguments(text: &[u8], is_wanted: impl Fn(&str) -> bool) -> Vec<String> {
    let code = code(text);
    let uses = code.windows(3).filter(|tokens| tokens[1].is("(") && tokens[0].word().is_some_and(&is_wanted));
    uses.filter_map(|tokens| tokens[2].word().map(str::to_owned)).collect()
}

pub fn line_ends(text: &[u8]) -> usize {
    text.iter().filter(|&&byte| byte == b'\n').count()
}

/// Each `TEST(name)`, and each `void test_name(void)` of Unity's, with the number of lines before it.
pub fn tests(text: &[u8]) -> Vec<(String, usize)> {
    let code = code(text);
    let name = |tokens: &[Token]| {
        let word = |index: usize| tokens.get(index).and_then(Token::word);
        let has_body =
            |from: usize| tokens.iter().skip(from).find(|it| it.is("{") || it.is(";")).is_some_and(|it| it.is("{"));
        match word(0)? {
            "TEST" if tokens.get(1)?.is("(") => word(2).map(str::to_owned),
            "void" if tokens.get(2)?.is("(") && (tokens.get(3)?.is(")") || tokens.get(4)?.is(")")) && has_body(3) => {
                word(1)?.strip_prefix("test_").map(str::to_owned)
            }
            _ => None,
        }
    };
    // A definition of a macro is no test, and neither is a static helper.
    let starts = (0..code.len()).filter(|&index| index == 0 || !code[index - 1].is("static"));
    let is_definition = code.len() > 1 && code[0].is("#") && code[1].is("define");
    let found = starts.filter_map(|index| Some((name(&code[index..])?, line_ends(&text[..code[index].start]))));
    found.filter(|_| !is_definition).collect()
}

/// The names of the functions that `text` defines.
pub fn defined_functions(text: &[u8]) -> Vec<String> {
    let code = code(text);
    let (mut names, mut depth, mut candidate) = (Vec::new(), 0_usize, None);
    for pair in code.windows(2) {
        match pair[1].text {
            b"(" if depth == 0 => candidate = pair[0].word(),
            b"{" if depth == 0 && pair[0].is(")") => names.extend(candidate.take().map(str::to_owned)),
            _ => {}
        }
        match pair[1].text {
            b"(" | b"{" => depth += 1,
            b")" | b"}" => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    names
}

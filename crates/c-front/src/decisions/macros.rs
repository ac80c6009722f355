//! Puts a macro's arguments into a quotation from its body, so that `(v) > (l)` reads `speed > 80`.

use super::excerpt::{is_word, next_token};

/// A longer quotation is no clearer than the macro's own words.
const LONGEST: usize = 200;

/// Each parameter with its argument.
#[derive(Default)]
pub struct Bindings(Vec<(String, String)>);

fn tokens(text: &str) -> Vec<&str> {
    let (mut tokens, mut rest) = (Vec::new(), text);
    while !rest.is_empty() {
        let (token, after) = rest.split_at(rest.ceil_char_boundary(next_token(rest.as_bytes()).0));
        tokens.push(token);
        rest = after;
    }
    tokens
}

/// The name and the arguments of `NAME(a, b)`.
fn split_call(text: &str) -> Option<(&str, Vec<String>)> {
    let (name, rest) = text.split_once('(')?;
    let (mut arguments, mut depth) = (vec![String::new()], 0);
    for token in tokens(rest) {
        depth += i32::from(token == "(") - i32::from(token == ")");
        match token {
            _ if depth < 0 => return Some((name.trim(), arguments.iter().map(|it| it.trim().to_owned()).collect())),
            "," if depth == 0 => arguments.push(String::new()),
            _ => arguments.last_mut()?.push_str(token),
        }
    }
    None
}

/// Whether the text needs no parentheses anywhere.
fn is_primary(text: &str) -> bool {
    let (plain, mut depth) = (text.replace("->", "."), 0);
    tokens(&plain).into_iter().enumerate().all(|(index, token)| {
        depth += i32::from(matches!(token, "(" | "[")) - i32::from(matches!(token, ")" | "]"));
        (index, token) != (0, "(") && (depth > 0 || token.starts_with(|it| is_word(it) || ").]'\"".contains(it)))
    })
}

impl Bindings {
    /// For a use of the macro whose definition starts with `header`, as in `MAX(a, b)`.
    pub fn new(header: &str, used: &str) -> Self {
        match (split_call(header), split_call(used)) {
            (Some((name, params)), Some((used, arguments))) if name == used => {
                Self(params.into_iter().zip(arguments).collect())
            }
            _ => Self::default(),
        }
    }

    pub fn apply(&self, text: &str) -> String {
        let (tokens, mut applied, mut index) = (tokens(text), String::new(), 0);
        let argument = |name: &str| self.0.iter().find(|binding| binding.0 == name).map(|binding| binding.1.as_str());
        while let Some(&token) = tokens.get(index) {
            let is_call = applied.trim_end().ends_with(is_word);
            let bare = match tokens[index..] {
                ["(", name, ")", ..] if !is_call => argument(name).filter(|it| is_primary(it)),
                _ => None,
            };
            applied.push_str(bare.or_else(|| argument(token)).unwrap_or(token));
            index += if bare.is_some() { 3 } else { 1 };
        }
        if applied.len() > LONGEST { text.to_owned() } else { applied.replace(" ## ", "").replace("##", "") }
    }
}

/// The text without parentheses around the whole of it.
pub fn unwrapped(text: &str) -> &str {
    let inner = text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')).filter(|inner| {
        let mut depth = 0;
        tokens(inner).into_iter().all(|token| {
            depth += i32::from(token == "(") - i32::from(token == ")");
            depth >= 0
        })
    });
    inner.map_or(text, |inner| unwrapped(inner.trim()))
}

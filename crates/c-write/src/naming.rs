//! Words for a test's name and comment, from the source text of its goal.

const LONGEST_SLUG: usize = 44;

/// Each comparison with its word when it holds, and when it does not.
const COMPARISONS: [(&str, &str, &str); 6] = [
    ("==", "is", "is_not"),
    ("!=", "is_not", "is"),
    ("<=", "at_most", "above"),
    (">=", "at_least", "below"),
    ("<", "below", "at_least"),
    (">", "above", "at_most"),
];

fn is_word(char: char) -> bool {
    char.is_ascii_alphanumeric() || char == '_'
}

pub(crate) fn tokens(text: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    let mut rest = text.trim_start();
    while let Some(first) = rest.chars().next() {
        let pair = ["->", "==", "!=", "<=", ">=", "<<", ">>", "&&", "||", "++", "--"]
            .iter()
            .any(|pair| rest.starts_with(pair));
        let length = match first {
            '\'' | '"' => {
                let mut is_escaped = false;
                let closes = |char| {
                    !std::mem::replace(&mut is_escaped, false)
                        && (char == first || {
                            is_escaped = char == '\\';
                            false
                        })
                };
                rest[1..].find(closes).map_or(rest.len(), |end| end + 2)
            }
            _ if is_word(first) => {
                rest.find(|char| !(is_word(char) || (char == '.' && first.is_ascii_digit()))).unwrap_or(rest.len())
            }
            _ => first.len_utf8() + usize::from(pair),
        };
        tokens.push(&rest[..length]);
        rest = rest[length..].trim_start();
    }
    tokens
}

/// The tokens at the outermost level, with their places.
fn outermost<'t>(tokens: &[&'t str]) -> Vec<(usize, &'t str)> {
    let mut depth = 0;
    let is_outer = |&(_, token): &(usize, &str)| {
        depth += i32::from(matches!(token, "(" | "[")) - i32::from(matches!(token, ")" | "]"));
        depth == 0
    };
    tokens.iter().copied().enumerate().filter(is_outer).collect()
}

fn char_name(literal: &str) -> String {
    const NAMES: [(&str, &str); 22] = [
        (" ", "space"),
        ("\\n", "newline"),
        ("\\r", "cr"),
        ("\\t", "tab"),
        ("\\0", "nul"),
        ("\\\\", "backslash"),
        ("/", "slash"),
        ("\"", "quote"),
        ("\\\"", "quote"),
        ("\\'", "apostrophe"),
        (".", "dot"),
        (",", "comma"),
        (":", "colon"),
        ("-", "minus"),
        ("+", "plus"),
        ("*", "star"),
        ("#", "hash"),
        ("%", "percent"),
        ("[", "open_bracket"),
        ("]", "close_bracket"),
        ("{", "open_brace"),
        ("}", "close_brace"),
    ];
    let inner = literal.get(1..literal.len() - 1).unwrap_or("");
    match NAMES.iter().find(|name| name.0 == inner) {
        Some(name) => name.1.to_owned(),
        None if inner.contains(is_word) => inner.to_owned(),
        None => format!("char_{}", inner.bytes().next().unwrap_or(0)),
    }
}

/// The names in an expression, without the structs that lead to a member and without the arguments of functions.
fn words(tokens: &[&str]) -> Vec<String> {
    let (mut words, mut skipped_depth) = (Vec::new(), 0);
    for (index, &token) in tokens.iter().enumerate() {
        let (before, after) = (index.checked_sub(1).map(|it| tokens[it]), tokens.get(index + 1).copied());
        let opens_call = token == "("
            && before
                .is_some_and(|name| name.contains(|char: char| char.is_ascii_lowercase()) && name.starts_with(is_word));
        skipped_depth +=
            i32::from(opens_call || (skipped_depth > 0 && token == "(")) - i32::from(skipped_depth > 0 && token == ")");
        let is_type = token.ends_with("_t")
            || ["int", "unsigned", "char", "long", "short", "const", "struct", "void"].contains(&token);
        words.extend(match token.chars().next() {
            Some('"') => Some(token.to_owned()),
            _ if skipped_depth > 0 || is_type || matches!(after, Some("->" | ".")) => None,
            Some('\'') => Some(char_name(token)),
            Some('-') if token == "-" => Some("minus".to_owned()),
            Some('+') if token == "+" => Some("plus".to_owned()),
            Some(first) if is_word(first) => Some(token.to_owned()),
            _ => None,
        });
    }
    words
}

fn phrase(tokens: &[&str], holds: bool) -> Vec<String> {
    let outer = outermost(tokens);
    let comparison =
        outer.iter().find_map(|&(index, token)| Some((index, COMPARISONS.iter().find(|it| it.0 == token)?)));
    match (tokens, comparison) {
        (["(", inner @ .., ")"], _) if outer.len() == 1 => phrase(inner, holds),
        (["__builtin_expect", "(", inner @ .., ",", _, ")"], _) if outer.len() == 2 => phrase(inner, holds),
        (_, Some((index, comparison))) => {
            let verb = if holds { comparison.1 } else { comparison.2 };
            let (mut left, right) = (words(&tokens[..index]), words(&tokens[index + 1..]));
            left.drain(..left.len().saturating_sub(3));
            [left, vec![verb.to_owned()], right].concat()
        }
        (["!", inner @ ..], _) => phrase(inner, !holds),
        _ if holds => words(tokens),
        _ => [vec!["not".to_owned()], words(tokens)].concat(),
    }
}

/// Part of an identifier that says that a condition holds or does not: `duty_at_least_1000`.
pub fn slug(text: &str, holds: bool) -> String {
    let joined = phrase(&tokens(text), holds).join("_").to_ascii_lowercase();
    let mut slug = String::new();
    for word in joined.split(|char: char| !char.is_ascii_alphanumeric()).filter(|word| !word.is_empty()) {
        if !slug.is_empty() && slug.len() + word.len() >= LONGEST_SLUG {
            break;
        }
        slug.extend([if slug.is_empty() { "" } else { "_" }, word]);
    }
    slug
}

/// Source text, shortened and made harmless for a C comment.
pub fn comment_text(text: &str) -> String {
    let plain: String = text.chars().map(|char| if char.is_control() { ' ' } else { char }).collect();
    let short = if plain.chars().count() > 90 { plain.chars().take(87).chain("...".chars()).collect() } else { plain };
    short.replace("*/", "* /").replace("/*", "/ *").replace("??", "? ?")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slugs_say_what_holds() {
        for (text, holds, expected) in [
            ("heater->duty < 1000", false, "duty_at_least_1000"),
            ("(p == NULL)", true, "p_is_null"),
            ("!work->pending", true, "not_pending"),
            ("!(a.b > -1)", false, "b_above_minus_1"),
            ("strcmp(line, \"go on\") == 0", true, "strcmp_go_on_is_0"),
            ("c != '\\n'", false, "c_is_newline"),
            ("(size_t)n >= sizeof(buf)", true, "n_at_least_sizeof"),
            ("'", true, "char_0"),
        ] {
            assert_eq!(slug(text, holds), expected, "{text}");
        }
    }

    #[test]
    fn comments_cannot_be_closed() {
        assert_eq!(comment_text("a */ b /* c\n??/"), "a * / b / * c ? ?/");
    }
}

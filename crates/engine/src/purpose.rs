//! Says what a test for boundaries and mutants is for.

use vouchsafe_c_write::{comment_text, slug};
use vouchsafe_evidence::{MutantKind, Side};

const MOST_LINES: usize = 3;
const LONGEST_QUOTE: usize = 70;

/// A boundary or a mutant, with the code that it is in.
pub(crate) struct Aimed<'a> {
    pub line: u32,
    pub text: &'a str,
    pub in_macro: Option<&'a String>,
    pub aim: Aiming<'a>,
}

#[derive(Clone, Copy)]
pub(crate) enum Aiming<'a> {
    Boundary(Side),
    StatedEnd(Side),
    Mutant { kind: MutantKind, original: &'a str, replacement: &'a str },
}

fn quoted(text: &str) -> String {
    let text = Vec::from_iter(text.split_whitespace()).join(" ");
    comment_text(
        &text.char_indices().nth(LONGEST_QUOTE).map_or(text.clone(), |(end, _)| format!("{}...", &text[..end])),
    )
}

/// The end of its name, and the lines of its comment. `probes` is not empty.
pub(crate) fn of(file: &str, mut probes: Vec<Aimed>) -> (String, Vec<String>) {
    probes.sort_by_key(|probe| matches!(probe.aim, Aiming::Mutant { .. }));
    let line = |probe: &Aimed| {
        let within = probe.in_macro.map_or(String::new(), |name| format!("in {name} "));
        let claim = match probe.aim {
            Aiming::StatedEnd(_) => "is at the end of its stated range".to_owned(),
            Aiming::Boundary(side) => side.words().to_owned(),
            Aiming::Mutant { original: "!", replacement: "", .. } => "must not lose its !".to_owned(),
            Aiming::Mutant { replacement: "", .. } => "must not be left out".to_owned(),
            Aiming::Mutant { original, replacement, .. } if original == probe.text => {
                format!("must not be {}", quoted(replacement))
            }
            Aiming::Mutant { original, replacement, .. } => {
                format!("must not have {} for its {}", quoted(replacement), quoted(original))
            }
        };
        format!("{}:{}  {}  {within}{claim}", comment_text(file), probe.line, quoted(probe.text))
    };
    let mut lines: Vec<String> = probes.iter().map(line).collect();
    lines.dedup();
    lines.truncate(MOST_LINES);

    let text = probes[0].text;
    let compared = |word: &str| {
        let (left, right) =
            [" <= ", " >= ", " < ", " > ", "<=", ">=", "<", ">"].iter().find_map(|it| text.split_once(it))?;
        Some(format!("{}_{word}_{}", slug(left, true), slug(right, true)))
    };
    let name = match probes[0].aim {
        Aiming::Boundary(side) | Aiming::StatedEnd(side) => compared(["just_below", "at", "just_above"][side as usize]),
        Aiming::Mutant { kind: MutantKind::DroppedCall, .. } => Some(format!("calls_{}", slug(text, true))),
        Aiming::Mutant { kind: MutantKind::DroppedStatement, .. } => {
            Some(format!("sets_{}", slug(text.split('=').next().unwrap_or(text), true)))
        }
        _ => Some(format!("pins_{}", slug(text, true))),
    };
    let name = name.unwrap_or("boundary".to_owned());
    (Vec::from_iter(name.split('_').filter(|word| !word.is_empty()).take(9)).join("_"), lines)
}

//! Says what a test for boundaries and mutants is for.

use vouchsafe_c_front::{Aim, Probe};
use vouchsafe_c_write::{comment_text, slug};
use vouchsafe_evidence::{MutantKind, Side};

const MOST_LINES: usize = 3;
const LONGEST_QUOTE: usize = 70;

fn quoted(text: &str) -> String {
    let text = Vec::from_iter(text.split_whitespace()).join(" ");
    comment_text(
        &text.char_indices().nth(LONGEST_QUOTE).map_or(text.clone(), |(end, _)| format!("{}...", &text[..end])),
    )
}

/// The end of its name, and the lines of its comment. `probes` is not empty.
pub(super) fn of(file: &str, probes: &[&Probe]) -> (String, Vec<String>) {
    let mut probes = probes.to_vec();
    probes.sort_by_key(|probe| matches!(probe.aim, Aim::Mutant(_)));
    let line = |probe: &&Probe| {
        let within = probe.in_macro.as_ref().map_or(String::new(), |name| format!("in {name} "));
        let claim = match &probe.aim {
            Aim::Boundary { is_stated: true, .. } => "is at the end of its stated range".to_owned(),
            Aim::Boundary { side, .. } => side.words().to_owned(),
            Aim::Mutant(change) if change.replacement.is_empty() => "must not be left out".to_owned(),
            Aim::Mutant(change) if change.original == probe.text => {
                format!("must not be {}", quoted(&change.replacement))
            }
            Aim::Mutant(change) => {
                format!("must not have {} for its {}", quoted(&change.replacement), quoted(&change.original))
            }
            Aim::Line => String::new(),
        };
        format!("{}:{}  {}  {within}{claim}", comment_text(file), probe.line, quoted(&probe.text))
    };
    let mut lines: Vec<String> = probes.iter().map(line).collect();
    lines.dedup();
    lines.truncate(MOST_LINES);

    let text = &probes[0].text;
    let compared = |word: &str| {
        let (left, right) =
            [" <= ", " >= ", " < ", " > ", "<=", ">=", "<", ">"].iter().find_map(|it| text.split_once(it))?;
        Some(format!("{}_{word}_{}", slug(left, true), slug(right, true)))
    };
    let name = match &probes[0].aim {
        Aim::Boundary { side: Side::Below, .. } => compared("just_below"),
        Aim::Boundary { side: Side::At, .. } => compared("at"),
        Aim::Boundary { side: Side::Above, .. } => compared("just_above"),
        Aim::Mutant(change) if change.kind == MutantKind::DroppedCall => Some(format!("calls_{}", slug(text, true))),
        Aim::Mutant(change) if change.kind == MutantKind::DroppedStatement => {
            Some(format!("sets_{}", slug(text.split('=').next().unwrap_or(text), true)))
        }
        _ => Some(format!("pins_{}", slug(text, true))),
    };
    let name = name.unwrap_or("boundary".to_owned());
    (Vec::from_iter(name.split('_').filter(|word| !word.is_empty()).take(9)).join("_"), lines)
}

//! Writes a regular expression as C. It is all comparisons and jumps, because a search follows branches, not tables.

use std::fmt::Write;
use std::ops::RangeInclusive;

use regex_automata::dfa::{Automaton, StartKind, dense};
use regex_automata::nfa::thompson;
use regex_automata::util::{start, syntax};
use regex_automata::{Anchored, MatchKind};
use regex_syntax::hir::{Hir, Look};

const MAX_STATES: usize = 256;
/// For each stage of building the automaton, so that a hopeless one fails quickly.
const MAX_BYTES: usize = 1 << 20;

struct State {
    is_final: bool,
    /// Each range of bytes with the index of the state that it leads to.
    ways: Vec<(RangeInclusive<u8>, usize)>,
}

/// Statements that return whether the string at `pointer` matches as a whole. The error continues a sentence about
/// the pattern.
pub fn matcher(pointer: &str, pattern: &str) -> Result<String, String> {
    let mut code = format!(
        "const unsigned char *vs_next = (const unsigned char *){pointer};\nunsigned char vs_byte;\nif (!vs_next) return 0;\n"
    );
    for (index, State { is_final, ways }) in states(pattern)?.iter().enumerate() {
        _ = writeln!(code, "vs_state_{index}: vs_byte = *vs_next++;");
        if *is_final {
            code += "if (vs_byte == 0) return 1;\n";
        }
        for (bytes, target) in ways {
            let test = match (bytes.start(), bytes.end()) {
                (low, high) if low == high => format!("vs_byte == {low}"),
                (low, &u8::MAX) => format!("vs_byte >= {low}"),
                (low, high) => format!("vs_byte >= {low} && vs_byte <= {high}"),
            };
            _ = writeln!(code, "if ({test}) goto vs_state_{target};");
        }
        code += "return 0;\n";
    }
    Ok(code)
}

fn too_large() -> String {
    format!("is too large: its automaton may have at most {MAX_STATES} states")
}

fn automaton(pattern: &str) -> Result<dense::DFA<Vec<u32>>, String> {
    let parsed = syntax::parse_with(pattern, &syntax::Config::new().unicode(false).utf8(false))
        .map_err(|error| format!("is no regular expression over bytes:\n{error}"))?;
    let limited = thompson::Config::new().utf8(false).nfa_size_limit(Some(MAX_BYTES));
    let nfa = thompson::Compiler::new()
        .configure(limited.which_captures(thompson::WhichCaptures::None))
        .build_from_hir(&Hir::concat(vec![parsed, Hir::look(Look::End)]))
        .map_err(|_| too_large())?;
    let whole = dense::Config::new().match_kind(MatchKind::All).start_kind(StartKind::Anchored).minimize(true);
    dense::Builder::new()
        .configure(whole.dfa_size_limit(Some(MAX_BYTES / 8)).determinize_size_limit(Some(MAX_BYTES)))
        .build_from_nfa(&nfa)
        .map_err(|_| too_large())
}

/// The first is the start.
fn states(pattern: &str) -> Result<Vec<State>, String> {
    let dfa = automaton(pattern)?;
    let start = dfa.start_state(&start::Config::new().anchored(Anchored::Yes)).map_err(|error| error.to_string())?;
    let (mut found, mut states) = (vec![start], Vec::new());
    while let Some(&id) = found.get(states.len()) {
        let mut ways: Vec<(RangeInclusive<u8>, usize)> = Vec::new();
        for (byte, next) in (1..=u8::MAX).map(|byte| (byte, dfa.next_state(id, byte))) {
            if dfa.is_dead_state(next) {
                continue;
            }
            let target = found.iter().position(|&known| known == next).unwrap_or_else(|| {
                found.push(next);
                found.len() - 1
            });
            let joined = ways.pop_if(|(bytes, to)| *to == target && *bytes.end() == byte - 1);
            ways.push((joined.map_or(byte, |(bytes, _)| *bytes.start())..=byte, target));
        }
        if found.len() > MAX_STATES {
            return Err(too_large());
        }
        states.push(State { is_final: dfa.is_match_state(dfa.next_eoi_state(id)), ways });
    }
    if states.iter().any(|state| state.is_final) { Ok(states) } else { Err("matches no C string".into()) }
}

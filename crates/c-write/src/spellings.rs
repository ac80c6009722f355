//! Spells an input the way that the condition which tests it does: `0xB7`, `'%'`, `STATE_IDLE`.

use rustc_hash::FxHashMap;
use vouchsafe_exec::Machine;

use vouchsafe_solve::Var;

use crate::literal::Literals;
use crate::naming::tokens;

const MOST_EVENTS: usize = 400;
/// A condition that reads more terms than these says little about any one input.
const MOST_TERMS: usize = 24;

/// For each input, the texts of the conditions and `case` labels that it decided.
pub(crate) struct Spellings<'p>(FxHashMap<Var, Vec<&'p str>>);

impl<'p> Spellings<'p> {
    pub fn new(machine: &Machine<'p>) -> Self {
        let (trace, decisions) = (machine.trace(), &machine.program.decisions);
        let mut texts: FxHashMap<Var, Vec<&str>> = FxHashMap::default();
        for event in trace.events.iter().take(MOST_EVENTS) {
            let Some(&mark) = machine.marks_of(event.taken).first() else { continue };
            let source = decisions.source_of(mark);
            for (var, _) in trace.graph.inputs_of(event.value, MOST_TERMS) {
                texts.entry(var).or_default().push(&source.text);
            }
        }
        Self(texts)
    }

    /// A name, a character or a hexadecimal number with this value, from a condition that the input decided.
    pub fn find(&self, literals: &Literals, var: Var, value: i128) -> Option<&'p str> {
        let value_of = |token: &str| match token.as_bytes() {
            [b'\'', char, b'\''] if char.is_ascii() => Some(i128::from(*char)),
            b"'\\n'" => Some(10),
            b"'\\r'" => Some(13),
            b"'\\t'" => Some(9),
            [b'\'', b'\\', char @ (b'\\' | b'\'' | b'"'), b'\''] => Some(i128::from(*char)),
            [b'0', b'x' | b'X', ..] => i128::from_str_radix(token[2..].trim_end_matches(['u', 'U', 'l', 'L']), 16).ok(),
            _ => literals.value_of(token),
        };
        self.0.get(&var)?.iter().flat_map(|text| tokens(text)).find(|token| value_of(token) == Some(value))
    }
}

//! Writes the text from which a wanted length or number is read.
//!
//! Only the characters that the run read can be set, so a longer text takes one run for each character.

use super::{Inverter, Want};
use crate::{Reading, Term, signed};

impl Inverter<'_> {
    pub(super) fn text(&mut self, reading: Reading, term: &Term, word: u64) -> bool {
        let chars = self.graph.list(term);
        let Some((&terminator, read)) = chars.split_last() else { return false };
        let number = signed(word, term.bits);
        let sign = if number < 0 { "-" } else { "" };
        let digits = match reading {
            Reading::Length => {
                return match read.get(word as usize) {
                    Some(&char) => self.want(char, Want::exactly(0)),
                    None => {
                        word < 1024 && self.want(terminator, Want::exactly(u64::from(b'a') + read.len() as u64 % 26))
                    }
                };
            }
            Reading::Overflow if word == 1 => "9".repeat(24),
            Reading::Overflow => "1".to_owned(),
            Reading::Integer { radix: 16 } => format!("{sign}{:x}", number.unsigned_abs()),
            Reading::Integer { radix: 8 } => format!("{sign}{:o}", number.unsigned_abs()),
            Reading::Integer { .. } => number.to_string(),
            Reading::Real => match f64::from_bits(word) {
                real if real.is_infinite() => format!("{}e999", real.signum()),
                real if real.fract() == 0.0 && real.abs() < 1e9 => real.to_string(),
                // Few digits are soon written; the rounding is away from zero or exact, as a limit needs.
                real if self.rng.bool() => format!("{:.0e}", real * 2.0),
                real => format!("{real:e}"),
            },
        };
        // Leading zeros keep what follows the number in its place.
        let width = if terminator.word != 0 && sign.is_empty() && self.rng.bool() { read.len() } else { 0 };
        let text = format!("{digits:0>width$}");
        let end = if terminator.word as u8 == b'.' || (terminator.word as u8).is_ascii_alphanumeric() {
            0
        } else {
            terminator.word
        };
        let wanted = text.bytes().map(u64::from).chain([end]);
        chars.iter().zip(wanted).all(|(&char, byte)| self.want(char, Want::exactly(byte)))
    }
}

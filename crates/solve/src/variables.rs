//! What solving needs to know about a subject's inputs.

use fastrand::Rng;

use crate::Var;

#[derive(Clone, Copy, Debug)]
pub enum Domain<'a> {
    /// Any word with no bit outside `allowed`. `named` are its enumerators, if any.
    Bits {
        allowed: u64,
        is_signed: bool,
        named: &'a [u64],
    },
    Float {
        bits: u8,
    },
    Count {
        most: u64,
    },
    OneOf(&'a [u64]),
    /// Null, or an address that the subject admits.
    Pointer,
    /// A word that stands for a string.
    String,
}

pub trait Variables {
    fn domain(&self, var: Var) -> Domain<'_>;

    /// Whether a pointer input may hold this word.
    fn admits_pointer(&self, _: Var, _word: u64) -> bool {
        false
    }

    /// The address of the object that belongs to this pointer input alone.
    fn own_object(&self, _: Var) -> u64 {
        0
    }

    /// The bytes of the constant table that starts at this address.
    fn table(&self, _address: u64) -> &[u8] {
        &[]
    }

    /// The word that stands for a string, if an input may be that string.
    fn word_for_string(&self, _: &[u8]) -> Option<u64> {
        None
    }

    /// Another word for an input that is a string.
    fn other_string(&self, _: Var, _word: u64, _: &mut Rng) -> Option<u64> {
        None
    }

    fn admits(&self, var: Var, word: u64) -> bool {
        match self.domain(var) {
            Domain::Bits { allowed, .. } => word & !allowed == 0,
            Domain::Float { .. } | Domain::String => true,
            Domain::Count { most } => word <= most,
            Domain::OneOf(words) => words.contains(&word),
            Domain::Pointer => self.admits_pointer(var, word),
        }
    }

    /// Another word, for an input that arithmetic would not find one for.
    fn other_than(&self, var: Var, word: u64, rng: &mut Rng) -> Option<u64> {
        match self.domain(var) {
            Domain::Pointer if word == self.own_object(var) => Some(0),
            Domain::Pointer if word == 0 || rng.bool() => Some(self.own_object(var)),
            Domain::OneOf(words) | Domain::Bits { named: words, .. } => {
                rng.choice(words).copied().filter(|&other| other != word)
            }
            Domain::String => self.other_string(var, word, rng),
            _ => None,
        }
    }
}

//! Digests of typed fields, and draws from a seed.

use std::collections::HashSet;
use std::fmt;

use hmac::{Hmac, Mac};
use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

/// In JSON, hexadecimal.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Digest(#[serde(with = "hex")] pub [u8; 32]);

/// SHA-256 over a tag and some fields, each after its length.
pub struct Tagged(Sha256);

impl Digest {
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self(Sha256::digest(bytes).into())
    }

    pub fn random() -> Self {
        let mut bytes = [0; 32];
        getrandom::fill(&mut bytes).expect("Linux has randomness");
        Self(bytes)
    }

    /// One of many that this secret gives, and that show nothing of it or of each other.
    pub fn salt(&self, number: u64) -> Self {
        let keyed = Hmac::<Sha256>::new_from_slice(&self.0).expect("a key may have any length");
        Self(keyed.chain_update(number.to_be_bytes()).finalize().into_bytes().into())
    }
}

impl AsRef<[u8]> for Digest {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&hex::encode(self.0))
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Tagged {
    pub fn new(tag: &str) -> Self {
        Self(Sha256::new()).bytes(["vouchsafe/v1/", tag].concat())
    }

    pub fn bytes(self, field: impl AsRef<[u8]>) -> Self {
        Self(self.0.chain_update((field.as_ref().len() as u64).to_be_bytes()).chain_update(field))
    }

    pub fn number(self, field: u64) -> Self {
        self.bytes(field.to_be_bytes())
    }

    pub fn digest(self) -> Digest {
        Digest(self.0.finalize().into())
    }
}

/// `count` different numbers below `among`, or all of them if there are fewer. Each is as likely as any other.
pub fn draw(seed: Digest, label: &str, among: u64, count: u64) -> Vec<u64> {
    let word = |counter| {
        u64::from_be_bytes(Tagged::new("draw").bytes(seed).bytes(label).number(counter).digest().0.as_chunks().0[0])
    };
    let (fair, mut seen) = ((1u128 << 64) - (1u128 << 64) % u128::from(among.max(1)), HashSet::new());
    (0..)
        .map(word)
        .filter(|&it| u128::from(it) < fair)
        .map(|it| it % among)
        .filter(|&it| seen.insert(it))
        .take(count.min(among) as usize)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn draws_have_their_known_answers() {
        assert_eq!(draw(Digest::default(), "points", 1000, 5), [483, 405, 979, 422, 625]);
        assert_eq!(draw(Digest::default(), "points", 5, 9), [3, 0, 4, 2, 1]);
        assert_eq!(draw(Digest::default(), "points", 0, 9).len(), 0);
    }
}

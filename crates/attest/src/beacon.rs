//! drand's quicknet: a number every three seconds that nobody knows in advance. It is checked offline.

use drand_verify::{G2PubkeyRfc, Pubkey};
use serde::{Deserialize, Serialize};

use crate::{Digest, Rejection, require};

pub const CHAIN: &str = "52db9ba70e0cc0f6eaf7803dd07447a1f5477735fd3f661792ba94600c84e971";
const KEY: &str = "83cf0f2896adee7eb8b5f01fcad3912212c437e0073e911fb90022d3e760183c8c4b450b6a0a6c3ac6a5776a2d1064510d1fec758c921cc22b0e17e63aaf4bcb5ed66304de9cf809bd274ca73bab4af5a6e9c76a4bc09e76eae8991ef5ece45a";
const GENESIS: u64 = 1_692_803_367;
const PERIOD: u64 = 3;
/// How many seconds before a round a witness must have seen what depends on it.
pub const LEAD: u64 = 600;

/// As drand's servers give it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Round {
    pub round: u64,
    #[serde(with = "hex")]
    pub signature: Vec<u8>,
}

/// In seconds since 1970.
pub fn time_of(round: u64) -> u64 {
    round.saturating_sub(1).saturating_mul(PERIOD).saturating_add(GENESIS)
}

pub fn first_round_after(time: u64) -> u64 {
    time.saturating_sub(GENESIS) / PERIOD + 2
}

pub fn address_of(round: u64) -> String {
    format!("https://api.drand.sh/{CHAIN}/public/{round}")
}

impl Round {
    pub fn randomness(&self) -> Result<Digest, Rejection> {
        let key = G2PubkeyRfc::from_variable(&hex::decode(KEY).expect("it is hexadecimal")).expect("it is a key");
        require!(
            key.verify(self.round, b"", &self.signature).unwrap_or(false),
            "beacon-forged",
            "that is not the signature of round {} of the beacon",
            self.round
        );
        Ok(Digest::of(&self.signature))
    }
}

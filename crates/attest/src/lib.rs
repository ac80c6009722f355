//! What lets a stranger check a claim: hashes, trees, draws, bounds, signatures, logs and a beacon. Nothing here knows of coverage.

pub mod beacon;
pub mod bound;
mod envelope;
mod hash;
mod json;
mod keys;
pub mod log;
pub mod note;
pub mod tree;

pub use envelope::{Envelope, Predicate, Statement, Subject};
pub use hash::{Digest, Tagged, draw};
pub use json::strict_json;
pub use keys::{PrivateKey, PublicKey};

/// Why a claim is not accepted. Each kind of cheat has its own code.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message} [{code}]")]
pub struct Rejection {
    pub code: &'static str,
    pub message: String,
}

pub fn reject<T>(code: &'static str, message: impl ToString) -> Result<T, Rejection> {
    Err(Rejection { code, message: message.to_string() })
}

/// Rejects unless a condition holds.
#[macro_export]
macro_rules! require {
    ($condition:expr, $code:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds { return Err($crate::Rejection { code: $code, message: format!($($message)+) }.into()); }
    };
}

//! The customer's side. Keys come from the customer, never from a certificate.

mod policy;
mod randomness;
mod records;
mod replay;
mod verify;

pub use policy::Policy;
pub use records::Records;
pub use replay::write_disclosed;
pub use verify::{Verifier, signed_verdict};

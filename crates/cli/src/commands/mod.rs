//! What each command does with its arguments, and what it prints.

mod cert;
mod cover;
mod ctrl;
mod evidence;
mod generate;
mod life;
mod model;
mod mutate;
mod review;

pub use cert::{Cert, cert};
pub use cover::cover;
pub use ctrl::ctrl;
pub use evidence::{explain, report};
pub use generate::{generate, init};
pub use life::{check, update};
pub use model::{Model, model};
pub use mutate::mutate;
pub use review::{approve, scaffold};

//! Runs tests that are data against shipped files, in a jail, and sees which code they reach.

mod arming;
mod bench;
mod clock;
mod driver;
mod emulator;
mod product;
mod ptrace;
mod record;
mod rules;
mod tracer;

pub use bench::{Bench, Reached, require_expected};
pub use product::{Mark, Product, Shipped};
pub use record::{Recording, record};
pub use rules::check_case;

/// Why a test does not count. Each kind has its own code.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Objection {
    pub code: &'static str,
    pub message: String,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Test(#[from] Objection),
    #[error("cannot run a test: {0}")]
    Io(#[from] std::io::Error),
}

fn object<T, E: From<Objection>>(code: &'static str, message: impl ToString) -> Result<T, E> {
    Err(Objection { code, message: message.to_string() }.into())
}

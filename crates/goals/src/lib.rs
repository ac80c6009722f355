//! What runs show, and which goals a search has yet to meet. It knows a source only by its decisions.

mod fact;
mod ledger;

pub use fact::{Fact, Reliance};
pub use ledger::{Ledger, Witness};
use vouchsafe_search::{Input, Subject, Trace};

/// A subject whose runs can become tests.
pub trait Showing: Subject {
    fn ledger(&self) -> &Ledger<'_>;

    /// All that the run just made showed, in any order. `trace` is that run's.
    fn facts(&self, trace: &Trace) -> impl Iterator<Item = Fact>;

    /// That of the run just made.
    fn reliance(&self) -> Reliance;

    /// Gives a shrunk input the values that make its test stronger, as long as `shows` holds.
    fn polish(&mut self, input: Input, shows: impl Fn(&Self, &Trace) -> bool) -> Input;
}

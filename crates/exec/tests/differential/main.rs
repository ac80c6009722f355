//! Runs seeded random C in the interpreter and natively, and requires the same outcome.
//!
//! `VOUCHSAFE_TEST_SEED` chooses other cases, and `VOUCHSAFE_TEST_SCALE` multiplies their number.

mod expressions;
mod formats;
mod harness;
mod known_gaps;
mod library;
mod programs;
mod samples;

use std::ops::Range;

/// The seeds for a test that by default has `count` of them.
fn seeds(count: u64) -> Range<u64> {
    let setting = |name, default: u64| std::env::var(name).map_or(default, |text| text.parse().expect(name));
    let first = setting("VOUCHSAFE_TEST_SEED", 0);
    first..first + count * setting("VOUCHSAFE_TEST_SCALE", 1)
}

fn pick<T: Copy>(rng: &mut fastrand::Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

/// One of the words of a list.
fn pick_word<'a>(rng: &mut fastrand::Rng, list: &'a str) -> &'a str {
    pick(rng, &Vec::from_iter(list.split_whitespace()))
}

//! Gives a few inputs values other than zero, because with zeros wrong arithmetic looks like right arithmetic.

use vouchsafe_solve::{Domain, Var, from_float};

use crate::{Input, Patience, Subject, Trace};

/// Different, so that a swap shows; small, so that a reader can do the sums.
const VALUES: [u64; 4] = [3, 5, 7, 11];
const MOST_TRIES: usize = 8;
/// What one more value may add to a test's size. More means that a loop or a buffer grew.
const MOST_GROWTH: u64 = 3;

/// Sets the first few of `idle` for which `shows` still holds.
pub fn enliven<S: Subject>(
    subject: &mut S,
    mut input: Input,
    idle: &[Var],
    shows: impl Fn(&S, &Trace) -> bool,
) -> Input {
    if idle.is_empty() {
        return input;
    }
    let (mut trace, mut values) = (Trace::default(), VALUES.into_iter().peekable());
    subject.run(&input, Patience::Long, &mut trace);
    let (mut size, work) = (subject.size(&trace), trace.work);
    for &var in idle.iter().take(MOST_TRIES) {
        let word = match (subject.domain(var), values.peek()) {
            (Domain::Bits { allowed: 255.., named: [], .. }, Some(&value)) => value,
            (Domain::Float { bits }, Some(&value)) => from_float(value as f64 / 2.0, bits),
            _ => continue,
        };
        let changed = input.with(&[(var, word)]);
        subject.run(&changed, if work < 5000 { Patience::Short } else { Patience::Long }, &mut trace);
        if shows(subject, &trace) && subject.size(&trace) <= size + MOST_GROWTH {
            (input, size) = (changed, subject.size(&trace));
            values.next();
        }
    }
    input
}

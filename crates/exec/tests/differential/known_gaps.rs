//! C on which the interpreter is known to part from a native run. The random programs avoid it.

use crate::harness::{Build, Tally};
use crate::library::case;

/// Each with what the interpreter makes of it.
const GAPS: [(&str, &str); 3] = [
    // Clang folds constants before the front end sees the operation.
    ("out.result = INT32_MAX + 1", "interpreted: 0xffffffff80000000"),
    // Clang computes these two in more than 64 bits.
    ("out.result = __builtin_add_overflow(a, (long)b, &a)", "wider than 64 bits"),
    ("struct __attribute__((packed)) { long x : 60, y : 10; } r = {a, b}; out.result = r.y", "wider than 64 bits"),
];

/// When this fails, let the random programs use what now works.
#[test]
fn known_gaps_are_still_open() {
    let mut tally = Tally::default();
    tally.compare(&GAPS.map(|(statements, _)| case("", statements, vec![[1; 10]])), Build::Sanitized, &[]);
    assert_eq!(tally.disagreements.len(), GAPS.len(), "{tally:#?}");
    for (disagreement, (_, expected)) in tally.disagreements.iter().zip(GAPS) {
        assert!(disagreement.contains(expected), "{disagreement}");
    }
}

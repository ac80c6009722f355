//! The MC/DC pair rule against its definition, on every pair of evaluations of four conditions.

use vouchsafe_evidence::Vector;

/// Both ends of each half of the word that holds them.
const CONDITIONS: [u8; 4] = [0, 63, 64, 127];

/// Each condition's value, or `None` if it was not evaluated; and the outcome.
type Evaluation = ([Option<bool>; 4], bool);

fn evaluations() -> impl Iterator<Item = Evaluation> {
    let values = |code: usize| [1, 3, 9, 27].map(|digit| [None, Some(false), Some(true)][code / digit % 3]);
    (0..81).flat_map(move |code| [(values(code), false), (values(code), true)])
}

fn vector((values, outcome): Evaluation) -> Vector {
    let bits =
        |counts: fn(Option<bool>) -> bool| (0..4).map(|it| u128::from(counts(values[it])) << CONDITIONS[it]).sum();
    Vector { evaluated: bits(|value| value.is_some()), values: bits(|value| value == Some(true)), outcome }
}

/// The condition and the outcome change, and every other condition is the same or goes unevaluated in one of the two.
fn shows(one: Evaluation, other: Evaluation, condition: usize) -> bool {
    let changes = |it: usize| matches!((one.0[it], other.0[it]), (Some(a), Some(b)) if a != b);
    one.1 != other.1 && (0..4).all(|it| changes(it) == (it == condition))
}

#[test]
fn a_pair_shows_exactly_the_condition_that_decides_alone() {
    let mut pairs = 0;
    for (one, other) in evaluations().flat_map(|one| evaluations().map(move |other| (one, other))) {
        let expected = (0..4).find(|&it| shows(one, other, it)).map(|it| CONDITIONS[it]);
        assert_eq!(vector(one).shows_with(&vector(other)), expected, "{one:?} {other:?}");
        pairs += usize::from(expected.is_some());
    }
    // A condition, its direction, the outcome's, and 7 of the 9 combinations for each of the other three.
    assert_eq!(pairs, 4 * 2 * 2 * 7 * 7 * 7);
}

#[test]
fn values_are_read_back() {
    for evaluation in evaluations() {
        let (values, vector) = (evaluation.0, vector(evaluation));
        assert_eq!(CONDITIONS.map(|it| vector.value(it)), values.map(|value| value == Some(true)));
        assert_eq!(vector.last_value(), values.into_iter().flatten().last() == Some(true), "{values:?}");
    }
}

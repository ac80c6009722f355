//! The masking rule against its definition, on random trees of conditions.

use vouchsafe_evidence::{Criterion, Logic, Next, Vector};

#[derive(Clone, Debug)]
enum Tree {
    Condition(u8),
    Not(Box<Tree>),
    /// `&&` if a false operand decides it, and `||` if a true one does.
    Operator {
        decided_by: bool,
        left: Box<Tree>,
        right: Box<Tree>,
    },
}

impl Tree {
    fn random(rng: &mut fastrand::Rng, first: u8, count: u8) -> Self {
        let tree = if count == 1 {
            Self::Condition(first)
        } else {
            let split = rng.u8(1..count);
            let (left, right) = (Self::random(rng, first, split), Self::random(rng, first + split, count - split));
            Self::Operator { decided_by: rng.bool(), left: left.into(), right: right.into() }
        };
        if rng.u8(..4) == 0 { Self::Not(tree.into()) } else { tree }
    }

    fn first(&self) -> u8 {
        match self {
            Self::Condition(index) => *index,
            Self::Not(inner) | Self::Operator { left: inner, .. } => inner.first(),
        }
    }

    /// Lists what follows each condition, given what follows the tree.
    fn wire(&self, exits: [Next; 2], next: &mut Vec<[Next; 2]>) {
        match self {
            Self::Condition(_) => next.push(exits),
            Self::Not(inner) => inner.wire([exits[1], exits[0]], next),
            Self::Operator { decided_by, left, right } => {
                let mut left_exits = exits;
                left_exits[usize::from(!decided_by)] = Next::Condition(right.first());
                left.wire(left_exits, next);
                right.wire(exits, next);
            }
        }
    }

    /// The tree's value, and the conditions that C evaluates for it.
    fn evaluate(&self, values: u128) -> (bool, u128) {
        match self {
            Self::Condition(index) => (values >> index & 1 == 1, 1 << index),
            Self::Not(inner) => {
                let (value, evaluated) = inner.evaluate(values);
                (!value, evaluated)
            }
            Self::Operator { decided_by, left, right } => {
                let (left, right) = (left.evaluate(values), right.evaluate(values));
                if left.0 == *decided_by { left } else { (right.0, left.1 | right.1) }
            }
        }
    }

    fn vector(&self, values: u128) -> Vector {
        let (outcome, evaluated) = self.evaluate(values);
        Vector { evaluated, values: values & evaluated, outcome }
    }
}

/// Each evaluation of the tree, with the conditions that have an effect in it: for some values of those that were
/// not evaluated, to flip the condition alone flips the outcome.
fn evaluations(tree: &Tree, count: u8) -> Vec<(Vector, u128)> {
    let mut effects = std::collections::BTreeMap::new();
    for values in 0..1 << count {
        let vector = tree.vector(values);
        let flipping = (0..count).map(|index| 1 << index).filter(|bit| tree.evaluate(values ^ bit).0 != vector.outcome);
        *effects.entry(vector).or_default() |= flipping.sum::<u128>();
    }
    effects.into_iter().collect()
}

#[test]
fn a_condition_has_an_effect_exactly_where_flipping_it_can_flip_the_outcome() {
    let (mut masked, mut only_by_masking) = (0, 0);
    for seed in 0..3000 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let count = rng.u8(1..=8);
        let (tree, mut next) = (Tree::random(&mut rng, 0, count), Vec::new());
        tree.wire([false, true].map(Next::Outcome), &mut next);
        let (logic, evaluations) = (Logic::new(&next), evaluations(&tree, count));
        for &(one, effective) in &evaluations {
            assert_eq!(logic.effective(&one), effective, "{tree:?} {one:?}");
            for index in (0..count).filter(|index| one.evaluated >> index & 1 == 1) {
                let is_masked = logic
                    .masks_of(index)
                    .any(|(other, value)| one.evaluated >> other & 1 == 1 && one.value(other) == value);
                assert_eq!(is_masked, effective >> index & 1 == 0, "{tree:?} {one:?} {index}");
                masked += usize::from(is_masked);
            }
            for &(other, also_effective) in &evaluations {
                let changed = if one.outcome == other.outcome { 0 } else { one.values ^ other.values };
                let (masking, in_both) =
                    (changed & effective & also_effective, changed & one.evaluated & other.evaluated);
                let unique = if in_both.count_ones() == 1 { in_both } else { 0 };
                assert_eq!(logic.shown(Criterion::Masking, &one, &other), masking, "{tree:?} {one:?} {other:?}");
                assert_eq!(logic.shown(Criterion::UniqueCause, &one, &other), unique, "{tree:?} {one:?} {other:?}");
                assert_eq!(unique & !masking, 0, "a unique-cause pair is a masking pair");
                only_by_masking += usize::from(masking != unique);
            }
        }
    }
    assert!(masked > 1000 && only_by_masking > 1000);
}

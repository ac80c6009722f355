//! The MC/DC pair rules. A condition that was not evaluated does not matter.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// One evaluation of a decision. Bit `n` stands for condition `n`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Vector {
    pub evaluated: u128,
    /// 0 where not evaluated.
    pub values: u128,
    pub outcome: bool,
}

impl Vector {
    /// The condition that these two evaluations show to decide alone, if there is one.
    pub fn shows_with(&self, other: &Self) -> Option<u8> {
        let differing = (self.values ^ other.values) & self.evaluated & other.evaluated;
        (self.outcome != other.outcome && differing.is_power_of_two()).then(|| differing.trailing_zeros() as u8)
    }

    pub fn value(&self, condition: u8) -> bool {
        self.values >> condition & 1 == 1
    }

    /// The value of the last condition evaluated, which llvm-cov takes for the outcome.
    pub fn last_value(&self) -> bool {
        self.evaluated != 0 && self.value(self.evaluated.ilog2() as u8)
    }
}

/// A form of MC/DC.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Criterion {
    /// No other condition that both evaluations look at may differ.
    #[default]
    #[serde(alias = "unique-cause")]
    UniqueCause,
    /// Others may differ, as long as the condition has an effect on the outcome in both.
    Masking,
}

/// What follows a condition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Next {
    Condition(u8),
    /// The decision's value. A `!` around the whole decision may or may not be applied.
    Outcome(bool),
}

/// One `&&` or `||`.
#[derive(Clone, Debug)]
struct Operator {
    /// The conditions of its left operand.
    left: u128,
    /// The values of conditions that end its right operand with the value which makes the left one irrelevant.
    overriding: Vec<(u8, bool)>,
}

/// The operators of one decision, rebuilt from the order in which it evaluates its conditions.
#[derive(Clone, Debug, Default)]
pub struct Logic {
    operators: Vec<Operator>,
    /// The conditions that a constant operand always overrides, as in `a && 0`.
    inert: u128,
}

impl Logic {
    /// `next` says what follows each condition when it is false, and true.
    pub fn new(next: &[[Next; 2]]) -> Self {
        let (next, inert) = without_inert(next);
        // Operands so far: the first condition, all conditions, and the two ways out.
        let (mut operands, mut operators): (Vec<(u8, u128, [Next; 2])>, _) = (Vec::new(), Vec::new());
        for (index, &exits) in (0..).zip(&next).filter(|&(index, _)| inert >> index & 1 == 0) {
            let mut right = (index, 1u128 << index, exits);
            while let Some((&left, earlier)) = operands.split_last() {
                let entry = Next::Condition(right.0);
                let is_only_way_in = left.2.contains(&entry) && !earlier.iter().any(|it| it.2.contains(&entry));
                let Some(&shared) = left.2.iter().find(|exit| is_only_way_in && right.2.contains(exit)) else { break };
                let values = (right.0..=index)
                    .filter(|&condition| inert >> condition & 1 == 0)
                    .flat_map(|condition| [(condition, false), (condition, true)]);
                let overriding =
                    values.filter(|&(condition, value)| next[usize::from(condition)][usize::from(value)] == shared);
                operators.push(Operator { left: left.1, overriding: overriding.collect() });
                right = (left.0, left.1 | right.1, right.2);
                operands.pop();
            }
            operands.push(right);
        }
        Self { operators, inert }
    }

    /// Whether the condition has no effect in any evaluation.
    pub fn is_inert(&self, condition: u8) -> bool {
        self.inert >> condition & 1 == 1
    }

    /// The values of other conditions, any of which leaves this one without effect on the outcome.
    pub fn masks_of(&self, condition: u8) -> impl Iterator<Item = (u8, bool)> {
        self.operators
            .iter()
            .filter(move |it| it.left >> condition & 1 == 1)
            .flat_map(|it| it.overriding.iter().copied())
    }

    /// The conditions that have an effect on the outcome of an evaluation.
    pub fn effective(&self, vector: &Vector) -> u128 {
        let holds = |&(condition, value): &(u8, bool)| {
            vector.evaluated >> condition & 1 == 1 && vector.value(condition) == value
        };
        self.operators
            .iter()
            .filter(|it| it.overriding.iter().any(holds))
            .fold(vector.evaluated & !self.inert, |left, it| left & !it.left)
    }

    /// The conditions whose effect two evaluations show.
    pub fn shown(&self, criterion: Criterion, one: &Vector, other: &Vector) -> u128 {
        match criterion {
            _ if one.outcome == other.outcome => 0,
            Criterion::UniqueCause => one.shows_with(other).map_or(0, |condition| 1 << condition),
            Criterion::Masking => (one.values ^ other.values) & self.effective(one) & self.effective(other),
        }
    }
}

/// Steps over each condition whose two values lead to the same place, and says which those are.
fn without_inert(next: &[[Next; 2]]) -> (Vec<[Next; 2]>, u128) {
    let (mut next, mut inert) = (next.to_vec(), 0);
    for index in (0..next.len()).rev() {
        next[index] = next[index].map(|exit| match exit {
            Next::Condition(later) if inert >> later & 1 == 1 => next[usize::from(later)][0],
            other => other,
        });
        inert |= u128::from(next[index][0] == next[index][1]) << index;
    }
    (next, inert)
}

impl std::fmt::Display for Next {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Condition(index) => write!(f, "c{index}"),
            Self::Outcome(outcome) => write!(f, "{outcome}"),
        }
    }
}

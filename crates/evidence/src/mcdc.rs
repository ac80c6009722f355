//! The MC/DC pair rule: unique cause, where a condition that was not evaluated does not matter.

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

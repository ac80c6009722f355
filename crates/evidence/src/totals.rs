//! Adds up the figures of several files, and spells shares.

use std::ops::Add;

use crate::{Coverage, LlvmCov, Score, Share, Tally};

macro_rules! add_by_field {
    ($type:ident: $($field:ident),+) => {
        impl Add for $type {
            type Output = Self;

            fn add(self, other: Self) -> Self {
                Self { $($field: self.$field + other.$field),+ }
            }
        }
    };
}

add_by_field!(Share: covered, total);
add_by_field!(Tally: total, covered, infeasible, undefined, assumed, justified, open, by_requirements, by_hand_written);
add_by_field!(Coverage: branches, conditions, boundaries, unique_cause, masking, statements, statements_by_requirements, calls, functions);
add_by_field!(Score: killed, survived, unreached, equivalent);
add_by_field!(LlvmCov: branches, branches_covered, conditions, conditions_covered);

impl Share {
    /// Rounded down, so that 100% means all. A share of nothing is `-`.
    pub fn percent(&self) -> String {
        match (u128::from(self.covered) * 1000).checked_div(self.total.into()) {
            Some(permille) => format!("{}.{}%", permille / 10, permille % 10),
            None => "-".to_owned(),
        }
    }
}

impl LlvmCov {
    pub fn branch_share(&self) -> Share {
        Share { covered: self.branches_covered, total: self.branches }
    }

    pub fn condition_share(&self) -> Share {
        Share { covered: self.conditions_covered, total: self.conditions }
    }
}

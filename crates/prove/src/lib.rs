//! Proves that no input meets a goal.

use vouchsafe_ir::{DecisionId, Mark};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Target {
    Branch(Mark),
    /// Two evaluations that show the effect of one condition.
    Pair { decision: DecisionId, index: u8 },
}

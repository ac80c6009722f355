//! What one run shows, and what it relies on.

use vouchsafe_evidence::Vector;
use vouchsafe_ir::{DecisionId, FunctionId, Mark, Program};

/// Something that a clean run shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Fact {
    /// The function was the one under test.
    Called(FunctionId),
    Mark(Mark),
    Vector(DecisionId, Vector),
    /// A boundary of the function is met, or a mutant of it is killed.
    Probe(FunctionId, u32),
}

impl Fact {
    pub fn function(self, program: &Program) -> FunctionId {
        match self {
            Self::Called(function) | Self::Probe(function, _) => function,
            Self::Mark(Mark::Arm(arm)) => program.decisions.arms[arm].function,
            Self::Mark(Mark::Condition { decision, .. }) | Self::Vector(decision, _) => {
                program.decisions.decisions[decision].function
            }
        }
    }

    /// The branches that it shows to be taken.
    pub fn marks(self) -> impl Iterator<Item = Mark> {
        let (own, evaluation) = match self {
            Self::Mark(mark) => (Some(mark), None),
            Self::Vector(decision, vector) => (None, Some((decision, vector))),
            Self::Called(_) | Self::Probe(..) => (None, None),
        };
        let conditions = evaluation.into_iter().flat_map(|(decision, vector)| {
            let evaluated = (0..128).filter(move |index| vector.evaluated >> index & 1 == 1);
            evaluated.map(move |index| Mark::Condition { decision, index, value: vector.value(index) })
        });
        own.into_iter().chain(conditions)
    }

    /// Whether it belongs to an `assert`.
    pub fn is_contract(self, program: &Program) -> bool {
        match self {
            Self::Mark(Mark::Condition { decision, .. }) | Self::Vector(decision, _) => {
                program.decisions.decisions[decision].is_contract
            }
            _ => false,
        }
    }
}

/// The most doubtful thing that a run relies on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reliance {
    Nothing,
    OverlongBuffer,
    SameFileStub,
}

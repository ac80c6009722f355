//! The decisions and switch arms that the source spells, tied to the edges of the code.

use cranelift_entity::{PrimaryMap, entity_impl};

use vouchsafe_evidence::Logic;
pub use vouchsafe_evidence::Next;

use crate::FunctionId;

/// One way out of a `Branch` or `Switch`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct EdgeId(u32);
entity_impl!(EdgeId, "edge");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct DecisionId(u32);
entity_impl!(DecisionId, "decision");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ArmId(u32);
entity_impl!(ArmId, "arm");

/// The most conditions that one decision may have.
pub const MAX_CONDITIONS: usize = 128;

/// Covers the functions defined in the file under test, macros included, in source order.
#[derive(Clone, Debug, Default)]
pub struct Decisions {
    pub edges: PrimaryMap<EdgeId, Edge>,
    pub decisions: PrimaryMap<DecisionId, Decision>,
    pub arms: PrimaryMap<ArmId, Arm>,
}

#[derive(Clone, Debug)]
pub struct Edge {
    pub function: FunctionId,
    /// What taking the edge shows, innermost decision first. Empty for edges that the compiler added.
    pub marks: Vec<Mark>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Mark {
    /// The condition, as its `text` spells it, had this value.
    Condition {
        decision: DecisionId,
        index: u8,
        value: bool,
    },
    Arm(ArmId),
}

/// A whole tree of `&&`, `||` and `!`, or the lone condition of an `if`, a loop or a `?:`.
#[derive(Clone, Debug)]
pub struct Decision {
    pub function: FunctionId,
    /// In order of evaluation. Constant conditions are left out, and `next` steps over them.
    pub conditions: Vec<Condition>,
    /// It belongs to an `assert`, so it sets no goals.
    pub is_contract: bool,
}

#[derive(Clone, Debug)]
pub struct Condition {
    pub source: Excerpt,
    /// What follows when it is false, and when it is true.
    pub next: [Next; 2],
    /// How llvm-cov works out the times that it was false, and true.
    pub counts: [CounterSum; 2],
}

impl Decision {
    pub fn logic(&self) -> Logic {
        Logic::new(&self.conditions.iter().map(|condition| condition.next).collect::<Vec<_>>())
    }
}

/// A `case` or `default` label, or the default that a `switch` does not spell.
#[derive(Clone, Debug)]
pub struct Arm {
    pub function: FunctionId,
    /// The text is `case X`, `default`, or `no case` for the default that is not spelled.
    pub source: Excerpt,
    pub count: CounterSum,
}

/// A sum of the function's profile counters, each with a factor.
pub type CounterSum = Vec<(u32, i32)>;

#[derive(Clone, Debug)]
pub struct Excerpt {
    /// In the file under test: for text inside a macro, where the outermost macro is used.
    pub line: u32,
    pub column: u32,
    /// On one line, without comments.
    pub text: String,
    /// The outermost macro, if the text stands in a macro's definition.
    pub in_macro: Option<String>,
}

impl Decisions {
    /// Every mark but those of contracts, each with its function.
    pub fn outcomes(&self) -> impl Iterator<Item = (Mark, FunctionId)> {
        let conditions = self.decisions.iter().filter(|(_, it)| !it.is_contract).flat_map(|(decision, it)| {
            let marks =
                move |index| [true, false].map(|value| (Mark::Condition { decision, index, value }, it.function));
            (0..it.conditions.len() as u8).flat_map(marks)
        });
        conditions.chain(self.arms.iter().map(|(arm, it)| (Mark::Arm(arm), it.function)))
    }

    pub fn count_of(&self, mark: Mark) -> &CounterSum {
        match mark {
            Mark::Arm(arm) => &self.arms[arm].count,
            Mark::Condition { decision, index, value } => {
                &self.decisions[decision].conditions[usize::from(index)].counts[usize::from(value)]
            }
        }
    }

    /// The condition or arm that a mark is of.
    pub fn source_of(&self, mark: Mark) -> &Excerpt {
        match mark {
            Mark::Arm(arm) => &self.arms[arm].source,
            Mark::Condition { decision, index, .. } => &self.decisions[decision].conditions[usize::from(index)].source,
        }
    }
}

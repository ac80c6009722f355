//! The words for goals, shared by every format.

use vouchsafe_evidence::{Basis, Credit, Criterion, Ending, Fate, Goal, GoalKind, Mutant, Side, Tally, Verdict};

/// A verdict without its details. The greater needs more attention.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Tested,
    Infeasible,
    Assumed,
    Justified,
    Open,
    Undefined,
}

impl Status {
    /// In the order of every table: tested, the three that are proved, justified, open.
    pub const ALL: [Self; 6] =
        [Self::Tested, Self::Infeasible, Self::Undefined, Self::Assumed, Self::Justified, Self::Open];

    pub fn of(goal: &Goal) -> Self {
        match goal.verdict {
            Verdict::Covered { .. } => Self::Tested,
            Verdict::Infeasible { .. } => Self::Infeasible,
            Verdict::Undefined { .. } => Self::Undefined,
            Verdict::Assumed { .. } => Self::Assumed,
            Verdict::Justified { .. } => Self::Justified,
            Verdict::Open { .. } => Self::Open,
        }
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::Tested => "tested",
            Self::Infeasible => "infeasible",
            Self::Undefined => "undefined",
            Self::Assumed => "assumed",
            Self::Justified => "justified",
            Self::Open => "open",
        }
    }

    pub fn is_proved(self) -> bool {
        matches!(self, Self::Infeasible | Self::Undefined | Self::Assumed)
    }

    pub fn count(self, tally: &Tally) -> u64 {
        match self {
            Self::Tested => tally.covered,
            Self::Infeasible => tally.infeasible,
            Self::Undefined => tally.undefined,
            Self::Assumed => tally.assumed,
            Self::Justified => tally.justified,
            Self::Open => tally.open,
        }
    }

    /// Such as `12 tested, 1 open`.
    pub fn breakdown(tally: &Tally) -> String {
        let present = Self::ALL.into_iter().filter(|status| status.count(tally) > 0);
        present.map(|status| format!("{} {}", status.count(tally), status.word())).collect::<Vec<_>>().join(", ")
    }
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// What a goal asks of its text.
pub(crate) fn demand(goal: &Goal) -> String {
    let demand = match (goal.kind, goal.outcome) {
        (GoalKind::Condition, _) => "alone decides",
        (GoalKind::Boundary, _) => goal.side.map_or("", Side::words),
        (GoalKind::Branch, Some(true)) => "is true",
        (GoalKind::Branch, Some(false)) => "is false",
        (GoalKind::Branch, None) => "is taken",
    };
    goal.in_macro.as_ref().map_or_else(|| demand.to_owned(), |name| format!("{demand} (in {name})"))
}

/// A goal in one phrase.
pub fn wanted(goal: &Goal) -> String {
    format!("`{}` {}", goal.text, demand(goal))
}

/// Why no test meets a goal. Empty if one does.
pub fn reason(goal: &Goal) -> &str {
    match &goal.verdict {
        Verdict::Covered { .. } => "",
        Verdict::Infeasible { reason, .. }
        | Verdict::Undefined { reason, .. }
        | Verdict::Assumed { reason, .. }
        | Verdict::Justified { reason, .. }
        | Verdict::Open { reason } => reason,
    }
}

pub(crate) fn proof(goal: &Goal) -> Option<&str> {
    match &goal.verdict {
        Verdict::Infeasible { proof, .. } | Verdict::Undefined { proof, .. } | Verdict::Assumed { proof, .. } => {
            Some(proof)
        }
        _ => None,
    }
}

pub(crate) const POSSIBLY_DEAD: &str = "the function is static, and no call in the file can meet this goal";
pub(crate) const RECHECKING: &str =
    "Rechecking an SMT-LIB file with another solver checks the formula, not vouchsafe's encoding of the C.";

pub(crate) fn basis(basis: &Basis) -> &'static str {
    match basis {
        Basis::HandWritten => "hand-written",
        Basis::PublicCalls => "public calls",
        Basis::ConstructedState => "constructed state",
        Basis::SameFileStub => "same-file stub",
    }
}

/// The tests that have a credit. Each kind is counted for what those before it leave.
pub fn credit_name(credit: Credit) -> &'static str {
    match credit {
        Credit::Requirements => "Requirement-based tests",
        Credit::HandWritten => "Your other tests, in addition",
        Credit::Characterisation => "Characterisation tests, in addition",
    }
}

pub(crate) fn criterion(criterion: &Criterion) -> &'static str {
    match criterion {
        Criterion::UniqueCause => "unique-cause",
        Criterion::Masking => "masking",
    }
}

/// What a mutant does to the source, on one line.
pub fn change_words(mutant: &Mutant) -> String {
    let original = Vec::from_iter(mutant.edit.original.split_whitespace()).join(" ");
    let change = match mutant.edit.replacement.as_str() {
        "" => format!("`{original}` left out"),
        replacement => format!("`{replacement}` for `{original}`"),
    };
    mutant.in_macro.as_ref().map_or(change.clone(), |name| format!("{change} in {name}"))
}

pub fn fate_words(fate: &Fate) -> String {
    match fate {
        Fate::Killed { by, test: Ending::Crashes } => format!("{by} crashes"),
        Fate::Killed { by, test: Ending::Hangs } => format!("{by} hangs"),
        Fate::Killed { by, .. } => format!("{by} fails"),
        Fate::Survived { reached: 0, .. } => "no test runs it".to_owned(),
        Fate::Survived { infected: Some(0), .. } => {
            "no test gives it values for which it makes a difference".to_owned()
        }
        Fate::Survived { reached, infected: None } => {
            format!("its statement runs in {}, and no check fails", counted(*reached as usize, "test"))
        }
        Fate::Survived { infected: Some(infected), .. } => {
            format!("it changes a value in {}, and that fails no check", counted(*infected as usize, "test"))
        }
        Fate::Equivalent { reason, .. } => reason.clone(),
    }
}

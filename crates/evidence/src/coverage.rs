//! Figures. What is tested, proved and justified is counted apart.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Credit, Decision, Goal, GoalKind, Site, Verdict};

/// How many things of a kind the tests reach.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Share {
    pub covered: u64,
    pub total: u64,
}

/// Goals by their status.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Tally {
    pub total: u64,
    pub covered: u64,
    pub infeasible: u64,
    pub undefined: u64,
    pub assumed: u64,
    pub justified: u64,
    pub open: u64,
    /// How many of the covered ones have the credit `requirements`, and `hand_written`.
    #[serde(default)]
    pub by_requirements: u64,
    #[serde(default)]
    pub by_hand_written: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Coverage {
    pub branches: Tally,
    /// In the form of MC/DC that the results name.
    pub conditions: Tally,
    #[serde(default)]
    pub boundaries: Tally,
    /// The conditions that have a pair of tests, in each form.
    pub unique_cause: Share,
    pub masking: Share,
    pub statements: Share,
    /// How many of them requirement-based tests run.
    #[serde(default)]
    pub statements_by_requirements: u64,
    pub calls: Share,
    pub functions: Share,
}

impl FromIterator<bool> for Share {
    fn from_iter<I: IntoIterator<Item = bool>>(reached: I) -> Self {
        let add =
            |share: Self, is_covered| Self { covered: share.covered + u64::from(is_covered), total: share.total + 1 };
        reached.into_iter().fold(Self::default(), add)
    }
}

impl Tally {
    pub fn tested(&self) -> Share {
        Share { covered: self.covered, total: self.total }
    }

    /// The goals with one credit.
    pub fn credited(&self, credit: Credit) -> Share {
        let covered = match credit {
            Credit::Requirements => self.by_requirements,
            Credit::HandWritten => self.by_hand_written,
            Credit::Characterisation => self.covered - self.by_requirements - self.by_hand_written,
        };
        Share { covered, total: self.total }
    }

    fn of(goals: &[Goal], kind: GoalKind) -> Self {
        let mut tally = Self::default();
        for goal in goals.iter().filter(|goal| goal.kind == kind) {
            tally.total += 1;
            let has = |credit| u64::from(goal.credit == credit && matches!(goal.verdict, Verdict::Covered { .. }));
            tally.by_requirements += has(Credit::Requirements);
            tally.by_hand_written += has(Credit::HandWritten);
            *match goal.verdict {
                Verdict::Covered { .. } => &mut tally.covered,
                Verdict::Infeasible { .. } => &mut tally.infeasible,
                Verdict::Undefined { .. } => &mut tally.undefined,
                Verdict::Assumed { .. } => &mut tally.assumed,
                Verdict::Justified { .. } => &mut tally.justified,
                Verdict::Open { .. } => &mut tally.open,
            } += 1;
        }
        tally
    }
}

impl Coverage {
    pub fn of(goals: &[Goal], decisions: &[Decision], statements: &[Site], calls: &[Site], functions: Share) -> Self {
        let conditions = || decisions.iter().flat_map(|decision| &decision.conditions);
        let reached = |sites: &[Site]| sites.iter().map(|site| site.runs > 0).collect();
        Self {
            branches: Tally::of(goals, GoalKind::Branch),
            conditions: Tally::of(goals, GoalKind::Condition),
            boundaries: Tally::of(goals, GoalKind::Boundary),
            unique_cause: conditions().map(|condition| condition.unique_cause.is_some()).collect(),
            masking: conditions().map(|condition| condition.masking.is_some()).collect(),
            statements: reached(statements),
            statements_by_requirements: statements.iter().filter(|site| site.by_requirements).count() as u64,
            calls: reached(calls),
            functions,
        }
    }
}

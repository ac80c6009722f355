//! `--fail-under`.

use std::str::FromStr;

use vouchsafe_evidence::{Interplay, Mutation, NamedFault, Results, Score, Share, Tally, Verdict};

use crate::{Status, counted, reason, wanted};

/// The share of goals that must be closed, in percent.
#[derive(Clone, Copy, Debug)]
pub struct Threshold(f64);

impl FromStr for Threshold {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let percent = text.strip_suffix('%').unwrap_or(text).parse().ok();
        percent.filter(|it| (0.0..=100.0).contains(it)).map(Self).ok_or("expected a percentage from 0 to 100")
    }
}

impl Threshold {
    /// Each reason for which these files fail together. None if they pass.
    pub fn failures<'a>(self, files: impl IntoIterator<Item = &'a Results>) -> Vec<String> {
        let (mut branches, mut conditions, mut undefined) = (Tally::default(), Tally::default(), Vec::new());
        let mut failing = Vec::new();
        for results in files {
            failing.extend(
                results.failures.iter().map(|it| format!("{}:{}: the test {} fails", it.file, it.line, it.test)),
            );
            branches = branches + results.coverage.branches;
            conditions = conditions + results.coverage.conditions;
            undefined.extend(results.goals.iter().filter(|goal| matches!(goal.verdict, Verdict::Undefined { .. })));
        }
        let undefined = undefined.into_iter().map(|goal| {
            let (place, wanted, reason) = (format!("{}:{}", goal.file, goal.line), wanted(goal), reason(goal));
            format!("{place}: the goal \"{wanted}\" is undefined: {reason}; mend the code or justify the goal")
        });
        let shortfalls = [self.shortfall("branch", &branches), self.shortfall("condition", &conditions)];
        shortfalls.into_iter().flatten().chain(undefined).chain(failing).collect()
    }

    /// The same for what `mutate` has measured.
    pub fn mutation_failures<'a>(self, all: impl Iterator<Item = &'a Mutation> + Clone) -> Vec<String> {
        let analyses = || all.clone().flat_map(|it| &it.faults);
        let shares = [
            ("mutants", Score::of(all.clone().flat_map(|it| &it.mutants)).share()),
            ("named faults", analyses().flat_map(|it| &it.faults).map(NamedFault::is_caught).collect()),
        ];
        let short = shares.into_iter().filter(|(_, share)| self.is_above(*share));
        let short = short.map(|(kind, it)| {
            format!("{} of {} {kind} are caught ({}), which is below {}%", it.covered, it.total, it.percent(), self.0)
        });
        let masking =
            analyses().flat_map(|it| &it.combinations).filter(|it| it.interplay == Interplay::Masking).count();
        short.chain((masking > 0).then(|| format!("masking is real in {}", counted(masking, "combination")))).collect()
    }

    fn is_above(self, share: Share) -> bool {
        // In whole numbers, because 57 of 100 is less than 57% in floating point.
        const SCALE: u32 = 1_000_000_000;
        u128::from(share.covered) * 100 * u128::from(SCALE)
            < (self.0 * f64::from(SCALE)).round() as u128 * u128::from(share.total)
    }

    fn shortfall(self, kind: &str, tally: &Tally) -> Option<String> {
        let closed = tally.covered + tally.infeasible + tally.assumed + tally.justified;
        self.is_above(Share { covered: closed, total: tally.total }).then(|| {
            let percent = Share { covered: closed, total: tally.total }.percent();
            let (total, breakdown) = (tally.total, Status::breakdown(tally));
            format!("{closed} of {total} {kind} goals are closed ({percent}), which is below {}%: {breakdown}", self.0)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_threshold_itself_passes_and_one_goal_less_fails() {
        for (percent, covered, total) in [("57", 57, 100), ("99.9%", 999, 1000), ("100", 1_000_000, 1_000_000)] {
            let threshold: Threshold = percent.parse().unwrap();
            let fails =
                |covered| threshold.shortfall("branch", &Tally { covered, total, ..Tally::default() }).is_some();
            assert!(!fails(covered) && fails(covered - 1), "{percent}");
        }
    }
}

//! Exact confidence bounds for a draw without replacement. Big integers give every platform the same answer.

use std::fmt;
use std::str::FromStr;

use num_bigint::BigUint;
use serde::{Deserialize, Serialize};

/// More would take too long, and would disclose everything anyway.
pub const MOST_DRAWS: u64 = 20_000;

/// Above 0 and below 1. It is written `1/20`, and also read as `0.05` or `5%`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Ratio {
    above: u32,
    below: u32,
}

/// The chance of an error that one draw may have.
#[derive(Clone, Copy, Debug)]
pub struct Risk {
    pub alpha: Ratio,
    /// The jth gets 1/(j(j+1)) of alpha, so that all together get no more than alpha.
    pub attempt: Option<u64>,
    /// The prover may have tried 2 to this power draws in private.
    pub grinding_bits: u16,
}

impl Ratio {
    pub const fn one_in(below: u32) -> Self {
        Self { above: 1, below }
    }

    /// Rounded down.
    pub fn of(self, whole: u64) -> u64 {
        (u128::from(whole) * u128::from(self.above) / u128::from(self.below)) as u64
    }

    pub fn is_met_by(self, part: u64, whole: u64) -> bool {
        u128::from(part) * u128::from(self.below) >= u128::from(whole) * u128::from(self.above)
    }

    pub fn is_at_most(self, other: Self) -> bool {
        u64::from(self.above) * u64::from(other.below) <= u64::from(other.above) * u64::from(self.below)
    }

    /// 1 minus it as a percentage, rounded down.
    pub fn confidence(self) -> String {
        format!("{}%", (u64::from(self.below - self.above) * 1_000_000 / u64::from(self.below)) as f64 / 1e4)
    }
}

impl FromStr for Ratio {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let decimal = |text: &str, scale: u32| {
            let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
            format!("{whole}{fraction}").parse().ok().zip(10u32.checked_pow(fraction.len() as u32)?.checked_mul(scale))
        };
        let parts = match text.split_once('/') {
            Some((above, below)) => above.parse().ok().zip(below.parse().ok()),
            None => text.strip_suffix('%').map_or_else(|| decimal(text, 1), |it| decimal(it, 100)),
        };
        parts
            .filter(|(above, below)| (1..*below).contains(above))
            .map(|(above, below)| Self { above, below })
            .ok_or("expected a number between 0 and 1, such as 1/20, 0.05 or 5%")
    }
}

impl TryFrom<String> for Ratio {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl From<Ratio> for String {
    fn from(ratio: Ratio) -> Self {
        ratio.to_string()
    }
}

impl fmt::Display for Ratio {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}", self.above, self.below)
    }
}

fn binomial(all: u64, chosen: u64) -> BigUint {
    all.checked_sub(chosen).map_or(BigUint::ZERO, |rest| {
        (0..chosen.min(rest)).fold(1u8.into(), |ways: BigUint, done| ways * (all - done) / (done + 1))
    })
}

/// The first number up to `most` for which something holds that then holds for all greater ones; or else `most`.
fn least(most: u64, holds: impl Fn(u64) -> bool) -> u64 {
    let (mut low, mut high) = (0, most);
    while low < high {
        let middle = low.midpoint(high);
        if holds(middle) { high = middle } else { low = middle + 1 }
    }
    low
}

impl Risk {
    /// Whether, with `good` among `points`, at least `passed` of `drawn` are good with a chance above this.
    fn is_plausible(self, [points, good, drawn, passed]: [u64; 4]) -> bool {
        let (bad, first) = (points - good, passed.max(drawn.saturating_sub(points - good)));
        let (mut term, mut ways) = (binomial(good, first) * binomial(bad, drawn - first), BigUint::ZERO);
        for hits in first..=drawn.min(good) {
            ways += &term;
            term = term * (good - hits) * (drawn - hits) / (hits + 1) / (bad + hits + 1 - drawn);
        }
        let shares = self.attempt.map_or(1, |it| u128::from(it) * (u128::from(it) + 1));
        (ways * self.alpha.below * shares) << self.grinding_bits > binomial(points, drawn) * self.alpha.above
    }

    /// The fewest good points that the outcome leaves plausible. `passed` ≤ `drawn` ≤ `points`.
    pub fn lower_bound(self, points: u64, drawn: u64, passed: u64) -> u64 {
        least(points, |good| self.is_plausible([points, good, drawn, passed]))
    }

    /// The fewest draws that, if all pass, leave at most `doubtful` points in doubt; or else [`MOST_DRAWS`].
    pub fn draws_for(self, points: u64, doubtful: u64) -> u64 {
        let suffices = |drawn| {
            points.checked_sub(doubtful + 1).is_none_or(|too_few| !self.is_plausible([points, too_few, drawn, drawn]))
        };
        let enough = (4..)
            .map(|bits| (1 << bits).min(points).min(MOST_DRAWS))
            .find(|&it| it == points.min(MOST_DRAWS) || suffices(it));
        least(enough.unwrap_or(points), suffices)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn risk(one_in: u32, attempt: Option<u64>, grinding_bits: u16) -> Risk {
        Risk { alpha: Ratio::one_in(one_in), attempt, grinding_bits }
    }

    #[test]
    fn bounds_have_their_known_answers() {
        let known = [
            [100, 25, 24, 20, 85],
            [1000, 25, 24, 20, 826],
            [1000, 25, 24, 100, 765],
            [1000, 100, 95, 20, 901],
            [1000, 25, 0, 20, 0],
            [50, 50, 47, 20, 47],
            [10000, 25, 25, 20, 8873],
            [10000, 28, 28, 20, 8987],
            [10000, 29, 29, 20, 9020],
            [10000, 25, 24, 20, 8241],
            [10000, 25, 24, 100, 7628],
            [20, 1, 1, 20, 2],
        ];
        for [points, drawn, passed, one_in, bound] in known {
            assert_eq!(risk(one_in as u32, None, 0).lower_bound(points, drawn, passed), bound);
        }
        assert_eq!(
            [0, 20, 40, 64, 80].map(|bits| risk(20, None, bits).lower_bound(10000, 25, 25)),
            [8873, 5101, 2935, 1515, 977]
        );
        assert_eq!(risk(100, Some(1), 0).lower_bound(10000, 103, 103), 9502);
    }

    #[test]
    fn plans_have_their_known_answers() {
        let margin = Ratio::one_in(20).of(10000);
        assert_eq!(
            [1, 2, 5, 100].map(|attempt| risk(100, Some(attempt), 0).draws_for(10000, margin)),
            [103, 124, 155, 266]
        );
        assert_eq!(risk(100, None, 80).draws_for(10000, margin), 1102);
        for (lies, draws) in
            [(1000, [29, 159, 288, 440, 539]), (500, [59, 324, 581, 881, 1076]), (100, [294, 1544, 2632, 3754, 4405])]
        {
            assert_eq!([0, 20, 40, 64, 80].map(|bits| risk(20, None, bits).draws_for(10000, lies - 1)), draws);
        }
    }

    #[test]
    fn no_small_case_is_overclaimed_more_often_than_alpha() {
        for (points, drawn) in (1..=30).flat_map(|points| (0..=points).map(move |drawn| (points, drawn))) {
            let bounds = Vec::from_iter((0..=drawn).map(|passed| risk(20, None, 0).lower_bound(points, drawn, passed)));
            for good in 0..=points {
                let ways = |passed: u64| binomial(good, passed) * binomial(points - good, drawn - passed);
                let misses: BigUint = (0..=drawn).filter(|&passed| bounds[passed as usize] > good).map(ways).sum();
                assert!(misses * 20u8 <= binomial(points, drawn), "{points} {drawn} {good}");
            }
        }
    }

    #[test]
    fn ratios_are_read_exactly() {
        assert!(
            ["1/20", "0.05", "5%", ".050"]
                .iter()
                .all(|it| it.parse::<Ratio>().is_ok_and(|it| it.confidence() == "95%"))
        );
        assert!(["0", "1", "2/1", "1/0", "-0.1", "x", "0.00000000001"].iter().all(|it| it.parse::<Ratio>().is_err()));
    }
}

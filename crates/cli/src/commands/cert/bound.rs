//! `cert bound`.

use anyhow::ensure;
use vouchsafe_attest::bound::{MOST_DRAWS, Risk};
use vouchsafe_cert::percent;

use super::arguments::Bound;
use crate::print;

pub(super) fn bound(Bound { points, drawn, passed, alpha, margin, attempt, grinding }: Bound) -> anyhow::Result<()> {
    let (risk, confidence) = (Risk { alpha, attempt, grinding_bits: grinding }, alpha.confidence());
    let Some(drawn) = drawn else {
        let draws = risk.draws_for(points, margin.of(points));
        let least = risk.lower_bound(points, draws, draws);
        ensure!(
            least + margin.of(points) >= points,
            "that margin needs more than {MOST_DRAWS} draws, which is the most"
        );
        print(format!(
            "To show {least} of {points} points ({}) with {confidence} confidence, this many drawn points must all pass:\n{draws}\n",
            percent(least, points)
        ));
        return Ok(());
    };
    let passed = passed.unwrap_or(drawn);
    ensure!(passed <= drawn && drawn <= points, "--passed may be at most --drawn, and that at most --points");
    ensure!(drawn <= MOST_DRAWS, "--drawn may be at most {MOST_DRAWS}");
    let least = risk.lower_bound(points, drawn, passed);
    print(format!(
        "With {confidence} confidence, at least {} of the {points} points have a passing test:\n{least}\n",
        percent(least, points)
    ));
    Ok(())
}

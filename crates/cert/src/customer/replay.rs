//! Runs the disclosed tests, and holds them to the points that they are shown for.

use std::collections::{BTreeMap, BTreeSet};

use vouchsafe_attest::{Digest, Rejection, reject, require, strict_json};
use vouchsafe_replay::Product;
use vouchsafe_run::Case;

use crate::statements::{Answer, Opening, Terms, test_digest};
use crate::vendor::input_digest;
use crate::{Error, Listing, Workers};

/// Gives how many points the tests reach with the depth that the terms ask for. No test is run a second time.
pub(super) fn replay(
    opening: &Opening,
    terms: &Terms,
    (product, listing): (&Product, &Listing),
    workers: Workers,
) -> Result<u64, Error> {
    let drawn = Vec::from_iter(
        opening
            .answers
            .iter()
            .filter_map(|it| if let Answer::Tested { point, tests, .. } = it { Some((*point, tests)) } else { None }),
    );
    let (needed, given) = (
        BTreeSet::from_iter(drawn.iter().flat_map(|it| it.1).chain(&opening.open.public_tests)),
        BTreeMap::from_iter(opening.tests.iter().map(|it| (test_digest(it), it))),
    );
    let case = |digest: &&Digest| {
        given.get(*digest).map_or_else(
            || reject("test-other", format!("the test {digest:.12} is missing, or is not as it was committed to")),
            |json| strict_json::<Case>(json.as_bytes()),
        )
    };
    require!(opening.tests.len() <= needed.len(), "test-other", "it has tests that no drawn point asks for");
    let cases = needed.iter().map(case).collect::<Result<Vec<_>, _>>()?;
    let inputs = BTreeMap::from_iter(needed.iter().copied().zip(cases.iter().map(|it| input_digest(product, it))));
    for (point, tests) in &drawn {
        let different = BTreeSet::from_iter(tests.iter().map(|it| inputs[it])).len() as u64;
        require!(
            different >= terms.depth,
            "tests-alike",
            "point {point} has {different} different tests, and needs {}",
            terms.depth
        );
    }

    let named = |digest: &Digest, it: vouchsafe_replay::Objection| Rejection {
        code: it.code,
        message: format!("the test {digest:.12} fails: {}", it.message),
    };
    needed
        .iter()
        .zip(&cases)
        .try_for_each(|(digest, case)| vouchsafe_replay::check_case(product, case).map_err(|it| named(digest, it)))?;
    let outcomes = workers.each((product, &listing.watched(product)), &cases, true, |bench, (): &mut (), case| {
        Ok(listing.reached(&bench.replay(case)?))
    })?;
    let digests = Vec::from_iter(needed);
    let reached = outcomes
        .into_iter()
        .map(|(index, outcome)| outcome.map(|it| (digests[index], it)).map_err(|it| named(digests[index], it)))
        .collect::<Result<BTreeMap<_, _>, _>>()?;
    for (point, test) in drawn.iter().flat_map(|(point, tests)| tests.iter().map(move |test| (*point, test))) {
        require!(
            reached[test].binary_search(&(point as u32)).is_ok(),
            "test-misses",
            "the test {test:.12} does not reach {}, which it is shown for",
            listing.name(product, point)
        );
    }
    let counts = |tests: &mut dyn Iterator<Item = &Digest>| {
        let (mut counts, different) =
            (vec![0; listing.points.len()], BTreeMap::from_iter(tests.map(|it| (inputs[it], &reached[it]))));
        different.into_values().flatten().for_each(|&point| counts[point as usize] += 1);
        counts
    };
    let public = counts(&mut opening.open.public_tests.iter());
    if let Some(&point) = opening.open.public_points.iter().find(|&&it| public[it as usize] < terms.depth) {
        return Ok(reject(
            "test-misses",
            format!("the public tests do not reach {}, which they are shown for", listing.name(product, point)),
        )?);
    }
    Ok(counts(&mut digests.into_iter()).into_iter().filter(|&it| it >= terms.depth).count() as u64)
}

/// Each test of a certificate becomes a file, named by its digest.
pub fn write_disclosed(certificate: &vouchsafe_attest::Envelope, dir: &std::path::Path) -> Result<(), Error> {
    certificate.unverified::<Opening>()?.predicate.tests.iter().try_for_each(|json| {
        let pretty =
            serde_json::to_string_pretty(&strict_json::<Case>(json.as_bytes())?).expect("keys are text") + "\n";
        crate::files::write(&dir.join(format!("{:.12}.json", test_digest(json))), pretty.as_bytes(), 0o644)
    })
}

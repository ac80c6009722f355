//! The commitment's tree, the draw from it, and the figure that follows. Nothing here runs a test.

use serde::{Deserialize, Serialize};
use vouchsafe_attest::bound::Risk;
use vouchsafe_attest::tree::{Tree, leaf_hash, root_from};
use vouchsafe_attest::{Digest, Rejection, Tagged, draw, reject, require};

use crate::statements::{Answer, Mode, Terms, Waiver};

/// What a vendor who chooses the seed is taken to be able to try: 2 to this power.
pub const GRINDING_BITS: u16 = 80;

/// The vendor's secret side of a commitment.
#[derive(Clone, Serialize, Deserialize)]
pub struct Leaves {
    pub secret: Digest,
    pub tests: Vec<Digest>,
    /// For each point its tests, as indices. Empty if it is untested or public.
    pub assigned: Vec<Vec<u32>>,
    /// Each untested point with its reason, shuffled.
    pub waivers: Vec<(u64, String)>,
}

fn point_leaf(salt: Digest, point: u64, tests: &[Digest]) -> Digest {
    leaf_hash(tests.iter().fold(Tagged::new("point").bytes(salt).number(point), Tagged::bytes).digest())
}

fn waiver_leaf(salt: Digest, slot: u64, point: u64, reason: &str) -> Digest {
    leaf_hash(Tagged::new("waiver").bytes(salt).number(slot).number(point).bytes(reason).digest())
}

/// `randomness` is the nonce or the beacon's.
pub fn seed(commitment: Digest, mode: &Mode, randomness: Option<Digest>, share: Option<Digest>) -> Digest {
    let [randomness, share] = [&randomness, &share].map(|it| it.as_ref().map_or(&[][..], |it| &it.0));
    Tagged::new("seed").bytes(commitment).bytes(mode.name()).bytes(randomness).bytes(share).digest()
}

impl Terms {
    /// As the vendor expects it to be priced.
    pub fn own_risk(&self, mode: &Mode) -> Risk {
        self.risk(Some(self.attempt).filter(|_| matches!(mode, Mode::Nonce { .. } | Mode::Beacon { log: Some(_), .. })))
    }

    /// Without a count of attempts, the vendor may have made any number.
    pub fn risk(&self, attempt: Option<u64>) -> Risk {
        Risk { alpha: self.alpha, attempt, grinding_bits: if attempt.is_some() { 0 } else { GRINDING_BITS } }
    }

    pub fn private_points(&self) -> u64 {
        self.points - self.public_points
    }

    /// `public` are in order.
    fn drawn(&self, seed: Digest, public: &[u64]) -> Vec<u64> {
        let ranks = Vec::from_iter(public.iter().zip(0..).map(|(point, before)| point - before));
        draw(seed, "points", self.private_points(), self.draws)
            .into_iter()
            .map(|rank| rank + ranks.partition_point(|&it| it <= rank) as u64)
            .collect()
    }

    fn drawn_slots(&self, seed: Digest) -> Vec<u64> {
        draw(seed, "waivers", self.untested.unwrap_or(0), self.explained)
    }

    /// The fewest tested points that these answers leave plausible, if they all hold.
    pub fn bound(&self, risk: Risk, answers: &[Answer]) -> u64 {
        let passed = answers.iter().filter(|it| !matches!(it, Answer::Untested { .. })).count() as u64;
        self.public_points
            + risk.lower_bound(self.private_points(), self.draws, passed).saturating_sub(self.untested.unwrap_or(0))
    }

    fn is_in_tree(&self, leaf: Digest, index: u64, path: &[Digest]) -> bool {
        root_from(leaf, index, self.points + self.untested.unwrap_or(0), path) == Some(self.root)
    }

    fn check_waiver(&self, Waiver { slot, point, reason, salt, path }: &Waiver) -> Result<(), Rejection> {
        require!(
            self.untested.is_some_and(|it| *slot < it),
            "waiver-slot",
            "the waiver of point {point} is not among the untested points that were declared"
        );
        require!(
            *point < self.points
                && self.is_in_tree(waiver_leaf(*salt, *slot, *point, reason), self.points + slot, path),
            "waiver-other",
            "the waiver for point {point} is not the one that was committed to"
        );
        Ok(())
    }

    /// Checks that the answers are those that were committed to, for the points that this seed draws.
    pub fn check(
        &self,
        seed: Digest,
        public: &[u64],
        answers: &[Answer],
        explanations: &[Waiver],
    ) -> Result<(), Rejection> {
        let drawn = self.drawn(seed, public);
        require!(
            answers.len() >= drawn.len(),
            "draw-short",
            "it answers {} of the {} drawn points",
            answers.len(),
            drawn.len()
        );
        require!(
            answers.iter().map(Answer::point).eq(drawn),
            "draw-other",
            "it answers other points than those that were drawn"
        );
        require!(
            explanations.iter().map(|it| it.slot).eq(self.drawn_slots(seed)),
            "draw-other",
            "it explains other waivers than those that were drawn"
        );
        for answer in answers {
            match answer {
                Answer::Tested { point, tests, salt, path } => {
                    require!(
                        self.is_in_tree(point_leaf(*salt, *point, tests), *point, path),
                        "leaf-other",
                        "the tests for point {point} are not those that were committed to"
                    );
                }
                Answer::Waived(waiver) => self.check_waiver(waiver)?,
                Answer::Untested { point } if self.untested.is_some() => {
                    return reject("draw-unanswered", format!("point {point} has neither a test nor a waiver"));
                }
                Answer::Untested { .. } => {}
            }
        }
        explanations.iter().try_for_each(|it| self.check_waiver(it))
    }
}

impl Leaves {
    pub fn new(tests: Vec<Digest>, assigned: Vec<Vec<u32>>, mut waivers: Vec<(u64, String)>) -> Self {
        let order = Digest::random();
        waivers.sort_by_cached_key(|it| order.salt(it.0));
        Self { secret: Digest::random(), tests, assigned, waivers }
    }

    fn tests_of(&self, point: u64) -> Vec<Digest> {
        self.assigned[point as usize].iter().map(|&it| self.tests[it as usize]).collect()
    }

    /// The leaf of a point without tests is filler, which no answer opens.
    pub fn tree(&self) -> Tree {
        let points = self.assigned.len() as u64;
        let waivers = self
            .waivers
            .iter()
            .zip(0..)
            .map(|((point, reason), slot)| waiver_leaf(self.secret.salt(points + slot), slot, *point, reason));
        Tree::new(
            (0..points)
                .map(|point| point_leaf(self.secret.salt(point), point, &self.tests_of(point)))
                .chain(waivers)
                .collect(),
        )
    }

    pub fn open(&self, terms: &Terms, seed: Digest, public: &[u64]) -> (Vec<Answer>, Vec<Waiver>) {
        let tree = self.tree();
        let waiver = |slot: u64| {
            let ((point, reason), index) = (self.waivers[slot as usize].clone(), terms.points + slot);
            Waiver { slot, point, reason, salt: self.secret.salt(index), path: tree.path(index) }
        };
        let slots = rustc_hash::FxHashMap::from_iter(self.waivers.iter().map(|it| it.0).zip(0..));
        let answer = |point: u64| match (self.tests_of(point), slots.get(&point)) {
            (tests, _) if !tests.is_empty() => {
                Answer::Tested { point, tests, salt: self.secret.salt(point), path: tree.path(point) }
            }
            (_, Some(&slot)) => Answer::Waived(waiver(slot)),
            _ => Answer::Untested { point },
        };
        (
            terms.drawn(seed, public).into_iter().map(answer).collect(),
            terms.drawn_slots(seed).into_iter().map(waiver).collect(),
        )
    }

    /// How many of the tests a draw is expected to release.
    pub fn expected_disclosure(&self, terms: &Terms) -> f64 {
        let mut shares = vec![0u64; self.tests.len()];
        self.assigned.iter().flatten().for_each(|&test| shares[test as usize] += 1);
        let missed = |own: u64| {
            (0..terms.draws)
                .map(|done| 1.0 - (own as f64 / (terms.private_points() - done) as f64).min(1.0))
                .product::<f64>()
        };
        shares.into_iter().map(|own| 1.0 - missed(own)).sum()
    }
}

#[cfg(test)]
mod tests {
    use vouchsafe_attest::bound::Ratio;

    use super::*;

    const POINTS: u64 = 60;
    const AUDITS: usize = 20_000;
    const ALPHA: u32 = 10;

    /// How often, in many audits, a vendor gets a figure above the truth. It commits to a test that will not pass for
    /// `lies` points and waives `waived`, and tries again up to `tries` times while a lie is drawn.
    fn overclaims(
        mode: &Mode,
        (lies, waived, is_hidden): (u64, u64, bool),
        tries: u64,
        risk: impl Fn(&Terms, u64) -> Risk,
    ) -> usize {
        let (mut rng, truth, public) = (fastrand::Rng::with_seed(lies), POINTS - lies - waived, [50, 55]);
        let assigned = (0..POINTS).map(|it| {
            if it < lies {
                vec![1]
            } else if it < lies + waived || public.contains(&it) {
                vec![]
            } else {
                vec![0]
            }
        });
        let waivers = (lies..lies + waived).filter(|_| !is_hidden).map(|it| (it, String::new()));
        let leaves = Leaves {
            secret: Digest::default(),
            tests: vec![Digest::of("true"), Digest::of("false")],
            assigned: assigned.collect(),
            waivers: waivers.collect(),
        };
        let untested = (!is_hidden).then_some(waived);
        let terms = Terms {
            points: POINTS,
            public_points: 2,
            untested,
            depth: 1,
            draws: 12,
            explained: 0,
            alpha: Ratio::one_in(ALPHA),
            attempt: 1,
            root: leaves.tree().root(),
        };
        let mut bounds = std::collections::BTreeMap::new();
        let mut audit = |attempt: u64| {
            let seed = seed(Digest::of(rng.u64(..).to_be_bytes()), mode, None, None);
            let drawn = terms.drawn(seed, &public);
            drawn.iter().all(|&it| it >= lies || is_hidden).then_some(())?;
            let bound = || {
                let (mut answers, explanations) = leaves.open(&terms, seed, &public);
                answers
                    .iter_mut()
                    .filter(|it| it.point() < lies)
                    .for_each(|it| *it = Answer::Untested { point: it.point() });
                terms.check(seed, &public, &answers, &explanations).unwrap();
                terms.bound(risk(&terms, attempt), &answers)
            };
            let untested = drawn.iter().filter(|&&it| it < lies + waived).count();
            Some(*bounds.entry((attempt, untested)).or_insert_with(bound)).filter(|&bound| bound > truth)
        };
        (0..AUDITS).filter(|_| (1..=tries).any(|attempt| audit(attempt).is_some())).count()
    }

    #[test]
    fn a_liar_is_certified_above_the_truth_no_more_often_than_alpha_in_any_mode() {
        let beacon = Mode::Beacon { chain: String::new(), round: 1, log: None };
        let counted = |terms: &Terms, attempt| terms.risk(Some(attempt));
        // No simulation can grind 2^80 times, so it has a vendor who can do less.
        let priced = |terms: &Terms, _| Risk { grinding_bits: 3, ..terms.risk(None) };
        let mut worst = 0;
        for cheat in [(6, 0, false), (13, 0, false), (16, 5, false), (19, 5, false), (10, 4, true)] {
            let nonce = Mode::Nonce { share: Digest::default(), audience: None };
            let all = [
                overclaims(&nonce, cheat, 8, counted),
                overclaims(&beacon, cheat, 8, counted),
                overclaims(&Mode::Own, cheat, 8, priced),
            ];
            worst = all.into_iter().fold(worst, usize::max);
        }
        println!("at worst {worst} of {AUDITS}");
        assert!(worst > 0 && worst <= AUDITS / ALPHA as usize, "{worst}");
        let unpriced = |terms: &Terms, _| Risk { grinding_bits: 0, ..terms.risk(None) };
        assert!(overclaims(&Mode::Own, (11, 0, false), 8, unpriced) > AUDITS / ALPHA as usize);
    }
}

//! Cheats with nonces, retries and grinding.

use vouchsafe_attest::bound::{Ratio, Risk};
use vouchsafe_attest::{Digest, Envelope, PrivateKey};
use vouchsafe_cert::sample::{GRINDING_BITS, Leaves, seed};
use vouchsafe_cert::statements::{Answer, Challenge, Mode, Terms};
use vouchsafe_cert::vendor::{Offer, Prompt, Way};

use crate::deal::*;

#[test]
fn the_nonce_is_the_customers_own_and_for_this_commitment() {
    let (mut deal, other) = (Deal::tally(), PrivateKey::generate());
    let (earlier, certificate) = (deal.certify(&nonce()), deal.certify(&nonce()));
    let old = opening_of(&earlier).challenge.unwrap();
    assert_eq!([deal.judge(&earlier), deal.judge(&certificate)], [ACCEPTED; 2]);
    assert_eq!(deal.judge(&deal.reopened(&certificate, |it| it.challenge = Some(old.clone()))), "challenge-other");
    assert_eq!(deal.judge(&deal.reopened(&certificate, |it| it.share = Some(Digest::default()))), "share-other");

    let answer = |deal: &Deal, nonce, key| {
        let commitment = deal.commit(&crate::deal::nonce()).digest().unwrap();
        let challenge = Envelope::sign(&[], &Challenge { commitment, nonce, attempt: 1 }, Some(key));
        deal.judge(&deal.try_open(Prompt::Challenge(challenge), None, None).unwrap())
    };
    assert_eq!(answer(&deal, old.unverified::<Challenge>().unwrap().predicate.nonce, &deal.key), "nonce-replayed");
    assert_eq!(answer(&deal, Digest::random(), &other), "nonce-foreign");
    deal.policy.challenger = Some(other.public());
    assert_eq!(answer(&deal, Digest::random(), &other), ACCEPTED);
    assert_eq!(answer(&deal, Digest::random(), &deal.key), "nonce-foreign");
}

#[test]
fn a_customer_cannot_aim_the_draw() {
    let (deal, customer) = (Deal::tally(), PrivateKey::generate());
    let commitment = deal.commit(&offer(Way::Nonce { audience: Some(customer.public()) })).digest().unwrap();
    let open = |key| {
        let challenge = Envelope::sign(&[], &Challenge { commitment, nonce: Digest::random(), attempt: 1 }, Some(key));
        deal.try_open(Prompt::Challenge(challenge), None, None)
    };
    assert_eq!([code_of(open(&deal.key)), code_of(open(&customer))], ["key-unpinned", ACCEPTED]);
    assert!(open(&customer).unwrap_err().to_string().contains("has answered another challenge"));
}

#[test]
fn every_challenge_is_an_attempt_under_any_name_and_a_new_key_is_not_the_vendors() {
    let mut deal = Deal::tally();
    let abandoned = deal.commit(&nonce());
    assert_eq!(deal.challenge(&abandoned).payload().unwrap(), deal.challenge(&abandoned).payload().unwrap());
    assert_eq!(deal.verify(&deal.certify(&nonce())).unwrap().attempt, Some(2));
    let renamed = deal.certify(&Offer { product: Some("new".to_owned()), ..nonce() });
    assert_eq!(deal.verify(&renamed).unwrap().attempt, Some(3));
    deal.policy.product = Some("tally".to_owned());
    assert_eq!(deal.judge(&renamed), "product-other");
    deal.key = PrivateKey::generate();
    assert_eq!(deal.judge(&deal.certify(&nonce())), "key-unpinned");
}

#[test]
fn a_ground_sample_gets_only_the_bound_that_allows_for_grinding() {
    let (points, tested) = (10_000, 8000);
    let leaves = Leaves::new(
        vec![Digest::default()],
        (0..points).map(|it| if it < tested { vec![0] } else { Vec::new() }).collect(),
        Vec::new(),
    );
    let terms = Terms {
        points,
        public_points: 0,
        untested: None,
        depth: 1,
        draws: 25,
        explained: 0,
        alpha: Ratio::one_in(20),
        attempt: 1,
        root: leaves.tree().root(),
    };
    let mut seeds = (0u64..).map(|release| seed(Digest::of(release.to_be_bytes()), &Mode::Own, None, None));
    let lucky =
        seeds.find(|&it| vouchsafe_attest::draw(it, "points", points, 25).iter().all(|&it| it < tested)).unwrap();
    let answers = leaves.open(&terms, lucky, &[]).0;
    assert!(
        terms.check(lucky, &[], &answers, &[]).is_ok() && answers.iter().all(|it| matches!(it, Answer::Tested { .. }))
    );
    let priced = terms.own_risk(&Mode::Own);
    assert_eq!([Risk { grinding_bits: 0, ..priced }, priced].map(|risk| terms.bound(risk, &answers)), [8873, 977]);

    let mut deal = Deal::tally();
    let short = deal.certify(&Offer { draws: Some(25), ..offer(Way::Own) });
    assert_eq!(deal.judge(&short), "policy-draws");
    deal.policy.margin = "99%".parse().unwrap();
    let verdict = deal.verify(&deal.certify(&Offer { margin: deal.policy.margin, ..offer(Way::Own) })).unwrap();
    assert_eq!((verdict.grinding_bits, verdict.certified), (GRINDING_BITS, verdict.reached));
}

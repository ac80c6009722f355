//! Cheats with signatures, trees, waivers and terms.

use serde_json::{Value, json};
use vouchsafe_attest::bound::Ratio;
use vouchsafe_attest::{Digest, Envelope, PrivateKey, PublicKey};
use vouchsafe_binary::Profile;
use vouchsafe_cert::statements::{Answer, Opening, Waiver};
use vouchsafe_cert::vendor::{Offer, Survey, Way};

use crate::deal::*;

type Cheat = fn(&mut Opening);

const IN_TOTO: &str = "application/vnd.in-toto+json";

fn tested(opening: &mut Opening) -> Vec<(&mut u64, &mut Vec<Digest>, &mut Digest, &mut Vec<Digest>)> {
    opening
        .answers
        .iter_mut()
        .filter_map(|it| {
            if let Answer::Tested { point, tests, salt, path } = it { Some((point, tests, salt, path)) } else { None }
        })
        .collect()
}

fn waivers(opening: &mut Opening) -> Vec<&mut Waiver> {
    opening
        .answers
        .iter_mut()
        .filter_map(|it| if let Answer::Waived(waiver) = it { Some(waiver) } else { None })
        .collect()
}

#[test]
fn only_what_the_pinned_key_has_signed_counts() {
    let deal = Deal::tally();
    let certificate = deal.certify(&nonce());
    let payload = String::from_utf8(certificate.payload().unwrap()).unwrap();
    let around = |kind, payload: &str, key| deal.judge(&Envelope::around(kind, payload.as_bytes(), key));
    let (key, stranger) = (Some(&deal.key), PrivateKey::generate());
    assert_eq!(around(IN_TOTO, &payload, key), ACCEPTED);
    assert_eq!(around(IN_TOTO, &payload, Some(&stranger)), "key-unpinned");
    assert_eq!(around(IN_TOTO, &payload, None), "unsigned");
    assert_eq!(around("text/plain", &payload, key), "payload-type");
    assert_eq!(around(IN_TOTO, &payload.replace("opening:v1", "opening:v2"), key), "predicate-type");
    assert_eq!(
        around(IN_TOTO, &payload.replace("\"certified\":", "\"certified\":0,\"certified\":"), key),
        "duplicate-key"
    );
    assert_eq!(around(IN_TOTO, &payload.replace("\"certified\":", "\"more\":0,\"certified\":"), key), "malformed");
    let mut edited = json!(Envelope::around(IN_TOTO, format!("{payload} ").as_bytes(), None));
    edited["signatures"] = json!(certificate)["signatures"].take();
    assert_eq!(deal.judge(&serde_json::from_value(edited).unwrap()), "signature-wrong");
    let neutral = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA";
    assert_eq!(PublicKey::parse(neutral).unwrap_err().code, "key-weak");
}

#[test]
fn an_opening_is_held_to_its_commitment_and_its_draw() {
    let deal = Deal::tally();
    let certificate = deal.certify(&nonce());
    let cheats: [(&str, Cheat); _] = [
        (ACCEPTED, |_| ()),
        ("leaf-other", |it| tested(it)[0].1[0] = Digest::of("another test")),
        ("leaf-other", |it| *tested(it)[0].2 = Digest::default()),
        ("test-other", |it| it.tests[0] = it.tests[0].replace("\"exit\":", "\"exit\": ")),
        // As if an inner node were the leaf, and as if the tree were larger.
        ("leaf-other", |it| _ = tested(it)[0].3.remove(0)),
        ("leaf-other", |it| tested(it)[0].3.push(Digest::default())),
        ("leaf-other", |it| {
            let mut all = tested(it);
            (*all[0].1, *all[0].2, *all[0].3) = (all[1].1.clone(), *all[1].2, all[1].3.clone());
        }),
        ("leaf-other", |it| it.open.public_points.push(0)),
        ("waiver-other", |it| {
            let mut all = waivers(it);
            *all[0] = Waiver { point: all[0].point, ..all[1].clone() };
        }),
        ("waiver-slot", |it| waivers(it)[0].slot = 1000),
        ("waiver-other", |it| {
            let answer = it.answers.iter_mut().find(|it| matches!(it, Answer::Tested { .. })).unwrap();
            let Answer::Tested { point, salt, path, .. } = answer.clone() else { unreachable!() };
            *answer = Answer::Waived(Waiver { slot: 0, point, reason: String::new(), salt, path });
        }),
        ("draw-unanswered", |it| it.answers[0] = Answer::Untested { point: it.answers[0].point() }),
        ("draw-short", |it| _ = it.answers.pop()),
        ("draw-other", |it| it.answers[0] = it.answers[1].clone()),
        ("draw-other", |it| *tested(it)[0].0 += 1),
        ("figure-other", |it| it.certified += 1),
        ("test-other", |it| it.tests.push("{}".to_owned())),
    ];
    for (index, (code, cheat)) in cheats.into_iter().enumerate() {
        assert_eq!(deal.judge(&deal.reopened(&certificate, cheat)), code, "{index}");
    }
}

#[test]
fn terms_are_no_weaker_than_the_customers() {
    let mut deal = Deal::tally();
    let (plain, full) = (deal.certify(&nonce()), deal.certify(&offer(Way::Full)));
    assert_eq!(deal.judge(&deal.certify(&Offer { draws: Some(10), ..nonce() })), "policy-draws");
    assert_eq!(deal.judge(&deal.certify(&Offer { alpha: Ratio::one_in(5), ..nonce() })), "policy-alpha");
    assert_eq!(deal.judge(&deal.recommitted(&full, |_, _| ())), ACCEPTED);
    assert_eq!(
        deal.judge(
            &deal.recommitted(&full, |it, _| (it.terms.points, it.terms.untested) = (it.terms.points + 1, None))
        ),
        "points-other"
    );
    assert_eq!(deal.judge(&deal.recommitted(&full, |it, _| it.point_list = Digest::default())), "points-other");
    assert_eq!(deal.judge(&deal.recommitted(&full, |it, _| it.profile = Profile::Functions)), "policy-profile");
    assert_eq!(deal.judge(&deal.recommitted(&full, |it, _| it.terms.points = u64::MAX)), "oversized");
    assert_eq!(deal.judge(&deal.recommitted(&full, |it, _| it.terms.draws = 1 << 30)), "oversized");
    assert_eq!(deal.judge(&deal.recommitted(&full, |it, _| it.limits.seconds = 1000)), "oversized");
    deal.policy.modes = vec!["nonce".to_owned()];
    assert_eq!([deal.judge(&plain), deal.judge(&full)], [ACCEPTED, "policy-mode"]);
    deal.policy.depth = 2;
    assert_eq!(deal.judge(&plain), "policy-depth");
    deal.measure(&sums(), Survey { depth: 2, ..Survey::default() });
    assert!(deal.verify(&deal.certify(&nonce())).unwrap().sentence().contains("2 passing tests for each"));
}

#[test]
fn one_test_does_not_count_twice() {
    use vouchsafe_cert::sample::{Leaves, seed};
    use vouchsafe_cert::statements::{Commitment, test_digest};

    let deal = Deal::tally();
    let certificate = deal.certify(&offer(Way::Own));
    let test = |sum: &str, expect: Value| json!({ "format": 1, "args": [sum], "expect": expect }).to_string();
    let judge = |tests: [String; 2]| {
        let points = opening_of(&certificate).commitment.unverified::<Commitment>().unwrap().predicate.terms.points;
        // Every run starts at the first point.
        let assigned = (0..points).map(|it| if it == 0 { vec![0, 1] } else { Vec::new() }).collect();
        let leaves = Leaves::new(
            tests.iter().map(|it| test_digest(it)).collect(),
            assigned,
            (1..points).map(|it| (it, String::new())).collect(),
        );
        let forged = deal.recommitted(&certificate, |it, _| {
            (it.terms.depth, it.terms.untested, it.terms.root, it.terms.draws) =
                (2, Some(points - 1), leaves.tree().root(), points)
        });
        deal.judge(&deal.reopened(&forged, |it| {
            let Commitment { terms, mode, .. } = it.commitment.unverified().unwrap().predicate;
            (it.answers, it.explanations) =
                leaves.open(&terms, seed(it.commitment.digest().unwrap(), &mode, None, None), &[]);
            (it.tests, it.certified) = (tests.to_vec(), 1);
        }))
    };
    assert_eq!(
        judge([test("1", json!({})), test("1", json!({})).replacen('{', "{\"arg0\":\"tally\",", 1)]),
        "tests-alike"
    );
    assert_eq!(judge([test("1", json!({})), test("2", json!({}))]), ACCEPTED);
    assert_eq!(judge([test("1", json!({})), test("1", json!({ "stdout": "1\n" }))]), "tests-alike");
}

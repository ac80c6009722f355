//! Every mode, profile and kind of file, with a vendor who tells the truth.

use serde_json::{Value, json};
use vouchsafe_attest::{Envelope, PrivateKey};
use vouchsafe_binary::Profile;
use vouchsafe_cert::customer::signed_verdict;
use vouchsafe_cert::statements::PointList;
use vouchsafe_cert::vendor::{self, Offer, Prompt, Survey, Way, lines_of};
use vouchsafe_cert::{Shipment, files};

use crate::deal::*;

fn library_tests() -> Vec<Value> {
    let weigh = json!({ "function": "weigh", "args": [1, 1, 1, 1, 1, 1, 1, -1, { "real": 0.5 }, { "float": 0.25 }], "returns": "int32" });
    let feed =
        |counter| json!({ "function": "counter_feed", "args": [counter, { "text": "banana" }], "returns": "int64" });
    let mut filled = feed(json!({ "buffer": "counter" }));
    filled["stores"] = json!([{ "buffer": "counter", "offset": 0, "size": 8, "value": { "text": "n" } }]);
    vec![
        json!({ "calls": [weigh], "expect": { "results": [320] } }),
        json!({ "calls": [{ "function": "counter_new", "args": [{ "text": "a" }], "returns": "handle" }, feed(json!({ "result": 0 }))], "expect": { "results": [1, 3] } }),
        json!({ "env": { "STEP": "" }, "buffers": { "counter": { "size": 16 } }, "calls": [filled], "expect": { "results": [4] } }),
    ]
}

#[test]
fn every_mode_certifies_no_more_than_the_truth_and_no_less_than_its_margin() {
    let deal = Deal::empty().shipping("tally", TALLY, "gcc -O1 -s");
    let measured = deal.measure(&sums(), Survey::default());
    for way in [Way::Nonce { audience: None }, Way::Own, Way::Beacon { round: 1000, log: None }, Way::Full] {
        let verdict = deal.verify(&deal.certify(&offer(way.clone()))).unwrap();
        let doubtful = if matches!(way, Way::Full) { 0 } else { measured.points / 20 };
        assert!((measured.tested - doubtful..=measured.tested).contains(&verdict.certified), "{}", verdict.sentence());
        let hidden = deal.verify(&deal.certify(&Offer { hides_count: true, ..offer(way) })).unwrap();
        assert!(hidden.commitment.terms.untested.is_none() && hidden.certified > measured.tested / 2);
    }
}

#[test]
fn the_tracer_and_the_emulator_take_programs_and_libraries_in_every_profile() {
    for compiler in ["gcc -O2 -s", "gcc -O0 -no-pie -fno-pic", "aarch64-linux-gnu-gcc -O2 -s"] {
        let mut deal = Deal::empty().shipping("tally", TALLY, compiler);
        for profile in [Profile::Functions, Profile::Leaves, Profile::Blocks, Profile::Edges] {
            let [few, all] =
                [&sums()[..1], &sums()].map(|tests| deal.measure(tests, Survey { profile, ..Survey::default() }));
            assert!(
                few.tested <= all.tested && all.points / 2 < all.tested + 3 && all.tested <= all.points,
                "{compiler} {profile:?}"
            );
            assert!(profile == Profile::Functions || (few.tested < all.tested && all.tested < all.points));
            deal.policy.profiles = vec![profile];
            assert_eq!(deal.verify(&deal.certify(&offer(Way::Full))).unwrap().certified, all.tested);
        }
        let library = format!("{} -shared -fPIC -Wl,-soname,libcount.so.1", compiler.replace("-no-pie -fno-pic", ""));
        let deal = Deal::empty().shipping("libcount.so.1.0", LIBRARY, &library);
        let measured = deal.measure(&library_tests(), Survey::default());
        assert!(measured.tested > measured.points / 2, "{compiler}");
        assert_eq!(deal.judge(&deal.certify(&nonce())), ACCEPTED);
    }
}

#[test]
fn public_tests_shrink_the_draw_and_a_budget_stops_disclosure() {
    let (deal, mut tests) = (Deal::tally(), sums());
    let private = deal.verify(&deal.certify(&nonce())).unwrap().commitment.terms;
    tests[0]["public"] = true.into();
    deal.measure(&tests, Survey::default());
    let public = deal.verify(&deal.certify(&Offer { attempt: Some(1), ..nonce() })).unwrap().commitment.terms;
    assert!(public.public_points > 0 && public.draws < private.draws);
    deal.commit(&offer(Way::Full));
    assert!(deal.try_open(Prompt::Nothing, None, Some(3)).unwrap_err().to_string().contains("the budget is 3"));
    assert!(deal.try_open(Prompt::Nothing, None, Some(30)).is_ok());
}

#[test]
fn the_expected_disclosure_is_what_audits_disclose_on_average() {
    const AUDITS: usize = 60;
    let (deal, offer) = (Deal::tally(), Offer { draws: Some(12), ..offer(Way::Own) });
    let expected = vendor::commit(&offer, &deal.key, &deal.state(), true).unwrap().expected_disclosure;
    let disclosed: usize = (0..AUDITS).map(|_| opening_of(&deal.certify(&offer)).tests.len()).sum();
    assert!((disclosed as f64 / AUDITS as f64 - expected).abs() < 1.0, "{disclosed} {expected}");
}

#[test]
fn source_lines_need_a_list_that_the_customer_trusts_and_reasons_are_drawn() {
    let mut deal = Deal::empty();
    let (debug, lister) = (deal.build("debug", TALLY, "gcc -O0 -g"), PrivateKey::generate());
    deal.tool("strip -o tally debug");
    deal.files.push(deal.path("tally"));
    let shipment = Shipment::read(&deal.files).unwrap();
    let shipped = shipment.shipped().unwrap();
    let list =
        PointList::of(&shipped, Profile::Lines, &lines_of(&shipped, std::slice::from_ref(&debug)).unwrap(), false);
    let certify = |deal: &Deal, list: &PointList, key| {
        files::publish::<PointList>(&deal.path("list"), &Envelope::sign(&shipment.subjects, list, Some(key))).unwrap();
        deal.measure(
            &sums(),
            Survey { list: Some(deal.path("list")), debug_files: vec![debug.clone()], ..Survey::default() },
        );
        deal.certify(&Offer { explanations: Some(deal.path("reasons")), ..nonce() })
    };
    std::fs::write(deal.path("reasons"), "\u{feff}[[untested]]\r\nfunction = 'main'\r\nreason = 'files'\r\n[[untested]]\r\nfile = 'source.c'\r\nreason = '<rare>'\r\n").unwrap();
    let certificate = certify(&deal, &list, &lister);
    let line = 1 + TALLY.lines().position(|it| it.contains("bad modulus")).unwrap();
    assert!(
        std::fs::read_to_string(deal.path("state/untested.txt")).unwrap().contains(&format!("source.c:{line} apply"))
    );

    assert_eq!(deal.judge(&certificate), "policy-profile");
    deal.policy.profiles = vec![Profile::Lines];
    assert_eq!(deal.judge(&certificate), "points-unchecked");
    deal.policy.lister = Some(lister.public());
    let verdict = deal.verify(&certificate).unwrap();
    assert!(
        verdict.explanations.len() == 10
            && verdict.explanations.iter().all(|it| ["files", "<rare>"].contains(&it.1.as_str()))
    );
    assert!(!verdict.page(&[], None).contains("<rare>"));

    let mut shrunken = list.clone();
    shrunken.points[0].truncate(list.points[0].len() - 3);
    let own = certify(&deal, &shrunken, &deal.key);
    assert_eq!(deal.judge(&own), "key-unpinned");
    (deal.policy.lister, deal.policy.debug_files) = (None, vec![debug.clone()]);
    assert_eq!([deal.judge(&certificate), deal.judge(&own)], [ACCEPTED, "points-other"]);
}

#[test]
fn an_auditor_rebuilds_and_signs_a_verdict() {
    let (mut deal, auditor) = (Deal::tally(), PrivateKey::generate());
    let (certificate, given) = (deal.certify(&offer(Way::Full)), Shipment::read(&deal.files).unwrap());
    deal.policy.rebuilt = vec![deal.build("other", TALLY, "gcc -O2 -s")];
    assert_eq!(deal.judge(&certificate), "rebuild-other");
    deal.policy.rebuilt = vec![deal.build("same", TALLY, "gcc -O1 -s")];
    let signed = Envelope::sign(&given.subjects, &deal.verify(&certificate).unwrap(), Some(&auditor));
    assert!(signed_verdict(&signed, &auditor.public(), &given, &deal.policy).unwrap().1.is_rebuilt);
    assert_eq!(code_of(signed_verdict(&signed, &deal.key.public(), &given, &deal.policy)), "key-unpinned");
    let other = Shipment::read(&[deal.path("other")]).unwrap();
    assert_eq!(code_of(signed_verdict(&signed, &auditor.public(), &other, &deal.policy)), "file-other");
}

//! Damaged certificates and ELF files give errors, never panics. `VOUCHSAFE_ROUNDS` makes the run longer.

use fastrand::Rng;
use serde_json::{Value, json};
use vouchsafe_attest::{Envelope, strict_json};
use vouchsafe_binary::{Code, Elf, Lines, Profile, Reference};
use vouchsafe_cert::statements::{Commitment, Opening, test_digest};
use vouchsafe_cert::vendor::{Survey, Way};

use crate::deal::*;

fn rounds(usual: u64) -> std::ops::Range<u64> {
    0..usual * std::env::var("VOUCHSAFE_ROUNDS").map_or(1, |it| it.parse().unwrap())
}

fn damaged(bytes: &[u8], rng: &mut Rng) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    for _ in 0..rng.usize(1..6) {
        // The headers are at both ends.
        let at = [
            rng.usize(..bytes.len()),
            rng.usize(..bytes.len().min(900)),
            bytes.len() - 1 - rng.usize(..bytes.len().min(2000)),
        ][rng.usize(..3)];
        let (length, byte) = ([1, 1, 4, 8][rng.usize(..4)], [0, 0xff, 0x7f, rng.u8(..)][rng.usize(..4)]);
        bytes.iter_mut().skip(at).take(length).for_each(|it| *it = byte);
    }
    bytes.truncate(if rng.u8(..20) == 0 { rng.usize(..bytes.len()) } else { bytes.len() });
    bytes
}

fn change(value: &mut Value, rng: &mut Rng) {
    match value {
        Value::Object(all) if !all.is_empty() && rng.u8(..20) > 0 => change(rng.choice(all.values_mut()).unwrap(), rng),
        Value::Array(all) if !all.is_empty() && rng.u8(..4) > 0 => change(rng.choice(all.iter_mut()).unwrap(), rng),
        Value::Array(all) => *all = if rng.bool() { Vec::new() } else { [all.clone(), all.clone()].concat() },
        Value::Number(_) => *value = json!(rng.choice([0, 1, 2, 7, 100, u32::MAX.into(), 1 << 32, u64::MAX])),
        Value::String(text) if !text.is_empty() => {
            *text = String::from_utf8_lossy(&damaged(text.as_bytes(), rng)).into_owned()
        }
        _ => *value = rng.choice([json!(null), json!(0), json!(""), json!([]), json!({})]).unwrap(),
    }
}

fn changed<T: serde::Serialize + serde::de::DeserializeOwned>(whole: &mut T, rng: &mut Rng) {
    let mut value = json!(whole);
    change(&mut value, rng);
    serde_json::from_value(value).into_iter().for_each(|it| *whole = it);
}

#[test]
fn damaged_elf_files_give_errors() {
    let (deal, mut outcomes) = (Deal::empty(), [0, 0]);
    for command in
        ["gcc -O2 -g", "gcc -O2 -s -no-pie -fno-pic", "aarch64-linux-gnu-gcc -O2 -s -shared -fPIC", "gcc -O2 -c"]
    {
        let whole = std::fs::read(deal.build("whole", TALLY, command)).unwrap();
        for seed in rounds(2500) {
            let bytes = damaged(&whole, &mut Rng::with_seed(seed));
            let listed = Elf::parse(&bytes).and_then(|elf| {
                let (code, lines) = (Code::of(&elf)?, Lines::read(&bytes, &elf).ok());
                Ok(Profile::ALL.map(|it| it.points(&code, lines.as_ref()).len() + code.repeated_blocks(&elf)))
            });
            outcomes[usize::from(listed.is_ok() | Reference::read(&bytes).is_ok_and(|_| command.ends_with("-c")))] += 1;
        }
    }
    assert!(outcomes.iter().all(|&it| it > 1000), "{outcomes:?}");
}

#[test]
fn damaged_certificates_are_never_worth_more() {
    let deal = Deal::empty().shipping("tally", TALLY, "gcc -O1 -s");
    let (truth, mut rejected) = (deal.measure(&sums()[..1], Survey::default()).tested, 0);
    for way in [Way::Nonce { audience: None }, Way::Full, Way::Beacon { round: 1000, log: None }] {
        let certificate = deal.certify(&offer(way));
        for mut rng in rounds(200).map(Rng::with_seed) {
            let forged = match rng.u8(..4) {
                0 => strict_json::<Envelope>(&damaged(certificate.to_json().as_bytes(), &mut rng))
                    .unwrap_or(certificate.clone()),
                1 => deal.reopened(&certificate, |it: &mut Opening| changed(it, &mut rng)),
                2 => deal.recommitted(&certificate, |it: &mut Commitment, _| changed(it, &mut rng)),
                _ => deal.recommitted(&certificate, |_, it| {
                    let mut test: Value = serde_json::from_str(&it.tests[0]).unwrap();
                    change(&mut test, &mut rng);
                    (it.tests[0], it.open.public_tests) = (test.to_string(), vec![test_digest(&test.to_string())]);
                }),
            };
            match deal.verify(&forged) {
                Ok(verdict) => assert!(verdict.certified <= truth && verdict.page(&[], None).len() > 1000),
                Err(_) => rejected += 1,
            }
        }
    }
    assert!(rejected > 200);
}

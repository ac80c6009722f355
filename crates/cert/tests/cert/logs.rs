//! Cheats with the beacon and the public log.

use std::path::Path;

use vouchsafe_attest::beacon::{LEAD, time_of};
use vouchsafe_attest::note::NoteKey;
use vouchsafe_attest::{Envelope, PrivateKey};
use vouchsafe_cert::archive;
use vouchsafe_cert::customer::Records;
use vouchsafe_cert::statements::Mode;
use vouchsafe_cert::vendor::{Prompt, Way};

use crate::deal::*;

const ORIGIN: &str = "example.org/log";

struct Public {
    deal: Deal,
    keeper: PrivateKey,
    witness: PrivateKey,
}

impl Public {
    fn new() -> Self {
        Self { deal: Deal::tally(), keeper: PrivateKey::generate(), witness: PrivateKey::generate() }
    }

    fn commit(&self) -> Envelope {
        self.deal.commit(&offer(Way::Beacon { round: 1000, log: Some(ORIGIN.to_owned()) }))
    }

    fn append(&self, log: &str, commitment: &Envelope) -> NoteKey {
        archive::append(&self.deal.path(log), commitment, &self.keeper, Some(ORIGIN)).unwrap().1
    }

    /// With a witness who sees the log so many seconds before the round.
    fn certify(&mut self, log: &str, lead: u64) -> Envelope {
        let (commitment, dir) = (self.commit(), self.deal.path(log));
        let (key, mut records) =
            (self.append(log, &commitment), Records::open(&self.deal.path(&format!("seen of {log}"))).unwrap());
        let witness =
            archive::cosign(&dir, &key, ("witness", &self.witness), &mut records, time_of(1000) - lead).unwrap();
        let proof = archive::prove(&dir, &commitment).unwrap();
        (self.deal.policy.log, self.deal.policy.witnesses) = (Some((dir, key)), vec![witness]);
        self.deal.try_open(Prompt::Beacon(round_1000()), Some(proof), None).unwrap()
    }
}

#[test]
fn the_beacon_is_drands_and_comes_after_the_witness() {
    let mut public = Public::new();
    let (certificate, late) = (public.certify("log", LEAD), public.certify("log", LEAD - 1));
    let deal = &public.deal;
    assert_eq!([deal.judge(&certificate), deal.judge(&late)], [ACCEPTED, "beacon-early"]);
    assert_eq!(
        deal.judge(&deal.reopened(&certificate, |it| it.beacon.as_mut().unwrap().signature[5] ^= 1)),
        "beacon-forged"
    );
    assert_eq!(deal.judge(&deal.reopened(&certificate, |it| it.beacon.as_mut().unwrap().round = 999)), "beacon-round");
    let elsewhere = Mode::Beacon { chain: "own".to_owned(), round: 1000, log: Some(ORIGIN.to_owned()) };
    assert_eq!(deal.judge(&deal.recommitted(&certificate, |it, _| it.mode = elsewhere)), "beacon-chain");
}

#[test]
fn the_log_counts_the_vendors_attempts_and_no_strangers() {
    let (mut public, stranger) = (Public::new(), Public::new());
    for commitment in [public.commit(), stranger.commit(), public.commit()] {
        public.append("log", &commitment);
    }
    let certificate = public.certify("log", LEAD);
    public.append("log", &public.commit());
    let verdict = public.deal.verify(&certificate).unwrap();
    assert_eq!((verdict.attempt, verdict.grinding_bits), (Some(3), 0));
    public.deal.policy.witnesses.clear();
    let unwitnessed = public.deal.verify(&certificate).unwrap();
    assert!(unwitnessed.grinding_bits == 80 && unwitnessed.warnings[0].contains("No log with a witness"));
}

#[test]
fn the_log_is_whole_witnessed_and_only_grows() {
    let mut public = Public::new();
    let first = public.certify("log", LEAD);
    public.deal.tool("cp -r log old");
    public.deal.tool("cp -r log fork");
    let forked = public.certify("fork", LEAD);
    let second = public.certify("log", LEAD);
    let judge = |deal: &mut Deal, log: &str, certificate| {
        deal.policy.log.as_mut().unwrap().0 = deal.path(log);
        deal.judge(certificate)
    };
    let deal = &mut public.deal;
    assert_eq!([judge(deal, "log", &first), judge(deal, "log", &second)], [ACCEPTED; 2]);
    assert_eq!(judge(deal, "old", &first), "log-rolled-back");
    assert_eq!([judge(deal, "fork", &forked), judge(deal, "log", &forked)], ["log-forked"; 2]);
    assert_eq!(
        deal.judge(&deal.reopened(&second, |it| it.log_proof = opening_of(&first).log_proof)),
        "log-lacks-entry"
    );

    let witness = deal.policy.witnesses[0].clone();
    deal.policy.witnesses.push(NoteKey { key: PrivateKey::generate().public(), ..witness });
    assert_eq!(deal.judge(&second), "log-unwitnessed");
    deal.policy.witnesses.pop();
    change_file(&deal.path("log").join(Path::new("tile/entries/000.p/2")), |it| it[20] ^= 1);
    assert_eq!(deal.judge(&second), "log-withheld");
    deal.policy.log.as_mut().unwrap().1.key = deal.key.public();
    assert_eq!(judge(deal, "fork", &forked), "log-unsigned");
}

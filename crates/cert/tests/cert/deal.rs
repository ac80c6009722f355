//! A vendor and a customer in one folder, and the means to forge what passes between them.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;
use vouchsafe_attest::beacon::Round;
use vouchsafe_attest::bound::Ratio;
use vouchsafe_attest::{Envelope, PrivateKey, Subject};
use vouchsafe_cert::customer::{Policy, Records, Verifier};
use vouchsafe_cert::files::PrivateFolder;
use vouchsafe_cert::statements::{Commitment, Opening, Verdict, test_digest};
use vouchsafe_cert::vendor::{self, Measured, Offer, Prompt, Release, Survey, Test, Way};
use vouchsafe_cert::{Allowance, Error, Shipment, Workers};

pub const TALLY: &str = include_str!("../../../../examples/tally/tally.c");
pub const LIBRARY: &str = include_str!("c/library.c");
pub const ACCEPTED: &str = "accepted";

pub struct Deal {
    folder: TempDir,
    pub key: PrivateKey,
    pub files: Vec<PathBuf>,
    pub policy: Policy,
    pub workers: Workers,
}

pub fn code_of<T>(outcome: Result<T, Error>) -> &'static str {
    match outcome {
        Ok(_) => ACCEPTED,
        Err(Error::Rejected(it)) => it.code,
        Err(other) => panic!("{other}"),
    }
}

pub fn round_1000() -> Round {
    let signature = "b44679b9a59af2ec876b1a6b1ad52ea9b1615fc3982b19576350f93447cb1125e342b73a8dd2bacbe47e4b6b63ed5e39";
    serde_json::from_value(json!({ "round": 1000, "signature": signature })).unwrap()
}

pub fn sums() -> Vec<Value> {
    let sums = ["1 2 +", "7 2 -", "6 7 *", "7 2 /", "7 4 %", "6 3 &", "12 18 '", "1 2 (", "2 10 )", "1 +", "1 0 /"];
    sums.map(|it| json!({ "args": [it] })).into_iter().chain([json!({ "stdin": "1 1 +\n" })]).collect()
}

pub fn offer(way: Way) -> Offer {
    let (alpha, margin) = (Ratio::one_in(100), Ratio::one_in(20));
    Offer {
        product: None,
        release: String::new(),
        way,
        alpha,
        margin,
        draws: None,
        attempt: None,
        hides_count: false,
        explanations: None,
    }
}

pub fn nonce() -> Offer {
    offer(Way::Nonce { audience: None })
}

pub fn opening_of(certificate: &Envelope) -> Opening {
    certificate.unverified::<Opening>().unwrap().predicate
}

fn with_format(mut test: Value) -> Value {
    test["format"] = 1.into();
    test
}

impl Deal {
    pub fn empty() -> Self {
        let key = PrivateKey::generate();
        let policy = Policy { vendor: Some(key.public()), ..Policy::default() };
        let workers = Workers { jobs: 1, walls: None, allowance: Allowance { seconds: 3, ..Allowance::default() } };
        Self { folder: TempDir::new().unwrap(), key, files: Vec::new(), policy, workers }
    }

    /// The example, built and measured.
    pub fn tally() -> Self {
        let deal = Self::empty().shipping("tally", TALLY, "gcc -O1 -s");
        deal.measure(&sums(), Survey::default());
        deal
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// `command` is a compiler and its flags, which follow the source.
    pub fn build(&self, name: &str, source: &str, command: &str) -> PathBuf {
        let (compiler, flags) = command.split_once(' ').unwrap();
        std::fs::write(self.path("source.c"), source).unwrap();
        self.tool(&format!("{compiler} -w source.c -o {name} {flags}"));
        self.path(name)
    }

    pub fn tool(&self, line: &str) {
        let mut words = line.split_whitespace();
        let output = Command::new(words.next().unwrap()).args(words).current_dir(&self.folder).output().unwrap();
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
    }

    pub fn shipping(mut self, name: &str, source: &str, command: &str) -> Self {
        self.files.push(self.build(name, source, command));
        self
    }

    pub fn state(&self) -> PrivateFolder {
        PrivateFolder::open(&self.path("state")).unwrap()
    }

    pub fn records(&self) -> Records {
        Records::open(&self.path("records")).unwrap()
    }

    pub fn try_measure(&self, tests: &[Value], survey: Survey) -> Result<Measured, Error> {
        let test = |test: &Value| {
            let mut test = with_format(test.clone());
            let is_public = test.as_object_mut().unwrap().remove("public").is_some();
            Test { path: PathBuf::new(), case: serde_json::from_value(test).unwrap(), is_public }
        };
        let (shipment, survey) =
            (Shipment::read(&self.files)?, Survey { depth: survey.depth.max(1), workers: self.workers, ..survey });
        vendor::measure((&shipment, &shipment.product()?), tests.iter().map(test).collect(), &survey, &self.state())
    }

    /// No test may be dropped.
    pub fn measure(&self, tests: &[Value], survey: Survey) -> Measured {
        let measured = self.try_measure(tests, survey).unwrap();
        assert!(measured.dropped.is_empty(), "{:?}", measured.dropped);
        measured
    }

    pub fn commit(&self, offer: &Offer) -> Envelope {
        vendor::commit(offer, &self.key, &self.state(), false).unwrap().envelope
    }

    pub fn challenge(&self, commitment: &Envelope) -> Envelope {
        let mut records = self.records();
        let key = records.folder.own_key().unwrap();
        records.challenge(commitment, self.key.public(), self.policy.product.clone(), &key).unwrap().0
    }

    pub fn try_open(
        &self,
        prompt: Prompt,
        log_proof: Option<String>,
        budget: Option<usize>,
    ) -> Result<Envelope, Error> {
        Ok(vendor::open(Release { prompt, commitment: None, log_proof, budget }, &self.key, &self.state())?.envelope)
    }

    pub fn certify(&self, offer: &Offer) -> Envelope {
        let commitment = self.commit(offer);
        let prompt = match offer.way {
            Way::Nonce { .. } => Prompt::Challenge(self.challenge(&commitment)),
            Way::Beacon { .. } => Prompt::Beacon(round_1000()),
            _ => Prompt::Nothing,
        };
        self.try_open(prompt, None, None).unwrap()
    }

    pub fn verify_against(&self, certificate: &Envelope, given: &Shipment) -> Result<Verdict, Error> {
        Ok(Verifier { policy: &self.policy, records: &mut self.records(), workers: self.workers }
            .verify(certificate, given)?
            .1)
    }

    pub fn verify(&self, certificate: &Envelope) -> Result<Verdict, Error> {
        self.verify_against(certificate, &Shipment::read(&self.files)?)
    }

    pub fn judge(&self, certificate: &Envelope) -> &'static str {
        code_of(self.verify(certificate))
    }

    /// The vendor signs another opening of the same commitment.
    pub fn reopened(&self, certificate: &Envelope, change: impl FnOnce(&mut Opening)) -> Envelope {
        let mut statement = certificate.unverified::<Opening>().unwrap();
        change(&mut statement.predicate);
        Envelope::sign(&statement.subject, &statement.predicate, Some(&self.key))
    }

    /// The vendor signs another commitment, for the files as they are now. A draw would no longer fit it.
    pub fn recommitted(&self, certificate: &Envelope, change: impl FnOnce(&mut Commitment, &mut Opening)) -> Envelope {
        let subjects: Vec<Subject> = Shipment::read(&self.files).unwrap().subjects;
        let mut opening = opening_of(certificate);
        let mut commitment = opening.commitment.unverified::<Commitment>().unwrap().predicate;
        change(&mut commitment, &mut opening);
        commitment.open = opening.open.digest();
        opening.commitment = Envelope::sign(&subjects, &commitment, Some(&self.key));
        Envelope::sign(&subjects, &opening, Some(&self.key))
    }

    /// What comes of a full certificate with one more test.
    pub fn judge_with(&self, certificate: &Envelope, test: Value) -> &'static str {
        let json = with_format(test).to_string();
        self.judge(&self.recommitted(certificate, |_, opening| {
            opening.open.public_tests.push(test_digest(&json));
            opening.tests.push(json);
        }))
    }
}

pub fn change_file(path: &Path, change: impl FnOnce(&mut Vec<u8>)) {
    let mut bytes = std::fs::read(path).unwrap();
    change(&mut bytes);
    std::fs::write(path, bytes).unwrap();
}

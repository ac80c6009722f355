//! `cert`, and what its commands share.

mod arguments;
mod bound;
mod customer;
mod log;
mod measure;
mod points;
mod vendor;

use std::path::Path;
use std::process::ExitCode;

use anyhow::Context;
pub use arguments::Cert;
use vouchsafe_attest::PrivateKey;
use vouchsafe_cert::customer::Records;
use vouchsafe_cert::files::{self, PrivateFolder};
use vouchsafe_cert::{Allowance, Error, Workers};

use self::arguments::{Memory, Sandbox, State};
use crate::complain;

const REJECTED: u8 = 5;

impl Sandbox {
    fn workers(&self) -> Workers {
        Workers {
            jobs: self.jobs.unwrap_or(0),
            walls: None,
            allowance: Allowance { seconds: self.seconds, ..Allowance::default() },
        }
    }
}

impl State {
    /// What a later command needs in order to find it.
    fn option(&self) -> String {
        if self.state == Path::new("vouchsafe-cert") {
            String::new()
        } else {
            format!(" --state {}", crate::summary::quoted(&self.state))
        }
    }
}

impl Memory {
    fn open(&self) -> anyhow::Result<Records> {
        let dir = self.records.clone().or_else(|| Some(dirs::state_dir()?.join("vouchsafe")));
        Ok(Records::open(&dir.context("you have no home folder; name one for your records with --records")?)?)
    }
}

fn private_key(path: &Path) -> Result<PrivateKey, Error> {
    let passphrase = || rpassword::prompt_password(format!("Passphrase of {}: ", path.display())).unwrap_or_default();
    PrivateKey::parse(&files::read(path)?, passphrase).map_err(|it| Error::at(path)(it.message))
}

fn named_or_own_key(path: Option<&Path>, folder: &PrivateFolder) -> Result<PrivateKey, Error> {
    path.map_or_else(|| folder.own_key(), private_key)
}

fn now() -> u64 {
    chrono::Utc::now().timestamp() as u64
}

fn date(seconds: u64) -> String {
    let time = i64::try_from(seconds).ok().and_then(|it| chrono::DateTime::from_timestamp(it, 0));
    time.map_or("no date".to_owned(), |it| it.to_string())
}

pub fn cert(command: Cert) -> anyhow::Result<ExitCode> {
    let judges = matches!(command, Cert::Challenge(_) | Cert::Verify(_) | Cert::Log(_));
    let done = |result: anyhow::Result<()>| result.map(|()| ExitCode::SUCCESS);
    let outcome = match command {
        Cert::Measure(arguments) => done(measure::measure(arguments)),
        Cert::Commit(arguments) => done(vendor::commit(arguments)),
        Cert::Challenge(arguments) => done(customer::challenge(arguments)),
        Cert::Open(arguments) => done(vendor::open(arguments)),
        Cert::Verify(arguments) => customer::verify(*arguments),
        Cert::Points(arguments) => done(points::points(arguments)),
        Cert::Run(arguments) => measure::run(arguments),
        Cert::Log(command) => done(log::log(command)),
        Cert::Bound(arguments) => done(bound::bound(arguments)),
    };
    match outcome {
        Err(error) if judges && matches!(error.downcast_ref(), Some(Error::Rejected(_))) => {
            complain(&format!("rejected: {error}"));
            Ok(ExitCode::from(REJECTED))
        }
        outcome => outcome,
    }
}

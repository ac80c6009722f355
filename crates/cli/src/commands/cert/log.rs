//! `cert log`.

use anyhow::ensure;
use vouchsafe_attest::beacon;
use vouchsafe_attest::log::Proof;
use vouchsafe_cert::statements::{Commitment, Mode};
use vouchsafe_cert::{archive, files, percent};
use vouchsafe_report::counted;

use super::arguments::Log;
use super::{date, now, private_key};
use crate::print;
use crate::summary::quoted;

fn summary(commitment: &Commitment) -> String {
    let Commitment { terms, profile, mode, .. } = commitment;
    let claimed =
        terms.untested.map_or("no count".to_owned(), |it| percent(terms.points.saturating_sub(it), terms.points));
    let drawn = if let Mode::Beacon { round, .. } = mode {
        format!(", drawn at {}", date(beacon::time_of(*round)))
    } else {
        String::new()
    };
    format!("{:?} claims {claimed} of {} {}{drawn}", commitment.title(), terms.points, profile.noun())
}

pub(super) fn log(command: Log) -> anyhow::Result<()> {
    match command {
        Log::Append { log, commitment, key, origin } => {
            let (index, key) =
                archive::append(&log, &files::read_json(&commitment)?, &private_key(&key)?, origin.as_deref())?;
            print(format!(
                "It is entry {index}. Publish {}, and have the witnesses run `vouchsafe cert log cosign`. The log's key:\n{key}\n",
                quoted(&log)
            ));
        }
        Log::Cosign { log, log_key, key, name, memory } => {
            let key = archive::cosign(&log, &log_key, (&name, &private_key(&key)?), &mut memory.open()?, now())?;
            print(format!(
                "Signed {}; send that to the log's keeper. Your key as a witness:\n{key}\n",
                quoted(&log.join("checkpoint"))
            ));
        }
        Log::Prove { log, commitment, out } => {
            ensure!(
                !out.exists() || Proof::parse(&files::read_text(&out)?).is_ok(),
                "{}: something else is there; move it, or name another file with --out",
                out.display()
            );
            files::write(&out, archive::prove(&log, &files::read_json(&commitment)?)?.as_bytes(), 0o644)?;
            print(format!(
                "Wrote {0}. Once the beacon's round is out:\n  vouchsafe cert open round.json --proof {0}\n",
                quoted(&out)
            ));
        }
        Log::Audit { log, log_key, vendor, product, memory } => {
            let log = memory.open()?.read_log(&log, &log_key)?;
            let history = archive::history(&log, &files::read_public_key(&vendor)?, product.as_deref());
            for ((index, statement), attempt) in history.iter().zip(1..) {
                print(format!("Attempt {attempt}, entry {index}: {}\n", summary(&statement.predicate)));
            }
            print(format!(
                "The vendor has {} among the log's {}.\n",
                counted(history.len(), "commitment"),
                log.entries.len()
            ));
        }
    }
    Ok(())
}

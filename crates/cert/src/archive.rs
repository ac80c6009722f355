//! The public log of commitments, which shows how often a vendor has tried.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::Path;

use vouchsafe_attest::log::{CHECKPOINT, Log};
use vouchsafe_attest::note::{NoteKey, is_name};
use vouchsafe_attest::{Envelope, PrivateKey, PublicKey, Statement, strict_json};

use crate::customer::Records;
use crate::statements::Commitment;
use crate::{Error, files};

fn lock(dir: &Path) -> Result<File, Error> {
    fs::create_dir_all(dir).and_then(|()| File::open(dir)).and_then(|it| it.lock().map(|()| it)).map_err(Error::at(dir))
}

fn require_name(name: Option<&str>, option: &str) -> Result<String, Error> {
    name.filter(|it| is_name(it)).map(str::to_owned).ok_or_else(|| {
        Error::Refused(format!("{option} needs a name without spaces and +, such as example.org/coverage"))
    })
}

/// Gives the entry's index, and the log's key. A new log needs an `origin`.
pub fn append(
    dir: &Path,
    commitment: &Envelope,
    key: &PrivateKey,
    origin: Option<&str>,
) -> Result<(usize, NoteKey), Error> {
    commitment.verified::<Commitment>(&commitment.unverified::<Commitment>()?.predicate.vendor)?;
    let (_lock, entry) = (lock(dir)?, commitment.to_json().into_bytes());
    let mut log = if dir.join(CHECKPOINT).exists() {
        Log::read(dir)?
    } else {
        Log::empty(&require_name(origin, "a new log: --origin")?)
    };
    let own =
        NoteKey { name: log.checkpoint.origin.clone(), role: vouchsafe_attest::note::Role::Log, key: key.public() };
    if !log.entries.is_empty() {
        log.require_signature(&own)?;
    }
    if let Some(index) = log.entries.iter().position(|it| *it == entry) {
        return Ok((index, own));
    } else if entry.len() > u16::MAX.into() {
        return Err(Error::Refused("the commitment is too large for a log".to_owned()));
    }
    log.append(entry, key).iter().try_for_each(|(name, content)| files::write(&dir.join(name), content, 0o644))?;
    Ok((log.entries.len() - 1, own))
}

/// Says as a witness, at a time in seconds since 1970, that the log has only grown since the witness last saw it.
pub fn cosign(
    dir: &Path,
    log_key: &NoteKey,
    (name, key): (&str, &PrivateKey),
    records: &mut Records,
    time: u64,
) -> Result<NoteKey, Error> {
    let _lock = lock(dir)?;
    let mut log = records.read_log(dir, log_key)?;
    let public = log.checkpoint.sign(&require_name(Some(name), "--name")?, key, Some(time));
    files::write(&dir.join(CHECKPOINT), log.checkpoint.to_string().as_bytes(), 0o644).map(|()| public)
}

pub fn prove(dir: &Path, commitment: &Envelope) -> Result<String, Error> {
    let (log, entry) = (Log::read(dir)?, commitment.to_json().into_bytes());
    log.entries
        .iter()
        .position(|it| *it == entry)
        .map(|index| log.proof(index))
        .ok_or_else(|| Error::at(dir)("the commitment is not in it"))
}

/// The different commitments that a vendor has signed, each with its first index. Nobody else can add to them.
pub fn history(log: &Log, vendor: &PublicKey, product: Option<&str>) -> Vec<(usize, Statement<Commitment>)> {
    let mut seen = BTreeSet::new();
    let own = |(index, entry): (usize, &Vec<u8>)| {
        let envelope: Envelope = strict_json(entry).ok()?;
        let statement = envelope
            .verified::<Commitment>(vendor)
            .ok()
            .filter(|it| product.is_none_or(|own| own == it.predicate.product))?;
        seen.insert(envelope.digest().ok()?).then_some((index, statement))
    };
    log.entries.iter().enumerate().filter_map(own).collect()
}

//! What a customer or a witness remembers: its challenges, the logs that it has seen, and earlier releases.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use vouchsafe_attest::log::Log;
use vouchsafe_attest::note::{Checkpoint, NoteKey};
use vouchsafe_attest::{Digest, Envelope, PrivateKey, PublicKey};

use super::Policy;
use crate::Error;
use crate::files::PrivateFolder;
use crate::statements::{Challenge, Commitment, Mode};

const NAME: &str = "records.json";

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Issued {
    pub vendor: PublicKey,
    product: String,
    pub challenge: Challenge,
}

#[derive(Default, Serialize, Deserialize)]
struct Memory {
    issued: Vec<Issued>,
    /// By the key of each log.
    checkpoints: BTreeMap<String, String>,
    /// By vendor, product and profile, the release that was verified last and its points.
    sizes: BTreeMap<String, (String, u64)>,
}

pub struct Records {
    pub folder: PrivateFolder,
    memory: Memory,
}

impl Records {
    pub fn open(dir: &Path) -> Result<Self, Error> {
        let folder = PrivateFolder::open(dir)?;
        Ok(Self { memory: folder.load(NAME)?.unwrap_or_default(), folder })
    }

    pub(super) fn issued(&self) -> &[Issued] {
        &self.memory.issued
    }

    /// A commitment gets one nonce, however often it is challenged.
    pub fn challenge(
        &mut self,
        commitment: &Envelope,
        vendor: PublicKey,
        product: Option<String>,
        key: &PrivateKey,
    ) -> Result<(Envelope, Challenge, Commitment), Error> {
        let (statement, digest, policy) = (
            commitment.verified::<Commitment>(&vendor)?,
            commitment.digest()?,
            Policy { product, ..Policy::default() },
        );
        policy.check_product(&statement.predicate)?;
        if !matches!(statement.predicate.mode, Mode::Nonce { .. }) {
            return Err(Error::Refused(format!(
                "a commitment in the mode {} needs no challenge; ask the vendor for its certificate",
                statement.predicate.mode.name()
            )));
        }
        let challenge = self
            .issued()
            .iter()
            .find(|it| it.challenge.commitment == digest)
            .map(|it| it.challenge.clone())
            .unwrap_or_else(|| {
                let earlier = self
                    .issued()
                    .iter()
                    .filter(|it| it.vendor == vendor && policy.product.as_ref().is_none_or(|own| *own == it.product))
                    .count();
                let challenge = Challenge { commitment: digest, nonce: Digest::random(), attempt: earlier as u64 + 1 };
                self.memory.issued.push(Issued {
                    vendor,
                    product: statement.predicate.product.clone(),
                    challenge: challenge.clone(),
                });
                challenge
            });
        self.folder.store(NAME, &self.memory)?;
        Ok((Envelope::sign(&statement.subject, &challenge, Some(key)), challenge, statement.predicate))
    }

    /// It is an error unless the log has only grown since it was last read.
    pub fn read_log(&mut self, dir: &Path, key: &NoteKey) -> Result<Log, Error> {
        if !dir.is_dir() {
            return Err(Error::at(dir)("there is no such folder"));
        }
        let log = Log::read(dir)?;
        log.require_signature(key)?;
        self.memory
            .checkpoints
            .get(&key.to_string())
            .map_or(Ok(()), |it| log.require_extension_of(&Checkpoint::parse(it)?))?;
        self.memory.checkpoints.insert(key.to_string(), log.checkpoint.to_string());
        self.folder.store(NAME, &self.memory).map(|()| log)
    }

    /// Gives the release that was verified before this one, with its points.
    pub(super) fn note_size(&mut self, it: &Commitment) -> Result<Option<(String, u64)>, Error> {
        let earlier = self.memory.sizes.insert(
            format!("{} {} {}", it.vendor.fingerprint(), it.profile.name(), it.product),
            (it.release.clone(), it.terms.points),
        );
        self.folder.store(NAME, &self.memory).map(|()| earlier)
    }
}

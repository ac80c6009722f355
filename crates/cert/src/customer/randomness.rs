//! Whether the vendor could have known or chosen the draw, and how often it has tried.

use vouchsafe_attest::log::Proof;
use vouchsafe_attest::note::{NoteKey, Role};
use vouchsafe_attest::{Digest, beacon, reject, require};

use super::Verifier;
use crate::sample::seed;
use crate::statements::{Challenge, Commitment, Mode, Opening, share_digest};
use crate::{Error, archive};

impl Verifier<'_> {
    /// The seed of the draw; and which attempt this is, if anything trustworthy has counted.
    pub(super) fn seed(&mut self, opening: &Opening, commitment: &Commitment) -> Result<(Digest, Option<u64>), Error> {
        let (digest, mode) = (opening.commitment.digest()?, &commitment.mode);
        match mode {
            Mode::Full | Mode::Own => Ok((seed(digest, mode, None, None), None)),
            Mode::Nonce { share, .. } => {
                let challenge = self.trusted_challenge(opening, digest)?;
                require!(
                    opening.share.map(share_digest) == Some(*share),
                    "share-other",
                    "the vendor's share of the seed is not the one that it committed to"
                );
                Ok((seed(digest, mode, Some(challenge.nonce), opening.share), Some(challenge.attempt)))
            }
            Mode::Beacon { chain, round, log } => {
                require!(chain == beacon::CHAIN, "beacon-chain", "it names another beacon than drand's quicknet");
                let Some(given) = opening.beacon.as_ref().filter(|it| it.round == *round) else {
                    return Ok(reject(
                        "beacon-round",
                        format!("it was not opened with round {round} of the beacon, which it names"),
                    )?);
                };
                Ok((
                    seed(digest, mode, Some(given.randomness()?), None),
                    self.logged_attempt(opening, commitment, log.as_deref(), *round)?,
                ))
            }
        }
    }

    fn trusted_challenge(&self, opening: &Opening, digest: Digest) -> Result<Challenge, Error> {
        let Some(envelope) = &opening.challenge else { return Ok(reject("nonce-foreign", "it answers no challenge")?) };
        let shown = envelope.unverified::<Challenge>()?.predicate;
        require!(
            shown.commitment == digest,
            "challenge-other",
            "it answers a challenge that was issued for another commitment"
        );
        if let Some(own) = self.records.issued().iter().find(|it| it.challenge.nonce == shown.nonce) {
            require!(
                own.challenge.commitment == digest,
                "nonce-replayed",
                "it reuses a nonce that you issued for another commitment"
            );
            return Ok(own.challenge.clone());
        }
        let is_trusted = self.policy.challenger.is_some_and(|key| envelope.is_signed_by(&key)) && shown.attempt > 0;
        require!(
            is_trusted,
            "nonce-foreign",
            "its nonce is not one that you issued. If you trust whoever did, name their key with --challenger"
        );
        Ok(shown)
    }

    fn logged_attempt(
        &mut self,
        opening: &Opening,
        commitment: &Commitment,
        origin: Option<&str>,
        round: u64,
    ) -> Result<Option<u64>, Error> {
        let Some((dir, key)) = self.policy.log.as_ref().filter(|_| !self.policy.witnesses.is_empty()) else {
            return Ok(None);
        };
        let (log, entry) = (self.records.read_log(dir, key)?, opening.commitment.to_json());
        let proof =
            opening.log_proof.as_deref().map(Proof::parse).transpose()?.filter(|it| {
                origin == Some(&key.name) && it.checkpoint.origin == key.name && it.is_of(entry.as_bytes())
            });
        let Some(proof) = proof else {
            return Ok(reject("log-lacks-entry", "it does not show that the commitment is in the log that you named")?);
        };
        log.require_extension_of(&proof.checkpoint)?;
        let seen_at = |witness: &NoteKey| {
            proof
                .checkpoint
                .signed_at(witness)
                .filter(|_| witness.role == Role::Witness && witness.key != commitment.vendor)
        };
        for witness in &self.policy.witnesses {
            let Some(time) = seen_at(witness) else {
                return Ok(reject(
                    "log-unwitnessed",
                    format!("the witness {} has not cosigned the log with the commitment in it", witness.name),
                )?);
            };
            require!(
                time.saturating_add(beacon::LEAD) <= beacon::time_of(round),
                "beacon-early",
                "the witness {} saw the commitment less than ten minutes before the beacon's round, or after it",
                witness.name
            );
        }
        let history = archive::history(&log, &commitment.vendor, self.policy.product.as_deref());
        Ok(Some(history.iter().filter(|it| it.0 as u64 <= proof.index).count().max(1) as u64))
    }
}

//! What a customer trusts, and the least that it accepts.

use std::path::PathBuf;

use vouchsafe_attest::bound::{MOST_DRAWS, Ratio};
use vouchsafe_attest::note::NoteKey;
use vouchsafe_attest::{PublicKey, Rejection, require};
use vouchsafe_binary::{PROFILE_VERSION, Profile};

use crate::statements::{Commitment, Mode};

const MOST_POINTS: u64 = 1 << 32;
const MOST_DEPTH: u64 = 100;

#[derive(Clone)]
pub struct Policy {
    /// `None` for the one that was named with the challenge.
    pub vendor: Option<PublicKey>,
    /// Without one, every product of the vendor's counts as an attempt.
    pub product: Option<String>,
    pub alpha: Ratio,
    pub margin: Ratio,
    pub depth: u64,
    pub profiles: Vec<Profile>,
    /// Empty for all.
    pub modes: Vec<String>,
    pub most_undecoded: Ratio,
    /// Someone else whose nonce is trusted.
    pub challenger: Option<PublicKey>,
    pub log: Option<(PathBuf, NoteKey)>,
    /// Each of them must have seen the commitment.
    pub witnesses: Vec<NoteKey>,
    /// Who may sign a list of lines, and the debug files from which to make one.
    pub lister: Option<PublicKey>,
    pub debug_files: Vec<PathBuf>,
    pub references: Vec<PathBuf>,
    pub suppliers: Vec<PublicKey>,
    /// The verifier's own builds of the files.
    pub rebuilt: Vec<PathBuf>,
}

impl Default for Policy {
    fn default() -> Self {
        let (vendor, product, modes, challenger, log, witnesses, lister, debug_files, references, suppliers, rebuilt) =
            Default::default();
        let ([alpha, margin, most_undecoded], profiles) =
            ([100, 20, 50].map(Ratio::one_in), vec![Profile::Blocks, Profile::Edges]);
        Self {
            vendor,
            product,
            alpha,
            margin,
            depth: 1,
            profiles,
            modes,
            most_undecoded,
            challenger,
            log,
            witnesses,
            lister,
            debug_files,
            references,
            suppliers,
            rebuilt,
        }
    }
}

impl Policy {
    pub(super) fn check_product(&self, commitment: &Commitment) -> Result<(), Rejection> {
        require!(
            self.product.as_ref().is_none_or(|it| *it == commitment.product),
            "product-other",
            "it is about the product {:?}, not the one that you named",
            commitment.product
        );
        Ok(())
    }

    pub fn check(&self, commitment: &Commitment, allowed: vouchsafe_run::jail::Allowance) -> Result<(), Rejection> {
        let Commitment { terms, mode, profile, limits, .. } = commitment;
        self.check_product(commitment)?;
        let is_small = terms.points <= MOST_POINTS
            && terms.draws.max(terms.explained) <= MOST_DRAWS
            && terms.depth <= MOST_DEPTH
            && terms.attempt <= MOST_POINTS;
        let private = terms
            .points
            .checked_sub(terms.public_points)
            .filter(|&it| terms.draws.max(terms.untested.unwrap_or(0)) <= it);
        require!(
            is_small && private.is_some() && terms.attempt > 0,
            "oversized",
            "its counts are too large, or do not fit each other"
        );
        let fits = [
            (limits.seconds, allowed.seconds),
            (limits.memory_bytes, allowed.memory_bytes),
            (limits.output_bytes, allowed.output_bytes),
            (limits.processes, allowed.processes),
        ];
        require!(
            fits.iter().all(|(own, most)| (1..=*most).contains(own)),
            "oversized",
            "its tests ask for more than is allowed here; {} s each needs --seconds",
            limits.seconds
        );
        require!(
            commitment.profile_version == PROFILE_VERSION,
            "profile-version",
            "its points are of version {}, and this vouchsafe knows version {PROFILE_VERSION}",
            commitment.profile_version
        );
        require!(
            self.profiles.contains(profile),
            "policy-profile",
            "it counts {}; to accept that, give --profile {}",
            profile.noun(),
            profile.name()
        );
        require!(
            terms.depth >= self.depth,
            "policy-depth",
            "its depth is {}, and you ask for {}",
            terms.depth,
            self.depth
        );
        require!(
            self.modes.is_empty() || self.modes.iter().any(|it| it == mode.name()),
            "policy-mode",
            "it is in the mode {}, which you do not accept",
            mode.name()
        );
        if *mode != Mode::Full {
            require!(
                terms.alpha.is_at_most(self.alpha),
                "policy-alpha",
                "its confidence is {}; to accept that, give --alpha {}",
                terms.alpha.confidence(),
                terms.alpha
            );
            let first = crate::statements::Terms { attempt: 1, ..terms.clone() };
            let needed = first.own_risk(mode).draws_for(terms.private_points(), self.margin.of(terms.points));
            require!(
                terms.draws >= needed,
                "policy-draws",
                "it draws {} points where your --margin needs {needed}",
                terms.draws
            );
        }
        Ok(())
    }
}

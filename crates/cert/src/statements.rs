//! What the parties sign. Each is the predicate of an in-toto statement whose subjects are the shipped files.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use vouchsafe_attest::beacon::Round;
use vouchsafe_attest::bound::Ratio;
use vouchsafe_attest::{Digest, Envelope, Predicate, PublicKey, Tagged};
use vouchsafe_binary::{Machine, Point, Profile};
use vouchsafe_run::jail::Allowance;

/// Where a draw's randomness comes from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Mode {
    /// Every test is disclosed, and nothing is drawn.
    Full,
    /// The customer's nonce, and the vendor's share with this digest.
    Nonce {
        share: Digest,
        audience: Option<PublicKey>,
    },
    /// The commitment alone.
    #[serde(rename = "self")]
    Own,
    Beacon {
        chain: String,
        round: u64,
        log: Option<String>,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Commitment {
    pub vendor: PublicKey,
    pub product: String,
    pub release: String,
    pub machine: Machine,
    /// What the processor that measured the tests had. Code may choose its path by that.
    pub processor: Vec<String>,
    pub profile: Profile,
    pub profile_version: u32,
    pub point_list: Digest,
    /// That of [`Open`].
    pub open: Digest,
    pub terms: Terms,
    pub mode: Mode,
    pub limits: Allowance,
}

/// All that the draw and the figure depend on.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Terms {
    pub points: u64,
    /// How many of them public tests reach. The draw is among the rest.
    pub public_points: u64,
    /// `None` if the vendor does not say.
    pub untested: Option<u64>,
    /// How many different tests a point needs.
    pub depth: u64,
    pub draws: u64,
    /// How many waivers a second draw opens, for their reasons.
    pub explained: u64,
    pub alpha: Ratio,
    /// The vendor's own count of its commitments for this product. It only bears on the stated figure.
    pub attempt: u64,
    pub root: Digest,
}

/// What is fixed with the commitment and shown whatever is drawn. It is too large for a log.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Open {
    pub public_tests: Vec<Digest>,
    pub public_points: Vec<u64>,
    pub exclusions: Vec<Exclusion>,
    /// A signed list of the points of source lines.
    pub list: Option<Envelope>,
    /// The files that are not counted, each with its supplier's certificate.
    pub supplied: Vec<(String, Envelope)>,
}

/// A third party's functions inside a shipped file.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Exclusion {
    pub component: String,
    pub file: String,
    pub functions: Vec<Range<u64>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Challenge {
    pub commitment: Digest,
    pub nonce: Digest,
    /// How many commitments of this vendor its author has challenged, this one included.
    pub attempt: u64,
}

/// A leaf of the tree that says that a point has no test.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Waiver {
    pub slot: u64,
    pub point: u64,
    pub reason: String,
    pub salt: Digest,
    pub path: Vec<Digest>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Answer {
    Tested {
        point: u64,
        tests: Vec<Digest>,
        salt: Digest,
        path: Vec<Digest>,
    },
    Waived(Waiver),
    /// Only where the count is hidden.
    Untested {
        point: u64,
    },
}

/// The certificate.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Opening {
    pub commitment: Envelope,
    pub open: Open,
    pub challenge: Option<Envelope>,
    pub share: Option<Digest>,
    pub beacon: Option<Round>,
    pub log_proof: Option<String>,
    pub answers: Vec<Answer>,
    pub explanations: Vec<Waiver>,
    /// The JSON of each, whose digest is over these very bytes.
    pub tests: Vec<String>,
    /// The bound under the commitment's own terms.
    pub certified: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PointList {
    pub profile: Profile,
    pub profile_version: u32,
    /// For each subject.
    pub points: Vec<Vec<Point>>,
    /// The source of each point, unless the list is stripped.
    pub places: Vec<Vec<String>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Verdict {
    pub commitment: Commitment,
    /// The greater of the draw's bound, and the points that the replayed tests have reached.
    pub certified: u64,
    pub reached: u64,
    pub attempt: Option<u64>,
    pub grinding_bits: u16,
    pub tests_disclosed: u64,
    /// Each third party's name, with its points that are not counted.
    pub excluded: Vec<(String, u64)>,
    /// Each supplied file, with the sentence of its own verdict.
    pub supplied: Vec<(String, String)>,
    /// Each place that a waiver was drawn for, with the vendor's reason.
    pub explanations: Vec<(String, String)>,
    /// The verifier has built the same bytes from the source.
    pub is_rebuilt: bool,
    pub warnings: Vec<String>,
}

macro_rules! predicates {
    ($($ty:ident $name:literal)+) => { $(impl Predicate for $ty { const NAME: &str = $name; })+ };
}

predicates!(Commitment "commitment" Challenge "challenge" Opening "opening" PointList "points" Verdict "verdict");

impl Mode {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Full => "full",
            Self::Nonce { .. } => "nonce",
            Self::Own => "self",
            Self::Beacon { .. } => "beacon",
        }
    }
}

impl Commitment {
    pub fn title(&self) -> String {
        format!("{} {}", self.product, self.release).trim().replace(char::is_control, " ")
    }
}

impl Open {
    pub fn digest(&self) -> Digest {
        Tagged::new("open").bytes(serde_json::to_vec(self).expect("keys are text")).digest()
    }
}

impl Answer {
    pub fn point(&self) -> u64 {
        match self {
            Self::Tested { point, .. } | Self::Untested { point } | Self::Waived(Waiver { point, .. }) => *point,
        }
    }
}

pub fn test_digest(json: &str) -> Digest {
    Tagged::new("test").bytes(json).digest()
}

pub fn share_digest(share: Digest) -> Digest {
    Tagged::new("share").bytes(share).digest()
}

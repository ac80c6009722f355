//! in-toto statements in DSSE envelopes.

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE, Engine};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};

use crate::{Digest, PrivateKey, PublicKey, Rejection, reject, require, strict_json};

const PAYLOAD_TYPE: &str = "application/vnd.in-toto+json";
const STATEMENT_TYPE: &str = "https://in-toto.io/Statement/v1";

pub trait Predicate: Serialize + DeserializeOwned {
    /// A word, as in `urn:vouchsafe:commitment:v1`.
    const NAME: &str;

    fn type_name() -> String {
        format!("urn:vouchsafe:{}:v1", Self::NAME)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Subject {
    pub name: String,
    digest: Digests,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Digests {
    sha256: Digest,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Statement<P> {
    #[serde(rename = "_type")]
    kind: String,
    pub subject: Vec<Subject>,
    predicate_type: String,
    pub predicate: P,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Signature {
    #[serde(default)]
    keyid: String,
    sig: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Envelope {
    payload_type: String,
    payload: String,
    signatures: Vec<Signature>,
}

fn decoded(text: &str) -> Result<Vec<u8>, Rejection> {
    BASE64_STANDARD.decode(text).or_else(|_| BASE64_URL_SAFE.decode(text)).or_else(|cause| reject("malformed", cause))
}

fn signed_bytes(payload_type: &str, payload: &[u8]) -> Vec<u8> {
    [format!("DSSEv1 {} {payload_type} {} ", payload_type.len(), payload.len()).as_bytes(), payload].concat()
}

impl Subject {
    pub fn new(name: &str, sha256: Digest) -> Self {
        Self { name: name.to_owned(), digest: Digests { sha256 } }
    }

    pub fn sha256(&self) -> Digest {
        self.digest.sha256
    }
}

impl Envelope {
    pub fn sign<P: Predicate>(subject: &[Subject], predicate: &P, key: Option<&PrivateKey>) -> Self {
        let statement = Statement {
            kind: STATEMENT_TYPE.to_owned(),
            subject: subject.to_vec(),
            predicate_type: P::type_name(),
            predicate,
        };
        Self::around(PAYLOAD_TYPE, &serde_json::to_vec(&statement).expect("keys are text"), key)
    }

    pub fn around(payload_type: &str, payload: &[u8], key: Option<&PrivateKey>) -> Self {
        let signature = |key: &PrivateKey| Signature {
            keyid: key.public().fingerprint(),
            sig: BASE64_STANDARD.encode(key.sign(&signed_bytes(payload_type, payload))),
        };
        Self {
            payload_type: payload_type.to_owned(),
            payload: BASE64_STANDARD.encode(payload),
            signatures: Vec::from_iter(key.map(signature)),
        }
    }

    pub fn payload(&self) -> Result<Vec<u8>, Rejection> {
        decoded(&self.payload)
    }

    /// Of the payload alone, since a signer can vary all the rest.
    pub fn digest(&self) -> Result<Digest, Rejection> {
        self.payload().map(Digest::of)
    }

    pub fn is_signed_by(&self, key: &PublicKey) -> bool {
        const MOST_SIGNATURES: usize = 8;
        let message = self.payload().map(|it| signed_bytes(&self.payload_type, &it));
        message.is_ok_and(|message| {
            self.signatures
                .iter()
                .take(MOST_SIGNATURES)
                .any(|it| decoded(&it.sig).is_ok_and(|it| key.has_signed(&message, &it)))
        })
    }

    pub fn holds<P: Predicate>(&self) -> bool {
        self.payload()
            .and_then(|it| strict_json::<Statement<IgnoredAny>>(&it))
            .is_ok_and(|it| it.predicate_type == P::type_name())
    }

    pub fn verified<P: Predicate>(&self, key: &PublicKey) -> Result<Statement<P>, Rejection> {
        let (name, own) = (P::NAME, key.fingerprint());
        require!(!self.signatures.is_empty(), "unsigned", "the {name} has no signature");
        if !self.is_signed_by(key) {
            require!(
                self.signatures.iter().any(|it| it.keyid == own),
                "key-unpinned",
                "the {name} is not signed with the key that you named, {own}"
            );
            return reject("signature-wrong", format!("the {name} has been changed since it was signed"));
        }
        self.unverified()
    }

    /// Nothing in it is to be believed.
    pub fn unverified<P: Predicate>(&self) -> Result<Statement<P>, Rejection> {
        require!(
            self.payload_type == PAYLOAD_TYPE,
            "payload-type",
            "its payload is of the type {:?}, and no in-toto statement",
            self.payload_type
        );
        let payload = self.payload()?;
        let Statement { kind, predicate_type, .. } = strict_json::<Statement<IgnoredAny>>(&payload)?;
        require!(
            kind == STATEMENT_TYPE && predicate_type == P::type_name(),
            "predicate-type",
            "it is of the type {predicate_type:?}, where {:?} is needed",
            P::type_name()
        );
        serde_json::from_slice(&payload)
            .or_else(|cause| reject("malformed", format!("the {} is malformed: {cause}", P::NAME)))
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("keys are text") + "\n"
    }
}

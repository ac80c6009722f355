//! Ed25519 keys in OpenSSH's files.

use ed25519_dalek::{Signature, Signer, SigningKey, VerifyingKey};
use serde::{Deserialize, Serialize};
use ssh_key::private::{Ed25519Keypair, Ed25519PrivateKey};
use ssh_key::public::Ed25519PublicKey;

use crate::{Digest, Rejection, reject, require};

/// In JSON, the line of a `.pub` file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct PublicKey(VerifyingKey);

pub struct PrivateKey(SigningKey);

fn unreadable<T>(cause: impl std::fmt::Display) -> Result<T, Rejection> {
    reject("key-unreadable", format!("it is no Ed25519 key in OpenSSH's format: {cause}"))
}

impl PublicKey {
    pub(crate) fn from_bytes(bytes: &[u8]) -> Result<Self, Rejection> {
        let key = VerifyingKey::try_from(bytes).or_else(unreadable)?;
        require!(!key.is_weak(), "key-weak", "the key has a small order, so anyone can sign for it");
        Ok(Self(key))
    }

    pub fn parse(line: &str) -> Result<Self, Rejection> {
        require!(
            !line.contains("PRIVATE KEY"),
            "key-unreadable",
            "it is a private key; name the public one, whose file ends in .pub"
        );
        let key = ssh_key::PublicKey::from_openssh(line.trim_start_matches('\u{feff}').trim()).or_else(unreadable)?;
        key.key_data().ed25519().map_or_else(|| unreadable(key.algorithm()), |it| Self::from_bytes(&it.0))
    }

    pub(crate) fn bytes(&self) -> &[u8; 32] {
        self.0.as_bytes()
    }

    fn as_ssh(&self) -> ssh_key::PublicKey {
        Ed25519PublicKey(*self.bytes()).into()
    }

    /// As `ssh-keygen -l` prints it.
    pub fn fingerprint(&self) -> String {
        self.as_ssh().fingerprint(ssh_key::HashAlg::Sha256).to_string()
    }

    pub(crate) fn has_signed(&self, message: &[u8], signature: &[u8]) -> bool {
        Signature::from_slice(signature).is_ok_and(|it| self.0.verify_strict(message, &it).is_ok())
    }
}

impl TryFrom<String> for PublicKey {
    type Error = Rejection;

    fn try_from(line: String) -> Result<Self, Rejection> {
        Self::parse(&line)
    }
}

impl From<PublicKey> for String {
    fn from(key: PublicKey) -> Self {
        key.as_ssh().to_openssh().expect("it is well formed")
    }
}

impl PrivateKey {
    pub fn generate() -> Self {
        Self(SigningKey::from_bytes(&Digest::random().0))
    }

    /// `passphrase` is asked only for one that is encrypted.
    pub fn parse(file: &[u8], passphrase: impl FnOnce() -> String) -> Result<Self, Rejection> {
        let text = String::from_utf8_lossy(file).replace(['\r', '\u{feff}'], "");
        let mut key = ssh_key::PrivateKey::from_openssh(text).or_else(unreadable)?;
        if key.is_encrypted() {
            key = key.decrypt(passphrase()).or_else(|_| reject("key-unreadable", "that is not its passphrase"))?;
        }
        key.key_data()
            .ed25519()
            .map_or_else(|| unreadable(key.algorithm()), |it| Ok(Self(SigningKey::from_bytes(&it.private.to_bytes()))))
    }

    pub fn to_file(&self) -> String {
        let pair = Ed25519Keypair {
            public: Ed25519PublicKey(*self.public().bytes()),
            private: Ed25519PrivateKey::from_bytes(self.0.as_bytes()),
        };
        ssh_key::PrivateKey::from(pair).to_openssh(ssh_key::LineEnding::LF).expect("it is well formed").to_string()
    }

    pub fn public(&self) -> PublicKey {
        PublicKey(self.0.verifying_key())
    }

    pub(crate) fn sign(&self, message: &[u8]) -> [u8; 64] {
        self.0.sign(message).to_bytes()
    }
}

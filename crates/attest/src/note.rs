//! A log's checkpoint as a C2SP signed note, with the cosignatures of witnesses.

use std::fmt;
use std::str::FromStr;

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::{Digest, PrivateKey, PublicKey, Rejection, reject};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Log = 1,
    Witness = 4,
}

/// It is written `NAME+ID+KEY`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NoteKey {
    pub name: String,
    pub role: Role,
    pub key: PublicKey,
}

#[derive(Clone, Debug)]
pub struct Checkpoint {
    pub origin: String,
    pub size: u64,
    pub root: Digest,
    body: String,
    /// Each with its key's name, and starting with its key's id.
    signatures: Vec<(String, Vec<u8>)>,
}

pub fn is_name(name: &str) -> bool {
    !name.is_empty() && !name.contains(|it: char| it == '+' || it.is_whitespace() || it.is_control())
}

pub(crate) fn hash_from(text: &str) -> Option<Digest> {
    BASE64_STANDARD.decode(text).ok()?.try_into().ok().map(Digest)
}

impl NoteKey {
    fn encoded(&self) -> Vec<u8> {
        [&[self.role as u8][..], self.key.bytes()].concat()
    }

    fn id(&self) -> [u8; 4] {
        Digest::of([self.name.as_bytes(), b"\n", &self.encoded()].concat()).0.as_chunks().0[0]
    }
}

impl fmt::Display for NoteKey {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}+{}+{}", self.name, hex::encode(self.id()), BASE64_STANDARD.encode(self.encoded()))
    }
}

impl FromStr for NoteKey {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parsed = || {
            let [name, _, encoded] = Vec::from_iter(text.splitn(3, '+'))[..] else { return None };
            let bytes = BASE64_STANDARD.decode(encoded).ok()?;
            let role = [Role::Log, Role::Witness].into_iter().find(|&it| bytes.first() == Some(&(it as u8)))?;
            Some(Self { name: name.to_owned(), role, key: PublicKey::from_bytes(&bytes[1..]).ok()? })
        };
        parsed()
            .filter(|it| is_name(&it.name) && it.to_string() == text)
            .ok_or("expected a key such as NAME+1a2b3c4d+BASE64, as `cert log` prints it")
    }
}

impl Checkpoint {
    pub fn new(origin: &str, size: u64, root: Digest) -> Self {
        Self {
            origin: origin.to_owned(),
            size,
            root,
            body: format!("{origin}\n{size}\n{}\n", BASE64_STANDARD.encode(root)),
            signatures: Vec::new(),
        }
    }

    pub fn parse(text: &str) -> Result<Self, Rejection> {
        let parsed = || {
            let (body, signatures) = text.rsplit_once("\n\n")?;
            let signature = |line: &str| {
                line.strip_prefix("— ")?
                    .split_once(' ')
                    .and_then(|it| Some((it.0.to_owned(), BASE64_STANDARD.decode(it.1).ok()?)))
            };
            let (mut lines, signatures) =
                (body.lines(), signatures.lines().take(100).map(signature).collect::<Option<_>>()?);
            Some(Self {
                origin: lines.next()?.to_owned(),
                size: lines.next()?.parse().ok()?,
                root: hash_from(lines.next()?)?,
                body: format!("{body}\n"),
                signatures,
            })
        };
        parsed().map_or_else(|| reject("malformed", "a checkpoint of the log is malformed"), Ok)
    }

    fn message(&self, time: Option<u64>) -> Vec<u8> {
        (time.map_or(String::new(), |it| format!("cosignature/v1\ntime {it}\n")) + &self.body).into()
    }

    /// With a time, as a witness. A witness's earlier word stands. Gives the key that checks it.
    pub fn sign(&mut self, name: &str, key: &PrivateKey, time: Option<u64>) -> NoteKey {
        let public = NoteKey {
            name: name.to_owned(),
            role: if time.is_some() { Role::Witness } else { Role::Log },
            key: key.public(),
        };
        if self.signed_at(&public).is_none() {
            let signature = public
                .id()
                .into_iter()
                .chain(time.into_iter().flat_map(u64::to_be_bytes))
                .chain(key.sign(&self.message(time)));
            self.signatures.push((name.to_owned(), signature.collect()));
        }
        public
    }

    /// When a witness has signed it; 0 if the log has.
    pub fn signed_at(&self, key: &NoteKey) -> Option<u64> {
        let check = |rest: &[u8]| {
            let (time, signature) = if key.role == Role::Witness {
                rest.split_first_chunk().map(|it| (Some(u64::from_be_bytes(*it.0)), it.1))?
            } else {
                (None, rest)
            };
            key.key.has_signed(&self.message(time), signature).then_some(time.unwrap_or(0))
        };
        self.signatures.iter().filter(|it| it.0 == key.name).filter_map(|it| check(it.1.strip_prefix(&key.id())?)).min()
    }
}

impl fmt::Display for Checkpoint {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "{}", self.body)?;
        self.signatures
            .iter()
            .try_for_each(|(name, signature)| writeln!(f, "— {name} {}", BASE64_STANDARD.encode(signature)))
    }
}

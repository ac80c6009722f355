//! An append-only log as static files, in C2SP's `tlog-tiles` layout. Its reader has all of it.

use std::fmt::Write as _;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::note::{Checkpoint, NoteKey, Role, hash_from};
use crate::tree::{Tree, leaf_hash, root_from};
use crate::{Digest, PrivateKey, Rejection, reject, require};

pub const CHECKPOINT: &str = "checkpoint";
const TILE: usize = 256;
const PROOF_HEAD: &str = "c2sp.org/tlog-proof@v1\nindex ";

pub struct Log {
    pub checkpoint: Checkpoint,
    pub entries: Vec<Vec<u8>>,
}

/// That an entry was in the log when witnesses saw it.
pub struct Proof {
    pub index: u64,
    path: Vec<Digest>,
    pub checkpoint: Checkpoint,
}

fn tile_name(level: &str, number: usize, width: usize) -> String {
    let digits = format!("{number:00$}", number.to_string().len().next_multiple_of(3));
    let folders: String = (0..digits.len() - 3).step_by(3).map(|at| format!("x{}/", &digits[at..at + 3])).collect();
    format!(
        "tile/{level}/{folders}{}{}",
        &digits[digits.len() - 3..],
        if width < TILE { format!(".p/{width}") } else { String::new() }
    )
}

impl Log {
    pub fn empty(origin: &str) -> Self {
        Self { checkpoint: Checkpoint::new(origin, 0, Tree::new(Vec::new()).root()), entries: Vec::new() }
    }

    /// It is an error unless the entries are all those of its checkpoint, whose signatures are not looked at.
    pub fn read(dir: &Path) -> Result<Self, Rejection> {
        let file = |name: &str| {
            std::fs::read(dir.join(name))
                .or_else(|cause| reject("log-withheld", format!("{}: {cause}", dir.join(name).display())))
        };
        let (checkpoint, mut entries) = (Checkpoint::parse(&String::from_utf8_lossy(&file(CHECKPOINT)?))?, Vec::new());
        while let wanted @ 1.. = (checkpoint.size - entries.len() as u64).min(TILE as u64) as usize {
            let name = tile_name("entries", entries.len() / TILE, wanted);
            let bundle = file(&name)?;
            let mut rest = &bundle[..];
            for _ in 0..wanted {
                let entry = rest
                    .split_first_chunk()
                    .and_then(|(length, rest)| rest.split_at_checked(u16::from_be_bytes(*length).into()));
                let Some((entry, after)) = entry else {
                    return reject("log-withheld", format!("{name} lacks entries"));
                };
                entries.push(entry.to_vec());
                rest = after;
            }
        }
        let log = Self { checkpoint, entries };
        require!(
            log.tree(log.entries.len()).root() == log.checkpoint.root,
            "log-withheld",
            "the log's entries are not those that its checkpoint is about"
        );
        Ok(log)
    }

    fn tree(&self, size: usize) -> Tree {
        Tree::new(self.entries[..size].iter().map(leaf_hash).collect())
    }

    pub fn require_extension_of(&self, earlier: &Checkpoint) -> Result<(), Rejection> {
        require!(
            earlier.size <= self.checkpoint.size,
            "log-rolled-back",
            "the log has {} entries, and had {} before",
            self.checkpoint.size,
            earlier.size
        );
        require!(
            self.tree(earlier.size as usize).root() == earlier.root,
            "log-forked",
            "the log's first {} entries are not what they were before",
            earlier.size
        );
        Ok(())
    }

    pub fn require_signature(&self, key: &NoteKey) -> Result<(), Rejection> {
        require!(
            key.role == Role::Log && self.checkpoint.origin == key.name && self.checkpoint.signed_at(key).is_some(),
            "log-unsigned",
            "the log's checkpoint is not signed with the key that you named"
        );
        Ok(())
    }

    /// Gives the files to write, in this order. An entry has less than 64 KiB.
    pub fn append(&mut self, entry: Vec<u8>, key: &PrivateKey) -> Vec<(String, Vec<u8>)> {
        self.entries.push(entry);
        let (tree, origin) = (self.tree(self.entries.len()), self.checkpoint.origin.clone());
        self.checkpoint = Checkpoint::new(&origin, self.entries.len() as u64, tree.root());
        self.checkpoint.sign(&origin, key, None);
        let bundle = self.entries.chunks(TILE).enumerate().next_back().map(|(number, entries)| {
            (
                tile_name("entries", number, entries.len()),
                entries
                    .iter()
                    .flat_map(|it| (it.len() as u16).to_be_bytes().into_iter().chain(it.iter().copied()))
                    .collect(),
            )
        });
        let tile = |level: usize| {
            tree.complete(8 * level).chunks(TILE).enumerate().next_back().map(|(number, hashes)| {
                (tile_name(&level.to_string(), number, hashes.len()), hashes.iter().flat_map(|it| it.0).collect())
            })
        };
        bundle
            .into_iter()
            .chain((0..).map_while(tile))
            .chain([(CHECKPOINT.to_owned(), self.checkpoint.to_string().into())])
            .collect()
    }

    /// In C2SP's `tlog-proof` format.
    pub fn proof(&self, index: usize) -> String {
        let mut text = format!("{PROOF_HEAD}{index}\n");
        self.tree(self.entries.len())
            .path(index as u64)
            .iter()
            .for_each(|it| _ = writeln!(text, "{}", BASE64_STANDARD.encode(it)));
        format!("{text}\n{}", self.checkpoint)
    }
}

impl Proof {
    pub fn parse(text: &str) -> Result<Self, Rejection> {
        let parsed = || {
            let (head, checkpoint) = text.strip_prefix(PROOF_HEAD)?.split_once("\n\n")?;
            let mut lines = head.lines();
            Some(Self {
                index: lines.next()?.parse().ok()?,
                path: lines.map(hash_from).collect::<Option<_>>()?,
                checkpoint: Checkpoint::parse(checkpoint).ok()?,
            })
        };
        parsed().map_or_else(|| reject("malformed", "the log's proof is malformed"), Ok)
    }

    pub fn is_of(&self, entry: &[u8]) -> bool {
        root_from(leaf_hash(entry), self.index, self.checkpoint.size, &self.path) == Some(self.checkpoint.root)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tiles_have_the_names_of_the_specification() {
        assert_eq!(
            [tile_name("0", 1234067, 256), tile_name("entries", 5, 8)],
            ["tile/0/x001/x234/067", "tile/entries/005.p/8"]
        );
    }
}

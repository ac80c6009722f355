//! The Merkle trees of RFC 9162.

use sha2::{Digest as _, Sha256};

use crate::Digest;

/// The leaves' hashes, and then each level above them. A node without a sibling moves up as it is.
pub struct Tree(Vec<Vec<Digest>>);

pub fn leaf_hash(data: impl AsRef<[u8]>) -> Digest {
    Digest(Sha256::new_with_prefix([0]).chain_update(data).finalize().into())
}

fn parent(left: Digest, right: Digest) -> Digest {
    Digest(Sha256::new_with_prefix([1]).chain_update(left).chain_update(right).finalize().into())
}

impl Tree {
    pub fn new(leaf_hashes: Vec<Digest>) -> Self {
        let above = |level: &Vec<Digest>| {
            (level.len() > 1)
                .then(|| level.chunks(2).map(|it| it.get(1).map_or(it[0], |&right| parent(it[0], right))).collect())
        };
        Self(std::iter::successors(Some(leaf_hashes), above).collect())
    }

    pub fn root(&self) -> Digest {
        self.0.last().and_then(|it| it.first()).copied().unwrap_or_else(|| Digest::of([]))
    }

    /// The nodes of a level whose subtrees are complete.
    pub(crate) fn complete(&self, level: usize) -> &[Digest] {
        self.0.get(level).map_or(&[], |nodes| &nodes[..self.0[0].len() >> level])
    }

    pub fn path(&self, index: u64) -> Vec<Digest> {
        self.0.iter().zip(0..).filter_map(|(nodes, level)| nodes.get((index >> level ^ 1) as usize).copied()).collect()
    }
}

/// The root that a path leads to. It does not authenticate the index or the size, which the caller must know.
pub fn root_from(leaf_hash: Digest, mut index: u64, mut size: u64, path: &[Digest]) -> Option<Digest> {
    let (mut node, mut path) = ((index < size).then_some(leaf_hash)?, path.iter());
    while size > 1 {
        if index ^ 1 < size {
            node = if index % 2 == 1 { parent(*path.next()?, node) } else { parent(node, *path.next()?) };
        }
        (index, size) = (index / 2, size.div_ceil(2));
    }
    path.next().is_none().then_some(node)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// As the RFC defines it.
    fn recursive(leaves: &[Digest]) -> Digest {
        let (left, right) = leaves.split_at(leaves.len().next_power_of_two() / 2);
        if left.is_empty() { right[0] } else { parent(recursive(left), recursive(right)) }
    }

    #[test]
    fn roots_are_the_rfcs_and_a_path_fits_only_its_own_leaf() {
        let leaves = Vec::from_iter((0..40).map(|it| leaf_hash([it])));
        assert_eq!(
            Tree::new(leaves[..7].to_vec()).root().to_string(),
            "3560191803028444b232018ac047fdb561c09c23a7a6876c85e08b5e4d48e9f3"
        );
        for size in 1..=40 {
            let tree = Tree::new(leaves[..size as usize].to_vec());
            assert_eq!(tree.root(), recursive(&leaves[..size as usize]));
            for (own, claimed) in (0..size).flat_map(|own| (0..=size).map(move |claimed| (own, claimed))) {
                assert_eq!(
                    root_from(leaves[own as usize], claimed, size, &tree.path(own)) == Some(tree.root()),
                    own == claimed
                );
            }
        }
    }
}

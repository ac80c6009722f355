//! Memory as a chain of changes. A load looks back to the last write that is sure to be the one.
//!
//! Any write that may overlap it ends the search with a free symbol. Only different variables are known to be apart:
//! types, `restrict` and `const` prove nothing.

use rustc_hash::FxHashMap;
use vouchsafe_ir::BinOp;

use super::overlap::Blocked;
use crate::model::{LinkId, Model, NodeId, Recurrence};
use crate::terms::{Symbol, Term, Terms};

/// How many joins one load looks back through, and how many terms a model may have before it stops looking.
const DEEPEST: u32 = 150;
const MOST_TERMS: usize = 400_000;

#[derive(Clone, Copy)]
enum Contents {
    Value(Term),
    /// Copies of one byte.
    Fill(Term),
    /// What was at this address before.
    Copy(Term),
    Unknown,
}

#[derive(Clone)]
enum Memory {
    Unknown(NodeId),
    /// `size` is `None` for a write anywhere in the object.
    Written {
        node: NodeId,
        before: usize,
        at: Term,
        size: Option<u64>,
        contents: Contents,
    },
    Joined(NodeId, Vec<(LinkId, usize)>),
    /// At the start of any turn of a loop; with the memory before the loop.
    Looping(usize, usize),
}

#[derive(Default)]
pub(crate) struct Memories {
    versions: Vec<Memory>,
    loads: FxHashMap<(usize, Term, u8), Term>,
    /// The looping symbols whose recurrences have not been needed yet: the loop, the memory before it, the place.
    unresolved: FxHashMap<Term, (usize, usize, Term)>,
    pub(super) blocked: FxHashMap<Term, Blocked>,
    /// How far each first pointer lies past the second.
    pub(super) distances: FxHashMap<(Term, Term), Term>,
}

impl Memories {
    fn add(&mut self, memory: Memory) -> usize {
        self.versions.push(memory);
        self.versions.len() - 1
    }

    pub(super) fn unknown(&mut self, node: NodeId) -> usize {
        self.add(Memory::Unknown(node))
    }

    pub(super) fn stored(&mut self, node: NodeId, before: usize, at: Term, size: u8, value: Term) -> usize {
        self.add(Memory::Written { node, before, at, size: Some(size.into()), contents: Contents::Value(value) })
    }

    pub(super) fn filled(&mut self, node: NodeId, before: usize, at: Term, byte: Term, size: u64) -> usize {
        self.add(Memory::Written { node, before, at, size: Some(size), contents: Contents::Fill(byte) })
    }

    pub(super) fn copied(&mut self, node: NodeId, before: usize, at: Term, source: Term, size: u64) -> usize {
        self.add(Memory::Written { node, before, at, size: Some(size), contents: Contents::Copy(source) })
    }

    pub(super) fn clobbered(&mut self, node: NodeId, before: usize, at: Term) -> usize {
        self.add(Memory::Written { node, before, at, size: None, contents: Contents::Unknown })
    }

    pub(super) fn joined(&mut self, node: NodeId, ways: Vec<(LinkId, usize)>) -> usize {
        if ways.iter().all(|way| way.1 == ways[0].1) { ways[0].1 } else { self.add(Memory::Joined(node, ways)) }
    }

    pub(super) fn looping(&mut self, of_loop: usize, before: usize) -> usize {
        self.add(Memory::Looping(of_loop, before))
    }
}

/// Whether two pointers are sure to point into different objects.
fn are_apart(terms: &Terms, one: Term, other: Term) -> bool {
    let (one, other) = (terms.root(one), terms.root(other));
    match (terms.kind(one), terms.kind(other)) {
        (Some(Symbol::Local | Symbol::Global(_)), Some(Symbol::Local | Symbol::Global(_))) => one != other,
        // An argument is older than any local.
        (Some(Symbol::Local), Some(Symbol::Param | Symbol::Address))
        | (Some(Symbol::Param | Symbol::Address), Some(Symbol::Local)) => true,
        _ => false,
    }
}

/// How a load lies to a write.
enum Overlap {
    None,
    /// It starts this far into the write and ends within it.
    Inside(u64),
    Partial,
    Possible,
}

fn overlap(terms: &Terms, (address, size): (Term, u8), at: Term, written: Option<u64>) -> Overlap {
    let ((base, offset), (written_base, written_offset)) = (terms.split(address), terms.split(at));
    match written.filter(|&it| base == written_base && it < 1 << 62) {
        _ if are_apart(terms, address, at) => Overlap::None,
        None => Overlap::Possible,
        Some(written) => match offset.wrapping_sub(written_offset) {
            into if into <= written && u64::from(size) <= written - into => Overlap::Inside(into),
            into if into >= written && into.wrapping_neg() >= u64::from(size) => Overlap::None,
            _ if written == 0 => Overlap::None,
            _ => Overlap::Partial,
        },
    }
}

impl Model {
    pub(crate) fn load(&mut self, memory: usize, address: Term, size: u8) -> Term {
        self.load_within(memory, address, size, DEEPEST)
    }

    fn load_within(&mut self, mut memory: usize, address: Term, size: u8, depth: u32) -> Term {
        while let Memory::Written { before, at, size: written, .. } = self.memories.versions[memory]
            && matches!(overlap(&self.terms, (address, size), at, written), Overlap::None)
        {
            memory = before;
        }
        if let Some(&known) = self.memories.loads.get(&(memory, address, size)) {
            return known;
        }
        let value = self.look_up(memory, address, size, depth);
        let value = self.terms.fit(value, 8 * size);
        self.memories.loads.insert((memory, address, size), value);
        value
    }

    fn look_up(&mut self, memory: usize, address: Term, size: u8, depth: u32) -> Term {
        let (bits, birth) = (8 * size, self.terms[address].birth);
        let deeper = depth.checked_sub(1).filter(|_| self.terms.len() < MOST_TERMS);
        let node = match (self.memories.versions[memory].clone(), deeper) {
            (Memory::Written { node, before, at, size: written, contents }, Some(depth)) => {
                match (overlap(&self.terms, (address, size), at, written), contents) {
                    (Overlap::Inside(into), Contents::Value(value)) => {
                        return self.terms.with_word(BinOp::LShr, value, 8 * into);
                    }
                    (Overlap::Inside(_), Contents::Fill(byte)) => return self.concatenate(&vec![byte; size.into()]),
                    (Overlap::Inside(into), Contents::Copy(source)) => {
                        let source = self.terms.moved_by(source, into);
                        return self.load_within(before, source, size, depth);
                    }
                    (Overlap::Possible, Contents::Value(value)) => {
                        let symbol = self.terms.symbol(Symbol::Unknown, bits, node.max(birth));
                        self.memories.blocked.insert(symbol, Blocked { address, node, before, at, value });
                        return symbol;
                    }
                    (Overlap::Partial, _) if size > 1 => {
                        let byte = |index| {
                            let at = self.terms.moved_by(address, index);
                            self.load_within(memory, at, 1, depth)
                        };
                        let bytes: Vec<Term> = (0..size.into()).map(byte).collect();
                        return self.concatenate(&bytes);
                    }
                    _ => node,
                }
            }
            (Memory::Joined(node, ways), Some(depth)) => {
                let values: Vec<_> =
                    ways.iter().map(|&(link, way)| (link, Some(self.load_within(way, address, size, depth)))).collect();
                if let Some(joined) = self.join(node, &values, birth) {
                    return joined;
                }
                node
            }
            (Memory::Looping(of_loop, before), _) if birth < self.loops[of_loop].head => {
                let symbol = self.terms.symbol(Symbol::Looping, bits, self.loops[of_loop].head);
                self.memories.unresolved.insert(symbol, (of_loop, before, address));
                return symbol;
            }
            (Memory::Looping(of_loop, _), _) => self.loops[of_loop].head,
            (Memory::Unknown(node) | Memory::Written { node, .. } | Memory::Joined(node, _), _) => node,
        };
        self.terms.symbol(Symbol::Unknown, bits, node.max(birth))
    }

    /// The word that has these bytes, the lowest first.
    fn concatenate(&mut self, bytes: &[Term]) -> Term {
        let (terms, bits) = (&mut self.terms, 8 * bytes.len() as u8);
        let none = terms.word(0, bits);
        bytes.iter().zip(0..).fold(none, |word, (&byte, index)| {
            let wide = terms.fit(byte, bits);
            let placed = terms.with_word(BinOp::Shl, wide, 8 * index);
            terms.binary(BinOp::Or, placed, word)
        })
    }

    /// Where a looping symbol gets its values. For one in memory, the whole loop must have been encoded.
    pub(crate) fn recurrence(&mut self, symbol: Term) -> Option<Recurrence> {
        if let Some((of_loop, before, address)) = self.memories.unresolved.remove(&symbol) {
            let size = self.terms[symbol].bits / 8;
            let first = Some(self.load(before, address, size));
            let next = self.loops[of_loop]
                .turns
                .clone()
                .into_iter()
                .map(|(_, memory)| Some(self.load(memory, address, size)))
                .collect();
            self.recurrences.insert(symbol, Recurrence { of_loop, first, next });
        }
        self.recurrences.get(&symbol).cloned()
    }
}

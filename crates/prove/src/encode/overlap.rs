//! What a load gives after a write that may or may not overlap it. It is spelled out only on demand.

use vouchsafe_ir::BinOp;

use crate::model::{Fact, Ground, Model, NodeId};
use crate::terms::{Symbol, Term};

/// How many writes one load is followed back through.
const MOST_WRITES: usize = 5;

/// A load that could not look past a write of one value.
#[derive(Clone, Copy)]
pub(crate) struct Blocked {
    pub address: Term,
    pub node: NodeId,
    pub before: usize,
    pub at: Term,
    pub value: Term,
}

impl Model {
    /// Adds facts on how a loaded symbol relates to the writes before it. Says whether there were any.
    pub(crate) fn spell_out(&mut self, mut loaded: Term) -> bool {
        let mut count = 0;
        while count < MOST_WRITES
            && let Some(blocked) = self.memories.blocked.remove(&loaded)
        {
            loaded = self.relate(loaded, blocked);
            count += 1;
        }
        count > 0
    }

    /// Gives the value that the place had before the write.
    fn relate(&mut self, loaded: Term, Blocked { address, node, before, at, value }: Blocked) -> Term {
        let (size, written) = (self.terms[loaded].bits / 8, self.terms[value].bits / 8);
        let (older, overwritten) = (self.load(before, address, size), self.load(before, at, written));
        let terms = &mut self.terms;
        terms.line = terms[value].line;
        let ((base, offset), (written_base, written_offset)) = (terms.split(address), terms.split(at));
        // A free symbol for the distance between the two bases spares the solver the subtraction.
        let birth = terms[base].birth.max(terms[written_base].birth);
        let distance = *self
            .memories
            .distances
            .entry((base, written_base))
            .or_insert_with(|| terms.symbol(Symbol::Unknown, 64, birth));
        let (mut holds, mut is_unchanged_or_overlaps) = (terms.word(1, 1), terms.binary(BinOp::Eq, loaded, older));
        for into in 1 - i64::from(size)..i64::from(written) {
            let is_here =
                terms.with_word(BinOp::Eq, distance, written_offset.wrapping_sub(offset).wrapping_add_signed(into));
            is_unchanged_or_overlaps = terms.binary(BinOp::Or, is_unchanged_or_overlaps, is_here);
            if into >= 0 && into + i64::from(size) <= i64::from(written) {
                let [is_new, was_old] = [(loaded, value), (older, overwritten)].map(|(part, whole)| {
                    let shifted = terms.with_word(BinOp::LShr, whole, 8 * into as u64);
                    let cut = terms.fit(shifted, 8 * size);
                    terms.binary(BinOp::Eq, part, cut)
                });
                let (is_elsewhere, is_part) = (terms.not(is_here), terms.binary(BinOp::And, is_new, was_old));
                let case = terms.binary(BinOp::Or, is_elsewhere, is_part);
                holds = terms.binary(BinOp::And, case, holds);
            }
        }
        let holds = terms.binary(BinOp::And, holds, is_unchanged_or_overlaps);
        self.nodes[node as usize].facts.push(Fact { holds, ground: Ground::Write(loaded), line: terms.line });
        older
    }
}

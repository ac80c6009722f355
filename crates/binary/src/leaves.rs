//! The fewest blocks whose execution implies that of all others: the leaves of Agrawal's graph of superblocks.

use petgraph::algo::{dominators, kosaraju_scc};
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::Reversed;

use crate::Code;

pub(crate) fn leaves(code: &Code) -> Vec<u32> {
    let mut is_entered = Vec::from_iter(code.blocks.iter().map(|it| it.is_open));
    for (index, block) in (0..).zip(&code.blocks) {
        code.successors(index)
            .iter()
            .for_each(|&it| is_entered[it as usize] |= code.blocks[it as usize].function != block.function);
    }
    let (mut leaves, mut first) = (Vec::new(), 0);
    for function in code.blocks.chunk_by(|one, other| one.function == other.function) {
        let count = function.len() as u32;
        let (entry, exit, mut flow) = (count, count + 1, DiGraph::<(), ()>::from_edges([(count + 1, count + 1)]));
        for own in 0..count {
            let successors = code
                .successors(first + own)
                .iter()
                .map(|it| it.checked_sub(first).filter(|&it| it < count).unwrap_or(exit));
            flow.extend_with_edges(
                successors.chain(code.successors(first + own).is_empty().then_some(exit)).map(|to| (own, to)),
            );
        }
        let is_start = |&own: &u32| {
            is_entered[(first + own) as usize]
                || flow.neighbors_directed(own.into(), petgraph::Incoming).next().is_none()
        };
        flow.extend_with_edges(Vec::from_iter((0..count).filter(is_start).map(|own| (entry, own))));
        let trees =
            [dominators::simple_fast(&flow, entry.into()), dominators::simple_fast(Reversed(&flow), exit.into())];
        let mut implied = DiGraph::<(), ()>::from_edges((0..count).map(|own| (own, own)));
        for (tree, own) in trees.iter().flat_map(|tree| (0..count).map(move |own| (tree, NodeIndex::from(own)))) {
            implied.extend_with_edges(
                tree.immediate_dominator(own).filter(|it| it.index() < count as usize).map(|parent| (parent, own)),
            );
        }
        for mut group in kosaraju_scc(&implied) {
            group.sort_unstable();
            let is_leaf = group.iter().flat_map(|&it| implied.neighbors(it)).all(|it| group.binary_search(&it).is_ok());
            leaves.extend(group.last().filter(|_| is_leaf).map(|it| first + it.index() as u32));
        }
        first += count;
    }
    leaves.sort_unstable();
    leaves
}

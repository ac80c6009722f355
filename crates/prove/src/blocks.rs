//! A body's basic blocks, loops and live registers.

use std::collections::BTreeSet;
use std::ops::Range;

use petgraph::algo::dominators;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::DfsPostOrder;
use vouchsafe_ir::{Body, Pc, Program, Reg};

pub(crate) enum Head {
    /// Every way into the loop goes through this block. The loop writes these registers.
    Loop(BTreeSet<Reg>),
    /// A jump back leads here from somewhere that can be reached without passing here.
    Restart,
}

pub(crate) struct Block {
    pub insts: Range<Pc>,
    pub head: Option<Head>,
    /// The registers that may be read from here on before they are written.
    pub live: BTreeSet<Reg>,
}

/// The blocks that can be reached, each before all that it leads to, jumps back apart.
pub(crate) struct Blocks {
    pub list: Vec<Block>,
    /// For each instruction that starts a block, the block.
    starting_at: Vec<usize>,
}

impl Blocks {
    pub fn at(&self, pc: Pc) -> usize {
        self.starting_at[pc as usize]
    }

    pub fn of(program: &Program, body: &Body) -> Self {
        let (ranges, graph) = split(program, body);
        let mut walk = DfsPostOrder::new(&graph, NodeIndex::new(0));
        let mut order: Vec<NodeIndex> = std::iter::from_fn(|| walk.next(&graph)).collect();
        order.reverse();
        let mut rank = vec![usize::MAX; ranges.len()];
        order.iter().enumerate().for_each(|(index, node)| rank[node.index()] = index);
        let flows: Vec<_> = ranges.iter().map(|range| flow(body, range.clone())).collect();
        let (dominators, mut live) =
            (dominators::simple_fast(&graph, NodeIndex::new(0)), liveness(&graph, &order, &flows));
        let before =
            |node| graph.neighbors_directed(node, petgraph::Incoming).filter(|it| rank[it.index()] != usize::MAX);
        let head = |node: NodeIndex| {
            let mut pending: Vec<_> = before(node).filter(|latch| rank[latch.index()] >= rank[node.index()]).collect();
            let is_dominated =
                |&latch: &NodeIndex| dominators.dominators(latch).is_some_and(|mut all| all.any(|it| it == node));
            if pending.is_empty() || !pending.iter().all(is_dominated) {
                return (!pending.is_empty()).then_some(Head::Restart);
            }
            let mut inside = BTreeSet::from([node]);
            while let Some(next) = pending.pop() {
                if inside.insert(next) {
                    pending.extend(before(next));
                }
            }
            Some(Head::Loop(inside.iter().flat_map(|it| &flows[it.index()].1).copied().collect()))
        };
        let mut starting_at = vec![usize::MAX; body.insts.len()];
        ranges.iter().zip(&rank).for_each(|(range, &rank)| starting_at[range.start as usize] = rank);
        let block = |&node: &NodeIndex| Block {
            insts: ranges[node.index()].clone(),
            head: head(node),
            live: std::mem::take(&mut live[node.index()]),
        };
        Self { list: order.iter().map(block).collect(), starting_at }
    }
}

fn split(program: &Program, body: &Body) -> (Vec<Range<Pc>>, DiGraph<(), ()>) {
    let end = body.insts.len() as Pc;
    let mut starts = BTreeSet::from([0, end]);
    for pc in 0..end {
        let next = program.successors(body, pc);
        if next[..] != [(pc + 1, None)] {
            starts.extend(next.iter().map(|it| it.0).chain([pc + 1]));
        }
    }
    let starts: Vec<Pc> = starts.into_iter().collect();
    let ranges: Vec<Range<Pc>> = starts.windows(2).map(|pair| pair[0]..pair[1]).collect();
    let mut graph = DiGraph::new();
    let nodes: Vec<_> = ranges.iter().map(|_| graph.add_node(())).collect();
    for (range, &node) in ranges.iter().zip(&nodes) {
        for (next, _) in program.successors(body, range.end - 1) {
            graph.add_edge(node, nodes[starts.partition_point(|&start| start < next)], ());
        }
    }
    (ranges, graph)
}

/// The registers that a block reads before it writes them, and those that it writes.
type Flow = (BTreeSet<Reg>, BTreeSet<Reg>);

fn flow(body: &Body, insts: Range<Pc>) -> Flow {
    let (mut read, mut written) = Flow::default();
    for pc in insts {
        let (reads, writes) = body.reads_and_writes(body.insts[pc as usize]);
        read.extend(
            reads
                .iter()
                .filter(|it| !it.is_constant())
                .map(|it| it.index() as Reg)
                .filter(|reg| !written.contains(reg)),
        );
        written.extend(writes);
    }
    (read, written)
}

fn liveness(graph: &DiGraph<(), ()>, order: &[NodeIndex], flows: &[Flow]) -> Vec<BTreeSet<Reg>> {
    let mut live: Vec<BTreeSet<Reg>> = flows.iter().map(|flow| flow.0.clone()).collect();
    let mut has_grown = true;
    while std::mem::take(&mut has_grown) {
        for &node in order.iter().rev() {
            let after = graph.neighbors(node).flat_map(|next| &live[next.index()]);
            let added: Vec<Reg> = after
                .filter(|reg| !flows[node.index()].1.contains(reg) && !live[node.index()].contains(reg))
                .copied()
                .collect();
            has_grown |= !added.is_empty();
            live[node.index()].extend(added);
        }
    }
    live
}

//! Chooses the facts that a question probably turns on. Any choice is sound; a small one is quick.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use crate::model::{Ground, LinkId, Model, NodeId};
use crate::terms::Term;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Item {
    Condition(LinkId),
    Assign(LinkId, usize),
    Fact(NodeId, usize),
}

#[derive(Clone, Copy)]
pub(crate) struct Breadth {
    /// How many of the nearest conditions are kept whatever they are about.
    nearest: usize,
    /// How many times the symbols of kept items bring in further items.
    rounds: usize,
    most: usize,
}

pub(crate) const NARROW: Breadth = Breadth { nearest: 0, rounds: 2, most: 120 };
pub(crate) const WIDE: Breadth = Breadth { nearest: 24, rounds: 4, most: 700 };

#[derive(Clone, Default)]
pub(crate) struct Slice {
    /// The nodes from which a root can be reached, ascending.
    pub nodes: Vec<NodeId>,
    pub kept: BTreeSet<Item>,
    /// The symbols that the kept items mention.
    pub symbols: BTreeSet<Term>,
}

impl Model {
    /// The terms that an item speaks of.
    pub fn terms_of(&self, item: Item) -> impl Iterator<Item = Term> {
        let (one, other) = match item {
            Item::Condition(link) => (self.links[link].condition, None),
            Item::Assign(link, index) => {
                (Some(self.links[link].assigns[index].0), Some(self.links[link].assigns[index].1))
            }
            Item::Fact(node, index) => (Some(self.nodes[node as usize].facts[index].holds), None),
        };
        one.into_iter().chain(other)
    }

    pub fn ground_of(&self, item: Item) -> Option<Ground> {
        if let Item::Fact(node, index) = item { Some(self.nodes[node as usize].facts[index].ground) } else { None }
    }

    pub fn ancestors(&self, roots: &[LinkId]) -> Vec<NodeId> {
        let mut is_ancestor = vec![false; self.nodes.len()];
        roots.iter().for_each(|&root| is_ancestor[self.links[root].from as usize] = true);
        for (node, definition) in self.nodes.iter().enumerate().rev() {
            if is_ancestor[node] {
                definition.incoming.iter().for_each(|&link| is_ancestor[self.links[link].from as usize] = true);
            }
        }
        (0..).zip(is_ancestor).filter_map(|(node, is_ancestor)| is_ancestor.then_some(node)).collect()
    }

    /// The items of these nodes, the nearest first, without those that repeat what holds on every way to the roots.
    fn candidates(&self, roots: &[LinkId], nodes: &[NodeId], is_defined: bool) -> Vec<Item> {
        let dominators: FxHashSet<NodeId> = self.dominators(roots).collect();
        let (mut candidates, mut settled) = (Vec::new(), FxHashSet::default());
        for &node in nodes {
            let definition = &self.nodes[node as usize];
            let mut add = |item: Item, holds: Term, is_on_every_way: bool| {
                if self.terms.as_word(holds) != Some(1) && !settled.contains(&holds) {
                    candidates.push(item);
                    settled.extend(is_on_every_way.then_some(holds));
                }
            };
            let is_dominator = dominators.contains(&node);
            for &link in &definition.incoming {
                let is_only_way = is_dominator && definition.incoming.len() == 1;
                self.links[link].condition.into_iter().for_each(|holds| add(Item::Condition(link), holds, is_only_way));
            }
            for (index, fact) in definition.facts.iter().enumerate().rev() {
                match fact.ground {
                    Ground::Defined(_) if !is_defined => {}
                    ground => {
                        add(Item::Fact(node, index), fact.holds, is_dominator && matches!(ground, Ground::Defined(_)))
                    }
                }
            }
            let assigns =
                |&link: &LinkId| (0..self.links[link].assigns.len()).map(move |index| Item::Assign(link, index));
            candidates.extend(definition.incoming.iter().flat_map(assigns));
        }
        candidates.reverse();
        candidates
    }

    /// The slice for taking one of `roots`. `seeds` are further terms that the question is about, and `given` are
    /// links whose conditions must be in it. With `is_defined`, runs have no undefined behaviour.
    pub fn slice(
        &self,
        roots: &[LinkId],
        given: &[LinkId],
        seeds: &[Term],
        breadth: Breadth,
        is_defined: bool,
    ) -> Slice {
        let nodes = self.ancestors(roots);
        let candidates = self.candidates(roots, &nodes, is_defined);
        let mut kept: BTreeSet<Item> = roots
            .iter()
            .chain(given)
            .filter(|&&link| self.links[link].condition.is_some())
            .map(|&link| Item::Condition(link))
            .collect();
        kept.extend(candidates.iter().filter(|item| matches!(item, Item::Condition(_))).take(breadth.nearest));
        kept.extend(candidates.iter().filter(|&&item| matches!(self.ground_of(item), Some(Ground::Assumed(_)))));
        let symbols_of = |item: Item| self.terms_of(item).flat_map(|term| self.terms[term].symbols.iter().copied());
        let mut relevant: FxHashSet<Term> = kept.iter().flat_map(|&item| symbols_of(item)).collect();
        relevant.extend(seeds.iter().flat_map(|&seed| self.terms[seed].symbols.iter().copied()));
        for round in 1..=breadth.rounds {
            let mut found = Vec::new();
            for &item in &candidates {
                let defined = match (item, self.ground_of(item)) {
                    (Item::Assign(link, index), _) => Some(self.links[link].assigns[index].0),
                    (_, Some(Ground::Write(loaded))) => Some(loaded),
                    _ => None,
                };
                let matters = match defined {
                    Some(symbol) => relevant.contains(&symbol),
                    // A constant condition costs nothing, and may close a whole way.
                    _ => symbols_of(item).any(|symbol| relevant.contains(&symbol)) || symbols_of(item).next().is_none(),
                };
                if matters && kept.len() < breadth.most && kept.insert(item) {
                    // A definition is followed at once, and a condition only in the next round.
                    if defined.is_some() { relevant.extend(symbols_of(item)) } else { found.extend(symbols_of(item)) }
                }
            }
            if round < breadth.rounds {
                relevant.extend(found);
            }
        }
        let symbols = kept
            .iter()
            .flat_map(|&item| symbols_of(item))
            .chain(seeds.iter().flat_map(|&seed| self.terms[seed].symbols.iter().copied()));
        Slice { nodes, symbols: symbols.collect(), kept }
    }
}

//! Finds the arms of a function's `switch` statements.

use rustc_hash::FxHashMap;
use vouchsafe_ir::CounterSum;

use super::excerpt::Sources;
use super::mapping::Region;
use super::{INCREMENT, Site, counter_of, first_counter, lone_counter};
use crate::llvm::{Block, Opcode, Value};

pub struct FoundArm<'m> {
    pub region: Region,
    /// `None` for the default that is not spelled.
    pub label: Option<String>,
    pub count: CounterSum,
    pub sites: Vec<Site<'m>>,
}

/// Takes the regions of arms out of `regions`.
pub fn take_arms<'m>(function: Value<'m>, regions: &mut Vec<Region>, sources: &Sources) -> Vec<FoundArm<'m>> {
    let (mut entries, unlabelled) = entries(function);
    let label_of = |region: &Region| {
        let text = sources.quote(region.span);
        matches!(text.split(|c: char| !c.is_alphanumeric() && c != '_').next(), Some("case" | "default"))
            .then_some(text)
    };
    // A lone `case` has the same counts as the default that is not spelled, so the text has the first say.
    let mut labels: FxHashMap<u32, (bool, usize)> = FxHashMap::default();
    for (index, region) in regions.iter().enumerate() {
        let Some(counter) = lone_counter(&region.counts[1]) else { continue };
        let rank = (label_of(region).is_some(), index);
        if rank.0 || entries.contains_key(&counter) {
            labels.entry(counter).and_modify(|best| *best = rank.max(*best)).or_insert(rank);
        }
    }
    let mut arms = Vec::new();
    for (index, region) in std::mem::take(regions).into_iter().enumerate() {
        let [missed, matched] = region.counts.clone();
        match matched.first() {
            Some(&(counter, _)) if labels.get(&counter).is_some_and(|&(_, label)| label == index) => {
                let sites = entries.remove(&counter).unwrap_or_else(|| increments(function, counter));
                let label =
                    Some(label_of(&region).unwrap_or_else(|| format!("case in {}", sources.quote(region.span))));
                arms.push(FoundArm { region, label, count: matched, sites });
            }
            Some(&(first, _))
                if matched.iter().all(|(counter, factor)| *factor > 0 && labels.contains_key(counter)) =>
            {
                let own = unlabelled.iter().filter(|(counters, _)| counters.contains(&first));
                if !missed.is_empty() {
                    arms.push(FoundArm {
                        region,
                        label: None,
                        count: missed,
                        sites: own.map(|(_, site)| *site).collect(),
                    });
                }
            }
            _ => regions.push(region),
        }
    }
    arms
}

type Entries<'m> = FxHashMap<u32, Vec<Site<'m>>>;

/// The edges into each label, by its counter; and the edges past all labels, each with the counters of those labels.
fn entries(function: Value<'_>) -> (Entries<'_>, Vec<(Vec<u32>, Site<'_>)>) {
    let (mut entries, mut unlabelled) = (Entries::default(), Vec::new());
    for block in function.blocks().filter(|block| block.terminator().is(Opcode::LLVMSwitch)) {
        // The wide ranges of labels are tested one after another, in place of the default.
        let next_range = |block: &Block<'_>| block.successors().into_iter().position(|it| it.role() == "sw.caserange");
        let dispatchers =
            std::iter::successors(Some(block), |block| next_range(block).map(|at| block.successors()[at]));
        let (mut counters, mut past) = (Vec::new(), None);
        for dispatcher in dispatchers {
            for (successor, target) in dispatcher.successors().into_iter().enumerate() {
                let site = Site { inst: dispatcher.terminator(), successor };
                match (target.role(), first_counter(target)) {
                    ("sw.bb" | "sw.default", Some(counter)) => {
                        entries.entry(counter).or_default().push(site);
                        counters.push(counter);
                    }
                    ("sw.caserange", _) => {}
                    _ => past = Some(site),
                }
            }
        }
        unlabelled.extend(past.map(|site| (counters, site)));
    }
    (entries, unlabelled)
}

/// A `switch` on a constant leaves only the count of the label that it picks.
fn increments(function: Value<'_>, counter: u32) -> Vec<Site<'_>> {
    let counts = |inst: &Value<'_>| inst.calls(INCREMENT) && counter_of(*inst) == Some(counter);
    function.blocks().flat_map(Block::insts).filter(counts).map(|inst| Site { inst, successor: 0 }).collect()
}

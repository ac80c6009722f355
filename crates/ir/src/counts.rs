//! What a function's profile counters prove of its code. Where they leave a doubt, the answer is that it did not run.

use std::collections::{BTreeMap, BTreeSet};

use crate::{Body, CounterSum, Inst, Mark, Pc, Program};

/// Any number of calls may have been left half way.
pub const UNKNOWN_UNFINISHED: u64 = u64::MAX;

pub struct Counts<'a> {
    pub counters: &'a [u64],
    /// How many of its calls never returned. Each can put any count that is a sum or a difference out by one.
    pub unfinished: u64,
}

impl Counts<'_> {
    /// The least and the most that a count can be.
    pub fn bounds(&self, sum: &CounterSum) -> (i128, i128) {
        let term = |&(counter, factor): &(u32, i32)| i128::from(factor) * i128::from(self.counters[counter as usize]);
        let (count, doubt) = (sum.iter().map(term).sum::<i128>(), i128::from(self.unfinished));
        (count - doubt, count + doubt)
    }

    /// The instructions that ran and the marks that were met. A counter that ran shows that the only way to it was
    /// taken, and that the only way on from it was, up to a call that may not have returned.
    pub fn flow(&self, program: &Program, body: &Body) -> (BTreeSet<Pc>, BTreeSet<Mark>) {
        let count_of = |mark| program.decisions.count_of(mark);
        let is_idle = |pc: Pc| matches!(body.insts.get(pc as usize), Some(&Inst::Count { counter }) if self.counters[counter as usize] == 0);
        let (mut ways_in, mut ways_out) = (BTreeMap::<Pc, Vec<_>>::new(), BTreeMap::<Pc, Vec<Pc>>::new());
        let mut places: BTreeMap<Mark, Vec<[Pc; 2]>> = BTreeMap::new();
        for from in (0..body.insts.len() as Pc).filter(|&pc| !is_idle(pc)) {
            for (to, edge) in program.successors(body, from) {
                let marks = edge.map_or(&[][..], |edge| &program.decisions.edges[edge].marks);
                marks.iter().for_each(|&mark| places.entry(mark).or_default().push([from, to]));
                if !is_idle(to) && marks.iter().all(|&mark| self.bounds(count_of(mark)).1 > 0) {
                    ways_in.entry(to).or_default().push((from, marks));
                    ways_out.entry(from).or_default().push(to);
                }
            }
        }
        let mut marks: BTreeSet<Mark> =
            places.keys().copied().filter(|&mark| self.bounds(count_of(mark)).0 > 0).collect();
        let counts = (0..body.insts.len() as Pc).filter(|&pc| matches!(body.insts[pc as usize], Inst::Count { .. }));
        let mut pending: Vec<Pc> = counts.filter(|&pc| !is_idle(pc)).collect();
        pending.extend(
            marks.iter().filter_map(|mark| if let [only] = places[mark][..] { Some(only) } else { None }).flatten(),
        );
        let mut executed = BTreeSet::new();
        while let Some(pc) = pending.pop() {
            if pc as usize >= body.insts.len() || !executed.insert(pc) {
                continue;
            }
            if let Some([(from, shown)]) = ways_in.get(&pc).map(Vec::as_slice).filter(|_| pc != 0) {
                pending.push(*from);
                marks.extend(*shown);
            }
            let may_end = matches!(body.insts[pc as usize], Inst::Call { .. }) && self.unfinished > 0;
            if let Some([to]) = ways_out.get(&pc).map(Vec::as_slice).filter(|_| !may_end) {
                pending.push(*to);
            }
        }
        (executed, marks)
    }
}

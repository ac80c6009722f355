//! Which edges of a function can still lead to one of its forks.

use vouchsafe_ir::{Body, Pc, Program};

pub(crate) struct Routes {
    first_edge: u32,
    /// For each instruction, those that can come before it, with their edges.
    predecessors: Vec<Vec<(Pc, Option<u32>)>>,
    /// For each edge, the instruction that it leaves.
    origins: Vec<Pc>,
    /// For each edge that was asked about, the edges that lead to its fork.
    leading_to: Vec<Option<Vec<bool>>>,
}

impl Routes {
    pub fn new(program: &Program, body: &Body, edges: std::ops::Range<u32>) -> Self {
        let (mut predecessors, mut origins) = (vec![Vec::new(); body.insts.len() + 1], vec![0; edges.len()]);
        for pc in 0..body.insts.len() as Pc {
            for (next, edge) in program.successors(body, pc) {
                let edge = edge.map(|edge| edge.as_u32());
                predecessors[next as usize].push((pc, edge));
                edge.into_iter().for_each(|edge| origins[(edge - edges.start) as usize] = pc);
            }
        }
        Self { first_edge: edges.start, predecessors, origins, leading_to: vec![None; edges.len()] }
    }

    /// Whether a run that takes `edge` may yet come to the fork of `target`; `None` unless both are this function's.
    pub fn leads(&mut self, edge: u32, target: u32) -> Option<bool> {
        let [edge, target] = [edge, target].map(|it| it.wrapping_sub(self.first_edge) as usize);
        let leading = self.leading_to.get_mut(target)?.get_or_insert_with(|| {
            let (mut leading, mut seen) = (vec![false; self.origins.len()], vec![false; self.predecessors.len()]);
            let mut pending = vec![self.origins[target]];
            while let Some(pc) = pending.pop() {
                for &(before, edge) in &self.predecessors[pc as usize] {
                    edge.into_iter().for_each(|edge| leading[(edge - self.first_edge) as usize] = true);
                    if !std::mem::replace(&mut seen[before as usize], true) {
                        pending.push(before);
                    }
                }
            }
            leading
        });
        leading.get(edge).copied()
    }
}

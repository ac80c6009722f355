//! How values and control flow through a body.

use std::collections::BTreeSet;

use crate::{Body, Constant, EdgeId, Function, FunctionId, Inst, Operand, Pc, Program, Reg, Trap};

impl Body {
    /// What an instruction reads, and the registers that it writes.
    pub fn reads_and_writes(&self, inst: Inst) -> (Vec<Operand>, Vec<Reg>) {
        let (reads, writes, _) = crate::verify::parts(inst, self);
        (reads, writes)
    }
}

impl Program {
    /// The constant that an operand is, if it is one.
    pub fn constant(&self, operand: Operand) -> Option<Constant> {
        operand.is_constant().then(|| self.constants[crate::ConstId::from_u32(operand.index() as u32)])
    }

    /// The constants that a function's instructions mention.
    pub fn constants_in(&self, function: FunctionId) -> impl Iterator<Item = Constant> {
        let body = self.functions[function].body.iter();
        let operands = body.flat_map(|body| body.insts.iter().flat_map(|&inst| body.reads_and_writes(inst).0));
        operands.filter_map(|operand| self.constant(operand))
    }

    /// The functions that some instruction uses in another way than by calling them.
    pub fn addresses_taken(&self) -> BTreeSet<FunctionId> {
        let mut taken = BTreeSet::new();
        for (body, &inst) in self
            .functions
            .values()
            .flat_map(|it| &it.body)
            .flat_map(|body| body.insts.iter().map(move |inst| (body, inst)))
        {
            let mut reads = body.reads_and_writes(inst).0;
            if let Inst::Call { call } = inst {
                reads.iter().position(|it| *it == body.calls[call as usize].callee).map(|at| reads.remove(at));
            }
            taken.extend(
                reads
                    .into_iter()
                    .filter_map(|it| if let Constant::Function(id) = self.constant(it)? { Some(id) } else { None }),
            );
        }
        taken
    }

    /// The function and those that it mentions, directly or not, the nearest first.
    pub fn reachable_from(&self, function: FunctionId) -> Vec<FunctionId> {
        self.reachable_through(function, |_| true)
    }

    /// The same, by way of the chosen functions alone.
    pub fn reachable_through(&self, function: FunctionId, is_chosen: impl Fn(&Function) -> bool) -> Vec<FunctionId> {
        let (mut found, mut seen, mut next) = (vec![function], BTreeSet::from([function]), 0);
        while let Some(&caller) = found.get(next) {
            next += 1;
            for &callee in &self.functions[caller].mentions {
                if is_chosen(&self.functions[callee]) && seen.insert(callee) {
                    found.push(callee);
                }
            }
        }
        found
    }

    /// Fills in each function's `mentions`, once all have their bodies.
    pub fn note_mentions(&mut self) {
        for id in self.functions.keys() {
            let mut seen = BTreeSet::new();
            let mentioned = self.constants_in(id).filter_map(|constant| match constant {
                Constant::Function(callee) if seen.insert(callee) => Some(callee),
                _ => None,
            });
            self.functions[id].mentions = mentioned.collect();
        }
    }

    /// The instructions that can follow one, each with the edge that leads there if it forks.
    pub fn successors(&self, body: &Body, pc: Pc) -> Vec<(Pc, Option<EdgeId>)> {
        let ways = |first: EdgeId, targets: &[Pc]| {
            targets.iter().zip(first.as_u32()..).map(|(&target, edge)| (target, Some(EdgeId::from_u32(edge)))).collect()
        };
        match body.insts[pc as usize] {
            Inst::Jump { target } => vec![(target, None)],
            Inst::Branch { edge, targets, .. } => ways(edge, &targets),
            Inst::Switch { table, .. } => {
                ways(body.switches[table as usize].first_edge, &body.switches[table as usize].targets)
            }
            Inst::Return { .. } | Inst::Unmodelled { .. } => Vec::new(),
            Inst::Check { .. } if pc as usize + 1 == body.insts.len() => Vec::new(),
            Inst::Check { ok, trap: Trap::Unreachable } if self.constant(ok) == Some(Constant::Word(0)) => Vec::new(),
            _ => vec![(pc + 1, None)],
        }
    }
}

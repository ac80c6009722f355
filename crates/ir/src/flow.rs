//! How values and control flow through a body.

use crate::{Body, Constant, EdgeId, Inst, Operand, Pc, Program, Reg, Trap};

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

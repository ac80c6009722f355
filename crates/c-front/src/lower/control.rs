//! Blocks, and the ways between them.

use rustc_hash::{FxHashMap, FxHashSet};
use vouchsafe_ir::{Edge, EdgeId, Inst, Operand, Pc, SwitchTable, Trap};

use super::body::Builder;
use super::null_checks::is_null_check;
use super::words::{Lowered, scalar, unmodelled};
use crate::decisions::{Site, counter_of};
use crate::llvm::{Block, Opcode, Value};

/// Code on an edge, placed after the function's blocks: the copies for a phi.
pub struct Detour<'m> {
    label: Pc,
    from: Block<'m>,
    to: Block<'m>,
}

/// How many jumps in a row are stepped over. An empty endless loop never stops jumping.
const MAX_JUMPS_THREADED: usize = 8;

/// Clang's `SanitizerHandler` number, if the block is the failure of one of the sanitizer's checks.
pub fn failed_check(block: Block<'_>) -> Option<u128> {
    block.insts().next().filter(|first| first.calls("llvm.ubsantrap"))?.operand(0).number()
}

fn trap_of(block: Block<'_>) -> Option<Trap> {
    Some(match failed_check(block)? {
        5 => Trap::FloatCast,
        6 => Trap::FunctionType,
        8 => Trap::Builtin,
        10 => Trap::InvalidValue,
        16 => Trap::NullArgument,
        17 => Trap::NullResult,
        18 => Trap::ArrayIndex,
        20 => Trap::Shift,
        24 => Trap::ArrayLength,
        _ => Trap::Unreachable,
    })
}

/// If the block ends in a check, where the code goes on and what a failure means.
pub fn checked_successor(block: Block<'_>) -> Option<(Block<'_>, Trap)> {
    block.terminator().condition()?;
    let successors = block.successors();
    Some((successors[0], trap_of(successors[1])?))
}

fn phis(block: Block<'_>) -> impl Iterator<Item = Value<'_>> {
    block.insts().take_while(|inst| inst.is(Opcode::LLVMPHI))
}

impl<'m> Builder<'_, '_, '_, 'm> {
    pub fn lower_blocks(&mut self) {
        let failures: FxHashSet<_> =
            self.code.blocks().filter_map(|it| checked_successor(it).map(|_| it.successors()[1])).collect();
        let blocks: Vec<_> = self.code.blocks().collect();
        for (index, &block) in blocks.iter().enumerate() {
            if failures.contains(&block) {
                block.insts().for_each(|_| self.positions.begin(self.pc()));
                continue;
            }
            self.place(self.block_labels[&block]);
            for inst in block.insts() {
                self.positions.begin(self.pc());
                if inst == block.terminator() {
                    let next = blocks[index + 1..].iter().copied().find(|next| !failures.contains(next));
                    self.attempt(inst, |it| it.terminate(block, next));
                } else if !self.registers.is_elided(inst) {
                    self.attempt(inst, |it| it.lower_inst(inst));
                }
            }
        }
        for Detour { label, from, to } in std::mem::take(&mut self.detours) {
            self.place(label);
            self.attempt(from.terminator(), |it| it.go(from, to, None));
        }
        self.resolve_labels();
    }

    fn new_label(&mut self) -> Pc {
        self.labels.push(0);
        self.labels.len() as Pc - 1
    }

    fn place(&mut self, label: Pc) {
        self.labels[label as usize] = self.pc();
    }

    fn resolve_labels(&mut self) {
        let after_jump = |&pc: &Pc| match self.body.insts[pc as usize] {
            Inst::Jump { target } if !self.positions.is_pinned(pc) => Some(self.labels[target as usize]),
            _ => None,
        };
        let thread =
            |&pc: &Pc| std::iter::successors(Some(pc), after_jump).take(MAX_JUMPS_THREADED).last().unwrap_or(pc);
        let places: Vec<_> = self.labels.iter().map(thread).collect();
        let in_code = self.body.insts.iter_mut().flat_map(|inst| match inst {
            Inst::Jump { target } => std::slice::from_mut(target),
            Inst::Branch { targets, .. } => targets,
            _ => &mut [],
        });
        let in_tables = self.body.switches.iter_mut().flat_map(|table| &mut table.targets);
        in_code.chain(in_tables).for_each(|target| *target = places[*target as usize]);
    }

    /// `next` is the block whose code follows.
    fn terminate(&mut self, block: Block<'m>, next: Option<Block<'m>>) -> Lowered {
        let (inst, successors) = (block.terminator(), block.successors());
        match (inst.opcode(), inst.condition()) {
            (_, Some(condition)) => return self.branch(block, condition, next),
            (Some(Opcode::LLVMBr), _) => return self.go(block, successors[0], next),
            (Some(Opcode::LLVMSwitch), _) => {
                let value = |successor| Some(inst.case_value(successor).number()? as u64);
                let cases =
                    (1..successors.len()).filter_map(|successor| Some((value(successor)?, successor))).collect();
                let default = self.target(block, successors[0]);
                self.switch(block, default, cases)?;
            }
            (Some(Opcode::LLVMIndirectBr), _) => {
                // A block's address is its number.
                let cases = successors.iter().map(|target| u64::from(self.block_labels[target])).zip(0..).collect();
                let default = self.new_label();
                self.switch(block, default, cases)?;
                self.place(default);
                self.fail(Trap::Unreachable);
            }
            (Some(Opcode::LLVMRet), _) => {
                let parts = inst.operands().next().map_or(Ok(Vec::new()), |value| self.parts(value))?;
                let values = [0, 1].map(|index| parts.get(index).copied().unwrap_or_else(|| self.number(0)));
                self.emit(Inst::Return { count: parts.len() as u8, values });
            }
            (Some(Opcode::LLVMUnreachable), _) => self.fail(Trap::Unreachable),
            (Some(Opcode::LLVMCallBr), _) => return unmodelled("inline assembly"),
            _ => return unmodelled("exception handling"),
        }
        Ok(())
    }

    pub fn fail(&mut self, trap: Trap) {
        let ok = self.number(0);
        self.emit(Inst::Check { ok, trap });
    }

    fn branch(&mut self, block: Block<'m>, condition: Value<'m>, next: Option<Block<'m>>) -> Lowered {
        let (inst, successors) = (block.terminator(), block.successors());
        if is_null_check(inst) {
            self.check_for_null(condition)?;
            return self.go(block, successors[0], next);
        }
        let (constant, condition) = (condition.number(), self.operand(condition)?);
        if let Some((after, trap)) = checked_successor(block) {
            if constant != Some(1) {
                self.emit(Inst::Check { ok: condition, trap });
            }
            return self.go(block, after, next);
        }
        match constant {
            Some(side) if !(0..2).any(|successor| self.marks.contains_key(&Site { inst, successor })) => {
                return self.go(block, successors[usize::from(side == 0)], next);
            }
            _ => {
                let targets = [1, 0].map(|successor| self.target(block, successors[successor]));
                self.fork(inst, condition, targets);
            }
        }
        Ok(())
    }

    fn fork(&mut self, inst: Value<'m>, condition: Operand, targets: [Pc; 2]) {
        let [edge, _] = [1, 0].map(|successor| self.edge(Site { inst, successor }));
        self.emit(Inst::Branch { condition, edge, targets });
    }

    /// Each case is a value and the index of a successor. Those with one target share an arm.
    fn switch(&mut self, block: Block<'m>, default: Pc, cases: Vec<(u64, usize)>) -> Lowered {
        let (inst, successors) = (block.terminator(), block.successors());
        let (value, bits) = (self.operand(inst.operand(0))?, scalar(inst.operand(0).ty())?.bits);
        let first_edge = self.edge(Site { inst, successor: 0 });
        let mut table = SwitchTable { first_edge, targets: vec![default], cases: Vec::new() };
        let mut arms = FxHashMap::default();
        for (case, successor) in cases {
            let arm = *arms.entry(successors[successor]).or_insert_with(|| {
                self.edge(Site { inst, successor });
                table.targets.push(self.target(block, successors[successor]));
                table.targets.len() as u32 - 1
            });
            table.cases.push((case, arm));
        }
        table.cases.sort_unstable();
        table.cases.dedup();
        self.body.switches.push(table);
        self.emit(Inst::Switch { value, bits, table: self.body.switches.len() as u32 - 1 });
        Ok(())
    }

    fn edge(&mut self, site: Site<'m>) -> EdgeId {
        let marks = self.marks.remove(&site).unwrap_or_default();
        self.linker.decisions.edges.push(Edge { function: self.id, marks })
    }

    /// The label for an edge of a branch.
    fn target(&mut self, from: Block<'m>, to: Block<'m>) -> Pc {
        if phis(to).next().is_none() {
            return self.block_labels[&to];
        }
        let label = self.new_label();
        self.detours.push(Detour { label, from, to });
        label
    }

    /// Clang's phis never read one another, so their copies need no order.
    fn go(&mut self, from: Block<'m>, to: Block<'m>, next: Option<Block<'m>>) -> Lowered {
        for phi in phis(to) {
            if let Some((_, value)) = phi.incoming().find(|&(block, _)| block == from) {
                let parts = self.parts(value)?;
                self.assign(phi, &parts);
            }
        }
        // A statement without code of its own needs the jump, unless nothing else leads to the next instruction.
        let is_pinned = self.positions.is_pinned(self.pc()) && checked_successor(from).is_none();
        if next != Some(to) || is_pinned {
            self.emit(Inst::Jump { target: self.block_labels[&to] });
        }
        Ok(())
    }

    /// Advances a profile counter, behind a branch if `step` says whether to or if the count stands for an edge.
    pub fn count(&mut self, inst: Value<'m>, step: Option<Value<'m>>) -> Lowered {
        self.body.counters = inst.operand(2).number().unwrap_or(0) as u32;
        self.body.profile_hash = inst.operand(1).number().unwrap_or(0) as u64;
        let count = Inst::Count { counter: counter_of(inst).unwrap_or(0) };
        let condition = match step {
            Some(step) => self.operand(step)?,
            None if self.marks.contains_key(&Site { inst, successor: 0 }) => self.number(1),
            None => {
                self.emit(count);
                return Ok(());
            }
        };
        let [skipped, counted] = [self.new_label(), self.new_label()];
        self.fork(inst, condition, [skipped, counted]);
        self.place(counted);
        self.emit(count);
        self.place(skipped);
        Ok(())
    }
}

//! Decides where each of a function's values lives, so that few instructions are spent on moving them.

use rustc_hash::{FxHashMap, FxHashSet};
use vouchsafe_ir::Reg;

use super::Linker;
use super::control::checked_successor;
use super::null_checks::is_null_test;
use super::words::{is_struct, word};
use crate::decisions::STEP;
use crate::llvm::{Block, Opcode, Value};

#[derive(Default)]
pub struct Registers<'m> {
    /// The `alloca`s that have become registers.
    variables: FxHashMap<Value<'m>, Reg>,
    /// The first register of each value that has one.
    homes: FxHashMap<Value<'m>, Reg>,
    /// Instructions whose result is another value.
    forwarded: FxHashMap<Value<'m>, Value<'m>>,
    /// Instructions that need no code.
    elided: FxHashSet<Value<'m>>,
    pub variable_count: u32,
    pub count: u32,
}

/// The stretch of straight-line code that an instruction is in, and its number in the function.
type Place = (usize, usize);

impl<'m> Registers<'m> {
    pub fn assign(linker: &Linker<'_, '_, 'm>, function: Value<'m>) -> Self {
        let mut registers = Self::default();
        for param in function.params() {
            let reg = registers.fresh();
            registers.homes.insert(param, reg);
        }
        let insts: Vec<_> = function.blocks().flat_map(Block::insts).collect();
        for &inst in &insts {
            if is_variable(inst) {
                registers.promote(inst, function);
            } else if is_null_test(inst) {
                registers.elided.insert(inst);
            } else if let Some(source) = forwards(linker, inst) {
                registers.forwarded.insert(inst, source);
                registers.elided.insert(inst);
            }
        }
        registers.read_variables_in_place(&insts, &places(function));
        function.blocks().for_each(|block| registers.write_variables_in_place(block));
        registers
    }

    pub fn fresh(&mut self) -> Reg {
        self.count += 1;
        self.count - 1
    }

    /// Takes back a fresh register that went unused.
    pub fn release(&mut self, reg: Reg) {
        if reg + 1 == self.count {
            self.count = reg;
        }
    }

    /// A struct also has the register after this one.
    pub fn home(&mut self, value: Value<'m>) -> Reg {
        *self.homes.entry(value).or_insert_with(|| {
            let first = self.count;
            self.count += if is_struct(value.ty()) { 2 } else { 1 };
            first
        })
    }

    pub fn variable(&self, address: Value<'m>) -> Option<Reg> {
        self.variables.get(&address).copied()
    }

    /// The value that `value` is a mere copy of, or itself.
    pub fn source(&self, value: Value<'m>) -> Value<'m> {
        self.forwarded.get(&value).map_or(value, |&source| self.source(source))
    }

    pub fn is_elided(&self, inst: Value<'m>) -> bool {
        self.elided.contains(&inst)
    }

    fn promote(&mut self, alloca: Value<'m>, function: Value<'m>) {
        // A parameter's variable is the register that the argument arrives in.
        let is_spill = |store: &Value<'m>| {
            store.is(Opcode::LLVMStore)
                && function.params().any(|param| param == store.operand(0) && param.users().count() == 1)
        };
        let reg = if let Some(spill) = alloca.users().find(is_spill) {
            self.elided.insert(spill);
            self.home(spill.operand(0))
        } else {
            self.variable_count += 1;
            self.fresh()
        };
        self.variables.insert(alloca, reg);
        self.elided.insert(alloca);
    }

    /// A load needs no copy if the variable stays as it is for as long as the loaded value is used.
    fn read_variables_in_place(&mut self, insts: &[Value<'m>], places: &FxHashMap<Value<'m>, Place>) {
        let mut next_writes: FxHashMap<Value<'m>, usize> = FxHashMap::default();
        let is_write = |inst: &Value<'m>| inst.is(Opcode::LLVMStore) && !self.elided.contains(inst);
        let written: FxHashSet<_> = insts.iter().copied().filter(is_write).map(|store| store.operand(1)).collect();
        for (number, &inst) in insts.iter().enumerate().rev() {
            if inst.is(Opcode::LLVMStore) {
                next_writes.insert(inst.operand(1), number);
            } else if inst.is(Opcode::LLVMLoad)
                && let Some(reg) = self.variable(inst.operand(0))
            {
                let deadline = next_writes.get(&inst.operand(0)).copied().unwrap_or(usize::MAX);
                let is_timely = |user: Value<'m>| {
                    let (stretch, at) = places[&user];
                    stretch == places[&inst].0 && at <= deadline && !user.is(Opcode::LLVMPHI)
                };
                if !written.contains(&inst.operand(0)) || self.all_users(inst, &is_timely) {
                    self.homes.insert(inst, reg);
                    self.elided.insert(inst);
                }
            }
        }
    }

    fn all_users(&self, value: Value<'m>, test: &impl Fn(Value<'m>) -> bool) -> bool {
        value
            .users()
            .all(|user| if self.forwarded.contains_key(&user) { self.all_users(user, test) } else { test(user) })
    }

    /// A value that is only stored, and at once, is computed straight into its variable.
    fn write_variables_in_place(&mut self, block: Block<'m>) {
        let mut previous = None;
        for inst in block.insts() {
            if self.is_elided(inst) {
                continue;
            }
            if inst.is(Opcode::LLVMStore)
                && let Some(reg) = self.variable(inst.operand(1))
                && let value = self.source(inst.operand(0))
                && previous == Some(value)
                && !value.is(Opcode::LLVMPHI)
                && self.all_users(value, &|user| user == inst)
            {
                self.homes.insert(value, reg);
                self.elided.insert(inst);
            }
            previous = Some(inst);
        }
    }
}

fn places(function: Value<'_>) -> FxHashMap<Value<'_>, Place> {
    let mut places = FxHashMap::default();
    // A check becomes one instruction, so the code after it continues the stretch.
    let mut continued = FxHashMap::default();
    for (index, block) in function.blocks().enumerate() {
        let stretch = continued.get(&block).copied().unwrap_or(index);
        for inst in block.insts() {
            places.insert(inst, (stretch, places.len()));
        }
        continued.extend(checked_successor(block).map(|(next, _)| (next, stretch)));
    }
    places
}

/// Whether it is a word that is only ever loaded and stored whole, and by this code alone.
fn is_variable(inst: Value<'_>) -> bool {
    if !inst.is(Opcode::LLVMAlloca) || inst.operand(0).number() != Some(1) {
        return false;
    }
    let ty = inst.allocated_type();
    word(ty).is_ok()
        && inst.users().all(|user| match user.opcode() {
            Some(Opcode::LLVMLoad) => user.ty() == ty && !user.is_shared(),
            Some(Opcode::LLVMStore) => user.operand(0) != inst && user.operand(0).ty() == ty && !user.is_shared(),
            _ => false,
        })
}

/// The operand that is also the result, as a word.
fn forwards<'m>(linker: &Linker<'_, '_, 'm>, inst: Value<'m>) -> Option<Value<'m>> {
    let is_identity = match inst.opcode()? {
        Opcode::LLVMBitCast | Opcode::LLVMFreeze | Opcode::LLVMAddrSpaceCast => true,
        Opcode::LLVMGetElementPtr => linker.steps(inst).is_empty(),
        // The subtraction that follows takes the pointers themselves.
        Opcode::LLVMPtrToInt => matches!(inst.role(), "sub.ptr.lhs.cast" | "sub.ptr.rhs.cast"),
        Opcode::LLVMZExt => inst.users().all(|user| user.calls(STEP)),
        Opcode::LLVMCall => {
            let name = inst.callee()?.name();
            ["llvm.expect.", "llvm.threadlocal.address", "llvm.ptr.annotation"].iter().any(|it| name.starts_with(it))
        }
        _ => false,
    };
    (is_identity && word(inst.ty()).is_ok() && word(inst.operand(0).ty()).is_ok()).then(|| inst.operand(0))
}

//! Addresses, loads and stores. With one thread, an atomic operation is a plain one and a barrier.

use vouchsafe_ir::{BinOp, Inst, Operand, Reg, Slot, TypeKind, UnOp};

use super::body::Builder;
use super::statics::{Step, signed};
use super::words::{Lowered, is_struct, scalar, unmodelled};
use crate::llvm::{AtomicOp, Opcode, Type, Value};

/// One word of what an instruction reads or writes.
#[derive(Clone, Copy)]
struct Access {
    address: Operand,
    slot: Slot,
    align: u8,
    is_volatile: bool,
}

fn clamped(align: u32) -> u8 {
    align.clamp(1, 128) as u8
}

impl<'m> Builder<'_, '_, '_, 'm> {
    pub fn alloca(&mut self, inst: Value<'m>) -> Lowered {
        let (ty, count) = (inst.allocated_type(), inst.operand(0));
        let unit = self.linker.module.size_of(ty);
        let (size, record) = match count.number() {
            Some(1) => (self.number(unit), self.linker.record(ty)),
            _ => {
                let narrow = self.operand(count)?;
                let count = self.resize(UnOp::Resize, scalar(count.ty())?.bits, 64, narrow);
                (self.binary_with(BinOp::Mul, 64, count, unit), None)
            }
        };
        self.define(inst, |it| Ok(it.temporary(|dst| Inst::Alloca { dst, size, record })))
    }

    pub fn address(&mut self, inst: Value<'m>) -> Lowered {
        let mut base = self.operand(inst.operand(0))?;
        // A struct inside a packed one may be misaligned, and the outer one has been checked.
        let mut is_inside_record = self.is_inside_record(inst.operand(0));
        self.define(inst, |it| {
            for step in it.linker.steps(inst) {
                base = match step {
                    Step::Element { index, size } => it.element(base, index, size, inst.has_unsigned_index())?,
                    Step::Member { record, offset } => {
                        let Ok(offset) = offset.try_into() else { return unmodelled("a struct of 4 GiB or more") };
                        let record = it.linker.record(record);
                        let ty = record.map(|record| it.linker.types.get(record));
                        let checked = ty.filter(|ty| !is_inside_record && matches!(ty.kind, TypeKind::Record { .. }));
                        let align = checked.map_or(1, |ty| clamped(ty.align));
                        is_inside_record = true;
                        it.temporary(|dst| Inst::Member { dst, base, offset, align, record })
                    }
                };
            }
            Ok(base)
        })
    }

    fn is_inside_record(&self, address: Value<'m>) -> bool {
        address.is(Opcode::LLVMGetElementPtr)
            && (self.linker.steps(address).iter().any(|step| matches!(step, Step::Member { .. }))
                || self.is_inside_record(address.operand(0)))
    }

    fn element(&mut self, base: Operand, index: Value<'m>, size: u64, is_unsigned: bool) -> Lowered<Operand> {
        let Ok(scale) = size.try_into() else { return unmodelled("an array element of 4 GiB or more") };
        let index = match signed(index) {
            Some(constant) => self.number(constant as u64),
            None => {
                let narrow = self.operand(index)?;
                self.resize(UnOp::SignExtend, scalar(index.ty())?.bits, 64, narrow)
            }
        };
        Ok(self.temporary(|dst| Inst::Offset { dst, base, index, scale, is_unsigned }))
    }

    pub fn load(&mut self, inst: Value<'m>) -> Lowered {
        if let Some(variable) = self.registers.variable(inst.operand(0)) {
            self.assign(inst, &[Operand::reg(variable)]);
            return Ok(());
        }
        let accesses = self.accesses(inst, inst.operand(0), inst.ty())?;
        (self.registers.home(inst)..).zip(accesses).for_each(|(dst, access)| self.read(dst, access));
        self.barrier_if(inst.is_atomic())
    }

    pub fn store(&mut self, inst: Value<'m>) -> Lowered {
        let parts = self.parts(inst.operand(0))?;
        if let Some(dst) = self.registers.variable(inst.operand(1)) {
            self.emit(Inst::Copy { dst, src: parts[0] });
            return Ok(());
        }
        let accesses = self.accesses(inst, inst.operand(1), inst.operand(0).ty())?;
        parts.into_iter().zip(accesses).for_each(|(value, access)| self.write(value, access));
        self.barrier_if(inst.is_atomic())
    }

    pub fn barrier_if(&mut self, is_needed: bool) -> Lowered {
        if is_needed {
            self.emit(Inst::Barrier);
        }
        Ok(())
    }

    pub fn atomic_update(&mut self, inst: Value<'m>) -> Lowered {
        use AtomicOp::*;
        let operand = self.operand(inst.operand(1))?;
        let (old, access) = self.read_atomically(inst)?;
        let bits = access.slot.bits;
        let mut apply = |op| self.binary(op, bits, old, operand);
        let new = match inst.atomic_op() {
            LLVMAtomicRMWBinOpXchg => operand,
            LLVMAtomicRMWBinOpAdd => apply(BinOp::Add),
            LLVMAtomicRMWBinOpSub => apply(BinOp::Sub),
            LLVMAtomicRMWBinOpAnd => apply(BinOp::And),
            LLVMAtomicRMWBinOpOr => apply(BinOp::Or),
            LLVMAtomicRMWBinOpXor => apply(BinOp::Xor),
            LLVMAtomicRMWBinOpFAdd => apply(BinOp::FAdd),
            LLVMAtomicRMWBinOpFSub => apply(BinOp::FSub),
            LLVMAtomicRMWBinOpNand => {
                let both = apply(BinOp::And);
                self.binary_with(BinOp::Xor, bits, both, u64::MAX >> (64 - bits))
            }
            _ => return unmodelled("an unusual atomic operation"),
        };
        self.write(new, access);
        self.assign(inst, &[old]);
        self.barrier_if(true)
    }

    pub fn compare_exchange(&mut self, inst: Value<'m>) -> Lowered {
        let (expected, desired) = (self.operand(inst.operand(1))?, self.operand(inst.operand(2))?);
        let (old, access) = self.read_atomically(inst)?;
        let is_equal = self.binary(BinOp::Eq, access.slot.bits, old, expected);
        let new = self.select(access.slot.bits, is_equal, desired, old);
        self.write(new, access);
        self.assign(inst, &[old, is_equal]);
        self.barrier_if(true)
    }

    fn read_atomically(&mut self, inst: Value<'m>) -> Lowered<(Operand, Access)> {
        let access = self.accesses(inst, inst.operand(0), inst.operand(1).ty())?[0];
        let old = self.registers.fresh();
        self.read(old, access);
        Ok((Operand::reg(old), access))
    }

    fn accesses(&mut self, inst: Value<'m>, pointer: Value<'m>, ty: Type<'m>) -> Lowered<Vec<Access>> {
        let (base, slots, is_volatile) = (self.operand(pointer)?, self.slots(ty)?, inst.is_shared());
        let access = |(index, slot)| match if is_struct(ty) { self.linker.module.part_of(ty, index).0 } else { 0 } {
            0 => Access { address: base, slot, align: clamped(inst.alignment()), is_volatile },
            offset => {
                let index = self.number(offset);
                Access {
                    address: self.temporary(|dst| Inst::Offset { dst, base, index, scale: 1, is_unsigned: true }),
                    slot,
                    align: 1,
                    is_volatile,
                }
            }
        };
        Ok((0..).zip(slots).map(access).collect())
    }

    fn read(&mut self, dst: Reg, Access { address, slot, align, is_volatile }: Access) {
        let size = slot.bits.div_ceil(8);
        self.emit(Inst::Load { dst, address, size, align, class: slot.class, is_volatile });
        if size * 8 != slot.bits {
            self.emit(Inst::Unary { op: UnOp::Resize, from: size * 8, to: slot.bits, dst, a: Operand::reg(dst) });
        }
    }

    fn write(&mut self, value: Operand, Access { address, slot, align, .. }: Access) {
        let size = slot.bits.div_ceil(8);
        let value = self.resize(UnOp::Resize, slot.bits, size * 8, value);
        self.emit(Inst::Store { value, address, size, align, class: slot.class });
    }
}

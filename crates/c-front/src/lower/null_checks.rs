//! The sanitizer's checks for null. Our accesses fault on null by themselves, so a check matters only where none
//! follows: in `&pointer->member` of a union, which computes nothing.

use vouchsafe_ir::Inst;

use super::Linker;
use super::body::Builder;
use super::control::failed_check;
use super::statics::Step;
use super::words::Lowered;
use crate::llvm::{Opcode, Value};

/// Clang's `SanitizerHandler` number.
const TYPE_MISMATCH: u128 = 22;

/// Whether the instruction is the branch of a check for null.
pub fn is_null_check(branch: Value<'_>) -> bool {
    branch.condition().is_some() && failed_check(branch.block().successors()[1]) == Some(TYPE_MISMATCH)
}

/// Whether the instruction is the comparison of a check for null.
pub fn is_null_test(inst: Value<'_>) -> bool {
    inst.is(Opcode::LLVMICmp) && inst.users().next().is_some() && inst.users().all(is_null_check)
}

impl<'m> Linker<'_, '_, 'm> {
    fn is_member(&self, address: Value<'m>) -> bool {
        address.is(Opcode::LLVMGetElementPtr) && self.steps(address).iter().any(|it| matches!(it, Step::Member { .. }))
    }

    /// Whether a use of the pointer faults if it is null.
    fn is_accessed(&self, pointer: Value<'m>) -> bool {
        pointer.users().any(|user| match user.opcode() {
            Some(Opcode::LLVMLoad) => true,
            Some(Opcode::LLVMStore) => user.operand(1) == pointer,
            Some(Opcode::LLVMGetElementPtr) => self.is_member(user) || self.is_accessed(user),
            _ => false,
        })
    }
}

impl<'m> Builder<'_, '_, '_, 'm> {
    /// A constant is left alone: old code spells `offsetof` with a null pointer.
    pub fn check_for_null(&mut self, test: Value<'m>) -> Lowered {
        if test.is_constant() {
            return Ok(());
        }
        let pointer = test.operand(0);
        if !(pointer.is_constant() || self.linker.is_member(pointer) || self.linker.is_accessed(pointer)) {
            let base = self.operand(pointer)?;
            self.temporary(|dst| Inst::Member { dst, base, offset: 0, align: 1, record: None });
        }
        Ok(())
    }
}

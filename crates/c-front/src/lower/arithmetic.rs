//! Operators, comparisons and conversions.

use vouchsafe_ir::{BinOp, Class, Inst, Operand, UnOp};

use super::body::Builder;
use super::words::{Lowered, scalar, unmodelled};
use crate::llvm::{FloatPredicate, IntPredicate, Opcode, Value};

impl<'m> Builder<'_, '_, '_, 'm> {
    pub fn compute(&mut self, inst: Value<'m>, opcode: Opcode) -> Lowered {
        let bits = scalar(inst.ty())?.bits;
        if opcode == Opcode::LLVMSub && inst.role() == "sub.ptr.sub" {
            let (a, b) = (self.subtracted_pointer(inst.operand(0))?, self.subtracted_pointer(inst.operand(1))?);
            return self.define(inst, |it| Ok(it.temporary(|dst| Inst::Relate { op: BinOp::Sub, dst, a, b })));
        }
        let types: Vec<_> = inst.operands().map(|operand| scalar(operand.ty())).collect::<Lowered<_>>()?;
        let operands: Vec<_> = inst.operands().map(|operand| self.operand(operand)).collect::<Lowered<_>>()?;
        self.define(inst, |it| match (opcode, &operands[..]) {
            (Opcode::LLVMSelect, &[condition, then, otherwise]) => Ok(it.select(bits, condition, then, otherwise)),
            (Opcode::LLVMICmp, &[a, b]) => Ok(it.compare(inst.int_predicate(), types[0].bits, types[0].class, a, b)),
            (Opcode::LLVMFCmp, &[a, b]) => Ok(it.compare_floats(inst.float_predicate(), types[0].bits, a, b)),
            (Opcode::LLVMFRem, &[a, b]) => {
                let name = if bits == 32 { "fmodf" } else { "fmod" };
                Ok(it.call_library(name, vec![(a, types[0]), (b, types[0])], types[0]))
            }
            (_, &[a, b]) => match binary_op(opcode)? {
                op @ (BinOp::Add | BinOp::Sub | BinOp::Mul) if inst.must_not_overflow() => {
                    Ok(it.temporary(|dst| Inst::NoOverflow { op, bits, dst, a, b }))
                }
                op => Ok(it.binary(op, bits, a, b)),
            },
            (_, &[a]) => it.convert(opcode, types[0].bits, bits, a),
            _ => unmodelled("an unusual operation"),
        })
    }

    /// Where the pointer is a constant, its cast is part of that constant.
    fn subtracted_pointer(&mut self, cast: Value<'m>) -> Lowered<Operand> {
        self.operand(if cast.is(Opcode::LLVMPtrToInt) { cast.operand(0) } else { cast })
    }

    fn convert(&mut self, opcode: Opcode, from: u8, to: u8, a: Operand) -> Lowered<Operand> {
        let op = match opcode {
            Opcode::LLVMFNeg => return Ok(self.binary_with(BinOp::Xor, to, a, 1 << (to - 1))),
            Opcode::LLVMPtrToInt => {
                let address = self.temporary(|dst| Inst::Address { dst, pointer: a });
                return Ok(self.resize(UnOp::Resize, 64, to, address));
            }
            Opcode::LLVMIntToPtr => {
                let address = self.resize(UnOp::Resize, from, 64, a);
                return Ok(self.temporary(|dst| Inst::Pointer { dst, address }));
            }
            Opcode::LLVMBitCast => return Ok(a),
            Opcode::LLVMTrunc | Opcode::LLVMZExt => UnOp::Resize,
            Opcode::LLVMSExt => UnOp::SignExtend,
            Opcode::LLVMFPTrunc | Opcode::LLVMFPExt => UnOp::FloatResize,
            Opcode::LLVMSIToFP => UnOp::SignedToFloat,
            Opcode::LLVMUIToFP => UnOp::UnsignedToFloat,
            Opcode::LLVMFPToSI => UnOp::FloatToSigned,
            Opcode::LLVMFPToUI => UnOp::FloatToUnsigned,
            _ => return unmodelled("an unusual operation"),
        };
        Ok(self.temporary(|dst| Inst::Unary { op, from, to, dst, a }))
    }

    fn compare(&mut self, predicate: IntPredicate, bits: u8, class: Class, a: Operand, b: Operand) -> Operand {
        use IntPredicate::*;
        let (op, a, b) = match predicate {
            LLVMIntEQ => (BinOp::Eq, a, b),
            LLVMIntNE => (BinOp::Ne, a, b),
            LLVMIntULT => (BinOp::ULt, a, b),
            LLVMIntULE => (BinOp::ULe, a, b),
            LLVMIntUGT => (BinOp::ULt, b, a),
            LLVMIntUGE => (BinOp::ULe, b, a),
            LLVMIntSLT => (BinOp::SLt, a, b),
            LLVMIntSLE => (BinOp::SLe, a, b),
            LLVMIntSGT => (BinOp::SLt, b, a),
            LLVMIntSGE => (BinOp::SLe, b, a),
        };
        if class == Class::Pointer && matches!(op, BinOp::ULt | BinOp::ULe) {
            self.temporary(|dst| Inst::Relate { op, dst, a, b })
        } else {
            self.binary(op, bits, a, b)
        }
    }

    fn compare_floats(&mut self, predicate: FloatPredicate, bits: u8, a: Operand, b: Operand) -> Operand {
        use FloatPredicate::*;
        let mut negate = |opposite| {
            let ordered = self.compare_floats(opposite, bits, a, b);
            self.binary_with(BinOp::Xor, 1, ordered, 1)
        };
        match predicate {
            LLVMRealUNE => negate(LLVMRealOEQ),
            LLVMRealUEQ => negate(LLVMRealONE),
            LLVMRealULT => negate(LLVMRealOGE),
            LLVMRealULE => negate(LLVMRealOGT),
            LLVMRealUGT => negate(LLVMRealOLE),
            LLVMRealUGE => negate(LLVMRealOLT),
            LLVMRealUNO => negate(LLVMRealORD),
            LLVMRealOEQ => self.binary(BinOp::FEq, bits, a, b),
            LLVMRealOLT => self.binary(BinOp::FLt, bits, a, b),
            LLVMRealOLE => self.binary(BinOp::FLe, bits, a, b),
            LLVMRealOGT => self.binary(BinOp::FLt, bits, b, a),
            LLVMRealOGE => self.binary(BinOp::FLe, bits, b, a),
            LLVMRealONE => {
                let (below, above) = (self.binary(BinOp::FLt, bits, a, b), self.binary(BinOp::FLt, bits, b, a));
                self.binary(BinOp::Or, 1, below, above)
            }
            LLVMRealORD => {
                let [a, b] = [a, b].map(|number| self.binary(BinOp::FEq, bits, number, number));
                self.binary(BinOp::And, 1, a, b)
            }
            LLVMRealPredicateFalse => self.number(0),
            LLVMRealPredicateTrue => self.number(1),
        }
    }
}

fn binary_op(opcode: Opcode) -> Lowered<BinOp> {
    Ok(match opcode {
        Opcode::LLVMAdd => BinOp::Add,
        Opcode::LLVMSub => BinOp::Sub,
        Opcode::LLVMMul => BinOp::Mul,
        Opcode::LLVMUDiv => BinOp::UDiv,
        Opcode::LLVMSDiv => BinOp::SDiv,
        Opcode::LLVMURem => BinOp::URem,
        Opcode::LLVMSRem => BinOp::SRem,
        Opcode::LLVMAnd => BinOp::And,
        Opcode::LLVMOr => BinOp::Or,
        Opcode::LLVMXor => BinOp::Xor,
        Opcode::LLVMShl => BinOp::Shl,
        Opcode::LLVMLShr => BinOp::LShr,
        Opcode::LLVMAShr => BinOp::AShr,
        Opcode::LLVMFAdd => BinOp::FAdd,
        Opcode::LLVMFSub => BinOp::FSub,
        Opcode::LLVMFMul => BinOp::FMul,
        Opcode::LLVMFDiv => BinOp::FDiv,
        _ => return unmodelled("an unusual operation"),
    })
}

//! Builds LLVM's intrinsics out of plain instructions and calls of the C library.

use vouchsafe_ir::{BinOp, Class, Inst, Operand, Slot, Trap, UnOp};

use super::body::Builder;
use super::words::{Lowered, direct, scalar, unmodelled};
use crate::llvm::Value;

const WITHOUT_EFFECT: &str =
    "lifetime stackrestore va_end assume prefetch dbg donothing sideeffect var experimental.noalias";

/// Those that libm has under the same name.
const MATH: &str = "
    sqrt sin cos tan asin acos atan atan2 sinh cosh tanh pow exp exp2 log log2 log10 fma ldexp
    floor ceil trunc rint nearbyint round lround llround lrint llrint";

const VA_LIST_SIZE: u64 = 24;
const POINTER: Slot = direct(64, Class::Pointer);
const SIZE: Slot = direct(64, Class::Int);

impl<'m> Builder<'_, '_, '_, 'm> {
    /// `name` lacks the `llvm.`, but still ends in its types: `sadd.with.overflow.i32`.
    pub fn intrinsic(&mut self, inst: Value<'m>, name: &str) -> Lowered {
        if WITHOUT_EFFECT.split_ascii_whitespace().any(|prefix| name.starts_with(prefix)) {
            return Ok(());
        }
        let args = inst.args();
        match (name.split('.').next().unwrap_or(name), &args[..]) {
            ("instrprof", _) => self.count(inst, args.get(4).copied())?,
            ("trap" | "ubsantrap", _) => self.fail(Trap::Unreachable),
            ("va_start", &[list]) => {
                let list = self.operand(list)?;
                self.emit(Inst::VaStart { list });
            }
            ("va_copy", &[to, from]) => {
                let args = vec![
                    (self.operand(to)?, POINTER),
                    (self.operand(from)?, POINTER),
                    (self.number(VA_LIST_SIZE), SIZE),
                ];
                self.call_library_into("memcpy", args, Vec::new());
            }
            (function @ ("memcpy" | "memmove" | "memset"), &[to, from, length, is_volatile]) => {
                let second = if function == "memset" { direct(32, Class::Int) } else { POINTER };
                let args = vec![self.widened(to, POINTER)?, self.widened(from, second)?, self.widened(length, SIZE)?];
                self.call_library_into(function, args, Vec::new());
                self.barrier_if(!is_volatile.is_zero())?;
            }
            ("stacksave", _) | ("is", [_]) => self.define(inst, |it| Ok(it.number(0)))?,
            // The size is unknown: the least possible, or the most.
            ("objectsize", &[_, least, ..]) => {
                self.define(inst, |it| Ok(it.number(if least.is_zero() { u64::MAX } else { 0 })))?
            }
            (operation, &[a, b]) if name.contains(".with.overflow") => self.with_overflow(inst, operation, a, b)?,
            (operation, _) => {
                let args = args.iter().map(|&arg| scalar(arg.ty()).and_then(|slot| Ok((self.operand(arg)?, slot))));
                let args = args.collect::<Lowered<Vec<_>>>()?;
                if args.is_empty() || self.slots(inst.ty())?.len() != 1 {
                    return unmodelled(&format!("the builtin behind llvm.{name}"));
                }
                self.define(inst, |it| it.expand(inst, operation, name, args))?;
            }
        }
        Ok(())
    }

    fn widened(&mut self, value: Value<'m>, slot: Slot) -> Lowered<(Operand, Slot)> {
        let narrow = self.operand(value)?;
        let bits = if value.number().is_some() { slot.bits } else { scalar(value.ty())?.bits };
        Ok((self.resize(UnOp::Resize, bits, slot.bits, narrow), slot))
    }

    fn with_overflow(&mut self, inst: Value<'m>, operation: &str, a: Value<'m>, b: Value<'m>) -> Lowered {
        let (bits, a, b) = (scalar(a.ty())?.bits, self.operand(a)?, self.operand(b)?);
        let op = match operation {
            "sadd" | "uadd" => BinOp::Add,
            "ssub" | "usub" => BinOp::Sub,
            _ => BinOp::Mul,
        };
        let result = self.binary(op, bits, a, b);
        let overflows = match operation {
            "sadd" => self.binary(BinOp::SAddOverflows, bits, a, b),
            "ssub" => self.binary(BinOp::SSubOverflows, bits, a, b),
            "smul" => self.binary(BinOp::SMulOverflows, bits, a, b),
            "uadd" => self.binary(BinOp::ULt, bits, result, a),
            "usub" => self.binary(BinOp::ULt, bits, a, b),
            _ => self.binary(BinOp::UMulOverflows, bits, a, b),
        };
        self.assign(inst, &[result, overflows]);
        Ok(())
    }

    /// An intrinsic that computes one word from at least one.
    fn expand(&mut self, inst: Value<'m>, operation: &str, name: &str, args: Vec<(Operand, Slot)>) -> Lowered<Operand> {
        let (bits, result) = (args[0].1.bits, scalar(inst.ty())?);
        let sign = 1 << (bits - 1);
        let operands: Vec<_> = args.iter().map(|&(operand, _)| operand).collect();
        let mut unary = |op| self.temporary(|dst| Inst::Unary { op, from: bits, to: bits, dst, a: operands[0] });
        Ok(match (operation, &operands[..]) {
            ("bswap", _) => unary(UnOp::ByteSwap),
            ("ctpop", _) => unary(UnOp::CountOnes),
            ("ctlz", _) => unary(UnOp::LeadingZeros),
            ("cttz", _) => unary(UnOp::TrailingZeros),
            ("fabs", &[a]) => self.binary_with(BinOp::And, bits, a, sign - 1),
            ("copysign", &[a, b]) => {
                let (magnitude, sign) =
                    (self.binary_with(BinOp::And, bits, a, sign - 1), self.binary_with(BinOp::And, bits, b, sign));
                self.binary(BinOp::Or, bits, magnitude, sign)
            }
            ("fmuladd", &[a, b, c]) => {
                let product = self.binary(BinOp::FMul, bits, a, b);
                self.binary(BinOp::FAdd, bits, product, c)
            }
            ("is", &[a, _]) => self.is_in_classes(bits, a, inst.operand(1).number().unwrap_or(0) as u32),
            ("abs", &[b, _]) => {
                let (op, a) = (BinOp::Sub, self.number(0));
                let negated = match inst.operand(1).is_zero() {
                    true => self.binary(op, bits, a, b),
                    false => self.temporary(|dst| Inst::NoOverflow { op, bits, dst, a, b }),
                };
                let is_negative = self.binary(BinOp::SLt, bits, b, a);
                self.select(bits, is_negative, negated, b)
            }
            ("smin" | "smax" | "umin" | "umax", &[a, b]) => {
                let is_less = self.binary(if operation.starts_with('s') { BinOp::SLt } else { BinOp::ULt }, bits, a, b);
                if operation.ends_with("min") {
                    self.select(bits, is_less, a, b)
                } else {
                    self.select(bits, is_less, b, a)
                }
            }
            ("fshl" | "fshr", &[high, low, distance]) => {
                let (distance, width) =
                    (self.binary_with(BinOp::URem, bits, distance, bits.into()), self.number(bits.into()));
                let rest = self.binary(BinOp::Sub, bits, width, distance);
                let (left, right) = if operation == "fshl" { (distance, rest) } else { (rest, distance) };
                let (high, low) =
                    (self.binary(BinOp::Shl, bits, high, left), self.binary(BinOp::LShr, bits, low, right));
                self.binary(BinOp::Or, bits, high, low)
            }
            _ => {
                let function = match operation {
                    "minnum" => "fmin",
                    "maxnum" => "fmax",
                    _ if MATH.split_ascii_whitespace().any(|known| known == operation) => operation,
                    _ => return unmodelled(&format!("the builtin behind llvm.{name}")),
                };
                self.call_library(&format!("{function}{}", if bits == 32 { "f" } else { "" }), args, result)
            }
        })
    }

    /// `llvm.is.fpclass`. Each class of floats is a range of encodings.
    fn is_in_classes(&mut self, bits: u8, float: Operand, classes: u32) -> Operand {
        let (sign, normal) = (1u64 << (bits - 1), 1u64 << if bits == 32 { 23 } else { 52 });
        let infinity = sign - normal;
        // Zero, subnormal, normal, infinite, signalling NaN and quiet NaN, with their bits in `classes` by sign.
        let starts = [0, 1, normal, infinity, infinity + 1, infinity + normal / 2, sign];
        let ranges = |class_bits: [u32; 6]| {
            let mut ranges: Vec<(u64, u64)> = Vec::new();
            for class in (0..6).filter(|&class| classes >> class_bits[class] & 1 == 1) {
                let joined = ranges.pop_if(|&mut (_, end)| end == starts[class]);
                ranges.push((joined.map_or(starts[class], |(start, _)| start), starts[class + 1]));
            }
            ranges
        };
        let (positive, negative) = (ranges([6, 7, 8, 9, 0, 1]), ranges([5, 4, 3, 2, 0, 1]));
        let tested = if positive == negative {
            vec![(self.binary_with(BinOp::And, bits, float, sign - 1), positive)]
        } else {
            vec![(float, positive), (self.binary_with(BinOp::Xor, bits, float, sign), negative)]
        };
        let mut result = None;
        for (word, ranges) in tested {
            for (start, end) in ranges {
                let above_start = if start == 0 { word } else { self.binary_with(BinOp::Sub, bits, word, start) };
                let is_inside = self.binary_with(BinOp::ULt, bits, above_start, end - start);
                result = Some(result.map_or(is_inside, |earlier| self.binary(BinOp::Or, 1, earlier, is_inside)));
            }
        }
        result.unwrap_or_else(|| self.number(0))
    }
}

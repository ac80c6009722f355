//! Which bits of a result may differ in a native run, given those of its operands.

use crate::{BinOp, Term, UnOp, mask, object_of};

/// Why some bits of a value are unknown. The greater cause wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Cause {
    None,
    Address,
    Uninitialised,
}

/// Objects are aligned to 16 bytes.
pub(crate) const ADDRESS_BITS: u64 = !15;

pub(crate) fn of_binary(op: BinOp, bits: u8, (a, left): (u64, &Term), (b, right): (u64, &Term)) -> u64 {
    let either = left.unknown | right.unknown;
    let is_address = |term: &Term| term.unknown == ADDRESS_BITS && term.cause == Cause::Address;
    let only_addresses = bits == 64 && [left, right].iter().all(|term| term.unknown == 0 || is_address(term));
    let in_one_object = only_addresses && object_of(a) == object_of(b);
    let unknown = match op {
        BinOp::Eq | BinOp::Ne if only_addresses || (a ^ b) & !either != 0 => 0,
        BinOp::Sub | BinOp::ULt | BinOp::ULe if in_one_object => 0,
        _ if op.is_test() => 1,
        BinOp::And => either & (a | left.unknown) & (b | right.unknown),
        BinOp::Or => either & (!a | left.unknown) & (!b | right.unknown),
        BinOp::Xor => either,
        BinOp::Shl | BinOp::LShr | BinOp::AShr if right.unknown == 0 => op.apply(bits, left.unknown, b),
        BinOp::URem if right.unknown == 0 && b.is_power_of_two() => left.unknown & (b - 1),
        // A carry moves only upwards.
        BinOp::Add | BinOp::Sub | BinOp::Mul => either | either.wrapping_neg(),
        _ => u64::MAX,
    };
    unknown & mask(bits)
}

pub(crate) fn of_unary(op: UnOp, from: u8, to: u8, unknown: u64) -> u64 {
    match op {
        UnOp::Resize | UnOp::SignExtend | UnOp::ByteSwap => op.apply(from, to, unknown),
        _ => mask(to),
    }
}

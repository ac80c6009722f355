//! Which of LLVM's types fit in registers.

use vouchsafe_ir::{Class, Passing, Slot};

use crate::llvm::{Type, TypeKind};

/// A construct that cannot be run, in a user's words.
pub struct Unmodelled(pub String);

pub type Lowered<T = ()> = Result<T, Unmodelled>;

pub fn unmodelled<T>(what: &str) -> Lowered<T> {
    Err(Unmodelled(what.to_owned()))
}

pub const fn direct(bits: u8, class: Class) -> Slot {
    Slot { bits, class, passing: Passing::Direct }
}

/// For a type that can be computed with.
pub fn scalar(ty: Type<'_>) -> Lowered<Slot> {
    match (ty.kind(), ty.bits()) {
        (TypeKind::LLVMPointerTypeKind, _) => Ok(direct(64, Class::Pointer)),
        (TypeKind::LLVMIntegerTypeKind, Some(bits @ ..=64)) => Ok(direct(bits as u8, Class::Int)),
        (TypeKind::LLVMIntegerTypeKind, _) => unmodelled("integers wider than 64 bits"),
        (_, Some(bits @ (32 | 64))) => Ok(direct(bits as u8, Class::Float)),
        (_, Some(16)) => unmodelled("half-precision floats"),
        (_, Some(_)) => unmodelled("long double"),
        (TypeKind::LLVMVectorTypeKind, _) => unmodelled("vector types"),
        _ => unmodelled("a large aggregate in registers"),
    }
}

/// For a type that can be moved around. The ABI passes two `float` members as one vector.
pub fn word(ty: Type<'_>) -> Lowered<Slot> {
    let is_float_pair = ty.kind() == TypeKind::LLVMVectorTypeKind
        && ty.part_count() == 2
        && ty.element().kind() == TypeKind::LLVMFloatTypeKind;
    if is_float_pair { Ok(direct(64, Class::Int)) } else { scalar(ty) }
}

pub fn is_struct(ty: Type<'_>) -> bool {
    ty.kind() == TypeKind::LLVMStructTypeKind
}

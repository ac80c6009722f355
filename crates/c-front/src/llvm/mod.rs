//! Thin, read-only wrappers of LLVM's C interface. Every handle borrows its [`Module`].
//!
//! LLVM does not check that a value is of the kind that a call expects: where a method names a kind, callers must.

mod value;

use std::ffi::{CStr, c_char, c_void};
use std::iter::successors;
use std::marker::PhantomData;
use std::ptr::null_mut;

use llvm_sys::bit_reader::LLVMParseBitcodeInContext2;
use llvm_sys::core::*;
use llvm_sys::prelude::*;
use llvm_sys::target::{LLVMABISizeOfType, LLVMGetModuleDataLayout, LLVMOffsetOfElement};
pub use llvm_sys::{
    LLVMAtomicRMWBinOp as AtomicOp, LLVMIntPredicate as IntPredicate, LLVMOpcode as Opcode,
    LLVMRealPredicate as FloatPredicate, LLVMTypeKind as TypeKind, LLVMValueKind as ValueKind,
};

pub use value::Value;

pub struct Module {
    context: LLVMContextRef,
    raw: LLVMModuleRef,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Type<'m>(LLVMTypeRef, PhantomData<&'m Module>);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Block<'m>(LLVMBasicBlockRef, PhantomData<&'m Module>);

/// The items of one of LLVM's linked lists.
fn list<T>(first: *mut T, next: unsafe extern "C" fn(*mut T) -> *mut T) -> impl Iterator<Item = *mut T> {
    let present = |item: *mut T| (!item.is_null()).then_some(item);
    successors(present(first), move |&item| present(unsafe { next(item) }))
}

/// # Safety
/// `start` must be null, or point to `length` bytes that live for `'m`.
unsafe fn bytes<'m>(start: *const c_char, length: usize) -> &'m [u8] {
    if start.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(start.cast(), length) } }
}

impl Module {
    pub fn parse(bitcode: &[u8]) -> Option<Self> {
        // The default handler ends the process.
        extern "C" fn ignore(_: LLVMDiagnosticInfoRef, _: *mut c_void) {}
        unsafe {
            let mut module = Self { context: LLVMContextCreate(), raw: null_mut() };
            LLVMContextSetDiagnosticHandler(module.context, Some(ignore), null_mut());
            let buffer =
                LLVMCreateMemoryBufferWithMemoryRangeCopy(bitcode.as_ptr().cast(), bitcode.len(), c"".as_ptr());
            let failed = LLVMParseBitcodeInContext2(module.context, buffer, &mut module.raw);
            LLVMDisposeMemoryBuffer(buffer);
            (failed == 0).then_some(module)
        }
    }

    pub fn functions(&self) -> impl Iterator<Item = Value<'_>> {
        list(unsafe { LLVMGetFirstFunction(self.raw) }, LLVMGetNextFunction).map(Value::new)
    }

    pub fn globals(&self) -> impl Iterator<Item = Value<'_>> {
        list(unsafe { LLVMGetFirstGlobal(self.raw) }, LLVMGetNextGlobal).map(Value::new)
    }

    pub fn aliases(&self) -> impl Iterator<Item = Value<'_>> {
        list(unsafe { LLVMGetFirstGlobalAlias(self.raw) }, LLVMGetNextGlobalAlias).map(Value::new)
    }

    /// With padding, as in an array; 0 for an opaque type.
    pub fn size_of(&self, ty: Type<'_>) -> u64 {
        unsafe {
            if LLVMTypeIsSized(ty.0) == 0 { 0 } else { LLVMABISizeOfType(LLVMGetModuleDataLayout(self.raw), ty.0) }
        }
    }

    /// The offset and type of a member of a struct, or of an element of an array or vector.
    pub fn part_of<'m>(&'m self, ty: Type<'m>, index: u32) -> (u64, Type<'m>) {
        if ty.kind() != TypeKind::LLVMStructTypeKind {
            return (u64::from(index) * self.size_of(ty.element()), ty.element());
        }
        unsafe {
            let offset = LLVMOffsetOfElement(LLVMGetModuleDataLayout(self.raw), ty.0, index);
            (offset, Type::new(LLVMStructGetTypeAtIndex(ty.0, index)))
        }
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        // The context owns the module.
        unsafe { LLVMContextDispose(self.context) };
    }
}

impl<'m> Type<'m> {
    fn new(raw: LLVMTypeRef) -> Self {
        Self(raw, PhantomData)
    }

    pub fn kind(self) -> TypeKind {
        unsafe { LLVMGetTypeKind(self.0) }
    }

    /// Of an integer or floating-point type.
    pub fn bits(self) -> Option<u32> {
        match self.kind() {
            TypeKind::LLVMIntegerTypeKind => Some(unsafe { LLVMGetIntTypeWidth(self.0) }),
            TypeKind::LLVMHalfTypeKind | TypeKind::LLVMBFloatTypeKind => Some(16),
            TypeKind::LLVMFloatTypeKind => Some(32),
            TypeKind::LLVMDoubleTypeKind => Some(64),
            TypeKind::LLVMX86_FP80TypeKind => Some(80),
            TypeKind::LLVMFP128TypeKind => Some(128),
            _ => None,
        }
    }

    /// How many members or elements it has.
    pub fn part_count(self) -> u32 {
        match self.kind() {
            TypeKind::LLVMStructTypeKind => unsafe { LLVMCountStructElementTypes(self.0) },
            TypeKind::LLVMArrayTypeKind => unsafe { LLVMGetArrayLength2(self.0) as u32 },
            TypeKind::LLVMVectorTypeKind => unsafe { LLVMGetVectorSize(self.0) },
            _ => 0,
        }
    }

    /// Of an array or vector.
    pub fn element(self) -> Self {
        Self::new(unsafe { LLVMGetElementType(self.0) })
    }

    pub fn struct_name(self) -> Option<&'m str> {
        let name = (self.kind() == TypeKind::LLVMStructTypeKind).then(|| unsafe { LLVMGetStructName(self.0) })?;
        if name.is_null() { None } else { unsafe { CStr::from_ptr(name) }.to_str().ok() }
    }
}

impl<'m> Block<'m> {
    fn new(raw: LLVMBasicBlockRef) -> Self {
        Self(raw, PhantomData)
    }

    /// The name that clang gave it, without the number that makes it unique.
    pub fn role(self) -> &'m str {
        Value::new(unsafe { LLVMBasicBlockAsValue(self.0) }).role()
    }

    pub fn insts(self) -> impl Iterator<Item = Value<'m>> {
        list(unsafe { LLVMGetFirstInstruction(self.0) }, LLVMGetNextInstruction).map(Value::new)
    }

    pub fn terminator(self) -> Value<'m> {
        Value::new(unsafe { LLVMGetBasicBlockTerminator(self.0) })
    }

    /// The true one first after a branch; the default first after a switch.
    pub fn successors(self) -> Vec<Self> {
        let last = unsafe { LLVMGetBasicBlockTerminator(self.0) };
        (0..unsafe { LLVMGetNumSuccessors(last) })
            .map(|index| Self::new(unsafe { LLVMGetSuccessor(last, index) }))
            .collect()
    }

    pub fn function(self) -> Value<'m> {
        Value::new(unsafe { LLVMGetBasicBlockParent(self.0) })
    }
}

//! A C type, with its typedefs and qualifiers.

use std::ffi::{c_int, c_void};
use std::marker::PhantomData;

use clang_sys::{
    CXCursor, CXType, CXType_Atomic, CXType_Char_S, CXType_ConstantArray, CXType_FunctionNoProto, CXType_FunctionProto,
    CXType_IncompleteArray, CXType_Int128, CXType_Pointer, CXType_Typedef, CXType_VariableArray, CXTypeKind,
    CXVisit_Continue,
};

use super::ffi::*;
use super::{Cursor, Unit, take_string};

#[derive(Clone, Copy)]
pub struct CType<'u>(CXType, PhantomData<&'u Unit>);

impl<'u> CType<'u> {
    pub(super) fn new(raw: CXType) -> Self {
        Self(raw, PhantomData)
    }

    pub fn kind(self) -> CXTypeKind {
        self.0.kind
    }

    pub fn identity(self) -> usize {
        self.0.data[0] as usize
    }

    pub fn text(self) -> String {
        unsafe { take_string(clang_getTypeSpelling(self.0)) }
    }

    pub fn declaration(self) -> Option<Cursor<'u>> {
        Cursor::valid(unsafe { clang_getTypeDeclaration(self.0) })
    }

    pub fn canonical(self) -> Self {
        Self::new(unsafe { clang_getCanonicalType(self.0) })
    }

    /// Also without `_Atomic`.
    pub fn unqualified(self) -> Self {
        if self.canonical().kind() == CXType_Atomic {
            return self.atomic_value();
        }
        // libclang does not check for the invalid type here.
        if self.0.data[0].is_null() { self } else { Self::new(unsafe { clang_getUnqualifiedType(self.0) }) }
    }

    fn atomic_value(self) -> Self {
        Self::new(unsafe { clang_Type_getValueType(self.0) })
    }

    /// What a typedef, `typeof` or `_Atomic` stands for, one step down and perhaps without its qualifiers.
    pub fn desugared(self) -> Option<Self> {
        if self.kind() == CXType_Typedef {
            self.declaration().map(Cursor::aliased_type)
        } else if self.kind() == CXType_Atomic {
            Some(self.atomic_value())
        } else {
            Some(self.canonical()).filter(|canonical| canonical.kind() != self.kind())
        }
    }

    /// What a pointer points to, or an array holds.
    pub fn target(self) -> Option<Self> {
        if self.kind() == CXType_Pointer {
            Some(Self::new(unsafe { clang_getPointeeType(self.0) }))
        } else {
            self.is_array().then(|| Self::new(unsafe { clang_getArrayElementType(self.0) }))
        }
    }

    pub fn is_array(self) -> bool {
        [CXType_ConstantArray, CXType_IncompleteArray, CXType_VariableArray].contains(&self.kind())
    }

    pub fn is_function(self) -> bool {
        [CXType_FunctionProto, CXType_FunctionNoProto].contains(&self.kind())
    }

    pub fn is_signed(self) -> bool {
        (CXType_Char_S..=CXType_Int128).contains(&self.canonical().kind())
    }

    pub fn is_const(self) -> bool {
        unsafe { clang_isConstQualifiedType(self.canonical().0) != 0 }
    }

    pub fn is_volatile(self) -> bool {
        unsafe { clang_isVolatileQualifiedType(self.canonical().0) != 0 }
    }

    pub fn length(self) -> Option<u64> {
        unsafe { clang_getArraySize(self.0) }.try_into().ok()
    }

    pub fn size(self) -> Option<u64> {
        unsafe { clang_Type_getSizeOf(self.0) }.try_into().ok()
    }

    pub fn align(self) -> Option<u32> {
        unsafe { clang_Type_getAlignOf(self.0) }.try_into().ok()
    }

    pub fn result(self) -> Self {
        Self::new(unsafe { clang_getResultType(self.0) })
    }

    /// As declared: arrays and functions have not decayed.
    pub fn params(self) -> Vec<Self> {
        let count = unsafe { clang_getNumArgTypes(self.0) }.max(0) as u32;
        (0..count).map(|index| Self::new(unsafe { clang_getArgType(self.0, index) })).collect()
    }

    pub fn is_variadic(self) -> bool {
        self.kind() == CXType_FunctionProto && unsafe { clang_isFunctionTypeVariadic(self.0) != 0 }
    }

    /// Anonymous members included.
    pub fn fields(self) -> Vec<Cursor<'u>> {
        extern "C" fn collect(field: CXCursor, fields: *mut c_void) -> c_int {
            unsafe { (*fields.cast::<Vec<Cursor<'_>>>()).push(Cursor::new(field)) };
            CXVisit_Continue
        }
        let mut fields = Vec::new();
        unsafe { clang_Type_visitFields(self.canonical().0, collect, (&raw mut fields).cast()) };
        fields
    }
}

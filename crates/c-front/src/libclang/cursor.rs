//! A node of the syntax tree.

use std::ffi::{c_int, c_void};
use std::marker::PhantomData;

use clang_sys::{
    CX_SC_Extern, CX_SC_Static, CXChildVisit_Continue, CXChildVisit_Recurse, CXCursor, CXCursor_DeclStmt,
    CXCursor_UnexposedStmt, CXCursorKind, CXCursorVisitor, CXEval_Int, CXPrintingPolicy_TerseOutput,
};

use super::ffi::*;
use super::{CType, Location, Unit, take_string};

#[derive(Clone, Copy)]
pub struct Cursor<'u>(CXCursor, PhantomData<&'u Unit>);

extern "C" fn collect<const THEN: c_int>(cursor: CXCursor, _: CXCursor, found: *mut c_void) -> c_int {
    unsafe { (*found.cast::<Vec<Cursor<'_>>>()).push(Cursor::new(cursor)) };
    THEN
}

impl<'u> Cursor<'u> {
    pub(super) fn new(raw: CXCursor) -> Self {
        Self(raw, PhantomData)
    }

    pub(super) fn valid(raw: CXCursor) -> Option<Self> {
        unsafe { clang_isInvalid(raw.kind) == 0 }.then(|| Self::new(raw))
    }

    pub fn kind(self) -> CXCursorKind {
        self.0.kind
    }

    /// The same for all declarations of one thing.
    pub fn identity(self) -> usize {
        unsafe { clang_getCanonicalCursor(self.0) }.data[0] as usize
    }

    /// Whether both are the same statement or expression.
    pub fn is(self, other: Self) -> bool {
        self.0.data[1] == other.0.data[1]
    }

    pub fn is_statement(self) -> bool {
        (CXCursor_UnexposedStmt..=CXCursor_DeclStmt).contains(&self.kind())
    }

    pub fn name(self) -> String {
        unsafe { take_string(clang_getCursorSpelling(self.0)) }
    }

    pub fn children(self) -> Vec<Self> {
        self.visit(collect::<CXChildVisit_Continue>)
    }

    /// In preorder.
    pub fn descendants(self) -> Vec<Self> {
        self.visit(collect::<CXChildVisit_Recurse>)
    }

    fn visit(self, visitor: CXCursorVisitor) -> Vec<Self> {
        let mut found = Vec::new();
        unsafe { clang_visitChildren(self.0, visitor, (&raw mut found).cast()) };
        found
    }

    pub fn attribute(self, kind: CXCursorKind) -> Option<Self> {
        if unsafe { clang_Cursor_hasAttrs(self.0) } == 0 {
            return None;
        }
        self.children().into_iter().find(|child| child.kind() == kind)
    }

    /// The children that are expressions.
    pub fn operands(self) -> Vec<Self> {
        self.children().into_iter().filter(|child| child.is_expression()).collect()
    }

    /// A function's parameters, or a call's arguments.
    pub fn arguments(self) -> Vec<Self> {
        let count = unsafe { clang_Cursor_getNumArguments(self.0) }.max(0) as u32;
        (0..count).map(|index| Self::new(unsafe { clang_Cursor_getArgument(self.0, index) })).collect()
    }

    pub fn location(self) -> Location<'u> {
        Location(unsafe { clang_getCursorLocation(self.0) }, PhantomData)
    }

    /// Where it starts, and just after it ends.
    pub fn extent(self) -> [Location<'u>; 2] {
        let range = unsafe { clang_getCursorExtent(self.0) };
        unsafe { [clang_getRangeStart(range), clang_getRangeEnd(range)] }.map(|end| Location(end, PhantomData))
    }

    pub fn ty(self) -> CType<'u> {
        CType::new(unsafe { clang_getCursorType(self.0) })
    }

    pub fn referenced(self) -> Option<Self> {
        Self::valid(unsafe { clang_getCursorReferenced(self.0) })
    }

    pub fn definition(self) -> Option<Self> {
        Self::valid(unsafe { clang_getCursorDefinition(self.0) })
    }

    /// The declaration whose scope it belongs to.
    pub fn scope(self) -> Option<Self> {
        Self::valid(unsafe { clang_getCursorSemanticParent(self.0) })
    }

    /// The declaration that it is written in.
    pub fn container(self) -> Option<Self> {
        Self::valid(unsafe { clang_getCursorLexicalParent(self.0) })
    }

    /// Of a variable.
    pub fn initializer(self) -> Option<Self> {
        Self::valid(unsafe { clang_Cursor_getVarDeclInitializer(self.0) })
    }

    pub(super) fn included_file(self) -> clang_sys::CXFile {
        unsafe { clang_getIncludedFile(self.0) }
    }

    pub fn is_expression(self) -> bool {
        unsafe { clang_isExpression(self.kind()) != 0 }
    }

    pub fn is_definition(self) -> bool {
        unsafe { clang_isCursorDefinition(self.0) != 0 }
    }

    pub fn is_inline(self) -> bool {
        unsafe { clang_Cursor_isFunctionInlined(self.0) != 0 }
    }

    pub fn is_function_like_macro(self) -> bool {
        unsafe { clang_Cursor_isMacroFunctionLike(self.0) != 0 }
    }

    pub fn is_static(self) -> bool {
        unsafe { clang_Cursor_getStorageClass(self.0) == CX_SC_Static }
    }

    pub fn is_extern(self) -> bool {
        unsafe { clang_Cursor_getStorageClass(self.0) == CX_SC_Extern }
    }

    pub fn bit_offset(self) -> Option<u64> {
        unsafe { clang_Cursor_getOffsetOfField(self.0) }.try_into().ok()
    }

    pub fn bit_width(self) -> Option<u8> {
        unsafe { clang_getFieldDeclBitWidth(self.0) }.try_into().ok()
    }

    /// What a typedef stands for.
    pub fn aliased_type(self) -> CType<'u> {
        CType::new(unsafe { clang_getTypedefDeclUnderlyingType(self.0) })
    }

    pub fn enum_integer_type(self) -> CType<'u> {
        CType::new(unsafe { clang_getEnumDeclIntegerType(self.0) })
    }

    pub fn enumerator_value(self) -> i64 {
        if self.ty().is_signed() {
            unsafe { clang_getEnumConstantDeclValue(self.0) }
        } else {
            unsafe { clang_getEnumConstantDeclUnsignedValue(self.0) as i64 }
        }
    }

    pub fn binary_operator(self) -> c_int {
        unsafe { clang_getCursorBinaryOperatorKind(self.0) }
    }

    pub fn unary_operator(self) -> c_int {
        unsafe { clang_getCursorUnaryOperatorKind(self.0) }
    }

    /// The value of an integer constant expression.
    pub fn evaluate(self) -> Option<i64> {
        unsafe {
            let result = clang_Cursor_Evaluate(self.0);
            let value =
                (clang_EvalResult_getKind(result) == CXEval_Int).then(|| clang_EvalResult_getAsLongLong(result));
            clang_EvalResult_dispose(result);
            value
        }
    }

    /// A declaration as clang prints it, without its body.
    pub fn heading(self) -> String {
        unsafe {
            let policy = clang_getCursorPrintingPolicy(self.0);
            clang_PrintingPolicy_setProperty(policy, CXPrintingPolicy_TerseOutput, 1);
            let text = take_string(clang_getCursorPrettyPrinted(self.0, policy));
            clang_PrintingPolicy_dispose(policy);
            text
        }
    }
}

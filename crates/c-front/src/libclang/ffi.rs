//! The functions of libclang 22 that we call.
//!
//! They are declared here because `clang-sys` cannot be told which version to use, short of an environment variable.

use std::ffi::{c_char, c_int, c_longlong, c_uint, c_ulonglong, c_void};

use clang_sys::{
    CXCursor, CXCursorVisitor, CXEvalResult, CXFile, CXInclusionVisitor, CXIndex, CXPrintingPolicy, CXSourceLocation,
    CXSourceRange, CXSourceRangeList, CXString, CXTargetInfo, CXTranslationUnit, CXType, CXUnsavedFile,
};

#[link(name = "clang-22")]
unsafe extern "C" {
    pub fn clang_createIndex(exclude_precompiled: c_int, display_diagnostics: c_int) -> CXIndex;
    pub fn clang_disposeIndex(index: CXIndex);
    pub fn clang_toggleCrashRecovery(enabled: c_uint);
    pub fn clang_parseTranslationUnit(
        index: CXIndex,
        file: *const c_char,
        args: *const *const c_char,
        arg_count: c_int,
        unsaved: *mut CXUnsavedFile,
        unsaved_count: c_uint,
        options: c_int,
    ) -> CXTranslationUnit;
    pub fn clang_disposeTranslationUnit(unit: CXTranslationUnit);
    pub fn clang_getTranslationUnitCursor(unit: CXTranslationUnit) -> CXCursor;
    pub fn clang_getTranslationUnitTargetInfo(unit: CXTranslationUnit) -> CXTargetInfo;
    pub fn clang_TargetInfo_getTriple(target: CXTargetInfo) -> CXString;
    pub fn clang_TargetInfo_getPointerWidth(target: CXTargetInfo) -> c_int;
    pub fn clang_TargetInfo_dispose(target: CXTargetInfo);
    pub fn clang_getInclusions(unit: CXTranslationUnit, visitor: CXInclusionVisitor, data: *mut c_void);
    pub fn clang_getFileName(file: CXFile) -> CXString;
    pub fn clang_getIncludedFile(cursor: CXCursor) -> CXFile;
    pub fn clang_getFile(unit: CXTranslationUnit, name: *const c_char) -> CXFile;
    pub fn clang_getFileContents(unit: CXTranslationUnit, file: CXFile, size: *mut usize) -> *const c_char;
    pub fn clang_getSkippedRanges(unit: CXTranslationUnit, file: CXFile) -> *mut CXSourceRangeList;
    pub fn clang_disposeSourceRangeList(list: *mut CXSourceRangeList);
    pub fn clang_File_isEqual(a: CXFile, b: CXFile) -> c_int;
    pub fn clang_getCString(string: CXString) -> *const c_char;
    pub fn clang_disposeString(string: CXString);

    pub fn clang_getLocationForOffset(unit: CXTranslationUnit, file: CXFile, offset: c_uint) -> CXSourceLocation;
    pub fn clang_getRangeStart(range: CXSourceRange) -> CXSourceLocation;
    pub fn clang_getRangeEnd(range: CXSourceRange) -> CXSourceLocation;
    pub fn clang_Location_isInSystemHeader(location: CXSourceLocation) -> c_int;
    pub fn clang_getExpansionLocation(
        location: CXSourceLocation,
        file: *mut CXFile,
        line: *mut c_uint,
        column: *mut c_uint,
        offset: *mut c_uint,
    );
    pub fn clang_getFileLocation(
        location: CXSourceLocation,
        file: *mut CXFile,
        line: *mut c_uint,
        column: *mut c_uint,
        offset: *mut c_uint,
    );
    pub fn clang_getSpellingLocation(
        location: CXSourceLocation,
        file: *mut CXFile,
        line: *mut c_uint,
        column: *mut c_uint,
        offset: *mut c_uint,
    );
    pub fn clang_getPresumedLocation(
        location: CXSourceLocation,
        file: *mut CXString,
        line: *mut c_uint,
        column: *mut c_uint,
    );

    pub fn clang_visitChildren(parent: CXCursor, visitor: CXCursorVisitor, data: *mut c_void) -> c_uint;
    pub fn clang_getCursorSpelling(cursor: CXCursor) -> CXString;
    pub fn clang_getCursorLocation(cursor: CXCursor) -> CXSourceLocation;
    pub fn clang_getCursorExtent(cursor: CXCursor) -> CXSourceRange;
    pub fn clang_getCursorType(cursor: CXCursor) -> CXType;
    pub fn clang_getCursorReferenced(cursor: CXCursor) -> CXCursor;
    pub fn clang_getCursorDefinition(cursor: CXCursor) -> CXCursor;
    pub fn clang_getCanonicalCursor(cursor: CXCursor) -> CXCursor;
    pub fn clang_getCursorSemanticParent(cursor: CXCursor) -> CXCursor;
    pub fn clang_getCursorLexicalParent(cursor: CXCursor) -> CXCursor;
    pub fn clang_isInvalid(kind: c_int) -> c_uint;
    pub fn clang_isExpression(kind: c_int) -> c_uint;
    pub fn clang_isCursorDefinition(cursor: CXCursor) -> c_uint;
    pub fn clang_Cursor_hasAttrs(cursor: CXCursor) -> c_uint;
    pub fn clang_Cursor_isFunctionInlined(cursor: CXCursor) -> c_uint;
    pub fn clang_Cursor_isMacroFunctionLike(cursor: CXCursor) -> c_uint;
    pub fn clang_Cursor_getStorageClass(cursor: CXCursor) -> c_int;
    pub fn clang_Cursor_getNumArguments(cursor: CXCursor) -> c_int;
    pub fn clang_Cursor_getArgument(cursor: CXCursor, index: c_uint) -> CXCursor;
    pub fn clang_Cursor_getVarDeclInitializer(cursor: CXCursor) -> CXCursor;
    pub fn clang_Cursor_getOffsetOfField(cursor: CXCursor) -> c_longlong;
    pub fn clang_getFieldDeclBitWidth(cursor: CXCursor) -> c_int;
    pub fn clang_getTypedefDeclUnderlyingType(cursor: CXCursor) -> CXType;
    pub fn clang_getEnumDeclIntegerType(cursor: CXCursor) -> CXType;
    pub fn clang_getEnumConstantDeclValue(cursor: CXCursor) -> c_longlong;
    pub fn clang_getEnumConstantDeclUnsignedValue(cursor: CXCursor) -> c_ulonglong;
    pub fn clang_getCursorBinaryOperatorKind(cursor: CXCursor) -> c_int;
    pub fn clang_getCursorUnaryOperatorKind(cursor: CXCursor) -> c_int;
    pub fn clang_Cursor_Evaluate(cursor: CXCursor) -> CXEvalResult;
    pub fn clang_EvalResult_getKind(result: CXEvalResult) -> c_int;
    pub fn clang_EvalResult_getAsLongLong(result: CXEvalResult) -> c_longlong;
    pub fn clang_EvalResult_dispose(result: CXEvalResult);
    pub fn clang_getCursorPrintingPolicy(cursor: CXCursor) -> CXPrintingPolicy;
    pub fn clang_PrintingPolicy_setProperty(policy: CXPrintingPolicy, property: c_int, value: c_uint);
    pub fn clang_PrintingPolicy_dispose(policy: CXPrintingPolicy);
    pub fn clang_getCursorPrettyPrinted(cursor: CXCursor, policy: CXPrintingPolicy) -> CXString;

    pub fn clang_getTypeSpelling(ty: CXType) -> CXString;
    pub fn clang_getTypeDeclaration(ty: CXType) -> CXCursor;
    pub fn clang_getCanonicalType(ty: CXType) -> CXType;
    pub fn clang_getUnqualifiedType(ty: CXType) -> CXType;
    pub fn clang_getPointeeType(ty: CXType) -> CXType;
    pub fn clang_getArrayElementType(ty: CXType) -> CXType;
    pub fn clang_getArraySize(ty: CXType) -> c_longlong;
    pub fn clang_getResultType(ty: CXType) -> CXType;
    pub fn clang_getNumArgTypes(ty: CXType) -> c_int;
    pub fn clang_getArgType(ty: CXType, index: c_uint) -> CXType;
    pub fn clang_isFunctionTypeVariadic(ty: CXType) -> c_uint;
    pub fn clang_isConstQualifiedType(ty: CXType) -> c_uint;
    pub fn clang_isVolatileQualifiedType(ty: CXType) -> c_uint;
    pub fn clang_Type_getValueType(ty: CXType) -> CXType;
    pub fn clang_Type_getSizeOf(ty: CXType) -> c_longlong;
    pub fn clang_Type_getAlignOf(ty: CXType) -> c_longlong;
    pub fn clang_Type_visitFields(
        ty: CXType,
        visitor: extern "C" fn(CXCursor, *mut c_void) -> c_int,
        data: *mut c_void,
    ) -> c_uint;
}

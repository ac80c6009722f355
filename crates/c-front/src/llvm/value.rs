//! Instructions, constants, functions and variables.

use std::ffi::CStr;
use std::marker::PhantomData;

use llvm_sys::core::*;
use llvm_sys::prelude::*;
use llvm_sys::{LLVMAtomicOrdering, LLVMAttributeFunctionIndex, LLVMLinkage};

use super::{AtomicOp, Block, FloatPredicate, IntPredicate, Module, Opcode, Type, ValueKind, bytes, list};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Value<'m>(LLVMValueRef, PhantomData<&'m Module>);

fn attribute_kind(name: &str) -> u32 {
    unsafe { LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len()) }
}

impl<'m> Value<'m> {
    pub(super) fn new(raw: LLVMValueRef) -> Self {
        Self(raw, PhantomData)
    }

    fn present(raw: LLVMValueRef) -> Option<Self> {
        (!raw.is_null()).then(|| Self::new(raw))
    }

    pub fn kind(self) -> ValueKind {
        unsafe { LLVMGetValueKind(self.0) }
    }

    pub fn ty(self) -> Type<'m> {
        Type::new(unsafe { LLVMTypeOf(self.0) })
    }

    pub fn name(self) -> &'m str {
        let mut length = 0;
        let start = unsafe { LLVMGetValueName2(self.0, &mut length) };
        // The mark means that an assembler label is to be taken literally.
        str::from_utf8(unsafe { bytes(start, length) }).unwrap_or_default().trim_start_matches('\u{1}')
    }

    /// The name that clang gave it, without the number that makes it unique.
    pub fn role(self) -> &'m str {
        self.name().trim_end_matches(|c: char| c.is_ascii_digit())
    }

    /// Of an instruction or a constant expression.
    pub fn opcode(self) -> Option<Opcode> {
        match self.kind() {
            ValueKind::LLVMInstructionValueKind => Some(unsafe { LLVMGetInstructionOpcode(self.0) }),
            ValueKind::LLVMConstantExprValueKind => Some(unsafe { LLVMGetConstOpcode(self.0) }),
            _ => None,
        }
    }

    pub fn is(self, opcode: Opcode) -> bool {
        self.opcode() == Some(opcode)
    }

    pub fn is_constant(self) -> bool {
        unsafe { LLVMIsConstant(self.0) != 0 }
    }

    pub fn is_undefined(self) -> bool {
        unsafe { LLVMIsUndef(self.0) != 0 }
    }

    pub fn is_zero(self) -> bool {
        unsafe { LLVMIsNull(self.0) != 0 }
    }

    pub fn operand(self, index: u32) -> Self {
        Self::new(unsafe { LLVMGetOperand(self.0, index) })
    }

    /// Of an instruction or a constant.
    pub fn operands(self) -> impl Iterator<Item = Self> {
        (0..unsafe { LLVMGetNumOperands(self.0) } as u32).map(move |index| self.operand(index))
    }

    /// Once for each use.
    pub fn users(self) -> impl Iterator<Item = Self> {
        list(unsafe { LLVMGetFirstUse(self.0) }, LLVMGetNextUse).map(|used| Self::new(unsafe { LLVMGetUser(used) }))
    }

    /// The encoding of an integer or floating-point constant.
    pub fn number(self) -> Option<u128> {
        if !matches!(self.kind(), ValueKind::LLVMConstantIntValueKind | ValueKind::LLVMConstantFPValueKind) {
            return None;
        }
        let bits = self.ty().bits()?;
        unsafe {
            let integer = LLVMConstBitCast(self.0, LLVMIntTypeInContext(LLVMGetTypeContext(self.ty().0), bits));
            if bits <= 64 {
                return Some(LLVMConstIntGetZExtValue(integer).into());
            }
            // The C interface has no other way to read a wider integer.
            let text = LLVMPrintValueToString(integer);
            let number = CStr::from_ptr(text).to_string_lossy().rsplit(' ').next().map(str::parse::<i128>);
            LLVMDisposeMessage(text);
            number?.ok().map(|number| number as u128)
        }
    }

    /// The contents of a constant array of bytes.
    pub fn string(self) -> Option<&'m [u8]> {
        let is_string =
            self.kind() == ValueKind::LLVMConstantDataArrayValueKind && unsafe { LLVMIsConstantString(self.0) != 0 };
        is_string.then(|| {
            let mut length = 0;
            let start = unsafe { LLVMGetAsString(self.0, &mut length) };
            unsafe { bytes(start, length) }
        })
    }

    /// A member or element of a constant.
    pub fn part(self, index: u32) -> Option<Self> {
        Self::present(unsafe { LLVMGetAggregateElement(self.0, index) })
    }

    /// Of a block address.
    pub fn addressed_block(self) -> Block<'m> {
        Block::new(unsafe { LLVMGetBlockAddressBasicBlock(self.0) })
    }

    /// Of inline assembly.
    pub fn assembly(self) -> &'m [u8] {
        let mut length = 0;
        let start = unsafe { LLVMGetInlineAsmAsmString(self.0, &mut length) };
        unsafe { bytes(start, length) }
    }
}

/// Functions and variables.
impl<'m> Value<'m> {
    pub fn is_defined(self) -> bool {
        unsafe { LLVMIsDeclaration(self.0) == 0 }
    }

    pub fn is_internal(self) -> bool {
        unsafe { LLVMGetLinkage(self.0) == LLVMLinkage::LLVMInternalLinkage }
    }

    /// Clang makes private what has no name in C.
    pub fn is_private(self) -> bool {
        unsafe { LLVMGetLinkage(self.0) == LLVMLinkage::LLVMPrivateLinkage }
    }

    /// Whether the linker may prefer another definition, or find none.
    pub fn is_replaceable(self) -> bool {
        use LLVMLinkage::*;
        !matches!(unsafe { LLVMGetLinkage(self.0) }, LLVMExternalLinkage | LLVMInternalLinkage | LLVMPrivateLinkage)
    }

    /// What an alias stands for; anything else stands for itself.
    pub fn aliasee(self) -> Self {
        if self.kind() == ValueKind::LLVMGlobalAliasValueKind { self.operand(0).aliasee() } else { self }
    }

    pub fn is_read_only(self) -> bool {
        unsafe { LLVMIsGlobalConstant(self.0) != 0 }
    }

    pub fn content_type(self) -> Type<'m> {
        Type::new(unsafe { LLVMGlobalGetValueType(self.0) })
    }

    pub fn initializer(self) -> Option<Self> {
        Self::present(unsafe { LLVMGetInitializer(self.0) })
    }

    pub fn blocks(self) -> impl Iterator<Item = Block<'m>> {
        list(unsafe { LLVMGetFirstBasicBlock(self.0) }, LLVMGetNextBasicBlock).map(Block::new)
    }

    pub fn params(self) -> impl Iterator<Item = Self> {
        list(unsafe { LLVMGetFirstParam(self.0) }, LLVMGetNextParam).map(Self::new)
    }

    pub fn result_type(self) -> Type<'m> {
        Type::new(unsafe { LLVMGetReturnType(self.content_type().0) })
    }

    /// Of a function.
    pub fn has_attribute(self, name: &str) -> bool {
        unsafe { !LLVMGetEnumAttributeAtIndex(self.0, LLVMAttributeFunctionIndex, attribute_kind(name)).is_null() }
    }

    /// The type in a `byval` or `sret` attribute of a function's parameter, or of a call's argument.
    pub fn param_attribute(self, index: usize, name: &str) -> Option<Type<'m>> {
        let find = if self.is(Opcode::LLVMCall) { LLVMGetCallSiteEnumAttribute } else { LLVMGetEnumAttributeAtIndex };
        let attribute = unsafe { find(self.0, index as u32 + 1, attribute_kind(name)) };
        (!attribute.is_null()).then(|| Type::new(unsafe { LLVMGetTypeAttributeValue(attribute) }))
    }
}

/// Instructions.
impl<'m> Value<'m> {
    /// The line and column as `#line` presents them, or zeros. A function has a line too.
    pub fn debug_position(self) -> (u32, u32) {
        let column = if self.opcode().is_some() { unsafe { LLVMGetDebugLocColumn(self.0) } } else { 0 };
        (unsafe { LLVMGetDebugLocLine(self.0) }, column)
    }

    /// Also of a function.
    pub fn debug_file(self) -> &'m [u8] {
        let mut length = 0;
        let start = unsafe { LLVMGetDebugLocFilename(self.0, &mut length) };
        unsafe { bytes(start, length as usize) }
    }

    pub fn block(self) -> Block<'m> {
        Block::new(unsafe { LLVMGetInstructionParent(self.0) })
    }

    pub fn callee(self) -> Option<Self> {
        self.is(Opcode::LLVMCall).then(|| Self::new(unsafe { LLVMGetCalledValue(self.0) }))
    }

    pub fn calls(self, name: &str) -> bool {
        self.callee().is_some_and(|callee| callee.kind() == ValueKind::LLVMFunctionValueKind && callee.name() == name)
    }

    /// Of a call.
    pub fn args(self) -> Vec<Self> {
        self.operands().take(unsafe { LLVMGetNumArgOperands(self.0) } as usize).collect()
    }

    /// Of a conditional branch.
    pub fn condition(self) -> Option<Self> {
        let is_conditional = self.is(Opcode::LLVMBr) && unsafe { LLVMIsConditional(self.0) != 0 };
        is_conditional.then(|| Self::new(unsafe { LLVMGetCondition(self.0) }))
    }

    /// The value that takes a switch to this successor, which is not the default.
    pub fn case_value(self, successor: usize) -> Self {
        Self::new(unsafe { LLVMGetSwitchCaseValue(self.0, successor as u32) })
    }

    /// Of a phi.
    pub fn incoming(self) -> impl Iterator<Item = (Block<'m>, Self)> {
        (0..unsafe { LLVMCountIncoming(self.0) }).map(move |index| unsafe {
            (Block::new(LLVMGetIncomingBlock(self.0, index)), Self::new(LLVMGetIncomingValue(self.0, index)))
        })
    }

    /// Of `extractvalue` and `insertvalue`.
    pub fn first_index(self) -> usize {
        unsafe { *LLVMGetIndices(self.0) as usize }
    }

    pub fn allocated_type(self) -> Type<'m> {
        Type::new(unsafe { LLVMGetAllocatedType(self.0) })
    }

    /// What the first index of a `getelementptr` counts.
    pub fn indexed_type(self) -> Type<'m> {
        Type::new(unsafe { LLVMGetGEPSourceElementType(self.0) })
    }

    /// Of an access to memory.
    pub fn alignment(self) -> u32 {
        unsafe { LLVMGetAlignment(self.0) }
    }

    /// Of an access to memory.
    pub fn is_atomic(self) -> bool {
        self.is(Opcode::LLVMAtomicCmpXchg)
            || unsafe { LLVMGetOrdering(self.0) != LLVMAtomicOrdering::LLVMAtomicOrderingNotAtomic }
    }

    /// Of an access to memory: whether it is volatile or atomic.
    pub fn is_shared(self) -> bool {
        self.is_atomic() || unsafe { LLVMGetVolatile(self.0) != 0 }
    }

    /// Of `add`, `sub` and `mul`.
    pub fn must_not_overflow(self) -> bool {
        !self.is_constant() && unsafe { LLVMGetNSW(self.0) != 0 }
    }

    /// Of `getelementptr`.
    pub fn has_unsigned_index(self) -> bool {
        unsafe { LLVMGEPGetNoWrapFlags(self.0) & llvm_sys::LLVMGEPFlagNUW != 0 }
    }

    /// Of a function: the two words of its `func_sanitize` metadata.
    pub fn type_mark(self) -> Option<u64> {
        const KIND: &str = "func_sanitize";
        let mut words = [std::ptr::null_mut(); 2];
        unsafe {
            let context = LLVMGetTypeContext(LLVMTypeOf(self.0));
            let (kind, mut count) = (LLVMGetMDKindIDInContext(context, KIND.as_ptr().cast(), KIND.len() as u32), 0);
            let entries = LLVMGlobalCopyAllMetadata(self.0, &mut count);
            let found = (0..count as u32).find(|&index| LLVMValueMetadataEntriesGetKind(entries, index) == kind);
            let node =
                found.map(|index| LLVMMetadataAsValue(context, LLVMValueMetadataEntriesGetMetadata(entries, index)));
            LLVMDisposeValueMetadataEntries(entries);
            LLVMGetMDNodeOperands(node.filter(|&node| LLVMGetMDNodeNumOperands(node) == 2)?, words.as_mut_ptr());
            Some(LLVMConstIntGetZExtValue(words[0]) | LLVMConstIntGetZExtValue(words[1]) << 32)
        }
    }

    pub fn int_predicate(self) -> IntPredicate {
        unsafe { LLVMGetICmpPredicate(self.0) }
    }

    pub fn float_predicate(self) -> FloatPredicate {
        unsafe { LLVMGetFCmpPredicate(self.0) }
    }

    pub fn atomic_op(self) -> AtomicOp {
        unsafe { LLVMGetAtomicRMWBinOp(self.0) }
    }
}

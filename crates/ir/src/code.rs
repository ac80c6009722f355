//! Register code. Registers are mutable words of at most 64 bits; a pointer is a word too.

use cranelift_entity::entity_impl;

use crate::{BinOp, EdgeId, FunctionId, GlobalId, TypeId, UnOp};

/// An index into a function's registers.
pub type Reg = u32;
/// An index into a function's instructions.
pub type Pc = u32;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ConstId(u32);
entity_impl!(ConstId, "const");

/// A register or a constant, in one word so that instructions stay small.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Operand(u32);

impl Operand {
    const CONSTANT: u32 = 1 << 31;

    pub fn reg(reg: Reg) -> Self {
        Self(reg)
    }

    pub fn constant(id: ConstId) -> Self {
        Self(id.0 | Self::CONSTANT)
    }

    #[inline]
    pub fn is_constant(self) -> bool {
        self.0 & Self::CONSTANT != 0
    }

    /// The number of the register or of the constant.
    #[inline]
    pub fn index(self) -> usize {
        (self.0 & !Self::CONSTANT) as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Constant {
    /// Zero-extended. Null and fixed addresses are words too.
    Word(u64),
    Global(GlobalId, i64),
    Function(FunctionId),
    /// LLVM's `undef` and `poison`.
    Undefined,
}

/// What a word in memory or in a call is used as.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    Int,
    Float,
    Pointer,
}

/// Undefined behaviour that the compiler's own checks detect.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Trap {
    ArrayIndex,
    Shift,
    InvalidValue,
    FloatCast,
    FunctionType,
    ArrayLength,
    NullArgument,
    NullResult,
    Builtin,
    Unreachable,
}

#[derive(Clone, Copy, Debug)]
pub enum Inst {
    Copy {
        dst: Reg,
        src: Operand,
    },
    /// Wraps. Division faults by itself on zero and on `MIN / -1`.
    Binary {
        op: BinOp,
        bits: u8,
        dst: Reg,
        a: Operand,
        b: Operand,
    },
    /// `Add`, `Sub` or `Mul` for which signed overflow is undefined.
    NoOverflow {
        op: BinOp,
        bits: u8,
        dst: Reg,
        a: Operand,
        b: Operand,
    },
    Unary {
        op: UnOp,
        from: u8,
        to: u8,
        dst: Reg,
        a: Operand,
    },
    Select {
        bits: u8,
        dst: Reg,
        condition: Operand,
        then: Operand,
        otherwise: Operand,
    },
    /// `base + index * scale` bytes, for an index of 64 bits. An unsigned one may not move the pointer back.
    Offset {
        dst: Reg,
        base: Operand,
        index: Operand,
        scale: u32,
        is_unsigned: bool,
    },
    /// A member of the struct at `base`, which must be neither null nor misaligned. `record` is its type, if known.
    Member {
        dst: Reg,
        base: Operand,
        offset: u32,
        align: u8,
        record: Option<TypeId>,
    },
    /// `ULt`, `ULe` or `Sub` on pointers, which must point into one object. Equality is a `Binary`.
    Relate {
        op: BinOp,
        dst: Reg,
        a: Operand,
        b: Operand,
    },
    /// A pointer as an integer of 64 bits.
    Address {
        dst: Reg,
        pointer: Operand,
    },
    /// An integer of 64 bits as a pointer.
    Pointer {
        dst: Reg,
        address: Operand,
    },
    /// `size` is 1 to 8 bytes. A volatile or atomic load may give any value, whatever was stored or is constant.
    Load {
        dst: Reg,
        address: Operand,
        size: u8,
        align: u8,
        class: Class,
        is_volatile: bool,
    },
    Store {
        value: Operand,
        address: Operand,
        size: u8,
        align: u8,
        class: Class,
    },
    /// `size` uninitialised bytes that live until the function returns. `record` is their type, if a known struct.
    Alloca {
        dst: Reg,
        size: Operand,
        record: Option<TypeId>,
    },
    Jump {
        target: Pc,
    },
    /// Takes `edge` to `targets[0]` if the condition is 0, and the next edge to `targets[1]` if it is 1.
    Branch {
        condition: Operand,
        edge: EdgeId,
        targets: [Pc; 2],
    },
    /// `table` indexes [`Body::switches`].
    Switch {
        value: Operand,
        bits: u8,
        table: u32,
    },
    /// Adds one to a profile counter of this function, as the instrumented native build does.
    Count {
        counter: u32,
    },
    /// Faults unless `ok` is 1.
    Check {
        ok: Operand,
        trap: Trap,
    },
    /// `call` indexes [`Body::calls`].
    Call {
        call: u32,
    },
    /// The first `count` values are returned: two for a struct in registers.
    Return {
        count: u8,
        values: [Operand; 2],
    },
    /// Starts the `va_list` at `list` on this call's variable arguments.
    VaStart {
        list: Operand,
    },
    /// Someone else may have changed memory here, even a local whose address no instruction hands on.
    /// Stands for empty assembly and fences, and follows atomic operations and volatile copies.
    Barrier,
    /// Something we cannot run; `what` indexes [`Body::unmodelled`]. It may replace a branch, so a body that has one
    /// does not show all its paths.
    Unmodelled {
        what: u32,
    },
}

#[derive(Clone, Debug)]
pub struct SwitchTable {
    /// Arm `n` takes the edge `first_edge + n` to `targets[n]`. Arm 0 is the default.
    pub first_edge: EdgeId,
    pub targets: Vec<Pc>,
    /// Each value with its arm, sorted by value.
    pub cases: Vec<(u64, u32)>,
}

/// How one word is passed or returned, once the ABI has split structs up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot {
    pub bits: u8,
    pub class: Class,
    pub passing: Passing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passing {
    Direct,
    /// A pointer to this many bytes, of which the callee gets its own copy.
    ByValue(u32),
    /// A pointer to where the callee writes the struct that it returns.
    Result,
}

#[derive(Clone, Debug)]
pub struct Call {
    /// A [`Constant::Function`] for a direct call.
    pub callee: Operand,
    pub args: Vec<(Operand, Slot)>,
    pub results: Vec<(Reg, Slot)>,
    /// The call is direct, and a suite can send it to a stub without editing the source.
    pub is_routable: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Body {
    /// Arguments arrive in the first registers.
    pub params: Vec<Slot>,
    pub results: Vec<Slot>,
    /// This many registers after the parameters are C variables, and start uninitialised.
    /// The rest are written before they are read.
    pub variables: u32,
    pub registers: u32,
    pub insts: Vec<Inst>,
    /// For each instruction, its line in the file under test (where a macro is used); 0 in a header's function.
    pub lines: Vec<u32>,
    /// For each instruction, its column on that line, in bytes from 1; 0 if it has none.
    pub columns: Vec<u32>,
    pub switches: Vec<SwitchTable>,
    pub calls: Vec<Call>,
    /// Names in a user's words, such as "inline assembly" or "long double".
    pub unmodelled: Vec<String>,
    /// How many profile counters the function has.
    pub counters: u32,
    /// What clang makes of its control structure. Counters of a function with another hash mean something else.
    pub profile_hash: u64,
}

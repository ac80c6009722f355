//! The ways in which a run ends other than by returning.

use vouchsafe_ir::{FunctionId, Trap};

use crate::ObjectId;

/// Undefined behaviour, or a failed assertion.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fault {
    NullDereference,
    OutOfBounds,
    /// Past the length that came with a buffer.
    PastLength,
    DanglingPointer,
    WildPointer,
    BadFree,
    Misaligned,
    WriteToConstant,
    Overlap,
    UnrelatedPointers,
    Overflow,
    DivisionByZero,
    Uninitialised,
    Assertion,
    /// A call breaks the assumption of this number.
    Assumption(u16),
    Trap(Trap),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop<'p> {
    /// The program is wrong for this input.
    Fault(Fault),
    /// We cannot run this.
    Unmodelled(&'p str),
    /// No test could set this input up, or none should.
    Implausible,
    OutOfPatience,
    /// It called this stub, which does not return. A test can show that.
    LeftIn(ObjectId),
    /// It is in a loop that does nothing, for ever. A test can show that too.
    Hangs,
}

impl From<Fault> for Stop<'_> {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}

/// The innermost line of the file under test that a run was on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Place {
    pub line: u32,
    pub function: FunctionId,
}

impl Fault {
    /// A stable name, and what went wrong in a user's words.
    pub fn describe(self) -> (&'static str, &'static str) {
        match self {
            Self::NullDereference => ("null_dereference", "a null pointer is used"),
            Self::OutOfBounds | Self::Trap(Trap::ArrayIndex) => {
                ("out_of_bounds", "an access lies outside its array or object")
            }
            Self::PastLength => ("past_length", "a buffer is accessed outside its stated length"),
            Self::DanglingPointer => ("dangling_pointer", "an object is used after its life has ended"),
            Self::WildPointer => ("wild_pointer", "a pointer to no object is used"),
            Self::BadFree => ("bad_free", "what is freed is not a live allocation"),
            Self::Misaligned => ("misaligned", "a misaligned pointer is used"),
            Self::WriteToConstant => ("write_to_constant", "a constant object is written"),
            Self::Overlap => ("overlap", "a copy's source and destination overlap"),
            Self::UnrelatedPointers => {
                ("unrelated_pointers", "pointers into different objects are compared or subtracted")
            }
            Self::Overflow => ("signed_overflow", "signed arithmetic overflows"),
            Self::DivisionByZero => ("division_by_zero", "a division by zero occurs"),
            Self::Uninitialised => ("uninitialised", "an uninitialised value decides what happens"),
            Self::Assumption(_) => ("assumption", "a call breaks an assumption of the function that it calls"),
            Self::Assertion => ("assertion", "an assertion fails"),

            Self::Trap(Trap::FunctionType) => {
                ("function_type", "a function is called through a pointer of another type")
            }
            Self::Trap(Trap::Shift) => ("shift", "a shift is out of range for its type"),
            Self::Trap(Trap::InvalidValue) => ("invalid_value", "a value that its type cannot hold is read"),
            Self::Trap(Trap::FloatCast) => {
                ("float_cast", "a floating value does not fit the integer it is converted to")
            }
            Self::Trap(Trap::ArrayLength) => ("array_length", "a variable-length array has no positive length"),
            Self::Trap(Trap::NullArgument) => ("null_argument", "null is passed where it is declared not to be"),
            Self::Trap(Trap::NullResult) => ("null_result", "null is returned where it is declared not to be"),
            Self::Trap(Trap::Builtin) => ("builtin", "a builtin gets an argument for which it is undefined"),
            Self::Trap(Trap::Unreachable) => ("unreachable", "code that is marked unreachable is reached"),
        }
    }
}

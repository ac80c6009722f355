//! CTRL's types.

use crate::{Symbol, Symbols};

/// The numbers stand in the order of their rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Base {
    Bool,
    Char,
    Int,
    UInt,
    Bit32,
    Long,
    ULong,
    Bit64,
    Float,
    Time,
    AlertTime,
    String,
    LangString,
    Blob,
    Mapping,
    Error,
    Function,
    Arguments,
    Any,
    Mixed,
    Void,
    /// A class or an enum; or else a handle, such as `shape` and `file`, which is an integer to us.
    Named(Symbol),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wrap {
    Dyn = 1,
    Vector,
    Pointer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Type {
    pub base: Base,
    /// Two bits for each [`Wrap`], the outermost lowest.
    wraps: u32,
}

/// Each with what `getType` gives for it, for a `dyn_` of it and for a `dyn_dyn_`, in units of 65,536.
const BASES: [(&str, Base, [u8; 3]); 24] = [
    ("bool", Base::Bool, [4, 14, 27]),
    ("char", Base::Char, [10, 20, 33]),
    ("int", Base::Int, [5, 15, 28]),
    ("uint", Base::UInt, [6, 16, 29]),
    ("bit32", Base::Bit32, [9, 19, 32]),
    ("long", Base::Long, [70, 71, 72]),
    ("ulong", Base::ULong, [73, 74, 75]),
    ("bit64", Base::Bit64, [76, 77, 78]),
    ("float", Base::Float, [7, 17, 30]),
    ("time", Base::Time, [3, 13, 26]),
    ("atime", Base::AlertTime, [37, 38, 39]),
    ("string", Base::String, [8, 18, 31]),
    ("langString", Base::LangString, [40, 41, 42]),
    ("blob", Base::Blob, [46, 47, 55]),
    ("mapping", Base::Mapping, [58, 59, 60]),
    ("errClass", Base::Error, [43, 44, 45]),
    ("function_ptr", Base::Function, [81, 0, 0]),
    ("va_list", Base::Arguments, [22, 0, 0]),
    ("anytype", Base::Any, [24, 35, 36]),
    ("mixed", Base::Mixed, [61, 62, 63]),
    ("void", Base::Void, [0, 0, 0]),
    ("unsigned", Base::UInt, [6, 16, 29]),
    ("double", Base::Float, [7, 17, 30]),
    ("short", Base::Int, [5, 15, 28]),
];
const CLASS_CODE: u8 = 85;

impl From<Base> for Type {
    fn from(base: Base) -> Self {
        Self { base, wraps: 0 }
    }
}

impl Base {
    /// The width of a value that is one word.
    pub fn bits(self) -> Option<u8> {
        match self {
            Self::Bool => Some(1),
            Self::Char => Some(8),
            Self::Int | Self::UInt | Self::Bit32 | Self::Named(_) => Some(32),
            Self::Long | Self::ULong | Self::Bit64 | Self::Float | Self::Time | Self::AlertTime => Some(64),
            _ => None,
        }
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Self::Int | Self::Long | Self::Time | Self::AlertTime | Self::Named(_))
    }

    pub fn is_text(self) -> bool {
        matches!(self, Self::String | Self::LangString | Self::Blob)
    }

    /// The type in which two numbers are added or compared.
    pub fn common(self, other: Self) -> Self {
        let ranked = |base| match base {
            Self::Named(_) => Self::Int,
            Self::AlertTime => Self::Time,
            _ => base.max(Self::Int),
        };
        ranked(self).max(ranked(other))
    }
}

impl Type {
    pub const MIXED: Self = Self { base: Base::Mixed, wraps: 0 };
    pub const DEEPEST: usize = 12;

    /// `dyn_dyn_int` and the like. `named` gives what any other base name stands for.
    pub(crate) fn spelled(name: &str, named: impl FnOnce(&str) -> Option<Symbol>) -> Option<Self> {
        let stem = name.trim_start_matches("dyn_");
        let base = BASES.iter().find(|it| it.0 == stem).map(|it| it.1).or_else(|| named(stem).map(Base::Named))?;
        Some((0..((name.len() - stem.len()) / 4).min(3)).fold(base.into(), |inner: Self, _| inner.within(Wrap::Dyn)))
    }

    /// What `getType` gives.
    pub fn code(self) -> u32 {
        let codes = BASES.iter().find(|it| it.1 == self.base).map_or([CLASS_CODE; 3], |it| it.2);
        u32::from(codes[[0, 1, 5].iter().position(|&it| it == self.wraps).unwrap_or(0)]) << 16
    }

    pub fn with_code(code: u32) -> Option<Self> {
        let all = BASES.iter().flat_map(|it| [0, 1, 5].map(|wraps| Self { base: it.1, wraps }));
        { all }.find(|it| it.code() == code && code != 0)
    }

    pub fn within(self, wrap: Wrap) -> Self {
        Self { wraps: self.wraps << 2 | wrap as u32, ..self }
    }

    pub fn wrap(self) -> Option<Wrap> {
        [None, Some(Wrap::Dyn), Some(Wrap::Vector), Some(Wrap::Pointer)][self.wraps as usize & 3]
    }

    /// Without its outermost wrap.
    pub fn inner(self) -> Self {
        Self { wraps: self.wraps >> 2, ..self }
    }

    pub fn plain(self) -> Option<Base> {
        (self.wraps == 0).then_some(self.base)
    }

    pub fn is(self, base: Base) -> bool {
        self.plain() == Some(base)
    }

    pub fn is_list(self) -> bool {
        matches!(self.wrap(), Some(Wrap::Dyn | Wrap::Vector))
    }

    /// Whether its values bring their own types.
    pub fn is_open(self) -> bool {
        self.is(Base::Any) || self.is(Base::Mixed)
    }

    pub fn name(self, symbols: &Symbols) -> String {
        let nested = |wrap: &str| format!("{wrap}<{}>", self.inner().name(symbols)).replace(">>", "> >");
        match (self.wrap(), self.base) {
            (Some(Wrap::Dyn), _) => format!("dyn_{}", self.inner().name(symbols)),
            (Some(Wrap::Vector), _) => nested("vector"),
            (Some(Wrap::Pointer), _) => nested("shared_ptr"),
            (None, Base::Named(name)) => symbols.name(name).to_owned(),
            (None, base) => BASES.iter().find(|it| it.1 == base).map_or("", |it| it.0).to_owned(),
        }
    }
}

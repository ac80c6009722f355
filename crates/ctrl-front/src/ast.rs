//! Syntax trees. Local variables are resolved to slots; all other names are looked up in the [`crate::Program`].

use cranelift_entity::entity_impl;

use crate::{Base, Type};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Symbol(u32);
entity_impl!(Symbol, "symbol");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FileId(u32);
entity_impl!(FileId, "file");

impl FileId {
    /// The one that a program was loaded for.
    pub const FIRST: Self = Self(0);
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FunctionId(u32);
entity_impl!(FunctionId, "function");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct VariableId(u32);
entity_impl!(VariableId, "variable");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ClassId(u32);
entity_impl!(ClassId, "class");

/// Numbers the expressions, statements and case labels of a program.
pub type NodeId = u32;

/// Bytes of a file's text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn to(self, last: Self) -> Self {
        Self { end: last.end, ..self }
    }

    pub fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

impl Operator {
    /// Each with its sign and how tightly it binds.
    pub(crate) const ALL: [(Self, &'static str, u8); 16] = [
        (Self::Add, "+", 9),
        (Self::Subtract, "-", 9),
        (Self::Multiply, "*", 10),
        (Self::Divide, "/", 10),
        (Self::Remainder, "%", 10),
        (Self::And, "&", 5),
        (Self::Or, "|", 3),
        (Self::Xor, "^", 4),
        (Self::ShiftLeft, "<<", 8),
        (Self::ShiftRight, ">>", 8),
        (Self::Equal, "==", 6),
        (Self::Unequal, "!=", 6),
        (Self::Less, "<", 7),
        (Self::AtMost, "<=", 7),
        (Self::Greater, ">", 7),
        (Self::AtLeast, ">=", 7),
    ];

    pub fn sign(self) -> &'static str {
        Self::ALL[self as usize].1
    }

    pub fn is_test(self) -> bool {
        self as u8 >= Self::Equal as u8
    }

    pub fn is_ordering(self) -> bool {
        self as u8 >= Self::Less as u8
    }
}

pub struct Expr {
    pub id: NodeId,
    /// With any parentheses around it.
    pub span: Span,
    pub is_parenthesised: bool,
    pub kind: ExprKind,
}

pub enum ExprKind {
    Word(Base, u64),
    /// An `int` with a leading 0, as octal and as decimal.
    Octal(u64, u64),
    Text(Box<[u8]>),
    Null,
    This,
    Local(u32),
    Name(Symbol),
    /// With its `$`.
    Dollar(Symbol),
    Scoped(Symbol, Symbol),
    Index(Box<Expr>, Box<Expr>),
    Member(Box<Expr>, Symbol),
    /// The last is the offset of its `(`.
    Call(Box<Expr>, Vec<Expr>, u32),
    New(Type, Vec<Expr>),
    /// Without an operand it is the type's default, as in `vector<int>()`.
    Cast(Type, Option<Box<Expr>>),
    Negate(Box<Expr>),
    Complement(Box<Expr>),
    Not(Box<Expr>),
    Step {
        place: Box<Expr>,
        operator: Operator,
        is_prefix: bool,
        at: Span,
    },
    Binary {
        operator: Operator,
        at: Span,
        left: Box<Expr>,
        right: Box<Expr>,
    },
    /// `&&` or `||`. `conditions` counts those of both operands.
    Logic {
        is_and: bool,
        at: Span,
        conditions: u8,
        left: Box<Expr>,
        right: Box<Expr>,
    },
    Assign {
        operator: Option<Operator>,
        at: Span,
        place: Box<Expr>,
        value: Box<Expr>,
    },
    Choice(Box<Expr>, Box<Expr>, Box<Expr>),
    Comma(Box<Expr>, Box<Expr>),
}

impl Expr {
    /// How many it has as a decision.
    pub fn conditions(&self) -> u8 {
        match &self.kind {
            ExprKind::Logic { conditions, .. } => *conditions,
            ExprKind::Not(inner) => inner.conditions(),
            _ => 1,
        }
    }
}

pub struct Stmt {
    pub id: NodeId,
    pub span: Span,
    pub kind: StmtKind,
}

pub enum StmtKind {
    Expr(Expr),
    Declare(Vec<(u32, Option<Expr>)>),
    Block(Vec<Stmt>),
    If(Expr, Box<Stmt>, Option<Box<Stmt>>),
    Loop { start: Option<Box<Stmt>>, test: Option<Expr>, step: Option<Expr>, body: Box<Stmt>, tests_first: bool },
    Switch(Expr, Vec<Case>, Vec<Stmt>),
    Break,
    Continue,
    Return(Option<Expr>),
    Try { body: Box<Stmt>, catch: Option<Box<Stmt>>, finally: Option<Box<Stmt>> },
}

pub struct Case {
    pub id: NodeId,
    /// Without its colon.
    pub span: Span,
    /// `None` for `default`.
    pub label: Option<Expr>,
    /// The index of its first statement.
    pub first: usize,
}

pub struct Local {
    pub name: Symbol,
    pub ty: Type,
    pub is_const: bool,
}

/// Its slot is its index.
pub struct Parameter {
    pub is_reference: bool,
    pub default: Option<Expr>,
}

pub struct Function {
    pub name: Symbol,
    pub file: FileId,
    pub class: Option<ClassId>,
    pub is_static: bool,
    pub is_private: bool,
    /// It is only declared, as an `#event` or an abstract method is.
    pub is_bodiless: bool,
    pub result: Option<Type>,
    pub parameters: Vec<Parameter>,
    pub is_variadic: bool,
    pub locals: Vec<Local>,
    /// What a constructor passes to that of its base.
    pub base_arguments: Vec<Expr>,
    pub body: Stmt,
    pub span: Span,
    pub name_span: Span,
}

/// One at the top of a file, a member of a class, or an item of an enum.
pub struct Variable {
    pub name: Symbol,
    pub file: FileId,
    pub class: Option<ClassId>,
    pub ty: Type,
    pub is_const: bool,
    /// Where its declaration says `const`, if it does.
    pub const_span: Option<Span>,
    /// Each object has its own.
    pub is_field: bool,
    pub initial: Option<Expr>,
    /// The item of an enum that this one follows.
    pub previous: Option<VariableId>,
    pub span: Span,
}

#[derive(Clone, Copy)]
pub enum Member {
    Field(usize),
    Static(VariableId),
    Method(FunctionId),
}

/// Or a struct, or an enum.
pub struct Class {
    pub name: Symbol,
    pub file: FileId,
    pub is_enum: bool,
    pub base: Option<Symbol>,
    pub span: Span,
    pub constructor: Option<FunctionId>,
    /// Those of its bases first.
    pub fields: Vec<VariableId>,
    /// With those of its bases.
    pub members: rustc_hash::FxHashMap<Symbol, Member>,
}

//! An expression as it is written.

use crate::Span;

#[derive(Clone, Debug, PartialEq)]
pub struct Name {
    pub text: String,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Expr {
    pub kind: Kind,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    Null,
    Bool(bool),
    Integer(i128),
    Float(f64),
    Text(Vec<u8>),
    /// C between backticks, which the span includes.
    Code,
    Name(String),
    List(Vec<Expr>),
    Unary(Unary, Box<Expr>),
    Binary(Binary, Box<Expr>, Box<Expr>),
    /// `a ? b : c`
    Choose(Box<Expr>, Box<Expr>, Box<Expr>),
    Is(Box<Expr>, Name),
    Member(Box<Expr>, Name),
    /// `a->b`
    Arrow(Box<Expr>, Name),
    Index(Box<Expr>, Box<Expr>),
    /// `a[b..c]`
    Slice(Box<Expr>, Option<Box<Expr>>, Option<Box<Expr>>),
    Call(Name, Vec<Expr>),
    /// `function(variable in collection: body)`
    Over {
        function: Name,
        variable: Name,
        collection: Box<Expr>,
        body: Box<Expr>,
    },
    /// `new Class { field: value }`
    New(Name, Vec<(Name, Expr)>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    Not,
    Negate,
    Complement,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    OrElse,
    Or,
    And,
    BitOr,
    BitXor,
    BitAnd,
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
    In,
    ShiftLeft,
    ShiftRight,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

impl Unary {
    pub(crate) const ALL: [Self; 3] = [Self::Not, Self::Negate, Self::Complement];

    pub fn sign(self) -> &'static str {
        ["!", "-", "~"][self as usize]
    }
}

impl Binary {
    /// Each with its sign and with how tightly it binds, which is as in C.
    pub(crate) const ALL: [(Self, &str, u8); 20] = [
        (Self::OrElse, "??", 1),
        (Self::Or, "||", 2),
        (Self::And, "&&", 3),
        (Self::BitOr, "|", 4),
        (Self::BitXor, "^", 5),
        (Self::BitAnd, "&", 6),
        (Self::Equal, "==", 7),
        (Self::Unequal, "!=", 7),
        (Self::Less, "<", 8),
        (Self::AtMost, "<=", 8),
        (Self::Greater, ">", 8),
        (Self::AtLeast, ">=", 8),
        (Self::In, "in", 8),
        (Self::ShiftLeft, "<<", 9),
        (Self::ShiftRight, ">>", 9),
        (Self::Add, "+", 10),
        (Self::Subtract, "-", 10),
        (Self::Multiply, "*", 11),
        (Self::Divide, "/", 11),
        (Self::Remainder, "%", 11),
    ];

    pub fn sign(self) -> &'static str {
        Self::ALL[self as usize].1
    }

    pub fn binding(self) -> u8 {
        Self::ALL[self as usize].2
    }

    /// `None` unless it is a comparison.
    pub fn holds(self, order: std::cmp::Ordering) -> Option<bool> {
        Some(match self {
            Self::Equal => order.is_eq(),
            Self::Unequal => order.is_ne(),
            Self::Less => order.is_lt(),
            Self::AtMost => order.is_le(),
            Self::Greater => order.is_gt(),
            Self::AtLeast => order.is_ge(),
            _ => return None,
        })
    }

    pub fn compares(self) -> bool {
        self.holds(std::cmp::Ordering::Equal).is_some()
    }

    /// Exact arithmetic, which divides as C does. `None` if there is no result in 128 bits.
    pub fn of_integers(self, left: i128, right: i128) -> Option<i128> {
        let places = || u32::try_from(right).ok().filter(|&places| places < 127);
        match self {
            Self::BitOr => Some(left | right),
            Self::BitXor => Some(left ^ right),
            Self::BitAnd => Some(left & right),
            Self::ShiftLeft => left.checked_mul(1 << places()?),
            Self::ShiftRight => Some(left >> places()?),
            Self::Add => left.checked_add(right),
            Self::Subtract => left.checked_sub(right),
            Self::Multiply => left.checked_mul(right),
            Self::Divide => left.checked_div(right),
            Self::Remainder => left.checked_rem(right),
            _ => None,
        }
    }
}

impl Expr {
    pub fn children(&self) -> Vec<&Self> {
        match &self.kind {
            Kind::Null
            | Kind::Bool(_)
            | Kind::Integer(_)
            | Kind::Float(_)
            | Kind::Text(_)
            | Kind::Code
            | Kind::Name(_) => Vec::new(),
            Kind::List(all) | Kind::Call(_, all) => all.iter().collect(),
            Kind::Unary(_, one) | Kind::Is(one, _) | Kind::Member(one, _) | Kind::Arrow(one, _) => vec![one],
            Kind::Binary(_, one, other) | Kind::Index(one, other) | Kind::Over { collection: one, body: other, .. } => {
                vec![one, other]
            }
            Kind::Choose(condition, one, other) => vec![condition, one, other],
            Kind::Slice(whole, from, to) => {
                [Some(&**whole), from.as_deref(), to.as_deref()].into_iter().flatten().collect()
            }
            Kind::New(_, fields) => fields.iter().map(|(_, value)| value).collect(),
        }
    }

    /// The operands of a chain of one operator, or else itself.
    pub fn split(&self, at: Binary) -> Vec<&Self> {
        match &self.kind {
            Kind::Binary(op, left, right) if *op == at => [left.split(at), right.split(at)].concat(),
            _ => vec![self],
        }
    }
}

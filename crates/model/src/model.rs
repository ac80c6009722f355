//! A model whose names are resolved and whose types agree.

use std::collections::BTreeMap;
use std::sync::Arc;

use vouchsafe_expr::{Binary, Span, Unary};

use crate::state::{State, Value};
use crate::syntax::{Mutant, Preamble};

pub type ClassId = usize;
pub type FieldId = usize;

#[derive(Default)]
pub struct Model {
    pub text: String,
    pub preamble: Vec<Preamble>,
    pub before_each: Vec<Template>,
    pub after_each: Vec<Template>,
    pub classes: Vec<Class>,
    pub fields: Vec<Field>,
    pub variables: Vec<Variable>,
    pub functions: Vec<Function>,
    pub operations: Vec<Operation>,
    pub faults: Vec<Fault>,
    pub mutants: Vec<Mutant>,
    pub initial: State,
    pub(crate) constants: BTreeMap<String, i128>,
}

pub struct Class {
    pub name: String,
    pub is_abstract: bool,
    /// Itself, its base, and so on.
    pub lineage: Vec<ClassId>,
    /// Those that its objects store, the inherited ones first.
    pub stored: Vec<FieldId>,
    /// How many may exist at once.
    pub scope: usize,
}

pub struct Field {
    pub name: String,
    pub owner: ClassId,
    pub domain: Domain,
    pub storage: Storage,
}

#[derive(Clone, PartialEq)]
pub enum Storage {
    /// Its place among an object's values.
    Slot(usize),
    Inverse(FieldId),
    /// A variable of this C type in the test program.
    Native(String),
}

pub struct Variable {
    pub name: String,
    pub domain: Domain,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    Bool,
    Int,
    Text,
    Bytes,
    Null,
    Object(ClassId),
    List {
        is_set: bool,
        element: Box<Type>,
    },
    /// Of the elements of `[]`.
    Nothing,
}

/// A type with its bounds.
#[derive(Clone, Debug)]
pub struct Domain {
    pub ty: Type,
    /// Of an integer, or of a length.
    pub least: i128,
    pub most: i128,
    pub is_optional: bool,
    /// If there are any, no other value belongs. Each comes as it is written.
    pub choices: Vec<(Value, String)>,
    /// For each of those, its words in C, if it is made of constants that have names there.
    pub(crate) spellings: Vec<Option<String>>,
    /// Empty for any.
    pub alphabet: Vec<u8>,
    pub element: Option<Box<Domain>>,
}

#[derive(Clone, Debug)]
pub struct Term {
    pub node: Node,
    pub ty: Type,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Node {
    /// With its name, if it comes from C.
    Constant(Value, Option<Arc<str>>),
    Local(usize),
    Variable(usize),
    Extent(ClassId),
    Field(Box<Term>, FieldId),
    Is(Box<Term>, ClassId),
    Unary(Unary, Box<Term>),
    Binary(Binary, Box<Term>, Box<Term>),
    Choose(Box<[Term; 3]>),
    Builtin(Builtin, Vec<Term>),
    Call(usize, Vec<Term>),
    /// With the local that ranges over the collection, and the body.
    Over(Fold, usize, Box<Term>, Box<Term>),
    /// It may be the object of the out parameter of this index. The values stand in the order of the fields.
    New(ClassId, Option<usize>, Vec<Term>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Builtin {
    List,
    /// Of a list, as the term's type wants it.
    Convert,
    Index,
    Slice,
    Len,
    Min,
    Max,
    Overwrite,
    Resize,
    Sort,
    Join,
    Range,
    /// By way of this field.
    Depth(FieldId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fold {
    Find,
    Any,
    All,
    Count,
    Sum,
    Filter,
    Map,
}

pub struct Function {
    pub name: String,
    pub parameters: Vec<Type>,
    /// Known beforehand if it is stated.
    pub result: Option<Type>,
    pub body: Option<Term>,
}

pub struct Parameter {
    pub name: String,
    pub domain: Domain,
    pub is_out: bool,
}

pub struct Operation {
    pub name: String,
    pub span: Span,
    pub covers: Vec<String>,
    /// They are the first locals.
    pub parameters: Vec<Parameter>,
    pub clauses: Vec<Clause>,
    pub call: Template,
    /// In order of priority. The last is the normal flow.
    pub outcomes: Vec<Outcome>,
    /// Those that the user states.
    pub objectives: Vec<(String, Condition)>,
    /// Its parameters and `let`s, each with its local.
    pub(crate) names: Vec<(String, usize, Type)>,
    pub(crate) locals: usize,
}

pub enum Clause {
    Require(Term),
    Let(usize, Term),
    When(usize),
}

#[derive(Clone, Debug)]
pub struct Condition {
    pub term: Term,
    pub text: String,
}

pub struct Outcome {
    pub name: String,
    pub span: Span,
    pub covers: Vec<String>,
    pub guard: Condition,
    /// The guard, split at `||`.
    pub causes: Vec<Condition>,
    pub checks: Vec<Check>,
    pub updates: Vec<Statement>,
}

pub enum Statement {
    SetField(Term, FieldId, Term),
    SetVariable(usize, Term),
    Let(usize, Term),
    Delete(Term),
    If(Term, Vec<Statement>, Vec<Statement>),
    For(usize, Term, Vec<Statement>),
}

/// C with values of the model in it.
#[derive(Default)]
pub struct Template {
    pub span: Span,
    pub pieces: Vec<Piece>,
}

pub enum Piece {
    Code(String),
    Value(Term),
    /// The C field of an object.
    Native(Term, FieldId),
}

pub struct Check {
    pub span: Span,
    pub kind: CheckKind,
    /// What is observed, and then what is expected.
    pub parts: Vec<Template>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum CheckKind {
    Truth,
    Integers(Binary),
    /// A C string.
    Text,
    /// An address and a length, twice.
    Bytes,
}

pub struct Fault {
    pub name: String,
    pub span: Span,
    pub covers: Vec<String>,
    pub functions: Vec<(String, Span)>,
    /// Each as a number and as it is written.
    pub value: (i128, String),
    pub errno: Option<(i128, String)>,
    pub may_go_unnoticed: bool,
    pub failure: Option<Failure>,
    /// For each operation that it can strike, what shows that this has failed.
    pub checks: Vec<Option<Vec<Check>>>,
}

pub struct Failure {
    pub recovery: Template,
    pub updates: Vec<Statement>,
    pub may_be_old: bool,
    pub may_be_new: bool,
    /// The fields that are still known afterwards; `None` for all.
    pub known: Option<Vec<FieldId>>,
}

impl Domain {
    pub(crate) fn of(ty: Type) -> Self {
        let least = if ty == Type::Int { i128::MIN } else { 0 };
        Self {
            ty,
            least,
            most: i128::MAX,
            is_optional: true,
            choices: Vec::new(),
            spellings: Vec::new(),
            alphabet: Vec::new(),
            element: None,
        }
    }

    pub fn class(&self) -> Option<ClassId> {
        if let Type::Object(class) = self.ty { Some(class) } else { None }
    }

    /// Whether it keeps the bounds. Classes are another matter.
    pub fn has(&self, value: &Value) -> bool {
        let fits = |number: i128| (self.least..=self.most).contains(&number);
        match value {
            _ if !self.choices.is_empty() => self.choices.iter().any(|(choice, _)| choice == value),
            Value::Null => self.is_optional,
            Value::Int(number) => fits(*number),
            Value::Bytes(bytes) => {
                fits(bytes.len() as i128)
                    && (self.alphabet.is_empty() || bytes.iter().all(|it| self.alphabet.contains(it)))
            }
            Value::List(all) => {
                fits(all.len() as i128) && self.element.iter().all(|element| all.iter().all(|it| element.has(it)))
            }
            _ => true,
        }
    }
}

impl Type {
    pub fn has_length(&self) -> bool {
        matches!(self, Self::Text | Self::Bytes | Self::List { .. })
    }
}

impl Term {
    pub(crate) fn children(&self) -> Vec<&Self> {
        match &self.node {
            Node::Constant(..) | Node::Local(_) | Node::Variable(_) | Node::Extent(_) => Vec::new(),
            Node::Field(one, _) | Node::Is(one, _) | Node::Unary(_, one) => vec![one],
            Node::Binary(_, one, other) | Node::Over(_, _, one, other) => vec![one, other],
            Node::Choose(all) => all.iter().collect(),
            Node::Builtin(_, all) | Node::Call(_, all) | Node::New(_, _, all) => all.iter().collect(),
        }
    }

    /// Itself first.
    pub(crate) fn descendants(&self) -> Vec<&Self> {
        [self].into_iter().chain(self.children().into_iter().flat_map(Self::descendants)).collect()
    }
}

impl Statement {
    /// Itself first.
    pub(crate) fn descendants(&self) -> Vec<&Self> {
        let inner: [&[Self]; 2] = match self {
            Self::If(_, one, other) => [one, other],
            Self::For(_, _, body) => [body, &[]],
            _ => [&[], &[]],
        };
        [self].into_iter().chain(inner.into_iter().flatten().flat_map(Self::descendants)).collect()
    }

    pub(crate) fn terms(&self) -> Vec<&Term> {
        match self {
            Self::SetField(object, _, value) => vec![object, value],
            Self::SetVariable(_, one)
            | Self::Let(_, one)
            | Self::Delete(one)
            | Self::If(one, ..)
            | Self::For(_, one, _) => vec![one],
        }
    }
}

impl Operation {
    /// The index of the normal flow.
    pub fn normal(&self) -> usize {
        self.outcomes.len() - 1
    }

    pub(crate) fn statements(&self) -> impl Iterator<Item = &Statement> {
        self.outcomes.iter().flat_map(|it| &it.updates).flat_map(Statement::descendants)
    }

    /// Whether a term's value comes from a parameter, directly or by way of a `let`.
    pub(crate) fn depends(&self, term: &Term, parameter: usize) -> bool {
        let through = |local| {
            self.clauses
                .iter()
                .any(|it| matches!(it, Clause::Let(own, value) if *own == local && self.depends(value, parameter)))
        };
        term.descendants()
            .iter()
            .any(|it| matches!(it.node, Node::Local(local) if local == parameter || through(local)))
    }
}

impl Model {
    pub fn is_a(&self, class: ClassId, ancestor: ClassId) -> bool {
        self.classes[class].lineage.contains(&ancestor)
    }

    /// Whether an object can be of both.
    pub(crate) fn overlap(&self, one: ClassId, other: ClassId) -> bool {
        self.is_a(one, other) || self.is_a(other, one)
    }

    /// The field by which an object of this class has a parent of its own family.
    pub(crate) fn parent_field(&self, class: ClassId) -> Option<FieldId> {
        let leads_up = |field: &Field| {
            field.domain.is_optional && field.domain.class().is_some_and(|to| self.is_a(to, field.owner))
        };
        self.classes[class].stored.iter().copied().find(|&field| leads_up(&self.fields[field]))
    }

    /// As it is written, on one line.
    pub fn quote(&self, span: Span) -> String {
        let lines = span.of(&self.text).lines();
        let code = lines.map(|line| line.split_once(" //").map_or(line, |(code, _)| code).trim());
        Vec::from_iter(code).join(" ")
    }
}

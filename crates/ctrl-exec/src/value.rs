//! Values. Each number, string and length also carries the term that gave it.

use std::rc::Rc;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use vouchsafe_ctrl_front::{Base, ClassId, FunctionId, Type, Wrap};
pub use vouchsafe_solve::Value as Word;
use vouchsafe_solve::{Var, signed};

/// Containers are shared until one is written.
#[derive(Clone, Default)]
pub enum Value {
    /// What an `anytype` or a `mixed` holds at first.
    #[default]
    Nothing,
    /// A time counts milliseconds.
    Word(Base, Word),
    Text(Base, Text),
    List(Rc<List>),
    Map(Rc<Map>),
    Object(ClassId, Rc<Vec<Value>>),
    /// Its type, the cell that it points to, and a bit that says whether it does.
    Pointer(Type, Option<u32>, Word),
    Error(Rc<Error>),
    Function(Option<FunctionId>),
    /// An input whose type its first use will decide.
    Open(Var),
}

#[derive(Clone, Default)]
pub struct Text {
    pub bytes: Rc<[u8]>,
    /// 0 if it depends on no input.
    pub term: u32,
}

#[derive(Clone)]
pub struct List {
    pub ty: Type,
    pub items: Vec<Value>,
    pub length: Word,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Key {
    Word(Base, u64),
    Text(Rc<[u8]>),
}

#[derive(Clone, Default)]
pub struct Map {
    pub entries: IndexMap<Key, (Value, Value), FxBuildHasher>,
    pub length: Word,
    /// The input that says of which type its keys are, if it is an input.
    pub key_kind: Option<Var>,
}

#[derive(Clone, Default)]
pub struct Error {
    pub catalog: Text,
    pub priority: Word,
    pub kind: Word,
    pub code: Word,
    pub notes: Vec<Text>,
}

impl<T: AsRef<[u8]>> From<T> for Text {
    fn from(bytes: T) -> Self {
        Self { bytes: bytes.as_ref().into(), term: 0 }
    }
}

impl From<Text> for Value {
    fn from(text: Text) -> Self {
        Self::Text(Base::String, text)
    }
}

impl From<i32> for Value {
    fn from(number: i32) -> Self {
        Self::Word(Base::Int, u64::from(number as u32).into())
    }
}

impl From<bool> for Value {
    fn from(bit: bool) -> Self {
        Self::Word(Base::Bool, u64::from(bit).into())
    }
}

impl From<f64> for Value {
    fn from(real: f64) -> Self {
        Self::Word(Base::Float, real.to_bits().into())
    }
}

impl Text {
    pub fn lossy(&self) -> std::borrow::Cow<'_, str> {
        String::from_utf8_lossy(&self.bytes)
    }
}

/// An integer of any type as what it stands for.
pub fn integer(base: Base, word: Word) -> i128 {
    if base.is_signed() { signed(word.word, base.bits().unwrap_or(64)).into() } else { word.word.into() }
}

impl Value {
    pub fn string(bytes: impl AsRef<[u8]>) -> Self {
        Text::from(bytes).into()
    }

    /// A `dyn_` of these.
    pub fn list(element: impl Into<Type>, items: impl IntoIterator<Item = Self>) -> Self {
        Self::list_of(element.into().within(Wrap::Dyn), items.into_iter().collect())
    }

    pub fn list_of(ty: Type, items: Vec<Self>) -> Self {
        Self::List(Rc::new(List { ty, length: (items.len() as u64).into(), items }))
    }

    pub fn key(&self) -> Option<Key> {
        match self {
            Self::Word(Base::Named(_), word) => Some(Key::Word(Base::Int, word.word)),
            Self::Word(base, word) => Some(Key::Word(*base, word.word)),
            Self::Text(_, text) => Some(Key::Text(text.bytes.clone())),
            _ => None,
        }
    }

    /// Whether it is what a variable of its type starts with.
    pub fn is_blank(&self) -> bool {
        match self {
            Self::Nothing | Self::Pointer(_, None, _) | Self::Function(None) => true,
            Self::Word(_, word) => word.word == 0,
            Self::Text(_, text) => text.bytes.is_empty(),
            Self::List(list) => list.items.is_empty(),
            Self::Map(map) => map.entries.is_empty(),
            Self::Error(error) => error.code.word == 0 && error.notes.is_empty(),
            _ => false,
        }
    }
}

//! The inputs of a search. Each is drawn when a run first needs it, and is known by its place.

mod draw;
mod mocks;
mod strings;

use std::collections::BTreeMap;
use std::sync::Arc;

use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;
use vouchsafe_ctrl_front::{FunctionId, NodeId, Type, VariableId};
use vouchsafe_search::{Draw, Input};
use vouchsafe_solve::{Domain, Var, Variables};

use self::strings::Strings;
use crate::{Image, Machine, Value, Word};

/// An input by the names of its places, which mostly survive an edit of the source.
pub type Saved = BTreeMap<String, String>;

/// A step from a place to a part of it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Step {
    Parameter(usize),
    This,
    Variable(VariableId),
    /// A call of a mock, and how often the run has made it before.
    Call(NodeId, u32),
    /// Of a call: 0 is its result.
    Position(usize),
    Item(usize),
    Key(usize),
    Field(VariableId),
    /// Also whether a pointer is set.
    Length,
    /// The type of an untyped value, or of a mapping's keys; and its value as one type.
    Kind,
    As(Type),
    /// Whether a test gives a value that would otherwise stay as it is.
    Given,
    Throws,
    /// After how many calls a mock ends an endless loop.
    End,
    /// Whether the file's own functions are mocked, and whether one of them is real all the same.
    Isolates,
    Real(FunctionId),
}

#[derive(Clone)]
enum Range {
    Bits { allowed: u64, is_signed: bool },
    Named(Vec<u64>),
    Float,
    Count(u64),
    Kind,
    String,
}

struct Place {
    parent: Option<Var>,
    step: Step,
    /// What the code calls it.
    name: Arc<str>,
    range: Range,
}

/// What all runs of one search share.
#[derive(Default)]
pub struct Inputs {
    places: PrimaryMap<Var, Place>,
    index: FxHashMap<(Option<Var>, Step), Var>,
    strings: Strings,
}

#[derive(Clone)]
pub struct MockCall {
    pub mock: FunctionId,
    /// Those that it reads, each with what the caller calls it.
    pub arguments: Vec<(Value, Option<vouchsafe_ctrl_front::Symbol>)>,
    /// Each position with what it had, and what the mock leaves there.
    pub outputs: Vec<(usize, Value, Value)>,
    pub throws: bool,
    /// It stops the function under test.
    pub ends: bool,
}

/// What a test has to arrange for a run, and what it can look at afterwards.
#[derive(Default)]
pub struct Setup {
    pub this: Option<Value>,
    pub arguments: Vec<Value>,
    /// Each with its initial value, and the one that the run found.
    pub variables: Vec<(VariableId, Value, Value)>,
    /// The file's own functions that are mocked.
    pub mocked: Vec<FunctionId>,
    pub calls: Vec<MockCall>,
    /// What each pointer that is an input pointed to at first.
    pub pointees: FxHashMap<u32, Value>,
    pub result: Value,
    /// The arguments after the call, and then the object.
    pub after: Vec<Value>,
}

/// The state of one run's inputs.
#[derive(Default)]
pub struct Drawing {
    pub inputs: Inputs,
    pub input: Input,
    /// Takes the place of `input`.
    pub saved: Option<Saved>,
    pub setup: Setup,
    /// Changes of the input that would surely take the run past its fault.
    pub wishes: Vec<(Var, u64)>,
    /// The file's own functions are mocked, whatever the input says.
    pub must_isolate: bool,
    /// The function under test has a loop without a condition.
    pub may_end: bool,
    entry: Option<FunctionId>,
    drawn: FxHashMap<Var, Word>,
    settled: FxHashMap<Var, Value>,
    turns: FxHashMap<NodeId, u32>,
    /// What the arguments of the call that is being made are called.
    argument_names: Vec<Option<vouchsafe_ctrl_front::Symbol>>,
    /// A variable is getting its initial value, which no test can script.
    is_quiet: bool,
    is_wishless: bool,
}

impl Drawing {
    pub fn of(input: Input) -> Self {
        Self { input, ..Self::default() }
    }

    fn place(&mut self, parent: Option<Var>, step: Step, name: impl FnOnce() -> Option<String>) -> Var {
        let Inputs { places, index, .. } = &mut self.inputs;
        *index.entry((parent, step)).or_insert_with(|| {
            let name = name().map(Arc::from).or_else(|| parent.map(|it| places[it].name.clone())).unwrap_or_default();
            places.push(Place { parent, step, name, range: Range::Count(0) })
        })
    }

    fn part(&mut self, parent: Var, step: Step) -> Var {
        self.place(Some(parent), step, || None)
    }
}

impl Inputs {
    /// `given` are patterns of names, each with the user's strings for them. `literals` are those of the code.
    pub fn new(given: Arc<[(String, Vec<String>)]>, literals: Vec<Box<[u8]>>) -> Self {
        Self { strings: Strings::new(given, literals), ..Self::default() }
    }

    fn root(&self, var: Var) -> Step {
        self.places[var].parent.map_or(self.places[var].step, |parent| self.root(parent))
    }

    /// Whether it is, or is a part of, an argument of the function under test.
    pub fn is_argument(&self, var: Var) -> bool {
        matches!(self.root(var), Step::Parameter(_))
    }

    /// How much a test has to say to give it this word.
    pub fn cost(&self, draw: &Draw) -> u64 {
        match self.places[draw.var].step {
            _ if !draw.is_set => 0,
            Step::Length => 2 + draw.word / 2,
            Step::Real(_) => 0,
            Step::Throws | Step::End | Step::Given | Step::Kind => 8,
            _ => 2 + u64::from(!self.is_argument(draw.var)),
        }
    }

    pub fn plainest(&self, var: Var) -> Option<u64> {
        matches!(self.places[var].step, Step::Real(_)).then_some(1)
    }

    fn path(&self, var: Var, image: &Image) -> String {
        let (Place { parent, step, name, .. }, program) = (&self.places[var], image.program);
        let step = match *step {
            Step::Parameter(_) | Step::This => name.to_string(),
            Step::Variable(id) => {
                format!("::{}", program.full_name(program.variables[id].class, program.variables[id].name))
            }
            Step::Call(site, turn) => format!("{}@{turn}", image.call_names.get(&site).map_or("", |it| it)),
            Step::Position(index) => format!("${index}"),
            Step::Item(index) => format!("[{index}]"),
            Step::Key(index) => format!("[key {index}]"),
            Step::Field(id) => format!(".{}", program.name(program.variables[id].name)),
            Step::As(ty) => format!("({})", program.type_name(ty)),
            Step::Real(function) => format!("!real {}", program.function_name(function)),
            Step::Length => "!length".to_owned(),
            Step::Kind => "!kind".to_owned(),
            Step::Given => "!given".to_owned(),
            Step::Throws => "!throws".to_owned(),
            Step::End => "!end".to_owned(),
            Step::Isolates => "!isolates".to_owned(),
        };
        parent.map_or(String::new(), |parent| self.path(parent, image)) + &step
    }

    pub fn save(&self, input: &Input, image: &Image) -> Saved {
        let value = |var: Var, word: u64| {
            if matches!(self.places[var].range, Range::String) { self.strings.text(word) } else { word.to_string() }
        };
        input.settings().iter().map(|&(var, word)| (self.path(var, image), value(var, word))).collect()
    }

    fn restored(&self, var: Var, saved: &Saved, image: &Image) -> Option<u64> {
        let text = saved.get(&self.path(var, image))?;
        if matches!(self.places[var].range, Range::String) {
            self.word_for_string(text.as_bytes())
        } else {
            text.parse().ok()
        }
    }
}

impl Machine<'_> {
    /// The word of an input, which is `usual` while it is not set.
    fn draw(&mut self, var: Var, range: impl FnOnce() -> Range, bits: u8, usual: Word) -> Word {
        let Some(drawing) = &mut self.drawing else { return usual };
        if let Some(&word) = drawing.drawn.get(&var) {
            return word;
        }
        if matches!(drawing.inputs.places[var].range, Range::Count(0)) {
            drawing.inputs.places[var].range = range();
        }
        let set = drawing
            .saved
            .as_ref()
            .map_or_else(|| drawing.input.get(var), |saved| drawing.inputs.restored(var, saved, self.image));
        let set = set.filter(|&word| drawing.inputs.admits(var, word));
        let word =
            self.trace.graph.var(var, bits, set.unwrap_or(usual.word), if set.is_some() { 0.into() } else { usual });
        self.trace.draws.push(Draw { var, word: word.word, is_set: set.is_some() });
        self.trace.work += 8;
        drawing.drawn.insert(var, word);
        word
    }

    fn flag(&mut self, var: Var) -> Word {
        self.draw(var, || Range::Bits { allowed: 1, is_signed: false }, 1, 0.into())
    }

    /// Notes that a fault would not happen if this word, an input, were another. Says whether it is an input.
    pub(crate) fn wish_for(&mut self, word: Word, wanted: u64) -> bool {
        let (Some(drawing), Some(var)) = (&mut self.drawing, self.trace.graph.as_var(word)) else { return false };
        let may_be = drawing.inputs.admits(var, wanted) && !drawing.is_wishless && self.catchers == 0;
        drawing.wishes = Vec::from_iter(may_be.then_some((var, wanted)));
        may_be
    }

    pub(crate) fn wishless<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let was = self.drawing.as_mut().map(|it| std::mem::replace(&mut it.is_wishless, true));
        let result = work(self);
        self.drawing.iter_mut().for_each(|it| it.is_wishless = was == Some(true));
        result
    }

    /// Without inputs, and without counting calls of mocks.
    pub fn quietly<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let was = self.drawing.as_mut().map(|it| std::mem::replace(&mut it.is_quiet, true));
        let result = work(self);
        self.drawing.iter_mut().for_each(|it| it.is_quiet = was == Some(true));
        result
    }
}

impl Variables for Inputs {
    fn domain(&self, var: Var) -> Domain<'_> {
        match &self.places[var].range {
            &Range::Bits { allowed, is_signed } => Domain::Bits { allowed, is_signed, named: &[] },
            Range::Named(words) => Domain::OneOf(words),
            Range::Float => Domain::Float { bits: 64 },
            &Range::Count(most) => Domain::Count { most },
            Range::Kind => Domain::OneOf(&draw::KINDS),
            Range::String => Domain::String,
        }
    }

    fn word_for_string(&self, bytes: &[u8]) -> Option<u64> {
        self.strings.word(bytes)
    }

    fn other_string(&self, var: Var, word: u64, rng: &mut fastrand::Rng) -> Option<u64> {
        self.strings.other(&self.sample(var), &self.places[var].name, word, rng)
    }
}

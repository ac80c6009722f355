//! The state of one run, and the ways in which it can stop.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use vouchsafe_ctrl_front::{Base, ClassId, FileId, FunctionId, NodeId, Operator, Program, Scope, Type, VariableId};
use vouchsafe_evidence::Vector;
use vouchsafe_search::{Hint, Trace};

use crate::builtins::World;
use crate::places::{Place, Slot};
use crate::{Drawing, Edges, Error, Image, Rule, Rules, Text, Value, Word};

/// What calls may use of the stack. A thread needs a little more, for its deepest expression.
const STACK_BYTES: usize = 24 << 20;
/// The most bytes of a string, and items of a list.
const LARGEST: usize = 16 << 20;
/// A search has no use for larger ones than this.
const LARGEST_PLAUSIBLE: usize = 20_000;

/// What the process may hold. Only a long run can come near it.
const MOST_BYTES: usize = 2 << 30;
const WORK_BETWEEN_WEIGHINGS: u64 = 8_000_000;

pub type Flow<T> = Result<T, Box<Stop>>;

pub enum Stop {
    /// A list of errors; and the fault, if the interpreter itself threw it.
    Thrown(Value, Option<Fault>),
    Exit(i32),
    OutOfWork,
    /// The run cannot go on, whatever it catches.
    Refused(String),
    /// No test should do this.
    Implausible,
}

#[derive(Clone)]
pub struct Fault {
    pub kind: &'static str,
    pub message: String,
}

/// What a mutant does to its node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    Operator(Operator),
    Word(u64),
    /// `&&` and `||` swap, a `!` is taken away, or a statement is left out.
    Opposite,
}

/// Statements and calls, and the functions that were entered and not mocked.
#[derive(Default)]
pub struct Executed {
    pub nodes: FxHashSet<NodeId>,
    pub functions: FxHashSet<FunctionId>,
}

#[derive(Clone)]
pub(crate) struct Frame {
    pub function: Option<FunctionId>,
    pub file: FileId,
    pub class: Option<ClassId>,
    /// Where its slots start.
    pub base: usize,
    pub this: Option<Rc<Place>>,
    /// The call that made it.
    pub site: NodeId,
    /// The arguments after its `...`.
    pub rest: Option<Rc<Vec<Value>>>,
}

pub struct Machine<'p> {
    pub image: &'p Image<'p>,
    pub program: &'p Program,
    pub trace: Trace,
    pub edges: Edges,
    /// Each different evaluation of a compound decision.
    pub vectors: FxHashSet<(NodeId, Vector)>,
    /// The guesses that the run has rested on.
    pub rules: Rules,
    pub most_work: u64,
    pub mutant: Option<(NodeId, Change)>,
    pub has_boundaries: bool,
    pub executed: Option<Executed>,
    /// In a search.
    pub drawing: Option<Box<Drawing>>,
    /// The function and the offset of the statement that was started last.
    pub position: (Option<FunctionId>, u32),
    pub world: World<'p>,
    pub(crate) stack: Vec<Slot>,
    /// Variables outside functions, and what pointers point to.
    pub(crate) cells: Vec<(Type, Value)>,
    pub(crate) globals: FxHashMap<VariableId, u32>,
    pub(crate) frame: Frame,
    /// How near the last comparison came to going the other way.
    pub(crate) margin: u64,
    /// How many `catch` blocks stand ready, and how many `try` blocks of any kind are open.
    pub(crate) catchers: u32,
    pub(crate) tries: u32,
    pub(crate) stack_start: usize,
    next_weighing: u64,
}

fn stack_address() -> usize {
    let local = 0u8;
    std::hint::black_box(&raw const local) as usize
}

impl<'p> Machine<'p> {
    pub fn new(image: &'p Image<'p>, most_work: u64) -> Self {
        let frame =
            Frame { function: None, file: FileId::FIRST, class: None, base: 0, this: None, site: 0, rest: None };
        let (trace, edges, vectors, rules, mutant, has_boundaries, executed, drawing, position) = Default::default();
        let (world, stack, cells, globals, margin, catchers, tries) = Default::default();
        Self {
            image,
            program: image.program,
            trace,
            edges,
            vectors,
            rules,
            most_work,
            mutant,
            has_boundaries,
            executed,
            drawing,
            position,
            world,
            stack,
            cells,
            globals,
            frame,
            margin,
            catchers,
            tries,
            stack_start: stack_address(),
            next_weighing: WORK_BETWEEN_WEIGHINGS,
        }
    }

    pub(crate) fn scope(&self) -> Scope<'p> {
        let locals = self.frame.function.map_or(&[][..], |function| &self.program.functions[function].locals);
        Scope { program: self.program, file: self.frame.file, class: self.frame.class, locals }
    }

    /// Takes note that the run rests on a guess. Says whether the other behaviour holds.
    pub(crate) fn rule(&mut self, rule: Rule) -> bool {
        self.rules.add(rule);
        self.image.turned.has(rule)
    }

    /// The same for a guess that no test should rest on.
    pub(crate) fn shun(&mut self, rule: Rule) -> Flow<()> {
        self.rule(rule);
        if self.drawing.is_some() { Err(Stop::Implausible.into()) } else { Ok(()) }
    }

    pub(crate) fn spend(&mut self, work: usize) -> Flow<()> {
        self.trace.work += work as u64;
        if self.trace.work > self.most_work {
            return Err(Stop::OutOfWork.into());
        }
        if self.trace.work >= self.next_weighing {
            self.next_weighing = self.trace.work + WORK_BETWEEN_WEIGHINGS;
            if memory_stats::memory_stats().is_some_and(|it| it.physical_mem > MOST_BYTES) {
                return Err(Stop::Refused("it needs more than 2 GiB of memory".to_owned()).into());
            }
        }
        Ok(())
    }

    /// Before a string or a list grows to this size, by this many bytes.
    pub(crate) fn make_room(&mut self, size: usize, bytes: usize) -> Flow<()> {
        match size {
            _ if self.drawing.is_some() && size > LARGEST_PLAUSIBLE => Err(Stop::Implausible.into()),
            _ if size > LARGEST => {
                Err(Stop::Refused(format!("a string or a list would be longer than {LARGEST}")).into())
            }
            _ => self.spend(2 + bytes / 8),
        }
    }

    pub(crate) fn check_depth(&self) -> Flow<()> {
        if self.stack_start.abs_diff(stack_address()) < STACK_BYTES {
            Ok(())
        } else {
            Err(Stop::Refused("calls or values nest too deeply".to_owned()).into())
        }
    }

    /// Throws one of the interpreter's own errors. Making any of `remedies` true might avoid it.
    #[cold]
    pub(crate) fn fault<T>(&mut self, code: u64, kind: &'static str, message: String, remedies: &[Word]) -> Flow<T> {
        self.trace.hints.clear();
        self.trace
            .hints
            .extend(remedies.iter().filter(|it| !it.is_constant() && it.word == 0).map(|&it| Hint::Make(it, 1)));
        let error = Error {
            priority: 1.into(),
            kind: 3.into(),
            code: code.into(),
            notes: vec![Text::from(&message)],
            ..Error::default()
        };
        Err(Stop::Thrown(Value::list(Base::Error, [Value::Error(error.into())]), Some(Fault { kind, message })).into())
    }

    pub(crate) fn change_of(&self, node: NodeId) -> Option<Change> {
        self.mutant.filter(|mutant| mutant.0 == node).map(|mutant| mutant.1)
    }

    /// The file and the line of [`Self::position`].
    pub fn line(&self) -> (FileId, u32) {
        let file = self.position.0.map_or(FileId::FIRST, |function| self.program.functions[function].file);
        (file, self.program.files[file].place(self.position.1).0)
    }

    pub(crate) fn is_in_supplied_code(&self) -> bool {
        self.position.0.is_some_and(|it| self.program.files[self.program.functions[it].file].is_supplied)
    }

    /// Why a run has stopped, in words.
    pub fn reason(&mut self, stop: &Stop) -> String {
        match stop {
            Stop::Thrown(_, Some(fault)) => fault.message.clone(),
            Stop::Thrown(errors, None) => format!("nothing catches this: {}", self.shown(errors)),
            Stop::Exit(status) => format!("it exits with status {status}"),
            Stop::OutOfWork => "it does not end within its limit of work".to_owned(),
            Stop::Refused(reason) => reason.clone(),
            Stop::Implausible => "no test should do this".to_owned(),
        }
    }
}

//! The state of a run, and what it reports to the search.

use std::sync::Arc;

use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;
use vouchsafe_evidence::Vector;
use vouchsafe_ir::{DecisionId, FunctionId, Mark, Next, Pc, Program, TypeId};
use vouchsafe_search::{Draw, Edge, Ending, Event, Hint, Input, Patience, Trace};
use vouchsafe_solve::{BinOp, Cause, Graph, Value, Var};

use crate::api::Menu;
use crate::entry::Plan;
use crate::inputs::Restoring;
use crate::lengths::{Extent, Limit};
use crate::memory::Memory;
use crate::{Fault, Handle, Image, Inputs, ObjectId, Place, Probes, Record, Source, StandIns, Stop};

pub(crate) type Step<'p, T = ()> = Result<T, Stop<'p>>;

/// How much one run may do.
#[derive(Clone, Copy)]
pub(crate) struct Limits {
    pub work: u64,
    pub events: usize,
    pub draws: usize,
    pub terms: usize,
}

const SHORT: Limits = Limits { work: 12_000, events: 300, draws: 400, terms: 8_000 };
const LONG: Limits = Limits { work: 1_500_000, events: 6_000, draws: 5_000, terms: 300_000 };

/// A subject numbers only the edges that it meets, so that its tables stay small in a large file.
#[derive(Clone, Copy, Debug)]
pub(crate) enum EdgeOwner {
    /// This edge of the program.
    Program(u32),
    /// This way of a fork in a library function or a check.
    Aside(u32),
    /// Way 1 infects the probe of a mutant or a boundary, and way 0 only reaches it.
    Probe { probe: u32, way: u32 },
    /// This way of a choice between calls.
    Choice { way: u32, ways: u32 },
}

#[derive(Clone, Copy)]
pub(crate) struct Frame {
    pub function: FunctionId,
    /// Up to date while the frame is in a call or has stopped.
    pub pc: Pc,
    pub variable_arguments: u64,
}

/// Choices that the search makes for all runs of a phase.
#[derive(Clone, Copy, Default)]
pub(crate) struct Liberties {
    pub overlong_buffers: bool,
    pub always_isolate: bool,
}

pub struct Machine<'p> {
    pub image: &'p Image<'p>,
    pub program: &'p Program,
    pub inputs: Inputs<'p>,
    pub probes: Probes,
    pub(crate) plan: Plan,
    pub(crate) liberties: Liberties,
    pub(crate) edge_owners: Vec<EdgeOwner>,
    edge_bases: FxHashMap<FunctionId, u32>,
    aside_forks: FxHashMap<(FunctionId, Pc, u32), Edge>,
    pub(crate) choice_forks: FxHashMap<(Menu, Option<u8>, u8), Edge>,
    /// How long each buffer parameter of a function is, where another parameter says so.
    pub(crate) extents: FxHashMap<FunctionId, Vec<(usize, Extent)>>,
    pub(crate) restoring: Option<Box<Restoring>>,
    /// Whether an array of the first type has a part of the second at an offset.
    pub(crate) parts: FxHashMap<(TypeId, i64, TypeId), bool>,
    pub(crate) stub_extents: FxHashMap<ObjectId, Vec<(usize, Extent)>>,

    // The rest is of the current run.
    pub(crate) trace: Trace,
    pub(crate) limits: Limits,
    /// The input, by variable.
    settings: Vec<Option<u64>>,
    pub(crate) memory: Memory,
    pub(crate) registers: Vec<Value>,
    pub(crate) frames: Vec<Frame>,
    /// How far apart the operands of the last comparison were.
    pub(crate) margin: u64,
    open_decisions: Vec<(DecisionId, Vector)>,
    /// Each evaluation of a decision with several conditions; may repeat.
    pub(crate) vectors: Vec<(DecisionId, Vector)>,
    pub(crate) call_counts: Vec<(ObjectId, u32)>,
    pub(crate) stub_calls: u32,
    pub handles: Vec<Handle>,
    /// How many calls have built the state, and whether one of them is running.
    pub(crate) prepared_calls: u32,
    pub(crate) is_preparing: bool,
    /// The number of stub calls when the run last took an edge for the first time.
    pub(crate) calls_at_novelty: u32,
    pub(crate) switches: Vec<(Var, Value)>,
    pub(crate) buffer_limits: Vec<Limit>,
    /// The allocations whose size depends on an input.
    pub(crate) allocated_sizes: Vec<(ObjectId, Value)>,
    /// Where `strtok` goes on.
    pub(crate) token_rest: Value,
    /// Whether the code has turned a pointer into an integer, and not just read a made-up alias of one.
    pub(crate) has_exposed_address: bool,
    /// The values that made the run fault.
    pub(crate) culprits: [Value; 2],
    /// How the run ended, unless it returned.
    pub stop: Option<Stop<'p>>,
    /// Kept only when a test is being written.
    pub record: Option<Record>,
}

impl<'p> Machine<'p> {
    pub fn new(image: &'p Image<'p>, function: FunctionId) -> Self {
        Self {
            image,
            program: image.program,
            inputs: Inputs::new(image, function),
            probes: Probes::default(),
            plan: Plan::new(image, function),
            liberties: Liberties::default(),
            edge_owners: Vec::new(),
            edge_bases: FxHashMap::default(),
            aside_forks: FxHashMap::default(),
            choice_forks: FxHashMap::default(),
            extents: FxHashMap::default(),
            restoring: None,
            parts: FxHashMap::default(),
            stub_extents: FxHashMap::default(),
            trace: Trace::default(),
            limits: SHORT,
            settings: Vec::new(),
            memory: Memory::default(),
            registers: Vec::new(),
            frames: Vec::new(),
            margin: 0,
            open_decisions: Vec::new(),
            vectors: Vec::new(),
            call_counts: Vec::new(),
            stub_calls: 0,
            handles: Vec::new(),
            prepared_calls: 0,
            is_preparing: false,
            calls_at_novelty: 0,
            switches: Vec::new(),
            buffer_limits: Vec::new(),
            allocated_sizes: Vec::new(),
            token_rest: Value::default(),
            has_exposed_address: false,
            culprits: Default::default(),
            stop: None,
            record: None,
        }
    }

    /// Lets runs do all that any phase of a search may.
    pub fn allow_all(&mut self, stand_ins: Arc<StandIns>, always_isolate: bool) {
        self.inputs.stand_ins = stand_ins;
        self.liberties = Liberties { overlong_buffers: !self.has_stated_length(), always_isolate };
    }

    /// A machine that reads the same inputs in another build of the same source.
    pub fn twin(&self, image: &'p Image<'p>) -> Self {
        let mut inputs = self.inputs.clone();
        inputs.image = image;
        Self { inputs, liberties: self.liberties, ..Self::new(image, self.inputs.function) }
    }

    /// Gives back the memory that only a run needs.
    pub(crate) fn rest(&mut self) {
        (self.memory, self.trace, self.registers, self.record) = Default::default();
    }

    /// Runs the function, and leaves what the search needs in `trace`.
    pub(crate) fn run_into(&mut self, input: &Input, patience: Patience, trace: &mut Trace) {
        self.record = None;
        std::mem::swap(&mut self.trace, trace);
        self.run(input, patience);
        std::mem::swap(&mut self.trace, trace);
    }

    /// Runs the function, and keeps all that a test of it needs.
    pub fn run_recorded(&mut self, input: &Input) {
        self.record = Some(Record::default());
        self.run(input, Patience::Long);
    }

    /// The same without the counters and the instructions, which take long.
    pub fn run_briefly_recorded(&mut self, input: &Input) {
        self.record = Some(Record { is_brief: true, ..Record::default() });
        self.run(input, Patience::Long);
    }

    pub(crate) fn run(&mut self, input: &Input, patience: Patience) {
        self.trace.clear();
        self.memory.clear();
        self.frames.clear();
        self.open_decisions.clear();
        self.vectors.clear();
        self.call_counts.clear();
        self.switches.clear();
        self.handles.clear();
        self.prepared_calls = 0;
        self.buffer_limits.clear();
        self.allocated_sizes.clear();
        (self.stub_calls, self.calls_at_novelty, self.token_rest, self.culprits, self.has_exposed_address) =
            Default::default();
        self.limits = if patience == Patience::Short { SHORT } else { LONG };
        self.limits.work = self.probes.trial.as_ref().map_or(self.limits.work, |trial| trial.work);
        self.settings.resize(self.inputs.vars.len(), None);
        input.settings().iter().for_each(|&(var, word)| self.settings[var.index()] = Some(word));
        self.stop = None;
        self.stop = self.enter().err();
        input.settings().iter().for_each(|&(var, _)| self.settings[var.index()] = None);
        self.trace.ending = match self.stop {
            None | Some(Stop::LeftIn(_) | Stop::Hangs) => Ending::Clean,
            Some(Stop::OutOfPatience) => Ending::OutOfPatience,
            Some(_) => Ending::Fault,
        };
    }

    pub fn trace(&self) -> &Trace {
        &self.trace
    }

    #[inline]
    pub(crate) fn graph(&mut self) -> &mut Graph {
        &mut self.trace.graph
    }

    #[inline]
    pub(crate) fn op(&mut self, op: BinOp, bits: u8, a: Value, b: impl Into<Value>) -> Value {
        self.trace.graph.binary(op, bits, a, b.into())
    }

    /// Where the run stopped.
    pub fn place(&self) -> Place {
        let in_file = self.frames.iter().rev().find_map(|frame| {
            let line = *self.program.functions[frame.function].body.as_ref()?.lines.get(frame.pc as usize)?;
            (line != 0).then_some(Place { line, function: frame.function })
        });
        let function = self.inputs.function;
        in_file.unwrap_or(Place { line: self.program.functions[function].line, function })
    }

    #[inline]
    pub(crate) fn spend(&mut self, work: u64) -> Step<'p> {
        self.trace.work += work;
        let Limits { work, events, draws, terms } = self.limits;
        let trace = &self.trace;
        if trace.work > work || trace.events.len() > events || trace.draws.len() > draws || trace.graph.size() > terms {
            return Err(Stop::OutOfPatience);
        }
        Ok(())
    }

    /// The word of an input in this run.
    #[inline]
    pub(crate) fn draw(&mut self, var: Var, default: u64) -> Draw {
        let setting = match self.restoring {
            None => self.settings.get(var.index()).copied().flatten(),
            Some(_) => self.restored(var),
        };
        let draw = Draw { var, word: setting.unwrap_or(default), is_set: setting.is_some() };
        self.trace.draws.push(draw);
        self.trace.work += 12;
        draw
    }

    /// An input that is no cell, drawn once in a run.
    pub(crate) fn switch(&mut self, source: Source, bits: u8) -> Value {
        let var = self.inputs.switch(source);
        if let Some(&(_, value)) = self.switches.iter().find(|drawn| drawn.0 == var) {
            return value;
        }
        let word = self.draw(var, 0).word;
        let value = self.graph().var(var, bits, word, Value::default());
        if !matches!(source, Source::Fails(_) | Source::Chooses(_) | Source::Times(_)) {
            self.switches.push((var, value));
        }
        value
    }

    /// What to add to the number of one of the function's edges to get the subject's number for it.
    pub(crate) fn edge_base(&mut self, function: FunctionId) -> u32 {
        let (edges, owners) = (&self.image.functions[function.index()].edges, &mut self.edge_owners);
        *self.edge_bases.entry(function).or_insert_with(|| {
            let base = (owners.len() as u32).wrapping_sub(edges.start);
            owners.extend(edges.clone().map(EdgeOwner::Program));
            base
        })
    }

    /// Refuses to let a value decide anything if a native run might see another.
    #[inline]
    pub(crate) fn require_known(&mut self, value: Value) -> Step<'p> {
        match self.trace.graph.term(value).cause {
            Cause::None => Ok(()),
            Cause::Uninitialised => Err(Fault::Uninitialised.into()),
            Cause::Address if !self.has_exposed_address => Err(Stop::Implausible),
            Cause::Address => Err(Stop::Unmodelled("a decision that depends on an object's address")),
        }
    }

    /// Takes a way of the program's fork whose first edge is `first`.
    #[inline(always)]
    pub(crate) fn take(&mut self, value: Value, first: u32, way: u32, base: u32) -> Step<'p> {
        let fork = first.wrapping_add(base);
        if !value.is_constant() {
            self.require_known(value)?;
            self.trace.events.push(Event { value, fork, taken: fork + way, is_aside: false });
        }
        if self.trace.take(fork + way, self.margin) {
            self.calls_at_novelty = self.stub_calls;
        }
        if self.image.edges[(first + way) as usize].is_compound {
            self.note_conditions(first + way);
        }
        Ok(())
    }

    fn note_conditions(&mut self, edge: u32) {
        for mark in self.image.marks_of(edge) {
            let Mark::Condition { decision, index, value } = *mark else { continue };
            let conditions = &self.program.decisions.decisions[decision].conditions;
            if conditions.len() == 1 {
                continue;
            }
            if index == 0 {
                self.open_decisions.push((decision, Vector::default()));
            }
            // A jump out of a statement expression leaves its decision open.
            let Some(open) = self.open_decisions.iter().rposition(|open| open.0 == decision) else { continue };
            self.open_decisions.truncate(open + 1);
            let vector = &mut self.open_decisions[open].1;
            vector.evaluated |= 1 << index;
            vector.values |= u128::from(value) << index;
            if let Next::Outcome(outcome) = conditions[usize::from(index)].next[usize::from(value)] {
                let finished = (decision, Vector { outcome, ..*vector });
                self.open_decisions.pop();
                if !self.vectors.iter().rev().take(4).any(|recent| *recent == finished) {
                    self.vectors.push(finished);
                }
            }
        }
    }

    /// Forks on one bit inside a library function or a check; `tag` tells the forks of one instruction apart.
    pub(crate) fn decide(&mut self, tag: u32, condition: Value) -> Step<'p, bool> {
        if !condition.is_constant() {
            self.require_known(condition)?;
            let (function, pc) = self.frames.last().map_or((self.inputs.function, Pc::MAX), |it| (it.function, it.pc));
            let owners = &mut self.edge_owners;
            let fork = *self.aside_forks.entry((function, pc, tag)).or_insert_with(|| {
                owners.extend([EdgeOwner::Aside(0), EdgeOwner::Aside(1)]);
                owners.len() as u32 - 2
            });
            let taken = fork + condition.word as u32;
            self.trace.events.push(Event { value: condition, fork, taken, is_aside: true });
            self.trace.take(taken, 1);
        }
        self.spend(4)?;
        Ok(condition.word == 1)
    }

    /// Suggests a change that makes `a op b` hold.
    pub(crate) fn hint(&mut self, op: BinOp, bits: u8, a: impl Into<Value>, b: impl Into<Value>) {
        let wanted = self.op(op, bits, a.into(), b);
        if !wanted.is_constant() && wanted.word == 0 {
            self.trace.hints.push(Hint::Make(wanted, 1));
        }
    }

    #[cold]
    pub(crate) fn fault<T>(&mut self, fault: Fault, culprits: [Value; 2]) -> Step<'p, T> {
        self.culprits = culprits;
        Err(fault.into())
    }
}

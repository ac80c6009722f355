//! Runs of a source with mutants: which probes a run infects, and what it does with one switched on.

use fastrand::Rng;
use rustc_hash::{FxHashMap, FxHashSet};
use vouchsafe_ir::Class;
use vouchsafe_search::{Edge, Event, Input, Trace};
use vouchsafe_solve::{BinOp, Cause, Inverter, Value, Var, Variables, address, object_of};

use crate::calls::Arguments;
use crate::machine::{EdgeOwner, Machine, Step};
use crate::{Cell, Fault, Holder, ObjectId, RecordedCall, Source, Stop, Storage};

/// In a loop, the search looks at this many passages of a probe.
const MOST_EVENTS: u32 = 3;
/// How many of the last writes are compared, and how many bytes of each.
const MOST_WRITES: usize = 400;
const LONGEST_WRITE: u64 = 96;
/// A mutant that does this much more work than the original is taken to hang.
const HANG: u64 = 200_000;
/// How many inputs a test may set for mutants alone.
const MOST_ALSO: u8 = 3;
/// Stands for the result, whose object differs from run to run.
pub const RESULT: ObjectId = ObjectId::MAX;

#[derive(Default)]
pub struct Probes {
    /// By number, whether the search hears of it.
    pub is_live: Vec<bool>,
    /// Runs look for inputs that only a mutant uses.
    pub may_set_more: bool,
    forks: FxHashMap<u32, Edge>,
    pub(crate) trial: Option<Trial>,
}

/// A run of a mutant, under a test that was written for the original.
pub(crate) struct Trial {
    mutant: u32,
    /// The inputs that the test sets. Any other is zero.
    pub read: FxHashSet<Var>,
    pub work: u64,
}

/// What a test could see of a run.
#[derive(PartialEq, Eq)]
pub struct Effects {
    pub ending: Outcome,
    pub calls: Vec<RecordedCall>,
    /// What the run has written, in order of place; `None` for a byte that a native run need not repeat.
    bytes: Vec<((ObjectId, i64), Option<u8>)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Returns,
    LeavesIn(ObjectId),
    Hangs,
    /// Even without the sanitizers.
    Crashes,
    /// A native run goes on in some way.
    Unclear,
}

impl Probes {
    /// While it was live.
    pub fn has_reached(&self, probe: u32) -> bool {
        self.forks.contains_key(&probe)
    }
}

impl Effects {
    /// `None` if the run has not written it.
    pub fn byte(&self, object: ObjectId, offset: i64) -> Option<Option<u8>> {
        self.bytes.binary_search_by_key(&(object, offset), |byte| byte.0).ok().map(|index| self.bytes[index].1)
    }
}

impl<'p> Machine<'p> {
    /// [`vouchsafe_ir::SWITCH`].
    pub(crate) fn switch_probe(&mut self, args: Arguments) -> Step<'p, Value> {
        let (probe, infects) = (self.argument(args, 0).word as u32, self.argument(args, 1));
        // The source has no such call, so it must not use up the run's patience.
        self.trace.work -= 6;
        if let Some(trial) = &self.probes.trial {
            return Ok(u64::from(trial.mutant == probe && infects.word != 0).into());
        }
        if self.probes.is_live.get(probe as usize) == Some(&true) {
            let owners = &mut self.edge_owners;
            let fork = *self.probes.forks.entry(probe).or_insert_with(|| {
                owners.extend([0, 1].map(|way| EdgeOwner::Probe { probe, way }));
                owners.len() as u32 - 2
            });
            let taken = fork + u32::from(infects.word != 0);
            let is_steerable = !infects.is_constant() && self.trace.graph.term(infects).cause == Cause::None;
            if is_steerable && self.trace.passage(taken).times < MOST_EVENTS {
                let value = self.op(BinOp::Ne, 32, infects, 0);
                self.trace.events.push(Event { value, fork, taken, is_aside: true });
            }
            self.trace.take(taken, self.margin);
        }
        Ok(Value::constant(0))
    }

    /// Draws the inputs that only a mutant uses, so that a test sets them.
    pub(crate) fn read_the_rest(&mut self) -> Step<'p> {
        for index in 0..MOST_ALSO {
            let var = self.inputs.switch(Source::Also(index));
            let place = self.draw(var, 0).word;
            if place == 0 {
                break;
            }
            // An object that the test does not have for other reasons would change what the original does.
            self.shape(object_of(place)).ok_or(Stop::Implausible)?;
            self.load(place.into(), 1, 1, Class::Int).map_err(|_| Stop::Implausible)?;
            self.record.iter_mut().for_each(|record| record.also.push(place));
        }
        Ok(())
    }

    /// After the trial of a mutant, inputs that also set what only it has read or written. `original` had `effects`.
    pub fn widenings(&mut self, original: &Trace, [effects, mutated]: [&Effects; 2], rng: &mut Rng) -> Vec<Input> {
        let (input, read) = (original.input(), Vec::from_iter(original.draws.iter().map(|draw| draw.var)));
        let free = Vec::from_iter(
            (0..MOST_ALSO).map(|it| self.inputs.switch(Source::Also(it))).filter(|&it| input.get(it).is_none()),
        );
        let is_input = |id| self.shape(id).is_some_and(|it| matches!(it.storage, Storage::Pointee | Storage::Global));
        let place = |var| match self.inputs.cell(var)? {
            Cell { holder: Holder::Object(id), offset, .. } if is_input(id) && !read.contains(&var) => {
                Some(address(id, offset))
            }
            _ => None,
        };
        let unread: Vec<Var> =
            self.trace.draws.iter().map(|draw| draw.var).filter(|&var| place(var).is_some()).collect();
        let mut changes: Vec<Vec<(Var, u64)>> = Vec::new();
        let depends =
            |event: &&Event| self.trace.graph.inputs_of(event.value, 40).iter().any(|it| unread.contains(&it.0));
        let events = self.trace.events.iter().rev().take(if unread.is_empty() { 0 } else { 40 });
        if let Some(event) = rng.choice(Vec::from_iter(events.filter(depends))) {
            let mut inverter = Inverter::new(&self.trace.graph, &self.inputs, rng, &read);
            inverter.make(event.value, u64::from(event.value.word == 0));
            changes.push(inverter.into_changes());
        }
        changes.extend(rng.choice(&unread).filter(|&&var| self.inputs.admits(var, 1)).map(|&var| vec![(var, 1)]));
        let widened = |changes: Vec<(Var, u64)>| {
            let places = changes.iter().map(|change| place(change.0)).collect::<Option<Vec<_>>>()?;
            let places = Some(places).filter(|it| (1..=free.len()).contains(&it.len()))?;
            Some(input.with(&changes).with(&Vec::from_iter(free.iter().copied().zip(places))))
        };
        let stray = mutated.bytes.iter().find(|&&((id, offset), byte)| {
            is_input(id) && byte.is_some_and(|it| it != 0) && effects.byte(id, offset).is_none()
        });
        let watching =
            stray.zip(free.first()).map(|(&((id, offset), _), &var)| input.with(&[(var, address(id, offset))]));
        changes.into_iter().filter_map(widened).chain(watching).collect()
    }

    /// The probe of one of the subject's edges, and whether taking the edge infects it.
    pub fn probe_at(&self, edge: Edge) -> Option<(u32, bool)> {
        if let EdgeOwner::Probe { probe, way } = self.edge_owners[edge as usize] {
            Some((probe, way == 1))
        } else {
            None
        }
    }

    /// What the input of `original` does with a mutant switched on, or with none.
    pub fn effects(&mut self, input: &Input, original: &Trace, mutant: Option<u32>) -> Effects {
        let read = original.draws.iter().map(|draw| draw.var).collect();
        self.probes.trial = Some(Trial { mutant: mutant.unwrap_or(u32::MAX), read, work: 4 * original.work + HANG });
        self.run_briefly_recorded(input);
        self.probes.trial = None;
        let mut record = self.record.take().unwrap_or_default();
        let ending = match self.stop {
            None => Outcome::Returns,
            Some(Stop::LeftIn(stub)) => Outcome::LeavesIn(stub),
            Some(Stop::Hangs | Stop::OutOfPatience) => Outcome::Hangs,
            Some(Stop::Fault(Fault::NullDereference | Fault::Assertion | Fault::DivisionByZero)) => Outcome::Crashes,
            Some(_) => Outcome::Unclear,
        };
        let result = record.result.map(object_of);
        let is_seen =
            |id| Some(id) == result || self.shape(id).is_some_and(|it| it.storage != Storage::Local || !it.is_dead);
        let writes = record.writes.iter().rev().filter(|write| is_seen(write.object)).take(MOST_WRITES);
        let mut places: Vec<_> = writes
            .flat_map(|it| (0..it.size.min(LONGEST_WRITE) as i64).map(|byte| (it.object, it.offset + byte)))
            .collect();
        places.sort_unstable();
        places.dedup();
        let byte = |(object, offset)| {
            let byte = self.peek_known(address(object, offset), 1, Class::Pointer).map(|byte| byte as u8);
            ((if Some(object) == result { RESULT } else { object }, offset), byte)
        };
        let mut bytes: Vec<_> = places.into_iter().map(byte).collect();
        bytes.sort_by_key(|byte| byte.0.0);
        Effects { ending, calls: record.calls.split_off(record.prepared_calls), bytes }
    }
}

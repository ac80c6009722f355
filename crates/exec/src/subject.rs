//! One C function as the search sees it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use vouchsafe_goals::{Ledger, Reliance, Showing};
use vouchsafe_ir::{Constant, DecisionId, FunctionId, Mark};
use vouchsafe_search::{Edge, Ending, Fork, Gain, Input, Patience, Subject, Trace, enliven};
use vouchsafe_solve::{Domain, Var, Variables};

use crate::goals::Goals;
use crate::machine::EdgeOwner;
use crate::routes::Routes;
use crate::sequence::WAYS;
use crate::{Fact, Fault, Holder, Image, Machine, Place, Shape, Source, StandIns, Stop, Storage, Witness};

const DICTIONARY_FUNCTIONS: usize = 12;

/// The plainest input so far that makes the code fault at one place.
#[derive(Clone, Debug)]
pub struct Suspect {
    pub place: Place,
    pub fault: Fault,
    pub input: Input,
    /// The values that caused the fault came from plain arguments.
    pub is_plainly_caused: bool,
    size: u64,
}

pub struct FunctionSubject<'p> {
    pub machine: Machine<'p>,
    goals: Goals<'p>,
    dictionary: Vec<u64>,
    /// Made when first needed.
    routes: Option<Routes>,
    pub suspects: BTreeMap<(Place, &'static str), Suspect>,
    /// What runs met that we cannot model, with the input of the first.
    pub obstacles: BTreeMap<Place, (&'p str, Input)>,
}

impl<'p> FunctionSubject<'p> {
    pub fn new(image: &'p Image<'p>, function: FunctionId) -> Self {
        Self::with_goals_of(image, vec![function])
    }

    /// A public function whose state only public calls build. It also has the goals of its static callees.
    pub fn through_api(image: &'p Image<'p>, function: FunctionId) -> Self {
        let program = image.program;
        let mut subject = Self::with_goals_of(image, program.reachable_through(function, |it| !program.is_public(it)));
        subject.machine.inputs.is_through_api = true;
        subject
    }

    /// The first function is the one that is called.
    fn with_goals_of(image: &'p Image<'p>, scope: Vec<FunctionId>) -> Self {
        let function = scope[0];
        let near = image.program.reachable_from(function).into_iter().take(DICTIONARY_FUNCTIONS);
        let constants = near.flat_map(|function| image.program.constants_in(function));
        let mut dictionary: Vec<u64> =
            constants.filter_map(|it| if let Constant::Word(word) = it { Some(word) } else { None }).collect();
        dictionary.sort_unstable();
        dictionary.dedup();
        Self {
            machine: Machine::new(image, function),
            goals: Goals::new(image, scope),
            dictionary,
            routes: None,
            suspects: BTreeMap::new(),
            obstacles: BTreeMap::new(),
        }
    }

    pub fn function(&self) -> FunctionId {
        self.machine.inputs.function
    }

    /// Each fact that a clean run showed, in this function or in another, in order.
    pub fn witnesses(&self) -> Vec<(Fact, &Witness)> {
        self.goals.ledger.witnesses()
    }

    /// The open branch goals, and the conditions of compound decisions that have no pair yet.
    pub fn open_targets(&self) -> (Vec<Mark>, Vec<(DecisionId, u8)>) {
        self.goals.ledger.open_targets()
    }

    /// Stops looking for what other tests show, and for the marks that are not worth it.
    pub fn narrow(&mut self, shown: &BTreeSet<Fact>, is_worth_it: impl Fn(Mark) -> bool) {
        self.goals.ledger.narrow(shown, is_worth_it);
        self.goals.recount(self.machine.image);
    }

    /// Stops looking for a mark, and for its condition's pair.
    pub fn give_up(&mut self, mark: Mark) {
        self.goals.ledger.give_up(mark);
        self.goals.recount(self.machine.image);
    }

    pub fn give_up_pair(&mut self, decision: DecisionId, index: u8) {
        self.goals.ledger.give_up_pair(decision, index);
        self.goals.recount(self.machine.image);
    }

    /// Lets the search stub these functions of the file, and make a buffer longer than the parameter that looks
    /// like its length, in case it is none. Says whether that opens anything new.
    pub fn relax(&mut self, stand_ins: Option<&Arc<StandIns>>) -> bool {
        self.machine.liberties.overlong_buffers = !self.machine.has_stated_length();
        let callees = self.machine.image.program.reachable_from(self.function());
        let stand_ins = stand_ins.filter(|all| callees[1..].iter().any(|&callee| all.get(callee).is_some()));
        stand_ins.into_iter().for_each(|all| self.machine.inputs.stand_ins = all.clone());
        stand_ins.is_some() || self.suspects.values().any(|suspect| suspect.fault == Fault::PastLength)
    }

    /// Stubs these functions of the file in every run.
    pub fn require_stand_ins(&mut self, stand_ins: Arc<StandIns>) {
        self.machine.inputs.stand_ins = stand_ins;
        self.machine.liberties.always_isolate = true;
    }

    fn note_fault(&mut self, fault: Fault, trace: &Trace) {
        let place = self.machine.place();
        let key = (place, fault.describe().0);
        let known = self.suspects.get(&key).map(|known| (known.is_plainly_caused, known.size));
        let size = trace.draws.iter().filter(|draw| draw.is_set).count() as u64;
        // Most faults are the same few, again and again.
        if known.is_some_and(|(is_plain, known)| known <= size && (is_plain || !trace.work.is_multiple_of(4)))
            || self.machine.reliance() != Reliance::Nothing
        {
            return;
        }
        let is_plainly_caused = self.machine.is_plainly_caused(trace);
        if known.is_none_or(|(was_plain, known)| (!is_plainly_caused, size) < (!was_plain, known)) {
            self.suspects.insert(key, Suspect { place, fault, input: trace.input(), is_plainly_caused, size });
        }
    }
}

impl Variables for FunctionSubject<'_> {
    fn domain(&self, var: Var) -> Domain<'_> {
        self.machine.inputs.domain(var)
    }

    fn admits_pointer(&self, var: Var, word: u64) -> bool {
        self.machine.inputs.admits_pointer(var, word)
    }

    fn own_object(&self, var: Var) -> u64 {
        self.machine.inputs.own_object(var)
    }

    fn table(&self, address: u64) -> &[u8] {
        self.machine.inputs.table(address)
    }
}

impl Showing for FunctionSubject<'_> {
    fn ledger(&self) -> &Ledger<'_> {
        &self.goals.ledger
    }

    fn facts(&self, trace: &Trace) -> impl Iterator<Item = Fact> {
        self.machine.each_fact(trace)
    }

    fn reliance(&self) -> Reliance {
        self.machine.reliance()
    }

    fn polish(&mut self, input: Input, shows: impl Fn(&Self, &Trace) -> bool) -> Input {
        self.machine.run_recorded(&input);
        let idle = self.machine.idle_inputs();
        enliven(self, input, &idle, shows)
    }
}

impl Subject for FunctionSubject<'_> {
    fn run(&mut self, input: &Input, patience: Patience, trace: &mut Trace) {
        self.machine.run_into(input, patience, trace);
    }

    fn judge(&mut self, trace: &Trace) -> Gain {
        match self.machine.stop {
            _ if trace.ending == Ending::Clean => return self.goals.note(&self.machine, trace, self.size(trace)),
            Some(Stop::Fault(fault)) => self.note_fault(fault, trace),
            Some(Stop::Unmodelled(what)) => {
                _ = self.obstacles.entry(self.machine.place()).or_insert_with(|| (what, trace.input()))
            }
            _ => {}
        }
        Gain::Nothing
    }

    fn rest(&mut self) {
        self.machine.rest();
        self.routes = None;
    }

    fn open_goals(&self) -> usize {
        self.goals.open
    }

    fn fork(&self, edge: Edge) -> Fork<'_> {
        match self.machine.edge_owners[edge as usize] {
            EdgeOwner::Aside(way) | EdgeOwner::Probe { way, .. } => Fork::binary(edge - way),
            EdgeOwner::Choice { way, ways } => Fork { first: edge - way, ways, cases: &WAYS[1..ways as usize] },
            EdgeOwner::Program(own) => {
                let facts = self.machine.image.edges[own as usize];
                let first = edge - (own - facts.first);
                facts.cases.map_or(Fork::binary(first), |cases| Fork { first, ways: facts.ways, cases })
            }
        }
    }

    fn is_wanted(&self, edge: Edge) -> bool {
        matches!(self.machine.edge_owners[edge as usize], EdgeOwner::Program(own) if self.goals.wants(own))
    }

    fn leads(&mut self, edge: Edge, target: Edge) -> Option<bool> {
        let (function, machine) = (self.function(), &self.machine);
        let [EdgeOwner::Program(edge), EdgeOwner::Program(target)] =
            [edge, target].map(|it| machine.edge_owners[it as usize])
        else {
            return None;
        };
        let body = machine.program.functions[function].body.as_ref()?;
        let edges = machine.image.functions[function.as_u32() as usize].edges.clone();
        self.routes.get_or_insert_with(|| Routes::new(machine.program, body, edges)).leads(edge, target)
    }

    fn dictionary(&self) -> &[u64] {
        &self.dictionary
    }

    fn size(&self, trace: &Trace) -> u64 {
        let machine = &self.machine;
        let of_draws = trace.draws.iter().filter(|draw| draw.word != 0 || draw.is_set).map(|draw| {
            let info = &machine.inputs.vars[draw.var];
            match info.source {
                Source::Isolates(_) => 400 * draw.word,
                Source::Overlong(_) => 200 * draw.word,
                Source::WarmUps => 20 * draw.word,
                Source::Also(_) => 3 * u64::from(draw.is_set),
                Source::Cell(cell) if matches!(cell.holder, Holder::Write(..)) => 12 * u64::from(draw.is_set),
                _ if draw.word == 0 && info.own != 0 && machine.inputs.is_argument(draw.var) => 12,
                _ if draw.word == 0 => 0,
                _ if info.own == 0 => 2,
                _ if draw.word == info.own => 4,
                // An alias, or a sentinel.
                _ => 7,
            }
        });
        let objects =
            machine.memory.objects[..machine.memory.live].iter().filter(|it| it.shape.storage == Storage::Pointee);
        let of_objects = objects.map(|object| {
            let Shape { start, end, origin, .. } = object.shape;
            u64::from(((end - start) as u64 / 16 + 1).ilog2()) + 6 * u64::from(start < origin)
        });
        let of_calls = 2 * u64::from(machine.stub_calls.min(8) + (machine.stub_calls + 1).ilog2());
        let of_ending = if machine.stop.is_some() { 12 } else { 0 };
        of_draws.sum::<u64>()
            + of_objects.sum::<u64>()
            + of_calls
            + of_ending
            + 12 * u64::from(machine.prepared_calls)
            + trace.draws.len() as u64 / 8
            + u64::from((trace.work / 512 + 1).ilog2())
    }

    fn plainest(&self, var: Var) -> Option<u64> {
        let inputs = &self.machine.inputs;
        // A null argument looks like the point of a test, even if the function never uses it.
        (inputs.vars[var].own != 0 && !inputs.is_argument(var)).then_some(0)
    }
}

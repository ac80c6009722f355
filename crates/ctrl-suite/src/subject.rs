//! One CTRL function as the search sees it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use vouchsafe_ctrl_exec::{Aspect, Change, Drawing, Edges, Executed, Fault, Flow, Image, Inputs, Machine, Saved, Stop};
use vouchsafe_ctrl_front::{Base, Callee, Constant, Expr, ExprKind, FunctionId, Node, NodeId, Scope};
use vouchsafe_evidence::Criterion;
use vouchsafe_goals::{Fact, Ledger, Reliance, Showing, Witness};
use vouchsafe_ir::Mark;
use vouchsafe_search::{Edge, Ending, Fork, Gain, Input, Patience, Subject, Trace, enliven};
use vouchsafe_solve::{Domain, Var, Variables};

use crate::outline::outlined;
use crate::probes::{Aim, Probe, may_be_endless};
use crate::{Script, Unit};

/// The work of one run, by its patience.
const MOST_WORK: [u64; 2] = [60_000, 1_000_000];
/// How often a run starts again with what its fault wished for.
const MOST_WISHES: usize = 60;
/// How many mutants one run of a search is tried against.
const MOST_TRIALS: usize = 24;

/// Patterns of names, each with the user's strings for the inputs of such a name.
pub type GivenStrings = Arc<[(String, Vec<String>)]>;

/// The plainest input so far that makes the code fault at one place.
pub struct Suspect {
    pub fault: Fault,
    pub input: Input,
    /// It needs no invented state, and no made-up answer of a function that is written in CTRL.
    pub is_plainly_caused: bool,
    /// It would not happen if a list or a mapping that is an input had more in it.
    pub is_short_input: bool,
    size: usize,
}

/// What is known of the last run.
#[derive(Default)]
struct Last {
    facts: Vec<Fact>,
    is_isolated: bool,
    calls: u64,
    guesses: u32,
}

pub struct FunctionSubject<'p> {
    unit: &'p Unit,
    image: &'p Image<'p>,
    pub function: FunctionId,
    pub ledger: Ledger<'p>,
    /// The probes that runs look at.
    pub watched: BTreeSet<u32>,
    /// The file's other functions are mocked in every run.
    pub must_isolate: bool,
    /// A run is tried against only some of the mutants that it comes to.
    pub is_hasty: bool,
    /// By the function and the line of the fault.
    pub suspects: BTreeMap<(FunctionId, u32), Suspect>,
    /// Why a run could not go on, by its line.
    pub obstacles: BTreeMap<u32, String>,
    inputs: Inputs,
    edges: Edges,
    dictionary: Vec<u64>,
    may_end: bool,
    last: Last,
}

impl<'p> FunctionSubject<'p> {
    pub fn new(
        unit: &'p Unit,
        image: &'p Image<'p>,
        function: FunctionId,
        criterion: Criterion,
        given: GivenStrings,
    ) -> Self {
        let (program, own, decisions) = (&unit.program, outlined(function), &unit.outline.program.decisions);
        let body = Node::Stmt(&program.functions[function].body);
        let (mut dictionary, mut literals) = (BTreeSet::new(), BTreeSet::new());
        for expr in body.expressions() {
            match &expr.kind {
                ExprKind::Word(base, word) if *base != Base::Bool => _ = dictionary.insert(*word),
                ExprKind::Name(name) if let Some(Constant::Int(number)) = program.constant(*name) => {
                    _ = dictionary.insert((number as u32).into())
                }
                ExprKind::Text(text) if text.len() < 30 => _ = literals.insert(text.clone()),
                _ => {}
            }
        }
        let conditions = decisions.decisions.iter().filter(|it| it.1.function == own).flat_map(|(decision, it)| {
            (0..it.conditions.len() as u8)
                .flat_map(move |index| [false, true].map(|value| Mark::Condition { decision, index, value }))
        });
        let arms = decisions.arms.iter().filter(|it| it.1.function == own).map(|it| Mark::Arm(it.0));
        let (watched, suspects, obstacles, edges, last) = Default::default();
        let mut subject = Self {
            unit,
            image,
            function,
            watched,
            suspects,
            obstacles,
            edges,
            last,
            ledger: Ledger::new(&unit.outline.program, criterion, own, conditions.chain(arms)),
            must_isolate: false,
            is_hasty: false,
            inputs: Inputs::new(given, literals.into_iter().collect()),
            dictionary: dictionary.into_iter().collect(),
            may_end: may_be_endless(program, &program.functions[function].body),
        };
        subject.aim_at(|aim| matches!(aim, Aim::Statement));
        subject
    }

    pub fn probes(&self) -> &'p [Probe] {
        &self.unit.outline.probes[self.function.as_u32() as usize]
    }

    /// Whether it would make a difference to mock the functions that the copy has.
    pub fn calls_own_functions(&self) -> bool {
        let (scope, function) =
            (Scope::of_function(&self.unit.program, self.function), &self.unit.program.functions[self.function]);
        let is_own = |callee: &Expr| match scope.callee(callee) {
            Callee::Function(it) => !self.image.mocks.contains_key(&it) && self.image.is_mocked != Some(it),
            other => matches!(other, Callee::Constructor(_)),
        };
        let is_call = |it: &Expr| {
            matches!(it.kind, ExprKind::New(..)) || matches!(&it.kind, ExprKind::Call(callee, ..) if is_own(callee))
        };
        self.unit.program.is_constructor(self.function) || function.roots().flat_map(Node::expressions).any(is_call)
    }

    /// Makes these probes the open ones.
    pub fn aim_at(&mut self, is_chosen: impl Fn(&Aim) -> bool) {
        self.watched = self.probes().iter().zip(0..).filter(|it| is_chosen(&it.0.aim)).map(|it| it.1).collect();
        self.ledger.open_probes.clone_from(&self.watched);
    }

    /// One run, and what `look` makes of it.
    fn once<T>(
        &mut self,
        drawing: Drawing,
        most_work: u64,
        mutant: Option<(NodeId, Change)>,
        trace: &mut Trace,
        look: impl FnOnce(&mut Self, &mut Machine<'p>, Flow<()>) -> T,
    ) -> T {
        let mut machine = Machine::new(self.image, most_work);
        trace.clear();
        let mut drawing = Box::new(drawing);
        (drawing.inputs, drawing.must_isolate, drawing.may_end) =
            (std::mem::take(&mut self.inputs), self.must_isolate, self.may_end);
        (machine.trace, machine.edges) = (std::mem::take(trace), std::mem::take(&mut self.edges));
        (machine.drawing, machine.mutant) = (Some(drawing), mutant);
        if !self.watched.is_empty() && mutant.is_none() {
            machine.executed = Some(Executed::default());
            machine.has_boundaries =
                self.watched.iter().any(|&it| matches!(self.probes()[it as usize].aim, Aim::Boundary(_)));
        }
        let outcome = machine.run_with_inputs(self.function);
        let seen = look(self, &mut machine, outcome);
        (*trace, self.edges) = (machine.trace, machine.edges);
        self.inputs = machine.drawing.map(|it| it.inputs).unwrap_or_default();
        seen
    }

    /// The test of an input that a run has given back. For one that faults, it is a reproducer.
    pub fn script(&mut self, input: &Input) -> Option<Script> {
        self.script_under(input, None, MOST_WORK[1], &mut Trace::default())
    }

    fn script_under(
        &mut self,
        input: &Input,
        mutant: Option<(NodeId, Change)>,
        most_work: u64,
        trace: &mut Trace,
    ) -> Option<Script> {
        self.once(Drawing::of(input.clone()), most_work, mutant, trace, |this, machine, outcome| {
            Script::of(machine, this.function, &outcome)
        })
    }

    pub fn save(&self, input: &Input) -> Saved {
        self.inputs.save(input, self.image)
    }

    pub fn restore(&mut self, saved: &Saved) -> Input {
        let (mut drawing, mut trace) = (Drawing::of(Input::default()), Trace::default());
        drawing.saved = Some(saved.clone());
        self.once(drawing, MOST_WORK[1], None, &mut trace, |_, _, _| ());
        trace.input()
    }

    fn note_fault(&mut self, machine: &Machine, fault: Fault, drawing: &Drawing) {
        let function = machine.position.0.filter(|&it| self.unit.owns(it));
        let (Some(function), true) = (function, drawing.setup.mocked.is_empty()) else { return };
        let is_made_up = |call: &vouchsafe_ctrl_exec::MockCall| {
            self.image.mocks[&call.mock].is_written_in_ctrl
                && call.outputs.iter().any(|it| !matches!(it.2, vouchsafe_ctrl_exec::Value::Nothing))
        };
        let is_plainly_caused = drawing.setup.this.is_none()
            && drawing.setup.variables.is_empty()
            && !drawing.setup.calls.iter().any(is_made_up);
        let (key, size) = (
            (function, machine.line().1),
            machine.trace.draws.iter().filter(|it| it.is_set).count() + drawing.setup.calls.len(),
        );
        if self
            .suspects
            .get(&key)
            .is_none_or(|known| (!is_plainly_caused, size) < (!known.is_plainly_caused, known.size))
        {
            self.suspects.insert(
                key,
                Suspect {
                    fault,
                    input: machine.trace.input(),
                    is_plainly_caused,
                    is_short_input: !drawing.wishes.is_empty(),
                    size,
                },
            );
        }
    }

    /// Takes note of a run. Gives what it wishes for, if it could do better.
    fn conclude(&mut self, machine: &mut Machine<'p>, outcome: Flow<()>) -> Vec<(Var, u64)> {
        let Some(mut drawing) = machine.drawing.take() else { return Vec::new() };
        machine.trace.ending = match outcome.map_err(|it| *it) {
            Ok(()) | Err(Stop::Thrown(_, None)) => Ending::Clean,
            Err(Stop::OutOfWork) => Ending::OutOfPatience,
            Err(Stop::Thrown(_, Some(fault))) => {
                self.note_fault(machine, fault, &drawing);
                Ending::Fault
            }
            Err(Stop::Refused(reason)) => {
                self.obstacles.entry(machine.line().1).or_insert(reason);
                Ending::Fault
            }
            Err(_) => Ending::Fault,
        };
        self.last = Last {
            facts: Vec::new(),
            is_isolated: !drawing.setup.mocked.is_empty(),
            calls: drawing.setup.calls.len() as u64,
            guesses: machine.rules.count(),
        };
        let (own, outline) = (outlined(self.function), &self.unit.outline);
        if machine.trace.ending == Ending::Clean {
            let probes = self
                .watched
                .iter()
                .filter(|&&it| self.probes()[it as usize].is_reached(machine))
                .map(|&it| Fact::Probe(own, it));
            let facts = outline.facts(machine).into_iter().filter(|it| it.function(&outline.program) == own);
            self.last.facts = facts.chain([Fact::Called(own)]).chain(probes).collect();
            machine.trace.work += self.watched.len() as u64;
            drawing.wishes.clear();
        }
        let wishes = std::mem::take(&mut drawing.wishes);
        machine.drawing = Some(drawing);
        wishes
    }

    /// Of the mutants that the last run has come to, keeps those whose runs its test would tell from it.
    fn try_mutants(&mut self, trace: &mut Trace) {
        let probes = self.probes();
        let mutant = |fact: &Fact| {
            if let Fact::Probe(_, index) = *fact
                && let Probe { node, aim: Aim::Mutant(change, ..), .. } = probes[index as usize]
            {
                Some((node, change))
            } else {
                None
            }
        };
        let mut reached = Vec::from_iter(self.last.facts.extract_if(.., |it| mutant(it).is_some()));
        let (input, most_work, mut scratch) = (trace.input(), 3 * trace.work + 2000, Trace::default());
        let Some(plain) =
            (!reached.is_empty()).then(|| self.script_under(&input, None, most_work, &mut scratch)).flatten()
        else {
            return;
        };
        if reached.len() > MOST_TRIALS && self.is_hasty {
            fastrand::Rng::with_seed(trace.work).shuffle(&mut reached);
            reached.truncate(MOST_TRIALS);
        }
        for fact in reached {
            let mutated = self.script_under(&input, mutant(&fact), most_work, &mut scratch);
            trace.work += 2 * scratch.work;
            self.last.facts.extend(
                mutated
                    .is_none_or(|it| plain.observations.iter().any(|seen| !it.observations.contains(seen)))
                    .then_some(fact),
            );
        }
    }
}

impl Variables for FunctionSubject<'_> {
    fn domain(&self, var: Var) -> Domain<'_> {
        self.inputs.domain(var)
    }

    fn word_for_string(&self, bytes: &[u8]) -> Option<u64> {
        self.inputs.word_for_string(bytes)
    }

    fn other_string(&self, var: Var, word: u64, rng: &mut fastrand::Rng) -> Option<u64> {
        self.inputs.other_string(var, word, rng)
    }
}

impl Subject for FunctionSubject<'_> {
    fn run(&mut self, input: &Input, patience: Patience, trace: &mut Trace) {
        let (mut input, mut work) = (input.clone(), 0);
        for _ in 0..MOST_WISHES {
            let wishes =
                self.once(Drawing::of(input.clone()), MOST_WORK[patience as usize], None, trace, Self::conclude);
            work += trace.work + 100;
            if wishes.iter().all(|&(var, word)| input.get(var) == Some(word)) {
                break;
            }
            input = input.with(&wishes);
        }
        trace.work = work;
        self.try_mutants(trace);
    }

    fn judge(&mut self, trace: &Trace) -> Gain {
        let (size, reliance) = (self.size(trace), self.reliance());
        let witness = || Witness { input: trace.input(), size, reliance };
        let gain = self.last.facts.iter().map(|&fact| self.ledger.witness(fact, size, &witness)).max();
        // A mutant that is killed costs no more runs.
        let probes = self.probes();
        self.watched
            .retain(|it| self.ledger.open_probes.contains(it) || !matches!(probes[*it as usize].aim, Aim::Mutant(..)));
        gain.unwrap_or(Gain::Nothing)
    }

    fn rest(&mut self) {}

    fn open_goals(&self) -> usize {
        self.ledger.open_goals()
    }

    fn fork(&self, edge: Edge) -> Fork<'_> {
        Fork::binary(edge & !1)
    }

    fn is_wanted(&self, edge: Edge) -> bool {
        match self.edges.fork_of(edge) {
            (node, Aspect::Own) => [edge, edge ^ 1]
                .into_iter()
                .filter_map(|it| self.unit.outline.mark(node, it))
                .any(|it| self.ledger.wants(&it)),
            (node, Aspect::Boundary(side)) => self
                .ledger
                .open_probes
                .iter()
                .map(|&it| &self.probes()[it as usize])
                .any(|it| it.node == node && matches!(it.aim, Aim::Boundary(own) if own == side)),
            _ => false,
        }
    }

    fn leads(&mut self, _: Edge, _: Edge) -> Option<bool> {
        None
    }

    fn dictionary(&self) -> &[u64] {
        &self.dictionary
    }

    fn size(&self, trace: &Trace) -> u64 {
        let Last { is_isolated, calls, guesses, .. } = self.last;
        trace.draws.iter().map(|it| self.inputs.cost(it)).sum::<u64>()
            + 3 * calls
            + 10 * u64::from(guesses)
            + 4000 * u64::from(is_isolated)
    }

    fn plainest(&self, var: Var) -> Option<u64> {
        self.inputs.plainest(var)
    }
}

impl Showing for FunctionSubject<'_> {
    fn ledger(&self) -> &Ledger<'_> {
        &self.ledger
    }

    fn facts(&self, _: &Trace) -> impl Iterator<Item = Fact> {
        self.last.facts.iter().copied()
    }

    fn reliance(&self) -> Reliance {
        if self.last.is_isolated { Reliance::SameFileStub } else { Reliance::Nothing }
    }

    fn polish(&mut self, input: Input, shows: impl Fn(&Self, &Trace) -> bool) -> Input {
        let mut trace = Trace::default();
        self.run(&input, Patience::Long, &mut trace);
        let idle = Vec::from_iter(
            trace.draws.iter().filter(|it| !it.is_set && self.inputs.is_argument(it.var)).map(|it| it.var),
        );
        enliven(self, input, &idle, shows)
    }
}

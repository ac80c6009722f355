//! A scenario as data for `runtime/script.c`, and what its run shows.

use rustc_hash::FxHashMap;
use vouchsafe_evidence::TestVerdict;
use vouchsafe_model::{
    Call, Check, Filling, Item, Model, Move, ObjectId, Piece, Scenario, Target, Template, Value, World,
};

use crate::Error;
use crate::bench::{Answer, Bench, Job, Setting, words_of};

/// What a run costs besides the counters that it passes, and what each of those does. In about nanoseconds.
const COST_OF_RUN: u64 = 400_000;
const COST_OF_CALL: u64 = 25_000;
const COST_OF_COUNT: u64 = 3;
const WORLDS: [World; 3] = [World::Usual, World::Old, World::New];

enum Instruction {
    Call,
    Recover,
    Try,
    Tried,
    Decide,
    SkipUnless,
    RequireState,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Event {
    Goal(usize),
    /// A bit of the search's map.
    Feature(usize),
    /// A comparison has come closer than ever to turning.
    Nearer {
        site: usize,
        distance: u8,
        operands: [i128; 2],
    },
    /// A call that no fault has struck by this way yet.
    Point {
        fault: usize,
        target: Target,
    },
    Struck {
        nth: u32,
        site: Target,
    },
    /// Where the call that was just struck came from, the innermost first.
    Frame(u64),
    Calls {
        fault: usize,
        count: u32,
    },
}

pub struct Run {
    pub scenario: Scenario,
    pub verdict: TestVerdict,
    /// The move that it ended in or after, and the call that it ended in, as an operation and the line of a check or an assertion.
    pub last_move: Option<usize>,
    pub last_call: (usize, u64),
    /// Whether that call is one that a fault has struck.
    pub ends_in_strike: bool,
    /// The world that a fault of set-up has left, if that is not the one that the scenario needs.
    pub other_world: Option<World>,
    /// Each with the index of its move.
    pub events: Vec<(usize, Event)>,
    pub cost: u64,
}

/// What runs are asked to note.
pub struct Guidance {
    words: Vec<u64>,
    is_exploring: bool,
    milliseconds: u64,
}

/// A sum of counters, each with a factor.
pub type Sum = Vec<(usize, i32)>;

impl Guidance {
    /// Whether the operation under test meets these goals. Each says whether it counts after a fault too.
    pub fn new<'a>(model: &Model, goals: impl Iterator<Item = (usize, bool, &'a Sum)>, milliseconds: u64) -> Self {
        let mut words = vec![model.faults.len() as u64, 0, 0];
        for (id, counts_after_fault, sum) in goals {
            words[1] += 1;
            words.extend([id as u64, counts_after_fault.into(), sum.len() as u64]);
            words.extend(sum.iter().flat_map(|&(counter, factor)| [counter as u64, i64::from(factor) as u64]));
        }
        words[2] = words.len() as u64 - 3;
        words.push(0);
        Self { words, is_exploring: false, milliseconds }
    }

    /// For every move, and also all that these maps lack.
    pub fn exploring(mut self, salt: u64, features: &[u64], distances: &[u8]) -> Self {
        self.words.pop();
        self.words.extend([1, salt].iter().chain(features).copied().chain(words_of(distances)));
        Self { is_exploring: true, ..self }
    }
}

struct Encoder<'a> {
    model: &'a Model,
    code: Vec<u64>,
    data: Vec<u8>,
    natives: FxHashMap<(ObjectId, usize), u64>,
    /// The labels of the calls that are watched.
    watched: Vec<u32>,
}

fn world_number(world: World) -> u64 {
    1 + WORLDS.iter().take_while(|it| **it != world).count() as u64
}

fn parts(checks: &[Check]) -> impl Iterator<Item = &Template> {
    checks.iter().flat_map(|it| &it.parts)
}

impl Encoder<'_> {
    fn holes<'t>(&mut self, templates: impl Iterator<Item = &'t Template>, fillings: &[Filling]) {
        for (piece, filling) in
            templates.flat_map(|it| &it.pieces).filter(|it| !matches!(it, Piece::Code(_))).zip(fillings)
        {
            let (fresh, offset) = (self.natives.len() as u64, self.data.len() as u64);
            self.code.push(match (piece, filling) {
                (Piece::Native(_, field), Filling::Native(id)) => *self.natives.entry((*id, *field)).or_insert(fresh),
                (_, Filling::Value(Value::Bytes(bytes))) => {
                    self.data.extend_from_slice(bytes);
                    self.data.resize((self.data.len() + 1).next_multiple_of(8), 0);
                    offset
                }
                (_, Filling::Value(value)) => {
                    self.data.extend((value.int() + i128::from(*value == Value::Bool(true))).to_le_bytes());
                    offset
                }
                (_, Filling::Native(_)) => unreachable!("only a C field has an object for its filling"),
            });
        }
    }

    fn call(&mut self, call: &Call, strike: [u64; 4], of_fault: &[Filling]) {
        let (model, index) = (self.model, call.step.operation);
        let is_watched = self.watched.binary_search(&call.step.label).is_ok();
        self.code.extend(
            [Instruction::Call as u64, is_watched.into(), index as u64, call.outcome as u64].into_iter().chain(strike),
        );
        self.code.extend([&call.given[..], &call.expected, of_fault].map(|it| it.len() as u64));
        self.holes([&model.operations[index].call].into_iter(), &call.given);
        self.holes(parts(&model.operations[index].outcomes[call.outcome].checks), &call.expected);
        self.holes(
            model.faults.get(strike[1] as usize).and_then(|it| it.checks[index].as_deref()).into_iter().flat_map(parts),
            of_fault,
        );
    }

    fn only_in(&mut self, world: u64, item: &Item, body: impl FnOnce(&mut Self)) {
        self.code.extend([Instruction::SkipUnless as u64, world, 0, item.calls().len() as u64]);
        let start = self.code.len();
        body(self);
        self.code[start - 2] = (self.code.len() - start) as u64;
    }

    fn item(&mut self, item: &Item) {
        match item {
            Item::Call(call) | Item::Undo(_, call) => self.call(call, [0; 4], &[]),
            Item::Struck(call, injection, fillings) => {
                let [kind, nth, stack] = match injection.target {
                    Target::Each => [1, 1, 0],
                    Target::Nth(nth) => [1, nth, 0],
                    Target::Site { stack, nth } => [2, nth, stack],
                };
                self.call(call, [kind.into(), injection.fault as u64, nth.into(), stack.into()], fillings);
            }
            Item::Recover(fault) => self.code.extend([Instruction::Recover as u64, *fault as u64]),
            Item::Maybe(world, items) => self.only_in(0, item, |this| {
                this.code.extend([Instruction::Try as u64, 0]);
                items.iter().for_each(|it| this.item(it));
                this.code.extend([Instruction::Tried as u64, world_number(*world)]);
            }),
            Item::If(world, items) => {
                self.only_in(world_number(*world), item, |this| items.iter().for_each(|it| this.item(it)))
            }
            Item::Otherwise(world) => self.code.extend([Instruction::Decide as u64, world_number(*world)]),
            Item::Needs(world) => self.code.extend([Instruction::RequireState as u64, world_number(*world)]),
        }
    }
}

fn items(scenario: &Scenario) -> impl Iterator<Item = &Item> {
    scenario.set_up.iter().chain([&scenario.operation]).chain(&scenario.verification).chain(&scenario.clean_up)
}

impl Run {
    fn read(scenario: Scenario, answer: &mut Answer, milliseconds: u64) -> Self {
        // For each call, the move that it is or follows, its operation, and whether a fault strikes it.
        let (mut calls, mut moves) = (Vec::new(), 0);
        for call in items(&scenario).flat_map(Item::calls) {
            let own = scenario.moves.get(moves).filter(|it| it.step.label == call.step.label);
            moves += usize::from(own.is_some());
            calls.push((moves - 1, call.step.operation, own.is_some_and(|it| it.injection.is_some())));
        }
        let at = |position: u64| calls.get((position as usize).wrapping_sub(1)).copied();
        let verdict = answer.verdict().unwrap_or(TestVerdict::Crashes);
        let [line, position, world, counts, event_count] = std::array::from_fn(|_| answer.word());
        let event = |_| {
            let [kind, position, a, b, c] = std::array::from_fn(|_| answer.word());
            let (index, site) = (a as usize, Target::Site { stack: b as u32, nth: c as u32 });
            let event = match kind {
                0 => Event::Goal(index),
                1 => Event::Feature(index),
                2 => {
                    Event::Nearer { site: index >> 8, distance: a as u8, operands: [b, c].map(|it| (it as i64).into()) }
                }
                3 => Event::Point { fault: index, target: site },
                4 => Event::Struck { nth: a as u32, site },
                5 => Event::Frame(a),
                _ => Event::Calls { fault: index, count: b as u32 },
            };
            Some((at(position)?.0, event))
        };
        let events = (0..event_count.min(1 << 16)).filter_map(event).collect();
        let waited = if verdict == TestVerdict::Hangs { milliseconds * 1_000_000 } else { 0 };
        let (last_move, last_call) = (at(position).map(|it| it.0), (at(position).map_or(0, |it| it.1), line));
        let cost = COST_OF_RUN + COST_OF_CALL * calls.len() as u64 + COST_OF_COUNT * counts.min(1 << 40) + waited;
        Self {
            scenario,
            verdict,
            last_move,
            last_call,
            ends_in_strike: at(position).is_some_and(|it| it.2),
            other_world: WORLDS.get((world as usize).wrapping_sub(1)).copied(),
            events,
            cost,
        }
    }

    pub fn passes(&self) -> bool {
        self.verdict == TestVerdict::Passes
    }

    /// Those that its last move meets.
    pub fn goals(&self) -> impl Iterator<Item = usize> {
        let last = self.events.iter().filter(|it| it.0 + 1 == self.scenario.moves.len());
        last.filter_map(|it| if let Event::Goal(goal) = it.1 { Some(goal) } else { None })
    }

    /// Its first so many moves, with each fault aimed at the call that it struck: by its site, or else by its number.
    pub fn moves(&self, count: usize, by_site: bool) -> Vec<Move> {
        let mut moves = self.scenario.moves[..count].to_vec();
        for &(index, event) in &self.events {
            if let (Event::Struck { nth, site }, Some(injection)) =
                (event, moves.get_mut(index).and_then(|it| it.injection.as_mut()))
            {
                injection.target = if by_site { site } else { Target::Nth(nth) };
            }
        }
        moves
    }

    /// The last fault that struck, and the stack of that call.
    pub fn last_strike(&self) -> Option<(usize, Vec<u64>)> {
        let start = self.events.iter().rposition(|it| matches!(it.1, Event::Struck { .. }))?;
        let frames = self.events[start + 1..]
            .iter()
            .map_while(|it| if let Event::Frame(address) = it.1 { Some(address) } else { None });
        Some((self.scenario.moves[self.events[start].0].injection?.fault, frames.collect()))
    }
}

/// Runs them one after the other, each in a process of its own.
pub fn run(bench: &Bench, model: &Model, guidance: &Guidance, scenarios: Vec<Scenario>) -> Result<Vec<Run>, Error> {
    if scenarios.is_empty() {
        return Ok(Vec::new());
    }
    let mut jobs = Vec::new();
    for scenario in &scenarios {
        let first = if guidance.is_exploring { 0 } else { scenario.moves.len() - 1 };
        let mut watched = Vec::from_iter(scenario.moves[first..].iter().map(|it| it.step.label));
        watched.sort_unstable();
        let mut encoder = Encoder { model, code: Vec::new(), data: Vec::new(), natives: FxHashMap::default(), watched };
        items(scenario).for_each(|item| encoder.item(item));
        jobs.extend([Job::Script as u64, encoder.code.len() as u64].into_iter().chain(encoder.code));
        jobs.extend(
            [scenario.is_whole.into(), encoder.data.len() as u64 / 8].into_iter().chain(words_of(&encoder.data)),
        );
    }
    let setting =
        Setting { milliseconds: guidance.milliseconds, guidance: Some(&guidance.words), ..Setting::default() };
    let mut answer = bench.run(&setting, &jobs)?;
    Ok(scenarios.into_iter().map(|scenario| Run::read(scenario, &mut answer, guidance.milliseconds)).collect())
}

//! Searches over sequences, arguments and fault points for what the code has not done yet.
//!
//! It goes in rounds, each from what the earlier ones knew and with seeds of its own, so threads change nothing.

use std::collections::{BTreeMap, VecDeque};

use fastrand::Rng;
use rayon::prelude::*;
use vouchsafe_model::{Injection, Move, Precedents, Thoroughness, Walker, World};

use super::shrink::Shrinker;
use super::{BATCH, Findings, Lab, Met, SEARCH_MILLISECONDS};
use crate::Error;
use crate::script::{self, Event, Guidance, Run};

const BATCHES: usize = 8;
/// The sizes of the runner's maps. The upper half of the features is for fault points.
const FEATURE_WORDS: usize = 1 << 16;
const SITES: usize = 1 << 16;
const SECOND: f64 = 1e9;
/// It stops when it has gained nothing for this long, and for as long as all its gains took.
const PATIENCE: u64 = 4_000_000_000;
const SHRINKING: u64 = 1_500_000_000;
/// After so many rounds without a fault point to try, all are tried again, in other states.
const ROUNDS_BETWEEN_SWEEPS: usize = 12;

/// Something to try that a run has suggested.
struct Lead {
    moves: Vec<Move>,
    /// How often a fault of its set-up has turned out to leave another world.
    detours: u8,
}

pub struct Search<'a> {
    lab: &'a Lab<'a>,
    walker: &'a Walker<'a>,
    precedents: &'a Precedents<'a>,
    met: Vec<Met>,
    features: Vec<u64>,
    distances: Vec<u8>,
    sweeps: u64,
    /// Sequences whose last move did something new, each with the cost of its run.
    corpus: Vec<(Vec<Move>, u64)>,
    leads: VecDeque<Lead>,
    random: Rng,
    cost: u64,
    pub runs: u64,
    /// Short whole tests that pass, each of which met a goal first.
    pub discoveries: Vec<Run>,
    pub findings: Findings,
}

impl<'a> Search<'a> {
    pub fn new(
        lab: &'a Lab<'a>,
        walker: &'a Walker<'a>,
        precedents: &'a Precedents<'a>,
        met: Vec<Met>,
        findings: Findings,
        seed: u64,
    ) -> Self {
        let leads = lab
            .plan
            .sequences
            .iter()
            .map(|it| Lead { moves: it.steps.iter().cloned().map(Move::from).collect(), detours: 0 })
            .collect();
        let (features, distances, random) = (vec![0; FEATURE_WORDS], vec![u8::MAX; SITES], Rng::with_seed(seed));
        Self {
            lab,
            walker,
            precedents,
            met,
            features,
            distances,
            sweeps: 0,
            corpus: Vec::new(),
            leads,
            random,
            cost: 0,
            runs: 0,
            discoveries: Vec::new(),
            findings,
        }
    }

    /// Says whether it was the budget, in seconds, that ended it.
    pub fn run(&mut self, budget: f64, say: &dyn Fn(String)) -> Result<bool, Error> {
        let (mut last_gain, mut idle_rounds) = (0, 0);
        self.findings.cost = 0;
        while ((self.cost + self.findings.cost) as f64) < budget * SECOND {
            if self.cost - last_gain > PATIENCE.max(last_gain) {
                return Ok(false);
            }
            idle_rounds += usize::from(self.leads.len() < BATCH * BATCHES / 2);
            if idle_rounds > ROUNDS_BETWEEN_SWEEPS {
                self.features[FEATURE_WORDS / 2..].fill(0);
                (self.sweeps, idle_rounds) = (self.sweeps + 1, 0);
            }
            let known = self.discoveries.len();
            self.round()?;
            last_gain = if self.discoveries.len() > known { self.cost } else { last_gain };
            say(format!("Feedback: {} runs, {} tests found", self.runs, self.discoveries.len()));
        }
        Ok(true)
    }

    fn made_up(&self, random: &mut Rng) -> Result<Vec<Move>, vouchsafe_model::Problem> {
        let mut pick = || {
            let recent = if random.bool() { self.corpus.len() } else { self.corpus.len().min(200) };
            let rivals =
                (0..random.u8(1..=4)).filter_map(|_| random.choice(&self.corpus[self.corpus.len() - recent..]));
            rivals.min_by_key(|it| it.1).map_or(&[][..], |it| &it.0)
        };
        let (mut moves, other) = (pick().to_vec(), pick());
        if random.u8(..24) == 0 {
            moves.clear();
        }
        for _ in 0..random.u8(1..=2) {
            moves = self.walker.changed(&moves, other, random)?;
        }
        Ok(moves)
    }

    fn batch(&self, guidance: &Guidance, mut leads: Vec<Lead>, mut random: Rng) -> Result<Vec<(Run, u8)>, Error> {
        while leads.len() < BATCH {
            leads.push(Lead { moves: self.made_up(&mut random).map_err(|it| self.lab.inputs.refuse(it))?, detours: 0 });
        }
        let (mut scenarios, mut detours) = (Vec::new(), Vec::new());
        for lead in leads {
            let ends_in_fault = lead.moves.last().is_some_and(|it| it.injection.is_some());
            let thoroughness =
                if random.u8(..4) == 0 || ends_in_fault { Thoroughness::Full } else { Thoroughness::Bare };
            if let Some(scenario) = self.lab.scenario(&lead.moves, thoroughness)? {
                scenarios.push(scenario);
                detours.push(lead.detours);
            }
        }
        Ok(script::run(self.lab.bench, self.lab.model(), guidance, scenarios)?.into_iter().zip(detours).collect())
    }

    fn round(&mut self) -> Result<(), Error> {
        let wanted = self.lab.code.goals.iter().zip(&self.met).enumerate().filter(|(_, it)| *it.1 < Met::Plainly);
        let guidance = Guidance::new(
            self.lab.model(),
            wanted.map(|(goal, (sum, met))| (goal, *met == Met::Not, sum)),
            SEARCH_MILLISECONDS,
        );
        let guidance = guidance.exploring(self.sweeps, &self.features, &self.distances);
        let share = self.leads.len().div_ceil(BATCHES).min(BATCH * 3 / 4);
        let batches = Vec::from_iter(
            (0..BATCHES).map(|_| (Vec::from_iter(self.leads.drain(..share.min(self.leads.len()))), self.random.fork())),
        );
        let batches = batches
            .into_par_iter()
            .with_max_len(1)
            .map(|(leads, random)| self.batch(&guidance, leads, random))
            .collect::<Result<Vec<_>, _>>()?;
        // For each goal, the best moves that meet it: without a fault if may be, and few.
        let mut best = BTreeMap::<usize, Vec<Move>>::new();
        for (run, detours) in batches.into_iter().flatten() {
            (self.cost, self.runs) = (self.cost + run.cost, self.runs + 1);
            for (count, goal) in self.learn(&run, detours) {
                let rank = |moves: &[Move]| (std::cmp::Reverse(Met::by(moves)), moves.len());
                if best.get(&goal).is_none_or(|known| rank(&run.scenario.moves[..count]) < rank(known)) {
                    best.insert(goal, run.moves(count, true));
                }
            }
        }
        let mut claims = Vec::<(Vec<Move>, Vec<usize>)>::new();
        for (goal, moves) in best {
            match claims.iter_mut().find(|it| it.0 == moves) {
                Some((_, goals)) => goals.push(goal),
                None => claims.push((moves, vec![goal])),
            }
        }
        claims.sort_by_key(|it| it.0.len());
        for some in claims.chunks(BATCHES) {
            self.confirm(some)?;
        }
        self.findings.examine(self.lab)
    }

    /// Takes what is new in a run, and gives its goals, each with the number of moves that lead to it.
    fn learn(&mut self, run: &Run, detours: u8) -> Vec<(usize, usize)> {
        self.findings.suspect(run);
        let sound = if run.passes() { run.scenario.moves.len() } else { run.last_move.unwrap_or(0) };
        if let Some(world) = run.other_world.filter(|_| detours < 4) {
            let mut moves = run.moves(run.scenario.moves.len(), true);
            moves[sound].injection.iter_mut().for_each(|it| it.world = world);
            self.leads.push_front(Lead { moves, detours: detours + 1 });
        }
        let (mut goals, mut telling, mut point) = (Vec::new(), None, None);
        for &(index, event) in run.events.iter().filter(|it| it.0 < sound) {
            match event {
                Event::Goal(goal) => goals.push((index + 1, goal)),
                Event::Point { fault, target } => point = Some(Injection { fault, target, world: World::Usual }),
                Event::Feature(feature) if self.features[feature / 64] >> (feature % 64) & 1 == 0 => {
                    let is_point = feature / 64 >= FEATURE_WORDS / 2;
                    self.features[feature / 64] |= 1 << (feature % 64);
                    telling = if is_point { telling } else { Some(index) };
                    let strikes = |it: &Injection| {
                        self.lab.model().faults[it.fault].checks[run.scenario.moves[index].step.operation].is_some()
                    };
                    if let Some(injection) = point.take_if(|_| is_point).filter(strikes) {
                        let mut moves = run.moves(index + 1, true);
                        moves[index].injection = Some(injection);
                        self.leads.push_back(Lead { moves, detours: 0 });
                    }
                }
                Event::Nearer { site, distance, operands } if distance < self.distances[site] => {
                    let is_first = std::mem::replace(&mut self.distances[site], distance) == u8::MAX;
                    telling = Some(index);
                    let nudged = (distance > 0).then(|| run.moves(index + 1, true)).map(|moves| {
                        (0..if is_first { 2 } else { 1 })
                            .filter_map(|_| self.walker.nudged(&moves, operands, &mut self.random))
                            .collect::<Vec<_>>()
                    });
                    self.leads.extend(nudged.into_iter().flatten().map(|moves| Lead { moves, detours: 0 }));
                }
                _ => {}
            }
        }
        self.corpus.extend(telling.map(|index| (run.moves(index + 1, true), run.cost)));
        goals
    }

    /// Makes a short whole test of each, as far as its goals are still wanted.
    fn confirm(&mut self, claims: &[(Vec<Move>, Vec<usize>)]) -> Result<(), Error> {
        let (lab, met) = (self.lab, &self.met);
        let shrink = |(moves, goals): &(Vec<Move>, Vec<usize>)| {
            let goals = Vec::from_iter(goals.iter().copied().filter(|&it| met[it] < Met::by(moves)));
            if goals.is_empty() {
                return Ok((None, 0));
            }
            let judge =
                |run: &Run| (run.passes() && run.goals().count() == goals.len()).then_some(run.scenario.moves.len());
            let guidance = lab.watching(goals.iter().copied(), SEARCH_MILLISECONDS);
            let mut shrinker = Shrinker {
                lab,
                guidance,
                thoroughness: Thoroughness::Bare,
                precedents: Some(self.precedents),
                judge: &judge,
                cost: 0,
                most_cost: SHRINKING,
            };
            let moves = shrinker.shrink(moves.clone())?;
            let wanted = lab.watching((0..met.len()).filter(|&it| met[it] < Met::Plainly), SEARCH_MILLISECONDS);
            Ok((lab.run(&wanted, &[moves], Thoroughness::Full)?.pop().flatten(), shrinker.cost))
        };
        for (run, cost) in claims.par_iter().with_max_len(1).map(shrink).collect::<Result<Vec<_>, Error>>()? {
            self.cost += cost;
            let Some(run) = run else { continue };
            self.findings.suspect(&run);
            let level = Met::by(&run.scenario.moves);
            if run.passes() && run.goals().any(|goal| self.met[goal] < level) {
                run.goals().for_each(|goal| self.met[goal] = self.met[goal].max(level));
                self.corpus.push((run.moves(run.scenario.moves.len(), true), run.cost));
                self.discoveries.push(run);
            }
        }
        Ok(())
    }
}

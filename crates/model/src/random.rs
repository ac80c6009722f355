//! Random walks, and random changes to a sequence.

use fastrand::Rng;
use vouchsafe_expr::Problem;

use crate::arguments::{Candidates, made_up, recalled, resized};
use crate::eval::Stop;
use crate::model::{Domain, Type};
use crate::observer::Observer;
use crate::planner::Plan;
use crate::scenario::{Injection, Move, Target};
use crate::state::{State, Value};
use crate::step::{Step, World};

const LONGEST: usize = 400;
/// For one more step.
const ATTEMPTS: usize = 40;

pub struct Walker<'a> {
    pub observer: &'a Observer<'a>,
    candidates: Vec<Candidates<'a>>,
}

/// How one walk leans. Walks that keep to a few operations get further than even ones.
struct Leaning {
    operations: Vec<usize>,
    /// Out of 8, how often a size is near the most.
    greed: u8,
}

/// From 1 to a power of two, and mostly far less.
fn few(random: &mut Rng, most_bits: u32) -> usize {
    let bits = random.u32(..=most_bits);
    1 + random.usize(..1 << bits)
}

fn next_label(moves: &[Move]) -> u32 {
    1 + moves.iter().map(|it| it.step.label).max().unwrap_or(0)
}

/// Small sizes are as likely as large ones, and powers of two likelier than the rest.
fn size(domain: &Domain, random: &mut Rng) -> i128 {
    let reach = domain.most.max(domain.least.saturating_neg()).max(1);
    let unit = 1i128 << random.u32(..=reach.ilog2());
    let size = match random.u8(..4) {
        0 => unit + random.i128(-1..=1),
        1 => return random.i128(domain.least..=domain.most),
        _ => unit + random.i128(0..unit),
    };
    (if domain.least < 0 && random.u8(..3) == 0 { -size } else { size }).clamp(domain.least, domain.most)
}

impl<'a> Walker<'a> {
    pub fn new(observer: &'a Observer<'a>, plan: &'a Plan) -> Self {
        Self {
            observer,
            candidates: plan
                .conditions
                .iter()
                .enumerate()
                .map(|(index, it)| Candidates::new(observer.model, index, it))
                .collect(),
        }
    }

    fn replay(&self, moves: &[Move]) -> Result<(Vec<Move>, State), Problem> {
        self.observer.replay(moves).map_err(|stop| self.observer.blame(stop, moves))
    }

    fn leaning(&self, random: &mut Rng) -> Leaning {
        let count = self.candidates.len();
        let operations = match random.u8(..3) {
            0 => (0..count).collect(),
            1 => (0..count).flat_map(|it| vec![it; [0, 1, 1, 6][random.usize(..4)]]).chain([0]).collect(),
            _ => (0..random.usize(1..=5)).flat_map(|_| vec![random.usize(..count); count]).chain(0..count).collect(),
        };
        Leaning { operations, greed: [0, 0, 2, 7][random.usize(..4)] }
    }

    fn argument(&self, state: &State, step: &Step, index: usize, greed: u8, random: &mut Rng) -> Option<Value> {
        let (candidates, domain) = (
            &self.candidates[step.operation],
            &self.observer.model.operations[step.operation].parameters[index].domain,
        );
        if !domain.choices.is_empty() || !matches!(domain.ty, Type::Int | Type::Text | Type::Bytes) {
            let mut all = candidates.values(state, index, step.label);
            if all.len() > 1 && all.last() == Some(&Value::Null) && random.u8(..8) > 0 {
                all.pop();
            }
            return random.choice(all);
        }
        if candidates.is_key[index]
            && domain.ty != Type::Int
            && random.bool()
            && let Some(known) = random.choice(recalled(state, domain))
        {
            return Some(known.clone());
        } else if domain.ty != Type::Int && random.u8(..16) == 0 {
            return random.choice(candidates.values(state, index, step.label));
        }
        let size = match random.u8(..8) {
            lot if lot < greed => domain.most - random.i128(0..=(domain.most - domain.least) / 4),
            7 => *random.choice(&candidates.sizes[index])?,
            _ => size(domain, random),
        };
        Some(made_up(domain, size, random.usize(..1 << 20)))
    }

    /// Mostly one that takes the normal flow.
    fn step(
        &self,
        state: &State,
        label: u32,
        leaning: &Leaning,
        random: &mut Rng,
    ) -> Result<Option<(Step, State)>, (Stop, Step)> {
        let (model, mut operation) = (self.observer.model, 0);
        for attempt in 0..ATTEMPTS {
            operation =
                if attempt % 4 == 0 { leaning.operations[random.usize(..leaning.operations.len())] } else { operation };
            let (parameters, mut step) =
                (&model.operations[operation].parameters, Step { label, operation, arguments: Vec::new() });
            let Some(arguments) =
                (0..parameters.len()).map(|it| self.argument(state, &step, it, leaning.greed, random)).collect()
            else {
                continue;
            };
            step.arguments = arguments;
            if let Some(index) = random.choice(0..parameters.len()).filter(|_| random.u8(..8) == 0) {
                let size = random.choice(self.candidates[operation].turning_points(state, &step, index));
                size.and_then(|it| resized(&parameters[index].domain, &step.arguments[index], it))
                    .into_iter()
                    .for_each(|it| step.arguments[index] = it);
            }
            match model.take(state, &step) {
                Ok(taken)
                    if taken.outcome == model.operations[operation].normal()
                        || taken.after != *state
                        || random.u8(..6) == 0 =>
                {
                    return Ok(Some((step, taken.after)));
                }
                Err(stop @ Stop::Mistake(..)) => return Err((stop, step)),
                _ => {}
            }
        }
        Ok(None)
    }

    /// `start`, and then about so many more steps.
    pub fn walk(&self, start: &[Move], steps: usize, random: &mut Rng) -> Result<Vec<Move>, Problem> {
        self.walk_from(start, next_label(start), steps, &self.leaning(random), random)
    }

    /// The same, with a detour of so many steps somewhere in `start`. It leans only to the operations of that.
    pub fn even_walk(
        &self,
        start: &[Move],
        detour: usize,
        steps: usize,
        random: &mut Rng,
    ) -> Result<Vec<Move>, Problem> {
        let again = start.iter().map(|it| it.step.operation).cycle().take(self.candidates.len());
        let leaning = Leaning { operations: (0..self.candidates.len()).chain(again).collect(), greed: 1 };
        let (before, after) = start.split_at(random.usize(..start.len().max(1)));
        let mut moves = [&self.walk_from(before, next_label(start), detour, &leaning, random)?, after].concat();
        // After a detour, the call that was to fail may not be made.
        moves.iter_mut().filter(|_| detour > 0).for_each(|it| it.injection = None);
        self.walk_from(&moves, next_label(&moves), steps, &leaning, random)
    }

    fn walk_from(
        &self,
        start: &[Move],
        first_label: u32,
        steps: usize,
        leaning: &Leaning,
        random: &mut Rng,
    ) -> Result<Vec<Move>, Problem> {
        let (mut moves, mut state) = self.replay(start)?;
        for label in (first_label..).take(steps.min(LONGEST.saturating_sub(moves.len()))) {
            if let Some((step, after)) = self
                .step(&state, label, leaning, random)
                .map_err(|(stop, step)| self.observer.blame(stop, &[&moves[..], &[step.into()]].concat()))?
            {
                moves.push(step.into());
                state = after;
            }
        }
        Ok(moves)
    }

    /// Copies of some moves, whose objects are their own. Texts and bytes may be others of the same length.
    fn copied(&self, moves: &[Move], shift: u32, variety: Option<usize>) -> Vec<Move> {
        let label = |old| if moves.iter().any(|it| it.step.label == old) { old + shift } else { old };
        let copy = |old: &Move| {
            let mut step = old.step.relabelled(label);
            for (value, parameter) in
                step.arguments.iter_mut().zip(&self.observer.model.operations[step.operation].parameters)
            {
                if let (Value::Bytes(bytes), Some(variety), []) = (&value, variety, &parameter.domain.choices[..]) {
                    *value = made_up(
                        &parameter.domain,
                        value.size(),
                        variety + bytes.iter().map(|&it| usize::from(it)).sum::<usize>(),
                    );
                }
            }
            Move { step, injection: old.injection }
        };
        moves.iter().map(copy).collect()
    }

    /// One random change. `other` may give some of its moves.
    pub fn changed(&self, moves: &[Move], other: &[Move], random: &mut Rng) -> Result<Vec<Move>, Problem> {
        let (model, mut moves, fresh) = (self.observer.model, moves.to_vec(), next_label(moves).max(next_label(other)));
        if moves.is_empty() || fresh > 1 << 20 {
            return self.walk(&[], few(random, 7), random);
        }
        // The last moves are those that found something.
        let at =
            moves.len() - if random.bool() { random.usize(1..=moves.len()) } else { few(random, 2).min(moves.len()) };
        match random.u8(..16) {
            0..=4 => moves = self.walk(&moves, few(random, 6), random)?,
            5..=7 => {
                moves = [
                    self.walk_from(&moves[..at], fresh, few(random, 4), &self.leaning(random), random)?,
                    moves[at..].to_vec(),
                ]
                .concat()
            }
            8 | 9 => {
                let ((_, state), step) = (self.replay(&moves[..at])?, &mut moves[at].step);
                let index = random.choice(0..step.arguments.len());
                index
                    .and_then(|it| Some((it, self.argument(&state, step, it, 1, random)?)))
                    .into_iter()
                    .for_each(|(it, value)| step.arguments[it] = value);
            }
            10 => drop(moves.drain(at..moves.len().min(at + few(random, 2)))),
            11 | 12 => {
                let (end, varies) = (moves.len().min(at + few(random, 2)), random.bool());
                let copies = (1..=few(random, 7) as u32)
                    .flat_map(|turn| self.copied(&moves[at..end], turn * fresh, varies.then_some(turn as usize)));
                let copies = Vec::from_iter(
                    copies.map(|it| Move { injection: None, ..it }).take(LONGEST.saturating_sub(moves.len())),
                );
                moves.splice(end..end, copies);
            }
            13 => moves = [&moves[..=at], &self.copied(other, fresh, None)].concat(),
            _ => {
                let faults = Vec::from_iter(
                    (0..model.faults.len()).filter(|&it| model.faults[it].checks[moves[at].step.operation].is_some()),
                );
                let (target, world) = (Target::Nth(few(random, 7) as u32), World::Usual);
                moves[at].injection = random
                    .choice(faults)
                    .filter(|_| moves[at].injection.is_none())
                    .map(|fault| Injection { fault, target, world });
                moves = self.walk(&moves, few(random, 3) - 1, random)?;
            }
        }
        moves.truncate(LONGEST);
        Ok(renumbered(&moves))
    }

    /// One argument is changed so that, if a comparison of `one` with `other` follows it, the two may meet.
    pub fn nudged(&self, moves: &[Move], [one, other]: [i128; 2], random: &mut Rng) -> Option<Vec<Move>> {
        let parameters = |step: &Step| &self.observer.model.operations[step.operation].parameters;
        let places =
            moves.iter().enumerate().flat_map(|(at, it)| (0..it.step.arguments.len()).map(move |index| (at, index)));
        let value = |&(at, index): &(usize, usize)| &moves[at].step.arguments[index];
        let places = Vec::from_iter(places.filter(|it| matches!(value(it), Value::Int(_) | Value::Bytes(_))));
        let same = Vec::from_iter(places.iter().filter(|it| [one, other].contains(&value(it).size())));
        let &(at, index) = random
            .choice(same)
            .or_else(|| places.iter().nth_back(random.usize(..4).min(random.usize(..=places.len()))))?;
        let (size, gap) = (value(&(at, index)).size(), (other - one) * if random.bool() { 1 } else { -1 });
        let size = if size == one {
            other
        } else if size == other {
            one
        } else {
            size + gap
        } + [0, 0, 1, -1][random.usize(..4)];
        let mut moves = moves.to_vec();
        moves[at].step.arguments[index] =
            resized(&parameters(&moves[at].step)[index].domain, &moves[at].step.arguments[index], size)?;
        Some(moves)
    }
}

/// With the labels 1, 2, and so on. An object of a step that is gone keeps a label that none has.
pub(crate) fn renumbered(moves: &[Move]) -> Vec<Move> {
    let labels: rustc_hash::FxHashMap<u32, u32> =
        moves.iter().map(|it| it.step.label).zip(1..).chain([(0, 0)]).collect();
    let label = |old| labels.get(&old).copied().unwrap_or(1 << 28);
    (1..)
        .zip(moves)
        .map(|(own, it)| Move { step: Step { label: own, ..it.step.relabelled(label) }, injection: it.injection })
        .collect()
}

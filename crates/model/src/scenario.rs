//! Makes a whole test of a call sequence: set-up, the operation, verification and clean-up.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;

use crate::arguments::made_up;
use crate::eval::{Evaluated, Stop};
use crate::model::{Domain, Model, Type};
use crate::observer::{Observer, Rivals, Topic};
use crate::state::{Object, ObjectId, State, Value};
use crate::step::{Filling, Step, World};
use crate::{Aim, Plan, Reach};

/// The labels of the steps that are added here start at this.
const FIRST_LABEL: u32 = 1 << 30;
/// So many objects are verified besides those that the operation changes or takes.
const MOST_BYSTANDERS: usize = 12;

/// Which call a fault strikes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    Each,
    /// From 1.
    Nth(u32),
    /// The nth of those with this digest of their call stack. That outlasts a change to the state.
    Site {
        stack: u32,
        nth: u32,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Injection {
    pub fault: usize,
    pub target: Target,
    /// The state from which any later steps go on. If the model does not allow it, the first that it does.
    pub world: World,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Move {
    pub step: Step,
    pub injection: Option<Injection>,
}

#[derive(Clone, Debug)]
pub struct Call {
    pub step: Step,
    pub before: State,
    pub outcome: usize,
    /// For the holes of the call, and of the outcome's checks.
    pub given: Vec<Filling>,
    pub expected: Vec<Filling>,
}

#[derive(Clone, Debug)]
pub enum Item {
    Call(Call),
    /// With the values for the holes of the fault's checks. If its usual checks may hold and do, the world is `Usual`.
    Struck(Call, Injection, Vec<Filling>),
    /// Unless the world is decided.
    Recover(usize),
    /// Decides the world, if that is undecided and these pass.
    Maybe(World, Vec<Item>),
    /// Decides the world, if that is undecided.
    Otherwise(World),
    If(World, Vec<Item>),
    /// In any other world, the test cannot go on.
    Needs(World),
    /// Only if the step of this label has been passed.
    Undo(u32, Call),
}

#[derive(Clone, Debug)]
pub struct Scenario {
    /// Those that the model specifies, in the end.
    pub moves: Vec<Move>,
    pub set_up: Vec<Item>,
    pub operation: Item,
    pub verification: Vec<Item>,
    pub clean_up: Vec<Item>,
    /// Whether it has all of its verification and clean-up.
    pub is_whole: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Thoroughness {
    /// Only what is needed to know the state.
    Bare,
    Full,
}

type Worlds = Vec<(World, State)>;

struct Composer<'o, 'm> {
    observer: Cow<'o, Observer<'m>>,
    model: &'m Model,
    is_learning: bool,
    next_label: u32,
}

impl From<Step> for Move {
    fn from(step: Step) -> Self {
        Self { step, injection: None }
    }
}

impl Item {
    /// All that are in it, in order.
    pub fn calls(&self) -> Vec<&Call> {
        match self {
            Self::Call(call) | Self::Struck(call, ..) | Self::Undo(_, call) => vec![call],
            Self::Maybe(_, items) | Self::If(_, items) => items.iter().flat_map(Self::calls).collect(),
            Self::Recover(_) | Self::Otherwise(_) | Self::Needs(_) => Vec::new(),
        }
    }
}

impl Scenario {
    pub fn call(&self) -> &Call {
        self.operation.calls()[0]
    }

    /// The calls of its moves.
    pub fn path(&self) -> impl Iterator<Item = &Call> {
        self.set_up.iter().chain([&self.operation]).flat_map(Item::calls).filter(|call| call.step.label < FIRST_LABEL)
    }
}

impl<'m> Observer<'m> {
    /// Leaves out the moves that the model does not specify; `Unspecified` if none is left.
    pub fn scenario(&self, moves: &[Move], thoroughness: Thoroughness) -> Evaluated<Scenario> {
        Composer { observer: Cow::Borrowed(self), model: self.model, is_learning: false, next_label: FIRST_LABEL }
            .compose(moves, thoroughness)
    }

    /// Looks for ways to verify whatever of these moves it has none for.
    pub fn study(&mut self, moves: &[Move]) {
        let observer = Cow::Owned(std::mem::replace(self, Self::new(self.model)));
        let mut composer = Composer { observer, model: self.model, is_learning: true, next_label: FIRST_LABEL };
        _ = composer.compose(moves, Thoroughness::Full);
        *self = composer.observer.into_owned();
    }

    /// A mistake of the model, with those of the moves that lead to it.
    pub fn blame(&self, stop: Stop, moves: &[Move]) -> vouchsafe_expr::Problem {
        let count = (1..=moves.len()).find(|&count| self.replay(&moves[..count]).is_err()).unwrap_or(moves.len());
        self.model.blame(stop, &Vec::from_iter(moves[..count].iter().map(|it| it.step.clone())))
    }

    /// Studies what each fault may leave of each operation.
    pub fn study_faults(&mut self, plan: &Plan) {
        for (objective, reach) in plan.objectives.iter().zip(&plan.reach) {
            if let (Aim::Fault(fault), Reach::Planned(sequence)) = (objective.aim, *reach) {
                let mut moves = Vec::from_iter(plan.sequences[sequence].steps.iter().cloned().map(Move::from));
                moves.last_mut().into_iter().for_each(|last| {
                    last.injection = Some(Injection { fault, target: Target::Each, world: World::Usual })
                });
                self.study(&moves);
            }
        }
    }

    /// The moves that the model specifies, and the state after them.
    pub fn replay(&self, moves: &[Move]) -> Evaluated<(Vec<Move>, State)> {
        let mut composer =
            Composer { observer: Cow::Borrowed(self), model: self.model, is_learning: false, next_label: FIRST_LABEL };
        let (mut kept, mut state) = (Vec::new(), self.model.initial.clone());
        for next in moves {
            match composer.pass(next, &mut state, &mut Vec::new()) {
                Err(Stop::Unspecified) => {}
                passed => kept.push(passed?),
            }
        }
        Ok((kept, state))
    }
}

/// A value that a careless implementation might have in its place. Of bytes, the end is hardest to see.
fn near_miss(domain: &Domain, value: &Value) -> Option<Value> {
    Some(match value {
        Value::Unknown | Value::Null => return None,
        _ if !domain.choices.is_empty() => domain.choices.iter().map(|it| &it.0).find(|it| *it != value)?.clone(),
        Value::Bool(truth) => Value::Bool(!truth),
        Value::Int(number) => {
            Value::Int(if *number > domain.least.max(0) || *number == domain.most { number - 1 } else { number + 1 })
        }
        Value::Bytes(bytes) => match bytes.split_last() {
            Some((last, rest)) => {
                Value::Bytes(rest.iter().copied().chain([if *last == b'z' { b'y' } else { b'z' }]).collect())
            }
            None => made_up(domain, 1, 0),
        },
        Value::Object(_) => domain.is_optional.then_some(Value::Null)?,
        Value::List(all) => match all.split_last() {
            Some((_, rest)) => Value::List(rest.into()),
            None => domain
                .element
                .as_ref()
                .filter(|it| matches!(it.ty, Type::Int | Type::Text | Type::Bytes))
                .map(|it| Value::List([made_up(it, 1.clamp(it.least, it.most), 0)].into()))?,
        },
    })
}

impl Composer<'_, '_> {
    fn call(&self, step: &Step, state: &mut State) -> Evaluated<Call> {
        let (outcome, mut machine) = self.model.begin(state, step)?;
        let [given, expected] = self.model.observe(step, outcome, &mut machine)?;
        let after = self.model.finish(step, outcome, machine)?.into_owned();
        Ok(Call { step: step.clone(), before: std::mem::replace(state, after), outcome, given, expected })
    }

    fn calls(&mut self, steps: &[Step], state: &mut State) -> Evaluated<Vec<Item>> {
        self.next_label += steps.len() as u32;
        steps.iter().map(|step| self.call(step, state).map(Item::Call)).collect()
    }

    fn distinguish(&mut self, topic: Topic, subject: Option<&Object>, rivals: &Rivals) -> Option<(Vec<Step>, Rivals)> {
        self.observer.distinguish(topic, subject, rivals, self.next_label).or_else(|| {
            self.is_learning.then(|| self.observer.to_mut().learn(topic, subject, rivals))?;
            self.observer.distinguish(topic, subject, rivals, self.next_label)
        })
    }

    /// What differs between two states, with the object that it is about.
    fn differences(&self, real: &State, other: &State) -> Vec<(Topic, Option<Arc<Object>>)> {
        let mut all = Vec::new();
        for object in &real.objects {
            let stored = self.model.classes[object.class].stored.iter().zip(&object.values);
            match other.object(object.id) {
                None => all.push((Topic::Presence(object.class), Some(object.clone()))),
                Some(theirs) => all.extend(
                    stored
                        .zip(&theirs.values)
                        .filter(|it| it.0.1 != it.1)
                        .map(|it| (Topic::Field(*it.0.0), Some(object.clone()))),
                ),
            }
        }
        all.extend(
            other
                .objects
                .iter()
                .filter(|it| real.object(it.id).is_none())
                .map(|it| (Topic::Absence(it.class), Some(it.clone()))),
        );
        all.extend(
            (0..real.variables.len())
                .filter(|&it| real.variables[it] != other.variables[it])
                .map(|it| (Topic::Variable(it), None)),
        );
        all
    }

    /// The struck call, what follows it until the world is known, and the state in each world that can be told.
    fn strike(&mut self, step: &Step, injection: Injection, state: &State) -> Evaluated<(Item, Vec<Item>, Worlds)> {
        let (fault, mut after) = (&self.model.faults[injection.fault], state.clone());
        let checks = fault.checks[step.operation].as_ref().ok_or(Stop::Unspecified)?;
        let expected = self.model.enter(state, step)?.fillings(checks.iter().flat_map(|it| &it.parts))?;
        let struck = Item::Struck(self.call(step, &mut after)?, injection, expected);
        let (mut worlds, mut items) = (self.model.worlds(injection.fault, step, state, &after)?, Vec::new());
        items.extend(
            fault.failure.as_ref().filter(|it| !it.recovery.pieces.is_empty()).map(|_| Item::Recover(injection.fault)),
        );
        if let [.., (World::Old, old), (World::New, new)] = &mut worlds[..] {
            let rivals = Rivals { real: old.clone(), other: new.clone() };
            let mut differences = self.differences(old, new).into_iter();
            match differences.find_map(|(topic, subject)| self.distinguish(topic, subject.as_deref(), &rivals)) {
                Some((steps, after)) => {
                    items.push(Item::Maybe(World::Old, self.calls(&steps, old)?));
                    *new = after.other;
                }
                None => worlds.retain(|it| it.0 == World::Usual),
            }
        }
        items.extend(
            worlds.last().filter(|it| worlds.len() > 1 && it.0 != World::Usual).map(|it| Item::Otherwise(it.0)),
        );
        Ok((struck, items, worlds))
    }

    /// Adds a move to the set-up, and gives it with the world that it goes on in.
    fn pass(&mut self, next: &Move, state: &mut State, items: &mut Vec<Item>) -> Evaluated<Move> {
        let Some(injection) = next.injection else {
            return self.call(&next.step, state).map(|call| items.push(Item::Call(call))).map(|()| next.clone());
        };
        let (struck, following, worlds) = self.strike(&next.step, injection, state)?;
        let is_certain =
            worlds.len() == 1 && (worlds[0].0 != World::Usual || self.model.faults[injection.fault].failure.is_none());
        let (world, after) =
            worlds.iter().find(|it| it.0 == injection.world).or(worlds.first()).ok_or(Stop::Unspecified)?.clone();
        items.extend([struck].into_iter().chain(following).chain((!is_certain).then_some(Item::Needs(world))));
        *state = after;
        Ok(Move { step: next.step.clone(), injection: Some(Injection { world, ..injection }) })
    }

    /// Removes the objects that are not to stay, the newest first.
    fn undo(&mut self, state: &mut State, stays: impl Fn(ObjectId) -> bool) -> Evaluated<Vec<(ObjectId, Call)>> {
        let mut calls = Vec::new();
        loop {
            let mut doomed = state.objects.iter().rev().filter(|it| !stays(it.id));
            let Some((id, step)) =
                doomed.find_map(|it| Some((it.id, self.observer.undo(it.id, state, self.next_label)?)))
            else {
                return Ok(calls);
            };
            self.next_label += 1;
            calls.push((id, self.call(&step, state)?));
        }
    }

    /// The state with one thing otherwise: as it is in `instead`, if that differs.
    fn rival(&self, topic: Topic, subject: Option<&Arc<Object>>, real: &State, instead: &State) -> Option<State> {
        let (model, mut other) = (self.model, real.clone());
        match (topic, subject) {
            (Topic::Presence(_), Some(subject)) => other.delete(model, real.object(subject.id)?.id),
            (Topic::Absence(_), Some(subject)) => other.objects.push(subject.clone()),
            (Topic::Field(field), Some(subject)) => {
                let (value, slot) = (
                    real.object(subject.id)?.get(model, field)?,
                    model.classes[subject.class].stored.iter().position(|&it| it == field)?,
                );
                let earlier = instead
                    .object(subject.id)
                    .map(|it| &it.values[slot])
                    .filter(|&it| it != value && matches!(it, Value::Object(_) | Value::Null));
                other.object_mut(subject.id)?.values[slot] =
                    earlier.cloned().or_else(|| near_miss(&model.fields[field].domain, value))?;
            }
            (Topic::Variable(index), _) => {
                other.variables[index] = near_miss(&model.variables[index].domain, &real.variables[index])?
            }
            _ => return None,
        }
        Some(other)
    }

    /// Calls that confirm the state: first what differs from the `rivals`, then what the step took, and then the rest.
    fn verify(&mut self, step: &Step, state: &mut State, rivals: &[&State]) -> Evaluated<Vec<Item>> {
        let model = self.model;
        let mut facts = Vec::from_iter(
            rivals.iter().flat_map(|&other| self.differences(state, other).into_iter().map(move |it| (it, other))),
        );
        let changed = BTreeSet::from_iter(facts.iter().filter_map(|it| it.0.1.as_ref().map(|it| it.id)));
        let mut objects = Vec::from_iter(state.objects.iter().rev().cloned());
        let is_involved =
            |object: &Arc<Object>| changed.contains(&object.id) || step.arguments.contains(&Value::Object(object.id));
        objects.sort_by_key(|it| !is_involved(it));
        objects.truncate(objects.iter().filter(|it| is_involved(it)).count() + MOST_BYSTANDERS);
        for object in objects {
            // A reference is confirmed along with its object's presence.
            let fields = model.classes[object.class]
                .stored
                .iter()
                .filter(|&&it| model.fields[it].domain.class().is_none())
                .map(|&it| Topic::Field(it));
            let topics = (object.id.step != 0).then_some(Topic::Presence(object.class)).into_iter().chain(fields);
            facts.extend(topics.map(|topic| ((topic, Some(object.clone())), rivals[0])));
        }
        facts.extend(
            (0..model.variables.len())
                .filter(|&it| model.variables[it].domain.class().is_none())
                .map(|it| ((Topic::Variable(it), None), rivals[0])),
        );

        let (mut items, mut done, mut asked) = (Vec::new(), BTreeSet::new(), Vec::<Vec<(usize, Vec<Value>)>>::new());
        for ((topic, subject), instead) in
            facts.into_iter().filter(|((topic, subject), _)| done.insert((*topic, subject.as_ref().map(|it| it.id))))
        {
            let Some(other) = self.rival(topic, subject.as_ref(), state, instead) else { continue };
            let rivals = Rivals { real: state.clone(), other };
            // What has moved is looked for where it is, and where it was.
            let was = subject
                .as_ref()
                .and_then(|it| instead.object(it.id))
                .filter(|_| matches!(topic, Topic::Field(field) if model.fields[field].domain.ty != Type::Bytes));
            let is = subject.as_ref().map(|it| state.object(it.id).unwrap_or(it).clone());
            let found = self.distinguish(topic, is.as_deref(), &rivals);
            let left = was.filter(|&it| Some(it) != is.as_ref()).and_then(|was| {
                let ghost = Object { id: ObjectId { step: u32::MAX, ordinal: 0 }, ..(**was).clone() };
                let other = self.rival(Topic::Absence(ghost.class), Some(&Arc::new(ghost.clone())), state, instead)?;
                let found = self.observer.distinguish(
                    Topic::Absence(ghost.class),
                    Some(&ghost),
                    &Rivals { real: state.clone(), other },
                    self.next_label + 1000,
                )?;
                (found.1.real == *state).then_some(found)
            });
            for (steps, _) in left.into_iter().chain(found) {
                let question = Vec::from_iter(steps.iter().map(|it| (it.operation, it.arguments.clone())));
                if !asked.contains(&question) {
                    asked.push(question);
                    items.extend(self.calls(&steps, state)?);
                    items.extend(
                        self.undo(state, |id| rivals.real.object(id).is_some())?
                            .into_iter()
                            .map(|(_, call)| Item::Call(call)),
                    );
                }
            }
        }
        Ok(items)
    }

    fn clean_up(&mut self, state: &mut State) -> Evaluated<Vec<Item>> {
        Ok(self.undo(state, |id| id.step == 0)?.into_iter().map(|(id, call)| Item::Undo(id.step, call)).collect())
    }

    fn compose(&mut self, moves: &[Move], thoroughness: Thoroughness) -> Evaluated<Scenario> {
        let (model, (last, earlier)) = (self.model, moves.split_last().ok_or(Stop::Unspecified)?);
        let (mut state, mut set_up, mut moves) = (model.initial.clone(), Vec::new(), Vec::new());
        for next in earlier {
            match self.pass(next, &mut state, &mut set_up) {
                Err(Stop::Unspecified) => {}
                passed => moves.push(passed?),
            }
        }
        let (step, before) = (&last.step, state.clone());
        let made = match last.injection {
            None => self.call(step, &mut state).map(|call| (Item::Call(call), Vec::new(), vec![(World::Usual, state)])),
            Some(injection) => self.strike(step, injection, &before),
        };
        let (operation, mut verification, worlds) = match made {
            Err(Stop::Unspecified) => return self.compose(&moves, thoroughness),
            made => made?,
        };
        moves.push(last.clone());
        let mut clean_up = Vec::new();
        if thoroughness == Thoroughness::Full {
            // After an exception, what the normal flow would have done must not have been done.
            let forced = model
                .begin(&before, step)
                .and_then(|(_, machine)| model.finish(step, model.operations[step.operation].normal(), machine));
            let rivals = Vec::from_iter([&before].into_iter().chain(forced.as_deref().ok()));
            let is_certain = worlds.len() == 1
                && last
                    .injection
                    .is_none_or(|it| worlds[0].0 != World::Usual || model.faults[it.fault].failure.is_none());
            for (world, mut state) in worlds {
                for (all, own) in [
                    (&mut verification, self.verify(step, &mut state, &rivals)?),
                    (&mut clean_up, self.clean_up(&mut state)?),
                ] {
                    all.extend(if is_certain || own.is_empty() { own } else { vec![Item::If(world, own)] });
                }
            }
        }
        Ok(Scenario { moves, set_up, operation, verification, clean_up, is_whole: thoroughness == Thoroughness::Full })
    }
}

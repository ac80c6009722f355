//! One call of an operation, and what the model makes of it.

use std::borrow::Cow;

use crate::eval::{Evaluated, Machine, Stop};
use crate::model::{Clause, Model, Operation, Piece, Template};
use crate::state::{ObjectId, State, Value};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Step {
    /// No other step of its sequence has the same. 0 stands for the initial state.
    pub label: u32,
    pub operation: usize,
    /// Null for an out parameter.
    pub arguments: Vec<Value>,
}

/// A state that a fault may leave.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum World {
    /// The operation has coped, and has its usual results.
    Usual,
    Old,
    New,
}

/// What fills the holes of templates.
#[derive(Clone, Debug, PartialEq)]
pub enum Filling {
    Value(Value),
    Native(ObjectId),
}

pub struct Taken {
    pub outcome: usize,
    pub after: State,
}

impl Step {
    /// Gives other labels to itself and to the objects that it names.
    pub fn relabelled(&self, label: impl Fn(u32) -> u32) -> Self {
        let moved = |value: &Value| {
            value.object().map_or(value.clone(), |id| Value::Object(ObjectId { step: label(id.step), ..id }))
        };
        Self {
            label: label(self.label),
            operation: self.operation,
            arguments: self.arguments.iter().map(moved).collect(),
        }
    }
}

impl Machine<'_> {
    /// Gives all `let`s their values, and the outcome that wins.
    pub(crate) fn decide(&mut self, operation: &Operation) -> Evaluated<usize> {
        let mut winner = None;
        for clause in &operation.clauses {
            match clause {
                Clause::Let(local, term) => {
                    let value = self.value(term);
                    self.bind(*local, value);
                }
                _ if winner.is_some() => {}
                Clause::Require(term) if self.holds(term)? => {}
                Clause::Require(_) => return Err(Stop::Unspecified),
                Clause::When(outcome) => {
                    winner = self.holds(&operation.outcomes[*outcome].guard.term)?.then_some(*outcome)
                }
            }
        }
        Ok(winner.unwrap_or(operation.normal()))
    }

    pub fn filling(&mut self, piece: &Piece) -> Evaluated<Option<Filling>> {
        Ok(match piece {
            Piece::Code(_) => None,
            Piece::Value(term) => Some(Filling::Value(self.value(term)?)),
            Piece::Native(object, _) => Some(Filling::Native(self.id(object)?)),
        })
    }

    pub fn fillings<'t>(&mut self, templates: impl IntoIterator<Item = &'t Template>) -> Evaluated<Vec<Filling>> {
        templates.into_iter().flat_map(|it| &it.pieces).filter_map(|piece| self.filling(piece).transpose()).collect()
    }
}

impl Model {
    /// A machine in which the step's parameters have their values.
    pub(crate) fn enter<'a>(&'a self, state: &'a State, step: &Step) -> Evaluated<Machine<'a>> {
        let mut machine = Machine::new(self, state, step.label, &step.arguments);
        for (index, (parameter, argument)) in
            self.operations[step.operation].parameters.iter().zip(&step.arguments).enumerate()
        {
            let belongs = |(id, class)| state.object(id).is_some_and(|it| self.is_a(it.class, class));
            if parameter.is_out {
                machine.bind(index, Ok(Value::Object(ObjectId { step: step.label, ordinal: index as u32 })));
            } else if !argument.object().zip(parameter.domain.class()).is_none_or(belongs) {
                return Err(Stop::Unspecified);
            }
        }
        Ok(machine)
    }

    /// The outcome, and a machine for what is evaluated before its updates.
    pub fn begin<'a>(&'a self, state: &'a State, step: &Step) -> Evaluated<(usize, Machine<'a>)> {
        let mut machine = self.enter(state, step)?;
        Ok((machine.decide(&self.operations[step.operation])?, machine))
    }

    /// What the call is given, and then what is expected of it.
    pub(crate) fn observe(&self, step: &Step, outcome: usize, machine: &mut Machine) -> Evaluated<[Vec<Filling>; 2]> {
        let operation = &self.operations[step.operation];
        Ok([
            machine.fillings([&operation.call])?,
            machine.fillings(operation.outcomes[outcome].checks.iter().flat_map(|it| &it.parts))?,
        ])
    }

    pub fn finish<'a>(&self, step: &Step, outcome: usize, mut machine: Machine<'a>) -> Evaluated<Cow<'a, State>> {
        machine.run(&self.operations[step.operation].outcomes[outcome].updates).map(|()| machine.state)
    }

    pub fn take(&self, state: &State, step: &Step) -> Evaluated<Taken> {
        let (outcome, mut machine) = self.begin(state, step)?;
        self.observe(step, outcome, &mut machine)?;
        Ok(Taken { outcome, after: self.finish(step, outcome, machine)?.into_owned() })
    }

    /// The states that may follow if a fault strikes a step which would have led from `before` to `after`.
    pub fn worlds(&self, fault: usize, step: &Step, before: &State, after: &State) -> Evaluated<Vec<(World, State)>> {
        let fault = &self.faults[fault];
        let mut worlds = Vec::from_iter(fault.may_go_unnoticed.then(|| (World::Usual, after.clone())));
        let Some(failure) = &fault.failure else { return Ok(worlds) };
        let allowed = [(World::Old, before, failure.may_be_old), (World::New, after, failure.may_be_new)];
        for (world, state, _) in allowed.into_iter().filter(|it| it.2) {
            let mut machine = Machine::new(self, state, step.label | 1 << 31, &[]);
            machine.run(&failure.updates)?;
            let mut state = machine.state.into_owned();
            failure.known.iter().for_each(|known| state.forget_all_but(self, known));
            if !worlds.iter().any(|(other, same)| *other == World::Old && *same == state) {
                worlds.push((world, state));
            }
        }
        Ok(worlds)
    }

    /// A machine that can spell the values of a call.
    pub fn speller<'a>(&'a self, call: &'a crate::Call) -> Option<Machine<'a>> {
        let (_, mut machine) = self.begin(&call.before, &call.step).ok()?;
        let spelling = |(it, value): (&crate::model::Parameter, &Value)| {
            it.domain.spellings.get(it.domain.choices.iter().position(|it| it.0 == *value)?)?.clone()
        };
        machine.spellings =
            self.operations[call.step.operation].parameters.iter().zip(&call.step.arguments).map(spelling).collect();
        Some(machine)
    }

    /// As `mkdir(root, "a")`. `before` is the state that it starts from.
    pub fn describe(&self, before: &State, step: &Step) -> String {
        let operation = &self.operations[step.operation];
        let given = operation.parameters.iter().zip(&step.arguments).filter(|(parameter, _)| !parameter.is_out);
        let words =
            given.map(|(parameter, value)| match (parameter.domain.choices.iter().find(|it| it.0 == *value), value) {
                (Some((_, written)), _) => written.clone(),
                (_, Value::Bytes(bytes)) if parameter.domain.ty == crate::Type::Text && bytes.len() <= 24 => {
                    format!("\"{}\"", bytes.escape_ascii())
                }
                (_, Value::Bytes(bytes)) => format!("{} byte{}", bytes.len(), if bytes.len() == 1 { "" } else { "s" }),
                (_, Value::Object(id)) => self.object_name(before, *id),
                (_, Value::Bool(truth)) => truth.to_string(),
                (_, Value::Int(number)) => number.to_string(),
                _ => "null".to_owned(),
            });
        format!("{}({})", operation.name, Vec::from_iter(words).join(", "))
    }

    /// That of its `init`, or else its class and its place among those of the class.
    fn object_name(&self, state: &State, id: ObjectId) -> String {
        if let Some(variable) = self.initial.variables.iter().position(|it| it.object() == Some(id)) {
            return self.variables[variable].name.clone();
        }
        let class = state.object(id).map_or(0, |object| object.class);
        let made = state.objects.iter().filter(|it| it.class == class && it.id.step != 0);
        format!("{}{}", self.classes[class].name.to_lowercase(), 1 + made.take_while(|it| it.id != id).count())
    }
}

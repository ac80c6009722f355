//! Says, in the model's own words, what sets a call apart from all that planning has tried.

use std::collections::BTreeSet;

use crate::eval::Machine;
use crate::model::{Model, Storage, Type};
use crate::novelty::Outline;
use crate::scenario::{Call, Scenario};
use crate::state::Value;

const MOST_CONDITIONS: usize = 3;

/// The planned calls, each with the number of steps before it.
pub struct Precedents<'a> {
    model: &'a Model,
    calls: Vec<(&'a Call, usize)>,
}

impl<'a> Precedents<'a> {
    pub fn new(model: &'a Model, planned: impl IntoIterator<Item = &'a Scenario>) -> Self {
        Self { model, calls: planned.into_iter().map(|it| (it.call(), it.moves.len() - 1)).collect() }
    }

    fn like(&self, call: &Call) -> impl Iterator<Item = &(&'a Call, usize)> {
        self.calls.iter().filter(move |(other, _)| other.step.operation == call.step.operation)
    }

    /// The sizes that planning gave to a parameter, and the choices that it made.
    pub fn sizes(&self, operation: usize, parameter: usize) -> BTreeSet<i128> {
        self.calls
            .iter()
            .filter(|it| it.0.step.operation == operation)
            .map(|it| it.0.step.arguments[parameter].size())
            .collect()
    }

    /// Whether the operation under test gets a number or a length that no planned test gave it.
    pub fn has_new_parameters(&self, scenario: &Scenario) -> bool {
        let step = &scenario.call().step;
        step.arguments
            .iter()
            .enumerate()
            .any(|(index, value)| !self.sizes(step.operation, index).contains(&value.size()))
    }

    /// Whether it starts from a state, or with a past, that no planned test of its outcome had.
    pub fn has_new_state(&self, scenario: &Scenario) -> bool {
        let (call, outline) = (scenario.call(), Outline::of(self.model, &scenario.call().before));
        !self.like(call).any(|(other, length)| {
            (*length + 1, other.outcome) == (scenario.moves.len(), call.outcome)
                && Outline::of(self.model, &other.before) == outline
        })
    }

    fn machine<'c>(&'c self, call: &'c Call) -> Option<Machine<'c>> {
        self.model.begin(&call.before, &call.step).ok().map(|(_, machine)| machine)
    }

    /// True statements about a call, the most telling first.
    fn observations(&self, call: &Call) -> Vec<String> {
        let (model, index) = (self.model, call.step.operation);
        let operation = &model.operations[index];
        let is_out = |local: usize| operation.parameters.get(local).is_some_and(|it| it.is_out);
        let mut paths =
            Vec::from_iter(operation.names.iter().filter(|it| !is_out(it.1)).map(|it| (it.0.clone(), it.2.clone())));
        paths.extend(model.variables.iter().map(|it| (it.name.clone(), it.domain.ty.clone())));
        let mut known = 0;
        for _ in 0..2 {
            for at in std::mem::replace(&mut known, paths.len())..paths.len() {
                let (path, ty) = paths[at].clone();
                let fields = model.fields.iter().filter(|it| {
                    matches!(ty, Type::Object(class) if model.overlap(class, it.owner))
                        && !matches!(it.storage, Storage::Native(_))
                });
                paths.extend(fields.map(|it| (format!("{path}.{}", it.name), it.domain.ty.clone())));
            }
        }
        let (mut relations, mut amounts) =
            (Vec::new(), Vec::from_iter(model.classes.iter().map(|it| format!("len({})", it.name))));
        for (at, (path, ty)) in paths.iter().enumerate() {
            match ty {
                Type::Object(class) => {
                    for field in
                        model.fields.iter().filter(|it| it.domain.class().is_some_and(|to| model.overlap(to, *class)))
                    {
                        let (owner, name) = (&model.classes[field.owner].name, &field.name);
                        let each = format!("{}_", owner[..1].to_lowercase());
                        relations.push(format!("{path} != null && any({each} in {owner}: {each}.{name} == {path})"));
                        amounts.push(format!("count({each} in {owner}: {each}.{name} == {path})"));
                    }
                    relations.push(format!("{path} == null"));
                    relations.extend(model.classes.iter().map(|it| format!("{path} is {}", it.name)));
                    relations.extend(
                        paths[..at]
                            .iter()
                            .flat_map(|(other, _)| ["==", "!="].map(|sign| format!("{other} {sign} {path}"))),
                    );
                    amounts.push(format!("depth({path})"));
                }
                Type::Bool => relations.extend([path.clone(), format!("!{path}")]),
                Type::Int => amounts.push(path.clone()),
                _ => amounts.push(format!("len({path})")),
            }
        }
        let Some(mut machine) = self.machine(call) else { return Vec::new() };
        let mut value = |amount: &str| {
            let crate::model::Node::Binary(_, term, _) = model.condition(index, &format!("{amount} == 0"))?.term.node
            else {
                return None;
            };
            machine.value(&term).ok()
        };
        let (mut rough, mut exact) = (Vec::new(), Vec::new());
        for (amount, size) in amounts.iter().filter_map(|amount| Some((amount, value(amount)?.int()))) {
            let choices = operation.parameters.iter().filter(|it| it.name == *amount).flat_map(|it| &it.domain.choices);
            match choices.into_iter().find(|it| it.0 == Value::Int(size)) {
                Some((_, written)) => relations.push(format!("{amount} == ({written})")),
                None => {
                    (
                        rough.push(format!("{amount} {} {size}", if size < 0 { "<=" } else { ">=" })),
                        exact.push(format!("{amount} == {size}")),
                    )
                        .0
                }
            }
        }
        [relations, rough, exact].concat()
    }

    /// A condition that holds for the call, and for no planned one with its outcome. `None` if only its past differs.
    pub fn condition(&self, call: &Call) -> Option<String> {
        let holds = |call: &Call, term| self.machine(call).is_some_and(|mut machine| machine.holds(term) == Ok(true));
        let all = Vec::from_iter(
            self.observations(call).iter().filter_map(|text| self.model.condition(call.step.operation, text)),
        );
        let all = Vec::from_iter(all.iter().filter(|it| holds(call, &it.term)));
        let (mut rest, mut chosen) =
            (Vec::from_iter(self.like(call).map(|it| it.0).filter(|it| it.outcome == call.outcome)), Vec::new());
        while !rest.is_empty() && chosen.len() < MOST_CONDITIONS {
            let best = all.iter().min_by_key(|it| rest.iter().filter(|other| holds(other, &it.term)).count())?;
            rest.retain(|other| holds(other, &best.term));
            chosen.push(&best.text[..]);
        }
        (rest.is_empty() && !chosen.is_empty()).then(|| chosen.join(" && "))
    }
}

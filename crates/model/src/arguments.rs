//! The arguments that planning tries: the ends of each range, what the state holds, and what turns a comparison.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use crate::model::{Builtin, Clause, Condition, Domain, Model, Node, Operation, Term, Type};
use crate::objectives::comparisons;
use crate::state::{State, Value};
use crate::step::Step;

/// Made-up bytes count up to this prime, so that no shift by a block or a page goes unnoticed.
pub const RAMP_PERIOD: usize = 251;
const MOST_RECALLED: usize = 4;
/// For one operation in one state.
const MOST_COMBINATIONS: usize = 4096;

pub(crate) struct Candidates<'m> {
    model: &'m Model,
    index: usize,
    /// For each parameter, its values or lengths. The plainest is first.
    pub sizes: Vec<Vec<i128>>,
    /// Whether a guard looks at more than a parameter's length.
    pub is_key: Vec<bool>,
    /// The texts that its guards spell.
    literals: Vec<&'m Value>,
    /// The two sides of each comparison, by the parameter that it depends on.
    compared: Vec<Vec<[&'m Term; 2]>>,
}

/// The value of this size, or length, which `variety` picks among those of its domain.
pub(crate) fn made_up(domain: &Domain, size: i128, variety: usize) -> Value {
    let letters = if domain.alphabet.is_empty() { b"abcdefghijklmnopqrstuvwxyz" } else { &domain.alphabet[..] };
    let places = 0..size.max(0) as usize;
    match domain.ty {
        Type::Int => Value::Int(size),
        Type::Bytes if domain.alphabet.is_empty() => {
            Value::Bytes(places.map(|at| ((variety * 37 + at + 1) % RAMP_PERIOD) as u8).collect())
        }
        _ => {
            let digit = |at: usize| letters.len().checked_pow(at as u32).map_or(0, |unit| variety / unit);
            Value::Bytes(places.map(|at| letters[(digit(at) + at) % letters.len()]).collect())
        }
    }
}

/// Another size of the same, if the domain has that.
pub fn resized(domain: &Domain, value: &Value, size: i128) -> Option<Value> {
    let fits = domain.choices.is_empty() && (domain.least..=domain.most).contains(&size);
    match value {
        Value::Int(_) if fits => Some(Value::Int(size)),
        Value::Bytes(bytes) if fits && size <= value.size() => Some(Value::Bytes(bytes[..size as usize].into())),
        Value::Bytes(bytes) if fits && domain.ty == Type::Text => {
            Some(Value::Bytes([bytes, &made_up(domain, size, 0).bytes()[bytes.len()..]].concat().into()))
        }
        Value::Bytes(bytes) if fits => Some(made_up(domain, size, bytes.first().map_or(0, |&it| it.into()))),
        _ => None,
    }
}

/// The texts or bytes of a domain that the state holds, the newest first.
pub(crate) fn recalled<'s>(state: &'s State, domain: &Domain) -> Vec<&'s Value> {
    let stored = state.objects.iter().rev().flat_map(|it| &it.values).chain(&state.variables);
    let (all, mut seen) = (stored.flat_map(|it| [it].into_iter().chain(it.list())), FxHashSet::default());
    all.filter(|it| matches!(it, Value::Bytes(_)) && domain.has(it) && seen.insert(*it)).collect()
}

fn looks_inside(term: &Term, parameter: usize) -> bool {
    match &term.node {
        Node::Local(local) => *local == parameter,
        Node::Builtin(Builtin::Len, whole) if matches!(whole[0].node, Node::Local(_)) => false,
        _ => term.children().into_iter().any(|it| looks_inside(it, parameter)),
    }
}

/// The constants that the functions which these terms call compare with.
fn limits_in_functions(model: &Model, mut pending: Vec<&Term>) -> BTreeSet<i128> {
    let (mut seen, mut limits, mut bodies) = (BTreeSet::new(), BTreeSet::new(), Vec::new());
    loop {
        let called = pending.drain(..).chain(bodies.drain(..)).flat_map(Term::descendants);
        let called = called.filter_map(|it| if let Node::Call(function, _) = it.node { Some(function) } else { None });
        let new: Vec<&Term> =
            called.filter(|&it| seen.insert(it)).filter_map(|it| model.functions[it].body.as_ref()).collect();
        if new.is_empty() {
            return limits;
        }
        for side in new.iter().flat_map(|body| comparisons(body)).flat_map(|it| [it.1, it.2]) {
            if let Node::Constant(Value::Int(limit), _) = side.node {
                limits.extend([limit - 1, limit, limit + 1]);
            }
        }
        bodies = new;
    }
}

impl<'m> Candidates<'m> {
    pub fn new(model: &'m Model, index: usize, conditions: &'m [Condition]) -> Self {
        let operation: &Operation = &model.operations[index];
        let guards = Vec::from_iter(operation.clauses.iter().map(|clause| match clause {
            Clause::Require(term) | Clause::Let(_, term) => term,
            Clause::When(outcome) => &operation.outcomes[*outcome].guard.term,
        }));
        let limits = limits_in_functions(model, guards.clone());
        let (mut sizes, mut is_key, mut compared) = (Vec::new(), Vec::new(), Vec::new());
        for (local, parameter) in operation.parameters.iter().enumerate() {
            let Domain { least, most, .. } = parameter.domain;
            let (all, mut seen) =
                ([1.clamp(least, most), least, most, 0, -1].into_iter().chain(limits.iter().copied()), BTreeSet::new());
            sizes.push(all.filter(|it| (least..=most).contains(it) && seen.insert(*it)).collect());
            is_key.push(
                guards
                    .iter()
                    .copied()
                    .chain(operation.objectives.iter().map(|it| &it.1.term))
                    .any(|it| looks_inside(it, local)),
            );
            let all = guards.iter().copied().chain(conditions.iter().map(|it| &it.term)).flat_map(comparisons);
            let is_sized = matches!(parameter.domain.ty, Type::Int | Type::Text | Type::Bytes)
                && parameter.domain.choices.is_empty();
            let own = all
                .map(|(_, left, right)| [left, right])
                .filter(|it| is_sized && it.iter().any(|side| operation.depends(side, local)));
            compared.push(own.collect());
        }
        let terms = guards.iter().copied().chain(conditions.iter().map(|it| &it.term)).flat_map(Term::descendants);
        let called = |term: &'m Term| {
            if let Node::Call(function, _) = term.node { model.functions[function].body.as_ref() } else { None }
        };
        let terms =
            terms.flat_map(|term| [term].into_iter().chain(called(term).into_iter().flat_map(Term::descendants)));
        let literals =
            BTreeSet::from_iter(terms.filter_map(|it| {
                if let Node::Constant(text @ Value::Bytes(_), _) = &it.node { Some(text) } else { None }
            }));
        Self { model, index, sizes, is_key, literals: literals.into_iter().collect(), compared }
    }

    /// The plainest is first.
    pub fn values(&self, state: &State, parameter: usize, label: u32) -> Vec<Value> {
        let crate::model::Parameter { domain, is_out, .. } = &self.model.operations[self.index].parameters[parameter];
        match domain.ty {
            _ if *is_out => vec![Value::Null],
            _ if !domain.choices.is_empty() => domain.choices.iter().map(|it| it.0.clone()).collect(),
            Type::Bool => vec![Value::Bool(false), Value::Bool(true)],
            Type::Object(class) => state
                .extent(self.model, class)
                .map(|it| Value::Object(it.id))
                .chain(domain.is_optional.then_some(Value::Null))
                .collect(),
            Type::Int => self.sizes[parameter].iter().copied().map(Value::Int).collect(),
            _ => {
                let (held, first) = (recalled(state, domain), if self.is_key[parameter] { 0 } else { label as usize });
                let unused = |&size: &i128| {
                    (first..first + 64)
                        .map(|it| made_up(domain, size, it))
                        .find(|it| !held.contains(&it))
                        .unwrap_or(made_up(domain, size, first))
                };
                let known =
                    held.iter().take(if self.is_key[parameter] { MOST_RECALLED } else { 0 }).map(|&it| it.clone());
                let mut fresh = self.sizes[parameter].iter().map(unused);
                let spelled =
                    self.literals.iter().filter(|it| self.is_key[parameter] && domain.has(it)).map(|&it| it.clone());
                fresh.next().into_iter().chain(known).chain(fresh).chain(spelled).collect()
            }
        }
    }

    /// The sizes at which a parameter would turn a comparison, if that changes by one as it does.
    pub fn turning_points(&self, state: &State, step: &Step, parameter: usize) -> BTreeSet<i128> {
        let (mut sizes, size) = (BTreeSet::new(), step.arguments[parameter].size());
        let Some(mut machine) = self.model.enter(state, step).ok().filter(|_| !self.compared[parameter].is_empty())
        else {
            return sizes;
        };
        // A `require` may be what fails.
        _ = machine.decide(&self.model.operations[self.index]);
        for [left, right] in &self.compared[parameter] {
            if let (Ok(left), Ok(right)) = (machine.value(left), machine.value(right)) {
                let gap = left.int().saturating_sub(right.int());
                sizes.extend(
                    [size.saturating_sub(gap), size.saturating_add(gap)]
                        .iter()
                        .flat_map(|it| [-1, 0, 1].map(|by| it.saturating_add(by))),
                );
            }
        }
        sizes
    }

    pub fn steps(&self, state: &State, label: u32) -> Vec<Step> {
        let parameters = &self.model.operations[self.index].parameters;
        let values = Vec::from_iter((0..parameters.len()).map(|it| self.values(state, it, label)));
        let step = |arguments| Step { label, operation: self.index, arguments };
        let mut steps = Vec::from_iter(combinations(&values, MOST_COMBINATIONS).into_iter().map(step));
        for (parameter, own) in values
            .iter()
            .enumerate()
            .filter(|(it, own)| !own.is_empty() && (!self.compared[*it].is_empty() || (self.is_key[*it] && label <= 2)))
        {
            for base in Vec::from_iter(
                steps.iter().filter(|it| it.arguments[parameter] == own[0]).take(MOST_COMBINATIONS).cloned(),
            ) {
                // A comparison need not follow its parameter step by step. There are few states as yet to try these in.
                let scattered = (2..=16).chain((5..64).map(|bits| 1 << bits)).filter(|_| label <= 2);
                let sizes = self
                    .turning_points(state, &base, parameter)
                    .into_iter()
                    .chain(scattered)
                    .filter(|it| !self.sizes[parameter].contains(it));
                for value in sizes.filter_map(|size| resized(&parameters[parameter].domain, &own[0], size)) {
                    steps.push(base.clone());
                    steps.last_mut().into_iter().for_each(|it| it.arguments[parameter] = value.clone());
                }
            }
        }
        steps
    }
}

/// One of each. If there are more than `most`, an even sample of them.
pub(crate) fn combinations<T: Clone>(choices: &[Vec<T>], most: usize) -> Vec<Vec<T>> {
    let count = choices.iter().fold(1usize, |count, it| count.saturating_mul(it.len()));
    if count > most {
        let mut random = fastrand::Rng::with_seed(0);
        return (0..most)
            .map(|turn| {
                choices.iter().map(|it| it[if turn == 0 { 0 } else { random.usize(..it.len()) }].clone()).collect()
            })
            .collect();
    }
    let pick = |number: usize| {
        let digit =
            |rest: &mut usize, all: &Vec<T>| Some(all[std::mem::replace(rest, *rest / all.len()) % all.len()].clone());
        choices.iter().scan(number, digit).collect()
    };
    (0..count).map(pick).collect()
}

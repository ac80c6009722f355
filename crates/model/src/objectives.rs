//! What there is to test of each operation.

use std::collections::BTreeSet;

use vouchsafe_expr::{Binary, Unary};

use crate::eval::Machine;
use crate::model::{Clause, Condition, Model, Node, Operation, Parameter, Storage, Term, Type};
use crate::state::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aim {
    /// The outcome of this index.
    Outcome(usize),
    /// Two exceptions hold, and the first must win.
    Priority(usize, usize),
    Bound,
    /// The user has written it.
    Stated,
    /// The normal flow, with each call that this fault can strike failing in turn.
    Fault(usize),
}

#[derive(Clone, Debug)]
pub struct Objective {
    pub operation: usize,
    /// A C identifier that starts with the operation's name.
    pub name: String,
    pub aim: Aim,
    /// Whether it is another objective in a special state.
    pub is_situated: bool,
    /// No outcome before this one may win.
    pub(crate) reaches: usize,
    /// Indices of the operation's conditions, all of which must hold.
    pub(crate) holds: Vec<usize>,
}

pub(crate) struct Objectives {
    pub all: Vec<Objective>,
    /// By operation.
    pub conditions: Vec<Vec<Condition>>,
}

struct Deriver<'m> {
    model: &'m Model,
    index: usize,
    operation: &'m Operation,
    conditions: Vec<Condition>,
    all: Vec<Objective>,
}

/// The comparisons of integers in a term, except those under `any` and its kin.
pub(crate) fn comparisons(term: &Term) -> Vec<(Binary, &Term, &Term)> {
    let own = match &term.node {
        Node::Over(..) => return Vec::new(),
        Node::Binary(op, left, right) if op.compares() && left.ty == Type::Int => Some((*op, &**left, &**right)),
        _ => None,
    };
    own.into_iter().chain(term.children().into_iter().flat_map(comparisons)).collect()
}

fn negation(condition: &Condition) -> Condition {
    let term = Term { node: Node::Unary(Unary::Not, condition.term.clone().into()), ..condition.term.clone() };
    Condition { term, text: format!("!({})", condition.text) }
}

fn identifier(text: &str) -> String {
    let text = text.replace('-', " minus ").to_lowercase();
    Vec::from_iter(text.split(|it: char| !it.is_ascii_alphanumeric()).filter(|it| !it.is_empty())).join("_")
}

impl Objectives {
    pub fn of(model: &Model) -> Self {
        let mut objectives = Self { all: Vec::new(), conditions: Vec::new() };
        for (index, operation) in model.operations.iter().enumerate() {
            let mut deriver = Deriver { model, index, operation, conditions: Vec::new(), all: Vec::new() };
            deriver.derive();
            objectives.all.extend(deriver.all);
            objectives.conditions.push(deriver.conditions);
        }
        let mut taken = BTreeSet::new();
        for Objective { name, .. } in &mut objectives.all {
            let mut names = (1..).map(|number| if number == 1 { name.clone() } else { format!("{name}_{number}") });
            *name = names.find(|name| taken.insert(name.clone())).unwrap_or_default();
        }
        objectives
    }

    /// Those among `wanted`, all of one operation, that a step meets once `winner` has won.
    pub fn met(&self, wanted: &[usize], winner: usize, machine: &mut Machine) -> Vec<usize> {
        let Some(&first) = wanted.first() else { return Vec::new() };
        let conditions = &self.conditions[self.all[first].operation];
        let mut known = vec![None; conditions.len()];
        let mut holds =
            |&index: &usize| *known[index].get_or_insert_with(|| machine.holds(&conditions[index].term) == Ok(true));
        wanted
            .iter()
            .copied()
            .filter(|&it| winner >= self.all[it].reaches && self.all[it].holds.iter().all(&mut holds))
            .collect()
    }
}

impl Deriver<'_> {
    fn intern(&mut self, condition: Condition) -> usize {
        self.conditions.push(condition);
        self.conditions.len() - 1
    }

    fn read(&mut self, text: &str) -> Option<usize> {
        self.model.condition(self.index, text).map(|condition| self.intern(condition))
    }

    fn add(&mut self, name: &str, aim: Aim, reaches: usize, holds: Vec<usize>) {
        let name = format!("{}_{}", self.operation.name, identifier(name));
        self.all.push(Objective { operation: self.index, name, aim, is_situated: false, reaches, holds });
    }

    fn derive(&mut self) {
        let (model, operation, normal) = (self.model, self.operation, self.operation.normal());
        self.add("normal", Aim::Outcome(normal), normal, Vec::new());
        self.add_exceptions();
        operation
            .parameters
            .iter()
            .enumerate()
            .filter(|(_, it)| !it.is_out)
            .for_each(|(index, it)| self.add_bounds(index, it));
        self.add_limits();
        let plain = self.all.clone();
        for (suffix, text) in self.situations() {
            let Some(situation) = self.read(&text) else { continue };
            let situated = |it: &Objective| {
                let (name, holds) =
                    (format!("{}__{}", it.name, identifier(&suffix)), [&it.holds[..], &[situation]].concat());
                Objective { name, holds, is_situated: true, ..it.clone() }
            };
            self.all.extend(plain.iter().map(situated));
        }
        for (name, condition) in &operation.objectives {
            let holds = vec![self.intern(condition.clone())];
            self.add(name, Aim::Stated, normal, holds);
        }
        let own = self.index;
        for (index, fault) in model.faults.iter().enumerate().filter(|(_, it)| it.checks[own].is_some()) {
            self.add(&format!("under {}", fault.name), Aim::Fault(index), normal, Vec::new());
        }
    }

    fn add_exceptions(&mut self) {
        let exceptions = &self.operation.outcomes[..self.operation.normal()];
        for (index, outcome) in exceptions.iter().enumerate() {
            let mut none_earlier = Vec::new();
            for (number, cause) in (1..).zip(&outcome.causes) {
                let name = if outcome.causes.len() == 1 {
                    outcome.name.clone()
                } else {
                    format!("{} cause {number}", outcome.name)
                };
                let holds = [&none_earlier[..], &[self.intern(cause.clone())]].concat();
                self.add(&name, Aim::Outcome(index), index, holds);
                none_earlier.push(self.intern(negation(cause)));
            }
        }
        let guards = Vec::from_iter(exceptions.iter().map(|outcome| self.intern(outcome.guard.clone())));
        for (first, second) in
            (0..guards.len()).flat_map(|first| (first + 1..guards.len()).map(move |second| (first, second)))
        {
            let name = format!("{} before {}", exceptions[first].name, exceptions[second].name);
            self.add(&name, Aim::Priority(first, second), first, vec![guards[first], guards[second]]);
        }
    }

    fn add_bounds(&mut self, index: usize, Parameter { name, domain, .. }: &Parameter) {
        let operation = self.operation;
        let values = match domain.ty {
            _ if !domain.choices.is_empty() => {
                domain.choices.iter().map(|(_, it)| (format!("{name} {it}"), format!("{name} == ({it})"))).collect()
            }
            Type::Bool => vec![(name.clone(), name.clone()), (format!("not {name}"), format!("!{name}"))],
            Type::Int => {
                let ends = BTreeSet::from([domain.least, -1, 0, domain.most])
                    .into_iter()
                    .filter(|&it| domain.has(&Value::Int(it)));
                ends.map(|it| (format!("{name} {it}"), format!("{name} == {it}"))).collect()
            }
            Type::Text | Type::Bytes => BTreeSet::from([domain.least, domain.most])
                .iter()
                .map(|it| (format!("{name} of length {it}"), format!("len({name}) == {it}")))
                .collect(),
            _ => Vec::new(),
        };
        // A value shows nothing if an exception that does not look at it wins.
        let reaches = operation
            .outcomes
            .iter()
            .position(|it| operation.depends(&it.guard.term, index))
            .unwrap_or(operation.normal());
        for (name, text) in values {
            self.read(&text).into_iter().for_each(|condition| self.add(&name, Aim::Bound, reaches, vec![condition]));
        }
    }

    /// The last value on each side of every `<` and its kin.
    fn add_limits(&mut self) {
        let operation = self.operation;
        for clause in &operation.clauses {
            match clause {
                Clause::When(index) => {
                    let outcome = &operation.outcomes[*index];
                    // Another cause would hide the limit.
                    let denied = Vec::from_iter(outcome.causes.iter().map(|cause| self.intern(negation(cause))));
                    for (own, cause) in outcome.causes.iter().enumerate() {
                        let others = [&denied[..own], &denied[own + 1..]].concat();
                        self.add_limits_of(&cause.term, Some(&outcome.name), *index, &others);
                    }
                }
                Clause::Require(term) => self.add_limits_of(term, None, operation.normal(), &[]),
                Clause::Let(..) => {}
            }
        }
    }

    /// Without an `outcome`, the term is required, and only its true side can be tested.
    fn add_limits_of(&mut self, term: &Term, outcome: Option<&str>, reaches: usize, besides: &[usize]) {
        let model = self.model;
        for (op, left, right) in
            comparisons(term).into_iter().filter(|it| !matches!(it.0, Binary::Equal | Binary::Unequal))
        {
            let beside = if matches!(op, Binary::Greater | Binary::AtMost) { 1 } else { -1 };
            let sides = [0i128, beside].map(|offset| (offset, op.holds(offset.cmp(&0)) == Some(true)));
            for (offset, holds) in sides.into_iter().filter(|it| it.1 || outcome.is_some()) {
                let term = |node, ty| Term { node, ty, span: left.span };
                let offset_term = term(Node::Constant(Value::Int(offset), None), Type::Int);
                let limit = term(Node::Binary(Binary::Add, right.clone().into(), offset_term.into()), Type::Int);
                let text = format!(
                    "{} == {}{}",
                    model.quote(left.span),
                    model.quote(right.span),
                    [" - 1", "", " + 1"][(offset + 1) as usize]
                );
                let condition = self.intern(Condition {
                    term: term(Node::Binary(Binary::Equal, left.clone().into(), limit.into()), Type::Bool),
                    text,
                });
                let name = format!("{} {}", if holds { "just" } else { "almost" }, outcome.unwrap_or("allowed"));
                self.add(&name, Aim::Bound, reaches, [&[condition], besides].concat());
            }
        }
    }

    /// Special states, each with a name: those of the first object that it takes, or else of all that it touches.
    fn situations(&self) -> Vec<(String, String)> {
        let (model, operation, mut all) = (self.model, self.operation, Vec::new());
        let amounts = |name: &str, guard: &str, size: String, first: usize| {
            [("no", "=="), ("one", "=="), ("many", ">=")]
                .iter()
                .zip(first..)
                .map(|((word, sign), count)| (format!("{word} {name}"), format!("{guard}{size} {sign} {count}")))
                .collect::<Vec<_>>()
        };
        let taken =
            operation.parameters.iter().filter(|it| !it.is_out).find_map(|it| Some((&it.name, it.domain.class()?)));
        if let Some((name, class)) = taken {
            if model.parent_field(class).is_some() {
                all.extend(
                    (0..3)
                        .map(|depth| (format!("depth {depth}"), format!("{name} != null && depth({name}) == {depth}"))),
                );
            }
            for field in model
                .fields
                .iter()
                .filter(|it| model.overlap(it.owner, class) && !matches!(it.storage, Storage::Native(_)))
            {
                if matches!(field.domain.ty, Type::List { .. } | Type::Bytes) {
                    let guard = format!("{name} is {} && ", model.classes[field.owner].name);
                    all.extend(amounts(&field.name, &guard, format!("len({name}.{})", field.name), 0));
                }
            }
        }
        if !all.is_empty() {
            return all;
        }
        let updates = || operation.statements().flat_map(|it| it.terms());
        let guards = operation.clauses.iter().map(|clause| match clause {
            Clause::Require(term) | Clause::Let(_, term) => term,
            Clause::When(index) => &operation.outcomes[*index].guard.term,
        });
        let (mut classes, mut variables) = (BTreeSet::from_iter(taken.map(|it| it.1)), BTreeSet::new());
        for term in guards.chain(updates()).flat_map(Term::descendants) {
            match term.node {
                Node::New(class, ..) | Node::Extent(class) => _ = classes.insert(class),
                Node::Variable(index) if term.ty.has_length() => _ = variables.insert(&model.variables[index].name),
                _ => {}
            }
        }
        for class in classes {
            let name = &model.classes[class].name;
            let counts = amounts(name, "", format!("len({name})"), model.initial.extent(model, class).count());
            all.extend(counts.into_iter().skip(usize::from(taken.is_some_and(|it| it.1 == class))));
        }
        all.extend(variables.into_iter().flat_map(|name| amounts(name, "", format!("len({name})"), 0)));
        all
    }
}

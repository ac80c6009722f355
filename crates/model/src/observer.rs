//! Finds the calls that would notice if one thing about a state were otherwise, and those that remove an object.
//!
//! A way to notice is kept as a recipe, whose arguments are found from the object in question, so it serves again.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;
use vouchsafe_expr::Binary;

use crate::arguments::{combinations, made_up};
use crate::model::{CheckKind, ClassId, Domain, FieldId, Model, Piece, Statement, Storage, Type};
use crate::novelty::hash;
use crate::state::{Object, ObjectId, State, Value};
use crate::step::{Filling, Step};

const LONGEST_RECIPE: usize = 3;
/// The last call of a recipe may be repeated so often, as when a file is read in parts.
const MOST_REPEATS: usize = 64;
const MOST_ARGUMENTS: usize = 96;
/// The steps that one search tries, and how often a search for one topic may fail.
const WORK: usize = 30_000;
const MOST_FAILURES: usize = 12;

/// What is to be confirmed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Topic {
    Presence(ClassId),
    Absence(ClassId),
    Field(FieldId),
    Variable(usize),
}

#[derive(Clone, Debug, PartialEq)]
enum Source {
    Fixed(Value),
    /// These fields, followed from the object in question.
    Path(Vec<FieldId>),
    Length(FieldId),
    /// An object that has the one in question in this field.
    Referrer(FieldId),
    Newest(ClassId),
    Variable(usize),
}

type Recipe = Vec<(usize, Vec<Source>)>;

/// The state as the model has it, and one that must not be taken for it.
#[derive(Clone)]
pub(crate) struct Rivals {
    pub real: State,
    pub other: State,
}

#[derive(Clone)]
pub struct Observer<'m> {
    pub model: &'m Model,
    recipes: BTreeMap<Topic, Vec<Recipe>>,
    failures: BTreeMap<Topic, usize>,
}

enum Effect {
    Tells(Rivals),
    Leads(Rivals),
}

impl<'m> Observer<'m> {
    pub fn new(model: &'m Model) -> Self {
        Self { model, recipes: BTreeMap::new(), failures: BTreeMap::new() }
    }

    /// The changes that it has looked for, and found no way to see.
    pub fn blind_spots(&self) -> Vec<String> {
        let model = self.model;
        let words = |topic: &Topic| match *topic {
            Topic::Presence(class) => format!("that a {} exists", model.classes[class].name),
            Topic::Absence(class) => format!("that a {} is gone", model.classes[class].name),
            Topic::Field(field) => {
                format!("{}.{}", model.classes[model.fields[field].owner].name, model.fields[field].name)
            }
            Topic::Variable(index) => model.variables[index].name.clone(),
        };
        self.failures.keys().filter(|topic| !self.recipes.contains_key(topic)).map(words).collect()
    }

    fn sources(&self, domain: &Domain, subject: Option<&Object>) -> Vec<Source> {
        let model = self.model;
        let suits = |ty: &Type| match (ty, &domain.ty) {
            (Type::Object(one), Type::Object(other)) => model.overlap(*one, *other),
            (one, other) => one == other,
        };
        let mut all =
            Vec::from_iter(subject.filter(|it| suits(&Type::Object(it.class))).map(|_| Source::Path(Vec::new())));
        for &field in subject.iter().flat_map(|it| &model.classes[it.class].stored) {
            let own = &model.fields[field].domain;
            all.extend(suits(&own.ty).then(|| Source::Path(vec![field])));
            let further = (0..model.fields.len())
                .filter(|&it| own.class().is_some_and(|class| model.overlap(class, model.fields[it].owner)));
            let further = further.filter(|&it| {
                suits(&model.fields[it].domain.ty) && matches!(model.fields[it].storage, Storage::Slot(_))
            });
            all.extend(further.map(|next| Source::Path(vec![field, next])));
            all.extend((domain.ty == Type::Int && own.ty == Type::Bytes).then_some(Source::Length(field)));
        }
        all.extend(
            (0..model.variables.len()).filter(|&it| suits(&model.variables[it].domain.ty)).map(Source::Variable),
        );
        match domain.ty {
            _ if !domain.choices.is_empty() => {
                return domain.choices.iter().map(|it| Source::Fixed(it.0.clone())).collect();
            }
            Type::Bool => all = vec![Source::Fixed(Value::Bool(false)), Source::Fixed(Value::Bool(true))],
            Type::Object(class) => {
                let leads_here = |field: &crate::model::Field| {
                    field.domain.class().zip(subject).is_some_and(|(to, it)| model.is_a(it.class, to))
                };
                let fields =
                    model.fields.iter().enumerate().filter(|(_, it)| model.overlap(it.owner, class) && leads_here(it));
                all.extend(fields.map(|(field, _)| Source::Referrer(field)).chain([Source::Newest(class)]));
            }
            // The most that can be read shows the most.
            Type::Int => all
                .splice(0..0, [domain.most, 0.clamp(domain.least, domain.most)].map(|it| Source::Fixed(Value::Int(it))))
                .for_each(drop),
            _ if all.is_empty() => all.push(Source::Fixed(made_up(domain, 1.clamp(domain.least, domain.most), 0))),
            _ => {}
        }
        all
    }

    /// Those that change nothing come first.
    fn calls(&self, subject: Option<&Object>, is_chosen: impl Fn(&crate::Operation) -> bool) -> Recipe {
        let mut operations = Vec::from_iter(self.model.operations.iter().enumerate().filter(|(_, it)| is_chosen(it)));
        operations.sort_by_key(|(_, it)| {
            (it.statements().next().is_some(), it.statements().any(|it| matches!(it, Statement::Delete(_))))
        });
        let calls = operations.into_iter().flat_map(|(index, operation)| {
            let sources = operation
                .parameters
                .iter()
                .map(|it| if it.is_out { vec![Source::Fixed(Value::Null)] } else { self.sources(&it.domain, subject) });
            combinations(&Vec::from_iter(sources), MOST_ARGUMENTS).into_iter().map(move |sources| (index, sources))
        });
        calls.collect()
    }

    fn step(
        &self,
        (operation, sources): &(usize, Vec<Source>),
        subject: Option<&Object>,
        state: &State,
        label: u32,
    ) -> Option<Step> {
        let model = self.model;
        let value = |source: &Source| match source {
            Source::Fixed(value) => Some(value.clone()),
            Source::Path(fields) => match fields[..] {
                [] => Some(Value::Object(subject?.id)),
                [field] => subject?.get(model, field).cloned(),
                [field, next, ..] => state.object(subject?.get(model, field)?.object()?)?.get(model, next).cloned(),
            },
            Source::Length(field) => Some(Value::Int(subject?.get(model, *field)?.size())),
            Source::Referrer(field) => {
                let refers = |it: &&std::sync::Arc<Object>| {
                    subject.zip(it.get(model, *field)).is_some_and(|(subject, it)| it.refers_to(subject.id))
                };
                state.objects.iter().rfind(refers).map(|it| Value::Object(it.id))
            }
            Source::Newest(class) => state.extent(model, *class).last().map(|it| Value::Object(it.id)),
            Source::Variable(index) => Some(state.variables[*index].clone()),
        };
        let arguments = sources.iter().zip(&model.operations[*operation].parameters);
        let arguments = arguments.map(|(source, it)| {
            value(source).filter(|value| it.is_out || (*value != Value::Unknown && it.domain.has(value)))
        });
        Some(Step { label, operation: *operation, arguments: arguments.collect::<Option<_>>()? })
    }

    /// What a step's checks say, each of one thing that it observes.
    fn claims(&self, step: &Step, outcome: usize, fillings: &[Filling]) -> Vec<(String, Binary, Value)> {
        let (mut rest, mut claims) = (fillings, Vec::new());
        for check in &self.model.operations[step.operation].outcomes[outcome].checks {
            let holes = |part: &crate::Template| part.pieces.iter().filter(|it| !matches!(it, Piece::Code(_))).count();
            let own;
            (own, rest) = rest.split_at(check.parts.iter().map(holes).sum());
            let (op, expected) = match check.kind {
                CheckKind::Integers(op) => (op, 1),
                CheckKind::Text => (Binary::Equal, 1),
                CheckKind::Bytes => (Binary::Equal, 2),
                CheckKind::Truth => continue,
            };
            let (observed, own) = own.split_at(check.parts[..expected].iter().map(holes).sum());
            if let ([Piece::Value(_)], [Filling::Value(value), ..]) = (&check.parts[expected].pieces[..], own) {
                let code = check.parts[..expected]
                    .iter()
                    .flat_map(|it| &it.pieces)
                    .map(|it| if let Piece::Code(code) = it { code } else { "$" });
                claims.push((format!("{}{observed:?}", code.collect::<String>()), op, value.clone()));
            }
        }
        claims
    }

    /// `None` unless the same C is specified in both states, and either tells them apart for certain or does the same.
    fn effect(&self, rivals: &Rivals, step: &Step) -> Option<Effect> {
        let model = self.model;
        let run = |state| {
            let (outcome, mut machine) = model.begin(state, step).ok()?;
            Some((
                outcome,
                model.observe(step, outcome, &mut machine).ok()?,
                model.finish(step, outcome, machine).ok()?.into_owned(),
            ))
        };
        let ((outcome, [given, expected], real), (other_outcome, [other_given, other_expected], other)) =
            (run(&rivals.real)?, run(&rivals.other)?);
        if given != other_given {
            return None;
        } else if (outcome, &expected) == (other_outcome, &other_expected) {
            return Some(Effect::Leads(Rivals { real, other }));
        }
        let [ours, theirs] =
            [(outcome, &expected), (other_outcome, &other_expected)].map(|it| self.claims(step, it.0, it.1));
        let excludes = |one: &(String, Binary, Value), other: &(String, Binary, Value)| {
            one.0 == other.0 && one.1 == Binary::Equal && other.1.holds(one.2.cmp(&other.2)) == Some(false)
        };
        let tells = ours.iter().any(|one| theirs.iter().any(|other| excludes(one, other) || excludes(other, one)));
        tells.then_some(Effect::Tells(Rivals { real, other }))
    }

    /// Its steps and the states after them, if it tells the two apart.
    fn follow(
        &self,
        recipe: &[(usize, Vec<Source>)],
        subject: Option<&Object>,
        start: &Rivals,
        first_label: u32,
    ) -> Option<(Vec<Step>, Rivals)> {
        let (mut rivals, mut steps) = (start.clone(), Vec::new());
        for call in recipe.iter().chain(std::iter::repeat_n(recipe.last()?, MOST_REPEATS)) {
            steps.push(self.step(call, subject, &rivals.real, first_label + steps.len() as u32)?);
            rivals = match self.effect(&rivals, steps.last()?)? {
                Effect::Tells(after) => return Some((steps, after)),
                Effect::Leads(after) if steps.len() < recipe.len() => after,
                Effect::Leads(after)
                    if after.real != rivals.real
                        && after.real.objects.len() == rivals.real.objects.len()
                        && after.real != after.other =>
                {
                    after
                }
                Effect::Leads(_) => return None,
            };
        }
        None
    }

    fn search(&self, subject: Option<&Object>, start: &Rivals) -> Option<Recipe> {
        let (calls, first_label) = (self.calls(subject, |_| true), 1 << 29);
        let (mut level, mut seen, mut work) = (vec![(Recipe::new(), start.clone())], FxHashSet::default(), 0);
        // Looking must not change what is looked at, nor remove another object of its kind.
        let keeps = |state: &State| {
            subject.is_none_or(|subject| {
                start.real.objects.iter().filter(|it| it.class == subject.class).all(|it| state.object(it.id).is_some())
            })
        };
        let mut last_resort = None;
        for length in 0..LONGEST_RECIPE as u32 {
            let mut next = Vec::new();
            for ((so_far, rivals), call) in level.iter().flat_map(|node| calls.iter().map(move |call| (node, call))) {
                work += 1;
                if work > WORK {
                    return last_resort;
                }
                let Some(step) = self.step(call, subject, &rivals.real, first_label + length) else { continue };
                let recipe = || [&so_far[..], std::slice::from_ref(call)].concat();
                match self.effect(rivals, &step) {
                    Some(Effect::Tells(after)) if keeps(&after.real) => return Some(recipe()),
                    Some(Effect::Tells(_)) => _ = last_resort.get_or_insert_with(recipe),
                    Some(Effect::Leads(after))
                        if after.real != rivals.real
                            && after.real != after.other
                            && keeps(&after.real)
                            && seen.insert(hash(&after.real)) =>
                    {
                        if after.real.objects.len() == rivals.real.objects.len()
                            && self
                                .follow(std::slice::from_ref(call), subject, &after, first_label + length + 1)
                                .is_some()
                        {
                            return Some(recipe());
                        }
                        next.push((recipe(), after));
                    }
                    _ => {}
                }
            }
            level = next;
        }
        last_resort
    }

    /// By a recipe that it knows.
    pub(crate) fn distinguish(
        &self,
        topic: Topic,
        subject: Option<&Object>,
        rivals: &Rivals,
        first_label: u32,
    ) -> Option<(Vec<Step>, Rivals)> {
        self.recipes.get(&topic)?.iter().find_map(|recipe| self.follow(recipe, subject, rivals, first_label))
    }

    pub(crate) fn learn(&mut self, topic: Topic, subject: Option<&Object>, rivals: &Rivals) {
        if self.failures.get(&topic).is_some_and(|&it| it >= MOST_FAILURES) {
            return;
        }
        let Some(recipe) = self.search(subject, rivals) else { return *self.failures.entry(topic).or_default() += 1 };
        let (model, known) = (self.model, self.recipes.entry(topic).or_default());
        known.push(recipe);
        known.sort_by_key(|recipe| {
            (recipe.iter().filter(|it| model.operations[it.0].statements().next().is_some()).count(), recipe.len())
        });
    }

    /// A call that removes an object, and as little else as may be.
    pub(crate) fn undo(&self, id: ObjectId, state: &State, label: u32) -> Option<Step> {
        let subject = state.object(id).map(|it| &**it);
        let calls =
            self.calls(subject, |operation| operation.statements().any(|it| matches!(it, Statement::Delete(_))));
        let removals = calls.iter().filter_map(|call| {
            let step = self.step(call, subject, state, label)?;
            let after = self.model.take(state, &step).ok()?.after;
            let is_fit = after.object(id).is_none() && after.objects.iter().all(|it| state.object(it.id).is_some());
            let changed = after.objects.iter().filter(|it| state.object(it.id) != Some(it)).count();
            is_fit.then(|| ((state.objects.len() - after.objects.len(), step.arguments.is_empty(), changed), step))
        });
        removals.min_by_key(|it| it.0).map(|it| it.1)
    }
}

//! What sets a state apart from others, once names and exact amounts are left out.

use std::hash::{BuildHasher, Hash};

use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::model::{Domain, Model, Type};
use crate::state::{Object, State, Value};

/// Amounts up to this are all told apart.
const SMALL: u128 = 64;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Outline {
    /// One for each object, and one for the variables. Sorted.
    shapes: Vec<u64>,
    /// The rough size of each amount.
    amounts: Vec<u64>,
}

#[derive(Default)]
pub(crate) struct Seen {
    outlines: FxHashSet<u64>,
    singles: FxHashSet<u64>,
    pairs: FxHashSet<[u64; 2]>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Novelty {
    /// It has a shape or an amount that no other had.
    Single,
    Pair,
    /// Only the whole is new.
    Whole,
}

pub(crate) fn hash(of: impl Hash) -> u64 {
    FxBuildHasher.hash_one(of)
}

fn shape(domain: &Domain, value: &Value) -> u64 {
    match value {
        _ if !domain.choices.is_empty() => hash(value),
        Value::Bytes(text) if domain.ty == Type::Text => text.is_empty().into(),
        Value::Int(_) | Value::Bytes(_) | Value::List(_) => value.size().clamp(-1, 2) as u64,
        Value::Object(_) => 1,
        other => hash(other),
    }
}

fn magnitude(amount: i128) -> (bool, u32, u128) {
    let size = amount.unsigned_abs();
    let dropped = if size <= SMALL { 0 } else { size.ilog2() - 1 };
    (amount < 0, dropped, size >> dropped)
}

impl Outline {
    pub fn of(model: &Model, state: &State) -> Self {
        let fields = |object: &Object| model.classes[object.class].stored.iter().map(|&it| &model.fields[it].domain);
        let own = |object: &Object| {
            let referrers = |class| {
                state
                    .objects
                    .iter()
                    .filter(move |it| it.class == class && it.values.iter().any(|it| it.refers_to(object.id)))
            };
            let counts =
                (0..model.classes.len()).fold(0, |so_far, class| hash((so_far, referrers(class).take(2).count())));
            fields(object)
                .zip(&object.values)
                .fold(hash((object.class, counts)), |so_far, (domain, value)| hash((so_far, shape(domain, value))))
        };
        let own = Vec::from_iter(state.objects.iter().map(|it| own(it)));
        let place = |value: &Value| value.object().and_then(|id| state.objects.iter().position(|it| it.id == id));
        let with_referents = |first, values: &[Value]| {
            values.iter().fold(first, |so_far, it| hash((so_far, place(it).map(|at| own[at]))))
        };
        let mut shapes =
            Vec::from_iter(state.objects.iter().zip(&own).map(|(object, &own)| with_referents(own, &object.values)));
        let variables = || model.variables.iter().map(|it| &it.domain).zip(&state.variables);
        shapes.push(with_referents(
            variables().fold(0, |so_far, (domain, value)| hash((so_far, shape(domain, value)))),
            &state.variables,
        ));
        shapes.sort_unstable();

        let stored = state.objects.iter().flat_map(|object| {
            fields(object).zip(&object.values).enumerate().map(|(slot, it)| ((object.class, slot), it))
        });
        let all = stored.chain(variables().enumerate().map(|(index, it)| ((usize::MAX, index), it)));
        let sizes = all
            .filter(|(_, (domain, _))| domain.ty != Type::Text)
            .map(|(place, (_, value))| hash((place, magnitude(value.size()))));
        let counts = (0..model.classes.len()).map(|class| hash((class, state.extent(model, class).count())));
        let mut amounts = Vec::from_iter(sizes.chain(counts));
        amounts.sort_unstable();
        Self { shapes, amounts }
    }

    fn pairs(&self) -> impl Iterator<Item = [u64; 2]> {
        self.shapes
            .iter()
            .enumerate()
            .flat_map(|(at, &one)| self.shapes[at + 1..].iter().map(move |&other| [one, other]))
    }
}

impl Seen {
    pub fn has(&self, outline: &Outline) -> bool {
        self.outlines.contains(&hash(outline))
    }

    pub fn novelty(&self, outline: &Outline) -> Option<Novelty> {
        if outline.shapes.iter().chain(&outline.amounts).any(|it| !self.singles.contains(it)) {
            Some(Novelty::Single)
        } else if outline.pairs().any(|it| !self.pairs.contains(&it)) {
            Some(Novelty::Pair)
        } else {
            (!self.has(outline)).then_some(Novelty::Whole)
        }
    }

    pub fn add(&mut self, outline: &Outline) {
        self.outlines.insert(hash(outline));
        self.singles.extend(outline.shapes.iter().chain(&outline.amounts));
        self.pairs.extend(outline.pairs());
    }
}

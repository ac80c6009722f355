//! The values of terms, and the effects of updates.

use std::borrow::Cow;
use std::sync::Arc;

use vouchsafe_expr::{Binary, Span, Unary};

use crate::model::{Builtin, ClassId, Domain, FieldId, Fold, Model, Node, Statement, Storage, Term, Type};
use crate::state::{Object, ObjectId, State, Value};

const DEEPEST_CALLS: usize = 64;
const MOST_CALLS: usize = 200_000;
/// Of any text, bytes or collection.
pub const LONGEST: usize = 1 << 20;
/// The objects of out parameters have their indices as ordinals, and all others come after them.
const FIRST_ORDINAL: u32 = 1 << 16;

/// Why something has no value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// The model does not say what happens: a `require` fails, a bound is passed, or a value is unknown.
    Unspecified,
    /// The model is at fault.
    Mistake(Span, &'static str),
}

pub type Evaluated<T = Value> = Result<T, Stop>;

pub struct Machine<'a> {
    pub model: &'a Model,
    pub state: Cow<'a, State>,
    /// A `let` without a value matters only once it is used.
    locals: Vec<Evaluated>,
    /// Of the first locals.
    pub(crate) spellings: Vec<Option<String>>,
    base: usize,
    depth: usize,
    calls: usize,
    next: ObjectId,
}

fn list(ty: &Type, mut all: Vec<Value>) -> Value {
    if matches!(ty, Type::List { is_set: true, .. }) {
        all.sort();
        all.dedup();
    }
    Value::List(all.into())
}

impl<'a> Machine<'a> {
    /// `step` labels the objects that it makes.
    pub fn new(model: &'a Model, state: &'a State, step: u32, arguments: &[Value]) -> Self {
        let (locals, next) = (arguments.iter().cloned().map(Ok).collect(), ObjectId { step, ordinal: FIRST_ORDINAL });
        Self { model, state: Cow::Borrowed(state), locals, spellings: Vec::new(), base: 0, depth: 0, calls: 0, next }
    }

    pub(crate) fn bind(&mut self, local: usize, value: Evaluated) {
        if self.locals.len() <= self.base + local {
            self.locals.resize(self.base + local + 1, Err(Stop::Unspecified));
        }
        self.locals[self.base + local] = value;
    }

    pub(crate) fn holds(&mut self, term: &Term) -> Evaluated<bool> {
        Ok(self.value(term)? == Value::Bool(true))
    }

    pub fn id(&mut self, term: &Term) -> Evaluated<ObjectId> {
        self.value(term)?.object().ok_or(Stop::Mistake(term.span, "this is null"))
    }

    fn object(&self, id: ObjectId, span: Span) -> Evaluated<&Object> {
        self.state.object(id).map(|it| &**it).ok_or(Stop::Mistake(span, "this object does not exist at this point"))
    }

    fn field(&self, id: ObjectId, field: FieldId, span: Span) -> Evaluated {
        let (model, object) = (self.model, self.object(id, span)?);
        match (&model.fields[field].storage, object.get(model, field)) {
            (_, Some(Value::Unknown)) => Err(Stop::Unspecified),
            (_, Some(value)) => Ok(value.clone()),
            (&Storage::Inverse(link), _) if model.is_a(object.class, model.fields[field].owner) => {
                let mut members = Vec::new();
                let class = model.fields[field].domain.element.as_ref().and_then(|it| it.class()).unwrap_or_default();
                for other in self.state.extent(model, class) {
                    match other.get(model, link) {
                        Some(Value::Unknown) => return Err(Stop::Unspecified),
                        Some(value) if value.refers_to(id) => members.push(Value::Object(other.id)),
                        _ => {}
                    }
                }
                Ok(list(&model.fields[field].domain.ty, members))
            }
            _ => Err(Stop::Mistake(span, "this object is of a class without that field")),
        }
    }

    pub fn value(&mut self, term: &Term) -> Evaluated {
        let model = self.model;
        Ok(match &term.node {
            Node::Constant(value, _) => value.clone(),
            Node::Local(local) => self.locals.get(self.base + local).cloned().unwrap_or(Err(Stop::Unspecified))?,
            Node::Variable(index) => {
                self.state.variables.get(*index).cloned().ok_or(Stop::Mistake(term.span, "this has no value yet"))?
            }
            Node::Extent(class) => {
                list(&term.ty, self.state.extent(model, *class).map(|it| Value::Object(it.id)).collect())
            }
            Node::Field(object, field) => self.id(object).and_then(|id| self.field(id, *field, object.span))?,
            Node::Is(object, class) => {
                let found = self.value(object)?.object().and_then(|id| self.state.object(id));
                Value::Bool(found.is_some_and(|it| model.is_a(it.class, *class)))
            }
            Node::Unary(Unary::Not, operand) => Value::Bool(!self.holds(operand)?),
            Node::Unary(Unary::Negate, operand) => Value::Int(self.value(operand)?.int().saturating_neg()),
            Node::Unary(Unary::Complement, operand) => Value::Int(!self.value(operand)?.int()),
            Node::Binary(op, left, right) => self.binary(term, *op, left, right)?,
            Node::Choose(parts) => {
                self.holds(&parts[0]).and_then(|holds| self.value(&parts[if holds { 1 } else { 2 }]))?
            }
            Node::Builtin(builtin, arguments) => {
                self.values(arguments).and_then(|it| self.builtin(term, *builtin, it))?
            }
            Node::Call(function, arguments) => self.within(term, *function, arguments, Self::value)?,
            Node::Over(fold, local, collection, body) => self.fold(term, *fold, *local, collection, body)?,
            Node::New(class, out, values) => {
                self.values(values).and_then(|it| self.create(*class, *out, it, term.span))?
            }
        })
    }

    fn values(&mut self, terms: &[Term]) -> Evaluated<Vec<Value>> {
        terms.iter().map(|term| self.value(term)).collect()
    }

    /// Does something with a function's body while its parameters have their values.
    fn within<T>(
        &mut self,
        call: &Term,
        function: usize,
        arguments: &[Term],
        work: fn(&mut Self, &Term) -> Evaluated<T>,
    ) -> Evaluated<T> {
        let (arguments, body) = (self.values(arguments)?, self.model.functions[function].body.as_ref());
        self.calls += 1;
        let body = body.filter(|_| self.depth < DEEPEST_CALLS && self.calls < MOST_CALLS);
        let body =
            body.ok_or(Stop::Mistake(call.span, "these calls nest more than 64 deep, or number more than 200,000"))?;
        let (outer, own) = (self.base, self.locals.len());
        self.locals.extend(arguments.into_iter().map(Ok));
        (self.base, self.depth) = (own, self.depth + 1);
        let result = work(self, body);
        self.locals.truncate(own);
        (self.base, self.depth) = (outer, self.depth - 1);
        result
    }

    /// An integer in the words of C, if it is made of constants that have names there.
    pub fn spelling(&mut self, term: &Term) -> Evaluated<Option<String>> {
        Ok(match &term.node {
            Node::Local(local) if self.depth == 0 => self.spellings.get(*local).cloned().flatten(),
            Node::Constant(_, name) => name.as_deref().map(str::to_owned),
            Node::Choose(parts) => {
                self.holds(&parts[0]).and_then(|holds| self.spelling(&parts[if holds { 1 } else { 2 }]))?
            }
            Node::Call(function, arguments) => self.within(term, *function, arguments, Self::spelling)?,
            Node::Unary(Unary::Negate, operand) => {
                self.spelling(operand)?.filter(|it| !it.contains([' ', '-'])).map(|it| format!("-{it}"))
            }
            Node::Binary(Binary::BitOr, left, right) if self.value(right)?.int() == 0 => self.spelling(left)?,
            Node::Binary(Binary::BitOr, left, right) if self.value(left)?.int() == 0 => self.spelling(right)?,
            Node::Binary(Binary::BitOr, left, right) => {
                self.spelling(left)?.zip(self.spelling(right)?).map(|(one, other)| format!("{one} | {other}"))
            }
            _ => None,
        })
    }

    fn binary(&mut self, term: &Term, op: Binary, left: &Term, right: &Term) -> Evaluated {
        let first = self.value(left)?;
        let second = match (op, &first) {
            (Binary::And, Value::Bool(true)) | (Binary::Or, Value::Bool(false)) | (Binary::OrElse, Value::Null) => {
                return self.value(right);
            }
            (Binary::And | Binary::Or | Binary::OrElse, _) => return Ok(first),
            _ => self.value(right)?,
        };
        Ok(match (op, &first, &second) {
            _ if op.compares() => Value::Bool(op.holds(first.cmp(&second)) == Some(true)),
            (Binary::In, ..) => Value::Bool(second.list().contains(&first)),
            (_, Value::Int(one), Value::Int(other)) => Value::Int(
                op.of_integers(*one, *other)
                    .ok_or(Stop::Mistake(term.span, "this divides by zero, or its value needs more than 128 bits"))?,
            ),
            _ if first.size() + second.size() > LONGEST as i128 => return Err(Stop::Unspecified),
            (_, Value::Bytes(one), Value::Bytes(other)) => Value::Bytes([&one[..], other].concat().into()),
            (Binary::Add, ..) => list(&term.ty, [first.list(), second.list()].concat()),
            _ => Value::List(first.list().iter().filter(|it| !second.list().contains(it)).cloned().collect()),
        })
    }

    fn builtin(&mut self, term: &Term, builtin: Builtin, mut all: Vec<Value>) -> Evaluated {
        let mistake = |message| Stop::Mistake(term.span, message);
        let length = |number: i128| match usize::try_from(number) {
            Err(_) if number < 0 => Err(mistake("a position or length here is negative")),
            length => length.ok().filter(|&it| it <= LONGEST).ok_or(Stop::Unspecified),
        };
        Ok(match builtin {
            Builtin::List => list(&term.ty, all),
            Builtin::Convert if term.ty == Type::Bytes => {
                let bytes = all[0]
                    .list()
                    .iter()
                    .map(|it| u8::try_from(it.int()).map_err(|_| mistake("a byte is from 0 to 255")));
                Value::Bytes(bytes.collect::<Evaluated<_>>()?)
            }
            Builtin::Convert => list(&term.ty, all[0].list().to_vec()),
            Builtin::Index => {
                let at = length(all[1].int())?;
                let element =
                    all[0].list().get(at).cloned().or(all[0].bytes().get(at).map(|&it| Value::Int(it.into())));
                element.ok_or(mistake("this index is past the end"))?
            }
            Builtin::Slice => {
                let to = length(all.get(2).map_or(i128::MAX, Value::int).min(all[0].size()))?;
                let part = length(all[1].int().min(to as i128))?..to;
                if let Value::Bytes(bytes) = &all[0] {
                    Value::Bytes(bytes[part].into())
                } else {
                    Value::List(all[0].list()[part].into())
                }
            }
            Builtin::Len => Value::Int(all[0].size()),
            Builtin::Min => all.swap_remove(0).min(all.swap_remove(0)),
            Builtin::Max => all.swap_remove(0).max(all.swap_remove(0)),
            Builtin::Overwrite => {
                let (mut bytes, at, end) =
                    (all[0].bytes().to_vec(), length(all[1].int())?, length(all[1].int() + all[2].size())?);
                bytes.resize(end.max(bytes.len()), 0);
                bytes[at..end].copy_from_slice(all[2].bytes());
                Value::Bytes(bytes.into())
            }
            Builtin::Resize => Value::Bytes(
                all[0].bytes().iter().copied().chain(std::iter::repeat(0)).take(length(all[1].int())?).collect(),
            ),
            Builtin::Sort => {
                let mut sorted = all[0].list().to_vec();
                sorted.sort();
                Value::List(sorted.into())
            }
            Builtin::Join => {
                let parts = Vec::from_iter(all[0].list().iter().map(Value::bytes));
                length(parts.iter().map(|it| it.len() as i128 + all[1].size()).sum())?;
                Value::Bytes(parts.join(all[1].bytes()).into())
            }
            Builtin::Range => {
                let count = length(all[1].int().saturating_sub(all[0].int()).max(0))?;
                Value::List((all[0].int()..).take(count).map(Value::Int).collect())
            }
            Builtin::Depth(parent) => {
                let (mut id, mut depth) = (all[0].object().ok_or(mistake("the object here is null"))?, 0);
                while let Some(next) = self.field(id, parent, term.span)?.object() {
                    if depth > self.state.objects.len() {
                        return Err(mistake("this object is its own ancestor"));
                    }
                    (id, depth) = (next, depth + 1);
                }
                Value::Int(depth as i128)
            }
        })
    }

    fn fold(&mut self, term: &Term, fold: Fold, local: usize, collection: &Term, body: &Term) -> Evaluated {
        let (mut kept, mut total) = (Vec::new(), 0i128);
        for element in self.value(collection)?.list() {
            self.bind(local, Ok(element.clone()));
            match (fold, self.value(body)?) {
                (Fold::Find, Value::Bool(true)) => return Ok(element.clone()),
                (Fold::Any, decided @ Value::Bool(true)) | (Fold::All, decided @ Value::Bool(false)) => {
                    return Ok(decided);
                }
                (Fold::Count, Value::Bool(true)) => total += 1,
                (Fold::Sum, value) => total = total.checked_add(value.int()).ok_or(Stop::Unspecified)?,
                (Fold::Filter, Value::Bool(true)) => kept.push(element.clone()),
                (Fold::Map, value) => kept.push(value),
                _ => {}
            }
        }
        Ok(match fold {
            Fold::Find => Value::Null,
            Fold::Any | Fold::All => Value::Bool(fold == Fold::All),
            Fold::Count | Fold::Sum => Value::Int(total),
            Fold::Filter | Fold::Map => list(&term.ty, kept),
        })
    }

    /// Refuses what may not be stored there.
    fn admit(&self, domain: &Domain, value: &Value, span: Span) -> Evaluated<()> {
        match (value, domain.class(), &domain.element) {
            (Value::Null, ..) if !domain.is_optional => {
                return Err(Stop::Mistake(span, "null is stored where the type has no `?`"));
            }
            (&Value::Object(id), Some(class), _) if !self.model.is_a(self.object(id, span)?.class, class) => {
                return Err(Stop::Mistake(span, "an object is stored where its class does not belong"));
            }
            (Value::List(all), _, Some(element)) => all.iter().try_for_each(|it| self.admit(element, it, span))?,
            _ => {}
        }
        if domain.has(value) { Ok(()) } else { Err(Stop::Unspecified) }
    }

    fn create(&mut self, class: ClassId, out: Option<usize>, values: Vec<Value>, span: Span) -> Evaluated {
        let model = self.model;
        let mut stored = model.classes[class].stored.iter().zip(&values);
        stored.try_for_each(|(&field, value)| self.admit(&model.fields[field].domain, value, span))?;
        if model.classes[class]
            .lineage
            .iter()
            .any(|&it| self.state.extent(model, it).count() >= model.classes[it].scope)
        {
            return Err(Stop::Unspecified);
        }
        self.next.ordinal += 1;
        let id = ObjectId { ordinal: out.map_or(self.next.ordinal, |index| index as u32), ..self.next };
        if self.state.object(id).is_some() {
            return Err(Stop::Mistake(span, "an out parameter gets a second object here"));
        }
        self.state.to_mut().objects.push(Arc::new(Object { id, class, values }));
        Ok(Value::Object(id))
    }

    /// Gives the next variable its first value.
    pub(crate) fn initialise(&mut self, domain: &Domain, term: &Term) -> Evaluated<()> {
        let value = self.value(term)?;
        self.admit(domain, &value, term.span).map(|()| self.state.to_mut().variables.push(value))
    }

    pub(crate) fn run(&mut self, statements: &[Statement]) -> Evaluated<()> {
        statements.iter().try_for_each(|statement| self.statement(statement))
    }

    fn statement(&mut self, statement: &Statement) -> Evaluated<()> {
        let model = self.model;
        match statement {
            Statement::SetField(object, field, term) => {
                let (id, value) = (self.id(object)?, self.value(term)?);
                self.admit(&model.fields[*field].domain, &value, term.span)?;
                let slot = model.classes[self.object(id, object.span)?.class].stored.iter().position(|it| it == field);
                let slot = slot.ok_or(Stop::Mistake(object.span, "this object is of a class without that field"))?;
                self.state.to_mut().object_mut(id).into_iter().for_each(|it| it.values[slot] = value.clone());
            }
            Statement::SetVariable(index, term) => {
                let value = self.value(term)?;
                self.admit(&model.variables[*index].domain, &value, term.span)?;
                self.state.to_mut().variables[*index] = value;
            }
            Statement::Let(local, term) => self.value(term).map(|value| self.bind(*local, Ok(value)))?,
            Statement::Delete(object) => {
                let id = self.id(object)?;
                self.state.to_mut().delete(model, id);
                let is_lost = |(value, variable): (&Value, &crate::model::Variable)| {
                    *value == Value::Null && !variable.domain.is_optional
                };
                if self.state.variables.iter().zip(&model.variables).any(is_lost) {
                    return Err(Stop::Mistake(
                        object.span,
                        "this deletes the object of an `init` whose type has no `?`",
                    ));
                }
            }
            Statement::If(condition, then, otherwise) => {
                self.holds(condition).and_then(|it| self.run(if it { then } else { otherwise }))?
            }
            Statement::For(local, collection, body) => {
                for element in self.value(collection)?.list() {
                    if element.object().is_none_or(|id| self.state.object(id).is_some()) {
                        self.bind(*local, Ok(element.clone()));
                        self.run(body)?;
                    }
                }
            }
        }
        Ok(())
    }
}

//! Expressions over the model's own values.

use vouchsafe_expr::{Binary, Expr, Kind, Name, Span, Unary};

use super::{Lowered, require_distinct};
use crate::eval::Machine;
use crate::model::{Builtin, Fold, Model, Node, Operation, Storage, Term, Type};
use crate::state::{State, Value};

#[derive(Clone)]
pub struct Scope<'m> {
    pub model: &'m Model,
    /// Each with its local. A later one hides an earlier.
    pub names: Vec<(String, usize, Type)>,
    pub locals: usize,
    pub may_create: bool,
}

fn sequence(element: Type) -> Type {
    Type::List { is_set: false, element: element.into() }
}

impl<'m> Scope<'m> {
    pub fn new(model: &'m Model) -> Self {
        Self { model, names: Vec::new(), locals: 0, may_create: false }
    }

    pub fn within(model: &'m Model, operation: &Operation) -> Self {
        Self { names: operation.names.clone(), locals: operation.locals, ..Self::new(model) }
    }

    pub fn declare(&mut self, name: &str, ty: Type) -> usize {
        self.names.push((name.to_owned(), self.locals, ty));
        self.locals += 1;
        self.locals - 1
    }

    /// What `work` declares is gone afterwards.
    pub fn inner<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.names.len();
        let result = work(self);
        self.names.truncate(outer);
        result
    }

    pub fn words(&self, ty: &Type) -> String {
        match ty {
            Type::Object(class) => self.model.classes[*class].name.clone(),
            Type::List { is_set, element } => {
                format!("{}<{}>", if *is_set { "set" } else { "seq" }, self.words(element))
            }
            Type::Int => "an integer".to_owned(),
            other => format!("{other:?}").to_lowercase(),
        }
    }

    fn mismatch<T>(&self, term: &Term, wanted: &str) -> Lowered<T> {
        Err(term.span.problem(format!("this is {}, where {wanted} is needed", self.words(&term.ty))))
    }

    /// Whether a value of one type may be of the other. Classes are checked when a value is stored.
    fn fits(&self, from: &Type, to: &Type) -> bool {
        match (from, to) {
            (Type::Nothing, _) | (Type::Null, Type::Object(_)) | (Type::Text, Type::Bytes) => true,
            (Type::Object(one), Type::Object(other)) => self.model.overlap(*one, *other),
            (Type::List { element: one, .. }, Type::List { element: other, .. }) => self.fits(one, other),
            (Type::List { element, is_set: false }, Type::Bytes) => matches!(**element, Type::Int | Type::Nothing),
            _ => from == to,
        }
    }

    fn coerce(&self, term: Term, to: &Type) -> Lowered<Term> {
        match &term.ty {
            from if !self.fits(from, to) => self.mismatch(&term, &self.words(to)),
            from @ Type::List { .. } if from != to => {
                Ok(Term { span: term.span, node: Node::Builtin(Builtin::Convert, vec![term]), ty: to.clone() })
            }
            _ => Ok(term),
        }
    }

    fn common(&self, one: &Type, other: &Type) -> Option<Type> {
        match (one, other) {
            (Type::Object(one), Type::Object(other)) => self.model.classes[*one]
                .lineage
                .iter()
                .find(|&&it| self.model.is_a(*other, it))
                .map(|&it| Type::Object(it)),
            (Type::List { is_set, element }, Type::List { is_set: other_is_set, element: other }) => {
                Some(Type::List { is_set: is_set | other_is_set, element: self.common(element, other)?.into() })
            }
            _ => [(one, other), (other, one)]
                .into_iter()
                .find(|(from, to)| self.fits(from, to))
                .map(|(_, to)| to.clone()),
        }
    }

    /// In a type that they share.
    fn alike(&mut self, all: &[&Expr]) -> Lowered<(Vec<Term>, Type)> {
        let (terms, mut ty) = (all.iter().map(|it| self.term(it)).collect::<Lowered<Vec<_>>>()?, Type::Nothing);
        for term in &terms {
            ty = self.common(&ty, &term.ty).map_or_else(|| self.mismatch(term, &self.words(&ty)), Ok)?;
        }
        Ok((terms.into_iter().map(|term| self.coerce(term, &ty)).collect::<Lowered<_>>()?, ty))
    }

    pub fn typed(&mut self, expr: &Expr, ty: &Type) -> Lowered<Term> {
        self.term(expr).and_then(|term| self.coerce(term, ty))
    }

    pub fn constant(&mut self, expr: &Expr, ty: &Type) -> Lowered<Value> {
        let term = self.typed(expr, ty)?;
        Machine::new(self.model, &State::default(), 0, &[])
            .value(&term)
            .map_err(|_| expr.span.problem("this must be a constant"))
    }

    /// With its class.
    pub fn object(&mut self, expr: &Expr) -> Lowered<(Term, usize)> {
        let term = self.term(expr)?;
        if let Type::Object(class) = term.ty { Ok((term, class)) } else { self.mismatch(&term, "an object") }
    }

    /// With the type of its elements.
    pub fn collection(&mut self, expr: &Expr) -> Lowered<(Term, Type)> {
        let term = self.term(expr)?;
        if let Type::List { element, .. } = term.ty.clone() {
            Ok((term, *element))
        } else {
            self.mismatch(&term, "a class, a set or a seq")
        }
    }

    fn with_length(&mut self, expr: &Expr) -> Lowered<Term> {
        let term = self.term(expr)?;
        if term.ty.has_length() { Ok(term) } else { self.mismatch(&term, "text, bytes, a set or a seq") }
    }

    pub fn named(&self, name: &str) -> Option<(Node, Type)> {
        let model = self.model;
        if let Some((_, local, ty)) = self.names.iter().rfind(|it| it.0 == name) {
            Some((Node::Local(*local), ty.clone()))
        } else if let Some(index) = model.variables.iter().position(|it| it.name == name) {
            Some((Node::Variable(index), model.variables[index].domain.ty.clone()))
        } else if let Some(class) = model.classes.iter().position(|it| it.name == name) {
            Some((Node::Extent(class), Type::List { is_set: true, element: Type::Object(class).into() }))
        } else {
            model.constants.get(name).map(|&number| (Node::Constant(Value::Int(number), Some(name.into())), Type::Int))
        }
    }

    pub fn term(&mut self, expr: &Expr) -> Lowered<Term> {
        let (model, span) = (self.model, expr.span);
        let constant = |value, ty| (Node::Constant(value, None), ty);
        let (node, ty) = match &expr.kind {
            Kind::Null => constant(Value::Null, Type::Null),
            Kind::Bool(truth) => constant(Value::Bool(*truth), Type::Bool),
            Kind::Integer(number) => constant(Value::Int(*number), Type::Int),
            Kind::Text(text) => {
                constant(Value::Bytes(text[..].into()), if text.contains(&0) { Type::Bytes } else { Type::Text })
            }
            Kind::Float(_) => return Err(span.problem("a model has no floating point")),
            Kind::Code | Kind::Arrow(..) => return Err(span.problem("C can stand only in a call and after `=>`")),
            Kind::Name(name) => self.named(name).ok_or_else(|| {
                span.problem(format!("`{name}` is not declared, and is no integer constant of an included header"))
            })?,
            Kind::List(all) => {
                self.alike(&Vec::from_iter(all)).map(|(all, ty)| (Node::Builtin(Builtin::List, all), sequence(ty)))?
            }
            Kind::Unary(op, operand) => {
                let ty = if *op == Unary::Not { Type::Bool } else { Type::Int };
                (Node::Unary(*op, self.typed(operand, &ty)?.into()), ty)
            }
            Kind::Binary(op, left, right) => self.binary(*op, left, right)?,
            Kind::Choose(condition, one, other) => {
                let (condition, (mut both, ty)) = (self.typed(condition, &Type::Bool)?, self.alike(&[one, other])?);
                (Node::Choose([condition, both.remove(0), both.remove(0)].into()), ty)
            }
            Kind::Is(object, class) => (Node::Is(self.object(object)?.0.into(), model.class_named(class)?), Type::Bool),
            Kind::Member(object, name) => {
                let (object, class) = self.object(object)?;
                let field = model.field_named(class, name)?;
                if matches!(model.fields[field].storage, Storage::Native(_)) {
                    return Err(name
                        .span
                        .problem("this field exists only in C, so it can stand only alone in `${}` or after `=>`"));
                }
                (Node::Field(object.into(), field), model.fields[field].domain.ty.clone())
            }
            Kind::Index(whole, index) => {
                let whole = self.with_length(whole)?;
                let ty = match &whole.ty {
                    Type::List { is_set: true, .. } => return self.mismatch(&whole, "something with an order"),
                    Type::List { element, .. } => (**element).clone(),
                    _ => Type::Int,
                };
                (Node::Builtin(Builtin::Index, vec![whole, self.typed(index, &Type::Int)?]), ty)
            }
            Kind::Slice(whole, from, to) => {
                let (whole, zero) = (self.with_length(whole)?, Expr { kind: Kind::Integer(0), span });
                let (ty, mut all) = (whole.ty.clone(), vec![whole]);
                for end in [Some(from.as_deref().unwrap_or(&zero)), to.as_deref()].into_iter().flatten() {
                    all.push(self.typed(end, &Type::Int)?);
                }
                (Node::Builtin(Builtin::Slice, all), ty)
            }
            Kind::Call(name, arguments) => self.call(name, arguments, span)?,
            Kind::Over { function, variable, collection, body } => self.over(function, variable, collection, body)?,
            Kind::New(class, fields) => self.creation(class, fields, span)?,
        };
        Ok(Term { node, ty, span })
    }

    fn binary(&mut self, op: Binary, left: &Expr, right: &Expr) -> Lowered<(Node, Type)> {
        let (mut both, ty) = match op {
            Binary::In => {
                let (collection, element) = self.collection(right)?;
                (vec![self.typed(left, &element)?, collection], Type::Bool)
            }
            Binary::And | Binary::Or => {
                (vec![self.typed(left, &Type::Bool)?, self.typed(right, &Type::Bool)?], Type::Bool)
            }
            Binary::OrElse | Binary::Add | Binary::Subtract => self.alike(&[left, right])?,
            _ if op.compares() => self.alike(&[left, right])?,
            _ => (vec![self.typed(left, &Type::Int)?, self.typed(right, &Type::Int)?], Type::Int),
        };
        let suits = match (op, &ty) {
            (Binary::Equal | Binary::Unequal | Binary::In | Binary::And | Binary::Or, _) => true,
            (Binary::OrElse, _) => matches!(ty, Type::Object(_)),
            (_, Type::Text | Type::Bytes) => op != Binary::Subtract,
            (_, Type::List { .. }) => !op.compares(),
            _ => ty == Type::Int,
        };
        if !suits {
            return Err(left.span.to(right.span).problem(format!(
                "`{}` does not apply to {}",
                op.sign(),
                self.words(&ty)
            )));
        }
        Ok((
            Node::Binary(op, both.remove(0).into(), both.remove(0).into()),
            if op.compares() { Type::Bool } else { ty },
        ))
    }

    fn arguments(&mut self, given: &[Expr], types: &[Type], span: Span) -> Lowered<Vec<Term>> {
        if given.len() != types.len() {
            return Err(span.problem(format!(
                "this takes {} argument{}",
                types.len(),
                if types.len() == 1 { "" } else { "s" }
            )));
        }
        given.iter().zip(types).map(|(expr, ty)| self.typed(expr, ty)).collect()
    }

    pub fn is_function(&self, name: &str) -> bool {
        self.model.functions.iter().any(|it| it.name == name)
            || ["len", "min", "max", "overwrite", "resize", "sort", "join", "range", "depth"].contains(&name)
    }

    fn call(&mut self, name: &Name, given: &[Expr], span: Span) -> Lowered<(Node, Type)> {
        let model = self.model;
        if let Some((index, function)) = model.functions.iter().enumerate().find(|(_, it)| it.name == name.text) {
            let unstated = || {
                name.span.problem(format!(
                    "`{}` is used before its end, so it must state its type: `fn {0}(…): TYPE = …`",
                    name.text
                ))
            };
            return Ok((
                Node::Call(index, self.arguments(given, &function.parameters, span)?),
                function.result.clone().ok_or_else(unstated)?,
            ));
        }
        let only = |builtin, term, ty| Ok((Node::Builtin(builtin, vec![term]), ty));
        let (builtin, parameters, result) = match (&name.text[..], given) {
            ("len", [whole]) => return only(Builtin::Len, self.with_length(whole)?, Type::Int),
            ("sort", [all]) => {
                return self.collection(all).and_then(|(all, element)| only(Builtin::Sort, all, sequence(element)));
            }
            ("depth", [object]) => {
                let (object, class) = self.object(object)?;
                let parent = model
                    .parent_field(class)
                    .ok_or_else(|| span.problem("its class has no optional reference to its own kind"))?;
                return only(Builtin::Depth(parent), object, Type::Int);
            }
            ("join", [all, _]) => {
                let (_, element) = self.collection(all)?;
                let ty = if element == Type::Bytes { element } else { Type::Text };
                (Builtin::Join, vec![sequence(ty.clone()), ty.clone()], ty)
            }
            ("min", _) => (Builtin::Min, vec![Type::Int; 2], Type::Int),
            ("max", _) => (Builtin::Max, vec![Type::Int; 2], Type::Int),
            ("range", _) => (Builtin::Range, vec![Type::Int; 2], sequence(Type::Int)),
            ("resize", _) => (Builtin::Resize, vec![Type::Bytes, Type::Int], Type::Bytes),
            ("overwrite", _) => (Builtin::Overwrite, vec![Type::Bytes, Type::Int, Type::Bytes], Type::Bytes),
            (known, _) if self.is_function(known) => return Err(span.problem("this has the wrong number of arguments")),
            (other, _) => return Err(name.span.problem(format!("no function is named `{other}`"))),
        };
        Ok((Node::Builtin(builtin, self.arguments(given, &parameters, span)?), result))
    }

    fn over(&mut self, function: &Name, variable: &Name, collection: &Expr, body: &Expr) -> Lowered<(Node, Type)> {
        let (collection, element) = self.collection(collection)?;
        let (fold, wanted, result) = match &function.text[..] {
            "find" if !matches!(element, Type::Object(_)) => {
                return self.mismatch(&collection, "a collection of objects");
            }
            "find" => (Fold::Find, Type::Bool, element.clone()),
            "any" => (Fold::Any, Type::Bool, Type::Bool),
            "all" => (Fold::All, Type::Bool, Type::Bool),
            "count" => (Fold::Count, Type::Bool, Type::Int),
            "sum" => (Fold::Sum, Type::Int, Type::Int),
            "filter" => (Fold::Filter, Type::Bool, collection.ty.clone()),
            "map" => (Fold::Map, Type::Nothing, Type::Nothing),
            _ => {
                return Err(function
                    .span
                    .problem("only find, any, all, count, sum, filter and map range over a collection"));
            }
        };
        self.inner(|scope| {
            let local = scope.declare(&variable.text, element);
            let body = if fold == Fold::Map { scope.term(body) } else { scope.typed(body, &wanted) }?;
            let ty = if fold == Fold::Map { sequence(body.ty.clone()) } else { result };
            Ok((Node::Over(fold, local, collection.into(), body.into()), ty))
        })
    }

    fn creation(&mut self, name: &Name, given: &[(Name, Expr)], span: Span) -> Lowered<(Node, Type)> {
        let (model, class) = (self.model, self.model.class_named(name)?);
        if !self.may_create {
            return Err(span.problem("`new` can stand only among the updates of an outcome, or in an `init`"));
        } else if model.classes[class].is_abstract {
            return Err(name.span.problem(format!("{} is abstract", name.text)));
        }
        require_distinct(given.iter().map(|it| &it.0))?;
        let stored = Vec::from_iter(model.classes[class].stored.iter().map(|&it| &model.fields[it]));
        if let Some((field, _)) = given.iter().find(|(field, _)| stored.iter().all(|it| it.name != field.text)) {
            return Err(field.span.problem(format!("{} stores no field `{}`", name.text, field.text)));
        }
        let value = |field: &crate::model::Field| match given.iter().find(|it| it.0.text == field.name) {
            Some((_, value)) => self.typed(value, &field.domain.ty),
            None => Err(span.problem(format!("this gives no value for `{}`", field.name))),
        };
        Ok((Node::New(class, None, stored.into_iter().map(value).collect::<Lowered<_>>()?), Type::Object(class)))
    }
}

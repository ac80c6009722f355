//! Resolves a model's names and checks its types.

mod checks;
mod domains;
mod operations;
mod terms;

use std::collections::{BTreeMap, BTreeSet};

use vouchsafe_expr::{Name, Parser, Problem, Span};

use self::domains::Domains;
use self::terms::Scope;
use crate::eval::{Machine, Stop};
use crate::model::{Class, Condition, Domain, Field, Function, Model, Storage, Type, Variable};
use crate::syntax::{self, Syntax, TypeForm, inside};

type Lowered<T> = Result<T, Problem>;

/// How many objects of a class may exist at once, unless the model says.
const USUAL_SCOPE: usize = 8;
const LARGEST_SCOPE: i128 = 1000;

fn require_distinct<'a>(names: impl IntoIterator<Item = &'a Name>) -> Lowered<()> {
    let mut seen = BTreeSet::new();
    let twice = names.into_iter().find(|name| !seen.insert(&name.text));
    twice.map_or(Ok(()), |name| Err(name.span.problem(format!("`{}` is declared twice", name.text))))
}

impl Stop {
    pub fn problem(self, place: Span) -> Problem {
        match self {
            Self::Mistake(span, message) => span.problem(message),
            Self::Unspecified => place.problem("this is outside the bounds of its type, or the scope of its class"),
        }
    }
}

impl Model {
    /// `constants` are the integers that its headers name.
    pub fn new(syntax: &Syntax, constants: BTreeMap<String, i128>) -> Lowered<Self> {
        let (classes, variables) = (syntax.classes.iter().map(|it| &it.name), syntax.variables.iter().map(|it| &it.0));
        require_distinct(syntax.types.iter().map(|it| &it.0).chain(classes).chain(variables))?;
        require_distinct(syntax.functions.iter().map(|it| &it.name))?;
        require_distinct(syntax.rules.iter().map(|it| &it.name))?;
        require_distinct(syntax.operations.iter().map(|it| &it.name))?;
        require_distinct(syntax.faults.iter().map(|it| &it.name))?;
        require_distinct(syntax.mutants.iter().map(|it| &it.name))?;
        let (text, preamble, mutants) = (syntax.text.clone(), syntax.preamble.clone(), syntax.mutants.clone());
        let mut model = Self { text, preamble, mutants, constants, ..Self::default() };
        model.add_classes(syntax)?;
        let mut domains = Domains::default();
        // Bounds may call functions that take nothing, and those can serve as named numbers.
        model.add_functions(
            syntax,
            &domains,
            |function| function.parameters.is_empty() && function.result.is_none(),
            true,
        )?;
        syntax.types.iter().try_for_each(|(name, ty)| domains.declare(&model, name, ty))?;
        model.add_fields(syntax, &domains)?;
        model.add_scopes(syntax)?;
        model.add_variables(syntax, &domains)?;
        model.add_functions(syntax, &domains, |_| true, false)?;
        let code =
            |all: &[Span]| all.iter().map(|&span| Scope::new(&model).fixed_template(span)).collect::<Lowered<_>>();
        (model.before_each, model.after_each) = (code(&syntax.before_each)?, code(&syntax.after_each)?);
        model.operations = syntax
            .operations
            .iter()
            .map(|it| operations::operation(&model, syntax, &domains, it))
            .collect::<Lowered<_>>()?;
        model.faults = syntax.faults.iter().map(|it| operations::fault(&model, it)).collect::<Lowered<_>>()?;
        if model.operations.is_empty() {
            return Err(Span::default().problem("a model needs at least one `op`"));
        }
        Ok(model)
    }

    /// Reads a condition as though it stood at the end of an operation. `None` if it makes no sense there.
    pub fn condition(&self, operation: usize, text: &str) -> Option<Condition> {
        let expr = Parser::new(text).and_then(Parser::whole).ok()?;
        let term = Scope::within(self, &self.operations[operation]).typed(&expr, &Type::Bool).ok()?;
        Some(Condition { term, text: text.to_owned() })
    }

    fn class_named(&self, name: &Name) -> Lowered<usize> {
        let class = self.classes.iter().position(|class| class.name == name.text);
        class.ok_or_else(|| name.span.problem(format!("no class is named `{}`", name.text)))
    }

    /// One that an object of the class has, or may have if it is of a subclass.
    fn field_named(&self, class: usize, name: &Name) -> Lowered<usize> {
        let fits =
            |&field: &usize| self.fields[field].name == name.text && self.overlap(class, self.fields[field].owner);
        let (own, text) = (&self.classes[class].name, &name.text);
        match Vec::from_iter((0..self.fields.len()).filter(fits))[..] {
            [field] => Ok(field),
            [] => Err(name.span.problem(format!("{own} has no field `{text}`"))),
            _ => Err(name.span.problem(format!(
                "several subclasses of {own} have a field `{text}`; move it to {own}, or rename one"
            ))),
        }
    }

    fn add_classes(&mut self, syntax: &Syntax) -> Lowered<()> {
        for (id, class) in syntax.classes.iter().enumerate() {
            let base =
                |name: &Name| self.class_named(name).map_err(|it| it.span.problem(it.message + " above this one"));
            let inherited = class.base.as_ref().map(base).transpose()?.map(|base| self.classes[base].lineage.clone());
            let lineage = [vec![id], inherited.unwrap_or_default()].concat();
            let scope = if class.base.is_some() { usize::MAX } else { USUAL_SCOPE };
            self.classes.push(Class {
                name: class.name.text.clone(),
                is_abstract: class.is_abstract,
                lineage,
                stored: Vec::new(),
                scope,
            });
        }
        Ok(())
    }

    fn add_fields(&mut self, syntax: &Syntax, domains: &Domains) -> Lowered<()> {
        let mut inverses = Vec::new();
        for (owner, class) in syntax.classes.iter().enumerate() {
            let lineage = self.classes[owner].lineage.clone();
            require_distinct(lineage.iter().rev().flat_map(|&it| &syntax.classes[it].fields).map(|it| &it.0))?;
            let mut stored = lineage.get(1).map(|&base| self.classes[base].stored.clone()).unwrap_or_default();
            for (name, ty, inverse) in &class.fields {
                let id = self.fields.len();
                let (domain, storage) = match (&ty.form, inverse) {
                    (TypeForm::Code, None) => (Domain::of(Type::Nothing), Storage::Native(self.quote(inside(ty.span)))),
                    (_, None) => (domains.of(self, ty)?, Storage::Slot(stored.len())),
                    (_, Some(_)) => (domains.of(self, ty)?, Storage::Inverse(id)),
                };
                stored.extend(matches!(storage, Storage::Slot(_)).then_some(id));
                inverses.extend(inverse.as_ref().map(|link| (id, link, ty.span)));
                self.fields.push(Field { name: name.text.clone(), owner, domain, storage });
            }
            self.classes[owner].stored = stored;
        }
        for (id, name, span) in inverses {
            let Field { domain, owner, .. } = &self.fields[id];
            let class = domain
                .element
                .as_ref()
                .and_then(|it| it.class())
                .filter(|_| matches!(domain.ty, Type::List { is_set: true, .. }));
            let link =
                self.field_named(class.ok_or_else(|| span.problem("an inverse is a `set` of a class"))?, name)?;
            let Field { domain, storage, .. } = &self.fields[link];
            if !matches!(storage, Storage::Slot(_))
                || !domain.element.as_deref().unwrap_or(domain).class().is_some_and(|it| self.overlap(it, *owner))
            {
                return Err(name
                    .span
                    .problem(format!("this is no stored reference to a {}", self.classes[*owner].name)));
            }
            self.fields[id].storage = Storage::Inverse(link);
        }
        Ok(())
    }

    fn add_scopes(&mut self, syntax: &Syntax) -> Lowered<()> {
        for (count, name) in &syntax.scopes {
            let (number, class) = (Scope::new(self).constant(count, &Type::Int)?.int(), self.class_named(name)?);
            if !(1..=LARGEST_SCOPE).contains(&number) {
                return Err(count.span.problem(format!("a scope is from 1 to {LARGEST_SCOPE}")));
            }
            self.classes[class].scope = number as usize;
            // The usual limit of its family must not undercut what is stated.
            let root = *self.classes[class].lineage.last().unwrap_or(&class);
            if !syntax.scopes.iter().any(|(_, name)| name.text == self.classes[root].name) {
                self.classes[root].scope += number as usize;
            }
        }
        Ok(())
    }

    fn add_variables(&mut self, syntax: &Syntax, domains: &Domains) -> Lowered<()> {
        let mut values = Vec::new();
        for (name, ty, value) in &syntax.variables {
            let (stated, mut scope) = (ty.as_ref().map(|ty| domains.of(self, ty)).transpose()?, Scope::new(self));
            scope.may_create = true;
            let term = stated
                .as_ref()
                .map_or_else(|| scope.clone().term(value), |domain| scope.clone().typed(value, &domain.ty))?;
            if stated.is_none() && matches!(&term.ty, Type::Null | Type::List { .. }) {
                return Err(name.span.problem(format!("say what type it has: `init {}: TYPE = …`", name.text)));
            }
            let domain = stated.unwrap_or_else(|| Domain { is_optional: false, ..Domain::of(term.ty.clone()) });
            self.variables.push(Variable { name: name.text.clone(), domain });
            values.push(term);
        }
        let mut machine = Machine::new(self, &self.initial, 0, &[]);
        for (variable, term) in self.variables.iter().zip(&values) {
            machine.initialise(&variable.domain, term).map_err(|stop| stop.problem(term.span))?;
        }
        self.initial = machine.state.into_owned();
        Ok(())
    }

    /// If `is_early`, one that cannot be understood yet is left for later.
    fn add_functions(
        &mut self,
        syntax: &Syntax,
        domains: &Domains,
        is_chosen: fn(&syntax::Function) -> bool,
        is_early: bool,
    ) -> Lowered<()> {
        let is_new = |it: &&syntax::Function| {
            is_chosen(it) && self.functions.iter().all(|known| known.name != it.name.text || known.body.is_none())
        };
        let chosen = Vec::from_iter(syntax.functions.iter().filter(is_new));
        let mut places = Vec::new();
        for function in &chosen {
            require_distinct(function.parameters.iter().map(|it| &it.name))?;
            let parameters =
                function.parameters.iter().map(|it| Ok(domains.of(self, &it.ty)?.ty)).collect::<Lowered<_>>()?;
            let result = function.result.as_ref().map(|it| domains.of(self, it)).transpose()?.map(|it| it.ty);
            let place =
                self.functions.iter().position(|it| it.name == function.name.text).unwrap_or(self.functions.len());
            if place == self.functions.len() {
                self.functions.push(Function { name: function.name.text.clone(), parameters, result, body: None });
            }
            places.push(place);
        }
        for (function, place) in chosen.into_iter().zip(places) {
            let (mut scope, Function { parameters, result, .. }) = (Scope::new(self), &self.functions[place]);
            function
                .parameters
                .iter()
                .zip(parameters)
                .for_each(|(it, ty)| _ = scope.declare(&it.name.text, ty.clone()));
            match result
                .as_ref()
                .map_or_else(|| scope.clone().term(&function.body), |ty| scope.clone().typed(&function.body, ty))
            {
                Ok(body) => {
                    self.functions[place].result.get_or_insert(body.ty.clone());
                    self.functions[place].body = Some(body);
                }
                Err(_) if is_early => {}
                Err(problem) => return Err(problem),
            }
        }
        Ok(())
    }
}

//! Operations with their rules and updates, and faults.

use vouchsafe_expr::{Binary, Expr, Kind, Name};

use super::domains::Domains;
use super::terms::Scope;
use super::{Lowered, require_distinct};
use crate::eval::LONGEST;
use crate::model::{
    Clause, Condition, Failure, Fault, Model, Node, Operation, Outcome, Parameter, Statement, Storage, Template, Type,
};
use crate::syntax::{self, Syntax};

/// Their pairs are objectives.
const MOST_OUTCOMES: usize = 64;

struct Body<'a> {
    syntax: &'a Syntax,
    domains: &'a Domains,
    scope: Scope<'a>,
    operation: Operation,
    has_call: bool,
    has_normal_flow: bool,
    /// The rules that are being read.
    using: Vec<&'a str>,
}

fn condition(scope: &mut Scope, expr: &Expr) -> Lowered<Condition> {
    Ok(Condition { term: scope.typed(expr, &Type::Bool)?, text: scope.model.quote(expr.span) })
}

fn parameter(model: &Model, domains: &Domains, written: &syntax::Parameter) -> Lowered<Parameter> {
    let domain = domains.of(model, &written.ty)?;
    let objection = match domain.ty {
        Type::Object(_) => None,
        _ if written.is_out => Some("an out parameter is of a class; other results are checked after `=>`"),
        Type::List { .. } => Some("an operation takes no set or seq; build one up by calls"),
        Type::Text | Type::Bytes if domain.choices.is_empty() && domain.most > LONGEST as i128 => {
            Some("a parameter needs a range of lengths up to 1048576, as in `text[0..8]`")
        }
        _ => None,
    };
    objection.map_or(Ok(Parameter { name: written.name.text.clone(), domain, is_out: written.is_out }), |it| {
        Err(written.ty.span.problem(it))
    })
}

pub fn operation(model: &Model, syntax: &Syntax, domains: &Domains, written: &syntax::Operation) -> Lowered<Operation> {
    require_distinct(written.parameters.iter().map(|it| &it.name))?;
    let parameters: Vec<_> =
        written.parameters.iter().map(|it| parameter(model, domains, it)).collect::<Lowered<_>>()?;
    let mut scope = Scope::new(model);
    parameters.iter().for_each(|it| _ = scope.declare(&it.name, it.domain.ty.clone()));
    let (Name { text: name, span }, covers) = (written.name.clone(), written.covers.clone());
    let (clauses, call, outcomes, objectives, names, locals) = Default::default();
    let operation = Operation { name, span, covers, parameters, clauses, call, outcomes, objectives, names, locals };
    let mut body =
        Body { syntax, domains, scope, operation, has_call: false, has_normal_flow: false, using: Vec::new() };
    written.clauses.iter().try_for_each(|clause| body.add(clause))?;
    if !body.has_call {
        return Err(span.problem("this operation has no `call`"));
    } else if !body.has_normal_flow {
        return Err(span.problem("this operation has no normal flow; end it with `else => …`"));
    }
    Ok(Operation { names: body.scope.names, locals: body.scope.locals, ..body.operation })
}

impl<'a> Body<'a> {
    fn add(&mut self, clause: &'a syntax::Clause) -> Lowered<()> {
        match clause {
            syntax::Clause::Require(expr) => {
                self.operation.clauses.push(Clause::Require(self.scope.typed(expr, &Type::Bool)?))
            }
            syntax::Clause::Let(name, expr) => {
                let term = self.scope.term(expr)?;
                self.operation.clauses.push(Clause::Let(self.scope.declare(&name.text, term.ty.clone()), term));
            }
            syntax::Clause::Call(span) if self.has_call => return Err(span.problem("an operation has one `call`")),
            syntax::Clause::Call(span) => (self.operation.call, self.has_call) = (self.scope.template(*span)?, true),
            syntax::Clause::Use(name, arguments) => self.add_rules(name, arguments)?,
            syntax::Clause::Objective(name, expr) => {
                self.operation.objectives.push((name.text.clone(), condition(&mut self.scope, expr)?))
            }
            syntax::Clause::Outcome(outcome) => self.add_outcome(outcome)?,
        }
        Ok(())
    }

    fn add_rules(&mut self, name: &'a Name, arguments: &[Expr]) -> Lowered<()> {
        let rules = self.syntax.rules.iter().find(|it| it.name.text == name.text);
        let rules = rules.ok_or_else(|| name.span.problem(format!("no rules are named `{}`", name.text)))?;
        if self.using.contains(&&name.text[..]) || self.operation.clauses.len() > 100 * MOST_OUTCOMES {
            return Err(name.span.problem("these rules use themselves, or others without end"));
        } else if arguments.len() != rules.parameters.len() {
            return Err(name.span.problem("this has the wrong number of arguments"));
        }
        let mut own = Scope { names: Vec::new(), ..self.scope.clone() };
        for (parameter, argument) in rules.parameters.iter().zip(arguments) {
            let ty = self.domains.of(own.model, &parameter.ty)?.ty;
            // The argument's own locals must not be those of the parameters before it.
            self.scope.locals = own.locals;
            let term = self.scope.typed(argument, &ty)?;
            own.locals = self.scope.locals;
            self.operation.clauses.push(Clause::Let(own.declare(&parameter.name.text, ty), term));
        }
        let (outer, first) = (std::mem::replace(&mut self.scope, own).names, self.operation.outcomes.len());
        self.using.push(&name.text);
        rules.clauses.iter().try_for_each(|clause| self.add(clause))?;
        self.using.pop();
        self.operation.outcomes[first..].iter_mut().for_each(|it| it.covers.extend(rules.covers.iter().cloned()));
        self.scope.names = outer;
        Ok(())
    }

    fn add_outcome(&mut self, written: &syntax::Outcome) -> Lowered<()> {
        let (Name { text, span }, outcomes) = (&written.name, &mut self.operation.outcomes);
        if self.has_normal_flow {
            return Err(span.problem("nothing can come after the normal flow, which always holds"));
        } else if outcomes.len() == MOST_OUTCOMES {
            return Err(span.problem(format!("an operation has at most {MOST_OUTCOMES} outcomes")));
        }
        // Rules that are used twice bring each name twice.
        let mut names = (1..).map(|number| if number == 1 { text.clone() } else { format!("{text}_{number}") });
        let name = names.find(|name| outcomes.iter().all(|it| it.name != *name)).unwrap_or_default();
        let (scope, always) = (&mut self.scope, Expr { kind: Kind::Bool(true), span: *span });
        let guard = written.guard.as_ref().unwrap_or(&always);
        let causes = guard.split(Binary::Or).into_iter().map(|it| condition(scope, it)).collect::<Lowered<_>>()?;
        let (guard, checks) = (condition(scope, guard)?, scope.checks(&written.checks)?);
        let updates = updates(scope, &self.operation.parameters, &written.updates)?;
        self.has_normal_flow = written.guard.is_none();
        self.operation.clauses.push(Clause::When(outcomes.len()));
        outcomes.push(Outcome { name, span: *span, covers: written.covers.clone(), guard, causes, checks, updates });
        Ok(())
    }
}

fn updates(scope: &mut Scope, parameters: &[Parameter], written: &[syntax::Statement]) -> Lowered<Vec<Statement>> {
    let outside = std::mem::replace(&mut scope.may_create, true);
    let all = scope.inner(|scope| written.iter().map(|it| update(scope, parameters, it)).collect());
    scope.may_create = outside;
    all
}

fn update(scope: &mut Scope, parameters: &[Parameter], written: &syntax::Statement) -> Lowered<Statement> {
    let model = scope.model;
    Ok(match written {
        syntax::Statement::Delete(object) => Statement::Delete(scope.object(object)?.0),
        syntax::Statement::Make(object) => {
            scope.term(object).map(|term| Statement::Let(scope.declare("", Type::Null), term))?
        }
        syntax::Statement::Let(name, value) => {
            scope.term(value).map(|term| Statement::Let(scope.declare(&name.text, term.ty.clone()), term))?
        }
        syntax::Statement::If(condition, then, otherwise) => Statement::If(
            scope.typed(condition, &Type::Bool)?,
            updates(scope, parameters, then)?,
            updates(scope, parameters, otherwise)?,
        ),
        syntax::Statement::For(name, collection, body) => scope.inner(|scope| {
            let (collection, element) = scope.collection(collection)?;
            Ok(Statement::For(scope.declare(&name.text, element), collection, updates(scope, parameters, body)?))
        })?,
        syntax::Statement::Assign(place, value) => {
            let target = scope.term(place)?;
            let mut term = scope.typed(value, &target.ty)?;
            match (target.node, &mut term.node) {
                (Node::Field(object, field), _) if matches!(model.fields[field].storage, Storage::Slot(_)) => {
                    Statement::SetField(*object, field, term)
                }
                (Node::Field(..), _) => {
                    return Err(place.span.problem("an inverse follows from the other field; set that"));
                }
                (Node::Variable(index), _) => Statement::SetVariable(index, term),
                (Node::Local(local), Node::New(_, out, _)) if parameters.get(local).is_some_and(|it| it.is_out) => {
                    *out = Some(local);
                    Statement::Let(local, term)
                }
                _ => {
                    return Err(place
                        .span
                        .problem("only a field or an `init` can be set, and an out parameter to a `new` object"));
                }
            }
        }
    })
}

fn names(expr: &Expr) -> Vec<&str> {
    if let Kind::Name(name) = &expr.kind { vec![name] } else { expr.children().into_iter().flat_map(names).collect() }
}

pub fn fault(model: &Model, written: &syntax::Fault) -> Lowered<Fault> {
    let number = |expr: &Expr| match expr.kind {
        Kind::Null => Ok((0, "0".to_owned())),
        _ => {
            let number = Scope::new(model).constant(expr, &Type::Int)?.int();
            let name = matches!(expr.kind, Kind::Name(_)).then(|| model.quote(expr.span));
            Ok((number, name.unwrap_or_else(|| number.to_string())))
        }
    };
    if let Some(name) =
        written.during.iter().chain(&written.except).find(|name| model.operations.iter().all(|it| it.name != name.text))
    {
        return Err(name.span.problem(format!("no operation is named `{}`", name.text)));
    }
    // The variables that its checks look at. A call without them, such as one that returns nothing, cannot report it.
    let mentions =
        |operation: &Operation, word: &str| syntax::words(operation.call.span.of(&model.text)).any(|it| it == word);
    let mut results = Vec::from_iter(written.failure.iter().flat_map(|it| &it.checks).flat_map(names));
    results.retain(|word| !model.constants.contains_key(*word) && model.operations.iter().any(|it| mentions(it, word)));
    let checks = |operation: &Operation| {
        let is_in = |names: &[Name]| names.iter().any(|it| it.text == operation.name);
        let can_tell = results.iter().all(|word| mentions(operation, word));
        let strikes = (is_in(&written.during) || (written.during.is_empty() && can_tell)) && !is_in(&written.except);
        strikes.then(|| Scope::new(model).checks(written.failure.as_ref().map_or(&[], |it| &it.checks))).transpose()
    };
    let field = |(class, name): &(Name, Name)| match model.field_named(model.class_named(class)?, name)? {
        field if matches!(model.fields[field].storage, Storage::Slot(_)) => Ok(field),
        _ => Err(name.span.problem("name a field that is stored, not an inverse or one of C")),
    };
    let failure = |it: &syntax::Failure| {
        Ok(Failure {
            recovery: it.recovery.map_or(Ok(Template::default()), |span| Scope::new(model).fixed_template(span))?,
            updates: updates(&mut Scope::new(model), &[], &it.updates)?,
            may_be_old: it.may_be_old,
            may_be_new: it.may_be_new,
            known: it.known.as_ref().map(|all| all.iter().map(field).collect::<Lowered<_>>()).transpose()?,
        })
    };
    require_distinct(&written.functions)?;
    Ok(Fault {
        name: written.name.text.clone(),
        span: written.name.span,
        covers: written.covers.clone(),
        functions: written.functions.iter().map(|it| (it.text.clone(), it.span)).collect(),
        value: number(&written.value)?,
        errno: written.errno.as_ref().map(number).transpose()?,
        may_go_unnoticed: written.may_go_unnoticed,
        failure: written.failure.as_ref().map(failure).transpose()?,
        checks: model.operations.iter().map(checks).collect::<Lowered<_>>()?,
    })
}

//! Proves that an objective's conditions cannot hold together, in any state.
//!
//! Every value is an integer, null is 0, and whatever is not understood is an uninterpreted function. Each fact that is
//! stated holds in all states, so a contradiction can be missed but never made up.

use std::collections::{BTreeMap, BTreeSet};

use vouchsafe_expr::{Binary, Unary};
use vouchsafe_solve::{Decision, decide};

use crate::model::{Builtin, Clause, Condition, Domain, Fold, Model, Node, Operation, Storage, Term, Type};
use crate::objectives::Objective;
use crate::state::Value;

const EFFORT: u32 = 500_000;
/// So many bodies of functions are read in all.
const MOST_UNFOLDINGS: usize = 200;

struct Encoder<'m> {
    model: &'m Model,
    operation: &'m Operation,
    declarations: BTreeSet<String>,
    facts: BTreeSet<String>,
    /// Short names for long terms, and for what must be the same wherever it is written.
    names: BTreeMap<String, String>,
    texts: Vec<&'m [u8]>,
    unfolding: Vec<usize>,
    unfolded: usize,
    /// How many collections are being ranged over.
    depth: usize,
}

type Locals = BTreeMap<usize, String>;

/// An operation's conditions as SMT-LIB.
pub(crate) struct Theory {
    script: String,
    /// That each outcome is reached, and that each condition holds.
    reached: Vec<String>,
    conditions: Vec<String>,
}

fn number(value: i128) -> String {
    if value < 0 { format!("(- {})", value.unsigned_abs()) } else { value.to_string() }
}

fn sort(ty: &Type) -> &'static str {
    if *ty == Type::Bool { "Bool" } else { "Int" }
}

impl Theory {
    pub fn new(model: &Model, operation: &Operation, conditions: &[Condition]) -> Self {
        let (declarations, facts, names, texts, unfolding, unfolded, depth) = Default::default();
        let mut encoder = Encoder { model, operation, declarations, facts, names, texts, unfolding, unfolded, depth };
        let mut locals = Locals::new();
        for (index, parameter) in operation.parameters.iter().enumerate() {
            let value = encoder.symbol(&format!("parameter.{}", parameter.name), &parameter.domain.ty, &[]);
            if !parameter.is_out {
                encoder.bound(&value, &parameter.domain);
            }
            locals.insert(index, value);
        }
        let (mut so_far, mut reached) = ("true".to_owned(), Vec::new());
        for clause in &operation.clauses {
            match clause {
                Clause::Let(local, term) => _ = locals.insert(*local, encoder.encode(term, &locals)),
                Clause::Require(term) => so_far = format!("(and {so_far} {})", encoder.encode(term, &locals)),
                Clause::When(index) => {
                    reached.push(so_far.clone());
                    so_far = format!(
                        "(and {so_far} (not {}))",
                        encoder.encode(&operation.outcomes[*index].guard.term, &locals)
                    );
                }
            }
        }
        let conditions = conditions.iter().map(|it| encoder.encode(&it.term, &locals)).collect();
        let facts = encoder.facts.iter().map(|fact| format!("(assert {fact})\n"));
        let head = "(declare-fun len (Int) Int)\n(declare-fun class (Int) Int)\n".to_owned();
        Self { script: [head].into_iter().chain(encoder.declarations).chain(facts).collect(), reached, conditions }
    }

    pub fn refutes(&self, objective: &Objective) -> bool {
        let wanted = [&self.reached[objective.reaches]]
            .into_iter()
            .chain(objective.holds.iter().map(|&it| &self.conditions[it]));
        let script = self.script.clone() + &wanted.map(|it| format!("(assert {it})\n")).collect::<String>();
        matches!(decide(&script, &[], &[], EFFORT).0, Decision::Unsatisfiable(_))
    }
}

impl<'m> Encoder<'m> {
    /// An uninterpreted function of integers, applied.
    fn symbol(&mut self, name: &str, ty: &Type, arguments: &[&str]) -> String {
        self.declarations.insert(format!(
            "(declare-fun {name} ({}) {})\n",
            vec!["Int"; arguments.len()].join(" "),
            sort(ty)
        ));
        if arguments.is_empty() { name.to_owned() } else { format!("({name} {})", arguments.join(" ")) }
    }

    /// A constant that is the same for the same key.
    fn opaque(&mut self, key: String, ty: &Type) -> String {
        let fresh = format!("t{}", self.names.len());
        let name = self.names.entry(format!("{} {key}", sort(ty))).or_insert(fresh).clone();
        self.symbol(&name, ty, &[])
    }

    fn is(&self, object: &str, class: usize) -> String {
        let members = (0..self.model.classes.len())
            .filter(|&it| self.model.is_a(it, class) && !self.model.classes[it].is_abstract);
        format!(
            "(and (not (= {object} 0)) (or false{}))",
            members.map(|it| format!(" (= (class {object}) {it})")).collect::<String>()
        )
    }

    fn extent(&mut self, class: usize) -> String {
        let extent = self.symbol(&format!("all.{}", self.model.classes[class].name), &Type::Int, &[]);
        self.facts.insert(format!("(>= (len {extent}) 0)"));
        extent
    }

    fn literal(&mut self, value: &'m Value) -> String {
        match value {
            Value::Bool(truth) => truth.to_string(),
            Value::Bytes(text) => {
                let index = self.texts.iter().position(|it| **it == **text).unwrap_or(self.texts.len());
                self.texts.extend((index == self.texts.len()).then_some(&**text));
                self.facts.insert(format!("(= (len {}) {})", index + 1, text.len()));
                (index + 1).to_string()
            }
            other => number(other.int()),
        }
    }

    fn bound(&mut self, value: &str, domain: &'m Domain) {
        let between = |it: &str| format!("(<= {} {it} {})", number(domain.least), number(domain.most));
        let fact = match domain.ty {
            _ if !domain.choices.is_empty() => {
                format!(
                    "(or false{})",
                    domain.choices.iter().map(|it| format!(" (= {value} {})", self.literal(&it.0))).collect::<String>()
                )
            }
            Type::Int => between(value),
            Type::Object(class) if domain.is_optional => format!("(or (= {value} 0) {})", self.is(value, class)),
            Type::Object(class) => self.is(value, class),
            Type::Bool | Type::Null | Type::Nothing => return,
            _ => between(&format!("(len {value})")),
        };
        self.facts.insert(fact);
    }

    fn encode(&mut self, term: &Term, locals: &Locals) -> String {
        let encoded = self.spell(term, locals);
        if encoded.len() < 60 {
            return encoded;
        }
        let name = self.opaque(encoded.clone(), &term.ty);
        self.facts.insert(format!("(= {name} {encoded})"));
        name
    }

    fn spell(&mut self, term: &Term, locals: &Locals) -> String {
        let model = self.model;
        if let Node::Over(fold, local, collection, body) = &term.node {
            return self.fold(term, *fold, (*local, collection, body), locals);
        }
        let parts = Vec::from_iter(term.children().into_iter().map(|it| self.encode(it, locals)));
        match (&term.node, &Vec::from_iter(parts.iter().map(String::as_str))[..]) {
            (Node::Constant(Value::Bytes(text), _), _) => match self.texts.iter().position(|it| **it == **text) {
                Some(index) => (index + 1).to_string(),
                None => {
                    let name = self.opaque(format!("{text:?}"), &Type::Int);
                    self.facts.insert(format!("(= (len {name}) {})", text.len()));
                    name
                }
            },
            (Node::Constant(Value::Bool(truth), _), _) => truth.to_string(),
            (Node::Constant(value, _), _) => number(value.int()),
            (Node::Local(local), _) => locals[local].clone(),
            (Node::Variable(index), _) => {
                let value = self.symbol(&format!("init.{}", model.variables[*index].name), &term.ty, &[]);
                self.bound(&value, &model.variables[*index].domain);
                value
            }
            (Node::Extent(class), _) => self.extent(*class),
            (Node::Field(_, index), &[object]) => {
                let (field, value) =
                    (&model.fields[*index], self.symbol(&format!("field.{index}"), &term.ty, &[object]));
                match field.storage {
                    // Nothing holds an inverse to the bounds of its type.
                    Storage::Inverse(_) => _ = self.facts.insert(format!("(>= (len {value}) 0)")),
                    _ if field.domain.class().is_some() => {
                        let is = self.is(&value, field.domain.class().unwrap_or_default());
                        let null = if field.domain.is_optional {
                            format!("(= {value} 0)")
                        } else {
                            format!("(not {})", self.is(object, field.owner))
                        };
                        self.facts.insert(format!("(or {null} {is})"));
                    }
                    _ => self.bound(&value, &field.domain),
                }
                value
            }
            (Node::Is(_, class), &[object]) => self.is(object, *class),
            (Node::Unary(Unary::Not, _), [operand]) => format!("(not {operand})"),
            (Node::Unary(Unary::Negate, _), [operand]) => format!("(- {operand})"),
            (Node::Unary(Unary::Complement, _), [operand]) => format!("(- (- {operand}) 1)"),
            (Node::Binary(op, left, right), &[one, other]) => self.binary(term, *op, [left, right], [one, other]),
            (Node::Choose(_), [condition, one, other]) => format!("(ite {condition} {one} {other})"),
            (Node::Builtin(builtin, _), parts) => self.builtin(term, *builtin, parts),
            (Node::Call(function, _), _) => match &model.functions[*function].body {
                Some(body) if !self.unfolding.contains(function) && self.unfolded < MOST_UNFOLDINGS => {
                    self.unfolded += 1;
                    self.unfolding.push(*function);
                    let value = self.encode(body, &parts.into_iter().enumerate().collect());
                    self.unfolding.pop();
                    value
                }
                _ => self.opaque(format!("call {function} {parts:?}"), &term.ty),
            },
            _ => self.opaque(format!("{:?} {parts:?}", term.span), &term.ty),
        }
    }

    fn binary(&mut self, term: &Term, op: Binary, [left, right]: [&Term; 2], [one, other]: [&str; 2]) -> String {
        let constant = |term: &Term| {
            crate::Machine::new(self.model, &Default::default(), 0, &[]).value(term).ok().filter(|_| is_closed(term))
        };
        match (op, constant(left), constant(right)) {
            (Binary::And, ..) => format!("(and {one} {other})"),
            (Binary::Or, ..) => format!("(or {one} {other})"),
            (Binary::Equal, ..) => format!("(= {one} {other})"),
            (Binary::Unequal, ..) => format!("(not (= {one} {other}))"),
            (Binary::OrElse, ..) => format!("(ite (= {one} 0) {other} {one})"),
            (_, Some(Value::Int(one)), Some(Value::Int(other))) if let Some(result) = op.of_integers(one, other) => {
                number(result)
            }
            (
                Binary::Less | Binary::AtMost | Binary::Greater | Binary::AtLeast | Binary::Add | Binary::Subtract,
                ..,
            )
            | (Binary::Multiply, Some(_), _)
            | (Binary::Multiply, _, Some(_))
                if left.ty == Type::Int =>
            {
                format!("({} {one} {other})", op.sign())
            }
            (_, _, fixed) => {
                let result = self.opaque(format!("{op:?} {:?} {one} {other}", term.ty), &term.ty);
                // Flags are mostly tested against constants.
                let choices =
                    self.operation.parameters.iter().flat_map(|it| &it.domain.choices).filter(|_| left.ty == Type::Int);
                for (choice, _) in choices.filter(|it| matches!(it.0, Value::Int(_))) {
                    let known = fixed.as_ref().and_then(|fixed| op.of_integers(choice.int(), fixed.int()));
                    self.facts.extend(
                        known.map(|it| format!("(=> (= {one} {}) (= {result} {}))", number(choice.int()), number(it))),
                    );
                }
                match (op, &term.ty) {
                    (Binary::In, _) => _ = self.facts.insert(format!("(=> {result} (> (len {other}) 0))")),
                    (Binary::Add, Type::Text | Type::Bytes | Type::List { is_set: false, .. }) => {
                        _ = self.facts.insert(format!("(= (len {result}) (+ (len {one}) (len {other})))"))
                    }
                    _ => {}
                }
                result
            }
        }
    }

    fn builtin(&mut self, term: &Term, builtin: Builtin, parts: &[&str]) -> String {
        let least = |one: &str, other: &str| format!("(ite (< {one} {other}) {one} {other})");
        let most = |one: &str, other: &str| format!("(ite (< {one} {other}) {other} {one})");
        let result = self.opaque(format!("{builtin:?} {:?} {parts:?}", term.ty), &term.ty);
        let fact = match (builtin, parts) {
            (Builtin::Len, [whole]) => format!("(and (= {result} (len {whole})) (>= {result} 0))"),
            (Builtin::Min, [one, other]) => return least(one, other),
            (Builtin::Max, [one, other]) => return most(one, other),
            (Builtin::Slice, [whole, from, to @ ..]) => {
                let length = format!("(len {whole})");
                let end = to.first().map_or(length.clone(), |to| least(to, &length));
                format!("(= (len {result}) {})", most("0", &format!("(- {end} {from})")))
            }
            (Builtin::List, _) if matches!(term.ty, Type::List { is_set: false, .. }) => {
                format!("(= (len {result}) {})", parts.len())
            }
            (Builtin::Convert, [whole]) => format!("(= (= (len {result}) 0) (= (len {whole}) 0))"),
            (Builtin::Depth(parent), [object]) => {
                let parent = self.symbol(&format!("field.{parent}"), &Type::Int, &[object]);
                format!("(and (>= {result} 0) (= (= {result} 0) (= {parent} 0)))")
            }
            _ => return result,
        };
        self.facts.insert(fact);
        result
    }

    /// By way of the first element that has the body's value, if there is one.
    fn fold(
        &mut self,
        term: &Term,
        fold: Fold,
        (local, collection, body): (usize, &Term, &Term),
        locals: &Locals,
    ) -> String {
        let Type::List { element, .. } = &collection.ty else { unreachable!("only collections are ranged over") };
        let (whole, mut locals) = (self.encode(collection, locals), locals.clone());
        self.depth += 1;
        // What is said of this element only names the body, and holds for any value of it.
        locals.insert(local, self.symbol(&format!("each.{}.{}", self.depth, sort(element)), element, &[]));
        let of_any = self.encode(body, &locals);
        let key = format!("{} {} {whole} {of_any}", self.depth, fold == Fold::All);
        let result = if matches!(fold, Fold::Sum | Fold::Map | Fold::Filter) || self.depth > 2 {
            self.opaque(format!("{fold:?} {key}"), &term.ty)
        } else {
            let (found, first) =
                (self.opaque(format!("found {key}"), &Type::Bool), self.opaque(format!("first {key}"), element));
            locals.insert(local, first.clone());
            let holds = format!("(= {} {})", self.encode(body, &locals), fold != Fold::All);
            let is = if let Type::Object(class) = **element {
                format!("(or (= {first} 0) {})", self.is(&first, class))
            } else {
                "true".to_owned()
            };
            self.facts.insert(format!("(=> {found} (and {holds} {is} (> (len {whole}) 0)))"));
            match fold {
                Fold::Find => format!("(ite {found} {first} 0)"),
                Fold::Any => found,
                Fold::All => format!("(not {found})"),
                _ => {
                    let count = self.opaque(format!("count {key}"), &Type::Int);
                    self.facts.insert(format!("(and (>= {count} 0) (= {found} (> {count} 0)))"));
                    count
                }
            }
        };
        self.depth -= 1;
        result
    }
}

/// Whether it has the same value in every state.
fn is_closed(term: &Term) -> bool {
    term.descendants().iter().all(|it| matches!(it.node, Node::Constant(..) | Node::Unary(..) | Node::Binary(..)))
}

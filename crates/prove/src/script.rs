//! Writes a slice of the model as SMT-LIB.

use std::collections::BTreeMap;
use std::fmt::Write;

use rustc_hash::{FxHashMap, FxHashSet};
use vouchsafe_ir::BinOp;
use vouchsafe_solve::{Formula, as_float, binary_formula, literal, unary_formula};

use crate::model::{LinkId, Model, NodeId};
use crate::slice::{Item, Slice};
use crate::terms::{Op, Symbol, Term};

/// Kernels keep objects in the upper half of the addresses, but not among the last, which serve as error codes.
const END_OF_OBJECTS: u64 = (1u64 << 20).wrapping_neg();

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Style {
    /// Each item holds only under a switch, so that the solver can say which it needs.
    pub has_switches: bool,
    /// Products and quotients of floats are any word, which spares the solver seconds.
    pub is_rough: bool,
}

/// The formulas for one run. A question about two runs has two, with different prefixes.
pub(crate) struct Run<'a> {
    model: &'a Model,
    slice: &'a Slice,
    style: Style,
    prefix: &'static str,
    defined: FxHashSet<Term>,
    /// For each node, the name of what holds if the run leaves it; none if nothing need hold.
    reached: FxHashMap<NodeId, String>,
    pub text: String,
    /// It has left out a product or a quotient of floats.
    pub is_inexact: bool,
}

pub(crate) fn switch_name(item: Item) -> String {
    match item {
        Item::Condition(link) => format!("if_{link}"),
        Item::Assign(link, index) => format!("set_{link}_{index}"),
        Item::Fact(node, index) => format!("fact_{node}_{index}"),
    }
}

pub(crate) fn all_of(parts: &[String]) -> String {
    combined("and", "true", parts)
}

pub(crate) fn any_of(parts: &[String]) -> String {
    combined("or", "false", parts)
}

fn combined(operator: &str, neutral: &str, parts: &[String]) -> String {
    match parts {
        [] => neutral.to_owned(),
        [only] => only.clone(),
        _ => format!("({operator} {})", parts.join(" ")),
    }
}

impl<'a> Run<'a> {
    pub fn new(model: &'a Model, slice: &'a Slice, style: Style, prefix: &'static str) -> Self {
        let (defined, reached, text) = Default::default();
        let mut run = Self { model, slice, style, prefix, defined, reached, text, is_inexact: false };
        slice.nodes.iter().for_each(|&node| run.define_node(node));
        run
    }

    fn define_node(&mut self, node: NodeId) {
        let definition = &self.model.nodes[node as usize];
        let mut ways: Vec<String> = definition.incoming.iter().map(|&link| self.taken(link)).collect();
        ways.sort();
        ways.dedup();
        let is_free = ways.is_empty() || ways.iter().any(|way| way == "true");
        let facts = self.slice.kept.range(Item::Fact(node, 0)..Item::Fact(node + 1, 0));
        let parts: Vec<String> =
            (!is_free).then(|| any_of(&ways)).into_iter().chain(facts.map(|&item| self.item(item))).collect();
        let formula = all_of(&parts);
        if formula.starts_with('(') {
            let name = format!("{}at_{node}", self.prefix);
            let _ = writeln!(self.text, "(define-fun {name} () Bool {formula})");
            self.reached.insert(node, name);
        } else if !parts.is_empty() {
            self.reached.insert(node, formula);
        }
    }

    /// What holds if the run leaves a node of the slice.
    pub fn left(&self, node: NodeId) -> String {
        self.reached.get(&node).map_or("true", String::as_str).to_owned()
    }

    /// What holds if the run takes a link from a node of the slice.
    pub fn taken(&mut self, link: LinkId) -> String {
        let kept = &self.slice.kept;
        let items = kept
            .get(&Item::Condition(link))
            .into_iter()
            .chain(kept.range(Item::Assign(link, 0)..Item::Assign(link + 1, 0)));
        let before = self.reached.get(&self.model.links[link].from).cloned();
        all_of(&before.into_iter().chain(items.map(|&item| self.item(item))).collect::<Vec<_>>())
    }

    fn item(&mut self, item: Item) -> String {
        let terms: Vec<String> = self.model.terms_of(item).map(|term| self.term(term)).collect();
        let formula = format!("(= {} {})", terms[0], terms.get(1).map_or("#b1", String::as_str));
        if self.style.has_switches { format!("(=> {} {formula})", switch_name(item)) } else { formula }
    }

    /// That a term of one bit is 1.
    pub fn holds(&mut self, test: Term) -> String {
        format!("(= {} #b1)", self.term(test))
    }

    fn name(&self, term: Term) -> String {
        let data = &self.model.terms[term];
        if let Op::Word(word) = data.op { literal(word, data.bits) } else { format!("{}t{}", self.prefix, term.0) }
    }

    /// Defines a term and all that it needs, and gives its name.
    fn term(&mut self, term: Term) -> String {
        let (terms, mut needed, mut pending) = (&self.model.terms, Vec::new(), vec![term]);
        while let Some(next) = pending.pop() {
            if terms.as_word(next).is_none() && self.defined.insert(next) {
                needed.push(next);
                pending.extend(terms[next].op.operands());
                if let Op::Row(table, ..) = terms[next].op {
                    pending.extend(terms.tables[table as usize].rows.iter().map(|row| row.1));
                }
            }
        }
        needed.sort_unstable();
        needed.into_iter().for_each(|next| self.define(next));
        self.name(term)
    }

    fn define(&mut self, term: Term) {
        let (terms, name) = (&self.model.terms, self.name(term));
        let (bits, line) = (terms[term].bits, terms[term].line);
        let formula = match terms[term].op {
            Op::Word(_) | Op::Symbol(..) => None,
            Op::Binary(BinOp::FMul | BinOp::FDiv, ..) if self.style.is_rough => {
                self.is_inexact = true;
                None
            }
            Op::Binary(op, a, b) => Some(binary_formula(op, terms[a].bits, &self.name(a), &self.name(b))),
            Op::Moved(a, b) => Some(binary_formula(BinOp::Add, 64, &self.name(a), &self.name(b))),
            Op::Unary(op, a) => Some(unary_formula(op, terms[a].bits, bits, &self.name(a))),
            Op::Cast(a) => Some(Formula::Word(self.name(a))),
            Op::Select(test, a, b) => {
                Some(Formula::Word(format!("(ite (= {} #b1) {} {})", self.name(test), self.name(a), self.name(b))))
            }
            Op::Row(table, offset, otherwise) => Some(Formula::Word(self.row(table, offset, otherwise))),
        };
        let declaration = format!("(declare-const {name} (_ BitVec {bits}))");
        let _ = match (formula, terms.kind(term)) {
            (Some(Formula::Word(word)), _) => {
                writeln!(self.text, "(define-fun {name} () (_ BitVec {bits}) {word}) ; line {line}")
            }
            (Some(Formula::Float(float)), _) => {
                writeln!(self.text, "{declaration} (assert (= {} {float})) ; line {line}", as_float(&name, bits))
            }
            (None, Some(Symbol::Local | Symbol::Global(_) | Symbol::Address)) => {
                writeln!(
                    self.text,
                    "{declaration} (assert (and (bvugt {name} {}) (bvult {name} {}))) ; the address of an object",
                    literal(0, 64),
                    literal(END_OF_OBJECTS, 64)
                )
            }
            (None, Some(Symbol::Param)) => writeln!(self.text, "{declaration} ; an argument"),
            (None, _) => writeln!(self.text, "{declaration} ; any value, at line {line}"),
        };
    }

    fn row(&self, table: u32, offset: Term, otherwise: Term) -> String {
        let mut by_value: BTreeMap<Term, Vec<String>> = BTreeMap::new();
        for &(at, value) in &self.model.terms.tables[table as usize].rows {
            by_value.entry(value).or_default().push(format!("(= {} {})", self.name(offset), literal(at, 64)));
        }
        let choices: String =
            by_value.iter().map(|(&value, tests)| format!("(ite {} {} ", any_of(tests), self.name(value))).collect();
        choices + &self.name(otherwise) + &")".repeat(by_value.len())
    }
}

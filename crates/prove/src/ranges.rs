//! Abstract interpretation of the model by ranges and known bits.
//!
//! It finds goals that are plainly dead before any search, and figures for reasons. The solver confirms each proof.

use rustc_hash::FxHashMap;
use vouchsafe_ir::{BinOp, UnOp};
use vouchsafe_solve::mask;

use crate::model::{LinkId, Model, NodeId};
use crate::terms::{Op, Term};

/// How many conditions before a link narrow the ranges there, and how deep terms are followed.
const NEAREST: usize = 16;
const DEEPEST: u32 = 24;

/// The unsigned words from `low` to `high` that have no bit outside `possible`. Empty if `low > high`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Range {
    pub low: u64,
    pub high: u64,
    possible: u64,
}

impl Range {
    fn between(low: u64, high: u64) -> Self {
        Self { low, high, possible: if low == high { low } else { mask(64 - high.leading_zeros().min(63) as u8) } }
    }

    fn within_bits(possible: u64) -> Self {
        Self { low: 0, high: possible, possible }
    }

    fn exact(self) -> Option<u64> {
        (self.low == self.high).then_some(self.low)
    }

    fn is_empty(self) -> bool {
        self.low > self.high
    }

    fn meet(self, other: Self) -> Self {
        let possible = self.possible & other.possible;
        Self { low: self.low.max(other.low), high: self.high.min(other.high).min(possible), possible }
    }

    fn join(self, other: Self) -> Self {
        match (self.is_empty(), other.is_empty()) {
            (true, _) => other,
            (_, true) => self,
            _ => Self {
                low: self.low.min(other.low),
                high: self.high.max(other.high),
                possible: self.possible | other.possible,
            },
        }
    }
}

type Known = FxHashMap<Term, Range>;

pub(crate) struct Ranges<'m> {
    model: &'m Model,
    joined: Known,
}

impl<'m> Ranges<'m> {
    pub fn new(model: &'m Model) -> Self {
        Self { model, joined: Known::default() }
    }

    fn known_at(&mut self, node: NodeId, depth: u32) -> Known {
        let mut known = Known::default();
        let guards: Vec<Term> =
            self.model.guards(node).take(NEAREST).filter_map(|link| self.model.links[link].condition).collect();
        guards.into_iter().rev().for_each(|test| self.narrow(&mut known, test, Range::between(1, 1), depth));
        known
    }

    /// The range of a term whenever a run leaves a node.
    pub fn at(&mut self, node: NodeId, term: Term) -> Range {
        let known = self.known_at(node, DEEPEST);
        self.of(&known, term, DEEPEST)
    }

    pub fn is_dead(&mut self, link: LinkId) -> bool {
        let link = &self.model.links[link];
        link.condition.is_some_and(|test| self.at(link.from, test).exact() == Some(0))
    }

    /// Notes that a term lies in a range, and what that says of its operands.
    fn narrow(&mut self, known: &mut Known, term: Term, range: Range, depth: u32) {
        let Some(depth) = depth.checked_sub(1) else { return };
        let range = known.get(&term).map_or(range, |older| older.meet(range));
        known.insert(term, range);
        let terms = &self.model.terms;
        match (terms[term].op, range.exact()) {
            (Op::Unary(UnOp::Resize, a), _) if terms[a].bits < terms[term].bits => self.narrow(known, a, range, depth),
            (Op::Binary(BinOp::Xor, a, b), Some(word)) => {
                terms
                    .as_word(b)
                    .into_iter()
                    .for_each(|other| self.narrow(known, a, Range::between(word ^ other, word ^ other), depth));
            }
            (
                Op::Binary(op @ (BinOp::Eq | BinOp::Ne | BinOp::ULt | BinOp::ULe | BinOp::SLt | BinOp::SLe), a, b),
                Some(holds),
            ) => {
                let (x, y, bits) = (self.of(known, a, depth), self.of(known, b, depth), terms[a].bits);
                let without = |range: Range, word| {
                    Range::between(range.low + u64::from(word == Some(range.low) && range.low < u64::MAX), range.high)
                };
                let (for_a, for_b) = match op {
                    BinOp::Eq | BinOp::Ne if (op == BinOp::Eq) == (holds == 1) => (y, x),
                    BinOp::Eq | BinOp::Ne => (without(x, y.exact()), without(y, x.exact())),
                    BinOp::SLt | BinOp::SLe if x.high.max(y.high) > mask(bits) >> 1 => return,
                    _ => {
                        let gap = u64::from(matches!(op, BinOp::ULt | BinOp::SLt) == (holds == 1));
                        let below = |limit: Range| Range::between(0, limit.high.saturating_sub(gap));
                        let above = |limit: Range| Range::between(limit.low.saturating_add(gap), mask(bits));
                        if holds == 1 { (below(y), above(x)) } else { (above(y), below(x)) }
                    }
                };
                self.narrow(known, a, for_a, depth);
                self.narrow(known, b, for_b, depth);
            }
            _ => {}
        }
    }

    fn of(&mut self, known: &Known, term: Term, depth: u32) -> Range {
        let all = Range::within_bits(mask(self.model.terms[term].bits));
        // Halving the depth at a fork bounds the work on a term with much sharing.
        let computed = depth
            .checked_sub(1)
            .and_then(|depth| self.compute(known, term, depth))
            .map_or(all, |range| range.meet(all));
        known.get(&term).map_or(computed, |narrowed| narrowed.meet(computed))
    }

    fn compute(&mut self, known: &Known, term: Term, depth: u32) -> Option<Range> {
        let model = self.model;
        let terms = &model.terms;
        match terms[term].op {
            Op::Word(word) => Some(Range::between(word, word)),
            Op::Symbol(..) => self.of_joined(term, depth),
            Op::Unary(UnOp::Resize, a) => Some(self.of(known, a, depth)).filter(|it| it.high <= mask(terms[term].bits)),
            Op::Unary(UnOp::SignExtend, a) => {
                Some(self.of(known, a, depth)).filter(|it| it.high <= mask(terms[a].bits) >> 1)
            }
            Op::Select(test, a, b) => match self.of(known, test, depth / 2).exact() {
                Some(holds) => Some(self.of(known, if holds == 1 { a } else { b }, depth)),
                None => Some(self.of(known, a, depth / 2).join(self.of(known, b, depth / 2))),
            },
            Op::Row(table, offset, _) => {
                let (offsets, rows) = (self.of(known, offset, depth), &terms.tables[table as usize].rows);
                let values = rows
                    .iter()
                    .filter(|row| (offsets.low..=offsets.high).contains(&row.0))
                    .map(|row| terms.as_word(row.1));
                let joined = values
                    .map(|word| word.map(|word| Range::between(word, word)))
                    .reduce(|one, other| Some(one?.join(other?)));
                joined.flatten().filter(|_| rows.last().is_some_and(|last| offsets.high <= last.0))
            }
            Op::Binary(op, a, b) => {
                let depth = if terms.as_word(a).or(terms.as_word(b)).is_some() { depth } else { depth * 2 / 3 };
                binary(op, terms[a].bits, self.of(known, a, depth), self.of(known, b, depth))
            }
            _ => None,
        }
    }

    fn of_joined(&mut self, symbol: Term, depth: u32) -> Option<Range> {
        let (model, node) = (self.model, *self.model.joins.get(&symbol)?);
        if let Some(&range) = self.joined.get(&symbol) {
            return Some(range);
        }
        let mut range = Range::between(1, 0);
        for link in model.nodes[node as usize].incoming.iter().map(|&link| &model.links[link]) {
            let mut known = self.known_at(link.from, depth / 2);
            link.condition.into_iter().for_each(|test| self.narrow(&mut known, test, Range::between(1, 1), depth / 2));
            let value =
                link.assigns.iter().find(|assign| assign.0 == symbol).map(|assign| self.of(&known, assign.1, depth));
            range = range.join(value.unwrap_or(Range::within_bits(u64::MAX)));
        }
        self.joined.insert(symbol, range);
        Some(range)
    }
}

fn binary(op: BinOp, bits: u8, a: Range, b: Range) -> Option<Range> {
    let test = |always: bool, never: bool| Some(Range::between(always.into(), (always || !never).into()));
    let fitting =
        |low: Option<u64>, high: Option<u64>| Some(Range::between(low?, high.filter(|&it| it <= mask(bits))?));
    let are_natural = a.high.max(b.high) <= mask(bits) >> 1;
    let differ = a.meet(b).is_empty()
        || [(a, b), (b, a)].iter().any(|(one, other)| one.exact().is_some_and(|it| it & !other.possible != 0));
    match (op, a.exact(), b.exact()) {
        (_, Some(a), Some(b)) => Some(op.apply(bits, a, b)).map(|word| Range::between(word, word)),
        (BinOp::SLt | BinOp::SLe | BinOp::SDiv | BinOp::SRem | BinOp::AShr, ..) if !are_natural => None,
        (BinOp::Eq, ..) => test(false, differ),
        (BinOp::Ne, ..) => test(differ, false),
        (BinOp::ULt | BinOp::SLt, ..) => test(a.high < b.low, a.low >= b.high),
        (BinOp::ULe | BinOp::SLe, ..) => test(a.high <= b.low, a.low > b.high),
        (BinOp::Add, ..) => fitting(a.low.checked_add(b.low), a.high.checked_add(b.high)),
        (BinOp::Sub, ..) => fitting(a.low.checked_sub(b.high), a.high.checked_sub(b.low)),
        (BinOp::Mul, ..) => fitting(a.low.checked_mul(b.low), a.high.checked_mul(b.high)),
        (BinOp::UDiv | BinOp::SDiv, ..) => fitting(a.low.checked_div(b.high), a.high.checked_div(b.low)),
        (BinOp::URem | BinOp::SRem, ..) => fitting(Some(0), b.high.checked_sub(1).filter(|_| b.low > 0)),
        (BinOp::And, ..) => {
            Some(Range::within_bits(a.possible & b.possible).meet(Range::between(0, a.high.min(b.high))))
        }
        (BinOp::Or | BinOp::Xor, ..) => Some(Range::within_bits(a.possible | b.possible)),
        (BinOp::LShr | BinOp::AShr, _, Some(count @ ..64)) => fitting(Some(a.low >> count), Some(a.high >> count)),
        (BinOp::Shl, _, Some(count @ ..64)) => Some(Range::within_bits(a.possible << count & mask(bits))),
        _ => None,
    }
}

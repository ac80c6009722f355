//! Finds what holds at the start of every turn of a loop.
//!
//! It guesses many simple facts, and drops those that the solver refutes until the rest prove each other by induction.

use std::collections::BTreeSet;
use std::fmt::Write;

use vouchsafe_ir::BinOp;
use vouchsafe_solve::Decision;

use crate::model::{Fact, Ground, LinkId, Model, NodeId};
use crate::prover::Effort;
use crate::script::{Run, Style, any_of};
use crate::slice::{Item, WIDE};
use crate::terms::{Op, Symbol, Term};

const MOST_SYMBOLS: usize = 8;
const MOST_LIMITS: usize = 6;
const MOST_ROUNDS: usize = 30;

/// That `value op limit` holds, or with `is_reversed` that `limit op value` does, of the bits in `mask`.
#[derive(Clone, Copy, PartialEq)]
struct Template {
    op: BinOp,
    limit: Term,
    is_reversed: bool,
    mask: u64,
}

struct Guess {
    head: NodeId,
    line: u32,
    holds: Term,
    /// What has to hold on the link into the loop, and on each link that closes it.
    duties: Vec<(LinkId, Term)>,
}

impl Model {
    fn instance(&mut self, template: Template, value: Option<Term>, birth: NodeId) -> Term {
        let terms = &mut self.terms;
        let bits = terms[template.limit].bits;
        let value = value.unwrap_or_else(|| terms.symbol(Symbol::Unknown, bits, birth));
        let value = terms.fit(value, bits);
        let [value, limit] = [value, template.limit]
            .map(|it| if template.mask == u64::MAX { it } else { terms.with_word(BinOp::And, it, template.mask) });
        if template.is_reversed {
            terms.binary(template.op, limit, value)
        } else {
            terms.binary(template.op, value, limit)
        }
    }

    /// What the code compares a looping symbol with, if the loop does not change that.
    fn limits(&mut self, symbol: Term, head: NodeId, bits: u8, next: &[Term]) -> Vec<Term> {
        let terms = &self.terms;
        let mut limits: Vec<Term> = Vec::new();
        for link in self.links.iter().filter(|link| link.from >= head) {
            if let Some(Op::Binary(op, a, b)) =
                link.condition.map(|test| terms[test].op).filter(|_| limits.len() < 4 * MOST_LIMITS)
                && op.is_test()
            {
                let is_limit =
                    |&(own, other): &(Term, Term)| terms[own].symbols.contains(&symbol) && terms[other].birth < head;
                limits.extend([(a, b), (b, a)].iter().filter(|pair| is_limit(pair)).map(|pair| pair.1));
            }
        }
        // And the constants that it is set to.
        let assigned = |&value: &Term| {
            let links = self.joins.get(&value).into_iter().flat_map(|&node| &self.nodes[node as usize].incoming);
            links
                .flat_map(|&link| &self.links[link].assigns)
                .filter(move |assign| assign.0 == value)
                .map(|assign| assign.1)
                .chain([value])
        };
        limits.extend(next.iter().flat_map(assigned).filter(|&value| terms.as_word(value).is_some()));
        let mut seen = BTreeSet::new();
        limits
            .into_iter()
            .map(|limit| self.terms.fit(limit, bits))
            .filter(|&limit| seen.insert(limit))
            .take(MOST_LIMITS)
            .collect()
    }

    fn guesses(&mut self, symbol: Term) -> Vec<Guess> {
        let Some(recurrence) = self.recurrence(symbol) else { return Vec::new() };
        let Some(first) = recurrence.first else { return Vec::new() };
        let of_loop = &self.loops[recurrence.of_loop];
        let (head, last, line) = (of_loop.head, of_loop.last, of_loop.line);
        let turns: Vec<LinkId> = of_loop.turns.iter().map(|turn| turn.0).collect();
        let next: Vec<Term> = recurrence.next.iter().flatten().copied().collect();
        let bits = self.width(symbol, next.iter().copied().chain([first]));
        let (start, zero) = (self.terms.fit(first, bits), self.terms.word(0, bits));
        let template = |op, limit, is_reversed| Template { op, limit, is_reversed, mask: u64::MAX };
        let mut templates =
            vec![template(BinOp::Eq, start, false), template(BinOp::Ne, zero, false), template(BinOp::SLe, zero, true)];
        templates.extend([1, 3].map(|mask| Template { mask, ..template(BinOp::Eq, start, false) }));
        for limit in [start].into_iter().chain(self.limits(symbol, head, bits, &next)) {
            let orders =
                [BinOp::ULe, BinOp::SLe, BinOp::ULt, BinOp::SLt].into_iter().take(if limit == start { 2 } else { 4 });
            templates.extend(orders.flat_map(|op| [false, true].map(|is_reversed| template(op, limit, is_reversed))));
        }
        let way_in = self.nodes[head as usize].incoming[0];
        let guess = |template: Template| {
            let values =
                [(way_in, Some(first))].into_iter().chain(turns.iter().copied().zip(recurrence.next.iter().copied()));
            let duties: Vec<_> = values.map(|(link, value)| (link, self.instance(template, value, last))).collect();
            let is_refuted = duties.iter().any(|duty| self.terms.as_word(duty.1) == Some(0));
            (!is_refuted).then(|| Guess { head, line, holds: self.instance(template, Some(symbol), head), duties })
        };
        templates.into_iter().filter_map(guess).collect()
    }

    /// The width at which the code uses a looping symbol. Any width makes a sound guess.
    fn width(&self, symbol: Term, values: impl Iterator<Item = Term>) -> u8 {
        let computed = |&value: &Term| {
            !matches!(self.terms.kind(value), Some(Symbol::Looping | Symbol::Joined))
                && self.terms.as_word(value).is_none()
        };
        values
            .filter(computed)
            .map(|value| self.terms[value].bits)
            .max()
            .or_else(|| self.terms.narrowed_width(symbol))
            .unwrap_or(self.terms[symbol].bits)
    }

    /// Adds the invariants that can be found for these looping symbols and those that they depend on.
    /// Gives the script that proves them, to be known as lemma `lemma`. Marks the symbols that it tries.
    pub fn find_invariants(
        &mut self,
        symbols: Vec<Term>,
        tried: &mut BTreeSet<Term>,
        lemma: usize,
        effort: &mut Effort,
    ) -> Option<String> {
        let (mut pending, mut guesses, mut count) = (symbols, Vec::new(), 0);
        while let Some(symbol) = pending.pop().filter(|_| count < MOST_SYMBOLS) {
            if tried.insert(symbol) {
                count += 1;
                let own = self.guesses(symbol);
                let duties = own.first().into_iter().flat_map(|guess| &guess.duties);
                let (roots, seeds): (Vec<LinkId>, Vec<Term>) = duties.copied().unzip();
                let mentioned = self.slice(&roots, &[], &seeds, crate::slice::NARROW, false).symbols;
                pending.splice(..0, mentioned.into_iter().filter(|&it| self.terms.kind(it) == Some(Symbol::Looping)));
                guesses.extend(own);
            }
        }
        let heads: BTreeSet<(NodeId, usize)> =
            guesses.iter().map(|guess| (guess.head, self.nodes[guess.head as usize].facts.len())).collect();
        for _ in 0..MOST_ROUNDS {
            let suppose = |guess: &Guess| {
                (guess.head, Fact { holds: guess.holds, ground: Ground::Invariant(lemma), line: guess.line })
            };
            guesses.iter().map(suppose).for_each(|(head, fact)| self.nodes[head as usize].facts.push(fact));
            let (script, names) = self.induction(&guesses);
            let decision = if guesses.is_empty() { Decision::Unknown } else { effort.decide(&script, &[], &names) };
            if matches!(decision, Decision::Unsatisfiable(_)) {
                return Some(script);
            }
            heads.iter().for_each(|&(head, facts)| self.nodes[head as usize].facts.truncate(facts));
            let Decision::Satisfiable(broken) = decision else { break };
            guesses = guesses
                .into_iter()
                .zip(broken)
                .filter_map(|(guess, is_broken)| (!is_broken).then_some(guess))
                .collect();
        }
        None
    }

    /// A script that is satisfiable if some guess fails while all held so far, and a name for each guess's failure.
    fn induction(&self, guesses: &[Guess]) -> (String, Vec<String>) {
        let (roots, seeds): (BTreeSet<LinkId>, Vec<Term>) =
            guesses.iter().flat_map(|guess| guess.duties.iter().copied()).unzip();
        let mut slice = self.slice(&Vec::from_iter(roots), &[], &seeds, WIDE, false);
        // What follows from the user's assumptions is no fact about the loop.
        slice.kept.retain(|&item| !matches!(self.ground_of(item), Some(Ground::Assumed(_))));
        for head in guesses.iter().map(|guess| guess.head) {
            slice.kept.extend(
                (0..self.nodes[head as usize].facts.len())
                    .map(|index| Item::Fact(head, index))
                    .filter(|&it| matches!(self.ground_of(it), Some(Ground::Invariant(_)))),
            );
        }
        let mut run = Run::new(self, &slice, Style { has_switches: false, is_rough: true }, "");
        let names: Vec<String> = (0..guesses.len()).map(|number| format!("fails_{number}")).collect();
        for (guess, name) in guesses.iter().zip(&names) {
            let failures: Vec<_> = guess
                .duties
                .iter()
                .map(|&(link, duty)| format!("(and {} (not {}))", run.taken(link), run.holds(duty)))
                .collect();
            let _ = writeln!(run.text, "(declare-const {name} Bool) (assert (= {name} {}))", any_of(&failures));
        }
        (format!("{}(assert {})\n", run.text, any_of(&names)), names)
    }
}

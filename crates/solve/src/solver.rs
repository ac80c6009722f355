//! Asks Z3 for inputs that follow a run's path and then leave it.

use rustc_hash::FxHashSet;
use z3::SatResult;
use z3::ast::BV;

use crate::decide::{bit_blaster, check};
use crate::smtlib::{Script, literal};
use crate::{Graph, Value, Var, Variables};

/// `value` is one of `words`, or with `is_excluded` none of them.
#[derive(Clone, Debug)]
pub struct Constraint {
    pub value: Value,
    pub words: Vec<u64>,
    pub is_excluded: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Answer {
    Found(Vec<(Var, u64)>),
    /// Not by changing the free inputs on this path. It says nothing of other paths.
    NotHere,
    OutOfEffort,
}

pub struct Query<'a> {
    pub graph: &'a Graph,
    pub variables: &'a dyn Variables,
    /// What held on the way and has to go on holding.
    pub path: &'a [Constraint],
    pub goal: &'a Constraint,
    /// The inputs that may change.
    pub free: &'a FxHashSet<Var>,
    /// In Z3's own units, which do not depend on the machine or its load.
    pub effort: u32,
}

impl Query<'_> {
    /// The answer and the effort that it took.
    pub fn solve(&self) -> (Answer, u64) {
        let mut script = Script::new(self.graph, self.variables, self.free);
        if !script.moves(self.goal.value) {
            return (Answer::NotHere, 0);
        }
        for constraint in self.path.iter().chain([self.goal]) {
            if script.moves(constraint.value) {
                let bits = self.graph.term(constraint.value).bits;
                let name = script.define(constraint.value, bits);
                let equalities: String =
                    constraint.words.iter().map(|&word| format!("(= {name} {})", literal(word, bits))).collect();
                script.assert(&format!("(= {} (or false {equalities}))", !constraint.is_excluded));
            }
            // Z3 does not count all the work of building a circuit.
            if script.weight > u64::from(self.effort) / 4 {
                return (Answer::OutOfEffort, script.weight / 16);
            }
        }
        let solver = bit_blaster();
        let (result, spent) = check(&solver, &script.text, &[], self.effort);
        let answer = match (result, solver.get_model()) {
            (SatResult::Sat, Some(model)) => {
                let word =
                    |var: Var, bits: u8| model.get_const_interp(&BV::new_const(var.to_string(), bits.into()))?.as_u64();
                let mut changes: Vec<_> =
                    script.declared.iter().filter_map(|(&var, &bits)| Some((var, word(var, bits)?))).collect();
                changes.sort_unstable();
                Answer::Found(changes)
            }
            (SatResult::Unsat, _) => Answer::NotHere,
            _ => Answer::OutOfEffort,
        };
        (answer, spent + script.weight)
    }
}

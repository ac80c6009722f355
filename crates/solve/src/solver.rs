//! Asks Z3 for inputs that follow a run's path and then leave it.

use rustc_hash::FxHashSet;
use z3::ast::BV;
use z3::{Params, SatResult, StatisticsValue, Tactic};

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

/// Runs `job` with a solver that remembers nothing of earlier jobs, so that its answers repeat.
pub fn with_fresh_solver<R: Send + Sync>(job: impl FnOnce() -> R + Send + Sync) -> R {
    z3::with_z3_config(&z3::Config::new(), job)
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
        let solver = ["simplify", "solve-eqs", "fpa2bv", "simplify", "bit-blast"]
            .into_iter()
            .rfold(Tactic::new("sat"), |rest, step| Tactic::new(step).and_then(&rest))
            .solver();
        let mut params = Params::new();
        params.set_u32("rlimit", self.effort);
        solver.set_params(&params);
        let spent = || match solver.get_statistics().value("rlimit count") {
            Some(StatisticsValue::UInt(count)) => u64::from(count),
            Some(StatisticsValue::Double(count)) => count as u64,
            None => 0,
        };
        let before = spent();
        solver.from_string(script.text);
        let answer = match (solver.check(), solver.get_model()) {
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
        (answer, spent().saturating_sub(before) + script.weight)
    }
}

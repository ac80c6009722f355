//! Decides SMT-LIB scripts with Z3.

use z3::ast::Bool;
use z3::{Params, SatResult, Solver, StatisticsValue, Tactic};

use crate::bindings::with_bindings;

#[derive(Debug, PartialEq, Eq)]
pub enum Decision {
    /// With the switches that the refutation needs.
    Unsatisfiable(Vec<String>),
    /// With the value of each observed name in one model.
    Satisfiable(Vec<bool>),
    Unknown,
}

/// Runs `job` with a solver that remembers nothing of earlier jobs, so that its answers repeat.
pub fn with_fresh_solver<R: Send + Sync>(job: impl FnOnce() -> R + Send + Sync) -> R {
    z3::with_z3_config(&z3::Config::new(), job)
}

/// A solver that turns everything into bits first, which suits words and floats.
pub(crate) fn bit_blaster() -> Solver {
    let steps = ["simplify", "solve-eqs", "fpa2bv", "simplify", "bit-blast"];
    steps.into_iter().rfold(Tactic::new("sat"), |rest, step| Tactic::new(step).and_then(&rest)).solver()
}

/// Checks a script under some switches, and gives the effort that it took, in Z3's own units.
pub(crate) fn check(solver: &Solver, script: &str, switches: &[Bool], effort: u32) -> (SatResult, u64) {
    let mut params = Params::new();
    params.set_u32("rlimit", effort);
    solver.set_params(&params);
    let spent = || match solver.get_statistics().value("rlimit count") {
        Some(StatisticsValue::UInt(count)) => u64::from(count),
        Some(StatisticsValue::Double(count)) => count as u64,
        None => 0,
    };
    let before = spent();
    solver.from_string(script);
    (solver.check_assumptions(switches), spent().saturating_sub(before))
}

/// Decides a script of declarations and assertions. `switches` and `observed` name Boolean constants of it;
/// the switches are taken as true. Also gives the effort that it took.
pub fn decide(script: &str, switches: &[String], observed: &[String], effort: u32) -> (Decision, u64) {
    let solver = if !switches.is_empty() {
        Solver::new()
    } else if script.contains("to_fp") {
        bit_blaster()
    } else {
        Tactic::new("simplify").and_then(&Tactic::new("smt")).solver()
    };
    let constant = |name: &String| Bool::new_const(name.as_str());
    // Floats are decided sooner if they are simplified as they are read.
    let script = if script.contains("to_fp") && script.len() < 1 << 14 { script } else { &with_bindings(script) };
    let (result, spent) = check(&solver, script, &switches.iter().map(constant).collect::<Vec<_>>(), effort);
    let decision = match result {
        SatResult::Unsat if switches.is_empty() => Decision::Unsatisfiable(Vec::new()),
        SatResult::Unsat => Decision::Unsatisfiable(solver.get_unsat_core().iter().map(Bool::to_string).collect()),
        SatResult::Sat if observed.is_empty() => Decision::Satisfiable(Vec::new()),
        SatResult::Sat => solver.get_model().map_or(Decision::Unknown, |model| {
            let value = |name| model.eval(&constant(name), true).and_then(|value| value.as_bool()) == Some(true);
            Decision::Satisfiable(observed.iter().map(value).collect())
        }),
        SatResult::Unknown => Decision::Unknown,
    };
    (decision, spent)
}

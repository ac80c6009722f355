//! No goal that a run meets may be proved, and the usual dead goals must be.
//!
//! `VOUCHSAFE_TEST_SEED` chooses other random programs, and `VOUCHSAFE_TEST_SCALE` multiplies their number.

mod brute_force;
mod generator;
mod native;
mod tables;

use vouchsafe_ir::{DecisionId, FunctionId, Mark, Program};

/// As much as the engine allows for one question.
const EFFORT: u32 = 300_000;

fn load(source: &str) -> Program {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("cases.c");
    std::fs::write(&path, source).unwrap();
    vouchsafe_c_front::load(&path, &["-w".to_owned()]).unwrap_or_else(|error| panic!("{error}")).program
}

/// Each condition of a function, in source order.
fn conditions_of(program: &Program, function: FunctionId) -> Vec<(DecisionId, u8)> {
    let own = program.decisions.decisions.iter().filter(|(_, decision)| decision.function == function);
    own.flat_map(|(id, decision)| (0..decision.conditions.len() as u8).map(move |index| (id, index))).collect()
}

/// Each branch goal of a function, in source order.
fn marks_of(program: &Program, function: FunctionId) -> Vec<Mark> {
    let outcomes = |(decision, index)| [false, true].map(|value| Mark::Condition { decision, index, value });
    let arms = program.decisions.arms.iter().filter(|(_, arm)| arm.function == function).map(|(id, _)| Mark::Arm(id));
    let mut marks: Vec<Mark> = conditions_of(program, function).into_iter().flat_map(outcomes).chain(arms).collect();
    marks.sort_by_key(|&mark| line_of(program, mark));
    marks
}

fn line_of(program: &Program, mark: Mark) -> u32 {
    match mark {
        Mark::Condition { decision, .. } => program.decisions.decisions[decision].conditions[0].source.line,
        Mark::Arm(arm) => program.decisions.arms[arm].source.line,
    }
}

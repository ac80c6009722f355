//! Holds each candidate to what really happens when it is compiled and run.

use vouchsafe_c_suite::{Counters, Outcome};
use vouchsafe_ir::{FunctionId, Program};

use crate::candidates::{Candidate, Ending};

/// Why a candidate cannot be kept, if it cannot.
pub(crate) fn objection(program: &Program, candidate: &Candidate, outcome: &Outcome) -> Option<String> {
    let native = match outcome {
        Outcome::Failed { compiler, message } => return Some(format!("under {compiler}: {message}")),
        Outcome::Passed { counters } => counters,
    };
    // An endless loop goes round for as long as it is let.
    let most = if candidate.stop == Ending::Hangs { 1 } else { u64::MAX };
    let counts = |counters: &Counters, function: &FunctionId| -> Vec<u64> {
        counters.get(function).into_iter().flatten().map(|&count| count.min(most)).collect()
    };
    let is_idle = |counts: &[u64]| counts.iter().all(|&count| count == 0);
    let differs = |function: &&FunctionId| {
        let (expected, actual) = (counts(&candidate.counters, function), counts(native, function));
        expected != actual && !(is_idle(&expected) && is_idle(&actual))
    };
    let function = candidate.counters.keys().chain(native.keys()).find(differs)?;
    Some(format!("it takes another path through {}", program.functions[*function].name))
}

/// Whether the only trouble may be that another compiler evaluates operands in another order.
pub(crate) fn is_about_call_order(outcome: &Outcome) -> bool {
    matches!(outcome, Outcome::Failed { compiler, message } if compiler.contains("gcc") && message.contains("EXPECT_CALL"))
}

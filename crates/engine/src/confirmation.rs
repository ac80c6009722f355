//! Holds each candidate to what really happens when it is compiled and run.

use vouchsafe_c_suite::{Counters, Outcome};
use vouchsafe_ir::{FunctionId, Inst, Program};

use crate::candidates::{Candidate, Ending};

/// Why a candidate cannot be kept, if it cannot.
pub(crate) fn objection(program: &Program, candidate: &Candidate, outcome: &Outcome) -> Option<String> {
    let native = match outcome {
        Outcome::Failed { compiler, message } => return Some(format!("under {compiler}: {message}")),
        Outcome::Skipped => return Some("it did not run".to_owned()),
        Outcome::Passed { counters } => counters,
    };
    // An endless loop goes round for as long as it is let.
    let most = if candidate.stop == Ending::Hangs { 1 } else { u64::MAX };
    let counts = |counters: &Counters, function: &FunctionId| -> Vec<(usize, u64)> {
        let counts = counters.get(function).into_iter().flatten().map(|&count| count.min(most));
        counts.enumerate().filter(|&(_, count)| count > 0).collect()
    };
    let differs = |function: &&FunctionId| {
        let (expected, mut actual) = (counts(&candidate.counters, function), counts(native, function));
        if expected != actual {
            // Under clang's MC/DC instrumentation the `1` of `a && 1 && b` has code, and here it has none.
            let insts = program.functions[**function].body.iter().flat_map(|body| &body.insts);
            let has_code =
                |index| insts.clone().any(|inst| matches!(*inst, Inst::Count { counter } if counter as usize == index));
            actual.retain(|&(index, _)| has_code(index));
        }
        expected != actual
    };
    let function = candidate.counters.keys().chain(native.keys()).find(differs)?;
    Some(format!("it takes another path through {}", program.functions[*function].name))
}

/// Whether the only trouble may be that another compiler evaluates operands in another order.
pub(crate) fn is_about_call_order(outcome: &Outcome) -> bool {
    matches!(outcome, Outcome::Failed { compiler, message } if compiler.contains("gcc") && message.contains("EXPECT_CALL"))
}

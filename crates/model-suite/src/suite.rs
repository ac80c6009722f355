//! The tests that a suite is made of, and their order.

use std::collections::BTreeSet;

use vouchsafe_evidence::TestOrigin;
use vouchsafe_model::{Model, Scenario, Target};

pub struct Test {
    pub name: String,
    pub origin: TestOrigin,
    pub scenario: Scenario,
    /// Indices of the plan's.
    pub objectives: Vec<usize>,
    /// The paragraphs of its comment.
    pub remarks: Vec<String>,
    /// For one that feedback has found, a line for the model.
    pub suggestion: Option<String>,
    /// For a finding, where the call that a fault struck came from, the innermost first.
    pub stack: Vec<String>,
}

impl Test {
    pub fn new(name: String, origin: TestOrigin, scenario: Scenario, remarks: Vec<String>) -> Self {
        Self { name, origin, scenario, objectives: Vec::new(), remarks, suggestion: None, stack: Vec::new() }
    }

    pub fn operation(&self) -> usize {
        self.scenario.call().step.operation
    }

    pub fn has_fault(&self) -> bool {
        self.scenario.moves.iter().any(|it| it.injection.is_some())
    }
}

/// Its moves, in the model's words.
pub fn calls(model: &Model, scenario: &Scenario) -> Vec<String> {
    let words = scenario.path().zip(&scenario.moves).map(|(call, next)| {
        let fault = next.injection.map(|it| match it.target {
            Target::Nth(nth) => format!(" with call {nth} of {} failing", model.faults[it.fault].name),
            _ => format!(" with each call of {} failing in turn", model.faults[it.fault].name),
        });
        model.describe(&call.before, &call.step) + &fault.unwrap_or_default()
    });
    words.collect()
}

/// Those of each operation come after those of the operations that they rely on. No two keep one name.
pub fn arrange(tests: &mut [Test], order: &[usize]) {
    tests.sort_by_key(|test| {
        (
            matches!(test.origin, TestOrigin::Walk | TestOrigin::Finding).then_some(test.origin),
            order.iter().position(|&it| it == test.operation()).filter(|_| test.origin < TestOrigin::Walk),
            test.origin,
        )
    });
    let mut taken = BTreeSet::new();
    for Test { name, .. } in tests {
        let mut names = (1..).map(|number| if number == 1 { name.clone() } else { format!("{name}_{number}") });
        *name = names.find(|name| taken.insert(name.clone())).unwrap_or_default();
    }
}

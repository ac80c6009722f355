//! The user's assumptions: what runs get of them, and when they cannot stand.

use vouchsafe_evidence::{Assumption, Finding, Goal, Verdict};
use vouchsafe_exec::{Contract, Length};
use vouchsafe_intent::{Assumed, Intent};
use vouchsafe_ir::Program;

use crate::Error;
use crate::findings::Findings;
use crate::proofs::Proving;

pub(crate) fn contracts(intent: &Intent) -> Vec<Contract> {
    let contract = |(assumed, number): (&Assumed, u16)| {
        let length = assumed.length.map(|stated| match stated.length {
            vouchsafe_intent::Length::Param(param) => (stated.buffer, Length::Param(param)),
            vouchsafe_intent::Length::Fixed(count) => (stated.buffer, Length::Fixed(count)),
        });
        Contract { number, function: assumed.function, predicate: assumed.predicate, length }
    };
    intent.assumptions.iter().zip(0..=u16::MAX).map(contract).collect()
}

pub(crate) fn records(program: &Program, intent: &Intent) -> Vec<Assumption> {
    let mut records: Vec<Assumption> = Vec::new();
    for Assumed { name, text, stated_at, function, .. } in &intent.assumptions {
        let function = program.functions[*function].name.clone();
        match records.iter_mut().find(|record| record.name == *name) {
            Some(record) => record.functions.push(function),
            None => records.push(Assumption {
                name: name.clone(),
                functions: vec![function],
                text: text.clone(),
                stated_at: stated_at.clone(),
            }),
        }
    }
    records
}

fn refuse(problems: Vec<String>) -> Result<(), Error> {
    if problems.is_empty() { Ok(()) } else { Err(Error::Assumptions(problems)) }
}

pub(crate) fn refuse_contradictions(proving: &Proving) -> Result<(), Error> {
    let problem = |(function, names): (_, Vec<String>)| {
        let stated = proving.assumptions.iter().filter(|it| it.function == function && names.contains(&it.name));
        let stated: Vec<String> = stated.map(|it| format!("`{}` ({})", it.name, it.stated_at)).collect();
        format!(
            "contradictory assumptions: no call of {} can meet {}",
            proving.program.functions[function].name,
            stated.join(" and ")
        )
    };
    refuse(proving.contradictions().into_iter().map(problem).collect())
}

pub(crate) fn refuse_disproved(intent: &Intent, findings: &Findings) -> Result<(), Error> {
    let problems = findings.broken_assumptions().map(|(number, finding, test)| {
        let Assumed { name, stated_at, .. } = &intent.assumptions[number];
        let (file, line, entry) = (&finding.file, finding.line, &finding.entry);
        format!("{stated_at}: assumption `{name}` is disproved: the call at {file}:{line} breaks it in this test. Correct the code, or add an assumption for {entry}.\n{}", test.text)
    });
    refuse(problems.collect())
}

/// Warns, in the reason of an assumed goal, of calls that some state or stub makes break its assumptions.
pub(crate) fn note_breaches(intent: &Intent, program: &Program, findings: &Findings, goals: &mut [Goal]) {
    for (number, Finding { line, .. }) in findings.breaches() {
        let Assumed { name, function, .. } = &intent.assumptions[number];
        for goal in goals.iter_mut().filter(|goal| goal.function == program.functions[*function].name) {
            if let Verdict::Assumed { reason, assumptions, .. } = &mut goal.verdict
                && assumptions.contains(name)
            {
                *reason += &format!("; but the call at line {line} can break `{name}` (a folded finding)");
            }
        }
    }
}

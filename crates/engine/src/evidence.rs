//! Gathers `results.json`.

use std::collections::{BTreeMap, BTreeSet};

use vouchsafe_evidence::{Condition, Coverage, Decision, FunctionSummary, Goal, Row, Share, Site, TestRecord};
use vouchsafe_ir::{FunctionId, Pc, Program};
use vouchsafe_prove::Target;

use crate::candidates::Candidate;
use crate::goals::{Judgement, TruthTable};

pub(crate) fn test_record(program: &Program, candidate: &Candidate) -> TestRecord {
    let name_of = |&function: &FunctionId| program.functions[function].name.clone();
    TestRecord {
        name: candidate.name.clone(),
        function: name_of(&candidate.function),
        basis: candidate.basis,
        stubs: candidate.script.isolated.iter().map(name_of).collect(),
        text: candidate.script.text(&candidate.name, &[]),
    }
}

/// The truth tables. `goals` are the verdicts of the judgement's goals.
pub(crate) fn decisions(
    program: &Program,
    judgement: &Judgement,
    goals: &[Goal],
    tests: &[Candidate],
) -> Vec<Decision> {
    let ids: BTreeMap<Target, &String> =
        judgement.goals.iter().zip(goals).map(|(source, goal)| (source.target, &goal.id)).collect();
    let decision = |table: &TruthTable| {
        let definition = &program.decisions.decisions[table.decision];
        let conditions = definition.conditions.iter().enumerate().map(|(index, condition)| Condition {
            text: condition.source.text.clone(),
            goal: ids[&Target::Pair { decision: table.decision, index: index as u8 }].clone(),
            unique_cause: table.unique_cause[index],
            masking: table.masking[index],
        });
        let rows = table.rows.iter().map(|(vector, shown)| {
            let letter = |index: usize| {
                if vector.evaluated >> index & 1 == 0 {
                    '-'
                } else if vector.value(index as u8) {
                    'T'
                } else {
                    'F'
                }
            };
            Row {
                values: (0..definition.conditions.len()).map(letter).collect(),
                outcome: vector.outcome,
                test: tests[shown.best].name.clone(),
            }
        });
        let (first, function) = (&definition.conditions[0].source, program.functions[definition.function].name.clone());
        Decision {
            function,
            line: first.line,
            column: first.column,
            conditions: conditions.collect(),
            rows: rows.collect(),
        }
    };
    judgement.tables.iter().map(decision).collect()
}

/// What the tests execute.
pub(crate) struct Execution {
    /// For each function, the instructions that each test which runs it executes, sorted.
    executed: BTreeMap<FunctionId, Vec<Vec<Pc>>>,
}

impl Execution {
    pub fn of(tests: &[Candidate]) -> Self {
        let mut executed: BTreeMap<FunctionId, Vec<Vec<Pc>>> = BTreeMap::new();
        for (&function, insts) in tests.iter().flat_map(|test| &test.executed) {
            executed.entry(function).or_default().push(insts.iter().copied().collect());
        }
        Self { executed }
    }

    fn runs(&self, function: FunctionId, insts: &[Pc]) -> u64 {
        let tests = self.executed.get(&function).into_iter().flatten();
        tests.filter(|executed| insts.iter().any(|inst| executed.binary_search(inst).is_ok())).count() as u64
    }

    /// The statements and the calls of these functions.
    pub fn sites(&self, program: &Program, functions: &BTreeSet<FunctionId>) -> [Vec<Site>; 2] {
        let (mut statements, mut calls) = (Vec::new(), Vec::new());
        for &id in functions {
            let function = &program.functions[id];
            let site = |line, column, callee, insts: &[Pc]| Site {
                line,
                column,
                function: function.name.clone(),
                callee,
                runs: self.runs(id, insts),
            };
            statements.extend(
                function
                    .statements
                    .iter()
                    .filter(|it| !it.insts.is_empty())
                    .map(|it| site(it.line, it.column, None, &it.insts)),
            );
            calls.extend(function.call_sites.iter().map(|it| site(it.line, it.column, it.callee.clone(), &[it.inst])));
        }
        [statements, calls]
    }
}

/// Lists that are each in the order of their functions.
#[derive(Clone, Copy)]
pub(crate) struct Lists<'a> {
    pub goals: &'a [Goal],
    pub decisions: &'a [Decision],
    pub statements: &'a [Site],
    pub calls: &'a [Site],
    pub tests: &'a [TestRecord],
}

fn take<'a, T>(list: &mut &'a [T], is_own: impl Fn(&T) -> bool) -> &'a [T] {
    list.split_off(..list.iter().take_while(|item| is_own(item)).count()).unwrap_or_default()
}

impl Lists<'_> {
    pub fn coverage(self, functions: Share) -> Coverage {
        Coverage::of(self.goals, self.decisions, self.statements, self.calls, functions)
    }

    pub fn summaries(
        mut self,
        program: &Program,
        functions: &BTreeSet<FunctionId>,
        file: &str,
        execution: &Execution,
    ) -> Vec<FunctionSummary> {
        let summary = |&id: &FunctionId| {
            let (name, runs) = (&program.functions[id].name, execution.executed.get(&id).map_or(0, Vec::len) as u64);
            let own = Lists {
                goals: take(&mut self.goals, |goal| goal.function == *name),
                decisions: take(&mut self.decisions, |decision| decision.function == *name),
                statements: take(&mut self.statements, |site| site.function == *name),
                calls: take(&mut self.calls, |site| site.function == *name),
                tests: take(&mut self.tests, |test| test.function == *name),
            };
            let (tests, coverage) = (own.tests.len() as u64, own.coverage([runs > 0].into_iter().collect()));
            FunctionSummary {
                name: name.clone(),
                file: file.to_owned(),
                line: program.functions[id].line,
                tests,
                runs,
                coverage,
            }
        };
        functions.iter().map(summary).collect()
    }
}

//! Gathers `results.json`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use sha2::{Digest, Sha256};
use vouchsafe_evidence::{
    Author, Condition, ConfigFile, Coverage, Credit, Decision, FORMAT, FunctionSummary, Goal, Results, Row, Share,
    Site, Source, TestRecord,
};
use vouchsafe_ir::{FunctionId, Pc, Program};
use vouchsafe_prove::Target;

use crate::candidates::Candidate;
use crate::goals::{Judgement, TruthTable};
use crate::observed::Observed;
use crate::past::Past;
use crate::pipeline::{Inheritance, Pipeline};
use crate::{Error, Options, TOOL, assumptions};

/// As for a generated test that nobody has approved.
pub(crate) fn test_record(program: &Program, test: &Observed, stubs: Vec<String>, text: String) -> TestRecord {
    let function = test.function.map(|function| program.functions[function].name.clone()).unwrap_or_default();
    let (author, requirements, approvals) = (Author::Generated, Vec::new(), Vec::new());
    TestRecord { name: test.name.clone(), function, basis: test.basis, author, requirements, approvals, stubs, text }
}

fn digest_of(path: &Path) -> Result<String, Error> {
    Ok(format!("{:x}", Sha256::digest(std::fs::read(path).map_err(Error::unreadable(path))?)))
}

fn config_file(config: &Path, source: &Path) -> Result<ConfigFile, Error> {
    let real = |path: &Path| path.canonicalize().map_err(Error::unreadable(path));
    let (config, folder) = (real(config)?, real(source)?.with_file_name(""));
    let path = pathdiff::diff_paths(&config, folder).expect("both are absolute");
    Ok(ConfigFile { path: path.to_string_lossy().into_owned(), sha256: digest_of(&config)? })
}

impl Pipeline<'_> {
    /// All that follows from the goals and the tests, without the paths of the suite.
    pub fn results(
        &self,
        goals: Vec<Goal>,
        judgement: &Judgement,
        counted: &[&Observed],
        confirmed: &[Candidate],
        inherited: &Inheritance,
        past: &Past,
    ) -> Result<Results, Error> {
        let (program, source) = (self.program, &self.options.source);
        let record = |it: &Candidate| test_record(program, &it.observed, it.stubs(program), it.text(&[], &self.style));
        let old = inherited.reviewed.counted.iter().map(|(observed, record)| (observed.function, record.clone()));
        let tests = old.chain(confirmed.iter().map(|it| (it.observed.function, record(it)))).collect();
        let stays = |name: &String| inherited.reviewed.staying.contains_key(name);
        let holds = |it: &&vouchsafe_evidence::Approval| {
            past.tests.iter().any(|test| (&test.name, &test.digest) == (&it.test, &it.digest) && stays(&test.name))
        };
        let mut results = Judged { program, functions: &self.functions, file: self.file, judgement, counted }.results(
            self.options,
            goals,
            tests,
        )?;
        results.source.config = self.intent.config.as_deref().map(|config| config_file(config, source)).transpose()?;
        Ok(Results {
            assumptions: assumptions::records(program, self.intent),
            existing: self.measured.iter().filter(|run| run.is_current).map(|run| run.about.clone()).collect(),
            failures: inherited.reviewed.failures.clone(),
            void_approvals: past.approvals.0.iter().filter(|approval| !holds(approval)).cloned().collect(),
            ..results
        })
    }
}

/// Some functions of a file in any language, and the tests that count for them.
pub(crate) struct Judged<'a> {
    pub program: &'a Program,
    pub functions: &'a BTreeSet<FunctionId>,
    pub file: &'a str,
    pub judgement: &'a Judgement<'a>,
    pub counted: &'a [&'a Observed],
}

impl Judged<'_> {
    /// `goals` start with the verdicts of the judgement's. Each test comes with its function.
    pub fn results(
        &self,
        options: &Options,
        goals: Vec<Goal>,
        mut tests: Vec<(Option<FunctionId>, TestRecord)>,
    ) -> Result<Results, Error> {
        let (program, counted, settings) = (self.program, self.counted, options.settings);
        let (decisions, execution) = (decisions(program, self.judgement, &goals, counted), Execution::of(counted));
        let [statements, calls] = execution.sites(program, self.functions);
        tests.sort_by_key(|(function, _)| *function);
        let tests: Vec<TestRecord> = tests.into_iter().map(|(_, record)| record).collect();
        let lists =
            Lists { goals: &goals, decisions: &decisions, statements: &statements, calls: &calls, tests: &tests };
        let functions = lists.summaries(program, self.functions, self.file, &execution);
        let (path, flags, test_file, rests_on, config) = Default::default();
        let (
            llvm_cov,
            confidence,
            findings,
            disagreements,
            unmodelled,
            assumptions,
            existing,
            failures,
            void_approvals,
        ) = Default::default();
        Ok(Results {
            format: FORMAT,
            tool: TOOL.to_owned(),
            source: Source { sha256: digest_of(&options.source)?, config, path, flags, test_file, rests_on },
            seed: settings.seed,
            budget: settings.budget,
            criterion: settings.criterion,
            coverage: lists.coverage(functions.iter().map(|function| function.runs > 0).collect()),
            functions,
            assumptions,
            existing,
            failures,
            void_approvals,
            llvm_cov,
            confidence,
            findings,
            disagreements,
            unmodelled,
            tests,
            goals,
            decisions,
            statements,
            calls,
        })
    }
}

/// The truth tables. `goals` are the verdicts of the judgement's goals.
fn decisions(program: &Program, judgement: &Judgement, goals: &[Goal], tests: &[&Observed]) -> Vec<Decision> {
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
struct Execution<'a> {
    /// For each function, the tests that run it.
    executed: BTreeMap<FunctionId, Vec<(&'a BTreeSet<Pc>, Credit)>>,
}

impl<'a> Execution<'a> {
    pub fn of(tests: &[&'a Observed]) -> Self {
        let mut executed: BTreeMap<FunctionId, Vec<_>> = BTreeMap::new();
        for test in tests {
            test.executed
                .iter()
                .for_each(|(&function, insts)| executed.entry(function).or_default().push((insts, test.credit)));
        }
        Self { executed }
    }

    /// The credit of each test that runs any of these instructions.
    fn runs(&self, function: FunctionId, insts: &[Pc]) -> impl Iterator<Item = Credit> {
        let tests = self.executed.get(&function).into_iter().flatten();
        tests.filter(|(executed, _)| insts.iter().any(|inst| executed.contains(inst))).map(|&(_, credit)| credit)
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
                runs: self.runs(id, insts).count() as u64,
                by_requirements: self.runs(id, insts).any(|credit| credit == Credit::Requirements),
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
struct Lists<'a> {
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

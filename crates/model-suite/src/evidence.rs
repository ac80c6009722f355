//! Ties requirements, objectives, tests, interfaces and code together, and classifies each branch.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use vouchsafe_evidence::{
    BranchClass, Criterion, ModelBranch, ModelFile, ModelFunction, ModelObjective, ModelOperation, ModelOrdering,
    ModelTest, ObjectiveStatus, Share, TestOrigin, line_ranges, text_digest,
};
use vouchsafe_ir::{FunctionId, Mark};
use vouchsafe_model::{Aim, Model, Objective, Ordering, Plan, Reach, Role};
use vouchsafe_prove::{Proof, ProofKind, Prover, Target};
use vouchsafe_solve::with_fresh_solver;

use crate::code::{Code, Source};
use crate::coverage::{Measured, Trace};
use crate::suite::{Test, calls};
use crate::write;

/// The solver's, for one question.
const EFFORT: u32 = 300_000;

pub fn outcome_words(mark: Mark) -> &'static str {
    match mark {
        Mark::Condition { value: true, .. } => "true",
        Mark::Condition { value: false, .. } => "false",
        Mark::Arm(_) => "",
    }
}

pub fn requirements(model: &Model, objective: &Objective) -> BTreeSet<String> {
    let operation = &model.operations[objective.operation];
    let own = match objective.aim {
        Aim::Outcome(outcome) | Aim::Priority(outcome, _) => &operation.outcomes[outcome].covers[..],
        Aim::Fault(fault) => &model.faults[fault].covers,
        Aim::Bound | Aim::Stated => &[],
    };
    operation.covers.iter().chain(own).cloned().collect()
}

pub fn objective_words(model: &Model, plan: &Plan, objective: &Objective) -> String {
    let (name, condition) =
        (|outcome: usize| &model.operations[objective.operation].outcomes[outcome].name, plan.words(objective));
    let aim = match objective.aim {
        Aim::Outcome(outcome) if name(outcome) == "normal" => "the normal flow".to_owned(),
        Aim::Outcome(outcome) => name(outcome).clone(),
        Aim::Priority(first, second) => format!("{} wins over {}", name(first), name(second)),
        Aim::Bound => "a bound".to_owned(),
        Aim::Stated => "a stated case".to_owned(),
        Aim::Fault(fault) => format!("each call of {} fails in turn", model.faults[fault].name),
    };
    if condition.is_empty() { aim } else { format!("{aim}, where `{condition}`") }
}

/// Without `tests`, nothing has been run.
pub fn objectives(model: &Model, plan: &Plan, tests: Option<&[Test]>) -> Vec<ModelObjective> {
    let owners = BTreeMap::from_iter(
        tests.into_iter().flatten().flat_map(|test| test.objectives.iter().map(move |&it| (it, &test.name))),
    );
    let record = |(index, objective): (usize, &Objective)| {
        let operation = &model.operations[objective.operation];
        let status = match (plan.reach[index], owners.get(&index)) {
            (_, Some(&test)) => ObjectiveStatus::Tested { test: test.clone() },
            (Reach::Contradictory, _) => ObjectiveStatus::Contradictory,
            (Reach::Unreached, _) => ObjectiveStatus::Unreached,
            (Reach::Planned(_), _) if tests.is_none() => ObjectiveStatus::Planned,
            (Reach::Planned(_), _) => ObjectiveStatus::NothingToStrike,
        };
        let (outcome, span) = match objective.aim {
            Aim::Outcome(outcome) => (
                Some(operation.outcomes[outcome].name.clone()).filter(|_| !objective.is_situated),
                operation.outcomes[outcome].span,
            ),
            Aim::Stated => (Some(objective.name.clone()), operation.span),
            _ => (None, operation.span),
        };
        ModelObjective {
            name: objective.name.clone(),
            operation: operation.name.clone(),
            outcome,
            line: span.line(&model.text) as u32,
            words: objective_words(model, plan, objective),
            requirements: requirements(model, objective).into_iter().collect(),
            status,
        }
    };
    plan.objectives.iter().enumerate().map(record).collect()
}

pub fn ordering(model: &Model, ordering: &Ordering, blind_spots: Vec<String>) -> ModelOrdering {
    let names = |groups: &[Vec<usize>]| {
        groups.iter().map(|group| group.iter().map(|&it| model.operations[it].name.clone()).collect()).collect()
    };
    ModelOrdering {
        groups: names(&ordering.groups),
        circular_verification: names(&ordering.circular_verification),
        blind_spots,
    }
}

/// A suite that has been run.
pub struct Tally<'a> {
    pub model: &'a Model,
    pub code: &'a Code,
    pub tests: &'a [Test],
    pub measured: &'a [Measured],
}

fn lines_of<'t>(traces: impl IntoIterator<Item = &'t std::sync::Arc<Trace>>) -> BTreeSet<(usize, u32)> {
    traces.into_iter().flat_map(|trace| trace.lines.iter().map(|&line| (trace.source, line))).collect()
}

fn statement_lines(source: &Source, function: FunctionId) -> BTreeSet<u32> {
    source.program.functions[function].statements.iter().filter(|it| !it.insts.is_empty()).map(|it| it.line).collect()
}

fn measured_functions(source: &Source) -> impl Iterator<Item = FunctionId> {
    source.program.own_functions().map(|(id, _)| id).filter(|id| !source.struck.contains(id))
}

/// Those of some marks, all of one function, that no run can meet.
fn proofs(source: &Source, function: FunctionId, marks: Vec<Mark>) -> Vec<(Mark, Proof)> {
    with_fresh_solver(|| {
        let mut prover = Prover::new(&source.program, function, Vec::new(), Criterion::default(), EFFORT);
        let proofs = marks.into_iter().filter_map(|mark| Some((mark, prover.prove(Target::Branch(mark), true).ok()?)));
        proofs.filter(|it| it.1.kind == ProofKind::Infeasible).collect()
    })
}

impl Tally<'_> {
    pub fn operations(&self, ordering: &Ordering) -> Vec<ModelOperation> {
        let (model, all) = (self.model, self.tests.iter().zip(self.measured));
        let lines =
            Vec::from_iter((0..model.operations.len()).map(|index| {
                lines_of(all.clone().filter(|it| it.0.operation() == index).flat_map(|it| &it.1.operation))
            }));
        let record = |&index: &usize| {
            let used = |role| {
                ordering
                    .uses
                    .iter()
                    .filter(|it| (it.0, it.1) == (index, role))
                    .map(|it| model.operations[it.2].name.clone())
                    .collect()
            };
            let is_own = |line: &&(usize, u32)| lines.iter().filter(|it| it.contains(line)).count() == 1;
            ModelOperation {
                name: model.operations[index].name.clone(),
                interfaces: self.code.interfaces[index].clone(),
                set_up_by: used(Role::SetUp),
                verified_by: used(Role::Verification),
                undone_by: used(Role::CleanUp),
                lines: lines[index].len() as u32,
                own_lines: lines[index].iter().filter(is_own).count() as u32,
            }
        };
        ordering.groups.iter().flatten().map(record).collect()
    }

    /// `paths` are those of the sources.
    pub fn tests(&self, paths: &[String]) -> Vec<ModelTest> {
        let lines: Vec<_> = self.measured.par_iter().map(|it| lines_of(&it.operation)).collect();
        let mut runners = BTreeMap::<_, usize>::new();
        lines.iter().flatten().for_each(|&line| *runners.entry(line).or_default() += 1);
        let all = Vec::from_iter(self.code.sources.iter().map(|source| {
            Vec::from_iter(BTreeSet::from_iter(measured_functions(source).flat_map(|it| statement_lines(source, it))))
        }));
        let ranges = |lines: &BTreeSet<(usize, u32)>| {
            let files =
                paths.iter().zip(&all).enumerate().map(|(source, (path, all))| {
                    (path.clone(), line_ranges(all, |line| lines.contains(&(source, line))))
                });
            files.filter(|it| !it.1.is_empty()).collect()
        };
        let record = |((test, measured), lines): ((&Test, &Measured), &BTreeSet<_>)| ModelTest {
            name: test.name.clone(),
            operation: self.model.operations[test.operation()].name.clone(),
            origin: test.origin,
            calls: calls(self.model, &test.scenario),
            expected: write::expectations(self.model, &test.scenario),
            verdict: measured.verdict,
            message: measured.message.clone(),
            failed_calls: measured.turns,
            line_count: lines.len() as u32,
            lines: ranges(lines),
            own_lines: ranges(&lines.iter().copied().filter(|line| runners[line] == 1).collect()),
            suggestion: test.suggestion.clone(),
            stack: test.stack.clone(),
        };
        self.tests.par_iter().zip(self.measured).zip(&lines).map(record).collect()
    }

    /// Also adds the scripts of its proofs, by the names of their files.
    pub fn file(&self, index: usize, path: String, scripts: &mut BTreeMap<String, String>) -> ModelFile {
        let (source, mut order) = (&self.code.sources[index], Vec::from_iter(self.tests.iter().zip(self.measured)));
        // A branch is put down to the plainest test that takes it.
        order.sort_by_key(|(test, _)| (test.has_fault(), test.origin != TestOrigin::Plan, test.scenario.moves.len()));
        let (mut takers, mut runners, mut lines) =
            (BTreeMap::new(), BTreeMap::<_, BTreeSet<_>>::new(), BTreeMap::<_, BTreeSet<u32>>::new());
        for (test, trace) in order
            .iter()
            .flat_map(|(test, it)| it.operation.iter().map(move |trace| (*test, trace)))
            .filter(|it| it.1.source == index)
        {
            trace.marks.iter().for_each(|&mark| _ = takers.entry(mark).or_insert(test));
            runners.entry(trace.function).or_default().insert(test.operation());
            lines.entry(trace.function).or_default().extend(&trace.lines);
        }
        let whole = || self.measured.iter().flat_map(|it| &it.whole).filter(|it| it.source == index);
        let whole_marks = BTreeSet::from_iter(whole().flat_map(|it| &it.marks));
        let mut open = BTreeMap::<_, Vec<_>>::new();
        for &(mark, function, _) in
            source.branches.iter().filter(|it| !whole_marks.contains(&it.0) && source.inside.contains(&it.1))
        {
            open.entry(function).or_default().push(mark);
        }
        let proved: BTreeMap<Mark, Proof> =
            open.into_par_iter().flat_map_iter(|(function, marks)| proofs(source, function, marks)).collect();
        let mut branch = |&(mark, function, _): &(Mark, FunctionId, _)| {
            let class = match (takers.get(&mark), proved.get(&mark)) {
                (Some(test), _) => {
                    let novelty = if let TestOrigin::Feedback(novelty) = test.origin { Some(novelty) } else { None };
                    let novelty = novelty
                        .or(test.has_fault().then_some(vouchsafe_evidence::Novelty::Fault))
                        .or((test.origin != TestOrigin::Plan).then_some(vouchsafe_evidence::Novelty::Both));
                    BranchClass::Reached { test: test.name.clone(), by: novelty }
                }
                (None, Some(proof)) => {
                    let name = format!("proofs/{:.12}.smt2", text_digest(proof.script.as_bytes()));
                    scripts.insert(name.clone(), proof.script.clone());
                    BranchClass::Impossible { reason: proof.reason.clone(), proof: name }
                }
                (None, None) if source.inside.contains(&function) => BranchClass::Open,
                (None, None) => BranchClass::Outside,
            };
            let excerpt = source.program.decisions.source_of(mark);
            ModelBranch {
                line: excerpt.line,
                column: excerpt.column,
                text: excerpt.text.clone(),
                outcome: outcome_words(mark).to_owned(),
                class,
            }
        };
        let functions = Vec::from_iter(measured_functions(source).map(|id| {
            let (all, run) = (statement_lines(source, id), lines.remove(&id).unwrap_or_default());
            ModelFunction {
                name: source.program.functions[id].name.clone(),
                line: source.program.functions[id].line,
                lines: Share { covered: run.len() as u64, total: all.len() as u64 },
                missed_lines: line_ranges(&Vec::from_iter(all), |line| !run.contains(&line)),
                operations: runners
                    .get(&id)
                    .into_iter()
                    .flatten()
                    .map(|&it| self.model.operations[it].name.clone())
                    .collect(),
                branches: source.branches.iter().filter(|it| it.1 == id).map(&mut branch).collect(),
            }
        }));
        let lines_with_set_up =
            BTreeSet::from_iter(whole().flat_map(|it| it.lines.iter().map(|&line| (it.function, line)))).len() as u64;
        ModelFile {
            path,
            functions,
            lines_with_set_up,
            branches_with_set_up: source.branches.iter().filter(|it| whole_marks.contains(&it.0)).count() as u64,
        }
    }
}

//! Gives each goal its id and its verdict.

use std::collections::{BTreeMap, BTreeSet};

use sha2::{Digest, Sha256};
use vouchsafe_evidence::{Goal, GoalKind, Unmodelled, Verdict};
use vouchsafe_exec::{Fact, Image};
use vouchsafe_ir::{FunctionId, Mark};
use vouchsafe_search::Stop;

use vouchsafe_prove::Target;

use crate::candidates::Candidate;
use crate::goals::SourceGoal;
use crate::schedule::Job;

/// What the search knows about goals that stayed open.
pub(crate) struct Obstacles<'a, 'p> {
    image: &'a Image<'p>,
    jobs: BTreeMap<FunctionId, &'a Job<'p>>,
    witnessed: BTreeSet<Fact>,
    faulted: BTreeSet<Mark>,
}

impl<'a, 'p> Obstacles<'a, 'p> {
    pub fn new(image: &'a Image<'p>, jobs: &'a [Job<'p>]) -> Self {
        let witnessed = jobs.iter().flat_map(|job| job.explorer.subject.witnesses()).map(|(fact, _)| fact).collect();
        let faulted = jobs
            .iter()
            .flat_map(|job| job.explorer.edges_taken().flat_map(|edge| job.explorer.subject.machine.marks_of(edge)));
        Self {
            image,
            jobs: jobs.iter().map(|job| (job.explorer.subject.function(), job)).collect(),
            witnessed,
            faulted: faulted.copied().collect(),
        }
    }

    pub fn unmodelled(&self, file: &str) -> Vec<Unmodelled> {
        let all =
            self.jobs.values().flat_map(|job| &job.explorer.subject.obstacles).map(|(place, construct)| Unmodelled {
                file: file.to_owned(),
                line: place.line,
                function: self.image.program.functions[place.function].name.clone(),
                construct: (*construct).to_owned(),
            });
        all.collect::<BTreeSet<_>>().into_iter().collect()
    }

    fn reason(&self, goal: &SourceGoal) -> String {
        let job = self.jobs[&goal.function];
        let marks = match goal.target {
            Target::Branch(mark) => vec![mark],
            Target::Pair { decision, index } => {
                [false, true].map(|value| Mark::Condition { decision, index, value }).to_vec()
            }
        };
        let missing = marks.iter().find(|&&mark| !self.witnessed.contains(&Fact::Mark(mark)));
        let ending = if job.stop == Stop::OutOfWork { "ran out of budget" } else { "stalled" };
        match (missing, job.explorer.subject.obstacles.first_key_value()) {
            (Some(&mark), _) if !self.image.is_compiled(goal.function, mark) => {
                "the compiler leaves it out, because of a constant condition".to_owned()
            }
            (None, _) if marks.len() == 1 => "the only tests that met it could not be kept".to_owned(),
            (None, _) => format!("no two runs differ in this condition alone; the search {ending}"),
            (_, Some((place, what))) => {
                format!("not met; runs stop at line {}, at {what}, which is not modelled", place.line)
            }
            (Some(mark), _) if self.faulted.contains(mark) => {
                "met only by runs that go on to fault or do not end".to_owned()
            }
            _ => format!("not met; the search {ending}"),
        }
    }
}

pub(crate) fn verdicts(file: &str, goals: &[SourceGoal], candidates: &[Candidate], obstacles: &Obstacles) -> Vec<Goal> {
    let mut occurrences: BTreeMap<String, u32> = BTreeMap::new();
    let verdict = |goal: &SourceGoal| {
        let (source, function) = (goal.source, &obstacles.image.program.functions[goal.function].name);
        let (kind, outcome, what) = match goal.target {
            Target::Branch(Mark::Condition { value, .. }) => (GoalKind::Branch, Some(value), value.to_string()),
            Target::Branch(Mark::Arm(_)) => (GoalKind::Branch, None, "taken".to_owned()),
            Target::Pair { .. } => (GoalKind::Condition, None, "pair".to_owned()),
        };
        let digest = format!("{:x}", Sha256::digest(source.text.replace(' ', "")));
        let stem = format!("{function}:{}:{what}", &digest[..8]);
        let occurrence = occurrences.entry(stem.clone()).and_modify(|count| *count += 1).or_insert(1);
        let mut tests: Vec<String> = goal.met_by.iter().map(|&test| candidates[test].name.clone()).collect();
        tests.dedup();
        let verdict = match goal.met_by.iter().map(|&test| candidates[test].basis).max() {
            Some(basis) => Verdict::Covered { tests, basis },
            None => Verdict::Open { reason: obstacles.reason(goal) },
        };
        Goal {
            id: format!("{stem}:{occurrence}"),
            file: file.to_owned(),
            line: source.line,
            column: source.column,
            function: function.clone(),
            kind,
            text: source.text.clone(),
            outcome,
            in_macro: source.in_macro.clone(),
            possibly_dead: false,
            verdict,
        }
    };
    goals.iter().map(verdict).collect()
}

//! Gives each goal its id and its verdict.

use std::collections::{BTreeMap, BTreeSet};

use sha2::{Digest, Sha256};
use vouchsafe_c_suite::PROOFS;
use vouchsafe_evidence::{Basis, Disagreement, Goal, GoalKind, Results, Unmodelled, Verdict};
use vouchsafe_exec::Fact;
use vouchsafe_ir::{Excerpt, FunctionId, Mark, Program};
use vouchsafe_prove::{Obstacle, Proof, ProofKind, Target};
use vouchsafe_search::Stop;

use crate::goals::SourceGoal;
use crate::jobs::Job;
use crate::observed::Observed;
use crate::proofs::possibly_dead;
use crate::review::{DELETED, FAILING, UNMEASURED};

/// All that is known about goals, apart from which tests meet them.
pub(crate) struct Knowledge<'a, 'p> {
    program: &'p Program,
    jobs: BTreeMap<FunctionId, &'a Job<'p>>,
    witnessed: BTreeSet<Fact>,
    through_api: bool,
    faulted: BTreeSet<Mark>,
    possibly_dead: BTreeSet<Mark>,
}

#[derive(Default)]
pub(crate) struct Verdicts {
    pub goals: Vec<Goal>,
    /// Each script by its file's name.
    pub proofs: BTreeMap<String, String>,
    /// Tests that meet a goal which was proved dead. The test is believed.
    pub refutations: Vec<Disagreement>,
}

fn marks_of(target: Target) -> Vec<Mark> {
    match target {
        Target::Branch(mark) => vec![mark],
        Target::Probe(_) => Vec::new(),
        Target::Pair { decision, index } => {
            [false, true].map(|value| Mark::Condition { decision, index, value }).to_vec()
        }
    }
}

impl<'a, 'p> Knowledge<'a, 'p> {
    pub fn new(program: &'p Program, jobs: &'a [Job<'p>], through_api: bool) -> Self {
        let witnessed = jobs.iter().flat_map(|job| job.explorer.subject.witnesses()).map(|(fact, _)| fact).collect();
        let faulted = jobs
            .iter()
            .flat_map(|job| job.explorer.edges_taken().flat_map(|edge| job.explorer.subject.machine.marks_of(edge)));
        let by_function = jobs.iter().filter(|job| !job.is_through_api()).map(|job| (job.function(), job)).collect();
        Self {
            program,
            jobs: by_function,
            witnessed,
            through_api,
            faulted: faulted.copied().collect(),
            possibly_dead: possibly_dead(program, jobs),
        }
    }

    pub fn unmodelled(&self, file: &str) -> Vec<Unmodelled> {
        let all = self.jobs.values().flat_map(|job| &job.explorer.subject.obstacles).map(|(place, (construct, _))| {
            Unmodelled {
                file: file.to_owned(),
                line: place.line,
                function: self.program.functions[place.function].name.clone(),
                construct: (*construct).to_owned(),
            }
        });
        all.collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// The proof for a goal. A condition that cannot take one of its values has no pair, for the same reason.
    fn proof(&self, goal: &SourceGoal) -> Option<&'a Proof> {
        let answers = &self.jobs[&goal.function].answers;
        let targets = marks_of(goal.target).into_iter().map(Target::Branch).chain([goal.target]);
        let proofs = targets.filter_map(|target| answers.get(&target)?.as_ref().ok());
        proofs.min_by_key(|proof| (proof.kind == ProofKind::Undefined, proof.kind != ProofKind::Infeasible))
    }

    fn why_open(&self, goal: &SourceGoal) -> String {
        let (job, marks) = (self.jobs[&goal.function], marks_of(goal.target));
        let missing = marks.iter().copied().find(|&mark| !self.witnessed.contains(&Fact::Mark(mark)));
        let search = if job.stop == Stop::OutOfWork { "the search ran out of budget" } else { "the search stalled" };
        let answer =
            job.answers.get(&missing.map_or(goal.target, Target::Branch)).and_then(|answer| answer.as_ref().err());
        let proving = match answer {
            Some(Obstacle::Hidden(what)) => format!("nothing can be proved of a function with {what}"),
            Some(Obstacle::OutOfEffort) => "the prover ran out of budget".to_owned(),
            _ => "no proof was found".to_owned(),
        };
        match (missing, answer, job.explorer.subject.obstacles.first_key_value()) {
            (None, ..) if self.through_api => "no sequence of public calls was found that meets it".to_owned(),
            (None, ..) if marks.len() == 1 => "the only tests that met it could not be kept".to_owned(),
            (None, ..) => format!("no two runs show it to decide alone; {search}, and {proving}"),
            (Some(mark), ..) if self.faulted.contains(&mark) => {
                "met only by runs that go on to fault or do not end".to_owned()
            }
            (_, Some(Obstacle::DependsOn(what)), _) => format!("it depends on {what}"),
            (_, _, Some((place, (what, _)))) => {
                format!("some runs stop at line {}, at {what}, which is not modelled; {proving}", place.line)
            }
            _ => format!("{search}, and {proving}"),
        }
    }

    fn verdict(&self, goal: &SourceGoal, tests: &[&Observed], verdicts: &mut Verdicts) -> Verdict {
        let (basis, function) =
            (goal.met_by.iter().map(|&test| tests[test].basis).max(), &self.program.functions[goal.function].name);
        match (basis, self.proof(goal)) {
            // A stub of the file's own function may do what the real one never does in this place.
            (None | Some(Basis::SameFileStub), Some(Proof { kind, reason, script })) => {
                let (reason, proof) = (
                    reason.clone(),
                    format!(
                        "{PROOFS}{}_{}.smt2",
                        function.replace(|it: char| !it.is_ascii_alphanumeric(), "_"),
                        digest(script)
                    ),
                );
                verdicts.proofs.insert(proof.clone(), script.clone());
                match kind {
                    ProofKind::Infeasible => Verdict::Infeasible { reason, proof },
                    ProofKind::Undefined => Verdict::Undefined { reason, proof },
                    ProofKind::Assumed(names) => Verdict::Assumed { reason, proof, assumptions: names.clone() },
                }
            }
            (Some(_), proof) => {
                let names = || Vec::from_iter(goal.met_by.iter().map(|&test| tests[test].name.as_str())).join(", ");
                let refuted =
                    proof.map(|proof| format!("a test meets a goal in spite of this proof: {}", proof.reason));
                verdicts.refutations.extend(refuted.map(|message| Disagreement {
                    function: function.clone(),
                    message,
                    test: names(),
                }));
                covered(goal, tests).expect("it has a basis")
            }
            (None, None) => Verdict::Open { reason: self.why_open(goal) },
        }
    }

    pub fn verdicts(&self, file: &str, sources: &[SourceGoal], tests: &[&Observed]) -> Verdicts {
        let mut verdicts = Verdicts::default();
        let mut goals = goals(self.program, file, sources, tests, |goal, _| self.verdict(goal, tests, &mut verdicts));
        for (goal, source) in goals.iter_mut().zip(sources) {
            goal.possibly_dead = matches!(source.target, Target::Branch(mark) if self.possibly_dead.contains(&mark));
        }
        Verdicts { goals, ..verdicts }
    }
}

pub(crate) fn covered(goal: &SourceGoal, tests: &[&Observed]) -> Option<Verdict> {
    let mut names: Vec<String> = goal.met_by.iter().map(|&test| tests[test].name.clone()).collect();
    names.dedup();
    Some(Verdict::Covered { tests: names, basis: goal.met_by.iter().map(|&test| tests[test].basis).max()? })
}

/// A branch goal without an outcome.
pub(crate) fn open(id: String, file: &str, function: &str, source: &Excerpt, reason: &str) -> Goal {
    let Excerpt { line, column, text, in_macro } = source.clone();
    let (outcome, side, possibly_dead, credit) = Default::default();
    let (file, function, verdict) = (file.to_owned(), function.to_owned(), Verdict::Open { reason: reason.to_owned() });
    Goal {
        id,
        file,
        line,
        column,
        function,
        kind: GoalKind::Branch,
        text,
        outcome,
        side,
        in_macro,
        possibly_dead,
        credit,
        verdict,
    }
}

/// `verdict` is given each goal with its id.
pub(crate) fn goals(
    program: &Program,
    file: &str,
    sources: &[SourceGoal],
    tests: &[&Observed],
    mut verdict: impl FnMut(&SourceGoal, &str) -> Verdict,
) -> Vec<Goal> {
    let goal = |(goal, id): (&SourceGoal, String)| {
        let (kind, outcome) = match goal.target {
            Target::Branch(Mark::Condition { value, .. }) => (GoalKind::Branch, Some(value)),
            Target::Branch(Mark::Arm(_)) => (GoalKind::Branch, None),
            _ => (GoalKind::Condition, None),
        };
        let (verdict, credits) = (verdict(goal, &id), goal.met_by.iter().map(|&test| tests[test].credit));
        let credit = credits.max().filter(|_| matches!(verdict, Verdict::Covered { .. })).unwrap_or_default();
        Goal {
            kind,
            outcome,
            credit,
            verdict,
            ..open(id, file, &program.functions[goal.function].name, goal.source, "")
        }
    };
    sources.iter().zip(ids(program, sources)).map(goal).collect()
}

/// `occurrences` counts the goals that are alike.
pub(crate) fn id(occurrences: &mut BTreeMap<String, u32>, function: &str, text: &str, what: &str) -> String {
    let stem = format!("{function}:{}:{what}", digest(&text.replace(' ', "")));
    format!("{stem}:{}", occurrences.entry(stem.clone()).and_modify(|count| *count += 1).or_insert(1))
}

/// What stays the same of each goal when other parts of the file are edited.
fn ids(program: &Program, goals: &[SourceGoal]) -> Vec<String> {
    let mut occurrences = BTreeMap::new();
    let of = |goal: &SourceGoal| {
        let what = match goal.target {
            Target::Branch(Mark::Condition { value, .. }) => value.to_string(),
            Target::Branch(Mark::Arm(_)) => "taken".to_owned(),
            _ => "pair".to_owned(),
        };
        id(&mut occurrences, &program.functions[goal.function].name, &goal.source.text, &what)
    };
    goals.iter().map(of).collect()
}

/// What the last run made of the goals that are still there.
pub(crate) struct Hindsight {
    verdicts: BTreeMap<Target, (FunctionId, Verdict)>,
    /// The ids of the boundaries that were open.
    unproved: BTreeSet<String>,
}

impl Hindsight {
    pub fn new(results: Option<&Results>, program: &Program, goals: &[SourceGoal]) -> Self {
        let old: BTreeMap<_, _> =
            results.iter().flat_map(|it| &it.goals).map(|goal| (&goal.id, &goal.verdict)).collect();
        let known = |(goal, id): (&SourceGoal, String)| Some((goal.target, (goal.function, (*old.get(&id)?).clone())));
        let open = results.iter().flat_map(|it| &it.goals).filter(|it| {
            it.kind == GoalKind::Boundary && matches!(it.verdict, Verdict::Open { .. } | Verdict::Justified { .. })
        });
        Self {
            verdicts: goals.iter().zip(ids(program, goals)).filter_map(known).collect(),
            unproved: open.map(|goal| goal.id.clone()).collect(),
        }
    }

    pub fn was_unproved(&self, boundary: &str) -> bool {
        self.unproved.contains(boundary)
    }

    fn open_reason(&self, target: Target) -> Option<&str> {
        if let (_, Verdict::Open { reason }) = self.verdicts.get(&target)? { Some(reason) } else { None }
    }

    /// Whether a test met it, or would have.
    pub fn was_met(&self, target: Target) -> bool {
        matches!(self.verdicts.get(&target), Some((_, Verdict::Covered { .. })))
            || self.open_reason(target).is_some_and(|reason| [DELETED, FAILING, UNMEASURED].contains(&reason))
    }

    pub fn was_open(&self, target: Target) -> bool {
        self.open_reason(target).is_some()
    }

    /// Why it was open, unless that names a line, which may have moved.
    pub fn reason(&self, target: Target) -> Option<&str> {
        self.open_reason(target).filter(|reason| !reason.contains("line ") && !self.was_met(target))
    }

    pub fn proved(&self, is_chosen: impl Fn(FunctionId) -> bool) -> BTreeSet<Target> {
        let is_proved = |verdict: &Verdict| {
            !matches!(
                verdict,
                Verdict::Covered { .. } | Verdict::Open { .. } | Verdict::Justified { undefined: None, .. }
            )
        };
        self.verdicts
            .iter()
            .filter(|(_, (function, verdict))| is_chosen(*function) && is_proved(verdict))
            .map(|it| *it.0)
            .collect()
    }
}

pub(crate) fn digest(text: &str) -> String {
    format!("{:.8x}", Sha256::digest(text))
}

//! Finds a shortest call sequence for each objective, breadth first. Of states with the same outline it follows one.

use std::borrow::Cow;

use rayon::prelude::*;
use rustc_hash::FxHashSet;
use vouchsafe_expr::Problem;
use vouchsafe_solve::with_fresh_solver;

use crate::arguments::Candidates;
use crate::contradiction::Theory;
use crate::eval::{Evaluated, Stop};
use crate::model::Model;
use crate::novelty::{Novelty, Outline, Seen, hash};
use crate::objectives::{Aim, Objective, Objectives};
use crate::state::State;
use crate::step::Step;

const LONGEST: u32 = 300;
/// The steps that a search tries in all. As they run out, it follows fewer states of each length.
const WORK: usize = 3_000_000;
const FEWEST_STATES: usize = 8;
const MOST_STATES: usize = 2000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// By the sequence of this index.
    Planned(usize),
    /// Proved for all states.
    Contradictory,
    /// Neither, within the scope and the search.
    Unreached,
}

pub struct Planned {
    pub steps: Vec<Step>,
    pub objectives: Vec<usize>,
}

pub struct Plan {
    pub objectives: Vec<Objective>,
    /// For each of them. That of a fault has the sequence of its normal flow.
    pub reach: Vec<Reach>,
    /// The shortest first.
    pub sequences: Vec<Planned>,
    pub(crate) conditions: Vec<Vec<crate::model::Condition>>,
}

struct Node {
    state: State,
    steps: Vec<Step>,
}

#[derive(Default)]
struct Expansion {
    hits: Vec<(Step, Vec<usize>)>,
    successors: Vec<(Step, State, Outline)>,
    work: usize,
}

struct Planner<'m> {
    model: &'m Model,
    objectives: &'m Objectives,
    candidates: Vec<Candidates<'m>>,
    /// By operation.
    wanted: Vec<Vec<usize>>,
    seen: Seen,
}

impl Model {
    /// A mistake, with the calls that show it.
    pub fn blame(&self, stop: Stop, steps: &[Step]) -> Problem {
        let (mut problem, mut state) = (stop.problem(Default::default()), self.initial.clone());
        let calls = steps.iter().map(|step| {
            let words = self.describe(&state, step);
            self.take(&state, step).into_iter().for_each(|taken| state = taken.after);
            words
        });
        let calls = Vec::from_iter(calls);
        problem.message +=
            &format!(", in the last of these calls: {}", calls[calls.len().saturating_sub(12)..].join("; "));
        problem
    }

    /// The indices of all objectives that are proved contradictory, without any search.
    pub fn contradictions(&self) -> Vec<usize> {
        Planner::new(self, &Objectives::of(self)).drop_contradictions()
    }

    pub fn plan(&self) -> Result<Plan, Problem> {
        let objectives = Objectives::of(self);
        let mut planner = Planner::new(self, &objectives);
        let (mut reach, mut sequences) = (vec![Reach::Unreached; objectives.all.len()], Vec::new());
        let (mut level, mut work, mut has_proved) =
            (vec![Node { state: self.initial.clone(), steps: Vec::new() }], 0, false);
        planner.seen.add(&Outline::of(self, &self.initial));
        for label in 1..=LONGEST {
            let expansions = level.par_iter().map(|node| planner.expand(node, label)).collect::<Vec<_>>();
            let expansions = expansions.into_iter().collect::<Result<Vec<_>, _>>()?;
            let spent: usize = expansions.iter().map(|it| it.work).sum();
            sequences.extend(planner.choose_sequences(&level, &expansions));
            work += spent;
            let affordable = WORK.saturating_sub(work) / 4 / (spent / level.len() + 1);
            level = planner.choose_states(&level, expansions, affordable.clamp(FEWEST_STATES, MOST_STATES));
            // Most objectives are met by now, and a proof costs more than a step.
            if !has_proved && (label == 4 || level.is_empty() || work >= WORK) {
                planner.drop_contradictions().into_iter().for_each(|it| reach[it] = Reach::Contradictory);
                has_proved = true;
            }
            if level.is_empty() || work >= WORK || planner.wanted.iter().all(Vec::is_empty) {
                break;
            }
        }
        for (index, sequence) in sequences.iter().enumerate() {
            sequence.objectives.iter().for_each(|&it| reach[it] = Reach::Planned(index));
        }
        for (index, objective) in objectives.all.iter().enumerate().filter(|(_, it)| matches!(it.aim, Aim::Fault(_))) {
            reach[index] = objectives
                .all
                .iter()
                .position(|it| it.operation == objective.operation)
                .map_or(Reach::Unreached, |normal| reach[normal]);
        }
        let Objectives { all, conditions } = objectives;
        Ok(Plan { objectives: all, reach, sequences, conditions })
    }
}

impl Plan {
    /// What must hold for an objective, in the model's words.
    pub fn words(&self, objective: &Objective) -> String {
        let all = Vec::from_iter(objective.holds.iter().map(|&it| &self.conditions[objective.operation][it].text));
        let bracketed = all.iter().map(|it| {
            if all.len() > 1 && it.contains(['|', '?']) && !it.starts_with("!(") {
                format!("({it})")
            } else {
                (*it).clone()
            }
        });
        Vec::from_iter(bracketed).join(" && ")
    }
}

impl<'m> Planner<'m> {
    fn new(model: &'m Model, objectives: &'m Objectives) -> Self {
        let candidates =
            objectives.conditions.iter().enumerate().map(|(index, it)| Candidates::new(model, index, it)).collect();
        let is_sought = |operation, index: &usize| {
            objectives.all[*index].operation == operation && !matches!(objectives.all[*index].aim, Aim::Fault(_))
        };
        let wanted = (0..model.operations.len())
            .map(|operation| (0..objectives.all.len()).filter(|it| is_sought(operation, it)).collect())
            .collect();
        Self { model, objectives, candidates, wanted, seen: Seen::default() }
    }

    fn expand(&self, node: &Node, label: u32) -> Result<Expansion, Problem> {
        let (mut expansion, mut seen) = (Expansion::default(), FxHashSet::default());
        for (index, operation) in self.model.operations.iter().enumerate() {
            if self.wanted[index].is_empty() && operation.statements().next().is_none() {
                continue;
            }
            for step in self.candidates[index].steps(&node.state, label) {
                expansion.work += 1;
                if let Err(stop @ Stop::Mistake(..)) = self.attempt(&node.state, &step, &mut expansion, &mut seen) {
                    return Err(self.model.blame(stop, &[&node.steps[..], &[step]].concat()));
                }
            }
        }
        Ok(expansion)
    }

    fn attempt(
        &self,
        state: &State,
        step: &Step,
        expansion: &mut Expansion,
        seen: &mut FxHashSet<u64>,
    ) -> Evaluated<()> {
        let (outcome, mut machine) = self.model.begin(state, step)?;
        let met = Some(self.objectives.met(&self.wanted[step.operation], outcome, &mut machine));
        let met = met.filter(|it| !it.is_empty() && !seen.contains(&hash(it)));
        let after = if let Cow::Owned(after) = self.model.finish(step, outcome, machine)? { Some(after) } else { None };
        expansion.work += if after.is_some() { 2 } else { 0 };
        let successor = after
            .map(|it| (Outline::of(self.model, &it), it))
            .filter(|it| !self.seen.has(&it.0) && !seen.contains(&hash(&it.0)));
        if met.is_some() || successor.is_some() {
            // The call and its checks must have values too.
            self.model.take(state, step)?;
        }
        seen.extend(met.iter().map(hash).chain(successor.iter().map(|it| hash(&it.0))));
        expansion.hits.extend(met.map(|it| (step.clone(), it)));
        expansion.successors.extend(successor.map(|(outline, after)| (step.clone(), after, outline)));
        Ok(())
    }

    /// Few that meet all the objectives which any of this length meets.
    fn choose_sequences(&mut self, level: &[Node], expansions: &[Expansion]) -> Vec<Planned> {
        let (mut seen, mut chosen) = (FxHashSet::default(), Vec::new());
        let all = level
            .iter()
            .zip(expansions)
            .flat_map(|(node, it)| it.hits.iter().map(move |(step, met)| (node, step, met.clone())));
        let mut hits = Vec::from_iter(all.filter(|it| seen.insert(it.2.clone())));
        while let Some((node, step, met)) = hits.iter().min_by_key(|it| std::cmp::Reverse(it.2.len())).cloned() {
            self.wanted[step.operation].retain(|it| !met.contains(it));
            hits.retain_mut(|(_, other, own)| {
                own.retain(|it| other.operation != step.operation || !met.contains(it));
                !own.is_empty()
            });
            chosen.push(Planned { steps: [&node.steps[..], std::slice::from_ref(step)].concat(), objectives: met });
        }
        chosen
    }

    fn choose_states(&mut self, level: &[Node], expansions: Vec<Expansion>, most: usize) -> Vec<Node> {
        // Each state's first successor comes before any second, so that no line of descent takes all the room.
        let ranked = level
            .iter()
            .zip(expansions)
            .flat_map(|(node, it)| it.successors.into_iter().enumerate().map(move |(rank, it)| (rank, node, it)));
        let (mut all, mut next) = (Vec::from_iter(ranked), Vec::new());
        all.sort_by_key(|it| it.0);
        for least in [Novelty::Single, Novelty::Pair, Novelty::Whole] {
            for (_, node, (step, state, outline)) in &all {
                if next.len() < most && self.seen.novelty(outline).is_some_and(|novelty| novelty <= least) {
                    self.seen.add(outline);
                    next.push(Node {
                        state: state.clone(),
                        steps: [&node.steps[..], std::slice::from_ref(step)].concat(),
                    });
                }
            }
        }
        next
    }

    /// Gives those of the wanted objectives that can never be met.
    fn drop_contradictions(&mut self) -> Vec<usize> {
        let Objectives { all, conditions } = self.objectives;
        let refute = |(index, wanted): (usize, &mut Vec<usize>)| {
            let (theory, mut refuted) =
                (Theory::new(self.model, &self.model.operations[index], &conditions[index]), Vec::<usize>::new());
            with_fresh_solver(|| {
                for &objective in wanted.iter() {
                    let own = &all[objective];
                    let implies = |&other: &usize| {
                        all[other].reaches == own.reaches && all[other].holds.iter().all(|it| own.holds.contains(it))
                    };
                    if refuted.iter().any(implies) || theory.refutes(own) {
                        refuted.push(objective);
                    }
                }
            });
            wanted.retain(|it| !refuted.contains(it));
            refuted
        };
        self.wanted.par_iter_mut().enumerate().filter(|(_, it)| !it.is_empty()).flat_map_iter(refute).collect()
    }
}

//! The tests that follow from the model alone: those of the plan, and a sweep for each fault.

use std::collections::BTreeSet;

use vouchsafe_evidence::TestOrigin;
use vouchsafe_model::{Aim, Injection, Move, Objective, Target, Thoroughness, World};

use super::{Findings, Lab, Met};
use crate::Error;
use crate::bench::TEST_MILLISECONDS;
use crate::evidence::{objective_words, requirements};
use crate::script::{Event, Run};
use crate::suite::{Test, calls};

fn test(lab: &Lab, objectives: Vec<usize>, scenario: vouchsafe_model::Scenario) -> Test {
    let (model, mut own) = (lab.model(), Vec::from_iter(objectives.iter().map(|&it| &lab.plan.objectives[it])));
    // The plainest says best what the test is for.
    own.sort_by_key(|it| it.is_situated);
    let name = own[0].name.clone();
    let covers = BTreeSet::from_iter(own.iter().flat_map(|it| requirements(model, it)));
    let mut remarks = vec![calls(model, &scenario).join("; ")];
    let (spelled, named) = own.split_at(own.iter().filter(|it| !it.is_situated).count().max(1));
    remarks.extend(spelled.iter().map(|it| format!("{}: {}", it.name, objective_words(model, lab.plan, it))));
    remarks.extend(
        (!named.is_empty()).then(|| format!("Also {}", Vec::from_iter(named.iter().map(|it| &it.name[..])).join(", "))),
    );
    remarks.extend((!covers.is_empty()).then(|| format!("Covers {}", Vec::from_iter(covers).join(", "))));
    Test { objectives, ..Test::new(name, TestOrigin::Plan, scenario, remarks) }
}

fn credit(met: &mut [Met], run: &Run) {
    run.goals().for_each(|goal| met[goal] = met[goal].max(Met::by(&run.scenario.moves)));
}

/// The shortest normal flow in which the fault has something to strike, and how many calls that is.
fn sweep_base<'r>(lab: &Lab, runs: &[&'r Run], objective: &Objective, fault: usize) -> Option<(&'r Run, u32)> {
    let normal = (objective.operation, lab.model().operations[objective.operation].normal());
    let own = runs
        .iter()
        .filter(|run| run.passes() && (run.scenario.call().step.operation, run.scenario.call().outcome) == normal);
    own.filter_map(|run| {
        let count = |event: &(usize, Event)| {
            if let Event::Calls { fault: own, count: count @ 1.. } = event.1 {
                (own == fault).then_some(count)
            } else {
                None
            }
        };
        Some((*run, run.events.iter().find_map(count)?))
    })
    .next()
}

pub fn tests(lab: &Lab, met: &mut [Met], findings: &mut Findings) -> Result<Vec<Test>, Error> {
    let guidance = lab.watching(0..met.len(), TEST_MILLISECONDS);
    let sequences =
        Vec::from_iter(lab.plan.sequences.iter().map(|it| it.steps.iter().cloned().map(Move::from).collect()));
    if let [Some(Run { last_move: None, verdict, .. })] =
        &lab.run(&guidance, &sequences[..sequences.len().min(1)], Thoroughness::Bare)?[..]
    {
        return Err(lab.inputs.refuse(
            lab.model()
                .before_each
                .first()
                .map(|it| it.span)
                .unwrap_or_default()
                .problem(format!("the set-up of every test {}", verdict.word())),
        ));
    }
    let all = lab.run_all(&guidance, &sequences)?.into_iter().zip(&lab.plan.sequences);
    let (runs, plans): (Vec<_>, Vec<_>) = all.filter_map(|(run, planned)| Some((run?, planned))).unzip();
    runs.iter().for_each(|run| if run.passes() { credit(met, run) } else { findings.suspect(run) });
    let sweeps = sweeps(lab, &Vec::from_iter(&runs), &[], met, findings)?;
    let planned = runs.into_iter().zip(plans).map(|(run, planned)| test(lab, planned.objectives.clone(), run.scenario));
    Ok(planned.chain(sweeps).collect())
}

/// For the objectives of faults that none of `known` has. The runs have no fault, and the shortest are first.
pub fn sweeps(
    lab: &Lab,
    runs: &[&Run],
    known: &[Test],
    met: &mut [Met],
    findings: &mut Findings,
) -> Result<Vec<Test>, Error> {
    let (guidance, mut sweeps) = (lab.watching(0..met.len(), TEST_MILLISECONDS), Vec::new());
    for (index, objective) in lab.plan.objectives.iter().enumerate() {
        let Aim::Fault(fault) = objective.aim else { continue };
        if known.iter().any(|test| test.objectives.contains(&index)) {
            continue;
        }
        let Some((base, count)) = sweep_base(lab, runs, objective, fault) else { continue };
        let struck = |target| {
            let mut moves = base.scenario.moves.clone();
            moves
                .last_mut()
                .into_iter()
                .for_each(|last| last.injection = Some(Injection { fault, target, world: World::Usual }));
            moves
        };
        let turns = Vec::from_iter(
            lab.run_all(&guidance, &Vec::from_iter((1..=count).map(|nth| struck(Target::Nth(nth)))))?
                .into_iter()
                .flatten(),
        );
        let passes = turns.iter().all(Run::passes);
        turns.iter().for_each(|run| if passes { credit(met, run) } else { findings.suspect(run) });
        let scenario = lab
            .scenario(&struck(Target::Each), Thoroughness::Full)?
            .filter(|it| it.moves.len() == base.scenario.moves.len());
        sweeps.extend(scenario.map(|it| test(lab, vec![index], it)));
    }
    findings.examine(lab).map(|()| sweeps)
}

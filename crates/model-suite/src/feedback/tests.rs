//! Makes tests of what the search has found, and says what each is for.

use std::cmp::Reverse;
use std::path::Path;
use std::process::Command;

use vouchsafe_evidence::{Novelty, TestOrigin};
use vouchsafe_model::{Precedents, Scenario, Thoroughness};

use super::{Findings, Lab, Met};
use crate::Error;
use crate::bench::TEST_MILLISECONDS;
use crate::evidence::outcome_words;
use crate::script::Run;
use crate::suite::{Test, calls};

/// A comment quotes no more calls, and names no more branches.
const MOST_QUOTED: usize = 12;

/// With its faults aimed by number, which any compiler's build understands.
fn written(lab: &Lab, run: &Run) -> Result<Option<Scenario>, Error> {
    lab.scenario(&run.moves(run.scenario.moves.len(), false), Thoroughness::Full)
}

fn abridged(all: &[String]) -> String {
    let skipped = all.len().saturating_sub(MOST_QUOTED);
    format!("{}{}", if skipped > 0 { format!("{skipped} others; ") } else { String::new() }, all[skipped..].join("; "))
}

fn file_name(path: &str) -> String {
    Path::new(path).file_name().unwrap_or_default().to_string_lossy().into_owned()
}

fn discovery(lab: &Lab, precedents: &Precedents, scenario: Scenario, goals: &[usize]) -> Test {
    let (model, call) = (lab.model(), scenario.call());
    let operation = &model.operations[call.step.operation];
    let novelty = match (precedents.has_new_parameters(&scenario), precedents.has_new_state(&scenario)) {
        _ if Met::by(&scenario.moves) == Met::WithFault => Novelty::Fault,
        (true, true) => Novelty::Both,
        (false, true) => Novelty::State,
        (_, false) => Novelty::Parameters,
    };
    let branches = lab.code.sources.iter().flat_map(|source| source.branches.iter().map(move |it| (source, it)));
    let branches = Vec::from_iter(branches.filter(|(_, it)| it.2.is_some_and(|goal| goals.contains(&goal))));
    let place = branches.first().map_or("code".to_owned(), |(source, it)| source.program.functions[it.1].name.clone());
    let reached = branches.iter().map(|(source, it)| {
        let excerpt = source.program.decisions.source_of(it.0);
        format!("{}:{} `{}` {}", file_name(&source.path), excerpt.line, excerpt.text, outcome_words(it.0))
            .trim_end()
            .to_owned()
    });
    let condition =
        (novelty != Novelty::Fault && call.outcome == operation.normal()).then(|| precedents.condition(call)).flatten();
    let suggestion = condition.map(|it| format!("objective reaches_{place}: {it}"));
    let mut remarks = vec![
        abridged(&calls(model, &scenario)),
        format!("Found by feedback, {}: {}", novelty.words(), abridged(&Vec::from_iter(reached))),
    ];
    remarks.extend(suggestion.iter().map(|it| format!("For the model: {it}")));
    Test {
        suggestion,
        ..Test::new(format!("{}_reaches_{place}", operation.name), TestOrigin::Feedback(novelty), scenario, remarks)
    }
}

/// Few of them that together meet what all of them do. `met` is what the planned tests meet.
pub fn of_discoveries(
    lab: &Lab,
    precedents: &Precedents,
    discoveries: Vec<Run>,
    met: &[Met],
) -> Result<Vec<Test>, Error> {
    let (mut met, mut tests) = (met.to_vec(), Vec::new());
    let all = Vec::from_iter(discoveries.iter().map(|run| run.moves(run.scenario.moves.len(), false)));
    let runs =
        lab.run_all(&lab.watching((0..met.len()).filter(|&it| met[it] < Met::Plainly), TEST_MILLISECONDS), &all)?;
    let mut rest = Vec::from_iter(
        runs.into_iter()
            .flatten()
            .filter(Run::passes)
            .map(|run| (Vec::from_iter(run.goals()), Met::by(&run.scenario.moves), run)),
    );
    loop {
        rest.retain_mut(|(goals, level, _)| {
            goals.retain(|&goal| met[goal] < *level);
            !goals.is_empty()
        });
        // A short test says best what a branch needs, even if a long one meets that too.
        let best = (0..rest.len())
            .min_by_key(|&it| (Reverse(rest[it].1), rest[it].2.scenario.moves.len(), Reverse(rest[it].0.len())));
        let Some((goals, level, run)) = best.map(|it| rest.remove(it)) else { return Ok(tests) };
        goals.iter().for_each(|&goal| met[goal] = level);
        tests.push(discovery(lab, precedents, run.scenario, &goals));
    }
}

/// The functions and lines that these return addresses stand for, as far as they are in the sources.
fn stack(lab: &Lab, frames: &[u64]) -> Result<Vec<String>, Error> {
    let mut command = Command::new("llvm-symbolizer-22");
    command
        .args(["--no-debuginfod", "--output-style=GNU", "--obj"])
        .arg(lab.bench.program())
        .args(frames.iter().map(|it| format!("{:#x}", it - 1)));
    let listing = String::from_utf8_lossy(&vouchsafe_c_suite::run_tool(command)?.stdout).into_owned();
    let struck = crate::recipe::fault_functions(lab.model());
    let frame = |[function, place]: &[&str; 2]| {
        let (path, line) = place.split(" (").next()?.rsplit_once(':')?;
        (lab.code.sources.iter().any(|it| it.path == path) && !struck.contains(function))
            .then(|| format!("{function} ({}:{line})", file_name(path)))
    };
    Ok(Vec::from_iter(listing.lines()).as_chunks().0.iter().filter_map(frame).collect())
}

pub fn of_findings(lab: &Lab, findings: Findings) -> Result<Vec<Test>, Error> {
    let (model, mut tests) = (lab.model(), Vec::new());
    for run in findings.into_runs() {
        let Some(scenario) = written(lab, &run)? else { continue };
        let stack = run
            .last_strike()
            .filter(|it| !it.1.is_empty())
            .map_or(Ok(Vec::new()), |(_, frames)| stack(lab, &frames))?;
        let mut remarks = vec![abridged(&calls(model, &scenario)), "The code contradicts the model here.".to_owned()];
        remarks
            .extend((!stack.is_empty()).then(|| format!("The call that fails comes from {}", stack.join(", from "))));
        let name = format!("finding_in_{}", model.operations[scenario.call().step.operation].name);
        tests.push(Test { stack, ..Test::new(name, TestOrigin::Finding, scenario, remarks) });
    }
    Ok(tests)
}

//! Goals in C files whose comments say what the prover must, or must not, find.

use std::process::Command;

use vouchsafe_evidence::Criterion;
use vouchsafe_ir::{Mark, Program};
use vouchsafe_prove::{Obstacle, Proof, ProofKind, Prover, Target};
use vouchsafe_solve::with_fresh_solver;

use crate::{EFFORT, line_of, load, marks_of};

struct Row<'a> {
    place: String,
    comment: &'a str,
    answer: Result<Proof, Obstacle>,
}

/// Asks about every branch up to the line's goal, as earlier proofs feed later ones.
fn answer(program: &Program, line: u32, pair: Option<u8>) -> Result<Proof, Obstacle> {
    let mut decisions = program.decisions.decisions.iter();
    let (decision, definition) = decisions
        .find(|(_, it)| it.conditions[0].source.line == line)
        .unwrap_or_else(|| panic!("line {line} has no decision"));
    let target = if let Some(index) = pair {
        Target::Pair { decision, index }
    } else {
        Target::Branch(Mark::Condition { decision, index: definition.conditions.len() as u8 - 1, value: true })
    };
    with_fresh_solver(|| {
        let mut prover = Prover::new(program, definition.function, Vec::new(), Criterion::Masking, EFFORT);
        for mark in marks_of(program, definition.function).into_iter().filter(|&it| line_of(program, it) < line) {
            let _ = prover.prove(Target::Branch(mark), false);
        }
        prover.prove(target, true)
    })
}

fn rows(source: &str) -> Vec<Row<'_>> {
    let program = load(source);
    let marked = (1..).zip(source.lines()).filter_map(|(line, text)| Some((line, text.split_once(" // ")?)));
    let rows = marked.map(|(line, (code, comment))| Row {
        place: format!("line {line}, `{}`", code.trim()),
        comment,
        answer: answer(&program, line, comment.strip_prefix("pair of ").map(|index| index.parse().unwrap())),
    });
    rows.collect()
}

fn require_none(failures: impl Iterator<Item = String>) {
    let failures = Vec::from_iter(failures);
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn goals_that_only_look_dead_are_not_proved() {
    let rows = Vec::from_iter([include_str!("c/traps.c"), include_str!("c/corners.c")].into_iter().flat_map(rows));
    assert!(rows.len() > 100);
    require_none(rows.into_iter().filter_map(|row| Some(format!("{}: {}", row.place, row.answer.ok()?.reason))));
}

#[test]
fn dead_goals_are_proved_and_cvc5_agrees() {
    let rows = rows(include_str!("c/dead.c"));
    assert!(rows.len() > 20);
    require_none(rows.into_iter().filter_map(|row| {
        let expected = if row.comment == "undefined" { ProofKind::Undefined } else { ProofKind::Infeasible };
        let complaint = match row.answer {
            Ok(proof) if proof.kind == expected => objection_of_cvc5(&proof.script)?,
            Ok(proof) => format!("{:?}, as {}", proof.kind, proof.reason),
            Err(obstacle) => format!("{obstacle:?}"),
        };
        Some(format!("{}: {complaint}", row.place))
    }));
}

/// What cvc5 prints, unless that is `unsat` for each check.
fn objection_of_cvc5(script: &str) -> Option<String> {
    let file = tempfile::Builder::new().suffix(".smt2").tempfile().unwrap();
    std::fs::write(&file, script).unwrap();
    let output = Command::new("cvc5").arg("--tlimit=60000").arg(file.path()).output().expect("cvc5 is installed");
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    let checks = script.matches("(check-sat)").count();
    (checks == 0 || printed != "unsat\n".repeat(checks)).then(|| format!("cvc5 says {printed}\n{script}"))
}

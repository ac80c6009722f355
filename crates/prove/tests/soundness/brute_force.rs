//! Asks about every goal of random programs, and compares the proofs with what native runs meet.

use std::collections::BTreeMap;

use vouchsafe_evidence::Criterion;
use vouchsafe_ir::{FunctionId, Mark, Program};
use vouchsafe_prove::{Callers, Proof, ProofKind, Prover, Target};
use vouchsafe_solve::with_fresh_solver;

use crate::native::{self, Seen};
use crate::{EFFORT, conditions_of, generator, line_of, load, marks_of};

const PROGRAMS: u64 = 40;
const PROGRAMS_IN_A_FILE: usize = 20;

struct Trial<'a> {
    source: &'a str,
    program: &'a Program,
    seen: &'a Seen,
    counts: &'a mut BTreeMap<&'static str, usize>,
    errors: &'a mut Vec<String>,
}

impl Trial<'_> {
    fn count(&mut self, what: &'static str, happened: bool) {
        *self.counts.entry(what).or_default() += usize::from(happened);
    }

    fn refute(&mut self, function: FunctionId, line: u32, claim: String) {
        let definition = &self.program.functions[function];
        let numbered = (1..).zip(self.source.lines()).skip(definition.line as usize - 1);
        let length = self.source[definition.extent.start as usize..definition.extent.end as usize].lines().count();
        let listing: String = numbered.take(length).map(|(number, text)| format!("{number:5} {text}\n")).collect();
        let error = format!("FALSE at line {line}: {claim}\n{listing}");
        eprintln!("{error}");
        self.errors.push(error);
    }

    fn is_met(&self, mark: Mark) -> bool {
        let (index, value) = if let Mark::Condition { index, value, .. } = mark { (index, value) } else { (0, true) };
        self.seen.branches.contains(&(line_of(self.program, mark), index, value))
    }

    fn check_branches(&mut self, function: FunctionId, prover: &mut Prover) {
        for mark in marks_of(self.program, function) {
            let (answer, is_met) = (prover.prove(Target::Branch(mark), true), self.is_met(mark));
            self.count("branches", true);
            self.count("branches not met", !is_met);
            let Ok(proof) = answer else { continue };
            self.count("branches proved", true);
            self.count("branches proved undefined", proof.kind == ProofKind::Undefined);
            self.count("branches proved by induction", proof.script.contains("(reset)"));
            if is_met {
                self.refute(function, line_of(self.program, mark), format!("{mark:?}: {}", proof.reason));
            }
            self.check_figures(function, mark, &proof);
        }
    }

    fn check_figures(&mut self, function: FunctionId, mark: Mark, proof: &Proof) {
        let (Mark::Condition { index, .. }, line) = (mark, line_of(self.program, mark)) else { return };
        let Some(&(least, greatest)) = self.seen.ranges.get(&(line, index)) else { return };
        let Some((_, claim)) = proof.reason.split_once("the value tested ") else { return };
        let mut figures = claim.split(|it: char| !it.is_ascii_digit()).filter_map(|word| word.parse::<i64>().ok());
        let low = figures.next().unwrap();
        let high = if claim.starts_with("is always") { low } else { figures.next().unwrap() };
        self.count("figures", true);
        if least < low || high < greatest {
            self.refute(function, line, format!("runs have {least} to {greatest}: {}", proof.reason));
        }
    }

    fn check_pairs(&mut self, function: FunctionId, prover: &mut Prover, criterion: Criterion) {
        for (decision, index) in conditions_of(self.program, function) {
            let definition = &self.program.decisions.decisions[decision];
            let (line, logic) = (definition.conditions[0].source.line, definition.logic());
            let vectors = self.seen.vectors.get(&line).map_or(&[][..], Vec::as_slice);
            let is_met = vectors
                .iter()
                .any(|one| vectors.iter().any(|other| logic.shown(criterion, one, other) >> index & 1 == 1));
            let answer = prover.prove(Target::Pair { decision, index }, true);
            self.count("pairs", true);
            self.count("pairs not met", !is_met);
            self.count("pairs proved", answer.is_ok());
            if let (Ok(proof), true) = (answer, is_met) {
                self.refute(function, line, format!("{criterion:?} pair of condition {index}: {}", proof.reason));
            }
        }
    }

    fn check_callers(&mut self, function: FunctionId) {
        for mark in Callers::new(self.program).unreachable(function, marks_of(self.program, function), 60_000) {
            self.count("branches beyond callers", true);
            if self.is_met(mark) {
                self.refute(function, line_of(self.program, mark), format!("no caller reaches {mark:?}"));
            }
        }
    }

    fn check(&mut self, function: FunctionId) {
        self.count("functions", true);
        for criterion in [Criterion::UniqueCause, Criterion::Masking] {
            with_fresh_solver(|| {
                let mut prover = Prover::new(self.program, function, Vec::new(), criterion, EFFORT);
                // A question about a branch does not mention the criterion.
                if criterion == Criterion::UniqueCause {
                    self.check_branches(function, &mut prover);
                }
                self.check_pairs(function, &mut prover, criterion);
            });
        }
        self.check_callers(function);
    }
}

#[test]
fn no_run_meets_a_proved_goal() {
    let setting = |name, default: u64| std::env::var(name).map_or(default, |text| text.parse().expect(name));
    let first = setting("VOUCHSAFE_TEST_SEED", 0);
    let seeds = Vec::from_iter(first..first + PROGRAMS * setting("VOUCHSAFE_TEST_SCALE", 1));
    let (mut counts, mut errors) = (BTreeMap::new(), Vec::new());
    for seeds in seeds.chunks(PROGRAMS_IN_A_FILE) {
        let source = generator::PRELUDE.to_owned() + &String::from_iter(seeds.iter().copied().map(generator::program));
        let seen = native::run(&source, &Vec::from_iter(seeds.iter().map(|seed| format!("entry_{seed}"))));
        let program = load(&source);
        let mut trial =
            Trial { source: &source, program: &program, seen: &seen, counts: &mut counts, errors: &mut errors };
        program
            .functions
            .iter()
            .filter(|(_, it)| it.body.is_some() && it.name != "put")
            .for_each(|(function, _)| trial.check(function));
        println!("up to seed {}: {counts:?}", seeds[seeds.len() - 1]);
    }
    assert!(errors.is_empty(), "runs refute {} claims", errors.len());
    for (proved, not_met) in [("branches proved", "branches not met"), ("pairs proved", "pairs not met")] {
        assert!(3 * counts[proved] > counts[not_met], "too few {proved}");
    }
    assert!(2 * counts["branches not met"] < counts["branches"], "the runs meet too little");
    assert!(counts["figures"] > 0 && counts["branches beyond callers"] > 0);
}

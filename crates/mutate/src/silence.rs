//! Proves that no run infects a probe: a mutant is then equivalent, and a boundary cannot be met.

use std::collections::BTreeMap;

use rayon::prelude::*;
use vouchsafe_c_front::Probe;
use vouchsafe_ir::Program;
use vouchsafe_prove::{Precondition, Proof, ProofKind, Prover, Target};
use vouchsafe_solve::with_fresh_solver;

/// The most effort for one question, in the solver's units.
const QUESTION_EFFORT: u32 = 100_000;
/// A probe of a macro needs a proof for each function that uses it.
const MOST_FUNCTIONS: usize = 6;

#[derive(Clone)]
pub struct Silence {
    /// The names of those that it needs.
    pub assumptions: Vec<String>,
    /// SMT-LIB, whose every check is `unsat`.
    pub script: String,
}

/// `program` has these probes. A function may take `effort` for each of its own.
pub fn prove_silent(
    program: &Program,
    probes: &[(usize, &Probe)],
    preconditions: &(dyn Fn(&str) -> Vec<Precondition> + Sync),
    effort: u64,
) -> BTreeMap<usize, Silence> {
    let probes = || probes.iter().filter(|(_, probe)| probe.functions.len() <= MOST_FUNCTIONS);
    let mut questions: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    for (number, probe) in probes() {
        probe.functions.iter().for_each(|function| questions.entry(function).or_default().push(*number));
    }
    let answer = |(name, numbers): (&str, Vec<usize>)| {
        let (function, _) = program.own_functions().find(|(_, function)| function.name == name)?;
        let mut prover = Prover::new(program, function, preconditions(name), Default::default(), QUESTION_EFFORT);
        let mut proofs: BTreeMap<usize, Proof> = BTreeMap::new();
        with_fresh_solver(|| {
            for (&number, is_thorough) in
                [false, true].into_iter().flat_map(|it| numbers.iter().zip(std::iter::repeat(it)))
            {
                if !proofs.contains_key(&number) && (!is_thorough || prover.spent() < effort * numbers.len() as u64) {
                    proofs.extend(prover.prove(Target::Probe(number as u32), is_thorough).map(|proof| (number, proof)));
                }
            }
        });
        Some((name.to_owned(), proofs))
    };
    let answers: BTreeMap<String, _> =
        Vec::from_iter(questions).into_par_iter().with_max_len(1).filter_map(answer).collect();
    let silence = |&(number, probe): &(usize, &Probe)| {
        let (mut assumptions, mut scripts) = (Vec::new(), Vec::new());
        for function in &probe.functions {
            let Proof { kind, script, .. } = answers.get(function)?.get(&number)?;
            match kind {
                ProofKind::Undefined => return None,
                ProofKind::Assumed(names) => assumptions.extend(names.iter().cloned()),
                ProofKind::Infeasible => {}
            }
            scripts.push(format!("; In {function}\n{script}"));
        }
        assumptions.sort();
        assumptions.dedup();
        Some((number, Silence { assumptions, script: scripts.join("(reset)\n\n") }))
    };
    probes().filter_map(silence).collect()
}

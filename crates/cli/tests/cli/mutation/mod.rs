//! Boundaries, mutants and named faults.

mod commands;
mod equivalence;
mod faults;
mod suites;

use vouchsafe_evidence::{Edit, Fate, Mutant, Mutation};

use crate::project::Project;

fn measured(project: &Project, dir: &str) -> Mutation {
    Mutation::from_json(project.read(&format!("{dir}/mutation.json")).as_bytes()).unwrap()
}

fn is_killed(mutant: &Mutant) -> bool {
    matches!(mutant.fate, Fate::Killed { .. })
}

/// The text with a mutant written into it.
fn edited(text: &str, Edit { line, column, original, replacement, .. }: &Edit) -> String {
    let start = text.split_inclusive('\n').take(*line as usize - 1).map(str::len).sum::<usize>() + *column as usize - 1;
    format!("{}{replacement}{}", &text[..start], text[start..].strip_prefix(original).expect(original))
}

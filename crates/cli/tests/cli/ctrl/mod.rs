//! CTRL: running it, generating for it, and confidence.

mod confidence;
mod generation;
mod life;
mod oracles;
mod running;

use vouchsafe_evidence::Results;

use crate::project::Project;

const SOURCE: &str = "scripts/libs/unit.ctl";
const TESTS: &str = "suite/scripts/test_unit.ctl";

fn project(source: impl AsRef<[u8]>) -> Project {
    let project = Project::new("");
    project.write(SOURCE, source);
    project
}

/// Generates a suite, of which every test must pass as it is written.
fn generate(project: &Project, arguments: &[&str]) -> Results {
    project.expect(0, &[&["gen", SOURCE, "--out", "suite", "--budget", "0.3"], arguments].concat());
    let results = project.results();
    assert!(results.disagreements.is_empty(), "{:#?}", results.disagreements);
    let said = project.expect(0, &["ctrl", "run", TESTS]);
    assert!(said.contains(&format!("\n{} passed, 0 failed", results.tests.len())), "{said}");
    results
}

fn assert_has(text: &str, phrases: &[&str]) {
    phrases.iter().for_each(|phrase| assert!(text.contains(phrase), "no {phrase:?} in:\n{text}"));
}

//! `report`, `explain` and `--fail-under`.

mod browser;
mod explain;
mod fixture;
mod formats;
mod gate;
mod mutation;
mod pages;
mod refusals;

use crate::project::{Project, text};

/// Runs vouchsafe, which must exit with this status, and gives what it said.
fn vouchsafe(project: &Project, arguments: &[&str], status: i32) -> String {
    let output = project.run("vouchsafe", arguments);
    assert_eq!(output.status.code(), Some(status), "{arguments:?}: {}", text(&output));
    text(&output)
}

/// Runs another program, which must succeed, and gives its output.
fn tool(project: &Project, program: &str, arguments: &[&str]) -> String {
    let output = project.run(program, arguments);
    assert!(output.status.success(), "{program} {arguments:?}: {}", text(&output));
    String::from_utf8_lossy(&output.stdout).into_owned()
}

#[track_caller]
fn assert_says(text: &str, phrases: &[&str]) {
    phrases.iter().for_each(|phrase| assert!(text.contains(phrase), "no `{phrase}` in:\n{text}"));
}

//! Which tests verify which requirement.

use vouchsafe_evidence::{Author, Results};

use crate::{Missing, Project};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum State {
    Passes,
    Fails,
    /// The test has changed since it was approved, or is gone.
    Void,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Link<'a> {
    pub requirement: &'a str,
    /// An index into the project's units.
    pub unit: usize,
    pub test: &'a str,
    pub state: State,
    /// Who made the link, and how.
    pub warrant: String,
}

impl State {
    pub fn word(self) -> &'static str {
        match self {
            Self::Passes => "passes",
            Self::Fails => "fails",
            Self::Void => "approval void",
        }
    }
}

fn links_of(unit: usize, results: &Results) -> Vec<Link<'_>> {
    let mut links = Vec::new();
    let mut add = |requirement, test, state, warrant| links.push(Link { requirement, unit, test, state, warrant });
    let approved = |it: &vouchsafe_evidence::Approval| format!("approved by {} on {}", it.reviewer, it.date);
    for test in &results.tests {
        test.approvals.iter().for_each(|it| add(&it.requirement, &test.name, State::Passes, approved(it)));
        let stated = test.requirements.iter().filter(|_| test.author == Author::Table);
        stated.for_each(|requirement| add(requirement, &test.name, State::Passes, "stated in its table".to_owned()));
    }
    for run in &results.existing {
        run.requirements
            .iter()
            .for_each(|it| add(it, &run.name, State::Passes, format!("stated when measuring {}", run.origin)));
    }
    for failure in &results.failures {
        failure.requirements.iter().for_each(|it| add(it, &failure.test, State::Fails, failure.message.clone()));
    }
    results.void_approvals.iter().for_each(|it| add(&it.requirement, &it.test, State::Void, approved(it)));
    links
}

/// The links that a file had when its tests last ran.
pub fn unrun(missing: &Missing) -> impl Iterator<Item = Link<'_>> {
    missing.stale.iter().flat_map(|results| links_of(0, results))
}

/// In the order of their requirements.
pub fn links(project: &Project) -> Vec<Link<'_>> {
    let mut links: Vec<_> =
        project.units.iter().enumerate().flat_map(|(index, unit)| links_of(index, &unit.results)).collect();
    links.sort();
    links
}

pub fn render(project: &Project) -> String {
    // A spreadsheet would take such a cell for a formula.
    let inert = |cell: &str| {
        format!("{}{}", if cell.starts_with(['=', '+', '-', '@', '\t']) { "'" } else { "" }, crate::printable(cell))
    };
    let mut table = csv::Writer::from_writer(Vec::new());
    let links = links(project);
    let rows =
        links.iter().map(|it| [it.requirement, &project.units[it.unit].path, it.test, it.state.word(), &it.warrant]);
    let lost = project
        .missing
        .iter()
        .flat_map(|file| unrun(file).map(|it| [it.requirement, &file.file, it.test, "not run", &file.reason]));
    for row in [["requirement", "file", "test", "state", "warrant"]].into_iter().chain(rows).chain(lost) {
        table.write_record(row.map(inert)).expect("writing to memory succeeds");
    }
    String::from_utf8(table.into_inner().expect("writing to memory succeeds")).expect("the cells are text")
}

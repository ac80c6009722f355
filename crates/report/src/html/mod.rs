//! One HTML file. It holds every page, and CSS shows the one that the address points into.

mod confidence;
mod faults;
mod file;
mod listing;
mod model;
mod mutants;

use askama::Template;
use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha256};
use vouchsafe_evidence::{Coverage, Credit, LlvmCov, Share, Tally};

use self::confidence::Overview;
use self::faults::Faults;
use self::file::File;
pub use self::model::{MODEL_PAGE, model_page, objective_counts, objective_status};
use self::mutants::{Hygiene, Mutants};
use crate::project::TOOL;
use crate::trace::{self, Link, State};
use crate::{Project, Status, printable};

const SCRIPT: &str = include_str!("../../templates/pages.js");

/// The page's security policy lets no other script run.
fn script_digest() -> String {
    BASE64_STANDARD.encode(Sha256::digest(SCRIPT))
}

#[derive(Template)]
#[template(path = "report.html")]
struct Report<'a> {
    title: String,
    tool: &'a str,
    figures: Figures,
    files: Vec<File<'a>>,
    links: Vec<Link<'a>>,
    mutants: Vec<Mutants<'a>>,
    faults: Vec<Faults<'a>>,
    hygiene: Vec<Hygiene<'a>>,
    project: &'a Project,
}

/// The tables at the top of the project's page and of each file's.
#[derive(Template)]
#[template(path = "figures.html")]
struct Figures {
    coverage: Coverage,
    criterion: &'static str,
    /// `None` with a file that is not C.
    llvm_cov: Option<LlvmCov>,
}

impl askama::filters::HtmlSafe for Figures {}

impl Figures {
    fn counts(&self, status: &Status) -> Vec<u64> {
        self.tallies().map(|tally| status.count(tally)).collect()
    }

    fn tallies(&self) -> impl Iterator<Item = &Tally> {
        let Coverage { branches, conditions, boundaries, .. } = &self.coverage;
        [branches, conditions].into_iter().chain((boundaries.total > 0).then_some(boundaries))
    }

    /// Each kind of test with the branches and the conditions that it adds.
    fn credits(&self) -> [(&'static str, Share, Share); 3] {
        let Coverage { branches, conditions, .. } = &self.coverage;
        Credit::ALL.map(|credit| (crate::credit_name(credit), branches.credited(credit), conditions.credited(credit)))
    }

    fn requirement_statements(&self) -> Share {
        Share { covered: self.coverage.statements_by_requirements, ..self.coverage.statements }
    }

    /// Each measure, ours, and llvm-cov's.
    fn measures(&self) -> [(&'static str, Share, Option<Share>); 6] {
        let (ours, llvm) = (&self.coverage, &self.llvm_cov);
        [
            ("Functions", ours.functions, None),
            ("Statements", ours.statements, None),
            ("Calls", ours.calls, None),
            ("Branches", ours.branches.tested(), llvm.map(|it| it.branch_share())),
            ("MC/DC, unique-cause", ours.unique_cause, llvm.map(|it| it.condition_share())),
            ("MC/DC, masking", ours.masking, None),
        ]
    }
}

/// The statuses of the goals that no test meets, with their counts.
fn untested(coverage: &Coverage) -> Vec<(Status, u64)> {
    let goals = coverage.branches + coverage.conditions;
    let counts = Status::ALL.into_iter().map(|status| (status, status.count(&goals)));
    counts.filter(|&(status, count)| status != Status::Tested && count > 0).collect()
}

impl Report<'_> {
    fn heading(&self) -> &'static str {
        if self.project.has_coverage() { "Structural coverage report" } else { "Mutation report" }
    }

    fn overview(&self) -> Option<Overview<'_>> {
        Overview::of(self.project.results().flat_map(|it| &it.confidence))
    }

    fn has_c(&self) -> bool {
        self.files.is_empty() || self.project.results().any(|it| it.confidence.is_none())
    }

    fn is_partial(&self) -> bool {
        self.project.measurements.iter().any(|it| it.mutation.is_partial)
    }

    fn attention(&self) -> impl Iterator<Item = (&File<'_>, Vec<file::Remark>)> {
        self.files.iter().map(|file| (file, file.remarks())).filter(|(_, remarks)| !remarks.is_empty())
    }
}

pub fn render(project: &Project) -> String {
    let files: Vec<File> = project.units.iter().enumerate().map(|(index, unit)| File::new(index, unit)).collect();
    let mut criteria: Vec<_> = files.iter().map(|file| file.criterion).collect();
    criteria.dedup();
    let criterion = if let [only] = criteria[..] { only } else { "mixed forms" };
    let title = match (&files[..], &project.measurements[..]) {
        ([only], _) => only.unit.name.clone(),
        ([], [only]) => only.name(),
        _ => format!("{} files", files.len()),
    };
    let (mutants, faults) = (Mutants::all(&project.measurements), Faults::all(&project.measurements));
    let hygiene = Hygiene::all(&project.measurements, &mutants);
    let figures = Figures {
        coverage: project.coverage(),
        criterion,
        llvm_cov: project.results().all(|it| it.confidence.is_none()).then(|| project.llvm_cov()),
    };
    printable(
        &Report { title, tool: TOOL, figures, files, links: trace::links(project), mutants, faults, hygiene, project }
            .render()
            .expect("writing to memory succeeds"),
    )
}

/// A reason or a message, which quotes source text in backticks.
#[derive(Template)]
#[template(path = "prose.html")]
struct Prose<'a> {
    pieces: Vec<(bool, &'a str)>,
}

impl askama::filters::HtmlSafe for Prose<'_> {}

fn prose(text: &str) -> Prose<'_> {
    // With a backtick in the source text itself, there is no telling where a quotation ends.
    let is_clear = text.matches('`').count().is_multiple_of(2) && !text.contains("'`'");
    let pieces = [false, true].into_iter().cycle().zip(text.split('`'));
    Prose { pieces: if is_clear { pieces.collect() } else { vec![(false, text)] } }
}

//! `report.json`, and the schema that it shares with `results.json`.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;
use vouchsafe_evidence::{Coverage, FORMAT, LlvmCov, Results};

use crate::Project;
use crate::project::TOOL;

/// The evidence for several C files.
#[derive(Serialize, JsonSchema)]
struct Report<'a> {
    format: u32,
    tool: &'a str,
    coverage: Coverage,
    llvm_cov: LlvmCov,
    files: Vec<File<'a>>,
    /// The files of a project that have no current suite, each with the reason. No figure counts them.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    missing: BTreeMap<String, &'a str>,
    /// The files of the build that were not chosen for testing.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    unchosen: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
struct File<'a> {
    /// The source, from the folder in which the report was made.
    path: &'a str,
    results: &'a Results,
}

/// A suite's `results.json`, or a report's `report.json`.
#[derive(JsonSchema)]
#[schemars(untagged, title = "vouchsafe results")]
#[expect(dead_code, reason = "it exists for its schema")]
enum Document<'a> {
    Results(&'a Results),
    Report(&'a Report<'a>),
}

fn pretty(value: &impl Serialize) -> String {
    serde_json::to_string_pretty(value).expect("keys are strings") + "\n"
}

/// The JSON Schema of `results.json` and `report.json`.
pub fn schema() -> String {
    pretty(&schemars::schema_for!(Document))
}

pub fn render(project: &Project) -> String {
    let files = project.units.iter().map(|unit| File { path: &unit.path, results: &unit.results }).collect();
    let missing = project.missing.iter().map(|it| (it.file.clone(), it.reason.as_str())).collect();
    pretty(&Report {
        format: FORMAT,
        tool: TOOL,
        coverage: project.coverage(),
        llvm_cov: project.llvm_cov(),
        files,
        missing,
        unchosen: project.unchosen.iter().map(|file| file.display().to_string()).collect(),
    })
}

//! The formats of a report.

use crate::{Project, cobertura, elements, html, json, junit, lcov, sarif, trace};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Html,
    Lcov,
    Cobertura,
    Junit,
    Sarif,
    Json,
    Trace,
    Elements,
}

impl Format {
    pub const ALL: [Self; 8] =
        [Self::Html, Self::Lcov, Self::Cobertura, Self::Junit, Self::Sarif, Self::Json, Self::Trace, Self::Elements];

    pub fn name(self) -> &'static str {
        match self {
            Self::Html => "html",
            Self::Lcov => "lcov",
            Self::Cobertura => "cobertura",
            Self::Junit => "junit",
            Self::Sarif => "sarif",
            Self::Json => "json",
            Self::Trace => "trace",
            Self::Elements => "mutants",
        }
    }

    pub fn file_name(self) -> &'static str {
        match self {
            Self::Html => "index.html",
            Self::Lcov => "lcov.info",
            Self::Cobertura => "cobertura.xml",
            Self::Junit => "junit.xml",
            Self::Sarif => "report.sarif",
            Self::Json => "report.json",
            Self::Trace => "trace.csv",
            Self::Elements => "mutants.json",
        }
    }

    /// Whether the project has anything to say in it.
    pub fn suits(self, project: &Project) -> bool {
        match self {
            Self::Html => true,
            Self::Elements => !project.measurements.is_empty() || !project.stale.is_empty(),
            _ => project.has_coverage(),
        }
    }

    pub(crate) fn render(self, project: &Project) -> String {
        match self {
            Self::Html => html::render(project),
            Self::Lcov => lcov::Tracefile(project).to_string(),
            Self::Cobertura => cobertura::render(project),
            Self::Junit => junit::render(project),
            Self::Sarif => sarif::render(project),
            Self::Json => json::render(project),
            Self::Trace => trace::render(project),
            Self::Elements => elements::render(project),
        }
    }
}

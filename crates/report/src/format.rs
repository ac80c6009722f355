//! The formats of a report.

use crate::{Project, cobertura, html, json, junit, lcov, sarif, trace};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Html,
    Lcov,
    Cobertura,
    Junit,
    Sarif,
    Json,
    Trace,
}

impl Format {
    pub const ALL: [Self; 7] =
        [Self::Html, Self::Lcov, Self::Cobertura, Self::Junit, Self::Sarif, Self::Json, Self::Trace];

    pub fn name(self) -> &'static str {
        match self {
            Self::Html => "html",
            Self::Lcov => "lcov",
            Self::Cobertura => "cobertura",
            Self::Junit => "junit",
            Self::Sarif => "sarif",
            Self::Json => "json",
            Self::Trace => "trace",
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
        }
    }
}

//! The `vouchsafe` command.

mod arguments;
mod progress;
mod summary;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use vouchsafe_evidence::Results;
use vouchsafe_report::{Format, Ignored, Project, Story, Unit, printable};

use crate::arguments::{Arguments, Command, Explain, Gate, Gen, Report};
use crate::progress::Bar;
use crate::summary::Summary;

const BELOW_THRESHOLD: u8 = 3;

/// The work is done by now, so a reader that has gone away is no failure.
fn print(text: &str) {
    let _ = std::io::stdout().write_all(printable(text).as_bytes());
}

fn complain(message: &str) {
    let _ = writeln!(std::io::stderr(), "vouchsafe: {}", printable(message));
}

fn judge<'a>(gate: Gate, files: impl IntoIterator<Item = &'a Results>) -> ExitCode {
    let failures = gate.fail_under.map(|threshold| threshold.failures(files)).unwrap_or_default();
    failures.iter().for_each(|failure| complain(&format!("--fail-under: {failure}")));
    if failures.is_empty() { ExitCode::SUCCESS } else { ExitCode::from(BELOW_THRESHOLD) }
}

fn generate(arguments: Gen) -> anyhow::Result<ExitCode> {
    let gate = arguments.gate;
    let options = arguments.into_options();
    let generated = vouchsafe_engine::generate(&options, &Bar::new())?;
    print(&Summary { options: &options, generated: &generated }.to_string());
    Ok(judge(gate, [&generated.results]))
}

fn report(Report { suites, out, formats, gate }: Report) -> anyhow::Result<ExitCode> {
    let project = Project::load(&suites)?;
    let formats: Vec<_> = Format::ALL.into_iter().filter(|it| formats.is_empty() || formats.contains(it)).collect();
    let (dir, ignored) = match (out, &suites[..]) {
        (Some(dir), _) => (dir, Ignored::No),
        (None, [suite]) => (suite.join("report"), Ignored::Yes),
        (None, _) => (PathBuf::from("vouchsafe-report"), Ignored::Yes),
    };
    vouchsafe_report::write(&project, &formats, &dir, ignored)?;
    print(&summary::statuses(&project.coverage()));
    formats.iter().for_each(|format| print(&format!("Wrote {}\n", dir.join(format.file_name()).display())));
    Ok(judge(gate, project.results()))
}

fn explain(Explain { place: (file, line), suite }: Explain) -> anyhow::Result<()> {
    let unit = Unit::load(&vouchsafe_report::find_suite(&file, suite.as_deref())?)?;
    print(&Story::new(&unit, line)?.to_string());
    Ok(())
}

fn run(command: Command) -> anyhow::Result<ExitCode> {
    match command {
        Command::Gen(arguments) => return generate(arguments),
        Command::Report(arguments) => return report(arguments),
        Command::Explain(arguments) => explain(arguments)?,
        Command::Refresh { dir } => vouchsafe_engine::refresh(&dir)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn main() -> ExitCode {
    run(Arguments::parse().command).unwrap_or_else(|error| {
        complain(&error.to_string());
        ExitCode::FAILURE
    })
}

//! The `vouchsafe` command.

mod arguments;
mod commands;
mod progress;
mod summary;
mod target;

use std::ffi::OsString;
use std::io::Write;
use std::process::ExitCode;

use clap::Parser;
use vouchsafe_evidence::Results;
use vouchsafe_report::{Missing, printable};

use crate::arguments::{Arguments, Command, Gate};

const BELOW_THRESHOLD: u8 = 3;
const TESTS_FAIL: u8 = 4;

/// The work is done by now, so a reader that has gone away is no failure.
fn print(text: impl ToString) {
    let _ = std::io::stdout().write_all(printable(&text.to_string()).as_bytes());
}

fn complain(message: &str) {
    let _ = writeln!(std::io::stderr(), "vouchsafe: {}", printable(message));
}

fn judge<'a>(gate: Gate, files: impl IntoIterator<Item = &'a Results>, missing: &[Missing]) -> ExitCode {
    let failures = gate
        .fail_under
        .map(|threshold| [threshold.failures(files), missing.iter().map(Missing::to_string).collect()].concat());
    let failures = failures.unwrap_or_default();
    failures.iter().for_each(|failure| complain(&format!("--fail-under: {failure}")));
    if failures.is_empty() { ExitCode::SUCCESS } else { ExitCode::from(BELOW_THRESHOLD) }
}

/// This program with these arguments.
fn launcher(arguments: &[&str]) -> std::io::Result<Vec<OsString>> {
    Ok([std::env::current_exe()?.into()].into_iter().chain(arguments.iter().map(OsString::from)).collect())
}

fn run(command: Command) -> anyhow::Result<ExitCode> {
    match command {
        Command::Gen(arguments) => return commands::generate(*arguments),
        Command::Check(arguments) => return commands::check(arguments),
        Command::Update(arguments) => return commands::update(arguments),
        Command::Mutate(arguments) => return commands::mutate(*arguments),
        Command::Report(arguments) => return commands::report(arguments),
        Command::Ctrl(command) => return commands::ctrl(command),
        Command::Model(command) => return commands::model(*command),
        Command::Cert(command) => return commands::cert(*command),
        Command::Compiler { arguments } => {
            let status = vouchsafe_cover::compile(&arguments)?;
            return Ok(ExitCode::from(status.code().unwrap_or(1) as u8));
        }
        Command::Init { compile_commands } => commands::init(compile_commands)?,
        Command::Cover(arguments) => commands::cover(arguments)?,
        Command::Approve(arguments) => commands::approve(arguments)?,
        Command::Scaffold(arguments) => commands::scaffold(arguments)?,
        Command::Explain(arguments) => commands::explain(arguments)?,
        Command::Refresh { dir } => vouchsafe_engine::refresh(&dir)?,
        Command::Worker => {
            std::io::stdout().write_all(vouchsafe_project::serve(std::io::stdin().lock())?.as_bytes())?
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn main() -> ExitCode {
    run(Arguments::parse().command).unwrap_or_else(|error| {
        complain(&error.to_string());
        ExitCode::FAILURE
    })
}

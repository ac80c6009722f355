//! The `vouchsafe` command.

mod arguments;
mod progress;
mod summary;

use std::io::Write;
use std::process::ExitCode;

use clap::Parser;

use crate::arguments::{Arguments, Command};
use crate::progress::Bar;

fn run(command: Command) -> anyhow::Result<()> {
    match command {
        Command::Gen(arguments) => {
            let options = arguments.into_options();
            let generated = vouchsafe_engine::generate(&options, &Bar::new())?;
            // The suite is stored by now, so a reader that has gone away is no failure.
            let _ = std::io::stdout()
                .write_all(summary::Summary { options: &options, generated: &generated }.to_string().as_bytes());
        }
        Command::Refresh { dir } => vouchsafe_engine::refresh(&dir)?,
    }
    Ok(())
}

fn main() -> ExitCode {
    match run(Arguments::parse().command) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("vouchsafe: {error}");
            ExitCode::FAILURE
        }
    }
}

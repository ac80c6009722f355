//! Runs compilers and LLVM's tools.

use std::process::Command;
use std::time::Duration;

use vouchsafe_run::{Finished, Limits};

use crate::Error;

const LIMITS: Limits =
    Limits { wall: Duration::from_secs(1200), cpu_seconds: 300, memory_bytes: Some(8 << 30), file_bytes: 1 << 30 };

/// Fails only if the tool cannot be started.
pub fn attempt(mut command: Command) -> Result<Finished, Error> {
    let tool = name(&command);
    // Messages are parsed.
    command.env("LC_ALL", "C");
    vouchsafe_run::run(command, &[], LIMITS)
        .map_err(|cause| Error::Tool { tool, complaint: format!("cannot be run: {cause}") })
}

pub fn output(command: Command) -> Result<Vec<u8>, Error> {
    let tool = name(&command);
    let finished = attempt(command)?;
    if finished.succeeded() {
        Ok(finished.stdout)
    } else {
        Err(Error::Tool { tool, complaint: format!("failed: {}", finished.complaint()) })
    }
}

pub fn is_installed(tool: &str) -> bool {
    std::env::var_os("PATH").is_some_and(|path| std::env::split_paths(&path).any(|dir| dir.join(tool).is_file()))
}

fn name(command: &Command) -> String {
    command.get_program().to_string_lossy().into_owned()
}

//! Runs compilers and LLVM's tools.

use std::process::Command;
use std::time::Duration;

use vouchsafe_run::{Finished, Limits};

use crate::Error;

const LIMITS: Limits =
    Limits { wall: Duration::from_secs(1200), cpu_seconds: 300, memory_bytes: Some(8 << 30), file_bytes: 1 << 30 };

/// Fails only if the tool cannot do its work at all.
pub fn attempt(mut command: Command) -> Result<Finished, Error> {
    let tool = name(&command);
    // Messages are parsed.
    command.env("LC_ALL", "C");
    let complaint = match vouchsafe_run::run(command, &[], LIMITS) {
        // Such a failure is not about what the tool was given. On a full disk it cannot even say so.
        Ok(finished)
            if !finished.succeeded()
                && (finished.stderr.is_empty() || finished.complaint().contains("No space left")) =>
        {
            format!("failed, perhaps on a full disk: {}", finished.complaint())
        }
        Ok(finished) => return Ok(finished),
        Err(cause) => format!("cannot be run: {cause}"),
    };
    Err(Error::Tool { tool, complaint })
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

/// `None` if it is not installed.
pub fn major_version(compiler: &str) -> Option<u32> {
    let mut command = Command::new(compiler);
    command.arg("-dumpversion");
    String::from_utf8(output(command).ok()?).ok()?.trim().split('.').next()?.parse().ok()
}

fn name(command: &Command) -> String {
    command.get_program().to_string_lossy().into_owned()
}

//! One file's work, in a process of its own: its crash or its memory is then no other file's.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use vouchsafe_engine::{Checked, Generated, Options};
use vouchsafe_run::Limits;

/// The work is bounded by its budget, and the programs that it runs by their own limits.
const LIMITS: Limits =
    Limits { wall: Duration::from_secs(365 * 86_400), cpu_seconds: u64::MAX, memory_bytes: None, file_bytes: u64::MAX };

#[derive(Serialize, Deserialize)]
pub(crate) enum Task {
    Generate(Box<Options>),
    Check(PathBuf),
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Answer {
    Generated(Box<Generated>),
    /// It defines none of the functions that were asked for.
    Irrelevant,
    Checked(Checked),
    Failed(String),
}

fn generate(mut options: Options) -> Result<Answer, vouchsafe_engine::Error> {
    loop {
        match vouchsafe_engine::generate(&options, &()) {
            Err(vouchsafe_engine::Error::NoSuchFunction { name, .. }) => options.functions.retain(|it| *it != name),
            outcome => return Ok(Answer::Generated(Box::new(outcome?))),
        }
        if options.functions.is_empty() {
            return Ok(Answer::Irrelevant);
        }
    }
}

/// Does the task that `input` holds, and gives the answer to print.
pub fn serve(input: impl std::io::Read) -> serde_json::Result<String> {
    let answer = match serde_json::from_reader(input)? {
        Task::Generate(options) => generate(*options),
        Task::Check(dir) => vouchsafe_engine::check(&dir).map(Answer::Checked),
    };
    serde_json::to_string(&answer.unwrap_or_else(|error| Answer::Failed(error.to_string())))
}

/// `launcher` is a command that calls [`serve`].
pub(crate) fn ask(launcher: &[OsString], task: &Task) -> Answer {
    let ask = || -> std::io::Result<Answer> {
        let mut command = Command::new(&launcher[0]);
        command.args(&launcher[1..]);
        let finished = vouchsafe_run::run(command, &serde_json::to_vec(task)?, LIMITS)?;
        Ok(match finished.succeeded() {
            true => serde_json::from_slice(&finished.stdout)?,
            false => Answer::Failed(format!("vouchsafe itself failed: {}", finished.complaint())),
        })
    };
    ask().unwrap_or_else(|cause| Answer::Failed(format!("its process cannot be run: {cause}")))
}

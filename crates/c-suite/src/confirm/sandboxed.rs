//! Runs a built suite, whose code gets made-up inputs, where it can do no harm.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use vouchsafe_run::{Ending, Limits, sandbox};

use super::build::Compiler;
use crate::Error;

/// The status with which `runtime/confirm.c` gives up. The runner proper does so with 2.
const BROKEN: i32 = 105;
const MEMORY_MEGABYTES: u64 = 1024;
/// Half of what `make check` allows, so that a confirmed test also passes on a slower machine.
const CPU_SECONDS_A_TEST: &str = "1";

/// The runner's records. If it was stopped early, they are those of the tests that ran.
/// With an empty `plan`, it confirms every test.
pub fn run(program: &Path, compiler: Compiler, plan: &[u8]) -> Result<Vec<u8>, Error> {
    let unavailable = |cause: std::io::Error| Error::Sandbox(cause.to_string());
    let mut filters = Vec::new();
    for filter in [sandbox::computation_only(), sandbox::no_children()] {
        let filter = filter.map_err(unavailable)?;
        filters.extend((filter.len() as u32).to_ne_bytes());
        filters.extend(filter);
    }

    filters.extend(plan);

    let reports = "symbolize=0:color=never:print_summary=0";
    let mut command = Command::new(program);
    command.env_clear().env("VS_CPU_SECONDS", CPU_SECONDS_A_TEST).env("UBSAN_OPTIONS", reports);
    command.env(
        "ASAN_OPTIONS",
        format!("{reports}:detect_leaks=0:malloc_context_size=0:mmap_limit_mb={MEMORY_MEGABYTES}"),
    );
    command.args((!plan.is_empty()).then(|| plan.len().to_string()));
    command.current_dir(program.parent().unwrap_or(program));
    let limits = Limits {
        wall: Duration::from_secs(900),
        cpu_seconds: 30,
        // ASan reserves terabytes, and so has to keep to the limit by itself.
        memory_bytes: (compiler != Compiler::Clang).then_some(MEMORY_MEGABYTES << 20),
        file_bytes: 512 << 20,
    };
    let finished = vouchsafe_run::run(command, &filters, limits).map_err(unavailable)?;
    match finished.ending {
        Ending::Exited(0) => Ok(finished.stdout),
        Ending::Exited(BROKEN | 2) => {
            Err(Error::Sandbox(format!("the runner failed, as it does on a full disk: {}", finished.complaint())))
        }
        _ if !finished.stdout.is_empty() => Ok(finished.stdout),
        Ending::Signalled(libc::SIGSYS) => Err(Error::Sandbox(format!(
            "start-up code aborted or made a forbidden system call; it {}",
            finished.complaint()
        ))),
        _ => Err(Error::Sandbox(format!("the runner did not start: {}", finished.complaint()))),
    }
}

//! Runs one command within limits, and leaves none of its processes behind.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command};
use std::sync::mpsc;
use std::time::Duration;
use std::{fmt, thread};

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// For the command and all that it starts.
    pub wall: Duration,
    /// For each process.
    pub cpu_seconds: u64,
    /// The address space of each process. `None` suits programs that reserve far more than they use.
    pub memory_bytes: Option<u64>,
    /// For each file written, the captured output included.
    pub file_bytes: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Exited(i32),
    Signalled(i32),
    TimedOut,
}

#[derive(Debug)]
pub struct Finished {
    pub ending: Ending,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

impl Finished {
    pub fn succeeded(&self) -> bool {
        self.ending == Ending::Exited(0)
    }

    /// What it wrote to standard error or, failing that, how it ended.
    pub fn complaint(&self) -> String {
        match String::from_utf8_lossy(&self.stderr).trim() {
            "" => self.ending.to_string(),
            said => said.to_owned(),
        }
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Exited(status) => write!(f, "exited with status {status}"),
            Self::Signalled(signal) => write!(f, "was killed by signal {signal}"),
            Self::TimedOut => write!(f, "ran out of time"),
        }
    }
}

/// Its three standard streams are unnamed files, so it can never block on them, and it inherits no other descriptor.
pub fn run(mut command: Command, input: &[u8], limits: Limits) -> io::Result<Finished> {
    let (mut stdin, stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?, tempfile::tempfile()?);
    stdin.write_all(input)?;
    stdin.rewind()?;
    command.stdin(stdin).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?).process_group(0);
    // SAFETY: `confine` only makes system calls, which is allowed between fork and exec.
    unsafe { command.pre_exec(move || confine(limits)) };
    let ending = wait(command.spawn()?, limits.wall)?;
    Ok(Finished { ending, stdout: contents(stdout)?, stderr: contents(stderr)? })
}

fn confine(limits: Limits) -> io::Result<()> {
    let lower = |resource, most: u64| {
        let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
        // SAFETY: both calls get a valid `rlimit`.
        unsafe {
            check(libc::getrlimit(resource, &mut limit))?;
            let most = most.min(limit.rlim_max);
            check(libc::setrlimit(resource, &libc::rlimit { rlim_cur: most, rlim_max: most }))
        }
    };
    lower(libc::RLIMIT_CORE, 0)?;
    lower(libc::RLIMIT_CPU, limits.cpu_seconds)?;
    lower(libc::RLIMIT_FSIZE, limits.file_bytes)?;
    if let Some(bytes) = limits.memory_bytes {
        lower(libc::RLIMIT_AS, bytes)?;
    }
    close_inherited_descriptors_on_exec();
    // Ctrl-C does not reach another process group.
    // SAFETY: takes no pointers.
    check(unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL) })
}

fn close_inherited_descriptors_on_exec() {
    // SAFETY: these calls take no pointers, and close nothing before the exec.
    unsafe {
        if libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC) != 0 {
            // Linux before 5.11.
            for descriptor in 3..libc::sysconf(libc::_SC_OPEN_MAX).clamp(1024, 1 << 20) as i32 {
                libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC);
            }
        }
    }
}

fn check(result: i32) -> io::Result<()> {
    if result == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

fn wait(mut child: Child, wall: Duration) -> io::Result<Ending> {
    let id = child.id();
    let (ended, has_ended) = mpsc::channel();
    let in_time = thread::scope(|scope| {
        scope.spawn(move || {
            wait_without_reaping(id);
            ended.send(())
        });
        let in_time = has_ended.recv_timeout(wall).is_ok();
        // SAFETY: takes no pointers. The leader is not yet reaped, so no other group can have this id.
        unsafe { libc::killpg(id as libc::pid_t, libc::SIGKILL) };
        in_time
    });
    let status = child.wait()?;
    Ok(match status.code() {
        Some(code) => Ending::Exited(code),
        None if in_time => Ending::Signalled(status.signal().unwrap_or_default()),
        None => Ending::TimedOut,
    })
}

fn wait_without_reaping(id: u32) {
    let mut info = std::mem::MaybeUninit::<libc::siginfo_t>::zeroed();
    // SAFETY: `info` has room for the answer.
    while check(unsafe { libc::waitid(libc::P_PID, id, info.as_mut_ptr(), libc::WEXITED | libc::WNOWAIT) })
        .is_err_and(|error| error.kind() == io::ErrorKind::Interrupted)
    {}
}

fn contents(mut file: File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

//! Seccomp filters for a program to install in itself once it is loaded. They need no privilege or namespace.
//!
//! A forbidden call kills the process. Were it merely to fail, a program could seem harmless here and then do the
//! damage when it is run without the sandbox.

use std::io;

use libc::c_long;
use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

/// None of these takes a path, an address on a network or another process.
const ALLOWED: &[c_long] = &[
    // Descriptors that are already open.
    libc::SYS_read,
    libc::SYS_pread64,
    libc::SYS_write,
    libc::SYS_writev,
    libc::SYS_lseek,
    libc::SYS_ftruncate,
    // Its own memory.
    libc::SYS_brk,
    libc::SYS_mmap,
    libc::SYS_mremap,
    libc::SYS_mprotect,
    libc::SYS_madvise,
    libc::SYS_munmap,
    libc::SYS_futex,
    // `qsort` asks how much there is.
    libc::SYS_sysinfo,
    // Its own signals and clocks.
    libc::SYS_rt_sigaction,
    libc::SYS_rt_sigprocmask,
    libc::SYS_rt_sigreturn,
    libc::SYS_sigaltstack,
    libc::SYS_setitimer,
    libc::SYS_clock_gettime,
    libc::SYS_gettimeofday,
    libc::SYS_sched_yield,
    libc::SYS_getrandom,
    // Its own life and its children's.
    libc::SYS_getpid,
    libc::SYS_gettid,
    libc::SYS_clone,
    libc::SYS_set_robust_list,
    libc::SYS_wait4,
    libc::SYS_exit,
    libc::SYS_exit_group,
    // A further filter can only forbid more.
    libc::SYS_seccomp,
];

/// Allows computing, forking, and the use of open descriptors. The result is an array of `struct sock_filter`.
pub fn computation_only() -> io::Result<Vec<u8>> {
    compile(ALLOWED, SeccompAction::Allow, SeccompAction::KillProcess)
}

/// To be added to [`computation_only`] by a process that has no more children to start.
pub fn no_children() -> io::Result<Vec<u8>> {
    compile(&[libc::SYS_clone], SeccompAction::KillProcess, SeccompAction::Allow)
}

fn compile(calls: &[c_long], listed: SeccompAction, otherwise: SeccompAction) -> io::Result<Vec<u8>> {
    let rules = calls.iter().map(|&call| (call, Vec::new())).collect();
    let machine = std::env::consts::ARCH.try_into().map_err(io::Error::other)?;
    let program = SeccompFilter::new(rules, otherwise, listed, machine)
        .and_then(BpfProgram::try_from)
        .map_err(io::Error::other)?;
    let mut bytes = Vec::new();
    for instruction in program {
        bytes.extend(instruction.code.to_ne_bytes());
        bytes.extend([instruction.jt, instruction.jf]);
        bytes.extend(instruction.k.to_ne_bytes());
    }
    Ok(bytes)
}

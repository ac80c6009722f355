//! The few requests that we make of the kernel as a debugger.

use std::io;
use std::mem::MaybeUninit;

use libc::{c_int, c_uint, user_regs_struct};

/// Follow every child and thread, and let none outlive us.
pub(crate) const OPTIONS: c_int = libc::PTRACE_O_TRACEFORK
    | libc::PTRACE_O_TRACEVFORK
    | libc::PTRACE_O_TRACECLONE
    | libc::PTRACE_O_TRACEEXEC
    | libc::PTRACE_O_TRACESYSGOOD
    | libc::PTRACE_O_EXITKILL;

/// The signal with which a task stops on entering or leaving a call.
pub(crate) const SYSTEM_CALL: c_int = libc::SIGTRAP | 0x80;

#[derive(Clone, Copy)]
pub(crate) enum Halt {
    /// With its status.
    Gone(c_int),
    Event(c_int, c_int),
    Signal(c_int),
}

pub(crate) fn request(request: c_uint, task: i32, address: usize, data: usize) -> io::Result<()> {
    // SAFETY: a caller that passes a pointer passes one to the type that the request takes.
    if unsafe { libc::ptrace(request, task, address, data) } < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// For a request that fills in a plain struct.
pub(crate) fn fetch<T>(kind: c_uint, task: i32) -> io::Result<T> {
    let mut answer = MaybeUninit::<T>::zeroed();
    // SAFETY: zeros are a value of each such struct.
    request(kind, task, size_of::<T>(), answer.as_mut_ptr() as usize).map(|()| unsafe { answer.assume_init() })
}

pub(crate) fn registers(task: i32) -> io::Result<user_regs_struct> {
    fetch(libc::PTRACE_GETREGS, task)
}

pub(crate) fn go_to(task: i32, address: u64) -> io::Result<()> {
    request(libc::PTRACE_POKEUSER, task, 8 * libc::RIP as usize, address as usize)
}

/// The next child or tracee of this thread to stop or end.
pub(crate) fn wait() -> io::Result<(i32, Halt)> {
    let mut status = 0;
    // SAFETY: `status` has room for the answer.
    match unsafe { libc::waitpid(-1, &mut status, libc::__WALL | libc::__WNOTHREAD) } {
        ..0 if io::Error::last_os_error().kind() == io::ErrorKind::Interrupted => wait(),
        ..0 => Err(io::Error::last_os_error()),
        task if !libc::WIFSTOPPED(status) => Ok((task, Halt::Gone(status))),
        task if status >> 16 != 0 => Ok((task, Halt::Event(status >> 16, libc::WSTOPSIG(status)))),
        task => Ok((task, Halt::Signal(libc::WSTOPSIG(status)))),
    }
}

pub(crate) fn seize(warden: i32) -> io::Result<()> {
    request(libc::PTRACE_SEIZE, warden, 0, (OPTIONS | libc::PTRACE_O_TRACESECCOMP) as usize)
}

/// Lets the jail's tasks go on with the request `how`, until the warden has ended. `serve` gives the signal to pass on.
pub(crate) fn follow(warden: i32, how: c_uint, mut serve: impl FnMut(i32, Halt) -> c_int) -> io::Result<()> {
    loop {
        let (task, halt) = wait()?;
        let (how, signal) = match halt {
            Halt::Gone(_) if task == warden => return Ok(()),
            Halt::Event(libc::PTRACE_EVENT_FORK, _) if task == warden => (libc::PTRACE_DETACH, 0),
            Halt::Event(libc::PTRACE_EVENT_STOP, signal) if signal != libc::SIGTRAP => (libc::PTRACE_LISTEN, 0),
            _ => (how, serve(task, halt)),
        };
        // Any request fails for a task that has just been killed.
        let _ = request(how, task, 0, signal as usize);
    }
}

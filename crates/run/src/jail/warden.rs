//! The process that builds a jail, starts the program in it and sees how that ends.
//!
//! It is forked from a process with threads, so it only makes system calls, on data that was prepared for it.

use std::ffi::{CStr, CString};
use std::ptr::null;

use libc::{c_char, c_int, c_long};

use super::Allowance;

/// The program has its three streams and two more descriptors. The warden's own follow.
pub(super) const STREAMS: usize = 5;
const ORDERS: c_int = 5;
const REPORTS: c_int = 6;
const RULES: c_int = 7;

/// What it tells its parent, each with a number.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Report {
    Ready,
    Broken,
    Exited,
    Signalled,
    TimedOut,
    Stopped,
    LeftChildren,
}

impl Report {
    pub const ALL: [Self; 7] =
        [Self::Ready, Self::Broken, Self::Exited, Self::Signalled, Self::TimedOut, Self::Stopped, Self::LeftChildren];
}

pub(super) struct Plan {
    /// The streams, then the pipes of orders and of reports, then Landlock's rules if there are no namespaces.
    pub descriptors: Vec<c_int>,
    /// `None` without namespaces.
    pub root: Option<CString>,
    /// What is to be seen where below that.
    pub binds: Vec<(CString, CString)>,
    pub scratch: CString,
    pub scratch_options: CString,
    /// What the program runs as, if that is not what we are.
    pub user: Option<u32>,
    pub program: CString,
    pub arguments: Vec<*const c_char>,
    pub environment: Vec<*const c_char>,
    pub filter: Vec<libc::sock_filter>,
    pub allowance: Allowance,
}

macro_rules! call {
    ($name:ident $(, $argument:expr)*) => {
        // SAFETY: every pointer that is passed is to data of the plan or of the stack.
        unsafe { libc::syscall(libc::$name $(, $argument as c_long)*) }
    };
}

fn report(what: Report, number: c_int) {
    call!(SYS_write, REPORTS, [what as u8, number as u8].as_ptr(), 2);
}

fn conclude(what: Report, number: c_int) -> ! {
    report(what, number);
    // SAFETY: ends the process without running anything of its parent's.
    unsafe { libc::_exit(0) }
}

fn must(result: c_long) -> c_long {
    if result < 0 {
        conclude(Report::Broken, std::io::Error::last_os_error().raw_os_error().unwrap_or(0))
    } else {
        result
    }
}

fn await_order() {
    if call!(SYS_read, ORDERS, [0u8].as_mut_ptr(), 1) != 1 {
        conclude(Report::Broken, libc::EPIPE);
    }
}

fn mount(source: &CStr, target: &CStr, flags: libc::c_ulong, options: &CStr) -> c_long {
    call!(SYS_mount, source.as_ptr(), target.as_ptr(), source.as_ptr(), flags, options.as_ptr())
}

fn build(plan: &Plan, root: &CStr) {
    let (tree, bare) = (libc::MS_BIND | libc::MS_REC, libc::MS_NOSUID | libc::MS_NODEV | libc::MS_NOEXEC);
    must(mount(root, root, tree, c""));
    must(call!(SYS_chdir, root.as_ptr()));
    plan.binds.iter().for_each(|(source, target)| _ = must(mount(source, target, tree, c"")));
    let read_only = [libc::MOUNT_ATTR_RDONLY | libc::MOUNT_ATTR_NOSUID, 0, libc::MS_PRIVATE, 0];
    must(call!(
        SYS_mount_setattr,
        libc::AT_FDCWD,
        c".".as_ptr(),
        libc::AT_RECURSIVE,
        read_only.as_ptr(),
        size_of_val(&read_only)
    ));
    must(mount(c"tmpfs", c"work", bare, &plan.scratch_options));
    // A container that hides parts of its own allows no new one, and most programs do without.
    mount(c"proc", c"proc", bare | libc::MS_RDONLY, c"subset=pid,hidepid=2");
    must(call!(SYS_chroot, c".".as_ptr()));
    must(call!(SYS_sethostname, c"test".as_ptr(), 4));
}

fn execute(plan: &Plan) -> ! {
    let Allowance { seconds, memory_bytes, output_bytes, processes } = plan.allowance;
    must(call!(SYS_chdir, plan.scratch.as_ptr()));
    must(call!(SYS_setpgid, 0, 0));
    if let Some(user) = plan.user {
        must(call!(SYS_setgroups, 0, 0));
        must(call!(SYS_setresgid, user, user, user));
        must(call!(SYS_setresuid, user, user, user));
    }
    let limits = [
        (libc::RLIMIT_CORE, 0),
        (libc::RLIMIT_CPU, seconds + 1),
        (libc::RLIMIT_AS, memory_bytes),
        (libc::RLIMIT_FSIZE, output_bytes),
        (libc::RLIMIT_NPROC, processes),
        (libc::RLIMIT_NOFILE, 256),
        (libc::RLIMIT_STACK, 8 << 20),
    ];
    // One that is lower already stays.
    limits.into_iter().for_each(|(resource, most)| _ = call!(SYS_setrlimit, resource, [most, most].as_ptr()));
    call!(SYS_umask, 0o022);
    (1..32).for_each(|signal| _ = call!(SYS_rt_sigaction, signal, [0u64; 4].as_ptr(), 0, 8));
    call!(SYS_rt_sigprocmask, libc::SIG_SETMASK, [0u64].as_ptr(), 0, 8);
    must(call!(SYS_prctl, libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    if plan.root.is_none() {
        must(call!(SYS_landlock_restrict_self, RULES, 0));
    }
    must(call!(SYS_close_range, STREAMS, u32::MAX, libc::CLOSE_RANGE_CLOEXEC));
    let filter = libc::sock_fprog { len: plan.filter.len() as u16, filter: plan.filter.as_ptr().cast_mut() };
    must(call!(SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, 0, &raw const filter));
    must(call!(SYS_execve, plan.program.as_ptr(), plan.arguments.as_ptr(), plan.environment.as_ptr()));
    conclude(Report::Broken, 0)
}

fn milliseconds() -> i64 {
    let mut now = [0i64; 2];
    call!(SYS_clock_gettime, libc::CLOCK_MONOTONIC, now.as_mut_ptr());
    now[0] * 1000 + now[1] / 1_000_000
}

/// The first child that has changed its state, with its status. 0 if none has, and less if there is none.
fn changed_child() -> (c_long, c_int) {
    let mut status: c_int = 0;
    (call!(SYS_wait4, -1, &raw mut status, libc::WNOHANG | libc::WUNTRACED | libc::__WALL, 0), status)
}

fn watch(program: c_long, seconds: u64) -> (Report, c_int) {
    let deadline = milliseconds() + 1000 * seconds as i64;
    loop {
        let ((child, status), left) = (changed_child(), deadline - milliseconds());
        match () {
            () if child > 0 && libc::WIFSTOPPED(status) => return (Report::Stopped, 0),
            () if child == program && libc::WIFSIGNALED(status) => return (Report::Signalled, libc::WTERMSIG(status)),
            () if child == program => {
                let has_others = std::iter::repeat_with(changed_child).find(|it| it.0 <= 0).is_some_and(|it| it.0 == 0);
                return (if has_others { Report::LeftChildren } else { Report::Exited }, libc::WEXITSTATUS(status));
            }
            () if left <= 0 => return (Report::TimedOut, 0),
            () if child > 0 => {}
            () => {
                _ = call!(
                    SYS_rt_sigtimedwait,
                    [1u64 << (libc::SIGCHLD - 1)].as_ptr(),
                    null::<u8>(),
                    [left / 1000, left % 1000 * 1_000_000].as_ptr(),
                    8
                )
            }
        }
    }
}

/// It waits for an order before it builds, and for another before it starts the program.
pub(super) fn serve(plan: &Plan) -> ! {
    call!(SYS_rt_sigprocmask, libc::SIG_SETMASK, [u64::MAX].as_ptr(), 0, 8);
    let mut moved = [0; 8];
    moved.iter_mut().zip(&plan.descriptors).for_each(|(moved, &old)| *moved = call!(SYS_fcntl, old, libc::F_DUPFD, 8));
    moved.iter().take(plan.descriptors.len()).zip(0..).for_each(|(&old, new)| _ = call!(SYS_dup2, old, new));
    call!(SYS_close_range, plan.descriptors.len(), u32::MAX, 0);
    must(call!(SYS_prctl, libc::PR_SET_PDEATHSIG, libc::SIGKILL));
    must(call!(SYS_prctl, libc::PR_SET_CHILD_SUBREAPER, 1));
    must(call!(SYS_setsid));
    await_order();
    plan.root.iter().for_each(|root| build(plan, root));
    report(Report::Ready, 0);
    await_order();
    let program = must(call!(SYS_clone, libc::SIGCHLD, 0, 0, 0, 0));
    if program == 0 {
        execute(plan);
    }
    let (ending, number) = watch(program, plan.allowance.seconds);
    // In a namespace all die with the warden. Without one, none can leave the group.
    call!(SYS_kill, -program, libc::SIGKILL);
    conclude(ending, number)
}

//! The system calls that a jailed program may not make. They fail as if they were not there, or not permitted.

use libc::{c_long, sock_filter};

/// They reach the network, other processes or the kernel's rarer parts; forge a signal; or make code of data.
const DENIED: &[c_long] = &[
    libc::SYS_socket,
    libc::SYS_io_uring_setup,
    libc::SYS_ptrace,
    libc::SYS_process_vm_readv,
    libc::SYS_process_vm_writev,
    libc::SYS_pidfd_open,
    libc::SYS_pidfd_send_signal,
    libc::SYS_rt_sigqueueinfo,
    libc::SYS_rt_tgsigqueueinfo,
    libc::SYS_bpf,
    libc::SYS_perf_event_open,
    libc::SYS_userfaultfd,
    libc::SYS_keyctl,
    libc::SYS_add_key,
    libc::SYS_request_key,
    libc::SYS_unshare,
    libc::SYS_setns,
    libc::SYS_personality,
    libc::SYS_memfd_create,
    libc::SYS_shmget,
    libc::SYS_shmat,
    libc::SYS_msgget,
    libc::SYS_semget,
    libc::SYS_mq_open,
    libc::SYS_remap_file_pages,
    libc::SYS_modify_ldt,
    libc::SYS_syslog,
    // Its flags are out of a filter's sight. The C library goes on to `clone`.
    libc::SYS_clone3,
];
/// Without namespaces nothing else keeps these from the user's files and processes.
const DENIED_WITHOUT_NAMESPACES: &[c_long] = &[
    libc::SYS_kill,
    libc::SYS_tkill,
    libc::SYS_tgkill,
    libc::SYS_setsid,
    libc::SYS_setpgid,
    libc::SYS_socketpair,
    libc::SYS_chmod,
    libc::SYS_fchmodat,
    libc::SYS_fchmodat2,
    libc::SYS_chown,
    libc::SYS_lchown,
    libc::SYS_fchownat,
    libc::SYS_utime,
    libc::SYS_utimes,
    libc::SYS_futimesat,
    libc::SYS_setxattr,
    libc::SYS_lsetxattr,
    libc::SYS_removexattr,
    libc::SYS_lremovexattr,
    libc::SYS_truncate,
    libc::SYS_setpriority,
    libc::SYS_sched_setaffinity,
    libc::SYS_sched_setscheduler,
    libc::SYS_sched_setattr,
    libc::SYS_ioprio_set,
    libc::SYS_msgsnd,
    libc::SYS_msgrcv,
    libc::SYS_msgctl,
    libc::SYS_semop,
    libc::SYS_semtimedop,
    libc::SYS_semctl,
    libc::SYS_shmctl,
    libc::SYS_mq_unlink,
];
/// Newer calls than this one, and those of the x32 interface, are unknown to these lists.
const LAST_KNOWN: c_long = libc::SYS_fchmodat2;
const X86_64: u32 = 0xc000_003e;

fn instruction(code: u32, k: u32, jt: u8, jf: u8) -> sock_filter {
    sock_filter { code: code as u16, jt, jf, k }
}

fn load(offset: u32) -> sock_filter {
    instruction(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, offset, 0, 0)
}

fn skip(test: u32, k: u32, if_true: usize, if_false: usize) -> sock_filter {
    instruction(libc::BPF_JMP | test | libc::BPF_K, k, if_true as u8, if_false as u8)
}

fn fail(error: i32) -> sock_filter {
    instruction(libc::BPF_RET | libc::BPF_K, libc::SECCOMP_RET_ERRNO | error as u32, 0, 0)
}

/// Denies a call if each of these arguments has any of its bits. Arguments count in halves, the low one first.
fn deny_if(call: c_long, halves: &[(u32, i32)]) -> Vec<sock_filter> {
    let mut code = vec![load(0), skip(libc::BPF_JEQ, call as u32, 0, 2 * halves.len() + 1)];
    for (index, &(half, bits)) in halves.iter().enumerate() {
        code.extend([load(16 + 4 * half), skip(libc::BPF_JSET, bits as u32, 0, 2 * (halves.len() - index) - 1)]);
    }
    code.push(fail(libc::EPERM));
    code
}

pub(super) fn program(has_namespaces: bool, may_make_code: bool, is_traced: bool) -> Vec<sock_filter> {
    let mut code = vec![
        load(4),
        skip(libc::BPF_JEQ, X86_64, 1, 0),
        fail(libc::ENOSYS),
        load(0),
        skip(libc::BPF_JGT, LAST_KNOWN as u32, 0, 1),
        fail(libc::ENOSYS),
    ];
    for &call in DENIED.iter().chain(DENIED_WITHOUT_NAMESPACES.iter().filter(|_| !has_namespaces)) {
        code.extend([skip(libc::BPF_JEQ, call as u32, 0, 1), fail(libc::ENOSYS)]);
    }
    code.extend(deny_if(libc::SYS_clone, &[(0, libc::CLONE_UNTRACED | libc::CLONE_NEWUSER | libc::CLONE_PARENT)]));
    if !may_make_code {
        let executable = (4, libc::PROT_EXEC);
        code.extend(
            [libc::SYS_mprotect, libc::SYS_pkey_mprotect].into_iter().flat_map(|call| deny_if(call, &[executable])),
        );
        code.extend(
            [(4, libc::PROT_WRITE), (6, libc::MAP_ANONYMOUS)]
                .into_iter()
                .flat_map(|it| deny_if(libc::SYS_mmap, &[executable, it])),
        );
    }
    if is_traced {
        // The tracer looks at each file that is mapped as code.
        let mut traced = deny_if(libc::SYS_mmap, &[(4, libc::PROT_EXEC)]);
        traced.last_mut().into_iter().for_each(|it| it.k = libc::SECCOMP_RET_TRACE);
        code.extend(traced);
    }
    if !has_namespaces {
        // With a path, or for another process; and any command that has a signal sent.
        code.extend(
            [(libc::SYS_utimensat, 2), (libc::SYS_utimensat, 3), (libc::SYS_prlimit64, 0)]
                .into_iter()
                .flat_map(|(call, half)| deny_if(call, &[(half, -1)])),
        );
        code.extend(deny_if(libc::SYS_fcntl, &[(2, libc::F_SETOWN)]));
    }
    code.push(instruction(libc::BPF_RET | libc::BPF_K, libc::SECCOMP_RET_ALLOW, 0, 0));
    code
}

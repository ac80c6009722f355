//! Sets a run's clock back, so that output which depends on the date shows itself.

use std::fs::{File, OpenOptions};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use vouchsafe_run::jail::Onlooker;

use crate::ptrace::{self, Halt, request};

/// Every part of a date changes. Were it forwards, a wait until some moment would not end.
const SECONDS_BACK: u64 = ((405 * 24 + 13) * 60 + 37) * 60 + 7;

pub(crate) struct EarlyClock;

fn memory(task: i32) -> io::Result<File> {
    OpenOptions::new().read(true).write(true).open(format!("/proc/{task}/mem"))
}

fn word(memory: &File, address: u64) -> io::Result<u64> {
    let mut bytes = [0; 8];
    memory.read_exact_at(&mut bytes, address).map(|()| u64::from_le_bytes(bytes))
}

/// Without the kernel's own library, a program has to ask for the time with a system call.
fn hide_vdso(task: i32) -> io::Result<()> {
    let (memory, mut at) = (memory(task)?, ptrace::registers(task)?.rsp);
    at += 8 * (word(&memory, at)? + 2);
    while word(&memory, at)? != 0 {
        at += 8;
    }
    for entry in (at + 8..).step_by(16) {
        match word(&memory, entry)? {
            libc::AT_NULL => break,
            libc::AT_SYSINFO_EHDR => memory.write_all_at(&libc::AT_IGNORE.to_le_bytes(), entry)?,
            _ => {}
        }
    }
    Ok(())
}

fn set_back(task: i32) -> io::Result<()> {
    let registers = ptrace::registers(task)?;
    let place = match registers.orig_rax as i64 {
        _ if (registers.rax as i64) < 0 => return Ok(()),
        libc::SYS_clock_gettime
            if [libc::CLOCK_REALTIME, libc::CLOCK_REALTIME_COARSE].contains(&(registers.rdi as i32)) =>
        {
            registers.rsi
        }
        libc::SYS_gettimeofday => registers.rdi,
        libc::SYS_time => {
            request(
                libc::PTRACE_POKEUSER,
                task,
                8 * libc::RAX as usize,
                registers.rax.wrapping_sub(SECONDS_BACK) as usize,
            )?;
            registers.rdi
        }
        _ => return Ok(()),
    };
    let memory = memory(task)?;
    memory.write_all_at(&word(&memory, place)?.wrapping_sub(SECONDS_BACK).to_le_bytes(), place)
}

impl Onlooker for EarlyClock {
    fn attach(&mut self, warden: i32, _: Option<PathBuf>) -> io::Result<()> {
        ptrace::seize(warden)
    }

    fn follow(&mut self, warden: i32) -> io::Result<()> {
        ptrace::follow(warden, libc::PTRACE_SYSCALL, |task, halt| match halt {
            Halt::Event(libc::PTRACE_EVENT_EXEC, _) => hide_vdso(task).map_or(0, |()| 0),
            Halt::Signal(ptrace::SYSTEM_CALL) => set_back(task).map_or(0, |()| 0),
            Halt::Signal(signal) => signal,
            _ => 0,
        })
    }
}

//! Turns each start of a shipped program by the vendor's own test command into a test.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::os::unix::process::CommandExt;
use std::path::{Component, Path, PathBuf};
use std::process::Command;

use bstr::ByteSlice;
use rustc_hash::FxHashMap;
use vouchsafe_run::{Bytes, Case};

use crate::Product;
use crate::ptrace::{self, Halt, request};
use crate::rules::is_allowed_variable;

const LARGEST_INPUT: usize = 16 << 20;
const TOO_LARGE: &str = "it reads more than 16 MiB";

#[derive(Default)]
pub struct Recording {
    /// Each with the status that it exited with. They expect nothing yet.
    pub cases: Vec<(Case, u8)>,
    /// The runs that are of no use, each with the reason.
    pub left_out: Vec<(Case, String)>,
    pub has_succeeded: bool,
}

/// A run that is going on.
struct Watched {
    case: Case,
    folder: PathBuf,
    /// Each argument or value of an option that is a path outside the folder, with the name that it gets inside.
    moved: BTreeMap<PathBuf, String>,
    seen: BTreeSet<PathBuf>,
    /// Where the call that it is in puts standard input.
    reading_into: Option<u64>,
    /// Why it is of no use.
    flaw: Option<String>,
}

fn split(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.strip_suffix(&[0]).into_iter().flat_map(|it| it.split(|&byte| byte == 0))
}

fn read_memory(task: i32, address: u64, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    let read = File::open(format!("/proc/{task}/mem")).and_then(|it| it.read_at(&mut bytes, address));
    bytes.truncate(read.unwrap_or(0));
    bytes
}

impl Watched {
    fn new(product: &Product, subject: &str, task: i32) -> io::Result<Self> {
        let (line, variables) =
            (fs::read(format!("/proc/{task}/cmdline"))?, fs::read(format!("/proc/{task}/environ"))?);
        let arg0 = split(&line)
            .next()
            .and_then(|it| Path::new(OsStr::from_bytes(it)).file_name()?.to_str())
            .filter(|it| *it != subject);
        // What the command has not set itself may be a secret of the user's.
        let is_set = |(name, value): &(&str, &[u8])| {
            std::env::var_os(name).is_none_or(|own| own.as_bytes() != *value) && is_allowed_variable(product, name)
        };
        let env = split(&variables)
            .filter_map(|it| it.split_once_str("="))
            .filter_map(|it| Some((it.0.to_str().ok()?, it.1)))
            .filter(|it| it.0.len() > 2 && !it.0.ends_with("PWD") && is_set(it));
        let case = Case {
            format: Case::FORMAT,
            subject: (product.files.len() > 1).then(|| subject.to_owned()),
            arg0: arg0.map(str::to_owned),
            args: split(&line).skip(1).map(|it| Bytes(it.to_vec())).collect(),
            env: env.map(|it| (it.0.to_owned(), Bytes(it.1.to_vec()))).collect(),
            ..Case::default()
        };
        Ok(Self {
            case,
            folder: fs::read_link(format!("/proc/{task}/cwd"))?,
            moved: BTreeMap::new(),
            seen: BTreeSet::new(),
            reading_into: None,
            flaw: None,
        })
    }

    /// The name that a path has in the test's folder. An argument that leads elsewhere is changed to lead there.
    fn name_of(&mut self, path: &Path) -> Option<String> {
        let bytes = path.as_os_str().as_bytes();
        let is_inside =
            |path: &Path| path.components().all(|it| matches!(it, Component::Normal(_) | Component::CurDir));
        let names_it = |argument: &&mut Bytes| {
            argument
                .0
                .strip_suffix(bytes)
                .is_some_and(|it| it.is_empty() || it.ends_with(b"=") || (it.len() == 2 && it[0] == b'-'))
        };
        if !is_inside(path)
            && !path.starts_with("/dev")
            && let Some(argument) = self.case.args.iter_mut().find(names_it)
        {
            let name = format!("{}/{}", self.moved.len() + 1, path.file_name()?.to_str()?);
            argument.0.splice(argument.0.len() - bytes.len().., name.bytes());
            self.case.files.insert(format!("{}/", self.moved.len() + 1), Bytes::default());
            self.moved.insert(self.folder.join(path), name);
        }
        let whole = self.folder.join(path);
        // A program may add to a name, as with `.gz`.
        let moved = self
            .moved
            .iter()
            .find_map(|(old, new)| Some(format!("{new}{}", whole.to_str()?.strip_prefix(old.to_str()?)?)));
        let own = whole
            .strip_prefix(&self.folder)
            .ok()
            .filter(|it| is_inside(it))
            .map(|it| it.components().collect::<PathBuf>());
        moved.or_else(|| own?.to_str().map(str::to_owned)).filter(|it| !it.is_empty())
    }

    /// Keeps what is at a path, if the run has not been there before.
    fn visit(&mut self, path: &Path) {
        let Some(name) = self.name_of(path) else { return };
        let (whole, parent) = (self.folder.join(path), name.rsplit_once('/').map(|it| format!("{}/", it.0)));
        match whole.metadata().ok().filter(|_| self.seen.insert(name.clone().into())) {
            Some(found) if found.is_dir() => {
                self.case.files.extend([(format!("{}/", name.trim_end_matches('/')), Bytes::default())])
            }
            Some(found) if found.len() as usize > LARGEST_INPUT => self.flaw = Some(TOO_LARGE.to_owned()),
            Some(_) if name.split('/').any(|it| it.starts_with('.')) => {
                self.flaw = Some(format!("it looks at the hidden file {name:?}, which may hold a secret"))
            }
            Some(found) if found.is_file() => self.case.files.extend(fs::read(whole).map(|it| (name, Bytes(it)))),
            _ if self.seen.insert(name.into()) && whole.parent().is_some_and(Path::is_dir) => {
                self.case.files.extend(parent.map(|it| (it, Bytes::default())))
            }
            _ => {}
        }
    }

    fn enter_or_leave_call(&mut self, task: i32) -> io::Result<()> {
        let registers = ptrace::registers(task)?;
        if registers.rax as i64 != -i64::from(libc::ENOSYS) {
            let read = self.reading_into.take().filter(|_| registers.rax as i64 > 0 && self.flaw.is_none());
            self.case
                .stdin
                .0
                .extend(read.map(|address| read_memory(task, address, registers.rax as usize)).unwrap_or_default());
            self.flaw = self.flaw.take().or((self.case.stdin.0.len() > LARGEST_INPUT).then(|| TOO_LARGE.to_owned()));
            return Ok(());
        }
        let (folder, path) = match registers.orig_rax as i64 {
            libc::SYS_read => {
                self.reading_into = (registers.rdi == 0).then_some(registers.rsi);
                return Ok(());
            }
            libc::SYS_open
            | libc::SYS_stat
            | libc::SYS_lstat
            | libc::SYS_access
            | libc::SYS_unlink
            | libc::SYS_rename
            | libc::SYS_creat
            | libc::SYS_mkdir => (libc::AT_FDCWD, registers.rdi),
            libc::SYS_openat
            | libc::SYS_newfstatat
            | libc::SYS_statx
            | libc::SYS_faccessat
            | libc::SYS_faccessat2
            | libc::SYS_unlinkat
            | libc::SYS_renameat2 => (registers.rdi as i32, registers.rsi),
            _ => return Ok(()),
        };
        let bytes = read_memory(task, path, libc::PATH_MAX as usize);
        let Some(path) =
            bytes.split(|&it| it == 0).next().filter(|it| !it.is_empty()).map(|it| Path::new(OsStr::from_bytes(it)))
        else {
            return Ok(());
        };
        self.visit(&if folder == libc::AT_FDCWD {
            path.to_owned()
        } else {
            fs::read_link(format!("/proc/{task}/fd/{folder}"))?.join(path)
        });
        Ok(())
    }
}

/// The command is the vendor's own, so it runs as it is. Only for a thread that has no other children.
pub fn record(product: &Product, command: &[String]) -> io::Result<Recording> {
    let mut process = Command::new(&command[0]);
    // SAFETY: it only makes a system call.
    unsafe { process.args(&command[1..]).pre_exec(|| request(libc::PTRACE_TRACEME, 0, 0, 0)) };
    let first =
        process.spawn().map_err(|cause| io::Error::new(cause.kind(), format!("{}: {cause}", command[0])))?.id() as i32;
    let (mut recording, mut watched, mut known) =
        (Recording::default(), FxHashMap::<i32, Watched>::default(), BTreeSet::new());
    let mut subjects = FxHashMap::default();
    loop {
        let (task, halt) = ptrace::wait()?;
        let (is_new, mut signal) = (known.insert(task), 0);
        match halt {
            Halt::Gone(status) => {
                known.remove(&task);
                match watched.remove(&task) {
                    Some(run) if libc::WIFEXITED(status) && run.flaw.is_none() => {
                        recording.cases.push((run.case, libc::WEXITSTATUS(status) as u8))
                    }
                    run => recording
                        .left_out
                        .extend(run.map(|it| (it.case, it.flaw.unwrap_or("it ends by a signal".to_owned())))),
                }
                if task == first {
                    return Ok(Recording { has_succeeded: status == 0, ..recording });
                }
                continue;
            }
            Halt::Signal(libc::SIGSTOP) if is_new => {}
            Halt::Event(libc::PTRACE_EVENT_EXEC, _) | Halt::Signal(libc::SIGTRAP)
                if is_new || matches!(halt, Halt::Event(..)) =>
            {
                let (_, exe) =
                    (request(libc::PTRACE_SETOPTIONS, task, 0, ptrace::OPTIONS as usize), format!("/proc/{task}/exe"));
                let is_it =
                    |size, bytes: &[u8]| bytes.len() as u64 == size && fs::read(&exe).is_ok_and(|it| it == bytes);
                let subject = fs::metadata(&exe).ok().and_then(|it| {
                    *subjects
                        .entry((it.dev(), it.ino(), it.mtime_nsec()))
                        .or_insert_with(|| product.files.iter().position(|file| is_it(it.len(), file.elf.bytes)))
                });
                watched.remove(&task);
                watched.extend(
                    subject
                        .and_then(|it| Watched::new(product, &product.files[it].name, task).ok())
                        .map(|it| (task, it)),
                );
            }
            Halt::Signal(ptrace::SYSTEM_CALL) => _ = watched.get_mut(&task).map(|it| it.enter_or_leave_call(task)),
            Halt::Signal(number) => signal = number,
            Halt::Event(..) => {}
        }
        let _ = request(
            if watched.contains_key(&task) { libc::PTRACE_SYSCALL } else { libc::PTRACE_CONT },
            task,
            0,
            signal as usize,
        );
    }
}

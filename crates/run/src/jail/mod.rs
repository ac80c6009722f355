//! Runs a stranger's program where it sees the system's libraries, its own files and an empty folder, and nothing else.

mod filter;
mod scratch;
mod warden;

use std::collections::BTreeMap;
use std::ffi::CString;
use std::fs::{self, File};
use std::io::{self, PipeReader, Read, Write};
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use landlock::{ABI, Access, AccessFs, Ruleset, RulesetAttr, RulesetCreatedAttr, path_beneath_rules};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use self::warden::{Plan, Report};
use crate::Bytes;

/// The user that a program believes it is, and the one that it is if we are root.
const INNER_ID: u32 = 1000;
const NOBODY: u32 = 65534;
const SYSTEM: [&str; 6] = ["usr", "lib", "lib64", "bin", "sbin", "etc/ld.so.cache"];
const DEVICES: [&str; 4] = ["dev/null", "dev/zero", "dev/full", "dev/urandom"];

/// What one run may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Allowance {
    pub seconds: u64,
    /// The address space of each process.
    pub memory_bytes: u64,
    /// For each stream and file, and for the whole folder.
    pub output_bytes: u64,
    /// With threads.
    pub processes: u64,
}

impl Default for Allowance {
    fn default() -> Self {
        Self { seconds: 10, memory_bytes: 2 << 30, output_bytes: 64 << 20, processes: 32 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Walls {
    /// Of users, processes, mounts and IPC, with seccomp.
    Namespaces,
    /// With seccomp, for a host that forbids namespaces. It caps no folder's size.
    Landlock,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Exited(u8),
    Signalled(u8),
    TimedOut,
    Stopped,
    LeftChildren,
    /// It has filled its streams or its folder.
    Flooded,
}

#[derive(Default)]
pub struct Launch<'a> {
    /// As the jail sees it.
    pub program: PathBuf,
    pub arguments: Vec<Vec<u8>>,
    pub environment: Vec<Vec<u8>>,
    pub stdin: &'a [u8],
    /// No name may lead out of the folder.
    pub files: Option<&'a BTreeMap<String, Bytes>>,
    /// It compiles code as it goes, and writes a long log.
    pub is_emulator: bool,
    /// It gets this as descriptor 4, to talk over while it runs.
    pub channel: Option<BorrowedFd<'a>>,
}

pub struct Outcome {
    pub fate: Fate,
    /// What was written to descriptors 1 to 4.
    pub streams: [Vec<u8>; 4],
    pub files: BTreeMap<String, Bytes>,
}

/// Attends to a run from outside.
pub trait Onlooker {
    /// The warden's next child is the program. `scratch` is its folder, unless a mount keeps code there from running.
    fn attach(&mut self, warden: i32, scratch: Option<PathBuf>) -> io::Result<()>;

    /// Returns once it has reaped the warden.
    fn follow(&mut self, warden: i32) -> io::Result<()>;
}

pub struct Jail {
    folder: TempDir,
    pub walls: Walls,
    pub allowance: Allowance,
}

/// Kills and reaps a warden unless it has been reaped.
struct Custody(Option<i32>);

impl Drop for Custody {
    fn drop(&mut self) {
        // SAFETY: it is our child, and not yet reaped.
        self.0.into_iter().for_each(|warden| unsafe {
            _ = (libc::kill(warden, libc::SIGKILL), libc::waitpid(warden, std::ptr::null_mut(), libc::__WALL))
        });
    }
}

fn c_string(bytes: impl Into<Vec<u8>>) -> io::Result<CString> {
    Ok(CString::new(bytes)?)
}

fn c_path(path: &Path) -> io::Result<CString> {
    c_string(path.as_os_str().as_bytes())
}

fn is_root() -> bool {
    // SAFETY: takes nothing.
    unsafe { libc::geteuid() == 0 }
}

fn hear(reports: &mut PipeReader) -> io::Result<(Report, u8)> {
    let mut said = [0; 2];
    reports.read_exact(&mut said)?;
    match Report::ALL[usize::from(said[0])] {
        Report::Broken => Err(io::Error::from_raw_os_error(said[1].into())),
        report => Ok((report, said[1])),
    }
}

fn map_users(warden: i32) -> io::Result<()> {
    // SAFETY: they take nothing.
    let own = unsafe { [("uid_map", libc::geteuid()), ("gid_map", libc::getegid())] };
    if !is_root() {
        fs::write(format!("/proc/{warden}/setgroups"), "deny")?;
    }
    let map = |id| if is_root() { format!("0 {id} 1\n{INNER_ID} {NOBODY} 1") } else { format!("{INNER_ID} {id} 1") };
    own.into_iter().try_for_each(|(name, id)| fs::write(format!("/proc/{warden}/{name}"), map(id)))
}

impl Jail {
    /// With the best walls that this host allows. It is an error if it allows none.
    pub fn new(allowance: Allowance) -> io::Result<Self> {
        let works = |walls| Self::with_walls(walls, allowance).and_then(|jail| jail.probe().map(|()| jail));
        let neither = |first| {
            move |second| {
                io::Error::other(format!(
                    "no sandbox can be made, with namespaces ({first}) or with Landlock ({second})"
                ))
            }
        };
        works(Walls::Namespaces).or_else(|first| works(Walls::Landlock).map_err(neither(first)))
    }

    pub fn with_walls(walls: Walls, allowance: Allowance) -> io::Result<Self> {
        let jail = Self { folder: tempfile::Builder::new().prefix("vouchsafe-jail-").tempdir()?, walls, allowance };
        // Without a root of its own, the program has to pass through here.
        fs::set_permissions(
            &jail.folder,
            PermissionsExt::from_mode(if walls == Walls::Landlock && is_root() { 0o711 } else { 0o700 }),
        )?;
        for name in ["", "app", "work", "proc", "dev", "etc"] {
            fs::create_dir(jail.root().join(name))
                .and_then(|()| fs::set_permissions(jail.root().join(name), PermissionsExt::from_mode(0o755)))?;
        }
        for name in SYSTEM.iter().chain(&DEVICES) {
            let (real, inner) = (Path::new("/").join(name), jail.root().join(name));
            if real.is_symlink() {
                symlink(real.read_link()?, inner)
            } else if real.is_dir() {
                fs::create_dir(inner)
            } else {
                fs::write(inner, "")
            }?;
        }
        symlink("work", jail.root().join("tmp")).map(|()| jail)
    }

    /// It is an error if this host does not allow its walls.
    pub fn probe(&self) -> io::Result<()> {
        self.run(&Launch { program: "/usr/bin/true".into(), arguments: vec![Vec::new()], ..Launch::default() }, None)
            .map(drop)
    }

    fn root(&self) -> PathBuf {
        self.folder.path().join("root")
    }

    /// Where one of the program's own files is, for us.
    pub fn outer_path(&self, name: &str) -> PathBuf {
        self.root().join("app").join(name)
    }

    /// And for the program.
    pub fn inner_path(&self, name: &str) -> PathBuf {
        if self.walls == Walls::Namespaces { Path::new("/app").join(name) } else { self.outer_path(name) }
    }

    /// A file that another thread forks with while it is open cannot be run, so see [`with_own_descriptors`].
    pub fn install(&self, name: &str, content: &[u8]) -> io::Result<()> {
        fs::write(self.outer_path(name), content)
            .and_then(|()| fs::set_permissions(self.outer_path(name), PermissionsExt::from_mode(0o755)))
    }

    fn landlock(&self, scratch: &Path) -> io::Result<OwnedFd> {
        let (abi, real) = (ABI::V5, |name: &&str| Path::new("/").join(name));
        let rules =
            Ruleset::default().handle_access(AccessFs::from_all(abi)).and_then(Ruleset::create).and_then(|rules| {
                let rules = rules.add_rules(path_beneath_rules(
                    SYSTEM.iter().map(real).chain([self.outer_path("")]),
                    AccessFs::from_read(abi),
                ))?;
                let rules = rules.add_rules(path_beneath_rules(
                    DEVICES.iter().map(real),
                    AccessFs::ReadFile | AccessFs::WriteFile,
                ))?;
                rules.add_rules(path_beneath_rules(
                    [scratch],
                    AccessFs::from_all(abi) & !(AccessFs::Execute | AccessFs::MakeChar | AccessFs::MakeBlock),
                ))
            });
        Option::from(rules.map_err(io::Error::other)?).ok_or_else(|| io::Error::other("this kernel has none"))
    }

    pub fn run(&self, launch: &Launch, onlooker: Option<&mut dyn Onlooker>) -> io::Result<Outcome> {
        let (has_namespaces, mut allowance) = (self.walls == Walls::Namespaces, self.allowance);
        let bare_scratch = (!has_namespaces).then(|| tempfile::tempdir_in(&self.folder)).transpose()?;
        let rules = bare_scratch.as_ref().map(|it| self.landlock(it.path())).transpose()?;
        let streams =
            [launch.stdin, &[], &[], &[], &[]].into_iter().map(scratch::stream).collect::<io::Result<Vec<File>>>()?;
        let ((their_orders, mut orders), (mut reports, their_reports)) = (io::pipe()?, io::pipe()?);
        let strings = |all: &[Vec<u8>]| all.iter().map(|it| c_string(&**it)).collect::<io::Result<Vec<_>>>();
        let (arguments, environment) = (strings(&launch.arguments)?, strings(&launch.environment)?);
        let pointers = |all: &[CString]| all.iter().map(|it| it.as_ptr()).chain([std::ptr::null()]).collect();
        let bound = SYSTEM
            .iter()
            .chain(&DEVICES)
            .map(|name| (Path::new("/").join(name), name))
            .filter(|it| !it.0.is_symlink() && it.0.exists());
        if launch.is_emulator {
            (allowance.seconds, allowance.memory_bytes, allowance.output_bytes) =
                (10 * allowance.seconds, allowance.memory_bytes + (2 << 30), 2 << 30);
        }
        let plan = Plan {
            descriptors: streams[..4]
                .iter()
                .map(File::as_raw_fd)
                .chain([launch.channel.map_or(streams[4].as_raw_fd(), |it| it.as_raw_fd())])
                .chain([their_orders.as_raw_fd(), their_reports.as_raw_fd()])
                .chain(rules.iter().map(OwnedFd::as_raw_fd))
                .collect(),
            root: has_namespaces.then(|| c_path(&self.root())).transpose()?,
            binds: bound.map(|(real, name)| Ok((c_path(&real)?, c_string(*name)?))).collect::<io::Result<_>>()?,
            scratch: c_path(bare_scratch.as_ref().map_or(Path::new("/work"), TempDir::path))?,
            scratch_options: c_string(format!("size={},nr_inodes=10000", self.allowance.output_bytes))?,
            user: is_root().then_some(if has_namespaces { INNER_ID } else { NOBODY }),
            program: c_path(&launch.program)?,
            arguments: pointers(&arguments),
            environment: pointers(&environment),
            filter: filter::program(has_namespaces, launch.is_emulator, onlooker.is_some()),
            allowance,
        };
        let namespaces =
            libc::CLONE_NEWUSER | libc::CLONE_NEWPID | libc::CLONE_NEWNS | libc::CLONE_NEWIPC | libc::CLONE_NEWUTS;
        // SAFETY: this is a fork, whose child only makes system calls.
        let warden = match unsafe {
            libc::syscall(libc::SYS_clone, libc::SIGCHLD | if has_namespaces { namespaces } else { 0 }, 0, 0, 0, 0)
        } {
            0 => warden::serve(&plan),
            ..0 => return Err(io::Error::last_os_error()),
            warden => warden as i32,
        };
        let mut custody = Custody(Some(warden));
        drop((their_orders, their_reports));
        has_namespaces.then(|| map_users(warden)).transpose()?;
        orders.write_all(&[0]).and_then(|()| hear(&mut reports))?;
        // This keeps the folder when its namespace is gone.
        let held = File::open(
            bare_scratch.as_ref().map_or_else(|| format!("/proc/{warden}/root/work").into(), |it| it.path().to_owned()),
        )?;
        let folder = PathBuf::from(format!("/proc/thread-self/fd/{}/", held.as_raw_fd()));
        scratch::fill(&folder, launch.files.unwrap_or(&BTreeMap::new()), is_root().then_some(NOBODY))?;
        if let Some(onlooker) = onlooker {
            let scratch = bare_scratch.as_ref().map(|it| it.path().canonicalize()).transpose()?;
            onlooker
                .attach(warden, scratch)
                .and_then(|()| orders.write_all(&[0]))
                .and_then(|()| onlooker.follow(warden))?;
            custody.0 = None;
        } else {
            orders.write_all(&[0])?;
        }
        let (report, number) = hear(&mut reports)?;
        drop(custody);

        let (files, streams) = (
            scratch::files(&folder, self.allowance.output_bytes - 1),
            [1, 2, 3, 4].map(|it| scratch::content(&streams[it]).unwrap_or_default()),
        );
        let fate = match report {
            _ if files.is_none() || streams.iter().any(|it| it.len() as u64 >= allowance.output_bytes) => Fate::Flooded,
            Report::Exited => Fate::Exited(number),
            Report::Signalled if i32::from(number) != libc::SIGXCPU => Fate::Signalled(number),
            Report::Stopped => Fate::Stopped,
            Report::LeftChildren => Fate::LeftChildren,
            _ => Fate::TimedOut,
        };
        Ok(Outcome { fate, streams, files: files.unwrap_or_default() })
    }
}

/// Does `work` on several threads, telling each its number. None shares a descriptor with any other thread, so no fork
/// holds a file open that another wants to run.
pub fn with_own_descriptors<T: Send>(threads: usize, work: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let apart = |number| {
        // SAFETY: a new thread owns no descriptor yet.
        unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_UNSHARE) };
        work(number)
    };
    std::thread::scope(|scope| {
        let threads = Vec::from_iter((0..threads).map(|number| scope.spawn(move || apart(number))));
        threads.into_iter().map(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect()
    })
}

impl std::fmt::Display for Fate {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Exited(status) => write!(f, "it exits with status {status}"),
            Self::Signalled(signal) => write!(f, "it dies by signal {signal}"),
            Self::TimedOut => f.write_str("it does not end in time"),
            Self::Stopped => f.write_str("it stops itself"),
            Self::LeftChildren => f.write_str("it leaves processes behind"),
            Self::Flooded => f.write_str("it writes more than is allowed"),
        }
    }
}

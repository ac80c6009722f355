//! Keeps commands from changing the user's files, with the kernel's Landlock.

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use landlock::{
    ABI, Access, AccessFs, AccessNet, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetError, path_beneath_rules,
};

use crate::Error;

/// Tests count on these, unless the user's tree lies there.
const SHARED: [&str; 8] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/ptmx", "/dev/pts", "/dev/shm", "/tmp", "/var/tmp"];

pub(super) struct Fence(OwnedFd);

impl Fence {
    /// Lets commands write only to `scratch` and to the places for temporary files.
    pub fn new(scratch: &Path, root: &Path, has_network: bool) -> Result<Self, Error> {
        let writable = SHARED.map(Path::new).into_iter().filter(|it| !root.starts_with(it)).chain([scratch]);
        let create = || -> Result<Option<OwnedFd>, RulesetError> {
            let (writing, mut rules) = (AccessFs::from_write(ABI::V4), Ruleset::default());
            if !has_network {
                rules = rules.handle_access(AccessNet::from_all(ABI::V4))?;
            }
            Ok(rules.handle_access(writing)?.create()?.add_rules(path_beneath_rules(writable, writing))?.into())
        };
        let rules = create().map_err(|cause| Error::refused("Landlock", cause))?;
        rules
            .map(Self)
            .ok_or_else(|| Error::refused("Landlock", "this kernel lacks it, and mutated code must not run without"))
    }

    pub fn enclose(&self, command: &mut Command) {
        let rules = self.0.as_raw_fd();
        // SAFETY: these system calls take no pointers, and are allowed between fork and exec.
        unsafe {
            command.pre_exec(move || {
                let is_enclosed = libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0
                    && libc::syscall(libc::SYS_landlock_restrict_self, rules, 0) == 0;
                if is_enclosed { Ok(()) } else { Err(io::Error::last_os_error()) }
            })
        };
    }
}

//! Follows a program from outside its jail, and takes note of each breakpoint that it really comes to.

use std::fs::{self, File, OpenOptions};
use std::io;
use std::ops::Range;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::PathBuf;

use fixedbitset::FixedBitSet;
use libc::user_regs_struct;
use rustc_hash::FxHashMap;
use vouchsafe_binary::Via;
use vouchsafe_run::jail::Onlooker;

use crate::arming::traps;
use crate::ptrace::{self, Halt};
use crate::{Error, Mark, Objection, Product, object};

/// How often one branch stops a run before we give up on its other edges.
const MOST_STOPS: u32 = 200;
const PAGE: u64 = 4096;

/// A copy with breakpoints, as its bytes and its inode.
pub(crate) struct Armed {
    pub bytes: Vec<u8>,
    pub inode: u64,
}

struct Task {
    memory: File,
    /// Where it has code of each file, with the offset in that file.
    mappings: Vec<(Range<u64>, usize, u64)>,
}

pub(crate) struct Tracer<'a> {
    product: &'a Product<'a>,
    copies: &'a [Armed],
    /// The inodes of what may be started.
    programs: Vec<u64>,
    scratch: Option<PathBuf>,
    /// What was wanted at the start, and what still is.
    armed: &'a FixedBitSet,
    wanted: FixedBitSet,
    tasks: FxHashMap<i32, Task>,
    stops: FxHashMap<Mark, u32>,
    pub reached: Vec<Mark>,
    pub objection: Option<Objection>,
}

fn holds(condition: u8, flags: u64) -> bool {
    let [carry, parity, zero, sign, overflow] = [0, 2, 6, 7, 11].map(|bit| flags >> bit & 1 == 1);
    [overflow, carry, zero, carry || zero, sign, parity, sign != overflow, zero || sign != overflow]
        [usize::from(condition >> 1)]
        != (condition & 1 == 1)
}

fn register(all: &user_regs_struct, number: u8) -> u64 {
    [
        all.rax, all.rcx, all.rdx, all.rbx, all.rsp, all.rbp, all.rsi, all.rdi, all.r8, all.r9, all.r10, all.r11,
        all.r12, all.r13, all.r14, all.r15,
    ][usize::from(number)]
}

impl<'a> Tracer<'a> {
    pub fn new(product: &'a Product<'a>, copies: &'a [Armed], driver: Option<u64>, armed: &'a FixedBitSet) -> Self {
        let (programs, (tasks, stops, reached, objection)) =
            (copies.iter().map(|it| it.inode).chain(driver).collect(), Default::default());
        Self {
            product,
            copies,
            programs,
            scratch: None,
            armed,
            wanted: armed.clone(),
            tasks,
            stops,
            reached,
            objection,
        }
    }

    fn look_at(&self, task: i32) -> io::Result<Task> {
        let mapping = |line: &str| {
            let [range, rights, offset, _, inode] = Vec::from_iter(line.split_whitespace().take(5))[..] else {
                return None;
            };
            let (hex, (start, end)) = (|text| u64::from_str_radix(text, 16).ok(), range.split_once('-')?);
            Some((
                hex(start)?..hex(end)?,
                self.copies.iter().position(|it| rights == "r-xp" && Ok(it.inode) == inode.parse())?,
                hex(offset)?,
            ))
        };
        let mappings =
            String::from_utf8_lossy(&fs::read(format!("/proc/{task}/maps"))?).lines().filter_map(mapping).collect();
        Ok(Task { memory: OpenOptions::new().read(true).write(true).open(format!("/proc/{task}/mem"))?, mappings })
    }

    /// The file and the offset that an address shows, if its page has nothing but that file's code and our breakpoints.
    fn origin(&self, task: i32, address: u64) -> Option<(usize, u64)> {
        let (task, mut page) = (self.tasks.get(&task)?, [0; PAGE as usize]);
        let (file, offset) =
            task.mappings.iter().find(|it| it.0.contains(&address)).map(|it| (it.1, it.2 + address - it.0.start))?;
        task.memory.read_exact_at(&mut page, address / PAGE * PAGE).ok()?;
        let start = (offset / PAGE * PAGE) as usize;
        let expected = self.product.files[file].elf.bytes.get(start..)?.iter().zip(&self.copies[file].bytes[start..]);
        page.iter()
            .zip(expected)
            .fold(true, |is_same, (byte, (plain, armed))| is_same & ((byte == plain) | (byte == armed)))
            .then_some((file, offset))
    }

    fn note(&mut self, mark: Mark) {
        if self.wanted[mark as usize] {
            self.wanted.remove(mark as usize);
            self.reached.push(mark);
        }
    }

    fn trap(&mut self, task: i32) -> Result<(), Error> {
        if ptrace::fetch::<libc::siginfo_t>(libc::PTRACE_GETSIGINFO, task)?.si_code != libc::SI_KERNEL {
            return object("trap-sent", "it sends itself the signal of a breakpoint");
        }
        let registers = ptrace::registers(task)?;
        let at = registers.rip.wrapping_sub(1);
        let mut origin = self.origin(task, at);
        if origin.is_none() {
            self.tasks.insert(task, self.look_at(task)?);
            origin = self.origin(task, at);
        }
        let Some((file, offset)) = origin.map(|it| (&self.product.files[it.0], it.1)) else {
            return object("code-replaced", "it stops at a breakpoint in code that is not the shipped file's");
        };
        let segment = file.elf.segments.iter().find(|it| {
            it.is_executable && (it.offset..it.offset + it.addresses.end - it.addresses.start).contains(&offset)
        });
        let address = segment.map_or(u64::MAX, |it| it.addresses.start + offset - it.offset);
        let ours = |&index: &u32| {
            let (block, [at_start, at_end]) = (&file.code.blocks[index as usize], traps(file, index, self.armed));
            (at_start && block.start == address) || (at_end && block.last() == address)
        };
        let Some(index) = file.code.block_at(address).filter(ours) else {
            return object("trap-own", "it runs a breakpoint of its own");
        };
        let (block, bias, mut next) = (&file.code.blocks[index as usize], at.wrapping_sub(address), at);
        if block.start == address {
            self.note(file.first_mark + index);
        }
        // The branch is done here and its breakpoint stays, so that no other thread slips through.
        if let Some(via) = file.via(index).filter(|_| block.last() == address && traps(file, index, &self.wanted)[1]) {
            let start = |&block: &u32| file.code.blocks[block as usize].start;
            let target = match via {
                Via::Condition(condition) => {
                    Some(start(&file.code.successors(index)[usize::from(!holds(condition, registers.eflags))]))
                }
                Via::Register(number) => Some(register(&registers, number).wrapping_sub(bias)),
                Via::Table(table, number) => file
                    .elf
                    .at(u64::from(table).wrapping_add(register(&registers, number).wrapping_mul(8)))
                    .first_chunk()
                    .map(|it| u64::from_le_bytes(*it)),
                Via::Unknown => None,
            };
            let edge = file.code.edges(index).zip(file.code.successors(index)).find(|it| Some(start(it.1)) == target);
            edge.iter().for_each(|it| self.note(file.edge_mark(it.0)));
            let stops = *self.stops.entry(file.first_mark + index).and_modify(|it| *it += 1).or_insert(1);
            next = edge
                .filter(|_| stops < MOST_STOPS && traps(file, index, &self.wanted)[1])
                .map_or(at, |it| start(it.1).wrapping_add(bias));
        }
        if next == at {
            self.tasks[&task].memory.write_all_at(&file.elf.bytes[offset as usize..][..1], at)?;
        }
        Ok(ptrace::go_to(task, next)?)
    }

    /// A file without a name is one of its streams.
    fn map_code(&self, task: i32) -> Result<(), Error> {
        let link = format!("/proc/{task}/fd/{}", ptrace::registers(task)?.r8 as i32);
        let Ok((found, path)) = fs::metadata(&link).and_then(|it| Ok((it, fs::read_link(&link)?))) else {
            return Ok(());
        };
        if found.nlink() == 0 || self.scratch.as_ref().is_some_and(|it| path.starts_with(it)) {
            return object("code-foreign", "it loads code that the test has brought along");
        }
        Ok(())
    }

    fn start(&mut self, task: i32) -> Result<(), Error> {
        self.tasks.remove(&task);
        let is_shipped = self.programs.contains(&fs::metadata(format!("/proc/{task}/exe"))?.ino());
        if is_shipped {
            Ok(())
        } else {
            object("program-foreign", "it starts a program that is not among the named files")
        }
    }
}

impl Onlooker for Tracer<'_> {
    fn attach(&mut self, warden: i32, scratch: Option<PathBuf>) -> io::Result<()> {
        self.scratch = scratch;
        ptrace::seize(warden)
    }

    fn follow(&mut self, warden: i32) -> io::Result<()> {
        ptrace::follow(warden, libc::PTRACE_CONT, |task, halt| {
            let served = match halt {
                Halt::Gone(_) => {
                    self.tasks.remove(&task);
                    Ok(())
                }
                Halt::Event(libc::PTRACE_EVENT_EXEC, _) => self.start(task),
                Halt::Event(libc::PTRACE_EVENT_SECCOMP, _) => self.map_code(task),
                Halt::Event(..) => Ok(()),
                Halt::Signal(libc::SIGTRAP) => self.trap(task),
                Halt::Signal(signal) => return signal,
            };
            // A task that we could not serve must not go on.
            if let Err(error) = served {
                self.objection =
                    self.objection.take().or(if let Error::Test(objection) = error { Some(objection) } else { None });
                // SAFETY: it is our tracee, and not yet reaped.
                unsafe { libc::kill(task, libc::SIGKILL) };
            }
            0
        })
    }
}

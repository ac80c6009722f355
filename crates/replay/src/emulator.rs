//! AArch64 code runs under QEMU, whose log says what it has run. A hostile program could forge that log.

use std::ops::Range;

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use crate::product::AARCH64_ROOT;
use crate::{Mark, Product, Shipped};

pub(crate) const QEMU: &str = "/usr/bin/qemu-aarch64";

/// Each piece of code is logged when it is first run; and for edges, every time.
pub(crate) fn options(log: Option<bool>) -> Vec<String> {
    let logged = log.into_iter().flat_map(|has_edges| {
        [
            "-D",
            "/proc/self/fd/4",
            "-d",
            if has_edges { "page,strace,in_asm,exec,nochain" } else { "page,strace,in_asm" },
        ]
    });
    ["qemu-aarch64", "-L", AARCH64_ROOT].into_iter().chain(logged).map(str::to_owned).collect()
}

fn hex(text: &str) -> Option<u64> {
    u64::from_str_radix(text.trim().trim_start_matches("0x"), 16).ok()
}

struct Reader<'a> {
    /// Where each file's code is, with what the loader has added to its addresses.
    loaded: Vec<(Range<u64>, &'a Shipped<'a>, u64)>,
    /// The file that was opened last.
    opened: Option<&'a Shipped<'a>>,
    /// The last instruction of each piece, and the piece that each thread ran last.
    ends: FxHashMap<u64, u64>,
    previous: FxHashMap<&'a str, u64>,
}

impl<'a> Reader<'a> {
    fn load(&mut self, file: &'a Shipped<'a>, address: u64) {
        let Some(segment) = file.elf.segments.iter().find(|it| it.is_executable) else { return };
        let bias = (address & !0xfff).wrapping_sub(segment.addresses.start & !0xfff);
        self.loaded.push((
            segment.addresses.start.wrapping_add(bias)..segment.addresses.end.wrapping_add(bias),
            file,
            bias,
        ));
    }

    /// The file, the block and the address in the file.
    fn find(&self, address: u64) -> Option<(&'a Shipped<'a>, u32, u64)> {
        let (_, file, bias) = self.loaded.iter().rfind(|it| it.0.contains(&address))?;
        Some((file, file.code.block_at(address.wrapping_sub(*bias))?, address.wrapping_sub(*bias)))
    }

    fn edge(&mut self, trace: &'a str) -> Option<Mark> {
        let (thread, address) = (trace.split(':').next()?, hex(trace.split('/').nth(1)?)?);
        let before = self.previous.insert(thread, address)?;
        let ((file, from, last), (_, to, _)) = (self.find(*self.ends.get(&before)?)?, self.find(address)?);
        let edge = file.code.edges(from).zip(file.code.successors(from)).find(|it| *it.1 == to)?.0;
        (file.code.blocks[from as usize].last() == last).then(|| file.edge_mark(edge))
    }
}

/// `program` is the file that QEMU was started with, if it is a shipped one.
pub(crate) fn reached(product: &Product, program: Option<&Shipped>, log: &str, wanted: &FixedBitSet) -> Vec<Mark> {
    let (mut reader, mut piece) =
        (Reader { loaded: Vec::new(), opened: None, ends: FxHashMap::default(), previous: FxHashMap::default() }, None);
    let (mut reached, mut seen, mut is_mapping) = (Vec::new(), FixedBitSet::with_capacity(product.marks), false);
    for line in log.lines() {
        let mut mark = None;
        if let Some(trace) = line.strip_prefix("Trace ") {
            mark = reader.edge(trace);
        } else if line.starts_with("IN:") {
            piece = None;
        } else if let Some(address) = line.strip_prefix("0x").and_then(|it| hex(it.split_once(':')?.0)) {
            reader.ends.insert(*piece.get_or_insert(address), address);
            mark = reader
                .find(address)
                .filter(|(file, block, own)| file.code.blocks[*block as usize].start == *own)
                .map(|it| it.0.first_mark + it.1);
        } else if let Some((file, address)) = program.zip(line.strip_prefix("start_code").and_then(hex)) {
            reader.load(file, address);
        } else if let Some(path) = line.split_once(" openat(").and_then(|it| it.1.split('"').nth(1)) {
            let is_named = |file: &&Shipped| {
                [Some(&file.name), file.elf.soname.as_ref()]
                    .into_iter()
                    .flatten()
                    .any(|name| path.ends_with(&format!("/app/{name}")))
            };
            reader.opened = product.files.iter().find(is_named);
        } else {
            // The call's result may follow a table of all mappings.
            is_mapping = if line.contains(" mmap(") { line.contains("PROT_EXEC") } else { is_mapping };
            if let Some((file, address)) =
                reader.opened.zip(line.rsplit_once(" = ").and_then(|it| hex(it.1))).filter(|_| is_mapping)
            {
                reader.load(file, address);
                is_mapping = false;
            }
        }
        reached.extend(mark.filter(|&it| wanted[it as usize] && !seen.put(it as usize)));
    }
    reached
}

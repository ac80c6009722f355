//! A copy of a shipped file with breakpoints in it. Every process that runs or loads the copy has them at no cost.

use std::fs::OpenOptions;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

use fixedbitset::FixedBitSet;

use crate::Shipped;

pub(crate) const BREAKPOINT: u8 = 0xcc;
const PAGE: usize = 4096;

/// Whether a block's start, and its last instruction, need a breakpoint.
pub(crate) fn traps(file: &Shipped, block: u32, wanted: &FixedBitSet) -> [bool; 2] {
    let edges = file.code.edges(block);
    [
        wanted[(file.first_mark + block) as usize],
        file.via(block).is_some()
            && wanted.contains_any_in_range(file.edge_mark(edges.start) as usize..file.edge_mark(edges.end) as usize),
    ]
}

/// Brings the bytes of a copy, and the copy, up to date for these blocks.
pub(crate) fn update(
    file: &Shipped,
    (bytes, path): (&mut [u8], &Path),
    blocks: impl Iterator<Item = u32>,
    wanted: &FixedBitSet,
) -> io::Result<()> {
    let mut pages = Vec::new();
    for index in blocks {
        let (block, [at_start, at_end]) = (&file.code.blocks[index as usize], traps(file, index, wanted));
        let last = file.via(index).map(|_| (block.last(), at_end || (at_start && block.last() == block.start)));
        for (address, is_armed) in [(block.start, at_start)].into_iter().chain(last) {
            let Some(offset) = file.elf.offset_of(address).map(|it| it as usize) else { continue };
            let byte = if is_armed { BREAKPOINT } else { file.elf.bytes[offset] };
            pages.extend((std::mem::replace(&mut bytes[offset], byte) != byte).then_some(offset / PAGE));
        }
    }
    pages.sort_unstable();
    pages.dedup();
    let copy = (!pages.is_empty()).then(|| OpenOptions::new().write(true).open(path)).transpose()?;
    let write = |run: &[usize]| {
        copy.iter().try_for_each(|it| {
            it.write_all_at(&bytes[run[0] * PAGE..bytes.len().min((run[0] + run.len()) * PAGE)], (run[0] * PAGE) as u64)
        })
    };
    pages.chunk_by(|one, other| one + 1 == *other).try_for_each(write)
}

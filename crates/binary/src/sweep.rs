//! Decodes every byte of every section of code, one instruction after the other.

use std::ops::Range;

use fixedbitset::FixedBitSet;

use crate::unwind::Unwind;
use crate::{Elf, Machine, aarch64, x86};

/// The most entries of a jump table.
const LONGEST_TABLE: u64 = 4096;

/// How a tracer can tell where an x86 instruction is about to go. Registers have the numbers of their encoding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Via {
    Unknown,
    /// The low bits of the opcode.
    Condition(u8),
    Register(u8),
    /// A table of 8-byte addresses, and the register with the index.
    Table(u32, u8),
}

/// A target is `base` plus an entry shifted left.
#[derive(Clone, Copy)]
pub(crate) struct Table {
    pub address: u64,
    pub width: u8,
    pub is_signed: bool,
    pub shift: u8,
    pub base: u64,
    /// What the check before the jump says.
    pub entries: Option<u64>,
}

#[derive(Clone)]
pub(crate) enum Flow {
    Onward,
    /// It only computes an address or moves it, as the stubs for imported functions do.
    Glue,
    Padding,
    Invalid,
    Branch(u64, Via),
    Jump(u64),
    Call(Option<u64>),
    /// Through a pointer that is not from a table, as a call at the end of a function is.
    Leave,
    Return,
    /// With each table that it may go through, the likeliest first.
    Indirect(Box<[Table]>, Via),
}

/// A decoder remembers what it has seen of the registers.
pub(crate) trait Decoder {
    /// The length of the instruction at an address, and what it does. It notes the addresses that it mentions.
    fn next(&mut self, address: u64, mentioned: &mut Vec<u64>) -> (u8, Flow);

    fn start_function(&mut self);
}

pub(crate) struct Sweep {
    /// The sections, without those of stubs. The sets have a bit for each of their bytes.
    pub regions: Vec<(Range<u64>, usize)>,
    pub starts: FixedBitSet,
    pub padding: FixedBitSet,
    /// Each instruction that ends a block, with its length.
    pub transfers: Vec<(u64, u8, Flow)>,
    /// Sorted.
    pub mentioned: Vec<u64>,
    pub undecoded: u64,
}

impl Sweep {
    pub fn new(elf: &Elf, unwind: &Unwind) -> Self {
        let size = elf.code.iter().map(|it| (it.end - it.start) as usize).sum();
        let [starts, padding] = [(); 2].map(|()| FixedBitSet::with_capacity(size));
        let (mut sweep, mut first) = (
            Self { regions: Vec::new(), starts, padding, transfers: Vec::new(), mentioned: Vec::new(), undecoded: 0 },
            0,
        );
        for region in &elf.code {
            match elf.machine {
                Machine::X86_64 => sweep.add(x86::X86::new(elf.slice(region), region.start), region, first, unwind),
                Machine::Aarch64 => {
                    sweep.add(aarch64::Aarch64::new(elf.slice(region), region.start), region, first, unwind)
                }
            }
            first += (region.end - region.start) as usize;
        }
        sweep.mentioned.sort_unstable();
        sweep.mentioned.dedup();
        sweep
    }

    fn add(&mut self, mut decoder: impl Decoder, region: &Range<u64>, first: usize, unwind: &Unwind) {
        let (mut address, mut is_stubs, earlier) = (region.start, true, self.transfers.len());
        let mut functions = unwind.functions.iter().map(|it| it.start).filter(|it| region.contains(it)).peekable();
        while address < region.end {
            while functions.next_if(|&it| it <= address).is_some() {
                decoder.start_function();
            }
            let ((length, mut flow), bit) =
                (decoder.next(address, &mut self.mentioned), first + (address - region.start) as usize);
            let limit = functions.peek().map_or(region.end, |&it| it);
            if address + u64::from(length) > limit && !matches!(flow, Flow::Padding) {
                flow = Flow::Invalid;
            }
            let length = u64::from(length).min(limit - address) as u8;
            is_stubs &= matches!(flow, Flow::Glue | Flow::Padding | Flow::Jump(_) | Flow::Leave);
            self.starts.insert(bit);
            self.undecoded += if matches!(flow, Flow::Invalid) { length.into() } else { 0 };
            self.padding.set(bit, matches!(flow, Flow::Padding | Flow::Invalid));
            if !matches!(flow, Flow::Onward | Flow::Glue | Flow::Padding) {
                self.transfers.push((address, length, flow));
            }
            address += u64::from(length);
        }
        if is_stubs { self.transfers.truncate(earlier) } else { self.regions.push((region.clone(), first)) }
    }

    pub fn bit(&self, address: u64) -> Option<usize> {
        let (region, first) = self.regions.get(self.regions.partition_point(|it| it.0.end <= address))?;
        region.contains(&address).then(|| first + (address - region.start) as usize)
    }

    pub fn is_start(&self, address: u64) -> bool {
        self.bit(address).is_some_and(|bit| self.starts[bit])
    }

    /// That of the instruction that an address is in. A breakpoint anywhere else would damage it.
    pub fn enclosing(&self, address: u64) -> Option<u64> {
        let bit = self.bit(address)?;
        (0..=bit.min(15)).find(|back| self.starts[bit - back]).map(|back| address - back as u64)
    }

    /// Empty if the table is none. Without a check it ends at the first entry that leaves `function`.
    pub fn targets(&self, elf: &Elf, table: &Table, function: Option<&Range<u64>>) -> Vec<u64> {
        let next_object = self.mentioned.get(self.mentioned.partition_point(|&it| it <= table.address));
        let room = next_object.map_or(LONGEST_TABLE, |it| (it - table.address) / u64::from(table.width));
        let target = |entry: &[u8]| {
            let (word, spare) =
                (entry.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)), 64 - 8 * u32::from(table.width));
            table.base.wrapping_add(
                if table.is_signed { ((word << spare) as i64 >> spare) as u64 } else { word } << table.shift,
            )
        };
        let (entries, is_inside) = (elf.at(table.address).chunks_exact(table.width.into()).map(target), |it: &u64| {
            function.is_none_or(|own| own.contains(it))
        });
        let mut targets = Vec::from_iter(
            entries
                .take(table.entries.unwrap_or(room).min(room).min(LONGEST_TABLE) as usize)
                .take_while(|&it| self.is_start(it)),
        );
        // A cold case may lie elsewhere, but not all of them.
        let kept = if table.entries.is_some() {
            if targets.iter().any(is_inside) { targets.len() } else { 0 }
        } else {
            targets.iter().rposition(is_inside).map_or(0, |last| last + 1)
        };
        targets.truncate(kept);
        targets
    }
}

//! A file's basic blocks, and the edges between them.

use std::ops::Range;

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashSet;

use crate::sweep::{Flow, Sweep};
use crate::unwind::Unwind;
use crate::{Elf, Error, Via};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// It has one way on, or none. A call counts as coming back.
    Plain,
    /// A conditional branch, or a jump through a table.
    Fork(Via),
    /// A jump through a register that may lead anywhere.
    Unresolved,
}

#[derive(Clone, Debug)]
pub struct Block {
    pub start: u64,
    pub size: u32,
    /// That of its last instruction, if that transfers control.
    pub last_size: u8,
    pub exit: Exit,
    pub starts_function: bool,
    /// Control may come to it from anywhere: a function's start, a landing pad, or a place whose address is taken.
    pub is_open: bool,
    /// The index of the first block of its function.
    pub function: u32,
    first_successor: u32,
}

pub struct Code {
    /// In the order of their addresses.
    pub blocks: Vec<Block>,
    /// A branch has the one that it jumps to first.
    successors: Vec<u32>,
    pub bytes: u64,
    /// The bytes that may be run and that are neither instructions nor in a section of data.
    pub undecoded: u64,
    pub tables: usize,
    pub unresolved_jumps: usize,
}

impl Block {
    pub fn last(&self) -> u64 {
        self.range().end - u64::from(self.last_size)
    }

    pub fn range(&self) -> Range<u64> {
        self.start..self.start + u64::from(self.size)
    }
}

struct Leaders<'a> {
    sweep: &'a Sweep,
    all: FixedBitSet,
    functions: FixedBitSet,
    open: FixedBitSet,
}

impl Leaders<'_> {
    fn add(&mut self, address: u64) -> Option<usize> {
        self.sweep.bit(self.sweep.enclosing(address)?).inspect(|&bit| self.all.insert(bit))
    }

    fn add_function(&mut self, address: u64) {
        self.add(address).into_iter().for_each(|bit| self.functions.insert(bit));
    }

    /// The first address from here that starts a block, or is no padding.
    fn past_padding(&self, address: u64) -> Option<u64> {
        let (first, (region, _)) =
            (self.sweep.bit(address)?, self.sweep.regions.iter().find(|it| it.0.contains(&address))?);
        let is_real = |bit: usize| self.all[bit] || (self.sweep.starts[bit] && !self.sweep.padding[bit]);
        (address..region.end).zip(first..).take(1 << 16).find(|it| is_real(it.1)).map(|it| it.0)
    }
}

impl Code {
    pub fn of(elf: &Elf) -> Result<Self, Error> {
        let unwind = Unwind::of(elf);
        let sweep = Sweep::new(elf, &unwind);
        let [all, functions, open] = [(); 3].map(|()| FixedBitSet::with_capacity(sweep.starts.len()));
        let (mut leaders, mut tables) = (Leaders { sweep: &sweep, all, functions, open }, Vec::new());
        let is_hidden = |address: &u64| elf.is_executable(*address) && !elf.code.iter().any(|it| it.contains(address));
        let named = || {
            elf.entries.iter().copied().chain(unwind.functions.iter().filter(|it| !it.is_empty()).map(|it| it.start))
        };
        let mut hidden = named().find(is_hidden);
        named().for_each(|address| leaders.add_function(address));
        for (address, _, flow) in &sweep.transfers {
            match flow {
                Flow::Call(Some(target)) if sweep.is_start(*target) => leaders.add_function(*target),
                // Tables of data in the code decode to anything, and no unwind entry covers them.
                Flow::Call(Some(target)) | Flow::Jump(target)
                    if is_hidden(target) && unwind.function_at(*address).is_some() =>
                {
                    hidden = Some(*target)
                }
                Flow::Branch(target, _) | Flow::Jump(target) => _ = leaders.add(*target),
                Flow::Indirect(candidates, _) => {
                    let mut found =
                        candidates.iter().map(|table| sweep.targets(elf, table, unwind.function_at(*address)));
                    tables.push(found.find(|it| !it.is_empty()).unwrap_or_default());
                    tables.last().into_iter().flatten().for_each(|&target| _ = leaders.add(target));
                }
                _ => {}
            }
        }
        if let Some(address) = hidden {
            return Err(Error::FalseSections(format!("there is code at {address:#x}, outside the sections of code")));
        }
        for &address in
            unwind.landing_pads.iter().chain(&elf.pointed_to).chain(&sweep.mentioned).filter(|&&it| sweep.is_start(it))
        {
            if unwind.function_at(address).is_none() {
                leaders.add_function(address)
            } else {
                leaders.add(address).into_iter().for_each(|bit| leaders.open.insert(bit))
            }
        }
        for after in
            sweep.transfers.iter().map(|it| it.0 + u64::from(it.1)).chain(sweep.regions.iter().map(|it| it.0.start))
        {
            leaders.past_padding(after).into_iter().for_each(|address| _ = leaders.add(address));
        }
        let (bytes, found) = (
            sweep.regions.iter().map(|it| it.0.end - it.0.start).sum(),
            tables.iter().filter(|it| !it.is_empty()).count(),
        );
        let mut code = Self {
            blocks: blocks(&leaders),
            successors: Vec::new(),
            bytes,
            undecoded: sweep.undecoded + elf.sectionless,
            tables: found,
            unresolved_jumps: tables.len() - found,
        };
        code.link(&sweep, tables);
        Ok(code)
    }

    fn link(&mut self, sweep: &Sweep, tables: Vec<Vec<u64>>) {
        let starts = Vec::from_iter(self.blocks.iter().map(|it| it.start));
        let (mut transfers, mut tables) = (sweep.transfers.iter().peekable(), tables.into_iter());
        for (index, block) in (0..).zip(&mut self.blocks) {
            let at = |address| Some(starts.binary_search(&sweep.enclosing(address)?).ok()? as u32);
            let next = Some(index + 1).filter(|&it| starts.get(it as usize) == Some(&block.range().end));
            let (end, mut first) = (block.range().end, None);
            while let Some(transfer) = transfers.next_if(|it| it.0 < end) {
                let targets = if matches!(transfer.2, Flow::Indirect(..)) {
                    tables.next().unwrap_or_default()
                } else {
                    Vec::new()
                };
                first = first.or((transfer.0 >= block.start).then_some((transfer, targets)));
            }
            block.first_successor = self.successors.len() as u32;
            let Some(((address, length, flow), mut targets)) = first else {
                self.successors.extend(next);
                continue;
            };
            (block.size, block.last_size) = ((address - block.start) as u32 + u32::from(*length), *length);
            match *flow {
                Flow::Branch(target, via) => {
                    self.successors.extend(at(target).into_iter().chain(next.filter(|&it| Some(it) != at(target))));
                    block.exit = if self.successors.len() as u32 - block.first_successor == 2 {
                        Exit::Fork(via)
                    } else {
                        Exit::Plain
                    };
                }
                Flow::Jump(target) => self.successors.extend(at(target)),
                Flow::Call(_) => self.successors.extend(next),
                Flow::Indirect(_, via) => {
                    targets.sort_unstable();
                    targets.dedup();
                    block.exit = if targets.is_empty() { Exit::Unresolved } else { Exit::Fork(via) };
                    self.successors.extend(targets.into_iter().filter_map(at));
                }
                _ => {}
            }
        }
    }

    /// Where a block's edges are among those of all blocks.
    pub fn edges(&self, block: u32) -> Range<usize> {
        self.blocks[block as usize].first_successor as usize
            ..self.blocks.get(block as usize + 1).map_or(self.successors.len(), |it| it.first_successor as usize)
    }

    pub fn source_of(&self, edge: u32) -> u32 {
        self.blocks.partition_point(|it| it.first_successor <= edge) as u32 - 1
    }

    pub fn edge_count(&self) -> usize {
        self.successors.len()
    }

    pub fn successors(&self, block: u32) -> &[u32] {
        &self.successors[self.edges(block)]
    }

    pub fn block_at(&self, address: u64) -> Option<u32> {
        let index = self.blocks.partition_point(|it| it.start <= address).checked_sub(1)?;
        self.blocks[index].range().contains(&address).then_some(index as u32)
    }

    /// How many longer blocks have the very bytes of an earlier one, as copies that pad a figure would.
    pub fn repeated_blocks(&self, elf: &Elf) -> usize {
        const SHORTEST: u32 = 24;
        let mut seen = FxHashSet::default();
        self.blocks.iter().filter(|it| it.size >= SHORTEST && !seen.insert(elf.slice(&it.range()))).count()
    }
}

/// Each reaches up to the next.
fn blocks(leaders: &Leaders) -> Vec<Block> {
    let (mut blocks, mut function) = (Vec::<Block>::new(), 0);
    let mut bits = leaders.all.ones().peekable();
    for (region, first) in &leaders.sweep.regions {
        let end = first + (region.end - region.start) as usize;
        while let Some(bit) = bits.next_if(|&it| it < end) {
            let (starts_function, size) =
                (leaders.functions[bit], (bits.peek().map_or(end, |&it| it.min(end)) - bit) as u32);
            function = if starts_function { blocks.len() as u32 } else { function };
            let (start, is_open) = (region.start + (bit - first) as u64, starts_function || leaders.open[bit]);
            blocks.push(Block {
                start,
                size,
                last_size: 0,
                exit: Exit::Plain,
                starts_function,
                is_open,
                function,
                first_successor: 0,
            });
        }
    }
    blocks
}

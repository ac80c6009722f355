//! LLVM's raw profile, version 10, as `InstrProfData.inc` lays it out for a 64-bit little-endian machine.

use std::collections::BTreeMap;
use std::ops::Range;

use md5::{Digest, Md5};
use vouchsafe_ir::{FunctionId, Program};

use super::Counters;
use crate::{Error, symbols};

const MAGIC: u64 = u64::from_be_bytes(*b"\xfflprofr\x81");
const VERSION: u32 = 10;
const HEADER_BYTES: usize = 16 * 8;
const FUNCTION_BYTES: usize = 64;

/// What is not zero in a process's counters and MC/DC bitmap, by index.
#[derive(Default)]
pub struct Counts {
    counters: Vec<(usize, u64)>,
    bitmap: Vec<(usize, u8)>,
}

impl Counts {
    pub fn set_counters(&mut self, bytes: &[u8]) {
        self.counters = indexed(bytes).collect();
    }

    pub fn set_bitmap(&mut self, bytes: &[u8]) {
        self.bitmap = indexed(bytes).map(|(index, bits)| (index, bits as u8)).collect();
    }
}

/// The profile that every test starts from. It is all zeros unless the source has constructors.
pub struct Profile {
    raw: Vec<u8>,
    counters: Range<usize>,
    bitmap: Range<usize>,
    /// By the index of each function's first counter: the function, and how many counters it has.
    functions: BTreeMap<usize, (FunctionId, usize)>,
}

fn word(bytes: &[u8], offset: usize) -> Option<u64> {
    Some(u64::from_le_bytes(*bytes.get(offset..)?.first_chunk()?))
}

/// Pairs of words: an index and its value.
fn indexed(bytes: &[u8]) -> impl Iterator<Item = (usize, u64)> {
    bytes.chunks_exact(16).filter_map(|pair| Some((word(pair, 0)? as usize, word(pair, 8)?)))
}

fn name_hash(name: &str) -> u64 {
    word(&Md5::digest(name), 0).expect("a digest has 16 bytes")
}

impl Profile {
    /// `main_file` is the name of the file that was compiled, which is part of the name of a static function.
    pub fn parse(raw: Vec<u8>, program: &Program, main_file: &str) -> Result<Self, Error> {
        let mut by_hash = BTreeMap::new();
        for (id, function) in program.functions.iter().filter(|(_, function)| function.body.is_some()) {
            let name = &function.name;
            for symbol in [name.clone(), format!("{main_file}:{name}"), symbols::private_name(name)] {
                by_hash.insert(name_hash(&symbol), id);
            }
        }
        Self::read(raw, &by_hash).ok_or_else(|| Error::Tool {
            tool: vouchsafe_c_front::CLANG.to_owned(),
            complaint: "made a program whose coverage profile cannot be read".to_owned(),
        })
    }

    fn read(raw: Vec<u8>, by_hash: &BTreeMap<u64, FunctionId>) -> Option<Self> {
        if word(&raw, 0)? != MAGIC || word(&raw, 8)? as u32 != VERSION || raw.len() < HEADER_BYTES {
            return None;
        }
        let field = |index: usize| word(&raw, 8 * index).unwrap_or_default() as usize;
        let [binary_ids, function_count, padding_before, counter_count, padding_after, bitmap_bytes] =
            [2, 3, 4, 5, 6, 7].map(field);
        let counters_delta = field(10);
        let records = HEADER_BYTES + binary_ids;
        let counters = records + function_count * FUNCTION_BYTES + padding_before;
        let bitmap = counters + 8 * counter_count + padding_after;
        raw.get(bitmap..bitmap + bitmap_bytes)?;

        let mut functions = BTreeMap::new();
        for offset in (0..function_count).map(|index| index * FUNCTION_BYTES) {
            let record = &raw[records + offset..];
            if let Some(&id) = by_hash.get(&word(record, 0)?) {
                // The record points to its counters from its own address.
                let first = (word(record, 16)? as usize).wrapping_add(offset).wrapping_sub(counters_delta) / 8;
                let count = word(record, 48)? as u32 as usize;
                (first + count <= counter_count).then(|| functions.insert(first, (id, count)))?;
            }
        }
        Some(Self {
            raw,
            counters: counters..counters + 8 * counter_count,
            bitmap: bitmap..bitmap + bitmap_bytes,
            functions,
        })
    }

    /// The indices of each function's counters.
    pub fn places(&self) -> BTreeMap<FunctionId, Range<usize>> {
        self.functions.iter().map(|(&first, &(id, count))| (id, first..first + count)).collect()
    }

    /// What a test counted beyond the start that all share.
    pub fn by_function(&self, counts: &Counts) -> Counters {
        let mut counters = Counters::new();
        for &(index, count) in &counts.counters {
            let own = count.wrapping_sub(word(&self.raw[self.counters.clone()], 8 * index).unwrap_or_default());
            if let Some((&first, &(id, length))) = self.functions.range(..=index).next_back()
                && index < first + length
                && own != 0
            {
                counters.entry(id).or_insert_with(|| vec![0; length])[index - first] = own;
            }
        }
        counters
    }

    /// The raw profile that the runner and these tests would leave between them.
    pub fn after<'a>(&self, tests: impl Iterator<Item = &'a Counts>) -> Vec<u8> {
        let mut raw = self.raw.clone();
        for counts in tests {
            let (counters, _) = raw[self.counters.clone()].as_chunks_mut();
            for &(index, count) in &counts.counters {
                if let Some(sum) = counters.get_mut(index) {
                    *sum = u64::from_le_bytes(*sum).wrapping_add(count).to_le_bytes();
                }
            }
            for &(index, bits) in &counts.bitmap {
                if let Some(byte) = raw[self.bitmap.clone()].get_mut(index) {
                    *byte |= bits;
                }
            }
        }
        raw
    }
}

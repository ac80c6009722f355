//! Decodes the coverage mapping that clang leaves in a module: what llvm-cov knows of the source.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;
use vouchsafe_ir::CounterSum;

use crate::llvm::Module;

pub struct Mapping<'m> {
    pub files: Vec<PathBuf>,
    /// By the hash of the function's profile name.
    records: FxHashMap<u64, &'m [u8]>,
}

/// Lines and columns count from 1, and the end is exclusive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    /// An index into [`Mapping::files`].
    pub file: usize,
    pub start: (u32, u32),
    pub end: (u32, u32),
}

/// A condition, a label of a `switch`, or the default that it does not spell.
#[derive(Debug)]
pub struct Region {
    pub span: Span,
    /// The macro uses and `#include`s that it stands in, the outermost first.
    pub expansions: Vec<Span>,
    /// The times that it was false, and true.
    pub counts: [CounterSum; 2],
}

const EXPANSION_FLAG: u64 = 4;
const BRANCH_HEADER: u64 = 4 << 3;

impl<'m> Mapping<'m> {
    pub fn read(module: &'m Module) -> Option<Self> {
        let mut mapping = Self { files: Vec::new(), records: FxHashMap::default() };
        for global in module.globals() {
            if global.name().starts_with("__covrec_") {
                let record = global.initializer()?;
                mapping.records.insert(record.part(0)?.number()? as u64, record.part(4)?.string()?);
            } else if global.name() == "__llvm_coverage_mapping" {
                mapping.files = file_names(Reader(global.initializer()?.part(1)?.string()?))?;
            }
        }
        Some(mapping)
    }

    /// `None` if the record is malformed.
    pub fn regions(&self, profile_name: &[u8]) -> Option<Vec<Region>> {
        let hash = u64::from_le_bytes(*md5::compute(profile_name).first_chunk()?);
        self.records.get(&hash).map_or(Some(Vec::new()), |record| branch_regions(Reader(record)))
    }
}

struct Reader<'m>(&'m [u8]);

impl Reader<'_> {
    /// An unsigned LEB128 number.
    fn number(&mut self) -> Option<u64> {
        let encoded = self.0.split_off(..=self.0.iter().position(|byte| byte & 0x80 == 0)?)?;
        Some(encoded.iter().rev().fold(0, |number, byte| number << 7 | u64::from(byte & 0x7f)))
    }

    fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        (0..self.number()?).map(|_| item(self)).collect()
    }
}

fn file_names(mut reader: Reader<'_>) -> Option<Vec<PathBuf>> {
    let (count, _size, _compressed_size) = (reader.number()?, reader.number()?, reader.number()?);
    let mut files: Vec<PathBuf> = Vec::new();
    for _ in 0..count {
        let length = reader.number()? as usize;
        let name = Path::new(OsStr::from_bytes(reader.0.split_off(..length)?));
        // The first is the directory that the others are relative to.
        files.push(files.first().map_or(name.to_owned(), |directory| directory.join(name)));
    }
    Some(files)
}

fn branch_regions(mut reader: Reader<'_>) -> Option<Vec<Region>> {
    // Each use of a macro is a view of the file that defines it.
    let views = reader.list(Reader::number)?;
    let expressions = reader.list(|reader| Some([reader.number()?, reader.number()?]))?;
    let mut sums = Sums { expressions, known: FxHashMap::default() };
    let mut expanded_from = FxHashMap::default();
    let mut branches = Vec::new();
    for (view, &file) in views.iter().enumerate() {
        let mut line = 0;
        for _ in 0..reader.number()? {
            let header = reader.number()?;
            let sides = if header == BRANCH_HEADER { Some((reader.number()?, reader.number()?)) } else { None };
            line += reader.number()? as u32;
            let start = (line, reader.number()? as u32);
            let span =
                Span { file: file as usize, start, end: (line + reader.number()? as u32, reader.number()? as u32) };
            if let Some((when_true, when_false)) = sides {
                branches.push((view, span, [sums.of(when_false)?, sums.of(when_true)?]));
            } else if header & 7 == EXPANSION_FLAG {
                expanded_from.insert((header >> 3) as usize, (view, span));
            }
        }
    }
    let expansions = |view: usize| {
        let uses = std::iter::successors(expanded_from.get(&view), |(outer, _)| expanded_from.get(outer));
        let mut uses: Vec<Span> = uses.take(views.len()).map(|&(_, span)| span).collect();
        uses.reverse();
        uses
    };
    Some(
        branches
            .into_iter()
            .map(|(view, span, counts)| Region { span, expansions: expansions(view), counts })
            .collect(),
    )
}

/// Flattens the record's trees of additions and subtractions.
struct Sums {
    expressions: Vec<[u64; 2]>,
    known: FxHashMap<u64, CounterSum>,
}

impl Sums {
    fn of(&mut self, encoded: u64) -> Option<CounterSum> {
        let index = encoded >> 2;
        let sign = match encoded & 3 {
            0 => return Some(Vec::new()),
            1 => return Some(vec![(index as u32, 1)]),
            2 => -1,
            _ => 1,
        };
        if let Some(sum) = self.known.get(&encoded) {
            return Some(sum.clone());
        }
        let [left, right] = *self.expressions.get(index as usize)?;
        let mut factors: BTreeMap<u32, i32> = self.of(left)?.into_iter().collect();
        for (counter, factor) in self.of(right)? {
            *factors.entry(counter).or_default() += sign * factor;
        }
        let sum: CounterSum = factors.into_iter().filter(|&(_, factor)| factor != 0).collect();
        self.known.insert(encoded, sum.clone());
        Some(sum)
    }
}

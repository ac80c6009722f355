//! The source behind an address, from a build with debug information or from its separate debug file.

use std::borrow::Cow;
use std::collections::BTreeMap;

use gimli::{DwarfSections, EndianSlice, LittleEndian};
use object::{Object, ObjectSection, ObjectSymbol};

use crate::{Elf, Error};

pub struct Place<'a> {
    pub function: Option<&'a str>,
    pub line: Option<(&'a str, u32)>,
}

pub struct Lines {
    files: Vec<String>,
    /// The addresses of each row of the line table, with its file and line. In order.
    rows: Vec<(u64, u64, u32, u32)>,
    functions: Vec<(u64, u64, String)>,
}

impl Lines {
    /// It is an error if `debug` is of another build than `elf`.
    pub fn read(debug: &[u8], elf: &Elf) -> Result<Self, Error> {
        let (file, built) = (object::File::parse(debug)?, object::File::parse(elf.bytes)?);
        let text = |file: &object::File| file.section_by_name(".text").map(|it| (it.address(), it.size()));
        if file.build_id()? != built.build_id()? || text(&file) != text(&built) {
            return Err(Error::NoLines("it is of another build"));
        }
        let sections = DwarfSections::load(|id| {
            file.section_by_name(id.name()).map_or(Ok(Cow::Borrowed(&[][..])), |it| it.uncompressed_data())
        })?;
        let context = addr2line::Context::from_dwarf(sections.borrow(|it| EndianSlice::new(it, LittleEndian)))?;
        let (mut numbers, mut rows) = (BTreeMap::new(), Vec::new());
        for (address, size, place) in context.find_location_range(1, u64::MAX)? {
            let (Some(file), Some(line), next) = (place.file, place.line, numbers.len() as u32) else { continue };
            rows.push((address, address.saturating_add(size), *numbers.entry(file).or_insert(next), line));
        }
        let mut files = Vec::from_iter(numbers.keys().map(|it| it.to_string()));
        files.sort_by_key(|it| numbers[it.as_str()]);
        let symbols = file.symbols().filter(|it| it.kind() == object::SymbolKind::Text && it.size() > 0);
        let mut functions = Vec::from_iter(symbols.filter_map(|it| {
            Some((
                it.address(),
                it.address().saturating_add(it.size()),
                addr2line::demangle_auto(it.name().ok()?.into(), None).into_owned(),
            ))
        }));
        rows.sort_unstable();
        functions.sort_unstable();
        if rows.is_empty() {
            Err(Error::NoLines("it has no line table; build it with -g"))
        } else {
            Ok(Self { files, rows, functions })
        }
    }

    /// The first address of each line.
    pub(crate) fn statements(&self) -> impl Iterator<Item = u64> {
        BTreeMap::from_iter(self.rows.iter().rev().map(|it| ((it.2, it.3), it.0))).into_values()
    }

    pub fn place(&self, address: u64) -> Place<'_> {
        let row = self.rows[..self.rows.partition_point(|it| it.0 <= address)].last().filter(|it| address < it.1);
        let function =
            self.functions[..self.functions.partition_point(|it| it.0 <= address)].last().filter(|it| address < it.1);
        Place {
            function: function.map(|it| it.2.as_str()),
            line: row.map(|it| (self.files[it.2 as usize].as_str(), it.3)),
        }
    }
}

impl std::fmt::Display for Place<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let line = self.line.map(|(file, line)| format!("{file}:{line}"));
        f.write_str(&Vec::from_iter(line.as_deref().into_iter().chain(self.function)).join(" "))
    }
}

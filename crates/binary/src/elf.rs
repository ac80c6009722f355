//! What the loader makes of a file. Section headers count only as far as they agree with that.

use std::ops::Range;

use object::LittleEndian as LE;
use object::elf::{self, FileHeader64};
use object::read::elf::{Dyn, FileHeader, ProgramHeader, SectionHeader, Sym};
use serde::{Deserialize, Serialize};

use crate::Error;

/// No program is loaded above this, and sums of addresses below it cannot overflow.
const HIGHEST: u64 = 1 << 47;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Machine {
    X86_64,
    Aarch64,
}

#[derive(Clone, Debug)]
pub struct Segment {
    /// Of the part that the file holds.
    pub addresses: Range<u64>,
    pub offset: u64,
    pub is_executable: bool,
}

pub struct Elf<'a> {
    pub bytes: &'a [u8],
    pub machine: Machine,
    pub segments: Vec<Segment>,
    /// In order.
    pub(crate) code: Vec<Range<u64>>,
    /// The bytes that may be run and are in sections of data, and those of them that are in no section and are not 0.
    pub executable_data: u64,
    pub(crate) sectionless: u64,
    /// The entry point, exported functions, and all that relocations and the lists of constructors point to.
    pub(crate) entries: Vec<u64>,
    pub(crate) pointed_to: Vec<u64>,
    pub(crate) unwind_table: Option<Range<u64>>,
    pub exports: Vec<String>,
    pub soname: Option<String>,
    pub needed: Vec<String>,
    pub search_paths: Vec<String>,
    pub interpreter: Option<String>,
}

fn malformed<T>(reason: &str) -> Result<T, Error> {
    Err(Error::Malformed(reason.to_owned()))
}

fn span(start: u64, size: u64) -> Result<Range<u64>, Error> {
    start
        .checked_add(size)
        .filter(|&end| end < HIGHEST)
        .map_or_else(|| malformed("an address is out of range"), |end| Ok(start..end))
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.split(|&it| it == 0).next().unwrap_or_default()).into_owned()
}

impl<'a> Elf<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Error> {
        let header = FileHeader64::<LE>::parse(bytes)?;
        let machine = match (header.e_machine(header.endian()?), header.e_type(LE)) {
            (elf::EM_X86_64, elf::ET_EXEC | elf::ET_DYN) => Machine::X86_64,
            (elf::EM_AARCH64, elf::ET_EXEC | elf::ET_DYN) => Machine::Aarch64,
            _ => return malformed("it is no program or shared library for x86-64 or AArch64"),
        };
        let (
            segments,
            code,
            executable_data,
            sectionless,
            pointed_to,
            unwind_table,
            exports,
            soname,
            needed,
            search_paths,
            interpreter,
        ) = Default::default();
        let entries = Vec::from_iter(Some(header.e_entry(LE)).filter(|&it| it != 0));
        let mut file = Self {
            bytes,
            machine,
            segments,
            code,
            executable_data,
            sectionless,
            entries,
            pointed_to,
            unwind_table,
            exports,
            soname,
            needed,
            search_paths,
            interpreter,
        };
        let programs = header.program_headers(LE, bytes)?;
        programs.iter().try_for_each(|it| file.add_segment(it))?;
        programs.iter().try_for_each(|it| it.dynamic(LE, bytes)?.map_or(Ok(()), |it| file.add_dynamic(it)))?;
        file.add_sections(header).map(|()| file)
    }

    /// From an address to the end of its segment.
    pub fn at(&self, address: u64) -> &'a [u8] {
        let segment = self.segments.iter().find(|it| it.addresses.contains(&address));
        segment.map_or(&[], |it| {
            &self.bytes[(it.offset + address - it.addresses.start) as usize
                ..(it.offset + it.addresses.end - it.addresses.start) as usize]
        })
    }

    pub fn offset_of(&self, address: u64) -> Option<u64> {
        self.segments
            .iter()
            .find(|it| it.addresses.contains(&address))
            .map(|it| it.offset + address - it.addresses.start)
    }

    pub fn slice(&self, range: &Range<u64>) -> &'a [u8] {
        let rest = self.at(range.start);
        &rest[..rest.len().min(range.end.saturating_sub(range.start) as usize)]
    }

    pub(crate) fn is_executable(&self, address: u64) -> bool {
        self.segments.iter().any(|it| it.is_executable && it.addresses.contains(&address))
    }

    fn add_segment(&mut self, header: &elf::ProgramHeader64<LE>) -> Result<(), Error> {
        let (kind, flags) = (header.p_type(LE), header.p_flags(LE));
        let (is_executable, is_writable) = (flags.contains(elf::PF_X), flags.contains(elf::PF_W));
        if is_executable && is_writable && [elf::PT_LOAD, elf::PT_GNU_STACK].contains(&kind) {
            return Err(Error::WritableCode(
                "a segment or the stack can be both written and run, as in a packed program",
            ));
        }
        self.interpreter = header.interpreter(LE, self.bytes)?.map(text).or(self.interpreter.take());
        if kind == elf::PT_LOAD {
            let addresses = span(header.p_vaddr(LE), header.p_filesz(LE))?;
            if header.data(LE, self.bytes).is_err()
                || self.segments.last().is_some_and(|it| it.addresses.end > addresses.start)
                || self.segments.len() > 64
            {
                return malformed("its segments overlap, or lie outside the file");
            }
            self.segments.push(Segment { addresses, offset: header.p_offset(LE), is_executable });
        }
        Ok(())
    }

    fn add_dynamic(&mut self, tags: &[elf::Dyn64<LE>]) -> Result<(), Error> {
        let tags = || tags.iter().map(|it| (it.d_tag(LE), it.d_val(LE))).take_while(|it| it.0 != elf::DT_NULL);
        let value = |tag| tags().find(|it| it.0 == tag).map(|it| it.1);
        if value(elf::DT_TEXTREL).is_some() || value(elf::DT_FLAGS).is_some_and(|it| it & 4 != 0) {
            return Err(Error::WritableCode("it has relocations in its code"));
        }
        let strings = self.at(value(elf::DT_STRTAB).unwrap_or(HIGHEST));
        let named = |kinds: &[_]| {
            Vec::from_iter(
                tags()
                    .filter(|it| kinds.contains(&it.0))
                    .take(1000)
                    .map(|it| text(strings.get(it.1 as usize..).unwrap_or_default())),
            )
        };
        (self.soname, self.needed) = (
            named(&[elf::DT_SONAME]).pop(),
            named(&[elf::DT_NEEDED, elf::DT_AUDIT, elf::DT_DEPAUDIT, elf::DT_FILTER, elf::DT_AUXILIARY]),
        );
        self.search_paths =
            named(&[elf::DT_RPATH, elf::DT_RUNPATH]).iter().flat_map(|it| it.split(':')).map(str::to_owned).collect();
        self.entries.extend([elf::DT_INIT, elf::DT_FINI].into_iter().filter_map(value));
        let words = |start, size| {
            Ok::<_, Error>(self.slice(&span(value(start).unwrap_or(0), value(size).unwrap_or(0))?).as_chunks().0)
        };
        let arrays =
            [words(elf::DT_INIT_ARRAY, elf::DT_INIT_ARRAYSZ)?, words(elf::DT_FINI_ARRAY, elf::DT_FINI_ARRAYSZ)?]
                .concat();
        // Without a symbol, the addend is the address.
        let relocations = words(elf::DT_RELA, elf::DT_RELASZ)?
            .as_chunks()
            .0
            .iter()
            .map(|it: &[[u8; 8]; 3]| it.map(u64::from_le_bytes));
        self.pointed_to.extend(
            relocations.filter(|it| it[1] >> 32 == 0).map(|it| it[2]).chain(arrays.into_iter().map(u64::from_le_bytes)),
        );
        Ok(())
    }

    fn add_sections(&mut self, header: &FileHeader64<LE>) -> Result<(), Error> {
        let (sections, mut known) = (header.sections(LE, self.bytes)?, Vec::new());
        for section in sections.iter().filter(|it| {
            it.sh_flags(LE).contains(elf::SHF_ALLOC) && it.sh_type(LE) != elf::SHT_NOBITS && it.sh_size(LE) > 0
        }) {
            let (addresses, name) =
                (span(section.sh_addr(LE), section.sh_size(LE))?, text(sections.section_name(LE, section)?));
            let is_as_loaded = self.offset_of(addresses.start) == Some(section.sh_offset(LE))
                && self.slice(&addresses).len() as u64 == section.sh_size(LE);
            let is_code = section.sh_flags(LE).contains(elf::SHF_EXECINSTR);
            if is_code && !(is_as_loaded && self.is_executable(addresses.start)) {
                return Err(Error::FalseSections(format!("{name} is not what the loader puts there")));
            } else if is_code {
                self.code.push(addresses.clone());
            }
            self.unwind_table = (name == ".eh_frame").then(|| addresses.clone()).or(self.unwind_table.take());
            known.extend(is_as_loaded.then_some((addresses, is_code)));
        }
        let executable = self.segments.iter().filter(|it| it.is_executable).map(|it| it.addresses.clone());
        if sections.is_empty() {
            self.code = executable.collect();
        } else {
            known.sort_by_key(|it| it.0.start);
            for segment in Vec::from_iter(executable) {
                let headers = header.e_phoff(LE).saturating_add(56 * u64::from(header.e_phnum(LE))).min(4096);
                let mut done = segment.start + if self.offset_of(segment.start) == Some(0) { headers } else { 0 };
                for (section, is_code) in known
                    .iter()
                    .filter(|it| segment.contains(&it.0.start))
                    .cloned()
                    .chain([(segment.end..segment.end, true)])
                {
                    self.sectionless +=
                        self.slice(&(done..section.start)).iter().filter(|it| ![0, 0xcc].contains(*it)).count() as u64;
                    self.executable_data +=
                        if is_code { 0 } else { section.end.saturating_sub(section.start.max(done)) };
                    done = done.max(section.end);
                }
            }
        }
        self.code.sort_by_key(|it| it.start);
        if self.code.array_windows().any(|[one, other]| one.end > other.start) {
            return Err(Error::FalseSections("two sections of code overlap".to_owned()));
        }
        let symbols = sections.symbols(LE, self.bytes, elf::SHT_DYNSYM)?;
        for symbol in symbols
            .iter()
            .filter(|it| [elf::STT_FUNC, elf::STT_GNU_IFUNC].contains(&it.st_type()) && !it.is_undefined(LE))
        {
            self.entries.push(symbol.st_value(LE));
            self.exports.push(text(symbols.symbol_name(LE, symbol)?));
        }
        Ok(())
    }
}

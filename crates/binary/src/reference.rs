//! A third party's code as an archive or an object file has it, to be recognised in a program that has linked it.

use std::ops::Range;

use object::read::archive::ArchiveFile;
use object::{Object, ObjectSection, ObjectSymbol, RelocationFlags, elf};

use crate::{Code, Elf, Error};

/// A shorter function could be anybody's.
const SHORTEST: usize = 16;

pub struct Reference {
    /// The bytes of each function; `None` for those that the linker fills in.
    functions: Vec<Vec<Option<u8>>>,
}

impl Reference {
    pub fn read(bytes: &[u8]) -> Result<Self, Error> {
        let members = match ArchiveFile::parse(bytes) {
            Ok(archive) => archive.members().map(|it| it?.data(bytes)).collect::<Result<_, _>>()?,
            Err(_) => vec![bytes],
        };
        let mut functions = Vec::new();
        for file in members.into_iter().map(object::File::parse) {
            let file = file?;
            for section in file.sections().filter(|it| it.kind() == object::SectionKind::Text) {
                let mut pattern = Vec::from_iter(section.data()?.iter().copied().map(Some));
                for (offset, relocation) in section.relocations() {
                    // The linker may also rewrite the instructions around these.
                    let (before, after) = match relocation.flags() {
                        _ if file.architecture() != object::Architecture::X86_64 => (0, 4),
                        RelocationFlags::Elf {
                            r_type: elf::R_X86_64_GOTPCRELX | elf::R_X86_64_REX_GOTPCRELX | elf::R_X86_64_GOTTPOFF,
                        } => (3, 4),
                        RelocationFlags::Elf { r_type: elf::R_X86_64_TLSGD | elf::R_X86_64_TLSLD } => (4, 12),
                        _ => (0, u64::from(relocation.size() / 8).max(4)),
                    };
                    pattern
                        .iter_mut()
                        .take(offset.saturating_add(after) as usize)
                        .skip(offset.saturating_sub(before) as usize)
                        .for_each(|it| *it = None);
                }
                let own = file
                    .symbols()
                    .filter(|it| it.kind() == object::SymbolKind::Text && it.section_index() == Some(section.index()));
                let parts = own.filter_map(|it| {
                    pattern.get(it.address().checked_sub(section.address())? as usize..)?.get(..it.size() as usize)
                });
                functions.extend(parts.filter(|it| it.iter().flatten().count() >= SHORTEST).map(<[_]>::to_vec));
            }
        }
        Ok(Self { functions })
    }

    fn lengths_at<'a>(&'a self, bytes: &'a [u8]) -> impl Iterator<Item = u64> {
        let fits = move |pattern: &&Vec<Option<u8>>| {
            pattern.len() <= bytes.len()
                && pattern.iter().zip(bytes).all(|(own, byte)| own.is_none_or(|it| it == *byte))
        };
        self.functions.iter().filter(fits).map(|it| it.len() as u64)
    }

    /// Where a file has its functions.
    pub fn find(&self, elf: &Elf, code: &Code) -> Vec<Range<u64>> {
        let starts = code.blocks.iter().filter(|it| it.starts_function).map(|it| it.start);
        starts.filter_map(|start| Some(start..start + self.lengths_at(elf.at(start)).max()?)).collect()
    }

    pub fn is_at(&self, elf: &Elf, range: &Range<u64>) -> bool {
        self.lengths_at(elf.at(range.start)).any(|length| Some(length) == range.end.checked_sub(range.start))
    }
}

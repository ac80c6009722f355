//! What `.eh_frame` says: where functions are, and where exceptions land. A file may leave out or damage any of it.

use std::ops::Range;

use gimli::{BaseAddresses, CieOrFde, EhFrame, EndianSlice, LittleEndian, Pointer, Reader, UnwindSection};

use crate::Elf;

const OMITTED: u8 = 0xff;

#[derive(Default)]
pub(crate) struct Unwind {
    /// In order.
    pub functions: Vec<Range<u64>>,
    pub landing_pads: Vec<u64>,
}

/// Reads the table of call sites that C++ and Rust use.
fn landing_pads(table: &[u8], function: u64, pads: &mut Vec<u64>) -> gimli::Result<()> {
    let mut reader = EndianSlice::new(table, LittleEndian);
    if reader.read_u8()? != OMITTED {
        return Ok(());
    } else if reader.read_u8()? != OMITTED {
        reader.read_uleb128()?;
    }
    let (encoding, length) = (reader.read_u8()?, reader.read_uleb128()?);
    let mut sites = reader.split((length as usize).min(1 << 16))?;
    while !sites.is_empty() {
        let mut field = || if encoding == 1 { sites.read_uleb128() } else { sites.read_u32().map(u64::from) };
        let pad = field().and(field()).and(field())?;
        pads.extend((pad != 0).then(|| function.wrapping_add(pad)));
        sites.read_uleb128()?;
    }
    Ok(())
}

impl Unwind {
    pub fn of(elf: &Elf) -> Self {
        let (mut unwind, Some(table)) = (Self::default(), &elf.unwind_table) else { return Self::default() };
        let (frames, bases) =
            (EhFrame::new(elf.slice(table), LittleEndian), BaseAddresses::default().set_eh_frame(table.start));
        let mut entries = frames.entries(&bases);
        while let Ok(Some(entry)) = entries.next() {
            let CieOrFde::Fde(partial) = entry else { continue };
            let Ok(frame) = partial.parse(EhFrame::cie_from_offset) else { continue };
            // That of a signal's trampoline starts before its first instruction.
            let early = if frame.is_signal_trampoline() {
                if elf.machine == crate::Machine::X86_64 { 1 } else { 4 }
            } else {
                0
            };
            unwind.functions.push(frame.initial_address().wrapping_add(early)..frame.end_address());
            if let Some(Pointer::Direct(address)) = frame.lsda().filter(|_| unwind.landing_pads.len() < elf.bytes.len())
            {
                let _ = landing_pads(elf.at(address), frame.initial_address(), &mut unwind.landing_pads);
            }
        }
        unwind.functions.sort_by_key(|it| (it.start, it.end));
        unwind
    }

    pub fn function_at(&self, address: u64) -> Option<&Range<u64>> {
        self.functions[..self.functions.partition_point(|it| it.start <= address)]
            .last()
            .filter(|it| it.contains(&address))
    }
}

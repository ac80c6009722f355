//! AArch64 instructions, and the ways in which compilers jump through tables. Few encodings matter here.

use crate::sweep::{Decoder, Flow, Table, Via};

/// What a register was last seen to be given.
#[derive(Clone, Copy, Default)]
enum Held {
    #[default]
    Unknown,
    Entry(Table),
    Target(Table),
}

pub(crate) struct Aarch64<'a> {
    bytes: &'a [u8],
    start: u64,
    held: [Held; 32],
    /// The last address or page that each was given.
    addresses: [u64; 32],
    compared: Option<u64>,
    entries: Option<u64>,
}

impl<'a> Aarch64<'a> {
    pub fn new(bytes: &'a [u8], start: u64) -> Self {
        Self { bytes, start, held: Default::default(), addresses: [0; 32], compared: None, entries: None }
    }
}

impl Decoder for Aarch64<'_> {
    fn next(&mut self, address: u64, mentioned: &mut Vec<u64>) -> (u8, Flow) {
        let Some(word) = self.bytes[(address - self.start) as usize..].first_chunk().map(|it| u32::from_le_bytes(*it))
        else {
            return (1, Flow::Invalid);
        };
        let (is, field) =
            (|mask: u32, bits: u32| word & mask == bits, |from: u32, bits: u32| word >> from & ((1 << bits) - 1));
        let signed = |value: u32, bits: u32| i64::from((value << (32 - bits)) as i32 >> (32 - bits));
        let target = |from, bits| address.wrapping_add_signed(4 * signed(field(from, bits), bits));
        let [written, first, second] = [0, 5, 16].map(|from| field(from, 5) as usize);
        let (distance, held) = (signed(field(5, 19) << 2 | field(29, 2), 21), self.held);
        // The stubs for imported functions use only these two registers.
        let plain = if matches!(written, 16 | 17) { Flow::Glue } else { Flow::Onward };
        let flow = match () {
            () if word == 0 || word == 0xd503_201f => Flow::Padding,
            () if is(0xffff_f01f, 0xd503_201f) => Flow::Glue,
            () if is(0xffff_0000, 0) || is(0xffe0_001f, 0xd420_0000) || is(0xffff_f000, 0xd65f_0000) => Flow::Return,
            () if is(0xfc00_0000, 0x1400_0000) => Flow::Jump(target(0, 26)),
            () if is(0xfc00_0000, 0x9400_0000) => Flow::Call(Some(target(0, 26))),
            () if is(0xfeff_f000, 0xd63f_0000) => Flow::Call(None),
            () if is(0xff00_0000, 0x5400_0000) => {
                // `hi` and `ls` let the limit itself through, and `hs` and `lo` do not.
                self.entries = self.compared.take().and_then(|limit| {
                    [None, Some(limit), None, None, Some(limit + 1)].get(field(1, 3) as usize).copied()?
                });
                Flow::Branch(target(5, 19), Via::Unknown)
            }
            () if is(0x7e00_0000, 0x3400_0000) => Flow::Branch(target(5, 19), Via::Unknown),
            () if is(0x7e00_0000, 0x3600_0000) => Flow::Branch(target(5, 14), Via::Unknown),
            () if is(0xfeff_f000, 0xd61f_0000) => match held[first] {
                Held::Target(table) => {
                    Flow::Indirect([Table { entries: self.entries.take(), ..table }].into(), Via::Unknown)
                }
                _ if matches!(first, 16 | 17) => Flow::Leave,
                _ => Flow::Indirect([].into(), Via::Unknown),
            },
            () => {
                self.held[written] = Held::Unknown;
                match () {
                    () if is(0x9f00_0000, 0x9000_0000) => {
                        self.addresses[written] = (address & !0xfff).wrapping_add_signed(distance << 12)
                    }
                    () if is(0x9f00_0000, 0x1000_0000) => {
                        self.addresses[written] = address.wrapping_add_signed(distance)
                    }
                    () if is(0xffc0_0000, 0x9100_0000)
                        && self.addresses[first] != 0
                        && self.addresses[first].is_multiple_of(4096) =>
                    {
                        self.addresses[written] = self.addresses[first] + u64::from(field(10, 12));
                        mentioned.push(self.addresses[written]);
                    }
                    () if is(0x7fc0_001f, 0x7100_001f) => self.compared = Some(field(10, 12).into()),
                    // A load with an index in a register.
                    () if is(0x3f20_0c00, 0x3820_0800) && field(22, 2) != 0 => {
                        let (address, width) = (self.addresses[first], 1 << field(30, 2));
                        self.held[written] = Held::Entry(Table {
                            address,
                            width,
                            is_signed: field(23, 1) == 1,
                            shift: 0,
                            base: 0,
                            entries: None,
                        });
                    }
                    // A sum whose second operand is extended or shifted.
                    () if is(0xff00_0000, 0x8b00_0000)
                        && let Held::Entry(table) = held[second] =>
                    {
                        let (is_extended, base) = (field(21, 1) == 1, self.addresses[first]);
                        let shift = field(10, if is_extended { 3 } else { 6 }) as u8;
                        self.held[written] = Held::Target(Table {
                            base,
                            shift,
                            is_signed: table.is_signed || (is_extended && field(15, 1) == 1),
                            ..table
                        });
                    }
                    () => {}
                }
                plain
            }
        };
        self.entries.take_if(|_| matches!(flow, Flow::Jump(_) | Flow::Return | Flow::Call(_)));
        (4, flow)
    }

    fn start_function(&mut self) {
        *self = Self::new(self.bytes, self.start);
    }
}

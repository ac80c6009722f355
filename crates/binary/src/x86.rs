//! x86-64 instructions, and the ways in which compilers jump through tables.

use iced_x86::{DecoderOptions, FlowControl, Instruction, Mnemonic, OpKind, Register};

use crate::sweep::{Decoder, Flow, Table, Via};

/// What a register was last seen to be given.
#[derive(Clone, Copy, Default)]
enum Held {
    #[default]
    Unknown,
    /// A 4-byte entry of the table whose address this register had.
    Offset(u8),
    /// Such an entry plus that address.
    Target(u8),
    /// An entry of the table of addresses at this address.
    Absolute(u64),
}

pub(crate) struct X86<'a> {
    decoder: iced_x86::Decoder<'a>,
    bytes: &'a [u8],
    start: u64,
    instruction: Instruction,
    held: [Held; 16],
    /// Each address that the function has put into a register. A loop may keep it there from far above.
    addresses: Vec<(u8, u64)>,
    /// What the last comparison was with, and the length of a table that the branch after it allows.
    compared: Option<u64>,
    entries: Option<u64>,
}

fn number(register: Register) -> Option<u8> {
    register.is_gpr().then(|| register.full_register().number() as u8)
}

impl<'a> X86<'a> {
    pub fn new(bytes: &'a [u8], start: u64) -> Self {
        let (instruction, held, addresses, compared, entries) = Default::default();
        Self {
            decoder: iced_x86::Decoder::with_ip(64, bytes, start, DecoderOptions::NONE),
            bytes,
            start,
            instruction,
            held,
            addresses,
            compared,
            entries,
        }
    }

    /// The address of the table of addresses that the instruction reads.
    fn absolute_table(&self) -> Option<u64> {
        (self.instruction.memory_base() == Register::None && self.instruction.memory_index_scale() == 8)
            .then(|| self.instruction.memory_displacement64())
    }

    fn indirect(&mut self, mentioned: &mut Vec<u64>) -> Flow {
        let (register, entries) = (number(self.instruction.op0_register()), self.entries.take());
        let absolute = |address| Table { address, width: 8, is_signed: false, shift: 0, base: 0, entries };
        let via = register.map_or(Via::Unknown, Via::Register);
        match register.map(|it| self.held[usize::from(it)]) {
            Some(Held::Target(base)) => {
                let candidates = self.addresses.iter().rev().filter(|it| it.0 == base).take(8);
                Flow::Indirect(
                    candidates
                        .map(|&(_, address)| Table { width: 4, is_signed: true, base: address, ..absolute(address) })
                        .collect(),
                    via,
                )
            }
            Some(Held::Absolute(address)) => Flow::Indirect([absolute(address)].into(), via),
            None if let Some((address, index)) = self.absolute_table().zip(number(self.instruction.memory_index())) => {
                mentioned.push(address);
                Flow::Indirect([absolute(address)].into(), Via::Table(address as u32, index))
            }
            None if self.instruction.is_ip_rel_memory_operand() => Flow::Leave,
            _ => Flow::Indirect([].into(), via),
        }
    }

    fn compute(&mut self, mentioned: &mut Vec<u64>) {
        let it = &self.instruction;
        let is_immediate = |kind| {
            matches!(
                kind,
                OpKind::Immediate8
                    | OpKind::Immediate16
                    | OpKind::Immediate32
                    | OpKind::Immediate8to16
                    | OpKind::Immediate8to32
                    | OpKind::Immediate8to64
                    | OpKind::Immediate32to64
            )
        };
        if matches!(it.mnemonic(), Mnemonic::Cmp | Mnemonic::Test) {
            return self.compared =
                (it.mnemonic() == Mnemonic::Cmp && is_immediate(it.op1_kind())).then(|| it.immediate(1));
        }
        let Some(written) = number(it.op0_register()) else { return };
        let (old, source, base) =
            (self.held[usize::from(written)], number(it.op1_register()), number(it.memory_base()));
        let of = |register: Option<u8>| register.map_or(Held::Unknown, |it| self.held[usize::from(it)]);
        self.held[usize::from(written)] = match (it.mnemonic(), old, of(source)) {
            (Mnemonic::Lea, ..) if it.is_ip_rel_memory_operand() => {
                mentioned.push(it.ip_rel_memory_address());
                self.addresses.push((written, it.ip_rel_memory_address()));
                Held::Unknown
            }
            (Mnemonic::Movsxd, ..) if let Some(base) = base.filter(|_| it.memory_index_scale() == 4) => {
                Held::Offset(base)
            }
            (Mnemonic::Mov, ..) if let Some(address) = self.absolute_table() => {
                mentioned.push(address);
                Held::Absolute(address)
            }
            (Mnemonic::Add, Held::Offset(table), _) | (Mnemonic::Add, _, Held::Offset(table)) => Held::Target(table),
            // Without optimisation, the address is put into a register again for the sum.
            (Mnemonic::Add, ..)
                if let Some(source) = source.filter(|&own| self.addresses.last().is_some_and(|it| it.0 == own)) =>
            {
                Held::Target(source)
            }
            (Mnemonic::Mov, _, held) => held,
            _ => Held::Unknown,
        };
    }
}

impl Decoder for X86<'_> {
    fn next(&mut self, address: u64, mentioned: &mut Vec<u64>) -> (u8, Flow) {
        let offset = (address - self.start) as usize;
        // Zeros between functions would swallow the first byte of the next.
        if self.bytes[offset..].starts_with(&[0, 0])
            || (self.bytes[offset] == 0
                && offset > 0
                && self.bytes[offset - 1] == 0
                && self.instruction.next_ip() != address)
        {
            return (1, Flow::Padding);
        } else if self.decoder.ip() != address && self.decoder.set_position(offset).is_ok() {
            self.decoder.set_ip(address);
        }
        self.decoder.decode_out(&mut self.instruction);
        let (it, target) = (self.instruction, self.instruction.near_branch_target());
        let flow = match (it.mnemonic(), it.flow_control()) {
            (Mnemonic::INVALID, _) => return (1, Flow::Invalid),
            (Mnemonic::Nop | Mnemonic::Int3, _) => Flow::Padding,
            (Mnemonic::Push | Mnemonic::Endbr64, _) => Flow::Glue,
            (Mnemonic::Hlt, _) | (_, FlowControl::Return | FlowControl::Exception) => Flow::Return,
            (mnemonic, FlowControl::ConditionalBranch) => {
                let limit = self.compared.take().filter(|&it| it < 1 << 16);
                self.entries = if matches!(mnemonic, Mnemonic::Ja | Mnemonic::Jbe) {
                    limit.map(|it| it + 1)
                } else {
                    limit.filter(|_| matches!(mnemonic, Mnemonic::Jae | Mnemonic::Jb))
                };
                Flow::Branch(
                    target,
                    if it.is_jcc_short_or_near() {
                        Via::Condition(it.condition_code() as u8 - 1)
                    } else {
                        Via::Unknown
                    },
                )
            }
            (Mnemonic::Xbegin, _) => Flow::Branch(target, Via::Unknown),
            (_, FlowControl::UnconditionalBranch) => Flow::Jump(target),
            (Mnemonic::Call, control) => Flow::Call((control == FlowControl::Call).then_some(target)),
            (_, FlowControl::IndirectBranch) => self.indirect(mentioned),
            _ => {
                self.compute(mentioned);
                Flow::Onward
            }
        };
        self.entries.take_if(|_| matches!(flow, Flow::Jump(_) | Flow::Return | Flow::Call(_)));
        (it.len() as u8, flow)
    }

    fn start_function(&mut self) {
        (self.held, self.compared, self.entries) = Default::default();
        self.addresses.clear();
    }
}

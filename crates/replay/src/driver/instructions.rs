//! The driver's machine code. One register points to its data throughout: `rbx`, or `x19`.

use vouchsafe_binary::Machine;

/// By its offset in the data.
#[derive(Clone, Copy)]
pub(super) enum Operand {
    Word(usize),
    Address(usize),
}

pub(super) struct Text {
    machine: Machine,
    bytes: Vec<u8>,
}

/// The registers of x86-64's first arguments.
const ARGUMENTS: [u8; 6] = [7, 6, 2, 1, 8, 9];

impl Text {
    pub fn new(machine: Machine) -> Self {
        Self { machine, bytes: Vec::new() }
    }

    /// An x86 instruction whose operands are a register and `[rbx + offset]`.
    fn x86(&mut self, opcode: &[u8], register: u8, offset: usize) {
        self.bytes
            .extend(opcode.iter().copied().chain([0x83 | (register & 7) << 3]).chain((offset as u32).to_le_bytes()));
    }

    fn words(&mut self, words: &[u32]) {
        self.bytes.extend(words.iter().flat_map(|it| it.to_le_bytes()));
    }

    /// An AArch64 instruction whose operands are a register, `x19`, and `x16` with the offset.
    fn aarch64(&mut self, opcode: u32, register: u8, offset: usize) {
        let [low, high] = [offset as u32 & 0xffff, offset as u32 >> 16];
        self.words(&[
            0xd280_0010 | low << 5,
            0xf2a0_0010 | high << 5,
            opcode | 16 << 16 | 19 << 5 | u32::from(register),
        ]);
    }

    fn load(&mut self, register: u8, operand: Operand) {
        let prefix = 0x48 | (register >> 3) << 2;
        match (self.machine, operand) {
            (Machine::X86_64, Operand::Word(offset)) => self.x86(&[prefix, 0x8b], register, offset),
            (Machine::X86_64, Operand::Address(offset)) => self.x86(&[prefix, 0x8d], register, offset),
            (Machine::Aarch64, Operand::Word(offset)) => self.aarch64(0xf860_6800, register, offset),
            (Machine::Aarch64, Operand::Address(offset)) => self.aarch64(0x8b00_0000, register, offset),
        }
    }

    /// Stores `rax` or `x0`.
    fn save(&mut self, offset: usize, size: usize) {
        match self.machine {
            Machine::X86_64 => self.x86(if size == 8 { &[0x48, 0x89] } else { &[0x89] }, 0, offset),
            Machine::Aarch64 => self.aarch64(if size == 8 { 0xf820_6800 } else { 0xb820_6800 }, 0, offset),
        }
    }

    pub fn store(&mut self, value: Operand, offset: usize, size: usize) {
        self.load(0, value);
        self.save(offset, size);
    }

    /// `function` and `result` are offsets of words.
    pub fn call(&mut self, function: usize, words: &[Operand], reals: &[Operand], result: usize) {
        for (&real, number) in reals.iter().zip(0..) {
            self.load(0, real);
            // `movq xmmN, rax`, or `fmov dN, x0`.
            if self.machine == Machine::X86_64 {
                self.bytes.extend([0x66, 0x48, 0x0f, 0x6e, 0xc0 | number << 3])
            } else {
                self.words(&[0x9e67_0000 | u32::from(number)])
            }
        }
        for (&word, number) in words.iter().zip(0u8..) {
            match (self.machine, ARGUMENTS.get(usize::from(number))) {
                (Machine::Aarch64, _) => self.load(number, word),
                (_, Some(&register)) => self.load(register, word),
                _ => {
                    self.load(0, word);
                    // `mov [rsp + N], rax`
                    self.bytes.extend([0x48, 0x89, 0x44, 0x24, 8 * (number - 6)]);
                }
            }
        }
        if self.machine == Machine::X86_64 {
            // `mov al, N` is for a function with variable arguments.
            self.bytes.extend([0xb0, reals.len() as u8]);
            self.x86(&[0xff], 2, function);
        } else {
            self.load(17, Operand::Word(function));
            self.words(&[0xd63f_0220]);
        }
        self.save(result, 8);
    }

    /// With a start that sets the register. `data` is how far the data lies past the code; both start a page.
    pub fn finish(self, data: impl FnOnce(usize) -> usize) -> Vec<u8> {
        let (distance, mut start) = (data(self.bytes.len() + 16) as u32, Self::new(self.machine));
        if self.machine == Machine::X86_64 {
            // `lea rbx, [rip + N]`, and `sub rsp, 16` for two arguments.
            start.bytes.extend(
                [0x48, 0x8d, 0x1d].into_iter().chain((distance - 7).to_le_bytes()).chain([0x48, 0x83, 0xec, 16]),
            );
        } else {
            // `adrp x19, N`
            start.words(&[0x9000_0013 | (distance >> 12 & 3) << 29 | (distance >> 14) << 5]);
        }
        [start.bytes, self.bytes].concat()
    }
}

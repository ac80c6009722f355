//! Lowers one function, an instruction at a time.
//!
//! A result may share its register with an operand, so each expansion writes the result last.

use rustc_hash::FxHashMap;
use vouchsafe_ir::{BinOp, Body, Class, Constant, FunctionId, Inst, Operand, Origin, Pc, Reg, Slot, UnOp};

use super::Linker;
use super::control::Detour;
use super::registers::Registers;
use super::sites::Positions;
use super::words::{Lowered, Unmodelled, direct, is_struct, unmodelled, word};
use crate::decisions::Marks;
use crate::llvm::{Block, Opcode, Type, Value};
use crate::sites::Sites;

/// Until the end, the targets of jumps are indices into `labels`.
pub struct Builder<'b, 'a, 'u, 'm> {
    pub linker: &'b mut Linker<'a, 'u, 'm>,
    pub code: Value<'m>,
    pub id: FunctionId,
    pub marks: Marks<'m>,
    pub registers: Registers<'m>,
    pub body: Body,
    pub labels: Vec<Pc>,
    pub block_labels: FxHashMap<Block<'m>, Pc>,
    pub detours: Vec<Detour<'m>>,
    pub positions: Positions,
    pub line: u32,
    column: u32,
    last_temporary: Option<Reg>,
}

/// Gives the function `id` its body, statements and call sites.
pub fn lower<'m>(linker: &mut Linker<'_, '_, 'm>, code: Value<'m>, id: FunctionId, marks: Marks<'m>, sites: &Sites) {
    let block_labels: FxHashMap<_, _> = code.blocks().zip(0..).collect();
    let mut builder = Builder {
        registers: Registers::assign(linker, code),
        line: linker.functions[id].line,
        column: 0,
        linker,
        code,
        id,
        marks,
        body: Body::default(),
        labels: vec![0; block_labels.len()],
        block_labels,
        detours: Vec::new(),
        positions: Positions::new(sites),
        last_temporary: None,
    };
    // What stands in for a type that is not modelled is never used: all code that touches it is `Unmodelled`.
    let placeholder = direct(64, Class::Int);
    let params =
        code.params().enumerate().map(|(index, param)| builder.slot(code, index, param).unwrap_or(placeholder));
    builder.body.params = params.collect();
    builder.body.results = builder.slots(code.result_type()).unwrap_or_else(|_| vec![placeholder]);
    builder.lower_blocks();
    let Builder { linker, registers, body, positions, .. } = builder;
    let function = &mut linker.functions[id];
    function.statements = positions.statements(sites);
    function.call_sites = positions.call_sites(sites, &body.insts);
    function.body = Some(Body { variables: registers.variable_count, registers: registers.count, ..body });
}

impl<'m> Builder<'_, '_, '_, 'm> {
    /// Of the next instruction.
    pub fn pc(&self) -> Pc {
        self.body.insts.len() as Pc
    }

    pub fn emit(&mut self, inst: Inst) {
        self.body.insts.push(inst);
        self.body.lines.push(self.line);
        self.body.columns.push(self.column);
    }

    /// Emits what `lower` does for `inst`, and `Unmodelled` if it fails.
    pub fn attempt(&mut self, inst: Value<'m>, lower: impl FnOnce(&mut Self) -> Lowered) {
        let physical = |line| self.linker.source.lines.physical(inst.debug_file(), line, self.line);
        if let Some(line) = self.presumed_line(inst).and_then(physical) {
            (self.line, self.column) = (line, inst.debug_position().1);
        }
        if let Err(Unmodelled(name)) = lower(self) {
            let names = &mut self.body.unmodelled;
            let what = names.iter().position(|known| *known == name).unwrap_or_else(|| {
                names.push(name);
                names.len() - 1
            });
            self.emit(Inst::Unmodelled { what: what as u32 });
        }
    }

    pub fn presumed_line(&self, inst: Value<'m>) -> Option<u32> {
        Some(inst.debug_position().0).filter(|&line| line != 0 && self.linker.functions[self.id].origin == Origin::File)
    }

    /// An instruction that is not a terminator, or a constant expression.
    pub fn lower_inst(&mut self, inst: Value<'m>) -> Lowered {
        let Some(opcode) = inst.opcode() else { return unmodelled("an unusual constant") };
        match opcode {
            Opcode::LLVMPHI => Ok(()),
            Opcode::LLVMFence => self.barrier_if(true),
            Opcode::LLVMCall => self.call(inst),
            Opcode::LLVMAlloca => self.alloca(inst),
            Opcode::LLVMLoad => self.load(inst),
            Opcode::LLVMStore => self.store(inst),
            Opcode::LLVMGetElementPtr => self.address(inst),
            Opcode::LLVMAtomicRMW => self.atomic_update(inst),
            Opcode::LLVMAtomicCmpXchg => self.compare_exchange(inst),
            Opcode::LLVMExtractValue => {
                let part = self.parts(inst.operand(0))?[inst.first_index()];
                self.assign(inst, &[part]);
                Ok(())
            }
            Opcode::LLVMInsertValue => {
                let mut parts = self.parts(inst.operand(0))?;
                parts[inst.first_index()] = self.operand(inst.operand(1))?;
                self.assign(inst, &parts);
                Ok(())
            }
            _ => self.compute(inst, opcode),
        }
    }

    pub fn operand(&mut self, value: Value<'m>) -> Lowered<Operand> {
        word(value.ty())?;
        let value = self.registers.source(value);
        if let Some(constant) = self.linker.fold(value) {
            return Ok(self.linker.constant(constant));
        }
        if value.is_constant() {
            self.lower_inst(value)?;
        }
        Ok(Operand::reg(self.registers.home(value)))
    }

    /// The words of a type: none for `void`, up to two for a struct.
    pub fn slots(&self, ty: Type<'m>) -> Lowered<Vec<Slot>> {
        if is_struct(ty) && ty.part_count() <= 2 {
            (0..ty.part_count()).map(|index| word(self.linker.module.part_of(ty, index).1)).collect()
        } else if self.linker.module.size_of(ty) == 0 {
            Ok(Vec::new())
        } else {
            Ok(vec![word(ty)?])
        }
    }

    /// The words of a value.
    pub fn parts(&mut self, value: Value<'m>) -> Lowered<Vec<Operand>> {
        if !is_struct(value.ty()) {
            return Ok(vec![self.operand(value)?]);
        }
        let count = self.slots(value.ty())?.len() as u32;
        (0..count)
            .map(|index| match value.is_constant().then(|| value.part(index)).flatten() {
                Some(part) => self.operand(part),
                None => Ok(Operand::reg(self.registers.home(value) + index)),
            })
            .collect()
    }

    /// Copies `parts` into the registers of `value`.
    pub fn assign(&mut self, value: Value<'m>, parts: &[Operand]) {
        for (dst, &src) in (self.registers.home(value)..).zip(parts) {
            self.emit(Inst::Copy { dst, src });
        }
    }

    pub fn number(&mut self, word: u64) -> Operand {
        self.linker.constant(Constant::Word(word))
    }

    /// Emits an instruction that writes a new register.
    pub fn temporary(&mut self, inst: impl FnOnce(Reg) -> Inst) -> Operand {
        let dst = self.registers.fresh();
        self.emit(inst(dst));
        self.last_temporary = Some(dst);
        Operand::reg(dst)
    }

    pub fn binary(&mut self, op: BinOp, bits: u8, a: Operand, b: Operand) -> Operand {
        self.temporary(|dst| Inst::Binary { op, bits, dst, a, b })
    }

    pub fn binary_with(&mut self, op: BinOp, bits: u8, a: Operand, b: u64) -> Operand {
        let b = self.number(b);
        self.binary(op, bits, a, b)
    }

    pub fn select(&mut self, bits: u8, condition: Operand, then: Operand, otherwise: Operand) -> Operand {
        self.temporary(|dst| Inst::Select { bits, dst, condition, then, otherwise })
    }

    /// Emits nothing if the widths are equal.
    pub fn resize(&mut self, op: UnOp, from: u8, to: u8, a: Operand) -> Operand {
        if from == to { a } else { self.temporary(|dst| Inst::Unary { op, from, to, dst, a }) }
    }

    /// Makes what `expand` computes the value of `inst`.
    pub fn define(&mut self, inst: Value<'m>, expand: impl FnOnce(&mut Self) -> Lowered<Operand>) -> Lowered {
        let home = self.registers.home(inst);
        self.last_temporary = None;
        let result = expand(self)?;
        match self.body.insts.last_mut().and_then(destination) {
            Some(dst) if self.last_temporary == Some(*dst) && Operand::reg(*dst) == result => {
                self.registers.release(*dst);
                *dst = home;
            }
            _ => self.emit(Inst::Copy { dst: home, src: result }),
        }
        self.last_temporary = None;
        Ok(())
    }
}

fn destination(inst: &mut Inst) -> Option<&mut Reg> {
    match inst {
        Inst::Binary { dst, .. }
        | Inst::NoOverflow { dst, .. }
        | Inst::Unary { dst, .. }
        | Inst::Select { dst, .. }
        | Inst::Offset { dst, .. }
        | Inst::Member { dst, .. }
        | Inst::Relate { dst, .. }
        | Inst::Address { dst, .. }
        | Inst::Pointer { dst, .. }
        | Inst::Alloca { dst, .. } => Some(dst),
        _ => None,
    }
}

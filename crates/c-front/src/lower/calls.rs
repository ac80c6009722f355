//! Calls of functions and of inline assembly.

use vouchsafe_ir::{Call, Constant, Inst, Operand, Passing, Reg, Slot};

use super::body::Builder;
use super::words::{Lowered, unmodelled, word};
use crate::llvm::{TypeKind, Value, ValueKind};

impl<'m> Builder<'_, '_, '_, 'm> {
    pub fn call(&mut self, inst: Value<'m>) -> Lowered {
        let Some(callee) = inst.callee() else { return Ok(()) };
        if callee.kind() == ValueKind::LLVMInlineAsmValueKind {
            let does_nothing = inst.ty().kind() == TypeKind::LLVMVoidTypeKind && is_idle(callee.assembly());
            return if does_nothing { self.barrier_if(true) } else { unmodelled("inline assembly") };
        }
        if let Some(intrinsic) = callee.name().strip_prefix("llvm.") {
            return self.intrinsic(inst, intrinsic);
        }
        let arg = |(index, arg)| Ok((self.operand(arg)?, self.slot(inst, index, arg)?));
        let args = inst.args().into_iter().enumerate().map(arg).collect::<Lowered<_>>()?;
        let slots = self.slots(inst.ty())?;
        let results = if slots.is_empty() { Vec::new() } else { (self.registers.home(inst)..).zip(slots).collect() };
        let call = Call { callee: self.operand(callee)?, args, results, is_routable: self.is_routable(inst, callee) };
        self.emit_call(call);
        Ok(())
    }

    fn is_routable(&self, inst: Value<'m>, callee: Value<'m>) -> bool {
        let (Some(&Constant::Function(id)), Some(line)) =
            (self.linker.addresses.get(&callee), self.presumed_line(inst))
        else {
            return false;
        };
        let (source, name) = (self.linker.source, &self.linker.functions[id].name);
        source.lines.physical(inst.debug_file(), line, self.line).is_some()
            && source.call_sites.is_routable(name, line)
            && !source.macro_names.contains(name)
    }

    /// How `value` is passed as an argument of the call `owner`, or as a parameter of the function `owner`.
    pub fn slot(&self, owner: Value<'m>, index: usize, value: Value<'m>) -> Lowered<Slot> {
        let passing = match owner.param_attribute(index, "byval") {
            Some(ty) => Passing::ByValue(self.linker.module.size_of(ty) as u32),
            None if owner.param_attribute(index, "sret").is_some() => Passing::Result,
            None => Passing::Direct,
        };
        Ok(Slot { passing, ..word(value.ty())? })
    }

    /// Calls a function of the C library that the source may not name.
    pub fn call_library(&mut self, name: &str, args: Vec<(Operand, Slot)>, result: Slot) -> Operand {
        let dst = self.registers.fresh();
        self.call_library_into(name, args, vec![(dst, result)]);
        Operand::reg(dst)
    }

    pub fn call_library_into(&mut self, name: &str, args: Vec<(Operand, Slot)>, results: Vec<(Reg, Slot)>) {
        let function = self.linker.library_function(name);
        let callee = self.linker.constant(Constant::Function(function));
        self.emit_call(Call { callee, args, results, is_routable: false });
    }

    fn emit_call(&mut self, call: Call) {
        self.body.calls.push(call);
        self.emit(Inst::Call { call: self.body.calls.len() as u32 - 1 });
    }
}

fn is_idle(assembly: &[u8]) -> bool {
    let mut words = assembly.split(|byte| byte.is_ascii_whitespace() || *byte == b';');
    words.all(|word| word.is_empty() || word.eq_ignore_ascii_case(b"nop"))
}

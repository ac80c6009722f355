//! Variables with static storage, and constants.

use cranelift_entity::{EntityRef, PrimaryMap};
use vouchsafe_ir::{Constant, EXTERN_ARRAY_LENGTH, Global, GlobalId, GlobalKind, Origin, TypeKind};

use super::Linker;
use super::words::is_struct;
use crate::Error;
use crate::llvm::{Opcode, Type, Value, ValueKind};

/// Each variable's initial value is held in memory.
const MAX_VARIABLE_SIZE: u64 = 1 << 30;

/// One index of a `getelementptr`.
pub enum Step<'m> {
    Element { index: Value<'m>, size: u64 },
    Member { record: Type<'m>, offset: u64 },
}

impl<'m> Linker<'_, '_, 'm> {
    pub(super) fn globals(&mut self, variables: Vec<Value<'m>>) -> Result<PrimaryMap<GlobalId, Global>, Error> {
        let ids = (0..).map(|index| Constant::Global(GlobalId::new(index), 0));
        self.addresses.extend(variables.iter().copied().zip(ids));
        variables.into_iter().map(|variable| self.global(variable)).collect()
    }

    fn global(&mut self, variable: Value<'m>) -> Result<Global, Error> {
        let (outline, symbol) = (self.source.outline, variable.name());
        let mut size = self.module.size_of(variable.content_type());
        let (kind, home) = if !variable.is_defined() {
            (GlobalKind::Extern, outline.home(symbol))
        } else if variable.is_private() || symbol.starts_with('.') {
            (GlobalKind::Literal, None)
        } else if let Some(home) = outline.home(symbol) {
            (GlobalKind::Defined, Some(home))
        } else {
            (GlobalKind::Local, outline.local_static(symbol, size))
        };
        // A later declaration may give the length that an earlier one left out.
        let all = outline.declarations(symbol);
        let ty = all.iter().copied().rfind(|it| it.ty().size().is_some()).or(home).map(|it| self.types.of_object(it));
        if let Some(ty) = ty.map(|ty| self.types.get(ty)).filter(|_| kind == GlobalKind::Extern) {
            size = match ty.kind {
                TypeKind::Array { element, length: None } => self.types.get(element).size * EXTERN_ARRAY_LENGTH,
                _ => ty.size,
            };
        }
        let name = home.map_or(symbol.to_owned(), |home| home.name());
        if size > MAX_VARIABLE_SIZE {
            return Err(Error::Unsupported(format!("`{name}` takes {size} bytes, but at most 1 GiB is supported")));
        }
        // A tentative definition counts for more than a header's `extern`.
        let defining = all.iter().copied().rfind(|it| kind == GlobalKind::Defined && !it.is_extern());
        let origin = home.filter(|it| it.is_definition()).or(defining).or(home).map(|it| outline.origin(it));
        let mut global = Global {
            name,
            kind,
            ty,
            origin: origin.unwrap_or(Origin::System),
            is_const: variable.is_read_only() || ty.is_some_and(|ty| self.types.get(ty).is_const),
            is_weak: self.is_weak(variable),
            bytes: vec![0; size as usize],
            addresses: Vec::new(),
        };
        match variable.initializer().map(|value| self.write(value, 0, &mut global.bytes, &mut global.addresses)) {
            Some(None) => {
                Err(Error::Unsupported(format!("the initial value of `{}` computes with addresses", global.name)))
            }
            _ => Ok(global),
        }
    }

    /// Writes a constant at `offset` into `bytes`, which start as zeros.
    fn write(
        &self,
        value: Value<'m>,
        offset: u64,
        bytes: &mut [u8],
        addresses: &mut Vec<(u64, Constant)>,
    ) -> Option<()> {
        let size = self.module.size_of(value.ty()) as usize;
        let mut put = |data: &[u8]| {
            bytes.get_mut(offset as usize..)?.get_mut(..size)?.copy_from_slice(data.get(..size)?);
            Some(())
        };
        if value.is_undefined() || value.is_zero() || size == 0 {
            Some(())
        } else if let Some(string) = value.string() {
            put(string)
        } else if let Some(number) = value.number() {
            put(&number.to_le_bytes())
        } else if value.ty().part_count() > 0 {
            (0..value.ty().part_count()).try_for_each(|index| {
                self.write(value.part(index)?, offset + self.module.part_of(value.ty(), index).0, bytes, addresses)
            })
        } else {
            match self.fold_integer(value)? {
                Constant::Word(word) => put(&word.to_le_bytes()),
                address => (size == 8).then(|| addresses.push((offset, address))),
            }
        }
    }

    /// In memory, an address may also stand for an integer.
    fn fold_integer(&self, value: Value<'m>) -> Option<Constant> {
        let parts = || Some((self.fold_integer(value.operand(0))?, self.fold_integer(value.operand(1))?));
        match value.opcode() {
            Some(Opcode::LLVMPtrToInt | Opcode::LLVMTrunc) => self.fold_integer(value.operand(0)),
            Some(Opcode::LLVMSub) => match parts()? {
                (Constant::Word(a), Constant::Word(b)) => Some(Constant::Word(a.wrapping_sub(b))),
                _ => None,
            },
            _ => self.fold(value),
        }
    }

    /// `None` if it takes code to compute the value.
    pub(super) fn fold(&self, value: Value<'m>) -> Option<Constant> {
        if !value.is_constant() {
            return None;
        }
        if value.is_undefined() {
            return Some(Constant::Undefined);
        }
        match (value.kind(), value.opcode()) {
            _ if value.is_zero() => Some(Constant::Word(0)),
            (ValueKind::LLVMGlobalAliasValueKind, _) | (_, Some(Opcode::LLVMBitCast)) => self.fold(value.operand(0)),
            (ValueKind::LLVMBlockAddressValueKind, _) => {
                let block = value.addressed_block();
                block.function().blocks().position(|it| it == block).map(|index| Constant::Word(index as u64))
            }
            (ValueKind::LLVMConstantDataVectorValueKind, _) => {
                let mut bytes = [0; 8];
                self.write(value, 0, &mut bytes, &mut Vec::new()).map(|()| Constant::Word(u64::from_le_bytes(bytes)))
            }
            (_, Some(Opcode::LLVMIntToPtr | Opcode::LLVMPtrToInt)) => {
                let Constant::Word(word) = self.fold(value.operand(0))? else { return None };
                Some(Constant::Word(word & u64::MAX >> (64 - value.ty().bits().unwrap_or(64).min(64))))
            }
            (_, Some(Opcode::LLVMGetElementPtr)) => {
                let distance = self.steps(value).into_iter().try_fold(0i64, |distance, step| match step {
                    Step::Member { offset, .. } => Some(distance.wrapping_add(offset as i64)),
                    Step::Element { index, size } => {
                        Some(distance.wrapping_add(signed(index)?.wrapping_mul(size as i64)))
                    }
                })?;
                match self.fold(value.operand(0))? {
                    Constant::Global(global, offset) => Some(Constant::Global(global, offset.wrapping_add(distance))),
                    Constant::Word(address) => Some(Constant::Word(address.wrapping_add_signed(distance))),
                    _ => None,
                }
            }
            _ => self.addresses.get(&value).copied().or_else(|| value.number()?.try_into().ok().map(Constant::Word)),
        }
    }

    /// The indices of a `getelementptr`, less those that are element 0.
    pub(super) fn steps(&self, address: Value<'m>) -> Vec<Step<'m>> {
        let mut ty = address.indexed_type();
        let mut steps = Vec::new();
        for (level, index) in address.operands().skip(1).enumerate() {
            if level > 0 && is_struct(ty) {
                let (offset, member) = self.module.part_of(ty, index.number().unwrap_or(0) as u32);
                steps.push(Step::Member { record: ty, offset });
                ty = member;
            } else {
                ty = if level > 0 { ty.element() } else { ty };
                steps.extend((!index.is_zero()).then(|| Step::Element { index, size: self.module.size_of(ty) }));
            }
        }
        steps
    }
}

/// The value of an integer constant.
pub fn signed(value: Value<'_>) -> Option<i64> {
    let spare = 128 - value.ty().bits()?.min(128);
    Some(((value.number()? << spare) as i128 >> spare) as i64)
}

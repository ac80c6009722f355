//! Addresses, and the contents of constant variables.

use vouchsafe_ir::{BinOp, Constant, GlobalId, GlobalKind};

use super::{Encoder, State};
use crate::model::Hazard;
use crate::terms::{Op, Symbol, Table, Term};

/// A larger table gives any value.
const MOST_ROWS: u64 = 1024;

impl Encoder<'_> {
    /// `None` for an undefined one.
    pub(super) fn constant(&mut self, constant: Constant) -> Option<Term> {
        let (key, kind, offset) = match constant {
            Constant::Undefined => return None,
            Constant::Word(word) => return Some(self.model.terms.word(word, 64)),
            Constant::Function(function) => {
                (constant, if self.program.functions[function].is_weak { Symbol::Linked } else { Symbol::Address }, 0)
            }
            Constant::Global(id, offset) => {
                let global = &self.program.globals[id];
                // The linker may give one object several names, and two objects one place.
                let kind = match global.kind {
                    _ if global.is_weak => Symbol::Linked,
                    GlobalKind::Extern => Symbol::Address,
                    _ => Symbol::Global(id),
                };
                (Constant::Global(id, 0), kind, offset)
            }
        };
        let terms = &mut self.model.terms;
        let address = *self.addresses.entry(key).or_insert_with(|| terms.symbol(kind, 64, 0));
        if matches!(key, Constant::Global(id, _) if kind == Symbol::Address && self.program.globals[id].is_const) {
            self.constant_externs.insert(address);
        }
        Some(terms.moved_by(address, offset as u64))
    }

    pub(super) fn load(&mut self, state: &State, address: Term, size: u8) -> Term {
        let root = self.model.terms.root(address);
        match self.model.terms.kind(root) {
            Some(Symbol::Global(global)) if self.program.globals[global].is_const => {
                self.load_constant(state, global, address, size)
            }
            _ if self.is_linked_constant(root) => {
                let terms = &mut self.model.terms;
                *self
                    .linked
                    .entry((address, size))
                    .or_insert_with(|| terms.symbol(Symbol::Linked, 8 * size, terms[address].birth))
            }
            _ => self.model.load(state.memory, address, size),
        }
    }

    /// Whether this is the address of an `extern const` variable.
    fn is_linked_constant(&self, root: Term) -> bool {
        self.model.terms.kind(root) == Some(Symbol::Address) && self.constant_externs.contains(&root)
    }

    /// What a constant variable holds at an offset, if that is known.
    fn contents(&mut self, global: GlobalId, offset: u64, size: u8) -> Option<Term> {
        let global = &self.program.globals[global];
        let bytes = global.bytes.get(offset as usize..)?.get(..size.into())?;
        match global.addresses.iter().find(|(at, _)| *at < offset + u64::from(size) && offset < at + 8) {
            Some(&(at, target)) if (at, size) == (offset, 8) => self.constant(target),
            Some(_) => None,
            None => Some(
                self.model.terms.word(bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)), 8 * size),
            ),
        }
    }

    fn load_constant(&mut self, state: &State, global: GlobalId, address: Term, size: u8) -> Term {
        let terms = &mut self.model.terms;
        let ((mut base, fixed), mut stride) = (terms.split(address), u64::MAX);
        let mut offset = terms.word(fixed, 64);
        while let Op::Moved(inner, bytes) = terms[base].op {
            let step = if let Op::Binary(BinOp::Mul, _, scale) = terms[bytes].op { terms.as_word(scale) } else { None };
            (base, stride, offset) =
                (inner, stride.min(step.unwrap_or(1).max(1)), terms.binary(BinOp::Add, bytes, offset));
        }
        // Outside the table, or between its rows, it is any memory.
        let elsewhere = self.model.load(state.memory, address, size);
        if let Some(offset) = self.model.terms.as_word(offset) {
            return self.contents(global, offset, size).unwrap_or(elsewhere);
        }
        let Some(last) = (self.program.globals[global].bytes.len() as u64).checked_sub(size.into()) else {
            return elsewhere;
        };
        let is_inside = self.model.terms.with_word(BinOp::ULe, offset, last);
        self.require(state, is_inside, Hazard::TableIndex);
        if last / stride >= MOST_ROWS {
            return elsewhere;
        }
        let key = (global, stride, (fixed as i64).rem_euclid(stride as i64) as u64, size);
        let table = self.tables.get(&key).copied().unwrap_or_else(|| {
            let rows = (key.2..=last)
                .step_by(stride as usize)
                .filter_map(|at| Some((at, self.contents(global, at, size)?)))
                .collect();
            self.model.terms.tables.push(Table { global, rows });
            self.model.terms.tables.len() as u32 - 1
        });
        self.tables.insert(key, table);
        self.model.terms.make(Op::Row(table, offset, elsewhere), 8 * size)
    }
}

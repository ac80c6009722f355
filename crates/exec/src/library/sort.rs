//! `qsort` and `bsearch`, which compare in the same order as glibc's.

use vouchsafe_ir::{Class, Passing, Slot};
use vouchsafe_solve::{BinOp, Value};

use super::{Model, ZERO, further};
use crate::calls::Arguments;
use crate::machine::{Machine, Step};

const POINTER: Slot = Slot { bits: 64, class: Class::Pointer, passing: Passing::Direct };
const INT: Slot = Slot { bits: 32, class: Class::Int, passing: Passing::Direct };

#[derive(Clone, Copy)]
struct Comparator {
    function: Value,
    /// The first free register.
    base: usize,
    size: u64,
}

pub(super) fn model(name: &str) -> Option<Model> {
    Some(match name {
        "qsort" => |m, _, args| {
            let [start, count, size, function] = m.arguments(args);
            let bytes = m.extent(start, count, size)?;
            let spare = m.allocate_local(bytes, None)?;
            m.sort(start, count.word, spare, Comparator { function, base: args.base, size: size.word }).map(|()| ZERO)
        },
        "bsearch" => |m, _, args| {
            let [key, start, count, size, function] = m.arguments(args);
            m.extent(start, count, size)?;
            let (comparator, mut range) = (Comparator { function, base: args.base, size: size.word }, 0..count.word);
            while !range.is_empty() {
                let middle = range.start.midpoint(range.end);
                let element = further(start, middle * size.word);
                let order = m.order(comparator, key, element)?;
                let (is_found, is_below) = (m.op(BinOp::Eq, 32, order, 0), m.op(BinOp::SLt, 32, order, 0));
                if m.decide(0, is_found)? {
                    return Ok(element);
                }
                range = if m.decide(1, is_below)? { range.start..middle } else { middle + 1..range.end };
            }
            Ok(ZERO)
        },
        _ => return None,
    })
}

impl<'p> Machine<'p> {
    fn extent(&mut self, start: Value, count: Value, size: Value) -> Step<'p, Value> {
        let has_several = self.op(BinOp::ULt, 64, 1.into(), count);
        self.decide(2, has_several)?;
        let bytes = if count.word.checked_mul(size.word).is_some() {
            self.op(BinOp::Mul, 64, count, size)
        } else {
            u64::MAX.into()
        };
        self.require_bytes(start, bytes).map(|()| bytes)
    }

    fn order(&mut self, comparator: Comparator, a: Value, b: Value) -> Step<'p, Value> {
        let base = comparator.base;
        self.registers[base..base + 2].copy_from_slice(&[a, b]);
        Ok(self.call(comparator.function, Arguments { base, slots: &[POINTER; 2], results: &[INT] }, false)?[0])
    }

    fn sort(&mut self, start: Value, count: u64, spare: Value, comparator: Comparator) -> Step<'p> {
        if count < 2 || comparator.size == 0 {
            return Ok(());
        }
        let at = |index: u64| further(start, index * comparator.size);
        let (mut left, mut right) = (0..count / 2, count / 2..count);
        self.sort(start, left.end, spare, comparator)?;
        self.sort(at(right.start), count - right.start, spare, comparator)?;
        let mut merged = 0;
        while !left.is_empty() {
            let is_left = right.is_empty() || {
                let order = self.order(comparator, at(left.start), at(right.start))?;
                let is_ordered = self.op(BinOp::SLe, 32, order, 0);
                self.decide(0, is_ordered)?
            };
            let next = if is_left { left.next() } else { right.next() };
            self.copy(further(spare, merged), at(next.unwrap_or(0)), comparator.size.into())?;
            merged += comparator.size;
        }
        self.copy(start, spare, merged.into())
    }
}

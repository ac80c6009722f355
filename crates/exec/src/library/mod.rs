//! The pure part of the C library, written so that its results carry terms.

mod chars;
mod format;
mod math;
mod numbers;
mod scan;
mod sort;
mod strings;

use vouchsafe_ir::{Class, FunctionId};
use vouchsafe_solve::{BinOp, UnOp, Value, address, object_of, offset_of};

pub(crate) use chars::tables;

use crate::calls::Arguments;
use crate::machine::{Machine, Step};
use crate::{Fault, Stop, Storage};

pub(crate) type Model = for<'p> fn(&mut Machine<'p>, FunctionId, Arguments) -> Step<'p, Value>;

const ZERO: Value = Value::constant(0);

pub(crate) fn model(name: &str) -> Option<Model> {
    [memory, heap, strings::model, chars::model, numbers::model, format::model, sort::model, math::model, rest]
        .into_iter()
        .find_map(|family| family(name))
}

fn memory(name: &str) -> Option<Model> {
    Some(match name {
        "memcpy" => |m, _, args| {
            let [target, source, size] = m.arguments(args);
            m.copy_apart(target, source, size).map(|()| target)
        },
        "mempcpy" => |m, _, args| {
            let [target, source, size] = m.arguments(args);
            m.copy_apart(target, source, size)?;
            m.offset(target, size, 1)
        },
        "memmove" => |m, _, args| {
            let [target, source, size] = m.arguments(args);
            m.copy(target, source, size).map(|()| target)
        },
        "bcopy" => |m, _, args| {
            let [source, target, size] = m.arguments(args);
            m.copy(target, source, size).map(|()| ZERO)
        },
        "memset" => |m, _, args| {
            let [target, _, size] = m.arguments(args);
            let byte = m.byte_argument(args, 1);
            m.fill(target, byte, size).map(|()| target)
        },
        "bzero" | "explicit_bzero" => |m, _, args| {
            let [target, size] = m.arguments(args);
            m.fill(target, ZERO, size).map(|()| ZERO)
        },
        "alloca" => |m, _, args| m.allocate_local(m.argument(args, 0), None),
        _ => return None,
    })
}

fn heap(name: &str) -> Option<Model> {
    Some(match name {
        "malloc" => |m, function, args| m.allocate(function, args, m.argument(args, 0), false),
        "aligned_alloc" => |m, function, args| {
            let [align, size] = m.arguments(args);
            if !align.word.is_power_of_two() || size.word % align.word != 0 {
                return Err(Stop::Implausible);
            }
            m.allocate(function, args, size, false)
        },
        "calloc" => |m, function, args| {
            let [count, size] = m.arguments(args);
            let product = m.op(BinOp::Mul, 64, count, size);
            m.allocate(
                function,
                args,
                if count.word.checked_mul(size.word).is_some() { product } else { u64::MAX.into() },
                true,
            )
        },
        "realloc" => |m, function, args| m.reallocate(function, args),
        "free" => |m, function, args| {
            m.note_call(m.image.function_id(function), args)?;
            m.release(m.argument(args, 0)).map(|()| ZERO)
        },
        "strdup" | "strndup" => |m, function, args| {
            let most = if args.slots.len() > 1 { m.argument(args, 1).word } else { u64::MAX };
            let text = m.text_at(m.argument(args, 0), most)?;
            let copy = m.allocate(function, args, (text.len() as u64 + 1).into(), false)?;
            if copy.word != 0 {
                m.put_chars(copy, text.into_iter().chain([ZERO]))?;
            }
            Ok(copy)
        },
        _ => return None,
    })
}

fn rest(name: &str) -> Option<Model> {
    Some(match name {
        vouchsafe_ir::SWITCH => |m, _, args| m.switch_probe(args),
        "__errno_location" => |m, _, _| Ok(address(m.image.errno_id(), 0).into()),
        "__assert_fail" => |m, _, _| {
            let last = m.trace.events.iter().rfind(|event| !event.is_aside).map_or(ZERO, |event| event.value);
            m.fault(Fault::Assertion, [last, ZERO])
        },
        // `longjmp` is a stub that does not return, so this returns only once.
        "setjmp" | "_setjmp" | "__sigsetjmp" => {
            |m, _, args| m.require_bytes(m.argument(args, 0), 200.into()).map(|()| ZERO)
        }
        "htons" | "htonl" | "ntohs" | "ntohl" => |m, _, args| {
            let (value, bits) = (m.argument(args, 0), args.slots.first().map_or(32, |slot| slot.bits));
            Ok(m.graph().unary(UnOp::ByteSwap, bits, bits, value))
        },
        "abs" | "labs" | "llabs" => |m, _, args| {
            let (value, bits) = (m.argument(args, 0), args.slots.first().map_or(32, |slot| slot.bits));
            if value.word == 1 << (bits - 1) {
                m.hint(BinOp::Ne, bits, value, value.word);
                return m.fault(Fault::Overflow, [value, ZERO]);
            }
            let (is_negative, negated) = (m.op(BinOp::SLt, bits, value, 0), m.op(BinOp::Sub, bits, ZERO, value));
            Ok(m.graph().select(bits, is_negative, negated, value))
        },
        _ => return None,
    })
}

/// A pointer some bytes further on. Only the first byte keeps the term, which a fault there needs.
fn further(pointer: Value, bytes: u64) -> Value {
    if bytes == 0 { pointer } else { pointer.word.wrapping_add(bytes).into() }
}

impl<'p> Machine<'p> {
    fn arguments<const N: usize>(&self, args: Arguments) -> [Value; N] {
        std::array::from_fn(|index| self.argument(args, index))
    }

    fn byte_argument(&mut self, args: Arguments, index: usize) -> Value {
        let (value, bits) = (self.argument(args, index), args.slots.get(index).map_or(8, |slot| slot.bits));
        if bits == 8 { value } else { self.graph().unary(UnOp::Resize, bits, 8, value) }
    }

    fn char_at(&mut self, pointer: Value, index: u64) -> Step<'p, Value> {
        self.spend(3)?;
        let char = self.load(further(pointer, index), 1, 1, Class::Int)?;
        self.require_known(char).map(|()| char)
    }

    /// A string's characters, or its first `most`, and the terminator if it came within those.
    fn terminated_text_at(&mut self, pointer: Value, most: u64) -> Step<'p, (Vec<Value>, Option<Value>)> {
        let mut text = Vec::new();
        while (text.len() as u64) < most {
            let char = self.char_at(pointer, text.len() as u64).inspect_err(|_| {
                // The text ran off its object, so it has to end sooner.
                text.last().into_iter().for_each(|&last| self.hint(BinOp::Eq, 8, last, 0));
            })?;
            if char.word == 0 {
                return Ok((text, Some(char)));
            }
            text.push(char);
        }
        Ok((text, None))
    }

    fn text_at(&mut self, pointer: Value, most: u64) -> Step<'p, Vec<Value>> {
        let (text, terminator) = self.terminated_text_at(pointer, most)?;
        // Lets the search make the text longer.
        if let Some(terminator) = terminator {
            let is_end = self.op(BinOp::Eq, 8, terminator, 0);
            self.decide(u32::MAX - text.len().min(2) as u32, is_end)?;
        }
        Ok(text)
    }

    /// A text that is about to be copied to `target`. Lets the search make it too long for that.
    fn text_for(&mut self, target: Value, source: Value, most: u64) -> Step<'p, Vec<Value>> {
        let shape = self.shape(object_of(target.word)).filter(|shape| shape.storage != Storage::Pointee);
        if let Some(room) = shape.map(|shape| shape.end - offset_of(target.word)) {
            let length = self.length(source, most)?;
            let fits = self.op(BinOp::SLt, 64, length, room as u64);
            self.decide(7, fits)?;
        }
        self.text_at(source, most)
    }

    fn put_chars(&mut self, pointer: Value, chars: impl IntoIterator<Item = Value>) -> Step<'p> {
        for (index, char) in chars.into_iter().enumerate() {
            self.spend(3)?;
            self.store(further(pointer, index as u64), char, 1, 1, Class::Int)?;
        }
        Ok(())
    }

    /// Forks on whether a character lies in a range.
    fn is_between(&mut self, tag: u32, char: Value, low: u8, high: u8) -> Step<'p, bool> {
        let test = if low == high {
            self.op(BinOp::Eq, 8, char, u64::from(low))
        } else {
            let above = self.op(BinOp::Sub, 8, char, u64::from(low));
            self.op(BinOp::ULe, 8, above, u64::from(high - low))
        };
        self.decide(tag, test)
    }
}

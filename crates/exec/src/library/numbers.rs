//! Reads numbers from text.

use std::ffi::CString;

use vouchsafe_ir::Class;
use vouchsafe_solve::{BinOp, Reading, UnOp, Value};

use super::chars::is_space;
use super::{Model, ZERO, further};
use crate::Stop;
use crate::calls::Arguments;
use crate::machine::{Machine, Step};

/// A number, and how many characters it took; 0 if there was none.
pub(super) struct Parsed {
    pub value: Value,
    pub length: u64,
    pub is_out_of_range: bool,
}

pub(super) fn model(name: &str) -> Option<Model> {
    Some(match name {
        "atoi" | "atol" | "atoll" => |m, _, args| {
            let start = m.argument(args, 0);
            let (parsed, bits) =
                (m.integer_at(start, u64::MAX, 10, true, 0)?, args.results.first().map_or(64, |it| it.bits));
            let narrow = m.graph().unary(UnOp::Resize, 64, bits, parsed.value);
            // Undefined if the number does not fit, though every library lets it pass.
            if parsed.is_out_of_range || UnOp::SignExtend.apply(bits, 64, narrow.word) != parsed.value.word {
                m.hint(BinOp::Eq, 64, parsed.value, 1);
                return Err(Stop::Implausible);
            }
            Ok(narrow)
        },
        "strtol" | "strtoll" | "strtoimax" => |m, _, args| m.convert_integer(args, true),
        "strtoul" | "strtoull" | "strtoumax" => |m, _, args| m.convert_integer(args, false),
        "atof" | "strtod" | "strtof" => |m, _, args| {
            let (start, bits) = (m.argument(args, 0), args.results.first().map_or(64, |it| it.bits));
            let parsed = m.real_at(start, u64::MAX, bits, 0)?;
            m.finish_conversion(start, m.argument(args, 1), parsed)
        },
        "sscanf" => |m, _, args| m.scan(args),
        _ => return None,
    })
}

impl<'p> Machine<'p> {
    fn convert_integer(&mut self, args: Arguments, is_signed: bool) -> Step<'p, Value> {
        let [start, end, radix] = self.arguments(args);
        if radix.word == 1 || radix.word > 36 {
            self.hint(BinOp::Eq, 32, radix, 10);
            return Err(Stop::Implausible);
        }
        let parsed = self.integer_at(start, u64::MAX, radix.word as u32, is_signed, 0)?;
        self.finish_conversion(start, end, parsed)
    }

    fn finish_conversion(&mut self, start: Value, end: Value, parsed: Parsed) -> Step<'p, Value> {
        if parsed.is_out_of_range {
            self.set_errno(libc::ERANGE)?;
        }
        if end.word != 0 {
            self.store(end, further(start, parsed.length).word.into(), 8, 8, Class::Pointer)?;
        }
        Ok(parsed.value)
    }

    /// How many white-space characters come first.
    pub(super) fn skip_spaces(&mut self, start: Value) -> Step<'p, u64> {
        let mut length = 0;
        while is_space(&(self.char_at(start, length)?.word as u8)) {
            length += 1;
        }
        Ok(length)
    }

    /// Reads an integer of at most `width` characters. Its forks take the four tags from `tag` on.
    pub(super) fn integer_at(
        &mut self,
        start: Value,
        width: u64,
        radix: u32,
        is_signed: bool,
        tag: u32,
    ) -> Step<'p, Parsed> {
        let spaces = self.skip_spaces(start)?;
        let start = further(start, spaces);
        let mut chars = Vec::new();
        let mut next = |this: &mut Self, index: usize| -> Step<'p, Value> {
            if index == chars.len() {
                chars.push(if (index as u64) < width { this.char_at(start, index as u64)? } else { ZERO });
            }
            Ok(chars[index])
        };
        let first = next(self, 0)?;
        let is_negative = self.is_between(tag, first, b'-', b'-')?;
        let mut length = usize::from(is_negative || first.word == u64::from(b'+'));
        let is_zero = next(self, length)?.word == u64::from(b'0');
        let has_prefix = matches!(radix, 0 | 16)
            && is_zero
            && next(self, length + 1)?.word | 0x20 == u64::from(b'x')
            && (next(self, length + 2)?.word as u8).is_ascii_hexdigit();
        let radix = match radix {
            _ if has_prefix => 16,
            0 if is_zero => 8,
            0 => 10,
            given => given,
        };
        length += 2 * usize::from(has_prefix);
        let (digits_start, mut magnitude) = (length, 0u128);
        loop {
            let char = next(self, length)?;
            if length == digits_start {
                self.is_between(tag + 1, char, b'0', b'0' + radix.min(10) as u8 - 1)?;
            }
            let Some(digit) = char::from(char.word as u8).to_digit(radix) else { break };
            magnitude = (magnitude * u128::from(radix) + u128::from(digit)).min(1 << 100);
            length += 1;
        }
        chars.truncate(length + 1);
        let most = if is_signed { i64::MAX as u128 + u128::from(is_negative) } else { u64::MAX.into() };
        let is_out_of_range = magnitude > most;
        let overflows = self.graph().text(Reading::Overflow, 1, is_out_of_range.into(), &chars);
        self.decide(tag + 2, overflows)?;
        let word = magnitude.min(most) as u64;
        let word = if is_negative && (is_signed || !is_out_of_range) { word.wrapping_neg() } else { word };
        let value = self.graph().text(Reading::Integer { radix: radix as u8 }, 64, word, &chars);
        Ok(Parsed { value, length: if length == digits_start { 0 } else { spaces + length as u64 }, is_out_of_range })
    }

    /// Reads a float of `bits` bits from at most `width` characters.
    pub(super) fn real_at(&mut self, start: Value, width: u64, bits: u8, tag: u32) -> Step<'p, Parsed> {
        let spaces = self.skip_spaces(start)?;
        let mut chars = Vec::new();
        let text = loop {
            let index = chars.len() as u64;
            let char = if index < width { self.char_at(start, spaces + index)? } else { ZERO };
            chars.push(char);
            // A NaN may have a payload: `nan(0x1)`.
            let is_nan = chars.iter().take(2).any(|char| b"nN".contains(&(char.word as u8)));
            let marks: &[u8] = if is_nan { b"+-(_)" } else { b"+-." };
            if !(char.word as u8).is_ascii_alphanumeric() && !marks.contains(&(char.word as u8)) {
                break CString::new(chars[..chars.len() - 1].iter().map(|char| char.word as u8).collect::<Vec<_>>())
                    .unwrap_or_default();
            }
        };
        self.is_between(tag, chars[0], b'0', b'9')?;
        let mut end = std::ptr::null_mut();
        // SAFETY: the text is terminated, and `end` is left pointing into it.
        let (real, errno) = super::math::with_errno(|| unsafe {
            if bits == 32 {
                libc::strtof(text.as_ptr(), &mut end).into()
            } else {
                libc::strtod(text.as_ptr(), &mut end)
            }
        });
        let length = end.addr() - text.as_ptr().addr();
        let value = self.graph().text(Reading::Real, 64, f64::to_bits(real), &chars[..=length]);
        let value = if bits == 32 { self.graph().unary(UnOp::FloatResize, 64, 32, value) } else { value };
        Ok(Parsed {
            value,
            length: if length == 0 { 0 } else { spaces + length as u64 },
            is_out_of_range: errno == libc::ERANGE,
        })
    }
}

//! `sscanf`.

use vouchsafe_ir::Class;
use vouchsafe_solve::{BinOp, UnOp, Value};

use super::chars::is_space;
use super::format::{Length, Spec};
use super::numbers::Parsed;
use super::{ZERO, further};
use crate::Stop;
use crate::calls::Arguments;
use crate::machine::{Machine, Step};

/// The characters of a `%[...]` set, and how long its text is after the bracket.
fn char_set(text: &[u8]) -> Option<([bool; 256], usize)> {
    let is_negated = text.first() == Some(&b'^');
    let start = usize::from(is_negated);
    let end = start + 1 + text.get(start + 1..)?.iter().position(|&char| char == b']')?;
    let (listed, mut set) = (&text[start..end], [is_negated; 256]);
    for (index, &char) in listed.iter().enumerate() {
        let is_range = char == b'-' && index > 0 && listed.get(index + 1).is_some_and(|&to| listed[index - 1] <= to);
        let members = if is_range { listed[index - 1]..=listed[index + 1] } else { char..=char };
        members.for_each(|member| set[usize::from(member)] = !is_negated);
    }
    Some((set, end + 1))
}

impl<'p> Machine<'p> {
    pub(super) fn scan(&mut self, args: Arguments) -> Step<'p, Value> {
        let text = self.argument(args, 0);
        let format = self.format_at(self.argument(args, 1))?;
        self.terminated_text_at(text, u64::MAX)?;
        let (mut index, mut read, mut assigned, mut targets) = (0, 0, 0, 2..);
        let failure = loop {
            let Some(&expected) = format.get(index) else { return Ok(Value::constant(assigned)) };
            let (here, tag) = (further(text, read), 4 * index as u32);
            index += 1;
            if is_space(&expected) {
                read += self.skip_spaces(here)?;
                continue;
            }
            let spec = (expected == b'%').then(|| Spec::parse(&format, &mut index));
            let skipped = if spec.as_ref().is_none_or(|it| b"c[n".contains(&it.conversion)) {
                0
            } else {
                self.skip_spaces(here)?
            };
            let here = further(here, skipped);
            read += skipped;
            let Some(spec) = spec.filter(|spec| spec.conversion != b'%') else {
                let char = self.char_at(here, 0)?;
                if !self.is_between(tag, char, expected, expected)? {
                    break here;
                }
                read += 1;
                continue;
            };
            let target = (!spec.width_is_argument).then(|| self.argument(args, targets.next().unwrap_or(0)));
            let width = spec.width.unwrap_or(if spec.conversion == b'c' { 1 } else { u64::MAX });
            let length = match spec.conversion {
                b'n' => {
                    target.map_or(Ok(()), |target| self.store_integer(target, read.into(), spec.length))?;
                    continue;
                }
                b'd' | b'i' | b'u' | b'x' | b'X' | b'o' => {
                    let parsed = self.integer_at(here, width, spec.radix(), b"di".contains(&spec.conversion), tag)?;
                    self.require_portable(here, width, &parsed, &spec)?;
                    target
                        .filter(|_| parsed.length > 0)
                        .map_or(Ok(()), |it| self.store_integer(it, parsed.value, spec.length))?;
                    parsed.length
                }
                b'f' | b'g' | b'e' | b'G' | b'E' if spec.length != Length::Extended => {
                    let size = if spec.length == Length::Long { 8 } else { 4 };
                    let parsed = self.real_at(here, width, 8 * size, tag)?;
                    self.require_portable(here, width, &parsed, &spec)?;
                    target
                        .filter(|_| parsed.length > 0)
                        .map_or(Ok(()), |it| self.store(it, parsed.value, size, size, Class::Float))?;
                    parsed.length
                }
                b's' | b'c' | b'[' if spec.length == Length::Int => {
                    let mut set = std::array::from_fn(|char| spec.conversion == b'c' || !is_space(&(char as u8)));
                    if spec.conversion == b'[' {
                        let (listed, length) = char_set(&format[index..]).ok_or(Stop::Implausible)?;
                        (set, index) = (listed, index + length);
                    }
                    let chars = self.scan_chars(here, width, &set, tag)?;
                    let terminator = (spec.conversion != b'c').then_some(ZERO);
                    target
                        .filter(|_| !chars.is_empty())
                        .map_or(Ok(()), |it| self.put_chars(it, chars.iter().copied().chain(terminator)))?;
                    chars.len() as u64
                }
                _ => return Err(Stop::Unmodelled("this conversion of sscanf")),
            };
            if length == 0 {
                break here;
            }
            read += length;
            assigned += u64::from(target.is_some());
        };
        let is_at_end = self.char_at(failure, 0)?.word == 0;
        Ok(Value::constant(if assigned == 0 && is_at_end { u32::MAX.into() } else { assigned }))
    }

    /// Refuses a number that is out of range, which C leaves undefined, or that breaks off as `0x` and `1e+` do, of which
    /// libraries consume different amounts.
    fn require_portable(&mut self, start: Value, width: u64, parsed: &Parsed, spec: &Spec) -> Step<'p> {
        if parsed.is_out_of_range {
            self.hint(BinOp::Eq, self.trace.graph.term(parsed.value).bits, parsed.value, 0);
            return Err(Stop::Implausible);
        }
        if parsed.length == 0 {
            return Ok(());
        }
        let last = self.char_at(start, parsed.length - 1)?.word as u8;
        let next = if parsed.length < width { self.char_at(start, parsed.length)? } else { ZERO };
        let is_real = b"fgeGE".contains(&spec.conversion);
        let breaks_off = match (last.to_ascii_lowercase(), (next.word as u8).to_ascii_lowercase()) {
            (b'0', b'x') => is_real || matches!(spec.radix(), 0 | 16),
            (_, b'e' | b'p') | (b'f', b'i') | (b'n', b'(') | (b')', _) => is_real,
            _ => false,
        };
        if breaks_off {
            self.hint(BinOp::Eq, 8, next, u64::from(b' '));
            return Err(Stop::Implausible);
        }
        Ok(())
    }

    fn scan_chars(&mut self, start: Value, width: u64, set: &[bool; 256], tag: u32) -> Step<'p, Vec<Value>> {
        let sample = (b'a'..=u8::MAX).chain(1..b'a').find(|&char| set[usize::from(char)]).unwrap_or(b'a');
        let mut chars = Vec::new();
        while (chars.len() as u64) < width {
            let char = self.char_at(start, chars.len() as u64)?;
            let (is_sample, is_space) =
                (self.op(BinOp::Eq, 8, char, u64::from(sample)), self.op(BinOp::Eq, 8, char, 32));
            self.decide(tag + u32::from(chars.is_empty()), is_sample)?;
            self.decide(tag + 2, is_space)?;
            if char.word == 0 || !set[char.word as usize] {
                break;
            }
            chars.push(char);
        }
        Ok(chars)
    }

    fn store_integer(&mut self, target: Value, value: Value, length: Length) -> Step<'p> {
        let size = length.bytes();
        let narrow = self.graph().unary(UnOp::Resize, 64, 8 * size, value);
        self.store(target, narrow, size, size, Class::Int)
    }
}

//! `sprintf` and its relatives.

use std::ffi::CString;

use vouchsafe_ir::Class;
use vouchsafe_solve::{BinOp, UnOp, Value, signed};

use super::{Model, ZERO, further};
use crate::Stop;
use crate::machine::{Machine, Step};

/// The widest field that we write.
const WIDEST: u64 = 400;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Length {
    Char,
    Short,
    Int,
    Long,
    /// `L`.
    Extended,
}

impl Length {
    pub fn bytes(self) -> u8 {
        match self {
            Self::Char => 1,
            Self::Short => 2,
            Self::Int => 4,
            Self::Long | Self::Extended => 8,
        }
    }
}

/// What follows a `%`.
pub(super) struct Spec {
    flags: String,
    pub width: Option<u64>,
    /// A `*`, which to `sscanf` means that nothing is assigned.
    pub width_is_argument: bool,
    precision: Option<u64>,
    precision_is_argument: bool,
    pub length: Length,
    pub conversion: u8,
}

impl Spec {
    pub fn parse(format: &[u8], index: &mut usize) -> Self {
        let mut take = |set: &[u8]| {
            let length = format[*index..].iter().take_while(|char| set.contains(char)).count();
            *index += length;
            String::from_utf8_lossy(&format[*index - length..*index]).into_owned()
        };
        let (flags, width_is_argument, width) =
            (take(b"-+ #0"), !take(b"*").is_empty(), take(b"0123456789").parse().ok());
        let has_precision = !take(b".").is_empty();
        let (precision_is_argument, digits) = (!take(b"*").is_empty(), take(b"0123456789"));
        let length = match take(b"hlLzjtq").as_str() {
            "hh" => Length::Char,
            "h" => Length::Short,
            "" => Length::Int,
            "L" => Length::Extended,
            _ => Length::Long,
        };
        let conversion = format.get(*index).copied().unwrap_or(0);
        *index = format.len().min(*index + 1);
        let precision = has_precision.then(|| digits.parse().unwrap_or(0));
        Self { flags, width, width_is_argument, precision, precision_is_argument, length, conversion }
    }

    pub fn radix(&self) -> u32 {
        match self.conversion {
            b'x' | b'X' => 16,
            b'o' => 8,
            b'i' => 0,
            _ => 10,
        }
    }

    /// A number, as the C library writes it.
    fn number(&self, word: u64, is_real: bool) -> Vec<Value> {
        let width = self.width.map_or(String::new(), |width| width.to_string());
        let precision = self.precision.map_or(String::new(), |precision| format!(".{precision}"));
        let length = if is_real { "" } else { "ll" };
        let format = CString::new(format!("%{}{width}{precision}{length}{}", self.flags, char::from(self.conversion)))
            .unwrap_or_default();
        let mut text = [0u8; 2 * WIDEST as usize];
        let (buffer, size) = (text.as_mut_ptr().cast(), text.len());
        // SAFETY: the format has one conversion, of the type that is passed, and the size is the buffer's.
        let written = unsafe {
            if is_real {
                libc::snprintf(buffer, size, format.as_ptr(), f64::from_bits(word))
            } else {
                libc::snprintf(buffer, size, format.as_ptr(), word)
            }
        };
        text.iter().take(written.max(0) as usize).map(|&char| u64::from(char).into()).collect()
    }
}

pub(super) fn model(name: &str) -> Option<Model> {
    Some(match name {
        "sprintf" => |m, _, args| {
            let area = m.pack_variable_arguments(args, 2)?;
            m.print(m.argument(args, 0), u64::MAX.into(), m.argument(args, 1), area.into())
        },
        "snprintf" => |m, _, args| {
            let ([target, size, format], area) = (m.arguments(args), m.pack_variable_arguments(args, 3)?);
            m.print(target, size, format, area.into())
        },
        "vsprintf" => |m, _, args| {
            let area = m.load(further(m.argument(args, 2), 8), 8, 8, Class::Pointer)?;
            m.print(m.argument(args, 0), u64::MAX.into(), m.argument(args, 1), area)
        },
        "vsnprintf" => |m, _, args| {
            let [target, size, format, list] = m.arguments(args);
            let area = m.load(further(list, 8), 8, 8, Class::Pointer)?;
            m.print(target, size, format, area)
        },
        _ => return None,
    })
}

impl<'p> Machine<'p> {
    pub(super) fn format_at(&mut self, pointer: Value) -> Step<'p, Vec<u8>> {
        let format = self.terminated_text_at(pointer, u64::MAX)?.0;
        // A made-up format would ask for arguments that the test does not pass.
        if let Some(&percent) = format.iter().find(|char| !char.is_constant() && char.word == u64::from(b'%')) {
            self.hint(BinOp::Eq, 8, percent, u64::from(b'a'));
            return Err(Stop::Implausible);
        }
        Ok(format.into_iter().map(|char| char.word as u8).collect())
    }

    fn print(&mut self, target: Value, size: Value, format: Value, mut area: Value) -> Step<'p, Value> {
        let format = self.format_at(format)?;
        let (mut text, mut index) = (Vec::new(), 0);
        while let Some(&char) = format.get(index) {
            index += 1;
            if char == b'%' {
                text.extend(self.convert(Spec::parse(&format, &mut index), &mut area)?);
            } else {
                text.push(u64::from(char).into());
            }
        }
        let length = text.len() as u64;
        self.spend(length)?;
        let fits = self.op(BinOp::ULt, 64, length.into(), size);
        self.decide(0, fits)?;
        if size.word > 0 {
            text.truncate((size.word - 1).min(length) as usize);
            self.require_bytes(target, (text.len() as u64 + 1).into())?;
            self.put_chars(target, text.into_iter().chain([ZERO]))?;
        }
        Ok(length.into())
    }

    fn next_argument(&mut self, area: &mut Value, size: u8, class: Class) -> Step<'p, Value> {
        let value = self.load(*area, size, 1, class)?;
        *area = further(*area, 8);
        if class != Class::Pointer {
            self.require_known(value)?;
        }
        Ok(value)
    }

    /// The argument for a `*`.
    fn next_size(&mut self, area: &mut Value) -> Step<'p, i64> {
        let given = self.next_argument(area, 4, Class::Int)?;
        let size = signed(given.word, 32);
        if size.unsigned_abs() > WIDEST {
            self.hint(BinOp::ULe, 32, given, 8);
        }
        Ok(size)
    }

    fn convert(&mut self, mut spec: Spec, area: &mut Value) -> Step<'p, Vec<Value>> {
        if spec.width_is_argument {
            let width = self.next_size(area)?;
            spec.flags.extend((width < 0).then_some('-'));
            spec.width = Some(width.unsigned_abs());
        }
        if spec.precision_is_argument {
            spec.precision = self.next_size(area)?.try_into().ok();
        }
        if spec.width.max(spec.precision) > Some(WIDEST) {
            return Err(Stop::Implausible);
        }
        self.spend(40)?;
        let mut chars = match spec.conversion {
            b'%' => return Ok(vec![u64::from(b'%').into()]),
            b'd' | b'i' | b'u' | b'x' | b'X' | b'o' => {
                let (size, bits) = (spec.length.bytes(), 8 * spec.length.bytes());
                let word = self.next_argument(area, size.max(4), Class::Int)?.word & vouchsafe_solve::mask(bits);
                return Ok(
                    spec.number(if b"di".contains(&spec.conversion) { signed(word, bits) as u64 } else { word }, false)
                );
            }
            b'f' | b'F' | b'g' | b'G' | b'e' | b'E' | b'a' | b'A' if spec.length != Length::Extended => {
                self.spend(200)?;
                return Ok(spec.number(self.next_argument(area, 8, Class::Float)?.word, true));
            }
            b'c' if spec.length == Length::Int => {
                let char = self.next_argument(area, 4, Class::Int)?;
                vec![self.graph().unary(UnOp::Resize, 32, 8, char)]
            }
            b's' if spec.length == Length::Int => {
                let string = self.next_argument(area, 8, Class::Pointer)?;
                self.text_at(string, spec.precision.unwrap_or(u64::MAX))?
            }
            _ => return Err(Stop::Unmodelled("this conversion of printf")),
        };
        let padding = (spec.width.unwrap_or(0) as usize).saturating_sub(chars.len());
        let at = if spec.flags.contains('-') { chars.len() } else { 0 };
        chars.splice(at..at, std::iter::repeat_n(u64::from(b' ').into(), padding));
        Ok(chars)
    }
}

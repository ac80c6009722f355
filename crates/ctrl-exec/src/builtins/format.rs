//! `sprintf` and `sscanf`.

use bstr::ByteSlice;
use sprintf::Printf;
use sprintf::parser::{ConversionType, FormatElement, NumericParam, parse_format_string};
use vouchsafe_ctrl_front::Base;
use vouchsafe_solve::StringOp;

use super::{Call, Table, count, failed, int};
use crate::convert::number_length;
use crate::{Flow, Text, Value};

pub(super) const ALL: Table = &[("sprintf sprintfPL sprintfUL", print), ("sscanf sscanfPL sscanfUL", scan)];

fn print(call: &mut Call) -> Flow<Value> {
    let format = call.text(1)?.lossy().into_owned();
    let (Ok(elements), mut all, mut next) = (parse_format_string(&format), Text::default(), 2) else { return failed() };
    for element in elements {
        let part = match element {
            FormatElement::Verbatim(text) => Text::from(text),
            FormatElement::Format(spec) if spec.conversion_type == ConversionType::PercentSign => "%".into(),
            FormatElement::Format(mut spec) => {
                for size in [&mut spec.width, &mut spec.precision] {
                    if *size == NumericParam::FromArgument {
                        (*size, next) = (NumericParam::Literal(call.number(next)?), next + 1);
                    }
                }
                let sizes = [spec.width, spec.precision].map(|it| {
                    if let NumericParam::Literal(size) = it
                        && size < i32::MAX
                    {
                        size.unsigned_abs() as usize
                    } else {
                        0
                    }
                });
                call.machine.make_room(sizes[0] + sizes[1], sizes[0] + sizes[1])?;
                let usual = if spec.conversion_type == ConversionType::String { Base::String } else { Base::Int };
                let value = call.machine.settle(call.value(next), usual.into())?;
                let (rules, plain) = (call.machine.rules, call.text(next)?);
                // Only `%s` prints it that way.
                call.machine.rules = if usual == Base::String { call.machine.rules } else { rules };
                next += 1;
                let printed = match spec.conversion_type {
                    ConversionType::String => plain.lossy().as_ref().format(&spec),
                    ConversionType::Char => char::from(call.machine.word(value, Base::Char)?.word as u8).format(&spec),
                    ConversionType::DecInt => (call.machine.word(value, Base::Long)?.word as i64).format(&spec),
                    ConversionType::OctInt | ConversionType::HexIntLower | ConversionType::HexIntUpper => {
                        (call.machine.word(value, Base::UInt)?.word as u32).format(&spec)
                    }
                    _ => call.real(next - 1)?.format(&spec),
                };
                let Ok(printed) = printed else { return failed() };
                call.machine.derive(StringOp::Like, printed, &[&plain], &[])
            }
        };
        all = call.machine.join(&all, &part)?;
    }
    let length = all.bytes.len();
    call.set(0, all).and_then(|()| count(length))
}

/// How many bytes at the start of `text` a conversion takes, and what is left of the format after it.
fn field<'f>(format: &'f [u8], text: &[u8]) -> Option<(usize, &'f [u8])> {
    let run = |is_part: &dyn Fn(&u8) -> bool| text.iter().take_while(|it| is_part(it)).count();
    Some(match format {
        [b'd' | b'u', rest @ ..] => (number_length(text, false), rest),
        [b'f' | b'e' | b'g', rest @ ..] => (number_length(text, true), rest),
        [b'x' | b'X', rest @ ..] => (run(&u8::is_ascii_hexdigit), rest),
        [b's', rest @ ..] => (run(&|it| !it.is_ascii_whitespace()), rest),
        [b'c', rest @ ..] => (text.len().min(1), rest),
        [b'[', rest @ ..] => {
            let (set, rest) = rest.split_once_str("]")?;
            let pattern =
                [b"[", &set.strip_prefix(b"^").map_or(set.to_vec(), |it| [b"!", it].concat())[..], b"]"].concat();
            (run(&|&byte| super::strings::is_match(&pattern, &[byte])), rest)
        }
        _ => return None,
    })
}

fn scan(call: &mut Call) -> Flow<Value> {
    let (text, format) = (call.text(0)?, call.text(1)?);
    // What follows only guides the search, so its terms must not pass for exact.
    let text = call.machine.derive(StringOp::Like, &text.bytes, &[&text], &[]);
    let (mut rest, mut format, mut stored) = (&text.bytes[..], &format.bytes[..], 0);
    // The text, were it to go on as the format wants.
    let mut fitting = None;
    while let [first, more @ ..] = format {
        let done = &text.bytes[..text.bytes.len() - rest.len()];
        format = more.strip_prefix(b"%").filter(|_| *first == b'%').unwrap_or(more);
        if first.is_ascii_whitespace() {
            rest = rest.trim_ascii_start();
        } else if *first != b'%' || format.len() < more.len() {
            let Some(after) = rest.strip_prefix(&[*first]) else {
                fitting = Some([done, &[*first], format.split_str("%").next().unwrap_or_default(), b"1"].concat());
                break;
            };
            rest = after;
        } else {
            let (flags, conversion) = more.split_at(more.find_not_byteset("*0123456789lh").unwrap_or(more.len()));
            let width = flags.trim_with(|it| !it.is_ascii_digit()).to_str_lossy().parse().unwrap_or(usize::MAX);
            rest = if matches!(conversion.first(), Some(b'c' | b'[')) { rest } else { rest.trim_ascii_start() };
            let Some((length @ 1.., after)) = field(conversion, &rest[..rest.len().min(width)]) else {
                fitting = Some([done, b"1"].concat());
                break;
            };
            let part = call.machine.derive(
                StringOp::Slice,
                &rest[..length],
                &[&text],
                &[((text.bytes.len() - rest.len()) as u64).into(), super::strings::REST],
            );
            let value = match conversion[0] {
                b'd' | b'u' => call.machine.convert(part.into(), Base::Int.into())?,
                b'f' | b'e' | b'g' => call.machine.convert(part.into(), Base::Float.into())?,
                b'x' | b'X' => (u32::from_str_radix(&part.lossy(), 16).unwrap_or(0) as i32).into(),
                _ => part.into(),
            };
            if !flags.starts_with(b"*") {
                call.set(2 + stored, value)?;
                stored += 1;
            }
            (rest, format) = (&rest[length..], after);
        }
    }
    let result = if stored == 0 && text.bytes.trim_ascii().is_empty() { u32::MAX.into() } else { stored as u64 };
    let is_other = call.machine.is_equal_text(&text, &fitting.clone().map_or("?".into(), Text::from));
    let other = if fitting.is_some() { stored as u64 + 1 } else { 0 };
    int(if is_other.word == 1 {
        result.into()
    } else {
        call.machine.trace.graph.select(32, is_other, other.into(), result.into())
    })
}

//! `<string.h>`, apart from copying memory.

use vouchsafe_ir::Class;
use vouchsafe_solve::{BinOp, Reading, UnOp, Value};

use super::{Model, ZERO, further};
use crate::machine::{Machine, Step};

const ALL: Value = Value::constant(u64::MAX);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Comparing {
    Bytes,
    Text,
    TextInAnyCase,
}

pub(super) fn model(name: &str) -> Option<Model> {
    Some(match name {
        "strlen" => |m, _, args| m.length(m.argument(args, 0), u64::MAX),
        "strnlen" => |m, _, args| m.length(m.argument(args, 0), m.argument(args, 1).word),
        "memcmp" | "bcmp" => |m, _, args| {
            let [a, b, size] = m.arguments(args);
            m.require_bytes(a, size)?;
            m.require_bytes(b, size)?;
            m.compare(a, b, size, Comparing::Bytes)
        },
        "strcmp" => |m, _, args| m.compare(m.argument(args, 0), m.argument(args, 1), ALL, Comparing::Text),
        "strncmp" => {
            |m, _, args| m.compare(m.argument(args, 0), m.argument(args, 1), m.argument(args, 2), Comparing::Text)
        }
        "strcasecmp" => |m, _, args| m.compare(m.argument(args, 0), m.argument(args, 1), ALL, Comparing::TextInAnyCase),
        "strncasecmp" => |m, _, args| {
            m.compare(m.argument(args, 0), m.argument(args, 1), m.argument(args, 2), Comparing::TextInAnyCase)
        },
        "strcpy" | "stpcpy" => |m, function, args| {
            let [target, source] = m.arguments(args);
            let length = m.text_for(target, source, u64::MAX)?.len() as u64;
            m.copy_apart(target, source, (length + 1).into())?;
            Ok(further(target, if m.program.functions[function].name == "stpcpy" { length } else { 0 }))
        },
        "strncpy" => |m, _, args| {
            let [target, source, size] = m.arguments(args);
            m.require_bytes(target, size)?;
            let length = m.text_at(source, size.word)?.len() as u64;
            m.copy_apart(target, source, length.into())?;
            m.fill(further(target, length), ZERO, (size.word - length).into()).map(|()| target)
        },
        "strcat" | "strncat" => |m, _, args| {
            let [target, source, most] = m.arguments(args);
            let end = further(target, m.text_at(target, u64::MAX)?.len() as u64);
            let length = m.text_for(end, source, if args.slots.len() > 2 { most.word } else { u64::MAX })?.len() as u64;
            m.copy_apart(end, source, length.into())?;
            m.put_chars(further(end, length), [ZERO]).map(|()| target)
        },
        "memchr" | "memrchr" => |m, function, args| {
            let ([start, _, size], wanted) = (m.arguments(args), m.byte_argument(args, 1));
            let is_backwards = m.program.functions[function].name == "memrchr";
            let is_empty = m.op(BinOp::Eq, 64, size, 0);
            m.decide(1, is_empty)?;
            m.find(
                start,
                wanted,
                &mut (0..size.word).map(|index| if is_backwards { size.word - 1 - index } else { index }),
            )
        },
        "strchr" | "strrchr" => |m, function, args| {
            let (start, wanted) = (m.argument(args, 0), m.byte_argument(args, 1));
            let length = m.text_at(start, u64::MAX)?.len() as u64;
            let is_backwards = m.program.functions[function].name == "strrchr";
            m.find(start, wanted, &mut (0..=length).map(|index| if is_backwards { length - index } else { index }))
        },
        "strstr" => |m, _, args| m.find_text(m.argument(args, 0), m.argument(args, 1)),
        "strspn" => |m, _, args| m.span(m.argument(args, 0), m.argument(args, 1), true).map(Value::from),
        "strcspn" => |m, _, args| m.span(m.argument(args, 0), m.argument(args, 1), false).map(Value::from),
        "strpbrk" => |m, _, args| {
            let [start, set] = m.arguments(args);
            let length = m.span(start, set, false)?;
            Ok(if m.char_at(start, length)?.word == 0 { ZERO } else { further(start, length) })
        },
        "strtok" => |m, _, args| {
            let [start, set] = m.arguments(args);
            let (token, rest) = m.token(if start.word == 0 { m.token_rest } else { start }, set)?;
            m.token_rest = rest;
            Ok(token)
        },
        "strtok_r" => |m, _, args| {
            let [start, set, saved] = m.arguments(args);
            let start = if start.word == 0 { m.load(saved, 8, 8, Class::Pointer)? } else { start };
            let (token, rest) = m.token(start, set)?;
            m.store(saved, rest, 8, 8, Class::Pointer).map(|()| token)
        },
        "strsep" => |m, _, args| {
            let [saved, set] = m.arguments(args);
            let start = m.load(saved, 8, 8, Class::Pointer)?;
            if start.word != 0 {
                let rest = m.cut(start, set)?.unwrap_or(ZERO);
                m.store(saved, rest, 8, 8, Class::Pointer)?;
            }
            Ok(start)
        },
        _ => return None,
    })
}

impl<'p> Machine<'p> {
    pub(super) fn length(&mut self, start: Value, most: u64) -> Step<'p, Value> {
        let (mut text, terminator) = self.terminated_text_at(start, most)?;
        let length = text.len() as u64;
        text.extend(terminator);
        Ok(self.graph().text(Reading::Length, 64, length, &text))
    }

    fn compare(&mut self, a: Value, b: Value, most: Value, comparing: Comparing) -> Step<'p, Value> {
        let is_empty = self.op(BinOp::Eq, 64, most, 0);
        self.decide(1, is_empty)?;
        let mut difference = ZERO;
        for index in 0..most.word {
            let chars = [self.char_at(a, index)?, self.char_at(b, index)?];
            let [x, y] = chars.map(|char| {
                let wide = self.graph().unary(UnOp::Resize, 8, 32, char);
                if comparing == Comparing::TextInAnyCase { self.change_case(wide, false) } else { wide }
            });
            difference = self.op(BinOp::Sub, 32, x, y);
            let is_equal = self.op(BinOp::Eq, 32, x, y);
            if !self.decide(0, is_equal)? {
                return Ok(self.graph().inexact(32, difference));
            }
            if x.word == 0 && comparing != Comparing::Bytes {
                break;
            }
        }
        Ok(difference)
    }

    fn find(&mut self, start: Value, wanted: Value, indices: &mut dyn Iterator<Item = u64>) -> Step<'p, Value> {
        for index in indices {
            let char = self.char_at(start, index)?;
            let is_wanted = self.op(BinOp::Eq, 8, char, wanted);
            if self.decide(0, is_wanted)? {
                return self.offset(start, index.into(), 1);
            }
        }
        Ok(ZERO)
    }

    fn find_text(&mut self, start: Value, wanted: Value) -> Step<'p, Value> {
        let wanted = self.text_at(wanted, u64::MAX)?;
        let length = self.text_at(start, u64::MAX)?.len() as u64;
        'places: for place in 0..=length {
            for (index, &char) in wanted.iter().enumerate() {
                let found = self.char_at(start, place + index as u64)?;
                let is_equal = self.op(BinOp::Eq, 8, found, char);
                if !self.decide(index as u32, is_equal)? {
                    continue 'places;
                }
            }
            return self.offset(start, place.into(), 1);
        }
        Ok(ZERO)
    }

    /// How many characters at the start are in the set, or are not.
    fn span(&mut self, start: Value, set: Value, is_inside: bool) -> Step<'p, u64> {
        let set = self.terminated_text_at(set, u64::MAX)?.0;
        let text = self.text_at(start, u64::MAX)?;
        for (index, &char) in text.iter().enumerate() {
            let in_set = set.iter().fold(ZERO, |so_far, &member| {
                let is_member = self.op(BinOp::Eq, 8, char, member);
                self.op(BinOp::Or, 1, so_far, is_member)
            });
            if self.decide(is_inside.into(), in_set)? != is_inside {
                return Ok(index as u64);
            }
        }
        Ok(text.len() as u64)
    }

    /// Ends the text at its first character from the set, and gives what follows.
    fn cut(&mut self, start: Value, set: Value) -> Step<'p, Option<Value>> {
        let end = further(start, self.span(start, set, false)?);
        if self.char_at(end, 0)?.word == 0 {
            return Ok(None);
        }
        self.put_chars(end, [ZERO]).map(|()| Some(further(end, 1)))
    }

    /// The next token or null, and where to go on.
    fn token(&mut self, start: Value, set: Value) -> Step<'p, (Value, Value)> {
        let token = further(start, self.span(start, set, true)?);
        let length = self.terminated_text_at(token, u64::MAX)?.0.len() as u64;
        if length == 0 {
            return Ok((ZERO, token));
        }
        Ok((token, self.cut(token, set)?.unwrap_or(further(token, length))))
    }
}

//! Strings.

use std::rc::Rc;

use bstr::ByteSlice;
use vouchsafe_ctrl_front::{Base, Type, Wrap};
use vouchsafe_solve::{BinOp, StringOp};

use super::{Call, Table, count, int};
use crate::{Flow, List, Machine, Rule, Text, Value, Word};

const WHITE_SPACE: &str = " \t\n\r\x0B\x0C";
/// The length that means all the rest.
pub(super) const REST: Word = Word::constant(u32::MAX as u64);

pub(super) const ALL: Table = &[
    ("strlen", |call| call.text(0).and_then(|text| int(call.machine.length(&text)))),
    ("bloblen", |call| count(call.text(0)?.bytes.len() / 2)),
    ("uniStrLen", |call| {
        call.text(0).and_then(|text| {
            if text.bytes.is_ascii() { int(call.machine.length(&text)) } else { count(text.bytes.chars().count()) }
        })
    }),
    ("strpos", find),
    ("uniStrPos", |call| if call.text(0)?.bytes.is_ascii() { find(call) } else { find_character(call) }),
    ("substr", slice),
    ("uniSubStr", |call| if call.text(0)?.bytes.is_ascii() { slice(call) } else { characters(call) }),
    ("strsplit", split),
    ("strreplace uniStrReplace", |call| {
        call.current(0)
            .and_then(|old| replace(call, old))
            .and_then(|(new, times)| call.set(0, new).and_then(|()| int(times)))
    }),
    ("strltrim", |call| trim(call, true, false)),
    ("strrtrim", |call| trim(call, false, true)),
    ("strtoupper uniStrToUpper", |call| alike(call, |it| it.to_uppercase())),
    ("strtolower uniStrToLower", |call| alike(call, |it| it.to_lowercase())),
    ("strjoin", |call| {
        call.list(0)?
            .map_or(Ok(Text::default()), |list| call.text(1).and_then(|glue| call.machine.joined(&list, &glue)))
            .map(Value::from)
    }),
    ("strtok", |call| {
        Ok(call
            .text(0)?
            .bytes
            .find_byteset(if call.has(1) { call.text(1)? } else { ",.:".into() }.bytes)
            .map_or(-1, |at| at as i32)
            .into())
    }),
    ("strexpand", expand),
    ("patternMatch", pattern_match),
    ("dynPatternMatch", |call| {
        let (pattern, list) =
            (call.text(0)?, call.machine.convert(call.value(1), Type::from(Base::String).within(Wrap::Dyn))?);
        let Value::List(list) = list else { return Ok(list) };
        call.machine.filtered(&list, |machine, item| machine.matches(&pattern, item.clone()))
    }),
    ("makeUnixPath", |call| alike(call, |it| it.replace("\\", "/"))),
    ("baseName", |call| {
        alike(call, |it| it.trim_end_with(|it| it == '/').rsplit_str("/").next().unwrap_or_default().into())
    }),
    ("dirName", |call| {
        alike(call, |it| it.trim_end_with(|it| it == '/').rfind("/").map_or(&b"./"[..], |at| &it[..=at]).into())
    }),
    ("getExt", |call| alike(call, |it| extension(it).map_or(&[][..], |at| &it[at + 1..]).into())),
    ("delExt", |call| alike(call, |it| it[..extension(it).unwrap_or(it.len())].into())),
];

fn extension(path: &[u8]) -> Option<usize> {
    path.rfind_byteset("./").filter(|&at| path[at] == b'.')
}

/// What is left of a pattern whose first element matches a byte.
fn step(pattern: &[u8], byte: u8) -> Option<&[u8]> {
    match pattern {
        [b'?', rest @ ..] => Some(rest),
        [b'[', rest @ ..] if let Some((set, rest)) = rest.split_once_str("]") => {
            let (is_negated, set) = set.strip_prefix(b"!").map_or((false, set), |set| (true, set));
            let is_in = set.windows(3).any(|it| it[1] == b'-' && (it[0]..=it[2]).contains(&byte))
                || (byte != b'-' && set.contains(&byte));
            (is_in != is_negated).then_some(rest)
        }
        [b'\\', first, rest @ ..] | [first, rest @ ..] => (*first == byte).then_some(rest),
        [] => None,
    }
}

pub(crate) fn is_match(mut pattern: &[u8], mut text: &[u8]) -> bool {
    // After the last `*`: the rest of the pattern, and the text that it is tried on.
    let mut fallback: Option<(&[u8], &[u8])> = None;
    loop {
        (pattern, text) = match (pattern, text, fallback) {
            ([b'*', rest @ ..], ..) => *fallback.insert((rest, text)),
            ([], [], _) => return true,
            (_, [byte, more @ ..], _) if let Some(rest) = step(pattern, *byte) => (rest, more),
            (.., Some((rest, [_, more @ ..]))) => *fallback.insert((rest, more)),
            _ => return false,
        };
    }
}

impl Machine<'_> {
    pub(super) fn length(&mut self, text: &Text) -> Word {
        self.measure(StringOp::Length, 32, text.bytes.len() as u64, &[text], &[])
    }

    fn matches(&mut self, pattern: &Text, value: Value) -> Flow<Word> {
        let text = self.text(value)?;
        self.spend(4 + pattern.bytes.len() * text.bytes.len() / 64)?;
        Ok(self.measure(StringOp::Matches, 1, is_match(&pattern.bytes, &text.bytes).into(), &[pattern, &text], &[]))
    }

    pub(super) fn slice(&mut self, text: &Text, start: Word, length: Word) -> Text {
        let (from, most) = (start.word as i32, if length == REST { i32::MAX } else { length.word as i32 });
        let rest = text.bytes.get(from as usize..).unwrap_or_default();
        _ = (from < 0 || (length != REST && !rest.is_empty() && most as i64 > rest.len() as i64))
            && self.rule(Rule::SubstrRange);
        let part = &rest[..rest.len().min(most.max(0) as usize)];
        if from >= 0 && most >= 1 {
            return self.derive(StringOp::Slice, part, &[text], &[start, length]);
        }
        let is_outside = if from < 0 {
            self.trace.graph.binary(BinOp::SLt, 32, start, 0.into())
        } else {
            self.trace.graph.binary(BinOp::SLt, 32, length, 1.into())
        };
        self.derive(StringOp::Unless, part, &[&Text::default()], &[is_outside])
    }

    pub(super) fn place_of(&mut self, text: &Text, needle: &Text, start: Word) -> Word {
        let is_hidden = needle.bytes.is_empty() && self.rule(Rule::EmptyNeedle);
        let found =
            text.bytes.get(start.word as usize..).and_then(|rest| rest.find(&needle.bytes)).filter(|_| !is_hidden);
        self.measure(
            StringOp::Find,
            32,
            found.map_or(REST.word, |at| at as u64 + start.word),
            &[text, needle],
            &[start],
        )
    }
}

pub(super) fn find(call: &mut Call) -> Flow<Value> {
    let (text, needle, start) = (call.text(0)?, call.text(1)?, call.word(2)?);
    int(call.machine.place_of(&text, &needle, start))
}

fn find_character(call: &mut Call) -> Flow<Value> {
    let (text, needle, start) = (call.text(0)?, call.text(1)?, call.number(2)? as usize);
    let found =
        text.bytes.char_indices().enumerate().skip(start).find(|(_, it)| text.bytes[it.0..].starts_with(&needle.bytes));
    Ok(found.map_or(-1, |it| it.0 as i32).into())
}

pub(super) fn slice(call: &mut Call) -> Flow<Value> {
    let (text, start, length) = (call.text(0)?, call.word(1)?, call.word(2)?);
    let length = if !call.has(2) {
        REST
    } else if length.word == REST.word {
        0.into()
    } else {
        length
    };
    Ok(call.machine.slice(&text, start, length).into())
}

fn characters(call: &mut Call) -> Flow<Value> {
    let (text, start, length) = (call.text(0)?, call.number(1)?, if call.has(2) { call.number(2)? } else { i32::MAX });
    Ok(Value::string(String::from_iter(text.bytes.chars().skip(start as usize).take(length.max(0) as usize))))
}

pub(super) fn split(call: &mut Call) -> Flow<Value> {
    let (text, delimiters) = (call.text(0)?, call.text(1)?);
    let mut pieces: Vec<&[u8]> = text.bytes.split(|byte| delimiters.bytes.contains(byte)).collect();
    if !(text.bytes.is_empty() && call.machine.rule(Rule::SplitEmpty)) {
        pieces.pop_if(|last| last.is_empty());
    }
    call.machine.spend(6 * pieces.len())?;
    let length = call.machine.measure(StringOp::Pieces, 32, pieces.len() as u64, &[&text, &delimiters], &[]);
    let items = pieces.into_iter().zip(0..).map(|(piece, index)| {
        call.machine.derive(StringOp::Piece, piece, &[&text, &delimiters], &[index.into()]).into()
    });
    Ok(Value::List(Rc::new(List { ty: Type::from(Base::String).within(Wrap::Dyn), items: items.collect(), length })))
}

/// The new text, and how many were replaced.
pub(super) fn replace(call: &mut Call, subject: Value) -> Flow<(Text, Word)> {
    let (text, old, new) = (call.machine.text(subject)?, call.text(1)?, call.text(2)?);
    if old.bytes.is_empty() {
        call.machine.rule(Rule::EmptyNeedle);
        return Ok((text, 0.into()));
    }
    let times = text.bytes.find_iter(&old.bytes).count();
    let size = text.bytes.len() + times * new.bytes.len();
    call.machine.make_room(size, size)?;
    let place = call.machine.place_of(&text, &old, 0.into());
    let is_there = call.machine.trace.graph.binary(BinOp::SLe, 32, 0.into(), place);
    let times = call.machine.trace.graph.select(32, is_there, (times.max(1) as u64).into(), 0.into());
    Ok((call.machine.derive(StringOp::Like, text.bytes.replace(&old.bytes, &new.bytes), &[&text], &[]), times))
}

pub(super) fn alike(call: &mut Call, change: impl Fn(&[u8]) -> Vec<u8>) -> Flow<Value> {
    let text = call.text(0)?;
    Ok(call.machine.derive(StringOp::Like, change(&text.bytes), &[&text], &[]).into())
}

pub(super) fn trim(call: &mut Call, left: bool, right: bool) -> Flow<Value> {
    let set = if call.has(1) { call.text(1)? } else { WHITE_SPACE.into() }.bytes;
    alike(call, |text| {
        let start = if left { text.find_not_byteset(&set).unwrap_or(text.len()) } else { 0 };
        text[start..if right { text.rfind_not_byteset(&set).map_or(start, |last| last + 1) } else { text.len() }].into()
    })
}

/// Only `\left`, `\right` and `\fill{c}`.
fn expand(call: &mut Call) -> Flow<Value> {
    let (format, width, text) = (call.text(0)?.bytes, call.number(1)?.max(0) as usize, call.text(2)?.bytes);
    call.machine.make_room(width, width)?;
    let fill = format
        .split_once_str("\\fill{")
        .and_then(|it| it.1.get(..1))
        .unwrap_or(b" ")
        .repeat(width.saturating_sub(text.len()));
    Ok(Value::string(if format.contains_str("\\right") { [&fill[..], &text] } else { [&text[..], &fill] }.concat()))
}

fn pattern_match(call: &mut Call) -> Flow<Value> {
    let pattern = call.text(0)?;
    let mut test = |value| call.machine.matches(&pattern, value).map(|bit| Value::Word(Base::Bool, bit));
    match call.arguments.values.get(1).cloned().unwrap_or_default() {
        Value::List(list) => {
            Ok(Value::list(Base::Bool, list.items.iter().cloned().map(test).collect::<Flow<Vec<_>>>()?))
        }
        other => test(other),
    }
}

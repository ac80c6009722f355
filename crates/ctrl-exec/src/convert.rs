//! Conversions between types.

use std::rc::Rc;

use bstr::ByteSlice;
use chrono::{DateTime, NaiveDateTime};
use vouchsafe_ctrl_front::{Base, Type, Wrap};
use vouchsafe_solve::{BinOp, StringOp, UnOp, mask};

use crate::{Flow, List, Machine, Rule, Text, Value, Word, integer};

const TIME_FORMAT: &str = "%Y.%m.%d %H:%M:%S%.3f";
/// A longer string is a constant to the search.
const LONGEST_FOLLOWED: usize = 300;

/// How many bytes at the start of a text make a number.
pub(crate) fn number_length(text: &[u8], is_real: bool) -> usize {
    let candidate = text
        .iter()
        .take(40)
        .take_while(|&&it| it.is_ascii_digit() || b"+-".contains(&it) || (is_real && b".eE".contains(&it)))
        .count();
    (0..=candidate).rev().find(|&length| text[..length].to_str().is_ok_and(|it| it.parse::<f64>().is_ok())).unwrap_or(0)
}

impl Machine<'_> {
    pub fn type_of(&self, value: &Value) -> Type {
        match value {
            Value::Nothing | Value::Open(_) => Base::Any.into(),
            Value::Word(base, _) | Value::Text(base, _) => (*base).into(),
            Value::List(list) => list.ty,
            Value::Map(_) => Base::Mapping.into(),
            Value::Object(class, _) => Base::Named(self.program.classes[*class].name).into(),
            Value::Pointer(ty, ..) => *ty,
            Value::Error(_) => Base::Error.into(),
            Value::Function(_) => Base::Function.into(),
        }
    }

    pub fn blank(&mut self, ty: Type) -> Flow<Value> {
        Ok(match (ty.wrap(), ty.base) {
            (Some(Wrap::Pointer), _) => Value::Pointer(ty, None, 0.into()),
            (Some(_), _) => Value::list_of(ty, Vec::new()),
            (_, Base::Named(_)) if let Some(class) = self.program.class_of(ty) => self.construct(class, &[], 0)?,
            (_, base) if base.bits().is_some() => Value::Word(base, 0.into()),
            (_, base) if base.is_text() => Value::Text(base, Text::default()),
            (_, Base::Mapping) => Value::Map(Rc::default()),
            (_, Base::Error) => Value::Error(Rc::default()),
            (_, Base::Function) => Value::Function(None),
            _ => Value::Nothing,
        })
    }

    pub fn convert(&mut self, value: Value, ty: Type) -> Flow<Value> {
        if ty.is_open() || self.type_of(&value) == ty {
            return Ok(value);
        }
        let (is_class, is_pointer) =
            (ty.plain().is_some() && self.program.class_of(ty).is_some(), ty.wrap() == Some(Wrap::Pointer));
        let word_base = ty.plain().filter(|base| base.bits().is_some() && !is_class);
        let text_base = ty.plain().filter(|base| base.is_text());
        Ok(match self.settle(value, ty)? {
            _ if ty.is(Base::Void) => Value::Nothing,
            Value::Nothing => self.blank(ty)?,
            value if self.type_of(&value) == ty => value,
            Value::Pointer(_, cell, is_set) if is_pointer => Value::Pointer(ty, cell, is_set),
            Value::Pointer(_, _, is_set) if ty.is(Base::Bool) => Value::Word(Base::Bool, is_set),
            Value::Pointer(_, None, _) => self.blank(ty)?,
            pointer @ Value::Pointer(..) => self.dereferenced(pointer).and_then(|it| self.convert(it, ty))?,
            value if is_pointer => self.convert(value, ty.inner()).map(|it| self.allocate(ty.inner(), it))?,
            object @ Value::Object(..) if is_class => object,
            Value::Word(from, word) if let Some(to) = word_base => Value::Word(to, self.recast(from, word, to)?),
            Value::Text(_, text) if let Some(to) = word_base => Value::Word(to, self.parse(&text, to)?),
            value if let Some(to) = text_base => Value::Text(to, self.spell(value)?),
            Value::List(list) if ty.is_list() => {
                self.check_depth().and_then(|()| self.spend(3 * list.items.len()))?;
                let items =
                    list.items.iter().map(|item| self.convert(item.clone(), ty.inner())).collect::<Flow<_>>()?;
                Value::List(Rc::new(List { ty, items, length: list.length }))
            }
            Value::List(list) if ty.is(Base::Error) => {
                self.convert(list.items.last().cloned().unwrap_or_default(), ty)?
            }
            value if ty.is_list() => {
                let keeps_empty = !matches!(value, Value::Error(_)) && self.rule(Rule::ScalarToList);
                let Value::Text(_, text) = &value else {
                    return self.convert(value, ty.inner()).map(|it| Value::list_of(ty, vec![it]));
                };
                let is_there = self.is_equal_text(text, &Text::default());
                let length =
                    if keeps_empty { 1.into() } else { self.trace.graph.select(32, is_there, 0.into(), 1.into()) };
                let items = (length.word == 1).then(|| self.convert(value, ty.inner())).transpose()?;
                Value::List(Rc::new(List { ty, items: Vec::from_iter(items), length }))
            }
            Value::Function(function) if ty.is(Base::Bool) => function.is_some().into(),
            _ => {
                self.rule(Rule::Impossible);
                self.blank(ty)?
            }
        })
    }

    pub(crate) fn word(&mut self, value: Value, base: Base) -> Flow<Word> {
        Ok(if let Value::Word(_, word) = self.convert(value, base.into())? { word } else { 0.into() })
    }

    pub(crate) fn truth(&mut self, value: Value) -> Flow<Word> {
        self.word(value, Base::Bool)
    }

    pub(crate) fn text(&mut self, value: Value) -> Flow<Text> {
        self.settle(value, Base::String.into()).and_then(|it| self.spell(it))
    }

    /// For people.
    pub fn shown(&mut self, value: &Value) -> String {
        let (rules, most_work) = (self.rules, std::mem::replace(&mut self.most_work, self.trace.work + 1_000_000));
        let text = self.text(value.clone()).unwrap_or_default();
        (self.rules, self.most_work) = (rules, most_work);
        text.lossy().into_owned()
    }

    pub(crate) fn recast(&mut self, from: Base, word: Word, to: Base) -> Flow<Word> {
        let is_time = |base| matches!(base, Base::Time | Base::AlertTime);
        let (width, bits, graph) = (from.bits().unwrap_or(64), to.bits().unwrap_or(64), &mut self.trace.graph);
        Ok(match (from, to) {
            _ if from == to || (is_time(from) && is_time(to)) => word,
            (Base::Float, Base::Bool) => {
                let is_zero = graph.binary(BinOp::FEq, 64, word, 0.into());
                graph.binary(BinOp::Eq, 1, is_zero, 0.into())
            }
            (_, Base::Bool) => graph.binary(BinOp::Ne, width, word, 0.into()),
            (Base::Float, _) if is_time(to) => {
                let milliseconds = graph.binary(BinOp::FMul, 64, word, 1e3f64.to_bits().into());
                graph.unary(UnOp::FloatToSigned, 64, 64, milliseconds)
            }
            (_, Base::Float) if is_time(from) => {
                let milliseconds = graph.unary(UnOp::SignedToFloat, 64, 64, word);
                graph.binary(BinOp::FDiv, 64, milliseconds, 1e3f64.to_bits().into())
            }
            _ if is_time(from) => {
                let seconds = graph.binary(BinOp::SDiv, 64, word, 1000.into());
                self.recast(Base::Long, seconds, to)?
            }
            _ if is_time(to) => self
                .recast(from, word, Base::Long)
                .map(|seconds| self.trace.graph.binary(BinOp::Mul, 64, seconds, 1000.into()))?,
            (Base::Float, _) => {
                let real = f64::from_bits(word.word);
                let result = graph.unary(UnOp::FloatToSigned, 64, bits, word);
                if integer(to, result) as f64 != real.trunc() {
                    self.shun(Rule::Overflow)?;
                }
                if real.fract() != 0.0 && self.rule(Rule::FloatToInt) {
                    (real.round() as i64 as u64 & mask(bits)).into()
                } else {
                    result
                }
            }
            (_, Base::Float) => {
                graph.unary(if from.is_signed() { UnOp::SignedToFloat } else { UnOp::UnsignedToFloat }, width, 64, word)
            }
            _ if width == bits => word,
            _ => graph.unary(
                if from.is_signed() && bits > width { UnOp::SignExtend } else { UnOp::Resize },
                width,
                bits,
                word,
            ),
        })
    }

    fn parse(&mut self, text: &Text, to: Base) -> Flow<Word> {
        let (trimmed, bits) = (text.bytes.trim(), to.bits().unwrap_or(64));
        let length = number_length(trimmed, to == Base::Float || to == Base::Bool);
        let is_prefix = (1..trimmed.len()).contains(&length) && !matches!(to, Base::Bool | Base::Char | Base::Time);
        let digits = if is_prefix && self.rule(Rule::NumericPrefix) {
            ""
        } else {
            trimmed[..length].to_str().unwrap_or_default()
        };
        let real = digits.parse().unwrap_or(0f64);
        Ok(match to {
            Base::Char => {
                self.measure(StringOp::CharAt, 8, text.bytes.first().map_or(0, |&it| it.into()), &[text], &[0.into()])
            }
            Base::Bool => {
                let is_false = |word: &&[u8]| trimmed.eq_ignore_ascii_case(word);
                let holds = if self.rule(Rule::TextToBool) {
                    ![&b"false"[..], b"0", b""].iter().any(is_false)
                } else {
                    matches!(trimmed, b"TRUE" | b"true") || real != 0.0
                };
                self.measure(StringOp::ToBool, 1, holds.into(), &[text], &[])
            }
            Base::Float => self.measure(StringOp::ToReal, 64, real.to_bits(), &[text], &[]),
            Base::Time | Base::AlertTime => {
                self.rule(Rule::TimeText);
                let time = NaiveDateTime::parse_from_str(&text.lossy(), "%Y.%m.%d %H:%M:%S%.f");
                time.map_or(0, |it| it.and_utc().timestamp_millis() as u64).into()
            }
            Base::Bit32 | Base::Bit64 => (u64::from_str_radix(digits, 2).unwrap_or(0) & mask(bits)).into(),
            _ => self.measure(
                StringOp::ToInteger,
                bits,
                digits.parse::<i128>().unwrap_or(0) as u64 & mask(bits),
                &[text],
                &[],
            ),
        })
    }

    fn spell(&mut self, value: Value) -> Flow<Text> {
        Ok(match value {
            Value::Text(_, text) => text,
            Value::Word(base, word) => self.spell_word(base, word),
            Value::List(list) => self.joined(&list, &" | ".into())?,
            Value::Map(map) => {
                _ = map.entries.len() > 1 && self.rule(Rule::MappingOrder);
                let items = map.entries.values().flat_map(|(key, value)| [key.clone(), value.clone()]);
                self.spell(Value::list(Type::MIXED, items))?
            }
            Value::Error(error) => {
                let notes = Vec::from_iter(error.notes.iter().map(Text::lossy)).join(", ");
                self.rule(Rule::Impossible);
                format!("{}/{}, {notes}", error.code.word as i32, error.catalog.lossy()).into()
            }
            Value::Function(Some(function)) => self.program.function_name(function).into(),
            Value::Nothing => Text::default(),
            _ => {
                self.rule(Rule::Impossible);
                Text::default()
            }
        })
    }

    fn spell_word(&mut self, base: Base, word: Word) -> Text {
        let real = f64::from_bits(word.word);
        match base {
            Base::Bool => self.derive(StringOp::FromBool, if word.word == 1 { "TRUE" } else { "FALSE" }, &[], &[word]),
            Base::Char => self.derive(StringOp::FromChar, [word.word as u8], &[], &[word]),
            Base::Bit32 | Base::Bit64 => format!("{:01$b}", word.word, base.bits().unwrap_or(64).into()).into(),
            Base::Float => {
                let is_plain =
                    (real == 0.0 || (1e-4..1e6).contains(&real.abs())) && format!("{real:.4e}").parse() == Ok(real);
                let is_short = !is_plain && self.rule(Rule::FloatText);
                let is_huge = real != 0.0 && !(1e-5..1e16).contains(&real.abs());
                let text = if is_short {
                    sprintf::sprintf!("%g", real).unwrap_or_default()
                } else if is_huge {
                    format!("{real:e}")
                } else {
                    real.to_string()
                };
                self.derive(StringOp::FromReal, text, &[], &[word])
            }
            Base::Time | Base::AlertTime => {
                self.rule(Rule::TimeText);
                DateTime::from_timestamp_millis(word.word as i64)
                    .unwrap_or_default()
                    .format(TIME_FORMAT)
                    .to_string()
                    .into()
            }
            _ => {
                let wide = if base.is_signed() {
                    word
                } else {
                    self.trace.graph.unary(UnOp::Resize, base.bits().unwrap_or(64), 64, word)
                };
                self.derive(StringOp::FromInteger, integer(base, word).to_string(), &[], &[wide])
            }
        }
    }

    pub(crate) fn joined(&mut self, list: &List, separator: &Text) -> Flow<Text> {
        self.check_depth()?;
        let items = list.items.iter().map(|item| self.text(item.clone())).collect::<Flow<Vec<_>>>()?;
        let size: usize = items.iter().map(|item| item.bytes.len() + separator.bytes.len()).sum();
        self.make_room(size, size + 16 * items.len())?;
        if size > LONGEST_FOLLOWED || self.drawing.is_none() {
            return Ok(bstr::join(&separator.bytes, items.iter().map(|item| &item.bytes)).into());
        }
        let mut all = items.first().cloned().unwrap_or_default();
        for item in items.iter().skip(1) {
            all = self.join(&all, separator).and_then(|it| self.join(&it, item))?;
        }
        let is_empty = self.trace.graph.binary(BinOp::Eq, 32, list.length, 0.into());
        Ok(self.derive(StringOp::Unless, all.bytes.clone(), &[&all], &[is_empty]))
    }

    /// The word that an operator gave for these strings and then these words.
    pub(crate) fn measure(&mut self, op: StringOp, bits: u8, word: u64, texts: &[&Text], words: &[Word]) -> Word {
        let is_constant = texts.iter().all(|text| text.term == 0) && words.iter().all(|word| word.is_constant());
        if is_constant || texts.iter().any(|text| text.bytes.len() > LONGEST_FOLLOWED) {
            return word.into();
        }
        let (graph, mut operands) = (&mut self.trace.graph, [Word::default(); 3]);
        let strings =
            texts.iter().map(|text| if text.term == 0 { graph.string(&text.bytes) } else { graph.value(text.term) });
        operands.iter_mut().zip(strings.chain(words.iter().copied())).for_each(|(slot, operand)| *slot = operand);
        self.trace.work += 4;
        graph.of_strings(op, bits, word, &operands[..texts.len() + words.len()])
    }

    /// The same for one that gave a string.
    pub(crate) fn derive(&mut self, op: StringOp, bytes: impl AsRef<[u8]>, texts: &[&Text], words: &[Word]) -> Text {
        let bytes = bytes.as_ref();
        let is_followed = bytes.len() <= LONGEST_FOLLOWED
            && (texts.iter().any(|it| it.term != 0) || words.iter().any(|it| !it.is_constant()));
        let term = is_followed
            .then(|| self.trace.graph.string(bytes))
            .map_or(0, |string| self.measure(op, 64, string.word, texts, words).term);
        Text { bytes: bytes.into(), term }
    }
}

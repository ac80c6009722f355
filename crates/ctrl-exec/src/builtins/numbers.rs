//! Arithmetic, bits, times and types.

use vouchsafe_ctrl_front::{Base, Operator};
use vouchsafe_solve::BinOp;

use super::{Call, Table, done, int};
use crate::{Flow, Machine, Value};

pub(super) const ALL: Table = &[
    ("floor", |call| real(call, |x, _| x.floor())),
    ("ceil", |call| real(call, |x, _| x.ceil())),
    ("fabs", |call| real(call, |x, _| x.abs())),
    ("fmod", |call| real(call, |x, y| x % y)),
    ("pow", |call| real(call, f64::powf)),
    ("sqrt", |call| real(call, |x, _| x.sqrt())),
    ("exp", |call| real(call, |x, _| x.exp())),
    ("log", |call| real(call, |x, _| x.ln())),
    ("log10", |call| real(call, |x, _| x.log10())),
    ("sin", |call| real(call, |x, _| x.sin())),
    ("cos", |call| real(call, |x, _| x.cos())),
    ("tan", |call| real(call, |x, _| x.tan())),
    ("asin", |call| real(call, |x, _| x.asin())),
    ("acos", |call| real(call, |x, _| x.acos())),
    ("atan", |call| real(call, |x, _| x.atan())),
    ("atan2", |call| real(call, f64::atan2)),
    ("sinh", |call| real(call, |x, _| x.sinh())),
    ("cosh", |call| real(call, |x, _| x.cosh())),
    ("tanh", |call| real(call, |x, _| x.tanh())),
    ("abs", |call| {
        let is_positive = call.machine.operate(Operator::Less, call.value(0), 0.into())?.is_blank();
        if is_positive { Ok(call.value(0)) } else { call.machine.operate(Operator::Subtract, 0.into(), call.value(0)) }
    }),
    ("isnan", |call| Ok(call.real(0)?.is_nan().into())),
    ("isinf", |call| Ok(call.real(0)?.is_infinite().into())),
    ("minINT", |_| Ok(i32::MIN.into())),
    ("maxINT", |_| Ok(i32::MAX.into())),
    ("minUINT", |_| Ok(Value::Word(Base::UInt, 0.into()))),
    ("maxUINT", |_| Ok(Value::Word(Base::UInt, u64::from(u32::MAX).into()))),
    ("minLONG", |_| Ok(Value::Word(Base::Long, (i64::MIN as u64).into()))),
    ("maxLONG", |_| Ok(Value::Word(Base::Long, (i64::MAX as u64).into()))),
    ("minULONG", |_| Ok(Value::Word(Base::ULong, 0.into()))),
    ("maxULONG", |_| Ok(Value::Word(Base::ULong, u64::MAX.into()))),
    ("minFLOAT", |_| Ok(f64::MIN.into())),
    ("maxFLOAT", |_| Ok(f64::MAX.into())),
    ("getBit", |call| call.machine.bit(call.value(0), call.value(1))),
    ("setBit", |call| {
        call.current(0)
            .and_then(|old| call.machine.with_bit(old, call.value(1), call.value(2)))
            .and_then(|new| call.set(0, new))
            .and_then(|()| done())
    }),
    ("checkPattern", |call| {
        let (care, ones) = pattern(call)?;
        let bits = call.machine.word(call.value(0), Base::Bit64)?;
        let masked = call.machine.trace.graph.binary(BinOp::And, 64, bits, care.into());
        let fits = call.machine.trace.graph.binary(BinOp::Eq, 64, masked, ones.into());
        if call.text(1)?.bytes.is_empty() {
            done()
        } else {
            call.machine.recast(Base::Bool, fits, Base::Int).and_then(int)
        }
    }),
    ("setPattern", |call| {
        let ((care, ones), old) = (pattern(call)?, call.current(0).and_then(|it| call.machine.word(it, Base::Bit64))?);
        call.set(0, Value::Word(Base::Bit64, (old.word & !care | ones).into())).and_then(|()| done())
    }),
    ("period", |call| {
        call.machine
            .word(call.value(0), Base::Time)
            .and_then(|it| call.machine.recast(Base::Time, it, Base::Int))
            .and_then(int)
    }),
    ("milliSecond", |call| {
        let time = call.machine.word(call.value(0), Base::Time)?;
        let rest = call.machine.trace.graph.binary(BinOp::URem, 64, time, 1000.into());
        call.machine.recast(Base::Long, rest, Base::Int).and_then(int)
    }),
    ("setPeriod", |call| {
        let milliseconds = i64::from(call.number(1)?) * 1000 + i64::from(call.number(2)?);
        call.set(0, Value::Word(Base::Time, (milliseconds as u64).into())).and_then(|()| done())
    }),
    ("getType", |call| call.machine.type_code(call.value(0)).and_then(int)),
    ("getTypeName", |call| {
        call.machine
            .settle(call.value(0), Base::String.into())
            .map(|it| Value::string(call.machine.program.type_name(call.machine.type_of(&it))))
    }),
    ("isA", |call| {
        call.machine
            .type_code(call.value(0))
            .and_then(|code| call.machine.operate(Operator::Equal, Value::Word(Base::Int, code), call.value(1)))
    }),
    ("equalPtr", |call| call.machine.is_equal(call.value(0), call.value(1)).map(|it| Value::Word(Base::Bool, it))),
    ("assignPtr", |call| {
        let place = call.place(0);
        let (ty, old) = call.machine.locate(&place)?;
        *old = Value::Pointer(ty, None, 0.into());
        call.set(0, call.value(1)).and_then(|()| done())
    }),
];

/// A domain error gives 0.
fn real(call: &mut Call, function: fn(f64, f64) -> f64) -> Flow<Value> {
    let (x, y) = (call.machine.word(call.value(0), Base::Float)?, call.machine.word(call.value(1), Base::Float)?);
    let result =
        Some(function(f64::from_bits(x.word), f64::from_bits(y.word))).filter(|it| !it.is_nan()).unwrap_or(0.0);
    Ok(Value::Word(Base::Float, call.machine.trace.graph.opaque(64, result.to_bits(), x, y)))
}

/// The bits that a pattern such as `1x0` cares about, and those of them that are set.
fn pattern(call: &mut Call) -> Flow<(u64, u64)> {
    let digits = call.text(1)?.bytes;
    Ok(digits.iter().fold((0, 0), |(care, ones), digit| {
        (care << 1 | u64::from(b"01".contains(digit)), ones << 1 | u64::from(*digit == b'1'))
    }))
}

impl Machine<'_> {
    /// A pattern, its type, and the mask of one of its bits, which is 0 past its ends.
    fn masked(&mut self, bits: Value, index: Value) -> Flow<(crate::Word, Base, crate::Word)> {
        let bits = self.settle(bits, Base::Bit32.into())?;
        let base = if self.type_of(&bits).base.bits() == Some(64) { Base::Bit64 } else { Base::Bit32 };
        let (bits, index) = (self.word(bits, base)?, self.word(index, base)?);
        Ok((bits, base, self.trace.graph.binary(BinOp::Shl, base.bits().unwrap_or(32), 1.into(), index)))
    }

    pub(crate) fn bit(&mut self, bits: Value, index: Value) -> Flow<Value> {
        let (bits, base, mask) = self.masked(bits, index)?;
        let masked = self.trace.graph.binary(BinOp::And, base.bits().unwrap_or(32), bits, mask);
        self.recast(base, masked, Base::Bool).and_then(|it| self.recast(Base::Bool, it, Base::Int)).and_then(int)
    }

    pub(crate) fn with_bit(&mut self, bits: Value, index: Value, value: Value) -> Flow<Value> {
        let ((bits, base, mask), is_set) = (self.masked(bits, index)?, self.truth(value)?);
        let (graph, width) = (&mut self.trace.graph, base.bits().unwrap_or(32));
        let set = graph.binary(BinOp::Or, width, bits, mask);
        let cleared = graph.binary(BinOp::Xor, width, set, mask);
        Ok(Value::Word(base, graph.select(width, is_set, set, cleared)))
    }
}

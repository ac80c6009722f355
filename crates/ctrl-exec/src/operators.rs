//! Operators with two operands.

use vouchsafe_ctrl_front::{Base, NodeId, Operator, Type};
use vouchsafe_evidence::Side;
use vouchsafe_search::Hint;
use vouchsafe_solve::{BinOp, StringOp};

use crate::{Aspect, Flow, Machine, Rule, Text, Value, Word, integer};

impl Machine<'_> {
    /// Gives each untyped input the type of the other operand.
    fn settle_both(&mut self, left: Value, right: Value, usual: Base) -> Flow<(Value, Value)> {
        let ty = |this: &Self, other: &Value| {
            Some(this.type_of(other)).filter(|it| !it.is_open() && it.base != Base::Void).unwrap_or(usual.into())
        };
        let right = if let Value::Open(var) = right { self.settled(var).unwrap_or(right) } else { right };
        let left = self.settle(left, ty(self, &right))?;
        Ok((left.clone(), self.settle(right, ty(self, &left))?))
    }

    pub(crate) fn operate(&mut self, operator: Operator, left: Value, right: Value) -> Flow<Value> {
        if let (Value::Word(one, a), Value::Word(other, b)) = (&left, &right) {
            return self.calculate(operator, (*one, *a), (*other, *b));
        }
        let is_equality = matches!(operator, Operator::Equal | Operator::Unequal);
        let (left, right) = self.settle_both(left, right, if is_equality { Base::String } else { Base::Int })?;
        let is_text = |value: &Value| matches!(value, Value::Text(..));
        let is_spelled = |value: &Value| {
            matches!(value, Value::Text(..) | Value::Word(Base::Char, _) | Value::List(_) | Value::Nothing)
        };
        let has_text = is_text(&left) || is_text(&right);
        match (&left, &right) {
            (Value::Word(..), Value::Word(..)) => self.operate(operator, left, right),
            (Value::Pointer(..), Value::Pointer(..)) if is_equality => self.equality(operator, left, right),
            (Value::Pointer(_, None, _), Value::Word(..) | Value::Nothing) => self.operate(operator, 0.into(), right),
            (Value::Word(..) | Value::Nothing, Value::Pointer(_, None, _)) => self.operate(operator, left, 0.into()),
            (Value::Function(function), Value::Pointer(_, None, _)) => {
                self.operate(operator, function.is_some().into(), false.into())
            }
            (Value::Pointer(_, Some(_), _), _) | (_, Value::Pointer(_, Some(_), _)) => {
                let (left, right) = (self.dereferenced(left)?, self.dereferenced(right)?);
                self.check_depth().and_then(|()| self.operate(operator, left, right))
            }
            _ if has_text
                && (operator == Operator::Add
                    || (operator.is_test()
                        && ((is_spelled(&left) && is_spelled(&right)) || self.rule(Rule::TextAndNumber)))) =>
            {
                let (left, right) = (self.text(left)?, self.text(right)?);
                if operator == Operator::Add {
                    self.join(&left, &right).map(Value::from)
                } else {
                    Ok(self.compare(operator, &left, &right))
                }
            }
            (Value::Word(base, _), _) | (_, Value::Word(base, _)) => {
                _ = has_text && self.rule(Rule::TextAndNumber);
                let (left, right) =
                    (self.convert(left.clone(), (*base).into())?, self.convert(right.clone(), (*base).into())?);
                self.operate(operator, left, right)
            }
            _ if is_equality => self.equality(operator, left, right),
            _ => {
                self.rule(Rule::Impossible);
                let (left, right) = (self.word(left, Base::Int)?, self.word(right, Base::Int)?);
                self.calculate(operator, (Base::Int, left), (Base::Int, right))
            }
        }
    }

    pub(crate) fn join(&mut self, left: &Text, right: &Text) -> Flow<Text> {
        let size = left.bytes.len() + right.bytes.len();
        self.make_room(size, size / 4)?;
        Ok(self.derive(StringOp::Join, [&left.bytes[..], &right.bytes].concat(), &[left, right], &[]))
    }

    pub(crate) fn is_equal_text(&mut self, left: &Text, right: &Text) -> Word {
        self.measure(StringOp::Equal, 1, (left.bytes == right.bytes).into(), &[left, right], &[])
    }

    fn as_bool(&mut self, bit: Word, is_negated: bool) -> Value {
        Value::Word(Base::Bool, if is_negated { self.trace.graph.binary(BinOp::Eq, 1, bit, 0.into()) } else { bit })
    }

    fn compare(&mut self, operator: Operator, left: &Text, right: &Text) -> Value {
        let (low, high) =
            if matches!(operator, Operator::Less | Operator::AtLeast) { (left, right) } else { (right, left) };
        let bit = if operator.is_ordering() {
            self.measure(StringOp::Less, 1, (low.bytes < high.bytes).into(), &[low, high], &[])
        } else {
            self.is_equal_text(left, right)
        };
        self.as_bool(bit, matches!(operator, Operator::Unequal | Operator::AtLeast | Operator::AtMost))
    }

    fn equality(&mut self, operator: Operator, left: Value, right: Value) -> Flow<Value> {
        self.is_equal(left, right).map(|bit| self.as_bool(bit, operator == Operator::Unequal))
    }

    /// Part by part. A string never equals a number here.
    pub(crate) fn is_equal(&mut self, left: Value, right: Value) -> Flow<Word> {
        self.spend(3)?;
        let (left, right) = self.settle_both(left, right, Base::String)?;
        let (mut all, parts): (Word, Vec<(Value, Value)>) = match (&left, &right) {
            (Value::Word(..), Value::Word(..)) => {
                return self.operate(Operator::Equal, left, right).and_then(|it| self.truth(it));
            }
            (Value::Text(_, one), Value::Text(_, other)) => return Ok(self.is_equal_text(one, other)),
            (Value::List(one), Value::List(other)) => (
                self.trace.graph.binary(BinOp::Eq, 32, one.length, other.length),
                one.items.iter().cloned().zip(other.items.iter().cloned()).collect(),
            ),
            (Value::Map(one), Value::Map(other)) => {
                let pairs = Vec::from_iter(
                    one.entries
                        .iter()
                        .filter_map(|(key, entry)| Some((entry.1.clone(), other.entries.get(key)?.1.clone()))),
                );
                if pairs.len() < one.entries.len().min(other.entries.len()) {
                    (0.into(), pairs)
                } else {
                    (self.trace.graph.binary(BinOp::Eq, 32, one.length, other.length), pairs)
                }
            }
            (Value::Object(class, one), Value::Object(other_class, other)) if class == other_class => {
                (1.into(), one.iter().cloned().zip(other.iter().cloned()).collect())
            }
            (Value::Pointer(_, Some(one), _), Value::Pointer(_, Some(other), _)) => {
                (u64::from(one == other).into(), Vec::new())
            }
            (Value::Pointer(_, _, one), Value::Pointer(_, _, other)) => {
                (self.trace.graph.binary(BinOp::Eq, 1, *one, *other), Vec::new())
            }
            (Value::Error(one), Value::Error(other)) => {
                (self.trace.graph.binary(BinOp::Eq, 32, one.code, other.code), Vec::new())
            }
            (Value::Function(one), Value::Function(other)) => (u64::from(one == other).into(), Vec::new()),
            _ => (u64::from(matches!((&left, &right), (Value::Nothing, Value::Nothing))).into(), Vec::new()),
        };
        self.check_depth()?;
        for (one, other) in parts {
            all = self.is_equal(one, other).map(|part| self.trace.graph.binary(BinOp::And, 1, all, part))?;
        }
        Ok(all)
    }

    /// Two numbers in the type that they share.
    fn balanced(
        &mut self,
        operator: Operator,
        (one, left): (Base, Word),
        (other, right): (Base, Word),
    ) -> Flow<(Base, Word, Word)> {
        let mut base = one.common(other);
        let is_negative = |base, word| base != Base::Float && integer(base, word) < 0;
        if base == Base::Time && !operator.is_test() && !matches!(operator, Operator::Add | Operator::Subtract) {
            self.rule(Rule::Impossible);
            base = Base::Float;
        } else if one != other
            && base < Base::Float
            && !base.is_signed()
            && (is_negative(one, left) || is_negative(other, right))
            && self.rule(Rule::Ranking)
        {
            base = if base < Base::Long { Base::Int } else { Base::Long };
        }
        if base == Base::Float && (Operator::Remainder as u8..=Operator::ShiftRight as u8).contains(&(operator as u8)) {
            self.rule(Rule::Impossible);
            base = Base::Int;
        }
        Ok((base, self.recast(one, left, base)?, self.recast(other, right, base)?))
    }

    fn calculate(&mut self, operator: Operator, left: (Base, Word), right: (Base, Word)) -> Flow<Value> {
        use {BinOp::*, Operator as O};
        let (base, mut a, mut b) = if left.0 == Base::Int && right.0 == Base::Int {
            (Base::Int, left.1, right.1)
        } else {
            self.balanced(operator, left, right)?
        };
        let bits = base.bits().unwrap_or(64);
        let pick = |real, signed, unsigned| {
            if base == Base::Float {
                real
            } else if base.is_signed() {
                signed
            } else {
                unsigned
            }
        };
        if matches!(operator, O::Greater | O::AtLeast) {
            (a, b) = (b, a);
        }
        let op = match operator {
            O::Add => pick(FAdd, Add, Add),
            O::Subtract => pick(FSub, Sub, Sub),
            O::Multiply => pick(FMul, Mul, Mul),
            O::Divide => pick(FDiv, SDiv, UDiv),
            O::Remainder => pick(SRem, SRem, URem),
            O::And => And,
            O::Or => Or,
            O::Xor => Xor,
            O::ShiftLeft => Shl,
            O::ShiftRight => pick(AShr, AShr, LShr),
            O::Equal | O::Unequal => pick(FEq, Eq, Eq),
            O::Less | O::Greater => pick(FLt, SLt, ULt),
            O::AtMost | O::AtLeast => pick(FLe, SLe, ULe),
        };
        if operator.is_test() {
            self.margin = if base == Base::Float {
                a.word.abs_diff(b.word)
            } else {
                integer(base, a).abs_diff(integer(base, b)) as u64
            };
            let bit = self.trace.graph.binary(op, bits, a, b);
            return Ok(self.as_bool(bit, operator == O::Unequal));
        }
        if matches!(operator, O::Divide | O::Remainder) {
            self.check_divisor(base, a, b)?;
        }
        let overflows =
            op.overflow_test().filter(|_| base.is_signed()).map(|test| test.apply(bits, a.word, b.word) == 1);
        if overflows == Some(true) || (matches!(op, Shl | AShr | LShr) && b.word >= bits.into()) {
            self.trace.hints = vec![Hint::Make(a, 1), Hint::Make(b, 1)];
            self.shun(Rule::Overflow)?;
        }
        let graph = &mut self.trace.graph;
        Ok(Value::Word(
            base,
            if overflows == Some(false) { graph.exact(op, bits, a, b) } else { graph.binary(op, bits, a, b) },
        ))
    }

    fn check_divisor(&mut self, base: Base, dividend: Word, divisor: Word) -> Flow<()> {
        const DIVISION_BY_ZERO: u64 = 50;
        let is_set = self.recast(base, divisor, Base::Bool)?;
        if is_set.word == 0 {
            return self.fault(DIVISION_BY_ZERO, "division_by_zero", "division by zero".to_owned(), &[is_set]);
        }
        let (a, b) = (integer(base, dividend), integer(base, divisor));
        _ = base != Base::Float && (a < 0 || b < 0) && a % b != 0 && self.rule(Rule::NegativeDivision);
        Ok(())
    }

    pub(crate) fn note_boundaries(&mut self, node: NodeId, left: &Value, right: &Value) -> Flow<()> {
        let (Value::Word(one, left), Value::Word(other, right)) = (left, right) else { return Ok(()) };
        let rules = self.rules;
        let (base, left, right) = self.balanced(Operator::Less, (*one, *left), (*other, *right))?;
        self.rules = rules;
        let (bits, distance) = (base.bits().unwrap_or(64), integer(base, left) - integer(base, right));
        for (side, offset) in [(Side::Below, -1i64), (Side::At, 0), (Side::Above, 1)]
            .into_iter()
            .filter(|it| it.1 == 0 || base < Base::Float)
        {
            let limit =
                self.trace.graph.binary(BinOp::Add, bits, right, (offset as u64 & vouchsafe_solve::mask(bits)).into());
            let is_there =
                self.trace.graph.binary(if base == Base::Float { BinOp::FEq } else { BinOp::Eq }, bits, left, limit);
            self.margin = distance.abs_diff(offset.into()) as u64;
            let has_wrapped = is_there.word == 1 && self.margin != 0 && base != Base::Float;
            self.fork(node, Aspect::Boundary(side), if has_wrapped { 0.into() } else { is_there });
        }
        Ok(())
    }

    /// Whether two values are equal and of one type, as an assertion wants them.
    pub fn is_same(&mut self, left: &Value, right: &Value) -> bool {
        let ty = |value| {
            Some(self.type_of(value))
                .filter(|it| it.wrap() != Some(vouchsafe_ctrl_front::Wrap::Pointer))
                .unwrap_or(Type::MIXED)
        };
        ty(left) == ty(right) && self.is_equal(left.clone(), right.clone()).is_ok_and(|it| it.word == 1)
    }
}

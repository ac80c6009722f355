//! Expressions.

use vouchsafe_ctrl_front::{Base, Callee, Constant, Expr, ExprKind, Member, Operator, Symbol, Type, Wrap};
use vouchsafe_solve::{BinOp, mask};

use crate::places::Slot;
use crate::{Change, Flow, Machine, Rule, Value};

pub(crate) const NO_FUNCTION: u64 = 72;
pub(crate) const NO_VARIABLE: u64 = 73;
pub(crate) const NOT_ASSIGNABLE: u64 = 78;
pub(crate) const BAD_INDEX: u64 = 79;

impl<'p> Machine<'p> {
    pub(crate) fn eval(&mut self, expr: &'p Expr) -> Flow<Value> {
        use ExprKind::*;
        self.trace.work += 2;
        match &expr.kind {
            Word(base, word) => Ok(Value::Word(
                *base,
                if let Some(Change::Word(other)) = self.change_of(expr.id) { other } else { *word }.into(),
            )),
            Octal(octal, decimal) => {
                Ok(Value::Word(Base::Int, if self.rule(Rule::Octal) { *decimal } else { *octal }.into()))
            }
            Text(bytes) => Ok(Value::string(bytes)),
            Null => Ok(Value::Pointer(Type::from(Base::Void).within(Wrap::Pointer), None, 0.into())),
            Local(slot) => match &self.stack[self.frame.base + *slot as usize] {
                Slot::Own(_, value) => Ok(value.clone()),
                Slot::Reference(place) => self.read(&place.clone()),
            },
            This | Name(_) | Scoped(..) => self.named(expr),
            Dollar(name) => self.dollar(*name),
            Index(owner, index) => {
                let (owner, at) = (self.eval(owner)?, self.eval(index)?);
                self.element(expr.id, owner, at)
            }
            Member(owner, name) => self.member(owner, *name),
            Call(callee, arguments, _) => match self.call(expr, callee, arguments)? {
                Value::Nothing if matches!(self.scope().callee(callee), Callee::Function(it) if self.program.functions[it].result.is_none()) =>
                {
                    self.rule(Rule::UntypedResult);
                    Ok(0.into())
                }
                result => Ok(result),
            },
            New(ty, arguments) => {
                let value = match self.program.class_of(*ty) {
                    Some(class) => self.construct(class, arguments, expr.id)?,
                    None => self.initial(*ty, arguments.first())?,
                };
                Ok(self.allocate(*ty, value))
            }
            Cast(ty, operand) => self.initial(*ty, operand.as_deref()),
            Negate(operand) => match self.eval(operand)? {
                Value::Word(Base::Float, real) => {
                    Ok(Value::Word(Base::Float, self.trace.graph.binary(BinOp::Xor, 64, real, (1 << 63).into())))
                }
                Value::Word(Base::Int, word) if word.is_constant() => Ok((word.word as i32).wrapping_neg().into()),
                other => self.operate(Operator::Subtract, 0.into(), other),
            },
            Complement(operand) => {
                let value = self.eval(operand).and_then(|it| self.operate(Operator::Or, it, 0.into()))?;
                let base = self.type_of(&value).base;
                self.operate(Operator::Xor, value, Value::Word(base, mask(base.bits().unwrap_or(32)).into()))
            }
            Not(operand) if operand.conditions() == 1 => {
                let (bit, flip) =
                    (self.eval(operand).and_then(|it| self.truth(it))?, self.change_of(expr.id).is_none());
                Ok(Value::Word(Base::Bool, self.trace.graph.binary(BinOp::Eq, 1, bit, u64::from(!flip).into())))
            }
            Not(_) | Logic { .. } => self.decide(expr).map(Value::from),
            Step { place, operator, is_prefix, .. } => {
                let (old, new) = self.modify(place, self.mutated(expr, *operator), 1.into())?;
                Ok(if *is_prefix { new } else { old })
            }
            Binary { operator, left, right, .. } => {
                let (left, right) = (self.eval(left)?, self.eval(right)?);
                if self.has_boundaries && operator.is_ordering() {
                    self.note_boundaries(expr.id, &left, &right)?;
                }
                if let Some(Change::Word(truth)) = self.change_of(expr.id) {
                    return Ok((truth == 1).into());
                }
                self.operate(self.mutated(expr, *operator), left, right)
            }
            Assign { operator, place, value, .. } => match (self.eval(value)?, operator) {
                (value, Some(operator)) => Ok(self.modify(place, self.mutated(expr, *operator), value)?.1),
                (value, None) => self.assign(place, value),
            },
            Choice(test, then, otherwise) => {
                self.decide(test).and_then(|holds| self.eval(if holds { then } else { otherwise }))
            }
            Comma(first, last) => self.eval(first).and_then(|_| self.eval(last)),
        }
    }

    fn mutated(&self, expr: &Expr, operator: Operator) -> Operator {
        if let Some(Change::Operator(other)) = self.change_of(expr.id) { other } else { operator }
    }

    /// What a variable of this type starts with.
    pub(crate) fn initial(&mut self, ty: Type, initial: Option<&'p Expr>) -> Flow<Value> {
        match initial {
            Some(expr) => self.eval(expr).and_then(|value| self.convert(value, ty)),
            None => self.blank(ty),
        }
    }

    /// Gives the old value and the new one.
    fn modify(&mut self, target: &'p Expr, operator: Operator, operand: Value) -> Flow<(Value, Value)> {
        let place = self.place(target)?;
        let old = self.read(&place)?;
        let new = self.operate(operator, old.clone(), operand)?;
        Ok((old, self.store(&place, new)?))
    }

    fn named(&mut self, expr: &'p Expr) -> Flow<Value> {
        if let Some(place) = self.named_place(expr)? {
            return self.read(&place);
        }
        let (ExprKind::Name(name) | ExprKind::Scoped(_, name)) = expr.kind else { return self.undefined("this") };
        match (self.program.constant(name), self.scope().callee(expr), self.program.name(name)) {
            (Some(Constant::Int(number)), ..) => Ok(number.into()),
            (Some(Constant::Float(real)), ..) => Ok(real.into()),
            (Some(Constant::Text(text)), ..) => Ok(Value::string(text)),
            (_, Callee::Function(function), _) => Ok(Value::Function(Some(function))),
            (_, _, name) => self.platform_constant(name).map_or_else(|| self.undefined(name), Ok),
        }
    }

    pub(crate) fn undefined<T>(&mut self, name: &str) -> Flow<T> {
        self.fault(NO_VARIABLE, "undefined_variable", format!("`{name}` is not defined"), &[])
    }

    fn dollar(&mut self, name: Symbol) -> Flow<Value> {
        let name = self.program.name(name);
        self.world.dollars.get(name).cloned().map_or_else(|| self.undefined(name), Ok)
    }

    fn member(&mut self, owner: &'p Expr, name: Symbol) -> Flow<Value> {
        let owner = self.eval(owner).and_then(|it| self.dereferenced(it))?;
        let Value::Object(class, fields) = &owner else {
            return self.undefined(&format!(".{}", self.program.name(name)));
        };
        match self.program.member(Some(*class), name) {
            Some(Member::Field(index)) => Ok(fields[index].clone()),
            Some(Member::Static(variable)) => self.global_value(variable),
            Some(Member::Method(function)) => Ok(Value::Function(Some(function))),
            None => self.undefined(&self.program.full_name(Some(*class), name)),
        }
    }
}

//! Expressions, with C's precedence.

use super::{Parsed, Parser};
use crate::lexer::{self, Kind};
use crate::{Base, Expr, ExprKind, Operator, Span, Type};

const MOST_CONDITIONS: u16 = 128;

impl Parser<'_, '_> {
    /// One that starts at `start` and ends with the last token.
    fn made(&mut self, start: Span, kind: ExprKind) -> Expr {
        Expr { id: self.node(), span: start.to(self.last()), is_parenthesised: false, kind }
    }

    pub(super) fn expression(&mut self) -> Parsed<Expr> {
        let mut left = self.assignment()?;
        let depth = self.depth;
        while self.eat(",") {
            self.deepen(1)?;
            let right = self.assignment()?;
            left = self.made(left.span, ExprKind::Comma(Box::new(left), Box::new(right)));
        }
        self.depth = depth;
        Ok(left)
    }

    /// One without a comma.
    pub(super) fn assignment(&mut self) -> Parsed<Expr> {
        self.nested(|this| {
            let (left, token) = (this.binary(1)?, this.peek());
            let compound = token.text.strip_suffix('=').and_then(|sign| Operator::ALL.iter().find(|it| it.1 == sign));
            let start = left.span;
            let kind = if token.text == "=" || compound.is_some() {
                this.advance();
                ExprKind::Assign {
                    operator: compound.map(|it| it.0),
                    at: token.span,
                    place: Box::new(left),
                    value: Box::new(this.assignment()?),
                }
            } else if this.eat("?") {
                let then = this.expression()?;
                this.expect(":")?;
                ExprKind::Choice(Box::new(left), Box::new(then), Box::new(this.assignment()?))
            } else {
                return Ok(left);
            };
            Ok(this.made(start, kind))
        })
    }

    fn binary(&mut self, loosest: u8) -> Parsed<Expr> {
        let mut left = self.unary()?;
        loop {
            let (token, start) = (self.peek(), left.span);
            let (operator, tightness) = match token.text {
                "||" => (None, 1),
                "&&" => (None, 2),
                sign => Operator::ALL.iter().find(|it| it.1 == sign).map_or((None, 0), |it| (Some(it.0), it.2)),
            };
            if tightness < loosest {
                return Ok(left);
            }
            self.advance();
            self.deepen(1)?;
            let (at, right) = (token.span, Box::new(self.binary(tightness + 1)?));
            let conditions = u16::from(left.conditions()) + u16::from(right.conditions());
            let kind = match operator {
                Some(operator) => ExprKind::Binary { operator, at, left: Box::new(left), right },
                None if conditions > MOST_CONDITIONS => {
                    return Err((at.start, format!("this decision has more than {MOST_CONDITIONS} conditions")));
                }
                None => ExprKind::Logic {
                    is_and: tightness == 2,
                    at,
                    conditions: conditions as u8,
                    left: Box::new(left),
                    right,
                },
            };
            left = self.made(start, kind);
        }
    }

    fn is_at_cast(&self) -> bool {
        let (name, after) = (self.ahead(1), self.ahead(3));
        let starts_operand =
            (after.kind != Kind::Sign && after.kind != Kind::End) || matches!(after.text, "(" | "!" | "~");
        let is_type = || Type::spelled(name.text, |_| None).is_some() && self.slot(name.text).is_none();
        self.is_at("(")
            && (self.is_generic(1)
                || (name.text == "unsigned" && self.is_name(2))
                || (self.is_name(1) && self.ahead(2).text == ")" && (starts_operand || is_type())))
    }

    fn unary(&mut self) -> Parsed<Expr> {
        let token = self.peek();
        let operand = |this: &mut Self| this.nested(Self::unary).map(Box::new);
        if self.is_at_cast() {
            self.advance();
            let ty = self.ty()?;
            self.expect(")")?;
            let kind = ExprKind::Cast(ty, Some(operand(self)?));
            return Ok(self.made(token.span, kind));
        }
        if !matches!(token.text, "-" | "+" | "!" | "~" | "++" | "--") {
            return self.postfix();
        }
        self.advance();
        let operand = operand(self)?;
        let step = |operator, place| ExprKind::Step { place, operator, is_prefix: true, at: token.span };
        let kind = match token.text {
            "+" => return Ok(Expr { span: token.span.to(operand.span), ..*operand }),
            "-" => ExprKind::Negate(operand),
            "!" => ExprKind::Not(operand),
            "~" => ExprKind::Complement(operand),
            "++" => step(Operator::Add, operand),
            _ => step(Operator::Subtract, operand),
        };
        Ok(self.made(token.span, kind))
    }

    fn postfix(&mut self) -> Parsed<Expr> {
        let (mut left, depth) = (self.primary()?, self.depth);
        while matches!(self.peek().text, "(" | "[" | "." | "++" | "--") {
            self.deepen(1)?;
            let (token, start, operand) = (self.advance(), left.span, Box::new(left));
            let kind = match token.text {
                "(" => ExprKind::Call(operand, self.list(Self::assignment)?, token.span.start),
                "[" => ExprKind::Index(
                    operand,
                    Box::new(self.expression().and_then(|index| self.expect("]").map(|()| index))?),
                ),
                "." if self.peek().kind == Kind::Name => {
                    let name = self.advance().text;
                    ExprKind::Member(operand, self.program.symbols.intern(name))
                }
                "." => return self.expected("a name"),
                sign => {
                    let operator = if sign == "++" { Operator::Add } else { Operator::Subtract };
                    ExprKind::Step { place: operand, operator, is_prefix: false, at: token.span }
                }
            };
            left = self.made(start, kind);
        }
        self.depth = depth;
        Ok(left)
    }

    fn slot(&self, name: &str) -> Option<u32> {
        let symbol = self.program.symbols.get(name)?;
        self.visible.iter().rev().copied().find(|&slot| self.locals[slot as usize].name == symbol)
    }

    fn primary(&mut self) -> Parsed<Expr> {
        let token = self.peek();
        let is_conversion = self.ahead(1).text == "(" && Type::spelled(token.text, |_| None).is_some();
        if self.is_generic(0) || is_conversion {
            let ty = self.ty()?;
            self.expect("(")?;
            let kind = ExprKind::Cast(ty, self.list(Self::assignment)?.pop().map(Box::new));
            return Ok(self.made(token.span, kind));
        }
        if matches!(token.kind, Kind::End | Kind::Directive)
            || (token.kind == Kind::Sign && token.text != "(")
            || (token.kind == Kind::Name && !self.is_name(0))
        {
            return self.expected("an expression");
        }
        self.advance();
        let kind = match (token.kind, token.text) {
            (Kind::Sign, _) => {
                let inner = self.expression()?;
                self.expect(")")?;
                return Ok(Expr { span: token.span.to(self.last()), is_parenthesised: true, ..inner });
            }
            (Kind::Integer, text) => {
                match lexer::integer(text).ok_or((token.span.start, "this number is too large".to_owned()))? {
                    (Base::Int, value, plain) if value != plain => ExprKind::Octal(value, plain),
                    (base, value, _) => ExprKind::Word(base, value),
                }
            }
            (Kind::Real, text) => {
                ExprKind::Word(Base::Float, text.trim_end_matches(['f', 'F']).parse().map_or(0, f64::to_bits))
            }
            (Kind::Char, text) => ExprKind::Word(Base::Char, lexer::unescaped(text).first().map_or(0, |&it| it.into())),
            (Kind::String, text) => {
                let mut bytes = lexer::unescaped(text);
                while self.peek().kind == Kind::String {
                    bytes.extend(lexer::unescaped(self.advance().text));
                }
                ExprKind::Text(bytes.into())
            }
            (Kind::Dollar, text) => ExprKind::Dollar(self.program.symbols.intern(text)),
            (_, "true" | "TRUE") => ExprKind::Word(Base::Bool, 1),
            (_, "false" | "FALSE") => ExprKind::Word(Base::Bool, 0),
            (_, "nullptr" | "NULL") => ExprKind::Null,
            (_, "this") => ExprKind::This,
            (_, "__FUNCTION__") => ExprKind::Text(self.function.as_bytes().into()),
            (_, "__LINE__") => ExprKind::Word(Base::Int, self.file.place(token.span.start).0.into()),
            (_, "new") if self.is_name(0) => {
                let ty = self.ty()?;
                ExprKind::New(ty, if self.eat("(") { self.list(Self::assignment)? } else { Vec::new() })
            }
            (_, name) if self.eat("::") => ExprKind::Scoped(self.program.symbols.intern(name), self.name()?),
            (_, name) => match self.slot(name).filter(|_| !self.is_at("(")) {
                Some(slot) => ExprKind::Local(slot),
                None => ExprKind::Name(self.program.symbols.intern(name)),
            },
        };
        Ok(self.made(token.span, kind))
    }
}

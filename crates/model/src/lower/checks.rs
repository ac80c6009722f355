//! Where C and the model meet: calls, and the checks of their results.

use vouchsafe_expr::{Binary, Expr, Kind, Parser, Span};

use super::Lowered;
use super::terms::Scope;
use crate::model::{Builtin, Check, CheckKind, Node, Piece, Storage, Template, Term, Type};
use crate::syntax::inside;

fn code(text: &str) -> Vec<Piece> {
    vec![Piece::Code(text.to_owned())]
}

fn joined<const N: usize>(parts: [Vec<Piece>; N]) -> Vec<Piece> {
    parts.into_iter().flatten().collect()
}

/// The `}` that closes a `${`, whose inside `text` starts with.
fn closing_brace(text: &str) -> Option<usize> {
    let (mut depth, mut quote, mut is_escaped) = (0, None, false);
    text.bytes().position(|byte| {
        match (std::mem::take(&mut is_escaped), quote, byte) {
            (true, ..) => {}
            (_, Some(_), b'\\') => is_escaped = true,
            (_, Some(open), _) => quote = quote.filter(|_| byte != open),
            (_, None, b'"' | b'\'') => quote = Some(byte),
            (_, None, b'{') => depth += 1,
            (_, None, b'}') => depth -= 1,
            _ => {}
        }
        depth < 0
    })
}

impl Scope<'_> {
    pub fn template(&mut self, span: Span) -> Lowered<Template> {
        let (text, mut pieces, mut start) = (&self.model.text, Vec::new(), span.start);
        while let Some(found) = text[start..span.end].find("${") {
            let opening = Span { start: start + found, end: start + found + 2 };
            let length =
                closing_brace(&text[opening.end..span.end]).ok_or_else(|| opening.problem("this is never closed"))?;
            let expr = Parser::of_part(text, Span { start: opening.end, end: opening.end + length })?.whole()?;
            pieces.extend([Piece::Code(text[start..opening.start].to_owned()), self.hole(&expr)?]);
            start = opening.end + length + 1;
        }
        pieces.push(Piece::Code(text[start..span.end].to_owned()));
        Ok(Template { span, pieces })
    }

    /// One that is the same in every test.
    pub fn fixed_template(&mut self, span: Span) -> Lowered<Template> {
        let template = self.template(span)?;
        if template.pieces.len() == 1 {
            Ok(template)
        } else {
            Err(span.problem("`${}` can stand only in a call or a check"))
        }
    }

    fn native(&mut self, expr: &Expr) -> Option<Piece> {
        let Kind::Member(object, name) = &expr.kind else { return None };
        let (object, class) = self.object(object).ok()?;
        let field = self.model.field_named(class, name).ok()?;
        matches!(self.model.fields[field].storage, Storage::Native(_)).then_some(Piece::Native(object, field))
    }

    fn hole(&mut self, expr: &Expr) -> Lowered<Piece> {
        self.native(expr).map_or_else(
            || match self.term(expr)? {
                term if matches!(term.ty, Type::Bool | Type::Int | Type::Text | Type::Bytes) => Ok(Piece::Value(term)),
                term => Err(expr.span.problem(format!(
                    "C can take a bool, an integer, text, bytes or a C field, but not {}",
                    self.words(&term.ty)
                ))),
            },
            Ok,
        )
    }

    /// Whether only the test program can know its value.
    fn is_c(&mut self, expr: &Expr) -> bool {
        match &expr.kind {
            Kind::Code | Kind::Arrow(..) => true,
            Kind::Name(name) => self.named(name).is_none(),
            Kind::Call(name, _) if !self.is_function(&name.text) => true,
            Kind::Over { .. } => false,
            _ => self.native(expr).is_some() || expr.children().into_iter().any(|it| self.is_c(it)),
        }
    }

    fn operand(&mut self, expr: &Expr) -> Lowered<Vec<Piece>> {
        let is_compound =
            matches!(expr.kind, Kind::Binary(..) | Kind::Choose(..) | Kind::Unary(..) | Kind::Code) && self.is_c(expr);
        Ok(if is_compound { joined([code("("), self.mixed(expr)?, code(")")]) } else { self.mixed(expr)? })
    }

    /// As C, with a hole for each part that the model knows.
    fn mixed(&mut self, expr: &Expr) -> Lowered<Vec<Piece>> {
        if !self.is_c(expr) || self.native(expr).is_some() {
            return Ok(if expr.kind == Kind::Null { code("NULL") } else { vec![self.hole(expr)?] });
        }
        Ok(match &expr.kind {
            Kind::Code => self.template(inside(expr.span))?.pieces,
            Kind::Name(name) => code(name),
            Kind::Member(whole, name) => joined([self.operand(whole)?, code("."), code(&name.text)]),
            Kind::Arrow(whole, name) => joined([self.operand(whole)?, code("->"), code(&name.text)]),
            Kind::Index(whole, index) => joined([self.operand(whole)?, code("["), self.mixed(index)?, code("]")]),
            Kind::Unary(op, operand) => joined([code(op.sign()), self.operand(operand)?]),
            Kind::Binary(_, left, right) if [left, right].into_iter().any(|it| self.string_type(it).is_some()) => {
                return Err(expr
                    .span
                    .problem("text and bytes can be compared with C only by `==`, in a check of their own"));
            }
            Kind::Binary(op, left, right) if !matches!(op, Binary::In | Binary::OrElse) => {
                joined([self.operand(left)?, code(&format!(" {} ", op.sign())), self.operand(right)?])
            }
            Kind::Choose(condition, one, other) => {
                joined([self.operand(condition)?, code(" ? "), self.operand(one)?, code(" : "), self.operand(other)?])
            }
            Kind::Call(name, arguments) if !self.is_function(&name.text) => {
                let mut pieces = code(&format!("{}(", name.text));
                for (index, argument) in arguments.iter().enumerate() {
                    pieces.extend(joined([code(if index == 0 { "" } else { ", " }), self.mixed(argument)?]));
                }
                joined([pieces, code(")")])
            }
            _ => return Err(expr.span.problem("this needs values of the model, and has one that only C knows")),
        })
    }

    fn string_type(&mut self, expr: &Expr) -> Option<Term> {
        self.term(expr).ok().filter(|term| matches!(term.ty, Type::Text | Type::Bytes))
    }

    /// The C side and the model's side of an equation.
    fn strings(&mut self, actual: &Expr, expected: Term) -> Lowered<(CheckKind, Vec<Vec<Piece>>)> {
        let length = || {
            vec![Piece::Value(Term {
                span: expected.span,
                ty: Type::Int,
                node: Node::Builtin(Builtin::Len, vec![expected.clone()]),
            })]
        };
        let (address, actual_length) = match &actual.kind {
            Kind::Slice(whole, None, Some(to)) => (self.mixed(whole)?, self.mixed(to)?),
            Kind::Slice(whole, Some(from), Some(to)) => (
                joined([code("(const char *)"), self.operand(whole)?, code(" + "), self.operand(from)?]),
                joined([self.operand(to)?, code(" - "), self.operand(from)?]),
            ),
            Kind::Slice(..) => return Err(actual.span.problem("a slice of C memory needs its end")),
            _ if expected.ty == Type::Text => {
                return Ok((CheckKind::Text, vec![self.mixed(actual)?, vec![Piece::Value(expected)]]));
            }
            _ => (self.mixed(actual)?, length()),
        };
        Ok((CheckKind::Bytes, vec![address, actual_length, vec![Piece::Value(expected.clone())], length()]))
    }

    pub fn checks(&mut self, all: &[Expr]) -> Lowered<Vec<Check>> {
        all.iter().flat_map(|it| it.split(Binary::And)).map(|it| self.check(it)).collect()
    }

    fn check(&mut self, expr: &Expr) -> Lowered<Check> {
        if !self.is_c(expr) {
            self.term(expr)?;
            return Err(expr
                .span
                .problem("this checks nothing that the call gives; a check names a C variable, such as `rc`"));
        }
        let (kind, parts) = match &expr.kind {
            Kind::Binary(op, left, right) if op.compares() => {
                match (op, self.string_type(left), self.string_type(right)) {
                    (Binary::Equal, None, Some(expected)) => self.strings(left, expected)?,
                    (Binary::Equal, Some(expected), None) => self.strings(right, expected)?,
                    (_, None, None) if left.kind != Kind::Null && right.kind != Kind::Null => {
                        (CheckKind::Integers(*op), vec![self.mixed(left)?, self.mixed(right)?])
                    }
                    _ => (CheckKind::Truth, vec![self.mixed(expr)?]),
                }
            }
            _ => (CheckKind::Truth, vec![self.mixed(expr)?]),
        };
        Ok(Check {
            span: expr.span,
            kind,
            parts: parts.into_iter().map(|pieces| Template { span: expr.span, pieces }).collect(),
        })
    }
}

//! Statements.

use super::{Parsed, Parser};
use crate::lexer::Kind;
use crate::{Case, Expr, Stmt, StmtKind};

impl Parser<'_, '_> {
    fn scoped<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let visible = self.visible.len();
        let parsed = parse(self);
        self.visible.truncate(visible);
        parsed
    }

    pub(super) fn statement(&mut self) -> Parsed<Stmt> {
        let start = self.peek().span;
        let kind = self.nested(Self::statement_kind)?;
        Ok(Stmt { id: self.node(), span: start.to(self.last()), kind })
    }

    fn body(&mut self) -> Parsed<Box<Stmt>> {
        self.statement().map(Box::new)
    }

    fn parenthesised(&mut self) -> Parsed<Expr> {
        self.expect("(")?;
        let inner = self.expression()?;
        self.expect(")").map(|()| inner)
    }

    /// An expression, if one stands before `end`.
    fn until(&mut self, end: &str) -> Parsed<Option<Expr>> {
        let found = (!self.is_at(end)).then(|| self.expression()).transpose()?;
        self.expect(end).map(|()| found)
    }

    fn statement_kind(&mut self) -> Parsed<StmtKind> {
        let (word, next) = (self.peek().text, self.ahead(1).text);
        let is_keyword = match word {
            "try" => next == "{",
            "synchronized" => next == "(" || next == "{",
            _ => matches!(word, "{" | ";" | "if" | "while" | "do" | "for" | "switch" | "break" | "continue" | "return"),
        };
        if !is_keyword {
            return self.simple();
        }
        self.advance();
        Ok(match word {
            ";" => StmtKind::Block(Vec::new()),
            "{" => StmtKind::Block(self.scoped(|this| this.block(None))?),
            "if" => {
                let (test, then) = (self.parenthesised()?, self.body()?);
                // A chain of `else if` is no deeper to its reader.
                self.depth -= super::LEVEL - 2;
                StmtKind::If(test, then, self.eat("else").then(|| self.body()).transpose()?)
            }
            "while" => StmtKind::Loop {
                start: None,
                test: Some(self.parenthesised()?),
                step: None,
                body: self.body()?,
                tests_first: true,
            },
            "do" => {
                let body = self.body()?;
                self.expect("while")?;
                let test = Some(self.parenthesised()?);
                self.eat(";");
                StmtKind::Loop { start: None, test, step: None, body, tests_first: false }
            }
            "for" => self.scoped(|this| {
                this.expect("(")?;
                let start = Some(this.body()?);
                Ok(StmtKind::Loop {
                    start,
                    test: this.until(";")?,
                    step: this.until(")")?,
                    body: this.body()?,
                    tests_first: true,
                })
            })?,
            "switch" => {
                let (subject, mut cases) = (self.parenthesised()?, Vec::new());
                self.expect("{")?;
                let body = self.scoped(|this| this.block(Some(&mut cases)))?;
                StmtKind::Switch(subject, cases, body)
            }
            "break" => self.expect(";").map(|()| StmtKind::Break)?,
            "continue" => self.expect(";").map(|()| StmtKind::Continue)?,
            "return" => StmtKind::Return(self.until(";")?),
            "try" => {
                let body = self.body()?;
                let catch = self.eat("catch").then(|| self.body()).transpose()?;
                StmtKind::Try { body, catch, finally: self.eat("finally").then(|| self.body()).transpose()? }
            }
            _ => {
                self.is_at("(").then(|| self.parenthesised()).transpose()?;
                StmtKind::Block(vec![self.statement()?])
            }
        })
    }

    /// Up to the closing brace. Only a `switch` has `cases`.
    fn block(&mut self, mut cases: Option<&mut Vec<Case>>) -> Parsed<Vec<Stmt>> {
        let (opening, mut body) = (self.last(), Vec::new());
        while !self.eat("}") {
            let token = self.peek();
            match cases.as_mut().filter(|_| matches!(token.text, "case" | "default")) {
                Some(cases) => {
                    let label = (self.advance().text == "case").then(|| self.assignment()).transpose()?;
                    cases.push(Case { id: self.node(), span: token.span.to(self.last()), label, first: body.len() });
                    self.expect(":")?;
                }
                None if token.kind == Kind::End => {
                    return Err((opening.start, "this brace is never closed".to_owned()));
                }
                None => body.push(self.statement()?),
            }
        }
        Ok(body)
    }

    /// A declaration or an expression.
    fn simple(&mut self) -> Parsed<StmtKind> {
        let mut is_const = false;
        while self.is_at("const")
            || (matches!(self.peek().text, "global" | "static" | "private" | "public")
                && self.ahead(2).kind == Kind::Name)
        {
            is_const |= self.advance().text == "const";
        }
        if !is_const && !self.is_at_typed_name() {
            let expression = self.expression()?;
            return self.expect(";").map(|()| StmtKind::Expr(expression));
        }
        let (ty, mut declared) = (if self.is_at_typed_name() { self.ty()? } else { crate::Type::MIXED }, Vec::new());
        while declared.is_empty() || self.eat(",") {
            let name = self.name()?;
            let initial = self.eat("=").then(|| self.assignment()).transpose()?;
            declared.push((self.declare(name, ty, is_const), initial));
        }
        self.expect(";").map(|()| StmtKind::Declare(declared))
    }
}

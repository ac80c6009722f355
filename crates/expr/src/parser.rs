//! Reads expressions, and lends its tokens to the grammars around them.

use crate::lexer::{self, Token};
use crate::{Binary, Expr, Kind, Name, Problem, Span, Unary};

/// Of operators and brackets, in one another or in a chain. Trees are walked by recursion.
const DEEPEST: usize = 100;

pub struct Parser<'t> {
    pub text: &'t str,
    tokens: Vec<(Token, Span)>,
    next: usize,
    depth: usize,
}

type Parsed<T> = Result<T, Problem>;

impl<'t> Parser<'t> {
    pub fn new(text: &'t str) -> Parsed<Self> {
        Self::of_part(text, Span { start: 0, end: text.len() })
    }

    pub fn of_part(text: &'t str, part: Span) -> Parsed<Self> {
        Ok(Self { text, tokens: lexer::tokens(text, part)?, next: 0, depth: 0 })
    }

    /// One expression, and nothing after it.
    pub fn whole(mut self) -> Parsed<Expr> {
        let expr = self.expression()?;
        if self.token() == Token::End { Ok(expr) } else { Err(self.expected("an operator")) }
    }

    fn ahead(&self, distance: usize) -> (Token, Span) {
        self.tokens[(self.next + distance).min(self.tokens.len() - 1)]
    }

    pub fn token(&self) -> Token {
        self.ahead(0).0
    }

    pub fn span(&self) -> Span {
        self.ahead(0).1
    }

    /// The text of the token that is this far ahead.
    pub fn peek(&self, distance: usize) -> &'t str {
        self.ahead(distance).1.of(self.text)
    }

    /// From `start` to the end of the last token that was taken.
    pub fn since(&self, start: Span) -> Span {
        start.to(self.tokens[self.next.saturating_sub(1)].1)
    }

    pub fn advance(&mut self) -> Span {
        let span = self.span();
        self.next = (self.next + 1).min(self.tokens.len() - 1);
        span
    }

    pub fn accept(&mut self, written: &str) -> bool {
        (self.peek(0) == written).then(|| self.advance()).is_some()
    }

    pub fn expected(&self, what: &str) -> Problem {
        self.span().problem(match self.token() {
            Token::End => format!("expected {what}, but the text ends here"),
            Token::Code => format!("expected {what}, not C"),
            _ => format!("expected {what}, not `{:.40}`", self.peek(0)),
        })
    }

    pub fn expect(&mut self, written: &str) -> Parsed<()> {
        if self.accept(written) { Ok(()) } else { Err(self.expected(&format!("`{written}`"))) }
    }

    pub fn take(&mut self, token: Token, what: &str) -> Parsed<Span> {
        if self.token() == token { Ok(self.advance()) } else { Err(self.expected(what)) }
    }

    pub fn name(&mut self) -> Parsed<Name> {
        self.take(Token::Word, "a name").map(|span| Name { text: span.of(self.text).to_owned(), span })
    }

    pub fn quotation(&mut self) -> Parsed<Vec<u8>> {
        let span = self.take(Token::Text, "text in double quotes")?;
        self.unescaped(span)
    }

    fn unescaped(&self, span: Span) -> Parsed<Vec<u8>> {
        lexer::unescaped(span.of(self.text))
            .ok_or_else(|| span.problem(r#"the escapes are \n, \r, \t, \0, \xHH, \\, \" and \'"#))
    }

    /// One or more, between commas.
    pub fn several<T>(&mut self, mut one: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut all = vec![one(self)?];
        while self.accept(",") {
            all.push(one(self)?);
        }
        Ok(all)
    }

    /// Any number, between commas, and then `end`.
    pub fn until<T>(&mut self, end: &str, mut one: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut all = Vec::new();
        while !self.accept(end) {
            all.push(one(self)?);
            if !self.accept(",") && self.peek(0) != end {
                return Err(self.expected(&format!("`,` or `{end}`")));
            }
        }
        Ok(all)
    }

    /// For any rule that can contain itself.
    pub fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let depth = self.depth;
        let parsed = self.deepen().and_then(|()| rule(self));
        self.depth = depth;
        parsed
    }

    fn deepen(&mut self) -> Parsed<()> {
        self.depth += 1;
        if self.depth > DEEPEST {
            Err(self.span().problem(format!("this nests or chains more than {DEEPEST} deep")))
        } else {
            Ok(())
        }
    }

    pub fn expression(&mut self) -> Parsed<Expr> {
        let condition = self.operation(0)?;
        if !self.accept("?") {
            return Ok(condition);
        }
        self.nested(|parser| {
            let one = parser.expression()?;
            parser.expect(":")?;
            let other = parser.expression()?;
            Ok(Expr {
                span: condition.span.to(other.span),
                kind: Kind::Choose(condition.into(), one.into(), other.into()),
            })
        })
    }

    /// With the operators that bind more tightly than `looser`.
    fn operation(&mut self, looser: u8) -> Parsed<Expr> {
        self.nested(|parser| {
            let (start, mut left) = (parser.span(), parser.operand()?);
            loop {
                let sign = parser.peek(0);
                let kind = match Binary::ALL.iter().find(|it| it.1 == sign && it.2 > looser) {
                    Some(&(op, _, binding)) => {
                        parser.advance();
                        Kind::Binary(op, left.into(), parser.operation(binding)?.into())
                    }
                    None if Binary::In.binding() > looser && parser.accept("is") => {
                        Kind::Is(left.into(), parser.name()?)
                    }
                    None => return Ok(left),
                };
                left = Expr { kind, span: parser.since(start) };
                parser.deepen()?;
            }
        })
    }

    /// A bracket at the start of a line begins something new.
    fn accept_on_line(&mut self, bracket: &str) -> bool {
        !self.text[self.since(self.span()).end..self.span().start].contains('\n') && self.accept(bracket)
    }

    fn operand(&mut self) -> Parsed<Expr> {
        let start = self.span();
        if let Some(op) = Unary::ALL.into_iter().find(|op| self.accept(op.sign())) {
            return Ok(Expr { kind: Kind::Unary(op, self.nested(Self::operand)?.into()), span: self.since(start) });
        }
        let mut kind = self.primary()?;
        loop {
            let whole = Box::new(Expr { kind, span: self.since(start) });
            kind = if self.accept(".") {
                Kind::Member(whole, self.name()?)
            } else if self.accept("->") {
                Kind::Arrow(whole, self.name()?)
            } else if self.accept_on_line("[") {
                self.subscript(whole)?
            } else {
                return Ok(*whole);
            };
            self.deepen()?;
        }
    }

    fn subscript(&mut self, whole: Box<Expr>) -> Parsed<Kind> {
        let unless =
            |parser: &mut Self, sign| (parser.peek(0) != sign).then(|| parser.expression().map(Box::new)).transpose();
        let kind = match (unless(self, "..")?, self.accept("..")) {
            (Some(index), false) => Kind::Index(whole, index),
            (from, _) => Kind::Slice(whole, from, unless(self, "]")?),
        };
        self.expect("]").map(|()| kind)
    }

    /// `{ field: value, … }`
    pub fn fields(&mut self) -> Parsed<Vec<(Name, Expr)>> {
        self.expect("{")?;
        self.until("}", |parser| Ok((parser.name()?, parser.expect(":").and_then(|()| parser.expression())?)))
    }

    fn call(&mut self, function: Name) -> Parsed<Kind> {
        let start = self.next;
        if self.token() == Token::Word && self.peek(1) == "in" {
            let (variable, _, collection) = (self.name()?, self.advance(), self.operation(0)?.into());
            if self.accept(":") {
                let body = self.expression()?.into();
                return self.expect(")").map(|()| Kind::Over { function, variable, collection, body });
            }
            return Err(self.tokens[start]
                .1
                .problem("`:` must follow the collection; to ask for membership, use another pair of brackets"));
        }
        Ok(Kind::Call(function, self.until(")", Self::expression)?))
    }

    fn primary(&mut self) -> Parsed<Kind> {
        let (token, written, span) = (self.token(), self.peek(0), self.span());
        if token == Token::End || (token == Token::Sign && !matches!(written, "(" | "[")) {
            return Err(self.expected("a value"));
        }
        self.advance();
        Ok(match (token, written) {
            (Token::Integer, _) => Kind::Integer(
                lexer::integer(written).ok_or_else(|| span.problem("this is no number of at most 64 bits"))?,
            ),
            (Token::Float, _) => Kind::Float(written.parse().map_err(|cause| span.problem(cause))?),
            (Token::Text, _) => Kind::Text(self.unescaped(span)?),
            (Token::Character, _) => match self.unescaped(span)?[..] {
                [byte] => Kind::Integer(byte.into()),
                _ => return Err(span.problem("single quotes hold one byte; text goes in double quotes")),
            },
            (Token::Code, _) => Kind::Code,
            (_, "(") => self.expression().and_then(|inner| self.expect(")").map(|()| inner.kind))?,
            (_, "[") => Kind::List(self.until("]", Self::expression)?),
            (_, "null") => Kind::Null,
            (_, "true" | "false") => Kind::Bool(written == "true"),
            (_, "new") => Kind::New(self.name()?, self.fields()?),
            _ if self.accept_on_line("(") => self.call(Name { text: written.to_owned(), span })?,
            _ => Kind::Name(written.to_owned()),
        })
    }
}

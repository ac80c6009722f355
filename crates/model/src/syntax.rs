//! A model as it is written, and its grammar.

use std::collections::BTreeSet;

use vouchsafe_expr::{Expr, Kind, Name, Parser, Problem, Span, Token};

type Parsed<T> = Result<T, Problem>;

#[derive(Default)]
pub struct Syntax {
    pub(crate) text: String,
    pub preamble: Vec<Preamble>,
    pub(crate) before_each: Vec<Span>,
    pub(crate) after_each: Vec<Span>,
    pub(crate) types: Vec<(Name, TypeSyntax)>,
    pub(crate) classes: Vec<Class>,
    pub(crate) variables: Vec<(Name, Option<TypeSyntax>, Expr)>,
    pub(crate) scopes: Vec<(Expr, Name)>,
    pub(crate) functions: Vec<Function>,
    pub(crate) rules: Vec<Operation>,
    pub(crate) operations: Vec<Operation>,
    pub(crate) faults: Vec<Fault>,
    pub mutants: Vec<Mutant>,
}

/// What every test program starts with.
#[derive(Clone)]
pub enum Preamble {
    /// With its quotes or angle brackets.
    Include(Span),
    Code(Span),
}

#[derive(Clone)]
pub struct Mutant {
    pub name: Name,
    pub patch: String,
}

pub(crate) struct TypeSyntax {
    pub span: Span,
    pub form: TypeForm,
}

pub(crate) enum TypeForm {
    Code,
    OneOf(Vec<Expr>),
    Named {
        name: Name,
        element: Option<Box<TypeSyntax>>,
        range: Option<Box<[Expr; 2]>>,
        alphabet: Vec<[Expr; 2]>,
        is_optional: bool,
    },
}

pub(crate) struct Class {
    pub name: Name,
    pub is_abstract: bool,
    pub base: Option<Name>,
    /// Each may be the inverse of another.
    pub fields: Vec<(Name, TypeSyntax, Option<Name>)>,
}

pub(crate) struct Parameter {
    pub name: Name,
    pub ty: TypeSyntax,
    pub is_out: bool,
}

pub(crate) struct Function {
    pub name: Name,
    pub parameters: Vec<Parameter>,
    pub result: Option<TypeSyntax>,
    pub body: Expr,
}

pub(crate) struct Operation {
    pub name: Name,
    pub parameters: Vec<Parameter>,
    pub covers: Vec<String>,
    pub clauses: Vec<Clause>,
}

pub(crate) enum Clause {
    Require(Expr),
    Let(Name, Expr),
    Call(Span),
    Use(Name, Vec<Expr>),
    Outcome(Outcome),
    Objective(Name, Expr),
}

pub(crate) struct Outcome {
    pub name: Name,
    pub covers: Vec<String>,
    /// The normal flow has none.
    pub guard: Option<Expr>,
    pub checks: Vec<Expr>,
    pub updates: Vec<Statement>,
}

pub(crate) enum Statement {
    /// `a += b` has become `a = a + b`.
    Assign(Expr, Expr),
    Make(Expr),
    Delete(Expr),
    Let(Name, Expr),
    If(Expr, Vec<Statement>, Vec<Statement>),
    For(Name, Expr, Vec<Statement>),
}

pub(crate) struct Fault {
    pub name: Name,
    pub functions: Vec<Name>,
    pub value: Expr,
    pub errno: Option<Expr>,
    pub during: Vec<Name>,
    pub except: Vec<Name>,
    pub covers: Vec<String>,
    pub may_go_unnoticed: bool,
    pub failure: Option<Failure>,
}

#[derive(Default)]
pub(crate) struct Failure {
    pub checks: Vec<Expr>,
    pub recovery: Option<Span>,
    pub updates: Vec<Statement>,
    pub may_be_old: bool,
    pub may_be_new: bool,
    /// Classes with their fields.
    pub known: Option<Vec<(Name, Name)>>,
}

impl Syntax {
    pub fn parse(text: &str) -> Parsed<Self> {
        let (mut parser, mut syntax) = (Parser::new(text)?, Self { text: text.to_owned(), ..Self::default() });
        while parser.token() != Token::End {
            if !parser.accept(";") {
                syntax.declaration(&mut parser)?;
            }
        }
        Ok(syntax)
    }

    /// Every word of the model, so among them every constant that it takes from C.
    pub fn words(&self) -> BTreeSet<&str> {
        words(&self.text).collect()
    }

    fn declaration(&mut self, parser: &mut Parser) -> Parsed<()> {
        let keywords = "include, code, before, after, type, class, init, scope, fn, rules, op, fault or mutant";
        let keyword = parser.take(Token::Word, keywords)?;
        let each = |parser: &mut Parser| parser.expect("each").and_then(|()| code(parser));
        match keyword.of(parser.text) {
            "include" => self.preamble.push(Preamble::Include(header(parser)?)),
            "code" => self.preamble.push(Preamble::Code(code(parser)?)),
            "before" => self.before_each.push(each(parser)?),
            "after" => self.after_each.push(each(parser)?),
            "type" => self.types.push((parser.name()?, parser.expect("=").and_then(|()| type_syntax(parser))?)),
            "abstract" => self.classes.push(parser.expect("class").and_then(|()| class(parser, true))?),
            "class" => self.classes.push(class(parser, false)?),
            "init" => self.variables.push(variable(parser)?),
            "scope" => self.scopes.extend(parser.several(|parser| Ok((parser.expression()?, parser.name()?)))?),
            "fn" => {
                let (name, parameters, result) = (parser.name()?, parameters(parser)?, annotation(parser)?);
                self.functions.push(Function { name, parameters, result, body: definition(parser)? });
            }
            "rules" => self.rules.push(operation(parser)?),
            "op" => self.operations.push(operation(parser)?),
            "fault" => self.faults.push(fault(parser)?),
            "mutant" => self
                .mutants
                .push(Mutant { name: parser.name()?, patch: parser.expect("=").and_then(|()| quotation(parser))? }),
            other => return Err(keyword.problem(format!("expected {keywords}, not `{other}`"))),
        }
        Ok(())
    }
}

pub(crate) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| !it.is_ascii_alphanumeric() && it != '_')
}

fn quotation(parser: &mut Parser) -> Parsed<String> {
    Ok(String::from_utf8_lossy(&parser.quotation()?).into_owned())
}

fn header(parser: &mut Parser) -> Parsed<Span> {
    let start = parser.span();
    if !parser.accept("<") {
        return parser.take(Token::Text, "a header in double quotes or angle brackets");
    }
    while !parser.accept(">") {
        if parser.token() == Token::End || start.to(parser.advance()).of(parser.text).contains('\n') {
            return Err(start.problem("this `<` is never closed"));
        }
    }
    Ok(parser.since(start))
}

/// Without its backticks.
pub(crate) fn inside(code: Span) -> Span {
    Span { start: code.start + 1, end: code.end - 1 }
}

fn code(parser: &mut Parser) -> Parsed<Span> {
    parser.take(Token::Code, "C between backticks").map(inside)
}

fn annotation(parser: &mut Parser) -> Parsed<Option<TypeSyntax>> {
    parser.accept(":").then(|| type_syntax(parser)).transpose()
}

fn definition(parser: &mut Parser) -> Parsed<Expr> {
    parser.expect("=").and_then(|()| parser.expression())
}

fn variable(parser: &mut Parser) -> Parsed<(Name, Option<TypeSyntax>, Expr)> {
    let (name, ty) = (parser.name()?, annotation(parser)?);
    if parser.peek(2) != "{" {
        return Ok((name, ty, definition(parser)?));
    }
    let (_, start) = (parser.expect("=")?, parser.span());
    let kind = Kind::New(parser.name()?, parser.fields()?);
    Ok((name, ty, Expr { kind, span: parser.since(start) }))
}

fn type_syntax(parser: &mut Parser) -> Parsed<TypeSyntax> {
    let start = parser.span();
    let form = if parser.token() == Token::Code {
        parser.advance();
        TypeForm::Code
    } else if parser.peek(1) == "of" && parser.accept("one") {
        parser.advance();
        parser.expect("(")?;
        TypeForm::OneOf(parser.until(")", Parser::expression)?)
    } else {
        let name =
            parser.take(Token::Word, "a type").map(|span| Name { text: span.of(parser.text).to_owned(), span })?;
        let element = parser.accept("<").then(|| parser.nested(type_syntax)).transpose()?.map(Box::new);
        if element.is_some() {
            parser.expect(">")?;
        }
        let ends =
            |parser: &mut Parser| Ok([parser.expression()?, parser.expect("..").and_then(|()| parser.expression())?]);
        let range = parser
            .accept("[")
            .then(|| ends(parser).and_then(|ends| parser.expect("]").map(|()| Box::new(ends))))
            .transpose()?;
        let mut alphabet = Vec::new();
        while parser.accept(if alphabet.is_empty() { "of" } else { "or" }) {
            let first = parser.expression()?;
            alphabet.push([first.clone(), if parser.accept("..") { parser.expression()? } else { first }]);
        }
        TypeForm::Named { name, element, range, alphabet, is_optional: parser.accept("?") }
    };
    Ok(TypeSyntax { span: parser.since(start), form })
}

/// The items between braces, which `;` may separate.
fn block<T>(parser: &mut Parser, mut item: impl FnMut(&mut Parser) -> Parsed<T>) -> Parsed<Vec<T>> {
    let (opening, mut items) = (parser.span(), Vec::new());
    parser.expect("{")?;
    while !parser.accept("}") {
        if parser.token() == Token::End {
            return Err(opening.problem("this `{` is never closed"));
        } else if !parser.accept(";") {
            items.push(parser.nested(&mut item)?);
        }
    }
    Ok(items)
}

fn class(parser: &mut Parser, is_abstract: bool) -> Parsed<Class> {
    let (name, base) = (parser.name()?, parser.accept(":").then(|| parser.name()).transpose()?);
    let fields = block(parser, |parser| {
        let (name, ty) = (parser.name()?, parser.expect(":").and_then(|()| type_syntax(parser))?);
        let inverse = |parser: &mut Parser| {
            let field = parser.expect("inverse").and_then(|()| parser.expect("(")).and_then(|()| parser.name())?;
            parser.expect(")").map(|()| field)
        };
        let inverse = parser.accept("=").then(|| inverse(parser)).transpose()?;
        parser.accept(",");
        Ok((name, ty, inverse))
    })?;
    Ok(Class { name, is_abstract, base, fields })
}

fn parameters(parser: &mut Parser) -> Parsed<Vec<Parameter>> {
    parser.expect("(")?;
    parser.until(")", |parser| {
        let is_out = parser.peek(1) != ":" && parser.accept("out");
        Ok(Parameter { is_out, name: parser.name()?, ty: parser.expect(":").and_then(|()| type_syntax(parser))? })
    })
}

/// The list that follows a keyword, if that comes next.
fn listed<'t, T>(parser: &mut Parser<'t>, keyword: &str, one: fn(&mut Parser<'t>) -> Parsed<T>) -> Parsed<Vec<T>> {
    if parser.accept(keyword) { parser.several(one) } else { Ok(Vec::new()) }
}

fn operation(parser: &mut Parser) -> Parsed<Operation> {
    let (name, parameters, covers) = (parser.name()?, parameters(parser)?, listed(parser, "covers", quotation)?);
    Ok(Operation { name, parameters, covers, clauses: block(parser, clause)? })
}

fn clause(parser: &mut Parser) -> Parsed<Clause> {
    let condition = |parser: &mut Parser| parser.expect(":").and_then(|()| parser.expression());
    let normal = Name { text: "normal".to_owned(), span: parser.span() };
    Ok(if parser.accept("require") {
        Clause::Require(parser.expression()?)
    } else if parser.accept("let") {
        Clause::Let(parser.name()?, definition(parser)?)
    } else if parser.accept("call") {
        Clause::Call(code(parser)?)
    } else if parser.accept("use") {
        Clause::Use(parser.name()?, parser.expect("(").and_then(|()| parser.until(")", Parser::expression))?)
    } else if parser.accept("objective") {
        Clause::Objective(parser.name()?, condition(parser)?)
    } else if parser.accept("when") {
        let (name, covers, guard) = (parser.name()?, listed(parser, "covers", quotation)?, condition(parser)?);
        outcome(parser, name, covers, Some(guard))?
    } else if parser.accept("else") || parser.peek(0) == "=>" {
        let covers = listed(parser, "covers", quotation)?;
        outcome(parser, normal, covers, None)?
    } else {
        return Err(parser.expected("require, let, call, use, when, else, `=>` or objective"));
    })
}

fn checks(parser: &mut Parser) -> Parsed<Vec<Expr>> {
    if matches!(parser.peek(0), "{" | "}") { Ok(Vec::new()) } else { parser.several(Parser::expression) }
}

fn outcome(parser: &mut Parser, name: Name, covers: Vec<String>, guard: Option<Expr>) -> Parsed<Clause> {
    let checks = parser.expect("=>").and_then(|()| checks(parser))?;
    if parser.peek(0) == "=" {
        return Err(parser.span().problem("a check compares with `==`; updates stand between braces"));
    }
    let updates = if parser.peek(0) == "{" { block(parser, statement)? } else { Vec::new() };
    Ok(Clause::Outcome(Outcome { name, covers, guard, checks, updates }))
}

fn statement(parser: &mut Parser) -> Parsed<Statement> {
    use vouchsafe_expr::Binary::{Add, BitAnd, BitOr, Subtract};
    if parser.accept("delete") {
        return Ok(Statement::Delete(parser.expression()?));
    } else if parser.accept("let") {
        return Ok(Statement::Let(parser.name()?, definition(parser)?));
    } else if parser.accept("for") {
        let (name, collection) = (parser.name()?, parser.expect("in").and_then(|()| parser.expression())?);
        return Ok(Statement::For(name, collection, block(parser, statement)?));
    } else if parser.accept("if") {
        let (condition, then) = (parser.expression()?, block(parser, statement)?);
        let otherwise = match parser.accept("else") {
            true if parser.peek(0) == "if" => vec![parser.nested(statement)?],
            true => block(parser, statement)?,
            false => Vec::new(),
        };
        return Ok(Statement::If(condition, then, otherwise));
    }
    let target = parser.expression()?;
    if let Some(op) = [Add, Subtract, BitOr, BitAnd].into_iter().find(|op| parser.accept(&format!("{}=", op.sign()))) {
        let kind = Kind::Binary(op, target.clone().into(), parser.expression()?.into());
        let span = parser.since(target.span);
        Ok(Statement::Assign(target, Expr { kind, span }))
    } else if matches!(target.kind, Kind::New(..)) {
        Ok(Statement::Make(target))
    } else {
        Ok(Statement::Assign(target, definition(parser)?))
    }
}

fn fault(parser: &mut Parser) -> Parsed<Fault> {
    let (name, functions) = (parser.name()?, parser.expect(":").and_then(|()| parser.several(Parser::name))?);
    let value = parser.expect("return").and_then(|()| parser.expression())?;
    let errno = parser.accept("errno").then(|| parser.expression()).transpose()?;
    let (during, except) = (listed(parser, "during", Parser::name)?, listed(parser, "except", Parser::name)?);
    let covers = listed(parser, "covers", quotation)?;
    parser.expect("=>")?;
    let failure = (parser.peek(0) != "as").then(|| failure(parser)).transpose()?;
    let may_go_unnoticed = failure.is_none() || parser.accept("or");
    if may_go_unnoticed {
        parser.expect("as").and_then(|()| parser.expect("usual"))?;
    }
    Ok(Fault { name, functions, value, errno, during, except, covers, may_go_unnoticed, failure })
}

fn failure(parser: &mut Parser) -> Parsed<Failure> {
    let mut failure = Failure { checks: checks(parser)?, ..Failure::default() };
    let item = |parser: &mut Parser| {
        if parser.accept("recover") {
            failure.recovery = Some(code(parser)?);
        } else if parser.peek(0) == "old" || (parser.peek(0) == "new" && parser.peek(2) != "{") {
            failure.may_be_old = parser.accept("old");
            failure.may_be_new = !failure.may_be_old || parser.accept("or");
            if failure.may_be_new {
                parser.expect("new")?;
            }
            let field = |parser: &mut Parser| Ok((parser.name()?, parser.expect(".").and_then(|()| parser.name())?));
            failure.known = parser.accept("(").then(|| parser.until(")", field)).transpose()?;
        } else {
            failure.updates.push(statement(parser)?);
        }
        Ok(())
    };
    if parser.peek(0) == "{" {
        block(parser, item)?;
    }
    failure.may_be_old |= !failure.may_be_new;
    Ok(failure)
}

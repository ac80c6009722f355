//! Recursive descent from tokens into a [`Program`].

mod expressions;
mod items;
mod statements;

use crate::lexer::{Kind, Token, tokens};
use crate::{Base, File, FileId, Local, NodeId, Program, Span, Symbol, Type, Wrap};

/// What a level of brackets or blocks counts for, beside one more operator of a chain.
const LEVEL: u32 = 10;
const DEEPEST: u32 = 250 * LEVEL;
const KEYWORDS: [&str; 12] =
    ["if", "else", "for", "while", "do", "switch", "case", "default", "break", "continue", "return", "const"];

/// An offset and a message.
pub(crate) type Parsed<T> = Result<T, (u32, String)>;

struct Parser<'t, 'p> {
    tokens: Vec<Token<'t>>,
    next: usize,
    program: &'p mut Program,
    id: FileId,
    file: &'t File,
    marks: &'p mut crate::Marks,
    depth: u32,
    /// Those of the current function, and the slots that are in scope.
    locals: Vec<Local>,
    visible: Vec<u32>,
    function: &'t str,
}

/// Adds the items of a file to the program, even if it fails half way.
pub(crate) fn parse(program: &mut Program, id: FileId, file: &File, marks: &mut crate::Marks) -> Parsed<()> {
    let (locals, visible) = Default::default();
    Parser { tokens: tokens(&file.text)?, next: 0, program, id, file, marks, depth: 0, locals, visible, function: "" }
        .items()
}

impl<'t> Parser<'t, '_> {
    fn ahead(&self, distance: usize) -> Token<'t> {
        self.tokens[(self.next + distance).min(self.tokens.len() - 1)]
    }

    fn peek(&self) -> Token<'t> {
        self.ahead(0)
    }

    fn last(&self) -> Span {
        self.tokens[self.next.saturating_sub(1).min(self.tokens.len() - 1)].span
    }

    fn advance(&mut self) -> Token<'t> {
        let token = self.peek();
        self.next += 1;
        token
    }

    fn is_at(&self, text: &str) -> bool {
        self.peek().text == text
    }

    fn eat(&mut self, text: &str) -> bool {
        let is_there = self.is_at(text);
        self.next += usize::from(is_there);
        is_there
    }

    fn expected<T>(&self, what: &str) -> Parsed<T> {
        let token = self.peek();
        let found =
            if token.kind == Kind::End { "the end of the file".to_owned() } else { format!("`{:.30}`", token.text) };
        Err((token.span.start, format!("expected {what}, not {found}")))
    }

    fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.eat(text) { Ok(()) } else { self.expected(&format!("`{text}`")) }
    }

    fn is_name(&self, distance: usize) -> bool {
        let token = self.ahead(distance);
        token.kind == Kind::Name && !KEYWORDS.contains(&token.text)
    }

    fn name(&mut self) -> Parsed<Symbol> {
        if !self.is_name(0) {
            return self.expected("a name");
        }
        let text = self.advance().text;
        Ok(self.program.symbols.intern(text))
    }

    fn node(&mut self) -> NodeId {
        self.program.nodes += 1;
        self.program.nodes - 1
    }

    fn deepen(&mut self, by: u32) -> Parsed<()> {
        self.depth += by;
        if self.depth > DEEPEST {
            Err((self.peek().span.start, format!("this nests deeper than {} levels", DEEPEST / LEVEL)))
        } else {
            Ok(())
        }
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let depth = self.depth;
        self.deepen(LEVEL)?;
        let parsed = parse(self);
        self.depth = depth;
        parsed
    }

    fn is_generic(&self, distance: usize) -> bool {
        matches!(self.ahead(distance).text, "vector" | "shared_ptr") && self.ahead(distance + 1).text == "<"
    }

    /// Whether a type and then a name follow.
    fn is_at_typed_name(&self) -> bool {
        self.is_generic(0) || (self.is_name(0) && self.is_name(1))
    }

    fn ty(&mut self) -> Parsed<Type> {
        let mut wraps = Vec::new();
        while self.is_generic(0) && wraps.len() < Type::DEEPEST {
            wraps.push(if self.advance().text == "vector" { Wrap::Vector } else { Wrap::Pointer });
            self.advance();
            self.eat("const");
        }
        let token = self.peek();
        if !self.is_name(0) {
            return self.expected("a type");
        }
        self.advance();
        let mut ty = Type::spelled(token.text, |name| Some(self.program.symbols.intern(name))).unwrap_or(Type::MIXED);
        if token.text == "unsigned"
            && (self.eat("int") || self.eat("long"))
            && self.tokens[self.next - 1].text == "long"
        {
            ty = Base::ULong.into();
        }
        if let Some(&meant) = self.program.symbols.get(token.text).and_then(|name| self.program.aliases.get(&name)) {
            ty = meant;
            self.marks.aliased.push((token.span, ty));
        } else if let Base::Named(name) = ty.base {
            let start = token.span.end - self.program.symbols.name(name).len() as u32;
            self.marks.named_types.push((Span { start, ..token.span }, name));
        }
        let mut open = wraps.len();
        while open > 0 {
            open -= if open > 1 && self.eat(">>") { 2 } else { self.expect(">").map(|()| 1)? };
        }
        Ok(wraps.into_iter().rev().fold(ty, Type::within))
    }

    fn declare(&mut self, name: Symbol, ty: Type, is_const: bool) -> u32 {
        self.locals.push(Local { name, ty, is_const });
        self.visible.push(self.locals.len() as u32 - 1);
        self.locals.len() as u32 - 1
    }

    /// The items of a list whose `(` has been read.
    fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(")") {
            if !items.is_empty() && !self.eat(",") {
                return self.expected("`,` or `)`");
            }
            if items.is_empty() || !self.is_at(")") {
                items.push(item(self)?);
            }
        }
        Ok(items)
    }
}

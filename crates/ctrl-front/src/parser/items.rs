//! What stands at the top of a file or of a class.

use super::{Parsed, Parser};
use crate::lexer::{self, Kind};
use crate::{Base, Class, ClassId, Function, Member, Parameter, Span, Stmt, StmtKind, Symbol, Type, Variable};

const MODIFIERS: [&str; 8] = ["const", "global", "static", "synchronized", "virtual", "public", "private", "protected"];

#[derive(Clone, Copy)]
struct Head {
    start: Span,
    class: Option<ClassId>,
    const_span: Option<Span>,
    is_static: bool,
    is_private: bool,
}

impl Parser<'_, '_> {
    pub(super) fn items(&mut self) -> Parsed<()> {
        while self.peek().kind != Kind::End {
            self.item(None, false)?;
        }
        Ok(())
    }

    /// `is_hidden` says whether it is private unless it says otherwise.
    fn item(&mut self, class: Option<ClassId>, is_hidden: bool) -> Parsed<()> {
        let start = self.peek().span;
        if self.eat(";") {
            return Ok(());
        }
        let (mut head, mut has_access) =
            (Head { start, class, const_span: None, is_static: false, is_private: is_hidden }, false);
        while MODIFIERS.contains(&self.peek().text) {
            let token = self.advance();
            head.const_span = head.const_span.or((token.text == "const").then_some(token.span));
            head.is_static |= token.text == "static";
            if MODIFIERS[5..].contains(&token.text) {
                (has_access, head.is_private) = (true, token.text != "public");
                self.marks.restrictions.extend(head.is_private.then_some(token.span));
            }
        }
        if self.peek().kind == Kind::Directive {
            return self.directive(head);
        }
        self.marks.restrictions.extend((is_hidden && !has_access).then_some(Span { end: start.start, ..start }));
        match self.peek().text {
            "class" | "struct" if self.is_name(1) => return self.nested(Self::class),
            "enum" if self.is_name(1) => return self.enumeration(),
            "using" if self.ahead(2).text == "=" => {
                let (start, name) = (self.advance().span, self.name()?);
                let ty = self.expect("=").and_then(|()| self.ty())?;
                self.program.aliases.insert(name, ty);
                self.expect(";")?;
                self.marks.aliases.push(start.to(self.last()));
                return Ok(());
            }
            _ => {}
        }
        let is_destructor = class.is_some() && self.eat("~");
        let ty = self.is_at_typed_name().then(|| self.ty()).transpose()?;
        match ty {
            _ if self.is_name(0) && self.ahead(1).text == "(" => self.function(head, ty, is_destructor),
            None if head.const_span.is_none() => self.expected("a function or a declaration"),
            _ => self.variables(head, ty.unwrap_or(Type::MIXED)),
        }
    }

    fn directive(&mut self, head: Head) -> Parsed<()> {
        let token = self.advance();
        match token.text {
            "#uses" if self.peek().kind == Kind::String => {
                let name = String::from_utf8_lossy(&lexer::unescaped(self.advance().text)).into_owned();
                self.marks.uses.push((token.span.to(self.last()), name));
                Ok(())
            }
            "#uses" => self.expected("a library's name in quotes"),
            "#event" => self.function(head, None, false),
            "#property" => {
                let line = self.file.place(token.span.start).0;
                while self.peek().kind != Kind::End && self.file.place(self.peek().span.start).0 == line {
                    self.advance();
                }
                Ok(())
            }
            other => Err((token.span.start, format!("CTRL has no `{other}`"))),
        }
    }

    fn add_member(&mut self, class: Option<ClassId>, name: Symbol, member: Member) {
        class.into_iter().for_each(|class| _ = self.program.classes[class].members.entry(name).or_insert(member));
    }

    fn variables(&mut self, head: Head, ty: Type) -> Parsed<()> {
        loop {
            let (span, name) = (self.peek().span, self.name()?);
            let initial = self.eat("=").then(|| self.assignment()).transpose()?;
            let (file, class, is_field) = (self.id, head.class, head.class.is_some() && !head.is_static);
            let id = self.program.variables.push(Variable {
                name,
                file,
                class,
                ty,
                is_const: head.const_span.is_some(),
                const_span: head.const_span,
                is_field,
                initial,
                previous: None,
                span,
            });
            match class.filter(|_| is_field) {
                Some(class) => self.program.classes[class].fields.push(id),
                None => self.add_member(class, name, Member::Static(id)),
            }
            if !self.eat(",") {
                return self.expect(";");
            }
        }
    }

    fn parameter(&mut self) -> Parsed<Option<Parameter>> {
        if self.eat("...") || (self.ahead(1).text == ")" && self.eat("void")) {
            return Ok(None);
        }
        let mut is_const = self.eat("const");
        let is_untyped = matches!(self.ahead(1).text, "," | ")" | "=") || self.is_at("&");
        let ty = if is_untyped { Type::MIXED } else { self.ty()? };
        is_const |= self.eat("const");
        let (is_reference, name) = (self.eat("&"), self.name()?);
        let default = self.eat("=").then(|| self.assignment()).transpose()?;
        self.declare(name, ty, is_const);
        Ok(Some(Parameter { is_reference, default }))
    }

    fn function(&mut self, head: Head, result: Option<Type>, is_destructor: bool) -> Parsed<()> {
        let mut is_bodiless = self.tokens[self.next.saturating_sub(1)].text == "#event";
        let (token, mut name) = (self.peek(), self.name()?);
        self.function = token.text;
        self.expect("(")?;
        let parameters = self.list(Self::parameter)?.into_iter().flatten().collect();
        let is_variadic = self.tokens[self.next - 2].text == "...";
        let mut base_arguments = Vec::new();
        while !is_bodiless && !self.is_at("{") {
            if self.eat(":") {
                self.name().and_then(|_| self.expect("("))?;
                base_arguments = self.list(Self::assignment)?;
            } else if self.eat("=") {
                is_bodiless = self.expect("0").and_then(|()| self.expect(";")).map(|()| true)?;
            } else if self.eat("synchronized") {
                self.eat("(").then(|| self.list(Self::assignment)).transpose()?;
            } else if !self.eat("override") && !self.eat("const") {
                return self.expected("`{`");
            }
        }
        let body = if is_bodiless {
            Stmt { id: self.node(), span: self.last(), kind: StmtKind::Block(Vec::new()) }
        } else {
            self.statement()?
        };
        self.visible.clear();
        if is_destructor {
            name = self.program.symbols.intern(&format!("~{}", token.text));
        }
        let Head { class, is_static, is_private, .. } = head;
        let (file, locals, span, name_span) =
            (self.id, std::mem::take(&mut self.locals), head.start.to(body.span), token.span);
        let id = self.program.functions.push(Function {
            name,
            file,
            class,
            is_static,
            is_private,
            is_bodiless,
            result,
            parameters,
            is_variadic,
            locals,
            base_arguments,
            body,
            span,
            name_span,
        });
        match class.filter(|&class| self.program.classes[class].name == name) {
            Some(class) => self.program.classes[class].constructor = Some(id),
            None => self.add_member(class, name, Member::Method(id)),
        }
        Ok(())
    }

    fn open_class(&mut self, span: Span, name: Symbol, base: Option<Symbol>, is_enum: bool) -> Parsed<ClassId> {
        self.expect("{")?;
        let (constructor, fields, members) = Default::default();
        Ok(self.program.classes.push(Class { name, file: self.id, is_enum, base, span, constructor, fields, members }))
    }

    fn class(&mut self) -> Parsed<()> {
        let (token, name) = (self.advance(), self.name()?);
        if self.eat(";") {
            return Ok(());
        }
        let base = self
            .eat(":")
            .then(|| {
                self.eat("public");
                self.name()
            })
            .transpose()?;
        self.marks.named_types.extend(base.map(|base| (self.last(), base)));
        let class = self.open_class(token.span, name, base, false)?;
        while !self.eat("}") {
            self.item(Some(class), token.text == "class")?;
        }
        self.program.classes[class].span = token.span.to(self.last());
        Ok(())
    }

    fn enumeration(&mut self) -> Parsed<()> {
        let (start, own_name) = (self.advance().span, self.name()?);
        let (class, mut previous) = (Some(self.open_class(start, own_name, None, true)?), None);
        while !self.is_at("}") {
            let (span, name) = (self.peek().span, self.name()?);
            let (initial, ty) = (self.eat("=").then(|| self.assignment()).transpose()?, Base::Named(own_name).into());
            let id = self.program.variables.push(Variable {
                name,
                file: self.id,
                class,
                ty,
                is_const: true,
                const_span: None,
                is_field: false,
                initial,
                previous,
                span,
            });
            self.add_member(class, name, Member::Static(id));
            previous = Some(id);
            if !self.eat(",") {
                break;
            }
        }
        self.expect("}")?;
        class.into_iter().for_each(|class| self.program.classes[class].span = start.to(self.last()));
        Ok(())
    }
}

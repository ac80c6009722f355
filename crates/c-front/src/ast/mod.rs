//! What only the syntax tree knows: declarations, types, and the names in function bodies.

// libclang's constants keep their C names.
#![allow(non_upper_case_globals)]

mod bodies;
mod calls;
mod constants;
mod includes;
mod lines;
mod spelling;
mod statements;
mod types;

use std::collections::BTreeSet;
use std::ops::{Range, RangeInclusive};

use clang_sys::*;
use rustc_hash::FxHashMap;
use vouchsafe_ir::Origin;

pub use bodies::WrittenFunction;
pub use calls::CallSites;
pub use constants::named_constants;
pub use includes::Header;
pub use lines::{Lines, line_starts};
pub use statements::{Place, WrittenBody, WrittenCall, WrittenStatement, sub_statements};
pub use types::TypeTable;

use crate::libclang::{CType, Cursor, Position, Unit};

/// An index of a file's declarations.
pub struct Outline<'u> {
    pub unit: &'u Unit,
    /// The declarations of each function and variable, by the name that the linker sees.
    symbols: FxHashMap<String, Vec<Cursor<'u>>>,
    /// By `function.variable`, as LLVM names them.
    local_statics: FxHashMap<String, Vec<Cursor<'u>>>,
    /// Struct and union definitions, by LLVM's name for them less any number: `struct.tag`, `union.anon`.
    records: FxHashMap<String, Vec<Cursor<'u>>>,
    /// For a struct, union or enum, the typedefs and variables at file level that lead to it.
    namers: FxHashMap<usize, Vec<Cursor<'u>>>,
    last_macro_definitions: FxHashMap<String, Cursor<'u>>,
    /// Those written in the file under test, in order.
    macro_uses: Vec<MacroUse<'u>>,
    /// The functions that the file under test defines, each with all of its nodes.
    bodies: Vec<(Cursor<'u>, Vec<Cursor<'u>>)>,
    /// Everything else that it declares.
    other_declarations: Vec<Cursor<'u>>,
    /// Typedefs, enumerators, variables and functions at file level.
    pub names: BTreeSet<String>,
}

struct MacroUse<'u> {
    cursor: Cursor<'u>,
    start: Position,
    end: Position,
}

impl<'u> Outline<'u> {
    pub fn new(unit: &'u Unit) -> Self {
        let mut outline = Self {
            unit,
            symbols: FxHashMap::default(),
            local_statics: FxHashMap::default(),
            records: FxHashMap::default(),
            namers: FxHashMap::default(),
            last_macro_definitions: FxHashMap::default(),
            macro_uses: Vec::new(),
            bodies: Vec::new(),
            other_declarations: Vec::new(),
            names: BTreeSet::new(),
        };
        for cursor in unit.root().children() {
            match cursor.kind() {
                CXCursor_MacroDefinition => _ = outline.last_macro_definitions.insert(cursor.name(), cursor),
                CXCursor_MacroExpansion => outline.add_macro_use(cursor),
                CXCursor_InclusionDirective => {}
                _ => outline.add_declaration(cursor),
            }
        }
        outline.macro_uses.sort_by_key(|used| used.start);
        outline
    }

    fn add_macro_use(&mut self, cursor: Cursor<'u>) {
        if let [Some(start), Some(end)] = cursor.extent().map(|end| self.unit.written_at(end)) {
            self.macro_uses.push(MacroUse { cursor, start, end });
        }
    }

    fn add_declaration(&mut self, cursor: Cursor<'u>) {
        match cursor.kind() {
            // A test file does not have the appendix, so its names are neither taken nor usable there.
            CXCursor_FunctionDecl | CXCursor_VarDecl if self.unit.is_in_appendix(cursor.location()) => {
                self.add_symbol(cursor)
            }
            CXCursor_FunctionDecl | CXCursor_VarDecl | CXCursor_TypedefDecl => {
                self.names.insert(cursor.name());
                if cursor.kind() != CXCursor_TypedefDecl {
                    self.add_symbol(cursor);
                }
                if let Some(tag) = innermost(cursor.ty()).declaration() {
                    self.namers.entry(tag.identity()).or_default().push(cursor);
                }
            }
            _ => self.add_tag(cursor),
        }
        let origin = self.origin(cursor);
        if cursor.kind() == CXCursor_FunctionDecl && cursor.is_definition() && origin != Origin::System {
            let nodes = cursor.descendants();
            nodes.iter().for_each(|&node| self.add_local(cursor, node));
            if origin == Origin::File {
                self.bodies.push((cursor, nodes));
            }
        } else if origin == Origin::File {
            self.other_declarations.push(cursor);
        }
    }

    fn add_symbol(&mut self, declaration: Cursor<'u>) {
        self.symbols.entry(symbol_of(declaration)).or_default().push(declaration);
    }

    fn add_tag(&mut self, tag: Cursor<'u>) {
        match tag.kind() {
            CXCursor_StructDecl | CXCursor_UnionDecl => {
                self.add_record(tag);
                tag.children().into_iter().for_each(|member| self.add_tag(member));
            }
            CXCursor_EnumDecl => self.names.extend(enumerators(tag).map(Cursor::name)),
            _ => {}
        }
    }

    fn add_record(&mut self, record: Cursor<'u>) {
        if !record.is_definition() {
            return;
        }
        let name = Some(record.name()).filter(|name| is_identifier(name)).unwrap_or_else(|| "anon".to_owned());
        let namesakes = self.records.entry(format!("{}.{name}", keyword(record))).or_default();
        if namesakes.iter().all(|known| known.identity() != record.identity()) {
            namesakes.push(record);
        }
    }

    fn add_local(&mut self, function: Cursor<'u>, node: Cursor<'u>) {
        match node.kind() {
            CXCursor_StructDecl | CXCursor_UnionDecl => self.add_record(node),
            CXCursor_VarDecl if node.is_static() => {
                self.local_statics.entry(format!("{}.{}", function.name(), node.name())).or_default().push(node);
            }
            // Finds what is declared only inside a function, or only implicitly.
            CXCursor_DeclRefExpr => {
                let Some(target) = node.referenced() else { return };
                let is_symbol = target.kind() == CXCursor_FunctionDecl
                    || (target.kind() == CXCursor_VarDecl && !target.is_definition());
                if is_symbol && !self.symbols.contains_key(&target.name()) {
                    self.add_symbol(target);
                }
            }
            _ => {}
        }
    }

    pub fn origin(&self, cursor: Cursor<'u>) -> Origin {
        self.unit.origin(cursor.location())
    }

    pub fn declarations(&self, symbol: &str) -> &[Cursor<'u>] {
        self.symbols.get(symbol).map_or(&[], Vec::as_slice)
    }

    /// The definition or, failing that, the first declaration.
    pub fn home(&self, symbol: &str) -> Option<Cursor<'u>> {
        let all = self.declarations(symbol);
        all.iter().find(|declaration| declaration.is_definition()).or(all.first()).copied()
    }

    /// What a node takes in the file under test, with the whole of any macro's use that it ends in.
    pub fn extent(&self, node: Cursor<'u>) -> Option<Range<Position>> {
        let [start, end] = node.extent();
        let expanded = self.unit.expanded_at(end)?;
        let is_in_argument = self.unit.written_at(end) != Some(expanded);
        let end = self.macro_use_at(expanded).filter(|_| is_in_argument).map_or(expanded, |used| used.end);
        Some(self.unit.expanded_at(start)?..end)
    }

    pub fn is_pure(&self, symbol: &str) -> bool {
        let has = |kind| self.declarations(symbol).iter().any(|declaration| declaration.attribute(kind).is_some());
        has(CXCursor_ConstAttr) || has(CXCursor_PureAttr)
    }

    /// The `static` inside a function that LLVM calls `symbol`.
    pub fn local_static(&self, symbol: &str, size: u64) -> Option<Cursor<'u>> {
        let namesakes = self.local_statics.get(without_number(symbol))?;
        let fitting = || namesakes.iter().copied().filter(|variable| variable.ty().size() == Some(size));
        let first = fitting().next()?;
        fitting().all(|other| other.ty().canonical().identity() == first.ty().canonical().identity()).then_some(first)
    }

    /// The struct or union that LLVM calls `name`, unless several could be meant.
    pub fn record(&self, name: &str, size: u64) -> Option<CType<'u>> {
        let mut fitting = self.records.get(without_number(name))?.iter().filter(|it| it.ty().size() == Some(size));
        fitting.next().filter(|_| fitting.next().is_none()).map(|record| record.ty())
    }

    /// The user's `inline` functions that are not `static`. C99 compiles only those that are also declared `extern`.
    pub fn inline_functions(&self) -> impl Iterator<Item = &str> {
        let is_inline = |function: &Cursor<'u>| {
            function.is_inline()
                && function.is_definition()
                && !function.is_static()
                && self.origin(*function) != Origin::System
        };
        self.symbols.iter().filter(move |(_, all)| all.iter().any(is_inline)).map(|(name, _)| name.as_str())
    }

    /// The functions of other files that the file's own mention, even where a constant condition rules the call out.
    pub fn mentioned_externals(&self) -> BTreeSet<String> {
        let named = self.nodes().filter(|node| node.kind() == CXCursor_DeclRefExpr).filter_map(Cursor::referenced);
        let is_external =
            |it: &Cursor<'u>| it.definition().is_none() && !it.is_static() && self.origin(*it) != Origin::System;
        named.filter(|it| it.kind() == CXCursor_FunctionDecl).filter(is_external).map(symbol_of).collect()
    }

    /// The types of the casts and variables in the file's functions.
    pub fn mentioned_types(&self) -> impl Iterator<Item = CType<'u>> {
        self.nodes().filter(|node| matches!(node.kind(), CXCursor_VarDecl | CXCursor_CStyleCastExpr)).map(Cursor::ty)
    }

    /// The lines and columns of the operands that hold a decision but are never evaluated.
    pub fn unevaluated_decisions(&self) -> Vec<RangeInclusive<(u32, u32)>> {
        let is_decision = |node: &Cursor<'u>| {
            matches!(node.kind(), CXCursor_ConditionalOperator | CXCursor_StmtExpr)
                || matches!(node.binary_operator(), CXBinaryOperator_LAnd | CXBinaryOperator_LOr)
        };
        let is_unevaluating = |node: &Cursor<'u>| match node.kind() {
            CXCursor_UnaryExpr | CXCursor_GenericSelectionExpr => true,
            CXCursor_CallExpr => node.name() == "__builtin_constant_p",
            _ => false,
        };
        let span = |node: Cursor<'u>| {
            let [start, end] = node.extent().map(|end| self.unit.expanded_at(end).map(|at| (at.line, at.column)));
            Some(start?..=end?)
        };
        let operators = self.nodes().filter(is_unevaluating);
        operators.filter(|node| node.descendants().iter().any(is_decision)).filter_map(span).collect()
    }

    fn nodes(&self) -> impl Iterator<Item = Cursor<'u>> {
        self.bodies.iter().flat_map(|(_, nodes)| nodes).copied()
    }

    fn macro_use_at(&self, start: Position) -> Option<&MacroUse<'u>> {
        self.macro_uses.binary_search_by_key(&start, |used| used.start).ok().map(|index| &self.macro_uses[index])
    }
}

/// The name that the linker sees.
fn symbol_of(declaration: Cursor<'_>) -> String {
    declaration.attribute(CXCursor_AsmLabelAttr).unwrap_or(declaration).name()
}

/// Strips the `.3` that LLVM adds to a name that is taken.
fn without_number(name: &str) -> &str {
    name.rsplit_once('.').filter(|(_, last)| last.parse::<u32>().is_ok()).map_or(name, |(stem, _)| stem)
}

fn is_identifier(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '$')
}

fn keyword(tag: Cursor<'_>) -> &'static str {
    match tag.kind() {
        CXCursor_UnionDecl => "union",
        CXCursor_EnumDecl => "enum",
        _ => "struct",
    }
}

fn enumerators(enumeration: Cursor<'_>) -> impl Iterator<Item = Cursor<'_>> {
    enumeration.children().into_iter().filter(|child| child.kind() == CXCursor_EnumConstantDecl)
}

/// The canonical type under all pointers and arrays.
fn innermost(ty: CType<'_>) -> CType<'_> {
    ty.canonical().target().map_or(ty.canonical(), innermost)
}

fn is_at_file_level(declaration: Cursor<'_>) -> bool {
    declaration.scope().is_none_or(|scope| scope.kind() != CXCursor_FunctionDecl && is_at_file_level(scope))
}

/// An expression without its parentheses and implicit conversions.
pub fn bare(expression: Cursor<'_>) -> Cursor<'_> {
    match (expression.kind(), &expression.operands()[..]) {
        (CXCursor_ParenExpr | CXCursor_UnexposedExpr, &[inner]) => bare(inner),
        _ => expression,
    }
}

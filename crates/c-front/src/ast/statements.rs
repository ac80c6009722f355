//! Where a function's statements and calls are written.

use std::collections::BTreeMap;

use clang_sys::*;

use super::calls::called_function;
use super::{Outline, bare, symbol_of};
use crate::libclang::Cursor;

/// A line and a column.
pub type Place = (u32, u32);

pub struct WrittenBody {
    pub symbol: String,
    pub line: u32,
    /// By where they start, or where the outermost macro is used.
    pub statements: BTreeMap<Place, WrittenStatement>,
    /// As in debug locations, a macro's argument stands where it is written.
    pub calls: BTreeMap<Place, Vec<WrittenCall>>,
}

pub struct WrittenStatement {
    /// Just after its last token.
    pub end: Place,
    /// It is the use of a macro that also holds labels, so it can be entered in several places.
    pub has_labels: bool,
}

pub struct WrittenCall {
    /// The function's name and its symbol; `None` for a call through a pointer.
    pub callee: Option<(String, String)>,
    /// It stands in the definition of one of the system's macros.
    pub is_systems: bool,
}

impl<'u> Outline<'u> {
    pub fn written_bodies(&self) -> impl Iterator<Item = WrittenBody> {
        self.bodies.iter().map(|(function, nodes)| {
            let mut body = WrittenBody {
                symbol: symbol_of(*function),
                line: self.start(*function).map_or(0, |(line, _)| line),
                statements: BTreeMap::new(),
                calls: BTreeMap::new(),
            };
            for &node in nodes {
                sub_statements(node).into_iter().for_each(|it| self.add_statement(it, &mut body));
                if node.kind() == CXCursor_CallExpr {
                    self.add_call(node, &mut body);
                }
            }
            for label in nodes.iter().filter(|node| is_label(**node)).filter_map(|&label| self.start(label)) {
                body.statements.entry(label).and_modify(|statement| statement.has_labels = true);
            }
            body
        })
    }

    fn start(&self, node: Cursor<'u>) -> Option<Place> {
        self.unit.expanded_at(node.extent()[0]).map(|at| (at.line, at.column))
    }

    fn add_statement(&self, node: Cursor<'u>, body: &mut WrittenBody) {
        let Some(start) = self.start(node).filter(|_| does_something(node)) else { return };
        let end = self.extent(node).map_or(start, |extent| (extent.end.line, extent.end.column));
        let statement = body.statements.entry(start).or_insert(WrittenStatement { end, has_labels: false });
        statement.end = statement.end.max(end).max((start.0, start.1 + 1));
    }

    fn add_call(&self, call: Cursor<'u>, body: &mut WrittenBody) {
        let Some(at) = self.unit.written_at(call.extent()[0]) else { return };
        let callee = called_function(call).map(|function| (function.name(), symbol_of(function)));
        let call = WrittenCall { callee, is_systems: self.is_systems(call) };
        body.calls.entry((at.line, at.column)).or_default().push(call);
    }

    fn is_systems(&self, call: Cursor<'u>) -> bool {
        // A macro that only renames a function leaves the arguments to the user.
        let is_renamed = || {
            let [start, end] = call.extent().map(|end| self.unit.written_at(end));
            let used = self.macro_use_at(start?)?;
            Some(used.end < end? && !used.cursor.referenced()?.is_function_like_macro())
        };
        let callee = call.operands().first().map_or(call, |&callee| bare(callee));
        self.unit.is_spelled_by_system(callee.location()) && is_renamed() != Some(true)
    }
}

fn is_label(node: Cursor<'_>) -> bool {
    matches!(node.kind(), CXCursor_LabelStmt | CXCursor_CaseStmt | CXCursor_DefaultStmt)
}

/// The children that stand where the grammar wants a statement.
pub fn sub_statements(node: Cursor<'_>) -> Vec<Cursor<'_>> {
    match node.kind() {
        CXCursor_CompoundStmt => node.children(),
        CXCursor_IfStmt => node.children().into_iter().skip(1).collect(),
        CXCursor_DoStmt => node.children().into_iter().take(1).collect(),
        // An unexposed statement is one with attributes.
        CXCursor_WhileStmt | CXCursor_ForStmt | CXCursor_SwitchStmt | CXCursor_UnexposedStmt => {
            Vec::from_iter(node.children().pop())
        }
        _ if is_label(node) => Vec::from_iter(node.children().pop()),
        _ => Vec::new(),
    }
}

fn does_something(statement: Cursor<'_>) -> bool {
    match statement.kind() {
        CXCursor_CompoundStmt | CXCursor_NullStmt | CXCursor_UnexposedStmt => false,
        CXCursor_DeclStmt => statement.children().into_iter().any(|it| it.initializer().is_some() && !it.is_static()),
        _ => !is_label(statement),
    }
}

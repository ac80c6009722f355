//! Finds which macros and enumerators go with which variables, so that tests can use the names.

use std::collections::BTreeSet;

use clang_sys::*;
use rustc_hash::FxHashSet;
use vouchsafe_ir::{NamedConstant, Partner};

use super::{MacroUse, Outline, bare, is_at_file_level};
use crate::libclang::Cursor;

/// In order of first use, without repeats.
pub fn named_constants(outline: &Outline<'_>, final_macros: &BTreeSet<String>) -> Vec<NamedConstant> {
    let mut finder =
        Finder { outline, final_macros, found: Vec::new(), whole: FxHashSet::default(), split: Vec::new() };
    for (function, _) in &outline.bodies {
        finder.visit(*function, &Partner::Result(function.name()), None);
    }
    let mut seen = FxHashSet::default();
    let is_split = |name: &str| finder.split.iter().any(|split| split == name.trim_start_matches('-'));
    finder.found.retain(|it| !is_split(&it.name) && seen.insert((it.name.clone(), it.partner.clone())));
    finder.found
}

struct Finder<'o, 'u> {
    outline: &'o Outline<'u>,
    final_macros: &'o BTreeSet<String>,
    found: Vec<NamedConstant>,
    /// The offsets of the macro uses that have been seen as an expression.
    whole: FxHashSet<u32>,
    /// Macros that were not one expression, as `1 | 2` is not in `x & MACRO`.
    split: Vec<String>,
}

impl<'o, 'u> Finder<'o, 'u> {
    /// `switched` is what the enclosing `switch` tests.
    fn visit(&mut self, node: Cursor<'u>, returned: &Partner, switched: Option<&Partner>) {
        let children = node.children();
        let switched_here = children.first().filter(|_| node.kind() == CXCursor_SwitchStmt).map(|&it| partner(it));
        let switched = switched_here.as_ref().map_or(switched, Option::as_ref);
        match (node.kind(), &children[..]) {
            (CXCursor_BinaryOperator | CXCursor_CompoundAssignOperator, &[left, right]) if pairs_operands(node) => {
                self.pair(right, partner(left).as_ref());
                self.pair(left, partner(right).as_ref());
            }
            (CXCursor_VarDecl, &[.., value]) => self.pair(value, Some(&Partner::Name(node.name()))),
            (CXCursor_ReturnStmt, &[value]) => self.pair(value, Some(returned)),
            (CXCursor_CaseStmt, &[value, ..]) => self.pair(value, switched),
            (CXCursor_CallExpr, &[callee, ..]) => {
                if let Some(Partner::Name(function)) = partner(callee) {
                    for (index, argument) in node.arguments().into_iter().enumerate() {
                        self.pair(argument, Some(&Partner::Argument(function.clone(), index)));
                    }
                }
            }
            _ => {}
        }
        // A macro that starts a statement is no constant, whatever the expressions in it are.
        let start = self.outline.unit.written_at(node.extent()[0]).filter(|_| !node.is_expression());
        self.split.extend(start.and_then(|start| self.outline.macro_use_at(start)).map(|used| used.cursor.name()));
        let mut uses_here = Vec::new();
        for child in children {
            let Some(used) = self.exact_use(child) else {
                self.visit(child, returned, switched);
                continue;
            };
            // A function-like macro may repeat its argument, but there the use stays whole.
            let is_argument = self.outline.unit.expanded_at(child.extent()[0]) != Some(used.start);
            if !is_argument && !self.whole.insert(used.start.offset) {
                uses_here.push(used.cursor.name());
            }
        }
        // The operand that `?:` leaves out, and array sizes, are visited more than once.
        if matches!(node.kind(), CXCursor_BinaryOperator | CXCursor_CompoundAssignOperator) {
            self.split.append(&mut uses_here);
        }
    }

    /// Records the constants that make up `value`.
    fn pair(&mut self, value: Cursor<'u>, partner: Option<&Partner>) {
        let Some(with) = partner.filter(|_| value.is_expression()) else { return };
        if let Some((name, value)) = self.constant(value) {
            return self.found.push(NamedConstant { name, value, partner: with.clone() });
        }
        if self.exact_use(value).is_some() {
            return;
        }
        match (value.kind(), &value.operands()[..]) {
            (CXCursor_ParenExpr | CXCursor_UnexposedExpr | CXCursor_CStyleCastExpr, &[inner]) => {
                self.pair(inner, partner)
            }
            (CXCursor_UnaryOperator, &[inner]) if value.unary_operator() == CXUnaryOperator_Not => {
                self.pair(inner, partner);
            }
            (CXCursor_UnaryOperator, &[inner]) if value.unary_operator() == CXUnaryOperator_Minus => {
                if let (Some((name, _)), Some(value)) = (self.constant(inner), value.evaluate()) {
                    self.found.push(NamedConstant { name: format!("-{name}"), value, partner: with.clone() });
                }
            }
            (CXCursor_BinaryOperator, &[a, b]) if value.binary_operator() == CXBinaryOperator_Or => {
                [a, b].into_iter().for_each(|flags| self.pair(flags, partner));
            }
            (CXCursor_ConditionalOperator, &[_, a, b]) => [a, b].into_iter().for_each(|arm| self.pair(arm, partner)),
            _ => {}
        }
    }

    fn constant(&self, mut value: Cursor<'u>) -> Option<(String, i64)> {
        // The name's own value is wanted, not what it is converted to here.
        while let (CXCursor_UnexposedExpr, &[inner]) = (value.kind(), &value.operands()[..]) {
            value = inner;
        }
        if let Some(used) = self.exact_use(value) {
            let name = used.cursor.name();
            let place = |definition: Cursor<'u>| definition.identity();
            let is_last =
                used.cursor.referenced().map(place) == Some(place(*self.outline.last_macro_definitions.get(&name)?));
            let is_stable = is_last && self.final_macros.contains(&name) && name != "NULL";
            return value.evaluate().filter(|_| is_stable && !mentions_locals(value)).map(|value| (name, value));
        }
        let enumerator = Some(value).filter(|value| value.kind() == CXCursor_DeclRefExpr)?.referenced()?;
        (enumerator.kind() == CXCursor_EnumConstantDecl && is_at_file_level(enumerator))
            .then(|| (enumerator.name(), enumerator.enumerator_value()))
    }

    /// The use of an object-like macro that `node` begins and ends in.
    fn exact_use(&self, node: Cursor<'u>) -> Option<&'o MacroUse<'u>> {
        let [start, end] = Some(node).filter(|node| node.is_expression())?.extent();
        let used = self.outline.macro_use_at(self.outline.unit.written_at(start)?)?;
        let is_within = self.outline.unit.written_at(end).is_some_and(|end| (used.start..=used.end).contains(&end));
        (is_within && !used.cursor.referenced()?.is_function_like_macro()).then_some(used)
    }
}

fn pairs_operands(operator: Cursor<'_>) -> bool {
    matches!(
        operator.binary_operator(),
        CXBinaryOperator_LT..=CXBinaryOperator_Or
            | CXBinaryOperator_Assign
            | CXBinaryOperator_AndAssign..=CXBinaryOperator_OrAssign
    )
}

/// Whether the expression would mean nothing outside its function.
fn mentions_locals(expression: Cursor<'_>) -> bool {
    let nodes = expression.descendants().into_iter().chain([expression]);
    let names = nodes.filter(|node| matches!(node.kind(), CXCursor_DeclRefExpr | CXCursor_TypeRef));
    names.filter_map(Cursor::referenced).any(|declaration| !is_at_file_level(declaration))
}

fn partner(expression: Cursor<'_>) -> Option<Partner> {
    let expression = bare(expression);
    match (expression.kind(), &expression.operands()[..]) {
        (CXCursor_DeclRefExpr, _) if expression.referenced()?.kind() == CXCursor_EnumConstantDecl => None,
        (CXCursor_DeclRefExpr | CXCursor_MemberRefExpr, _) => Some(Partner::Name(expression.name())),
        (CXCursor_CStyleCastExpr, &[.., inner]) | (CXCursor_ArraySubscriptExpr, &[inner, _]) => partner(inner),
        (CXCursor_UnaryOperator, &[inner]) => {
            let keeps_meaning = matches!(expression.unary_operator(), CXUnaryOperator_PostInc..=CXUnaryOperator_Deref);
            partner(inner).filter(|_| keeps_meaning)
        }
        (CXCursor_BinaryOperator, &[left, right]) => match expression.binary_operator() {
            CXBinaryOperator_And => partner(left),
            CXBinaryOperator_Assign => partner(right).or_else(|| partner(left)),
            _ => None,
        },
        (CXCursor_CallExpr, &[callee, ..]) => match partner(callee)? {
            Partner::Name(name) if name == "__errno_location" => Some(Partner::Name("errno".to_owned())),
            Partner::Name(name) => Some(Partner::Result(name)),
            _ => None,
        },
        _ => None,
    }
}

//! The lines on which a macro could send a function's calls elsewhere, and change nothing else.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use clang_sys::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Outline, bare};
use crate::libclang::Cursor;

/// Lines are as `__LINE__` counts them. A name inside a macro's use stands on every line of that use.
pub struct CallSites {
    names: FxHashMap<String, Mentions>,
}

#[derive(Default)]
struct Mentions {
    calls: Vec<RangeInclusive<u32>>,
    other_lines: FxHashSet<u32>,
}

impl CallSites {
    pub fn new(outline: &Outline<'_>) -> Self {
        let mut sites = Self { names: FxHashMap::default() };
        for (function, nodes) in &outline.bodies {
            sites.add(outline, *function, false);
            // In preorder, a callee is the first name after its call.
            let mut expects_callee = false;
            for &node in nodes {
                match node.kind() {
                    CXCursor_CallExpr => expects_callee = called_function(node).is_some(),
                    CXCursor_DeclRefExpr => sites.add(outline, node, std::mem::take(&mut expects_callee)),
                    _ => sites.add(outline, node, false),
                }
            }
        }
        for &declaration in &outline.other_declarations {
            sites.add(outline, declaration, false);
            declaration.descendants().into_iter().for_each(|node| sites.add(outline, node, false));
        }
        sites
    }

    fn add(&mut self, outline: &Outline<'_>, node: Cursor<'_>, is_callee: bool) {
        let name = match node.kind() {
            CXCursor_TypeRef => node.referenced().unwrap_or(node).name(),
            CXCursor_StructDecl..=CXCursor_TypedefDecl
            | CXCursor_DeclRefExpr
            | CXCursor_MemberRefExpr
            | CXCursor_MemberRef
            | CXCursor_LabelStmt
            | CXCursor_LabelRef => node.name(),
            _ => return,
        };
        if outline.declarations(&name).is_empty() && !outline.names.contains(&name) {
            return;
        }
        let Some(start) = outline.unit.expanded_at(node.location()) else { return };
        let more_lines = outline.macro_use_at(start).map_or(0, |used| used.end.line - start.line);
        let (_, first) = outline.unit.presumed(start.offset);
        let mentions = self.names.entry(name).or_default();
        if is_callee {
            mentions.calls.push(first..=first + more_lines);
        } else {
            mentions.other_lines.extend(first..=first + more_lines);
        }
    }

    pub fn lines(&self, function: &str) -> BTreeSet<u32> {
        let Some(mentions) = self.names.get(function) else { return BTreeSet::new() };
        mentions.calls.iter().cloned().flatten().filter(|line| !mentions.other_lines.contains(line)).collect()
    }

    /// Whether [`Self::lines`] has every line of the calls on `line`.
    pub fn is_routable(&self, function: &str, line: u32) -> bool {
        self.names.get(function).is_some_and(|mentions| {
            let mut spanned = mentions.calls.iter().filter(|lines| lines.contains(&line)).cloned().flatten().peekable();
            spanned.peek().is_some() && spanned.all(|line| !mentions.other_lines.contains(&line))
        })
    }
}

/// `None` for a call through a pointer.
pub(super) fn called_function(call: Cursor<'_>) -> Option<Cursor<'_>> {
    let callee = call.operands().first().copied().map(bare).filter(|callee| callee.kind() == CXCursor_DeclRefExpr);
    callee.and_then(Cursor::referenced).filter(|target| target.kind() == CXCursor_FunctionDecl)
}

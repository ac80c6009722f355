//! Finds the places in function bodies that can change at run time.

// libclang's constants keep their C names.
#![allow(non_upper_case_globals)]

use std::ops::Range;

use clang_sys::*;
use vouchsafe_evidence::{MutantKind, Side};

use super::operators::{self, Operand, is_ordering};
use super::tokens::Tokens;
use crate::Error;
use crate::ast::{bare, sub_statements};
use crate::compiler::Compiler;
use crate::libclang::{Cursor, Unit};

/// All places are indices of tokens.
pub struct Site {
    pub function: String,
    pub whole: Range<usize>,
    /// What a reader knows it by.
    pub shown: Range<usize>,
    pub form: Form,
    pub variants: Vec<Variant>,
}

pub enum Form {
    /// An operator with its operands' kinds.
    Binary(usize, [Operand; 2]),
    /// Each variant gives the opposite truth.
    Test,
    Complement,
    Assignment(usize),
    /// It is short, and each variant has a copy of it.
    Copied,
    /// Conditions with these `&&` and `||` between them.
    Chain(Vec<usize>),
    Statement,
    Declaration,
}

pub struct Variant {
    pub purpose: Purpose,
    /// The tokens that it replaces or is about.
    pub at: Range<usize>,
    pub replacement: String,
    pub infects: &'static str,
    pub is_harmless: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Purpose {
    Mutant(MutantKind),
    Boundary(Side),
    Line,
}

impl Variant {
    fn new(purpose: Purpose, at: Range<usize>, replacement: &str) -> Self {
        Self { purpose, at, replacement: replacement.to_owned(), infects: "1", is_harmless: false }
    }

    fn swap(kind: MutantKind, token: usize, replacement: &str) -> Self {
        Self::new(Purpose::Mutant(kind), token..token + 1, replacement)
    }
}

struct Finder<'a> {
    tokens: &'a Tokens,
    unit: &'a Unit,
    /// Of each token in the text that was parsed.
    offsets: Vec<usize>,
    function: String,
    /// The nodes above the current one.
    path: Vec<Cursor<'a>>,
    sites: Vec<Site>,
    unevaluated: Vec<Range<usize>>,
}

/// The sites, inner ones first, and the tokens that count only for their type.
pub fn find(tokens: &Tokens, compiler: &Compiler) -> Result<(Vec<Site>, Vec<Range<usize>>), Error> {
    let (mut text, mut offsets) = (Vec::new(), Vec::new());
    for token in &tokens.all {
        offsets.push(text.len());
        text.extend(&token.text);
        text.push(if token.text == b";" { b'\n' } else { b' ' });
    }
    let is_about_language = |flag: &&String| ["-std", "-f", "-m", "-w"].iter().any(|start| flag.starts_with(start));
    let mut flags =
        Vec::from_iter(compiler.flags.iter().filter(is_about_language).filter(|it| *it != "-mllvm").cloned());
    flags.extend(["-undef", "-ferror-limit=0", "-x", "c"].map(String::from));
    let unit = Unit::parse(&compiler.source, &flags, &text, text.len());
    let unit = unit.ok_or_else(|| Error::Unsupported(format!("libclang cannot read {}", compiler.source.display())))?;
    let (function, path, sites, unevaluated) = Default::default();
    let mut finder = Finder { tokens, unit: &unit, offsets, function, path, sites, unevaluated };
    for function in unit.root().children().into_iter().filter(|it| it.kind() == CXCursor_FunctionDecl) {
        let body = function.children().pop().filter(|it| it.kind() == CXCursor_CompoundStmt);
        if let Some(body) = body.filter(|&body| tokens.item_of(finder.range(body).start).is_some()) {
            finder.function = function.name();
            finder.visit(body);
        }
    }
    Ok((finder.sites, finder.unevaluated))
}

fn operand(node: Cursor<'_>) -> Option<Operand> {
    match node.ty().canonical().kind() {
        CXType_Bool..=CXType_ULongLong | CXType_Char_S..=CXType_LongLong | CXType_Enum => Some(Operand::Integer),
        CXType_Float | CXType_Double | CXType_LongDouble => Some(Operand::Real),
        CXType_Pointer => Some(Operand::Pointer),
        // libclang gives a parameter the type that it was declared with.
        _ => node.ty().canonical().is_array().then_some(Operand::Pointer),
    }
}

fn has(node: Cursor<'_>, is_wanted: impl Fn(Cursor<'_>) -> bool) -> bool {
    is_wanted(node) || node.descendants().into_iter().any(is_wanted)
}

fn is_step(node: Cursor<'_>) -> bool {
    (CXUnaryOperator_PostInc..=CXUnaryOperator_PreDec).contains(&node.unary_operator())
}

fn is_assignment(node: Cursor<'_>) -> bool {
    (CXBinaryOperator_Assign..=CXBinaryOperator_OrAssign).contains(&node.binary_operator())
}

fn is_logical(node: Cursor<'_>) -> bool {
    matches!(node.binary_operator(), CXBinaryOperator_LAnd | CXBinaryOperator_LOr)
}

fn is_pure(node: Cursor<'_>) -> bool {
    let acts =
        |it: Cursor<'_>| matches!(it.kind(), CXCursor_CallExpr | CXCursor_StmtExpr) || is_step(it) || is_assignment(it);
    !has(node, |it| acts(it) || it.ty().canonical().is_volatile())
}

/// Without its implicit conversions.
fn written(node: Cursor<'_>) -> Cursor<'_> {
    match (node.kind(), &node.operands()[..]) {
        (CXCursor_UnexposedExpr, &[inner]) => written(inner),
        _ => node,
    }
}

impl<'a> Finder<'a> {
    fn range(&self, node: Cursor<'_>) -> Range<usize> {
        let offset = |end| self.unit.expanded_at(end).map_or(0, |at| at.offset as usize);
        let [start, end] = node.extent().map(|end| self.offsets.partition_point(|&it| it < offset(end)));
        start..end.max(start + 1)
    }

    fn add(&mut self, whole: Range<usize>, form: Form, variants: Vec<Variant>) {
        if !variants.is_empty() && whole.clone().all(|token| self.tokens.item_of(token).is_some()) {
            let around =
                self.context().filter(|it| it.is_expression() && matches!(form, Form::Copied) && whole.len() == 1);
            let shown = around.map(|it| self.range(it)).filter(|it| it.len() < 20).unwrap_or(whole.clone());
            self.sites.push(Site { function: self.function.clone(), whole, shown, form, variants });
        }
    }

    fn visit(&mut self, node: Cursor<'a>) {
        let leaves = is_logical(node).then(|| leaves(node));
        let (children, statements) =
            (leaves.clone().unwrap_or_else(|| self.run_time_children(node)), sub_statements(node));
        let gives_value = self.path.last().is_some_and(|it| it.kind() == CXCursor_StmtExpr);
        self.path.push(node);
        for (index, &child) in children.iter().enumerate() {
            if is_logical(child) && child.evaluate().is_some() {
                continue;
            }
            self.visit(child);
            let is_statement = statements.iter().any(|it| it.is(child));
            if is_statement && !(gives_value && index + 1 == children.len()) {
                self.add_statement(child);
            }
        }
        self.path.pop();
        match (node.kind(), &leaves.unwrap_or_else(|| node.operands())[..]) {
            (CXCursor_IntegerLiteral, _) => self.add_number(node),
            (CXCursor_BinaryOperator | CXCursor_CompoundAssignOperator | CXCursor_UnaryOperator, _)
                if has(node, |it| it.kind() == CXCursor_CompoundLiteralExpr) => {}
            (CXCursor_BinaryOperator, leaves) if is_logical(node) => self.add_chain(node, leaves),
            (CXCursor_BinaryOperator | CXCursor_CompoundAssignOperator, &[left, right]) => {
                self.add_binary(node, left, right)
            }
            (CXCursor_UnaryOperator, &[inner]) => self.add_unary(node, inner),
            _ => {}
        }
    }

    /// Those that a run evaluates, and that need not be constant.
    fn run_time_children(&mut self, node: Cursor<'a>) -> Vec<Cursor<'a>> {
        let mut children = node.children();
        let fails_assertion =
            |arm: &Cursor<'_>| bare(*arm).kind() == CXCursor_CallExpr && bare(*arm).name().starts_with("__assert");
        match node.kind() {
            CXCursor_UnaryExpr => {
                self.unevaluated.push(self.range(node));
                Vec::new()
            }
            CXCursor_VarDecl if node.is_static() || (node.ty().is_const() && node.evaluate().is_some()) => Vec::new(),
            CXCursor_VarDecl => Vec::from_iter(node.initializer()),
            CXCursor_CallExpr if node.name().starts_with("__") && node.name() != "__builtin_expect" => Vec::new(),
            CXCursor_CallExpr if node.name().starts_with("__") => Vec::from_iter(node.arguments().first().copied()),
            CXCursor_CaseStmt | CXCursor_CStyleCastExpr => Vec::from_iter(children.pop()),
            // An initialiser with a designator, or a construct that libclang does not name.
            CXCursor_UnexposedExpr if children.len() > 1 => {
                Vec::from_iter(children.pop().filter(|_| matches!(self.tokens.text(self.range(node).start), "." | "[")))
            }
            CXCursor_IfStmt | CXCursor_ConditionalOperator if children.iter().any(fails_assertion) => Vec::new(),
            CXCursor_IfStmt | CXCursor_ConditionalOperator
                if let Some(value) = children.first().and_then(|it| it.evaluate()) =>
            {
                Vec::from_iter(children.get(if value == 0 { 2 } else { 1 }).copied())
            }
            CXCursor_WhileStmt | CXCursor_DoStmt | CXCursor_ForStmt | CXCursor_SwitchStmt => children
                .into_iter()
                .filter(|it| !it.is_expression() || !is_pure(*it) || it.evaluate().is_none())
                .collect(),
            CXCursor_CompoundLiteralExpr => Vec::from_iter(children.pop()),
            CXCursor_GenericSelectionExpr | CXCursor_AsmStmt => Vec::new(),
            _ if node.is_expression() || node.is_statement() => children,
            _ => Vec::new(),
        }
    }

    fn add_statement(&mut self, node: Cursor<'_>) {
        let whole = self.range(node);
        let (first, core) = (whole.start..whole.start + 1, without_casts(node));
        let form = match node.kind() {
            CXCursor_DeclStmt if node.children().iter().any(|it| it.initializer().is_some() && !it.is_static()) => {
                Form::Declaration
            }
            CXCursor_DeclStmt | CXCursor_CompoundStmt | CXCursor_NullStmt | CXCursor_UnexposedStmt => return,
            CXCursor_LabelStmt | CXCursor_CaseStmt | CXCursor_DefaultStmt => return,
            _ => Form::Statement,
        };
        let is_outermost = self.tokens.item_of(whole.start).is_some_and(|item| item.tokens.start == whole.start);
        let mut variants = Vec::from_iter(is_outermost.then(|| Variant::new(Purpose::Line, first.clone(), "")));
        let kind = match core.kind() {
            CXCursor_CallExpr => Some(MutantKind::DroppedCall),
            _ => (is_assignment(core) || is_step(core)).then_some(MutantKind::DroppedStatement),
        };
        let is_plain =
            self.tokens.bytes_of(&whole).is_some_and(|bytes| !self.tokens.files[0].text[bytes].contains(&b'#'));
        variants.extend(kind.filter(|_| is_plain).map(|kind| Variant::new(Purpose::Mutant(kind), whole, "")));
        self.add(first, form, variants);
    }

    /// The nearest node above that is no conversion and no pair of parentheses.
    fn context(&self) -> Option<Cursor<'a>> {
        self.path.iter().rev().copied().find(|it| !matches!(it.kind(), CXCursor_ParenExpr | CXCursor_UnexposedExpr))
    }

    fn is_in_loop_head(&self) -> bool {
        let is_transparent =
            |it: &&Cursor<'_>| is_logical(**it) || matches!(it.kind(), CXCursor_ParenExpr | CXCursor_UnexposedExpr);
        self.path
            .iter()
            .rev()
            .find(|it| !is_transparent(it))
            .is_some_and(|it| matches!(it.kind(), CXCursor_ForStmt | CXCursor_WhileStmt | CXCursor_DoStmt))
    }

    fn add_number(&mut self, node: Cursor<'_>) {
        let (whole, Some(context)) = (self.range(node), self.context()) else { return };
        let is_conversion = |it: &&Cursor<'_>| {
            matches!(it.kind(), CXCursor_UnexposedExpr | CXCursor_CStyleCastExpr | CXCursor_ParenExpr)
        };
        let is_pointer =
            self.path.iter().rev().take_while(is_conversion).any(|it| operand(*it) == Some(Operand::Pointer));
        let is_fit = |value: &i64| (0..i64::from(i32::MAX)).contains(value) && !is_pointer;
        let Some(value) = node.evaluate().filter(is_fit).filter(|_| self.tokens.is_written_here(whole.start)) else {
            return;
        };
        let is_distance = context.kind() == CXCursor_ArraySubscriptExpr
            || matches!(context.binary_operator(), CXBinaryOperator_Add..=CXBinaryOperator_Shr | CXBinaryOperator_LT..=CXBinaryOperator_GE)
            || matches!(context.binary_operator(), CXBinaryOperator_AddAssign..=CXBinaryOperator_ShrAssign);
        let (kind, values) = match is_distance {
            true => (MutantKind::OffByOne, vec![value + 1, value - 1]),
            false => (MutantKind::Constant, vec![i64::from(value == 0)]),
        };
        let variant =
            |value| Variant::swap(kind, whole.start, &operators::respelled(self.tokens.text(whole.start), value));
        self.add(whole.clone(), Form::Copied, values.into_iter().filter(|&value| value >= 0).map(variant).collect());
    }

    /// An enumerator or a macro that a value is compared with.
    fn add_limit(&mut self, node: Cursor<'_>) {
        let whole = self.range(node);
        let (name, is_named) = (self.tokens.quoted(&whole), self.tokens.bytes_of(&whole).is_some());
        let is_name = name.starts_with(|char: char| !char.is_ascii_digit())
            && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
        if is_named
            && is_name
            && operand(written(node)) == Some(Operand::Integer)
            && node.evaluate().is_some_and(|it| it.unsigned_abs() < i32::MAX as u64)
        {
            let variant =
                |step| Variant::new(Purpose::Mutant(MutantKind::OffByOne), whole.clone(), &format!("({name} {step})"));
            self.add(whole.clone(), Form::Copied, ["+ 1", "- 1"].map(variant).into());
        }
    }

    fn add_chain(&mut self, node: Cursor<'_>, leaves: &[Cursor<'_>]) {
        let links: Vec<usize> = leaves[..leaves.len() - 1].iter().map(|&leaf| self.range(leaf).end).collect();
        let variant = |&link: &usize| {
            Variant::swap(MutantKind::Logical, link, if self.tokens.text(link) == "&&" { "||" } else { "&&" })
        };
        // A constant operand may be all that keeps a call of a missing function out of the program.
        if leaves.iter().all(|leaf| leaf.evaluate().is_none()) {
            let variants = links.iter().map(variant).collect();
            self.add(self.range(node), Form::Chain(links), variants);
        }
    }

    fn add_unary(&mut self, node: Cursor<'_>, inner: Cursor<'_>) {
        let whole = self.range(node);
        let at = if self.range(inner).start == whole.start { whole.end - 1 } else { whole.start };
        let (form, kind, replacement) = match self.tokens.text(at) {
            _ if operand(inner).is_none() || self.is_defined_constant(node, at) => return,
            "!" => (Form::Test, MutantKind::Logical, "!!"),
            "~" => (Form::Complement, MutantKind::Bitwise, "+"),
            "++" if self.can_move(inner, &whole) => (Form::Copied, MutantKind::Arithmetic, "--"),
            "--" if self.can_move(inner, &whole) => (Form::Copied, MutantKind::Arithmetic, "++"),
            _ => return,
        };
        self.add(whole, form, vec![Variant::swap(kind, at, replacement)]);
    }

    /// An `#if` or a declaration may use it too.
    fn is_defined_constant(&self, node: Cursor<'_>, operator: usize) -> bool {
        !self.tokens.is_written_here(operator) && node.evaluate().is_some()
    }

    /// Whether an operand may be written twice, on another line of `whole`. A stub goes by the line of its call.
    fn can_move(&self, node: Cursor<'_>, whole: &Range<usize>) -> bool {
        let is_one_line = self.tokens.line_of(whole.start) == self.tokens.line_of(whole.end - 1);
        !has(node, |it| it.kind() == CXCursor_StmtExpr || (it.kind() == CXCursor_CallExpr && !is_one_line))
    }

    fn add_binary(&mut self, node: Cursor<'a>, left: Cursor<'_>, right: Cursor<'_>) {
        let (whole, at) = (self.range(node), self.range(left).end);
        let (operator, Some(kinds)) = (self.tokens.text(at), operand(left).zip(operand(right))) else { return };
        let is_bitwise = |it: Cursor<'_>| (CXBinaryOperator_And..=CXBinaryOperator_Or).contains(&it.binary_operator());
        let above = self.path.iter().rev().copied().find(|it| it.kind() != CXCursor_UnexposedExpr);
        // Beside another, the swapped operator would take other operands.
        let is_bound = is_bitwise(node) && above.into_iter().chain([left, right].map(written)).any(is_bitwise);
        let is_test = is_ordering(operator) || matches!(operator, "==" | "!=");
        if is_bound || self.is_defined_constant(node, at) || (is_test && node.evaluate().is_some()) {
            return;
        }
        let is_tie = is_ordering(operator)
            && kinds == (Operand::Integer, Operand::Integer)
            && self.ignores_ties(node, left, right);
        let swap = |&(kind, replacement, infects): &operators::Swap| Variant {
            infects,
            is_harmless: is_tie && infects != "1",
            ..Variant::swap(kind, at, replacement)
        };
        let mut variants: Vec<Variant> = operators::swaps(operator, kinds.0, kinds.1).iter().map(swap).collect();
        let form = match node.kind() {
            CXCursor_CompoundAssignOperator if self.can_move(left, &whole) => Form::Assignment(at),
            CXCursor_CompoundAssignOperator => return,
            _ if is_test && !is_ordering(operator) => Form::Test,
            _ => Form::Binary(at, kinds.into()),
        };
        if is_ordering(operator) {
            self.path.push(node);
            [left, right].into_iter().for_each(|side| self.add_limit(side));
            self.path.pop();
            let is_least = |it: Cursor<'_>, other: Cursor<'_>| {
                it.evaluate() == Some(0) && !written(other).ty().canonical().is_signed()
            };
            // A counter stops where its loop ends.
            let stops_short = |strict| operator == strict && self.is_in_loop_head();
            let sides = [
                (Side::Below, !is_least(right, left) && !stops_short(">")),
                (Side::At, true),
                (Side::Above, !is_least(left, right) && !stops_short("<")),
            ];
            let sides = sides.into_iter().filter(|&(side, exists)| {
                exists && (side == Side::At || kinds == (Operand::Integer, Operand::Integer))
            });
            variants.extend(sides.map(|(side, _)| Variant {
                infects: operators::is_at(side),
                ..Variant::new(Purpose::Boundary(side), at..at + 1, "")
            }));
        }
        self.add(whole, form, variants);
    }

    /// Whether an ordering only picks one of its own operands: `a < b ? a : b`, or `if (a > b) a = b;`.
    fn ignores_ties(&self, node: Cursor<'_>, left: Cursor<'_>, right: Cursor<'_>) -> bool {
        let spelled = |it: Cursor<'_>| Vec::from_iter(self.range(bare(it)).map(|token| &self.tokens.all[token].text));
        let are_operands = |one, other| {
            let pair = [spelled(one), spelled(other)];
            pair == [left, right].map(spelled) || pair == [right, left].map(spelled)
        };
        let Some(context) = self.context().filter(|_| is_pure(node)) else { return false };
        match (context.kind(), &context.children()[..]) {
            (CXCursor_ConditionalOperator, &[test, then, otherwise]) => {
                bare(test).is(node) && are_operands(then, otherwise)
            }
            (CXCursor_IfStmt, &[test, then]) if bare(test).is(node) => {
                let only = if let (CXCursor_CompoundStmt, &[only]) = (then.kind(), &then.children()[..]) {
                    only
                } else {
                    then
                };
                only.binary_operator() == CXBinaryOperator_Assign
                    && matches!(only.operands()[..], [to, from] if are_operands(to, from))
            }
            _ => false,
        }
    }
}

/// The conditions of a tree of `&&` and `||` that has no parentheses. A swap regroups them.
fn leaves(node: Cursor<'_>) -> Vec<Cursor<'_>> {
    if is_logical(node) { node.operands().into_iter().flat_map(leaves).collect() } else { vec![node] }
}

fn without_casts(node: Cursor<'_>) -> Cursor<'_> {
    let node = bare(node);
    node.operands().pop().filter(|_| node.kind() == CXCursor_CStyleCastExpr).map_or(node, without_casts)
}

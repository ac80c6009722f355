//! The goals of a copy, at the places and in the words of its source.

use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;
use vouchsafe_ctrl_exec::{Aspect, Machine};
use vouchsafe_ctrl_front::{Expr, ExprKind, File, Function, FunctionId, Node, NodeId, Program, Span, Stmt, StmtKind};
use vouchsafe_goals::Fact;
use vouchsafe_ir::{
    self as ir, Arm, CallSite, Condition, Decision, DecisionId, Decisions, Excerpt, Mark, Next, Statement,
};
use vouchsafe_search::Edge;

use crate::isolate::Isolated;
use crate::probes::{self, Probe};

/// The functions of the copy and of the outline have the same numbers. Sites have nodes for instructions.
pub struct Outline {
    pub program: ir::Program,
    /// For each function.
    pub probes: Vec<Vec<Probe>>,
    /// Each use of a name that nothing declares, with its function and its statement.
    pub undeclared: Vec<(FunctionId, NodeId, Excerpt)>,
    /// What the true edge of a node's fork shows.
    marks: FxHashMap<NodeId, Mark>,
    decisions: FxHashMap<NodeId, DecisionId>,
}

/// Where the parts of a copy stand in its source.
#[derive(Clone, Copy)]
pub(crate) struct Source<'a> {
    pub file: &'a File,
    pub isolated: &'a Isolated,
}

pub fn outlined(function: FunctionId) -> ir::FunctionId {
    ir::FunctionId::from_u32(function.as_u32())
}

pub fn in_copy(function: ir::FunctionId) -> FunctionId {
    FunctionId::from_u32(function.as_u32())
}

impl Source<'_> {
    pub fn text(&self, span: Span) -> &str {
        &self.file.text[self.isolated.origins.of(span).range()]
    }

    pub fn place(&self, span: Span) -> (u32, u32) {
        self.file.place(self.isolated.origins.of(span).start)
    }

    pub fn excerpt(&self, span: Span) -> Excerpt {
        let (line, column) = self.place(span);
        Excerpt { line, column, text: vouchsafe_ctrl_front::on_one_line(self.text(span)), in_macro: None }
    }
}

/// The statements that a function has in its source.
pub(crate) fn body(function: &Function, has_prologue: bool) -> &[Stmt] {
    if let StmtKind::Block(all) = &function.body.kind {
        &all[usize::from(has_prologue)..]
    } else {
        std::slice::from_ref(&function.body)
    }
}

pub(crate) fn is_site(stmt: &Stmt) -> bool {
    !matches!(stmt.kind, StmtKind::Block(_) | StmtKind::Try { .. })
}

struct Builder<'a> {
    source: Source<'a>,
    function: ir::FunctionId,
    all: Decisions,
    marks: FxHashMap<NodeId, Mark>,
    decisions: FxHashMap<NodeId, DecisionId>,
}

impl Builder<'_> {
    fn arm(&mut self, node: NodeId, span: Span, text: Option<&str>) {
        let mut source = self.source.excerpt(span);
        text.into_iter().for_each(|text| text.clone_into(&mut source.text));
        self.marks
            .insert(node, Mark::Arm(self.all.arms.push(Arm { function: self.function, source, count: Vec::new() })));
    }

    fn visit(&mut self, node: Node, is_test: bool) {
        let test = match node {
            Node::Expr(expr) if (is_test && !matches!(expr.kind, ExprKind::Word(..))) || expr.conditions() > 1 => {
                return self.decision(expr);
            }
            Node::Expr(expr) => {
                if let ExprKind::Choice(test, ..) = &expr.kind {
                    Some(&**test)
                } else {
                    None
                }
            }
            Node::Stmt(stmt) => self.statement(stmt),
        };
        for child in node.children() {
            self.visit(child, matches!(child, Node::Expr(it) if test.is_some_and(|test| test.id == it.id)));
        }
    }

    /// Gives its condition.
    fn statement<'p>(&mut self, stmt: &'p Stmt) -> Option<&'p Expr> {
        match &stmt.kind {
            StmtKind::If(test, ..) => return Some(test),
            StmtKind::Loop { test, .. } => return test.as_ref(),
            StmtKind::Switch(_, cases, _) => {
                cases
                    .iter()
                    .for_each(|case| self.arm(if case.label.is_some() { case.id } else { stmt.id }, case.span, None));
                if cases.iter().all(|case| case.label.is_some()) {
                    self.arm(stmt.id, stmt.span, Some("no case"));
                }
            }
            StmtKind::Try { body, catch: Some(catch), .. } => {
                self.arm(body.id, stmt.span, Some("no exception"));
                self.arm(catch.id, catch.span, Some("catch"));
            }
            _ => {}
        }
        None
    }

    fn decision(&mut self, whole: &Expr) {
        let mut leaves = Vec::new();
        flatten(whole, [false, true].map(Next::Outcome), &mut leaves);
        let condition = |(leaf, next): &(&Expr, [Next; 2])| {
            let mut source = self.source.excerpt(leaf.span);
            if leaf.is_parenthesised
                && let Some(inner) = source.text.strip_prefix('(').and_then(|it| it.strip_suffix(')'))
            {
                source.text = inner.trim().to_owned();
            }
            Condition { source, next: *next, counts: Default::default() }
        };
        let decision = self.all.decisions.push(Decision {
            function: self.function,
            conditions: leaves.iter().map(condition).collect(),
            is_contract: false,
        });
        self.decisions.insert(whole.id, decision);
        for ((leaf, _), index) in leaves.into_iter().zip(0..) {
            self.marks.insert(leaf.id, Mark::Condition { decision, index, value: true });
            self.visit(Node::Expr(leaf), false);
        }
    }
}

/// Adds the conditions of a part of a decision. `next` follows when the part is false, and when it is true.
fn flatten<'p>(part: &'p Expr, next: [Next; 2], leaves: &mut Vec<(&'p Expr, [Next; 2])>) {
    match &part.kind {
        ExprKind::Logic { is_and, left, right, .. } => {
            let mut after_left = next;
            after_left[usize::from(*is_and)] = Next::Condition(leaves.len() as u8 + left.conditions());
            flatten(left, after_left, leaves);
            flatten(right, next, leaves);
        }
        ExprKind::Not(inner) if inner.conditions() > 1 => flatten(inner, [next[1], next[0]], leaves),
        _ => leaves.push((part, next)),
    }
}

impl Outline {
    pub(crate) fn new(copy: &Program, source: Source) -> Self {
        let (all, marks, decisions) = Default::default();
        let mut builder = Builder { source, function: ir::FunctionId::from_u32(0), all, marks, decisions };
        let (mut functions, mut probes, mut undeclared) = (PrimaryMap::new(), Vec::new(), Vec::new());
        for ((id, function), (name, has_prologue)) in copy.functions.iter().zip(&source.isolated.functions) {
            let (body, mut statements, mut calls) = (body(function, *has_prologue), Vec::new(), Vec::new());
            builder.function = outlined(id);
            body.iter().for_each(|stmt| builder.visit(Node::Stmt(stmt), false));
            for node in body.iter().flat_map(|stmt| Node::Stmt(stmt).all()) {
                match node {
                    Node::Stmt(stmt) if is_site(stmt) => {
                        let (line, column) = source.place(stmt.span);
                        statements.push(Statement { line, column, insts: vec![stmt.id] });
                    }
                    Node::Expr(Expr { kind: ExprKind::Name(name), span, .. })
                        if source.isolated.undeclared.contains(copy.name(*name)) =>
                    {
                        undeclared
                            .extend(statements.last().map(|it: &Statement| (id, it.insts[0], source.excerpt(*span))));
                    }
                    Node::Expr(call @ Expr { kind: ExprKind::Call(callee, ..), .. }) => {
                        let Excerpt { line, column, text, .. } = source.excerpt(callee.span);
                        calls.push(CallSite {
                            line,
                            column,
                            callee: Some(text.trim_end_matches('(').to_owned()).filter(|it| !it.is_empty()),
                            inst: call.id,
                        });
                    }
                    _ => {}
                }
            }
            functions.push(ir::Function::outlined(name.clone(), source.place(function.name_span).0, statements, calls));
            probes.push(probes::of(copy, id, body, source));
        }
        Self {
            program: ir::Program::outline(functions, builder.all),
            probes,
            undeclared,
            marks: builder.marks,
            decisions: builder.decisions,
        }
    }

    /// What it shows to take an edge of a node's own fork.
    pub(crate) fn mark(&self, node: NodeId, edge: Edge) -> Option<Mark> {
        match *self.marks.get(&node)? {
            Mark::Condition { decision, index, .. } => Some(Mark::Condition { decision, index, value: edge % 2 == 1 }),
            arm => (edge % 2 == 1).then_some(arm),
        }
    }

    /// The branches and the evaluations of a run.
    pub(crate) fn facts(&self, machine: &Machine) -> Vec<Fact> {
        let mark = |&edge: &Edge| {
            if let (node, Aspect::Own) = machine.edges.fork_of(edge) {
                self.mark(node, edge).map(Fact::Mark)
            } else {
                None
            }
        };
        let vectors =
            machine.vectors.iter().filter_map(|(node, vector)| Some(Fact::Vector(*self.decisions.get(node)?, *vector)));
        let mut facts = Vec::from_iter(machine.trace.taken().iter().filter_map(mark).chain(vectors));
        facts.sort_unstable();
        facts
    }
}

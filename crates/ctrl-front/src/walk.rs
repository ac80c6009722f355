//! Visits a tree in source order.

use crate::{Expr, ExprKind, Function, Stmt, StmtKind};

#[derive(Clone, Copy)]
pub enum Node<'a> {
    Expr(&'a Expr),
    Stmt(&'a Stmt),
}

impl<'a> Node<'a> {
    pub fn id(self) -> crate::NodeId {
        match self {
            Self::Expr(expr) => expr.id,
            Self::Stmt(stmt) => stmt.id,
        }
    }

    pub fn children(self) -> Vec<Self> {
        let stmt = |stmt: &'a Option<Box<Stmt>>| stmt.as_deref().map(Self::Stmt);
        let expr = |expr: &'a Option<Expr>| expr.as_ref().map(Self::Expr);
        match self {
            Self::Expr(node) => node.operands().into_iter().map(Self::Expr).collect(),
            Self::Stmt(node) => match &node.kind {
                StmtKind::Expr(only) => vec![Self::Expr(only)],
                StmtKind::Declare(all) => all.iter().filter_map(|it| expr(&it.1)).collect(),
                StmtKind::Block(all) => all.iter().map(Self::Stmt).collect(),
                StmtKind::If(test, then, otherwise) => {
                    [Self::Expr(test), Self::Stmt(then)].into_iter().chain(stmt(otherwise)).collect()
                }
                StmtKind::Loop { start, test, step, body, tests_first } => {
                    let mut all = Vec::from_iter([stmt(start), expr(test), expr(step)].into_iter().flatten());
                    all.insert(if *tests_first { all.len() } else { 0 }, Self::Stmt(body));
                    all
                }
                StmtKind::Switch(subject, cases, body) => [Self::Expr(subject)]
                    .into_iter()
                    .chain(cases.iter().filter_map(|it| expr(&it.label)))
                    .chain(body.iter().map(Self::Stmt))
                    .collect(),
                StmtKind::Return(value) => Vec::from_iter(expr(value)),
                StmtKind::Try { body, catch, finally } => {
                    [Some(Self::Stmt(body)), stmt(catch), stmt(finally)].into_iter().flatten().collect()
                }
                StmtKind::Break | StmtKind::Continue => Vec::new(),
            },
        }
    }

    /// Itself and all below it, parents first.
    pub fn all(self) -> impl Iterator<Item = Self> {
        let mut pending = vec![self];
        std::iter::from_fn(move || pending.pop().inspect(|node| pending.extend(node.children().into_iter().rev())))
    }

    pub fn expressions(self) -> impl Iterator<Item = &'a Expr> {
        self.all().filter_map(|node| if let Self::Expr(expr) = node { Some(expr) } else { None })
    }

    pub fn statements(self) -> impl Iterator<Item = &'a Stmt> {
        self.all().filter_map(|node| if let Self::Stmt(stmt) = node { Some(stmt) } else { None })
    }
}

impl Expr {
    pub fn operands(&self) -> Vec<&Self> {
        use ExprKind::*;
        match &self.kind {
            Member(only, _)
            | Negate(only)
            | Complement(only)
            | Not(only)
            | Step { place: only, .. }
            | Cast(_, Some(only)) => vec![only],
            Index(left, right)
            | Comma(left, right)
            | Binary { left, right, .. }
            | Logic { left, right, .. }
            | Assign { place: left, value: right, .. } => vec![left, right],
            Choice(test, then, otherwise) => vec![test, then, otherwise],
            Call(callee, arguments, _) => [&**callee].into_iter().chain(arguments).collect(),
            New(_, arguments) => arguments.iter().collect(),
            _ => Vec::new(),
        }
    }
}

impl Function {
    /// Its body, and the expressions of its head.
    pub fn roots(&self) -> impl Iterator<Item = Node<'_>> {
        let head = self.parameters.iter().flat_map(|it| &it.default).chain(&self.base_arguments);
        head.map(Node::Expr).chain([Node::Stmt(&self.body)])
    }

    pub fn returns_value(&self) -> bool {
        let returns = || Node::Stmt(&self.body).statements().any(|it| matches!(it.kind, StmtKind::Return(Some(_))));
        self.result.map_or_else(returns, |it| !it.is(crate::Base::Void))
    }
}

//! Constants whose values come from outside. A mock would give them false ones, so they become inputs.

use std::collections::BTreeSet;

use vouchsafe_ctrl_front::{Callee, ExprKind, Node, Program, Scope, VariableId};

use super::OWN_FILE;

/// `seen` has the nodes that are being looked at, or have been.
fn needs_outside(scope: Scope, root: Node, seen: &mut BTreeSet<u32>) -> bool {
    let program = scope.program;
    seen.insert(root.id())
        && root.expressions().any(|expr| match (&expr.kind, scope.variable(expr)) {
            (_, Some(id)) => program.variables[id]
                .initial
                .as_ref()
                .is_some_and(|it| needs_outside(Scope::of_variable(program, id), Node::Expr(it), seen)),
            (ExprKind::Dollar(_), _) => true,
            (ExprKind::Name(name), _) if program.constant(*name).is_some() => false,
            (ExprKind::Name(_) | ExprKind::Scoped(..), _) => match scope.callee(expr) {
                Callee::Builtin(builtin) => !builtin.is_pure,
                Callee::Function(id)
                    if program.functions[id].file == OWN_FILE || program.functions[id].class.is_some() =>
                {
                    needs_outside(Scope::of_function(program, id), Node::Stmt(&program.functions[id].body), seen)
                }
                other => !matches!(other, Callee::Constructor(_)),
            },
            _ => false,
        })
}

pub(super) fn is_made_up(program: &Program, id: VariableId) -> bool {
    let variable = &program.variables[id];
    !variable.is_field
        && variable
            .initial
            .as_ref()
            .is_some_and(|it| needs_outside(Scope::of_variable(program, id), Node::Expr(it), &mut BTreeSet::new()))
}

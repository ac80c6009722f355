//! Statements without their names: each variable and constant is only its type.

use std::fmt::Write;

use vouchsafe_ctrl_front::{
    Base, Callee, Expr, ExprKind, FunctionId, Node, NodeId, Operator, Scope, StmtKind, Type, Wrap,
};

use crate::Unit;
use crate::outline::body;

#[derive(Clone, Default)]
pub struct Form {
    /// Such as `int = int + int`.
    pub text: String,
    /// The same with variables `a1`, `a2` and so on; `@` stands for what makes a helper's name unique.
    pub(super) code: String,
    /// The type of each variable, with whether a sample can be passed for it.
    pub(super) holes: Vec<(String, bool)>,
    /// The functions that it calls in the place of the program's.
    pub(super) helpers: String,
    pub(super) has_value: bool,
}

struct Builder<'p> {
    scope: Scope<'p>,
    form: Form,
}

/// Each form of a function, with the node that a run has executed if it has executed that form.
pub fn forms_of(unit: &Unit, id: FunctionId) -> Vec<(NodeId, Form)> {
    let (scope, function, mut forms) = (Scope::of_function(&unit.program, id), &unit.program.functions[id], Vec::new());
    let mut add = |node: NodeId, has_value: bool, build: &dyn Fn(&mut Builder)| {
        let mut builder = Builder { scope, form: Form { has_value, ..Form::default() } };
        build(&mut builder);
        forms.push((node, builder.form));
    };
    let has_value = |expr: &Expr| !scope.type_of(expr).is(Base::Void);
    for stmt in body(function, unit.has_prologue(id)).iter().flat_map(|it| Node::Stmt(it).statements()) {
        match &stmt.kind {
            StmtKind::Return(Some(value))
                if let Some(ty) = function.result.filter(|it| *it != scope.type_of(value) && !it.is(Base::Void)) =>
            {
                add(stmt.id, true, &|it| it.stored(ty, value))
            }
            StmtKind::Expr(expr) | StmtKind::If(expr, ..) | StmtKind::Return(Some(expr)) => {
                add(stmt.id, has_value(expr), &|it| it.bare(expr))
            }
            StmtKind::Declare(all) => {
                for (slot, initial) in all {
                    let ty = scope.locals[*slot as usize].ty;
                    add(stmt.id, true, &|it| {
                        if let Some(initial) = initial { it.stored(ty, initial) } else { it.declared(ty) }
                    });
                }
            }
            StmtKind::Loop { test, step, .. } => {
                test.iter().for_each(|test| add(stmt.id, true, &|it| it.bare(test)));
                step.iter().for_each(|step| add(step.id, has_value(step), &|it| it.bare(step)));
            }
            StmtKind::Switch(subject, cases, _) => {
                cases
                    .iter()
                    .flat_map(|it| &it.label)
                    .for_each(|label| add(stmt.id, true, &|it| it.infix(subject, Operator::Equal.sign(), label)));
            }
            _ => {}
        }
    }
    forms
}

impl Builder<'_> {
    fn put(&mut self, text: &str) {
        self.form.text += text;
        self.form.code += text;
    }

    /// For a reader, and for a probe.
    fn names(&self, ty: Type) -> [String; 2] {
        let (program, name) = (self.scope.program, self.scope.program.type_name(ty));
        let Base::Named(own) = ty.base else { return [name.clone(), name] };
        let stand_ins =
            if program.class_of(ty.base.into()).is_some() { ["object", "ProbeChild"] } else { ["enum", "ProbeEnum"] };
        let (before, after) = name.rsplit_once(program.name(own)).unwrap_or_default();
        stand_ins.map(|it| format!("{before}{it}{after}"))
    }

    fn variable(&mut self, ty: Type) -> String {
        let has_samples = ty.wrap() != Some(Wrap::Pointer)
            && !matches!(ty.base, Base::Function | Base::Arguments | Base::Error)
            && self.scope.program.class_of(ty.base.into()).is_none();
        let [_, name] = self.names(ty);
        self.form.holes.push((name, has_samples));
        format!("a{}", self.form.holes.len())
    }

    fn hole(&mut self, ty: Type) {
        let ([text, _], code) = (self.names(ty), self.variable(ty));
        self.form.text += &text;
        self.form.code += &code;
    }

    fn declared(&mut self, ty: Type) {
        self.hole(ty);
        self.form.holes[0].1 = false;
        self.form.text += ";";
    }

    fn stored(&mut self, ty: Type, value: &Expr) {
        self.hole(ty);
        self.put(" = ");
        self.bare(value);
    }

    fn infix(&mut self, left: &Expr, sign: &str, right: &Expr) {
        self.operand(left);
        self.put(&format!(" {sign} "));
        self.operand(right);
    }

    fn around(&mut self, before: &str, operand: &Expr, after: &str) {
        self.put(before);
        self.operand(operand);
        self.put(after);
    }

    fn operand(&mut self, expr: &Expr) {
        let is_wrapped = expr.is_parenthesised
            && !expr.operands().is_empty()
            && !matches!(expr.kind, ExprKind::Call(..) | ExprKind::Index(..) | ExprKind::Member(..));
        self.put(if is_wrapped { "(" } else { "" });
        self.bare(expr);
        self.put(if is_wrapped { ")" } else { "" });
    }

    fn arguments(&mut self, arguments: &[Expr]) {
        for (index, argument) in arguments.iter().enumerate() {
            self.put(if index > 0 { ", " } else { "" });
            self.bare(argument);
        }
        self.put(")");
    }

    fn bare(&mut self, expr: &Expr) {
        use ExprKind::*;
        match &expr.kind {
            Null => self.put("nullptr"),
            Index(owner, index) => {
                self.around("", owner, "[");
                self.bare(index);
                self.put("]");
            }
            Call(callee, arguments, _) => self.call(expr, callee, arguments),
            Cast(ty, Some(operand)) => {
                let [text, code] = self.names(*ty);
                let _ = (write!(self.form.text, "({text})"), write!(self.form.code, "({code})"));
                self.operand(operand);
            }
            Negate(operand) if !matches!(operand.kind, Word(..)) => self.around("-", operand, ""),
            Complement(operand) => self.around("~", operand, ""),
            Not(operand) => self.around("!", operand, ""),
            Step { place, operator, is_prefix: true, .. } => self.around(&operator.sign().repeat(2), place, ""),
            Step { place, operator, .. } => self.around("", place, &operator.sign().repeat(2)),
            Binary { operator, left, right, .. } => self.infix(left, operator.sign(), right),
            Logic { is_and, left, right, .. } => self.infix(left, if *is_and { "&&" } else { "||" }, right),
            Assign { operator, place, value, .. } => {
                self.around("", place, &format!(" {}= ", operator.map_or("", Operator::sign)));
                self.bare(value);
            }
            Choice(test, then, otherwise) => {
                self.around("", test, " ? ");
                self.infix(then, ":", otherwise);
            }
            Comma(first, last) => self.infix(first, ",", last),
            _ => self.hole(self.scope.type_of(expr)),
        }
    }

    fn call(&mut self, call: &Expr, callee: &Expr, arguments: &[Expr]) {
        let (scope, program) = (self.scope, self.scope.program);
        match (scope.callee(callee), &callee.kind) {
            (Callee::Builtin(builtin), _) => self.put(&format!("{}(", builtin.name)),
            (Callee::Method(name), ExprKind::Member(owner, _)) => {
                self.around("", owner, &format!(".{}(", program.name(name)))
            }
            (found, _) => {
                let function = if let Callee::Function(id) = found { Some(&program.functions[id]) } else { None };
                let (result, name) = (
                    Some(scope.type_of(call)).filter(|it| !it.is(Base::Void)),
                    format!("call@_{}", self.form.helpers.lines().count()),
                );
                let (mut parameters, mut seen) =
                    (Vec::from_iter(result.map(|it| format!("{} result", self.names(it)[1]))), String::new());
                for (index, argument) in arguments.iter().enumerate() {
                    let declared = function.and_then(|it| it.parameters.get(index).zip(it.locals.get(index)));
                    let is_reference = declared.is_some_and(|it| it.0.is_reference) && scope.is_place(argument);
                    let ty = &self.names(scope.type_of(argument))[1];
                    let ty = if ty.contains("void") { "mixed" } else { ty };
                    parameters.push(format!("{ty} {}p{index}", if is_reference { "&" } else { "" }));
                    let _ = write!(seen, "seen[dynlen(seen) + 1] = p{index}; ");
                }
                let (ty, end) =
                    result.map_or(("void".to_owned(), ""), |it| (self.names(it)[1].clone(), "return result; "));
                let _ = writeln!(self.form.helpers, "{ty} {name}({}) {{ {seen}{end}}}", parameters.join(", "));
                let given =
                    result.map_or(String::new(), |it| self.variable(it) + if arguments.is_empty() { "" } else { ", " });
                self.form.text += "function(";
                let _ = write!(self.form.code, "{name}({given}");
            }
        }
        self.arguments(arguments);
    }
}

//! Turns what an expression needs from outside into calls of mocks, and into variables.

use vouchsafe_ctrl_front::{Base, Callee, Expr, ExprKind, FunctionId, Passing, Scope, Symbol, Type, Wrap};

use super::edits::Edits;
use super::mocks::Signature;
use super::{Isolator, OWN_FILE};

impl Isolator<'_> {
    pub(super) fn rewrite_expression<'p>(&mut self, scope: Scope<'p>, expr: &'p Expr, edits: &mut Edits) {
        let program = self.program;
        let operands = match &expr.kind {
            ExprKind::Call(callee, arguments, open) => {
                self.rewrite_callee(scope, callee, arguments, *open, edits);
                arguments.iter().collect()
            }
            ExprKind::Member(owner, name) if scope.is_foreign(owner, *name) => {
                let end = self.end_of_name(scope, owner, *name);
                self.open_foreign(scope, (owner, *name, ""), Vec::new(), end, edits);
                edits.insert(end, ")");
                Vec::new()
            }
            ExprKind::Assign { operator, at, place, value } if let Some((owner, name)) = foreign(scope, place) => {
                let sign = format!(" {}=", operator.map_or("", |it| it.sign()));
                self.open_foreign(scope, (owner, name, &sign), vec![(Passing::In, "mixed".to_owned())], at.end, edits);
                edits.insert(value.span.end, ")");
                vec![&**value]
            }
            ExprKind::Step { place, operator, at, .. } if let Some((owner, name)) = foreign(scope, place) => {
                edits.replace(at.start, at.end, "");
                let end = self.end_of_name(scope, owner, name);
                self.open_foreign(
                    scope,
                    (owner, name, &format!(" {}", operator.sign().repeat(2))),
                    Vec::new(),
                    end,
                    edits,
                );

                return edits.insert(end, ")");
            }
            ExprKind::Assign { operator: None, at, place, value }
                if let ExprKind::Index(list, index) = &place.kind
                    && let Some((owner, name)) = foreign(scope, list)
                    && !place.is_parenthesised =>
            {
                self.open_foreign(
                    scope,
                    (owner, name, "[] ="),
                    vec![(Passing::In, "mixed".to_owned()); 2],
                    index.span.start,
                    edits,
                );
                edits.replace(index.span.end, at.end, ",");
                edits.insert(value.span.end, ")");
                vec![&**index, &**value]
            }
            // The copy may give its function another name.
            ExprKind::Text(name) if program.files[scope.file].text[expr.span.range()].starts_with("__FUNCTION__") => {
                return replace(expr, format!("\"{}\"", String::from_utf8_lossy(name)), edits);
            }
            ExprKind::New(ty, arguments)
                if let Some(Base::Named(name)) = ty.plain()
                    && !self.need_type(name) =>
            {
                let text = &program.files[scope.file].text[expr.span.range()];
                let start = expr.span.start + text.find("new").unwrap_or(0) as u32;
                let signature = self.signature(
                    format!("new {}", program.name(name)),
                    vec![(Passing::In, "mixed".to_owned()); arguments.len()],
                    ty.within(Wrap::Pointer),
                );
                let end = start
                    + text[(start - expr.span.start) as usize..]
                        .find(program.name(name))
                        .map_or(0, |at| at + program.name(name).len()) as u32;
                let has_list = program.files[scope.file].text[end as usize..].trim_start().starts_with('(');
                edits.replace(
                    start,
                    end,
                    self.mocks.function_for(self.program, signature) + if has_list { "" } else { "()" },
                );
                arguments.iter().collect()
            }
            ExprKind::Dollar(name) => {
                let name = self.unused(format!("dollar_{}", &program.name(*name)[1..]));
                self.made_up.insert(name.clone());
                self.need_stand_in(&name, Base::String.into(), false);
                return replace(expr, name, edits);
            }
            ExprKind::This if scope.class.is_none() => {
                self.need_stand_in("this_shape", Base::Int.into(), false);
                return replace(expr, "this_shape".to_owned(), edits);
            }
            ExprKind::Name(name) | ExprKind::Scoped(_, name) => return self.rewrite_name(scope, expr, *name, edits),
            _ => expr.operands(),
        };
        operands.into_iter().for_each(|operand| self.rewrite_expression(scope, operand, edits));
    }

    /// Whether it is a name that nothing declares.
    fn is_undeclared(&self, scope: Scope, expr: &Expr) -> bool {
        let (ExprKind::Name(name) | ExprKind::Scoped(_, name)) = expr.kind else { return false };
        scope.variable(expr).is_none()
            && self.program.constant(name).is_none()
            && !matches!(scope.callee(expr), Callee::Function(_))
    }

    fn spelled(&self, expr: &Expr) -> String {
        match expr.kind {
            ExprKind::Scoped(class, name) => format!("{}::{}", self.program.name(class), self.program.name(name)),
            ExprKind::Name(name) => self.program.name(name).to_owned(),
            _ => "this".to_owned(),
        }
    }

    fn rewrite_name(&mut self, scope: Scope, expr: &Expr, name: Symbol, edits: &mut Edits) {
        let program = self.program;
        if let Some(variable) = scope.variable(expr) {
            self.need_variable(variable);
            if program.variables[variable].class.is_none() && self.renamed(name) != program.name(name) {
                replace(expr, self.renamed(name), edits);
            }
        } else if self.is_undeclared(scope, expr) {
            // One in capitals may be a constant of WinCC OA, which no script may declare again.
            let spelled = self.spelled(expr).replace("::", "_");
            let is_constant = !spelled.contains(|it: char| it.is_lowercase());
            let own = if is_constant {
                self.unused(format!("the_{}", spelled.trim_matches('_')))
            } else if spelled == program.name(name) {
                self.renamed(name)
            } else {
                spelled.clone()
            };
            self.undeclared.extend((!is_constant && !self.context.is_added(&spelled)).then(|| own.clone()));
            self.need_stand_in(&own, self.context.type_of(&spelled), self.context.is_label(name));
            replace(expr, own, edits);
        } else if let Callee::Function(function) = scope.callee(expr)
            && !self.keeps(function, expr, edits)
        {
            let signature = self.signature(self.spelled(expr), Vec::new(), Base::Void.into());
            replace(expr, self.mocks.function_for(self.program, signature), edits);
        }
    }

    /// Whether the copy or its context has this function, which `mention` names.
    fn keeps(&mut self, id: FunctionId, mention: &Expr, edits: &mut Edits) -> bool {
        let function = &self.program.functions[id];
        if let Some(class) = function.class {
            return self.need_type(self.program.classes[class].name);
        } else if function.file == OWN_FILE && self.renamed(function.name) != self.program.name(function.name) {
            replace(mention, self.renamed(function.name), edits);
        }
        function.file == OWN_FILE
    }

    /// The type of the variable that an argument names, if a callee could write it.
    fn writable(&self, scope: Scope, argument: &Expr) -> Option<Type> {
        let root = std::iter::successors(Some(argument), |it| {
            if let ExprKind::Index(owner, _) = &it.kind { Some(owner) } else { None }
        })
        .last()?;
        match root.kind {
            ExprKind::Name(name) if self.is_undeclared(scope, root) => {
                let name = self.program.name(name);
                name.contains(char::is_lowercase)
                    .then(|| if std::ptr::eq(root, argument) { self.context.type_of(name) } else { Type::MIXED })
            }
            _ => scope.is_place(argument).then(|| scope.type_of(argument)),
        }
    }

    /// `declared` gives how the callee takes each argument, and as what if that is known.
    fn parameters(
        &mut self,
        scope: Scope,
        arguments: &[Expr],
        declared: impl Fn(usize) -> (Passing, Option<Type>),
    ) -> Vec<(Passing, String)> {
        let parameter = |(index, argument): (usize, &Expr)| {
            let (passing, declared) = declared(index);
            let is_element =
                matches!(argument.kind, ExprKind::Index(..)) && passing == Passing::Either && declared.is_none();
            let declared = declared.filter(|it| !it.is_open() && !matches!(it.base, Base::Named(_)));
            match self.writable(scope, argument).filter(|_| passing != Passing::In && !is_element) {
                Some(ty) => (passing, self.type_name(if ty.is_open() { declared.unwrap_or(Type::MIXED) } else { ty })),
                None => (Passing::In, self.type_name(declared.unwrap_or(Type::MIXED))),
            }
        };
        arguments.iter().enumerate().map(parameter).collect()
    }

    fn rewrite_callee<'p>(
        &mut self,
        scope: Scope<'p>,
        callee: &'p Expr,
        arguments: &[Expr],
        open: u32,
        edits: &mut Edits,
    ) {
        let program = self.program;
        self.throws |=
            matches!(scope.callee(callee), Callee::Builtin(it) if ["throw", "exit", "throwError"].contains(&it.name));
        let signature = match (scope.callee(callee), &callee.kind) {
            (Callee::Foreign(name), ExprKind::Member(owner, _)) if !callee.is_parenthesised => {
                let parameters = self.parameters(scope, arguments, |_| (Passing::Either, None));
                return self.open_foreign(scope, (owner, name, ""), parameters, open + 1, edits);
            }
            (found, ExprKind::Member(owner, _)) => {
                _ = matches!(found, Callee::Function(function) if self.keeps(function, callee, edits));
                return self.rewrite_expression(scope, owner, edits);
            }
            (Callee::Constructor(class), _) => {
                self.need_type(program.classes[class].name);
                return;
            }
            (Callee::Function(id), _) if self.keeps(id, callee, edits) => return,
            (Callee::Function(id), _) => {
                let function = &program.functions[id];
                let declared = |index: usize| match function.parameters.get(index).zip(function.locals.get(index)) {
                    Some((it, local)) => {
                        (if it.is_reference && !local.is_const { Passing::Either } else { Passing::In }, Some(local.ty))
                    }
                    None => (Passing::In, None),
                };
                let (parameters, result) = (self.parameters(scope, arguments, declared), self.result_of(id));
                let result = if function.result.is_none() && result.is(Base::Void) { Type::MIXED } else { result };
                Signature { is_written_in_ctrl: true, ..self.signature(self.spelled(callee), parameters, result) }
            }
            // Outside a `catch`, the last exception is the caller's.
            (Callee::Builtin(builtin), _)
                if builtin.is_pure && (self.is_catching || builtin.name != "getLastException") =>
            {
                return;
            }
            (Callee::Builtin(builtin), _) => {
                let parameters = self.parameters(scope, arguments, |index| (builtin.passing(index), None));
                self.signature(builtin.name.to_owned(), parameters, builtin.result)
            }
            (_, ExprKind::Name(_) | ExprKind::Scoped(..)) => {
                let parameters = self.parameters(scope, arguments, |_| (Passing::Either, None));
                Signature { is_written_in_ctrl: true, ..self.signature(self.spelled(callee), parameters, Type::MIXED) }
            }
            _ => return self.rewrite_expression(scope, callee, edits),
        };
        replace(callee, self.mocks.function_for(self.program, signature), edits);
    }

    fn end_of_name(&self, scope: Scope, owner: &Expr, name: Symbol) -> u32 {
        let (rest, name) = (&self.program.files[scope.file].text[owner.span.end as usize..], self.program.name(name));
        owner.span.end + rest.find(name).map_or(0, |at| at + name.len()) as u32
    }

    /// Makes the text up to `end` the start of a mock's call. An owner that is more than a name is its first argument.
    fn open_foreign<'p>(
        &mut self,
        scope: Scope<'p>,
        (owner, name, suffix): (&'p Expr, Symbol, &str),
        mut parameters: Vec<(Passing, String)>,
        end: u32,
        edits: &mut Edits,
    ) {
        let (is_name, comma) = (
            self.is_undeclared(scope, owner) || matches!(owner.kind, ExprKind::This),
            if parameters.is_empty() { "" } else { ", " },
        );
        let title = format!(
            "{}.{}{suffix}",
            if is_name { self.spelled(owner) } else { String::new() },
            self.program.name(name)
        );
        parameters.splice(..0, (!is_name).then(|| (Passing::In, "mixed".to_owned())));
        let signature = self.signature(title, parameters, Type::MIXED);
        let opening = self.mocks.function_for(self.program, signature) + "(";
        if is_name {
            return edits.replace(owner.span.start, end, opening);
        }
        edits.insert(owner.span.start, opening);
        self.rewrite_expression(scope, owner, edits);
        edits.replace(owner.span.end, end, comma);
    }
}

fn replace(expr: &Expr, text: String, edits: &mut Edits) {
    edits.replace(expr.span.start, expr.span.end, if expr.is_parenthesised { format!("({text})") } else { text });
}

/// The owner and the name, if it is an attribute of a shape or the like.
fn foreign<'p>(scope: Scope, expr: &'p Expr) -> Option<(&'p Expr, Symbol)> {
    let ExprKind::Member(owner, name) = &expr.kind else { return None };
    (scope.is_foreign(owner, *name) && !expr.is_parenthesised).then_some((owner, *name))
}

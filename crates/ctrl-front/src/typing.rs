//! What expressions mean before they run: their types, and what they call.

use crate::{
    Base, Builtin, ClassId, Constant, Expr, ExprKind, FileId, FunctionId, Local, Member, Operator, Program, Symbol,
    Type, VariableId, Wrap,
};

/// The methods of strings, lists and mappings, by what they give.
const METHODS: [(&str, Option<Base>); 5] = [
    ("contains isEmpty startsWith endsWith", Some(Base::Bool)),
    (
        "count length indexOf lastIndexOf append prepend clear insert insertAt remove removeAt replaceAt sort unique",
        Some(Base::Int),
    ),
    ("left right mid trimmed toUpper toLower replace", Some(Base::String)),
    ("split keys value keyAt valueAt indexListOf", Some(Base::Mixed)),
    ("at first last takeAt takeFirst takeLast", None),
];

/// Where an expression stands.
#[derive(Clone, Copy)]
pub struct Scope<'p> {
    pub program: &'p Program,
    pub file: FileId,
    pub class: Option<ClassId>,
    pub locals: &'p [Local],
}

#[derive(Clone, Copy)]
pub enum Callee {
    Function(FunctionId),
    Constructor(ClassId),
    Builtin(&'static Builtin),
    /// One of a string, a list or a mapping; or of an object whose class only a run shows.
    Method(Symbol),
    /// One of a shape, or of another handle.
    Foreign(Symbol),
    Unknown,
}

impl<'p> Scope<'p> {
    pub fn of_function(program: &'p Program, function: FunctionId) -> Self {
        let function = &program.functions[function];
        Self { program, file: function.file, class: function.class, locals: &function.locals }
    }

    pub fn of_variable(program: &'p Program, variable: VariableId) -> Self {
        let variable = &program.variables[variable];
        Self { program, file: variable.file, class: variable.class, locals: &[] }
    }

    /// The field or the variable outside functions that an expression names.
    pub fn variable(self, expr: &Expr) -> Option<VariableId> {
        let program = self.program;
        let member = |class: Option<ClassId>, name| match program.member(class, name)? {
            Member::Field(index) => Some(program.classes[class?].fields[index]),
            Member::Static(variable) => Some(variable),
            Member::Method(_) => None,
        };
        match expr.kind {
            ExprKind::Name(name) => member(self.class, name).or_else(|| program.variable(name, self.file)),
            ExprKind::Scoped(class, name) => member(program.class(class), name),
            ExprKind::Member(ref owner, name) => member(program.class_of(self.type_of(owner)), name),
            _ => None,
        }
    }

    /// Whether `owner.name` is an attribute or a method of a shape or the like.
    pub fn is_foreign(self, owner: &Expr, name: Symbol) -> bool {
        let (program, ty) = (self.program, self.type_of(owner));
        let is_method = METHODS.iter().any(|it| it.0.split(' ').any(|method| method == program.name(name)));
        match (program.class_of(ty), &owner.kind) {
            (Some(class), _) => program.member(Some(class), name).is_none(),
            (_, ExprKind::This | ExprKind::Name(_)) if self.variable(owner).is_none() => true,
            _ if ty.is_open() => !is_method,
            _ => !is_method || !(ty.is_list() || ty.is(Base::Mapping) || ty.base.is_text()),
        }
    }

    /// `callee` is what stands before the parentheses of a call, or names a function without them.
    pub fn callee(self, callee: &Expr) -> Callee {
        let program = self.program;
        let method = |class, name| {
            if let Member::Method(it) = program.member(class, name)? { Some(Callee::Function(it)) } else { None }
        };
        let found = match callee.kind {
            ExprKind::Name(name) => method(self.class, name)
                .or_else(|| program.function(name, self.file).map(Callee::Function))
                .or_else(|| program.class(name).map(Callee::Constructor))
                .or_else(|| program.builtin(name).map(Callee::Builtin)),
            ExprKind::Scoped(class, name) => method(program.class(class), name),
            ExprKind::Member(ref owner, name) if self.is_foreign(owner, name) => Some(Callee::Foreign(name)),
            ExprKind::Member(ref owner, name) => {
                method(program.class_of(self.type_of(owner)), name).or(Some(Callee::Method(name)))
            }
            _ => None,
        };
        found.unwrap_or(Callee::Unknown)
    }

    /// Whether it names something that may be written.
    pub fn is_place(self, expr: &Expr) -> bool {
        match &expr.kind {
            ExprKind::Local(slot) => !self.locals[*slot as usize].is_const,
            ExprKind::Index(owner, _) => {
                self.is_place(owner) && self.type_of(owner).plain().is_none_or(|it| it > Base::Blob)
            }
            _ => self.variable(expr).is_some_and(|it| !self.program.variables[it].is_const),
        }
    }

    /// `mixed` if only a run can tell.
    pub fn type_of(self, expr: &Expr) -> Type {
        use ExprKind::*;
        let program = self.program;
        match &expr.kind {
            Word(base, _) => (*base).into(),
            Octal(..) => Base::Int.into(),
            Text(_) | Dollar(_) => Base::String.into(),
            Null => Type::from(Base::Void).within(Wrap::Pointer),
            This => self.class.map_or(Type::MIXED, |class| Base::Named(program.classes[class].name).into()),
            Local(slot) => self.locals[*slot as usize].ty,
            Name(_) | Scoped(..) | Member(..) if let Some(variable) = self.variable(expr) => {
                program.variables[variable].ty
            }
            Name(name) => match program.constant(*name) {
                Some(Constant::Int(_)) => Base::Int.into(),
                Some(Constant::Float(_)) => Base::Float.into(),
                Some(Constant::Text(_)) => Base::String.into(),
                None => Type::MIXED,
            },
            Scoped(..) | Member(..) => Type::MIXED,
            Index(owner, _) => match self.type_of(owner) {
                list if list.is_list() => list.inner(),
                text if text.is(Base::String) => Base::Char.into(),
                text if text.is(Base::LangString) => Base::String.into(),
                bits if bits.is(Base::Bit32) || bits.is(Base::Bit64) => Base::Bool.into(),
                _ => Type::MIXED,
            },
            Call(callee, ..) => self.result_of(callee),
            New(ty, _) => ty.within(Wrap::Pointer),
            Cast(ty, _) => *ty,
            Negate(operand) | Complement(operand) => {
                Self::result(Operator::Subtract, Base::Int.into(), self.type_of(operand))
            }
            Not(_) | Logic { .. } => Base::Bool.into(),
            Step { place, .. } | Assign { place, .. } => self.type_of(place),
            Binary { operator, .. } if operator.is_test() => Base::Bool.into(),
            Binary { operator, left, right, .. } => Self::result(*operator, self.type_of(left), self.type_of(right)),
            Choice(_, then, otherwise) => {
                Some(self.type_of(then)).filter(|it| *it == self.type_of(otherwise)).unwrap_or(Type::MIXED)
            }
            Comma(_, last) => self.type_of(last),
        }
    }

    fn result(operator: Operator, left: Type, right: Type) -> Type {
        match left.plain().zip(right.plain()) {
            _ if operator == Operator::Add && (left.is(Base::String) || right.is(Base::String)) => Base::String.into(),
            Some((left, right)) if left.bits().and(right.bits()).is_some() => left.common(right).into(),
            _ => Type::MIXED,
        }
    }

    fn result_of(self, callee: &Expr) -> Type {
        match (self.callee(callee), &callee.kind) {
            (Callee::Function(function), _) => self.program.functions[function].result.unwrap_or(Type::MIXED),
            (Callee::Constructor(class), _) => Base::Named(self.program.classes[class].name).into(),
            (Callee::Builtin(builtin), _) => builtin.result,
            (Callee::Method(name), ExprKind::Member(owner, _)) => {
                let (owner, name) = (self.type_of(owner), self.program.name(name));
                match METHODS.iter().find(|it| it.0.split(' ').any(|method| method == name)).map(|it| it.1) {
                    Some(Some(base)) if !owner.is_open() => base.into(),
                    Some(None) if owner.is_list() => owner.inner(),
                    _ => Type::MIXED,
                }
            }
            _ => Type::MIXED,
        }
    }
}

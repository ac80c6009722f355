//! Calls, and the making of objects.

use std::rc::Rc;

use vouchsafe_ctrl_front::{
    Base, Builtin, Callee, ClassId, Expr, ExprKind, FunctionId, Member, NodeId, Passing, Symbol, Type,
};

use crate::builtins::Arguments;
use crate::expressions::NO_FUNCTION;
use crate::machine::Frame;
use crate::places::{Place, Slot};
use crate::statements::Leaving;
use crate::{Flow, Machine, Rule, Stop, Value};

/// In a search, a recursion this deep is taken to be endless.
const DEEPEST_PLAUSIBLE: usize = 3000;

pub(crate) enum Passed {
    Value(Value),
    Place(Place),
}

impl<'p> Machine<'p> {
    pub(crate) fn within<T>(&mut self, frame: Frame, work: impl FnOnce(&mut Self) -> Flow<T>) -> Flow<T> {
        let outer = std::mem::replace(&mut self.frame, frame);
        let outcome = work(self);
        self.frame = outer;
        outcome
    }

    pub(crate) fn call(&mut self, call: &Expr, callee: &'p Expr, arguments: &'p [Expr]) -> Flow<Value> {
        self.executed.iter_mut().for_each(|executed| _ = executed.nodes.insert(call.id));
        let height = self.stack.len();
        let result = self.dispatch(call.id, callee, arguments);
        self.stack.truncate(height);
        result
    }

    fn dispatch(&mut self, site: NodeId, callee: &'p Expr, arguments: &'p [Expr]) -> Flow<Value> {
        let (mut function, this) = match &callee.kind {
            ExprKind::Member(owner, name) => {
                let owner = self.place(owner).and_then(|it| self.behind(it))?;
                let Value::Object(class, _) = self.read(&owner)? else {
                    return self.call_method(owner, *name, arguments);
                };
                let Some(Member::Method(method)) = self.program.member(Some(class), *name) else {
                    return self.no_function(*name);
                };
                (method, Some(Rc::new(owner)))
            }
            _ => match (self.scope().callee(callee), &callee.kind) {
                (Callee::Function(function), _) => {
                    (function, self.frame.this.clone().filter(|_| self.program.functions[function].class.is_some()))
                }
                (Callee::Constructor(class), _) => return self.construct(class, arguments, site),
                (Callee::Builtin(builtin), _) => return self.call_builtin(builtin, arguments),
                (_, ExprKind::Name(name) | ExprKind::Scoped(_, name)) => return self.no_function(*name),
                _ => return self.fault(NO_FUNCTION, "undefined_function", "this is no function".to_owned(), &[]),
            },
        };
        if let (ExprKind::Name(name), Some(this)) = (&callee.kind, &this)
            && let Value::Object(class, _) = self.read(this)?
            && let Some(Member::Method(method)) = self.program.member(Some(class), *name)
            && method != function
        {
            self.rule(Rule::Virtual);
            function = method;
        }
        self.note_argument_names(function, arguments);
        let passed = self.pass(function, arguments)?;
        self.invoke(function, this, passed, site)
    }

    pub(crate) fn no_function<T>(&mut self, name: Symbol) -> Flow<T> {
        self.fault(
            NO_FUNCTION,
            "undefined_function",
            format!("no function is named `{}`", self.program.name(name)),
            &[],
        )
    }

    /// Arguments as a built-in function takes them.
    pub(crate) fn gather(&mut self, arguments: &'p [Expr], passing: impl Fn(usize) -> Passing) -> Flow<Arguments> {
        let mut gathered = Arguments { values: Vec::with_capacity(arguments.len()), places: Vec::new() };
        for (index, argument) in arguments.iter().enumerate() {
            let passing = passing(index);
            gathered.values.push(if passing == Passing::Out { Value::Nothing } else { self.eval(argument)? });
            let is_written =
                || matches!(gathered.values[index], Value::List(_) | Value::Open(_)) && self.scope().is_place(argument);
            if passing == Passing::Out || (passing == Passing::Either && is_written() && !has_effects(argument)) {
                gathered.places.push((index, self.place(argument)?));
            }
        }
        Ok(gathered)
    }

    fn call_builtin(&mut self, builtin: &'static Builtin, arguments: &'p [Expr]) -> Flow<Value> {
        let arguments = self.gather(arguments, |index| builtin.passing(index))?;
        self.run_builtin(builtin, arguments)
    }

    fn pass(&mut self, function: FunctionId, arguments: &'p [Expr]) -> Flow<Vec<Passed>> {
        let function = &self.program.functions[function];
        let pass = |(index, argument): (usize, &'p Expr)| {
            let is_written =
                function.parameters.get(index).is_some_and(|it| it.is_reference) && !function.locals[index].is_const;
            if !is_written || !self.scope().is_place(argument) {
                return self.eval(argument).map(Passed::Value);
            }
            if matches!(argument.kind, ExprKind::Index(..))
                && !has_effects(argument)
                && self.is_missing(argument)
                && self.rule(Rule::ReferenceGrows)
            {
                self.eval(argument)?;
            }
            self.place(argument).map(Passed::Place)
        };
        arguments.iter().enumerate().map(pass).collect()
    }

    fn is_missing(&mut self, element: &'p Expr) -> bool {
        let ExprKind::Index(owner, index) = &element.kind else { return false };
        let position = self.position;
        let is_there = self.wishless(|this| matches!((this.eval(owner), this.eval(index)), (Ok(Value::List(list)), Ok(Value::Word(_, at))) if at.word <= list.items.len() as u64));
        self.position = position;
        !is_there
    }

    /// Calls a function that is no method.
    pub fn run(&mut self, function: FunctionId, arguments: Vec<Value>) -> Flow<Value> {
        self.invoke(function, None, arguments.into_iter().map(Passed::Value).collect(), 0)
    }

    pub(crate) fn invoke(
        &mut self,
        id: FunctionId,
        this: Option<Rc<Place>>,
        passed: Vec<Passed>,
        site: NodeId,
    ) -> Flow<Value> {
        let (function, base, position) = (&self.program.functions[id], self.stack.len(), self.position);
        self.check_depth()?;
        if self.drawing.is_some() && base > DEEPEST_PLAUSIBLE {
            return Err(Stop::OutOfWork.into());
        }
        self.spend(10 + function.locals.len())?;
        let frame =
            Frame { function: Some(id), file: function.file, class: function.class, base, this, site, rest: None };
        let (caller, caller_site) = (self.frame.function, self.frame.site);
        let result = self.within(frame, |this| {
            this.bind(id, passed)?;
            this.executed.iter_mut().for_each(|executed| _ = executed.functions.insert(id));
            if let Some(result) = this.intercept(id, caller, caller_site)? {
                return Ok(result);
            }
            if let Some(parent) = function.class.filter(|_| this.program.is_constructor(id)) {
                this.construct_base(parent, &function.base_arguments)?;
            }
            let value = if let Leaving::Return(value) = this.execute(&function.body)? { value } else { Value::Nothing };
            function.result.map_or(Ok(value.clone()), |ty| this.convert(value, ty))
        });
        self.stack.truncate(base);
        result.inspect(|_| self.position = position)
    }

    fn bind(&mut self, id: FunctionId, passed: Vec<Passed>) -> Flow<()> {
        let (function, base, count) = (&self.program.functions[id], self.frame.base, passed.len());
        self.stack.extend(function.locals.iter().map(|local| Slot::Own(local.ty, Value::Nothing)));
        let mut passed = passed.into_iter();
        for (index, (parameter, local)) in function.parameters.iter().zip(&function.locals).enumerate() {
            self.stack[base + index] = match (passed.next(), &parameter.default) {
                (Some(Passed::Value(value)), _) => Slot::Own(local.ty, self.convert(value, local.ty)?),
                (Some(Passed::Place(place)), _) => {
                    let held = self.read(&place)?;
                    if matches!(held, Value::Nothing | Value::Open(_)) && !local.ty.is_open() {
                        *self.locate(&place)?.1 = self.convert(held, local.ty)?;
                    } else if !local.ty.is_open()
                        && self.type_of(&held) != local.ty
                        && self.program.class_of(local.ty).is_none()
                    {
                        self.rule(Rule::OtherReference);
                    }
                    Slot::Reference(place)
                }
                (None, Some(default)) => Slot::Own(local.ty, self.initial(local.ty, Some(default))?),
                (None, None) => {
                    return self.fault(
                        75,
                        "missing_argument",
                        format!(
                            "`{}` is called with {count} arguments, which is too few",
                            self.program.function_name(id)
                        ),
                        &[],
                    );
                }
            };
        }
        let rest = passed.filter_map(|it| if let Passed::Value(value) = it { Some(value) } else { None });
        self.frame.rest = function.is_variadic.then(|| Rc::new(rest.collect()));
        Ok(())
    }

    /// An object whose fields have their initial values, before any constructor.
    pub fn unconstructed(&mut self, class: ClassId) -> Flow<Value> {
        self.check_depth()?;
        let program = self.program;
        let field = |&field| {
            let variable: &vouchsafe_ctrl_front::Variable = &program.variables[field];
            let frame = Frame {
                function: None,
                file: variable.file,
                class: variable.class,
                this: None,
                rest: None,
                ..self.frame
            };
            self.spend(4).and_then(|()| self.within(frame, |this| this.initial(variable.ty, variable.initial.as_ref())))
        };
        Ok(Value::Object(class, Rc::new(program.classes[class].fields.iter().map(field).collect::<Flow<_>>()?)))
    }

    /// The nearest, of the class or of a base.
    fn constructor(&self, class: Option<ClassId>) -> Option<FunctionId> {
        self.program.lineage(class?).find_map(|class| self.program.classes[class].constructor)
    }

    pub(crate) fn construct(&mut self, class: ClassId, arguments: &'p [Expr], site: NodeId) -> Flow<Value> {
        let (ty, constructor) =
            (Type::from(Base::Named(self.program.classes[class].name)), self.constructor(Some(class)));
        let takes = |it: &FunctionId| {
            !arguments.is_empty() || self.program.functions[*it].parameters.iter().all(|it| it.default.is_some())
        };
        let Some(constructor) = constructor.filter(takes) else {
            return match arguments.first() {
                Some(original) => self.initial(ty, Some(original)),
                None if self.program.classes[class].is_enum => self.blank(ty),
                None => self.unconstructed(class),
            };
        };
        let (height, passed, object) =
            (self.stack.len(), self.pass(constructor, arguments)?, self.unconstructed(class)?);
        let place = self.temporary(ty, object);
        let object =
            self.invoke(constructor, Some(Rc::new(place.clone())), passed, site).and_then(|_| self.read(&place));
        self.stack.truncate(height);
        object
    }

    fn construct_base(&mut self, class: ClassId, arguments: &'p [Expr]) -> Flow<()> {
        let Some(constructor) = self.constructor(self.program.lineage(class).nth(1)) else { return Ok(()) };
        let passed = self.pass(constructor, arguments)?;
        self.invoke(constructor, self.frame.this.clone(), passed, self.frame.site).map(drop)
    }
}

/// Whether evaluating it twice could differ from doing so once.
fn has_effects(expr: &Expr) -> bool {
    matches!(expr.kind, ExprKind::Call(..) | ExprKind::Step { .. } | ExprKind::Assign { .. })
        || expr.operands().into_iter().any(has_effects)
}

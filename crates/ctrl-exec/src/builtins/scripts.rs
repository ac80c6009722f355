//! Calls by name, variable arguments, and scripts in strings.

use std::rc::Rc;

use vouchsafe_ctrl_front::{Base, Builtin, Member, Node, Program, StmtKind, Type, Wrap};

use super::{Arguments, Call, Table, count, done, failed};
use crate::calls::Passed;
use crate::expressions::NO_FUNCTION;
use crate::{Flow, Image, Machine, Stop, Value};

pub(super) const ALL: Table = &[
    ("callFunction", call_function),
    // There is one thread, so a new one runs to its end at once.
    ("startThread", |call| match call_function(call) {
        Err(stop) if matches!(*stop, Stop::Thrown(..)) => {
            let reason = call.machine.reason(&stop);
            call.machine.log(&format!("a thread ends: {reason}\n"));
            done()
        }
        outcome => outcome.and_then(|_| done()),
    }),
    ("isFunctionDefined", |call| {
        let (program, name) = (call.machine.program, call.text(0)?);
        let own = program.symbols.get(&name.lossy()).and_then(|it| program.function(it, call.machine.frame.file));
        Ok((own.is_some() || Builtin::named(&name.lossy()).is_some()).into())
    }),
    ("va_start", |call| {
        let (rest, place) = (call.machine.frame.rest.clone().unwrap_or_default(), call.place(0));
        *call.machine.locate(&place)?.1 = Value::list(Type::MIXED, rest.iter().rev().cloned());
        count(rest.len())
    }),
    ("va_arg", |call| call.edit(Vec::pop).map(|it| it.flatten().unwrap_or_default())),
    ("va_end", |_| done()),
    ("checkScript", |call| {
        let problem = compile(call, 0)?.err();
        call.set(1, problem.unwrap_or(0) as i32).map(|()| problem.is_none().into())
    }),
    ("evalScript evalScriptRestricted", |call| evaluate(call, 1)),
    ("execScript execScriptRestricted", |call| evaluate(call, 0)),
];

fn call_function(call: &mut Call) -> Flow<Value> {
    let (program, is_method) = (call.machine.program, matches!(call.value(0), Value::Object(..) | Value::Pointer(..)));
    let (at, this) =
        (usize::from(is_method), is_method.then(|| call.place(0)).map(|it| call.machine.behind(it)).transpose()?);
    let class = this
        .as_ref()
        .map(|it| call.machine.read(it))
        .transpose()?
        .and_then(|it| program.class_of(call.machine.type_of(&it)));
    let (name, values) = (call.text(at)?.lossy().into_owned(), call.rest(at + 1));
    let function = match (call.value(at), program.symbols.get(&name)) {
        (Value::Function(function), _) => function,
        (_, Some(name)) if let Some(Member::Method(method)) = program.member(class, name) => Some(method),
        (_, name) => name.and_then(|name| program.function(name, call.machine.frame.file)),
    };
    match (function, Builtin::named(&name)) {
        (Some(function), _) => {
            call.machine.invoke(function, this.map(Rc::new), values.into_iter().map(Passed::Value).collect(), 0)
        }
        (_, Some(builtin)) => call.machine.run_builtin(builtin, Arguments { values, places: Vec::new() }),
        _ => call.machine.fault(NO_FUNCTION, "undefined_function", format!("no function is named `{name}`"), &[]),
    }
}

/// The script in an argument, or the offset of its error.
fn compile(call: &mut Call, index: usize) -> Flow<Result<Program, u32>> {
    let text = call.text(index)?.lossy().into_owned();
    call.machine.spend(500 + 4 * text.len())?;
    // Files may be older than this rule, but these scripts are checked by today's.
    let bare_return = |program: &Program| {
        let typed = program.functions.values().filter(|it| it.result.is_some_and(|ty| !ty.is(Base::Void)));
        typed
            .flat_map(|it| Node::Stmt(&it.body).statements())
            .find(|it| matches!(it.kind, StmtKind::Return(None)))
            .map(|it| it.span.end - 1)
    };
    Ok(Program::of([("a script in a string".into(), text)])
        .map_err(|error| error.offset.unwrap_or(0))
        .and_then(|it| bare_return(&it).map_or(Ok(it), Err)))
}

/// Whether a value means the same in another program.
fn is_portable(value: &Value) -> bool {
    match value {
        Value::List(list) => !matches!(list.ty.base, Base::Named(_)) && list.items.iter().all(is_portable),
        Value::Map(map) => map.entries.values().all(|it| is_portable(&it.0) && is_portable(&it.1)),
        _ => !matches!(
            value,
            Value::Object(..) | Value::Pointer(..) | Value::Function(_) | Value::Word(Base::Named(_), _)
        ),
    }
}

/// `first` is the argument that holds the script.
fn evaluate(call: &mut Call, first: usize) -> Flow<Value> {
    let Ok(program) = compile(call, first)? else { return failed() };
    let main = program.symbols.get("main").and_then(|name| program.function(name, call.machine.frame.file));
    let (Some(main), true) = (main, call.rest(first).iter().all(is_portable)) else { return failed() };
    let dollars = call.machine.convert(call.value(first + 1), Type::from(Base::String).within(Wrap::Dyn))?;
    let (image, outer) = (Image::new(&program, call.machine.image.turned), &*call.machine);
    let mut inner = Machine::new(&image, outer.most_work.saturating_sub(outer.trace.work));
    (inner.stack_start, inner.world.log) = (outer.stack_start, outer.world.log);
    inner.world.is_restricted = outer.world.is_restricted || call.name.ends_with("Restricted");
    for dollar in if let Value::List(list) = &dollars { &list.items[..] } else { &[] } {
        let text = inner.shown(dollar);
        inner.world.dollars.extend(text.split_once(':').map(|(name, value)| (name.to_owned(), Value::string(value))));
    }
    let outcome = inner.run(main, call.rest(first + 2));
    let (work, complaint) = (inner.trace.work, outcome.as_ref().err().map(|stop| inner.reason(stop)));
    call.machine.spend(work as usize)?;
    match outcome.map_err(|stop| *stop) {
        Ok(result) if first == 1 && is_portable(&result) => call.set(0, result)?,
        Err(Stop::Exit(status)) => return Err(Stop::Exit(status).into()),
        _ => complaint
            .into_iter()
            .for_each(|reason| call.machine.log(&format!("a script in a string stops: {reason}\n"))),
    }
    done()
}

//! Errors and exceptions.

use std::rc::Rc;

use vouchsafe_ctrl_front::{Base, Type, Wrap};

use super::{Call, Table, done, int};
use crate::{Error, Flow, Stop, Value};

pub(super) const ALL: Table = &[
    ("makeError", |call| {
        // A second form has flags in the place of the catalogue.
        let catalog = if matches!(call.value(0), Value::Word(..)) { Default::default() } else { call.text(0)? };
        let notes = (4..call.arguments.values.len()).map(|index| call.text(index)).collect::<Flow<_>>()?;
        Ok(Value::Error(Rc::new(Error {
            catalog,
            priority: call.word(1)?,
            kind: call.word(2)?,
            code: call.word(3)?,
            notes,
        })))
    }),
    ("throw", |call| {
        Err(Stop::Thrown(call.machine.convert(call.value(0), Type::from(Base::Error).within(Wrap::Dyn))?, None).into())
    }),
    ("throwError", |call| {
        const FATAL: u64 = 0;
        let (line, is_fatal) = (
            call.machine.shown(&call.value(0)),
            !matches!(call.value(0), Value::Text(..))
                && !call.value(0).is_blank()
                && last(call)?.priority.word == FATAL,
        );
        call.machine.log(&format!("{line}\n"));
        if is_fatal { Err(Stop::Exit(1).into()) } else { done() }
    }),
    ("getLastException", |call| Ok(call.machine.world.exception.clone().unwrap_or(Value::list(Base::Error, [])))),
    ("getLastError", |call| Ok(Value::list(Base::Error, call.machine.world.last_error.clone().map(Value::Error)))),
    ("getErrorCode", |call| int(last(call)?.code)),
    ("getErrorPriority", |call| int(last(call)?.priority)),
    ("getErrorType", |call| int(last(call)?.kind)),
    ("getErrorCatalog", |call| Ok(last(call)?.catalog.clone().into())),
    ("getErrorText", |call| Ok(Value::string(bstr::join(", ", last(call)?.notes.iter().map(|it| &it.bytes))))),
];

fn last(call: &mut Call) -> Flow<Rc<Error>> {
    Ok(if let Value::Error(error) = call.machine.convert(call.value(0), Base::Error.into())? {
        error
    } else {
        Rc::default()
    })
}

impl Call<'_, '_> {
    /// Sets what `getLastError` gives, and gives the status that goes with it.
    pub(super) fn report(&mut self, problem: Option<String>) -> Flow<Value> {
        const BAD_ARGUMENT: u64 = 76;
        let error = |problem: String| {
            Rc::new(Error {
                priority: 2.into(),
                kind: 1.into(),
                code: BAD_ARGUMENT.into(),
                notes: vec![problem.into()],
                ..Error::default()
            })
        };
        self.machine.world.last_error = problem.map(error);
        Ok((-i32::from(self.machine.world.last_error.is_some())).into())
    }
}

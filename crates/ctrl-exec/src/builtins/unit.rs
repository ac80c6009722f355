//! The vendor's unit tests: the functions of `CtrlOaUnit`, and the class `OaTest`.

use vouchsafe_ctrl_front::{Base, FileId, Member, Operator};

use super::{Call, Table, done};
use crate::{Flow, Value};

pub struct Assertion {
    pub test: String,
    pub place: (FileId, u32),
    pub failure: Option<String>,
}

/// The text of a library that comes with WinCC OA.
pub fn supplied_library(name: &str) -> Option<&'static str> {
    (name == "classes/oaTest/OaTest.ctl").then_some(include_str!("../../runtime/OaTest.ctl"))
}

pub(super) const ALL: Table = &[
    ("oaUnitSetup oaUnitTearDown oaUnitInfo", |_| done()),
    ("oaUnitPass", |call| conclude(call, None)),
    ("oaUnitFail oaUnitAbort", |call| call.text(1).and_then(|it| conclude(call, Some(it.lossy().into_owned())))),
    ("oaUnitAssertTrue", |call| expect(call, true.into(), true, 2)),
    ("oaUnitAssertFalse", |call| expect(call, false.into(), true, 2)),
    ("oaUnitAssertEqual", |call| expect(call, call.value(2), true, 3)),
    ("oaUnitAssertNotEqual", |call| expect(call, call.value(2), false, 3)),
    ("oaUnitAssertGreater", |call| order(call, Operator::Greater)),
    ("oaUnitAssertGreaterEqual", |call| order(call, Operator::AtLeast)),
    ("oaUnitAssertLess", |call| order(call, Operator::Less)),
    ("oaUnitAssertLessEqual", |call| order(call, Operator::AtMost)),
    ("oaUnitAssertEqualDelta", |call| {
        let (actual, expected, delta) = (call.real(1)?, call.real(2)?, call.real(3)?);
        conclude(
            call,
            Some(format!("expected {expected} ± {delta}, got {actual}"))
                .filter(|_| !((actual - expected).abs()..).contains(&delta)),
        )
    }),
    ("vouchsafeTestMethods", |call| {
        let program = call.machine.program;
        let members = program
            .class_of(call.machine.type_of(&call.value(0)))
            .into_iter()
            .flat_map(|it| &program.classes[it].members);
        let mut tests = Vec::from_iter(members.filter_map(|(name, member)| {
            if let Member::Method(id) = member { Some((*id, program.name(*name))) } else { None }
        }));
        tests.retain(|(id, name)| name.starts_with("test") && !program.functions[*id].is_private);
        tests.sort_unstable();
        Ok(Value::list(Base::String, tests.into_iter().map(|it| Value::string(it.1))))
    }),
];

fn conclude(call: &mut Call, failure: Option<String>) -> Flow<Value> {
    let (test, has_failed) = (call.text(0)?.lossy().into_owned(), failure.is_some());
    let place = call
        .machine
        .world
        .last_own_line
        .filter(|_| call.machine.is_in_supplied_code())
        .unwrap_or_else(|| call.machine.line());
    call.machine.spend(40)?;
    call.machine.world.assertions.push(Assertion { test, place, failure });
    Ok(i32::from(has_failed).into())
}

fn described(call: &mut Call, value: &Value, other: &Value) -> String {
    let (text, ty) = (call.machine.shown(value), call.machine.type_of(value));
    let text = if matches!(value, Value::Text(..)) {
        format!("{text:?}")
    } else if ty.is_list() {
        format!("[{text}]")
    } else {
        text
    };
    if ty == call.machine.type_of(other) { text } else { format!("({}){text}", call.machine.program.type_name(ty)) }
}

/// `note` is the argument that says what is checked.
fn expect(call: &mut Call, expected: Value, is_equal: bool, note: usize) -> Flow<Value> {
    let (actual, note) = (call.value(1), call.text(note)?);
    let failure = (call.machine.is_same(&actual, &expected) != is_equal).then(|| {
        let (expected, actual) = (described(call, &expected, &actual), described(call, &actual, &expected));
        format!("{} expected {}{expected}, got {actual}", note.lossy(), if is_equal { "" } else { "anything but " })
            .trim_start()
            .to_owned()
    });
    conclude(call, failure)
}

fn order(call: &mut Call, operator: Operator) -> Flow<Value> {
    let (actual, limit) = (call.value(1), call.value(2));
    let holds = !call.machine.operate(operator, actual.clone(), limit.clone())?.is_blank();
    let failure = (!holds).then(|| {
        format!("expected {} {}, got {}", operator.sign(), call.machine.shown(&limit), call.machine.shown(&actual))
    });
    conclude(call, failure)
}

//! What stands in for WinCC OA in a plain run: a log, a clock, and data points that are only values by name.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::rc::Rc;

use chrono::{DateTime, Datelike, NaiveDate, Timelike, Utc};
use vouchsafe_ctrl_front::{Base, Type};

use super::{Assertion, Call, Table, done, failed};
use crate::{Error, Flow, Machine, Stop, Value};

/// What the constant `VERSION` is here, so that no log of ours can pass for one of WinCC OA.
pub const OWN_VERSION: &str = "vouchsafe";
const SYSTEM: &str = "System1:";

#[derive(Default)]
pub struct World<'p> {
    pub log: Option<&'p (dyn Fn(&str) + Sync)>,
    pub assertions: Vec<Assertion>,
    pub dollars: BTreeMap<String, Value>,
    /// Where the user's code was when it last went on to a library that we supply.
    pub(crate) last_own_line: Option<(vouchsafe_ctrl_front::FileId, u32)>,
    /// What was caught last.
    pub(crate) exception: Option<Value>,
    pub(crate) last_error: Option<Rc<Error>>,
    pub(crate) added_globals: BTreeMap<String, u32>,
    pub(super) is_restricted: bool,
    /// Each data point with its type, and each element's value.
    points: BTreeMap<String, String>,
    types: BTreeSet<String>,
    values: BTreeMap<String, Value>,
    /// The milliseconds that `delay` has skipped.
    skipped: i64,
}

pub(super) const ALL: Table = &[
    ("Debug DebugN DebugTN", |call| {
        if call.machine.world.log.is_some() {
            let line: String = call
                .rest(0)
                .iter()
                .map(|it| {
                    if matches!(it, Value::Text(..)) {
                        format!("[\"{}\"]", call.machine.shown(it))
                    } else {
                        format!("[{}]", call.machine.shown(it))
                    }
                })
                .collect();
            call.machine.spend(line.len())?;
            call.machine.log(&(line + if call.name == "Debug" { "" } else { "\n" }));
        }
        done()
    }),
    ("DebugFN DebugFTN DebugBreak", |_| done()),
    ("isDbgFlag shapeExists isPanelOpen isModuleOpen", |_| Ok(false.into())),
    ("exit", |call| Err(Stop::Exit(call.number(0)?).into())),
    ("delay", |call| {
        let milliseconds = (call.real(0)? * 1e3 + call.real(1)?) as i64;
        call.machine.world.skipped = call.machine.world.skipped.saturating_add(milliseconds).min(1 << 50);
        done()
    }),
    ("getCurrentTime", |call| Ok(time(Utc::now().timestamp_millis() + call.machine.world.skipped))),
    ("makeTime", |call| {
        let parts = (0..7).map(|index| call.number(index).map(|it| it as u32)).collect::<Flow<Vec<_>>>()?;
        let made = NaiveDate::from_ymd_opt(parts[0] as i32, parts[1], parts[2])
            .and_then(|it| it.and_hms_milli_opt(parts[3], parts[4], parts[5], parts[6]));
        Ok(time(made.map_or(0, |it| it.and_utc().timestamp_millis())))
    }),
    ("year", |call| Ok(date(call, 0)?.year().into())),
    ("month", |call| part(call, DateTime::month)),
    ("day", |call| part(call, DateTime::day)),
    ("hour", |call| part(call, DateTime::hour)),
    ("minute", |call| part(call, DateTime::minute)),
    ("second", |call| part(call, DateTime::second)),
    ("yearDay", |call| part(call, DateTime::ordinal)),
    ("weekDay", |call| part(call, |it| it.weekday().number_from_monday())),
    ("daySecond", |call| part(call, DateTime::num_seconds_from_midnight)),
    ("formatTime formatTimeUTC", |call| {
        let mut text = String::new();
        let written = write!(text, "{}", date(call, 1)?.format(&call.text(0)?.lossy()));
        Ok(Value::string(written.map_or(String::new(), |()| text)))
    }),
    ("getSystemName", |_| Ok(Value::string(SYSTEM))),
    ("isDollarDefined", |call| Ok(name(call, 0).map(|it| call.machine.world.dollars.contains_key(&it))?.into())),
    ("globalExists", |call| Ok(name(call, 0).map(|it| call.machine.world.added_globals.contains_key(&it))?.into())),
    ("removeGlobal", |call| {
        name(call, 0).map(|it| call.machine.world.added_globals.remove(&it))?.map_or_else(failed, |_| done())
    }),
    ("addGlobal", |call| {
        let (name, ty) = (name(call, 0)?, Type::with_code(call.number(1)? as u32).unwrap_or(Type::MIXED));
        if let Value::Pointer(_, Some(cell), _) =
            call.machine.blank(ty).map(|blank| call.machine.allocate(ty, blank))?
        {
            call.machine.world.added_globals.entry(name).or_insert(cell);
        }
        done()
    }),
    ("dpTypeCreate", |call| {
        let first =
            call.machine.element(0, call.value(0), 1.into()).and_then(|row| call.machine.element(0, row, 1.into()))?;
        let name = call.machine.shown(&first);
        if call.machine.world.types.insert(name) { done() } else { failed() }
    }),
    (
        "dpTypeDelete",
        |call| if name(call, 0).map(|it| call.machine.world.types.remove(&it))? { done() } else { failed() },
    ),
    ("dpTypes", |call| names(call, |world, _| world.types.iter().cloned().collect(), "")),
    ("dpNames", |call| {
        names(
            call,
            |world, ty| world.points.iter().filter(|it| ty.is_empty() || it.1 == ty).map(|it| it.0.clone()).collect(),
            SYSTEM,
        )
    }),
    ("dpCreate", |call| {
        Ok((name(call, 0)?, name(call, 1)?))
            .map(|(point, ty)| call.machine.world.points.insert(point, ty))
            .and_then(|_| call.report(None))
    }),
    ("dpDelete", |call| {
        let (point, world) = (name(call, 0)?, &mut call.machine.world);
        world.values.retain(|element, _| point_of(element) != point_of(&point));
        world.points.remove(point_of(&point)).map_or_else(failed, |_| done())
    }),
    ("dpExists", |call| Ok(name(call, 0).map(|it| call.machine.world.points.contains_key(point_of(&it)))?.into())),
    ("dpTypeName", |call| {
        name(call, 0).map(|it| Value::string(call.machine.world.points.get(point_of(&it)).map_or("", |it| it)))
    }),
    ("dpSet dpSetWait dpGet", exchange),
];

impl Machine<'_> {
    pub(super) fn log(&self, text: &str) {
        self.world.log.into_iter().for_each(|log| log(text));
    }

    pub(crate) fn platform_constant(&self, name: &str) -> Option<Value> {
        match name {
            "VERSION" | "VERSION_DISP" => Some(Value::string(OWN_VERSION)),
            "_UNIX" | "_WIN32" => Some((name == "_UNIX").into()),
            _ => None,
        }
    }
}

fn time(milliseconds: i64) -> Value {
    Value::Word(Base::Time, (milliseconds as u64).into())
}

fn date(call: &mut Call, index: usize) -> Flow<DateTime<Utc>> {
    Ok(DateTime::from_timestamp_millis(call.machine.word(call.value(index), Base::Time)?.word as i64)
        .unwrap_or_default())
}

fn part(call: &mut Call, of: fn(&DateTime<Utc>) -> u32) -> Flow<Value> {
    Ok((of(&date(call, 0)?) as i32).into())
}

fn name(call: &mut Call, index: usize) -> Flow<String> {
    Ok(call.text(index)?.lossy().trim_start_matches(SYSTEM).to_owned())
}

fn point_of(element: &str) -> &str {
    element.split(['.', ':']).next().unwrap_or_default()
}

fn names(call: &mut Call, all: fn(&World, &str) -> Vec<String>, prefix: &str) -> Flow<Value> {
    let (pattern, ty) = (if call.has(0) { name(call, 0)? } else { "*".to_owned() }, name(call, 1)?);
    let found = all(&call.machine.world, &ty)
        .into_iter()
        .filter(|it| super::strings::is_match(pattern.as_bytes(), it.as_bytes()));
    Ok(Value::list(Base::String, found.map(|it| Value::string(format!("{prefix}{it}")))))
}

/// An element that was never set leaves its variable as it is.
fn exchange(call: &mut Call) -> Flow<Value> {
    let mut missing = None;
    for index in (0..call.arguments.values.len()).step_by(2) {
        let (names, is_many) =
            call.list(index)?.map_or((vec![call.value(index)], false), |list| (list.items.clone(), true));
        let mut got = Vec::new();
        for (number, name) in (1..).zip(&names) {
            let name = call.machine.shown(name).replace(":_original.._value", "").replace(":_online.._value", "");
            let name = name.trim_start_matches(SYSTEM).trim_end_matches('.').to_owned();
            if !call.machine.world.points.contains_key(point_of(&name)) {
                missing = Some(format!("no data point has `{name}`"));
            } else if call.name == "dpGet" {
                got.push(call.machine.world.values.get(&name).cloned().unwrap_or_default());
            } else {
                let value = if is_many {
                    call.machine.element(0, call.value(index + 1), number.into())?
                } else {
                    call.value(index + 1)
                };
                call.machine.world.values.insert(name, value);
            }
        }
        match got.pop() {
            Some(last) if is_many => call.set(index + 1, Value::list(Base::Any, got.into_iter().chain([last])))?,
            None | Some(Value::Nothing) => {}
            Some(only) => call.set(index + 1, only)?,
        }
    }
    call.report(missing)
}

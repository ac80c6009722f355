//! Whether a value has changed, as far as a test could tell.

use vouchsafe_ctrl_exec::{Machine, Value};

/// Whether two values are plainly the same.
pub(super) fn is_unchanged(machine: &mut Machine, old: &Value, new: &Value) -> bool {
    match (old, new) {
        (Value::Open(one), Value::Open(other)) if one == other => true,
        (Value::Nothing, Value::Open(var)) => machine.settled(*var).is_none(),
        (Value::Pointer(_, one, _), Value::Pointer(_, other, _)) => one == other,
        (Value::Word(_, one), Value::Word(_, other)) if one.word != other.word => false,
        (Value::Open(var), _) | (_, Value::Open(var)) => match machine.settled(*var) {
            Some(settled) if matches!(old, Value::Open(_)) => is_unchanged(machine, &settled, new),
            Some(settled) => is_unchanged(machine, old, &settled),
            None => false,
        },
        _ => machine.type_of(old) == machine.type_of(new) && has_unchanged_parts(machine, old, new),
    }
}

fn has_unchanged_parts(machine: &mut Machine, old: &Value, new: &Value) -> bool {
    let mut all = |old: Vec<&Value>, new: Vec<&Value>| {
        old.len() == new.len() && old.iter().zip(new).all(|(old, new)| is_unchanged(machine, old, new))
    };
    match (old, new) {
        (Value::List(old), Value::List(new)) => all(old.items.iter().collect(), new.items.iter().collect()),
        (Value::Object(_, old), Value::Object(_, new)) => all(old.iter().collect(), new.iter().collect()),
        (Value::Map(old), Value::Map(new)) => {
            old.entries.keys().eq(new.entries.keys())
                && all(old.entries.values().map(|it| &it.1).collect(), new.entries.values().map(|it| &it.1).collect())
        }
        _ => machine.is_same(old, new),
    }
}

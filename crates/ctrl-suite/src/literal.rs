//! Values as CTRL expressions of exactly their types.

use vouchsafe_ctrl_exec::{Machine, Value, Word, integer};
use vouchsafe_ctrl_front::{Base, Builtin, Member, Type, Wrap};

/// A test says no more of one value than this.
const LONGEST: usize = 1500;

/// `None` if it has bytes that may not survive a project's encoding.
pub(crate) fn quoted(bytes: &[u8]) -> Option<String> {
    let escaped = |char: char| match char {
        '"' | '\\' => Some(format!("\\{char}")),
        '\n' | '\t' | '\r' => Some(char.escape_default().to_string()),
        _ => (!char.is_control()).then(|| char.to_string()),
    };
    Some(format!("\"{}\"", str::from_utf8(bytes).ok()?.chars().map(escaped).collect::<Option<String>>()?))
}

fn word(machine: &mut Machine, base: Base, word: Word) -> Option<String> {
    let (program, number) = (machine.program, integer(base, word));
    let name = program.type_name(base.into());
    Some(match base {
        Base::Bool => (number == 1).to_string(),
        Base::Char if (number as u8).is_ascii_graphic() && !b"'\\".contains(&(number as u8)) => {
            format!("'{}'", number as u8 as char)
        }
        Base::Int if number == i32::MIN.into() => "minINT()".to_owned(),
        Base::Long if number == i64::MIN.into() => "minLONG()".to_owned(),
        Base::Int => number.to_string(),
        Base::UInt => format!("{number}U"),
        Base::Long => format!("{number}L"),
        Base::ULong => format!("{number}UL"),
        Base::Bit32 => format!("(bit32){number}U"),
        Base::Bit64 => format!("(bit64){number}UL"),
        Base::Float => Some(f64::from_bits(word.word)).filter(|it| it.is_finite()).map(|it| format!("{it:?}"))?,
        Base::Time | Base::AlertTime => {
            format!(
                "{}timeOf({}U, {})",
                if base == Base::Time { "" } else { "(atime)" },
                u32::try_from(number.div_euclid(1000)).ok()?,
                number % 1000
            )
        }
        Base::Named(class) => {
            let members = program.class(class).into_iter().flat_map(|it| program.classes[it].members.values());
            let items = members.filter_map(|it| if let Member::Static(item) = it { Some(*item) } else { None });
            let item = items
                .filter(|&it| matches!(machine.global_value(it), Ok(Value::Word(_, own)) if own.word == word.word))
                .min();
            item.map_or(format!("({name}){number}"), |it| {
                format!("{name}::{}", program.name(program.variables[it].name))
            })
        }
        _ => format!("({name}){number}"),
    })
}

fn list(machine: &Machine, ty: Type, items: &[String]) -> String {
    let (name, items) = (machine.program.type_name(ty), items.join(", "));
    let is_maker = |it: &&Builtin| it.result == ty && it.name.starts_with("makeDyn");
    match Builtin::all().find(is_maker) {
        Some(maker) => format!("{}({items})", maker.name),
        None if ty.wrap() == Some(Wrap::Vector) => format!("({name})makeVector({items})"),
        None => format!("({name})makeDynMixed({items})"),
    }
}

/// `other` spells the parts that have no literal: objects, pointers, errors and what is unassigned.
pub(crate) fn literal<'p>(
    machine: &mut Machine<'p>,
    value: &Value,
    other: &mut dyn FnMut(&mut Machine<'p>, &Value) -> Option<String>,
) -> Option<String> {
    let text = match value {
        Value::Open(var) if let Some(settled) = machine.settled(*var) => literal(machine, &settled, other)?,
        Value::Word(base, it) => word(machine, *base, *it)?,
        Value::Text(Base::String, text) => quoted(&text.bytes)?,
        Value::Text(base, text) => format!("({}){}", machine.program.type_name((*base).into()), quoted(&text.bytes)?),
        Value::List(it) if it.items.len() <= LONGEST => {
            let items = it.items.iter().map(|item| literal(machine, item, other)).collect::<Option<Vec<_>>>()?;
            list(machine, it.ty, &items)
        }
        Value::Map(map) => {
            let parts =
                map.entries.values().flat_map(|(key, value)| [key, value]).map(|it| literal(machine, it, other));
            format!("makeMapping({})", parts.collect::<Option<Vec<_>>>()?.join(", "))
        }
        _ => other(machine, value)?,
    };
    Some(text)
}

/// One that an assertion can compare with.
pub(crate) fn expected(machine: &mut Machine, value: &Value) -> Option<String> {
    let is_comparable = !matches!(value, Value::List(list) if matches!(list.ty.base, Base::Error | Base::Function) || machine.program.class_of(list.ty.base.into()).is_some());
    literal(machine, value, &mut |_, _| None).filter(|it| is_comparable && it.len() <= LONGEST)
}

//! The methods of lists, mappings and strings. They count from 0.

use bstr::ByteSlice;
use vouchsafe_ctrl_front::{Base, Expr, ExprKind, Operator, Passing, Symbol, Type, Wrap};
use vouchsafe_solve::BinOp;

use super::strings::REST;
use super::{Call, done, int, lists, mappings, strings};
use crate::places::{Place, Step};
use crate::{Flow, List, Machine, Value, Word};

const NAMES: &str =
    "append at clear contains count endsWith first indexListOf indexOf insert insertAt isEmpty keyAt keys last
    lastIndexOf left length mid prepend remove removeAt replace replaceAt right sort split startsWith takeAt takeFirst
    takeLast toLower toUpper trimmed unique value valueAt";

impl<'p> Machine<'p> {
    /// The place that `at`, `first` or `last` stands for.
    pub(crate) fn item_place(&mut self, callee: &'p Expr, arguments: &'p [Expr]) -> Flow<Option<Place>> {
        let ExprKind::Member(owner, name) = &callee.kind else { return Ok(None) };
        let (name, ty) = (self.program.name(*name), self.scope().type_of(owner));
        if !matches!(name, "at" | "first" | "last") || !ty.is_list() {
            return Ok(None);
        }
        let (place, index) = (self.place(owner)?, self.initial(Base::Int.into(), arguments.first())?);
        let Value::List(list) = self.read(&place)? else { return Ok(None) };
        self.item_offset(name, &list, index).map(|at| Some(place.then(Step::Item(at))))
    }

    fn item_offset(&mut self, method: &str, list: &List, index: Value) -> Flow<usize> {
        let index = match method {
            "last" | "takeLast" => (list.items.len().saturating_sub(1) as u64).into(),
            "first" | "takeFirst" => 0.into(),
            _ => self.word(index, Base::Int)?,
        };
        self.offset(list, index, 0)
    }

    pub(crate) fn call_method(&mut self, owner: Place, method: Symbol, arguments: &'p [Expr]) -> Flow<Value> {
        let Some(name) = NAMES.split_ascii_whitespace().find(|it| *it == self.program.name(method)) else {
            return self.no_function(method);
        };
        let mut arguments = self.gather(arguments, |_| Passing::In)?;
        let usual = match name {
            "insert" | "keyAt" | "keys" | "remove" | "value" | "valueAt" => Base::Mapping.into(),
            "endsWith" | "left" | "length" | "mid" | "replace" | "right" | "split" | "startsWith" | "toLower"
            | "toUpper" | "trimmed" => Base::String.into(),
            _ => Type::MIXED.within(Wrap::Dyn),
        };
        let subject = self.read(&owner).and_then(|it| self.settle(it, usual))?;
        let of_kind = match subject {
            Value::List(_) => of_list,
            Value::Map(_) => of_mapping,
            Value::Text(..) => of_string,
            _ => return self.no_function(method),
        };
        arguments.values.insert(0, subject);
        arguments.places.push((0, owner));
        of_kind(&mut Call { machine: self, name, arguments }).transpose().unwrap_or_else(|| self.no_function(method))
    }
}

fn test(call: &mut Call, operator: Operator, word: Word, number: i32) -> Flow<Value> {
    call.machine.operate(operator, Value::Word(Base::Int, word), number.into())
}

fn of_list(call: &mut Call) -> Flow<Option<Value>> {
    let Value::List(list) = std::mem::take(&mut call.arguments.values[0]) else { return Ok(None) };
    let name = call.name;
    let result = match name {
        "count" if call.has(1) => lists::occurrences(call, &list),
        "count" => int(list.length),
        "isEmpty" => test(call, Operator::Equal, list.length, 0),
        "contains" => call.machine.position(&list, call.value(1)).and_then(|it| test(call, Operator::Greater, it, 0)),
        "indexOf" => call.machine.position(&list, call.value(1)).and_then(|it| test(call, Operator::Subtract, it, 1)),
        "indexListOf" => {
            let sought = call.machine.convert(call.value(1), list.ty.inner())?;
            let places =
                (0..).zip(&list.items).filter(|it| call.machine.is_same(it.1, &sought)).map(|it: (i32, _)| it.0.into());
            Ok(Value::list_of(Type::from(Base::Int).within(Wrap::Vector), places.collect()))
        }
        "at" | "first" | "last" => {
            call.machine.item_offset(name, &list, call.value(1)).map(|at| list.items[at].clone())
        }
        _ => return change_list(call, list),
    };
    result.map(Some)
}

fn change_list(call: &mut Call, list: std::rc::Rc<List>) -> Flow<Option<Value>> {
    let (name, element) = (call.name, list.ty.inner());
    let is_at_end = name == "insertAt" && call.number(1)? as usize == list.items.len();
    let has_index = matches!(name, "removeAt" | "replaceAt" | "insertAt") || name.starts_with("take");
    let at = if has_index && !is_at_end { Some(call.machine.item_offset(name, &list, call.value(1))?) } else { None };
    drop(list);
    match (name, at) {
        ("append", _) => return lists::insert(call, None).map(Some),
        ("prepend", _) => return lists::insert(call, Some(0)).map(Some),
        ("insertAt", _) => {
            call.arguments.values.remove(1.min(call.arguments.values.len() - 1));
            return lists::insert(call, at).map(Some);
        }
        ("replaceAt", Some(at)) => {
            _ = call.machine.convert(call.value(2), element).and_then(|new| call.edit(|items| items[at] = new))?
        }
        ("removeAt", Some(at)) => _ = call.edit(|items| items.remove(at))?,
        (_, Some(at)) => return call.edit(|items| items.remove(at)),
        ("clear", _) => _ = call.edit(Vec::clear)?,
        ("sort", _) => _ = call.flag(1).and_then(|is_up| lists::sort(call, is_up, None))?,
        ("unique", _) => _ = lists::unique(call)?,
        _ => return Ok(None),
    }
    done().map(Some)
}

fn of_mapping(call: &mut Call) -> Flow<Option<Value>> {
    let Some(map) = call.map()? else { return Ok(None) };
    let result = match call.name {
        "count" => int(map.length),
        "isEmpty" => test(call, Operator::Equal, map.length, 0),
        "contains" => call.machine.find(&map, call.value(1)).map(|it| Value::Word(Base::Bool, it.1)),
        "value" => call.machine.find(&map, call.value(1)).map(|(key, is_there)| {
            call.machine.fork(call.machine.frame.site, crate::Aspect::Aside(1), is_there);
            map.entries.get(&key).map_or(call.value(2), |it| it.1.clone())
        }),
        "keyAt" | "valueAt" => call.number(1).and_then(|at| mappings::nth(call, at, call.name == "keyAt")),
        "keys" => mappings::keys(call),
        "remove" => mappings::remove(call),
        "clear" => call.set(0, Value::Map(Default::default())).and_then(|()| done()),
        "insert" => {
            drop((map, std::mem::take(&mut call.arguments.values[0])));
            let owner = call.place(0);
            call.machine
                .entry_place(owner, call.value(1))
                .and_then(|place| call.machine.store(&place, call.value(2)))
                .and_then(|_| done())
        }
        _ => return Ok(None),
    };
    result.map(Some)
}

fn of_string(call: &mut Call) -> Flow<Option<Value>> {
    let text = call.text(0)?;
    let length = call.machine.length(&text);
    let result = match call.name {
        "length" => int(length),
        "isEmpty" => test(call, Operator::Equal, length, 0),
        "indexOf" => strings::find(call),
        "lastIndexOf" => Ok(text.bytes.rfind(call.text(1)?.bytes).map_or(-1, |at| at as i32).into()),
        "contains" | "startsWith" => {
            let place = call.text(1).map(|needle| call.machine.place_of(&text, &needle, 0.into()))?;
            test(call, if call.name == "contains" { Operator::AtLeast } else { Operator::Equal }, place, 0)
        }
        "endsWith" => {
            let end = call.text(1)?;
            let tail =
                call.machine.slice(&text, (text.bytes.len().saturating_sub(end.bytes.len()) as u64).into(), REST);
            Ok(Value::Word(Base::Bool, call.machine.is_equal_text(&tail, &end)))
        }
        "at" => call.machine.element(0, text.into(), call.value(1)),
        "left" => call
            .word(1)
            .map(|most| call.machine.slice(&text, 0.into(), if most.word < length.word { most } else { REST }).into()),
        "right" => call.word(1).map(|most| {
            let start = if most.word < length.word {
                call.machine.trace.graph.binary(BinOp::Sub, 32, length, most)
            } else {
                0.into()
            };
            call.machine.slice(&text, start, REST).into()
        }),
        "mid" => strings::slice(call),
        "split" => strings::split(call),
        "trimmed" => strings::trim(call, true, true),
        "toUpper" => strings::alike(call, |it| it.to_uppercase()),
        "toLower" => strings::alike(call, |it| it.to_lowercase()),
        "replace" => {
            strings::replace(call, text.into()).and_then(|(new, _)| call.set(0, new.clone()).map(|()| new.into()))
        }
        "clear" => call.set(0, Value::string("")).and_then(|()| done()),
        _ => return Ok(None),
    };
    result.map(Some)
}

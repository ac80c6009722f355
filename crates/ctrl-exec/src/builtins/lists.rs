//! `dyn_` lists.

use std::cmp::Ordering;
use std::rc::Rc;

use vouchsafe_ctrl_front::{Base, Builtin, Operator, Type, Wrap};
use vouchsafe_solve::BinOp;

use super::{Call, Table, count, done, failed, int};
use crate::{Flow, List, Machine, Rule, Value, Word, integer};

/// The search follows this many items of a list that is looked through.
const MOST_FOLLOWED: usize = 12;

pub(super) const ALL: Table = &[
    ("dynlen", |call| {
        call.list(0)?.filter(|it| it.ty.wrap() == Some(Wrap::Dyn)).map_or_else(failed, |list| int(list.length))
    }),
    (
        "makeDynString makeDynInt makeDynUInt makeDynLong makeDynULong makeDynFloat makeDynBool makeDynChar makeDynBit32 makeDynBit64",
        make,
    ),
    ("makeDynTime makeDynATime makeDynMapping makeDynAnytype makeDynMixed", make),
    ("makeVector", |call| Ok(Value::list_of(call.machine.type_of(&call.value(0)).within(Wrap::Vector), call.rest(0)))),
    ("getDynString getDynInt getDynUInt getDynFloat getDynBool getDynTime getDynAnytype", column),
    ("dynAppend dynAppendConst", |call| insert(call, None)),
    ("dynInsertAt", |call| call.number(2).and_then(|at| insert(call, usize::try_from(at - 1).ok()))),
    ("dynClear", |call| call.edit(|items| *items = Vec::new())?.map_or_else(failed, |()| done())),
    ("dynRemove", |call| call.number(1).and_then(|at| remove(call, at.wrapping_sub(1) as usize))),
    ("dynContains", |call| {
        call.list(0)?.map_or_else(failed, |list| call.machine.position(&list, call.value(1)).and_then(int))
    }),
    ("dynCount", |call| call.list(0)?.map_or_else(failed, |list| occurrences(call, &list))),
    ("dynUnique", unique),
    ("dynSort dynSortAsc", |call| call.flag(1).and_then(|is_up| sort(call, is_up, None))),
    ("dynDynSort", |call| {
        call.flag(2)
            .and_then(|is_up| call.number(1).and_then(|at| sort(call, is_up, Some(at.wrapping_sub(1) as usize))))
    }),
    ("dynDynTurn", turn),
    ("dynIntersect", intersect),
    ("dynMin dynMax dynSum dynAvg", fold),
];

impl Call<'_, '_> {
    pub(super) fn list(&mut self, index: usize) -> Flow<Option<Rc<List>>> {
        let value = self.machine.settle(self.value(index), Type::MIXED.within(Wrap::Dyn))?;
        Ok(if let Value::List(list) = value { Some(list) } else { None })
    }

    /// The list that the first argument names. One without a type yet becomes a list of `element`.
    pub(super) fn target(&mut self, element: Type) -> Flow<Option<Rc<List>>> {
        let mut value = self.current(0)?;
        if matches!(value, Value::Nothing | Value::Open(_)) {
            let (place, ty) = (self.place(0), element.within(Wrap::Dyn));
            value = self.machine.settle(value, ty)?;
            value = if matches!(value, Value::Nothing) { Value::list_of(ty, Vec::new()) } else { value };
            *self.machine.locate(&place)?.1 = value.clone();
        }
        Ok(if let Value::List(list) = value { Some(list) } else { None })
    }

    /// Changes the items of that list. Its length stays tied to the inputs that it had.
    pub(super) fn edit<T>(&mut self, change: impl FnOnce(&mut Vec<Value>) -> T) -> Flow<Option<T>> {
        let (place, Some(old)) = (self.place(0), self.target(Type::MIXED)?.map(|list| list.length)) else {
            return Ok(None);
        };
        let Value::List(list) = self.machine.locate(&place)?.1 else { return Ok(None) };
        let copied = if Rc::strong_count(list) > 1 { list.items.len() } else { 0 };
        let (result, length) = (change(&mut Rc::make_mut(list).items), list.items.len());
        self.machine.make_room(length, 8 * copied + 32 * length.abs_diff(old.word as usize))?;
        let is_cleared = self.name == "dynClear" || self.name == "clear";
        let length = if is_cleared {
            0.into()
        } else {
            self.machine.trace.graph.binary(
                BinOp::Add,
                32,
                old,
                u64::from((length as u32).wrapping_sub(old.word as u32)).into(),
            )
        };
        self.set_length(length).map(|()| Some(result))
    }

    fn set_length(&mut self, length: Word) -> Flow<()> {
        let place = self.place(0);
        if let Value::List(list) = self.machine.locate(&place)?.1 {
            Rc::make_mut(list).length = length;
        }
        Ok(())
    }

    fn length(&mut self) -> Flow<Value> {
        self.target(Type::MIXED)?.map_or_else(failed, |list| int(list.length))
    }
}

impl Machine<'_> {
    /// From 1, or 0 if it is not there.
    pub(super) fn position(&mut self, list: &List, sought: Value) -> Flow<Word> {
        let (sought, mut tests, mut place) = (self.convert(sought, list.ty.inner())?, Vec::new(), 0);
        for (number, item) in (1..).zip(&list.items) {
            let is_it = self.is_equal(item.clone(), sought.clone())?;
            tests.extend(
                (!is_it.is_constant() && (tests.len() < MOST_FOLLOWED || is_it.word == 1)).then_some((number, is_it)),
            );
            if is_it.word == 1 {
                place = number;
                break;
            }
        }
        let (graph, length) = (&mut self.trace.graph, list.items.len() as u64);
        let is_last_decisive = tests.last().is_some_and(|it| it.1.word == 1);
        // With no item to make equal, the way to find it is one more item.
        let grows = if tests.is_empty() && place == 0 {
            graph.binary(BinOp::ULt, 32, length.into(), list.length)
        } else {
            0.into()
        };
        let last = graph.select(32, grows, (length + 1).into(), if is_last_decisive { 0 } else { place }.into());
        Ok(tests.into_iter().rev().fold(last, |later, (number, is_it)| graph.select(32, is_it, number.into(), later)))
    }

    /// A list whose length the search can tie to that of another, which it was made from.
    pub(super) fn selection(&mut self, ty: Type, items: Vec<Value>, source: &List, test: Option<Word>) -> Value {
        let (graph, length) = (&mut self.trace.graph, items.len() as u64);
        let length = match test {
            Some(test) if test.word == 1 => graph.select(32, test, length.into(), (length - 1).into()),
            Some(test) => graph.select(32, test, (length + 1).into(), length.into()),
            None => graph.binary(BinOp::Sub, 32, source.length, (source.items.len() as u64 - length).into()),
        };
        Value::List(Rc::new(List { ty, items, length }))
    }

    /// The items for which `keeps` gives 1.
    pub(super) fn filtered(
        &mut self,
        list: &List,
        mut keeps: impl FnMut(&mut Self, &Value) -> Flow<Word>,
    ) -> Flow<Value> {
        let tests = list.items.iter().map(|item| keeps(self, item)).collect::<Flow<Vec<_>>>()?;
        let items = list.items.iter().zip(&tests).filter(|it| it.1.word == 1).map(|it| it.0.clone()).collect();
        Ok(self.selection(list.ty, items, list, tests.iter().copied().find(|it| !it.is_constant() && it.word == 0)))
    }
}

fn result_of(call: &Call) -> Type {
    Builtin::named(call.name).map_or(Type::MIXED, |it| it.result)
}

fn make(call: &mut Call) -> Flow<Value> {
    let ty = result_of(call);
    let items =
        std::mem::take(&mut call.arguments.values).into_iter().map(|item| call.machine.convert(item, ty.inner()));
    Ok(Value::list_of(ty, items.collect::<Flow<_>>()?))
}

fn column(call: &mut Call) -> Flow<Value> {
    let (ty, at) = (result_of(call), call.number(1)?.wrapping_sub(1) as usize);
    let Some(rows) = call.list(0)? else { return call.machine.blank(ty) };
    let item = |row: &Value| {
        let row = call.machine.settle(row.clone(), Type::MIXED.within(Wrap::Dyn))?;
        call.machine.convert(
            if let Value::List(row) = row { row.items.get(at).cloned().unwrap_or_default() } else { Value::Nothing },
            ty.inner(),
        )
    };
    let items = rows.items.iter().map(item).collect::<Flow<_>>()?;
    Ok(call.machine.selection(ty, items, &rows, None))
}

/// At an offset, or at the end.
pub(super) fn insert(call: &mut Call, at: Option<usize>) -> Flow<Value> {
    let Some((ty, old)) = call.target(Type::MIXED)?.map(|list| (list.ty, list.length)) else { return failed() };
    let value = if ty.inner().is_open() { call.value(1) } else { call.machine.settle(call.value(1), ty.inner())? };
    let is_row = |list: &List| ty.wrap() == Some(Wrap::Vector) || (ty.inner().is_list() && !list.ty.inner().is_list());
    let is_spread = matches!(&value, Value::List(list) if !is_row(list));
    _ = !is_spread && matches!(value, Value::List(_)) && call.machine.rule(Rule::AppendRow);
    let (items, added) = match call.machine.convert(value, if is_spread { ty } else { ty.inner() })? {
        Value::List(list) if is_spread => (list.items.clone(), list.length),
        item => (vec![item], 1.into()),
    };
    call.arguments.values.truncate(1);
    let at = at.unwrap_or(usize::MAX).min(old.word as usize);
    call.machine.spend((old.word as usize - at) / 4)?;
    call.edit(|all| drop(all.splice(at..at, items)))?;
    let length = call.machine.trace.graph.binary(BinOp::Add, 32, old, added);
    call.set_length(length)?;
    if is_spread
        && matches!(call.name, "dynAppend" | "dynInsertAt")
        && let Value::List(moved) = call.current(1)?
    {
        call.set(1, Value::list_of(moved.ty, Vec::new()))?;
    }
    int(length)
}

fn remove(call: &mut Call, at: usize) -> Flow<Value> {
    let is_removed = call.edit(|items| (at < items.len()).then(|| items.remove(at)))?.flatten().is_some();
    _ = !is_removed && at < i32::MAX as usize && call.machine.rule(Rule::RemovePastEnd);
    if is_removed { done() } else { failed() }
}

pub(super) fn occurrences(call: &mut Call, list: &List) -> Flow<Value> {
    let sought = call.machine.convert(call.value(1), list.ty.inner())?;
    let found = call.machine.filtered(list, |machine, item| machine.is_equal(item.clone(), sought.clone()))?;
    if let Value::List(found) = found { int(found.length) } else { failed() }
}

pub(super) fn unique(call: &mut Call) -> Flow<Value> {
    let Some(list) = call.target(Base::String.into())? else { return failed() };
    let (mut kept, mut seen) = (Vec::<Value>::new(), rustc_hash::FxHashSet::default());
    for item in &list.items {
        let item = call.machine.settle(item.clone(), Base::String.into())?;
        let is_new = item
            .key()
            .map_or_else(|| !kept.iter().any(|other| call.machine.is_same(other, &item)), |key| seen.insert(key));
        kept.extend(is_new.then_some(item));
    }
    call.machine.spend(4 * list.items.len())?;
    call.edit(|items| *items = kept)?;
    call.length()
}

/// A total order, in which numbers come before strings.
fn order(one: &Value, other: &Value) -> Ordering {
    let number =
        |base, word: &Word| if base == Base::Float { f64::from_bits(word.word) } else { integer(base, *word) as f64 };
    let rank = |value: &Value| [matches!(value, Value::Text(..)), matches!(value, Value::Word(..))];
    match (one, other) {
        (Value::Text(_, one), Value::Text(_, other)) => one.bytes.cmp(&other.bytes),
        (Value::Word(base, one), Value::Word(other_base, other)) => {
            number(*base, one).total_cmp(&number(*other_base, other))
        }
        _ => rank(one).cmp(&rank(other)),
    }
}

/// By a `column`, if the items are rows.
pub(super) fn sort(call: &mut Call, is_up: bool, column: Option<usize>) -> Flow<Value> {
    let Some(list) = call.target(Base::String.into())? else { return failed() };
    let key = |item: &Value| {
        let part = match (item, column) {
            (Value::List(row), Some(at)) => row.items.get(at).cloned().unwrap_or_default(),
            _ => item.clone(),
        };
        Ok((call.machine.settle(part, Base::String.into())?, item.clone()))
    };
    let mut keyed = list.items.iter().map(key).collect::<Flow<Vec<_>>>()?;
    call.machine.spend(16 * keyed.len())?;
    keyed.sort_by(|one, other| if is_up { order(&one.0, &other.0) } else { order(&other.0, &one.0) });
    call.edit(|items| *items = keyed.into_iter().map(|it| it.1).collect())?;
    call.length()
}

fn turn(call: &mut Call) -> Flow<Value> {
    let Some(list) = call.target(Type::MIXED.within(Wrap::Dyn))?.filter(|it| it.ty.inner().is_list()) else {
        return failed();
    };
    let rows = Vec::from_iter(
        list.items.iter().filter_map(|row| if let Value::List(row) = row { Some(&row.items) } else { None }),
    );
    let (width, blank) =
        (rows.iter().map(|row| row.len()).max().unwrap_or(0), call.machine.blank(list.ty.inner().inner())?);
    call.machine.make_room(width * rows.len(), 32 * width * rows.len())?;
    let column = |at: usize| {
        Value::list_of(list.ty.inner(), rows.iter().map(|row| row.get(at).unwrap_or(&blank).clone()).collect())
    };
    call.edit(|items| *items = (0..width).map(column).collect())?;
    count(width)
}

fn intersect(call: &mut Call) -> Flow<Value> {
    let (Some(keys), Some(values)) = (call.list(0)?, call.list(1)?) else { return Ok(Value::list(Type::MIXED, [])) };
    call.machine.filtered(&values, |machine, item| {
        machine.position(&keys, item.clone()).and_then(|it| machine.recast(Base::Int, it, Base::Bool))
    })
}

fn fold(call: &mut Call) -> Flow<Value> {
    let Some(list) = call.list(0)? else { return failed() };
    let (machine, Some(first)) = (&mut *call.machine, list.items.first()) else {
        let has_any = call.machine.recast(Base::Int, list.length, Base::Bool)?;
        return int(call.machine.trace.graph.select(32, has_any, 0.into(), u64::from(u32::MAX).into()));
    };
    let mut total = machine.settle(first.clone(), Base::Int.into())?;
    for item in &list.items[1..] {
        let operator = match call.name {
            "dynMin" => Operator::Less,
            "dynMax" => Operator::Greater,
            _ => Operator::Add,
        };
        let result = machine.spend(4).and_then(|()| machine.operate(operator, item.clone(), total.clone()))?;
        total = if operator == Operator::Add {
            result
        } else if result.is_blank() {
            total
        } else {
            item.clone()
        };
    }
    if call.name == "dynAvg" {
        machine.operate(Operator::Divide, total, (list.items.len() as f64).into())
    } else {
        Ok(total)
    }
}

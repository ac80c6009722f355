//! Mappings.

use std::rc::Rc;

use vouchsafe_ctrl_front::{Base, Member};
use vouchsafe_solve::BinOp;

use super::{Call, Table, done, failed, int};
use crate::expressions::BAD_INDEX;
use crate::places::{Place, Step};
use crate::{Flow, Key, List, Machine, Map, Rule, Value, Word};

pub(super) const ALL: Table = &[
    ("makeMapping", |call| call.machine.mapping(call.rest(0).chunks_exact(2).map(|it| (it[0].clone(), it[1].clone())))),
    ("mappinglen", |call| call.map()?.map_or_else(failed, |map| int(map.length))),
    ("mappingHasKey", |call| {
        call.map()?.map_or(Ok(false.into()), |map| {
            call.machine.find(&map, call.value(1)).map(|it| Value::Word(Base::Bool, it.1))
        })
    }),
    ("mappingGetKey mappingGetValue", |call| {
        call.number(1).and_then(|at| nth(call, at.wrapping_sub(1), call.name == "mappingGetKey"))
    }),
    ("mappingKeys", keys),
    ("mappingRemove", remove),
    ("mappingClear", |call| call.set(0, Value::Map(Rc::default())).and_then(|()| done())),
    ("enumValues enumKeys", enumeration),
];

impl Call<'_, '_> {
    pub(super) fn map(&mut self) -> Flow<Option<Rc<Map>>> {
        Ok(if let Value::Map(map) = self.machine.settle(self.value(0), Base::Mapping.into())? {
            Some(map)
        } else {
            None
        })
    }
}

impl Machine<'_> {
    fn keyed(&mut self, key: Value) -> Flow<(Key, Value)> {
        let key = self.settle(key, Base::String.into())?;
        Ok((key.key().unwrap_or_else(|| Key::Text(self.shown(&key).as_bytes().into())), key))
    }

    pub(crate) fn mapping(&mut self, pairs: impl IntoIterator<Item = (Value, Value)>) -> Flow<Value> {
        let entry =
            |(key, value)| self.spend(8).and_then(|()| self.keyed(key)).map(|(key, spelled)| (key, (spelled, value)));
        let entries: indexmap::IndexMap<_, _, _> = pairs.into_iter().map(entry).collect::<Flow<_>>()?;
        Ok(Value::Map(Rc::new(Map { length: (entries.len() as u64).into(), entries, key_kind: None })))
    }

    /// The key, and whether the mapping has it.
    pub(super) fn find(&mut self, map: &Map, key: Value) -> Flow<(Key, Word)> {
        let (key, spelled) = self.keyed(key)?;
        let is_there = Word::from(u64::from(map.entries.contains_key(&key)));
        if self.drawing.is_none() || map.entries.len() > 40 {
            return Ok((key, is_there));
        }
        let ty = self.type_of(&spelled);
        self.wish_keys(map, ty)?;
        let mut items = Vec::from_iter(map.entries.values().map(|it| it.0.clone()));
        items.retain(|it| self.type_of(it) == ty);
        let length =
            self.trace.graph.binary(BinOp::Sub, 32, map.length, ((map.entries.len() - items.len()) as u64).into());
        let place = self.position(&List { ty: ty.within(vouchsafe_ctrl_front::Wrap::Dyn), items, length }, spelled)?;
        let found = self.recast(Base::Int, place, Base::Bool)?;
        Ok((key, if found.word == is_there.word { found } else { is_there }))
    }

    pub(crate) fn entry(&mut self, map: &Map, key: Value) -> Flow<Value> {
        let (found, is_there) = self.find(map, key.clone())?;
        match map.entries.get(&found) {
            Some(entry) => Ok(entry.1.clone()),
            None if self.rule(Rule::MissingKey) => Ok(Value::Nothing),
            None => {
                self.wish_key(map, &key);
                let message = format!("a mapping has no key {}", self.shown(&key));
                self.fault(BAD_INDEX, "missing_key", message, &[is_there])
            }
        }
    }

    pub(crate) fn entry_place(&mut self, owner: Place, key: Value) -> Flow<Place> {
        let (key, spelled) = self.keyed(key)?;
        let is_new = matches!(self.read(&owner)?, Value::Map(map) if !map.entries.contains_key(&key));
        self.change_map(&owner, is_new.into(), |map| {
            _ = map.entries.entry(key.clone()).or_insert((spelled, Value::Nothing))
        })?;
        Ok(owner.then(Step::Entry(key)))
    }

    fn change_map(&mut self, place: &Place, growth: i32, change: impl FnOnce(&mut Map)) -> Flow<()> {
        let Value::Map(old) = self.read(place)? else { return Ok(()) };
        let (size, is_shared) = (old.entries.len(), Rc::strong_count(&old) > 2 || growth < 0);
        let length = self.trace.graph.binary(BinOp::Add, 32, old.length, u64::from(growth as u32).into());
        drop(old);
        self.make_room(size, 96 + if is_shared { 16 * size } else { 0 })?;
        if let Value::Map(map) = self.locate(place)?.1 {
            change(Rc::make_mut(map));
            Rc::make_mut(map).length = length;
        }
        Ok(())
    }
}

fn ordered(call: &mut Call) -> Flow<Option<Rc<Map>>> {
    let map = call.map()?;
    if map.as_ref().is_some_and(|it| it.entries.len() > 1) {
        call.machine.shun(Rule::MappingOrder)?;
    }
    Ok(map)
}

pub(super) fn nth(call: &mut Call, at: i32, is_key: bool) -> Flow<Value> {
    let entry = ordered(call)?.and_then(|map| map.entries.get_index(at as usize).map(|it| it.1.clone()));
    entry.map_or_else(failed, |(key, value)| Ok(if is_key { key } else { value }))
}

pub(super) fn keys(call: &mut Call) -> Flow<Value> {
    let map = ordered(call)?.unwrap_or_default();
    call.machine.spend(map.entries.len())?;
    let ty = vouchsafe_ctrl_front::Type::from(Base::Any).within(vouchsafe_ctrl_front::Wrap::Dyn);
    Ok(Value::List(Rc::new(List {
        ty,
        items: map.entries.values().map(|it| it.0.clone()).collect(),
        length: map.length,
    })))
}

pub(super) fn remove(call: &mut Call) -> Flow<Value> {
    let (place, (key, _)) = (call.place(0), call.machine.keyed(call.value(1))?);
    if matches!(call.current(0)?, Value::Map(map) if map.entries.contains_key(&key)) {
        call.machine.change_map(&place, -1, |map| _ = map.entries.shift_remove(&key))?;
    }
    done()
}

fn enumeration(call: &mut Call) -> Flow<Value> {
    let (program, name) = (call.machine.program, call.text(0)?);
    let members = program
        .symbols
        .get(&name.lossy())
        .and_then(|it| program.class(it))
        .into_iter()
        .flat_map(|it| program.classes[it].members.values());
    let mut items =
        Vec::from_iter(members.filter_map(|it| if let Member::Static(item) = it { Some(*item) } else { None }));
    items.sort_unstable();
    let names = items.iter().map(|&it| Value::string(program.name(program.variables[it].name)));
    if call.name == "enumKeys" {
        return Ok(Value::list(Base::String, names));
    }
    let values = items
        .iter()
        .map(|&it| call.machine.global_value(it).and_then(|it| call.machine.convert(it, Base::Int.into())))
        .collect::<Flow<Vec<_>>>()?;
    call.machine.mapping(names.zip(values))
}

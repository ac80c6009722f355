//! Variables and their parts: finding, reading and writing them.

use std::rc::Rc;

use vouchsafe_ctrl_front::{Base, Expr, ExprKind, Member, Node, NodeId, Operator, Type, VariableId, Wrap};
use vouchsafe_solve::{BinOp, StringOp, signed};

use crate::expressions::{BAD_INDEX, NO_VARIABLE, NOT_ASSIGNABLE};
use crate::machine::Frame;
use crate::{Aspect, Flow, Key, List, Machine, Rule, Value, Word};

#[derive(Clone)]
pub(crate) enum Slot {
    Own(Type, Value),
    Reference(Place),
}

#[derive(Clone, Copy)]
pub(crate) enum Root {
    Stack(usize),
    Cell(u32),
}

#[derive(Clone)]
pub(crate) enum Step {
    /// Of a list, or of an object's fields.
    Item(usize),
    Entry(Key),
}

#[derive(Clone)]
pub(crate) struct Place {
    root: Root,
    path: Vec<Step>,
}

impl From<Root> for Place {
    fn from(root: Root) -> Self {
        Self { root, path: Vec::new() }
    }
}

impl Place {
    pub fn then(mut self, step: Step) -> Self {
        self.path.push(step);
        self
    }
}

impl<'p> Machine<'p> {
    /// A place that lasts until the current call ends.
    pub(crate) fn temporary(&mut self, ty: Type, value: Value) -> Place {
        self.stack.push(Slot::Own(ty, value));
        Root::Stack(self.stack.len() - 1).into()
    }

    pub(crate) fn allocate(&mut self, ty: Type, value: Value) -> Value {
        self.trace.work += 20;
        self.cells.push((ty, value));
        Value::Pointer(ty.within(Wrap::Pointer), Some(self.cells.len() as u32 - 1), 1.into())
    }

    pub fn pointee(&self, cell: u32) -> &Value {
        &self.cells[cell as usize].1
    }

    /// A variable gets its value when it is first used.
    fn global(&mut self, id: VariableId) -> Flow<Place> {
        if let Some(&cell) = self.globals.get(&id) {
            return Ok(Root::Cell(cell).into());
        }
        self.check_depth()?;
        let (variable, cell) = (&self.program.variables[id], self.cells.len());
        self.cells.push((variable.ty, Value::Nothing));
        self.globals.insert(id, cell as u32);
        let frame =
            Frame { function: None, file: variable.file, class: variable.class, this: None, rest: None, ..self.frame };
        let value = self.quietly(|this| {
            this.within(frame, |this| match variable.previous.filter(|_| variable.initial.is_none()) {
                Some(previous) => this
                    .global_value(previous)
                    .and_then(|it| this.operate(Operator::Add, it, 1.into()))
                    .and_then(|it| this.convert(it, variable.ty)),
                None => this.initial(variable.ty, variable.initial.as_ref()),
            })
        })?;
        self.cells[cell].1 = if variable.is_const { value } else { self.variable_input(id, value)? };
        Ok(Root::Cell(cell as u32).into())
    }

    /// Does what loading does: it gives their values to the variables that call a function for that.
    pub fn initialise(&mut self) -> Flow<()> {
        let program = self.program;
        let calls = |initial: &Expr| {
            Node::Expr(initial).expressions().any(|it| matches!(it.kind, ExprKind::Call(..) | ExprKind::New(..)))
        };
        let loaded = program.variables.iter().filter(|(_, it)| !it.is_field && program.files[it.file].is_used);
        loaded
            .filter(|(_, it)| it.initial.as_ref().is_some_and(calls))
            .try_for_each(|(id, _)| self.global(id).map(drop))
    }

    pub fn global_value(&mut self, id: VariableId) -> Flow<Value> {
        self.global(id).and_then(|place| self.read(&place))
    }

    /// That of `this`, a field or a variable outside functions.
    pub(crate) fn named_place(&mut self, expr: &Expr) -> Flow<Option<Place>> {
        let (program, this) = (self.program, self.frame.this.as_deref());
        let member = match expr.kind {
            ExprKind::Name(name) => program
                .member(self.frame.class, name)
                .or_else(|| program.variable(name, self.frame.file).map(Member::Static)),
            ExprKind::Scoped(class, name) => program.member(program.class(class), name),
            _ => return Ok(this.cloned()),
        };
        Ok(match (member, &expr.kind) {
            (Some(Member::Field(index)), _) => this.map(|this| this.clone().then(Step::Item(index))),
            (Some(Member::Static(variable)), _) => Some(self.global(variable)?),
            (None, ExprKind::Name(name)) => {
                self.world.added_globals.get(program.name(*name)).map(|&cell| Root::Cell(cell).into())
            }
            _ => None,
        })
    }

    /// Where an expression's value is, for writing. Lists and mappings grow to have it.
    pub(crate) fn place(&mut self, expr: &'p Expr) -> Flow<Place> {
        self.trace.work += 3;
        match &expr.kind {
            ExprKind::Local(slot) => {
                let index = self.frame.base + *slot as usize;
                return Ok(if let Slot::Reference(place) = &self.stack[index] {
                    place.clone()
                } else {
                    Root::Stack(index).into()
                });
            }
            ExprKind::This | ExprKind::Name(_) | ExprKind::Scoped(..)
                if let Some(place) = self.named_place(expr)? =>
            {
                return Ok(place);
            }
            ExprKind::Index(owner, index) => {
                let (owner, index) = (self.place(owner)?, self.eval(index)?);
                return self.element_place(owner, index);
            }
            ExprKind::Member(owner, name) => {
                let owner = self.place(owner).and_then(|it| self.behind(it))?;
                let class = if let Value::Object(class, _) = self.read(&owner)? { Some(class) } else { None };
                return match self.program.member(class, *name) {
                    Some(Member::Field(index)) => Ok(owner.then(Step::Item(index))),
                    Some(Member::Static(variable)) => self.global(variable),
                    _ => self.undefined(&format!(".{}", self.program.name(*name))),
                };
            }
            ExprKind::Call(callee, arguments, _) if let Some(place) = self.item_place(callee, arguments)? => {
                return Ok(place);
            }
            _ => {}
        }
        let value = self.eval(expr)?;
        Ok(self.temporary(Type::MIXED, value))
    }

    /// What a place points to, if it holds a pointer.
    pub(crate) fn behind(&mut self, place: Place) -> Flow<Place> {
        match self.read(&place)? {
            Value::Pointer(_, cell, is_set) => Ok(Root::Cell(self.require_cell(cell, is_set)?).into()),
            _ => Ok(place),
        }
    }

    pub(crate) fn dereferenced(&mut self, value: Value) -> Flow<Value> {
        let Value::Pointer(_, cell, is_set) = value else { return Ok(value) };
        self.require_cell(cell, is_set).map(|cell| self.pointee(cell).clone())
    }

    fn require_cell(&mut self, cell: Option<u32>, is_set: Word) -> Flow<u32> {
        let Some(cell) = cell else {
            self.wish_for(is_set, 1);
            return self.fault(NO_VARIABLE, "null_dereference", "a shared_ptr is null".to_owned(), &[is_set]);
        };
        Ok(cell)
    }

    /// An untyped value as the container that this index suits.
    fn container(&mut self, owner: Value, index: &Value) -> Flow<Value> {
        let ty = if matches!(index, Value::Text(..)) { Base::Mapping.into() } else { Type::MIXED.within(Wrap::Dyn) };
        self.settle(owner, ty).and_then(|it| self.dereferenced(it))
    }

    fn element_place(&mut self, owner: Place, index: Value) -> Flow<Place> {
        let owner = self.behind(owner)?;
        let mut container = self.read(&owner)?;
        if matches!(container, Value::Open(_) | Value::Nothing) {
            container = self.container(container, &index)?;
            container = if matches!(container, Value::Nothing) { Value::list(Base::Any, []) } else { container };
            *self.locate(&owner)?.1 = container.clone();
        }
        let list = match container {
            Value::List(list) => list,
            Value::Map(_) => {
                drop(container);
                return self.entry_place(owner, index);
            }
            other => return self.element(0, other, index).map(|value| self.temporary(Type::MIXED, value)),
        };
        let (index, first) = (self.word(index, Base::Int)?, i64::from(list.ty.wrap() == Some(Wrap::Dyn)));
        let Some(at) =
            usize::try_from(signed(index.word, 32) - first).ok().filter(|&at| first == 1 || at < list.items.len())
        else {
            return self.bad_index(&list, index, first);
        };
        let (length, element) = (list.items.len(), list.ty.inner());
        drop(list);
        if at >= length {
            self.make_room(at, 32 * (at - length))?;
            _ = at > length && self.rule(Rule::Gaps);
            let blank = self.blank(element)?;
            if let Value::List(list) = self.locate(&owner)?.1 {
                let list = Rc::make_mut(list);
                list.items.resize(at + 1, blank);
                list.length = index;
            }
        }
        Ok(owner.then(Step::Item(at)))
    }

    pub(crate) fn bad_index<T>(&mut self, list: &List, index: Word, first: i64) -> Flow<T> {
        let (number, graph) = (signed(index.word, 32), &mut self.trace.graph);
        let is_above = graph.binary(BinOp::SLe, 32, (first as u64).into(), index);
        let is_below = graph.binary(if first == 1 { BinOp::SLe } else { BinOp::SLt }, 32, index, list.length);
        if number < first || (!self.wish_for(list.length, (number + 1 - first) as u64) && !list.items.is_empty()) {
            self.wish_for(index, first as u64);
        }
        let message =
            format!("index {number} is outside a {} of length {}", self.program.type_name(list.ty), list.items.len());
        self.fault(BAD_INDEX, "bad_index", message, &[is_above, is_below])
    }

    /// The offset of a list's item, whose numbers start at `first`.
    pub(crate) fn offset(&mut self, list: &List, index: Word, first: i64) -> Flow<usize> {
        usize::try_from(signed(index.word, 32) - first)
            .ok()
            .filter(|&at| at < list.items.len())
            .map_or_else(|| self.bad_index(list, index, first), Ok)
    }

    pub(crate) fn element(&mut self, node: NodeId, owner: Value, index: Value) -> Flow<Value> {
        match self.container(owner, &index)? {
            Value::List(list) => {
                let index = self.word(index, Base::Int)?;
                // Where the fault would be caught, both ways make tests.
                if self.catchers > 0 && self.drawing.is_some() {
                    let fits = self.trace.graph.binary(BinOp::SLe, 32, index, list.length);
                    self.fork(node, Aspect::Aside(0), fits);
                }
                self.offset(&list, index, (list.ty.wrap() == Some(Wrap::Dyn)).into()).map(|at| list.items[at].clone())
            }
            Value::Map(map) => self.entry(&map, index),
            Value::Text(Base::LangString, text) => Ok(text.into()),
            Value::Text(_, text) => {
                let index = self.word(index, Base::Int)?;
                let byte = text.bytes.get(index.word as usize).copied();
                if byte.is_none() && self.rule(Rule::TextIndex) {
                    return self.fault(
                        BAD_INDEX,
                        "bad_index",
                        format!("index {} is outside a string", index.word as i32),
                        &[],
                    );
                }
                Ok(Value::Word(
                    Base::Char,
                    self.measure(StringOp::CharAt, 8, byte.unwrap_or(0).into(), &[&text], &[index]),
                ))
            }
            bits @ Value::Word(Base::Bit32 | Base::Bit64, _) => {
                self.bit(bits, index).and_then(|it| self.convert(it, Base::Bool.into()))
            }
            other => self.fault(
                BAD_INDEX,
                "bad_index",
                format!("a value of type {} has no elements", self.program.type_name(self.type_of(&other))),
                &[],
            ),
        }
    }

    pub(crate) fn read(&mut self, place: &Place) -> Flow<Value> {
        let root = match place.root {
            Root::Stack(index) => {
                self.stack.get(index).and_then(|slot| if let Slot::Own(_, value) = slot { Some(value) } else { None })
            }
            Root::Cell(cell) => Some(self.pointee(cell)),
        };
        let found = root.and_then(|root| {
            place.path.iter().try_fold(root, |value, step| match (value, step) {
                (Value::List(list), Step::Item(at)) => list.items.get(*at),
                (Value::Object(_, fields), Step::Item(at)) => fields.get(*at),
                (Value::Map(map), Step::Entry(key)) => map.entries.get(key).map(|entry| &entry.1),
                _ => None,
            })
        });
        found.cloned().map_or_else(
            || self.fault(BAD_INDEX, "bad_index", "a reference is to an element that is gone".to_owned(), &[]),
            Ok,
        )
    }

    /// Its declared type, and its value to change.
    pub(crate) fn locate(&mut self, place: &Place) -> Flow<(Type, &mut Value)> {
        self.read(place)?;
        let (program, work) = (self.program, &mut self.trace.work);
        let root = match place.root {
            Root::Stack(index) => {
                if let Slot::Own(ty, value) = &mut self.stack[index] {
                    Some((*ty, value))
                } else {
                    None
                }
            }
            Root::Cell(cell) => Some(&mut self.cells[cell as usize]).map(|(ty, value)| (*ty, value)),
        };
        let found = root.and_then(|root| {
            place.path.iter().try_fold(root, |(_, value), step| match (value, step) {
                (Value::List(list), Step::Item(at)) => {
                    *work += if Rc::strong_count(list) > 1 { list.items.len() as u64 } else { 0 };
                    Some((list.ty.inner(), &mut Rc::make_mut(list).items[*at]))
                }
                (Value::Object(class, fields), Step::Item(at)) => {
                    Some((program.variables[program.classes[*class].fields[*at]].ty, &mut Rc::make_mut(fields)[*at]))
                }
                (Value::Map(map), Step::Entry(key)) => {
                    Some((Base::Any.into(), &mut Rc::make_mut(map).entries.get_mut(key)?.1))
                }
                _ => None,
            })
        });
        Ok(found.expect("it has just been read"))
    }

    pub(crate) fn assign(&mut self, target: &'p Expr, value: Value) -> Flow<Value> {
        let is_const = match &target.kind {
            ExprKind::Local(slot) => self.scope().locals[*slot as usize].is_const,
            ExprKind::Dollar(_) => true,
            ExprKind::Name(_) | ExprKind::Scoped(..) => self
                .scope()
                .variable(target)
                .map(|it| &self.program.variables[it])
                .is_some_and(|it| it.is_const && !it.is_field),
            ExprKind::Index(owner, index) if self.scope().type_of(owner).plain().is_some_and(|it| it <= Base::Blob) => {
                return self.assign_part(owner, index, value);
            }
            _ => false,
        };
        if is_const {
            return self.fault(NOT_ASSIGNABLE, "not_assignable", "a constant is assigned to".to_owned(), &[]);
        }
        self.place(target).and_then(|place| self.store(&place, value))
    }

    /// Sets a bit of a pattern, a character of a string, or a language of a `langString`.
    fn assign_part(&mut self, owner: &'p Expr, index: &'p Expr, value: Value) -> Flow<Value> {
        let (place, index) = (self.place(owner)?, self.eval(index)?);
        let whole = match self.read(&place)? {
            Value::Text(Base::LangString, _) => value.clone(),
            Value::Text(_, text) => {
                self.rule(Rule::TextIndex);
                let (mut bytes, at, byte) =
                    (text.bytes.to_vec(), self.word(index, Base::Int)?, self.word(value.clone(), Base::Char)?);
                bytes.get_mut(at.word as usize).into_iter().for_each(|old| *old = byte.word as u8);
                Value::string(bytes)
            }
            bits => self.with_bit(bits, index, value.clone())?,
        };
        self.store(&place, whole).map(|_| value)
    }

    /// Gives the value as it was stored.
    pub(crate) fn store(&mut self, place: &Place, value: Value) -> Flow<Value> {
        let (mut ty, old) = self.locate(place).map(|(ty, old)| (ty, old.clone()))?;
        match (&old, &value) {
            (Value::Pointer(_, Some(_), _), Value::Pointer(_, None, _)) => {}
            (Value::Pointer(_, Some(cell), _), _)
                if !(ty.is_open() || (matches!(value, Value::Pointer(..)) && self.rule(Rule::PointerAssignment))) =>
            {
                let value = self.dereferenced(value)?;
                return self.store(&Root::Cell(*cell).into(), value);
            }
            (Value::Nothing, _) => {}
            _ if ty.is(Base::Any) => {
                let value = self.settle(value.clone(), self.type_of(&old))?;
                let kept = self.settle(old, self.type_of(&value)).map(|old| self.type_of(&old))?;
                let is_element = !place.path.is_empty() && kept != self.type_of(&value);
                ty = if is_element && !self.rule(Rule::OpenElements) { ty } else { kept };
            }
            _ => {}
        }
        let value = self.convert(value, ty)?;
        *self.locate(place)?.1 = value.clone();
        Ok(value)
    }
}

//! Makes values of any type from inputs.

use std::rc::Rc;
use std::sync::LazyLock;

use vouchsafe_ctrl_front::{Base, FunctionId, Member, NodeId, Type, VariableId, Wrap};
use vouchsafe_solve::{StringOp, Var, Variables, mask};

use super::{Drawing, Range, Step};
use crate::calls::Passed;
use crate::{Aspect, Error, Flow, List, Machine, Map, Stop, Text, Value, Word};

const LONGEST_LIST: u64 = 120;
/// Times up to the year 2039.
const TIMES: u64 = (1 << 41) - 1;

/// The types that an untyped input may have, as `getType` gives them.
pub(super) static KINDS: LazyLock<Vec<u64>> = LazyLock::new(|| {
    (1..80)
        .map(|code| code << 16)
        .filter(|&code| Type::with_code(code as u32).is_some_and(|it| !it.is(Base::Mixed) && !it.is(Base::Arguments)))
        .collect()
});

impl<'p> Machine<'p> {
    pub(super) fn drawing(&mut self) -> &mut Drawing {
        self.drawing.get_or_insert_default()
    }

    /// Calls a function with inputs for its arguments and its object, and notes them in the set-up.
    pub fn run_with_inputs(&mut self, id: FunctionId) -> Flow<()> {
        let (program, function) = (self.program, &self.program.functions[id]);
        self.drawing().entry = Some(id);
        let mut places = Vec::new();
        for (index, local) in function.locals[..function.parameters.len()].iter().enumerate() {
            let var = self.drawing().place(None, Step::Parameter(index), || Some(program.name(local.name).to_owned()));
            let value = self.input(var, local.ty, None)?;
            self.drawing().setup.arguments.push(value.clone());
            places.push(self.temporary(local.ty, value));
        }
        let passed = places.iter().zip(&function.parameters).map(|(place, it)| {
            if it.is_reference { Ok(Passed::Place(place.clone())) } else { self.read(place).map(Passed::Value) }
        });
        let (passed, mut this) = (passed.collect::<Flow<_>>()?, None);
        if let Some(class) = function.class.filter(|_| !function.is_static) {
            let (ty, var) = (
                Type::from(Base::Named(program.classes[class].name)),
                self.drawing().place(None, Step::This, || Some("this".to_owned())),
            );
            let object =
                if program.is_constructor(id) { self.unconstructed(class)? } else { self.input(var, ty, None)? };
            self.drawing().setup.this = Some(object.clone());
            places.push(self.temporary(ty, object));
            this = places.last().cloned().map(Rc::new);
        }
        let outcome = self.invoke(id, this, passed, 0);
        self.drawing().setup.after = places.iter().map(|place| self.read(place)).collect::<Flow<_>>()?;
        outcome.map(|result| self.drawing().setup.result = result)
    }

    /// What a variable outside functions holds when the test starts.
    pub(crate) fn variable_input(&mut self, id: VariableId, initial: Value) -> Flow<Value> {
        let (program, variable) = (self.program, &self.program.variables[id]);
        let Some(drawing) = self.drawing.as_mut().filter(|it| !it.is_quiet) else { return Ok(initial) };
        let var = drawing.place(None, Step::Variable(id), || {
            Some(program.name(variable.name).trim_start_matches("dollar_").trim_start_matches("the_").to_owned())
        });
        let (initial, value) = match initial {
            _ if self.image.made_up.contains(&id) && !matches!(initial, Value::Object(..) | Value::Pointer(..)) => {
                (Value::Nothing, self.input(var, variable.ty, None)?)
            }
            _ => (initial.clone(), self.input_over(var, variable.ty, initial, u32::MAX - id.as_u32())?),
        };
        self.drawing().setup.variables.push((id, initial, value.clone()));
        Ok(value)
    }

    /// An input that stays `current` unless a test gives it. `node` names the fork of that choice.
    pub(super) fn input_over(&mut self, var: Var, ty: Type, current: Value, node: NodeId) -> Flow<Value> {
        let is_scalar = matches!(current, Value::Word(..) | Value::Text(..)) && !ty.is_open();
        if is_scalar
            || (current.is_blank() && (!ty.is_open() || matches!(current, Value::Nothing)))
            || matches!(current, Value::Object(..))
        {
            return self.input(var, ty, Some(current));
        }
        let given = self.drawing().part(var, Step::Given);
        let is_given = self.flag(given);
        if self.fork(node, Aspect::Aside(2 + (var.as_u32() % 16) as u8), is_given) {
            self.input(var, ty, None)
        } else {
            Ok(current)
        }
    }

    /// While it is not set it is `usual`; or with none, a string is a sample and all else is blank.
    pub(super) fn input(&mut self, var: Var, ty: Type, usual: Option<Value>) -> Flow<Value> {
        self.check_depth().and_then(|()| self.spend(4))?;
        let program = self.program;
        Ok(match (ty.wrap(), ty.base) {
            (Some(Wrap::Pointer), _) => {
                let (set, target) =
                    (self.drawing().part(var, Step::Length), self.drawing().part(var, Step::As(ty.inner())));
                let is_set = self.flag(set);
                let Some(value) = (is_set.word == 1)
                    .then(|| {
                        self.input(target, if ty.base == Base::Void { Base::Int.into() } else { ty.inner() }, None)
                    })
                    .transpose()?
                else {
                    return Ok(Value::Pointer(ty, None, is_set));
                };
                self.allocate(ty.inner(), value.clone());
                let cell = self.cells.len() as u32 - 1;
                self.drawing().setup.pointees.insert(cell, value);
                Value::Pointer(ty, Some(cell), is_set)
            }
            (Some(_), _) => {
                let length = self.length_input(var);
                let items = (1..=length.word as usize)
                    .map(|index| self.part_input(var, Step::Item(index), ty.inner()))
                    .collect::<Flow<_>>()?;
                Value::List(Rc::new(List { ty, items, length }))
            }
            (_, Base::Named(_)) if let Some(class) = program.class_of(ty) => {
                let Value::Object(_, fields) =
                    usual.map_or_else(|| self.quietly(|this| this.unconstructed(class)), Ok)?
                else {
                    return self.blank(ty);
                };
                let field = |(&id, initial): (&VariableId, &Value)| {
                    let variable = &program.variables[id];
                    let var = self.drawing().place(Some(var), Step::Field(id), || {
                        Some(program.name(variable.name).trim_matches('_').to_owned())
                    });
                    if variable.is_const {
                        Ok(initial.clone())
                    } else {
                        self.input_over(var, variable.ty, initial.clone(), u32::MAX - id.as_u32())
                    }
                };
                Value::Object(
                    class,
                    Rc::new(program.classes[class].fields.iter().zip(&*fields).map(field).collect::<Flow<_>>()?),
                )
            }
            (_, base) if let Some(bits) = base.bits() => {
                let range = if matches!(self.drawing().inputs.places[var].range, Range::Count(0)) {
                    self.range_of(base)?
                } else {
                    Range::Float
                };
                let first = if let Range::Named(words) = &self.drawing().inputs.places[var].range {
                    words[0]
                } else if let Range::Named(words) = &range {
                    words[0]
                } else {
                    0
                };
                let word = self.draw(
                    var,
                    || range,
                    bits,
                    if let Some(Value::Word(_, word)) = usual { word } else { first.into() },
                );
                if base == Base::Float && !f64::from_bits(word.word).is_finite() {
                    return Err(Stop::Implausible.into());
                }
                Value::Word(base, word)
            }
            (_, Base::String | Base::LangString) => Value::Text(
                ty.base,
                self.string_input(
                    var,
                    usual.and_then(|it| if let Value::Text(_, text) = it { Some(text) } else { None }),
                ),
            ),
            (_, Base::Mapping) => self.mapping_input(var)?,
            (_, Base::Error) => {
                let code = self.draw(var, || Range::Count(u32::MAX.into()), 32, u64::from(usual.is_none()).into());
                let severity = u64::from(code.word != 0).into();
                Value::Error(Rc::new(Error { priority: severity, kind: severity, code, ..Error::default() }))
            }
            (_, Base::Any | Base::Mixed) => Value::Open(var),
            _ => self.blank(ty)?,
        })
    }

    fn part_input(&mut self, parent: Var, step: Step, ty: Type) -> Flow<Value> {
        let var = self.drawing().part(parent, step);
        self.input(var, ty, None)
    }

    fn length_input(&mut self, list: Var) -> Word {
        let var = self.drawing().part(list, Step::Length);
        self.draw(var, || Range::Count(LONGEST_LIST), 32, 0.into())
    }

    fn range_of(&mut self, base: Base) -> Flow<Range> {
        let class = if let Base::Named(name) = base { self.program.class(name) } else { None };
        let members = class.into_iter().flat_map(|class| self.program.classes[class].members.values());
        let mut items =
            Vec::from_iter(members.filter_map(|it| if let Member::Static(item) = it { Some(*item) } else { None }));
        items.sort_unstable();
        let work = self.trace.work;
        let words = items
            .into_iter()
            .map(|item| self.global_value(item).and_then(|it| self.word(it, Base::Int)).map(|it| it.word))
            .collect::<Flow<Vec<_>>>()?;
        self.trace.work = work;
        Ok(match base {
            _ if !words.is_empty() => Range::Named(words),
            Base::Float => Range::Float,
            Base::Time | Base::AlertTime => Range::Bits { allowed: TIMES, is_signed: false },
            _ => Range::Bits { allowed: mask(base.bits().unwrap_or(32)), is_signed: base.is_signed() },
        })
    }

    fn string_input(&mut self, var: Var, usual: Option<Text>) -> Text {
        let usual = usual.unwrap_or_else(|| self.drawing().inputs.sample(var).into());
        let plain = self.drawing().inputs.word_for_string(&usual.bytes).unwrap_or(0);
        let word = self.draw(var, || Range::String, 64, plain.into());
        let is_usual = word.word == plain;
        let bytes = if is_usual {
            usual.bytes.clone()
        } else {
            self.drawing().inputs.strings.text(word.word).as_bytes().into()
        };
        let graph = &mut self.trace.graph;
        let (string, unset) = (graph.string(&bytes), if is_usual { graph.value(usual.term) } else { Word::default() });
        self.trace.work += 12;
        Text { bytes, term: graph.of_strings(StringOp::Input, 64, string.word, &[word, unset]).term }
    }

    fn mapping_input(&mut self, var: Var) -> Flow<Value> {
        let (length, kind) = (self.length_input(var), self.drawing().part(var, Step::Kind));
        let key_type =
            if length.word > 0 { self.kind(kind, false) } else { None }.map_or(Base::String.into(), |it| it.0);
        let mut map = Map { length, key_kind: Some(kind), ..Map::default() };
        for index in 1..=length.word as usize {
            let (key, value) = (
                self.drawing().place(Some(var), Step::Key(index), || Some("key".to_owned())),
                self.drawing().part(var, Step::Item(index)),
            );
            let (key, usual) =
                (self.drawing().part(key, Step::As(key_type)), self.convert((index as i32).into(), key_type)?);
            let key = self.input(key, key_type, Some(usual).filter(|it| matches!(it, Value::Word(..))))?;
            let is_new = key.key().is_some_and(|plain| map.entries.insert(plain, (key, Value::Open(value))).is_none());
            if !is_new {
                return Err(Stop::Implausible.into());
            }
        }
        Ok(Value::Map(Rc::new(map)))
    }

    /// The type that an input says, if it is set or `is_asked`.
    fn kind(&mut self, var: Var, is_asked: bool) -> Option<(Type, Word)> {
        let (image, drawing) = (self.image, self.drawing());
        let is_set = drawing
            .saved
            .as_ref()
            .map_or(drawing.input.get(var).is_some(), |saved| drawing.inputs.restored(var, saved, image).is_some());
        let word = (is_set || is_asked)
            .then(|| self.draw(var, || Range::Kind, 32, u64::from(Type::from(Base::String).code()).into()))?;
        Some((Type::with_code(word.word as u32)?, word))
    }

    /// Starts the run again with another type for an input, unless it has been given one.
    fn wish_kind(&mut self, var: Var, ty: Type) -> Flow<()> {
        let (code, drawing) = (u64::from(ty.code()), self.drawing());
        if drawing.input.get(var).is_some()
            || drawing.saved.is_some()
            || drawing.is_wishless
            || Type::with_code(code as u32) != Some(ty)
        {
            return Ok(());
        }
        (drawing.inputs.places[var].range, drawing.wishes) = (Range::Kind, vec![(var, code)]);
        Err(Stop::Implausible.into())
    }

    pub(crate) fn wish_keys(&mut self, map: &Map, ty: Type) -> Flow<()> {
        let has_others = map.entries.values().next().is_some_and(|it| self.type_of(&it.0) != ty);
        map.key_kind.filter(|_| has_others).map_or(Ok(()), |kind| self.wish_kind(kind, ty))
    }

    /// Wishes that a mapping, if it is an input, had one more entry with this key.
    pub(crate) fn wish_key(&mut self, map: &Map, key: &Value) {
        let (ty, Some(kind), true) = (self.type_of(key), map.key_kind, self.catchers == 0) else { return };
        let drawing = self.drawing();
        let Some(owner) = drawing.inputs.places[kind].parent.filter(|_| !drawing.is_wishless) else { return };
        let length = drawing.part(owner, Step::Length);
        let index = drawing.drawn.get(&length).map_or(0, |it| it.word) + 1;
        let place = drawing.place(Some(owner), Step::Key(index as usize), || Some("key".to_owned()));
        let word = match key {
            Value::Text(_, text) => drawing.inputs.word_for_string(&text.bytes),
            Value::Word(_, word) => Some(word.word),
            _ => None,
        };
        let place = drawing.part(place, Step::As(ty));
        drawing.wishes = word.map_or(Vec::new(), |word| vec![(length, index), (place, word)]);
    }

    pub fn settled(&self, var: Var) -> Option<Value> {
        self.drawing.as_ref()?.settled.get(&var).cloned()
    }

    /// Gives an untyped input the type that is `wanted` of it, unless it has one.
    pub fn settle(&mut self, value: Value, wanted: Type) -> Flow<Value> {
        let Value::Open(var) = value else { return Ok(value) };
        let (kind, is_container) =
            (self.drawing().part(var, Step::Kind), |ty: Type| ty.is_list() || ty.is(Base::Mapping));
        if let Some(settled) = self.settled(var) {
            if is_container(wanted) && !is_container(self.type_of(&settled)) {
                self.wish_kind(kind, wanted)?;
            }
            return Ok(settled);
        }
        let is_typed = !wanted.is_open() && wanted.base != Base::Void;
        let ty = self.kind(kind, false).map_or(if is_typed { wanted } else { Base::String.into() }, |it| it.0);
        let place = self.drawing().part(var, Step::As(ty));
        // What a mock gives is blank unless a test says otherwise.
        let is_output = matches!(self.drawing().inputs.places[var].step, Step::Position(_));
        let usual = (is_output && ty.base.is_text()).then(|| self.blank(ty)).transpose()?;
        let value = if ty.is_open() { Value::Nothing } else { self.input(place, ty, usual)? };
        self.drawing().settled.insert(var, value.clone());
        Ok(value)
    }

    /// What `getType` gives.
    pub(crate) fn type_code(&mut self, value: Value) -> Flow<Word> {
        let asked = if let Value::Open(var) = value { Some(self.drawing().part(var, Step::Kind)) } else { None };
        let value = self.settle(value, Base::String.into())?;
        let code = u64::from(self.type_of(&value).code());
        Ok(asked
            .map(|var| self.draw(var, || Range::Kind, 32, code.into()))
            .filter(|it| it.word == code)
            .unwrap_or(code.into()))
    }
}

//! The objects that one test declares, and how to name places in them.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};

use vouchsafe_c_suite::is_suite_macro;
use vouchsafe_exec::{
    Handle, Holder, Machine, ObjectId, Passed, Record, Referent, Role, Setting, Stop, Storage, element_at,
};
use vouchsafe_ir::{Class, Global, GlobalKind, Origin, Partner, Step, TypeId, TypeKind, Types};
use vouchsafe_solve::{Var, address, from_float, object_of, offset_of, signed};

use crate::contents::{Item, Part, items, parts_at, path_text};
use crate::spellings::Spellings;
use crate::writer::Writer;

const SPARE_ELEMENTS: i64 = 63;
const MOST_PRIMERS: usize = 2;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form {
    Single,
    Array,
    /// The name is a pointer to an allocation.
    Allocated,
    /// The same, for a struct with a flexible array.
    Flexible,
}

/// An object that a test can name.
pub(crate) struct Actor {
    pub name: String,
    pub element: TypeId,
    pub form: Form,
    /// The offsets of its first byte and past its last.
    pub start: i64,
    pub end: i64,
    pub align: u8,
    pub items: Vec<Item>,
    /// How many expressions name it so far.
    pub mentions: Cell<u32>,
}

impl Actor {
    fn global(global: &Global, element: TypeId, items: Vec<Item>) -> Self {
        let (name, end) = (global.name.clone(), global.bytes.len() as i64);
        Self { name, element, form: Form::Single, start: 0, end, align: 0, items, mentions: 0.into() }
    }
}

pub(crate) struct Scene<'a, 'p> {
    pub writer: &'a Writer<'p>,
    pub machine: &'a Machine<'p>,
    pub record: &'a Record,
    pub types: &'p Types,
    pub settings: BTreeMap<Holder, Vec<Setting>>,
    pub actors: BTreeMap<ObjectId, Actor>,
    /// The actors that the test declares, each after those that it points to, cycles apart.
    pub declared: Vec<ObjectId>,
    pub handle_names: BTreeMap<usize, String>,
    spellings: Spellings<'p>,
    names: RefCell<BTreeSet<String>>,
}

impl<'a, 'p> Scene<'a, 'p> {
    /// `None` if C cannot spell the run's inputs.
    pub fn new(writer: &'a Writer<'p>, machine: &'a Machine<'p>) -> Option<Self> {
        let record = machine.record.as_ref()?;
        let mut settings: BTreeMap<Holder, Vec<Setting>> = BTreeMap::new();
        record.settings.iter().for_each(|setting| settings.entry(setting.cell.holder).or_default().push(*setting));
        let types = &machine.program.types;
        let mut scene = Self {
            writer,
            machine,
            record,
            types,
            settings,
            actors: BTreeMap::new(),
            declared: Vec::new(),
            handle_names: BTreeMap::new(),
            spellings: Spellings::new(machine),
            names: RefCell::default(),
        };
        for (id, global) in
            machine.program.globals.iter().filter(|it| matches!(it.1.kind, GlobalKind::Defined | GlobalKind::Extern))
        {
            let id = machine.image.global_id(id);
            if let Some(element) = global.ty.filter(|_| machine.shape(id).is_some()) {
                // The library's own variables do not start as zeros.
                let base = (global.origin != Origin::System).then(|| machine.image.initial_bytes_of(id));
                let mut settings = scene.settings_of(Holder::Object(id)).to_vec();
                settings.iter_mut().for_each(|setting| setting.matters = true);
                let items = items(types, element, 0, &settings, base)?;
                scene.actors.insert(id, Actor::global(global, element, items));
            }
        }
        let is_root =
            |holder| !matches!(holder, Holder::Object(id) if matches!(machine.inputs.role(id), Some(Role::Pointee(_))));
        for setting in record.settings.iter().filter(|setting| is_root(setting.cell.holder) && setting.matters) {
            scene.introduce_target(setting)?;
        }
        for passed in record.invocations.iter().flat_map(|invocation| &invocation.params) {
            if let Passed::Input(param) = *passed
                && machine.inputs.declared_type(param).is_some_and(|ty| types.class(ty).is_none())
            {
                scene.introduce(param, 0..0)?;
            }
        }
        let name = |&Handle { made_for: (function, param), .. }| {
            scene.fresh_name(&machine.inputs.param_name(machine.image.function_id(function), param))
        };
        // The arguments of the call under test get the plainest names.
        let mut order = Vec::from_iter(0..machine.handles.len());
        order.sort_by_key(|&handle| machine.handles[handle].made_for.0 != machine.inputs.function);
        scene.handle_names = order.into_iter().map(|handle| (handle, name(&machine.handles[handle]))).collect();
        Some(scene)
    }

    pub fn settings_of(&self, holder: Holder) -> &[Setting] {
        self.settings.get(&holder).map_or(&[], Vec::as_slice)
    }

    /// The object that a setting points to, and the offset in it.
    fn target_of(&self, setting: &Setting) -> Option<(ObjectId, i64)> {
        let is_pointer = setting.cell.bits.is_none() && self.types.class(setting.cell.ty) == Some(Class::Pointer);
        let is_pointee = matches!(self.machine.inputs.role(object_of(setting.word)), Some(Role::Pointee(_)));
        (is_pointer && is_pointee).then(|| (object_of(setting.word), offset_of(setting.word)))
    }

    fn introduce_target(&mut self, setting: &Setting) -> Option<()> {
        let Some((id, _)) = self.target_of(setting).filter(|target| !self.actors.contains_key(&target.0)) else {
            return Some(());
        };
        let offsets =
            || self.record.settings.iter().filter_map(|it| self.target_of(it)).filter(|it| it.0 == id).map(|it| it.1);
        self.introduce(id, offsets().min()?..offsets().max()?)
    }

    /// Adds an object that has to hold all that the run used of it, and the offsets that inputs point to.
    fn introduce(&mut self, id: ObjectId, pointed: std::ops::Range<i64>) -> Option<()> {
        let (machine, types) = (self.machine, self.types);
        let shape = machine.shape(id).unwrap_or_default();
        let element = shape.element.or(machine.inputs.declared_type(id)).unwrap_or(types.basic.unsigned[0]);
        let (size, origin) = (types[element].size.max(1) as i64, shape.origin);
        let is_flexible = types.flexible_member(element).is_some() && shape.end > origin + size;
        let grain = if is_flexible { size } else { round_up(size.max(shape.align.into()), size) };
        let start = origin + (shape.start.min(pointed.start).min(origin) - origin).div_euclid(grain) * grain;
        let end = shape.end.max(pointed.end).max(machine.stated_end(id).unwrap_or(0)).max(origin + size);
        // Once the fault is mended, the run goes on to read more of a buffer whose length nothing states.
        let is_argument =
            matches!(machine.inputs.role(id), Some(Role::Pointee(var)) if machine.inputs.is_argument(var));
        let is_cut_short = matches!(machine.stop, Some(Stop::Fault(_)))
            && is_argument
            && machine.stated_end(id).is_none()
            && size <= 8;
        let end = if is_cut_short && types.class(element).is_some() { end + SPARE_ELEMENTS * size } else { end };
        let end = if is_flexible { end } else { start + round_up(end - start, size) };
        let is_buffer =
            (size == 1 && types.class(element) == Some(Class::Int) && !matches!(types[element].kind, TypeKind::Bool))
                || machine.stated_end(id).is_some();
        let form = match () {
            () if is_flexible => Form::Flexible,
            () if shape.is_dead => Form::Allocated,
            () if end - start > size || is_buffer => Form::Array,
            () => Form::Single,
        };
        if (shape.is_dead || is_flexible) && start != shape.start {
            return None;
        }
        let settings = self.settings_of(Holder::Object(id)).to_vec();
        let mut items = items(types, element, origin, &settings, Some(&[]))?;
        items.iter_mut().for_each(|item| item.part.index += (origin - start) / size);
        items.extend(self.primers(id, element, start));
        items.sort_by_key(|item| (item.part.offset, item.part.shift));
        let name = self.fresh_name(&self.natural_name(id, element));
        let align = if shape.storage == Storage::Pointee && u32::from(shape.align) > types[element].align {
            shape.align
        } else {
            0
        };
        self.actors.insert(id, Actor { name, element, form, start, end, align, items, mentions: 0.into() });
        settings.iter().try_for_each(|setting| self.introduce_target(setting))?;
        self.declared.push(id);
        Some(())
    }

    /// Other values for the first few parts that the run sets to zero without reading them.
    /// In an object that starts as zeros, a check on those could not fail.
    fn primers(&self, id: ObjectId, element: TypeId, start: i64) -> Vec<Item> {
        let (types, settings) = (self.types, self.settings_of(Holder::Object(id)));
        let is_output = self.machine.shape(id).is_some_and(|shape| shape.storage == Storage::Pointee);
        let is_read = |part: &Part| {
            settings.iter().any(|it| {
                it.cell.offset < part.offset + i64::from(part.size())
                    && part.offset < it.cell.offset + i64::from(it.cell.size)
            })
        };
        let is_in_union = |part: &Part| {
            part.path.iter().any(|step| matches!(*step, Step::Field { record, .. } if matches!(types[record].kind, TypeKind::Record { is_union: true, .. })))
        };
        let mut primers: BTreeMap<i64, Item> = BTreeMap::new();
        for write in self.record.writes.iter().filter(|write| write.object == id && is_output).take(64) {
            let parts = parts_at(
                types,
                element,
                start,
                write.offset,
                write.size.min(8) as u8,
                write.class.unwrap_or(Class::Int),
            );
            let [part] = &parts[..] else { continue };
            let is_cleared = self.machine.peek_known(address(id, part.offset), part.size(), Class::Int) == Some(0);
            let is_covered = part.offset == write.offset && u64::from(part.size()) <= write.size && !part.is_bit_field;
            if primers.len() < MOST_PRIMERS && is_cleared && is_covered && !is_read(part) && !is_in_union(part) {
                let word = match types.class(part.ty) {
                    Some(Class::Float) => from_float(1.0, part.bits),
                    Some(Class::Pointer) => u64::MAX,
                    _ => 1,
                };
                primers.insert(part.offset, Item { part: part.clone(), word, var: None });
            }
        }
        primers.into_values().collect()
    }

    /// The pointer's name, or the struct's if the pointer is only to a member of it.
    fn natural_name(&self, id: ObjectId, element: TypeId) -> String {
        let is_container = self.machine.shape(id).is_some_and(|shape| shape.origin < 0);
        match self.types[element].spelling.as_ref().filter(|_| is_container) {
            Some(spelling) => spelling.before.split_whitespace().last().unwrap_or("object").to_owned(),
            None => self.machine.inputs.object_name(id),
        }
    }

    pub fn fresh_name(&self, wanted: &str) -> String {
        let word: String = wanted.chars().filter(|char| char.is_ascii_alphanumeric() || *char == '_').collect();
        let word = Some(word.trim_start_matches(|char: char| !char.is_ascii_alphabetic()))
            .filter(|it| !it.is_empty())
            .unwrap_or("object");
        let is_free = |name: &String| {
            !self.machine.program.reserved_names.contains(name)
                && !is_suite_macro(name)
                && name != "errno"
                && !self.names.borrow().contains(name)
        };
        let name = std::iter::once(word.to_owned())
            .chain((2..).map(|number| format!("{word}_{number}")))
            .find(is_free)
            .unwrap_or_default();
        self.names.borrow_mut().insert(name.clone());
        name
    }

    /// A declaration of `name` without qualifiers, or the type alone.
    pub fn declaration(&self, ty: TypeId, name: &str) -> Option<String> {
        let text = self.types[self.types[ty].unqualified].spelling.as_ref()?.declare(name);
        let has_bool = self.machine.program.macro_names.contains("bool");
        Some(text.strip_prefix("_Bool").filter(|_| has_bool).map(|rest| format!("bool{rest}")).unwrap_or(text))
    }

    /// The lvalue for a part of element `index` of an actor.
    pub fn place(&self, actor: &Actor, index: i64, path: &[Step]) -> String {
        if let [whole @ .., _] = path
            && is_flag_member(self.types, path)
        {
            return format!("(*(_Bool *)&{})", self.place(actor, index, whole));
        }
        actor.mentions.set(actor.mentions.get() + 1);
        let is_one = actor.end - actor.start <= self.types[actor.element].size as i64 || actor.form == Form::Flexible;
        match actor.form {
            Form::Single => format!("{}{}", actor.name, path_text(self.types, path)),
            Form::Allocated | Form::Flexible if is_one && index == 0 => self.through(&actor.name, 0, path),
            _ => format!("{}[{index}]{}", actor.name, path_text(self.types, path)),
        }
    }

    /// The lvalue for a part of element `index` behind a pointer.
    pub fn through(&self, pointer: &str, index: i64, path: &[Step]) -> String {
        let path = path_text(self.types, path);
        match path.strip_prefix('.') {
            Some(members) if index == 0 => format!("{pointer}->{members}"),
            _ => format!("{pointer}[{index}]{path}"),
        }
    }

    /// The names that the source's constants may be tied to for a part of what is called `whole`.
    pub fn partners(&self, part: &Part, whole: &str) -> Vec<Partner> {
        vec![Partner::Name(self.types.last_field(&part.path).map_or(whole, |field| &field.name).to_owned())]
    }

    /// How a condition that an integer input decided spells its word, if one does.
    pub fn spelling(&self, var: Option<Var>, ty: TypeId, bits: u8, word: u64) -> Option<&'p str> {
        let value = if self.types.is_signed(ty) { signed(word, bits).into() } else { word.into() };
        matches!(self.types[ty].kind, TypeKind::Int { .. })
            .then(|| self.spellings.find(&self.writer.literals, var?, value))?
    }

    /// An expression for an input of type `ty`.
    pub fn input_value(
        &self,
        var: Option<Var>,
        ty: TypeId,
        bits: u8,
        word: u64,
        partners: &[Partner],
    ) -> Option<String> {
        self.spelling(var, ty, bits, word).map(str::to_owned).or_else(|| self.value(ty, bits, word, partners))
    }

    /// An expression of type `ty`.
    pub fn value(&self, ty: TypeId, bits: u8, word: u64, partners: &[Partner]) -> Option<String> {
        match self.types.pointee(ty) {
            Some(pointee) => self.pointer(word, pointee),
            None => Some(self.writer.literals.number(ty, bits, word, partners)),
        }
    }

    /// An expression that converts to a pointer to `pointee`; `None` if the test cannot name the place.
    pub fn pointer(&self, word: u64, pointee: TypeId) -> Option<String> {
        let (id, offset, machine) = (object_of(word), offset_of(word), self.machine);
        let cast_unless = |fits: bool, text: String| if fits { text } else { format!("(void *){text}") };
        let has_type = || machine.inputs.declared_type(id).is_some_and(|ty| self.types.is_same(ty, pointee));
        match (machine.image.referent(id), machine.inputs.role(id)) {
            _ if word == 0 => Some("NULL".to_owned()),
            _ if word == u64::MAX => Some("(void *)-1".to_owned()),
            (Referent::Stream, _) => Some(machine.image.stream_at(offset)?.name.clone()),
            (Referent::Nothing, _) => Some(format!("(void *)0x{word:X}")),
            (Referent::Function(_), _) | (_, Some(Role::Callback(_))) => {
                Some(cast_unless(has_type(), self.writer.stub_name(machine, id)))
            }
            (Referent::Global(global), _) if !self.actors.contains_key(&id) => {
                let global = &machine.program.globals[global];
                let element = global.ty.filter(|_| matches!(global.kind, GlobalKind::Defined | GlobalKind::Extern))?;
                self.pointer_into(&Actor::global(global, element, Vec::new()), offset, pointee)
            }
            _ if let Some(actor) = self.actors.get(&id) => self.pointer_into(actor, offset, pointee),
            _ => Some(self.handle(machine.handles.iter().position(|handle| handle.pointer == word)?)),
        }
    }

    /// The pointer to an object that calls have made.
    pub fn handle(&self, handle: usize) -> String {
        format!("{}{}", if self.machine.handles[handle].is_declared { "&" } else { "" }, self.handle_names[&handle])
    }

    /// A declaration of a pointer to `pointee`.
    pub fn pointer_declaration(&self, pointee: TypeId, name: &str) -> Option<String> {
        let is_plain = self.types[pointee].spelling.as_ref()?.after.is_empty();
        self.declaration(pointee, &if is_plain { format!("*{name}") } else { format!("(*{name})") })
    }

    fn pointer_into(&self, actor: &Actor, offset: i64, pointee: TypeId) -> Option<String> {
        let types = self.types;
        if !(actor.start..=actor.end).contains(&offset) {
            return None;
        }
        let (index, within) = element_at(types, actor.element, offset - actor.start)?;
        let is_array = |ty| matches!(types[ty].kind, TypeKind::Array { .. });
        let exact = types.part_at(actor.element, within, &|ty| types.is_same(ty, pointee));
        let fits = (exact.is_some() || matches!(types[pointee].kind, TypeKind::Void))
            && (!types[actor.element].is_const || types[pointee].is_const);
        let cast = if fits { "" } else { "(void *)" };
        let address = |index, path: &[Step]| match (path, actor.form) {
            ([], Form::Array | Form::Allocated | Form::Flexible) if index == 0 => {
                actor.mentions.set(actor.mentions.get() + 1);
                actor.name.clone()
            }
            ([whole @ .., Step::Element(0)], _) => self.place(actor, index, whole),
            _ => format!("&{}", self.place(actor, index, path)),
        };
        let is_past_single = index > 0 && actor.form == Form::Single;
        Some(
            match exact
                .or_else(|| types.part_at(actor.element, within, &|ty| !is_array(ty)))
                .filter(|_| !is_past_single)
            {
                Some((path, _)) => format!("{cast}{}", address(index, &path)),
                None => format!("(void *)((char *){} + {})", address(0, &[]), offset - actor.start),
            },
        )
    }
}

/// Whether a path ends in the member of an `atomic_flag`, which each compiler names in its own way.
pub(crate) fn is_flag_member(types: &Types, path: &[Step]) -> bool {
    types.last_field(path).is_some_and(|field| field.name == "_Value" && types[field.ty].size == 1)
}

fn round_up(bytes: i64, multiple: i64) -> i64 {
    (bytes as u64).next_multiple_of(multiple as u64) as i64
}

/// A pointer expression for a macro that takes any pointer.
pub(crate) fn uncast(pointer: &str) -> &str {
    pointer.strip_prefix("(void *)").filter(|rest| !rest.starts_with(['-', '0'])).unwrap_or(pointer)
}

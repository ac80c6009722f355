//! What a test asserts about the result and about memory.

use std::collections::{BTreeMap, BTreeSet};

use vouchsafe_exec::{Holder, ObjectId, RESULT, Referent, Storage, Write};
use vouchsafe_ir::{Class, Partner, Step, TypeId, TypeKind};
use vouchsafe_solve::{address, object_of, offset_of};

use crate::contents::{Part, parts_at, path_text};
use crate::literal::{integer, reads_as_text, string};
use crate::scene::{Scene, uncast};
use crate::script::Assertion;
use crate::sight::Sight;

const MOST_CHECKS: usize = 12;
/// Checks that something stayed as it was fill a test up to this many.
const ENOUGH_CHECKS: usize = 4;
/// How many places of an object may get such a check, should a mutant need it.
const MOST_WATCHED: usize = 32;
const MOST_ELEMENTS: usize = 24;
/// How many parts of one copy or fill are looked at.
const MOST_PARTS: usize = 96;
const DEEPEST_POINTER: u32 = 3;
const LONGEST_TEXT: usize = 80;

/// Why a check is worth its line. The lower ones go first when there are too many.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Worth {
    Result,
    Written,
    /// Part of a fill with zeros.
    Cleared,
    Unchanged,
}

/// Memory that a test can name, as an array of `element` with element 0 at `origin`.
struct View<'v> {
    object: ObjectId,
    element: TypeId,
    origin: i64,
    name: &'v str,
    place: &'v dyn Fn(i64, &[Step]) -> String,
    depth: u32,
}

struct Checker<'s, 'a, 'p> {
    scene: &'s Scene<'a, 'p>,
    writes: BTreeMap<ObjectId, Vec<Write>>,
    followed: BTreeSet<ObjectId>,
    checks: Vec<(Worth, String, Vec<Sight>)>,
}

impl Scene<'_, '_> {
    /// What a part of an object that the test declares held before the call.
    fn initial_word(&self, object: ObjectId, part: &Part) -> Option<u64> {
        let actor = self.actors.get(&object).filter(|_| self.declared.contains(&object))?;
        Some(
            actor
                .items
                .iter()
                .find(|item| (item.part.offset, item.part.shift) == (part.offset, part.shift))
                .map_or(0, |item| item.word),
        )
    }

    /// The checks on the result, which is called `result`, and then on memory.
    /// `watched` is what other tests of the function see written.
    pub fn checks(&self, result: Option<&str>, watched: &[Write]) -> Vec<Assertion> {
        let mut checker =
            Checker { scene: self, writes: BTreeMap::new(), followed: BTreeSet::new(), checks: Vec::new() };
        self.record.writes[self.record.prepared_writes..]
            .iter()
            .for_each(|write| checker.writes.entry(write.object).or_default().push(*write));
        result.into_iter().for_each(|name| checker.check_result(name));
        checker.check_memory(watched);
        checker.check_handles();
        let mut ranked = Vec::from_iter(checker.checks.iter().enumerate().map(|(order, check)| (check.0, order)));
        ranked.sort_unstable();
        let changed = ranked.iter().filter(|check| check.0 != Worth::Unchanged).count();
        ranked.truncate(changed.clamp(ENOUGH_CHECKS, MOST_CHECKS));
        let assertion =
            |(order, (worth, line, sights))| Assertion { line, sights, is_shown: ranked.contains(&(worth, order)) };
        checker.checks.into_iter().enumerate().map(assertion).collect()
    }

    /// How a check sees a part of an object.
    fn sight(&self, object: ObjectId, part: &Part, expected: Option<u64>) -> Sight {
        let bytes =
            self.machine.image.initial_bytes_of(object).iter().skip(part.offset as usize).take(part.size().into());
        let unset = part.extract(bytes.rev().fold(0, |word, &byte| word << 8 | u64::from(byte)));
        let mut items = self.actors.get(&object).into_iter().flat_map(|actor| &actor.items);
        let initial =
            items.find(|it| (it.part.offset, it.part.shift) == (part.offset, part.shift)).map_or(unset, |it| it.word);
        let object = if self.record.result.map(object_of) == Some(object) { RESULT } else { object };
        let is_real = self.types.class(part.ty) == Some(Class::Float);
        Sight { object, part: Part { path: Vec::new(), ..*part }, expected, initial, is_real }
    }
}

impl Checker<'_, '_, '_> {
    fn check_result(&mut self, name: &str) {
        let (scene, machine) = (self.scene, self.scene.machine);
        let function = machine.image.function_id(machine.inputs.function);
        let (Some(at), Some(signature)) = (scene.record.result, machine.signature_of(function)) else { return };
        let whole = Write {
            object: object_of(at),
            offset: 0,
            size: scene.types[signature.result].size,
            class: scene.types.class(signature.result),
        };
        let place = |_, path: &[Step]| format!("{name}{}", path_text(scene.types, path));
        let view =
            View { object: whole.object, element: signature.result, origin: 0, name: "", place: &place, depth: 0 };
        self.check_parts(&view, &[whole], Worth::Result);
    }

    /// What the call under test did to the objects that earlier calls made.
    fn check_handles(&mut self) {
        let (scene, machine) = (self.scene, self.scene.machine);
        for (index, handle) in machine.handles.iter().enumerate() {
            let (object, name) = (object_of(handle.pointer), &scene.handle_names[&index]);
            if scene.actors.contains_key(&object) || !self.followed.insert(object) {
                continue;
            }
            let place = |index, path: &[Step]| match handle.is_declared {
                true => format!("{name}{}", path_text(scene.types, path)),
                false => scene.through(name, index, path),
            };
            let origin = offset_of(handle.pointer);
            let view = View { object, element: handle.pointee, origin, name, place: &place, depth: 0 };
            let within = origin..origin + scene.types[handle.pointee].size as i64;
            let written = self.writes.get(&object).into_iter().flatten().filter(|it| within.contains(&it.offset));
            self.check_parts(&view, &Vec::from_iter(written.copied()), Worth::Written);
        }
    }

    fn check_memory(&mut self, watched: &[Write]) {
        let (scene, machine) = (self.scene, self.scene.machine);
        for (&object, actor) in &scene.actors {
            if machine.shape(object).is_none_or(|shape| shape.storage == Storage::Value) {
                continue;
            }
            let place = |index, path: &[Step]| scene.place(actor, index, path);
            let view = View {
                object,
                element: actor.element,
                origin: actor.start,
                name: &actor.name,
                place: &place,
                depth: 0,
            };
            let written = self.writes.get(&object).cloned().unwrap_or_default();
            self.check_parts(&view, &written, Worth::Written);
            let is_apart = |it: &&Write| {
                !written.iter().any(|write| {
                    write.offset < it.offset + it.size as i64 && it.offset < write.offset + write.size as i64
                })
            };
            let is_stub_written = scene
                .settings
                .iter()
                .any(|(holder, it)| matches!(holder, Holder::Write(..)) && it.iter().any(|it| it.matters));
            let also = Vec::from_iter(scene.record.also.iter().map(|&at| Write {
                object: object_of(at),
                offset: offset_of(at),
                size: 1,
                class: Some(Class::Int),
            }));
            let unchanged = also
                .iter()
                .chain(watched)
                .filter(|it| it.object == object && it.class.is_some() && !is_stub_written)
                .filter(is_apart);
            self.check_parts(&view, &unchanged.copied().take(MOST_WATCHED).collect::<Vec<_>>(), Worth::Unchanged);
        }
        for (&object, writes) in &self.writes.clone() {
            let last = writes.iter().map(|write| (write.offset, write)).collect::<BTreeMap<_, _>>();
            for write in
                last.into_values().filter(|write| write.class == Some(Class::Int) && write.size.is_power_of_two())
            {
                let Some(word) = machine.peek_known(address(object, write.offset), write.size as u8, Class::Int) else {
                    continue;
                };
                let (offset, ty, bits) = (write.offset, scene.types.basic.int, 8 * write.size as u8);
                let part = Part { offset, index: 0, path: Vec::new(), ty, shift: 0, bits, is_bit_field: false };
                let sights = || vec![scene.sight(object, &part, Some(word))];
                if machine.image.referent(object) == Referent::Errno {
                    let value = scene.writer.literals.number(
                        scene.types.basic.int,
                        32,
                        word,
                        &[Partner::Name("errno".to_owned())],
                    );
                    self.checks.push((Worth::Result, format!("CHECK_EQ(errno, {value});"), sights()));
                } else if let Some(page) = scene.register_page(object)
                    && let Some(register) = scene
                        .register(scene.types.basic.unsigned[write.size.ilog2() as usize], page + write.offset as u64)
                {
                    self.checks.push((Worth::Written, format!("CHECK_EQ({register}, 0x{word:X});"), sights()));
                }
            }
        }
    }

    /// The parts that some writes touched and whose values a native run will repeat, in order of address.
    fn known_parts(&self, view: &View, writes: &[Write]) -> Vec<(Part, u64, bool)> {
        let (types, machine) = (self.scene.types, self.scene.machine);
        let mut parts = BTreeMap::new();
        let mut seen = BTreeSet::new();
        // The last write to a union says which member it holds.
        for write in writes.iter().rev().filter(|write| seen.insert((write.offset, write.size))).take(4 * MOST_PARTS) {
            let (size, class) = write.class.map_or((8, Class::Pointer), |class| (write.size as u8, class));
            let mut offset = write.offset;
            for _ in 0..MOST_PARTS {
                let found = parts_at(types, view.element, view.origin, offset, size, class);
                let next = found
                    .iter()
                    .filter(|part| !part.is_bit_field)
                    .map(|part| part.offset + i64::from(part.size()))
                    .max();
                for part in found {
                    parts.entry((part.offset, part.shift)).or_insert((part, write.class.is_none()));
                }
                offset = next.unwrap_or(offset + 1);
                if offset >= write.offset + write.size as i64 {
                    break;
                }
            }
        }
        let known = |(part, is_bulk): (Part, bool)| {
            let (word, known) = machine.peek(address(view.object, part.offset), part.size(), types.class(part.ty)?)?;
            let (value, is_bool) = (part.extract(word), matches!(types[part.ty].kind, TypeKind::Bool));
            (part.extract(!known) == 0 && !(is_bool && value > 1)).then_some((part, value, is_bulk))
        };
        parts.into_values().filter_map(known).collect()
    }

    fn check_parts(&mut self, view: &View, writes: &[Write], worth: Worth) {
        let types = self.scene.types;
        let parts = self.known_parts(view, writes);
        let are_neighbours = |(one, ..): &(Part, u64, bool), (next, ..): &(Part, u64, bool)| {
            let in_one_array = match (&one.path[..], &next.path[..]) {
                ([array @ .., Step::Element(_)], [next_array @ .., Step::Element(_)]) => {
                    array == next_array && one.index == next.index
                }
                (path, next_path) => path.is_empty() && next_path.is_empty(),
            };
            in_one_array
                && matches!(types[one.ty].kind, TypeKind::Int { .. })
                && one.offset + i64::from(one.size()) == next.offset
        };
        for run in parts.chunk_by(are_neighbours) {
            let worth =
                if worth == Worth::Written && run.iter().all(|it| it.1 == 0 && it.2) { Worth::Cleared } else { worth };
            match run {
                // Writing one bit-field rewrites its neighbours.
                [(part, word, _)]
                    if part.is_bit_field
                        && worth == Worth::Written
                        && self.scene.initial_word(view.object, part) == Some(*word) =>
                {
                    self.check_scalar(view, part, *word, Worth::Unchanged)
                }
                [(part, word, _)] => self.check_scalar(view, part, *word, worth),
                _ => self.check_array(view, run, worth),
            }
        }
    }

    fn check_array(&mut self, view: &View, run: &[(Part, u64, bool)], worth: Worth) {
        let (types, first) = (self.scene.types, &run[0].0);
        let element = (view.place)(first.index, &first.path);
        let start = element.strip_suffix("[0]").map_or_else(|| format!("&{element}"), str::to_owned);
        let bytes: Vec<u8> = run.iter().map(|it| it.1 as u8).collect();
        let is_text = matches!(types[first.ty].kind, TypeKind::Int { is_text: true, .. });
        let mut most = run.len();
        let line = match bytes.split_last() {
            Some((0, text)) if first.bits == 8 && !text.contains(&0) && reads_as_text(text, is_text) => {
                format!("CHECK_STR({start}, {});", string(text))
            }
            _ => {
                let is_signed = types.is_signed(first.ty);
                let number = |word| match is_signed {
                    _ if is_text => self.scene.writer.literals.number(first.ty, 8, word, &[]),
                    true => integer(vouchsafe_solve::signed(word, first.bits).into(), first.bits, true),
                    false => integer(word.into(), first.bits, false),
                };
                most = run.iter().rposition(|it| it.1 != 0).map_or(4, |last| MOST_ELEMENTS.min(last + 3));
                format!(
                    "CHECK_ARRAY({start}, {});",
                    run.iter().take(most).map(|it| number(it.1)).collect::<Vec<_>>().join(", ")
                )
            }
        };
        let sights = run.iter().take(most).map(|(part, word, _)| self.scene.sight(view.object, part, Some(*word)));
        self.checks.push((worth, line, sights.collect()));
    }

    fn check_scalar(&mut self, view: &View, part: &Part, word: u64, worth: Worth) {
        let (scene, types) = (self.scene, self.scene.types);
        if let Some(pointee) = types.pointee(part.ty) {
            return self.check_pointer(view, part, word, pointee, worth);
        }
        let place = (view.place)(part.index, &part.path);
        let function = &scene.machine.program.functions[scene.machine.inputs.function];
        let is_result = view.name.is_empty() && part.path.is_empty();
        let partners =
            if is_result { vec![Partner::Result(function.name.clone())] } else { scene.partners(part, view.name) };
        let is_real = types.class(part.ty) == Some(Class::Float);
        let value = match scene.writer.literals.number(part.ty, part.bits, word, &partners) {
            _ if is_real && vouchsafe_solve::to_float(word, part.bits).is_nan() => "NAN".to_owned(),
            value => value,
        };
        let line = format!("{}({place}, {value});", if is_real { "CHECK_REAL" } else { "CHECK_EQ" });
        self.checks.push((worth, line, vec![scene.sight(view.object, part, Some(word))]));
    }

    fn check_pointer(&mut self, view: &View, part: &Part, word: u64, pointee: TypeId, worth: Worth) {
        let (place, depth) = (&(view.place)(part.index, &part.path), view.depth);
        let sights = |expected| vec![self.scene.sight(view.object, part, expected)];
        let (scene, types, machine) = (self.scene, self.scene.types, self.scene.machine);
        let (object, shape) = (object_of(word), machine.shape(object_of(word)));
        // A call that stops in a stub leaves its locals behind too.
        let is_left = machine.stop.is_some() && machine.handles.iter().all(|it| object_of(it.pointer) != object);
        if shape.is_some_and(|shape| shape.is_dead || (shape.storage == Storage::Local && is_left)) {
            return;
        }
        if let Some(target) = scene.pointer(word, pointee) {
            return self.checks.push((worth, format!("CHECK_PTR({place}, {});", uncast(&target)), sights(Some(word))));
        }
        let is_bytes = matches!(types[pointee].kind, TypeKind::Int { .. }) && types[pointee].size == 1;
        if let Some(text) = machine
            .peek_text(word, LONGEST_TEXT)
            .filter(|text| is_bytes && !scene.actors.contains_key(&object) && reads_as_text(text, true))
        {
            let char_at = |index| Part { offset: offset_of(word) + index, ty: pointee, bits: 8, ..part.clone() };
            let chars = text
                .iter()
                .chain(&[0])
                .zip(0..)
                .map(|(&char, index)| scene.sight(object, &char_at(index), Some(char.into())));
            // No mutant changes a literal, but it may point to another.
            let sights = if shape.is_some() { chars.chain(sights(None)).collect() } else { sights(Some(word)) };
            return self.checks.push((worth, format!("CHECK_STR({place}, {});", string(&text)), sights));
        }
        self.checks.push((worth, format!("CHECK_NOT_NULL({place});"), sights(None)));
        let is_open = shape.is_some_and(|shape| shape.storage != Storage::Pointee) && types[pointee].size > 0;
        if is_open && depth < DEEPEST_POINTER && self.followed.insert(object) {
            let through = |index, path: &[Step]| scene.through(place, index, path);
            let view = View {
                object,
                element: pointee,
                origin: offset_of(word),
                name: place,
                place: &through,
                depth: depth + 1,
            };
            // What an earlier call wrote says which object this is.
            let ahead =
                scene.record.writes.iter().filter(|write| write.object == object && write.offset >= view.origin);
            self.check_parts(&view, &ahead.copied().collect::<Vec<_>>(), Worth::Written);
        }
    }
}

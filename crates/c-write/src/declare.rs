//! The lines that set a test's objects up.

use std::collections::{BTreeMap, BTreeSet};

use vouchsafe_exec::{Holder, ObjectId, PAGE, Referent, Role};
use vouchsafe_ir::{Class, Step, TypeId, TypeKind};
use vouchsafe_solve::{object_of, offset_of};

use crate::contents::{Item, path_text};
use crate::literal::{reads_as_text, string};
use crate::scene::{Actor, Form, Scene, is_flag_member};

/// A larger object would crowd the stack.
const LARGEST_LOCAL: i64 = 1 << 18;
/// This many equal neighbours are written as a range.
const SHORTEST_RANGE: usize = 8;

/// An element's index, with its text.
type Entry = (u64, String);

/// `{ 1, 2 }`, or with designators where elements are far apart or repeat.
fn list(entries: &[Entry]) -> String {
    let (mut texts, mut next) = (Vec::new(), 0);
    for run in entries.chunk_by(|one, other| one.0 + 1 == other.0 && one.1 == other.1) {
        let (first, last) = (run[0].0, run[run.len() - 1].0);
        if run.len() >= SHORTEST_RANGE {
            texts.push(format!("[{first} ... {last}] = {}", run[0].1));
        } else {
            let is_far = first > next + 3;
            texts.extend((next..first).filter(|_| !is_far).map(|_| "0".to_owned()));
            texts.extend(run.iter().map(|(index, text)| {
                if is_far && *index == first { format!("[{index}] = {text}") } else { text.clone() }
            }));
        }
        next = last + 1;
    }
    braced(&texts)
}

fn braced(texts: &[String]) -> String {
    if texts.is_empty() { "{ 0 }".to_owned() } else { format!("{{ {} }}", texts.join(", ")) }
}

impl Scene<'_, '_> {
    pub fn item_value(&self, item: &Item, whole: &str) -> Option<String> {
        // The constants beside an array's name are each for one of its elements, and we do not know which.
        let is_element = item.part.index > 0 || matches!(item.part.path.last(), Some(Step::Element(_)));
        let partners = if is_element { Vec::new() } else { self.partners(&item.part, whole) };
        self.input_value(item.var, item.part.ty, item.part.bits, item.word, &partners)
    }

    /// The characters of some elements of one array, if they read as text.
    fn as_text(&self, elements: &[(u64, &Item)]) -> Option<Vec<u8>> {
        let (length, last) = elements.last()?;
        let TypeKind::Int { is_text, .. } = self.types[last.part.ty].kind else { return None };
        let is_char = |item: &Item| {
            self.spelling(item.var, item.part.ty, item.part.bits, item.word).map(|it| it.starts_with('\''))
        };
        let spelled: Vec<bool> = elements.iter().filter_map(|(_, item)| is_char(item)).collect();
        if !is_text && spelled.contains(&false) {
            return None;
        }
        let is_text = is_text || spelled.contains(&true);
        let mut text = vec![0; *length as usize + 1];
        elements.iter().for_each(|(index, item)| text[*index as usize] = item.word as u8);
        (last.part.bits == 8 && !last.part.is_bit_field && text.len() <= 200 && reads_as_text(&text, is_text))
            .then_some(text)
    }

    fn array_initialiser(&self, elements: &[(u64, &Item)], whole: &str) -> Option<String> {
        if let Some(text) = self.as_text(elements) {
            return Some(string(&text));
        }
        Some(list(
            &elements
                .iter()
                .map(|(index, item)| Some((*index, self.item_value(item, whole)?)))
                .collect::<Option<Vec<_>>>()?,
        ))
    }

    /// An initialiser for one `ty`, or with `is_array` for an array of them.
    /// The items must not set two members of one union.
    pub fn initialiser(&self, ty: TypeId, is_array: bool, items: &[&Item], whole: &str) -> Option<String> {
        if self.types.class(ty).is_some() && !is_array {
            return items.first().map_or_else(
                || self.value(ty, 8 * self.types[ty].size as u8, 0, &[]),
                |item| self.item_value(item, whole),
            );
        }
        let path_of = |item: &Item| {
            let element = is_array.then_some(Step::Element(item.part.index as u64));
            element.into_iter().chain(item.part.path.iter().copied()).collect::<Vec<_>>()
        };
        let paths: Vec<(Vec<Step>, &Item)> = items.iter().map(|&item| (path_of(item), item)).collect();
        let array_of =
            |path: &[Step]| if let [array @ .., Step::Element(_)] = path { Some(array.to_vec()) } else { None };
        let mut texts = Vec::new();
        for group in paths.chunk_by(|one, other| array_of(&one.0).is_some() && array_of(&one.0) == array_of(&other.0)) {
            let (path, item) = &group[0];
            let index = |path: &[Step]| if let [.., Step::Element(index)] = path { *index } else { 0 };
            let elements: Vec<_> = group.iter().map(|(path, item)| (index(path), *item)).collect();
            texts.push(match array_of(path) {
                Some(array) if array.is_empty() => return self.array_initialiser(&elements, whole),
                Some(array) => {
                    format!("{} = {}", path_text(self.types, &array), self.array_initialiser(&elements, whole)?)
                }
                None => format!("{} = {}", path_text(self.types, path), self.item_value(item, whole)?),
            });
        }
        Some(braced(&texts))
    }

    /// Splits items into those that one initialiser can hold, and those that need a second member of a union.
    pub fn split_by_unions<'i>(&self, items: impl IntoIterator<Item = &'i Item>) -> (Vec<&'i Item>, Vec<&'i Item>) {
        let mut chosen: BTreeMap<(i64, &[Step]), Step> = BTreeMap::new();
        items.into_iter().partition(|item| {
            item.part.path.iter().enumerate().all(|(depth, &step)| match step {
                Step::Field { record, .. }
                    if matches!(self.types[record].kind, TypeKind::Record { is_union: true, .. }) =>
                {
                    *chosen.entry((item.part.index, &item.part.path[..depth])).or_insert(step) == step
                }
                _ => true,
            })
        })
    }

    /// The string literal that can stand for an actor, if nothing but one pointer to constant text needs it.
    pub fn inline_text(&self, word: u64, pointee: TypeId) -> Option<String> {
        let id = Some(object_of(word)).filter(|_| offset_of(word) == 0)?;
        let actor = self
            .actors
            .get(&id)
            .filter(|it| it.form == Form::Array && it.start == 0 && it.align == 0 && it.mentions.get() == 0)?;
        let is_text = |ty| matches!(self.types[ty].kind, TypeKind::Int { is_text: true, .. });
        let pointers = self.record.settings.iter().filter(|it| it.cell.size == 8 && object_of(it.word) == id).count();
        let is_written = self.record.writes.iter().any(|write| write.object == id)
            || self.record.settings.iter().any(|it| matches!(it.cell.holder, Holder::Write(..)) && it.matters);
        let text = if actor.items.is_empty() {
            Vec::new()
        } else {
            self.as_text(&actor.items.iter().map(|it| (it.part.index as u64, it)).collect::<Vec<_>>())?
        };
        let is_whole = (actor.end as usize) <= text.len() + 1;
        (is_text(pointee)
            && self.types[pointee].is_const
            && is_text(actor.element)
            && pointers == 1
            && !is_written
            && is_whole)
            .then(|| string(&text))
    }

    fn declare(&self, actor: &Actor, items: &[&Item]) -> Option<String> {
        let (size, name) = (self.types[actor.element].size.max(1) as i64, &actor.name);
        let (count, ty) = ((actor.end - actor.start) / size, self.declaration(actor.element, "")?);
        let is_array = actor.form == Form::Array || count > 1 || (actor.form == Form::Allocated && size == 1);
        let initialiser = self.initialiser(actor.element, is_array, items, name)?;
        let aligned = if actor.align == 0 { String::new() } else { format!(" ALIGNED({})", actor.align) };
        let pointer = || self.pointer_declaration(actor.element, name);
        Some(match actor.form {
            Form::Flexible => {
                format!("{} = (void *)NEW_ARRAY(char, {}, {{ 0 }});", pointer()?, actor.end - actor.start)
            }
            Form::Allocated if is_array => format!("{} = NEW_ARRAY({ty}, {count}, {initialiser});", pointer()?),
            Form::Allocated => format!("{} = NEW({ty}, {initialiser});", pointer()?),
            Form::Single => format!("{}{aligned} = {initialiser};", self.declaration(actor.element, name)?),
            Form::Array => {
                // A string that fills the array gets room for its terminator.
                let is_string =
                    initialiser.starts_with('"') && items.last().is_some_and(|last| last.part.index + 2 >= count);
                let length = if is_string { String::new() } else { count.to_string() };
                format!("{}{aligned} = {initialiser};", self.declaration(actor.element, &format!("{name}[{length}]"))?)
            }
        })
    }

    /// The declarations, then the assignments that no initialiser could hold. Leaves out `inlined`.
    pub fn set_up(&self, inlined: &BTreeSet<ObjectId>) -> Option<Vec<String>> {
        let (mut lines, mut later, mut visible) = (Vec::new(), Vec::new(), BTreeSet::new());
        for id in self.declared.iter().filter(|id| !inlined.contains(id)) {
            let actor = &self.actors[id];
            if actor.form != Form::Allocated {
                visible.insert(*id);
            }
            // A last member of one element may be used up to the end of the struct's padding.
            let last = self.types.flexible_member(actor.element);
            let is_in_padding = |item: &Item| {
                let is_last = self.types.last_field(&item.part.path).zip(last).is_some_and(|(a, b)| std::ptr::eq(a, b));
                is_last && matches!(item.part.path.last(), Some(Step::Element(1..)))
            };
            let is_ready = |item: &&Item| {
                let target = object_of(item.word);
                actor.form != Form::Flexible
                    && !is_in_padding(item)
                    && !is_flag_member(self.types, &item.part.path)
                    && (self.types.class(item.part.ty) != Some(Class::Pointer)
                        || visible.contains(&target)
                        || !self.declared.contains(&target))
            };
            let (ready, waiting): (Vec<_>, Vec<_>) = actor.items.iter().partition(is_ready);
            let (first, second) = self.split_by_unions(ready);
            let is_huge = actor.end - actor.start > LARGEST_LOCAL && actor.form != Form::Allocated;
            lines.push(if is_huge {
                format!("static {}", self.declare(actor, &[])?)
            } else {
                self.declare(actor, &first)?
            });
            later.extend(first.into_iter().filter(|_| is_huge).chain(second).chain(waiting).map(|item| (actor, item)));
            visible.insert(*id);
        }
        let globals =
            self.actors.iter().filter(|(id, _)| matches!(self.machine.image.referent(**id), Referent::Global(_)));
        later.extend(globals.flat_map(|(_, actor)| actor.items.iter().map(move |item| (actor, item))));
        lines.extend(self.assignments(&later)?);
        self.set_registers(&mut lines)?;
        Some(lines)
    }

    fn assignments(&self, items: &[(&Actor, &Item)]) -> Option<Vec<String>> {
        let next_in_array = |(actor, one): &(&Actor, &Item), (other_actor, other): &(&Actor, &Item)| match (
            &one.part.path[..],
            &other.part.path[..],
        ) {
            ([array @ .., Step::Element(index)], [other_array @ .., Step::Element(other_index)]) => {
                std::ptr::eq(*actor, *other_actor)
                    && (array, index + 1, one.word, one.part.index)
                        == (other_array, *other_index, other.word, other.part.index)
            }
            _ => false,
        };
        let mut lines = Vec::new();
        for run in items.chunk_by(next_in_array) {
            let (actor, item) = run[0];
            match &item.part.path[..] {
                [array @ .., Step::Element(first)] if run.len() >= 4 => {
                    let (counter, array) = (self.fresh_name("i"), self.place(actor, item.part.index, array));
                    lines.push(format!("int {counter};"));
                    lines.push(format!(
                        "for ({counter} = {first}; {counter} < {}; {counter}++)",
                        first + run.len() as u64
                    ));
                    lines.push(format!("    {array}[{counter}] = {};", self.item_value(item, &actor.name)?));
                }
                _ => {
                    for (actor, item) in run {
                        lines.push(format!(
                            "{} = {};",
                            self.place(actor, item.part.index, &item.part.path),
                            self.item_value(item, &actor.name)?
                        ));
                    }
                }
            }
        }
        Some(lines)
    }

    /// The page of fixed addresses that an object stands for.
    pub fn register_page(&self, id: ObjectId) -> Option<u64> {
        if let Some(Role::Registers { page }) = self.machine.inputs.role(id) { Some(page.into()) } else { None }
    }

    pub fn register(&self, ty: TypeId, address: u64) -> Option<String> {
        Some(format!("REGISTER({}, 0x{address:08X})", self.declaration(ty, "")?))
    }

    fn set_registers(&self, lines: &mut Vec<String>) -> Option<()> {
        let read =
            self.settings.keys().filter_map(|holder| if let Holder::Object(id) = holder { Some(*id) } else { None });
        let pages: BTreeMap<u64, ObjectId> = read
            .chain(self.record.writes.iter().map(|write| write.object))
            .filter_map(|id| Some((self.register_page(id)?, id)))
            .collect();
        for (page, id) in pages {
            lines.push(format!("MAP_REGISTERS(0x{page:08X}, {PAGE});"));
            for setting in self.settings_of(Holder::Object(id)).iter().rev().filter(|setting| setting.word != 0) {
                let (cell, word) = (setting.cell, setting.word);
                let value = if self.types.class(cell.ty) == Some(Class::Int) {
                    format!("0x{word:X}")
                } else {
                    self.value(cell.ty, 8 * cell.size, word, &[])?
                };
                lines.push(format!("{} = {value};", self.register(cell.ty, page + cell.offset as u64)?));
            }
        }
        Some(())
    }
}

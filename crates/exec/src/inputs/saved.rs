//! Inputs in words that mean the same in a later run of vouchsafe, and mostly after an edit of the source.

use rustc_hash::FxHashMap;
use vouchsafe_ir::{Class, LeafKind, Step};
use vouchsafe_search::{Input, Patience};
use vouchsafe_solve::{Var, Variables, address, object_of, offset_of};

use super::{Holder, Inputs, Role, Source, StubCall, element_at};
use crate::api::{Use, Way};
use crate::entry::CallId;
use crate::{Machine, ObjectId, Referent};

/// An alias may name an object that the run comes to only later, so it may take more than one.
const MOST_RUNS: usize = 4;

const ALSO: &str = "!also";

/// What a machine has yet to find the inputs for.
pub(crate) struct Restoring {
    /// Values by place.
    values: FxHashMap<String, String>,
    lacks_object: bool,
}

impl Inputs<'_> {
    fn stub_call_text(&self, call: StubCall) -> String {
        format!("{}#{}", self.object_name(call.stub), call.number)
    }

    fn way_text(&self, way: Way) -> String {
        match way {
            Way::Nothing => "nothing".to_owned(),
            Way::Zeroed => "zeroed".to_owned(),
            Way::Reused(back) => format!("reused{back}"),
            Way::Call(function, Use::Takes(param) | Use::Outputs(param)) => {
                format!("{}:{param}", self.image.program.functions[function].name)
            }
            Way::Call(function, _) => self.image.program.functions[function].name.clone(),
        }
    }

    fn opening_text(&self, opening: crate::sequence::Opening) -> String {
        let param = opening.param.map_or("state".to_owned(), |param| format!("${param}"));
        format!("{}{param}^{}", self.call_text(opening.call), opening.step)
    }

    fn call_text(&self, call: CallId) -> String {
        match self.step(call) {
            Some((opening, function, used)) => {
                format!("{}{}/", self.opening_text(opening), self.way_text(Way::Call(function, used)))
            }
            None if call == 0 => String::new(),
            None => format!("{call}/"),
        }
    }

    fn object_text(&self, id: ObjectId) -> String {
        match (self.role(id), self.image.referent(id)) {
            (Some(Role::Param { call, index }), _) => format!("{}${index}", self.call_text(call)),
            (Some(Role::VariableArguments { call }), _) => format!("{}$...", self.call_text(call)),
            (Some(Role::Registers { page }), _) => format!("{page:#x}"),
            (Some(Role::Pointee(var)), _) => format!("{}*", self.place_text(var)),
            (Some(Role::Result(call)), _) => self.stub_call_text(call),
            (Some(Role::Callback(_)), _) => format!("{}()", self.object_name(id)),
            (_, Referent::Function(_) | Referent::Global(_) | Referent::Errno) => self.object_name(id),
            (_, Referent::Stream) => "<stream>".to_owned(),
            _ => format!("<{id}>"),
        }
    }

    /// Members go by their names, so that a new one in a struct moves no other.
    fn member_text(&self, var: Var) -> Option<String> {
        let (probe, types) = (self.vars[var].probe?, &self.image.program.types);
        let (index, within) = element_at(types, probe.element, (probe.offset - probe.origin).into())?;
        let leaf = types.leaf_at(probe.element, within, probe.size, probe.class);
        let steps = leaf.path.iter().map(|&step| match step {
            Step::Element(index) => format!("[{index}]"),
            Step::Field { record, index } => format!(".{}", types.fields(record)[index as usize].name),
        });
        let origin = (probe.origin != 0).then(|| format!("@{}", probe.origin));
        let bits = (leaf.kind != LeafKind::Scalar).then(|| format!(":{within}"));
        Some(origin.into_iter().chain((index != 0).then(|| format!("[{index}]"))).chain(steps).chain(bits).collect())
    }

    fn place_text(&self, var: Var) -> String {
        match self.source(var) {
            Source::Cell(cell) => {
                let holder = match cell.holder {
                    Holder::Object(id) => self.object_text(id),
                    Holder::Write(call, param) => format!("{}${param}", self.stub_call_text(call)),
                    Holder::Errno(call) => format!("{}!errno", self.stub_call_text(call)),
                };
                holder + &self.member_text(var).unwrap_or_default()
            }
            Source::Fails(call) => format!("{}!fails", self.stub_call_text(call)),
            Source::Isolates(function) => format!("{}!stubbed", self.image.program.functions[function].name),
            Source::Overlong(id) => format!("{}!overlong", self.object_text(id)),
            Source::WarmUps => "!calls".to_owned(),
            Source::Repeats(call) => format!("{call}!times"),
            Source::LastCall => "!last".to_owned(),
            Source::Also(index) => format!("{ALSO}{index}"),
            Source::Chooses(opening) => self.opening_text(opening),
            Source::Times(call) => format!("{}!times", self.call_text(call)),
        }
    }

    fn value_text(&self, var: Var, word: u64) -> String {
        let types = &self.image.program.types;
        match self.source(var) {
            Source::Chooses(opening) => {
                let ways = &self.image.api.menus[usize::from(opening.menu)];
                self.way_text(*ways.get(word as usize).unwrap_or(&ways[0]))
            }
            Source::Cell(cell)
                if cell.bits.is_none()
                    && types.class(cell.ty) == Some(Class::Pointer)
                    && ![0, u64::MAX].contains(&word) =>
            {
                let is_own = object_of(word) == object_of(self.vars[var].own);
                format!(
                    "&{},{}",
                    if is_own { String::new() } else { self.object_text(object_of(word)) },
                    offset_of(word)
                )
            }
            Source::Also(_) if word != 0 => format!("&{},{}", self.object_text(object_of(word)), offset_of(word)),
            _ => word.to_string(),
        }
    }

    /// `Err` if it names an object that no run has come to yet.
    fn word_of(&mut self, var: Var, text: &str) -> Result<Option<u64>, ()> {
        if let Source::Chooses(opening) = self.source(var) {
            let ways = &self.image.api.menus[usize::from(opening.menu)];
            return Ok(ways.iter().position(|&way| self.way_text(way) == text).map(|way| way as u64));
        }
        let Some((object, offset)) = text.strip_prefix('&').and_then(|pointer| pointer.rsplit_once(',')) else {
            return Ok(text.parse().ok());
        };
        let Ok(offset) = offset.parse() else { return Ok(None) };
        let id = match object.strip_prefix('<').and_then(|id| id.strip_suffix('>')?.parse().ok()) {
            Some(dynamic) => dynamic,
            None if object.is_empty() => object_of(self.vars[var].own),
            None => {
                (1..self.image.input_id(self.objects.len())).rfind(|&id| self.object_text(id) == object).ok_or(())?
            }
        };
        if offset != 0 && self.cell(var).is_some() {
            self.note_alias(id);
        }
        Ok(Some(address(id, offset)))
    }
}

impl Machine<'_> {
    /// The input of the last recorded run, as words of the form `place=value`.
    pub fn saved_input(&self) -> String {
        let inputs = &self.inputs;
        // A stub's default is the first result that its function was seen to give, which may be another next time.
        let draws = self.trace.draws.iter().filter(|draw| draw.is_set || inputs.stand_in_results(draw.var).is_some());
        let words =
            draws.map(|draw| format!("{}={}", inputs.place_text(draw.var), inputs.value_text(draw.var, draw.word)));
        words.collect::<Vec<_>>().join(" ")
    }

    /// The input that comes nearest to a saved one. What no longer has a place or a meaning is left out.
    pub fn restore(&mut self, saved: &str) -> Input {
        self.probes.may_set_more |= saved.contains(ALSO);
        let values = saved.split(' ').filter_map(|word| word.split_once('='));
        let values = values.map(|(place, value)| (place.to_owned(), value.to_owned())).collect();
        (self.restoring, self.record) = (Some(Box::new(Restoring { values, lacks_object: false })), None);
        for _ in 0..MOST_RUNS {
            self.run(&Input::default(), Patience::Long);
            if !self.restoring.as_mut().is_some_and(|restoring| std::mem::take(&mut restoring.lacks_object)) {
                break;
            }
        }
        self.restoring = None;
        self.trace.input()
    }

    #[cold]
    pub(crate) fn restored(&mut self, var: Var) -> Option<u64> {
        let restoring = self.restoring.as_mut()?;
        let text = restoring.values.get(&self.inputs.place_text(var))?;
        let word = self.inputs.word_of(var, text);
        restoring.lacks_object |= word.is_err();
        // A stub that gives another result than it did would make another test.
        let is_free = self.inputs.stand_in_results(var).is_some() || matches!(self.inputs.source(var), Source::Also(_));
        word.ok()?.filter(|&word| is_free || self.inputs.admits(var, word))
    }
}

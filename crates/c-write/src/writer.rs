//! Puts the parts of a test together.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use vouchsafe_c_suite::Callback;
use vouchsafe_exec::{Holder, Invocation, Machine, ObjectId, Passed, Role, Setting, Stop, Write};
use vouchsafe_ir::{FunctionId, Partner, Program, TypeId};
use vouchsafe_solve::object_of;

use crate::Script;
use crate::literal::Literals;
use crate::scene::Scene;
use crate::stubbing::ExpectedCalls;

/// What a script is for.
#[derive(Clone, Copy)]
pub enum Aim<'a> {
    /// A test. It also checks some of these places, which other tests of the function see written.
    Test { watched: &'a [Write] },
    /// A run that faults, so there is nothing to check.
    Reproducer,
}

/// Writes the tests of one file.
pub struct Writer<'p> {
    program: &'p Program,
    pub(crate) literals: Literals<'p>,
    /// The stub for each name and type of function pointer.
    callbacks: RefCell<BTreeMap<(String, TypeId), Callback>>,
    /// The names that the tests of an earlier run gave such stubs, each with its type.
    reserved: BTreeMap<String, String>,
    calls_stubs: RefCell<BTreeMap<FunctionId, bool>>,
}

impl<'p> Writer<'p> {
    /// `reserved` is what [`Self::callback_types`] said in an earlier run.
    pub fn new(program: &'p Program, reserved: BTreeMap<String, String>) -> Self {
        Self {
            program,
            reserved,
            literals: Literals::new(program),
            callbacks: RefCell::default(),
            calls_stubs: RefCell::default(),
        }
    }

    /// The stubs for function pointers that the scripts so far need.
    pub fn callbacks(&self) -> Vec<Callback> {
        self.callbacks.borrow().values().cloned().collect()
    }

    pub fn callback_types(&self) -> BTreeMap<String, String> {
        let current = self.callbacks().into_iter().map(|it| (it.name, self.type_text(it.ty)));
        self.reserved.clone().into_iter().chain(current).collect()
    }

    fn type_text(&self, ty: TypeId) -> String {
        let types = &self.program.types;
        let spelling = types[types[ty].canonical].spelling.as_ref().or(types[ty].spelling.as_ref());
        spelling.map(|spelling| spelling.declare("")).unwrap_or_default()
    }

    pub(crate) fn may_call_stubs(&self, machine: &Machine) -> bool {
        let function = machine.inputs.function;
        *self.calls_stubs.borrow_mut().entry(function).or_insert_with(|| machine.image.may_call_stubs(function))
    }

    /// The name of a function, or of the stub for a function pointer.
    pub(crate) fn stub_name(&self, machine: &Machine, id: ObjectId) -> String {
        let name = machine.inputs.object_name(id);
        let (Some(Role::Callback(_)), Some(ty)) = (machine.inputs.role(id), machine.inputs.declared_type(id)) else {
            return name;
        };
        let mut callbacks = self.callbacks.borrow_mut();
        let key = (name, self.program.types[ty].canonical);
        if !callbacks.contains_key(&key) {
            let base = format!("fake_{}", key.0.trim_start_matches('_'));
            let is_free = |name: &String| {
                !self.program.reserved_names.contains(name)
                    && callbacks.values().all(|it| it.name != *name)
                    && self.reserved.get(name).is_none_or(|old| *old == self.type_text(ty))
            };
            let name = std::iter::once(base.clone())
                .chain((2..).map(|number| format!("{base}_{number}")))
                .find(is_free)
                .unwrap_or(base);
            callbacks.insert(key.clone(), Callback { name, ty });
        }
        callbacks[&key].name.clone()
    }

    /// The script of the machine's recorded run; `None` if C cannot spell its inputs.
    pub fn script(&self, machine: &Machine<'p>, aim: Aim) -> Option<Script> {
        let scene = Scene::new(self, machine)?;
        let function = &self.program.functions[machine.inputs.function];
        let result_type = self.program.types.signature(function.ty?)?.result;
        let result = scene.fresh_name("result");
        let declaration = scene.declaration(result_type, &result);
        let (mut calls, mut checks) = (ExpectedCalls::default(), Vec::new());
        if let Aim::Test { watched } = aim {
            calls = scene.expected_calls();
            checks = scene.checks(declaration.as_ref().map(|_| result.as_str()), watched);
        }
        let ExpectedCalls { expectations, listed, counted, totals } = calls;
        checks.extend(totals.into_iter().map(Into::into));
        let wrapper = match machine.stop {
            Some(Stop::LeftIn(stub)) => Some(format!("CHECK_STOPS_IN({}, ", self.stub_name(machine, stub))),
            Some(Stop::Hangs) => Some("CHECK_HANGS(".to_owned()),
            _ => None,
        };
        // With nothing else to see, the test still shows that the function returns and calls nothing.
        if checks.is_empty() && wrapper.is_none() && expectations.is_empty() && matches!(aim, Aim::Test { .. }) {
            checks.push(scene.no_further_calls().into());
        }
        let stubs = scene.stub_scripts()?;
        let (mut inlined, mut earlier_calls) = (BTreeSet::new(), Vec::new());
        let (last, earlier) = scene.record.invocations.split_last()?;
        let counter = scene.fresh_name("round");
        for invocation in earlier {
            earlier_calls.extend(scene.earlier_call(invocation, &counter, &mut inlined)?);
        }
        let call = scene.call(last, &mut inlined)?;
        let mut set_up = scene.set_up(&inlined)?;
        let is_through_api = machine.inputs.is_through_api;
        let constructs_state = !is_through_api
            && scene.actors.iter().any(|(id, actor)| {
                let is_buffer = machine.inputs.role(*id).is_some() && self.program.types.class(actor.element).is_some();
                !is_buffer && (!actor.items.is_empty() || machine.inputs.role(*id).is_some())
            });
        for (index, handle) in machine.handles.iter().enumerate().filter(|(_, handle)| handle.is_declared) {
            set_up.push(format!("{} = {{ 0 }};", scene.declaration(handle.pointee, &scene.handle_names[&index])?));
        }
        set_up.extend(earlier.iter().any(|it| it.times > 2).then(|| format!("long {counter};")));
        set_up.extend(stubs);
        let (preparation, warm_ups) =
            if is_through_api { (earlier_calls, Vec::new()) } else { (Vec::new(), earlier_calls) };
        set_up.extend(preparation);
        let result = declaration.map(|declaration| (result, declaration));
        Some(Script {
            set_up,
            expectations,
            listed,
            counted,
            warm_ups,
            call,
            result,
            wrapper,
            checks,
            isolated: scene.isolated(),
            constructs_state,
        })
    }
}

impl Scene<'_, '_> {
    /// The statements of a call that comes before the one under test.
    fn earlier_call(
        &self,
        invocation: &Invocation,
        counter: &str,
        inlined: &mut BTreeSet<ObjectId>,
    ) -> Option<Vec<String>> {
        let call = self.call(invocation, inlined)?;
        let Some(handle) = invocation.makes else {
            return Some(match invocation.times {
                times @ ..=2 => vec![format!("{call};"); times as usize],
                times => vec![format!("for ({counter} = 0; {counter} < {times}; {counter}++)"), format!("    {call};")],
            });
        };
        let pointee = self.machine.handles[handle].pointee;
        let qualifier = if self.types[pointee].is_const { "const " } else { "" };
        let declaration = format!("{qualifier}{}", self.pointer_declaration(pointee, &self.handle_names[&handle])?);
        Some(match invocation.params.contains(&Passed::Output) {
            true => vec![format!("{declaration} = NULL;"), format!("{call};")],
            false => vec![format!("{declaration} = {call};")],
        })
    }

    /// The call's expression. Adds the strings that it writes as literals to `inlined`.
    fn call(&self, invocation: &Invocation, inlined: &mut BTreeSet<ObjectId>) -> Option<String> {
        let (function, mut arguments) = (&self.machine.program.functions[invocation.function].name, Vec::new());
        for (index, &passed) in invocation.params.iter().enumerate() {
            let Passed::Input(param) = passed else {
                arguments.push(match passed {
                    Passed::Handle(handle) => self.handle(handle),
                    Passed::Output => format!("&{}", self.handle_names[&invocation.makes?]),
                    _ => "NULL".to_owned(),
                });
                continue;
            };
            let ty = self.machine.inputs.declared_type(param)?;
            if self.types.class(ty).is_none() {
                arguments.push(self.actors.get(&param)?.name.clone());
                continue;
            }
            let Setting { var, word, .. } = *self.settings_of(Holder::Object(param)).first()?;
            let text = self.types.pointee(ty).and_then(|pointee| self.inline_text(word, pointee));
            inlined.extend(text.as_ref().map(|_| object_of(word)));
            let partners =
                [Partner::Name(self.machine.inputs.object_name(param)), Partner::Argument(function.to_owned(), index)];
            arguments.push(
                text.or_else(|| self.input_value(Some(var), ty, 8 * self.types[ty].size as u8, word, &partners))?,
            );
        }
        let mut slots: BTreeMap<i64, String> = BTreeMap::new();
        for setting in invocation.variable_arguments.iter().flat_map(|&area| self.settings_of(Holder::Object(area))) {
            let cell = setting.cell;
            let value = self.value(cell.ty, 8 * cell.size, setting.word, &[])?;
            let is_long = self.types.is_same(cell.ty, self.types.basic.long);
            if cell.offset % 8 != 0
                || slots.insert(cell.offset / 8, if is_long { format!("(long){value}") } else { value }).is_some()
            {
                return None;
            }
        }
        let count = slots.last_key_value().map_or(0, |last| last.0 + 1);
        arguments.extend((0..count).map(|slot| slots.remove(&slot).unwrap_or_else(|| "0".to_owned())));
        let is_macro = self.machine.program.macro_names.contains(function);
        Some(format!(
            "{}({})",
            if is_macro { format!("({function})") } else { function.to_owned() },
            arguments.join(", ")
        ))
    }
}

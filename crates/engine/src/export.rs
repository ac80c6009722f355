//! Turns the generated tests of a suite into tests that are data, for a library that is already built.

use std::collections::BTreeMap;
use std::path::Path;

use vouchsafe_c_suite::Suite;
use vouchsafe_exec::{Holder, Image, Invocation, Machine, ObjectId, Passed, Record, Role, Setting};
use vouchsafe_ir::{Class, TypeId, TypeKind};
use vouchsafe_run::{Argument, Buffer, Bytes, Call, Case, Expected, Returns, Store};
use vouchsafe_solve::{address, object_of, offset_of, signed};

use crate::Error;
use crate::past::Past;

pub const NOT_EXPORTED: &str = "a call of a function that the library does not export";
const SCRIPTED: &str = "a stub with a script";

/// The test as data, or what it has that data cannot say.
pub type Exported = Result<Case, &'static str>;

struct Exporter<'a> {
    machine: &'a Machine<'a>,
    record: &'a Record,
    case: Case,
    /// The name of each input object's buffer, and the offset of its first byte.
    buffers: BTreeMap<ObjectId, (String, i64)>,
    /// They are made before the first call.
    stores: Vec<Store>,
    handles: BTreeMap<usize, Argument>,
}

impl<'a> Exporter<'a> {
    fn settings(&self, object: ObjectId) -> impl DoubleEndedIterator<Item = &'a Setting> + use<'a> {
        self.record.settings.iter().filter(move |it| it.cell.holder == Holder::Object(object))
    }

    fn is_pointer(&self, setting: &Setting) -> bool {
        setting.cell.bits.is_none() && self.machine.program.types.class(setting.cell.ty) == Some(Class::Pointer)
    }

    fn blank(&mut self, name: &str, size: u64) -> String {
        let name = format!("{name}_{}", self.case.buffers.len());
        self.case.buffers.insert(name.clone(), Buffer { bytes: Bytes::default(), size: size as u32 });
        name
    }

    fn add_buffer(&mut self, object: ObjectId) -> Result<(), &'static str> {
        let (machine, shape) = (self.machine, self.machine.shape(object).unwrap_or_default());
        if shape.is_dead {
            return Err("memory that the library frees and did not allocate");
        }
        let element = shape.element.or(machine.inputs.declared_type(object));
        let size = element.map_or(1, |it| machine.program.types[it].size.max(1) as i64);
        let pointers = self.record.settings.iter().filter(|it| self.is_pointer(it) && object_of(it.word) == object);
        let offsets = Vec::from_iter(pointers.map(|it| offset_of(it.word)).chain([shape.start, shape.end]));
        let start = shape.origin
            + (offsets.iter().fold(shape.origin, |low, &it| low.min(it)) - shape.origin).div_euclid(16) * 16;
        let end = offsets.into_iter().chain(machine.stated_end(object)).fold(shape.origin + size, i64::max);
        let name = self.blank("input", ((end - start) as u64).next_multiple_of(size as u64));
        self.buffers.insert(object, (name.clone(), start));
        let mut bytes = Vec::new();
        for setting in self.settings(object).rev() {
            let (offset, size) = ((setting.cell.offset - start) as usize, usize::from(setting.cell.size));
            if self.is_pointer(setting) && setting.word != 0 {
                let value = self.pointer(setting.word)?;
                self.stores.push(Store { buffer: name.clone(), offset: offset as u32, size: 8, value });
            } else {
                bytes.resize(bytes.len().max(offset + size), 0);
                bytes[offset..][..size].copy_from_slice(&setting.word.to_le_bytes()[..size]);
            }
        }
        bytes.truncate(bytes.iter().rposition(|&it| it != 0).map_or(0, |last| last + 1));
        self.case.buffers.entry(name).or_default().bytes = Bytes(bytes);
        Ok(())
    }

    fn pointer(&mut self, word: u64) -> Result<Argument, &'static str> {
        let object = object_of(word);
        match self.machine.inputs.role(object) {
            _ if word == 0 => return Ok(Argument::Integer(0)),
            Some(Role::Pointee(_)) if self.buffers.contains_key(&object) => {}
            Some(Role::Pointee(_)) => self.add_buffer(object)?,
            _ => return Err("a callback, or the address of something in the library"),
        }
        let (buffer, start) = self.buffers[&object].clone();
        Ok(Argument::Address { buffer, offset: (offset_of(word) - start) as u32 })
    }

    fn input(&mut self, param: ObjectId) -> Result<Argument, &'static str> {
        let types = &self.machine.program.types;
        let ty = self.machine.inputs.declared_type(param).ok_or("a struct as an argument")?;
        let (word, bits) = (self.settings(param).next().map_or(0, |it| it.word), 8 * types[ty].size as u8);
        let (float, real) = (f32::from_bits(word as u32), f64::from_bits(word));
        match types.class(ty).ok_or("a struct as an argument")? {
            Class::Pointer => self.pointer(word),
            Class::Float if bits == 32 && float.is_finite() => Ok(Argument::Float { float }),
            Class::Float if bits == 64 && real.is_finite() => Ok(Argument::Real { real }),
            Class::Float => Err("an argument that is no finite number"),
            _ => Ok(Argument::Integer(if types.is_signed(ty) { signed(word, bits) } else { word as i64 })),
        }
    }

    fn returns(&self, ty: TypeId) -> Result<Returns, &'static str> {
        let types = &self.machine.program.types;
        Ok(match (types.class(ty), types[ty].size) {
            (None, 17..) => return Err("a large struct as a result"),
            (None | Some(Class::Float), _) => Returns::Void,
            (Some(Class::Pointer), _) => Returns::Handle,
            (_, 1) => Returns::Int8,
            (_, 2) => Returns::Int16,
            (_, 4) => Returns::Int32,
            _ => Returns::Int64,
        })
    }

    fn add_call(&mut self, invocation: &Invocation) -> Result<(), &'static str> {
        let (program, mut args) = (self.machine.program, Vec::new());
        let function = &program.functions[invocation.function];
        if !program.is_public(function) {
            return Err(NOT_EXPORTED);
        } else if invocation.variable_arguments.is_some_and(|it| self.settings(it).next().is_some()) {
            return Err("variable arguments");
        }
        let mut made = Argument::Result { result: self.case.calls.len() };
        for &passed in &invocation.params {
            args.push(match passed {
                Passed::Input(param) => self.input(param)?,
                Passed::Handle(handle) => self.handles[&handle].clone(),
                Passed::Null => Argument::Integer(0),
                Passed::Output => {
                    let buffer = self.blank("output", 8);
                    made = Argument::Load { load: buffer.clone() };
                    Argument::Address { buffer, offset: 0 }
                }
            });
        }
        self.handles.extend(invocation.makes.map(|handle| (handle, made)));
        let result = function.ty.and_then(|it| program.types.signature(it)).map(|it| it.result);
        let returns = result.map_or(Ok(Returns::Void), |it| self.returns(it))?;
        let call = Call { stores: Vec::new(), function: function.name.clone(), args, returns };
        if self.case.calls.len() + invocation.times as usize > Case::MOST_CALLS {
            return Err("too many calls");
        }
        self.case.calls.extend(std::iter::repeat_n(call, invocation.times as usize));
        Ok(())
    }

    /// The last result, and the arrays of numbers that the calls write to.
    fn expected(&self) -> Expected {
        let (machine, types) = (self.machine, &self.machine.program.types);
        let result = |at: u64| match self.case.calls.last()?.returns {
            Returns::Void => None,
            Returns::Handle => machine.peek_known(at, 8, Class::Pointer).map(|it| i64::from(it != 0)),
            width => {
                let size = [Returns::Int8, Returns::Int16, Returns::Int32]
                    .iter()
                    .position(|it| *it == width)
                    .map_or(8, |it| 1 << it);
                machine.peek_known(at, size, Class::Int).map(|it| signed(it, 8 * size))
            }
        };
        let mut results = vec![None; self.case.calls.len() - 1];
        results.push(self.record.result.and_then(result));
        let is_output = |object: ObjectId| {
            let element = machine.shape(object).and_then(|it| it.element);
            element.is_some_and(|it| matches!(types[it].kind, TypeKind::Int { .. }))
                && self.record.writes.iter().any(|it| it.object == object)
        };
        let content = |object, start: i64| {
            Bytes(
                (start..)
                    .map_while(|at| machine.peek_known(address(object, at), 1, Class::Int))
                    .map(|it| it as u8)
                    .collect(),
            )
        };
        let buffers = self
            .buffers
            .iter()
            .filter(|it| is_output(*it.0))
            .map(|(&object, (name, start))| (name.clone(), content(object, *start)));
        Expected { results, buffers: buffers.collect(), ..Expected::default() }
    }
}

/// That of the machine's recorded run.
fn case_of(machine: &Machine) -> Exported {
    let record = machine.record.as_ref().filter(|_| machine.stop.is_none()).ok_or("a call that does not return")?;
    for setting in record.settings.iter().filter(|it| it.matters) {
        let Holder::Object(id) = setting.cell.holder else { return Err(SCRIPTED) };
        match machine.inputs.role(id) {
            Some(Role::Param { .. } | Role::Pointee(_) | Role::VariableArguments { .. }) => {}
            None | Some(Role::Registers { .. }) => return Err("a variable that it sets"),
            _ => return Err(SCRIPTED),
        }
    }
    if !record.failures.is_empty() {
        return Err(SCRIPTED);
    }
    let (case, (buffers, stores, handles)) = (Case { format: Case::FORMAT, ..Case::default() }, Default::default());
    let mut exporter = Exporter { machine, record, case, buffers, stores, handles };
    for (index, handle) in machine.handles.iter().enumerate().filter(|it| it.1.is_declared) {
        let buffer = exporter.blank("object", machine.program.types[handle.pointee].size);
        exporter.handles.insert(index, Argument::Address { buffer, offset: 0 });
    }
    record.invocations.iter().try_for_each(|it| exporter.add_call(it))?;
    // In the library the real function answers where a stub did.
    let expect = record.calls.is_empty().then(|| exporter.expected());
    exporter.case.calls[0].stores = exporter.stores;
    Ok(Case { expect, ..exporter.case })
}

/// By name, each generated test that the suite still has. Edits of its text are not seen.
pub fn export(dir: &Path) -> Result<BTreeMap<String, Exported>, Error> {
    let suite = Suite::open_existing(dir)?;
    let loaded = vouchsafe_c_front::load(&suite.source(), &suite.flags()?)?;
    let (past, image, mut all) = (Past::of(suite, dir)?, Image::new(&loaded.program), BTreeMap::new());
    for (function, definition) in loaded.program.own_functions() {
        let tests = past.memo.iter().filter_map(|it| it.functions.get(&definition.name)).flat_map(|it| &it.tests);
        for (name, test) in tests.filter(|(name, _)| past.tests.iter().any(|it| it.name == **name)) {
            let mut machine = Machine::new(&image, function);
            machine.inputs.is_through_api = test.input.is_through_api();
            let input = machine.restore(&test.input.0);
            machine.run_recorded(&input);
            let is_isolated = test.input.reliance() == vouchsafe_exec::Reliance::SameFileStub;
            all.insert(name.clone(), if is_isolated { Err(SCRIPTED) } else { case_of(&machine) });
        }
    }
    Ok(all)
}

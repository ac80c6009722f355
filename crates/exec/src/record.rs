//! All that a run did which a test has to set up or can check.

use std::collections::{BTreeMap, BTreeSet};

use vouchsafe_ir::{Class, FunctionId, Pc, TypeId, TypeKind};
use vouchsafe_solve::{Cause, Value, Var, mask, object_of, offset_of};

use crate::calls::{Arguments, first_slots};
use crate::memory::{read_word, tag};
use crate::{Cell, Holder, Machine, ObjectId, Shape, Storage, StubCall};

/// The most bytes of a stub's argument that a test compares.
const LONGEST_CONTENT: usize = 64;

/// A cell that was read.
#[derive(Clone, Copy, Debug)]
pub struct Setting {
    pub var: Var,
    pub cell: Cell,
    pub word: u64,
    /// False if the memory holds this word without the test's doing.
    pub matters: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Write {
    pub object: ObjectId,
    pub offset: i64,
    pub size: u64,
    /// `None` for a copy or a fill.
    pub class: Option<Class>,
}

/// What a test passes for a parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passed {
    Input(ObjectId),
    /// An index into [`Machine::handles`].
    Handle(usize),
    /// Where the call is to store the address of the object that it makes.
    Output,
    Null,
}

/// One or more equal calls that the test makes.
#[derive(Clone, Debug)]
pub struct Invocation {
    pub function: FunctionId,
    pub params: Vec<Passed>,
    pub variable_arguments: Option<ObjectId>,
    pub times: u64,
    /// The handle that it returns or stores.
    pub makes: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Argument {
    /// A struct, or a value that a native run need not repeat.
    Unknown,
    Word(u64),
    /// A pointer to these bytes; to a string, without its terminator.
    Content {
        pointer: u64,
        bytes: Vec<u8>,
        is_text: bool,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RecordedCall {
    pub call: StubCall,
    pub arguments: Vec<Argument>,
}

#[derive(Clone, Debug, Default)]
pub struct Record {
    /// In the order of reading. Where two overlap, the earlier one counts.
    pub settings: Vec<Setting>,
    /// The one under test is the last.
    pub invocations: Vec<Invocation>,
    pub calls: Vec<RecordedCall>,
    /// The numbers that went to stubs.
    pub(crate) passed: Vec<Value>,
    pub failures: Vec<StubCall>,
    /// The type of the elements that a stub may write through a parameter, and the parameter's value.
    pub targets: BTreeMap<Holder, (TypeId, u64)>,
    /// Those targets that were uninitialised all through.
    pub blank_targets: Vec<Holder>,
    /// What stubs of the file's own functions write through their parameters.
    pub replayed_writes: Vec<(StubCall, u8, u64)>,
    pub writes: Vec<Write>,
    /// The addresses of the inputs that only a mutant uses.
    pub also: Vec<u64>,
    /// How many of the writes and of the calls are those of the public calls that build the state.
    pub prepared_writes: usize,
    pub prepared_calls: usize,
    /// The address of the result.
    pub result: Option<u64>,
    /// It goes without the counters and the instructions.
    pub(crate) is_brief: bool,
    pub counters: BTreeMap<FunctionId, Vec<u64>>,
    pub executed: BTreeMap<FunctionId, BTreeSet<Pc>>,
}

impl<'p> Machine<'p> {
    pub fn shape(&self, id: ObjectId) -> Option<Shape> {
        Some(self.memory.objects[self.memory.place(id)?].shape)
    }

    /// The word at an address now, and which of its bits a test may rely on.
    pub fn peek(&self, address: u64, size: u8, class: Class) -> Option<(u64, u64)> {
        let (id, size) = (object_of(address), usize::from(size));
        if let Some(bytes) = self.image.constant_bytes(id) {
            let at = usize::try_from(offset_of(address)).ok().filter(|at| at + size <= bytes.len())?;
            return Some((read_word(bytes, at, size), u64::MAX));
        }
        let object = &self.memory.objects[self.memory.place(id)?];
        let (start, shape) = (offset_of(address), object.shape);
        if shape.is_dead || start < shape.start || start + size as i64 > shape.end {
            return None;
        }
        let (mut word, mut known) = (0, !mask(8 * size as u8));
        for byte in 0..size {
            let at = (start - shape.start) as usize + byte;
            word |= u64::from(object.bytes.get(at).copied().unwrap_or(0)) << (8 * byte);
            let tag = object.tags.get(at).copied().unwrap_or(object.fill);
            // While the run goes on, a later read may still give such a byte another value.
            let is_open = tag == tag::UNDRAWN || object.is_havocked(at);
            let bits = match (is_open, self.frames.is_empty() || self.stop.is_some(), tag) {
                (true, false, _) => 0,
                (_, _, tag::UNDRAWN) => 0xFF,
                _ => self.known_bits(tag, class),
            };
            known |= u64::from(bits) << (8 * byte);
        }
        Some((word, known))
    }

    /// The word at an address now, if a test may rely on all of it.
    pub fn peek_known(&self, address: u64, size: u8, class: Class) -> Option<u64> {
        self.peek(address, size, class).filter(|&(_, known)| known == u64::MAX).map(|(word, _)| word)
    }

    fn known_bits(&self, tag: u32, class: Class) -> u8 {
        match tag {
            tag::CONSTANT => 0xFF,
            tag::POINTER if class == Class::Pointer => 0xFF,
            tag::FIRST_TERM.. => {
                let graph = &self.trace.graph;
                (self.known_bits_of(graph.value(tag >> 3), class) >> (8 * (tag & 7))) as u8
            }
            _ => 0,
        }
    }

    fn known_bits_of(&self, value: Value, class: Class) -> u64 {
        let term = self.trace.graph.term(value);
        match term.cause {
            _ if term.is_inexact => 0,
            Cause::Address if class == Class::Pointer && term.bits == 64 => u64::MAX,
            Cause::Address => 0,
            _ => !term.unknown,
        }
    }

    /// The string at an address now, if it is wholly known and at most `longest` characters long.
    pub fn peek_text(&self, address: u64, longest: usize) -> Option<Vec<u8>> {
        let mut text = Vec::new();
        loop {
            match self.peek_known(address + text.len() as u64, 1, Class::Int)? {
                0 => return Some(text),
                _ if text.len() == longest => return None,
                char => text.push(char as u8),
            }
        }
    }

    pub(crate) fn record_call(&mut self, call: StubCall, args: Arguments) {
        let types = &self.program.types;
        let mut arguments = Vec::new();
        if let Some(signature) = self.signature_of(call.stub).filter(|signature| signature.has_prototype) {
            for (index, (param, slot)) in
                signature.params.iter().zip(first_slots(types, signature, args.slots)).enumerate()
            {
                let value = self.argument(args, slot);
                let is_known = types.class(param.ty).is_some_and(|class| self.known_bits_of(value, class) == u64::MAX);
                let is_number = types.pointee(param.ty).is_none() && is_known;
                self.record.iter_mut().for_each(|record| record.passed.extend(is_number.then_some(value)));
                let size = self.stated_size(call.stub, signature, args, index);
                let content = types.pointee(param.ty).and_then(|pointee| self.content(value.word, pointee, size));
                arguments.push(if is_known {
                    content.unwrap_or(Argument::Word(value.word))
                } else {
                    Argument::Unknown
                });
            }
        }
        self.record
            .iter_mut()
            .for_each(|record| record.calls.push(RecordedCall { call, arguments: arguments.clone() }));
    }

    /// The first few bytes at an address, up to one that a native run need not repeat.
    fn known_bytes(&self, address: u64, size: u64) -> Vec<u8> {
        let offsets = 0..size.min(LONGEST_CONTENT as u64 / 4);
        offsets.map_while(|offset| self.peek_known(address + offset, 1, Class::Int)).map(|byte| byte as u8).collect()
    }

    /// The numbers that a recorded run left at zero and that reach what a test checks, in the order of reading.
    pub fn idle_inputs(&self) -> Vec<Var> {
        let Some(record) = &self.record else { return Vec::new() };
        let graph = &self.trace.graph;
        let written = record.writes.iter().rev().take(64).filter_map(|write| {
            let object = Some(&self.memory.objects[self.memory.place(write.object)?]).filter(|it| !it.shape.is_dead)?;
            let tag = *object.tags.get((write.offset - object.shape.start) as usize)?;
            (tag >= tag::FIRST_TERM && write.class != Some(Class::Pointer)).then(|| graph.value(tag >> 3))
        });
        let outputs = written.chain(record.passed.iter().copied().take(32));
        let flowing: BTreeSet<Var> =
            outputs.flat_map(|value| graph.inputs_of(value, 400)).map(|input| input.0).collect();
        self.trace
            .draws
            .iter()
            .filter(|draw| draw.word == 0 && flowing.contains(&draw.var))
            .map(|draw| draw.var)
            .collect()
    }

    /// What an argument points to, where that says more than the pointer.
    fn content(&self, pointer: u64, pointee: TypeId, size: Option<Value>) -> Option<Argument> {
        let types = &self.program.types;
        let is_own = self.shape(object_of(pointer)).is_none_or(|shape| shape.storage != Storage::Pointee);
        let (bytes, is_text) = match (&types[pointee].kind, size) {
            _ if !is_own => return None,
            (TypeKind::Void | TypeKind::Int { .. }, Some(size)) if size.word > 0 => {
                (self.known_bytes(pointer, size.word), false)
            }
            (TypeKind::Record { .. }, None)
                if types[pointee].is_const
                    && self.shape(object_of(pointer)).is_some_and(|it| it.storage == Storage::Local) =>
            {
                (self.known_bytes(pointer, types[pointee].size), false)
            }
            (TypeKind::Int { is_text: true, .. }, None) if types[pointee].is_const => {
                (self.peek_text(pointer, LONGEST_CONTENT)?, true)
            }
            _ => return None,
        };
        (is_text || !Vec::is_empty(&bytes)).then_some(Argument::Content { pointer, bytes, is_text })
    }
}

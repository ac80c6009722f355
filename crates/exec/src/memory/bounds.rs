//! Finds the object behind a pointer, grows it if it is an input, and says what is wrong if nothing is there.

use vouchsafe_ir::{Class, GlobalKind, TypeId, TypeKind};
use vouchsafe_search::Hint;
use vouchsafe_solve::{BinOp, Cause, Op, Value, address, object_of, offset_of};

use super::{LARGEST_INPUT, Shape, Storage, tag};
use crate::machine::{Machine, Step};
use crate::{Fault, ObjectId, Referent, Role, Stop};

/// The most bytes of one object that a run may use.
const LARGEST_USE: i64 = 1 << 20;
const LARGEST_LOCAL: u64 = 1 << 20;
/// The fixed addresses that a test can map: above the pages that the system keeps, below the sanitizer's.
const REGISTERS: std::ops::Range<u64> = 0x100_0000..0x7000_0000;

#[derive(Clone, Copy)]
pub(crate) struct Access {
    pub size: Value,
    pub align: u8,
    /// `None` for plain bytes.
    pub class: Option<Class>,
}

impl Access {
    pub fn bytes(size: Value) -> Self {
        Self { size, align: 1, class: None }
    }
}

impl<'p> Machine<'p> {
    pub(crate) fn allocate_local(&mut self, size: Value, record: Option<TypeId>) -> Step<'p, Value> {
        if size.word > LARGEST_LOCAL {
            self.hint(BinOp::ULe, 64, size, 64);
            return Err(Stop::Implausible);
        }
        self.spend(6)?;
        let shape = Shape { element: record, end: size.word as i64, align: 16, ..Shape::default() };
        let place = self.memory.add(None, shape, tag::UNINITIALISED);
        self.memory.locals.push(place);
        let object = &mut self.memory.objects[place];
        object.materialise(shape.end.min(256));
        Ok(object.address())
    }

    /// The place of a mutable object, which its first use in a run sets up.
    pub(crate) fn object_at(&mut self, pointer: Value) -> Step<'p, usize> {
        let id = object_of(pointer.word);
        if let Some(place) = self.memory.place(id) {
            return Ok(place);
        }
        self.trace.work += 10;
        let types = &self.program.types;
        let element = self.inputs.declared_type(id);
        let whole = |storage, size: u64| Shape { storage, element, end: size as i64, align: 16, ..Shape::default() };
        let (shape, fill) = match (self.image.referent(id), self.inputs.role(id)) {
            _ if self.image.constant_bytes(id).is_some() => return self.fault(Fault::WriteToConstant, [pointer; 2]),
            (Referent::Global(global), _) => return Ok(self.add_global(id, global)),
            (Referent::Errno, _) => (whole(Storage::Global, 4), tag::CONSTANT),
            (_, Some(Role::Param { .. } | Role::Result(_))) => {
                (whole(Storage::Value, element.map_or(0, |ty| types[ty].size)), tag::UNDRAWN)
            }
            (_, Some(Role::VariableArguments { .. })) => (whole(Storage::Loose, 8 * 24), tag::UNDRAWN),
            (_, Some(Role::Registers { .. })) => (whole(Storage::Loose, crate::inputs::PAGE), tag::UNDRAWN),
            _ if element.is_some_and(|ty| matches!(types[ty].kind, TypeKind::Unmodelled)) => {
                return Err(Stop::Unmodelled("an input of type va_list, long double or the like"));
            }
            (_, Some(Role::Pointee(_))) => {
                let align = element.map_or(1, |ty| types[ty].align.min(16) as u8);
                (Shape { align, ..whole(Storage::Pointee, 0) }, tag::UNDRAWN)
            }
            _ if pointer.word < 4096 => return self.null_use(pointer),
            (Referent::Nothing, _) if pointer.is_constant() => {
                return Err(Stop::Unmodelled("a fixed address that a test cannot map"));
            }
            _ => return self.wild_use(pointer),
        };
        Ok(self.memory.add(Some(id), shape, fill))
    }

    fn add_global(&mut self, id: ObjectId, global: vouchsafe_ir::GlobalId) -> usize {
        let (definition, initial) = (&self.program.globals[global], &self.image.global_bytes[global.as_u32() as usize]);
        let is_input = matches!(definition.kind, GlobalKind::Defined | GlobalKind::Extern)
            && definition.ty.is_some()
            && !self.inputs.is_through_api;
        let stream = crate::image::stream_offset(definition);
        let shape = Shape {
            storage: Storage::Global,
            element: definition.ty,
            end: initial.len() as i64,
            align: 16,
            ..Shape::default()
        };
        let place = self.memory.add(Some(id), shape, if is_input { tag::UNDRAWN } else { tag::CONSTANT });
        let object = &mut self.memory.objects[place];
        // Zeros are left to be filled in when needed: buffers can be large.
        let used = self.image.nonzero_lengths[global.as_u32() as usize];
        self.trace.work += object.materialise(used as i64) as u64 / 16;
        object.bytes[..used].copy_from_slice(&initial[..used]);
        if let Some(stream) = stream {
            object.materialise(8);
            object.put(0, 8, address(self.image.stream_id(), stream).into(), tag::POINTER);
        }
        place
    }

    /// A pointer to a fixed address, as a pointer into the object for its page.
    pub(super) fn map_registers(&mut self, pointer: Value) -> Value {
        if !REGISTERS.contains(&pointer.word) || !self.is_fixed(pointer, 6) {
            return pointer;
        }
        let offset = pointer.word % crate::inputs::PAGE;
        let page = self.inputs.object(Role::Registers { page: (pointer.word - offset) as u32 }, None);
        address(page, offset as i64).into()
    }

    /// Whether the code itself names the address, or one that it only adds an index to.
    fn is_fixed(&self, pointer: Value, depth: u32) -> bool {
        let term = self.trace.graph.term(pointer);
        match term.op {
            _ if pointer.is_constant() => REGISTERS.contains(&pointer.word),
            Op::Binary(BinOp::Add) if depth > 0 => self.is_fixed(term.a, depth - 1),
            Op::Table | Op::Select => true,
            _ => false,
        }
    }

    /// Checks an access to a mutable object, and gives its place and the index in its bytes.
    pub(crate) fn reach(&mut self, pointer: Value, access: Access) -> Step<'p, (usize, usize)> {
        if self.trace.graph.term(pointer).cause == Cause::Uninitialised {
            return self.fault(Fault::Uninitialised, [pointer; 2]);
        }
        let pointer = self.map_registers(pointer);
        let place = self.object_at(pointer)?;
        let shape = self.memory.objects[place].shape;
        let start = offset_of(pointer.word);
        let end = start + access.size.word.min(1 << 40) as i64;
        if shape.is_dead {
            self.suggest_object(pointer);
            return self.fault(Fault::DanglingPointer, [pointer, Value::default()]);
        }
        if (start - shape.origin) & i64::from(access.align - 1) != 0 {
            let low_bits = self.op(BinOp::And, 64, pointer, u64::from(access.align - 1));
            self.hint(BinOp::Eq, 64, low_bits, 0);
            return self.fault(Fault::Misaligned, [pointer, Value::default()]);
        }
        if start < shape.start || end > shape.end {
            if shape.storage != Storage::Pointee {
                return self.out_of_bounds(pointer, access.size, shape.start..shape.end);
            }
            self.grow(place, pointer, access)?;
        }
        if end - shape.start > LARGEST_USE {
            return self.too_large(pointer, access.size);
        }
        let object = &mut self.memory.objects[place];
        object.shape.align = object.shape.align.max(access.align);
        self.trace.work += 4 + object.materialise(end) as u64 / 16;
        Ok((place, (start - object.shape.start) as usize))
    }

    fn grow(&mut self, place: usize, pointer: Value, access: Access) -> Step<'p> {
        let start = offset_of(pointer.word);
        let end = start + access.size.word.min(1 << 40) as i64;
        if start < -LARGEST_INPUT || end > LARGEST_INPUT.max(self.element_size(place)) {
            return self.too_large(pointer, access.size);
        }
        self.check_length(pointer, access.size)?;
        self.guess_type(place, start, access);
        self.cover(place, start, end)
    }

    fn too_large<T>(&mut self, pointer: Value, size: Value) -> Step<'p, T> {
        let origin = address(object_of(pointer.word), 0);
        self.hint(BinOp::ULe, 64, size, 4);
        self.hint(BinOp::Eq, 64, pointer, origin);
        self.hint(BinOp::ULe, 64, size, 300);
        self.hint(BinOp::ULe, 64, pointer, origin + 256);
        Err(Stop::Implausible)
    }

    /// Checks an access to a constant object, and gives the index in its bytes.
    pub(super) fn constant_range(&mut self, bytes: &[u8], pointer: Value, size: Value) -> Step<'p, usize> {
        let start = offset_of(pointer.word);
        if start < 0 || size.word.saturating_add(start as u64) > bytes.len() as u64 {
            return self.out_of_bounds(pointer, size, 0..bytes.len() as i64);
        }
        Ok(start as usize)
    }

    #[cold]
    fn out_of_bounds<T>(&mut self, pointer: Value, size: Value, bounds: std::ops::Range<i64>) -> Step<'p, T> {
        let [start, end] = [bounds.start, bounds.end].map(|offset| address(object_of(pointer.word), offset));
        self.hint(BinOp::ULe, 64, size, end.saturating_sub(pointer.word));
        self.hint(BinOp::Eq, 64, pointer, start);
        self.hint(BinOp::ULe, 64, pointer, end.wrapping_sub(size.word));
        let mut allocated_size =
            self.allocated_sizes.iter().filter(|it| it.0 == object_of(pointer.word)).map(|it| it.1);
        if let Some(allocated) = allocated_size.next() {
            self.hint(BinOp::ULe, 64, pointer.word.wrapping_sub(start).wrapping_add(size.word), allocated);
        }
        self.suggest_object(pointer);
        self.fault(Fault::OutOfBounds, [pointer, size])
    }

    /// The pointer input that a pointer was computed from.
    pub(crate) fn pointer_input(&self, pointer: Value) -> Option<Value> {
        let graph = &self.trace.graph;
        let base =
            |value: &Value| matches!(graph.term(*value).op, Op::Binary(BinOp::Add)).then(|| graph.term(*value).a);
        let is_pointer = |var| self.inputs.vars[var].own != 0;
        std::iter::successors(Some(pointer), base).last().filter(|&root| graph.as_var(root).is_some_and(is_pointer))
    }

    /// Suggests giving the input behind a pointer another object.
    pub(crate) fn suggest_object(&mut self, pointer: Value) {
        if let Some(root) = self.pointer_input(pointer)
            && let Some(var) = self.trace.graph.as_var(root)
        {
            let others = self.inputs.likely_targets(var).filter(|&target| target != root.word);
            self.trace.hints.extend(others.map(|target| Hint::Set(var, target)));
        }
    }

    #[cold]
    pub(crate) fn null_use<T>(&mut self, pointer: Value) -> Step<'p, T> {
        if self.trace.graph.term(pointer).cause == Cause::Uninitialised {
            return self.fault(Fault::Uninitialised, [pointer; 2]);
        }
        self.suggest_object(pointer);
        self.hint(BinOp::Ne, 64, pointer, pointer.word);
        self.fault(Fault::NullDereference, [pointer, Value::default()])
    }

    #[cold]
    pub(crate) fn wild_use<T>(&mut self, pointer: Value) -> Step<'p, T> {
        self.suggest_object(pointer);
        self.hint(BinOp::Eq, 64, pointer, 0);
        self.fault(Fault::WildPointer, [pointer, Value::default()])
    }
}

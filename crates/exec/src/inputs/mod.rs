//! The inputs of one subject. Each gets its number when a run first reads it, and keeps it for all later runs.

mod domains;
mod links;
mod saved;

use std::sync::Arc;

use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;
use vouchsafe_ir::{Class, FunctionId, Leaf, LeafKind, Step, TypeId, TypeKind};
use vouchsafe_solve::{Var, address, mask};

pub(crate) use saved::Restoring;

use crate::api::Use;
use crate::entry::{CallId, MOST_WARM_UPS};
use crate::sequence::Opening;
use crate::{Image, ObjectId, Referent, StandIns};

/// One call of one stub.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct StubCall {
    pub stub: ObjectId,
    /// Counted from 1.
    pub number: u32,
}

/// What a cell is part of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Holder {
    /// The value that an object has before the call.
    Object(ObjectId),
    /// What a stub writes through a parameter.
    Write(StubCall, u8),
    Errno(StubCall),
}

/// A scalar, or a byte of bit-fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Cell {
    pub holder: Holder,
    pub offset: i64,
    pub size: u8,
    pub ty: TypeId,
    /// The bits that a byte of bit-fields uses.
    pub bits: Option<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    Cell(Cell),
    /// Whether an allocation fails.
    Fails(StubCall),
    /// Whether a function of the file is stubbed.
    Isolates(FunctionId),
    /// Whether a buffer may be longer than the length that comes with it.
    Overlong(ObjectId),
    /// How many different calls come before the one under test.
    WarmUps,
    /// How many more times than once this one of them is made.
    Repeats(u8),
    /// Which stub call, of all, never returns; 0 for none.
    LastCall,
    /// Which public function is called, or where an object comes from.
    Chooses(Opening),
    /// How many more times than once such a call is made.
    Times(CallId),
    /// The address of an input that the test sets and watches although only a mutant uses it; 0 for no more of them.
    Also(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    Param {
        call: CallId,
        index: u8,
    },
    /// Slots of 8 bytes.
    VariableArguments {
        call: CallId,
    },
    /// The page of memory at a fixed address.
    Registers {
        page: u32,
    },
    Pointee(Var),
    Result(StubCall),
    /// A stub for function pointers with the name of this one, and its type.
    Callback(Var),
}

#[derive(Clone, Debug)]
pub(crate) struct InputObject {
    pub role: Role,
    /// The declared type of each element; `None` if only its uses can tell.
    pub ty: Option<TypeId>,
    /// It is a buffer, and in some run a second pointer pointed into it.
    pub is_shared: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct VarInfo<'p> {
    pub source: Source,
    /// The member that a cell is, or lies in.
    member: Option<&'p str>,
    /// For a pointer, the address of its own object; 0 if it can have none.
    pub own: u64,
    /// The word while it is not set, for a cell of an input object.
    pub default: u64,
    named: Option<Arc<[u64]>>,
    /// The read that first came to a cell.
    probe: Option<Probe>,
}

/// Which byte of what is read, and how.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Probe {
    pub holder: Holder,
    /// The holder is an array of this type, with element 0 at `origin`.
    pub element: TypeId,
    pub origin: i32,
    pub offset: i32,
    pub size: u8,
    pub class: Class,
}

#[derive(Clone)]
pub struct Inputs<'p> {
    pub image: &'p Image<'p>,
    pub function: FunctionId,
    /// State comes from calls of public functions alone.
    pub is_through_api: bool,
    /// The calls that inputs have chosen, from [`FIRST_CHOSEN`] on.
    steps: Vec<(Opening, FunctionId, Use)>,
    by_step: FxHashMap<(Opening, FunctionId, Use), CallId>,
    pub(crate) vars: PrimaryMap<Var, VarInfo<'p>>,
    pub(crate) objects: Vec<InputObject>,
    pub(crate) stand_ins: Arc<StandIns>,
    by_source: FxHashMap<Source, Var>,
    by_probe: FxHashMap<Probe, Option<Var>>,
    by_role: FxHashMap<Role, ObjectId>,
    callbacks: FxHashMap<(String, TypeId), ObjectId>,
}

pub const PAGE: u64 = 4096;
const FIRST_CHOSEN: usize = MOST_WARM_UPS as usize + 1;

/// Past this many elements or calls, a pointer is null by default, so that loops over them end.
const DEFAULT_POINTERS: u64 = 8;

impl<'p> Inputs<'p> {
    pub fn new(image: &'p Image<'p>, function: FunctionId) -> Self {
        Self {
            image,
            function,
            is_through_api: false,
            steps: Vec::new(),
            by_step: FxHashMap::default(),
            vars: PrimaryMap::new(),
            objects: Vec::new(),
            stand_ins: Arc::default(),
            by_source: FxHashMap::default(),
            by_probe: FxHashMap::default(),
            by_role: FxHashMap::default(),
            callbacks: FxHashMap::default(),
        }
    }

    pub fn source(&self, var: Var) -> Source {
        self.vars[var].source
    }

    pub fn cell(&self, var: Var) -> Option<Cell> {
        if let Source::Cell(cell) = self.source(var) { Some(cell) } else { None }
    }

    /// Whether the input is a whole argument of the function under test.
    pub fn is_argument(&self, var: Var) -> bool {
        let is_param = |id| matches!(self.role(id), Some(Role::Param { .. }));
        self.vars[var].member.is_none()
            && matches!(self.cell(var), Some(Cell { holder: Holder::Object(id), .. }) if is_param(id))
    }

    pub(crate) fn input_object(&self, id: ObjectId) -> Option<&InputObject> {
        if let Referent::Input(index) = self.image.referent(id) { self.objects.get(index) } else { None }
    }

    pub fn role(&self, id: ObjectId) -> Option<Role> {
        self.input_object(id).map(|object| object.role)
    }

    /// The declared type of an input object's elements, of a global, or of a function.
    pub fn declared_type(&self, id: ObjectId) -> Option<TypeId> {
        match self.image.referent(id) {
            Referent::Function(function) => self.image.program.functions[function].ty,
            Referent::Global(global) => self.image.program.globals[global].ty,
            Referent::Errno => Some(self.image.program.types.basic.int),
            _ => self.input_object(id)?.ty,
        }
    }

    pub(crate) fn object(&mut self, role: Role, ty: Option<TypeId>) -> ObjectId {
        *self.by_role.entry(role).or_insert_with(|| {
            self.objects.push(InputObject { role, ty, is_shared: false });
            self.image.input_id(self.objects.len() - 1)
        })
    }

    pub(crate) fn note_alias(&mut self, id: ObjectId) {
        if let Referent::Input(index) = self.image.referent(id)
            && let Some(object) = self.objects.get_mut(index)
        {
            object.is_shared = object.ty.is_some_and(|ty| self.image.program.types.class(ty).is_some());
        }
    }

    /// `None` once there are too many.
    pub(crate) fn call_at(&mut self, opening: Opening, function: FunctionId, used: Use) -> Option<CallId> {
        let (step, next) = ((opening, function, used), CallId::try_from(FIRST_CHOSEN + self.steps.len()));
        if let Some(&call) = self.by_step.get(&step) {
            return Some(call);
        }
        self.by_step.insert(step, next.ok()?);
        self.steps.push(step);
        next.ok()
    }

    fn step(&self, call: CallId) -> Option<(Opening, FunctionId, Use)> {
        self.steps.get(usize::from(call).checked_sub(FIRST_CHOSEN)?).copied()
    }

    /// An input that is no cell.
    pub(crate) fn switch(&mut self, source: Source) -> Var {
        let vars = &mut self.vars;
        *self.by_source.entry(source).or_insert_with(|| {
            vars.push(VarInfo { source, member: None, own: 0, default: 0, named: None, probe: None })
        })
    }

    /// The cell that holds a byte; `None` for padding.
    #[inline]
    pub(crate) fn probe(&mut self, probe: Probe) -> Option<Var> {
        if let Some(&known) = self.by_probe.get(&probe) {
            return known;
        }
        let found = self.find_cell(probe);
        self.by_probe.insert(probe, found);
        found
    }

    fn find_cell(&mut self, probe: Probe) -> Option<Var> {
        let Probe { holder, element, origin, offset, size, class } = probe;
        let types = &self.image.program.types;
        let (index, within) = element_at(types, element, i64::from(offset - origin))?;
        let leaf = types.leaf_at(element, within, size, class);
        let bits = match leaf.kind {
            LeafKind::Padding => return None,
            LeafKind::Bits(bits) => Some(bits),
            LeafKind::Scalar => None,
        };
        let offset = i64::from(offset) - (within - leaf.offset) as i64;
        let source = Source::Cell(Cell { holder, offset, size: leaf.size, ty: leaf.ty, bits });
        Some(self.by_source.get(&source).copied().unwrap_or_else(|| self.add_cell(source, probe, &leaf, index)))
    }

    fn add_cell(&mut self, source: Source, probe: Probe, leaf: &Leaf, index: i64) -> Var {
        let (types, holder) = (&self.image.program.types, probe.holder);
        let member = types.last_field(&leaf.path).map(|field| field.name.as_str());
        let named: Option<Arc<[u64]>> = match &types[leaf.ty].kind {
            TypeKind::Enum { enumerators, .. } => {
                Some(enumerators.iter().map(|it| it.1 as u64 & mask(8 * leaf.size)).collect())
            }
            _ => None,
        };
        let mut default =
            named.as_ref().filter(|words| !words.contains(&0)).and_then(|words| words.first().copied()).unwrap_or(0);
        let var = self.vars.push(VarInfo { source, member, own: 0, default, named, probe: Some(probe) });
        self.by_source.insert(source, var);
        if let Some(pointee) = types.pointee(leaf.ty).filter(|_| leaf.kind == LeafKind::Scalar) {
            let own = self.own_object_for(var, pointee).map_or(0, |id| address(id, 0));
            let elements = leaf.path.iter().map(|step| if let Step::Element(index) = step { *index } else { 0 });
            let is_far =
                elements.chain([index.unsigned_abs(), self.call_number(holder)]).any(|it| it >= DEFAULT_POINTERS);
            default = if is_far || self.is_recursive(holder, pointee) { 0 } else { own };
            self.vars[var].own = own;
        }
        self.vars[var].default = self.stand_in_results(var).map_or(default, |words| words[0]);
        var
    }

    fn own_object_for(&mut self, var: Var, pointee: TypeId) -> Option<ObjectId> {
        let types = &self.image.program.types;
        let mut element = pointee;
        while let TypeKind::Array { element: inner, length: None } = types[element].kind {
            element = inner;
        }
        if let Some(signature) = types.signature(pointee) {
            let parts = signature.params.iter().map(|param| param.ty).chain([signature.result]);
            if !{ parts }.all(|part| types[part].spelling.is_some()) {
                return None;
            }
            let key = (self.name_of(var), types[pointee].canonical);
            let id =
                self.callbacks.get(&key).copied().unwrap_or_else(|| self.object(Role::Callback(var), Some(pointee)));
            self.callbacks.insert(key, id);
            return Some(id);
        }
        let is_declarable = types[element].size > 0 && types[types[element].unqualified].spelling.is_some();
        Some(self.object(Role::Pointee(var), is_declarable.then_some(element)))
    }

    fn call_number(&self, holder: Holder) -> u64 {
        match holder {
            Holder::Write(call, _) | Holder::Errno(call) => call.number.into(),
            Holder::Object(id) => match self.role(id) {
                Some(Role::Result(call)) => call.number.into(),
                _ => 0,
            },
        }
    }

    /// Whether a pointer in this holder leads to a record of a type that already led here.
    fn is_recursive(&self, holder: Holder, pointee: TypeId) -> bool {
        let types = &self.image.program.types;
        let parent = |holder: &Holder| match *holder {
            Holder::Object(id) => match self.role(id)? {
                Role::Pointee(var) => Some(self.cell(var)?.holder),
                _ => None,
            },
            _ => None,
        };
        let has_type = |holder| matches!(holder, Holder::Object(id) if self.declared_type(id).is_some_and(|ty| types.is_same(ty, pointee)));
        std::iter::successors(Some(holder), parent).enumerate().any(|(depth, holder)| depth > 6 || has_type(holder))
    }

    /// What the source calls an input: its member, or else its holder.
    pub fn name_of(&self, var: Var) -> String {
        match (self.vars[var].member, self.cell(var).map(|cell| cell.holder)) {
            (Some(member), _) => member.to_owned(),
            (_, Some(Holder::Object(id))) => self.object_name(id),
            (_, Some(Holder::Write(call, index))) => self.param_name(call.stub, index),
            _ => "errno".to_owned(),
        }
    }

    pub fn param_name(&self, function: ObjectId, index: u8) -> String {
        let signature = self.declared_type(function).and_then(|ty| self.image.program.types.signature(ty));
        signature.map_or_else(String::new, |signature| signature.param_name(index.into()))
    }

    /// What the source calls an object, or the pointer to it.
    pub fn object_name(&self, id: ObjectId) -> String {
        match (self.image.referent(id), self.role(id)) {
            (Referent::Function(function), _) => self.image.program.functions[function].name.clone(),
            (Referent::Global(global), _) => self.image.program.globals[global].name.clone(),
            (Referent::Errno, _) => "errno".to_owned(),
            (_, Some(Role::Param { call, index })) => {
                self.param_name(self.image.function_id(self.step(call).map_or(self.function, |step| step.1)), index)
            }
            (_, Some(Role::Pointee(var) | Role::Callback(var))) => self.name_of(var),
            (_, Some(Role::Result(call))) => format!("{}_result", self.object_name(call.stub)),
            _ => "argument".to_owned(),
        }
    }
}

/// Which element of an array holds the byte at `offset`, and where in it. One with a flexible member has no neighbour.
pub fn element_at(types: &vouchsafe_ir::Types, element: TypeId, offset: i64) -> Option<(i64, u64)> {
    let size = types[element].size as i64;
    if size == 0 || types.flexible_member(element).is_some() {
        return u64::try_from(offset).ok().map(|within| (0, within));
    }
    Some((offset.div_euclid(size), offset.rem_euclid(size) as u64))
}

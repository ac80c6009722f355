//! What all runs of one program share.

use std::ops::Range;

use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::FxHashMap;
use vouchsafe_evidence::Criterion;
use vouchsafe_ir::{
    Body, Call, Constant, EdgeId, FunctionId, Global, GlobalId, GlobalKind, Inst, Mark, Origin, Pc, Program, Slot,
    Treatment,
};
use vouchsafe_solve::{Value, address};

use crate::Contract;
use crate::api::Api;
use crate::library::{self, Model};

/// The upper half of a pointer. Functions and globals come first, then the library's objects, then the inputs.
pub type ObjectId = u32;

/// Objects from here on are made by a run: locals and allocations.
pub(crate) const FIRST_DYNAMIC: ObjectId = 1 << 24;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Referent {
    /// Null, or a fixed address.
    Nothing,
    Function(FunctionId),
    Global(GlobalId),
    Errno,
    /// What `stdin`, `stdout` and `stderr` point to.
    Stream,
    /// An index into the library's constant tables.
    Table(usize),
    /// An index into the subject's input objects.
    Input(usize),
    Dynamic,
}

#[derive(Clone)]
pub(crate) struct FunctionFacts {
    pub treatment: Treatment,
    pub model: Option<Model>,
    pub edges: Range<u32>,
    /// The jumps that only ever lead back to themselves.
    pub idle_loops: Vec<Pc>,
}

/// The fork that an edge belongs to.
#[derive(Clone, Copy, Default)]
pub(crate) struct EdgeFacts<'p> {
    pub first: u32,
    pub ways: u32,
    /// `None` for a branch.
    pub cases: Option<&'p [(u64, u32)]>,
    /// It is part of a decision with several conditions.
    pub is_compound: bool,
}

pub struct Image<'p> {
    pub program: &'p Program,
    pub(crate) constants: Vec<Value>,
    /// Initial values, with addresses filled in.
    pub(crate) global_bytes: Vec<Vec<u8>>,
    /// How many bytes of each come before its trailing zeros.
    pub(crate) nonzero_lengths: Vec<usize>,
    pub(crate) tables: Vec<Vec<u8>>,
    pub(crate) functions: Vec<FunctionFacts>,
    pub(crate) edges: Vec<EdgeFacts<'p>>,
    /// The marks of each function, in order.
    pub(crate) marks: SecondaryMap<FunctionId, Vec<Mark>>,
    pub(crate) uses_errno: bool,
    pub(crate) api: Api,
    pub criterion: Criterion,
    pub contracts: Vec<Contract>,
    /// The slots of each call's arguments and results, by the call's place in memory.
    slots: FxHashMap<usize, (Vec<Slot>, Vec<Slot>)>,
}

impl<'p> Image<'p> {
    pub fn new(program: &'p Program) -> Self {
        let mut image = Self {
            program,
            constants: Vec::new(),
            global_bytes: Vec::new(),
            nonzero_lengths: Vec::new(),
            tables: Vec::new(),
            functions: Vec::new(),
            edges: vec![EdgeFacts::default(); program.decisions.edges.len()],
            marks: SecondaryMap::new(),
            uses_errno: program.functions.values().any(|function| function.name == "__errno_location"),
            api: Api::new(program),
            criterion: Criterion::default(),
            contracts: Vec::new(),
            slots: FxHashMap::default(),
        };
        image.tables = library::tables(image.table_id(0));
        image.constants = program.constants.values().map(|&it| Value::constant(image.word_of(it))).collect();
        image.global_bytes = program.globals.keys().map(|id| image.initial_bytes(id)).collect();
        let nonzero_length = |bytes: &Vec<u8>| bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
        image.nonzero_lengths = image.global_bytes.iter().map(nonzero_length).collect();
        for function in program.functions.values() {
            let treatment = function.treatment();
            let model = library::model(&function.name)
                .filter(|_| matches!(treatment, Treatment::Library | Treatment::Allocator));
            let edges = function.body.as_ref().map_or(0..0, |body| image.note_forks(body));
            let idle_loops = function.body.as_ref().map_or_else(Vec::new, idle_loops);
            for call in function.body.iter().flat_map(|body| &body.calls) {
                let slots = (call.args.iter().map(|it| it.1).collect(), call.results.iter().map(|it| it.1).collect());
                image.slots.insert(std::ptr::from_ref(call).addr(), slots);
            }
            image.functions.push(FunctionFacts { treatment, model, edges, idle_loops });
        }
        for (id, edge) in program.decisions.edges.iter() {
            image.edges[id.index()].is_compound = edge.marks.iter().any(|mark| match *mark {
                Mark::Condition { decision, .. } => program.decisions.decisions[decision].conditions.len() > 1,
                Mark::Arm(_) => false,
            });
        }
        for (decision, definition) in program.decisions.decisions.iter() {
            let outcomes = |index| [false, true].map(|value| Mark::Condition { decision, index, value });
            image.marks[definition.function].extend((0..definition.conditions.len() as u8).flat_map(outcomes));
        }
        program.decisions.arms.iter().for_each(|(id, arm)| image.marks[arm.function].push(Mark::Arm(id)));
        image
    }

    fn note_forks(&mut self, body: &'p Body) -> Range<u32> {
        let branches = body.insts.iter().filter_map(|inst| match *inst {
            Inst::Branch { edge, .. } => Some((edge, 2, None)),
            _ => None,
        });
        let switches =
            body.switches.iter().map(|it| (it.first_edge, it.targets.len() as u32, Some(it.cases.as_slice())));
        let mut range: Option<Range<u32>> = None;
        for (edge, ways, cases) in branches.chain(switches) {
            let first = edge.as_u32();
            self.edges[first as usize..(first + ways) as usize].fill(EdgeFacts {
                first,
                ways,
                cases,
                is_compound: false,
            });
            range = Some(range.map_or(first..first + ways, |it| it.start.min(first)..it.end.max(first + ways)));
        }
        range.unwrap_or(0..0)
    }

    fn word_of(&self, constant: Constant) -> u64 {
        match constant {
            Constant::Word(word) => word,
            Constant::Global(global, offset) => address(self.global_id(global), offset),
            Constant::Function(function) => address(self.function_id(function), 0),
            Constant::Undefined => 0,
        }
    }

    fn initial_bytes(&self, global: GlobalId) -> Vec<u8> {
        let mut bytes = self.program.globals[global].bytes.clone();
        for &(offset, target) in &self.program.globals[global].addresses {
            bytes[offset as usize..][..8].copy_from_slice(&self.word_of(target).to_le_bytes());
        }
        bytes
    }

    pub fn function_id(&self, function: FunctionId) -> ObjectId {
        1 + function.as_u32()
    }

    pub fn global_id(&self, global: GlobalId) -> ObjectId {
        1 + self.program.functions.len() as u32 + global.as_u32()
    }

    pub fn errno_id(&self) -> ObjectId {
        self.global_id(GlobalId::new(self.program.globals.len()))
    }

    pub(crate) fn stream_id(&self) -> ObjectId {
        self.errno_id() + 1
    }

    pub(crate) fn table_id(&self, index: usize) -> ObjectId {
        self.errno_id() + 2 + index as u32
    }

    pub(crate) fn input_id(&self, index: usize) -> ObjectId {
        self.table_id(self.tables.len() + index)
    }

    #[inline]
    pub fn referent(&self, id: ObjectId) -> Referent {
        let (first_global, errno, first_input) = (self.global_id(GlobalId::new(0)), self.errno_id(), self.input_id(0));
        match id {
            0 => Referent::Nothing,
            FIRST_DYNAMIC.. => Referent::Dynamic,
            _ if id >= first_input => Referent::Input((id - first_input) as usize),
            _ if id < first_global => Referent::Function(FunctionId::from_u32(id - 1)),
            _ if id < errno => Referent::Global(GlobalId::from_u32(id - first_global)),
            _ if id == errno => Referent::Errno,
            _ if id == errno + 1 => Referent::Stream,
            _ => Referent::Table((id - errno - 2) as usize),
        }
    }

    /// What a global holds when the program starts.
    pub fn initial_bytes_of(&self, id: ObjectId) -> &[u8] {
        if let Referent::Global(global) = self.referent(id) { &self.global_bytes[global.index()] } else { &[] }
    }

    /// The bytes of an object that no run can change.
    #[inline]
    pub fn constant_bytes(&self, id: ObjectId) -> Option<&[u8]> {
        match self.referent(id) {
            Referent::Global(global) if self.program.globals[global].is_const => {
                Some(&self.global_bytes[global.index()])
            }
            Referent::Table(index) => Some(&self.tables[index]),
            _ => None,
        }
    }

    pub(crate) fn slots_of(&self, call: &Call) -> (&[Slot], &[Slot]) {
        let (args, results) = &self.slots[&std::ptr::from_ref(call).addr()];
        (args, results)
    }

    /// The variable that points to this place of [`Referent::Stream`].
    pub fn stream_at(&self, offset: i64) -> Option<&'p Global> {
        self.program.globals.values().find(|global| stream_offset(global) == Some(offset))
    }

    pub(crate) fn contracts_of(&self, function: FunctionId) -> impl Iterator<Item = Contract> {
        self.contracts.iter().copied().filter(move |contract| contract.function == function)
    }

    pub fn treatment(&self, function: FunctionId) -> Treatment {
        self.functions[function.index()].treatment
    }

    pub(crate) fn marks_of(&self, edge: u32) -> &'p [Mark] {
        &self.program.decisions.edges[EdgeId::from_u32(edge)].marks
    }

    /// Whether a test of a function needs nothing but its arguments, so that no earlier call could add anything.
    pub fn is_stateless(&self, function: FunctionId) -> bool {
        let (program, types) = (self.program, &self.program.types);
        let params = program.functions[function].ty.and_then(|ty| types.signature(ty)).map(|it| &it.params);
        params.into_iter().flatten().all(|it| types.class(types.pointee(it.ty).unwrap_or(it.ty)).is_some())
            && !program.reachable_from(function).into_iter().any(|it| crate::api::mentions_state(program, it))
    }

    /// Whether some run of the function could call a stub.
    pub fn may_call_stubs(&self, function: FunctionId) -> bool {
        self.program.reachable_from(function).into_iter().any(|callee| match &self.program.functions[callee].body {
            Some(body) => body.calls.iter().any(|call| !call.callee.is_constant()),
            None => self.treatment(callee) != Treatment::Library,
        })
    }

    /// Whether a function mentions a `static` variable of a function, which only calls can change.
    pub(crate) fn has_hidden_state(&self, function: FunctionId) -> bool {
        self.program.constants_in(function).any(|constant| match constant {
            Constant::Global(global, _) => {
                self.program.globals[global].kind == GlobalKind::Local && !self.program.globals[global].is_const
            }
            _ => false,
        })
    }
}

/// Where in the object for all streams `stdin`, `stdout` or `stderr` points, if the global is one of them.
pub(crate) fn stream_offset(global: &Global) -> Option<i64> {
    let index = ["stdin", "stdout", "stderr"].iter().position(|name| *name == global.name)?;
    (global.origin == Origin::System).then_some(256 * index as i64)
}

fn idle_loops(body: &Body) -> Vec<Pc> {
    let next = |pc: Pc| match body.insts[pc as usize] {
        Inst::Jump { target } => Some(target),
        Inst::Count { .. } | Inst::Barrier => Some(pc + 1),
        _ => None,
    };
    let is_idle = |&pc: &Pc| {
        matches!(body.insts[pc as usize], Inst::Jump { target } if target <= pc)
            && std::iter::successors(next(pc), |&at| next(at)).take(8).any(|at| at == pc)
    };
    (0..body.insts.len() as Pc).filter(is_idle).collect()
}

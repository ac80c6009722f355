//! Which of a file's public functions make an object of each struct type, and which change one.

use rustc_hash::{FxHashMap, FxHashSet};
use vouchsafe_ir::{Constant, Function, FunctionId, GlobalKind, Inst, Program, Signature, TypeId, TypeKind};

use crate::lengths::words;

/// A menu with more ways than this loses its last.
pub(crate) const MOST_WAYS: usize = 200;
/// How far back a call may reach for an object that an earlier call got.
const MOST_REUSED: u8 = 3;

const STARTS: [&str; 9] = ["init", "initialize", "initialise", "create", "new", "open", "setup", "construct", "reset"];
const ENDS: [&str; 11] =
    ["free", "delete", "destroy", "deinit", "uninit", "close", "release", "cleanup", "dispose", "unref", "fini"];

/// What a call does with the object that it is made for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Use {
    /// It has no object: the call is made for what it does to the file's variables.
    None,
    Returns,
    /// It stores the object's address through this parameter.
    Outputs(u8),
    Takes(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Way {
    /// No call, or a null pointer.
    Nothing,
    /// The caller only declares the object.
    Zeroed,
    /// An object that is already there, counted from the latest.
    Reused(u8),
    Call(FunctionId, Use),
}

/// An index into [`Api::menus`].
pub(crate) type Menu = u16;

/// The ways to an object of one type.
#[derive(Clone, Copy)]
pub(crate) struct Kind {
    pub makers: Menu,
    /// Those makers that need no object of the same type.
    pub first_makers: Menu,
    pub feeders: Menu,
}

#[derive(Default)]
pub(crate) struct Api {
    /// By canonical type.
    kinds: FxHashMap<TypeId, Kind>,
    /// The calls that change the file's variables.
    pub setters: Menu,
    /// The first way of each is the plainest.
    pub menus: Vec<Vec<Way>>,
}

fn is_named(function: &Function, list: &[&str]) -> bool {
    words(&function.name).iter().any(|word| list.contains(&word.trim_end_matches(|char: char| char.is_ascii_digit())))
}

/// The structs to a member of which some function stores.
fn written_records(program: &Program) -> FxHashSet<TypeId> {
    let mut written = FxHashSet::default();
    for body in program.functions.values().filter_map(|function| function.body.as_ref()) {
        let mut within: FxHashMap<usize, Vec<TypeId>> = FxHashMap::default();
        for &inst in &body.insts {
            let (dst, base, record) = match inst {
                Inst::Member { dst, base, record, .. } => (Some(dst), base, record),
                Inst::Offset { dst, base, .. } => (Some(dst), base, None),
                Inst::Store { address, .. } => (None, address, None),
                _ => continue,
            };
            let outer = within.get(&base.index()).filter(|_| !base.is_constant()).cloned().unwrap_or_default();
            match dst {
                Some(dst) => _ = within.insert(dst as usize, outer.into_iter().chain(record).collect()),
                None => written.extend(outer.into_iter().map(|record| program.types[record].canonical)),
            }
        }
    }
    written
}

/// Whether a function mentions a variable that can change.
pub(crate) fn mentions_state(program: &Program, function: FunctionId) -> bool {
    program.constants_in(function).any(|constant| {
        matches!(constant, Constant::Global(id, _) if !program.globals[id].is_const && program.globals[id].kind != GlobalKind::Literal)
    })
}

impl Api {
    pub fn new(program: &Program) -> Self {
        let types = &program.types;
        let mut public: Vec<(FunctionId, &Function, &Signature)> = program
            .own_functions()
            .filter(|(_, function)| program.is_public(function) && !is_named(function, &ENDS))
            .filter_map(|(id, function)| Some((id, function, types.signature(function.ty?)?)))
            .filter(|(_, function, signature)| !signature.is_variadic && !function.never_returns)
            .collect();
        let record = |ty| {
            let is_declarable = |&it: &TypeId| types[types[it].unqualified].spelling.is_some();
            let is_record = |&it: &TypeId| matches!(types[it].kind, TypeKind::Record { .. });
            types.pointee(ty).filter(is_record).filter(is_declarable)
        };
        let needs = |signature: &Signature| signature.params.iter().filter(|it| record(it.ty).is_some()).count();
        public.sort_by_key(|(_, _, signature)| (needs(signature), signature.params.len()));

        let (mut api, written) = (Self::default(), written_records(program));
        let mut uses: Vec<(TypeId, FunctionId, Use)> = Vec::new();
        for &(id, _, signature) in &public {
            uses.extend(record(signature.result).map(|ty| (types[ty].canonical, id, Use::Returns)));
            for (param, index) in signature.params.iter().zip(0..=u8::MAX) {
                let changed = record(param.ty).filter(|&ty| !types[ty].is_const);
                uses.extend(changed.map(|ty| (types[ty].canonical, id, Use::Takes(index))));
                let output = types.pointee(param.ty).filter(|&ty| !types[ty].is_const).and_then(record);
                uses.extend(output.map(|ty| (types[ty].canonical, id, Use::Outputs(index))));
            }
        }
        for &(ty, ..) in &uses {
            if api.kinds.contains_key(&ty) {
                continue;
            }
            let own = || uses.iter().filter(|it| it.0 == ty).map(|&(_, function, used)| (function, used));
            let others_taken = |&(function, used): &(FunctionId, Use)| {
                let params = program.functions[function].ty.and_then(|it| types.signature(it)).map(|it| &it.params);
                let same = params.into_iter().flatten().filter_map(|it| record(it.ty));
                same.filter(|&it| types[it].canonical == ty).count() - usize::from(matches!(used, Use::Takes(_)))
            };
            let mut makers: Vec<_> = own().filter(|it| !matches!(it.1, Use::Takes(_))).collect();
            if makers.iter().all(|it| others_taken(it) > 0) {
                // A parameter that follows the object of another type is seldom what gets initialised.
                let starts = own().filter(|it| it.1 == Use::Takes(0) && is_named(&program.functions[it.0], &STARTS));
                makers.splice(..0, starts);
            }
            let first: Vec<_> = makers.iter().filter(|it| others_taken(it) == 0).copied().collect();
            // What nothing here makes or changes is plain data, which a caller fills in.
            if first.is_empty() && !written.contains(&ty) {
                continue;
            }
            let ways = |calls: &[(FunctionId, Use)]| {
                let calls = calls.iter().take(MOST_WAYS - 8).map(|&(function, used)| Way::Call(function, used));
                let zeroed = first.is_empty().then_some(Way::Zeroed);
                zeroed.into_iter().chain(calls).chain((0..MOST_REUSED).map(Way::Reused)).chain([Way::Nothing]).collect()
            };
            makers.sort_by_key(others_taken);
            let feeders = own().filter(|it| matches!(it.1, Use::Takes(_)) && !first.contains(it));
            let kind = Kind {
                makers: api.add(ways(&makers)),
                first_makers: api.add(ways(&first)),
                feeders: api.add_optional(feeders),
            };
            api.kinds.insert(ty, kind);
        }
        let changes_state = |id| program.reachable_from(id).into_iter().any(|it| mentions_state(program, it));
        let setters = public.iter().filter(|(id, _, signature)| {
            let has_object = signature.params.iter().map(|it| it.ty).chain([signature.result]);
            !{ has_object }.any(|ty| api.kind_behind(program, ty).is_some()) && changes_state(*id)
        });
        let setters: Vec<_> = setters.map(|it| (it.0, Use::None)).collect();
        api.setters = api.add_optional(setters.into_iter());
        api
    }

    fn add(&mut self, ways: Vec<Way>) -> Menu {
        self.menus.push(ways);
        (self.menus.len() - 1) as Menu
    }

    fn add_optional(&mut self, calls: impl Iterator<Item = (FunctionId, Use)>) -> Menu {
        let calls = calls.map(|(function, used)| Way::Call(function, used));
        self.add([Way::Nothing].into_iter().chain(calls).take(MOST_WAYS).collect())
    }

    /// Whether only calls may fill an object of this type.
    pub fn is_state(&self, program: &Program, ty: TypeId) -> bool {
        self.kinds.contains_key(&program.types[ty].canonical)
    }

    pub fn kind_behind(&self, program: &Program, pointer: TypeId) -> Option<Kind> {
        self.kinds.get(&program.types[program.types.pointee(pointer)?].canonical).copied()
    }
}

//! Builds the state for a call with earlier calls of public functions, which inputs choose.

use vouchsafe_ir::{Class, FunctionId, TypeId, TypeKind};
use vouchsafe_search::{Event, Hint};
use vouchsafe_solve::{BinOp, Value, object_of};

use crate::api::{Kind, MOST_WAYS, Menu, Use, Way};
use crate::entry::{CallId, Request};
use crate::machine::{EdgeOwner, Machine, Step};
use crate::{Holder, ObjectId, Passed, Role, Source, Stop};

/// How many calls may change an object, by how many calls lie between it and the one under test.
const FEEDERS: [u8; 2] = [3, 1];
const SETTERS: u8 = 3;
/// Further from the call under test than this, an object is null.
const DEEPEST: u8 = 4;
pub(crate) const MOST_TIMES: u64 = 300;

/// The cases of a fork on the number of a way.
pub(crate) static WAYS: [(u64, u32); MOST_WAYS] = {
    let (mut cases, mut way) = ([(0, 0); MOST_WAYS], 0);
    while way < MOST_WAYS {
        cases[way] = (way as u64, way as u32);
        way += 1;
    }
    cases
};

/// A place in a sequence at which an input chooses from a menu.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Opening {
    /// The call that the choice is made for, and its parameter; `None` for the file's variables.
    pub(crate) call: CallId,
    pub(crate) param: Option<u8>,
    /// 0 makes an object, and the rest change it.
    pub(crate) step: u8,
    pub(crate) menu: Menu,
}

/// An object that calls have made, and that a test has a name for.
#[derive(Clone, Copy, Debug)]
pub struct Handle {
    pub pointer: u64,
    pub pointee: TypeId,
    /// The test declares the object itself, and not a pointer to it.
    pub is_declared: bool,
    /// No call has made or initialised it.
    pub(crate) is_raw: bool,
    /// The function and the parameter that it was made for.
    pub made_for: (FunctionId, u8),
}

impl<'p> Machine<'p> {
    pub(crate) fn set_variables(&mut self) -> Step<'p> {
        for step in 1..=SETTERS {
            self.feed(Opening { call: 0, param: None, step, menu: self.image.api.setters }, 0, None)?;
        }
        Ok(())
    }

    /// The object for a parameter, as an index into the handles; `None` for null.
    pub(crate) fn obtain(&mut self, request: Request, param: u8, ty: TypeId, kind: Kind) -> Step<'p, Option<usize>> {
        let (types, depth) = (&self.program.types, request.depth);
        let Some(pointee) = types.pointee(ty).filter(|_| depth < DEEPEST) else { return Ok(None) };
        let menu = if depth < 2 { kind.makers } else { kind.first_makers };
        let opening = Opening { call: request.call, param: Some(param), step: 0, menu };
        let (way, chosen) = self.choose(opening, depth);
        let blank =
            Handle { pointer: 0, pointee, is_declared: false, is_raw: false, made_for: (request.function, param) };
        let handle = match way {
            Way::Nothing => return Ok(None),
            Way::Reused(back) => {
                let alike =
                    (0..self.handles.len()).rev().filter(|&it| types.is_same(self.handles[it].pointee, pointee));
                let found = alike.filter(|&it| self.handles[it].pointer != 0).nth(back.into());
                self.trace.hints.extend(found.is_none().then_some(Hint::Make(chosen, 0)));
                found.ok_or(Stop::Implausible)?
            }
            Way::Zeroed => self.declare(Handle { is_raw: true, ..blank })?,
            Way::Call(function, used) => self.make(opening, depth, function, used, blank)?,
        };
        self.require_usable(handle, pointee)?;
        if !matches!(way, Way::Reused(_)) && !types[self.handles[handle].pointee].is_const {
            for step in 1..=FEEDERS.get(usize::from(depth)).copied().unwrap_or(0) {
                self.feed(Opening { step, menu: kind.feeders, ..opening }, depth, Some(handle))?;
            }
        }
        Ok(Some(handle))
    }

    /// A caller must not go on with an object that it did not get, or has given back.
    pub(crate) fn require_usable(&self, handle: usize, wanted: TypeId) -> Step<'p> {
        let (Handle { pointer, pointee, .. }, types) = (self.handles[handle], &self.program.types);
        let is_gone = object_of(pointer) == 0 || self.shape(object_of(pointer)).is_some_and(|shape| shape.is_dead);
        if is_gone || (types[pointee].is_const && !types[wanted].is_const) { Err(Stop::Implausible) } else { Ok(()) }
    }

    fn zeroed(&mut self, size: u64, record: Option<TypeId>) -> Step<'p, Value> {
        let place = self.allocate_local(size.into(), record)?;
        self.fill(place, Value::default(), size.into())?;
        self.record.iter_mut().for_each(|record| record.writes.retain(|it| it.object != object_of(place.word)));
        Ok(place)
    }

    fn declare(&mut self, handle: Handle) -> Step<'p, usize> {
        let pointee = self.program.types[handle.pointee].unqualified;
        let pointer = self.zeroed(self.program.types[pointee].size, Some(pointee))?.word;
        self.handles.push(Handle { pointer, pointee, is_declared: true, ..handle });
        Ok(self.handles.len() - 1)
    }

    fn make(&mut self, opening: Opening, depth: u8, function: FunctionId, used: Use, blank: Handle) -> Step<'p, usize> {
        let types = &self.program.types;
        let signature = self.signature_of(self.image.function_id(function)).ok_or(Stop::Implausible)?;
        let request = self.request(opening, depth, function, used)?;
        let (pointer, ty) = match used {
            Use::Takes(param) => {
                let handle = self.declare(blank)?;
                let given = (param, Passed::Handle(handle), self.handles[handle].pointer.into());
                return self.prepare(Request { given: Some(given), ..request }).map(|_| handle);
            }
            Use::Outputs(param) => {
                let place = self.zeroed(8, None)?;
                self.prepare(Request { given: Some((param, Passed::Output, place)), ..request })?;
                (self.load(place, 8, 8, Class::Pointer)?, types.pointee(signature.params[usize::from(param)].ty))
            }
            _ => (self.prepare(request)?, Some(signature.result)),
        };
        let is_null = self.op(BinOp::Eq, 64, pointer, 0);
        self.require_known(is_null)?;
        self.hint(BinOp::Ne, 64, pointer, 0);
        let pointee = ty.and_then(|ty| types.pointee(ty)).ok_or(Stop::Implausible)?;
        self.handles.push(Handle { pointer: pointer.word, pointee, ..blank });
        let handle = self.handles.len() - 1;
        self.record.iter_mut().flat_map(|record| record.invocations.last_mut()).for_each(|it| it.makes = Some(handle));
        Ok(handle)
    }

    fn feed(&mut self, opening: Opening, depth: u8, handle: Option<usize>) -> Step<'p> {
        let (Way::Call(function, used), _) = self.choose(opening, depth) else { return Ok(()) };
        let mut request = self.request(opening, depth, function, used)?;
        request.times += self.switch(Source::Times(request.call), 32).word;
        if let (Some(handle), Use::Takes(param)) = (handle, used) {
            request.given = Some((param, Passed::Handle(handle), self.handles[handle].pointer.into()));
        }
        self.prepare(request)?;
        handle.map_or(Ok(()), |handle| self.require_usable(handle, self.handles[handle].pointee))
    }

    fn request(&mut self, opening: Opening, depth: u8, function: FunctionId, used: Use) -> Step<'p, Request> {
        let call = self.inputs.call_at(opening, function, used).ok_or(Stop::Implausible)?;
        Ok(Request { function, call, depth: depth + 1, times: 1, given: None })
    }

    /// What goes wrong in such a call is a matter for the tests of its own function.
    fn prepare(&mut self, request: Request) -> Step<'p, Value> {
        self.prepared_calls += 1;
        self.invoke(request).map_err(|stop| match stop {
            Stop::Fault(_) | Stop::LeftIn(_) | Stop::Hangs => Stop::Implausible,
            other => other,
        })
    }

    fn choose(&mut self, opening: Opening, depth: u8) -> (Way, Value) {
        let ways = &self.image.api.menus[usize::from(opening.menu)];
        if ways.len() == 1 {
            return (ways[0], Value::default());
        }
        let value = self.switch(Source::Chooses(opening), 8);
        let (count, owners) = (ways.len() as u32, &mut self.edge_owners);
        // Were each opening a fork of its own, every new combination of calls would look like progress.
        let key = (opening.menu, opening.param.filter(|_| depth == 0), depth);
        let fork = *self.choice_forks.entry(key).or_insert_with(|| {
            owners.extend((0..count).map(|way| EdgeOwner::Choice { way, ways: count }));
            owners.len() as u32 - count
        });
        let way = Some(value.word as u32).filter(|&way| way < count).unwrap_or(0);
        self.trace.events.push(Event { value, fork, taken: fork + way, is_aside: false });
        self.trace.take(fork + way, 1);
        (ways[way as usize], value)
    }

    /// Whether a test of public calls may not choose what an input object holds.
    pub(crate) fn is_off_limits(&self, id: ObjectId, element: TypeId, is_guessed: bool) -> bool {
        let holder = |&id: &ObjectId| match self.inputs.role(id)? {
            Role::Pointee(var) => match self.inputs.cell(var)?.holder {
                Holder::Object(id) => Some(id),
                _ => None,
            },
            _ => None,
        };
        let is_record = matches!(self.program.types[element].kind, TypeKind::Record { .. });
        let root = || std::iter::successors(Some(id), holder).last().and_then(|root| self.inputs.role(root));
        (self.image.api.is_state(self.program, element) || (is_guessed && is_record))
            && matches!(root(), Some(Role::Param { .. } | Role::VariableArguments { .. }))
    }
}

//! Stubs for the file's own functions. Each replays something that the real function was seen to do.

use std::collections::BTreeMap;

use vouchsafe_ir::{Class, FunctionId, TypeKind};
use vouchsafe_search::Input;
use vouchsafe_solve::{Value, address, object_of, offset_of};

use crate::calls::{Arguments, first_slots};
use crate::interpret::Results;
use crate::machine::{Machine, Step};
use crate::{Holder, ObjectId, Referent, Role, Source, Stop, Write};

const MOST_RESULTS: usize = 48;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Target {
    /// What this parameter points to.
    Param(u8),
    Global(ObjectId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Effect {
    /// The scalar that a parameter points to got this value.
    Output { param: u8, word: u64 },
    /// These bytes changed in a way that the stub does not repeat, so nothing may depend on them afterwards.
    Unrepeated { target: Target, offset: i64, size: u64 },
}

#[derive(Clone, Debug, Default)]
pub struct StandIn {
    /// For a `void` function, one 0.
    pub(crate) results: Vec<u64>,
    effects: Vec<Vec<Effect>>,
    /// For each result, the saved input that gives it.
    pub samples: Vec<String>,
}

#[derive(Debug, Default)]
pub struct StandIns(BTreeMap<FunctionId, StandIn>);

impl StandIns {
    pub fn get(&self, function: FunctionId) -> Option<&StandIn> {
        self.0.get(&function)
    }
}

impl FromIterator<(FunctionId, StandIn)> for StandIns {
    fn from_iter<I: IntoIterator<Item = (FunctionId, StandIn)>>(stand_ins: I) -> Self {
        Self(stand_ins.into_iter().filter(|(_, stand_in)| !stand_in.results.is_empty()).collect())
    }
}

impl<'p> Machine<'p> {
    /// Each result that these inputs give, with the fewest side effects that it comes with.
    pub fn stand_in<'a>(&mut self, inputs: impl Iterator<Item = &'a Input>) -> StandIn {
        let mut seen: BTreeMap<u64, (Vec<Effect>, &Input)> = BTreeMap::new();
        for input in inputs {
            self.run_recorded(input);
            if let Some((result, effects)) = self.behaviour()
                && seen.get(&result).map_or(seen.len() < MOST_RESULTS, |known| effects.len() < known.0.len())
            {
                seen.insert(result, (effects, input));
            }
        }
        let mut stand_in = StandIn::default();
        for (result, (effects, input)) in seen {
            self.run_recorded(input);
            stand_in.results.push(result);
            stand_in.effects.push(effects);
            stand_in.samples.push(self.saved_input());
        }
        stand_in
    }

    /// The result and the side effects of the recorded run, if a stub could stand for them.
    fn behaviour(&self) -> Option<(u64, Vec<Effect>)> {
        let (record, types) = (self.record.as_ref().filter(|_| self.stop.is_none())?, &self.program.types);
        let signature =
            self.signature_of(self.image.function_id(self.inputs.function)).filter(|it| it.has_prototype)?;
        let result = match (record.result, types.class(signature.result)) {
            (None, _) => 0,
            // Of a pointer, only null says all about the result.
            (Some(at), Some(class)) => self
                .peek_known(at, types[signature.result].size as u8, class)
                .filter(|&word| class != Class::Pointer || word == 0)?,
            (Some(_), None) => return None,
        };
        let mut effects = Vec::new();
        for write in &record.writes {
            match (self.image.referent(write.object), self.inputs.role(write.object)) {
                (Referent::Global(_) | Referent::Errno, _) => {
                    effects.push(Effect::Unrepeated {
                        target: Target::Global(write.object),
                        offset: write.offset,
                        size: write.size,
                    });
                }
                (_, Some(Role::Pointee(var))) => {
                    let Holder::Object(holder) = self.inputs.cell(var)?.holder else { continue };
                    match self.inputs.role(holder) {
                        Some(Role::Param { index, .. }) => {
                            let pointee = types.pointee(signature.params[usize::from(index)].ty)?;
                            effects.push(self.effect_on(index, pointee, write));
                        }
                        Some(Role::Result(_)) => {}
                        // A stub could neither repeat such a write nor say where it went.
                        _ => return None,
                    }
                }
                _ => {}
            }
        }
        effects.sort_unstable();
        effects.dedup();
        Some((result, effects))
    }

    fn effect_on(&self, param: u8, pointee: vouchsafe_ir::TypeId, write: &Write) -> Effect {
        let types = &self.program.types;
        let is_scalar = matches!(
            types[pointee].kind,
            TypeKind::Bool | TypeKind::Int { .. } | TypeKind::Enum { .. } | TypeKind::Float
        );
        let is_whole = is_scalar && !types[pointee].is_const && write.offset == 0 && write.size == types[pointee].size;
        match is_whole.then(|| self.peek_known(address(write.object, 0), write.size as u8, Class::Int)).flatten() {
            Some(word) => Effect::Output { param, word },
            None => Effect::Unrepeated { target: Target::Param(param), offset: write.offset, size: write.size },
        }
    }

    pub(crate) fn is_isolated(&mut self, function: FunctionId) -> Step<'p, bool> {
        if function == self.inputs.function || self.inputs.stand_ins.get(function).is_none() {
            return Ok(false);
        }
        if self.liberties.always_isolate {
            return Ok(true);
        }
        let is_known = self.switches.iter().any(|it| self.inputs.source(it.0) == Source::Isolates(function));
        let isolates = self.switch(Source::Isolates(function), 1);
        if is_known { Ok(isolates.word == 1) } else { self.decide(0, isolates) }
    }

    pub(crate) fn call_stand_in(&mut self, function: FunctionId, args: Arguments) -> Step<'p, Results> {
        let (id, stand_ins, types) =
            (self.image.function_id(function), self.inputs.stand_ins.clone(), &self.program.types);
        let (Some(stand_in), Some(signature)) = (stand_ins.get(function), self.signature_of(id)) else {
            return Err(Stop::Implausible);
        };
        self.check_contracts(function, args)?;
        let call = self.note_call(id, args)?;
        let results = self.stub_result(call, signature, args)?;
        let which = stand_in.results.iter().position(|&word| word == results[0].word).ok_or(Stop::Implausible)?;
        let argument = |this: &Self, param: u8| {
            this.argument(args, first_slots(types, signature, args.slots).nth(param.into()).unwrap_or(0))
        };
        for &effect in &stand_in.effects[which] {
            match effect {
                Effect::Output { param, word } => {
                    let size = types.pointee(signature.params[usize::from(param)].ty).map_or(1, |ty| types[ty].size);
                    self.store(argument(self, param), word.into(), size as u8, 1, Class::Int)?;
                    self.record.iter_mut().for_each(|record| record.replayed_writes.push((call, param, word)));
                }
                Effect::Unrepeated { target, offset, size } => {
                    let base = match target {
                        Target::Param(param) => argument(self, param),
                        Target::Global(id) => Value::constant(address(id, 0)),
                    };
                    if base.word == 0 {
                        return self.null_use(base);
                    }
                    self.forget(address(object_of(base.word), offset_of(base.word) + offset).into(), size)?;
                }
            }
        }
        Ok(results)
    }
}

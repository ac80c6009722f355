//! Calls: inlined if the callee is small, and otherwise free to do anything.

use vouchsafe_ir::{BinOp, Body, Call, Constant, FunctionId, Inst, Passing, Program, Slot, Treatment, TypeKind};

use super::{Encoder, State};
use crate::model::{Fact, Ground};
use crate::terms::{Symbol, Term};

/// How many instructions one model may inline, how many one callee may have, and how deep calls may nest.
pub(super) const ROOM: usize = 5000;
const LARGEST_CALLEE: usize = 400;
const DEEPEST: usize = 5;

/// Library functions that write nothing, not even `errno`.
const READERS: [&str; 17] = [
    "strlen",
    "strnlen",
    "strcmp",
    "strncmp",
    "strcasecmp",
    "strncasecmp",
    "memcmp",
    "memchr",
    "strchr",
    "strrchr",
    "strstr",
    "tolower",
    "toupper",
    "abs",
    "__ctype_b_loc",
    "__ctype_tolower_loc",
    "__ctype_toupper_loc",
];

/// What keeps a function's code from showing all its runs, if anything does.
pub(crate) fn obstacle_in(program: &Program, function: FunctionId) -> Option<&str> {
    let Some(body) = &program.functions[function].body else { return Some("a missing body") };
    let returns_twice = |call: &Call| matches!(program.constant(call.callee), Some(Constant::Function(it)) if program.functions[it].returns_twice);
    body.insts.iter().find_map(|inst| match *inst {
        Inst::Unmodelled { what } => Some(body.unmodelled[what as usize].as_str()),
        Inst::Call { call } if returns_twice(&body.calls[call as usize]) => Some("setjmp"),
        _ => None,
    })
}

fn fits(body: &Body, call: &Call) -> bool {
    let is_alike =
        |one: &Slot, other: &Slot| (one.bits, one.class, one.passing) == (other.bits, other.class, other.passing);
    body.params.len() <= call.args.len()
        && call.results.len() <= body.results.len()
        && body.params.iter().zip(&call.args).all(|(param, arg)| is_alike(param, &arg.1))
        && body.results.iter().zip(&call.results).all(|(result, wanted)| is_alike(result, &wanted.1))
}

/// Clang copies a struct argument with ordinary loads, even if it is volatile.
fn takes_a_record(program: &Program, function: FunctionId) -> bool {
    let kind = program.functions[function].ty.map(|ty| &program.types[ty].kind);
    let Some(TypeKind::Function(signature)) = kind else { return false };
    signature.params.iter().any(|param| matches!(program.types[param.ty].kind, TypeKind::Record { .. }))
}

impl Encoder<'_> {
    /// Says whether the call may return.
    pub(super) fn call(&mut self, state: &mut State, call: &Call) -> bool {
        let mut args: Vec<Term> = call.args.iter().map(|&(arg, slot)| self.read(state, arg, slot.bits)).collect();
        let callee =
            if let Some(Constant::Function(callee)) = self.program.constant(call.callee) { Some(callee) } else { None };
        let mut results = Vec::new();
        match callee {
            Some(callee) if self.may_inline(callee, call) => {
                let is_subject = self.is_subject_call(callee);
                if takes_a_record(self.program, callee) {
                    let any = |arg: &(_, Slot)| self.model.terms.symbol(Symbol::Unknown, arg.1.bits, state.node);
                    args = call.args.iter().map(any).collect();
                }
                let Some(returned) = self.inline(state, callee, &args, is_subject) else { return false };
                results = returned;
            }
            Some(callee)
                if self.program.functions[callee].treatment() == Treatment::Library
                    && !self.program.functions[callee].is_weak =>
            {
                self.call_library(state, callee, &args, &mut results);
            }
            _ => state.memory = self.model.memories.unknown(state.node),
        }
        for (index, &(dst, slot)) in call.results.iter().enumerate() {
            let known = results.get(index).copied().flatten();
            state.registers[dst as usize] =
                Some(known.unwrap_or_else(|| self.model.terms.symbol(Symbol::Unknown, slot.bits, state.node)));
        }
        true
    }

    pub(super) fn is_switch(&self, call: &Call) -> bool {
        self.switch.is_some_and(|switch| self.program.constant(call.callee) == Some(Constant::Function(switch)))
    }

    /// Until a run first infects a mutant, it is a run of the original.
    pub(super) fn probe(&mut self, state: &mut State, call: &Call, is_subject: bool) {
        let [(probe, _), (infects, _)] = call.args[..] else { return };
        if let (Some(Constant::Word(probe)), true) = (self.program.constant(probe), is_subject) {
            let infects = self.read(state, infects, 32);
            let condition = self.model.terms.with_word(BinOp::Ne, infects, 0);
            let link = self.model.add_link(state.node, Some(condition), None);
            self.model.probe_links.entry(probe as u32).or_default().push(link);
        }
        call.results
            .iter()
            .for_each(|&(dst, slot)| state.registers[dst as usize] = Some(self.model.terms.word(0, slot.bits)));
    }

    fn is_subject_call(&self, callee: FunctionId) -> bool {
        self.called_subject == Some(callee) && self.stack.len() == 1
    }

    fn may_inline(&mut self, callee: FunctionId, call: &Call) -> bool {
        let function = &self.program.functions[callee];
        let is_exact =
            |body: &&Body| !function.is_weak && fits(body, call) && obstacle_in(self.program, callee).is_none();
        let size = function.body.as_ref().filter(is_exact).map(|body| body.insts.len());
        if self.is_subject_call(callee) {
            self.model.hides_subject |= size.is_none();
            return size.is_some();
        }
        let has_room = |&size: &usize| {
            size <= LARGEST_CALLEE.min(self.room) && self.stack.len() < DEEPEST && !self.stack.contains(&callee)
        };
        size.filter(has_room).inspect(|size| self.room -= size).is_some()
    }

    /// Moves the state past the callee, and gives its results; `None` if it never returns.
    fn inline(
        &mut self,
        state: &mut State,
        callee: FunctionId,
        args: &[Term],
        is_subject: bool,
    ) -> Option<Vec<Option<Term>>> {
        let params = &self.program.functions[callee].body.as_ref()?.params;
        let pass = |(slot, &arg): (&Slot, &Term)| {
            let Passing::ByValue(size) = slot.passing else { return arg };
            let copy = self.local(state);
            state.memory = self.model.memories.copied(state.node, state.memory, copy, arg, size.into());
            copy
        };
        let args: Vec<Term> = params.iter().zip(args).map(pass).collect();
        let returned = self.activate(callee, state, &args, is_subject)?;
        (state.node, state.memory) = (returned.node, returned.memory);
        Some(returned.registers)
    }

    fn call_library(&mut self, state: &mut State, callee: FunctionId, args: &[Term], results: &mut Vec<Option<Term>>) {
        let (memories, terms, node) = (&mut self.model.memories, &mut self.model.terms, state.node);
        let name = self.program.functions[callee].name.as_str();
        state.memory = match (name, args) {
            ("memcpy" | "memmove" | "memset", &[target, source, size]) => {
                results.push(Some(target));
                match terms.as_word(size) {
                    Some(size) if name == "memset" => {
                        memories.filled(node, state.memory, target, terms.fit(source, 8), size)
                    }
                    Some(size) => memories.copied(node, state.memory, target, source, size),
                    None => memories.clobbered(node, state.memory, target),
                }
            }
            ("__errno_location", []) => {
                results.push(Some(*self.errno.get_or_insert_with(|| terms.symbol(Symbol::Address, 64, 0))));
                state.memory
            }
            _ if READERS.contains(&name) => state.memory,
            _ => memories.unknown(node),
        };
    }

    /// Goes on only where a predicate of the arguments is true.
    pub(super) fn assume(&mut self, state: &mut State, predicate: FunctionId, args: &[Term], number: usize) {
        let Some(body) = &self.program.functions[predicate].body else { return };
        // A predicate does not have the slot through which its function returns a struct.
        let args = &args[args.len().saturating_sub(body.params.len())..];
        if obstacle_in(self.program, predicate).is_none()
            && let Some(&[Some(result)]) = self.inline(state, predicate, args, false).as_deref()
        {
            let holds = self.model.terms.fit(result, 1);
            self.model.nodes[state.node as usize].facts.push(Fact { holds, ground: Ground::Assumed(number), line: 0 });
        }
    }
}

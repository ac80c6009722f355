//! Tells which functions an edit can have changed the behaviour of.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use sha2::{Digest, Sha256};
use vouchsafe_intent::Intent;
use vouchsafe_ir::{Body, Constant, FunctionId, GlobalId, GlobalKind, Inst, Program};

pub(crate) fn short(text: impl AsRef<[u8]>) -> String {
    format!("{:.16x}", Sha256::digest(text))
}

/// A program's code in words that neither line numbers nor other functions bear on.
struct Essence<'p> {
    program: &'p Program,
    /// For each variable, its name if it has one, and its initial value apart from addresses.
    variables: Vec<String>,
}

impl<'p> Essence<'p> {
    fn new(program: &'p Program) -> Self {
        let variable = |global: &vouchsafe_ir::Global| {
            let is_named = matches!(global.kind, GlobalKind::Defined | GlobalKind::Extern);
            format!("{}={}", if is_named { &global.name } else { "" }, short(&global.bytes))
        };
        Self { program, variables: program.globals.values().map(variable).collect() }
    }

    fn constant(&self, constant: Constant) -> String {
        match constant {
            Constant::Global(id, offset) => format!("{}{offset:+}", self.variables[id.as_u32() as usize]),
            Constant::Function(id) => self.program.functions[id].name.clone(),
            other => format!("{other:?}"),
        }
    }

    fn inst(&self, body: &Body, inst: Inst) -> String {
        let text = match inst {
            Inst::Branch { condition, targets, .. } => format!("{} {targets:?}", self.program.operand_text(condition)),
            Inst::Switch { value, table, .. } => {
                let table = &body.switches[table as usize];
                format!("{} {:?} {:?}", self.program.operand_text(value), table.cases, table.targets)
            }
            Inst::Member { dst, base, offset, align, .. } => {
                self.program.inst_text(body, Inst::Member { dst, base, offset, align, record: None })
            }
            Inst::Alloca { dst, size, .. } => self.program.inst_text(body, Inst::Alloca { dst, size, record: None }),
            _ => self.program.inst_text(body, inst),
        };
        body.reads_and_writes(inst).0.into_iter().fold(text, |text, operand| match self.program.constant(operand) {
            Some(global @ Constant::Global(..)) => {
                text.replacen(&self.program.operand_text(operand), &self.constant(global), 1)
            }
            _ => text,
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Symbol {
    Function(FunctionId),
    Variable(GlobalId),
}

/// For each function, a digest of it and of all that it can come to use.
/// What `twin`, a build with other line numbers, does not agree with is left out.
pub(crate) fn of_functions(
    program: &Program,
    twin: Option<&Program>,
    intent: &Intent,
    functions: &BTreeSet<FunctionId>,
) -> BTreeMap<FunctionId, String> {
    let (essence, twin) = (Essence::new(program), twin.map(Essence::new));
    let symbol = |constant| match constant {
        Constant::Function(id) => Some(Symbol::Function(id)),
        Constant::Global(id, _) if !program.globals[id].addresses.is_empty() => Some(Symbol::Variable(id)),
        _ => None,
    };
    let function = |id: FunctionId| {
        let function = &program.functions[id];
        let spelling = function.ty.and_then(|ty| program.types[ty].spelling.as_ref());
        let mut lines = vec![format!("{} {} {spelling:?}", function.name, function.is_static)];
        let twin = twin.as_ref().and_then(|twin| Some((twin, twin.program.functions[id].body.as_ref()?)));
        if let Some(body) = &function.body {
            let line = |(pc, &inst): (usize, &Inst)| {
                let text = essence.inst(body, inst);
                if twin.is_none_or(|(twin, body)| twin.inst(body, body.insts[pc]) == text) {
                    text
                } else {
                    String::new()
                }
            };
            lines.extend(body.insts.iter().enumerate().map(line));
        }
        let assumed = intent.assumptions.iter().filter(|assumed| assumed.function == id);
        lines.extend(assumed.map(|assumed| format!("{} {}", assumed.name, assumed.text)));
        (
            Symbol::Function(id),
            (short(lines.join("\n")), BTreeSet::from_iter(program.constants_in(id).filter_map(symbol))),
        )
    };
    let mut symbols: BTreeMap<_, _> = Vec::from_iter(program.functions.keys()).into_par_iter().map(function).collect();
    for (id, global) in program.globals.iter().filter(|(_, global)| !global.addresses.is_empty()) {
        let targets = || global.addresses.iter().map(|&(_, target)| target);
        let text: Vec<String> = targets().map(|target| essence.constant(target)).collect();
        symbols.insert(Symbol::Variable(id), (short(text.join(" ")), targets().filter_map(symbol).collect()));
    }
    let digest = |&id: &FunctionId| {
        let (mut pending, mut seen) = (vec![Symbol::Function(id)], BTreeSet::from([Symbol::Function(id)]));
        while let Some(user) = pending.pop() {
            pending.extend(symbols[&user].1.iter().filter(|&&used| seen.insert(used)));
        }
        let parts: BTreeSet<&str> = seen.iter().map(|symbol| symbols[symbol].0.as_str()).collect();
        (id, short(String::from_iter(parts)))
    };
    functions.par_iter().map(digest).collect()
}

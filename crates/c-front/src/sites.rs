//! Ties the statements and calls that the source spells to LLVM's instructions, by their debug locations.
//!
//! Instructions go by their number in the function, so that the same sites serve the twin, whose lines differ.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::ast::{Lines, Outline, Place, WrittenBody, WrittenCall, WrittenStatement};
use crate::decisions::INCREMENT;
use crate::llvm::{Block, Module, Value, ValueKind};

#[derive(Default)]
pub struct Sites {
    /// Each with the instructions at which it starts.
    pub statements: Vec<(Place, Vec<usize>)>,
    /// Each with its callee's name, and its instruction.
    pub calls: Vec<(Place, Option<String>, usize)>,
}

/// The functions of the C library that clang turns into an intrinsic of another name.
const INTRINSICS: [(&str, &str); 8] = [
    ("labs", "abs"),
    ("llabs", "abs"),
    ("fmin", "minnum"),
    ("fmax", "maxnum"),
    ("bzero", "memset"),
    ("bcopy", "memmove"),
    ("mempcpy", "memcpy"),
    ("imaxabs", "abs"),
];

#[derive(Clone, Copy)]
struct Located<'m> {
    number: usize,
    block: Block<'m>,
    inst: Value<'m>,
}

/// By the function's symbol.
pub fn find(module: &Module, outline: &Outline<'_>, lines: &Lines) -> FxHashMap<String, Sites> {
    let functions: FxHashMap<_, _> = module.functions().map(|code| (code.name(), code)).collect();
    let sites = |body: WrittenBody| {
        let located = locate(*functions.get(body.symbol.as_str())?, lines, body.line);
        let statements = body.statements.iter().map(|(&start, it)| (start, entries(start, it, &located))).collect();
        let mut calls = Vec::new();
        for (&place, written) in &body.calls {
            for at in located.get(&place).into_iter().flatten() {
                let call = written_call(at.inst, written).filter(|call| !call.is_systems);
                calls.extend(call.map(|call| (place, call.callee.clone().map(|(name, _)| name), at.number)));
            }
        }
        Some((body.symbol, Sites { statements, calls }))
    };
    outline.written_bodies().filter_map(sites).collect()
}

fn locate<'m>(code: Value<'m>, lines: &Lines, mut line: u32) -> BTreeMap<Place, Vec<Located<'m>>> {
    let mut located: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (number, (block, inst)) in code.blocks().flat_map(|it| it.insts().map(move |inst| (it, inst))).enumerate() {
        let (presumed, column) = inst.debug_position();
        if let Some(physical) = lines.physical(inst.debug_file(), presumed, line) {
            line = physical;
            located.entry((line, column)).or_default().push(Located { number, block, inst });
        }
    }
    located
}

/// Clang emits code in source order, so a statement starts at the first instruction that is located inside it.
/// Later ones prove less: a counter or a jump keeps the location of whatever came before it.
fn entries(start: Place, statement: &WrittenStatement, located: &BTreeMap<Place, Vec<Located<'_>>>) -> Vec<usize> {
    let inside = located.range(start..statement.end).map(|(_, all)| all);
    let mut entries = Vec::from_iter(inside.clone().map(|all| all[0].number).min());
    if statement.has_labels {
        let is_own = |at: &&Located<'_>| at.inst != at.block.terminator() && !at.inst.calls(INCREMENT);
        let mut own: Vec<_> = inside.flatten().filter(is_own).collect();
        own.dedup_by_key(|at| at.block);
        entries.extend(own.iter().map(|at| at.number));
    }
    entries
}

/// Which of the calls that are written at its place the instruction is. The user's come before the system's.
fn written_call<'w>(inst: Value<'_>, written: &'w [WrittenCall]) -> Option<&'w WrittenCall> {
    let callee = inst.callee().filter(|callee| callee.kind() != ValueKind::LLVMInlineAsmValueKind)?;
    let symbol = callee.is_constant().then(|| callee.name());
    let best =
        |fits: &dyn Fn(&WrittenCall) -> bool| written.iter().filter(|it| fits(it)).min_by_key(|it| it.is_systems);
    let named = |fits: &dyn Fn(&str) -> bool| best(&|it| it.callee.as_ref().is_some_and(|(_, symbol)| fits(symbol)));
    match symbol.and_then(|symbol| symbol.strip_prefix("llvm.")?.split('.').next()) {
        Some(intrinsic) => named(&|function| becomes(function, intrinsic)),
        None => named(&|function| [function, without_prefix(function)].map(Some).contains(&symbol))
            .or_else(|| best(&|it| it.callee.is_none())),
    }
}

fn without_prefix(function: &str) -> &str {
    function.strip_prefix("__builtin_").unwrap_or(function)
}

fn becomes(function: &str, intrinsic: &str) -> bool {
    // Other builtins, such as `__builtin_trap`, are no functions.
    let function = if intrinsic.starts_with("mem") { without_prefix(function) } else { function };
    let names = [Some(function), function.strip_suffix(['f', 'l'])];
    names.into_iter().flatten().any(|name| name == intrinsic || INTRINSICS.contains(&(name, intrinsic)))
}

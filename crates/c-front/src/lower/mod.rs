//! Turns LLVM's module into a [`Program`].

mod arithmetic;
mod body;
mod calls;
mod control;
mod intrinsics;
mod memory;
mod null_checks;
mod registers;
mod sites;
mod statics;
mod words;

use std::collections::BTreeSet;
use std::path::Path;

use cranelift_entity::PrimaryMap;
use rustc_hash::{FxHashMap, FxHashSet};
use vouchsafe_ir::{ConstId, Constant, Decisions, Function, FunctionId, Operand, Origin, Program, TypeId};

use crate::Error;
use crate::ast::{CallSites, Lines, Outline, TypeTable};
use crate::decisions::{DecisionFinder, Marks};
use crate::llvm::{Block, Module, Type, Value, ValueKind};
use crate::sites::Sites;

/// Clang marks these only where it takes them for builtins.
const RETURNING_TWICE: [&str; 5] = ["setjmp", "sigsetjmp", "savectx", "vfork", "getcontext"];

/// What libclang and the preprocessor know about a file.
pub struct Source<'o, 'u> {
    pub path: &'o Path,
    pub outline: &'o Outline<'u>,
    pub call_sites: CallSites,
    pub lines: Lines,
    pub macro_names: BTreeSet<String>,
}

/// What the functions of a module share.
struct Linker<'a, 'u, 'm> {
    module: &'m Module,
    source: &'a Source<'a, 'u>,
    types: TypeTable<'a, 'u>,
    functions: PrimaryMap<FunctionId, Function>,
    /// Of each function and variable.
    addresses: FxHashMap<Value<'m>, Constant>,
    constants: PrimaryMap<ConstId, Constant>,
    constant_ids: FxHashMap<Constant, ConstId>,
    records: FxHashMap<Type<'m>, Option<TypeId>>,
    decisions: Decisions,
    weakened: BTreeSet<String>,
}

/// The names after `#pragma weak`. After a definition, clang ignores the pragma and gcc obeys it.
fn weakened_in(text: &[u8]) -> BTreeSet<String> {
    let name = |line: &str| {
        let rest = line.trim_start().strip_prefix('#')?.trim_start().strip_prefix("pragma")?;
        let rest = rest.trim_start().strip_prefix("weak")?.trim_start();
        rest.split(|it: char| !it.is_alphanumeric() && it != '_').next().map(str::to_owned)
    };
    String::from_utf8_lossy(text).lines().filter_map(name).collect()
}

/// `module` was compiled from `text`. The program has no named constants yet.
pub fn lower(
    module: &Module,
    text: &[u8],
    source: &Source<'_, '_>,
    sites: &FxHashMap<String, Sites>,
) -> Result<Program, Error> {
    let outline = source.outline;
    let mut linker = Linker {
        module,
        source,
        types: TypeTable::new(outline),
        functions: PrimaryMap::new(),
        addresses: FxHashMap::default(),
        constants: PrimaryMap::new(),
        constant_ids: FxHashMap::default(),
        records: FxHashMap::default(),
        decisions: Decisions::default(),
        weakened: weakened_in(text),
    };
    let needed = needed_symbols(module, outline);
    let mut functions: Vec<_> = module.functions().filter(|function| needed.contains(function)).collect();
    functions.sort_by_cached_key(|function| {
        let position = outline.home(function.name()).and_then(|home| outline.unit.expanded_at(home.location()));
        position.map_or(u32::MAX, |position| position.offset)
    });
    let ids: Vec<_> = functions.iter().map(|&function| linker.declare(function)).collect();
    let globals = linker.globals(module.globals().filter(|global| needed.contains(global)).collect())?;

    let finder = DecisionFinder::new(module, source.path, text, outline.unevaluated_decisions())?;
    for (code, id) in functions.into_iter().zip(ids).filter(|(code, _)| code.is_defined()) {
        let Function { origin, line, .. } = linker.functions[id];
        let marks =
            if origin == Origin::File { finder.find(code, id, line, &mut linker.decisions)? } else { Marks::default() };
        body::lower(&mut linker, code, id, marks, sites.get(code.name()).unwrap_or(&Sites::default()));
        if let Some(body) = &linker.functions[id].body {
            place_by_code(&mut linker.decisions, body, line);
        }
    }
    // Another compiler, or this one with other flags, may not see that their calls are dead.
    let compiled: FxHashSet<&str> = module.functions().map(Value::name).collect();
    for symbol in
        outline.mentioned_externals().iter().filter(|it| !compiled.contains(it.as_str()) && !it.starts_with("__"))
    {
        let never_returns = outline.declarations(symbol).iter().any(|it| it.ty().text().contains("((noreturn))"));
        let function = Function { never_returns, ..linker.describe(symbol) };
        if function.ty.is_some() && linker.functions.values().all(|known| known.name != function.name) {
            linker.functions.push(function);
        }
    }
    for ty in outline.mentioned_types() {
        linker.types.of(ty);
    }
    let mut program = Program {
        types: linker.types.finish(),
        functions: linker.functions,
        globals,
        constants: linker.constants,
        decisions: linker.decisions,
        named_constants: Vec::new(),
        reserved_names: &outline.names | &source.macro_names,
        macro_names: source.macro_names.clone(),
        is_header: source.path.extension().is_some_and(|extension| extension == "h"),
    };
    program.note_mentions();
    Ok(program)
}

/// All that the file defines or that a native build would compile, and all that this refers to.
fn needed_symbols<'m>(module: &'m Module, outline: &Outline<'_>) -> FxHashSet<Value<'m>> {
    let is_root = |symbol: &Value<'m>| {
        symbol.is_defined()
            && outline.home(symbol.name()).is_some_and(|home| match outline.origin(home) {
                Origin::File => true,
                Origin::Header => !(home.is_inline() && symbol.is_internal()),
                Origin::System => !home.is_inline() && !symbol.is_internal(),
            })
    };
    let mut pending: Vec<_> = module.functions().chain(module.globals()).filter(is_root).collect();
    let mut needed = FxHashSet::default();
    while let Some(value) = pending.pop() {
        let is_instrumentation = value.name().starts_with("llvm.") || value.name().starts_with("__profn_");
        if is_instrumentation || !needed.insert(value) {
            continue;
        }
        if value.kind() == ValueKind::LLVMFunctionValueKind {
            pending
                .extend(value.blocks().flat_map(Block::insts).flat_map(Value::operands).filter(|it| it.is_constant()));
        } else {
            pending.extend(value.operands().filter(|it| it.is_constant()));
        }
    }
    needed
}

impl<'m> Linker<'_, '_, 'm> {
    fn declare(&mut self, code: Value<'m>) -> FunctionId {
        let function = Function {
            is_static: code.is_internal(),
            is_weak: self.is_weak(code),
            never_returns: code.has_attribute("noreturn"),
            returns_twice: code.has_attribute("returns_twice")
                || RETURNING_TWICE.contains(&code.name().trim_start_matches('_')),
            type_mark: code.type_mark().unwrap_or(0),
            ..self.describe(code.name())
        };
        let id = self.functions.push(function);
        self.addresses.insert(code, Constant::Function(id));
        id
    }

    /// An alias is folded into what it stands for, which is then no more certain than the alias.
    fn is_weak(&self, symbol: Value<'m>) -> bool {
        symbol.is_replaceable()
            || self.weakened.contains(symbol.name())
            || self.module.aliases().any(|it| it.aliasee() == symbol && it.is_replaceable())
    }

    fn describe(&mut self, symbol: &str) -> Function {
        let outline = self.source.outline;
        let home = outline.home(symbol);
        Function {
            name: home.map_or(symbol.to_owned(), |home| home.name()),
            ty: self.types.of_function(outline.declarations(symbol)),
            body: None,
            origin: home.map_or(Origin::System, |home| outline.origin(home)),
            line: home.and_then(|home| outline.unit.expanded_at(home.location())).map_or(0, |position| position.line),
            extent: home.and_then(|home| outline.extent(home)).map_or(0..0, |it| it.start.offset..it.end.offset),
            is_static: false,
            is_weak: false,
            never_returns: false,
            returns_twice: false,
            is_pure: outline.is_pure(symbol),
            type_mark: 0,
            statements: Vec::new(),
            call_sites: Vec::new(),
            mentions: Vec::new(),
        }
    }

    /// The function of the C library that does the work of an intrinsic.
    fn library_function(&mut self, name: &str) -> FunctionId {
        let known = self.functions.iter().find(|(_, function)| function.name == name && !function.is_static);
        known.map(|(id, _)| id).unwrap_or_else(|| {
            let is_shadowed = self.functions.values().any(|function| function.name == name);
            let mut function = self.describe(name);
            if is_shadowed {
                function = Function { ty: None, origin: Origin::System, line: 0, extent: 0..0, ..function };
            }
            self.functions.push(function)
        })
    }

    fn constant(&mut self, constant: Constant) -> Operand {
        Operand::constant(*self.constant_ids.entry(constant).or_insert_with(|| self.constants.push(constant)))
    }

    /// The C type of one of LLVM's structs.
    fn record(&mut self, ty: Type<'m>) -> Option<TypeId> {
        *self.records.entry(ty).or_insert_with(|| {
            self.source.outline.record(ty.struct_name()?, self.module.size_of(ty)).map(|record| self.types.of(record))
        })
    }
}

/// Gives a condition the place of its branch, where the coverage mapping omits the use of the macro that it is in.
fn place_by_code(decisions: &mut Decisions, body: &vouchsafe_ir::Body, function_line: u32) {
    for (pc, inst) in body.insts.iter().enumerate().filter(|&(pc, _)| body.lines[pc] > function_line) {
        let vouchsafe_ir::Inst::Branch { edge, .. } = *inst else { continue };
        if let Some(&vouchsafe_ir::Mark::Condition { decision, index, .. }) = decisions.edges[edge].marks.first() {
            let source = &mut decisions.decisions[decision].conditions[usize::from(index)].source;
            if (source.line, source.column) == (function_line, 1) {
                (source.line, source.column) = (body.lines[pc], body.columns[pc].max(1));
            }
        }
    }
}

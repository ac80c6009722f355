//! The header that stands on both sides of the source and bends its calls, without changing its text.
//!
//! Names that libc also has are renamed as symbols and not by macros, so members, tags, `#undef`s and macros of the
//! same name are unaffected.

use std::collections::BTreeSet;
use std::path::Path;

use vouchsafe_ir::{Function, Origin, Program, Treatment, TypeKind};

use crate::layout::{LICENCE, Layout};
use crate::stubs::{self, REPLACEMENT_PREFIX};
use crate::{Error, lexer, runtime, symbols};

pub struct Redirects {
    pub header: String,
    /// The functions that need call sites.
    pub routed: BTreeSet<String>,
}

/// Goes by the final text of the stubs header, which may hold stubs of earlier runs and of the user's.
pub fn redirects(program: &Program, stubs_header: &[u8], layout: &Layout, dir: &Path) -> Result<Redirects, Error> {
    let code = lexer::code(stubs_header);
    let replaced = code.iter().filter_map(|token| token.word()?.strip_prefix(REPLACEMENT_PREFIX));
    let (hidden, routed): (BTreeSet<String>, _) =
        replaced.map(str::to_owned).partition(|name| program.macro_names.contains(name));
    let own: Vec<&Function> = program.functions.values().filter(|function| clashes_with_libc(function)).collect();

    let mut before = String::new();
    for name in renamed(program, stubs_header, layout, dir)? {
        before += &format!("#pragma redefine_extname {name} {}\n", symbols::private_name(&name));
    }
    let mut after = String::new();
    if !routed.is_empty() {
        before += &format!("#include \"{}\"\n", layout.call_sites());
    }
    for name in &routed {
        after += &format!(
            "#ifdef {name}\n#undef {name}\n#define vs_unrouted_{name} 0\n#else\n#define vs_unrouted_{name} VS_UNROUTED\n#endif\n"
        );
    }
    for name in &hidden {
        after += &format!("#define vs_unrouted_{name} \"its calls cannot be routed, because a macro has its name\"\n");
    }
    if !own.is_empty() {
        before += "/* gcc cannot rename the first thing that a file defines. */\nint vs_first_definition = 1;\n";
        after += "/* gcc renames a function only at a declaration. */\n#ifndef __clang__\n";
        for Function { name, .. } in own {
            after += &stubs::without_macro(program, name, format!("extern __typeof__({name}) {name};"));
            after += "\n";
        }
        after += "#endif\n";
    }
    for name in runtime::standard_names().filter(|name| means_something_else(program, name)) {
        after += &format!("#define {name} {name}\n");
    }
    let header = format!(
        "/* Sends the source's calls to the stubs. It is included before the source and again after it. Do not edit.\n \
         * {LICENCE} */\n#ifndef VS_SOURCE_FOLLOWS\n#define VS_SOURCE_FOLLOWS\n{before}#else\n{after}#endif\n"
    );
    Ok(Redirects { header, routed })
}

/// Under its own symbol, such a definition would also serve the runtime and the sanitizers.
fn clashes_with_libc(function: &Function) -> bool {
    let is_exported = function.body.is_some() && !function.is_static && function.origin != Origin::System;
    is_exported && (function.name == "main" || symbols::libc_defines(&function.name))
}

fn renamed(program: &Program, stubs_header: &[u8], layout: &Layout, dir: &Path) -> Result<BTreeSet<String>, Error> {
    let find = |name: &str| program.functions.values().find(|function| function.name == name);
    let is_static = |name: &str| find(name).is_some_and(|function| function.is_static);
    let stubbed = lexer::first_arguments(stubs_header, |name| name == "VS_STUB");
    let variables = program.globals.values().filter(|global| stubs::needs_defining(global));
    let mut names: BTreeSet<String> = (stubbed.into_iter().chain(variables.map(|global| global.name.clone())))
        .filter(|name| symbols::libc_defines(name) && !is_static(name))
        .chain(
            program
                .functions
                .values()
                .filter(|function| clashes_with_libc(function))
                .map(|function| function.name.clone()),
        )
        .collect();

    // A declaration with a label cannot be renamed. Its stub takes the label, which names a variant (`open64`) that
    // the runtime does not call.
    let is_allocator = |name: &str| find(name).is_some_and(|function| function.treatment() == Treatment::Allocator);
    if names.iter().any(|name| name != "main" && !is_allocator(name)) {
        let labelled = symbols::labelled_functions(layout, dir)?;
        names.retain(|name| !labelled.contains(name));
    }
    Ok(names)
}

/// Whether the source uses a standard macro's name for a variable, enumerator or member.
fn means_something_else(program: &Program, name: &str) -> bool {
    let is_member = program.types.table.values().any(|ty| match &ty.kind {
        TypeKind::Record { fields, .. } => fields.iter().any(|field| field.name == name),
        _ => false,
    });
    (is_member || program.reserved_names.contains(name)) && !program.macro_names.contains(name)
}

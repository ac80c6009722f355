//! The header that stands on both sides of the source and bends its calls, without changing its text.
//!
//! Names that libc also has are renamed as symbols and not by macros, so members, tags, `#undef`s and macros of the
//! same name are unaffected.

use std::collections::BTreeSet;

use vouchsafe_ir::{Function, Program, TypeKind};

use crate::layout::{LICENCE, Layout};
use crate::stubs::{self, REPLACEMENT_PREFIX};
use crate::symbols::Declarations;
use crate::{lexer, runtime, symbols};

pub struct Redirects {
    pub header: String,
    /// The functions that need call sites.
    pub routed: BTreeSet<String>,
}

/// Goes by the final text of the stubs header, which may hold stubs of earlier runs and of the user's.
pub fn redirects(program: &Program, declarations: &Declarations, stubs_header: &[u8], layout: &Layout) -> Redirects {
    let code = lexer::code(stubs_header);
    let replaced = code.iter().filter_map(|token| token.word()?.strip_prefix(REPLACEMENT_PREFIX));
    let (hidden, routed): (BTreeSet<String>, _) =
        replaced.map(str::to_owned).partition(|name| program.macro_names.contains(name));
    let own: Vec<&Function> = program.functions.values().filter(|function| clashes_with_libc(function)).collect();

    let mut before = String::new();
    // A declaration with a label cannot be renamed. Its stub takes the label, which names a variant (`open64`) that
    // the runtime does not call.
    for name in shared_with_libc(program, stubs_header).difference(&declarations.labelled) {
        before += &format!("#pragma redefine_extname {name} {}\n", symbols::private_name(name));
    }
    let mut after = String::new();
    if !routed.is_empty() {
        before += &format!("#include \"{}\"\n", layout.call_sites());
    }
    for name in &routed {
        after += &format!(
            "#ifdef {name}\n#undef {name}\n#define vs_unrouted_{name} 0\n\
             #else\n#define vs_unrouted_{name} VS_UNROUTED\n#endif\n"
        );
    }
    for name in &hidden {
        after += &format!("#define vs_unrouted_{name} \"its calls cannot be routed, because a macro has its name\"\n");
    }
    if !own.is_empty() {
        before += "/* gcc cannot rename the first thing that a file defines. */\nint vs_first_definition = 1;\n";
        after += "/* gcc renames a function only at a declaration. */\n#ifndef __clang__\n";
        after.extend(own.iter().map(|function| redeclaration(program, function)));
        after += "#endif\n";
    }
    for function in program.functions.values().filter(|it| is_exported(it) && declarations.inline.contains(&it.name)) {
        after += &format!(
            "/* It is inline, and no other file is here to define it. */\n{}",
            redeclaration(program, function)
        );
    }
    for name in runtime::standard_names().filter(|name| means_something_else(program, name)) {
        after += &format!("#define {name} {name}\n");
    }
    let header = format!(
        "/* Sends the source's calls to the stubs. It is included before the source and again after it. Do not edit.\n \
         * {LICENCE} */\n#ifndef VS_SOURCE_FOLLOWS\n#define VS_SOURCE_FOLLOWS\n{before}#else\n{after}#endif\n"
    );
    Redirects { header, routed }
}

fn redeclaration(program: &Program, Function { name, .. }: &Function) -> String {
    stubs::without_macro(program, name, format!("extern __typeof__({name}) {name};")) + "\n"
}

fn is_exported(function: &Function) -> bool {
    function.body.is_some() && !function.is_static
}

/// Under its own symbol, such a definition would also serve the runtime and the sanitizers.
fn clashes_with_libc(function: &Function) -> bool {
    is_exported(function) && (function.name == "main" || symbols::libc_defines(&function.name))
}

/// The names that the test file defines, in the source or in the stubs, and that libc or the runner defines too.
fn shared_with_libc(program: &Program, stubs_header: &[u8]) -> BTreeSet<String> {
    let is_static = |name: &str| program.functions.values().any(|function| function.name == name && function.is_static);
    let variables = program.globals.values().filter(|global| stubs::needs_defining(global));
    let mut names = BTreeSet::from_iter(lexer::first_arguments(stubs_header, |name| name == "VS_STUB"));
    names.extend(variables.map(|global| global.name.clone()));
    names.retain(|name| symbols::libc_defines(name) && !is_static(name));
    names.extend(program.functions.values().filter(|it| clashes_with_libc(it)).map(|it| it.name.clone()));
    names
}

/// Whether the source uses a standard macro's name for a variable, enumerator or member.
fn means_something_else(program: &Program, name: &str) -> bool {
    let is_member = program.types.table.values().any(|ty| match &ty.kind {
        TypeKind::Record { fields, .. } => fields.iter().any(|field| field.name == name),
        _ => false,
    });
    (is_member || program.reserved_names.contains(name)) && !program.macro_names.contains(name)
}

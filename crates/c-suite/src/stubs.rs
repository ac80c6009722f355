//! The stubs header: a paragraph for each stub, and for each variable that the source declares but does not define.

use std::collections::{BTreeMap, BTreeSet};

use vouchsafe_ir::{
    EXTERN_ARRAY_LENGTH, Function, Global, GlobalKind, Origin, Program, Signature, Spelling, Treatment, TypeId,
    TypeKind,
};

use crate::layout::{LICENCE, Layout};
use crate::merge::OldFile;
use crate::symbols::Declarations;
use crate::{Callback, Draft, lexer, runtime, symbols};

/// As many as `VS_EACH` takes.
const MOST_RECORDED: usize = 24;
/// The bytes given to a variable whose type has no size.
const OPAQUE_STORAGE: u64 = 1024;
/// What a same-file stub's function is called, before the real function's name.
pub const REPLACEMENT_PREFIX: &str = "vs_instead_";

/// Each allocator's result, and its parameters' types and names.
type Allocator = (&'static str, &'static [(&'static str, &'static str)]);

fn allocator(name: &str) -> Allocator {
    match name {
        "malloc" => ("void *", &[("vs_size ", "size")]),
        "calloc" => ("void *", &[("vs_size ", "count"), ("vs_size ", "size")]),
        "realloc" => ("void *", &[("void *", "memory"), ("vs_size ", "size")]),
        "aligned_alloc" => ("void *", &[("vs_size ", "alignment"), ("vs_size ", "size")]),
        "strdup" => ("char *", &[("const char *", "text")]),
        "strndup" => ("char *", &[("const char *", "text"), ("vs_size ", "size")]),
        "free" => ("void ", &[("void *", "memory")]),
        _ => unreachable!("{name} is no allocator"),
    }
}

pub fn head(layout: &Layout) -> String {
    format!(
        "/* Stubs and variables for what the source uses but does not define. Paragraphs you edit or add are kept.\n \
         * {LICENCE} */\n\n#include \"{}\"\n#include \"{}\"\n",
        layout.redirects(),
        runtime::HEADER_NAME
    )
}

/// The paragraphs to generate beside the user's own in `old`. `user_tests` are the user's chunks of the other files.
pub fn needed(
    draft: &Draft,
    declarations: &Declarations,
    old: &OldFile,
    user_tests: &[&[u8]],
) -> Result<Vec<String>, String> {
    let users = user_tests.iter().copied().chain(old.users()).collect::<Vec<_>>().join(&b'\n');
    let rows = draft.tables.rows.iter().map(|row| &row.test);
    let tests = draft.tests.iter().chain(rows).map(|test| test.text.as_bytes());
    let all = tests.chain([users.as_slice()]).collect::<Vec<_>>().join(&b'\n');
    let stub_of = |paragraph: &[u8]| lexer::first_arguments(paragraph, |name| name == "VS_STUB").pop();

    // A test calls the function under test too, so only a macro's use of a name shows that it needs a stub.
    let scripted = BTreeSet::from_iter(lexer::first_arguments(&all, is_about_a_stub));
    let mut paragraphs = paragraphs(draft.program, declarations, &draft.callbacks, &scripted);

    let mentioned: BTreeSet<&[u8]> = lexer::code(&all).iter().map(|token| token.text).collect();
    let current: BTreeSet<String> = paragraphs.iter().filter_map(|paragraph| stub_of(paragraph.as_bytes())).collect();
    let is_defined = |stub: &str| draft.program.functions.values().any(|it| it.name == stub && it.body.is_some());
    let is_still_needed =
        |stub: String| mentioned.contains(stub.as_bytes()) && !current.contains(&stub) && !is_defined(&stub);
    let kept = old.generated().filter(|paragraph| stub_of(paragraph).is_some_and(is_still_needed));
    paragraphs.extend(kept.map(|paragraph| String::from_utf8_lossy(paragraph).into_owned()));

    let taken_over = lexer::first_arguments(&users, |name| name == "VS_STUB");
    paragraphs.retain(|paragraph| stub_of(paragraph.as_bytes()).is_none_or(|stub| !taken_over.contains(&stub)));
    let generated: Vec<String> = paragraphs.iter().filter_map(|paragraph| stub_of(paragraph.as_bytes())).collect();
    match lexer::defined_functions(&users).into_iter().find(|function| generated.contains(function)) {
        Some(function) => Err(format!(
            "your definition of {function} clashes with the stub that the new tests need; remove or rename it"
        )),
        None => Ok(paragraphs),
    }
}

fn is_about_a_stub(name: &str) -> bool {
    (name.starts_with("STUB_") && runtime::is_suite_macro(name))
        || matches!(name, "EXPECT_CALL" | "CHECK_CALLS" | "CHECK_STOPS_IN")
}

/// `isolated` names the same-file functions that get a stub.
fn paragraphs(
    program: &Program,
    declarations: &Declarations,
    callbacks: &[Callback],
    isolated: &BTreeSet<String>,
) -> Vec<String> {
    let writer = Writer { program };
    let variables = program.globals.values().filter(|global| needs_defining(global));
    let mut paragraphs: Vec<String> = variables.map(|global| writer.variable(global, declarations)).collect();
    let mut seen = BTreeSet::new();
    for function in program.functions.values().filter(|function| seen.insert(&function.name)) {
        paragraphs.extend(match function.treatment() {
            Treatment::Stub => Some(writer.stub(function.into(), Role::Definition)),
            Treatment::Allocator => Some(allocator_stub(&function.name)),
            Treatment::Defined if isolated.contains(&function.name) => {
                Some(writer.stub(function.into(), Role::Replacement))
            }
            Treatment::Defined | Treatment::Library => None,
        });
    }
    // By name, so that their order does not depend on which test needed one first.
    for Callback { name, ty } in BTreeMap::from_iter(callbacks.iter().map(|it| (&it.name, it))).into_values() {
        paragraphs.push(writer.stub(Stubbed { name, ty: Some(*ty), never_returns: false }, Role::Callback));
    }
    paragraphs
}

/// A system header may belong to a library other than libc, which the suite does not link.
pub fn needs_defining(global: &Global) -> bool {
    global.kind == GlobalKind::Extern && (global.origin != Origin::System || !symbols::libc_defines(&global.name))
}

/// It takes the symbol that calls are redirected to and not the C name, since old code declares allocators oddly.
fn allocator_stub(name: &str) -> String {
    let (result, params) = allocator(name);
    let names: Vec<&str> = params.iter().map(|(_, name)| *name).collect();
    let declared: Vec<String> = params.iter().map(|(ty, name)| format!("{ty}vs_{name}")).collect();
    let arguments = format!("vs_{}", names.join(", vs_"));
    let pass_on = match name {
        "free" => String::new(),
        _ => format!("return vs_is_failing(&vs_stub_{name}) ? 0 : "),
    };
    format!(
        "VS_STUB({name}, void, \"{}\");\nVS_STUB_BODY {result}{}({})\n{{\n    VS_CALL({name}, {arguments});\n    \
         {pass_on}vs_{name}({arguments});\n}}",
        names.join(" "),
        symbols::private_name(name),
        declared.join(", "),
    )
}

struct Stubbed<'a> {
    name: &'a str,
    ty: Option<TypeId>,
    never_returns: bool,
}

impl<'a> From<&'a Function> for Stubbed<'a> {
    fn from(function: &'a Function) -> Self {
        Self { name: &function.name, ty: function.ty, never_returns: function.never_returns }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    /// Of a function that the source only declares.
    Definition,
    /// For a function that the source defines.
    Replacement,
    Callback,
}

struct Writer<'a> {
    program: &'a Program,
}

fn prefix(before: &str) -> Spelling {
    Spelling { before: before.to_owned(), after: String::new() }
}

impl Writer<'_> {
    fn kind(&self, ty: TypeId) -> &TypeKind {
        &self.program.types[ty].kind
    }

    fn exact_spelling(&self, ty: TypeId) -> Option<Spelling> {
        self.program.types[ty].spelling.clone()
    }

    /// The type, or failing that one which is passed in the same way.
    fn spelling(&self, ty: TypeId) -> Option<Spelling> {
        let types = &self.program.types;
        self.exact_spelling(ty).or_else(|| match self.kind(ty) {
            TypeKind::Pointer(_) => Some(prefix("void *")),
            TypeKind::Int { signed, .. } | TypeKind::Enum { signed, .. } => {
                let sign = if *signed { "" } else { "U" };
                Some(prefix(&format!("__{sign}INT{}_TYPE__ ", types[ty].size * 8)))
            }
            TypeKind::Bool | TypeKind::Float | TypeKind::Void => self.exact_spelling(types[ty].canonical),
            _ => None,
        })
    }

    fn stub(&self, stubbed: Stubbed, role: Role) -> String {
        let name = stubbed.name;
        let signature = stubbed.ty.and_then(|ty| match self.kind(ty) {
            TypeKind::Function(signature) => Some(signature),
            _ => None,
        });
        let parts = signature.and_then(|signature| self.parts(&stubbed, signature)).unwrap_or_else(|| Parts {
            result: prefix("void "),
            stored_result: "void".to_owned(),
            params: "void".to_owned(),
            param_names: String::new(),
            body: format!("vs_unsupported(&vs_stub_{name});"),
            is_exact: false,
        });
        let (linkage, function) = match role {
            Role::Definition if parts.is_exact => ("", name.to_owned()),
            Role::Definition => ("static ", format!("vs_body_{name}")),
            Role::Replacement => ("static ", format!("{REPLACEMENT_PREFIX}{name}")),
            Role::Callback => ("static ", name.to_owned()),
        };
        let Parts { stored_result, param_names, body, .. } = &parts;
        let declarator = parts.result.declare(&format!("{function}({})", parts.params));
        let mut text = format!(
            "VS_STUB({name}, {stored_result}, \"{param_names}\");\n\
             VS_STUB_BODY {linkage}{declarator}\n{{\n    {body}\n}}"
        );
        if role == Role::Definition && !parts.is_exact {
            text += &format!("\nextern __typeof__({name}) {name} __attribute__((__alias__(\"{function}\")));");
        }
        if role == Role::Definition { without_macro(self.program, name, text) } else { text }
    }

    /// `None` if a type can be neither named nor stood in for.
    fn parts(&self, stubbed: &Stubbed, signature: &Signature) -> Option<Parts> {
        let unqualified = |ty: TypeId| self.program.types[ty].unqualified;
        let params = if signature.has_prototype { signature.params.as_slice() } else { &[] };
        let (mut declared, mut names, mut recorded) = (Vec::new(), Vec::new(), vec![stubbed.name.to_owned()]);
        for (index, param) in params.iter().enumerate() {
            let name = signature.param_name(index);
            // Without its underscores a name may have become anything, even a keyword.
            let is_taken = self.is_taken(&name) || names.contains(&name) || (name != param.name && is_keyword(&name));
            let local = if is_taken { format!("vs_arg{}", index + 1) } else { name.clone() };
            declared.push(self.spelling(unqualified(param.ty))?.declare(&local));
            if index < MOST_RECORDED {
                let is_scalar = !matches!(self.kind(param.ty), TypeKind::Record { .. } | TypeKind::Unmodelled);
                recorded.push(if is_scalar { local } else { "ANY".to_owned() });
                names.push(name);
            }
        }
        match (signature.has_prototype, declared.is_empty()) {
            (true, true) => declared.push("void".to_owned()),
            (true, false) if signature.is_variadic => declared.push("...".to_owned()),
            _ => {}
        }
        let recorded = recorded.join(", ");
        let body = match self.kind(signature.result) {
            _ if stubbed.never_returns => format!("VS_CALL({recorded});\n    vs_stop(&vs_stub_{});", stubbed.name),
            TypeKind::Void => format!("VS_CALL({recorded});"),
            _ => format!("return VS_RESULT({recorded});"),
        };
        let mut types = params.iter().map(|param| unqualified(param.ty)).chain([signature.result]);
        Some(Parts {
            result: self.spelling(signature.result)?,
            stored_result: self.spelling(unqualified(signature.result))?.declare(""),
            params: declared.join(", "),
            param_names: names.join(" "),
            body,
            is_exact: types.all(|ty| self.exact_spelling(ty).is_some()),
        })
    }

    fn is_taken(&self, name: &str) -> bool {
        self.program.reserved_names.contains(name)
            || name.starts_with(|first: char| !first.is_ascii_lowercase())
            || runtime::standard_names().any(|standard| standard == name)
    }

    fn variable(&self, global: &Global, declarations: &Declarations) -> String {
        let name = &global.name;
        let definition = global.ty.and_then(|ty| match (self.kind(ty), self.exact_spelling(ty)) {
            (TypeKind::Incomplete | TypeKind::Void, _) => None,
            (&TypeKind::Array { element, length: None }, _) => {
                let declarator = format!("{name}[{EXTERN_ARRAY_LENGTH}]");
                Some(match self.exact_spelling(element) {
                    Some(element) if !self.program.types[ty].is_const => element.declare(&declarator),
                    _ if self.program.reserved_names.contains(name) => format!("__typeof__(*{name}) {declarator}"),
                    _ => return None,
                })
            }
            (_, None) => Some(format!("__typeof__({name}) {name}")),
            (_, Some(spelling)) => Some(spelling.declare(name)),
        });
        let definition = definition.unwrap_or_else(|| {
            let symbol = if symbols::libc_defines(name) { symbols::private_name(name) } else { name.clone() };
            let size = OPAQUE_STORAGE.max(global.bytes.len() as u64);
            format!("char vs_storage_{name}[{size}] __asm__(\"{symbol}\") ALIGNED(16)")
        });
        let storage = if declarations.thread_local.contains(name) { "__thread " } else { "" };
        without_macro(self.program, name, format!("{storage}{definition};"))
    }
}

struct Parts {
    result: Spelling,
    /// The type of the values in `STUB_RETURNS`.
    stored_result: String,
    params: String,
    param_names: String,
    body: String,
    /// The types are those of the source's declaration, so the stub can be a plain definition.
    is_exact: bool,
}

fn is_keyword(name: &str) -> bool {
    "alignas alignof asm auto bool break case char const constexpr continue default do double else enum extern float \
     for goto if inline int linux long nullptr register restrict return short signed sizeof static struct switch typedef \
     typeof union unix unsigned void volatile while"
        .split(' ')
        .any(|keyword| keyword == name)
}

/// Shields `text` from a macro that shares a function's or variable's name.
pub fn without_macro(program: &Program, name: &str, text: String) -> String {
    if program.macro_names.contains(name) {
        format!("#pragma push_macro(\"{name}\")\n#undef {name}\n{text}\n#pragma pop_macro(\"{name}\")")
    } else {
        text
    }
}

//! Drafts a model from a header: a class for each kind of object, and an operation for each function.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::path::Path;

use vouchsafe_c_front::{CKind, CTypeName, Prototype};
use vouchsafe_c_suite::{absolute_flags, relative};

use crate::Error;
use crate::inputs::absolute;

/// A parameter cannot have these names: the language or the draft's own C needs them.
const TAKEN: [&str; 9] = ["new", "null", "true", "false", "in", "is", "out", "rc", "result"];
const MAKERS: [&str; 6] = ["init", "open", "create", "new", "mount", "begin"];
const DESTROYERS: [&str; 9] = ["free", "close", "destroy", "delete", "deinit", "unmount", "release", "abort", "commit"];

#[derive(Default)]
struct Draft {
    /// By the C type: whether the library makes its objects, so that the test holds only a pointer.
    classes: BTreeMap<String, bool>,
}

#[derive(Default)]
struct Operation {
    parameters: Vec<String>,
    locals: String,
    arguments: Vec<String>,
    updates: Vec<String>,
}

/// The struct that a type points to.
fn record(ty: &CTypeName) -> Option<&CKind> {
    if let CKind::Pointer { to, .. } = &ty.kind {
        Some(&to.kind).filter(|it| matches!(it, CKind::Record { .. }))
    } else {
        None
    }
}

fn record_name(ty: &CTypeName) -> Option<&String> {
    if let CKind::Record { name, .. } = record(ty)? { Some(name) } else { None }
}

fn class_name(record: &str) -> String {
    let words = record
        .trim_start_matches("struct ")
        .trim_start_matches("union ")
        .trim_end_matches("_t")
        .split(|it: char| !it.is_ascii_alphanumeric());
    words.filter(|it| !it.is_empty()).map(|it| it[..1].to_uppercase() + &it[1..]).collect()
}

fn has_word(function: &Prototype, words: &[&str]) -> bool {
    function.name.to_lowercase().split('_').any(|it| words.contains(&it))
}

impl Draft {
    fn new(functions: &[&Prototype]) -> Self {
        let mut draft = Self::default();
        for function in functions {
            let handed_out = function
                .parameters
                .iter()
                .filter_map(|it| if let CKind::Pointer { to, .. } = &it.1.kind { Some(&**to) } else { None });
            handed_out
                .chain([&function.result])
                .filter_map(record_name)
                .for_each(|name| _ = draft.classes.insert(name.clone(), true));
            let made = function
                .parameters
                .iter()
                .rfind(|it| matches!(it.1.kind, CKind::Pointer { is_const: false, .. }) && record(&it.1).is_some());
            let made = made.filter(|it| {
                has_word(function, &MAKERS) && matches!(record(&it.1), Some(CKind::Record { is_complete: true, .. }))
            });
            made.and_then(|it| record_name(&it.1))
                .into_iter()
                .for_each(|name| _ = draft.classes.entry(name.clone()).or_insert(false));
        }
        draft
    }

    /// Its C type, and whether the test holds a pointer.
    fn class<'t>(&self, ty: &'t CTypeName) -> Option<(&'t String, bool)> {
        record_name(ty).and_then(|name| Some((name, *self.classes.get(name)?)))
    }

    /// `None` if it takes something that the draft has no guess for.
    fn operation(&self, function: &Prototype, name: &str) -> Option<String> {
        let (mut own, mut skips_length) = (Operation::default(), false);
        let last_object = function.parameters.iter().rposition(|it| self.class(&it.1).is_some());
        for (index, (given, ty)) in function.parameters.iter().enumerate() {
            let name =
                if given.is_empty() || TAKEN.contains(&&given[..]) { format!("p{}", index + 1) } else { given.clone() };
            let has_length = function
                .parameters
                .get(index + 1)
                .is_some_and(|it| matches!(&it.1.kind, CKind::Integer { enumerators, .. } if enumerators.is_empty()));
            if std::mem::take(&mut skips_length) {
                continue;
            }
            let (parameter, argument) = match &ty.kind {
                CKind::Bool => (format!("{name}: bool"), format!("${{{name}}}")),
                CKind::Integer { enumerators, .. } if !enumerators.is_empty() => {
                    (format!("{name}: one of ({})", enumerators.join(", ")), format!("${{{name}}}"))
                }
                CKind::Integer { bits, is_signed, .. } => (
                    format!("{name}: {}{bits}[{}..100]", if *is_signed { "i" } else { "u" }, -i8::from(*is_signed)),
                    format!("${{{name}}}"),
                ),
                CKind::Pointer { .. } if let Some((class, is_pointer)) = self.class(ty) => {
                    let (class, is_last) = (class_name(class), last_object == Some(index));
                    let is_made = is_last && !is_pointer && has_word(function, &MAKERS);
                    own.updates.extend(
                        is_made
                            .then(|| format!("{name} = new {class} {{}}"))
                            .or((is_last && has_word(function, &DESTROYERS)).then(|| format!("delete {name}"))),
                    );
                    (
                        format!("{}{name}: {class}", if is_made { "out " } else { "" }),
                        format!("{}${{{name}.c}}", if is_pointer { "" } else { "&" }),
                    )
                }
                CKind::Pointer { to, .. } if let Some((class, _)) = self.class(to) => {
                    own.updates.push(format!("{name} = new {} {{}}", class_name(class)));
                    (format!("out {name}: {}", class_name(class)), format!("&${{{name}.c}}"))
                }
                CKind::Pointer { to, is_const: true } if to.text.ends_with("char") && !to.text.contains("signed") => {
                    (format!("{name}: text[0..8]"), format!("${{{name}}}"))
                }
                CKind::Pointer { to, is_const }
                    if has_length && matches!(to.kind, CKind::Void | CKind::Integer { bits: 8, .. }) =>
                {
                    skips_length = true;
                    if *is_const {
                        (format!("{name}: bytes[0..64]"), format!("${{{name}}}, ${{len({name})}}"))
                    } else {
                        _ = write!(own.locals, "char {name}[64]; ");
                        (format!("{name}_size: u32[0..64]"), format!("(void *){name}, ${{{name}_size}}"))
                    }
                }
                CKind::Pointer { to, .. }
                    if matches!(
                        to.kind,
                        CKind::Integer { .. }
                            | CKind::Bool
                            | CKind::Pointer { .. }
                            | CKind::Record { is_complete: true, .. }
                    ) =>
                {
                    _ = write!(own.locals, "{} {name} = {{0}}; ", to.text);
                    (String::new(), format!("&{name}"))
                }
                CKind::Pointer { .. } => (String::new(), "NULL".to_owned()),
                _ => return None,
            };
            own.parameters.extend((!parameter.is_empty()).then_some(parameter));
            own.arguments.push(argument);
        }
        let (target, check) = match (&function.result.kind, self.class(&function.result)) {
            (_, Some((class, _))) => {
                own.parameters.push(format!("out result: {}", class_name(class)));
                own.updates.push(format!("result = new {} {{}}", class_name(class)));
                ("${result.c} = ".to_owned(), "result.c != null ")
            }
            (CKind::Pointer { .. }, _) => ("const void *rc = ".to_owned(), "rc != null "),
            (CKind::Bool | CKind::Integer { .. }, _) => (
                format!("{} rc = ", function.result.text),
                if function.result.kind == CKind::Bool { "rc " } else { "rc == 0 " },
            ),
            _ => (String::new(), ""),
        };
        let updates = if own.updates.is_empty() && !check.is_empty() {
            String::new()
        } else {
            format!("{{ {} }}", own.updates.join("; "))
        };
        let (parameters, arguments) = (own.parameters.join(", "), own.arguments.join(", "));
        Some(format!(
            "op {name}({parameters}) {{\n    call `{}{target}{}({arguments});`\n    else => {}\n}}\n",
            own.locals,
            function.name,
            format!("{check}{updates}").trim()
        ))
    }
}

/// The text of a model that is to be stored in `folder`.
pub fn draft(header: &Path, flags: &[String], folder: &Path) -> Result<String, Error> {
    let interface =
        vouchsafe_c_front::interface(&absolute(header)?, &absolute_flags(flags, &absolute(Path::new("."))?)?)?;
    let functions = Vec::from_iter(interface.functions.iter().filter(|it| it.is_in_file));
    let [first, ..] = functions[..] else { return Err(Error::refused(header, "it declares no function")) };
    let prefix = first.name.split_inclusive('_').next().filter(|prefix| {
        functions
            .iter()
            .all(|it| it.name.strip_prefix(prefix).is_some_and(|rest| rest.starts_with(char::is_alphabetic)))
    });
    let (draft, include) = (Draft::new(&functions), relative(header, &absolute(folder)?)?);
    if include.contains(['"', '\\', '\n']) {
        return Err(Error::refused(header, "an #include cannot name it"));
    }
    let mut text = format!(
        "// A draft: every bound, check and update is a guess from types and names.\n// Give each class its state, and each operation its exceptions, as in\n\
         //     when empty: len(q.items) == 0 => rc == ERR_EMPTY\ninclude \"{include}\"\n\n"
    );
    let mut declared = BTreeSet::new();
    for (record, is_pointer) in draft.classes.iter().filter(|it| declared.insert(class_name(it.0))) {
        _ = writeln!(text, "class {} {{ c: `{record}{}` }}", class_name(record), if *is_pointer { " *" } else { "" });
    }
    for function in functions {
        let operation = draft.operation(function, &function.name[prefix.map_or(0, str::len)..]);
        text += &format!(
            "\n{}",
            operation.unwrap_or_else(|| format!(
                "// {} takes a value that a model cannot give it directly.\n",
                function.name
            ))
        );
    }
    Ok(text)
}

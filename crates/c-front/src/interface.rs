//! What a file declares: its functions with their types, and the values of its constants.

#![allow(non_upper_case_globals)]

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use clang_sys::*;
use vouchsafe_ir::Origin;

use crate::compiler::Compiler;
use crate::libclang::{CType, Cursor, Unit};
use crate::{Error, parse, with_deep_stack};

#[derive(Default)]
pub struct Interface {
    /// Each once, in the order of their first declarations.
    pub functions: Vec<Prototype>,
    pub constants: BTreeMap<String, i128>,
    /// The file, and the headers that are not the system's.
    pub files: Vec<PathBuf>,
}

pub struct Prototype {
    pub name: String,
    /// What the linker calls it.
    pub symbol: String,
    pub result: CTypeName,
    /// A name may be empty.
    pub parameters: Vec<(String, CTypeName)>,
    pub is_variadic: bool,
    pub is_defined: bool,
    /// Where it is defined or, failing that, first declared.
    pub is_in_file: bool,
    pub is_system: bool,
}

#[derive(Debug, PartialEq)]
pub struct CTypeName {
    /// Without qualifiers of its own.
    pub text: String,
    pub kind: CKind,
}

#[derive(Debug, PartialEq)]
pub enum CKind {
    Void,
    Bool,
    Integer { bits: u64, is_signed: bool, enumerators: Vec<String> },
    Pointer { to: Box<CTypeName>, is_const: bool },
    Record { name: String, is_complete: bool },
    Other,
}

fn type_name(ty: CType<'_>) -> CTypeName {
    let (bare, mut spelled) = (ty.canonical(), ty);
    let integer = |ty: CType<'_>, enumerators| CKind::Integer {
        bits: 8 * ty.size().unwrap_or(4),
        is_signed: ty.is_signed(),
        enumerators,
    };
    while spelled.target().is_none()
        && let Some(inner) = spelled.desugared()
    {
        spelled = inner;
    }
    let kind = match (bare.kind(), bare.declaration(), spelled.target()) {
        (CXType_Void, ..) => CKind::Void,
        (CXType_Bool, ..) => CKind::Bool,
        (CXType_Enum, Some(declaration), _) => integer(
            declaration.enum_integer_type(),
            declaration
                .children()
                .iter()
                .filter(|it| it.kind() == CXCursor_EnumConstantDecl)
                .map(|it| it.name())
                .collect(),
        ),
        (CXType_Record, ..) => CKind::Record { name: bare.unqualified().text(), is_complete: bare.size().is_some() },
        (CXType_Char_U..=CXType_Int128, ..) if bare.size() <= Some(8) => integer(bare, Vec::new()),
        (_, _, Some(to)) if bare.kind() == CXType_Pointer || bare.is_array() => {
            CKind::Pointer { to: type_name(to).into(), is_const: to.canonical().is_const() }
        }
        _ => CKind::Other,
    };
    CTypeName { text: ty.unqualified().text(), kind }
}

fn prototype(unit: &Unit, first: Cursor<'_>, last: Cursor<'_>) -> Prototype {
    let origin = unit.origin(first.definition().unwrap_or(first).location());
    Prototype {
        name: first.name(),
        symbol: last.attribute(CXCursor_AsmLabelAttr).unwrap_or(first).name(),
        result: type_name(last.ty().result()),
        parameters: last.arguments().into_iter().map(|it| (it.name(), type_name(it.ty()))).collect(),
        is_variadic: last.ty().canonical().kind() == CXType_FunctionProto && last.ty().is_variadic(),
        is_defined: first.definition().is_some(),
        is_in_file: origin == Origin::File,
        is_system: origin == Origin::System,
    }
}

/// Those of `names` that are integer constants after the last line. The `|` leaves out floats and pointers.
fn constants(compiler: &Compiler, names: &BTreeSet<String>) -> Result<BTreeMap<String, i128>, Error> {
    let probes: String = names.iter().map(|name| format!("\nstatic const long long __vs_value_{name} = ({name}) | 0;\nstatic const int __vs_sign_{name} = ({name}) < 0;")).collect();
    let mut probing = compiler.with_text([&compiler.text, probes.as_bytes()].concat(), "");
    probing.flags.push("-ferror-limit=0".to_owned());
    let unit = parse(&probing)?;
    let variables =
        unit.root().children().into_iter().filter(|it| it.kind() == CXCursor_VarDecl && it.name().starts_with("__vs_"));
    let values = BTreeMap::from_iter(variables.filter_map(|it| Some((it.name(), it.evaluate()?))));
    let value = |name: &String| {
        let (&bits, &is_negative) =
            (values.get(&format!("__vs_value_{name}"))?, values.get(&format!("__vs_sign_{name}"))?);
        Some((name.clone(), if is_negative != 0 { bits.into() } else { (bits as u64).into() }))
    };
    Ok(names.iter().filter_map(value).collect())
}

fn read(compiler: &Compiler, words: &BTreeSet<&str>) -> Result<Interface, Error> {
    compiler.check(&compiler.text)?;
    with_deep_stack(|| {
        let unit = parse(compiler)?;
        let (mut declarations, mut places, mut names) =
            (Vec::<[Cursor<'_>; 2]>::new(), BTreeMap::new(), BTreeSet::new());
        for cursor in unit.root().children() {
            match cursor.kind() {
                CXCursor_FunctionDecl => {
                    let place = *places.entry(cursor.name()).or_insert(declarations.len());
                    declarations.extend((place == declarations.len()).then_some([cursor; 2]));
                    declarations[place][1] = cursor;
                }
                _ if words.is_empty() => {}
                CXCursor_MacroDefinition if !cursor.is_function_like_macro() => _ = names.insert(cursor.name()),
                CXCursor_VarDecl if cursor.ty().is_const() => _ = names.insert(cursor.name()),
                _ => names.extend(
                    cursor.descendants().iter().filter(|it| it.kind() == CXCursor_EnumConstantDecl).map(|it| it.name()),
                ),
            }
        }
        names.retain(|name| words.contains(&name[..]));
        Ok(Interface {
            functions: declarations.into_iter().map(|[first, last]| prototype(&unit, first, last)).collect(),
            constants: if names.is_empty() { BTreeMap::new() } else { constants(compiler, &names)? },
            files: unit.user_files().into_keys().collect(),
        })
    })
}

/// Without its constants.
pub fn interface(source: &Path, flags: &[String]) -> Result<Interface, Error> {
    read(&Compiler::new(source, flags, "")?, &BTreeSet::new())
}

/// As though a file held `text`. It has those constants whose names are among `words`.
pub fn interface_of_text(
    file: &Path,
    text: &str,
    flags: &[String],
    words: &BTreeSet<&str>,
) -> Result<Interface, Error> {
    read(&Compiler::new(file, flags, "")?.with_text(text.into(), ""), words)
}

//! How to write a type after the file's last line.

use clang_sys::*;
use vouchsafe_ir::Spelling;

use super::{Outline, innermost, is_at_file_level, is_identifier, keyword};
use crate::libclang::{CType, Cursor};

/// A type, with the qualifiers that it gets from around it: `const uuid_t` is an array of `const` elements.
#[derive(Clone, Copy)]
pub struct Qualified<'u> {
    pub ty: CType<'u>,
    pub is_const: bool,
    pub is_volatile: bool,
}

impl<'u> From<CType<'u>> for Qualified<'u> {
    fn from(ty: CType<'u>) -> Self {
        Self { ty, is_const: ty.is_const(), is_volatile: ty.is_volatile() }
    }
}

impl<'u> Qualified<'u> {
    pub fn with(self, ty: CType<'u>) -> Self {
        Self { ty, is_const: self.is_const || ty.is_const(), is_volatile: self.is_volatile || ty.is_volatile() }
    }

    /// Without typedefs at the top.
    pub fn desugared(self) -> Self {
        self.ty.desugared().map_or(self, |inner| self.with(inner).desugared())
    }

    /// What a parameter of this type points to, if it is an array or a function.
    pub fn decayed(self) -> Option<Self> {
        let plain = self.desugared();
        if plain.ty.is_array() {
            plain.ty.target().map(|it| plain.with(it))
        } else {
            plain.ty.is_function().then_some(self)
        }
    }

    /// Those that a type named `under` does not bring along.
    fn qualifiers(self, under: Option<CType<'u>>) -> String {
        let constant = self.is_const && !under.is_some_and(CType::is_const);
        let volatile = self.is_volatile && !under.is_some_and(CType::is_volatile);
        [if constant { "const " } else { "" }, if volatile { "volatile " } else { "" }].concat()
    }
}

pub fn named(name: &str) -> Spelling {
    Spelling { before: format!("{name} "), after: String::new() }
}

pub fn pointer(Spelling { before, after }: Spelling) -> Spelling {
    if after.starts_with(['[', '(']) {
        Spelling { before: format!("{before}(*"), after: format!("){after}") }
    } else {
        Spelling { before: format!("{before}*"), after }
    }
}

pub fn array(Spelling { before, after }: Spelling, length: Option<u64>) -> Option<Spelling> {
    let length = length.map(|length| length.to_string()).unwrap_or_default();
    (!after.starts_with("[]")).then(|| Spelling { before, after: format!("[{length}]{after}") })
}

impl<'u> Outline<'u> {
    pub(super) fn spell(&self, qualified: Qualified<'u>) -> Option<Spelling> {
        let ty = qualified.ty;
        let qualify = |name: String| named(&(qualified.qualifiers(None) + &name));
        match ty.kind() {
            CXType_Typedef if is_at_file_level(ty.declaration()?) => {
                let typedef = ty.declaration()?;
                Some(named(&(qualified.qualifiers(Some(typedef.aliased_type())) + &typedef.name())))
            }
            CXType_Atomic => Some(qualify(format!("_Atomic({})", self.spell(ty.desugared()?.into())?.declare("")))),
            _ if ty.desugared().is_some() => self.spell(qualified.with(ty.desugared()?)),
            CXType_Pointer => {
                let mut spelling = pointer(self.spell(ty.target()?.into())?);
                spelling.before += &qualified.qualifiers(None);
                Some(spelling)
            }
            _ if ty.is_array() => array(self.spell(qualified.with(ty.target()?))?, ty.length()),
            _ if ty.is_function() => self.spell_function(ty),
            CXType_Record => self.spell_tag(ty.declaration()?).map(qualify),
            CXType_Enum => match self.spell_tag(ty.declaration()?) {
                Some(name) => Some(qualify(name)),
                None => self.spell(qualified.with(ty.declaration()?.enum_integer_type())),
            },
            CXType_Invalid => None,
            _ => Some(qualify(ty.unqualified().text())),
        }
    }

    fn spell_function(&self, ty: CType<'u>) -> Option<Spelling> {
        let spell_param = |param: CType<'u>| match Qualified::from(param).decayed() {
            Some(pointee) if param.kind() != CXType_Typedef => self.spell(pointee).map(pointer),
            _ => self.spell(param.into()),
        };
        let mut params: Vec<_> =
            ty.params().into_iter().map(|param| Some(spell_param(param)?.declare(""))).collect::<Option<_>>()?;
        if ty.is_variadic() {
            params.push("...".to_owned());
        } else if params.is_empty() && ty.kind() == CXType_FunctionProto {
            params.push("void".to_owned());
        }
        let Spelling { before, after } = self.spell(ty.result().into())?;
        Some(Spelling { before, after: format!("({}){after}", params.join(", ")) })
    }

    /// The unqualified type that a struct, union or enum declaration makes.
    fn spell_tag(&self, tag: Cursor<'u>) -> Option<String> {
        let (name, text) = (tag.name(), tag.ty().text());
        if name == "__va_list_tag" {
            return Some("__typeof__(**(__builtin_va_list *)0)".to_owned());
        }
        if !is_at_file_level(tag) {
            return None;
        }
        // An untagged type goes by its typedef's name, but then without the keyword.
        if is_identifier(&name) && text.starts_with(&format!("{} ", keyword(tag))) {
            return Some(format!("{} {name}", keyword(tag)));
        }
        let is_exact = |it: &&Cursor<'u>| {
            it.kind() == CXCursor_TypedefDecl && it.ty().canonical().identity() == tag.ty().canonical().identity()
        };
        if let Some(typedef) = self.namers.get(&tag.identity()).and_then(|all| all.iter().find(is_exact)) {
            return Some(typedef.name());
        }
        // The comma operator drops qualifiers.
        let (object, is_qualified) = self.object_of(tag)?;
        Some(format!("__typeof__({}{object})", if is_qualified { "(void)0, " } else { "" }))
    }

    /// An expression of the type that `tag` declares, and whether it may be qualified.
    fn object_of(&self, tag: Cursor<'u>) -> Option<(String, bool)> {
        if let Some(&namer) = self.namers.get(&tag.identity()).and_then(|all| all.first()) {
            let is_typedef = namer.kind() == CXCursor_TypedefDecl;
            let object = if is_typedef { format!("(*({} *)0)", namer.name()) } else { namer.name() };
            return Some(descend(object, false, namer.ty()));
        }
        let parent = tag.container().filter(|it| matches!(it.kind(), CXCursor_StructDecl | CXCursor_UnionDecl))?;
        let leads_here = |field: &Cursor<'u>| {
            is_identifier(&field.name())
                && field.bit_width().is_none()
                && innermost(field.ty()).declaration().map(Cursor::identity) == Some(tag.identity())
        };
        let field = parent.ty().fields().into_iter().find(leads_here)?;
        // The members of an anonymous struct are reached through the struct around it.
        let owner = std::iter::successors(Some(parent), |record| record.container())
            .take_while(|it| matches!(it.kind(), CXCursor_StructDecl | CXCursor_UnionDecl))
            .find_map(|record| self.spell_tag(record))?;
        Some(descend(format!("(({owner} *)0)->{}", field.name()), false, field.ty()))
    }
}

/// Indexes `object` through all the pointers and arrays of its type.
fn descend(object: String, in_qualified_array: bool, ty: CType<'_>) -> (String, bool) {
    let is_qualified = in_qualified_array || ty.is_const() || ty.is_volatile();
    match ty.canonical().target() {
        Some(target) => descend(object + "[0]", is_qualified && ty.canonical().is_array(), target),
        None => (object, is_qualified),
    }
}

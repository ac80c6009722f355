//! Enters C types into the IR's table as they are needed.

use clang_sys::*;
use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;
use vouchsafe_ir::{BasicTypes, Field, Param, Signature, Spelling, Type, TypeId, TypeKind, Types};

use super::spelling::{self, Qualified};
use super::{Outline, enumerators, is_at_file_level, is_identifier};
use crate::libclang::{CType, Cursor};

pub struct TypeTable<'o, 'u> {
    outline: &'o Outline<'u>,
    table: PrimaryMap<TypeId, Type>,
    known: FxHashMap<Key, TypeId>,
}

#[derive(PartialEq, Eq, Hash)]
enum Key {
    Builtin(CXTypeKind),
    /// libclang cannot make a type, so pointers and arrays are keyed by their parts.
    Pointer(TypeId),
    Array(TypeId, Option<u64>),
    /// A function type has an entry for each declaration that names its parameters.
    Other {
        ty: usize,
        is_const: bool,
        is_volatile: bool,
        first_param: Option<usize>,
    },
}

/// The kind, spelling and size of each type that the IR always has.
const BUILTINS: [(CXTypeKind, &str, u64); 10] = [
    (CXType_Void, "void", 0),
    (CXType_Char_S, "char", 1),
    (CXType_UChar, "unsigned char", 1),
    (CXType_UShort, "unsigned short", 2),
    (CXType_UInt, "unsigned int", 4),
    (CXType_ULong, "unsigned long", 8),
    (CXType_Int, "int", 4),
    (CXType_Long, "long", 8),
    (CXType_Float, "float", 4),
    (CXType_Double, "double", 8),
];

impl<'o, 'u> TypeTable<'o, 'u> {
    pub fn new(outline: &'o Outline<'u>) -> Self {
        let mut types = Self { outline, table: PrimaryMap::new(), known: FxHashMap::default() };
        for (kind, name, size) in BUILTINS {
            types.add(Key::Builtin(kind), scalar_kind(kind), size, size.max(1) as u32, Some(spelling::named(name)));
        }
        types
    }

    pub fn get(&self, id: TypeId) -> &Type {
        &self.table[id]
    }

    pub fn finish(mut self) -> Types {
        let [void, char, u8, u16, u32, u64, int, long, float, double] =
            BUILTINS.map(|(kind, ..)| self.known[&Key::Builtin(kind)]);
        let void_pointer = self.pointer_to(void, void);
        let basic = BasicTypes { void, char, unsigned: [u8, u16, u32, u64], int, long, float, double, void_pointer };
        Types { table: self.table, basic }
    }

    pub fn of(&mut self, ty: CType<'u>) -> TypeId {
        self.intern(ty.into(), &[])
    }

    /// The type of a variable or field, which may name the parameters of a function that it points to.
    pub fn of_object(&mut self, declaration: Cursor<'u>) -> TypeId {
        self.intern(declaration.ty().into(), &declared_params(declaration))
    }

    /// The type of a function, from all of its declarations.
    pub fn of_function(&mut self, declarations: &[Cursor<'u>]) -> Option<TypeId> {
        let definition = declarations.iter().find(|declaration| declaration.is_definition());
        let best = *definition.or(declarations.last())?;
        let ty = Qualified::from(best.ty()).desugared().ty;
        let mut signature = self.signature(ty, &[]);
        let cursors = best.arguments();
        if definition.is_some() || cursors.len() == signature.params.len() {
            // The function's own type has those of a K&R definition promoted.
            signature.params = cursors.iter().map(|&cursor| self.param(cursor.ty(), Some(cursor))).collect();
        }
        signature.has_prototype &= !(definition.is_some() && is_old_style(best));
        for other in declarations {
            let cursors =
                Some(typedef_params(other.ty())).filter(|it| !it.is_empty()).unwrap_or_else(|| other.arguments());
            for (param, cursor) in signature.params.iter_mut().zip(cursors) {
                param.declared_length = param.declared_length.or(Qualified::from(cursor.ty()).desugared().ty.length());
                if param.name.is_empty() {
                    param.name = cursor.name();
                }
            }
        }
        let shared = self.of(ty);
        let entry = Type {
            kind: TypeKind::Function(signature),
            unqualified: self.table.next_key(),
            ..self.table[shared].clone()
        };
        Some(self.table.push(entry))
    }

    /// `params` declare the parameters of the function type that `qualified` leads to.
    fn intern(&mut self, qualified: Qualified<'u>, params: &[Cursor<'u>]) -> TypeId {
        let Qualified { ty, is_const, is_volatile } = qualified;
        let is_plain = !is_const && !is_volatile && ty.unqualified().identity() == ty.identity();
        if is_plain {
            if let Some(&id) = self.known.get(&Key::Builtin(ty.kind())) {
                return id;
            }
            if let Some(pointee) = ty.target().filter(|_| ty.kind() == CXType_Pointer) {
                return self.intern_pointer(pointee.into(), params);
            }
        }
        if let Some(element) = ty.target().filter(|_| ty.is_array()) {
            let element = self.intern(qualified.with(element), params);
            return self.array_of(element, ty.length());
        }
        let first_param = params.first().map(|param| param.identity());
        let key = Key::Other { ty: ty.identity(), is_const, is_volatile, first_param };
        if let Some(&id) = self.known.get(&key) {
            return id;
        }
        let plain = qualified.desugared();
        let has_size = !plain.ty.is_function() && plain.ty.kind() != CXType_Void;
        let size = ty.size().filter(|_| has_size).unwrap_or(0);
        let align = ty.align().filter(|_| has_size).unwrap_or(1);
        // Entered before its parts, which may lead back to it.
        let id = self.add(key, TypeKind::Incomplete, size, align, self.outline.spell(qualified));
        self.table[id].is_const = is_const;
        let inherited = typedef_params(ty);
        let params = if params.is_empty() { &inherited } else { params };
        if plain.ty.is_array() {
            let array = self.intern(plain, params);
            let Type { kind, unqualified, canonical, .. } = self.table[array].clone();
            let unqualified = if is_const || is_volatile { unqualified } else { id };
            self.table[id] = Type { kind, unqualified, canonical, ..self.table[id].clone() };
        } else {
            self.table[id].canonical = self.of(ty.canonical().unqualified());
            if !is_plain {
                self.table[id].unqualified = self.intern(ty.unqualified().into(), params);
            }
            self.table[id].kind = self.kind(plain.ty, params);
        }
        id
    }

    fn add(&mut self, key: Key, kind: TypeKind, size: u64, align: u32, spelling: Option<Spelling>) -> TypeId {
        let id = self.table.next_key();
        self.known.insert(key, id);
        self.table.push(Type { kind, size, align, is_const: false, unqualified: id, canonical: id, spelling })
    }

    fn intern_pointer(&mut self, pointee: Qualified<'u>, params: &[Cursor<'u>]) -> TypeId {
        let canonical = self.intern(pointee.with(pointee.ty.canonical()), &[]);
        let pointee = self.intern(pointee, params);
        self.pointer_to(pointee, canonical)
    }

    fn pointer_to(&mut self, pointee: TypeId, canonical_pointee: TypeId) -> TypeId {
        if let Some(&id) = self.known.get(&Key::Pointer(pointee)) {
            return id;
        }
        let spelling = self.table[pointee].spelling.clone().map(spelling::pointer);
        let id = self.add(Key::Pointer(pointee), TypeKind::Pointer(pointee), 8, 8, spelling);
        self.table[id].canonical = self.pointer_to(canonical_pointee, canonical_pointee);
        id
    }

    fn array_of(&mut self, element: TypeId, length: Option<u64>) -> TypeId {
        if let Some(&id) = self.known.get(&Key::Array(element, length)) {
            return id;
        }
        let Type { size, align, is_const, unqualified, canonical, ref spelling, .. } = self.table[element];
        let spelling = spelling.clone().and_then(|element| spelling::array(element, length));
        let size = size.saturating_mul(length.unwrap_or(0));
        let id = self.add(Key::Array(element, length), TypeKind::Array { element, length }, size, align, spelling);
        self.table[id].is_const = is_const;
        self.table[id].unqualified = self.array_of(unqualified, length);
        self.table[id].canonical = self.array_of(canonical, length);
        id
    }

    /// `ty` is neither a typedef nor an array.
    fn kind(&mut self, ty: CType<'u>, params: &[Cursor<'u>]) -> TypeKind {
        if let Some(pointee) = ty.target() {
            return TypeKind::Pointer(self.intern(pointee.into(), params));
        }
        if ty.is_function() {
            return TypeKind::Function(self.signature(ty, params));
        }
        if !matches!(ty.kind(), CXType_Record | CXType_Enum) {
            return scalar_kind(ty.kind());
        }
        let Some(tag) = ty.declaration().and_then(Cursor::definition) else { return TypeKind::Incomplete };
        if tag.kind() == CXCursor_EnumDecl {
            let in_scope = enumerators(tag).filter(|_| is_at_file_level(tag));
            let enumerators = in_scope.map(|it| (it.name(), it.enumerator_value())).collect();
            TypeKind::Enum { signed: tag.enum_integer_type().is_signed(), enumerators }
        } else if tag.name() == "__va_list_tag" {
            TypeKind::Unmodelled
        } else {
            let fields = ty.fields().into_iter().filter_map(|field| self.field(field)).collect();
            TypeKind::Record { is_union: tag.kind() == CXCursor_UnionDecl, fields }
        }
    }

    fn field(&mut self, field: Cursor<'u>) -> Option<Field> {
        let name = Some(field.name()).filter(|name| is_identifier(name)).unwrap_or_default();
        let bit_width = field.bit_width();
        if name.is_empty() && bit_width.is_some() {
            return None;
        }
        Some(Field { name, ty: self.of_object(field), bit_offset: field.bit_offset()?, bit_width })
    }

    fn signature(&mut self, ty: CType<'u>, cursors: &[Cursor<'u>]) -> Signature {
        let types = ty.params();
        // Those of a function pointer that it returns come first.
        let own = cursors.len().checked_sub(types.len()).map_or(&[][..], |others| &cursors[others..]);
        Signature {
            result: self.of(ty.result()),
            params: types.iter().enumerate().map(|(index, &ty)| self.param(ty, own.get(index).copied())).collect(),
            is_variadic: ty.is_variadic(),
            has_prototype: ty.kind() == CXType_FunctionProto,
        }
    }

    fn param(&mut self, ty: CType<'u>, cursor: Option<Cursor<'u>>) -> Param {
        let declared = Qualified::from(ty);
        let params = cursor.map(declared_params).unwrap_or_default();
        let ty = match declared.decayed() {
            Some(pointee) => self.intern_pointer(pointee, &params),
            None => self.intern(declared, &params),
        };
        Param {
            name: cursor.map(Cursor::name).unwrap_or_default(),
            ty,
            declared_length: declared.desugared().ty.length(),
        }
    }
}

fn scalar_kind(kind: CXTypeKind) -> TypeKind {
    match kind {
        CXType_Void => TypeKind::Void,
        CXType_Bool => TypeKind::Bool,
        CXType_Char_S | CXType_Char_U => TypeKind::Int { signed: kind == CXType_Char_S, is_text: true },
        CXType_UChar..=CXType_ULongLong => TypeKind::Int { signed: false, is_text: false },
        CXType_SChar..=CXType_LongLong => TypeKind::Int { signed: true, is_text: false },
        CXType_Float | CXType_Double => TypeKind::Float,
        _ => TypeKind::Unmodelled,
    }
}

fn declared_params(declaration: Cursor<'_>) -> Vec<Cursor<'_>> {
    declaration.children().into_iter().filter(|child| child.kind() == CXCursor_ParmDecl).collect()
}

/// The parameters that the typedefs behind `ty` declare.
fn typedef_params(ty: CType<'_>) -> Vec<Cursor<'_>> {
    let layers = std::iter::successors(Some(ty), |ty| ty.desugared());
    let typedefs = layers.filter(|ty| ty.kind() == CXType_Typedef).filter_map(CType::declaration);
    typedefs.map(declared_params).find(|params| !params.is_empty()).unwrap_or_default()
}

/// libclang gives a K&R definition a prototype, but prints it with the names alone.
fn is_old_style(definition: Cursor<'_>) -> bool {
    let names: Vec<_> = definition.arguments().into_iter().map(Cursor::name).collect();
    definition.heading().contains(&format!("{}({})", definition.name(), names.join(", ")))
}

//! C types as the source declares them, with the target's layout.

use cranelift_entity::{PrimaryMap, entity_impl};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TypeId(u32);
entity_impl!(TypeId, "ty");

/// Every type of a file. A typedef or a qualified type has its own entry, with the kind of the type under it.
#[derive(Clone, Debug)]
pub struct Types {
    pub table: PrimaryMap<TypeId, Type>,
    pub basic: BasicTypes,
}

/// Types for memory that the source gives no type.
#[derive(Clone, Debug)]
pub struct BasicTypes {
    pub void: TypeId,
    pub char: TypeId,
    /// The unsigned integers of 1, 2, 4 and 8 bytes.
    pub unsigned: [TypeId; 4],
    pub int: TypeId,
    pub long: TypeId,
    pub float: TypeId,
    pub double: TypeId,
    pub void_pointer: TypeId,
}

#[derive(Clone, Debug)]
pub struct Type {
    pub kind: TypeKind,
    /// In bytes; 0 for `void`, functions, incomplete types and arrays of no fixed length.
    pub size: u64,
    pub align: u32,
    /// Also true of an array of `const` elements.
    pub is_const: bool,
    /// The same type without `const`, `volatile`, `restrict` or `_Atomic`, under its typedef name if it can keep it.
    pub unqualified: TypeId,
    /// Equal for types that differ only in typedefs and outermost qualifiers.
    pub canonical: TypeId,
    /// How to write the type after the file's last line; `None` if there is no way.
    pub spelling: Option<Spelling>,
}

/// The text on both sides of a declared name: `int (*` and `)(void)`, or `char *` and nothing, or `int ` and `[4]`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Spelling {
    pub before: String,
    pub after: String,
}

#[derive(Clone, Debug)]
pub enum TypeKind {
    Void,
    Bool,
    /// `is_text` is true of plain `char` alone.
    Int {
        signed: bool,
        is_text: bool,
    },
    /// `enumerators` is empty if they are out of scope after the file's last line.
    Enum {
        signed: bool,
        enumerators: Vec<(String, i64)>,
    },
    /// `float` or `double`.
    Float,
    Pointer(TypeId),
    /// `length` is `None` for `[]` and for a variable length.
    Array {
        element: TypeId,
        length: Option<u64>,
    },
    Record {
        is_union: bool,
        fields: Vec<Field>,
    },
    Function(Signature),
    /// A struct or union that the file never completes.
    Incomplete,
    /// `long double`, `__int128`, complex and vector types, and the record behind `va_list`.
    Unmodelled,
}

#[derive(Clone, Debug)]
pub struct Field {
    /// Empty for an anonymous struct or union. Unnamed bit-fields are left out.
    pub name: String,
    pub ty: TypeId,
    pub bit_offset: u64,
    /// The width of a bit-field.
    pub bit_width: Option<u8>,
}

#[derive(Clone, Debug)]
pub struct Signature {
    pub result: TypeId,
    pub params: Vec<Param>,
    pub is_variadic: bool,
    /// False for `int f()` and for K&R definitions.
    pub has_prototype: bool,
}

#[derive(Clone, Debug)]
pub struct Param {
    /// Empty if no declaration names it.
    pub name: String,
    /// Arrays and functions have decayed to pointers.
    pub ty: TypeId,
    /// The 8 of `frame[8]`.
    pub declared_length: Option<u64>,
}

impl std::ops::Index<TypeId> for Types {
    type Output = Type;
    fn index(&self, id: TypeId) -> &Type {
        &self.table[id]
    }
}

impl Spelling {
    /// A declaration of `name`, or with an empty name the type alone.
    pub fn declare(&self, name: &str) -> String {
        format!("{}{name}{}", self.before, self.after).trim_end().to_owned()
    }
}

impl Signature {
    /// What stubs and tests call a parameter.
    pub fn param_name(&self, index: usize) -> String {
        match self.params[index].name.trim_start_matches('_') {
            "" => format!("arg{}", index + 1),
            name => name.to_owned(),
        }
    }
}

//! A whole C file: its functions and variables.

use std::collections::BTreeSet;
use std::ops::Range;

use cranelift_entity::{PrimaryMap, entity_impl};

use crate::{Body, ConstId, Constant, Decisions, Pc, TypeId, Types};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FunctionId(u32);
entity_impl!(FunctionId, "fn");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct GlobalId(u32);
entity_impl!(GlobalId, "global");

/// Pointers are 8 bytes and memory is little-endian: the front end refuses other data layouts.
#[derive(Clone, Debug)]
pub struct Program {
    pub types: Types,
    /// Those of the file under test stand in source order.
    pub functions: PrimaryMap<FunctionId, Function>,
    pub globals: PrimaryMap<GlobalId, Global>,
    pub constants: PrimaryMap<ConstId, Constant>,
    pub decisions: Decisions,
    pub named_constants: Vec<NamedConstant>,
    /// Names that mean something after the file's last line: macros, typedefs, enumerators, variables, functions.
    pub reserved_names: BTreeSet<String>,
    /// The macros among them.
    pub macro_names: BTreeSet<String>,
    /// The file under test is a header, so other files can call its static functions.
    pub is_header: bool,
}

#[derive(Clone, Debug)]
pub struct Function {
    /// As C spells it (`sscanf`, not `__isoc99_sscanf`). An LLVM intrinsic goes by its libm or libc name (`memcpy`).
    pub name: String,
    /// A function type. `None` if only the compiler declares it.
    pub ty: Option<TypeId>,
    /// `None` if the file does not define it.
    pub body: Option<Body>,
    pub origin: Origin,
    /// The line of its name, if the origin is the file under test.
    pub line: u32,
    /// The bytes of its definition or first declaration, if the origin is the file under test.
    pub extent: Range<u32>,
    pub is_static: bool,
    /// The linker may put another function in its place, or none: its body and even its address prove nothing.
    pub is_weak: bool,
    pub never_returns: bool,
    /// Like `setjmp`.
    pub returns_twice: bool,
    /// Declared `const` or `pure`, so a compiler may merge or drop calls to it.
    pub is_pure: bool,
    /// The eight bytes before its code, by which a call through a pointer checks its type; 0 if it has none.
    pub type_mark: u64,
    /// In source order. Only a function of the file under test has any.
    pub statements: Vec<Statement>,
    /// Likewise.
    pub call_sites: Vec<CallSite>,
    /// The functions that its code calls or takes the address of.
    pub mentions: Vec<FunctionId>,
}

/// Any statement but a block, a label, an empty one, and a declaration that initialises no automatic variable.
/// All that one use of a macro expands to is one statement.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Statement {
    pub line: u32,
    pub column: u32,
    /// The statement was started if and only if one of these ran. Empty if the compiler emits no code for it.
    pub insts: Vec<Pc>,
}

/// A call that the source or one of the user's macros spells, and that the compiler emits code for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CallSite {
    pub line: u32,
    pub column: u32,
    /// `None` for a call through a pointer.
    pub callee: Option<String>,
    /// The `Call`, or what stands for it: `fabs` becomes plain instructions.
    pub inst: Pc,
}

/// Where something is defined or, failing that, first declared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    File,
    Header,
    /// A system header, or the compiler itself.
    System,
}

/// One object, however many names aliases and assembler labels give it. The same holds for a [`Function`].
#[derive(Clone, Debug)]
pub struct Global {
    pub name: String,
    pub kind: GlobalKind,
    /// `None` for a literal.
    pub ty: Option<TypeId>,
    pub origin: Origin,
    pub is_const: bool,
    /// The linker may put another variable in its place, or none: its initial value and even its address prove nothing.
    pub is_weak: bool,
    /// The initial value, zero where `addresses` apply. An `Extern` is all zeros; one declared `[]` has
    /// [`EXTERN_ARRAY_LENGTH`] elements.
    pub bytes: Vec<u8>,
    /// The addresses in the initial value, by offset.
    pub addresses: Vec<(u64, Constant)>,
}

/// The length that a suite gives to an array which the file declares without one.
pub const EXTERN_ARRAY_LENGTH: u64 = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GlobalKind {
    /// Defined at file level, so a test can name it.
    Defined,
    /// Declared and not defined.
    Extern,
    /// A `static` inside a function.
    Local,
    /// A string, or another object without a name.
    Literal,
}

/// A use of a macro or enumerator whose value is an integer, still in scope after the file's last line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NamedConstant {
    pub name: String,
    pub value: i64,
    pub partner: Partner,
}

/// What a named constant is compared with, masked with, assigned to, or a `case` of.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Partner {
    /// A variable, parameter or member, by its last name: `mode` for `state->mode` or `mode[i]`; also `errno`.
    Name(String),
    /// What this function returns.
    Result(String),
    /// This function's argument, counted from 0.
    Argument(String, usize),
}

impl Function {
    /// One of an [outline](Program::outline). Its sites have any numbers in the place of instructions.
    pub fn outlined(name: String, line: u32, statements: Vec<Statement>, call_sites: Vec<CallSite>) -> Self {
        let (ty, body, extent, type_mark, mentions) = Default::default();
        let (is_static, is_weak, never_returns, returns_twice, is_pure) = Default::default();
        Self {
            name,
            ty,
            body,
            origin: Origin::File,
            line,
            extent,
            is_static,
            is_weak,
            never_returns,
            returns_twice,
            is_pure,
            type_mark,
            statements,
            call_sites,
            mentions,
        }
    }
}

impl Program {
    /// Without types or code: all that goals and evidence need to know of a source in another language.
    pub fn outline(functions: PrimaryMap<FunctionId, Function>, decisions: Decisions) -> Self {
        let none = TypeId::from_u32(0);
        let basic = crate::BasicTypes {
            void: none,
            char: none,
            unsigned: [none; 4],
            int: none,
            long: none,
            float: none,
            double: none,
            void_pointer: none,
        };
        let (table, globals, constants, named_constants, reserved_names, macro_names, is_header) = Default::default();
        Self {
            types: Types { table, basic },
            functions,
            globals,
            constants,
            decisions,
            named_constants,
            reserved_names,
            macro_names,
            is_header,
        }
    }

    /// Whether code in another file can call a function of this one.
    pub fn is_public(&self, function: &Function) -> bool {
        !function.is_static || self.is_header
    }

    /// The functions that the file under test defines, in source order.
    pub fn own_functions(&self) -> impl Iterator<Item = (FunctionId, &Function)> {
        self.functions.iter().filter(|(_, function)| function.origin == Origin::File && function.body.is_some())
    }
}

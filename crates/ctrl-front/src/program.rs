//! Files that run together, and what each name means in them.

use std::path::PathBuf;

use cranelift_entity::{EntityRef, PrimaryMap};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use crate::{
    Base, Builtin, Class, ClassId, Constant, Error, FileId, Function, FunctionId, Member, Span, Symbol, Type, Variable,
    VariableId, Wrap, library,
};

/// Spans are 32 bits, and no script comes near this.
const LARGEST_FILE: usize = 64 << 20;

#[derive(Default)]
pub struct Symbols(IndexSet<Box<str>, FxBuildHasher>);

impl Symbols {
    pub(crate) fn intern(&mut self, name: &str) -> Symbol {
        self.get(name).unwrap_or_else(|| Symbol::new(self.0.insert_full(name.into()).0))
    }

    pub fn get(&self, name: &str) -> Option<Symbol> {
        self.0.get_index_of(name).map(Symbol::new)
    }

    pub fn name(&self, symbol: Symbol) -> &str {
        &self.0[symbol.index()]
    }
}

pub struct File {
    pub path: PathBuf,
    pub text: String,
    line_starts: Vec<u32>,
    pub marks: Marks,
    /// The first file asks for it, directly or not. Any other is only there in case a name needs it.
    pub is_used: bool,
    /// It stands in for one that comes with WinCC OA.
    pub is_supplied: bool,
}

/// Places that no tree has.
#[derive(Default)]
pub struct Marks {
    pub uses: Vec<(Span, String)>,
    /// Each `private` and `protected`; empty where a member is private without a word.
    pub restrictions: Vec<Span>,
    /// Each mention of a type that is not built in.
    pub named_types: Vec<(Span, Symbol)>,
    /// Each `using`, and each mention of a name that one has made.
    pub aliases: Vec<Span>,
    pub aliased: Vec<(Span, Type)>,
}

impl File {
    /// The line, and the column in bytes, from 1.
    pub fn place(&self, offset: u32) -> (u32, u32) {
        let line = self.line_starts.partition_point(|&start| start <= offset);
        (line as u32, offset - self.line_starts[line - 1] + 1)
    }
}

/// All that goes by one name outside functions and classes.
#[derive(Default)]
struct Definitions {
    functions: Vec<FunctionId>,
    variables: Vec<VariableId>,
    class: Option<ClassId>,
    builtin: Option<&'static Builtin>,
    constant: Option<Constant>,
}

#[derive(Default)]
pub struct Program {
    pub symbols: Symbols,
    /// Where several define a name, one's own comes first, and then the earliest.
    pub files: PrimaryMap<FileId, File>,
    pub functions: PrimaryMap<FunctionId, Function>,
    pub variables: PrimaryMap<VariableId, Variable>,
    pub classes: PrimaryMap<ClassId, Class>,
    pub nodes: u32,
    names: Vec<Definitions>,
    pub(crate) aliases: rustc_hash::FxHashMap<Symbol, Type>,
}

impl Program {
    /// Of some texts, each with its path.
    pub fn of(texts: impl IntoIterator<Item = (PathBuf, String)>) -> Result<Self, Error> {
        let mut program = Self::default();
        texts.into_iter().try_for_each(|(path, text)| program.add(path, text, true).map(drop))?;
        Ok(program.linked())
    }

    /// Of a file that is in error, the program keeps what stands before that.
    pub(crate) fn add(&mut self, path: PathBuf, text: String, is_used: bool) -> Result<FileId, Error> {
        if text.len() > LARGEST_FILE {
            return Err(Error::about(path, "it is larger than 64 MiB"));
        }
        let line_starts = [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at as u32 + 1)).collect();
        let (file, mut marks) =
            (File { path, text, line_starts, marks: Marks::default(), is_used, is_supplied: false }, Marks::default());
        let parsed = crate::parser::parse(self, self.files.next_key(), &file, &mut marks);
        let parsed = parsed.map_err(|(offset, message)| Error::at(&file, offset, message));
        let id = self.files.push(File { marks, ..file });
        parsed.map(|()| id)
    }

    /// An empty one that knows this one's aliases.
    pub(crate) fn cleared(self) -> Self {
        Self { symbols: self.symbols, aliases: self.aliases, ..Self::default() }
    }

    pub(crate) fn linked(mut self) -> Self {
        let named = |name| Definitions {
            builtin: library::builtin(name),
            constant: library::constant(name),
            ..Default::default()
        };
        self.names = self.symbols.0.iter().map(|name| named(name)).collect();
        self.functions
            .iter()
            .filter(|it| it.1.class.is_none())
            .for_each(|(id, it)| self.names[it.name.index()].functions.push(id));
        self.variables
            .iter()
            .filter(|it| it.1.class.is_none())
            .for_each(|(id, it)| self.names[it.name.index()].variables.push(id));
        self.classes.iter().for_each(|(id, it)| _ = self.names[it.name.index()].class.get_or_insert(id));

        let inherited = |class| {
            let (mut fields, mut members) = (Vec::new(), rustc_hash::FxHashMap::default());
            for &ancestor in Vec::from_iter(self.lineage(class)).iter().rev() {
                members.extend(self.classes[ancestor].members.iter());
                for &field in &self.classes[ancestor].fields {
                    members.insert(self.variables[field].name, Member::Field(fields.len()));
                    fields.push(field);
                }
            }
            (fields, members)
        };
        let all: Vec<_> = self.classes.keys().map(inherited).collect();
        self.classes.values_mut().zip(all).for_each(|(class, all)| (class.fields, class.members) = all);
        self
    }

    /// A class, its base, and so on.
    pub fn lineage(&self, class: ClassId) -> impl Iterator<Item = ClassId> {
        const LONGEST: usize = 32;
        std::iter::successors(Some(class), |&it| self.class(self.classes[it].base?).filter(|&base| base != it))
            .take(LONGEST)
    }

    pub fn name(&self, symbol: Symbol) -> &str {
        self.symbols.name(symbol)
    }

    pub fn function(&self, name: Symbol, from: FileId) -> Option<FunctionId> {
        let all = &self.names[name.index()].functions;
        all.iter().find(|&&it| self.functions[it].file == from).or(all.first()).copied()
    }

    pub fn variable(&self, name: Symbol, from: FileId) -> Option<VariableId> {
        let all = &self.names[name.index()].variables;
        all.iter().find(|&&it| self.variables[it].file == from).or(all.first()).copied()
    }

    /// Whether it is that of a function, a class or one of WinCC OA's constants.
    pub fn is_defined(&self, name: Symbol) -> bool {
        let it = &self.names[name.index()];
        !it.functions.is_empty() || it.class.is_some() || it.builtin.is_some() || it.constant.is_some()
    }

    /// Or an enum.
    pub fn class(&self, name: Symbol) -> Option<ClassId> {
        self.names[name.index()].class
    }

    pub fn builtin(&self, name: Symbol) -> Option<&'static Builtin> {
        self.names[name.index()].builtin
    }

    pub fn constant(&self, name: Symbol) -> Option<Constant> {
        self.names[name.index()].constant
    }

    /// That of an object of this type, or of what it points to.
    pub fn class_of(&self, ty: Type) -> Option<ClassId> {
        let Base::Named(name) = if ty.wrap() == Some(Wrap::Pointer) { ty.inner() } else { ty }.plain()? else {
            return None;
        };
        self.class(name).filter(|&class| !self.classes[class].is_enum)
    }

    pub fn member(&self, class: Option<ClassId>, name: Symbol) -> Option<Member> {
        self.classes[class?].members.get(&name).copied()
    }

    /// With its class, if it has one.
    pub fn full_name(&self, class: Option<ClassId>, name: Symbol) -> String {
        class.map_or(String::new(), |class| format!("{}::", self.name(self.classes[class].name))) + self.name(name)
    }

    pub fn function_name(&self, function: FunctionId) -> String {
        self.full_name(self.functions[function].class, self.functions[function].name)
    }

    pub fn is_constructor(&self, function: FunctionId) -> bool {
        self.functions[function].class.is_some_and(|class| self.classes[class].constructor == Some(function))
    }

    pub fn type_name(&self, ty: Type) -> String {
        ty.name(&self.symbols)
    }
}

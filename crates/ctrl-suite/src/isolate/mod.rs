//! Makes a copy of a file that depends on nothing: it has the same lines, and calls mocks.

mod context;
mod edits;
mod expressions;
mod made_up;
mod mocks;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

pub use edits::Origins;
use vouchsafe_ctrl_exec::Mock;
use vouchsafe_ctrl_front::{
    Base, ClassId, FileId, FunctionId, Node, Passing, Program, Scope, Span, StmtKind, Symbol, Type, VariableId,
};

use self::context::Context;
use self::edits::Edits;
use self::made_up::is_made_up;
use self::mocks::{Mocks, Signature};

/// What a test script and its library call their own.
const RESERVED: &str = "main runTest resetVariables ANY STOPPED testId failed beginSuite beginTest endTest onCall expectCall willSet
    willReturn willThrow mockFunction assertCalls isMocked mockCall mockSets mockValue mockCount unassigned noError timeOf";
pub(crate) const OWN_FILE: FileId = FileId::FIRST;

pub struct Isolated {
    pub copy: String,
    /// What the copy needs of other files.
    pub context: String,
    pub(crate) borrowed_from: BTreeSet<FileId>,
    pub(crate) origins: Origins,
    /// The variables that have no value of their own, and those of them that stand for names which nothing declares.
    pub(crate) made_up: BTreeSet<String>,
    pub(crate) undeclared: BTreeSet<String>,
    /// Some of its code calls `throw`, or `exit`.
    pub(crate) throws: bool,
    /// By the names of their functions.
    pub(crate) mocks: BTreeMap<String, Mock>,
    /// Of the file's functions, each with whether its copy starts with one more statement.
    pub(crate) functions: Vec<(String, bool)>,
}

struct Isolator<'p> {
    program: &'p Program,
    mocks: Mocks,
    context: Context,
    /// The classes and the variables that the copy and its context define.
    classes: Vec<ClassId>,
    variables: Vec<(String, String)>,
    made_up: BTreeSet<String>,
    undeclared: BTreeSet<String>,
    throws: bool,
    /// What is being rewritten stands in a `catch`.
    is_catching: bool,
}

pub fn isolate(program: &Program) -> Isolated {
    let (mocks, classes, variables, made_up, undeclared) = Default::default();
    let mut isolator = Isolator {
        program,
        mocks,
        context: Context::new(program),
        classes,
        variables,
        made_up,
        undeclared,
        throws: false,
        is_catching: false,
    };
    let (file, mut edits) = (&program.files[OWN_FILE], Edits::default());
    let whole = Span { start: 0, end: file.text.len() as u32 };
    file.marks
        .uses
        .iter()
        .map(|it| it.0)
        .chain(file.marks.aliases.iter().copied())
        .for_each(|it| edits.replace(it.start, it.end, ""));
    let mut taken = BTreeSet::new();
    let mut functions = Vec::new();
    for (id, function) in program.functions.iter().take_while(|it| it.1.file == OWN_FILE) {
        // A second function of one name is dead, but has goals like any other.
        let name = program.function_name(id);
        let suffix = (1..)
            .map(|it| if it == 1 { String::new() } else { format!("_{it}") })
            .find(|it| taken.insert(format!("{name}{it}")))
            .unwrap_or_default();
        if function.class.is_none() || !suffix.is_empty() {
            edits.replace(function.name_span.start, function.name_span.end, isolator.renamed(function.name) + &suffix);
        }
        functions.push((name + &suffix, isolator.has_prologue(id)));
    }
    isolator.rewrite(OWN_FILE, whole, &mut edits);
    let (copy, origins) = edits.apply(&file.text, whole);
    let helpers = isolator.blank_objects() + &isolator.reset();
    let mock = |(function, it): (&String, &Signature)| {
        let (name, passing) = (it.name.clone(), it.parameters.iter().map(|it| it.0).collect());
        (
            function.clone(),
            Mock { name, passing, is_optional: it.is_optional, is_written_in_ctrl: it.is_written_in_ctrl },
        )
    };
    let note =
        "Above is the file under test, line by line, with calls of the mocks below. vouchsafe rewrites this file.";
    let (copy, mocks) = (
        format!("{copy}\n\n// {note}\n{}{helpers}", isolator.mocks.text()),
        isolator.mocks.all.iter().map(mock).collect(),
    );
    Isolated {
        copy,
        context: isolator.context.text(),
        borrowed_from: isolator.context.files,
        origins,
        mocks,
        functions,
        throws: isolator.throws,
        made_up: isolator.made_up,
        undeclared: isolator.undeclared,
    }
}

pub(crate) fn blank_function(class: &str) -> String {
    format!("blank_{class}")
}

impl Isolator<'_> {
    fn renamed(&self, name: Symbol) -> String {
        let name = self.program.name(name);
        if RESERVED.split_whitespace().any(|it| it == name) { format!("tested_{name}") } else { name.to_owned() }
    }

    /// A name like this one that the program does not have.
    fn unused(&self, mut name: String) -> String {
        while self.program.symbols.get(&name).is_some() {
            name += "_";
        }
        name
    }

    /// Handles, such as shapes and files, are integers.
    fn type_name(&mut self, mut ty: Type) -> String {
        if let Base::Named(name) = ty.base
            && !self.need_type(name)
        {
            ty.base = Base::Int;
        }
        self.program.type_name(ty)
    }

    /// Isolates all that stands in a part of a file.
    fn rewrite(&mut self, file: FileId, part: Span, edits: &mut Edits) {
        let (program, marks) = (self.program, &self.program.files[file].marks);
        let is_inside = |span: Span| part.start <= span.start && span.end <= part.end;
        for span in marks.restrictions.iter().filter(|it| is_inside(**it)) {
            edits.replace(span.start, span.end, if span.start == span.end { "public " } else { "public" });
        }
        self.rewrite_types(file, part, edits);
        self.classes.extend(
            program
                .classes
                .iter()
                .filter(|(_, it)| it.file == file && is_inside(it.span) && !it.is_enum)
                .map(|it| it.0),
        );
        let variables = || program.variables.iter().filter(|(_, it)| it.file == file && is_inside(it.span));
        let loosened =
            BTreeSet::from_iter(variables().filter(|it| is_made_up(program, it.0)).filter_map(|it| it.1.const_span));
        // One without a type needs some word in front.
        loosened.iter().for_each(|it| {
            edits.replace(
                it.start,
                it.end,
                if variables().any(|own| {
                    own.1.const_span == Some(*it)
                        && program.files[file].text[it.end as usize..own.1.span.start as usize].trim().is_empty()
                }) {
                    "mixed"
                } else {
                    ""
                },
            )
        });
        for (id, variable) in variables() {
            if variable.class.is_none() {
                edits.replace(variable.span.start, variable.span.end, self.renamed(variable.name));
            }
            variable
                .initial
                .iter()
                .for_each(|initial| self.rewrite_expression(Scope::of_variable(program, id), initial, edits));
            self.note_variable(id, variable.is_const && variable.const_span.is_none_or(|it| !loosened.contains(&it)));
        }
        for (id, function) in program.functions.iter().filter(|(_, it)| it.file == file && is_inside(it.span)) {
            if self.has_prologue(id) {
                edits.insert(function.body.span.start + 1, self.prologue(id));
            }
            let scope = Scope::of_function(program, id);
            function.roots().for_each(|root| self.rewrite_node(scope, root, edits));
        }
    }

    fn rewrite_types(&mut self, file: FileId, part: Span, edits: &mut Edits) {
        let marks = &self.program.files[file].marks;
        let is_inside = |span: &Span| part.range().contains(&(span.start as usize));
        for &(span, ty) in marks.aliased.iter().filter(|it| is_inside(&it.0)) {
            edits.replace(span.start, span.end, self.type_name(ty) + " ");
        }
        for &(span, name) in marks.named_types.iter().filter(|it| is_inside(&it.0)) {
            if !self.need_type(name) {
                edits.replace(span.start, span.end, "int");
            }
        }
    }

    fn rewrite_node<'p>(&mut self, scope: Scope<'p>, node: Node<'p>, edits: &mut Edits) {
        let stmt = match node {
            Node::Stmt(stmt) => stmt,
            Node::Expr(expr) => return self.rewrite_expression(scope, expr, edits),
        };
        let outer = self.is_catching;
        for child in node.children() {
            self.is_catching =
                outer || matches!(&stmt.kind, StmtKind::Try { catch: Some(catch), .. } if catch.id == child.id());
            self.rewrite_node(scope, child, edits);
        }
        self.is_catching = outer;
    }

    fn note_variable(&mut self, id: VariableId, is_const: bool) {
        let variable = &self.program.variables[id];
        if !is_const && !variable.is_field {
            let name = if variable.class.is_some() {
                self.program.full_name(variable.class, variable.name)
            } else {
                self.renamed(variable.name)
            };
            let ty = self.type_name(variable.ty);
            self.made_up.extend(is_made_up(self.program, id).then(|| name.clone()));
            self.variables.push((name, ty));
        }
    }

    fn has_prologue(&self, id: FunctionId) -> bool {
        let function = &self.program.functions[id];
        let is_block = matches!(function.body.kind, StmtKind::Block(_)) && !function.is_bodiless;
        is_block && (self.program.is_constructor(id) || self.context.is_called(function.name))
    }

    /// Lets a test mock a function that the copy has, or make an object without its constructor.
    fn prologue(&mut self, id: FunctionId) -> String {
        let (program, function) = (self.program, &self.program.functions[id]);
        let name = program.function_name(id);
        if program.is_constructor(id) {
            return format!(" if (isMocked(\"{name}\")) return;");
        }
        let declared = || function.parameters.iter().zip(&function.locals);
        let parameters = declared()
            .map(|(it, local)| {
                if it.is_reference && !local.is_const {
                    (Passing::Either, self.type_name(local.ty))
                } else {
                    (Passing::In, "mixed".to_owned())
                }
            })
            .collect();
        let signature = Signature {
            is_optional: true,
            is_written_in_ctrl: true,
            ..self.signature(name.clone(), parameters, self.result_of(id))
        };
        let call = format!(
            "{}({})",
            self.mocks.function_for(self.program, signature),
            Vec::from_iter(declared().map(|it| program.name(it.1.name))).join(", ")
        );
        if function.returns_value() {
            format!(" if (isMocked(\"{name}\")) return {call};")
        } else {
            format!(" if (isMocked(\"{name}\")) {{ {call}; return; }}")
        }
    }

    fn result_of(&self, id: FunctionId) -> Type {
        let function = &self.program.functions[id];
        if function.returns_value() { function.result.unwrap_or(Type::MIXED) } else { Base::Void.into() }
    }

    fn signature(&mut self, name: String, parameters: Vec<(Passing, String)>, result: Type) -> Signature {
        let is_object = result.plain().is_some() && self.program.class_of(result).is_some();
        let result = self.type_name(result);
        Signature {
            name,
            parameters,
            usual: is_object.then(|| blank_function(&result) + "()"),
            result,
            is_optional: false,
            is_written_in_ctrl: false,
        }
    }

    /// For each class, a function that makes an object without running a constructor of it.
    fn blank_objects(&mut self) -> String {
        let (program, mut text) = (self.program, self.context.blank_stand_ins());
        while let Some(class) = self.classes.pop() {
            let name = program.name(program.classes[class].name);
            let constructors = Vec::from_iter(program.lineage(class).filter_map(|it| program.classes[it].constructor));
            let skipped =
                Vec::from_iter(constructors.iter().map(|&it| format!(", \"{}\"", program.function_name(it)))).concat();
            let _ = write!(
                text,
                "\n{name} {}()\n{{\n  dyn_string outer = mockBlankClasses;\n  mockBlankClasses = makeDynString(\"\"{skipped});\n",
                blank_function(name)
            );
            let mut arguments = Vec::new();
            for constructor in constructors.first().map(|&it| &program.functions[it]).into_iter() {
                for (_, local) in
                    constructor.parameters.iter().zip(&constructor.locals).filter(|it| it.0.default.is_none())
                {
                    arguments.push(format!("a{}", arguments.len() + 1));
                    let _ = writeln!(text, "  {} a{};", self.type_name(local.ty), arguments.len());
                }
            }
            let _ = writeln!(
                text,
                "  {name} object = {name}({});\n  mockBlankClasses = outer;\n  return object;\n}}",
                arguments.join(", ")
            );
        }
        text
    }

    /// The function that gives each variable its first value again.
    fn reset(&self) -> String {
        let (mut firsts, mut body) = (String::new(), String::new());
        for (name, ty) in &self.variables {
            let first = format!("first_{}", name.replace("::", "_"));
            let _ = writeln!(firsts, "const {ty} {first} = {name};");
            let _ = if ty.starts_with("shared_ptr") {
                writeln!(body, "  assignPtr({name}, {first});")
            } else {
                writeln!(body, "  {name} = {first};")
            };
        }
        format!("\n{firsts}\nvoid resetVariables()\n{{\n{body}}}\n")
    }
}

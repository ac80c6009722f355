//! What a copy needs of other files, and of nowhere: constants, variables and classes.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use vouchsafe_ctrl_front::{Constant, ExprKind, FileId, Node, Program, Scope, StmtKind, Symbol, Type, VariableId};

use super::edits::Edits;
use super::{Isolator, OWN_FILE, blank_function};

/// Where the numbers start that stand for constants which are unknown, and are labels of a `switch`.
const FIRST_LABEL: usize = 9001;

#[derive(Default)]
pub(super) struct Context {
    text: String,
    pub files: BTreeSet<FileId>,
    defined: BTreeSet<String>,
    /// The names that some code calls, and those that some class derives from.
    called: BTreeSet<Symbol>,
    bases: BTreeSet<Symbol>,
    /// What `addGlobal` is told.
    added: BTreeMap<String, Type>,
    labels: BTreeSet<Symbol>,
    assigned: BTreeSet<Symbol>,
    /// Classes that are unknown, and so empty.
    stand_ins: Vec<String>,
}

impl Context {
    pub fn new(program: &Program) -> Self {
        let mut context =
            Self { bases: program.classes.values().filter_map(|it| it.base).collect(), ..Self::default() };
        let name_of = |kind: &ExprKind| {
            if let ExprKind::Name(name) | ExprKind::Scoped(_, name) | ExprKind::Member(_, name) = kind {
                Some(*name)
            } else {
                None
            }
        };
        for function in program.functions.values() {
            let may_be_copied = function.file == OWN_FILE || function.class.is_some();
            for node in function.roots().flat_map(Node::all) {
                match node {
                    Node::Stmt(stmt) if may_be_copied && let StmtKind::Switch(_, cases, _) = &stmt.kind => {
                        context.labels.extend(cases.iter().flat_map(|it| &it.label).filter_map(|it| name_of(&it.kind)));
                    }
                    Node::Expr(expr) if let ExprKind::Call(callee, arguments, _) = &expr.kind => {
                        context.called.extend(name_of(&callee.kind).filter(|_| may_be_copied));
                        if let (Some("addGlobal"), [name, ty]) =
                            (name_of(&callee.kind).map(|it| program.name(it)), &arguments[..])
                            && let (ExprKind::Text(name), Some(Constant::Int(code))) =
                                (&name.kind, name_of(&ty.kind).and_then(|it| program.constant(it)))
                            && let Some(ty) =
                                Type::with_code(code as u32).map(|it| if it.is_open() { Type::MIXED } else { it })
                        {
                            context.added.entry(String::from_utf8_lossy(name).into_owned()).or_insert(ty);
                        }
                    }
                    Node::Expr(expr) if let ExprKind::Assign { place, .. } = &expr.kind => {
                        context.assigned.extend(name_of(&place.kind))
                    }
                    _ => {}
                }
            }
        }
        context
    }

    pub fn is_called(&self, name: Symbol) -> bool {
        self.called.contains(&name)
    }

    pub fn is_label(&self, name: Symbol) -> bool {
        self.labels.contains(&name) && !self.assigned.contains(&name)
    }

    pub fn is_added(&self, name: &str) -> bool {
        self.added.contains_key(name)
    }

    /// That of a name that nothing declares.
    pub fn type_of(&self, name: &str) -> Type {
        self.added.get(name).copied().unwrap_or(Type::MIXED)
    }

    pub fn blank_stand_ins(&self) -> String {
        self.stand_ins
            .iter()
            .map(|name| format!("\n{name} {}() {{ return {name}(); }}\n", blank_function(name)))
            .collect()
    }

    pub fn text(&self) -> String {
        format!("// What the file under test needs from elsewhere. vouchsafe rewrites this file.\n\n{}", self.text)
    }
}

impl Isolator<'_> {
    /// Sees to it that a class or an enum is defined. Says whether the name is of one.
    pub(super) fn need_type(&mut self, symbol: Symbol) -> bool {
        let (program, name) = (self.program, self.program.name(symbol));
        let Some(class) = program.class(symbol).map(|it| &program.classes[it]) else {
            if self.context.bases.contains(&symbol) && self.context.defined.insert(name.to_owned()) {
                let _ = writeln!(self.context.text, "class {name} {{ }};");
                self.context.stand_ins.push(name.to_owned());
            }
            return self.context.bases.contains(&symbol);
        };
        if class.file != OWN_FILE && self.context.defined.insert(name.to_owned()) {
            let mut edits = Edits::default();
            self.context.files.insert(class.file);
            self.rewrite(class.file, class.span, &mut edits);
            let _ = writeln!(self.context.text, "{};", edits.apply(&program.files[class.file].text, class.span).0);
        }
        true
    }

    pub(super) fn need_variable(&mut self, id: VariableId) {
        let (program, variable) = (self.program, &self.program.variables[id]);
        let name = self.renamed(variable.name);
        if let Some(class) = variable.class {
            self.need_type(program.classes[class].name);
        } else if program.variable(variable.name, OWN_FILE).is_some_and(|it| program.variables[it].file != OWN_FILE)
            && self.context.defined.insert(name.clone())
        {
            let initial = variable.initial.as_ref().map_or(String::new(), |initial| {
                let mut edits = Edits::default();
                self.rewrite_types(variable.file, initial.span, &mut edits);
                self.rewrite_expression(Scope::of_variable(program, id), initial, &mut edits);
                format!(" = {}", edits.apply(&program.files[variable.file].text, initial.span).0)
            });
            let (ty, is_const) = (self.type_name(variable.ty), variable.is_const && !super::is_made_up(program, id));
            self.context.files.insert(variable.file);
            let _ = writeln!(self.context.text, "{}{ty} {name}{initial};", if is_const { "const " } else { "" });
            self.note_variable(id, is_const);
        }
    }

    /// Declares a variable for what nothing else declares. A label is a constant that differs from all others.
    pub(super) fn need_stand_in(&mut self, name: &str, ty: Type, is_label: bool) {
        if !self.context.defined.insert(name.to_owned()) {
        } else if is_label {
            let _ = writeln!(self.context.text, "const int {name} = {};", FIRST_LABEL + self.context.defined.len());
        } else {
            let ty = self.type_name(ty);
            let _ = writeln!(self.context.text, "{ty} {name};");
            self.variables.push((name.to_owned(), ty));
        }
    }
}

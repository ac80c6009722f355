//! One file under test: its copy, the libraries beside that, and its goals.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use vouchsafe_ctrl_exec::{Image, Rules, supplied_library};
use vouchsafe_ctrl_front::{Error, FileId, FunctionId, Node, Program, Scope, Variable, on_one_line};

use crate::isolate::{Isolated, OWN_FILE, isolate};
use crate::outline::{Outline, Source};

/// From a suite's folder, which is laid out as a sub-project of WinCC OA.
const LIBRARIES: &str = "scripts/libs";

pub struct Unit {
    /// In characters that need no quoting anywhere.
    pub name: String,
    pub outline: Outline,
    /// The copy, its context and the mocks' library.
    pub program: Program,
    /// The other files from which the context has anything.
    pub read: Vec<PathBuf>,
    isolated: Isolated,
    /// Of each function in the source.
    texts: Vec<String>,
}

pub(crate) fn script_file(program: &Program) -> FileId {
    program.files.keys().next_back().unwrap_or(OWN_FILE)
}

impl Unit {
    /// `roots` are the folders below which other libraries are.
    pub fn load(source: &Path, roots: &[PathBuf]) -> Result<Self, Error> {
        let original = vouchsafe_ctrl_front::load(source, roots, &supplied_library)?;
        let name = source
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy()
            .replace(|it: char| !it.is_ascii_alphanumeric(), "_");
        let isolated = isolate(&original);
        let program = Program::of(libraries(&name, &isolated))
            .map_err(|cause| Error::about(source, format!("it cannot be isolated: {cause}")))?;
        let outline = Outline::new(&program, Source { file: &original.files[OWN_FILE], isolated: &isolated });
        let texts =
            original.functions.keys().take(isolated.functions.len()).map(|id| with_constants(&original, id)).collect();
        let read = isolated
            .borrowed_from
            .iter()
            .map(|&it| original.files[it].path.clone())
            .filter(|it| it.is_absolute())
            .collect();
        Ok(Self { name, outline, program, read, isolated, texts })
    }

    /// Each with its path from the suite's folder.
    pub fn libraries(&self) -> [(PathBuf, String); 3] {
        libraries(&self.name, &self.isolated)
    }

    /// As `#uses` names them, in the order in which they are to be loaded.
    pub(crate) fn library_names(&self) -> impl Iterator<Item = String> {
        names(&self.name).into_iter().rev()
    }

    /// The same program with a script, in which all else has the numbers that it has here.
    pub fn with_script(&self, path: &Path, text: &str) -> Result<Program, Error> {
        Program::of(self.libraries().into_iter().chain([(path.to_owned(), text.to_owned())]))
    }

    /// Those that have a body.
    pub fn functions(&self) -> impl Iterator<Item = FunctionId> {
        self.program.functions.iter().take(self.isolated.functions.len()).filter(|it| !it.1.is_bodiless).map(|it| it.0)
    }

    /// As the source has it, without comments and line ends; then the constants that it uses.
    pub fn text_of(&self, function: FunctionId) -> &str {
        &self.texts[function.as_u32() as usize]
    }

    /// Whether the source has it.
    pub(crate) fn owns(&self, function: FunctionId) -> bool {
        (function.as_u32() as usize) < self.texts.len()
    }

    pub(crate) fn has_prologue(&self, function: FunctionId) -> bool {
        self.isolated.functions.get(function.as_u32() as usize).is_some_and(|it| it.1)
    }

    /// For a search.
    pub fn image(&self, turned: Rules) -> Image<'_> {
        let function = |name: &str| self.program.function(self.program.symbols.get(name)?, OWN_FILE);
        let mocks = self.isolated.mocks.iter().filter_map(|(name, mock)| Some((function(name)?, mock.clone())));
        let mut image = Image::new(&self.program, turned).with_mocks(mocks.collect(), function("isMocked"));
        let variables = self
            .program
            .variables
            .iter()
            .filter(|(_, it)| self.isolated.made_up.contains(&self.program.full_name(it.class, it.name)));
        image.made_up = variables.map(|it| it.0).collect();
        image
    }
}

fn with_constants(program: &Program, id: FunctionId) -> String {
    let (function, mut seen) = (&program.functions[id], BTreeSet::new());
    let (mut text, mut pending) = (
        on_one_line(&program.files[OWN_FILE].text[function.span.range()]),
        vec![(Scope::of_function(program, id), Node::Stmt(&function.body))],
    );
    while let Some((scope, root)) = pending.pop() {
        for id in root.expressions().filter_map(|it| scope.variable(it)).filter(|&it| seen.insert(it)) {
            let Variable { initial: Some(initial), file, is_const: true, .. } = &program.variables[id] else {
                continue;
            };
            text += &on_one_line(&program.files[*file].text[initial.span.range()]);
            pending.push((Scope::of_variable(program, id), Node::Expr(initial)));
        }
    }
    text
}

fn names(name: &str) -> [String; 3] {
    [format!("vouchsafe/{name}_copy"), format!("vouchsafe/{name}_context"), "vouchsafe/mocks".to_owned()]
}

fn libraries(name: &str, isolated: &Isolated) -> [(PathBuf, String); 3] {
    let mut texts = [
        &isolated.copy,
        &isolated.context,
        concat!(include_str!("../runtime/mocks.ctl"), include_str!("../runtime/timeOf.ctl")),
    ]
    .into_iter();
    names(name).map(|name| (format!("{LIBRARIES}/{name}.ctl").into(), texts.next().unwrap_or_default().to_owned()))
}

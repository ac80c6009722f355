//! How a suite is built: where its faults are put in, and its Makefile.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use vouchsafe_c_front::{CKind, Interface, Prototype};
use vouchsafe_c_suite::{absolute_flags, machine_flags, quoted_for_make, relative, relative_flags};
use vouchsafe_evidence::{Recipe, Unit};

use crate::Error;
use crate::inputs::{Inputs, absolute};

pub const TESTS: &str = "tests.c";
const WRAPPERS: &str = "vouchsafe_wrappers.c";
const WEAVE: &str = "vouchsafe_weave.c";
/// Each has a bit in a word.
const MOST_FAULT_FUNCTIONS: usize = 64;

/// The functions that faults strike. Their indices are their numbers at run time.
pub fn fault_functions(model: &vouchsafe_model::Model) -> Vec<&str> {
    let mut seen = BTreeSet::new();
    model.faults.iter().flat_map(|it| &it.functions).map(|it| &it.0[..]).filter(|it| seen.insert(*it)).collect()
}

/// The linker sends all calls of a function that no file here defines to this.
fn wrapper(number: usize, function: &Prototype) -> Option<String> {
    let spelled = |kind: &CKind| match kind {
        CKind::Pointer { .. } => Some("void *".to_owned()),
        CKind::Integer { bits, is_signed, .. } => Some(format!("{}int{bits}_t ", if *is_signed { "" } else { "u" })),
        CKind::Bool => Some("_Bool ".to_owned()),
        _ => None,
    };
    let mut types = function.parameters.iter().map(|it| spelled(&it.1.kind)).collect::<Option<Vec<_>>>()?;
    // Like the mode of `open`. What is not passed is a register's rubbish, which the callee does not look at.
    types.extend(std::iter::repeat_n(
        "long ".to_owned(),
        if function.is_variadic { 6usize.saturating_sub(types.len()) } else { 0 },
    ));
    let named = Vec::from_iter(types.iter().enumerate().map(|(index, ty)| format!("{ty}a{index}")));
    let listed = |all: &[String]| if all.is_empty() { "void".to_owned() } else { all.join(", ") };
    let real = listed(&named[..function.parameters.len()]) + if function.is_variadic { ", ..." } else { "" };
    let (result, name, passed) = (
        spelled(&function.result.kind)?,
        &function.symbol,
        Vec::from_iter((0..types.len()).map(|index| format!("a{index}"))).join(", "),
    );
    Some(format!(
        "\n{result}__real_{name}({real});\n\n{result}__wrap_{name}({})\n{{\n    return vs_fault({number}) ? ({})vs_fault_value : __real_{name}({passed});\n}}\n",
        listed(&named),
        result.trim()
    ))
}

/// With absolute paths. Also gives the user's headers that the sources include.
pub fn derive(inputs: &Inputs, sources: &[PathBuf]) -> Result<(Recipe, BTreeSet<PathBuf>), Error> {
    let (model, mut paths) = (&inputs.model, sources.iter().map(|it| absolute(it)).collect::<Result<Vec<_>, _>>()?);
    let mut seen = BTreeSet::new();
    paths.retain(|path| seen.insert(path.clone()));
    let interfaces = paths
        .par_iter()
        .map(|path| vouchsafe_c_front::interface(path, &inputs.flags))
        .collect::<Result<Vec<_>, _>>()?;
    let interfaces: Vec<&Interface> = interfaces.iter().chain([&inputs.interface]).collect();
    let names = paths.iter().map(|it| it.to_string_lossy().into_owned()).chain([TESTS.to_owned()]);
    let (mut units, mut libraries, mut wrappers) =
        (Vec::from_iter(names.map(|path| Unit { path, woven: Vec::new() })), inputs.libraries.clone(), String::new());
    for (number, name) in fault_functions(model).into_iter().enumerate() {
        let place =
            model.faults.iter().flat_map(|it| &it.functions).find(|it| it.0 == name).map(|it| it.1).unwrap_or_default();
        let refuse = |reason: &str| inputs.refuse(place.problem(reason));
        let declared = Vec::from_iter(
            interfaces
                .iter()
                .enumerate()
                .filter_map(|(unit, it)| Some((unit, it.functions.iter().find(|it| it.name == name)?))),
        );
        let (_, first) =
            declared.first().ok_or_else(|| refuse("no source or included header declares a function of this name"))?;
        let sign = match first.result.kind {
            _ if number >= MOST_FAULT_FUNCTIONS || model.faults.len() > MOST_FAULT_FUNCTIONS => {
                return Err(refuse("a model has at most 64 faults, of 64 functions"));
            }
            CKind::Pointer { .. } => '*',
            CKind::Integer { .. } | CKind::Bool => ':',
            _ => return Err(refuse("a fault needs a function that returns an integer or a pointer")),
        };
        let homes = Vec::from_iter(declared.iter().filter(|it| it.1.is_defined && !it.1.is_system));
        homes.iter().for_each(|(unit, _)| units[*unit].woven.push(format!("{number}{sign}{name}")));
        if homes.is_empty() {
            wrappers += &wrapper(number, first)
                .ok_or_else(|| refuse("a library's function can fail only if it takes integers and pointers"))?;
            libraries.push(format!("-Wl,--wrap={}", first.symbol));
        }
    }
    let headers = interfaces
        .iter()
        .flat_map(|it| &it.files)
        .filter(|it| it.is_file())
        .map(|it| absolute(it))
        .collect::<Result<_, _>>()?;
    let tests = units.pop().map(|it| it.woven).unwrap_or_default();
    Ok((Recipe { sources: units, woven_in_tests: tests, flags: inputs.flags.clone(), libraries, wrappers }, headers))
}

fn with_paths(
    recipe: &Recipe,
    flags: Vec<String>,
    path: impl Fn(&Path) -> Result<String, Error>,
) -> Result<Recipe, Error> {
    let unit = |it: &Unit| Ok(Unit { path: path(Path::new(&it.path))?, woven: it.woven.clone() });
    let library = |flag: &String| {
        flag.strip_prefix("-L").map_or(Ok(flag.clone()), |folder| Ok(format!("-L{}", path(Path::new(folder))?)))
    };
    let (sources, libraries) = (
        recipe.sources.iter().map(unit).collect::<Result<_, Error>>()?,
        recipe.libraries.iter().map(library).collect::<Result<_, Error>>()?,
    );
    Ok(Recipe { sources, libraries, flags, ..recipe.clone() })
}

/// With paths from a canonical folder.
pub fn seen_from(recipe: &Recipe, dir: &Path) -> Result<Recipe, Error> {
    with_paths(recipe, relative_flags(&recipe.flags, dir)?, |path| Ok(relative(path, dir)?))
}

/// The other way round.
pub fn made_absolute(recipe: &Recipe, dir: &Path) -> Result<Recipe, Error> {
    with_paths(recipe, absolute_flags(&recipe.flags, dir)?, |path| {
        Ok(absolute(&dir.join(path))?.to_string_lossy().into_owned())
    })
}

/// Without its folder. The compiler is also told that this is the source's name, which makes each differ.
pub fn object_name(index: usize, source: &Unit) -> String {
    let stem = Path::new(&source.path).file_stem().unwrap_or_default().to_string_lossy();
    format!("{}-{index}.o", stem.replace(|it: char| !it.is_ascii_alphanumeric(), "_"))
}

fn words(all: &[String]) -> Result<String, Error> {
    Ok(all.iter().map(|it| quoted_for_make(it)).collect::<Result<Vec<_>, _>>()?.join(" "))
}

fn makefile(recipe: &Recipe) -> Result<String, Error> {
    let sources = recipe
        .sources
        .iter()
        .enumerate()
        .map(|(index, it)| (object_name(index, it), &it.path[..], &it.woven[..], " $(SOURCE_CFLAGS)"));
    let mut units =
        Vec::from_iter([("tests.o".to_owned(), TESTS, &recipe.woven_in_tests[..], "")].into_iter().chain(sources));
    units.extend((!recipe.wrappers.is_empty()).then(|| ("wrappers.o".to_owned(), WRAPPERS, &[][..], "")));
    let mut rules = String::new();
    for (index, (object, path, woven, own)) in units.iter().enumerate() {
        _ = writeln!(rules, "FILE_{index} = {}", quoted_for_make(path)?);
        _ = match woven {
            [] => writeln!(
                rules,
                "$(BUILD)/{object}: $(BUILD)/settings\n\t$(COMPILE){own} $(DEPEND) -c $(FILE_{index}) -o $@\n"
            ),
            _ => writeln!(
                rules,
                "$(BUILD)/{object}: $(BUILD)/settings $(BUILD)/weave\n\t$(COMPILE){own} $(DEPEND) -w -E $(FILE_{index}) -o $(@:.o=.plain.i)\n\
                 \t$(BUILD)/weave {} < $(@:.o=.plain.i) > $(@:.o=.i)\n\t$(COMPILE){own} -w -c $(@:.o=.i) -o $@\n",
                words(woven)?
            ),
        };
    }
    if is_woven(recipe) {
        _ = writeln!(rules, "$(BUILD)/weave: {WEAVE} | $(BUILD)/settings\n\t$(CC) {WEAVE} -o $@\n");
    }
    let paths = recipe
        .flags
        .iter()
        .filter(|it| !it.starts_with('-') || it.starts_with("-I"))
        .chain(recipe.sources.iter().map(|it| &it.path));
    let mut text = String::new();
    // The template's odd pieces are names, so no value is ever searched for names itself.
    for (index, piece) in include_str!("../runtime/Makefile.in").split('%').enumerate() {
        text += &match piece {
            _ if index % 2 == 0 => piece.to_owned(),
            "FLAGS" => words(&recipe.flags)?,
            "MACHINE_FLAGS" => words(&machine_flags(&recipe.flags))?,
            "LIBRARIES" => words(&recipe.libraries)?,
            "OBJECTS" => Vec::from_iter(units.iter().map(|it| format!("$(BUILD)/{}", it.0))).join(" "),
            "RULES" => std::mem::take(&mut rules),
            _ if paths.clone().all(|it| vouchsafe_c_suite::make_can_depend_on(it)) => {
                "-include $(OBJECTS:.o=.d)".to_owned()
            }
            _ => "# Make cannot read these paths from a dependency file, so it always compiles.\n$(OBJECTS): always"
                .to_owned(),
        };
    }
    Ok(text.replace(" = \n", " =\n"))
}

fn is_woven(recipe: &Recipe) -> bool {
    !recipe.woven_in_tests.is_empty() || recipe.sources.iter().any(|it| !it.woven.is_empty())
}

/// All that a suite is built from, except its tests.
pub fn files(recipe: &Recipe) -> Result<Vec<(String, String)>, Error> {
    let head = "/* Lets faults strike the functions of libraries. Generated by vouchsafe; use it without any licence obligation. */\n#include \"vouchsafe_model.h\"\n";
    let files = [
        Some(("Makefile", makefile(recipe)?)),
        Some(("vouchsafe_model.h", include_str!("../runtime/vouchsafe_model.h").to_owned())),
        Some(("vouchsafe_model.c", include_str!("../runtime/vouchsafe_model.c").to_owned())),
        is_woven(recipe).then(|| (WEAVE, include_str!("../runtime/weave.c").to_owned())),
        (!recipe.wrappers.is_empty()).then(|| (WRAPPERS, format!("{head}{}", recipe.wrappers))),
    ];
    Ok(files.into_iter().flatten().map(|(name, text)| (name.to_owned(), text)).collect())
}

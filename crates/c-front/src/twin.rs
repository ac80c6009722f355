//! A twin of the file in which `__LINE__` and its kin have other values, to tell which results depend on them.

use vouchsafe_ir::{Body, Program};

const POSITIONAL_MACROS: [&str; 12] = [
    "__LINE__",
    "__FILE__",
    "__FILE_NAME__",
    "__BASE_FILE__",
    "__DATE__",
    "__TIME__",
    "__TIMESTAMP__",
    "__COUNTER__",
    "__INCLUDE_LEVEL__",
    "__builtin_LINE",
    "__builtin_COLUMN",
    "__builtin_FILE",
];

/// The shift is odd, so that every bit of a line's number can change, and leaves it within 16 bits.
const PREAMBLE: &str = r#"#if __COUNTER__ + __COUNTER__ + __COUNTER__
#endif
#define __FILE__ "a/twin/that/stands/elsewhere.i"
#define __FILE_NAME__ "elsewhere.i"
#define __BASE_FILE__ __FILE__
#define __DATE__ "Xyz 39 1888"
#define __TIME__ "77:77:77"
#define __TIMESTAMP__ "Xyz Xyz 39 77:77:77 1888"
#define __INCLUDE_LEVEL__ 7
#line 21846 "a/twin/that/stands/elsewhere.i"
"#;

pub fn is_needed(texts: &[&[u8]]) -> bool {
    texts
        .iter()
        .map(|text| String::from_utf8_lossy(text))
        .any(|text| POSITIONAL_MACROS.iter().any(|it| text.contains(it)))
}

pub fn text(original: &[u8]) -> Vec<u8> {
    [PREAMBLE.as_bytes(), original.strip_prefix("\u{feff}".as_bytes()).unwrap_or(original)].concat()
}

/// Gives `twin` the original's lines and decisions, if the two have the same shape.
pub fn align(mut twin: Program, original: &Program) -> Option<Program> {
    let edges = |program: &Program| -> Vec<_> {
        program.decisions.edges.values().map(|edge| (edge.function, edge.marks.len())).collect()
    };
    let functions = |program: &Program| -> Vec<_> {
        let shape = |body: &Body| (body.insts.len(), body.calls.len(), body.counters);
        program.functions.values().map(|it| (it.name.clone(), it.ty, it.body.as_ref().map(shape))).collect()
    };
    let globals = |program: &Program| -> Vec<_> { program.globals.values().map(|it| (it.kind, it.ty)).collect() };
    let is_alike = twin.types.table.len() == original.types.table.len()
        && edges(&twin) == edges(original)
        && functions(&twin) == functions(original)
        && globals(&twin) == globals(original);
    if !is_alike {
        return None;
    }
    let bodies = twin.functions.values_mut().filter_map(|function| function.body.as_mut());
    for (body, model) in bodies.zip(original.functions.values().filter_map(|function| function.body.as_ref())) {
        body.lines.clone_from(&model.lines);
        body.columns.clone_from(&model.columns);
        body.calls.iter_mut().zip(&model.calls).for_each(|(call, model)| call.is_routable = model.is_routable);
    }
    Some(Program { decisions: original.decisions.clone(), named_constants: original.named_constants.clone(), ..twin })
}

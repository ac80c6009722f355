//! A model as C: its tests with their values spelled out, and its operations with holes for any values.

mod literals;
mod operations;
mod tests;

use std::fmt::Write;
use std::path::Path;

use vouchsafe_model::{Binary, Check, CheckKind, Model, Piece, Preamble, Span, Template};

pub use self::operations::operations;
pub use self::tests::{expectations, tests};
use crate::recipe::fault_functions;

/// Has the compiler say that what follows stands at this place of the model.
fn line_directive(text: &str, span: Span, path: &Path) -> String {
    format!("\n#line {} {}\n", span.line(text), literals::string(path.as_os_str().as_encoded_bytes()))
}

/// With a `path`, the compiler's errors point into the model.
pub fn preamble(text: &str, all: &[Preamble], path: Option<&Path>) -> String {
    let part = |part: &Preamble| match (part, path) {
        (Preamble::Include(span), _) => format!(
            "{}#include {}\n",
            path.map(|it| line_directive(text, *span, it)).unwrap_or_default(),
            span.of(text)
        ),
        (Preamble::Code(span), Some(path)) => format!("{}{}\n", line_directive(text, *span, path), span.of(text)),
        (Preamble::Code(span), None) => format!("\n{}\n", dedented(span.of(text)).join("\n")),
    };
    all.iter().map(part).collect()
}

/// Its lines, as far to the left as they go. The first may have started behind a backtick.
fn dedented(code: &str) -> Vec<String> {
    let indent = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let least = code.lines().skip(1).filter(|it| !it.trim().is_empty()).map(indent).min().unwrap_or(0);
    code.trim().lines().map(|line| line[indent(line).min(least)..].trim_end().to_owned()).collect()
}

/// `hole` gives the text of each value in turn.
fn filled(template: &Template, hole: &mut dyn FnMut(&Piece) -> String) -> String {
    let mut text = String::new();
    for (index, piece) in template.pieces.iter().enumerate() {
        if let Piece::Code(code) = piece {
            text += code;
            continue;
        }
        let (value, rest) = (
            hole(piece),
            template.pieces.get(index + 1).map(|it| if let Piece::Code(code) = it { code.trim_start() } else { "$" }),
        );
        let stands_alone = text.trim_end().chars().next_back().is_none_or(|it| "(,[{".contains(it))
            && rest.is_none_or(|it| it.starts_with([')', ',', ']', '}']));
        let is_compound = (value.starts_with('-') || value.contains(" | ")) && !value.contains('"');
        text += &if is_compound && !stands_alone { format!("({value})") } else { value };
    }
    text
}

fn check(check: &Check, hole: &mut dyn FnMut(&Piece) -> String) -> String {
    let parts = Vec::from_iter(check.parts.iter().map(|part| filled(part, hole)));
    match check.kind {
        CheckKind::Truth => format!("EXPECT_TRUE({});", parts[0]),
        CheckKind::Integers(Binary::Equal) => format!("EXPECT_EQ({});", parts.join(", ")),
        CheckKind::Integers(op) => format!("EXPECT({}, {}, {});", parts[0], op.sign(), parts[1]),
        CheckKind::Text => format!("EXPECT_TEXT({});", parts.join(", ")),
        CheckKind::Bytes => format!("EXPECT_BYTES({});", parts.join(", ")),
    }
}

/// The start of either file.
fn head(model: &Model, header: &str, path: Option<&Path>) -> String {
    let (mut text, functions) =
        (format!("{}\n#include \"{header}\"\n", preamble(&model.text, &model.preamble, path)), fault_functions(model));
    for fault in &model.faults {
        let names = Vec::from_iter(fault.functions.iter().map(|it| &it.0[..]));
        let bits: u64 =
            functions.iter().enumerate().filter(|(_, it)| names.contains(it)).map(|(number, _)| 1 << number).sum();
        let errno = fault.errno.as_ref().map_or("0", |it| &it.1);
        _ = write!(
            text,
            "\n/* Strikes {}. */\nFAULT({}) = {{{bits:#x}, {}, {errno}}};\n",
            names.join(", "),
            fault.name,
            fault.value.1
        );
    }
    text
}

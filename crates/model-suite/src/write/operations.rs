//! Each operation as a function that a script can call with any values.

use std::fmt::Write;
use std::path::Path;

use vouchsafe_model::{Check, Model, Piece, Storage, Template, Type};

use super::{check, filled, head, line_directive};

/// Numbers them from 0. `integer` is the macro for those.
fn holes<'a>(model: &'a Model, integer: &'a str) -> impl FnMut(&Piece) -> String {
    let mut numbers = 0..;
    move |piece| {
        let number = numbers.next().unwrap_or_default();
        match piece {
            Piece::Native(_, field) if let Storage::Native(ty) = &model.fields[*field].storage => {
                format!("VS_NATIVE({number}, {ty})")
            }
            Piece::Value(term) if term.ty == Type::Text => format!("VS_TEXT({number})"),
            Piece::Value(term) if term.ty == Type::Bytes => format!("VS_BYTES({number})"),
            _ => format!("{integer}({number})"),
        }
    }
}

pub fn operations(model: &Model, path: &Path) -> String {
    let code = |it: &Template| {
        format!("{}{}\n", line_directive(&model.text, it.span, path), filled(it, &mut holes(model, "VS_INT")))
    };
    let case = |label: String, checks: &[Check]| {
        let mut holes = holes(model, "VS_EXACT");
        let checks = checks
            .iter()
            .map(|it| line_directive(&model.text, it.span, path) + &check(it, &mut holes).replace('\n', " "));
        format!("case {label}:{}\nbreak;\n", checks.collect::<String>())
    };
    let mut text = head(model, "script.h", Some(path));
    for (name, all) in [("before", &model.before_each), ("after", &model.after_each)] {
        _ = writeln!(
            text,
            "static void vs_{name}_each(void) {{{}}}",
            all.iter().map(|it| format!("{{{}}}", code(it))).collect::<String>()
        );
    }
    for (index, operation) in model.operations.iter().enumerate() {
        let outcomes = operation.outcomes.iter().enumerate().map(|(number, it)| case(number.to_string(), &it.checks));
        let faults =
            model.faults.iter().enumerate().filter_map(|(number, it)| {
                Some(case(format!("VS_FIRST_FAULT + {number}"), it.checks[index].as_ref()?))
            });
        _ = writeln!(
            text,
            "static void vs_operation_{index}(void) {{{};for (int vs_due; (vs_due = vs_next_checks()) >= 0;) switch (vs_due) {{\n{}}}}}",
            code(&operation.call),
            outcomes.chain(faults).collect::<String>()
        );
    }
    let mut faults = String::new();
    for (index, fault) in model.faults.iter().enumerate() {
        _ = writeln!(
            text,
            "static void vs_recover_{index}(void) {{{}}}",
            fault.failure.iter().map(|it| code(&it.recovery)).collect::<String>()
        );
        _ = write!(
            faults,
            "{{&vs_fault_{}, {}, {}, vs_recover_{index}}}, ",
            fault.name,
            u8::from(fault.may_go_unnoticed),
            u8::from(fault.failure.is_some())
        );
    }
    let operations: String = (0..model.operations.len()).map(|index| format!("vs_operation_{index}, ")).collect();
    text + &format!(
        "static void (*const vs_operations[])(void) = {{{operations}}};\nstatic const struct vs_script_fault vs_faults[] = {{{faults}{{0}}}};\n\
         const struct vs_script_model vs_model = {{vs_before_each, vs_after_each, vs_operations, vs_faults}};\nconst struct vs_test vs_tests[] = {{{{0}}}};\n"
    )
}

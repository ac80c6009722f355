//! A script of tests: its text, and the tests that it has.

use std::fmt::Write;

use vouchsafe_ctrl_front::{FunctionId, Program, on_one_line};

use crate::Unit;
use crate::unit::script_file;

pub const TEST_PREFIX: &str = "test_";
const TITLE: &str = "// Tests that vouchsafe wrote; use them without any licence obligation.";
const FOOT: &str = "// vouchsafe rewrites the rest of this file.";

/// A function of the script with the text above it.
#[derive(Clone, Default)]
pub struct Piece {
    /// Without its prefix, if it is a test.
    pub test: Option<String>,
    /// Text that is no function. A piece that has this has nothing else.
    pub preamble: String,
    pub comment: String,
    pub code: String,
    pub line: u32,
}

impl Piece {
    pub fn test(name: &str, body: &str) -> Self {
        Self { test: Some(name.to_owned()), code: format!("void {TEST_PREFIX}{name}()\n{body}"), ..Self::default() }
    }

    pub fn set_comment(&mut self, lines: &[String]) {
        self.comment = lines.iter().map(|line| format!("// {line}\n")).collect();
    }

    /// Only for one that [`Self::test`] has made.
    pub fn rename(&mut self, name: &str) {
        *self = Self::test(name, self.code.split_once('\n').unwrap_or_default().1);
    }

    /// Without comments and line ends.
    pub fn bare_code(&self) -> String {
        on_one_line(&self.code)
    }
}

/// All of a script but what [`text`] writes around it. The script is the program's last file.
pub fn pieces(unit: &Unit, program: &Program) -> Vec<Piece> {
    let (id, file) = (script_file(program), &program.files[script_file(program)]);
    let own_lines = head(unit) + FOOT;
    let users = |gap: &str| {
        gap.lines()
            .filter(|line| line.is_empty() || !own_lines.lines().any(|own| own == *line))
            .map(|it| format!("{it}\n"))
            .collect::<String>()
    };
    let (mut pieces, mut done) = (Vec::new(), 0);
    let loose = |text: String| {
        Some(text.trim().to_owned())
            .filter(|it| !it.is_empty())
            .map(|it| Piece { preamble: it + "\n", ..Piece::default() })
    };
    for function in program.functions.values().filter(|it| it.file == id && it.class.is_none()) {
        let (gap, name) = (users(&file.text[done..function.span.start as usize]), program.name(function.name));
        let rest_of_line =
            file.text[function.span.end as usize..].split('\n').next().filter(|it| it.trim_start().starts_with("//"));
        done = function.span.end as usize + rest_of_line.map_or(0, str::len);
        if ["main", "runTest"].contains(&name) {
            pieces.extend(loose(gap));
            continue;
        }
        let comment: usize = gap.split_inclusive('\n').rev().take_while(|it| it.starts_with("//")).map(str::len).sum();
        let (preamble, comment) = gap.split_at(gap.len() - comment);
        pieces.extend(loose(preamble.to_owned()));
        let test = name.strip_prefix(TEST_PREFIX).filter(|_| function.parameters.is_empty()).map(str::to_owned);
        let (code, line) =
            (format!("{}\n", &file.text[function.span.start as usize..done]), file.place(function.span.start).0);
        pieces.push(Piece { test, preamble: String::new(), comment: comment.to_owned(), code, line });
    }
    pieces.extend(loose(users(&file.text[done..])));
    pieces
}

fn head(unit: &Unit) -> String {
    let uses = ["CtrlOaUnit".to_owned()].into_iter().chain(unit.library_names());
    format!("{TITLE}\n{}", uses.map(|name| format!("#uses \"{name}\"\n")).collect::<String>())
}

/// `stamp` tells the log of a run of this text from any other.
pub fn text<'a>(unit: &Unit, pieces: impl Iterator<Item = &'a Piece> + Clone, stamp: &str) -> String {
    let mut text = head(unit);
    pieces.clone().for_each(|it| _ = write!(text, "\n{}{}{}", it.preamble, it.comment, it.code));
    let _ = write!(
        text,
        "\n{FOOT}\n{}\nvoid main()\n{{\n  beginSuite(\"{stamp}\");\n",
        include_str!("../runtime/runTest.ctl")
    );
    pieces.flat_map(|it| &it.test).for_each(|name| _ = writeln!(text, "  runTest(\"{name}\");"));
    text + "}\n"
}

pub(crate) fn function_of(program: &Program, name: &str) -> Option<FunctionId> {
    program.function(program.symbols.get(name)?, script_file(program))
}

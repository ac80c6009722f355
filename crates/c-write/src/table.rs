//! Turns the rows of a table of inputs and expected values into tests.

use std::collections::BTreeSet;

use vouchsafe_ir::{Class, FunctionId, GlobalKind, Program, Treatment, TypeId, TypeKind};

use crate::literal::string;
use crate::naming::tokens;
use crate::skeleton::{BUFFER, Frame};

/// What a cell may name without the source.
const BUILT_IN: [&str; 6] = ["true", "false", "NULL", "NOT_NULL", "NAN", "INFINITY"];

pub struct Row {
    pub line: usize,
    pub name: String,
    pub requirements: Vec<String>,

    pub text: String,
}

pub struct TableError {
    pub line: usize,
    pub cause: String,
}

/// An lvalue that a column names.
struct Place {
    text: String,
    ty: TypeId,
    /// The pointers on the way to it.
    pointers: Vec<(String, TypeId)>,
}

enum Column {
    Name,
    Requirement,
    /// For people alone.
    Note,
    Input(Place),
    /// What a stub returns.
    Results(String, TypeId),
    Expected(Place),
    Calls(String),
}

impl Frame<'_> {
    fn stub_named(&self, name: &str) -> Result<TypeId, String> {
        let stub = self.program.functions.values().find(|it| it.name == name && it.treatment() == Treatment::Stub);
        let signature = stub.and_then(|stub| self.program.types.signature(stub.ty?));
        signature.map(|signature| signature.result).ok_or_else(|| format!("the source calls no stub named `{name}`"))
    }

    fn place(&self, text: &str, is_expected: bool) -> Result<Place, String> {
        let (types, all) = (&self.program.types, tokens(text));
        let (root, mut steps) = match &all[..] {
            ["*", root] => (*root, &["[", "0", "]"][..]),
            [root, steps @ ..] => (*root, steps),
            [] => return Err("it is empty".to_owned()),
        };
        let param = (0..self.signature.params.len()).find(|&it| self.argument(it) == root);
        let is_variable =
            |it: &&vouchsafe_ir::Global| it.name == root && matches!(it.kind, GlobalKind::Defined | GlobalKind::Extern);
        let (text, ty) = match (param, self.program.globals.values().find(is_variable).and_then(|it| it.ty)) {
            _ if root == "result" && is_expected && self.has_result() => (self.local(root), self.signature.result),
            (Some(index), _) => (root.to_owned(), self.signature.params[index].ty),
            (_, Some(ty)) => (root.to_owned(), ty),
            _ => return Err(format!("`{root}` is neither a parameter nor a variable that the source uses")),
        };
        let mut place = Place { text, ty, pointers: Vec::new() };
        while !steps.is_empty() {
            let Place { text, ty, pointers } = &mut place;
            let member = |record: TypeId, name: &str| member_type(self.program, record, name);
            let (length, next) = match (steps, &types[*ty].kind) {
                ([".", name, ..], _) => (2, member(*ty, name)),
                (["->", name, ..], &TypeKind::Pointer(record)) => (2, member(record, name)),
                (["[", index, "]", ..], &TypeKind::Array { element, length }) => {
                    (3, index.parse().is_ok_and(|it: u64| it < length.unwrap_or(0)).then_some(element))
                }
                (["[", index, "]", ..], &TypeKind::Pointer(element)) => {
                    let count = if types.class(element).is_some() { BUFFER } else { 1 };
                    (3, index.parse().is_ok_and(|it: usize| it < count).then_some(element))
                }
                _ => (steps.len(), None),
            };
            let (step, rest) = steps.split_at(length);
            let next = next.ok_or_else(|| format!("`{text}` has no `{}`", step.concat()))?;
            // The frame has given each parameter its object.
            pointers
                .extend(types.pointee(*ty).filter(|_| param.is_none() || text != root).map(|_| (text.clone(), *ty)));
            (*text, *ty, steps) = (format!("{text}{}", step.concat()), next, rest);
        }
        match types.class(place.ty).is_some() || self.is_text(place.ty) {
            true => Ok(place),
            false => Err(format!("`{}` is no number, pointer or string; name its parts", place.text)),
        }
    }

    fn column(&self, heading: &str) -> Result<Column, String> {
        let lower = heading.to_ascii_lowercase();
        let after = |prefix: &str| lower.starts_with(prefix).then(|| heading[prefix.len()..].trim());
        Ok(match lower.as_str() {
            "test" => Column::Name,
            "requirement" | "requirements" => Column::Requirement,
            "" => Column::Note,
            _ if lower.starts_with('#') => Column::Note,
            _ if let Some(stub) = after("expect calls ") => {
                self.stub_named(stub).map(|_| Column::Calls(stub.to_owned()))?
            }
            _ if let Some(place) = after("expect ") => Column::Expected(self.place(place, true)?),
            _ if let Some(stub) = heading.strip_suffix("()") => {
                Column::Results(stub.to_owned(), self.stub_named(stub)?)
            }
            _ => Column::Input(self.place(heading, false)?),
        })
    }

    fn is_text(&self, ty: TypeId) -> bool {
        let types = &self.program.types;
        matches!(types[ty].kind, TypeKind::Pointer(element) | TypeKind::Array { element, .. }
            if matches!(types[element].kind, TypeKind::Int { is_text: true, .. }))
    }

    /// A cell as a C expression. It can be nothing but a value.
    fn value(&self, cell: &str, ty: TypeId) -> Result<String, String> {
        let class = self.program.types.class(ty);
        if self.is_text(ty) && !(cell == "NULL" && class.is_some()) {
            let unquoted = cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(cell);
            return Ok(string(unquoted.as_bytes()));
        }
        // As spreadsheets write them.
        let cell = match cell {
            "TRUE" | "FALSE" | "True" | "False" => cell.to_ascii_lowercase(),
            _ if has_thousands_comma(cell) => {
                return Err(format!("`{cell}` may mean two numbers; leave out the comma, or make it a point"));
            }
            _ if class == Some(Class::Float) && cell.replace(',', ".").parse::<f64>().is_ok() => cell.replace(',', "."),
            _ => cell.to_owned(),
        };
        let digits = cell.trim_start_matches('-');
        if class == Some(Class::Int) && digits.len() > 1 && digits.starts_with('0') && digits.parse::<u64>().is_ok() {
            return Err(format!("C would read `{cell}` as octal; leave out the first 0"));
        }
        let is_number = cell.parse::<f64>().is_ok_and(f64::is_finite);
        if is_number && class != Some(Class::Float) && cell.parse::<i128>().is_err() {
            return Err(format!("`{cell}` is no whole number"));
        }
        let hexadecimal = || i128::from_str_radix(cell.strip_prefix("0x")?, 16).ok();
        if let Some(number) = cell.parse().ok().or_else(hexadecimal).filter(|_| class == Some(Class::Int)) {
            let (types, bits) = (&self.program.types, 8 * self.program.types[ty].size.min(8));
            let range = match types[ty].kind {
                TypeKind::Bool => 0..=1,
                _ if types.is_signed(ty) && !cell.starts_with("0x") => -1 << (bits - 1)..=(1 << (bits - 1)) - 1,
                _ => 0..=(1i128 << bits) - 1,
            };
            if !range.contains(&number) {
                return Err(format!(
                    "`{cell}` does not fit its type, which holds {} to {}",
                    range.start(),
                    range.end()
                ));
            }
        }
        let is_unknown = |token: &&str| {
            token.starts_with(|char: char| char.is_ascii_alphabetic() || char == '_')
                && !(is_number || self.program.reserved_names.contains(*token) || BUILT_IN.contains(token))
        };
        if let Some(name) = tokens(&cell).into_iter().find(is_unknown) {
            return Err(format!("the source knows no `{name}`"));
        }
        let is_atom = |token: &str| match token.as_bytes() {
            [b'\'', char, b'\''] => !b"'\\".contains(char) && (b' '..=b'~').contains(char),
            [b'\'', b'\\', char, b'\''] => char.is_ascii_graphic(),
            word => word.iter().all(|char| char.is_ascii_alphanumeric() || b"_.".contains(char)),
        };
        let is_operand = |part: &[&str]| match part {
            [atom] | ["-" | "~" | "&", atom] => is_atom(atom),
            [atom, "-", other] => is_atom(atom) && is_atom(other),
            _ => false,
        };
        let is_value = is_number || tokens(&cell).split(|token| matches!(*token, "|" | "+")).all(is_operand);
        if is_value {
            Ok(cell)
        } else {
            Err(format!("`{cell}` is no number, character or name, nor several joined by |, + or -"))
        }
    }

    fn assignment(&self, Place { text, ty, .. }: &Place, cell: &str) -> Result<String, String> {
        let value = self.value(cell, *ty)?;
        Ok(match self.program.types[*ty].kind {
            TypeKind::Array { length, .. } if cell.len() as u64 >= length.unwrap_or(0) => {
                return Err(format!("`{cell}` does not fit into `{text}`"));
            }
            TypeKind::Array { .. } => format!("__builtin_memcpy({text}, {value}, sizeof {value});"),
            _ if value.starts_with('"') => format!("{text} = NEW_ARRAY(char, {}, {value});", BUFFER + cell.len()),
            _ => format!("{text} = {value};"),
        })
    }

    fn check(&self, Place { text, ty, .. }: &Place, cell: &str) -> Result<String, String> {
        let value = self.value(cell, *ty)?;
        Ok(match self.program.types.class(*ty) {
            _ if value.starts_with('"') => format!("CHECK_STR({text}, {value});"),
            Some(Class::Pointer) if value == "NOT_NULL" => format!("CHECK_NOT_NULL({text});"),
            Some(Class::Pointer) => format!("CHECK_PTR({text}, {value});"),
            Some(Class::Float) => format!("CHECK_REAL({text}, {value});"),
            _ => format!("CHECK_EQ({text}, {value});"),
        })
    }

    fn row(&self, columns: &[(String, Column)], cells: &csv::StringRecord, line: usize) -> Result<Row, String> {
        if let Some(cell) = cells.iter().skip(columns.len()).find(|cell| !cell.is_empty()) {
            return Err(format!("`{cell}` stands under no heading"));
        }
        let (mut name, mut requirements, mut allocated) = (format!("line_{line}"), Vec::new(), BTreeSet::new());
        let (mut before, mut checks, mut keeps_result) = (self.declarations(), Vec::new(), false);
        for ((heading, column), cell) in columns.iter().zip(cells).filter(|(_, cell)| !cell.is_empty()) {
            let in_column = |cause| format!("column `{heading}`: {cause}");
            match column {
                Column::Name => name = cell.replace(|char: char| !char.is_ascii_alphanumeric(), "_"),
                Column::Requirement => requirements
                    .extend(cell.split([',', ';']).map(|it| it.trim().to_owned()).filter(|it| !it.is_empty())),
                Column::Note => {}
                Column::Input(place) => {
                    for (pointer, ty) in place.pointers.iter().filter(|(pointer, _)| allocated.insert(pointer)) {
                        before.extend(self.new_object(*ty).map(|object| format!("{pointer} = {object};")));
                    }
                    before.push(self.assignment(place, cell).map_err(in_column)?);
                }
                Column::Results(stub, ty) => {
                    let results = if self.is_text(*ty) { vec![cell] } else { cell.split(" then ").collect() };
                    let values: Result<Vec<_>, _> = results.into_iter().map(|it| self.value(it.trim(), *ty)).collect();
                    before.push(format!("STUB_RETURNS({stub}, {});", values.map_err(in_column)?.join(", ")));
                }
                Column::Expected(place) => {
                    keeps_result |= tokens(&place.text).first() == Some(&self.local("result").as_str());
                    checks.push(self.check(place, cell).map_err(in_column)?);
                }
                Column::Calls(stub) => {
                    let count = self.value(cell, self.program.types.basic.int).map_err(in_column)?;
                    checks.push(format!("CHECK_CALLS({stub}, {count});"));
                }
            }
        }
        if checks.is_empty() {
            return Err("it expects nothing, so it could not fail".to_owned());
        }
        let name = format!("{}_{name}", self.program.functions[self.function].name);
        let text = format!(
            "TEST({name})\n{{\n    {}\n}}",
            [before, vec![self.call(keeps_result)], checks].concat().join("\n    ")
        );
        Ok(Row { line, name, requirements, text })
    }
}

/// Like `1,000`, which a decimal comma gives too.
fn has_thousands_comma(cell: &str) -> bool {
    let parts = cell.trim_start_matches('-').split_once(',');
    parts.is_some_and(|(high, low)| {
        matches!(high.parse(), Ok(1..=999u16)) && low.len() == 3 && low.parse::<u16>().is_ok()
    })
}

/// It may lie in a member without a name.
fn member_type(program: &Program, record: TypeId, name: &str) -> Option<TypeId> {
    program.types.fields(record).iter().find_map(|field| match field.name.as_str() {
        "" => member_type(program, field.ty, name),
        own => (own == name).then_some(field.ty),
    })
}

/// The tests of a function's table, whose first column is `test`. What follows that word separates the cells.
pub fn rows(program: &Program, function: FunctionId, table: &str) -> Result<Vec<Row>, TableError> {
    let error = |line, cause: &str| TableError { line, cause: cause.to_owned() };
    let frame =
        Frame::new(program, function).ok_or_else(|| error(1, "a test cannot declare the function's parameters"))?;
    let table = table.replace("\r\n", "\n").replace('\r', "\n");
    let separator = table.bytes().find(|char| b",;\t".contains(char)).unwrap_or(b',');
    let mut reader = csv::ReaderBuilder::new();
    let reader = reader
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .trim(csv::Trim::All)
        .from_reader(table.as_bytes());
    let (mut columns, mut rows) = (Vec::new(), Vec::new());
    for record in reader.into_records() {
        let cells =
            record.map_err(|cause| error(cause.position().map_or(1, |it| it.line() as usize), &cause.to_string()))?;
        // The reader's position is that of any empty lines before the record.
        let start = cells.position().map_or(0, |it| it.byte() as usize);
        let blank_lines = table[start..].bytes().take_while(|&char| char == b'\n').count();
        let line = cells.position().map_or(1, |it| it.line() as usize) + blank_lines;
        if cells.iter().all(str::is_empty) || cells[0].starts_with("sep=") {
            continue;
        } else if !columns.is_empty() {
            rows.push(frame.row(&columns, &cells, line).map_err(|cause| error(line, &cause))?);
        } else if cells[0].eq_ignore_ascii_case("test") {
            let column = |heading: &str| match frame.column(heading) {
                Ok(column) => Ok((heading.to_owned(), column)),
                Err(cause) => Err(error(line, &format!("column `{heading}`: {cause}"))),
            };
            columns = cells.iter().map(column).collect::<Result<_, _>>()?;
        } else {
            return Err(error(line, "the first heading must be `test`"));
        }
    }
    Ok(rows)
}

//! `<ctype.h>` in the "C" locale, as the tables that glibc's macros index.

use vouchsafe_ir::{Class, FunctionId};
use vouchsafe_solve::{BinOp, UnOp, Value, address};

use super::Model;
use crate::ObjectId;
use crate::calls::Arguments;
use crate::machine::{Machine, Step};

type Test = fn(&u8) -> bool;

/// In the order of glibc's bits, which it stores with the two bytes swapped.
const CLASSES: [(&str, Test); 12] = [
    ("isupper", u8::is_ascii_uppercase),
    ("islower", u8::is_ascii_lowercase),
    ("isalpha", u8::is_ascii_alphabetic),
    ("isdigit", u8::is_ascii_digit),
    ("isxdigit", u8::is_ascii_hexdigit),
    ("isspace", is_space),
    ("isprint", |char| (b' '..=b'~').contains(char)),
    ("isgraph", u8::is_ascii_graphic),
    ("isblank", |char| b" \t".contains(char)),
    ("iscntrl", u8::is_ascii_control),
    ("ispunct", u8::is_ascii_punctuation),
    ("isalnum", u8::is_ascii_alphanumeric),
];

/// A table starts at the character -128.
const BELOW_ZERO: i64 = 128;

/// Rust's `is_ascii_whitespace` leaves out the vertical tab.
pub(super) fn is_space(char: &u8) -> bool {
    b" \t\n\x0b\x0c\r".contains(char)
}

fn class_bit(index: usize) -> u16 {
    (1u16 << index).swap_bytes()
}

/// Three tables, and then a pointer to character 0 of each. The first has the number `first`.
pub(crate) fn tables(first: ObjectId) -> Vec<Vec<u8>> {
    let chars = || -128i32..256;
    let classes_of = |char: i32| {
        (0..CLASSES.len()).filter(|&it| CLASSES[it].1(&(char as u8))).fold(0, |bits, it| bits | class_bit(it))
    };
    let cased = |change: fn(&u8) -> u8| {
        chars().flat_map(|char| if char == -1 { char } else { change(&(char as u8)).into() }.to_le_bytes()).collect()
    };
    let pointer = |index: u32, size: i64| address(first + index, BELOW_ZERO * size).to_le_bytes().to_vec();
    let classes = chars().flat_map(|char| classes_of(char).to_le_bytes()).collect();
    vec![
        classes,
        cased(u8::to_ascii_lowercase),
        cased(u8::to_ascii_uppercase),
        pointer(0, 2),
        pointer(1, 4),
        pointer(2, 4),
    ]
}

pub(super) fn model(name: &str) -> Option<Model> {
    Some(match name {
        "__ctype_b_loc" => |m, _, _| Ok(address(m.image.table_id(3), 0).into()),
        "__ctype_tolower_loc" => |m, _, _| Ok(address(m.image.table_id(4), 0).into()),
        "__ctype_toupper_loc" => |m, _, _| Ok(address(m.image.table_id(5), 0).into()),
        "tolower" => |m, _, args| m.look_up(1, m.argument(args, 0), 4),
        "toupper" => |m, _, args| m.look_up(2, m.argument(args, 0), 4),
        "isascii" => |m, _, args| {
            let is_ascii = m.op(BinOp::ULt, 32, m.argument(args, 0), 128);
            Ok(m.graph().unary(UnOp::Resize, 1, 32, is_ascii))
        },
        _ if CLASSES.iter().any(|class| class.0 == name) => classify,
        _ => return None,
    })
}

fn classify<'p>(m: &mut Machine<'p>, function: FunctionId, args: Arguments) -> Step<'p, Value> {
    let index = CLASSES.iter().position(|class| class.0 == m.program.functions[function].name).unwrap_or(0);
    let classes = m.look_up(0, m.argument(args, 0), 2)?;
    let bit = m.op(BinOp::And, 16, classes, u64::from(class_bit(index)));
    let result = m.graph().unary(UnOp::Resize, 16, 32, bit);
    Ok(if result.word == 0 { result } else { m.graph().inexact(32, result) })
}

impl<'p> Machine<'p> {
    fn look_up(&mut self, table: usize, char: Value, size: u8) -> Step<'p, Value> {
        let index = self.graph().unary(UnOp::SignExtend, 32, 64, char);
        let entry =
            self.offset(address(self.image.table_id(table), BELOW_ZERO * i64::from(size)).into(), index, size.into())?;
        self.load(entry, size, size, Class::Int)
    }

    /// For a character of 32 bits that is known to be in range.
    pub(super) fn change_case(&mut self, char: Value, to_upper: bool) -> Value {
        self.look_up(1 + usize::from(to_upper), char, 4).unwrap_or(char)
    }
}

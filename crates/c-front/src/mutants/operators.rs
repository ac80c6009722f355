//! What each operator can turn into.

use vouchsafe_evidence::MutantKind::{self, *};
use vouchsafe_evidence::Side;

/// A replacement, and a condition that holds whenever it gives another result. `L` and `R` stand for the operands.
pub type Swap = (MutantKind, &'static str, &'static str);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operand {
    Integer,
    Real,
    Pointer,
}

pub fn is_ordering(operator: &str) -> bool {
    matches!(operator, "<" | "<=" | ">" | ">=")
}

pub fn swaps(operator: &str, left: Operand, right: Operand) -> &'static [Swap] {
    let is_whole = left != Operand::Real && right == Operand::Integer;
    let has_pointer = left == Operand::Pointer || right == Operand::Pointer;
    match operator {
        "<" => &[(Relational, "<=", "L == R"), (Relational, ">=", "1")],
        "<=" => &[(Relational, "<", "L == R"), (Relational, ">", "1")],
        ">" => &[(Relational, ">=", "L == R"), (Relational, "<=", "1")],
        ">=" => &[(Relational, ">", "L == R"), (Relational, "<", "1")],
        "==" => &[(Relational, "!=", "1")],
        "!=" => &[(Relational, "==", "1")],
        "+" if is_whole => &[(Arithmetic, "-", "R != 0")],
        "-" if is_whole => &[(Arithmetic, "+", "R != 0")],
        "+=" if is_whole => &[(Arithmetic, "-=", "R != 0")],
        "-=" if is_whole => &[(Arithmetic, "+=", "R != 0")],
        _ if has_pointer => &[],
        // Even a zero shows in the sign of a floating result.
        "+" => &[(Arithmetic, "-", "1")],
        "-" => &[(Arithmetic, "+", "1")],
        "+=" => &[(Arithmetic, "-=", "1")],
        "-=" => &[(Arithmetic, "+=", "1")],
        "*" => &[(Arithmetic, "/", "R != 1")],
        "/" => &[(Arithmetic, "*", "R != 1")],
        "%" => &[(Arithmetic, "/", "L != 0")],
        "*=" => &[(Arithmetic, "/=", "R != 1")],
        "/=" => &[(Arithmetic, "*=", "R != 1")],
        "%=" => &[(Arithmetic, "/=", "1")],
        "&" => &[(Bitwise, "|", "L != R")],
        "|" => &[(Bitwise, "&", "L != R")],
        "^" => &[(Bitwise, "|", "(L & R) != 0")],
        "<<" => &[(Bitwise, ">>", "(L != 0) & (R != 0)")],
        ">>" => &[(Bitwise, "<<", "(L != 0) & (R != 0)")],
        "&=" => &[(Bitwise, "|=", "1")],
        "|=" => &[(Bitwise, "&=", "1")],
        "^=" => &[(Bitwise, "|=", "R != 0")],
        "<<=" => &[(Bitwise, ">>=", "R != 0")],
        ">>=" => &[(Bitwise, "<<=", "R != 0")],
        _ => &[],
    }
}

/// When a comparison is at one side of its limit. `W` widens an operand from the type in which they are compared.
pub fn is_at(side: Side) -> &'static str {
    match side {
        Side::Below => "(W L + 1 == W R) & (L < R)",
        Side::At => "L == R",
        Side::Above => "(W L == W R + 1) & (L > R)",
    }
}

/// The side at which an ordering only just holds.
pub fn last_side(operator: &str) -> Side {
    match operator {
        "<" => Side::Below,
        ">" => Side::Above,
        _ => Side::At,
    }
}

/// Another number in the form of an integer literal.
pub fn respelled(literal: &str, value: i64) -> String {
    let suffix = &literal[literal.trim_end_matches(['u', 'U', 'l', 'L']).len()..];
    if literal.starts_with("0x") || literal.starts_with("0X") {
        format!("{value:#x}{suffix}")
    } else {
        format!("{value}{suffix}")
    }
}

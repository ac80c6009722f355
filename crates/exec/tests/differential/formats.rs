//! The models of `snprintf` and `sscanf` against glibc, on random formats.

use fastrand::Rng;

use crate::harness::{Build, Case, Tally};
use crate::library::case;
use crate::samples::{arguments, integer, letters, numeral, real};
use crate::{pick, pick_word, seeds};

const CALLS_OF_A_FORMAT: usize = 30;

/// A conversion, and the arguments that it takes.
fn print_conversion(rng: &mut Rng) -> (String, String) {
    let (flags, conversion, value) = match rng.u8(..8) {
        0..3 => {
            let (length, cast) = pick(rng, &[("", "int"), ("h", "int"), ("hh", "int"), ("l", "long"), ("z", "u64")]);
            ("-+ #0", length.to_owned() + pick_word(rng, "d i u x X o"), format!("({cast})a"))
        }
        3 | 4 => ("-+ #0", pick_word(rng, "f F e E g G a A lf").to_owned(), "as_double(b)".to_owned()),
        5 => ("-", "s".to_owned(), "s".to_owned()),
        6 => ("-", "c".to_owned(), "(int)a".to_owned()),
        _ => return (pick(rng, &["%%", "x", ", "]).to_owned(), String::new()),
    };
    let flags = String::from_iter(flags.chars().filter(|_| rng.u8(..4) == 0));
    let width = pick(rng, &["", "", "1", "7", "24", "*"]);
    let precision = if conversion == "c" { "" } else { pick(rng, &["", "", "", ".", ".0", ".3", ".19", ".*"]) };
    let stars = [(width, ", t[0]"), (precision, ", t[1]")].map(|(it, given)| if it.contains('*') { given } else { "" });
    (format!("%{flags}{width}{precision}{conversion}"), format!("{}, {value}", stars.concat()))
}

fn print_case(rng: &mut Rng) -> Case {
    let (format, values): (String, String) = (0..rng.u8(1..4)).map(|_| print_conversion(rng)).unzip();
    let (helper, call) = match rng.u8(..4) {
        0 => ("", "sprintf(wide"),
        1 => ("vsprintf(to, format, list)", "@print(wide, 0"),
        2 => ("vsnprintf(to, size, format, list)", "@print(wide, t[2]"),
        _ => ("", "snprintf(wide, t[2]"),
    };
    let helper = match helper {
        "" => String::new(),
        _ => format!(
            "static int @print(char *to, size_t size, const char *format, ...) {{
            va_list list; va_start(list, format); int length = {helper}; va_end(list); return length; }}\n"
        ),
    };
    let statements =
        format!("char wide[1200] = \"unwritten\"; out.result = {call}, \"{format}\"{values}); memcpy(o, wide, 64)");
    let sample = |_| {
        let sizes = [rng.i8(-9..20) as u8, rng.i8(-2..20) as u8, pick(rng, &[0, 1, 2, 5, 60, 60])];
        arguments(integer(rng), real(rng).to_bits(), &letters(rng), &sizes)
    };
    case(&helper, &statements, (0..CALLS_OF_A_FORMAT).map(sample).collect())
}

fn scan_case(rng: &mut Rng) -> Case {
    const NUMBERS: &str = "d d i u x X o hd hhu ld li lu llx zu f lf le lg";
    const TEXTS: &str = "s c [a-z] [^,] []a] [^]0-9] [a-] [z-a] [0-9a-f]";
    let (mut format, mut targets, mut pieces) = (String::new(), String::new(), Vec::new());
    for slot in 0..rng.u8(1..4) {
        let (is_number, is_skipped) = (rng.u8(..3) > 0, rng.u8(..6) == 0);
        let conversion = pick_word(rng, if is_number { NUMBERS } else { TEXTS });
        let width = pick(rng, if is_number { &["", "", "", "", "1", "2", "3", "5"] } else { &["1", "3", "15"] });
        let (literal, text) = pick(rng, &[("", ""), ("", " "), (" ", " "), (",", ","), ("%%", " %"), ("\\v", "")]);
        format += &format!("{literal}%{}{width}{conversion}", if is_skipped { "*" } else { "" });
        targets += &if is_skipped { String::new() } else { format!(", o + {}", 16 * slot) };
        pieces.push((text, is_number));
    }
    let statements = format!("memset(o, '#', 48); out.result = sscanf(s, \"{format}%n\"{targets}, &out.state)");
    let sample = |_| {
        let mut text = Vec::new();
        for &(literal, is_number) in &pieces[..rng.usize(..8).min(pieces.len())] {
            text.extend(literal.bytes().chain(if is_number == (rng.u8(..8) > 0) {
                numeral(rng)
            } else {
                letters(rng)
            }));
        }
        arguments(0, 0, &text, b"")
    };
    case("", &format!("{statements}; o[48] = errno"), (0..CALLS_OF_A_FORMAT).map(sample).collect())
}

fn compare(case: fn(&mut Rng) -> Case, least_clean: usize) {
    let mut tally = Tally::default();
    tally.compare(&Vec::from_iter(seeds(300).map(|seed| case(&mut Rng::with_seed(seed)))), Build::Plain, &[]);
    tally.require_agreement(least_clean);
}

#[test]
fn printing_matches_glibc() {
    compare(print_case, 100);
}

#[test]
fn scanning_matches_glibc() {
    compare(scan_case, 80);
}

//! No input tells a mutant that is proved equivalent from its original: random functions, on all their inputs.

use fastrand::Rng;
use vouchsafe_evidence::Fate;

use super::{edited, measured};
use crate::project::{Project, text};

fn pick<'a>(rng: &mut Rng, words: &'a str) -> &'a str {
    rng.choice(Vec::from_iter(words.split(' '))).unwrap()
}

/// None overflows or divides by zero.
fn value(rng: &mut Rng, depth: u32) -> String {
    match if depth == 0 { 0 } else { rng.u8(..8) } {
        0..3 => pick(rng, "a a b b t cell[a&1] 0 1 2 7 127 255").to_owned(),
        3 => format!("({} {} {})", value(rng, depth - 1), pick(rng, "/ % >> *"), pick(rng, "1 2 4")),
        4 => format!("({} ? {} : {})", condition(rng, depth - 1), value(rng, depth - 1), value(rng, depth - 1)),
        5 => format!("{}({}, {})", pick(rng, "LEAST most"), value(rng, depth - 1), value(rng, depth - 1)),
        _ => format!("({} {} {})", value(rng, depth - 1), pick(rng, "+ - & | ^"), value(rng, depth - 1)),
    }
}

fn condition(rng: &mut Rng, depth: u32) -> String {
    if depth > 0 && rng.bool() {
        return format!("({} {} {})", condition(rng, depth - 1), pick(rng, "&& ||"), condition(rng, depth - 1));
    }
    format!("{} {} {}", value(rng, depth), pick(rng, "< <= > >= == !="), value(rng, 0))
}

fn statement(rng: &mut Rng, depth: u32) -> String {
    let place = pick(rng, "a b t t cell[0] cell[b&1]");
    match rng.u8(..if depth == 0 { 3 } else { 7 }) {
        0 | 1 => format!("{place} {} {};", pick(rng, "= = += -= |= &="), value(rng, 2)),
        2 => {
            let limit = value(rng, 0);
            format!(
                "if ({place} {} {limit}) {place} = {};",
                pick(rng, "< > <= >="),
                if rng.bool() { limit.clone() } else { value(rng, 0) }
            )
        }
        3 => format!("if ({}) return {};", condition(rng, 1), value(rng, 1)),
        4 => format!("for (int i = 0; i < {}; i++) {{ {} }}", rng.u8(1..4), statement(rng, depth - 1)),
        _ => format!(
            "if ({}) {{ {} }} else {{ {} }}",
            condition(rng, 1),
            statement(rng, depth - 1),
            statement(rng, depth - 1)
        ),
    }
}

const HEAD: &str = "#define LEAST(x, y) ((x) < (y) ? (x) : (y))
unsigned char cell[2]; static int most(int x, int y) { return x > y ? x : y; }
";
/// Prints a digest of all that each function does on all its inputs.
const DRIVER: &str = "#include <stdio.h>
static void digest(int (*function)(unsigned char, signed char)) {
    unsigned long sum = 0;
    for (int input = 0; input < 1 << 16; input++) {
        cell[0] = input % 251, cell[1] = input % 7;
        sum = sum * 1000003 + function(input, input >> 8);
        sum = sum * 1000003 + cell[0] * 256 + cell[1];
    }
    printf(\"%lu\\n\", sum);
}
";

#[test]
fn no_input_kills_a_mutant_that_is_proved_equivalent() {
    let rounds = std::env::var("VOUCHSAFE_EQUIVALENCE_ROUNDS").map_or(2, |it| it.parse().unwrap());
    let proved: usize = (0..rounds).map(check).sum();
    println!("{proved} mutants were proved equivalent");
    assert!(proved as u64 > 20 * rounds);
}

fn check(seed: u64) -> usize {
    let rng = &mut Rng::with_seed(seed);
    let function = |index| {
        let body: String = (0..3).map(|_| statement(rng, 2)).collect();
        format!("int f{index}(unsigned char a, signed char b) {{ short t = 0; {body} return {}; }}\n", value(rng, 2))
    };
    let functions: Vec<String> = (0..25).map(function).collect();
    let source = HEAD.to_owned() + &functions.concat();
    let project = Project::new(&source);
    // With no test to kill them, all are offered to the prover.
    project.expect(0, &["mutate", "unit.c", "--out", "out", "--build", "cc -c unit.c", "--", "true"]);
    let mut mutants = measured(&project, "out").mutants;
    mutants.retain(|it| matches!(it.fate, Fate::Equivalent { .. }));

    let (shared, own): (Vec<_>, Vec<_>) = mutants.iter().partition(|it| it.edit.line <= 2);
    let digests = |source: &str, names: Vec<String>| {
        let calls: String = names.iter().map(|name| format!("digest({name});")).collect();
        project.write("all.c", format!("{source}{DRIVER}int main(void) {{ {calls} }}\n"));
        let output = project.run("sh", &["-c", "gcc -w all.c -o all && ./all"]);
        assert!(output.status.success(), "{}", text(&output));
        Vec::from_iter(text(&output).lines().map(str::to_owned))
    };
    let named = |letter, count| Vec::from_iter((0..count).map(|index| format!("{letter}{index}")));
    let original = digests(&source, named('f', functions.len()));
    for mutant in shared {
        assert_eq!(digests(&edited(&source, &mutant.edit), named('f', functions.len())), original, "{mutant:?}");
    }
    let copy = |(index, mutant): (usize, &&vouchsafe_evidence::Mutant)| {
        let text = edited(&source, &mutant.edit);
        text.lines().nth(mutant.edit.line as usize - 1).unwrap().replacen(&mutant.function, &format!("m{index}"), 1)
            + "\n"
    };
    let copies: String = own.iter().enumerate().map(copy).collect();
    for (mutant, digest) in own.iter().zip(digests(&(HEAD.to_owned() + &copies), named('m', own.len()))) {
        let index = mutant.edit.line as usize - 3;
        assert_eq!(digest, original[index], "seed {seed}: {mutant:?}\n{}", functions[index]);
    }
    mutants.len()
}

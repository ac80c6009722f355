//! Random functions that are both C and CTRL, against a C compiler; and mutants against edits of the source.

use std::collections::BTreeSet;
use std::fmt::Write;

use fastrand::Rng;
use vouchsafe_evidence::{Fate, GoalKind, Mutation};

use super::{SOURCE, generate, project};
use crate::project::{is_covered, text};

const FUNCTIONS: usize = 12;

fn number(rng: &mut Rng, depth: u8) -> String {
    match rng.u8(..if depth == 0 { 3 } else { 6 }) {
        0 => rng.u8(1..20).to_string(),
        1 => "a".to_owned(),
        2 => "b".to_owned(),
        3 => format!("({} {} {})", number(rng, depth - 1), ["/", "%", ">>"][rng.usize(..3)], rng.u8(1..5)),
        _ => format!(
            "({} {} {})",
            number(rng, depth - 1),
            ["+", "-", "*", "&", "|", "^"][rng.usize(..6)],
            number(rng, depth - 1)
        ),
    }
}

/// Each condition has a line of its own, and stands inside `C(...)`.
fn decision(rng: &mut Rng, depth: u8) -> String {
    match rng.u8(..if depth == 0 { 1 } else { 4 }) {
        0 | 1 => format!("\nC(a {} {})", ["<", "<=", "==", "!=", ">"][rng.usize(..5)], number(rng, 1)),
        _ => format!(
            "{}({} {} {})",
            ["", "!"][rng.usize(..2)],
            decision(rng, depth - 1),
            ["&&", "||"][rng.usize(..2)],
            decision(rng, depth - 1)
        ),
    }
}

fn functions(rng: &mut Rng) -> String {
    let mut statement =
        || format!("if ({}) {} = {}; else b++;\n", decision(rng, 2), ["a", "b"][rng.usize(..2)], number(rng, 2));
    (0..FUNCTIONS)
        .map(|index| format!("int f{index}(int a, int b) {{\n{}{}return a - b; }}\n", statement(), statement()))
        .collect()
}

#[test]
fn a_native_run_of_the_tests_gives_their_results_and_takes_exactly_the_covered_branches() {
    let source = functions(&mut Rng::with_seed(1));
    let project = project(source.replace("C(", "("));
    let results = generate(&project, &[]);
    let mut main = String::new();
    for test in &results.tests {
        let call = test.text.split("result = ").nth(1).unwrap().split(';').next().unwrap();
        let expected = test.text.split("result, ").nth(1).unwrap().split(',').next().unwrap();
        writeln!(main, "if ({call} != {expected}) return 1;").unwrap();
    }
    let head = "#include <stdio.h>\n#define minINT() (-2147483647 - 1)\n#define C(x) note(__LINE__, x)\nint note(int line, int x) { printf(\"%d %d\\n\", line, x); return x; }";
    project.write("unit.c", format!("{head}\n#line 1\n{source}int main(void) {{ {main} }}"));
    let native = project.run("sh", &["-c", "clang-22 -w -fsanitize=undefined -fno-sanitize-recover unit.c && ./a.out"]);
    assert!(native.status.success(), "{}", text(&native));
    let covered = results.goals.iter().filter(|it| it.kind == GoalKind::Branch && is_covered(it));
    let claimed = BTreeSet::from_iter(covered.map(|it| format!("{} {}", it.line, u8::from(it.outcome.unwrap()))));
    assert_eq!(claimed, text(&native).lines().map(str::to_owned).collect());
    assert!(claimed.len() > 5 * FUNCTIONS && results.coverage.branches.open > 0);
}

#[test]
fn a_mutant_is_killed_exactly_if_its_edit_fails_a_test() {
    let source = include_str!("../../../../../examples/plant/scripts/libs/pumps.ctl");
    let project = project(source);
    project.write("scripts/libs/alarms.ctl", include_str!("../../../../../examples/plant/scripts/libs/alarms.ctl"));
    generate(&project, &["--goals", "coverage"]);
    project.expect(0, &["mutate", "suite"]);
    let mutants = Mutation::from_json(project.read("suite/mutation.json").as_bytes()).unwrap().mutants;
    assert!(mutants.iter().any(|it| matches!(it.fate, Fate::Survived { .. })));
    for mutant in mutants {
        let edit = &mutant.edit;
        let start = source.split_inclusive('\n').take(edit.line as usize - 1).map(str::len).sum::<usize>()
            + edit.column as usize
            - 1;
        project.write(
            SOURCE,
            format!(
                "{}{}{}",
                &source[..start],
                edit.replacement,
                source[start..].strip_prefix(&edit.original).unwrap()
            ),
        );
        project.expect(if matches!(mutant.fate, Fate::Killed { .. }) { 4 } else { 0 }, &["check", "suite"]);
    }
}

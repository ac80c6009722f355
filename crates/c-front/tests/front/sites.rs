//! Statements and calls, against native runs of random functions and against lists for the odd cases.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use fastrand::Rng;
use vouchsafe_ir::Statement;

use crate::{File, function, machine, output};

/// One statement a line, so that llvm-cov's count of a line is that of its statement.
fn statement(rng: &mut Rng, depth: u32, can_break: bool, can_continue: bool) -> String {
    let test = format!("x & {}", 1 << rng.u8(..4));
    let kind = rng.u8(..if depth == 0 { 9 } else { 18 });
    let mut block = |can_break, can_continue| {
        let statements: String = (0..rng.u8(..4)).map(|_| statement(rng, depth - 1, can_break, can_continue)).collect();
        format!("{{\n{statements}}}\n")
    };
    match kind {
        0 if can_break => "break;\n".to_owned(),
        1 if can_continue => "continue;\n".to_owned(),
        2 => "return;\n".to_owned(),
        3 => "goto out;\n".to_owned(),
        4 => "(void)x;\n".to_owned(),
        5 => "sink(x);\n".to_owned(),
        6 => "TWICE(sink(n));\n".to_owned(),
        0..=8 => format!("n += {test} && n;\n"),
        9 | 10 => format!("if ({test})\n{}", block(can_break, can_continue)),
        11 => format!("if ({test})\n{}else\n{}", block(can_break, can_continue), block(can_break, can_continue)),
        12 => format!("while (fuel-- > 0 && {test})\n{}", block(true, true)),
        13 => format!("for (int i = 0; i < (x & 3); i++)\n{}", block(true, true)),
        14 => format!("do\n{}while (0);\n", block(true, true)),
        15 => format!("if (0)\n{}", block(can_break, can_continue)),
        16 => format!("for (;;)\n{{\nif (fuel-- < 0)\n{{\nbreak;\n}}\n{}}}\n", block(true, true)),
        _ => {
            let [a, b, c] = [(); 3].map(|()| block(true, can_continue));
            format!("switch (x & 3)\n{{\ncase 0:\n{a}case 1:\n{b}default:\n{c}}}\n")
        }
    }
}

fn is_statement(line: &str) -> bool {
    line == "do"
        || (line.ends_with([';', ')']) && !["void", "#", ";", "while (0)"].iter().any(|it| line.starts_with(it)))
}

fn counted_lines(file: &File, built: &Path, x: u64) -> BTreeSet<u32> {
    let [raw, merged] = ["raw", "merged"].map(|name| file.directory.path().join(name));
    output(Command::new(built).arg(x.to_string()).env("LLVM_PROFILE_FILE", &raw));
    output(Command::new("llvm-profdata-22").args(["merge", "-o"]).args([&merged, &raw]));
    let lcov =
        output(Command::new("llvm-cov-22").args(["export", "-format=lcov", "-instr-profile"]).args([&merged, built]));
    let counts = lcov.lines().filter_map(|line| line.strip_prefix("DA:")?.split_once(','));
    counts.filter(|(_, count)| *count != "0").map(|(line, _)| line.parse().unwrap()).collect()
}

#[test]
fn statements_start_when_a_native_run_and_llvm_cov_say_so() {
    const FUNCTIONS: usize = 150;
    let mut rng = Rng::with_seed(3);
    let mut text = "#define TWICE(call) do { call; call; } while (0)\nvoid sink(int x) {}\n".to_owned();
    for index in 0..FUNCTIONS {
        let body: String = (0..4).map(|_| statement(&mut rng, 3, false, false)).collect();
        text += &format!("void f{index}(int x)\n{{\nint n = 0, fuel = 3;\n{body}out:\n;\n}}\n");
    }
    let lines: Vec<_> = text.lines().collect();
    let calls: String = (0..FUNCTIONS).map(|index| format!("f{index}(atoi(argv[1]));")).collect();
    let main = format!("int main(int argc, char **argv) {{ {calls} }}\n");
    let traced =
        |line: &&str| format!("{}{line}\n", if is_statement(line) { r#"printf("%d\n", __LINE__);"# } else { "" });
    let [counting, tracing] = [text.clone(), lines.iter().map(traced).collect()].map(|text| File::new(text + &main));
    let counter = counting.build(&["-include", "stdlib.h", "-fprofile-instr-generate", "-fcoverage-mapping"]);
    let tracer = tracing.build(&["-include", "stdlib.h", "-include", "stdio.h"]);

    let program = File::new(&text).program();
    let listed = program.functions.values().flat_map(|it| &it.statements).map(|it| it.line);
    assert!(listed.eq((1..).zip(&lines).filter(|(_, line)| is_statement(line)).map(|(number, _)| number)));
    for x in [0, 5, 10, 15] {
        let counted = counted_lines(&counting, &counter, x);
        let trace = output(Command::new(&tracer).arg(x.to_string()));
        let reached: BTreeSet<u32> = trace.lines().map(|line| line.parse().unwrap()).collect();
        for id in (0..FUNCTIONS).map(|index| function(&program, &format!("f{index}"))) {
            let run = machine::run(&program, id, &[x], |_, _| 0);
            for Statement { line, insts, .. } in &program.functions[id].statements {
                let (has_started, text) = (insts.iter().any(|pc| run.executed.contains(pc)), lines[*line as usize - 1]);
                let is_folded = insts.is_empty() && text == "if (0)";
                assert!(is_folded || has_started == reached.contains(line), "`{text}` on line {line} with {x}");
                // llvm-cov counts some lines after a `goto`.
                assert!(insts.is_empty() || has_started == counted.contains(line), "`{text}` on line {line} with {x}");
            }
        }
    }
}

#[test]
fn only_what_does_something_is_a_statement() {
    let text = "\
#define EACH(i) for (int i = 0; i < 2; i++)
#define BOTH(a, b) a; b
#define CASES case 1: return 1; case 2: return 2;
#define SAME(a) a
int g(void);
int f(int x) {
    int a; static int b = 1; int c = __LINE__; ;
    EACH(i) a = i;
    BOTH(a++, c++);
    switch (x) { CASES case 3: __attribute__((fallthrough)); default: break; }
#line 7
    x = ({ a++; a; });
    return SAME(g());
    a--;
}";
    let loaded = File::new(text).load_with(&[]).unwrap();
    let (program, id) = (&loaded.program, function(&loaded.program, "f"));
    let statements = &program.functions[id].statements;
    let started = |x| {
        let run = machine::run(program, id, &[x], |_, _| 0);
        let started = statements.iter().filter(|it| it.insts.iter().any(|pc| run.executed.contains(pc)));
        started.map(|it| format!("{}:{}", it.line, it.column)).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(started(2), "7:30 8:5 8:13 9:5 10:5 10:18");
    assert_eq!(started(3), "7:30 8:5 8:13 9:5 10:5 10:71 12:5 12:12 12:17 13:5");
    assert_eq!(statements.iter().filter(|it| it.insts.is_empty()).map(|it| it.line).collect::<Vec<_>>(), [14]);
    assert_eq!(statements.len(), 12);
    assert_eq!(&loaded.shifted.unwrap().functions[id].statements, statements);
}

#[test]
fn calls_are_those_that_the_user_spells() {
    let text = "\
#include <assert.h>
#include <ctype.h>
#include <errno.h>
#include <libgen.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#define LOG(x) (puts(x), puts(x))
struct big { long a[9]; int (*hook)(struct big); };
int f(struct big *p, char *s, float x) {
    struct big copy = *p;
    assert(strlen(s) && isdigit(*s) && !errno);
    memcpy(s, basename(s), sizeof(f(p, s, x)));
    LOG(s);
    return p->hook(copy) + sscanf(s, s) + fabsf(x);
}";
    let program = File::new(text).program();
    let sites = program.functions[function(&program, "f")].call_sites.iter();
    let sites: Vec<_> =
        sites.map(|it| format!("{}:{} {}", it.line, it.column, it.callee.as_deref().unwrap_or("*"))).collect();
    let expected =
        "12:12 strlen, 13:5 memcpy, 13:15 __xpg_basename, 14:5 puts, 14:5 puts, 15:12 *, 15:28 sscanf, 15:43 fabsf";
    assert_eq!(sites.join(", "), expected);
}

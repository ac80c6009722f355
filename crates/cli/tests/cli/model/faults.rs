use vouchsafe_evidence::{BranchClass, TestOrigin, TestVerdict};

use super::{evidence, generate, replace};
use crate::project::{Project, text};

const BOX: &str = r#"
#include <stdio.h>
#include <stdlib.h>
static int cell, spare;
static int step(void) { return 0; }
int box_set(int value)
{
    int *copy = malloc(sizeof *copy);
    if (!copy)
        return -2;
    free(copy);
    if (step() != 0)
        return -1;
    cell = value;
    if (value == 77777)
        spare++;
    if (value > 5 && value < 3)
        spare--;
    return step() != 0 ? -1 : 0;
}
int box_get(void) { return cell; }
int box_unused(int x) { return x ? 1 : 2; }
"#;

const MODEL: &str = "
code `int box_set(int), box_get(void);`
init value = 0
op set(v: u32[0..1000000]) { call `int rc = box_set(${v});` => rc == 0 { value = v } }
op get() { call `int rc = box_get();` => rc == value }
fault device: step return 1 during set => rc == -1 { old or new }
fault memory: malloc return null during set => rc == -2
";

#[test]
fn faults_strike_a_static_function_and_the_library_and_each_branch_is_classified() {
    let project = Project::new(BOX);
    project.write("box.model", MODEL);
    generate(&project, 0, &["box.model", "unit.c"]);
    let found = evidence(&project);
    let sweeps =
        Vec::from_iter(found.tests.iter().filter(|it| it.failed_calls > 0).map(|it| (&it.name[..], it.failed_calls)));
    assert_eq!(sweeps, [("set_under_device", 2), ("set_under_memory", 1)]);
    let branches = || found.files[0].functions.iter().flat_map(|it| &it.branches);
    let class = |text: &str| {
        BranchClass::WORDS[branches().find(|it| it.text == text && it.outcome == "true").unwrap().class.index()]
    };
    let classes = ["!copy", "value == 77777", "value < 3", "x"].map(class);
    assert_eq!(
        classes,
        ["only with a fault", "with new parameters", "proved impossible", "outside the modelled operations"]
    );
    let suggestion = found.tests.iter().find_map(|it| it.suggestion.clone()).unwrap();
    assert_eq!(suggestion, "objective reaches_box_set: v == 77777");
    project.assert_passes(&["CC=gcc"]);

    // Planning now reaches it, and a stricter promise is found to be broken.
    replace(&project, "box.model", "=> rc == 0", &format!("{suggestion} => rc == 0"));
    replace(&project, "box.model", "old or new", "old");
    generate(&project, 4, &["box.model", "unit.c", "--seed", "1"]);
    let found = evidence(&project);
    assert!(found.tests.iter().any(|it| it.name == "set_reaches_box_set" && it.origin == TestOrigin::Plan));
    let finding = found.failures().find(|it| it.origin == TestOrigin::Finding).unwrap();
    assert_eq!(
        (&finding.calls[..], &finding.stack[..]),
        (&["set(1) with call 2 of device failing".to_owned()][..], &["box_set (unit.c:19)".to_owned()][..])
    );
}

#[test]
fn code_stays_in_its_jail_and_clean_up_follows_a_crash() {
    let project = Project::new("");
    let canary = project.path("canary").display().to_string();
    project.write("canary", "alive");
    project.write(
        "unit.c",
        format!(
            "#include <stdio.h>\nint take(void) {{ return remove(\"{canary}\") * 0; }}\nint use(int x) {{ return x ? *(volatile int *)0 : 0; }}\n\
             void give(void) {{ puts(\"given back\"); }}\n"
        ),
    );
    project.write(
        "m.model",
        "code `int take(void), use(int); void give(void);`\nclass Token {}\nscope 1 Token
         op take(out t: Token) { call `int rc = take();` => rc == 0 { t = new Token {} } }
         op use(t: Token, hard: bool) { call `int rc = use(${hard});` => rc == 0 }
         op give(t: Token) { call `give();` => { delete t } }",
    );
    project.expect(4, &["model", "gen", "m.model", "unit.c", "--out", "suite", "--budget", "0"]);
    assert_eq!(project.read("canary"), "alive");
    let found = evidence(&project);
    assert!(found.failures().all(|it| it.verdict == TestVerdict::Crashes && it.lines.is_empty()));
    let said = text(&project.make(&["check", "TESTS=finding*"]));
    assert!(said.starts_with("given back\nFAIL finding_in_use: operation: Segmentation fault"), "{said}");
}

#[test]
fn numbers_are_compared_by_value_and_an_idle_setjmp_costs_no_coverage() {
    let project = Project::new(
        "#include <setjmp.h>\n#include <stdlib.h>\nstatic jmp_buf back;\nint idle(void) { return setjmp(back); }
         unsigned long long same(unsigned long long x) { if (x == 0) return 0; return x; }
         double half(int x) { return x / 2 + 0.9; }\nunsigned long long size(void) { return -1; }\nvoid quit(void) { exit(0); }",
    );
    project.write(
        "m.model",
        "code `unsigned long long same(unsigned long long), size(void); double half(int); void quit(void);`
         op same(x: u64) { call `unsigned long long r = same(${x});` => r >= 0, r == x }
         op half(x: u8) { call `double h = half(${x});` => h == x / 2 }
         op size() { call `unsigned long long n = size();` => n <= 100 }
         op quit(word: text[0..9]) { call `if (${word == \"please\"}) quit();` when asked: word == \"please\" => {} else => {} }",
    );
    project.expect(4, &["model", "gen", "m.model", "unit.c", "--out", "suite", "--budget", "0", "--walks", "0"]);
    let found = evidence(&project);
    let findings = found.failures().filter(|it| it.origin == TestOrigin::Finding);
    assert_eq!(Vec::from_iter(findings.map(|it| &it.operation[..])), ["half", "size", "quit"]);
    assert!(found.failures().any(|it| it.name == "quit_asked" && it.message == "operation: it exits with status 0"));
    assert_eq!(found.files[0].functions[1].branch_share().covered, 2);
}

//! What `gen` promises about the suite as a whole.

use std::collections::BTreeSet;

use vouchsafe_evidence::{Basis, Verdict};

use crate::project::{EXAMPLE, Project, SIGN, is_covered, text};

/// `ready` is true only after a search that would take for ever, and `half` never gives more than 127.
const CALLERS: &str = "
static unsigned long long mixed(unsigned long long key)
{
    for (int round = 0; round < 40; round++)
        key = (key ^ key >> 29) * 0x9E3779B97F4A7C15u + round;
    return key ^ 0xE14FA0D0D0A3A65Fu;
}
static int is_zero(unsigned long long key) { return key == 0; }
static int half(unsigned char value) { return value / 2; }
int open_door(unsigned char value)
{
    if (is_zero(mixed(value)))
        return 1;
    if (half(value) > 200)
        return 2;
    return 0;
}
";

#[test]
fn the_sign_function_gets_one_test_for_each_path() {
    let project = Project::new(SIGN);
    let names: Vec<String> = project.generate(&[]).tests.into_iter().map(|test| test.name).collect();
    assert_eq!(names, ["sign_x_is_0", "sign_x_below_0", "sign_x_at_least_0"]);
    for (argument, result) in [(0, 0), (-1, -1), (1, 1)] {
        assert!(project.tests().contains(&format!("sign({argument});\n\n    CHECK_EQ(result, {result});")));
    }
}

#[test]
fn the_suite_notices_a_change_of_behaviour_and_no_other_edit() {
    let project = Project::new(EXAMPLE);
    let before = project.generate(&[]);
    assert!(before.goals.iter().all(is_covered));
    project.write("unit.c", format!("\n\nint unrelated(int x) {{ return x ? 1 : 2; }}\n{EXAMPLE}"));
    project.assert_passes(&[]);
    let ids: BTreeSet<String> =
        Project::new(project.read("unit.c")).generate(&[]).goals.into_iter().map(|goal| goal.id).collect();
    assert!(before.goals.iter().all(|goal| ids.contains(&goal.id)));
    project.write("unit.c", EXAMPLE.replace("value > 3000", "value < 3000"));
    assert!(text(&project.make(&["check"])).contains("expected"));
    assert!(!project.make(&["check"]).status.success());
}

#[test]
fn the_seed_alone_decides_the_bytes() {
    let source = [EXAMPLE, include_str!("c/solver.c")].concat();
    let files = |arguments: &[&str]| {
        let project = Project::new(&source);
        project.generate(arguments);
        ["test_unit.c", "results.json", "Makefile", "vouchsafe-suite.json"]
            .map(|name| project.read(&format!("suite/{name}")))
    };
    let one = files(&["--jobs", "1"]);
    assert_eq!(one, files(&["--jobs", "3"]));
    assert_ne!(one[0], files(&["--seed", "9"])[0]);
}

#[test]
fn a_file_saved_by_another_editor_gives_the_same_tests() {
    let (clean, saved) = (
        Project::new(SIGN),
        Project::new([b"\xEF\xBB\xBF/* \xE4 */ ", SIGN.replace('\n', "\r\n").as_bytes()].concat()),
    );
    clean.generate(&[]);
    saved.generate(&[]);
    assert_eq!(clean.tests(), saved.tests());
}

#[test]
fn a_same_file_stub_gives_only_results_of_the_real_function() {
    let project = Project::new(CALLERS);
    let verdict = |isolate, line| {
        let goals = project.generate(&["--isolate", isolate]).goals;
        goals.into_iter().find(|goal| goal.line == line && goal.outcome == Some(true)).unwrap().verdict
    };
    assert!(matches!(verdict("never", 12), Verdict::Open { .. }));
    assert!(matches!(verdict("needed", 14), Verdict::Infeasible { .. }));
    assert!(matches!(verdict("needed", 12), Verdict::Covered { basis: Basis::SameFileStub, .. }));
    assert_eq!(project.tests().matches("STUB_INSTEAD").count(), 1);
    assert!(project.tests().contains("Stubs is_zero of the same file"));
    project.write("unit.c", format!("\n\n{CALLERS}"));
    project.assert_passes(&[]);
    verdict("always", 14);
    assert!(project.tests().contains("STUB_INSTEAD(half)"));
}

#[test]
fn line_numbers_addresses_and_garbage_are_never_asserted() {
    let source = "
void log_at(const char *file, int line, int code);
struct out { int line; unsigned long address; int unset; int code; };
struct out fail(int code)
{
    struct out out;
    log_at(__FILE__, __LINE__, code + 1);
    out.line = -__LINE__;
    out.address = (unsigned long)&out >> 4;
    out.code = code;
    return out;
}";
    let project = Project::new(source);
    project.generate(&[]);
    let tests = project.tests();
    assert!(tests.contains("EXPECT_CALL(log_at, ANY, ANY, 4)") && tests.contains("result.code"), "{tests}");
    assert!(["result.line", "result.address", "result.unset"].iter().all(|field| !tests.contains(field)), "{tests}");
}

#[test]
fn calls_in_one_expression_may_come_in_any_order() {
    let project = Project::new("int a(void), b(void), c(int, int);\nint f(void) { return c(a(), b()); }\n");
    assert_eq!(project.generate(&[]).tests.len(), 1);
    project.assert_passes(&["CC=gcc"]);
    project.assert_passes(&["CC=clang-22"]);
}

#[test]
fn a_second_run_keeps_what_the_user_wrote() {
    let project = Project::new(SIGN);
    project.generate(&[]);
    let mine = project.tests().replace("sign(1)", "sign(77)") + "\nTEST(mine)\n{\n    CHECK_EQ(sign(-5), -1);\n}\n";
    project.write("suite/test_unit.c", mine);
    project.generate(&[]);
    assert!(project.tests().contains("sign(77)") && project.tests().contains("TEST(mine)"));
    project.assert_passes(&[]);
}

#[test]
fn only_the_named_functions_get_tests() {
    let results = Project::new(EXAMPLE).generate(&["--function", "crc8"]);
    assert!(!results.goals.is_empty() && results.goals.iter().all(|goal| goal.function == "crc8"));
    assert!(results.tests.iter().all(|test| test.function == "crc8"));
}

#[test]
fn bad_input_gets_a_clear_error_and_no_suite() {
    for (source, arguments, said) in [
        ("int f(void) { return missing; }", &[][..], "unit.c:1:22: error: use of undeclared identifier 'missing'"),
        (SIGN, &["--function", "sine"], "defines no function named `sine`"),
        (SIGN, &["--budget", "nan"], "a number of seconds"),
    ] {
        let project = Project::new(source);
        let output = project.try_generate(arguments);
        assert!(!output.status.success() && text(&output).contains(said), "{}", text(&output));
        assert!(!project.path("suite").exists());
    }
}

#[test]
fn a_file_without_functions_gives_an_empty_suite() {
    let project = Project::new("int only_data;\n");
    assert!(project.generate(&[]).tests.is_empty());
    project.assert_passes(&[]);
}

#[test]
fn a_variable_that_only_clang_initialises_is_not_relied_on() {
    let project = Project::new(
        "void use(long value);\nvoid fill(long *value);\nvoid pass_on(void)\n{\n#ifdef __clang__\n    long value = 0;\n\
         #else\n    long value;\n#endif\n    fill(&value);\n    if (value == 0)\n        use(value);\n}\n",
    );
    assert!(project.try_generate(&[]).status.success());
    project.assert_passes(&["CC=gcc", "CFLAGS=-ftrivial-auto-var-init=pattern"]);
}

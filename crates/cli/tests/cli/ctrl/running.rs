//! `ctrl run`.

use super::{SOURCE, assert_has, project};

fn run(script: &str, status: i32) -> String {
    project(script).expect(status, &["ctrl", "run", SOURCE, "--limit", "0.2"])
}

#[test]
fn the_language_does_what_the_manual_says() {
    assert_has(&run(include_str!("language.ctl"), 0), &["22 passed, 0 failed"]);
}

#[test]
fn a_failed_assertion_says_what_it_expected() {
    let said = run("main() {\n oaUnitAssertEqual(\"sum\", 1 + 1, 3);\n oaUnitAssertEqual(\"type\", 1, 1U); }", 4);
    assert_has(&said, &["unit.ctl:2: sum: expected 3, got 2", "expected (uint)1, got (int)1", "0 passed, 2 failed"]);
}

#[test]
fn tests_may_be_methods_and_use_libraries_and_data_points() {
    let project = project("#uses \"classes/oaTest/OaTest\"\n#uses \"deep/twice\"
class Tests : OaTest {
  public int setUp() override { return dpCreate(\"Pump1\", \"Pump\"); }
  public int testPoint() { int got; dpSet(\"Pump1.x\", twice(4)); dpGet(\"Pump1.x\", got); assertEqual(got, 8); return 0; }
  public int testUnmentioned() { assertEqual(thrice(1), 4); return 0; }
};
main() { Tests tests; tests.startAll(); exit(0); }");
    project.write("scripts/libs/deep/twice.ctl", "int twice(int n) { return 2 * n; }");
    project.write("elsewhere/libs/thrice.ctl", "int thrice(int n) { return 3 * n; }");
    assert_has(
        &project.expect(4, &["ctrl", "run", SOURCE, "-I", "elsewhere"]),
        &["unit.ctl:6: testUnmentioned: expected 4, got 3", "1 passed, 1 failed"],
    );
}

#[test]
fn errors_point_into_the_source() {
    assert_has(
        &run("main()\n{\n\tint x = 1 +;\n}\n", 1),
        &["unit.ctl:3:13: error: expected", "\tint x = 1 +;\n    \t           ^"],
    );
    assert_has(
        &run("main()\n{\n dyn_int a;\n DebugN(\"x\", a[1]);\n}\n", 1),
        &["unit.ctl:4: index 1 is outside a dyn_int of length 0"],
    );
    assert_has(&run("int f() { return 1; }", 1), &["no function `main`"]);
    run("main() { exit(7); }", 7);
}

#[test]
fn a_script_is_bounded_and_reaches_no_file() {
    assert_has(&run("main() { while (true) { } }", 1), &["limit of work"]);
    assert_has(&run("int f() { return f(); } main() { f(); }", 1), &["nest too deeply"]);
    assert_has(&run(&format!("main() {{ int x = {}1; }}", "(".repeat(100_000)), 1), &["unit.ctl:1:"]);
    let project = project("main() { string s = \"x\"; while (true) s += s; }");
    assert_has(&project.expect(1, &["ctrl", "run", SOURCE]), &["longer than"]);
    project.write(SOURCE, "main() { fopen(\"made\", \"w\"); system(\"touch made\"); }");
    assert_has(&project.expect(1, &["ctrl", "run", SOURCE]), &["only WinCC OA can run `fopen`"]);
    assert!(!project.path("made").exists());
}

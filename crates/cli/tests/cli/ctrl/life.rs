//! `check`, `update` and `approve` for CTRL.

use super::{SOURCE, TESTS, assert_has, generate, project};

const CODE: &str = "int level(int x)\n{\n  if (x > 10) return 2;\n  return 1;\n}\n\nvoid stop(string dp)\n{\n  dpSet(dp + \".command\", \"STOP\");\n}\n";

#[test]
fn a_change_is_shown_and_then_accepted_with_nothing_else() {
    let project = project(CODE);
    generate(&project, &[]);
    let before = project.read(TESTS);
    project.write(SOURCE, format!("\n{}", CODE.replace("\"STOP\"", "\"HALT\"")));
    assert_has(
        &project.expect(4, &["check", "suite"]),
        &["stop_runs", "argument 2 in call 1 of dpSet", "actual    \"HALT\""],
    );
    project.expect(4, &["ctrl", "run", TESTS]);
    project.expect(4, &["update", "suite", "--accept-none"]);
    assert_has(&project.expect(0, &["update", "suite"]), &["1 change accepted, 0 tests added, 0 removed"]);
    let after = project.read(TESTS);
    let changed = after.lines().zip(before.lines()).filter(|(new, old)| new != old && !new.contains("beginSuite"));
    assert_eq!(Vec::from_iter(changed.map(|it| it.0)), ["  expectCall(\"dpSet\", \"Pump1.command\", \"HALT\");"]);

    project.write(SOURCE, CODE.replace("return 1;", "return x < -5 ? 0 : 1;").replace("void stop", "void halt"));
    assert_has(&project.expect(0, &["update", "suite"]), &["level_x_below_minus_5", "halt_runs", "1 removed"]);
    assert_eq!(project.results().coverage.branches.open, 0);
    project.expect(0, &["check", "suite"]);
}

#[test]
fn what_the_user_wrote_deleted_or_approved_stays_so() {
    let project = project(CODE);
    generate(&project, &["--goals", "coverage"]);
    project.expect(0, &["approve", "suite", "level_x_above_10", "--requirement", "R1", "--by", "a reviewer"]);
    let tests = project.read(TESTS);
    let start = tests.find("// unit.ctl:3  x > 10  is false").unwrap();
    let mine =
        "const int MINE = 99;\n\n// Mine.\nvoid test_mine()\n{\n  oaUnitAssertEqual(testId, level(MINE), 2);\n}\n";
    project.write(
        TESTS,
        format!("{}{mine}{}", &tests[..start], &tests[start + tests[start..].find("\n}\n").unwrap() + 3..])
            .replace('\n', "\r\n"),
    );
    project.expect(0, &["update", "suite"]);
    assert_has(&project.read(TESTS), &[&mine.replace('\n', "\r\n"), "runTest(\"mine\");"]);
    let results = project.results();
    assert_eq!(
        (results.tests.len(), results.coverage.branches.by_requirements, results.coverage.branches.open),
        (3, 1, 1)
    );

    project.write(SOURCE, CODE.replace("return 2", "return 3"));
    project.expect(0, &["gen", SOURCE, "--out", "suite", "--goals", "coverage", "--fresh"]);
    assert_eq!(
        Vec::from_iter(project.results().failures.iter().map(|it| it.test.as_str())),
        ["level_x_above_10", "mine"]
    );
}

#[test]
fn nothing_is_overwritten() {
    let project = project(CODE);
    generate(&project, &[]);
    let tests = project.read(TESTS);
    project.write(TESTS, format!("{tests}void test_unfinished() {{"));
    assert_has(&project.expect(1, &["update", "suite"]), &["test_unit.ctl:", "never closed"]);
    project.write(TESTS, &tests);
    project.write("suite/scripts/libs/vouchsafe/mocks.ctl", "// mine");
    assert_has(&project.expect(1, &["update", "suite"]), &["mocks.ctl", "has been changed"]);
    project.write("scripts/libs/other.ctl", CODE);
    assert_has(&project.expect(1, &["gen", "scripts/libs/other.ctl", "--out", "suite"]), &["another file"]);
    project.expect(1, &["gen", "unit.c", "--out", "suite"]);
    assert_eq!(
        (project.read(TESTS), project.read("suite/scripts/libs/vouchsafe/mocks.ctl")),
        (tests, "// mine".to_owned())
    );
}

#[test]
fn a_changed_constant_gets_its_boundaries_again_and_no_comment_is_lost() {
    let project = project("bool isHigh(int x) { return x > LIMIT; }");
    project.write("scripts/libs/limits.ctl", "const int LIMIT = 80;");
    generate(&project, &[]);
    project.write(TESTS, project.read(TESTS).replace("isHigh(81);", "isHigh(81); // mine"));
    project.write("scripts/libs/limits.ctl", "const int LIMIT = 95;");
    project.expect(0, &["update", "suite"]);
    let tests = project.read(TESTS);
    assert_eq!((project.results().coverage.boundaries.open, tests.matches("is at its limit").count()), (0, 1));
    assert_has(&tests, &["// mine", "isHigh(95)"]);
    generate(&project, &["--fresh"]);
    assert_has(&project.read(TESTS), &["// mine"]);
}

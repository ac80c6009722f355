//! Whole source trees.

use serde_json::json;

use crate::project::{Project, SIGN, text};

const SUITES: &str = "tests/vouchsafe";

/// As CMake, Meson and bear write their entries.
fn tree() -> Project {
    let project = Project::new(SIGN);
    project.write("include/types.h", "typedef int level;\n");
    project.write("include/inline.h", "static inline level larger(level a) { return a > FLOOR ? a : FLOOR; }\n");
    project.write(
        "src/my lib/use.c",
        "#define FLOOR 3\n#include \"types.h\"\n#include \"inline.h\"\nint use(int x) { return larger(x) + STEP; }\n",
    );
    project.write("src/broken.c", "int broken(void) { return missing; }\n");
    project.write("tests/test_own.c", "int main(void) { return 0; }\n");
    project.write("build/flags.rsp", "-I../include\r\n\"-DSTEP=(1 + 1)\"\r\n");
    let build = project.path("build");
    let entries = json!([
        { "directory": build, "file": "../unit.c", "command": "ccache /usr/bin/gcc -O2 -Werror -fconserve-stack -MD -MQ u.o -o u.o -c ../unit.c" },
        { "directory": ".", "file": "../src/my lib/use.c", "arguments": ["gcc", "@flags.rsp", "-c", "../src/my lib/use.c"] },
        { "directory": build, "file": project.path("src/broken.c"), "command": "cc -c ../src/broken.c" },
        { "directory": build, "file": "../tests/test_own.c", "command": "cc -c ../tests/test_own.c" },
        { "directory": build, "file": "../other.cpp", "command": "c++ -c ../other.cpp" },
    ]);
    project.write("build/compile_commands.json", entries.to_string());
    project
}

fn make_check(project: &Project) -> String {
    text(&project.run("make", &["-sC", SUITES, "check"]))
}

#[test]
fn one_bad_file_stops_no_other_and_the_report_says_so() {
    let project = tree();
    let said = project.expect(1, &["gen", "-p", "build", "--budget", "0.1"]);
    for part in
        ["undeclared identifier 'missing'", "clang lacks: -fconserve-stack", "Left out 1 C file", "8 tests in 3 suites"]
    {
        assert!(said.contains(part), "{said}");
    }
    assert!(project.read("tests/vouchsafe/include/inline_h/test_inline.c").contains("TEST(larger_a_above_floor)"));
    assert!(make_check(&project).contains("All 3 suites passed."));
    assert!(project.expect(3, &["report", "--fail-under", "1"]).contains("src/broken.c is in none of the figures"));
    assert!(project.read("tests/vouchsafe/report/junit.xml").contains("errors=\"1\""));
    assert!(project.read("tests/vouchsafe/report/index.html").contains("src/broken.c"));
    assert!(project.expect(0, &["explain", "unit.c:3"]).contains("sign_x_is_0"));

    project.write("src/broken.c", "int broken(void) { return 1; }\n");
    assert!(project.expect(0, &["update"]).contains("1 of 4 suites looked at again"));
    assert!(make_check(&project).contains("All 4 suites passed."));
}

#[test]
fn a_rerun_works_only_on_what_a_change_affects_even_without_the_build() {
    let project = tree();
    project.expect(0, &["init"]);
    assert!(project.expect(1, &["init"]).contains("already has a [project] table"));
    project.write("vouchsafe.toml", project.read("vouchsafe.toml") + "budget = 0.1\nexclude = [\"brok*\"]\n");
    project.expect(0, &["gen"]);
    assert!(project.expect(0, &["gen"]).contains("(3 up to date)"));

    let moved = Project::new("");
    assert!(project.run("cp", &["-r", ".", &moved.path("").to_string_lossy()]).status.success());
    std::fs::remove_dir_all(moved.path("build")).unwrap();
    drop(project);
    moved.write("include/inline.h", moved.read("include/inline.h").replace(": FLOOR", ": 0"));
    let said = moved.expect(4, &["check"]);
    assert!(said.contains("4 passed, 4 failed"), "{said}");
    assert!(moved.expect(0, &["update"]).contains("2 of 3 suites looked at again: 4 changes accepted"));
    assert!(make_check(&moved).contains("All 3 suites passed."));
}

#[test]
fn filters_choose_files_and_functions_and_drop_no_suite() {
    let project = tree();
    let generate = |status, filter: &[&str]| {
        project.expect(status, &[&["gen", "-p", "build", "--budget", "0.1"], filter].concat())
    };
    assert!(generate(0, &["--function", "sign"]).contains("3 tests in 1 suite."));
    assert!(generate(0, &["src", "--exclude", "src/broken.c"]).contains("1 test in 1 suite."));
    assert!(generate(0, &["tests/test_own.c"]).contains("1 test in 1 suite."));
    assert!(generate(1, &["--function", "nothing"]).contains("no C file defines `nothing`"));
    assert!(generate(1, &["nowhere.c"]).contains("nowhere.c: there is no such file"));
    assert!(make_check(&project).contains("All 3 suites passed."));
}

#[test]
fn a_bad_database_or_table_gets_a_clear_error() {
    let project = Project::new(SIGN);
    assert!(project.expect(1, &["gen"]).contains("vouchsafe init"));
    assert!(project.expect(1, &["init"]).contains("bear -- make"));
    project.write("compile_commands.json", "[{\"file\": 3}]");
    assert!(project.expect(1, &["gen", "-p", "."]).contains("compile_commands.json: it is no compilation database"));
    project.write("vouchsafe.toml", "[project]\n\nbudgte = 1\n");
    assert!(project.expect(1, &["gen"]).contains("vouchsafe.toml:3: unknown field `budgte`"));
    assert!(!project.path("tests").exists());
}

#[test]
fn a_report_hides_neither_edited_tests_nor_lost_requirements_nor_unchosen_files() {
    let project = tree();
    project.expect(0, &["gen", "-p", "build", "--budget", "0.1", "unit.c"]);
    project.expect(1, &["gen", "-p", "build", "--function", "nothing"]);
    assert!(project.expect(0, &["update"]).contains("0 of 1 suite looked at again"));
    assert!(project.expect(0, &["report"]).contains("2 unchosen files"));

    let (name, tests) = ("tests/vouchsafe/unit/test_unit.c", project.read("tests/vouchsafe/unit/test_unit.c"));
    project.write(name, tests.replace("result, 0", "result, 9"));
    assert!(project.expect(1, &["report"]).contains("test_unit.c: it has changed since"));
    project.write(name, tests);

    project.expect(0, &["approve", SUITES, "sign_x_is_0", "--requirement", "R1", "--by", "A"]);
    std::fs::remove_file(project.path("unit.c")).unwrap();
    assert!(project.expect(0, &["update"]).contains("Suites whose sources are gone"));
    project.expect(3, &["report", "--fail-under", "0"]);
    assert!(project.read("tests/vouchsafe/report/trace.csv").contains("R1,unit.c,sign_x_is_0,not run"));
}

//! Approvals, and tests that the user writes: in C, as tables, and for Unity.

use std::process::Command;

use vouchsafe_evidence::{Author, Credit};

use crate::project::{EXAMPLE, Project, SIGN, is_covered, text};

const VALVE: &str = "#include <string.h>
struct limits { int most; };
struct valve { int position; double rate; char name[8]; struct limits *limits; };
enum { OK, BLOCKED = 4 };
static int is_locked;
int sensor(void);
int valve_move(struct valve *valve, int by, const char *name)
{
    if (is_locked || sensor() > sensor() || by > valve->limits->most)
        return BLOCKED;
    valve->position += by;
    valve->rate /= 2;
    strncpy(valve->name, name, sizeof valve->name - 1);
    return OK;
}
";
const TABLE: &str = "suite/tables/valve_move.csv";
const HEADINGS: &str = "test,requirement,by,name,valve->limits->most,valve->rate,is_locked,sensor(),\
    expect result,expect valve->name,expect valve->rate,expect calls sensor\n";
const ROWS: &str = "moves,REQ-1,3,\"a\"\"; b*/\",5,1.5,,,OK,\"a\"\"; b*/\",0.75,2\nlocked,,,,,,1,,BLOCKED,,,0\n";

#[test]
fn an_approval_lasts_until_the_code_of_its_test_changes() {
    let project = Project::new(SIGN);
    project.generate(&[]);
    let approve = ["approve", "suite", "sign_x_below_0", "--requirement", "=REQ <1>", "--by", "A. Reviewer"];
    project.expect(0, &approve);
    let credited = || project.results().coverage.branches.credited(Credit::Requirements).covered;
    assert_eq!(credited(), 2);
    project.expect(0, &["report", "suite"]);
    assert!(
        project
            .read("suite/report/trace.csv")
            .contains("\n'=REQ <1>,unit.c,sign_x_below_0,passes,approved by A. Reviewer on 2")
    );
    assert!(project.read("suite/report/index.html").contains("=REQ &#60;1&#62;"));

    let approved = project.tests();
    project.write("suite/test_unit.c", approved.replace("sign(-1);", "sign(-1); // Seen."));
    project.expect(0, &["update", "suite"]);
    assert_eq!(credited(), 2);
    project.write("suite/test_unit.c", approved.replace("sign(-1)", "sign(-2)"));
    assert!(project.expect(1, &["report", "suite"]).contains("test_unit.c: it has changed"));
    assert!(project.expect(0, &["update", "suite"]).contains("Void approvals"));
    assert_eq!((credited(), project.results().void_approvals.len()), (0, 1));
    project.expect(0, &["approve", "suite", "sign_x_below_0", "--withdraw"]);
    assert!(project.results().void_approvals.is_empty());
}

#[test]
fn only_update_changes_an_approved_test() {
    let project = Project::new(SIGN);
    project.generate(&[]);
    project.expect(0, &["approve", "suite", "sign_x_below_0", "--requirement", "REQ-1", "--by", "me"]);
    project.write("unit.c", SIGN.replace("return -1", "return -2"));
    let results = project.generate(&["--fresh"]);
    assert_eq!(results.failures[0].requirements, ["REQ-1"]);
    assert_eq!(results.coverage.branches.by_requirements, 0);
    project.expect(0, &["update", "suite"]);
    assert_eq!(project.results().void_approvals.len(), 1);
}

#[test]
fn a_skeleton_fails_until_it_is_written_and_then_saves_a_generated_test() {
    let project = Project::new(SIGN);
    project.expect(0, &["scaffold", "unit.c", "--out", "suite"]);
    assert!(text(&project.make(&["check"])).contains("not written yet"));
    project.write(
        "suite/test_unit.c",
        project.tests().replace("CHECK(!\"this test is not written yet\")", "CHECK_EQ(result, 0)"),
    );
    let results = project.generate(&["--goals", "coverage"]);
    assert_eq!(
        Vec::from_iter(results.tests.iter().map(|test| &test.name)),
        ["sign_by_hand", "sign_x_below_0", "sign_x_at_least_0"]
    );
    assert_eq!(results.coverage.branches.by_hand_written, 1);
    project.assert_passes(&[]);
}

#[test]
fn the_rows_of_a_table_are_tests() {
    let project = Project::new(VALVE);
    project.expect(0, &["scaffold", "unit.c", "--out", "suite", "--csv"]);
    assert!(project.read(TABLE).starts_with(
        "test,requirement,valve->position,valve->rate,valve->name,by,name,is_locked,sensor(),expect result,"
    ));
    let spreadsheet = format!(
        "\u{feff}{}\r\nmoves;REQ-1;3;\u{e4};5;1,5;FALSE;1 then 2;OK;\u{e4};0,75;2\r\n;;\r\n",
        HEADINGS.trim().replace(',', ";")
    );
    for (table, count) in [(spreadsheet, 1), (format!("{HEADINGS}{ROWS}"), 2)] {
        project.write(TABLE, table);
        let said = text(&project.make(&["check"]));
        assert!(said.contains(&format!("{count} passed, 0 failed")), "{said}");
    }
    let results = project.generate(&[]);
    assert!(results.goals.iter().all(is_covered));
    assert_eq!(results.tests.iter().filter(|test| test.author == Author::Table).count(), 2);
    assert_eq!((results.coverage.branches.by_requirements, results.coverage.branches.by_hand_written), (3, 1));

    project.write(TABLE, format!("{HEADINGS}\n{}", ROWS.replace("BLOCKED", "OK")));
    assert!(text(&project.make(&["check"])).contains("tables/valve_move.csv:4: result: expected 0"));
    assert!(
        project
            .expect(4, &["check", "suite"])
            .contains("valve_move.csv:4: valve_move_locked (yours)\n    CHECK_EQ(result, OK);")
    );
}

#[test]
fn a_bad_table_is_refused_with_its_place() {
    let project = Project::new(VALVE);
    project.expect(0, &["scaffold", "unit.c", "--out", "suite", "--csv"]);
    for (table, said) in [
        ("test,valve->nothing\n", "valve_move.csv:1: column `valve->nothing`: `valve` has no `->nothing`"),
        ("test,by,expect result\na,4294967296,0\n", "`4294967296` does not fit its type"),
        ("test,by,expect result\na,1,BLOKED\n", "the source knows no `BLOKED`"),
        ("test,valve->rate,expect result\na,\"1,000\",0\n", "`1,000` may mean two numbers"),
        ("by,test\n", "valve_move.csv:1: the first heading must be `test`"),
        ("test,by,expect result\na,1); sensor(,0\n", "valve_move.csv:2: column `by`: `1); sensor(` is no number"),
        ("test,by,expect result\na,010,0\n", "as octal"),
        ("test,by,expect result\na,1.5,0\n", "no whole number"),
        ("test,by,expect result\na,1,\n", "valve_move.csv:2: it expects nothing"),
        ("test,expect result\na,1\na,2\n", "valve_move.csv:3: another test is named valve_move_a too"),
    ] {
        project.write(TABLE, table);
        let output = project.expect(1, &["check", "suite"]);
        assert!(output.contains(said), "{output}");
    }
}

fn beside_unity(code: &str) -> Project {
    let source =
        Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts/source.sh")).arg("cjson").output().unwrap();
    assert!(source.status.success(), "{}", text(&source));
    let project = Project::new(code);
    project
        .run("cp", &["-r", &format!("{}/tests/unity", String::from_utf8_lossy(&source.stdout).trim()), "third party"]);
    project
}

#[test]
fn a_suite_for_unity_runs_under_the_real_one_and_under_ctest() {
    let project = beside_unity(EXAMPLE);
    let count = project.generate(&["--style", "unity"]).tests.len();
    assert!(project.tests().contains("TEST_ASSERT_EQUAL(STATUS_OK, result);") && !project.tests().contains("CHECK_EQ"));
    let mine = "\nvoid test_mine(void)\n{\n    TEST_ASSERT_EQUAL_HEX8(0xFF, crc8(NULL, 0));\n}\n";
    project.write("suite/test_unit.c", project.tests() + mine);
    assert!(text(&project.make(&["check"])).contains(&format!("{} Tests 0 Failures 0 Ignored", count + 1)));

    project.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.10)\nproject(p C)\nenable_testing()\nadd_subdirectory(suite)\n",
    );
    assert!(project.run("cmake", &["-B", "build"]).status.success());
    let ctest = || project.run("ctest", &["--test-dir", "build", "--no-tests=error"]).status.success();
    assert!(ctest());
    project.write("unit.c", EXAMPLE.replace("return STATUS_BAD_CHECKSUM", "return STATUS_OK"));
    assert!(!ctest());
    assert!(project.expect(4, &["check", "suite"]).contains("\n    expected  2\n    actual    0\n"));
    assert!(project.expect(0, &["update", "suite"]).contains("accepted, 0 tests added"));
    assert!(ctest() && project.tests().ends_with(mine));
    assert!(project.results().tests.iter().any(|test| test.name == "mine" && test.author == Author::User));
}

#[test]
fn unity_checks_a_register() {
    let project = beside_unity("void start(void) { *(volatile unsigned *)0x40020018 = 8; }\n");
    project.generate(&["--style", "unity"]);
    assert!(project.tests().contains("TEST_ASSERT_EQUAL(0x8, REGISTER(unsigned int, 0x40020018));"));
}

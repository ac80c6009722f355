//! `explain`.

use super::{assert_says, fixture, tool, vouchsafe};
use crate::project::Project;

#[test]
fn each_status_comes_with_its_evidence() {
    let project = fixture::project();
    let says =
        |line, phrases: &[&str]| assert_says(&vouchsafe(&project, &["explain", &format!("unit.c:{line}")], 0), phrases);
    says(
        7,
        &["undefined   `!heater` is true", "proof: tests/unit/proofs/undefined.smt2\n", "not vouchsafe's encoding"],
    );
    says(
        9,
        &[
            "by drive_0_off and drive_0_on",
            "rows 2, 3     mode != OFF",
            "T    F    F        drive_0_off",
            "TEST(drive_0_on)",
            "possibly dead",
        ],
    );
    says(11, &["infeasible  `duty * 2 > 200` alone decides", "limits duty to 100"]);
    says(13, &["assumes limit: heater->limit >= 0 (vouchsafe.toml:3)", "assumed.smt2 (missing)"]);
    says(15, &["resets the board", "author: A. Author; reviewer: R. Reviewer"]);
    says(17, &["open        `strcmp(", "the search stalled"]);
    says(8, &["no goals", "No test runs its statement", "above: unit.c:7", "below: unit.c:9"]);
    says(19, &["Finding: the product overflows"]);
    says(1, &["/* ␛[2J */"]);
    assert_says(&vouchsafe(&project, &["explain", "unit.c:99"], 1), &["there is no line 99; it has 21 lines"]);
    assert_says(&vouchsafe(&project, &["explain", "unit.c"], 2), &["such as heater.c:27"]);
}

#[test]
fn the_suite_is_found_wherever_it_is() {
    let project = fixture::project();
    fixture::add_suite(&project, "other", 1);
    tool(&project, "mv", &["tests", "checks"]);
    assert_says(&vouchsafe(&project, &["explain", "./unit.c:11"], 0), &["checks/unit/proofs/infeasible.smt2"]);
    assert_says(
        &vouchsafe(&project, &["explain", "unit.c:11", "--suite", "checks/other"], 1),
        &["other.c, not of unit.c"],
    );
    assert_says(&vouchsafe(&project, &["explain", "third.c:1"], 1), &["no suite of it"]);
    tool(&project, "cp", &["-r", "checks/unit", "checks/again"]);
    assert_says(&vouchsafe(&project, &["explain", "unit.c:11"], 1), &["several suites", "checks/again"]);
    vouchsafe(&project, &["explain", "unit.c:11", "--suite", "checks/again"], 0);
}

#[test]
fn lines_are_those_of_the_compiler_whatever_the_editor_saved() {
    let project = Project::new(
        b"\xEF\xBB\xBFint sign(int x)\r\n{\r    if (x < 0) /* \xE4 */\r        return -1;\n    return 1;\r\n}",
    );
    project.generate(&[]);
    assert_says(
        &vouchsafe(&project, &["explain", "unit.c:3"], 0),
        &["if (x < 0) /* ä */\n", "tested      `x < 0` is true"],
    );
}

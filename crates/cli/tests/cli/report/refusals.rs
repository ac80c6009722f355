//! A report is about the source as it is, and costs the user no file.

use super::{assert_says, fixture, tool, vouchsafe};

#[test]
fn stale_or_damaged_evidence_gets_a_clear_error_and_no_report() {
    let results = "tests/unit/results.json";
    for (file, old, new, said) in [
        ("unit.c", "duty > 0", "duty > 1", "unit.c: it has changed since tests/unit/results.json"),
        (results, "\"format\": 1", "\"format\": 2", "results.json: it has format 2"),
        (
            results,
            "\"seed\": 7",
            "\"seed\": \"7\"",
            "results.json: it is malformed: invalid type: string \"7\", expected u64 at line",
        ),
        (results, "../../unit.c", "../../gone.c", "its source ../../gone.c cannot be read"),
        (results, "\"covered\": 9", "\"covered\": 14", "coverage: its figures are not those of the goals"),
        (results, "\"TF\"", "\"TT\"", "decisions[1]: rows 1 and 2 are no pair for `mode != OFF`"),
        (results, "\"TF\"", "\"T\"", "decisions[1]: `T` is not one of"),
        (results, "\"name\": \"drive_0_on\"", "\"name\": \"other\"", "goals[0]: no test is named `drive_0_on`"),
    ] {
        let project = fixture::project();
        project.write(file, project.read(file).replace(old, new));
        assert_says(&vouchsafe(&project, &["report", "tests/unit"], 1), &[said]);
        assert_says(&vouchsafe(&project, &["explain", "unit.c:9"], 1), &[said]);
        assert!(!project.path("tests/unit/report").exists());
    }
}

#[test]
fn a_folder_without_results_and_a_second_suite_of_one_file_are_refused() {
    let project = fixture::project();
    assert_says(&vouchsafe(&project, &["report", "tests"], 1), &["tests: no suite is here"]);
    tool(&project, "cp", &["-r", "tests/unit", "tests/again"]);
    assert_says(&vouchsafe(&project, &["report", "tests/unit", "tests/again"], 1), &["would count twice"]);
}

#[test]
fn a_report_replaces_only_its_own_files() {
    let project = fixture::project();
    vouchsafe(&project, &["report", "tests/unit"], 0);
    fixture::add_suite(&project, "unit", 2);
    vouchsafe(&project, &["report", "tests/unit", "--format", "html"], 0);
    let (page, tracefile) = ("tests/unit/report/index.html", "tests/unit/report/lcov.info");
    assert!(project.read(page).contains("drive_1") && !project.read(tracefile).contains("drive_1"));

    project.write("tests/unit/report/junit.xml", "mine");
    assert_says(&vouchsafe(&project, &["report", "tests/unit"], 1), &["junit.xml: vouchsafe did not write it"]);
    assert!(project.read("tests/unit/report/junit.xml") == "mine" && !project.read(tracefile).contains("drive_1"));
    vouchsafe(&project, &["report", "tests/unit", "--format", "lcov,json"], 0);
    assert!(project.read(tracefile).contains("drive_1"));
}

#[test]
fn git_ignores_the_default_place_alone() {
    let project = fixture::project();
    vouchsafe(&project, &["report", "tests/unit"], 0);
    vouchsafe(&project, &["report", "tests/unit", "--out", "kept"], 0);
    tool(&project, "git", &["init", "-q"]);
    let untracked = tool(&project, "git", &["ls-files", "--others", "--exclude-standard"]);
    assert!(untracked.contains("kept/index.html") && !untracked.contains("unit/report"), "{untracked}");
}

//! A suite as its source is edited: `check` and `update`.

use std::collections::BTreeSet;

use vouchsafe_evidence::{Author, Goal, Results, Verdict};

use crate::project::{EXAMPLE, Project, is_covered};

const LIMITS: &str = "int report(int code);
static int clamp(int x) { return x > 10 ? 10 : x; }
int twice(int x) { return x < 0 ? -1 : 2 * clamp(x); }
int other(int x) { return x == 7 ? report(__LINE__) : 0; }
";

fn generated(source: &str) -> Project {
    let project = Project::new(source);
    project.generate(&[]);
    project
}

/// The tests of the file that are not in `before`, comments included.
fn changed(project: &Project, before: &str) -> Vec<String> {
    let name = |test: &str| Some(test.split_once("TEST(")?.1.split_once(')')?.0.to_owned());
    project.tests().split_inclusive("\n}\n").filter(|test| !before.contains(test.trim())).filter_map(name).collect()
}

#[test]
fn check_shows_a_change_and_update_accepts_just_that() {
    let project = generated(LIMITS);
    let before = project.tests();
    project.write("unit.c", format!("\n\n{}", LIMITS.replace("? -1", "? -2")));
    let said = project.expect(4, &["check", "suite"]);
    assert!(said.contains("twice_x_below_0\n    CHECK_EQ(result, -1);\n    expected  -1 "), "{said}");
    assert!(said.contains("\n    actual    -2 ") && said.contains("9 passed, 1 failed"), "{said}");
    assert_eq!(project.tests(), before);

    assert!(project.expect(0, &["update", "suite"]).contains("1 change accepted, 0 tests added, 0 removed"));
    assert_eq!(changed(&project, &before), ["twice_x_below_0"]);
    assert_eq!(project.tests().lines().count(), before.lines().count());
    assert!(project.results().goals.iter().all(is_covered));
    project.assert_passes(&[]);
    project.expect(0, &["check", "suite"]);
    assert!(project.expect(0, &["update", "suite"]).contains("0 of 1 suite looked at again"));

    project.expect(0, &["update", "suite", "--comments"]);
    assert!(project.tests().contains("unit.c:6  x == 7") && !project.tests().contains("unit.c:4  x == 7"));
}

#[test]
fn changes_are_accepted_test_by_test() {
    let project = generated(LIMITS);
    project.write("unit.c", LIMITS.replace("? -1", "? -2").replace(": 0;", ": 5;"));
    let failing = || Vec::from_iter(project.results().failures.into_iter().map(|failure| failure.test));
    project.expect(4, &["update", "suite", "--accept-none"]);
    assert_eq!(failing(), ["twice_x_below_0", "other_x_is_not_7"]);
    assert!(
        project.results().goals.iter().any(|goal| goal.verdict == Verdict::Open { reason: "its test fails".into() })
    );
    assert!(project.expect(1, &["update", "suite", "--test", "nothing"]).contains("no test is named `nothing`"));
    project.expect(4, &["update", "suite", "--test", "other_x_is_not_7"]);
    assert_eq!(failing(), ["twice_x_below_0"]);
    assert_eq!(project.run("sh", &["-c", "echo n | vouchsafe update suite -i"]).status.code(), Some(4));
    assert_eq!(project.run("sh", &["-c", "echo y | vouchsafe update suite -i"]).status.code(), Some(0));
    assert_eq!(project.results().tests.len(), 10);
}

#[test]
fn new_goals_get_tests_and_lost_functions_lose_theirs() {
    let project = generated(LIMITS);
    let before = project.tests();
    project.write("unit.c", LIMITS.replace("{ return x < 0", "{ if (x == 1234) return report(1); return x < 0"));
    project.expect(0, &["update", "suite"]);
    assert_eq!(changed(&project, &before), ["twice_x_is_1234"]);

    project.write("unit.c", LIMITS.lines().take(3).collect::<Vec<_>>().join("\n"));
    assert!(project.expect(0, &["update", "suite"]).contains("2 removed"));
    assert!(!project.tests().contains("other("));
    project.assert_passes(&[]);
}

#[test]
fn a_new_member_moves_no_input() {
    let project = Project::new(EXAMPLE);
    project.generate(&["--goals", "coverage"]);
    let edited = EXAMPLE.replace("struct charger {", "struct charger { long spare[3];");
    project.write("unit.c", edited.replace("return STATUS_REFUSED", "return STATUS_OK"));
    let said = project.expect(0, &["update", "suite"]);
    assert!(said.contains("accepted, 0 tests added, 0 removed") && !said.contains(" 0 changes"), "{said}");
    project.assert_passes(&[]);
}

#[test]
fn edits_stay_in_place_and_count_and_deletions_stay_too() {
    let project = Project::new(LIMITS);
    project.generate(&["--goals", "coverage"]);
    let last = project.tests().rfind("\n/* unit.c").unwrap();
    let mine = project.tests()[..last].replace("twice(-1)", "twice(-77)");
    project.write("suite/test_unit.c", &mine);
    project.expect(0, &["update", "suite"]);
    assert_eq!(project.tests(), mine);
    let results = project.results();
    assert!(results.tests.iter().any(|test| test.name == "twice_x_below_0" && test.author == Author::User));
    let open: Vec<_> = results.goals.iter().filter(|goal| !is_covered(goal)).collect();
    assert!(!open.is_empty() && open.iter().all(|goal| format!("{:?}", goal.verdict).contains("deleted")));

    project.write("unit.c", LIMITS.replace("? -1", "? -2"));
    assert!(project.expect(4, &["update", "suite"]).contains("twice_x_below_0 (yours)"));
    assert!(project.tests().contains("twice(-77)"));
    project.write("unit.c", LIMITS);
    assert!(project.generate(&["--fresh"]).goals.iter().all(is_covered));
}

/// Tests without saved inputs are judged by their profile counters alone.
#[test]
fn counters_claim_nothing_that_the_interpreter_does_not() {
    let sources = [EXAMPLE, include_str!("c/text.c"), include_str!("c/stubs.c"), include_str!("c/bare_metal.c")];
    for source in sources {
        let project = Project::new(source);
        let exact = project.generate(&[]);
        std::fs::remove_file(project.path("suite/vouchsafe-inputs.json")).unwrap();
        let first = &exact.tests[0].name;
        project.expect(0, &["approve", "suite", first, "--requirement", "R", "--by", "me"]);
        let rows = |results: &Results| -> BTreeSet<_> {
            let decisions = results.decisions.iter().enumerate();
            decisions.flat_map(|(index, it)| it.rows.iter().map(move |row| (index, row.values.clone()))).collect()
        };
        let counted = project.results();
        assert!(rows(&counted).is_subset(&rows(&exact)));
        assert!(counted.statements.iter().zip(&exact.statements).all(|(counted, exact)| counted.runs <= exact.runs));
        if !project.tests().contains("CHECK_STOPS_IN") && !project.tests().contains("CHECK_HANGS") {
            assert_eq!(counted.coverage.branches.covered, exact.coverage.branches.covered);
            assert_eq!(counted.coverage.statements, exact.coverage.statements);
        }
    }
}

#[test]
fn a_header_is_a_reason_to_look_again() {
    let project = Project::new("#include \"limit.h\"\nint limit(void) { return LIMIT + 10; }\n");
    project.write("limit.h", "#define LIMIT 3\n");
    project.generate(&[]);
    project.write("limit.h", "#define LIMIT 4\n");
    assert!(project.expect(1, &["report", "suite"]).contains("limit.h: it has changed"));
    assert!(project.expect(0, &["update", "suite"]).contains("1 change accepted"));
}

#[test]
fn a_run_that_is_killed_while_it_moves_files_leaves_a_working_suite() {
    let (project, finished) = (generated(LIMITS), generated(LIMITS));
    let source = LIMITS.replace("int report(int code);", "int tell(int code);").replace("report(", "tell(");
    finished.write("unit.c", &source);
    finished.expect(0, &["update", "suite"]);
    for has_vouchsafe in [false, true] {
        let project = if has_vouchsafe { &generated(LIMITS) } else { &project };
        project.write("unit.c", &source);
        project.write("suite/test_unit.c", finished.tests());
        for name in ["unit_stubs.h", "results.json", "vouchsafe-inputs.json", "vouchsafe-suite.json"] {
            project.write(&format!("suite/.vouchsafe-new/{name}"), finished.read(&format!("suite/{name}")));
        }
        project.write("suite/.vouchsafe-new/.removed", "");
        if !has_vouchsafe {
            project.assert_passes(&["VOUCHSAFE=false"]);
        }
        assert!(project.expect(0, &["update", "suite"]).contains("0 of 1 suite looked at again"));
        assert!(!project.path("suite/.vouchsafe-new").exists());
    }
}

#[test]
fn two_runs_at_once_make_one_suite() {
    let (project, alone) = (Project::new(LIMITS), generated(LIMITS));
    std::thread::scope(|scope| {
        (0..3).for_each(|_| _ = scope.spawn(|| assert!(project.try_generate(&[]).status.success())))
    });
    assert_eq!(project.tests(), alone.tests());
    project.assert_passes(&[]);
}

#[test]
fn a_stub_that_leads_into_dead_code_does_not_cover_it_after_an_update() {
    let source = "static int fits(int size) { return size >= 12; }\n\
                  int open_it(int key)\n{\n    if (fits(12) && key == 5)\n        return 1;\n    return 0;\n}\n";
    let project = Project::new(source);
    let is_dead = |goal: &Goal| goal.outcome == Some(false) && matches!(goal.verdict, Verdict::Infeasible { .. });
    assert!(project.generate(&[]).goals.iter().any(is_dead));
    let stubbed = "\nTEST(open_it_too_small)\n{\n    STUB_INSTEAD(fits);\n    STUB_RETURNS(fits, 0);\n    CHECK_EQ(open_it(5), 0);\n}\n";
    project.write("suite/test_unit.c", project.tests() + stubbed);
    project.expect(0, &["update", "suite"]);
    let results = project.results();
    assert!(results.tests.iter().any(|test| test.name == "open_it_too_small"));
    assert!(results.goals.iter().any(is_dead));
}

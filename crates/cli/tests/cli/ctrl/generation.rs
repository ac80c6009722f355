//! `gen` for CTRL.

use vouchsafe_evidence::{Basis, GoalKind};

use super::{SOURCE, TESTS, assert_has, generate, project};
use crate::project::is_covered;

const OTHER: &str = "const int OTHER_LIMIT = 40;
class Device { public Device(string dp) { _dp = dp; } public string name() { return _dp; } string _dp; };
void other_fetch(dyn_string &exceptionInfo) { }";

#[test]
fn no_dependency_keeps_a_branch_or_a_line_from_its_test() {
    let project = project(include_str!("constructs.ctl"));
    project.write("scripts/libs/other.ctl", OTHER);
    let results = generate(&project, &[]);
    let open = Vec::from_iter(results.goals.iter().filter(|it| it.kind != GoalKind::Boundary && !is_covered(it)));
    assert!(open.is_empty(), "{open:#?}");
    assert_eq!(results.coverage.statements.covered, results.coverage.statements.total);
    assert_has(
        &project.read(TESTS),
        &[
            "dollar_mode = \"expert\";",
            "expectCall(\"table.lineCount\");",
            "willThrow();",
            "willThrow(STOPPED);",
            "mockFunction(\"never\");",
            "\"CAEN",
            "Mode::On",
        ],
    );
    let isolated = results.tests.iter().filter(|it| it.basis == Basis::SameFileStub);
    assert_eq!(Vec::from_iter(isolated.map(|it| it.function.as_str())), ["afterNever"]);

    let (copy, source) = (project.read("suite/scripts/libs/vouchsafe/unit_copy.ctl"), project.read(SOURCE));
    let line_of = |text: &str| text.lines().position(|it| it.contains("delay(1)"));
    assert_eq!(line_of(&copy), line_of(&source));
}

#[test]
fn what_cannot_run_is_open_and_a_bad_index_is_a_finding() {
    let project = project(
        "string second(string text)\n{\n  if (strlen(text) < 0) return \"never\";\n  return strsplit(text, \":\")[2];\n}\n",
    );
    let results = generate(&project, &[]);
    assert_eq!((results.coverage.branches.covered, results.coverage.branches.open), (1, 1));
    let [finding] = &results.findings[..] else { panic!("{:#?}", results.findings) };
    assert_eq!((finding.line, finding.kind.as_str(), finding.folded), (4, "bad_index", false));
    assert_has(&project.expect(4, &["ctrl", "run", "suite/scripts/findings.ctl"]), &["index 2 is outside"]);
}

#[test]
fn the_users_strings_are_used_and_text_stays_text() {
    let project = project(
        "string tag(string deviceName)\n{\n  if (deviceName == \"a\\\"b\\\\\\n// */\") return \"\";\n  return \"<\" + deviceName;\n}\n",
    );
    project.write("vouchsafe.toml", "[strings]\n\"*name\" = [\"CAEN/crate01\"]\n");
    generate(&project, &[]);
    assert_has(&project.read(TESTS), &["tag(\"CAEN/crate01\")", "tag(\"a\\\"b\\\\\\n// */\")"]);
}

#[test]
fn a_file_as_users_save_it_gives_the_same_tests_on_any_number_of_cores() {
    let source = "// Größe\nint f(string s)\n{\n  if (s == \"µ\") return 1;\n  return 0;\n}\n";
    let latin: Vec<u8> = source.chars().map(|it| it as u8).collect();
    let saved = [source.into(), format!("\u{feff}{}", source.replace('\n', "\r\n")).into_bytes(), latin];
    let tests = [0, 1, 2].map(|index| {
        let project = project(&saved[index]);
        generate(&project, &["-j", ["1", "2", "3"][index]]);
        project.read(TESTS)
    });
    assert!(tests[0].contains("f(\"µ\")") && tests.iter().all(|it| *it == tests[0]), "{tests:#?}");
}

#[test]
fn a_project_goes_from_its_folder_to_a_report_in_spite_of_a_bad_file() {
    let project = project("int broken( {");
    project.write("scripts/libs/pumps.ctl", include_str!("../../../../../examples/plant/scripts/libs/pumps.ctl"));
    project.write("scripts/libs/alarms.ctl", include_str!("../../../../../examples/plant/scripts/libs/alarms.ctl"));
    assert_has(&project.expect(1, &["gen", "scripts"]), &["unit.ctl:1:13: error", "5/5 100.0%", "1 file failed"]);
    std::fs::remove_file(project.path(SOURCE)).unwrap();
    assert_has(&project.expect(0, &["gen", "scripts"]), &["(2 up to date)"]);
    assert!(project.run("make", &["-C", "tests/vouchsafe", "check"]).status.success());
    assert_has(&project.expect(0, &["ctrl", "run", "tests/vouchsafe"]), &[" passed, 0 failed"]);
    assert_has(&project.expect(0, &["mutate", "--fail-under", "95"]), &["pumps.ctl"]);
    project.expect(0, &["report", "--fail-under", "100"]);
    let page = project.read("tests/vouchsafe/report/index.html");
    assert_has(
        &page,
        &[">5 parsed<", ">5 passing<", "Functions by line coverage", "none is known to pass there", "split-empty"],
    );
    assert!(!page.contains("llvm-cov"));
}

#[test]
fn the_copy_invents_nothing_in_silence() {
    let project = project(
        "const int HIGH = elsewhere() + 1;
int above(int x) { return x > HIGH ? 1 : 0; }
void count() { counter.value++; table.items[1] = typo; }
void fatal(bool is) { if (is) throwError(makeError(\"\", PRIO_FATAL, ERR_IMPL, 1)); dpSet(\"after\", 1); }
",
    );
    let results = generate(&project, &["--goals", "coverage"]);
    let texts = |function: &str| {
        Vec::from_iter(results.tests.iter().filter(|it| it.function == function).map(|it| it.text.as_str()))
    };
    assert!(texts("above").iter().all(|it| it.contains("HIGH = ")), "{:#?}", texts("above"));
    assert_has(
        &project.read(TESTS),
        &["// Nothing declares typo.", "expectCall(\"counter.value ++\");", "expectCall(\"table.items[] =\", 1, "],
    );
    assert!(texts("fatal").iter().all(|it| it.contains("throwError") != it.contains("dpSet")));
    assert!(results.findings.iter().any(|it| it.line == 3 && it.message.contains("`typo`")));
}

//! The conformance script, and imports. No installation is at hand, so its logs are made from the interpreter's.

use vouchsafe_evidence::Confidence;

use super::{SOURCE, TESTS, assert_has, generate, project};
use crate::project::Project;

fn log_of(project: &Project, script: &str) -> String {
    project.expect(0, &["ctrl", "run", script]).replace("|vouchsafe|\"", "|3.19|\"")
}

fn conformance_log(project: &Project) -> String {
    assert_has(&project.expect(0, &["ctrl", "conformance", "suite"]), &["; 0 wrong"]);
    let log = log_of(project, "suite/conformance.ctl");
    assert!(!log.contains("|failed|") && !log.contains("|neither|"), "{log}");
    log
}

fn import(project: &Project, log: &str, status: i32, arguments: &[&str]) -> (String, Confidence) {
    project.write("wincc.log", log);
    (
        project.expect(status, &[&["ctrl", "import", "wincc.log", "suite"], arguments].concat()),
        project.results().confidence.unwrap(),
    )
}

#[test]
fn confidence_is_a_mean_for_functions_and_a_product_for_tests() {
    let project = project("int f(int n, int k) { n--; k--; if (n < k) return n * k; return n / k; }");
    let before = generate(&project, &["--goals", "coverage"]).confidence.unwrap();
    assert!(before.functions[0].confidence == 0.0 && before.tests.iter().all(|it| it.confidence == 0));
    assert_eq!(Vec::from_iter(before.forms.keys()), ["int * int", "int / int", "int < int", "int--"]);

    let (said, after) =
        import(&project, &conformance_log(&project).replace("passed||int / int", "failed||int / int"), 4, &[]);
    assert_has(&said, &["3 validated, 1 disagree\n  int / int"]);
    assert_eq!(after.functions[0].confidence, 0.75);
    let tests = Vec::from_iter(after.tests.iter().map(|it| (it.name.as_str(), it.confidence, it.confirmed)));
    assert_eq!(tests, [("f_n_below_k", 1, false), ("f_n_at_least_k", 0, false)]);
}

#[test]
fn every_construct_has_a_probe_that_notices_another_result() {
    let project = project(include_str!("language.ctl"));
    project.expect(0, &["gen", SOURCE, "--out", "suite", "--budget", "0.01"]);
    let forms = project.results().confidence.unwrap().forms.len();
    assert!(conformance_log(&project).matches("|form|passed|").count() * 10 > forms * 8);
    project.write("changed.ctl", project.read("suite/conformance.ctl").replace("(a1 += a2)", "(a1 = a2)"));
    assert_has(&log_of(&project, "changed.ctl"), &["|form|failed||string += string|"]);
}

#[test]
fn a_wrong_rule_is_named_and_its_expectations_are_refreshed() {
    let project = project("int pieces(string text) { return text == \"\" ? dynlen(strsplit(text, \",\")) : 9; }");
    let tests = generate(&project, &["--goals", "coverage"]).confidence.unwrap().tests;
    assert_eq!(Vec::from_iter(tests.iter().map(|it| it.unsure_rules.concat())), ["split-empty", ""]);
    assert_has(&project.read(TESTS), &["// Unsure (split-empty)", "result, 0,"]);

    let log = conformance_log(&project).replace("split-empty|guess", "split-empty|other");
    assert_has(&import(&project, &log, 4, &[]).0, &["split-empty: it is not true that", "actual    1", "--refresh"]);
    assert!(import(&project, &log, 0, &["--refresh"]).1.rules.is_empty());
    assert!(project.read(TESTS).contains("result, 1,") && !project.read(TESTS).contains("Unsure"));
}

#[test]
fn only_an_import_about_these_very_tests_confirms_them() {
    let project = project("int f(int x) { return x > 0 ? 1 : 2; }");
    generate(&project, &["--goals", "coverage"]);
    let confirmed = |it: Confidence| Vec::from_iter(it.tests.iter().map(|it| it.confirmed));
    assert_has(
        &import(&project, &project.expect(0, &["ctrl", "run", TESTS]), 1, &[]).0,
        &["wincc.log:1: this was run by"],
    );
    assert_has(&import(&project, "WCCOActrl starts\n", 1, &[]).0, &["no line that"]);
    let log = log_of(&project, TESTS);
    assert_eq!(confirmed(import(&project, &log.replacen("|passed|", "|failed|", 1), 4, &[]).1), [true]);
    assert_eq!(project.results().coverage.branches.open, 1);
    assert_has(&project.expect(4, &["check", "suite"]), &["it failed on WinCC OA 3.19"]);

    project.write(SOURCE, "int f(int x) { return 0 < x ? 1 : 2; }");
    let (said, after) = import(&project, &log, 4, &[]);
    assert_has(&said, &["Left out 1 run"]);
    assert_eq!(confirmed(after), [false, false]);
}

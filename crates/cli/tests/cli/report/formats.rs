//! Independent tools read each format.

use std::path::Path;

use serde_json::Value;

use super::fixture::{self, MARKUP};
use super::{assert_says, tool, vouchsafe};
use crate::project::Project;

const SCHEMA: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/results.schema.json");
const ODD_NAME: &str = "a <b> & c";

fn json(path: impl AsRef<Path>) -> Value {
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

fn violations(schema: &Value, document: &Value) -> Vec<String> {
    let validator = jsonschema::options().should_validate_formats(true).build(schema).unwrap();
    validator.iter_errors(document).map(|error| error.to_string()).collect()
}

/// A report on two files of one function each, in `out`.
fn reported() -> Project {
    let project = fixture::project();
    fixture::add_suite(&project, ODD_NAME, 1);
    vouchsafe(&project, &["report", "tests/unit", &format!("tests/{ODD_NAME}"), "--out", "out"], 0);
    project
}

fn xpath(project: &Project, file: &str, query: &str) -> String {
    tool(project, "xmllint", &["--nonet", "--xpath", query, file]).trim_end().to_owned()
}

#[test]
fn genhtml_counts_only_tested_goals_as_hit() {
    let said = tool(&reported(), "genhtml", &["--branch-coverage", "-o", "lcov", "out/lcov.info"]);
    assert_says(&said, &["(20 of 30 lines)", "(2 of 2 functions)", "(18 of 28 branches)"]);
}

#[test]
fn cobertura_has_the_structure_and_the_figures() {
    let project = reported();
    let ask = |query| xpath(&project, "out/cobertura.xml", query);
    assert_eq!(
        ask("concat(/coverage/@branches-covered, ' ', /coverage/@branch-rate, ' ', /coverage/@line-rate)"),
        "18 0.6428 0.6666"
    );
    assert_eq!(ask("string(/coverage/packages/package/classes/class/@filename)"), format!("{ODD_NAME}.c"));
    assert_eq!(
        ask("count(//class[*[1][self::methods] and *[2][self::lines]][@name][@line-rate][@branch-rate][@complexity])"),
        "2"
    );
    assert_eq!(
        ask(
            "count(//methods/method[@name][@signature][@complexity][@line-rate][@branch-rate]/lines/line[@number][@hits])"
        ),
        "30"
    );
    assert_eq!(ask("string(//class/lines/line[@number=11]/@condition-coverage)"), "50% (1/2)");
}

#[test]
fn junit_passes_tests_fails_defects_and_skips_open_goals() {
    let project = reported();
    let ask = |query| xpath(&project, "out/junit.xml", query);
    assert_eq!(ask("count(/testsuites/testsuite[@name][@tests=8]/testcase[@name][@classname][not(*)])"), "6");
    assert_eq!(ask("concat(count(//failure), ' ', /testsuites/@failures, ' ', count(//skipped))"), "6 6 4");
    assert_eq!(ask("concat(count(/testsuites/@skipped), ' ', sum(//testsuite/@skipped))"), "0 4");
    assert_says(&ask("string(//skipped/@message)"), &[MARKUP, "the search stalled"]);
}

#[test]
fn sarif_follows_its_schema() {
    let project = reported();
    let manifest = concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml");
    let arguments =
        ["metadata", "--format-version=1", "--locked", "--filter-platform=host-tuple", "--manifest-path", manifest];
    let metadata: Value = serde_json::from_str(&tool(&project, env!("CARGO"), &arguments)).unwrap();
    let package = metadata["packages"].as_array().unwrap().iter().find(|it| it["name"] == "serde-sarif").unwrap();
    let schema = Path::new(package["manifest_path"].as_str().unwrap()).with_file_name("src/schema.json");
    // Its pattern for a language has a stray bracket, which a strict validator refuses.
    let schema = serde_json::from_str(&std::fs::read_to_string(schema).unwrap().replace("{2}]?$", "{2}$")).unwrap();

    let mut log = json(project.path("out/report.sarif"));
    assert_eq!(violations(&schema, &log), [""; 0]);
    let results = log["runs"][0]["results"].as_array().unwrap();
    let count =
        |rule: &str, level: &str| results.iter().filter(|it| it["ruleId"] == rule && it["level"] == level).count();
    let expected = [
        ("undefined_goal", "error", 4),
        ("signed_overflow", "error", 2),
        ("null_dereference", "note", 2),
        ("open_goal", "warning", 4),
        ("possibly_dead_goal", "note", 2),
    ];
    assert_eq!(expected.map(|(rule, level, _)| (rule, level, count(rule, level))), expected);
    assert_eq!(results[0]["locations"][0]["physicalLocation"]["artifactLocation"]["uri"], "a%20%3Cb%3E%20%26%20c.c");
    log["runs"][0]["results"][0]["level"] = "grave".into();
    assert!(!violations(&schema, &log).is_empty());
}

#[test]
fn the_committed_schema_is_current() {
    if std::env::var_os("UPDATE_SCHEMA").is_some() {
        std::fs::write(SCHEMA, vouchsafe_report::schema()).unwrap();
    }
    let is_current = std::fs::read_to_string(SCHEMA).unwrap() == vouchsafe_report::schema();
    assert!(is_current, "the schema is stale: run this test with UPDATE_SCHEMA=1");
}

#[test]
fn real_output_follows_the_schema_and_genhtml_agrees_with_it() {
    let project = Project::new(include_str!("../../../../../examples/charger.c"));
    let branches = project.generate(&[]).coverage.branches;
    fixture::add_suite(&project, "made_up", 1);
    vouchsafe(&project, &["report", "suite"], 0);
    let said = tool(&project, "genhtml", &["--branch-coverage", "-o", "lcov", "suite/report/lcov.info"]);
    assert_says(&said, &[&format!("({} of {} branches)", branches.covered, branches.total)]);
    for file in ["suite/results.json", "suite/report/report.json", "tests/made_up/results.json"] {
        assert_eq!(violations(&json(SCHEMA), &json(project.path(file))), [""; 0], "{file}");
    }
    let mut wrong = json(project.path("suite/results.json"));
    wrong["goals"][0]["status"] = "infeasible".into();
    assert!(!violations(&json(SCHEMA), &wrong).is_empty(), "a proof needs a reason and a file");
}

#[test]
fn the_same_input_gives_the_same_bytes_in_any_place_and_order() {
    let (one, other) = (reported(), reported());
    vouchsafe(&other, &["report", &format!("tests/{ODD_NAME}"), "./tests/unit/", "tests/unit"], 0);
    for format in vouchsafe_report::Format::ALL
        .map(|format| format.file_name())
        .into_iter()
        .filter(|name| *name != "mutants.json")
    {
        assert!(one.read(&format!("out/{format}")) == other.read(&format!("vouchsafe-report/{format}")), "{format}");
    }
}

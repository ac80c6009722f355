//! JUnit XML. Confirmed tests pass, likely defects fail, and open goals are skipped: tests that are still to write.

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};
use vouchsafe_evidence::Goal;

use crate::{Project, Status, Unit, printable, reason, wanted};

fn suite(unit: &Unit) -> TestSuite {
    let mut suite = TestSuite::new(printable(&unit.name));
    let mut add = |function: &str, name: &str, status| {
        let mut case = TestCase::new(printable(name), status);
        case.set_classname(printable(&format!("{}.{function}", unit.name)));
        suite.add_test_case(case);
    };
    let about = |goal: &Goal, mut status: TestCaseStatus| {
        status.set_message(printable(&format!("{}:{}: {}: {}", unit.path, goal.line, wanted(goal), reason(goal))));
        status
    };
    let failure = || TestCaseStatus::non_success(NonSuccessKind::Failure);

    for test in &unit.results.tests {
        add(&test.function, &test.name, TestCaseStatus::success());
    }
    for test in &unit.results.failures {
        let mut status = failure();
        status.set_message(printable(&format!("{}:{}: {}", test.file, test.line, test.message)));
        add("tests", &test.test, status);
    }
    for finding in unit.results.findings.iter().filter(|finding| !finding.folded) {
        let mut status = failure();
        status.set_type(printable(&finding.kind));
        status.set_message(printable(&format!("{}:{}: {}", unit.path, finding.line, finding.message)));
        if let Some(report) = &finding.native_report {
            status.set_description(printable(report));
        }
        let name = match &finding.goal {
            Some(goal) => format!("undefined goal {goal}"),
            None => format!("finding {} at line {}", finding.kind, finding.line),
        };
        add(&finding.function, &name, status);
    }
    for goal in unit.undefined_without_finding() {
        add(&goal.function, &format!("undefined goal {}", goal.id), about(goal, failure()));
    }
    for goal in unit.goals_with(Status::Open) {
        add(&goal.function, &format!("open goal {}", goal.id), about(goal, TestCaseStatus::skipped()));
    }
    suite
}

pub fn render(project: &Project) -> String {
    let mut report = Report::new("vouchsafe");
    report.add_test_suites(project.units.iter().map(suite));
    report.add_test_suites(project.missing.iter().map(|missing| {
        let (mut suite, mut status) =
            (TestSuite::new(printable(&missing.file)), TestCaseStatus::non_success(NonSuccessKind::Error));
        status.set_message(printable(&missing.reason));
        suite.add_test_case(TestCase::new("has current evidence", status));
        suite
    }));
    let xml = report.to_string().expect("writing to memory succeeds");
    // Jenkins's schema allows this count on each suite, but not on the root, which comes first.
    xml.replacen(&format!(" skipped=\"{}\"", report.skipped), "", 1)
}

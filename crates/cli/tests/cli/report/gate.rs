//! `--fail-under`.

use vouchsafe_evidence::Verdict;

use super::{assert_says, fixture, vouchsafe};
use crate::project::{Project, text};

#[test]
fn an_undefined_goal_fails_any_threshold_until_it_is_justified() {
    let project = fixture::project();
    let gate = |percent, status| vouchsafe(&project, &["report", "tests/unit", "--fail-under", percent], status);
    assert_says(&gate("0", 3), &["unit.c:7: the goal \"`!heater` is true\" is undefined"]);
    assert!(project.path("tests/unit/report/index.html").exists());

    fixture::edit(&project, |results| {
        let justified =
            results.goals.iter().find(|it| matches!(it.verdict, Verdict::Justified { .. })).unwrap().verdict.clone();
        let undefined = results.goals.iter_mut().filter(|it| matches!(it.verdict, Verdict::Undefined { .. }));
        undefined.for_each(|goal| goal.verdict = justified.clone());
    });
    gate("85.7", 0);
    let said = gate("85.8", 3);
    assert_says(
        &said,
        &[
            "6 of 7 condition goals are closed (85.7%), which is below 85.8%: 2 tested, 1 infeasible, 1 assumed, 2 justified, 1 open",
        ],
    );
    assert!(!said.contains("branch goals are closed"));
    assert_says(&gate("93", 3), &["13 of 14 branch goals are closed (92.8%)"]);
    for wrong in ["101", "nan", "most"] {
        assert_says(&gate(wrong, 2), &["from 0 to 100"]);
    }
}

#[test]
fn gen_writes_its_suite_even_when_it_falls_short() {
    let project = Project::new(
        "int big(long double x) { return x * x > 2 ? 1 : 0; }\nint sign(int x) { return x < 0 ? -1 : 1; }\n",
    );
    let output = project.try_generate(&["--fail-under", "100"]);
    assert_eq!(output.status.code(), Some(3), "{}", text(&output));
    let said = [
        "2 of 4 branch goals are closed",
        "2 tested, 2 open",
        "Open goals",
        "vouchsafe explain unit.c:1 --suite suite",
    ];
    assert_says(&text(&output), &said);
    project.assert_passes(&[]);
    assert!(project.try_generate(&["--fail-under", "50"]).status.success());
}

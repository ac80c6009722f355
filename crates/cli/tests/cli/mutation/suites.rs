//! Generated suites: what they catch, and what `mutate` says of them.

use std::collections::BTreeSet;

use vouchsafe_evidence::{Ending, Fate, GoalKind, Score, Side, Verdict};

use super::{edited, is_killed, measured};
use crate::project::{Project, is_covered, text};

const PUMP: &str = "#define LIMIT 100
#define HALF(x) ((x) >> 1)
void notify(int level);
struct pump { int level, runs; unsigned flags; };
int fill(struct pump *pump, int amount)
{
    if (amount <= 0 || amount > LIMIT)
        return -1;
    pump->runs++;
    pump->flags |= 4;
    while (pump->level < HALF(amount))
        pump->level += 10;
    notify(pump->level);
    return amount+-1;
}
";

#[test]
fn verdicts_are_those_of_editing_and_rebuilding() {
    let project = Project::new(PUMP);
    project.generate(&["--goals", "coverage"]);
    project.expect(0, &["mutate", "suite"]);
    assert_eq!(project.read("unit.c"), PUMP);
    let mutants = measured(&project, "suite").mutants;
    assert_eq!(BTreeSet::from_iter(mutants.iter().map(|it| it.kind)).len(), 8);
    assert!(mutants.iter().any(|it| it.in_macro.as_deref() == Some("HALF") && it.edit.line == 2));
    assert!(mutants.iter().any(is_killed) && !mutants.iter().all(is_killed));
    for mutant in mutants.iter().filter(|it| !matches!(it.fate, Fate::Killed { test: Ending::Hangs, .. })) {
        project.write("unit.c", edited(PUMP, &mutant.edit));
        let output = project.make(&["-B", "check"]);
        assert_eq!(!output.status.success(), is_killed(mutant), "{mutant:?}\n{}", text(&output));
    }
}

#[test]
fn gen_kills_what_coverage_alone_leaves_and_update_keeps_that() {
    let project = Project::new(PUMP);
    project.generate(&["--goals", "coverage"]);
    assert!(project.expect(3, &["mutate", "suite", "--fail-under", "100"]).contains("`>=` for `>`"));
    let results = project.generate(&["--fresh", "--goals", "mutants"]);
    project.expect(0, &["mutate", "suite", "--fail-under", "100"]);
    assert!(results.tests.len() <= 10, "{}", project.tests());

    let before = project.tests();
    project.write("unit.c", PUMP.replace("amount+-1", "amount+-2"));
    project.expect(0, &["update", "suite"]);
    assert_eq!(project.tests().lines().count(), before.lines().count(), "{before}{}", project.tests());
    assert!(project.expect(0, &["report", "suite"]).contains("run `vouchsafe mutate`"));
    project.expect(0, &["mutate", "suite", "--fail-under", "100"]);
}

#[test]
fn comparisons_and_stated_ranges_are_tested_at_their_limits() {
    let project =
        Project::new("int is_hot(int degrees) { return degrees > 70; }\nint is_set(unsigned n) { return n > 0; }\n");
    project.write(
        "vouchsafe.toml",
        "[[assume]]\nfile = \"unit.c\"\nname = \"sensor\"\nfunction = \"is_hot\"\nholds = \"degrees >= -40 && degrees <= 125\"\n",
    );
    let results = project.generate(&[]);
    for call in ["is_hot(69)", "is_hot(70)", "is_hot(71)", "is_hot(-40)", "is_hot(125)", "is_set(0)", "is_set(1)"] {
        assert!(project.tests().contains(call), "{call}\n{}", project.tests());
    }
    let unmet =
        Vec::from_iter(results.goals.iter().filter(|goal| goal.kind == GoalKind::Boundary && !is_covered(goal)));
    assert!(
        unmet.iter().all(|goal| (goal.line, goal.side) == (2, Some(Side::Below))
            && matches!(goal.verdict, Verdict::Infeasible { .. })),
        "{unmet:#?}"
    );
}

#[test]
fn a_diff_limits_the_mutants_to_its_lines() {
    let project = Project::new(PUMP);
    project.generate(&[]);
    project.write("change.diff", "--- i/unit.c\r\n+++ \"w/un\\151t.c\"\r\n@@ -9,2 +9,2 @@\r\n     pump->runs++;\r\n-    pump->flags |= 2;\r\n+    pump->flags |= 4;\r\n");
    project.expect(0, &["mutate", "suite", "--in-diff", "change.diff"]);
    let mutation = measured(&project, "suite");
    assert_eq!(BTreeSet::from_iter(mutation.mutants.iter().map(|it| it.edit.line)), [10].into());
    assert!(mutation.is_partial);
    project.write("change.diff", project.read("change.diff").replace("|= 4", "|= 8"));
    assert!(project.expect(1, &["mutate", "suite", "--in-diff", "change.diff"]).contains("unit.c here has the text"));
    project.write("change.diff", PUMP);
    assert!(
        project
            .expect(1, &["mutate", "suite", "--in-diff", "change.diff"])
            .contains("change.diff: it is no unified diff")
    );
}

#[test]
fn hygiene_finds_the_test_that_needs_a_fresh_process() {
    let project =
        Project::new("int next(void) { static int count; return ++count; }\nint twice(int x) { return x + x; }\n");
    project.generate(&["--goals", "coverage"]);
    project.write("suite/test_unit.c", project.tests() + "\nTEST(first_is_one)\n{\n    CHECK_EQ(next(), 1);\n}\n");
    project.expect(0, &["mutate", "suite", "--hygiene"]);
    let mutation = measured(&project, "suite");
    let of = |name: &str| mutation.hygiene.iter().flatten().find(|it| it.test.starts_with(name)).unwrap();
    assert!(of("first_is_one").leaves[0].contains("count") && of("first_is_one").fails_after.is_some());
    assert!(of("first_is_one").own_lines.is_empty() && of("twice").leaves.is_empty());
    assert_eq!(of("twice").own_lines["../unit.c"], [2]);
    let own = Score::of(of("twice").own_mutants.iter().map(|&index| &mutation.mutants[index]));
    assert!(own.killed > 0 && own == Score::of(mutation.mutants.iter().filter(|it| it.line == 2)));
}

//! The user's own tests: `cover`, and what `gen` makes of it.

use vouchsafe_evidence::{Credit, Results};

use crate::project::{Project, is_covered};

const UNIT: &str = "void give_up(int x);
int mix(int a, int b, int c)
{
    if ((a || b) && c)
        return 1;
    return 0;
}
int risky(int x)
{
    give_up(x);
    if (x > 5)
        return 1;
    return 2;
}
";
const OWN_TESTS: &str = "#include <stdlib.h>
int mix(int, int, int), risky(int);
void give_up(int x) { if (x == 0) exit(0); }
int main(void) { mix(1, 0, 1); mix(0, 1, 0); mix(0, 1, 1); mix(1, 0, 0); risky(9); risky(0); return 1; }
";

fn with_own_tests() -> Project {
    let project = Project::new(UNIT);
    project.write("tests/own.c", OWN_TESTS);
    project
        .write("Makefile", "test:\n\tgcc -O2 -Werror -fconserve-stack unit.c tests/own.c -o own && ./own && rm own\n");
    project
}

/// The goals that the user's tests meet.
fn own(results: &Results) -> Vec<String> {
    let goals = results.goals.iter().filter(|goal| goal.credit != Credit::Characterisation);
    goals.map(|goal| format!("{}{}", goal.text, goal.outcome.map_or("", |it| if it { "+" } else { "-" }))).collect()
}

#[test]
fn gen_writes_only_what_the_users_tests_miss() {
    let project = with_own_tests();
    // llvm-cov takes the call that ends in `exit` for one in which `x > 5` is false.
    assert!(project.expect(0, &["cover", "--requirement", "REQ-9", "--", "make", "test"]).contains(" 7/8 "));
    let results = project.generate(&[]);
    assert_eq!(own(&results), ["a+", "a-", "b+", "c+", "c-", "c", "x > 5+"]);
    assert_eq!(results.coverage.branches.by_requirements, 6);
    assert_eq!(Vec::from_iter(results.tests.iter().map(|test| &test.name)), ["mix_not_b", "risky_x_at_most_5"]);
    assert!(results.goals.iter().all(is_covered));
    project.expect(0, &["report", "suite"]);

    project.write("unit.c", UNIT.replace("return 2", "return 3"));
    assert!(project.expect(0, &["update", "suite"]).contains("run `vouchsafe cover` again"));
    assert!(own(&project.results()).is_empty());
    assert_eq!(project.tests().matches("TEST(mix").count(), 1);
}

#[test]
fn a_profile_of_the_users_own_serves_too() {
    let project = with_own_tests();
    project.write("tests/own.c", OWN_TESTS.replace("risky(0); return 1", "return 0"));
    let build =
        "clang-22 -fprofile-instr-generate -fcoverage-mapping -fcoverage-mcdc unit.c tests/own.c -o own && ./own";
    assert!(project.run("sh", &["-c", build]).status.success());
    let import = ["cover", "--profile", "default.profraw", "--object", "own"];
    project.expect(0, &import);
    assert_eq!(own(&project.generate(&[])), ["a+", "a-", "b+", "c+", "c-", "c", "x > 5+"]);
    project.write("unit.c", UNIT);
    assert!(project.expect(1, &import).contains("unit.c: it is newer than the programs"));
}

#[test]
fn a_command_that_fails_or_builds_nothing_measures_nothing() {
    let project = with_own_tests();
    assert!(project.expect(1, &["cover", "--", "sh", "-c", "make test; false"]).contains("count for nothing"));
    assert!(project.expect(1, &["cover", "--", "true"]).contains("clean the build first"));
    assert!(!project.path("vouchsafe-cover.json").exists());
}

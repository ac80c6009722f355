//! Goals that no test meets: proofs, assumptions and justifications.

use vouchsafe_evidence::{Goal, GoalKind, Results, Verdict};

use crate::project::{Project, is_covered, text};

fn branch<'r>(results: &'r Results, text: &str, outcome: bool) -> &'r Goal {
    results.goals.iter().find(|goal| goal.text == text && goal.outcome == Some(outcome)).unwrap()
}

fn pair<'r>(results: &'r Results, text: &str) -> &'r Goal {
    results.goals.iter().find(|goal| goal.text == text && goal.kind == GoalKind::Condition).unwrap()
}

fn assert_refused(project: &Project, words: &str) {
    let output = project.try_generate(&[]);
    assert_eq!(output.status.code(), Some(1), "{}", text(&output));
    assert!(text(&output).contains(words), "{}", text(&output));
    assert!(!project.path("suite").exists());
}

const SIGNED: &str = r#"reason = "Hardware.", author = "A", reviewer = "B""#;
const CLAMP: &str =
    "int scale(unsigned duty) {\n if (duty > 100) duty = 100;\n if (duty * 2 > 200) return -1;\n return duty;\n}\n";
const LATE_CHECK: &str = "int first(const int *p) {\n int value = *p;\n if (!p) return -1;\n return value;\n}\n";
const LEVEL: &str = "int level(int n) {\n if (n > 9) return 1;\n return 0;\n}\n";

#[test]
fn a_check_after_a_clamp_is_infeasible_until_the_clamp_changes() {
    let project = Project::new(CLAMP);
    let results = project.generate(&["--fail-under", "100"]);
    let Verdict::Infeasible { reason, proof } = &branch(&results, "duty * 2 > 200", true).verdict else { panic!() };
    assert!(reason.contains("line 2"), "{reason}");
    assert!(project.read(&format!("suite/{proof}")).contains("(check-sat)"));

    project.write("unit.c", CLAMP.replace("duty > 100", "duty > 101"));
    assert!(project.generate(&["--goals", "coverage"]).goals.iter().all(is_covered));
    assert!(!project.path(&format!("suite/{proof}")).exists());
}

#[test]
fn a_check_after_the_use_fails_the_build_until_it_is_justified() {
    let project = Project::new(LATE_CHECK);
    assert_eq!(project.try_generate(&["--fail-under", "0"]).status.code(), Some(3));
    let results = project.generate(&[]);
    let goal = branch(&results, "!p", true);
    assert!(matches!(goal.verdict, Verdict::Undefined { .. }));
    assert!(results.findings.iter().any(|it| !it.folded && it.goal.as_ref() == Some(&goal.id)));

    project.write("unit.c", LATE_CHECK.replace("-1;", &format!("-1; // vouchsafe: justify {SIGNED}")));
    let results = project.generate(&["--fail-under", "100"]);
    assert!(matches!(branch(&results, "!p", true).verdict, Verdict::Justified { undefined: Some(_), .. }));
}

#[test]
fn what_no_caller_reaches_is_possibly_dead() {
    let results = Project::new(format!("static {LEVEL} int low(int n) {{ return level(n & 7); }}")).generate(&[]);
    assert!(results.goals.iter().all(is_covered));
    assert!(branch(&results, "n > 9", true).possibly_dead);
    assert!(!branch(&results, "n > 9", false).possibly_dead);
}

#[test]
fn a_coupled_condition_has_only_a_masking_pair() {
    let project = Project::new("int pick(int a, int b, int c) { if ((a && b) || (!a && c)) return 3; return 7; }");
    assert!(matches!(pair(&project.generate(&[]), "!a").verdict, Verdict::Infeasible { .. }));
    assert!(is_covered(pair(&project.generate(&["--mcdc", "masking"]), "!a")));
}

#[test]
fn a_condition_that_a_constant_overrides_has_no_pair() {
    let project = Project::new(
        "int off(int a, int b, int c) { if (c || (a && 0) || b) return 3; return 7; }
         int on(int x, int y) { if (x && 1 && y) return 3; return 7; }",
    );
    for form in ["unique-cause", "masking"] {
        let results = project.generate(&["--mcdc", form]);
        let untested: Vec<_> = results.goals.iter().filter(|goal| !is_covered(goal)).map(|goal| &goal.id).collect();
        assert_eq!(untested, [&pair(&results, "a").id]);
        assert!(matches!(pair(&results, "a").verdict, Verdict::Infeasible { .. }));
        assert_eq!(results.decisions[0].conditions[1].masking, None);
    }
}

#[test]
fn conditions_in_macros_are_told_apart_and_placed_at_the_use() {
    let results = Project::new(
        "#define AT(p, i) ((p)[i] >= '0' && (p)[i] <= '9')
         #define DIGIT(p) AT(p, 0)
         #define UNLIKELY(x) __builtin_expect(!!(x), 0)
         int digits(const char *p, int c) {
             if (UNLIKELY(c < 1 || c > 5)) return -1;
             while (DIGIT(p)) p++;
             return *p;
         }",
    )
    .generate(&[]);
    assert_eq!(pair(&results, "part 2 of c < 1 || c > 5").line, 5);
    assert!(results.goals.iter().filter(|goal| goal.text.contains("'9'")).map(|goal| goal.line).eq([6; 6]));
}

#[test]
fn an_assumption_closes_a_goal_under_its_own_status() {
    let project = Project::new(LEVEL);
    let entry = "[[assume]]\nfile = 'unit.c'\nname = 'digit'\nfunction = 'level'\nholds = 'n < 10'\n";
    project.write("vouchsafe.toml", entry);
    let results = project.generate(&[]);
    let Verdict::Assumed { assumptions, .. } = &branch(&results, "n > 9", true).verdict else { panic!() };
    assert_eq!(assumptions, &["digit"]);

    assert!(project.run("vouchsafe", &["report", "suite"]).status.success());
    project.write("vouchsafe.toml", "");
    assert!(text(&project.run("vouchsafe", &["report", "suite"])).contains("vouchsafe.toml: it has changed"));
}

#[test]
fn wrong_assumptions_and_justifications_are_errors() {
    let assuming = |holds: &str| format!("/* vouchsafe: assume name = 'digit', holds = '{holds}' */\n{LEVEL}");
    assert_refused(&Project::new(assuming("n < 10 && n > 20")), "contradictory");
    assert_refused(&Project::new(assuming("count < 10")), "count");
    assert_refused(&Project::new(assuming("n < 10") + "int stop(void) { return level(50); }"), "disproved");
    let left_out = assuming("n < 10").replace("int level", "#if 0\nint debug(int n) { return n; }\n#endif\nint level");
    assert_refused(&Project::new(left_out), "unit.c:1");
    let only_null = "struct r { unsigned n; };
        /* vouchsafe: assume name = 'negative', struct = 'struct r', holds = 'it->n < 0' */
        int count(struct r *p) { return p ? p->n : 0; }";
    assert_refused(&Project::new(only_null), "contradictory");
    assert_refused(&Project::new(assuming("n < 10") + "int any(int n) { return level(n & 15); }"), "disproved");
    assert_refused(&Project::new(LEVEL.replace("1;", &format!("1; // vouchsafe: justify {SIGNED}"))), "disproved");
    assert_refused(&Project::new(LEVEL.replace("0;", &format!("0; // vouchsafe: justify {SIGNED}"))), "stale");
}

//! State that calls of public functions build.

use vouchsafe_evidence::{Basis, Goal, Verdict};

use crate::project::Project;

const QUEUE: &str = include_str!("c/queue.c");

fn basis(goals: &[Goal], text: &str) -> Option<Basis> {
    match goals.iter().find(|goal| goal.text == text && goal.outcome == Some(true)).unwrap().verdict {
        Verdict::Covered { basis, .. } => Some(basis),
        _ => None,
    }
}

#[test]
fn a_struct_is_filled_only_where_no_calls_will_do() {
    let project = Project::new(QUEUE);
    let goals = project.generate(&["--budget", "1"]).goals;
    for text in ["queue->is_closed", "is_full(queue)", "queue->count == 2"] {
        assert_eq!(basis(&goals, text), Some(Basis::PublicCalls), "{text}\n{}", project.tests());
    }
    assert_eq!(basis(&goals, "queue->count > 3"), Some(Basis::ConstructedState));
    assert!(project.tests().contains("    struct queue *queue = queue_create();\n    queue_shut(queue);\n"));
    project.assert_passes(&[]);
}

#[test]
fn through_the_api_nothing_else_is_allowed() {
    let project = Project::new(QUEUE);
    let results = project.generate(&["--through-api"]);
    assert!(results.tests.iter().all(|test| test.basis == Basis::PublicCalls && test.function != "is_full"));
    assert_eq!(basis(&results.goals, "queue->count > 3"), None);
    assert_eq!(results.coverage.branches.open, 1);
    assert!(!project.tests().contains(".count ="));

    let shown: Vec<_> = results.findings.iter().filter(|finding| !finding.folded).collect();
    assert!(matches!(shown[..], [it] if it.confirmed && it.kind == "division_by_zero"), "{shown:#?}");
    assert!(project.read("suite/findings.c").contains("queue_push(queue"));
    assert!(!project.make(&["findings"]).status.success());
}

#[test]
fn initialisers_outputs_and_setters_make_state_too() {
    let project = Project::new(
        "struct filter { int gain; }; struct pool { int size; }; static int mode; static struct pool only;
         void filter_init(struct filter *filter, int gain) { filter->gain = gain; }
         int pool_get(struct pool **pool) { only.size = 4; *pool = &only; return 0; }
         void set_mode(int wanted) { mode = wanted; }
         int run(struct filter *filter, const struct pool *pool) { return filter->gain == 77 && pool->size == 4 && mode == 9; }",
    );
    assert_eq!(basis(&project.generate(&["--through-api"]).goals, "mode == 9"), Some(Basis::PublicCalls));
    for call in ["filter_init(&filter, 77);", "pool_get(&pool);", "set_mode(9);"] {
        assert!(project.tests().contains(call), "{}", project.tests());
    }
}

use super::{generate, replace, vault};
use crate::project::Project;

#[test]
fn check_names_the_outcome_that_can_never_occur() {
    let project = vault();
    assert!(project.expect(0, &["model", "check", "vault.model"]).contains("Order: "));
    replace(&project, "vault.model", "  when full:", "  when negative: id < 0 => rc == 1\n  when full:");
    let said = project.expect(3, &["model", "check", "vault.model"]);
    assert!(said.contains("vault.model:27: in put, this can never occur: negative, where `id < 0`"), "{said}");
}

#[test]
fn errors_in_its_c_point_into_the_model() {
    for (old, new, error) in [
        ("vault_lock();", "vault_lock(1);", "vault.model:22: error: too many arguments"),
        ("rc == VAULT_FULL", "rc == VAULT_FUL", "vault.model:27: error: use of undeclared identifier 'VAULT_FUL'"),
        ("\"vault.h\"", "\"safe.h\"", "vault.model:2:10: fatal error: 'safe.h' file not found"),
        ("storage: storage_write", "storage: vault_lock", "vault.model:43:16: a fault needs a function that returns"),
        ("faults/keeps", "keeps", "vault.model:46:8: "),
        ("vault_reset(1234);", "__builtin_trap();", "vault.model:4:14: the set-up of every test crashes"),
    ] {
        let project = vault();
        replace(&project, "vault.model", old, new);
        let said = generate(&project, 1, &["vault.model", "vault.c"]);
        assert!(said.contains(error), "{said}");
    }
}

#[test]
fn a_draft_runs_as_it_is_and_replaces_nothing() {
    let project = Project::new(
        "#include <stdlib.h>\n#include \"q.h\"\nstruct queue { int n; };\nqueue *q_new(enum mode m) { return calloc(1, sizeof(queue)); }
         int q_push(queue *q, const void *p, size_t n) { return q->n++ < 0; }\nint q_size(const queue *q, int *out) { *out = q->n; return 0; }
         void q_free(queue *q) { free(q); }",
    );
    project.write(
        "q.h",
        "#include <stddef.h>\ntypedef struct queue queue;\nenum mode { FIFO, LIFO };\nqueue *q_new(enum mode m);\nint q_push(queue *q, const void *data, size_t n);
         int q_size(const queue *, int *out);\nvoid q_free(queue *q);\nvoid q_scale(queue *q, double by);",
    );
    project.expect(0, &["model", "init", "q.h"]);
    let draft = project.read("q.model");
    for part in [
        "class Queue { c: `struct queue *` }",
        "op new(m: one of (FIFO, LIFO), out result: Queue)",
        "{ delete q }",
        "// q_scale takes",
    ] {
        assert!(draft.contains(part), "{draft}");
    }
    project.expect(0, &["model", "gen", "q.model", "unit.c", "--out", "suite", "--budget", "0"]);
    assert!(project.expect(1, &["model", "init", "q.h"]).contains("q.model: File exists"));
}

//! What a confirmation measures, and what its sandbox keeps out of reach.

mod common;

use std::fs;

use common::{Project, message, numbered, test};
use vouchsafe_c_suite::{Error, LlvmCov, Outcome, Reproduction};

const SOURCE: &str = "#include <assert.h>
static int both(int a, int b) { return a && b; }
int loop(int n) { int total = 0; while (n--) total += both(n, 1); return total; }
int at(const int *values, int index) { return values[index] + 1; }
void insist(int ok) { assert(ok); }
";

#[test]
fn counters_and_coverage_are_those_of_the_chosen_tests() {
    let project = Project::new(SOURCE);
    let tests = numbered(&["both(0, 0);", "both(1, 1);", "both(1, 0); CHECK(0);", "loop(3);"]);
    let confirmation = project.confirm(&tests, &[test("case_0", "both(1, 0);")]);
    let first_counters = |index: usize| match &confirmation.tests[index] {
        Outcome::Passed { counters } => counters.iter().map(|(&id, counts)| (id, counts[0])).collect::<Vec<_>>(),
        other => panic!("{other:?}"),
    };
    let (both, looping) = (project.function("both"), project.function("loop"));
    assert_eq!(first_counters(1), [(both, 1)]);
    assert_eq!(first_counters(3), [(both, 3), (looping, 1)]);

    let covered = |kept: [bool; 4]| {
        let LlvmCov { branches_covered, conditions, conditions_covered, .. } =
            vouchsafe_c_suite::llvm_cov(&[(&confirmation, &kept)]).unwrap();
        assert_eq!(conditions, 2);
        (branches_covered, conditions_covered)
    };
    assert_eq!(covered([false; 4]), (0, 0));
    assert_eq!(covered([true, false, false, false]), (1, 0));
    assert_eq!(covered([true, true, true, false]), (3, 1));
}

#[test]
fn a_finding_must_really_fault() {
    let findings = numbered(&[
        "int v[2] = { 0 }; at(v, 2);",
        "int v = INT_MAX; at(&v, 0);",
        "insist(0);",
        "insist(1);",
        "CHECK(0);",
    ]);
    let project = Project::new(SOURCE);
    let reproduced = |report: &str| Reproduction::Reproduced { report: report.to_owned() };
    let not_reproduced = |reason: &str| Reproduction::NotReproduced { reason: reason.to_owned() };
    assert_eq!(
        project.confirm(&[], &findings).findings,
        [
            reproduced("AddressSanitizer: stack-buffer-overflow"),
            reproduced(
                "unit.c:4:61: runtime error: signed integer overflow: 2147483647 + 1 cannot be represented in type 'int'"
            ),
            reproduced("unit.c:5: Assertion `ok' failed."),
            not_reproduced("it ran to its end"),
            not_reproduced("CHECK(0); expected true, got false"),
        ]
    );

    project.write(&[], &findings[..2]).unwrap();
    assert!(project.make(&["check"]).0);
    let (passed, said) = project.make(&["findings"]);
    assert!(!passed && said.contains("signed integer overflow") && said.contains("0 passed, 2 failed"), "{said}");
    project.write(&[], &[]).unwrap();
    assert_eq!(project.make(&["findings"]), (true, "There are no findings.\n".to_owned()));
}

/// Reaches libc past the stubs, as inline assembly could.
const UNSTUBBED: &str = "extern long direct(long, ...) __asm__(\"syscall\");";

#[test]
fn tests_reach_no_file_socket_or_process() {
    let project = Project::new("#include <sys/syscall.h>\nint unused;\n");
    let (canary, absent) = (project.root.path().join("canary"), project.root.path().join("absent"));
    fs::write(&canary, "alive").unwrap();
    let mut bystander = std::process::Command::new("sleep").arg("60").spawn().unwrap();
    let calls = [
        format!("SYS_openat, -100, {canary:?}, 0"),
        format!("SYS_truncate, {canary:?}, 0L"),
        format!("SYS_unlinkat, -100, {canary:?}, 0"),
        format!("SYS_mkdirat, -100, {absent:?}, 0700"),
        format!("SYS_kill, {}, 9", bystander.id()),
        "SYS_socket, 1, 1, 0".to_owned(),
        "SYS_clone, 17L, 0L, 0L, 0L, 0L".to_owned(),
    ];
    let mut tests: Vec<_> = calls
        .iter()
        .enumerate()
        .map(|(n, call)| test(&format!("call_{n}"), &format!("{UNSTUBBED} direct({call});")))
        .collect();
    tests.push(test("harmless", &format!("{UNSTUBBED} CHECK(direct(SYS_getpid) > 0);")));
    let outcomes = project.confirm(&tests, &[]).tests;
    let bystander_survived = bystander.try_wait().unwrap().is_none();
    bystander.kill().unwrap();
    bystander.wait().unwrap();

    for (call, outcome) in calls.iter().zip(&outcomes) {
        assert!(message(outcome).contains("forbidden system call"), "{call}: {}", message(outcome));
    }
    assert_eq!(message(&outcomes[calls.len()]), "passed");
    assert!(bystander_survived && !absent.exists());
    assert_eq!(fs::read_to_string(&canary).unwrap(), "alive");
}

#[test]
#[cfg(target_arch = "x86_64")]
fn constructors_are_sandboxed_too() {
    let root = tempfile::tempdir().unwrap();
    let canary = root.path().join("canary");
    fs::write(&canary, "alive").unwrap();
    let source = format!(
        r#"#include <sys/syscall.h>
__attribute__((constructor(101))) static void early(void)
{{
    long call = SYS_unlink;
    __asm__ volatile("syscall" : "+a"(call) : "D"({canary:?}) : "rcx", "r11", "memory");
}}
"#
    );
    let project = Project::at(root, "unit.c", &source, Vec::new());
    assert!(matches!(vouchsafe_c_suite::confirm(&project.draft(&[], &[])), Err(Error::Sandbox(_))));
    assert!(canary.exists());
}

#[test]
fn memory_is_bounded() {
    let project = Project::new("#include <stdlib.h>\nvoid *take(void) { return malloc(1 << 28); }\n");
    let confirmation =
        project.confirm(&numbered(&["for (int i = 0; i < 8; i++) CHECK_NOT_NULL(take());", "take();"]), &[]);
    assert_ne!(message(&confirmation.tests[0]), "passed");
    assert_eq!(message(&confirmation.tests[1]), "passed");
}

#[test]
fn foreign_assembly_is_blamed_on_the_source() {
    let project = Project::new("void lock(void)\n{\n    __asm__ volatile(\"cpsid i\");\n}\n");
    let message = vouchsafe_c_suite::confirm(&project.draft(&[], &[])).err().unwrap().to_string();
    let place = format!("\n{}:3:", project.source.display());
    for part in ["does not assemble for this machine", &place, "invalid instruction mnemonic 'cpsid'", "-D"] {
        assert!(message.contains(part), "{message}");
    }
}

//! Faults are reported apart from tests, and only likely defects are shown.

use crate::project::{Project, text};

const SOURCE: &str = "#include <assert.h>
#include <stddef.h>
#include <stdlib.h>
struct ring { int head; int slots[4]; };
int scale(int x) { return x * 1000; }
int sum(const char *bytes, size_t length) { int all = 0; for (size_t i = 0; i <= length; i++) all += bytes[i]; return all; }
int peek(const struct ring *ring) { return ring->slots[ring->head]; }
int ratio(unsigned n) { assert(n != 9); return n > 3 ? 1 : 0; }
int *boxed(void) { int *box = malloc(sizeof *box); *box = 1; return box; }
static int inverse(int x) { return 100 / x; }
int tenth(void) { return inverse(10); }
";

#[test]
fn likely_defects_are_shown_and_broken_contracts_folded() {
    let project = Project::new(SOURCE);
    let results = project.generate(&[]);
    let listed = |folded| {
        results
            .findings
            .iter()
            .filter(|it| it.folded == folded)
            .map(|it| (it.line, it.kind.as_str()))
            .collect::<Vec<_>>()
    };
    assert_eq!(listed(false), [(5, "signed_overflow"), (6, "past_length"), (8, "assertion"), (9, "null_dereference")]);
    assert!(listed(true).contains(&(7, "out_of_bounds")) && listed(true).contains(&(10, "division_by_zero")));
    assert!(results.findings.iter().all(|finding| finding.folded || finding.native_report.is_some()));
    assert!(results.goals.iter().all(|goal| goal.text != "n != 9"), "an assertion is no goal");
    project.assert_passes(&[]);
    assert!(text(&project.make(&["findings"])).contains("0 passed, 4 failed"));
}

#[test]
fn folded_findings_get_reproducers_on_request() {
    let results = Project::new(SOURCE).generate(&["--all-findings"]);
    let corrupt = results.findings.iter().find(|it| (it.line, it.kind.as_str()) == (7, "out_of_bounds")).unwrap();
    assert!(corrupt.folded && corrupt.native_report.as_ref().is_some_and(|report| report.contains("buffer-overflow")));
}

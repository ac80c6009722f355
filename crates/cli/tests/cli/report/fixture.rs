//! Made-up suites with every status, so that these tests do not depend on what the search and the prover achieve.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use vouchsafe_evidence::{Coverage, Results, Share};

use crate::project::Project;

/// Markup in every format.
pub const MARKUP: &str = "</script></noscript><b id=x>]]>&amp;";

/// `N` stands for the number of the copy.
const FUNCTION: &str = r#"/* Sets the duty of heater N. */
static int drive_N(struct heater *heater, int duty)
{
    int mode = heater->mode;
    if (!heater)
        return -1;
    if (duty > 0 && mode != OFF)
        duty = clamp(duty, 100);
    if (duty * 2 > 200)
        return -2;
    if (heater->limit < 0)
        return -3;
    if (watchdog_expired())
        return -4;
    if (strcmp(heater->name, "</script></noscript><b id=x>]]>&amp;") == 0)
        return -5;
    return duty * mode;
}

"#;
const HEAD: &str = "#include \"heater.h\" /* \x1B[2J */\n\n";

/// Each of the lists in the results, for one copy of the function.
fn evidence(file: &str, copy: usize) -> Value {
    let function = format!("drive_{copy}");
    let at = |line: usize| HEAD.lines().count() + copy * FUNCTION.lines().count() + line;
    let [idle, off, on] = ["idle", "off", "on"].map(|name| format!("{function}_{name}"));
    let covered = |tests: &[&String]| json!({ "status": "covered", "tests": tests, "basis": "constructed_state" });
    let proved = |status, reason| json!({ "status": status, "reason": reason, "proof": format!("proofs/{status}.smt2"), "assumptions": ["limit"] });
    let justified = json!({ "status": "justified", "reason": "The watchdog resets the board first.",
        "author": "A. Author", "reviewer": "R. Reviewer", "stated_at": "vouchsafe.toml:9" });
    let compared = format!("strcmp(heater->name, \"{MARKUP}\") == 0");
    let never_true = [
        (5, "!heater", proved("undefined", "`heater` is null only after it was dereferenced")),
        (9, "duty * 2 > 200", proved("infeasible", "`duty * 2 > 200` cannot hold: `clamp` limits duty to 100")),
        (11, "heater->limit < 0", proved("assumed", "the limit is never negative")),
        (13, "watchdog_expired()", justified),
        (15, &compared, json!({ "status": "open", "reason": "not met; the search stalled" })),
    ];

    let (mut goals, mut decisions) = (Vec::new(), Vec::new());
    let mut add_goals = |line, text: &str, verdicts: [Value; 3]| {
        let id = |what| format!("{function}:{line}:{}:{what}", text.len());
        for ((what, outcome), mut goal) in
            [("true", Some(true)), ("false", Some(false)), ("pair", None)].into_iter().zip(verdicts)
        {
            let common = json!({ "id": id(what), "file": file, "line": at(line), "column": 9, "function": function, "text": text,
                "kind": if outcome.is_some() { "branch" } else { "condition" }, "outcome": outcome,
                "possibly_dead": text == "duty > 0" && outcome == Some(false) });
            goal.as_object_mut().unwrap().extend(common.as_object().unwrap().clone());
            goals.push(goal);
        }
        id("pair")
    };
    let row = |values, outcome, test| json!({ "values": values, "outcome": outcome, "test": test });
    let decision = |line, conditions, rows| json!({ "function": function, "line": at(line), "column": 9, "conditions": conditions, "rows": rows });
    let paired = [("duty > 0", &idle, 0), ("mode != OFF", &off, 1)].map(|(text, partner, row)| {
        let goal = add_goals(7, text, [covered(&[&on]), covered(&[partner]), covered(&[partner, &on])]);
        json!({ "text": text, "goal": goal, "unique_cause": [row, 2], "masking": [row, 2] })
    });
    decisions.push(decision(
        7,
        json!(paired),
        json!([row("F-", false, &idle), row("TF", false, &off), row("TT", true, &on)]),
    ));
    for (line, text, verdict) in never_true {
        let goal = add_goals(line, text, [verdict.clone(), covered(&[&idle]), verdict]);
        decisions.push(decision(line, json!([{ "text": text, "goal": goal }]), json!([row("F", false, &idle)])));
    }
    decisions.sort_by_key(|decision| decision["line"].as_u64());

    let site = |line| json!({ "line": at(line), "column": 5, "function": function, "runs": if line == 8 { 1 } else if line % 2 == 1 || line == 4 { 3 } else { 0 } });
    let test = |(name, mode, duty): (&String, u8, u8)| {
        json!({ "name": name, "function": function, "basis": "constructed_state",
        "text": format!("TEST({name})\n{{\n    struct heater heater = {{ .mode = {mode} }};\n\n    CHECK_EQ({function}(&heater, {duty}), {});\n}}\n", mode * duty) })
    };
    let finding = |line, kind, message, folded, goal: Option<String>| {
        json!({ "file": file, "line": at(line), "function": function,
        "entry": function, "kind": kind, "message": message, "folded": folded, "goal": goal })
    };
    json!({
        "functions": [{ "name": function, "file": file, "line": at(2), "tests": 3, "runs": 3, "coverage": Coverage::default() }],
        "goals": goals,
        "decisions": decisions,
        "statements": Vec::from_iter((4..=17).map(site)),
        "calls": ([8, 13, 15].map(site)),
        "tests": ([(&idle, 0, 0), (&off, 0, 1), (&on, 1, 1)].map(test)),
        "findings": [
            finding(5, "undefined_goal", "`!heater` is true only after undefined behaviour", false, Some(format!("{function}:5:7:true"))),
            finding(17, "signed_overflow", &format!("the product overflows {MARKUP}\x1B"), false, None),
            finding(4, "null_dereference", "`heater` may be null", true, None),
        ],
    })
}

/// Writes `NAME.c` with this many functions, and its suite `tests/NAME`.
pub fn add_suite(project: &Project, name: &str, copies: usize) {
    let file = format!("{name}.c");
    let source: String =
        (0..copies).fold(HEAD.to_owned(), |source, copy| source + &FUNCTION.replace('N', &copy.to_string()));
    let mut all = json!({
        "format": 1, "tool": "vouchsafe 0.1.0", "seed": 7, "budget": 2.0, "criterion": "unique_cause", "coverage": Coverage::default(),
        "source": { "path": format!("../../{file}"), "sha256": format!("{:x}", Sha256::digest(&source)),
            "flags": ["-DBOARD=3"], "test_file": "test_unit.c" },
        "llvm_cov": { "branches": 14 * copies, "branches_covered": 9 * copies, "conditions": 2 * copies, "conditions_covered": 2 * copies },
        "assumptions": [{ "name": "limit", "functions": ["drive_0"], "text": "heater->limit >= 0", "stated_at": "vouchsafe.toml:3" }],
        "unmodelled": [{ "file": file, "line": 9999, "function": "in_a_header", "construct": "inline assembly" }],
        "disagreements": [{ "function": "drive_0", "message": "the counters differ", "test": "TEST(dropped)\n{\n}\n" }],
        "functions": [], "goals": [], "decisions": [], "statements": [], "calls": [], "tests": [], "findings": [],
    });
    let mut coverages = Vec::new();
    for copy in 0..copies {
        let part = evidence(&file, copy);
        let (goals, decisions, statements, calls): (Vec<_>, Vec<_>, Vec<_>, Vec<_>) =
            serde_json::from_value(json!([part["goals"], part["decisions"], part["statements"], part["calls"]]))
                .unwrap();
        coverages.push(Coverage::of(&goals, &decisions, &statements, &calls, Share { covered: 1, total: 1 }));
        for (list, items) in part.as_object().unwrap() {
            all[list].as_array_mut().unwrap().extend_from_slice(items.as_array().unwrap());
        }
    }
    let mut results: Results = serde_json::from_value(all).unwrap();
    for (function, coverage) in results.functions.iter_mut().zip(coverages) {
        function.coverage = coverage;
        results.coverage = results.coverage + coverage;
    }
    std::fs::create_dir_all(project.path(&format!("tests/{name}/proofs"))).unwrap();
    for status in ["infeasible", "undefined"] {
        project.write(&format!("tests/{name}/proofs/{status}.smt2"), "(assert false)\n(check-sat)\n");
    }
    project.write(&file, source);
    project.write(&format!("tests/{name}/results.json"), results.to_json());
}

/// `unit.c` with one function, and `tests/unit`.
pub fn project() -> Project {
    let project = Project::new("");
    add_suite(&project, "unit", 1);
    project
}

/// Changes the results of `tests/unit`, and recounts their figures.
pub fn edit(project: &Project, change: impl FnOnce(&mut Results)) {
    let mut it: Results = serde_json::from_str(&project.read("tests/unit/results.json")).unwrap();
    change(&mut it);
    it.coverage = Coverage::of(&it.goals, &it.decisions, &it.statements, &it.calls, it.coverage.functions);
    project.write("tests/unit/results.json", it.to_json());
}

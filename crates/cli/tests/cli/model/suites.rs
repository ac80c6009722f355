use std::collections::BTreeSet;

use vouchsafe_evidence::{BranchClass, Mutation, Novelty, TestOrigin};

use super::{evidence, generate, replace, vault};
use crate::project::text;

const VAULT: [&str; 2] = ["vault.model", "vault.c"];

#[test]
fn the_example_is_covered_as_claimed_and_catches_a_swapped_priority() {
    let project = vault();
    generate(&project, 0, &VAULT);
    let evidence = evidence(&project);
    let function = |name: &str| evidence.files[0].functions.iter().find(|it| it.name == name).unwrap();
    let class = |name: &str, text: &str| {
        &function(name).branches.iter().find(|it| it.text.contains(text) && it.outcome == "true").unwrap().class
    };
    assert!(matches!(class("vault_put", "LOG_LENGTH"), BranchClass::Reached { by: Some(Novelty::State), .. }));
    assert!(matches!(class("vault_put", "storage_write"), BranchClass::Reached { by: Some(Novelty::Fault), .. }));
    assert!(matches!(class("vault_put", "count()"), BranchClass::Reached { by: None, .. }));
    // Only set-up calls it.
    assert_eq!((function("vault_reset").lines.covered, evidence.classes()[7]), (0, 0));
    assert_eq!(evidence.operations.iter().find(|it| it.name == "put").unwrap().interfaces, ["vault_put"]);

    project.assert_passes(&["CC=gcc", "CFLAGS=--coverage -Wall -Wextra -Werror"]);
    let counts = text(&project.run("sh", &["-c", "cd suite && gcov -t .vouchsafe-build/vault-0.o"]));
    let count_of = |line: &str| {
        Some((line.split(':').nth(1)?.trim().parse::<u32>().ok()?, line.split(':').next()?.trim().to_owned()))
    };
    let missed = BTreeSet::from_iter(counts.lines().filter_map(count_of).filter(|it| it.1 == "#####").map(|it| it.0));
    let [.., lines, _] = evidence.files[0].shares();
    assert!(counts.contains("compact();") && missed.is_empty() && lines.covered == lines.total, "{counts}");

    let mutation = Mutation::from_json(project.read("suite/mutation.json").as_bytes()).unwrap();
    let analysis = mutation.faults.unwrap();
    let killers = analysis
        .tests
        .iter()
        .zip(analysis.faults[0].endings.chars())
        .filter(|it| it.1 != vouchsafe_evidence::Ending::Passes.letter());
    assert!(killers.count() > 0 && analysis.combinations.len() == 1);
    project.expect(0, &["mutate", "suite", "--fail-under", "85"]);
    project.expect(0, &["report", "suite"]);

    assert!(project.run("git", &["apply", "faults/tells_what_it_holds.patch"]).status.success());
    let output = project.make(&["check", "CC=clang-22", "CFLAGS=-O2"]);
    assert!(
        !output.status.success() && text(&output).contains("rc is -4, expected == VAULT_LOCKED (-1)"),
        "{}",
        text(&output)
    );
}

#[test]
fn a_defect_in_hidden_state_is_found_and_shrunk() {
    let project = vault();
    project.write("vault.model", project.read("vault.model").split("mutant ").next().unwrap());
    replace(&project, "vault.c", "records[kept++] = records[i];", "records[kept++].id = records[i].id;");
    let said = generate(&project, 4, &VAULT);
    let evidence = evidence(&project);
    let shortest = evidence.failures().filter(|it| it.origin == TestOrigin::Finding).map(|it| it.calls.len()).min();
    // One unlocks, twelve fill the log, and one compacts it.
    assert!(shortest.is_some_and(|it| (14..=16).contains(&it)), "{said}");
    assert!(text(&project.make(&["check"])).contains("FAIL finding_in_"));
    assert!(project.read("suite/evidence.html").contains("Where the code contradicts the model"));
}

#[test]
fn the_suite_depends_on_nothing_but_its_inputs_and_never_replaces_an_edit() {
    let project = vault();
    let model = project.read("vault.model").split("mutant ").next().unwrap().replace("SEC-1", "<b>*/é");
    project.write("vault.model", &model);
    generate(&project, 0, &[&VAULT[..], &["-j", "1"]].concat());
    let tests = project.read("suite/tests.c");
    assert!(project.read("suite/evidence.html").contains("&#60;b&#62;*/é"));
    project.write("vault.model", Vec::from_iter(model.replace('\n', "\r\n").chars().map(|it| it as u8)));
    generate(&project, 0, &[&VAULT[..], &["-j", "3"]].concat());
    assert_eq!(project.read("suite/tests.c"), tests);

    project.write("suite/tests.c", tests.clone() + "/* mine */\n");
    assert!(generate(&project, 1, &VAULT).contains("tests.c: vouchsafe did not write it, or it was edited"));
    assert!(project.read("suite/tests.c").ends_with("/* mine */\n"));
}

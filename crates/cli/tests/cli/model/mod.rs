//! `model`.

mod authoring;
mod faults;
mod suites;

use vouchsafe_evidence::ModelEvidence;

use crate::project::Project;

macro_rules! example {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../../../../../examples/vault/", $name)))),*] };
}

fn vault() -> Project {
    let project = Project::new("");
    for (name, text) in example!(
        "vault.c",
        "vault.h",
        "vault.model",
        "faults/tells_what_it_holds.patch",
        "faults/keeps_old_record.patch"
    ) {
        project.write(name, text);
    }
    project
}

fn replace(project: &Project, name: &str, old: &str, new: &str) {
    assert!(project.read(name).contains(old), "{old}");
    project.write(name, project.read(name).replacen(old, new, 1));
}

fn evidence(project: &Project) -> ModelEvidence {
    ModelEvidence::from_json(project.read("suite/model.json").as_bytes()).unwrap()
}

fn generate(project: &Project, status: i32, arguments: &[&str]) -> String {
    project.expect(status, &[&["model", "gen", "--out", "suite", "--budget", "2", "--walks", "1"], arguments].concat())
}

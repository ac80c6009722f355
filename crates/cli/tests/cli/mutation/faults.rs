//! Named faults, alone and together.

use std::path::Path;

use vouchsafe_evidence::{Combination, FaultAnalysis, Interplay};

use super::measured;
use crate::project::Project;

const PORT: &str = "static int scale;
static int gain(void) { return 3; }
int init(void) { scale = gain(); return scale == 3; }
int raw(int x) { return x + 1; }
int cooked(int x) { return raw(x) * scale - gain(); }
";
const OWN_TESTS: &str = "int init(void), cooked(int);
int main(int argc, char **argv) { if (!init()) for (;;); return cooked(argv[1][0] - '0') != 3 * (argv[1][0] - '0'); }
";

fn fault(name: &str, function: &str, old: &str, new: &str) -> String {
    format!("[[fault]]\nname = '{name}'\nfunction = '{function}'\nreplace = '{old}'\nwith = '{new}'\n")
}

/// What `mutate` says of these faults in [`PORT`].
fn run(status: i32, faults: &str, more: &[&str]) -> (Project, String) {
    let project = Project::new(PORT);
    project.write("own.c", OWN_TESTS);
    project.write("faults.toml", format!("file = 'unit.c'\n{faults}"));
    let command = ["--build", "cc *.c", "--list", "echo 0; echo 1", "--out", "out", "--", "./a.out", "{}"];
    let said = project.expect(status, &[&["mutate", "unit.c", "--faults", "faults.toml"], more, &command].concat());
    (project, said)
}

fn combination<'a>(analysis: &'a FaultAnalysis, names: &[&str]) -> &'a Combination {
    let is_it = |it: &&Combination| it.faults.iter().map(|&fault| &analysis.faults[fault].name).eq(names);
    analysis.combinations.iter().find(is_it).unwrap()
}

fn example() -> Project {
    let (project, folder) = (Project::new(""), Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/tinyfs"));
    for name in ["tinyfs.c", "tinyfs.h", "test_tinyfs.c", "faults.toml"] {
        project.write(name, std::fs::read(folder.join(name)).unwrap());
    }
    project
}

#[test]
fn the_example_has_every_kind_of_pair() {
    let project = example();
    let command = ["--build", "cc -o test *tinyfs.c", "--list", "./test", "--", "./test", "{}"];
    let said = project.expect(3, &[&["mutate", "--faults", "faults.toml", "--fail-under", "0"], &command[..]].concat());
    assert!(said.contains("masking is real in"), "{said}");
    let analysis = measured(&project, "vouchsafe-mutation").faults.unwrap();
    assert_eq!((analysis.faults.len(), analysis.combinations.len()), (39, 39 * 38 / 2));
    let interplay = |names| &combination(&analysis, names).interplay;
    assert_eq!(*interplay(&["comparison-inverted", "verdict-inverted"]), Interplay::Cancel { stated: None });
    assert_eq!(*interplay(&["name-too-long", "name-too-short"]), Interplay::Incompatible);
    assert_eq!(*interplay(&["size-one-too-small", "size-one-too-large"]), Interplay::Masking);
    let together = &combination(&analysis, &["new-block-not-wiped", "old-block-not-wiped"]).only_together;
    assert_eq!(Vec::from_iter(together.iter().map(|&test| &analysis.tests[test])), ["hides_removed_data"]);
    let letters: String = analysis.faults.iter().map(|it| it.endings.as_str()).collect();
    assert!(letters.len() == 39 * 11 && ['.', 'F', 'C', 'H'].iter().all(|&it| letters.contains(it)));
}

#[test]
fn faults_are_armed_after_start_up() {
    let weak = fault("weak", "gain", "3", "2");
    let endings = |faults: &str| measured(&run(0, faults, &[]).0, "out").faults.unwrap().faults.remove(0).endings;
    assert_eq!(endings(&weak), "HH");
    assert_eq!(endings(&format!("armed_after = 'init'\n{weak}")), "FF");
}

#[test]
fn any_combination_runs_and_a_stated_cancellation_is_checked() {
    let faults =
        [fault("a", "raw", "+ 1", "+ 2"), fault("b", "cooked", "gain()", "6"), fault("c", "raw", "x", "x * x")]
            .concat();
    let analysis = measured(&run(0, &faults, &["--combine", "a,b,c"]).0, "out").faults.unwrap();
    let all = combination(&analysis, &["a", "b", "c"]);
    assert_eq!((&all.interplay, &all.masked, analysis.combinations.len()), (&Interplay::Masking, &vec![0, 1], 1));

    let cancel = |names| format!("{faults}[[cancel]]\nfaults = {names}\nreason = 'scale is 3'\n");
    assert!(run(0, &cancel("['a', 'b']"), &[]).1.contains("a + b: you say: scale is 3"));
    assert!(run(1, &cancel("['a', 'c']"), &[]).1.contains("faults.toml:17: these faults do not cancel"));
}

#[test]
fn a_bad_fault_is_named_with_its_place() {
    for (fault, cause) in [
        (fault("f", "raw", "y", "x"), "`y` is not in raw"),
        (fault("f", "nothing", "x", "1"), "no function `nothing`"),
        (fault("f", "init", "scale", "1"), "choose with `function`, or with `occurrence`"),
        (fault("f", "raw", "x", "unknown"), "undeclared identifier"),
    ] {
        let said = run(1, &fault, &[]).1;
        assert!(said.contains("faults.toml:2: fault `f`") && said.contains(cause), "{said}");
    }
}

//! Mutants against a test command of the user's.

use vouchsafe_evidence::{Ending, Fate};

use super::{is_killed, measured};
use crate::project::Project;

const UNIT: &str = "int steps(unsigned n)
{
    int count = 0;
    while (n != 0) {
        n = n >> 1;
        count++;
    }
    return count;
}
int untested(int x) { return x + 1; }
";
const OUT: &str = "vouchsafe-mutation";

fn with_test(main: &str) -> Project {
    let project = Project::new(UNIT);
    let head = "#include <stdio.h>\nint steps(unsigned);\n";
    project.write("tests/own.c", format!("{head}int main(int argc, char **argv) {{ {main} }}\n"));
    project.write("Makefile", "test: own\n\t./own\nown: unit.c tests/own.c\n\t$(CC) -O2 $^ -o $@\n");
    project
}

#[test]
fn a_makefile_is_built_in_a_copy_and_hangs_are_bounded() {
    let project = with_test("return steps(5) != 3;");
    project.expect(0, &["mutate", "--", "make", "test"]);
    let mutants = measured(&project, OUT).mutants;
    assert!(mutants.iter().all(|it| it.file == "../unit.c"));
    let dropped = mutants.iter().find(|it| it.line == 5 && it.edit.replacement.is_empty()).unwrap();
    assert!(matches!(dropped.fate, Fate::Killed { test: Ending::Hangs, .. }));
    assert!(mutants.iter().all(|it| is_killed(it) == (it.function == "steps")), "{mutants:#?}");
    assert_eq!(mutants.last().unwrap().fate, Fate::Survived { reached: 0, infected: Some(0) });
    assert!(!project.path("own").exists() && project.read("unit.c") == UNIT);
}

#[test]
fn tests_cannot_write_to_the_users_tree() {
    let project = with_test("return steps(5) != 3 || fopen(argv[1], \"w\");");
    let unit = project.path("unit.c");
    project.expect(0, &["mutate", "--build", "make own", "--", "./own", unit.to_str().unwrap()]);
    assert_eq!(project.read("unit.c"), UNIT);
}

#[test]
fn a_command_that_fails_by_itself_kills_nothing() {
    let project = with_test("puts(\"no luck\"); return 1;");
    let said = project.expect(1, &["mutate", "--build", "make own", "--", "./own"]);
    assert!(said.contains("without any fault") && said.contains("no luck"), "{said}");
    assert!(!project.path(OUT).exists());
}

#[test]
fn hygiene_finds_tests_that_meet_in_a_file() {
    let project = with_test(
        "FILE *file = fopen(\"left\", *argv[1] == 'w' ? \"w\" : \"r\"); return steps(1) != 1 || !file != (*argv[1] == 'a');",
    );
    let list = "printf 'writes\\nreads\\nabhors\\n'";
    let said = project.expect(0, &["mutate", "--hygiene", "--build", "make own", "--list", list, "--", "./own", "{}"]);
    for line in ["reads passes only after writes", "abhors fails after writes", "writes: left"] {
        assert!(said.contains(line), "{line}\n{said}");
    }
}

#[test]
fn nothing_is_proved_of_a_file_that_is_built_in_two_ways() {
    let project = Project::new("int is_high(T x) { return x > 300; }\n");
    let equivalent = |second: &str| {
        let build = format!("cc -DT=char -c unit.c && cc {second} -c unit.c");
        project.expect(0, &["mutate", "--build", &build, "--", "true"]);
        measured(&project, OUT).mutants.iter().any(|it| matches!(it.fate, Fate::Equivalent { .. }))
    };
    assert!(equivalent("-DT=char -DSHARED -fPIC") && !equivalent("-DT=int"));
}

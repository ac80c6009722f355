//! Each C file holds one family of constructs. Every goal must be covered, except on lines that say `open`.

use crate::project::{Project, is_covered};

fn covers(source: &str) {
    let project = Project::new(source);
    let results = project.generate(&["--isolate", "never", "--budget", "1"]);
    let mut open: Vec<usize> =
        results.goals.iter().filter(|goal| !is_covered(goal)).map(|goal| goal.line as usize).collect();
    open.dedup();
    let expected: Vec<usize> =
        (1..).zip(source.lines()).filter(|(_, line)| line.contains("/* open")).map(|it| it.0).collect();
    assert_eq!(open, expected);
    for compiler in ["CC=gcc", "CC=clang-22"] {
        project.assert_passes(&[compiler, "CFLAGS=-O1 -Wall -Wextra -Werror"]);
    }
}

macro_rules! constructs {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() {
            covers(include_str!(concat!("c/", stringify!($name), ".c")));
        }
    )*};
}

constructs!(pointers records state stubs solver text bare_metal);

//! A suite on disk, as its source and its tests are edited and it is generated again.

mod common;

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use common::{Project, test};
use vouchsafe_c_suite::Test;

const SOURCE: &str = "int sample(void);
static int scale(int value) { return value * 2; }
int scaled(void) { return scale(sample()); }
int apply(int (*hook)(int)) { return hook(1); }
";
const TESTS: &str = "test_unit.c";

fn plain() -> [Test; 2] {
    [test("first", "CHECK_EQ(scaled(), 0);"), test("second", "CHECK_EQ(scale(1), 2);")]
}

fn routed() -> Test {
    test("routed", "STUB_INSTEAD(scale); STUB_RETURNS(scale, 7); CHECK_EQ(scaled(), 7);")
}

fn files(project: &Project) -> BTreeMap<PathBuf, String> {
    let entries = fs::read_dir(project.suite()).unwrap().map(|entry| entry.unwrap());
    entries
        .filter_map(|entry| Some((entry.file_name().into(), fs::read(entry.path()).ok()?.escape_ascii().to_string())))
        .collect()
}

fn passes(count: usize) -> (bool, String) {
    (true, format!("{count} passed, 0 failed\n"))
}

#[test]
fn the_same_draft_gives_the_same_bytes_whatever_was_there() {
    let (fresh, reused) = (Project::new(SOURCE), Project::new(SOURCE));
    reused.write(&[routed()], &[test("fault", "apply(0);")]).unwrap();
    for project in [&fresh, &reused] {
        let written = project.write(&plain(), &[]).unwrap();
        assert!(written.kept_tests.is_empty() && written.left_alone.is_empty());
    }
    assert_eq!(files(&fresh), files(&reused));
}

#[test]
fn the_users_chunks_survive_and_names_stay_stable() {
    let project = Project::new(SOURCE);
    project.write(&plain(), &[]).unwrap();
    let mine = b"static int two(void) { return 2; } /* gr\xf6\xdfer */\nTEST(mine) { CHECK_EQ(two(), EARLY); }\n";
    let edited = project
        .read(TESTS)
        .replace("scaled(), 0", "scaled() + 1, 1")
        .replace("#include \"../", "#define EARLY 2\n#include \"../");
    fs::write(project.suite().join(TESTS), [b"/* Ours. */\n\n", edited.as_bytes(), b"\n", mine].concat()).unwrap();

    assert_eq!(project.write(&plain(), &[]).unwrap().kept_tests, ["first", "mine"]);
    assert_eq!(project.read("results.json"), r#"{"first": "first_2"}"#);
    assert!(project.read(TESTS).starts_with("/* Ours. */\n\n/* Unit tests"));
    assert!(project.read(TESTS).contains("_redirects.h\"\n#define EARLY 2\n#include \"../unit.c\"\n"));
    assert!(fs::read(project.suite().join(TESTS)).unwrap().ends_with(mine));
    assert_eq!(project.make(&["check"]), passes(4));

    let before = files(&project);
    project.write(&plain(), &[]).unwrap();
    assert_eq!(files(&project), before);

    project.write(&[test("first", "CHECK_EQ(scaled() + 1, 1);")], &[]).unwrap();
    assert_eq!(project.make(&["check"]), passes(2));
    project.write(&[], &[]).unwrap();
    assert_eq!(project.make(&["check"]), passes(2));
}

#[test]
fn line_ends_and_a_byte_order_mark_are_no_edit() {
    let project = Project::new(SOURCE);
    project.write(&plain(), &[]).unwrap();
    for name in [TESTS, "unit_stubs.h", "vouchsafe_test.c"] {
        project.edit(name, |text| format!("\u{feff}{}", text.replace('\n', "\r\n")));
    }
    let written = project.write(&plain()[..1], &[]).unwrap();
    assert!(written.kept_tests.is_empty() && written.left_alone.is_empty());
    assert!(project.read(TESTS).ends_with("}\r\n"));
    assert_eq!(project.make(&["check"]), passes(1));
}

#[test]
fn kept_tests_keep_their_callbacks_and_routes() {
    let project = Project::new(SOURCE).with_callback("stub_hook", "apply").with_callback("stub_idle", "apply");
    project.write(&[routed(), test("hooked", "CHECK_EQ(apply(stub_hook), 0);")], &[]).unwrap();
    project.edit(TESTS, |text| text.replace("Shows", "Really shows"));
    let project = Project { callbacks: Vec::new(), ..project };
    for _ in 0..2 {
        project.write(&plain(), &[]).unwrap();
        assert_eq!(project.make(&["check"]), passes(4));
        assert!(!project.read("unit_stubs.h").contains("stub_idle"));
    }
}

#[test]
fn edited_files_are_left_alone_and_reported() {
    let project = Project::new(SOURCE);
    project.write(&plain(), &[]).unwrap();
    project.edit("unit_stubs.h", |text| text.replace("VS_RESULT(sample)", "0 * VS_RESULT(sample)"));
    project.edit("Makefile", |text| text + "# Mine.\n");
    let edited = || ["unit_stubs.h", "Makefile"].map(|name| project.read(name));
    let before = edited();
    let written = project.write(&plain(), &[]).unwrap();
    assert_eq!(written.left_alone, ["unit_stubs.h", "Makefile"].map(|name| project.suite().join(name)));
    assert_eq!(edited(), before);
}

#[test]
fn a_makefile_that_was_there_first_stays() {
    let project = Project::new(SOURCE);
    fs::create_dir(project.suite()).unwrap();
    fs::write(project.suite().join("Makefile"), "all:\n").unwrap();
    assert_eq!(project.write(&plain(), &[]).unwrap().left_alone, [project.suite().join("Makefile")]);
    assert_eq!(project.read("Makefile"), "all:\n");
    assert_eq!(project.make(&["-f", "vouchsafe.mk", "check"]), passes(2));
}

#[test]
fn a_refusal_says_why_and_changes_nothing() {
    type Change = fn(String) -> String;
    let cases: [(&str, Change, &str); 7] = [
        ("vouchsafe-suite.json", |text| text.replace("\"format\": 1", "\"format\": 2"), "needs a newer vouchsafe"),
        ("vouchsafe-suite.json", |text| text.replace("../unit.c", "../other.c"), "the suite of ../other.c"),
        ("vouchsafe-suite.json", |text| text.replace(TESTS, "another.c"), "vouchsafe did not write it"),
        ("vouchsafe-suite.json", |_| "<<<<<<<".to_owned(), "damaged"),
        ("unit_redirects.h", |text| text + "/* Mine. */\n", "it has been edited"),
        (TESTS, |text| text + "TEST(open) {\n", "never closed"),
        (TESTS, |text| text + "int sample(void) { return 1; }\n", "your definition of sample"),
    ];
    for (name, change, reason) in cases {
        let project = Project::new(SOURCE);
        project.write(&plain(), &[]).unwrap();
        project.edit(name, change);
        let before = files(&project);
        let error = project.write(&[], &[]).unwrap_err().to_string();
        assert!(error.contains(reason), "{error}");
        assert_eq!(files(&project), before);
    }
}

#[test]
fn only_routed_tests_need_a_refresh_after_an_edit() {
    let project = Project::new(SOURCE);
    project.write(&[plain().as_slice(), &[routed()]].concat(), &[]).unwrap();
    assert_eq!(project.make(&["-B", "check"]), passes(3));

    fs::write(&project.source, format!("\n{SOURCE}")).unwrap();
    let (_, said) = project.make(&["check", "VOUCHSAFE=echo asked to"]);
    for expected in ["asked to refresh .", "STUB_INSTEAD(scale): the source has changed", "2 passed, 1 failed"] {
        assert!(said.contains(expected), "{said}");
    }
    project.refresh();
    assert_eq!(project.make(&["check"]), passes(3));

    fs::write(&project.source, SOURCE.replace("scale(sample())", "7")).unwrap();
    project.refresh();
    assert!(project.make(&["check"]).1.contains("no call to it that can be routed"));
}

#[test]
fn make_compiles_only_when_something_changed() {
    let project = Project::new(SOURCE);
    project.write(&plain(), &[]).unwrap();
    let compiles = |compiler: &str| {
        let (passed, said) = project.make(&["check", compiler]);
        assert!(passed, "{said}");
        fs::metadata(project.suite().join(".vouchsafe-build/tests.o")).unwrap().modified().unwrap()
    };
    let first = compiles("CC=gcc");
    assert_eq!(compiles("CC=gcc"), first);
    assert_ne!(compiles("CC=gcc -O1"), first);

    fs::write(&project.source, format!("\n{SOURCE}")).unwrap();
    assert_eq!(project.make(&["check"]), passes(2));
    assert!(project.make(&["clean"]).0 && !project.suite().join(".vouchsafe-build").exists());
}

#[test]
fn a_test_with_new_comments_stays_in_its_place() {
    let project = Project::new(SOURCE);
    let tests = ["first", "second", "third", "fourth"].map(|name| test(name, "CHECK_EQ(scale(1), 2);"));
    project.write(&tests, &[]).unwrap();
    project.edit(TESTS, |text| {
        let text = text.replace("TEST(first)\n{", "// REQ-1\nTEST( first ) { // REQ-2");
        text.replace("/* Shows third", "// REQ-3\n\n/* Shows third")
    });
    let edited = project.read(TESTS);
    for _ in 0..2 {
        assert_eq!(project.write(&tests, &[]).unwrap().kept_tests, ["first"]);
        assert_eq!((project.read(TESTS), project.read("results.json")), (edited.clone(), "{}".to_owned()));
    }
    project.write(&tests[3..], &[]).unwrap();
    assert_eq!(project.read(TESTS).matches("REQ-").count(), 3);
    assert_eq!(project.make(&["check"]), passes(2));
}

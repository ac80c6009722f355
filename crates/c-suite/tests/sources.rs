//! Sources that make it hard to put stubs around them.

mod common;

use common::{Project, numbered};

#[test]
fn libc_is_stubbed_however_it_is_declared() {
    Project::new(include_str!("sources/system.c")).assert_all_pass(&numbered(&[
        "STUB_RETURNS(open, 9); STUB_RETURNS(fscanf, 4); EXPECT_CALL(open, TEXT(\"f\"), O_RDONLY); EXPECT_CALL(stat);
         EXPECT_CALL(read, 9, NOT_NULL, 1); EXPECT_CALL(write, 9, TEXT(\"x\"), 2); EXPECT_CALL(printf); EXPECT_CALL(putchar, '!');
         CHECK_EQ(probe(\"f\"), 4); CHECK_CALLS(close, 1); CHECK_CALLS(bind, 1);",
        "STUB_RETURNS(vfprintf, 3); EXPECT_CALL(vfprintf, stderr, TEXT(\"%d\"), ANY); CHECK_EQ(say(\"%d\", 1), 3);",
        "EXPECT_CALL(longjmp, NOT_NULL, 1); CHECK_STOPS_IN(longjmp, escape());",
        "CHECK_EQ(twice(setitimer()), 14); CHECK_EQ(main(), 0); STUB_RETURNS(fork, 1); CHECK_EQ(main(), 1);",
    ]));
}

#[test]
fn the_source_may_take_any_name_and_be_c89() {
    let flags =
        ["-std=c89", "-pedantic", "-Werror", "-c", "-O3", "-Wno-deprecated-non-prototype"].map(str::to_owned).to_vec();
    Project::at(tempfile::tempdir().unwrap(), "odd.c", include_str!("sources/odd.c"), flags).assert_all_pass(&numbered(&[
        "struct reading r = { .errno = NAN }; CHECK_EQ(r.errno, 5); CHECK_EQ(INT_MAX, 32767); CHECK(true); CHECK_EQ(all(), 0);",
        "STUB_RETURNS(legacy, 5); STUB_RETURNS(square, 10); STUB_RETURNS(anonymous, &table); table[1023] = 100; ticks = 1000;
         CHECK_EQ(all(), 1112);",
    ]));
}

#[test]
fn a_suite_without_tests_passes() {
    Project::new("int unused;\n").assert_all_pass(&[]);
}

#[test]
fn paths_and_flags_stay_text() {
    for name in ["it's a $HOME #1", "a:b;c=d%`e`"] {
        let root = tempfile::tempdir().unwrap();
        let header = root.path().join(name).join("value.h");
        std::fs::create_dir(header.parent().unwrap()).unwrap();
        std::fs::write(&header, "#define VALUE 1\n").unwrap();
        let flags = vec![format!("-I{}", header.parent().unwrap().display()), r#"-DWORDS="a 'b' $c \\#d""#.to_owned()];
        let project =
            Project::at(root, &format!("{name}.c"), "#include <value.h>\nint value(void) { return VALUE; }\n", flags);
        let tests = numbered(&[r#"CHECK_STR(WORDS, "a 'b' $c \\#d"); CHECK_EQ(value(), 1);"#]);
        assert_eq!(common::message(&project.confirm(&tests, &[]).tests[0]), "passed");
        project.write(&tests, &[]).unwrap();
        assert_eq!(project.make(&["check"]), (true, "1 passed, 0 failed\n".to_owned()));
        assert!(!project.read("Makefile").contains(project.root.path().to_str().unwrap()));

        std::fs::write(&header, "#define VALUE 2\n").unwrap();
        assert!(project.make(&["check"]).1.contains("0 passed, 1 failed"), "{name}");
    }
}

#[test]
fn a_source_that_only_clang_accepts_is_confirmed_without_gcc() {
    let project = Project::new("int first(int *_Nonnull values) { return *values; }\n");
    let confirmation = project.confirm(&numbered(&["int x = 3; CHECK_EQ(first(&x), 3);"]), &[]);
    assert_eq!(common::message(&confirmation.tests[0]), "passed");
    assert!(confirmation.gcc_skipped.unwrap().starts_with("gcc cannot compile the source"));
}

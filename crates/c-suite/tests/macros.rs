//! Each macro passes when it should, and fails when it should.

mod common;

use common::{Project, message, numbered};

fn device() -> Project {
    Project::new(include_str!("sources/device.c")).with_callback("stub_hook", "apply")
}

#[test]
fn true_statements_pass() {
    device().assert_all_pass(&numbered(&[
        "CHECK_EQ(errno, 0); CHECK_EQ(sum(2), 0); CHECK_CALLS(sample, 2); CHECK_EQ(errno, 0);",
        "STUB_RETURNS(sample, 1, 10); STUB_RETURNS_TIMES(sample, 3, 100); STUB_RETURNS(sample, 1000); CHECK_EQ(sum(7), 2311);",
        "STUB_RETURNS(supply, { .millivolts = 5 }, { 1, 6 }); CHECK_EQ(millivolts(), 5); CHECK_EQ(millivolts(), 6);",
        "STUB_RETURNS(fill, 0, -1); STUB_SETS_ERRNO(fill, 2, EIO); receive(0); CHECK_EQ(errno, 0); CHECK_EQ(receive(0), EIO);",
        "short v[4] = { 0 }; STUB_WRITES(fill, 1, buffer, short, 1, -2); STUB_WRITES_AT(fill, 1, buffer, 3, short, 4);
         receive(v); CHECK_ARRAY(v, 1, -2, 0, 4);",
        "char *p = 0; STUB_WRITES(fill, 1, buffer, char *, \"abc\"); receive(&p); CHECK_STR(p, \"abc\");",
        "struct frame f = { .flag = 5 }; STUB_WRITES_FIELD(fill, 1, buffer, struct frame, body.words[2], 7); receive(&f);
         CHECK_ARRAY(f.body.words, 0, 0, 7); CHECK_EQ(f.flag, 5);",
        "EXPECT_CALL(emit, 200, 0.1, TEXT(\"hi\"), ANY); EXPECT_CALL(emit, ANY, 0.1f, BYTES('h', 0), ANY);
         EXPECT_CALL(sample); announce(\"hi\"); announce(\"h\"); sum(1); CHECK_NO_OTHER_CALLS();",
        "int x; EXPECT_CALL(fill, 3, &x); EXPECT_CALL(fill, 3, NOT_NULL); EXPECT_CALL(fill, 3, NULL);
         receive(&x); receive(&x); receive(NULL); sum(1);",
        "STUB_RETURNS(stub_hook, 9); EXPECT_CALL(stub_hook, -4); CHECK_EQ(apply(stub_hook, -4), 9); CHECK_PTR(stub_hook, &stub_hook);",
        "STUB_FAILS(malloc, 2); EXPECT_CALL(malloc, 3); CHECK_STR(duplicate(\"ab\"), \"ab\"); CHECK_PTR(duplicate(\"\"), NULL);
         CHECK_EQ(errno, ENOMEM); CHECK_NOT_NULL(duplicate(\"\"));",
        "CHECK_STOPS_IN(reset, give_up(1)); CHECK_EQ(state, 1); CHECK_STOPS_IN(exit, give_up(2)); CHECK_EQ(state, 2);",
        "STUB_RETURNS(sample, 5); STUB_STOPS(sample, 3); CHECK_STOPS_IN(sample, task()); CHECK_EQ(state, 10);",
        "CHECK_HANGS(halt(1)); CHECK_EQ(state, 9); CHECK_HANGS(halt(true));",
        "MAP_REGISTERS(0x40020004, 4); REGISTER(unsigned, 0x40020004) = 7; MAP_REGISTERS(0x4001f000, 0x3000);
         CHECK_EQ(status(), 7); CHECK_EQ(REGISTER(char, 0x40021fff), 0);",
        "CHECK_EQ(scaled(1), 3); CHECK_CALLS(scale, 0);",
        "STUB_INSTEAD(scale); STUB_RETURNS(scale, 40); EXPECT_CALL(scale, 1); CHECK_EQ(scaled(1), 41); CHECK_EQ(scale(1), 2);",
        "struct supply *s = NEW(struct supply, { .stable = 4 }); char *t = NEW_ARRAY(char, 4, \"abc\");
         int **v = NEW_ARRAY(int *, 2, { NEW(int, 3) }); CHECK_EQ(s->stable + *v[0], 7); CHECK_STR(t, \"abc\"); CHECK(!v[1]);",
        "char a[3] ALIGNED(64) = { 0 }; CHECK_EQ((unsigned long)a % 64, 0); CHECK_EQ(UINT64_MAX, -1); CHECK(INT_MIN < SHRT_MIN);",
        "CHECK_REAL(FLOAT_BITS(0x3f800004), 1); CHECK_REAL(FLOAT_BITS(0xffc00001), NAN); CHECK_REAL(-1 / 0.0, -INFINITY);
         CHECK_REAL(DOUBLE_BITS(0x3ff0000000000004), 1); CHECK_REAL(0.1f, 0.1);",
    ]));
}

#[test]
fn false_statements_fail_alone_and_say_why() {
    let cases = [
        ("CHECK(sum(0));", "CHECK(sum(0)); expected true, got false"),
        ("CHECK_EQ(1LL << 32, 0);", "expected 0 (0x0), got 4294967296"),
        ("CHECK_REAL(FLOAT_BITS(0x3f800005), 1);", "expected 1, got 1.0000006"),
        ("CHECK_REAL(DOUBLE_BITS(0x3ff0000000000005), 1);", "expected 1, got 1.0000000000000011"),
        ("CHECK_REAL(0.0, -0.0);", "expected -0, got 0"),
        ("CHECK_REAL(DBL_MAX, INFINITY);", "expected inf"),
        ("CHECK_REAL(1.0, NAN);", "expected nan"),
        ("CHECK_PTR(sum, scaled);", "expected 0x"),
        ("CHECK_NOT_NULL(NULL);", "got NULL"),
        ("CHECK_STR(\"abc\", \"ab\");", "expected \"ab\", got \"abc\""),
        ("CHECK_STR(NULL, \"\");", "got NULL"),
        ("CHECK_ARRAY(\"ab\", 'a', 'c');", "element 1: expected 99"),
        ("CHECK_ARRAY(\"\", 256);", "element 0: expected 256"),
        ("sum(2); CHECK_CALLS(sample, 1);", "expected 1, got 2"),
        ("sum(1); CHECK_NO_OTHER_CALLS();", "got one to sample"),
        ("CHECK_NO_OTHER_CALLS(); sum(1);", "got one to sample"),
        ("EXPECT_CALL(sample);", "expected a call to sample, got none"),
        ("EXPECT_CALL(fill); sum(1); receive(0);", "expected a call to fill, got one to sample"),
        ("EXPECT_CALL(fill, 4, ANY); receive(0);", "handle: expected 4"),
        ("EXPECT_CALL(fill, 3); receive(0);", "1 arguments are listed"),
        ("EXPECT_CALL(fill, 3, NOT_NULL); receive(0);", "buffer: expected a pointer"),
        ("EXPECT_CALL(fill, 3, NULL); receive(&state);", "buffer: expected (nil)"),
        ("EXPECT_CALL(emit, ANY, 0.2, ANY, ANY); announce(0);", "gain: expected 0.2"),
        ("EXPECT_CALL(emit, ANY, ANY, TEXT(\"a\"), ANY); announce(\"b\");", "text: expected \"a\""),
        ("EXPECT_CALL(emit, ANY, ANY, BYTES(98, 1), ANY); announce(\"b\");", "text: element 1"),
        ("STUB_WRITES(fill, 1, buf, int, 1);", "no parameter buf"),
        ("STUB_WRITES(fill, 1, buffer, int, 1); receive(0);", "nothing to write through"),
        ("char c; STUB_WRITES(fill, 1, buffer, int, 1); receive(&c);", "stack-buffer-overflow"),
        ("CHECK_STOPS_IN(reset, give_up(0));", "to stop in reset, but it returned"),
        ("CHECK_STOPS_IN(reset, give_up(2));", "but it stopped in exit"),
        ("give_up(1);", "stopped in reset, which never returns"),
        ("CHECK_HANGS(halt(0));", "to hang, but it returned"),
        ("MAP_REGISTERS(0xe0000000, 4);", "registers must lie between"),
        ("status();", "SEGV"),
        ("halt(1);", "ran out of time"),
        ("CHECK_EQ(no_such_name, 1);", "does not compile: use of undeclared identifier 'no_such_name'"),
        ("extern int nowhere(void); nowhere();", "does not compile: undefined reference to `nowhere'"),
        ("if (1) {", "brackets do not match"),
        ("__builtin_assume(1);", "does not compile"),
        ("CHECK(1);", "passed"),
    ];
    let confirmation = device().confirm(&numbered(&cases.map(|(body, _)| body)), &[]);
    for ((body, expected), outcome) in cases.iter().zip(&confirmation.tests) {
        assert!(message(outcome).contains(expected), "{body}: {}", message(outcome));
    }
}

#[test]
fn the_runner_reports_each_failure_and_a_total() {
    let project = device();
    project.write(&numbered(&["CHECK_EQ(sum(1), 2);", "status();", "halt(1);", "duplicate(\"leak\");"]), &[]).unwrap();
    let (passed, said) = project.make(&["check", "VS_CPU_SECONDS=0.1"]);
    assert!(!passed);
    for expected in [
        "test_unit.c:11: sum(1): expected 2 (0x2), got 0 (0x0)\n",
        "FAILED case_1: Segmentation fault\n",
        "FAILED case_2: out of time",
        "\n1 passed, 3 failed\n",
    ] {
        assert!(said.contains(expected), "{said}");
    }
    let under_asan = project.make(&["check", "TESTS=case_3", "CFLAGS=-fsanitize=address"]);
    assert_eq!(under_asan, (true, "1 passed, 0 failed\n".to_owned()));
    assert!(project.make(&["check", "TESTS=case_9"]).1.contains("no test named case_9"));
}

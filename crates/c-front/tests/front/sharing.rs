//! What a proof must not take for granted: memory that others change, and symbols that the linker replaces.

use vouchsafe_ir::{Inst, Program};

use crate::{File, function};

/// The loads (`l`, or `v` if volatile), barriers (`|`) and unmodelled parts (`?`) of a function.
fn accesses(program: &Program, name: &str) -> String {
    let letter = |inst: &Inst| match inst {
        Inst::Load { is_volatile, .. } => Some(if *is_volatile { 'v' } else { 'l' }),
        Inst::Barrier => Some('|'),
        Inst::Unmodelled { .. } => Some('?'),
        _ => None,
    };
    program.functions[function(program, name)].body.as_ref().unwrap().insts.iter().filter_map(letter).collect()
}

#[test]
fn shared_memory_is_marked() {
    let program = File::new(
        r#"
        const volatile int port = 4;
        __attribute__((weak)) const int limit = 3;
        struct wide { long a, b, c; };
        int plain(int *p) { return *p; }
        int constant(void) { return port; }
        int weak(void) { return limit; }
        int local(void) { volatile int x = 1; return x; }
        int cast(void) { int x = 1; return *(volatile int *)&x + x; }
        int atomic(_Atomic int *p) { return *p; }
        void store(_Atomic int *p) { *p = 1; }
        int add(int *p) { return __sync_fetch_and_add(p, 1); }
        int swap(int *p) { return __sync_bool_compare_and_swap(p, 1, 2); }
        void fences(void) { __sync_synchronize(); __asm__ volatile("" ::: "memory"); __asm__("nop"); }
        void copy(struct wide *to, volatile struct wide *from) { *to = *from; }
        "#,
    )
    .program();
    let expected = "plain:l constant:v weak:l local:v cast:vl atomic:v| store:| add:v| swap:v| fences:||| copy:|";
    for (name, letters) in expected.split(' ').filter_map(|case| case.split_once(':')) {
        assert_eq!(accesses(&program, name), letters, "{name}");
    }
}

#[test]
fn what_cannot_be_lowered_leaves_a_trace() {
    let bodies = [
        r#"asm goto("" :::: out); return 0; out: return 1;"#,
        r#"asm("" : "+r"(x)); return x;"#,
        "switch ((__int128)x) { case 1: return 2; } return 0;",
        "return (x ? 1.0L : 2.0L) > x;",
        "void *place[5]; return __builtin_setjmp(place);",
        "__builtin_debugtrap(); return x;",
    ];
    for body in bodies {
        assert!(accesses(&File::new(format!("int f(int x) {{ {body} }}")).program(), "f").contains('?'), "{body}");
    }
}

#[test]
fn symbols_say_whether_the_linker_can_replace_them() {
    let file = File::new(
        r#"
        int setjmp(void *);
        extern int absent __attribute__((weak));
        int tentative, real = 1, labelled = 2, fallback = 3;
        extern int alias __attribute__((alias("real"))), label __asm__("labelled");
        extern int option __attribute__((weak, alias("fallback")));
        __attribute__((weak)) int hook(void) { return 0; }
        static int ignore(void) { return 0; }
        int handler(void) __attribute__((weak, alias("ignore")));
        int f(void) { return setjmp(0) + handler() + absent + alias + label + option; }
        "#,
    );
    let program = file.load_with(&["-fcommon", "-ffreestanding"]).unwrap().program;
    let mut globals: Vec<_> = program.globals.values().map(|it| (it.name.as_str(), it.is_weak)).collect();
    globals.sort_unstable();
    assert_eq!(
        globals,
        [("absent", true), ("fallback", true), ("labelled", false), ("real", false), ("tentative", true)]
    );
    let traits = ["hook", "ignore", "setjmp", "f"].map(|name| &program.functions[function(&program, name)]);
    assert_eq!(traits.map(|it| it.is_weak), [true, true, false, false]);
    assert_eq!(traits.map(|it| it.returns_twice), [false, false, true, false]);
}

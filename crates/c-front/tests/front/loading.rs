//! Flags, errors, and the twin.

use std::path::Path;

use vouchsafe_c_front::Error;
use vouchsafe_ir::Program;

use crate::{File, function, machine};

fn result(program: &Program, name: &str) -> u64 {
    machine::run(program, function(program, name), &[], |_, _| 0).result
}

#[test]
fn build_flags_change_only_what_the_source_means() {
    let file = File::new("int f(void) { int unused; return A + B; }\n#ifdef __OPTIMIZE__\n#error\n#endif")
        .with_header("b.h", "#define B 2");
    let directory = file.directory.path().display();
    let flags = format!(
        "-O2 -c -o {directory}/x.o -Wall -Werror -MD -MF {directory}/x.d -g3 -std=c99 -D A=1 -I{directory} -include b.h \
         -flto -fsanitize=address --coverage -Wno-only-gcc-knows subject.c"
    );
    let loaded = file.load_with(&flags.split(' ').collect::<Vec<_>>()).unwrap();
    assert_eq!(result(&loaded.program, "f"), 3);
    assert_eq!(file.directory.path().read_dir().unwrap().count(), 2);
}

#[test]
fn errors_say_what_is_wrong() {
    let message = |text: &[u8], flags: &[&str]| File::new(text).load_with(flags).unwrap_err().to_string();
    assert!(
        message(b"int f(void) { return x; }", &[]).contains("subject.c:1:22: error: use of undeclared identifier 'x'")
    );
    assert!(message(b"#include \"absent.h\"", &[]).contains("'absent.h' file not found"));
    assert!(message(b"\x7fELF\0\xff struct { enum ( typedef a b[", &[]).contains("does not compile"));
    assert!(message(b"int x;", &["--target=thumbv7em-none-eabi"]).contains("only x86-64"));
    assert!(message(b"int x;", &["-m32"]).contains("only x86-64"));
    assert!(message(b"int x;", &["-std=c1234"]).contains("c1234"));
    assert!(message(b"char huge[1L << 40];", &[]).contains("`huge`"));
    assert!(matches!(vouchsafe_c_front::load(Path::new("/absent/file.c"), &[]), Err(Error::Io { .. })));
}

#[test]
fn an_empty_file_is_an_empty_program() {
    assert!(File::new("").program().functions.is_empty());
}

#[test]
fn the_twin_differs_in_all_that_depends_on_place_and_time() {
    let text = "\u{feff}#include \"where.h\"
        int line(void) { return HERE; }
        int counter(void) { return __COUNTER__; }
        int length(void) { return sizeof __FILE__; }
        const char date[] = __DATE__, time[] = __TIME__;
        int steady(void) { switch (line()) { case 1: return 5; } return 7; }";
    let loaded = File::new(text).with_header("where.h", "#define HERE __LINE__").load_with(&[]).unwrap();
    let (program, twin) = (loaded.program, loaded.shifted.unwrap());
    assert_eq!(result(&program, "line"), 2);
    assert_eq!((result(&twin, "line") - 2) % 2, 1);
    for name in ["line", "counter", "length"] {
        assert_ne!(result(&program, name), result(&twin, name), "{name}");
    }
    assert!(program.globals.values().zip(twin.globals.values()).all(|(a, b)| a.name == b.name && a.bytes != b.bytes));
    let steady = function(&program, "steady");
    assert_eq!(program.display_function(steady).to_string(), twin.display_function(steady).to_string());
}

#[test]
fn there_is_no_twin_without_need_or_with_another_shape() {
    let twin = |text| File::new(text).load_with(&[]).unwrap().shifted;
    assert!(twin("#include <assert.h>\nvoid f(int a) { assert(a); }").is_none());
    assert!(twin("int f(int a) { if (__LINE__ > 5 && a) return 1; return 0; }").is_none());
}

#[test]
fn an_appendix_changes_nothing_about_the_source() {
    let file = File::new("#define TOP 9\nint f(int x) { return x > TOP ? __LINE__ : f(x + 1); } // \\");
    let appendix = "static _Bool extra(int y) { if (y == TOP) return f(y); return 0; }";
    let loaded = vouchsafe_c_front::load_with(&file.path, &[], appendix).unwrap();
    let (plain, program) = (file.program(), &loaded.program);
    assert_eq!(vouchsafe_ir::verify(program), Ok(()));
    let [f, extra] = ["f", "extra"].map(|name| crate::function(program, name));
    assert_eq!(program.display_function(f).to_string(), plain.display_function(f).to_string());
    assert_eq!((&program.reserved_names, &program.named_constants), (&plain.reserved_names, &plain.named_constants));
    assert_eq!(program.decisions.decisions.len(), 1);
    for function in [program, &loaded.shifted.unwrap()].map(|program| &program.functions[extra]) {
        assert_eq!((function.origin, function.body.as_ref().unwrap().counters), (vouchsafe_ir::Origin::Header, 0));
        assert!(function.ty.is_some() && function.statements.is_empty() && function.call_sites.is_empty());
    }
}

#[test]
fn a_member_of_a_union_is_checked_for_null_unless_it_is_accessed() {
    let program = File::new(
        "union u { int x; int all[2]; struct { int y; } inner; };
        int *address(void *p) { return &((union u *)p)->x; }
        int *nested(union u *p) { return &p->inner.y; }
        int read(union u *p, int i) { return p->x + p->all[i]; }
        long offset(void) { return (long)&((union u *)0)->x; }",
    )
    .program();
    let members = ["address", "nested", "read", "offset"].map(|name| {
        let insts = &program.functions[crate::function(&program, name)].body.as_ref().unwrap().insts;
        insts.iter().filter(|inst| matches!(inst, vouchsafe_ir::Inst::Member { .. })).count()
    });
    assert_eq!(members, [1, 1, 0, 0]);
}

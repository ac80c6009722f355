//! Types, names and constants.

use std::collections::BTreeSet;

use vouchsafe_ir::{GlobalKind, Origin, Partner, Program, Signature, TypeId, TypeKind};

use crate::{File, fixture, function};

fn types_program() -> Program {
    File::new(fixture("types.c")).load_with(&["-std=gnu11"]).unwrap().program
}

fn signature(program: &Program, ty: TypeId) -> &Signature {
    match &program.types[ty].kind {
        TypeKind::Function(signature) => signature,
        TypeKind::Pointer(function) => signature(program, *function),
        other => panic!("{other:?} is no function"),
    }
}

fn signature_of<'p>(program: &'p Program, name: &str) -> &'p Signature {
    signature(program, program.functions[function(program, name)].ty.unwrap())
}

fn declare(program: &Program, ty: TypeId, name: &str) -> String {
    program.types[ty].spelling.as_ref().unwrap().declare(name)
}

fn params(program: &Program, signature: &Signature) -> Vec<String> {
    signature.params.iter().map(|param| declare(program, param.ty, &param.name)).collect()
}

#[test]
fn spellings_mean_the_same_after_the_last_line() {
    let program = types_program();
    let mut text = fixture("types.c");
    for (id, ty) in program.types.table.iter() {
        let Some(spelling) = &ty.spelling else { continue };
        text += &format!("typedef {};\n", spelling.declare(&id.to_string()));
        if let Some(canonical) = program.types[ty.canonical].spelling.as_ref().filter(|_| ty.unqualified == id) {
            text += &format!("_Static_assert(__builtin_types_compatible_p({id}, {}), \"\");\n", canonical.declare(""));
        }
        if ty.size > 0 {
            text += &format!("_Static_assert(sizeof({id}) == {} && _Alignof({id}) == {}, \"\");\n", ty.size, ty.align);
            text += &format!(
                "_Static_assert(_Generic(({id} *)0, const {id} *: 1, default: 0) == {}, \"\");\n",
                u8::from(ty.is_const)
            );
        }
        let TypeKind::Record { fields, .. } = &ty.kind else { continue };
        for field in fields.iter().filter(|field| !field.name.is_empty() && field.bit_width.is_none()) {
            let (name, offset, written) = (&field.name, field.bit_offset / 8, declare(&program, field.ty, ""));
            text += &format!("_Static_assert(__builtin_offsetof({id}, {name}) == {offset}, \"\");\n");
            text += &format!(
                "_Static_assert(__builtin_types_compatible_p(__typeof__((({id} *)0)->{name}), {written}), \"\");\n"
            );
        }
    }
    // A second declaration of another type would not compile.
    for function in program.functions.values().filter(|function| function.origin == Origin::File) {
        text += &format!("{};\n", declare(&program, function.ty.unwrap(), &function.name));
    }
    for global in program.globals.values().filter(|it| matches!(it.kind, GlobalKind::Defined | GlobalKind::Extern)) {
        text += &format!("extern {};\n", declare(&program, global.ty.unwrap(), &global.name));
    }
    File::new(text).build(&["-c", "-std=gnu11"]);
}

#[test]
fn parameters_have_their_names_and_decayed_types() {
    let program = types_program();
    let takes = signature_of(&program, "takes");
    let expected = [
        "const unsigned char *id",
        "int n",
        "int (*matrix)[]",
        "int *frame",
        "__typeof__(**(__builtin_va_list *)0) *list",
        "handle h",
        "frozen f",
        "device *d",
        "handler *callback",
        "void (*(*factory)(int))(char)",
    ];
    assert_eq!(params(&program, takes), expected);
    assert_eq!([0, 2, 3].map(|index| takes.params[index].declared_length), [Some(16), None, Some(8)]);
    assert_eq!(params(&program, signature(&program, takes.params[8].ty)), ["int signal"]);
    assert_eq!(params(&program, signature(&program, takes.params[9].ty)), ["int size"]);
    assert_eq!(params(&program, signature_of(&program, "on_signal")), ["int signal"]);
    assert_eq!(params(&program, signature_of(&program, "named")), ["int first", "int second"]);
    assert_eq!(params(&program, signature_of(&program, "old_style")), ["char c", "float f"]);
    assert!(!signature_of(&program, "old_style").has_prototype && signature_of(&program, "uses").has_prototype);
    assert!(signature_of(&program, "sscanf").is_variadic);
}

#[test]
fn fields_keep_their_layout_and_their_callbacks_names() {
    let program = types_program();
    let TypeKind::Pointer(device) = program.types[signature_of(&program, "takes").params[7].ty].kind else { panic!() };
    let TypeKind::Record { fields, .. } = &program.types[device].kind else { panic!() };
    let names: Vec<_> = fields.iter().map(|field| field.name.as_str()).collect();
    assert_eq!(names, ["", "items", "state", "read", "order", "inner", "flag", "shared", "wide", "tail"]);
    assert_eq!((fields[6].bit_offset, fields[6].bit_width), (40 * 8 + 3, Some(2)));
    let read = signature(&program, fields[3].ty);
    assert_eq!(params(&program, read), ["int fd", "void (*done)(int)"]);
    assert_eq!(params(&program, signature(&program, read.params[1].ty)), ["int status"]);
    assert_eq!(params(&program, signature(&program, fields[4].ty)), ["const void *left", "const void *right"]);
    let TypeKind::Enum { enumerators, .. } = &program.types[fields[2].ty].kind else { panic!() };
    assert_eq!(*enumerators, [("IDLE".to_owned(), 0), ("BUSY".to_owned(), 4)]);
    assert_eq!(program.types[fields[7].ty].unqualified, program.types.basic.int);
    let kept = program.globals.values().find(|global| global.name == "kept").unwrap();
    assert_eq!((kept.kind, &program.types[kept.ty.unwrap()].spelling), (GlobalKind::Local, &None));
}

#[test]
fn headers_contribute_only_what_a_native_build_would_link() {
    let header = "
        int wanted(void), unwanted(void);
        static inline int used(int a) { return a ? wanted() : 0; }
        static inline int unused(void) { return unwanted(); }
        inline int external(void) { return 1; }
        extern int counter;";
    let file = File::new("#include \"a.h\"\nint counter;\nint f(int a) { return used(a) + external(); }");
    let program = file.with_header("a.h", header).program();
    let found: BTreeSet<_> =
        program.functions.values().map(|it| format!("{} {:?} {}", it.name, it.origin, it.body.is_some())).collect();
    assert_eq!(
        Vec::from_iter(found),
        ["external Header true", "f File true", "used Header true", "wanted Header false"]
    );
    assert!(program.decisions.decisions.is_empty());
    assert_eq!(program.globals.values().map(|global| global.origin).collect::<Vec<_>>(), [Origin::File]);
}

#[test]
fn named_constants_are_whole_and_still_in_scope() {
    let program = File::new(
        "#include <errno.h>
         #include <stddef.h>
         #define MODE 3
         #define FLAG (1 << 2)
         #define SPLIT 1 | 2
         #define GONE 9
         #define CHANGED 1
         #define PARTLY (s->mode & 8)
         #define LOCAL sizeof(c)
         #define SAME(x) (x)
         enum { IDLE, BUSY };
         struct state { int mode, flags[2]; void *p; };
         int get(int, int);
         int f(struct state *s, int c) {
             if (s->mode == SAME(MODE) || (s->flags[c] & FLAG) || errno != EINTR) return -EINVAL;
             if (c & SPLIT || c == GONE || c == CHANGED || PARTLY || c < LOCAL || s->p == NULL) return BUSY;
             switch (get(0, FLAG | MODE)) { case IDLE: break; }
             return 0;
         }
         #undef GONE
         #undef CHANGED
         #define CHANGED 2",
    )
    .program();
    let found = program.named_constants.iter().map(|it| (it.name.as_str(), it.value, it.partner.clone()));
    let expected = [
        ("MODE", 3, Partner::Name("mode".into())),
        ("FLAG", 4, Partner::Name("flags".into())),
        ("EINTR", 4, Partner::Name("errno".into())),
        ("-EINVAL", -22, Partner::Result("f".into())),
        ("BUSY", 1, Partner::Result("f".into())),
        ("FLAG", 4, Partner::Argument("get".into(), 1)),
        ("MODE", 3, Partner::Argument("get".into(), 1)),
        ("IDLE", 0, Partner::Result("get".into())),
    ];
    assert_eq!(found.collect::<Vec<_>>(), expected);
    assert!(program.macro_names.contains("CHANGED") && !program.reserved_names.contains("GONE"));
    assert!(["IDLE", "get", "size_t", "MODE"].iter().all(|&name| program.reserved_names.contains(name)));
}

#[test]
fn only_lines_that_do_nothing_but_call_can_be_routed() {
    let file = File::new(
        "#define TWICE(x) ((x) + (x))
         struct ops { int (*get)(void); };
         int get(void) { return 1; } int same_line(void) { return get(); }
         int f(struct ops *ops) {
             int sum = get() + (get)();
             sum += TWICE(
                 get()
             );
             sum += get() + ops->get();
             ops->get = get;
             return sum;
         }",
    );
    let lines = vouchsafe_c_front::call_lines(&file.path, &[], &["get".into(), "f".into()]).unwrap();
    assert_eq!((&lines["get"], &lines["f"]), (&BTreeSet::from([5, 6, 7, 8]), &BTreeSet::new()));
    let program = file.program();
    let routable = |name| {
        program.functions[function(&program, name)].body.iter().flat_map(|it| &it.calls).map(|it| it.is_routable)
    };
    assert_eq!(routable("same_line").collect::<Vec<_>>(), [false]);
    assert_eq!(routable("f").collect::<Vec<_>>(), [true, true, true, true, false, false]);
}

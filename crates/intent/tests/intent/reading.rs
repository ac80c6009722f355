//! Where entries are found, and what is said of malformed ones.

use crate::{assert_problems, load};

const SIGNED: &str = "author = 'A', reviewer = 'B'";

#[test]
fn comments_belong_to_the_function_that_they_are_in_or_before() {
    let source = r#"#define API
/** Prose first.
 * vouchsafe: assume name = "before",
 *     holds = "a > 0 &&
 *              a < 9"
 * vouchsafe: assume name = "second", holds = "a != 4"
 **/
API int f(int a) {
    /// vouchsafe: assume name = "inside", holds = "a != 5",
    return a + '"' + *"/* vouchsafe: assume in a literal */";
}
#if 0
// vouchsafe: assume name = "unused", holds = "gone"
#endif
// vouchsafe: assume name = "next", holds = "b"
int g(int b) { return b; }"#;
    let (loaded, intent) = load(source, "").unwrap();
    let found = intent
        .assumptions
        .iter()
        .map(|it| format!("{} {} {}", it.stated_at, loaded.program.functions[it.function].name, it.text));
    assert_eq!(
        Vec::from_iter(found),
        ["unit.c:3 f a > 0 && a < 9", "unit.c:6 f a != 4", "unit.c:9 f a != 5", "unit.c:15 g b"]
    );
}

#[test]
fn encodings_and_line_ends_do_not_matter() {
    let source = "int f(int a) {\n/* vouchsafe: justify reason = 'größer\n * als', author = 'A', reviewer = 'B' */\nreturn a ? a : 1; }\n";
    let config = "format = 1\n\n[[justify]]\nfile = 'src/unit.c'\ngoal = 'x'\nreason = '''a\nb'''\nauthor = 'Jürgen'\nreviewer = 'B'\n";
    let forms: [fn(&str) -> Vec<u8>; 4] = [
        |text| text.into(),
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n")).into(),
        |text| text.replace('\n', "\r").into(),
        |text| text.chars().map(|c| c as u8).collect(),
    ];
    for form in forms {
        let (_, intent) = load(form(source), form(config)).unwrap();
        let found = intent.justifications.iter().map(|it| format!("{} {} {}", it.stated_at, it.reason, it.author));
        assert_eq!(Vec::from_iter(found), ["vouchsafe.toml:3 a\nb Jürgen", "unit.c:2 größer als A"]);
    }
}

#[test]
fn malformed_comments_are_reported_on_their_lines() {
    let source = format!(
        "// vouchsafe: asume name = 'a'
        /* vouchsafe: assume name = 'b',
         * hold = 'x' */
        // vouchsafe: assume name = 'c', holds = 'x', non_null = 'p'
        // vouchsafe: assume name = 'd', holds = 'x', file = 'unit.c'
        // vouchsafe: assume name = 'e', holds = 'x'
        int f(int x);
        int f(int x) {{
            // vouchsafe: justify reason = ' ', {SIGNED}
            // vouchsafe: justify reason = 'r', author = 'A'
            // vouchsafe: justify reason = 'r', {SIGNED}, outcome = 'yes'
            // vouchsafe: justify reason = 'r', {SIGNED}, occurrence = 0
            // vouchsafe: assume name = 'f', holds = 'x'
            // vouchsafe: assume name = 'f', holds = 'x'
            return x;
        }}
        // vouchsafe: justify reason = 'r', {SIGNED}"
    );
    let expected = [
        ("unit.c:1", "`asume`"),
        ("unit.c:3", "unknown field `hold`"),
        ("unit.c:4", "exactly one"),
        ("unit.c:5", "`file`"),
        ("unit.c:6", "directly before"),
        ("unit.c:9", "`reason` is empty"),
        ("unit.c:10", "missing field `reviewer`"),
        ("unit.c:11", "true, false or"),
        ("unit.c:12", "from 1"),
        ("unit.c:14", "at unit.c:13 already"),
        ("unit.c:17", "needs `goal`"),
    ];
    assert_problems(load(source, ""), &expected);
}

#[test]
fn a_malformed_config_is_reported_on_its_line() {
    let entry = "[[assume]]\nname = 'a'\nfunction = 'f'\nholds = 'x'\n";
    let cases = [
        ("\nformat = 2\n[[later]]".to_owned(), 2, "not 2"),
        ("\n[[assumes]]".to_owned(), 2, "unknown field `assumes`"),
        (format!("{entry}file = 3"), 5, "expected a string"),
        (format!("{entry}length = -1"), 5, "not negative"),
        (format!("{entry}file = 'src/unit.c"), 5, "string"),
        (format!("\n{entry}"), 2, "`file`"),
        (format!("{entry}file = 'unit.c'"), 1, "no file \"unit.c\""),
    ];
    for (config, line, cause) in cases {
        assert_problems(load("void f(int x) {}", config), &[(&format!("vouchsafe.toml:{line}"), cause)]);
    }
    assert!(load("", format!("{entry}file = 'src/other.c'")).unwrap().1.assumptions.is_empty());
}

#[test]
fn a_given_config_must_exist_and_replaces_the_nearest() {
    let root = tempfile::tempdir().unwrap();
    let [source, nearest, given] = ["unit.c", "vouchsafe.toml", "given.toml"].map(|name| root.path().join(name));
    std::fs::write(&source, "void f(int x) {}").unwrap();
    std::fs::write(nearest, "broken").unwrap();
    let load = || vouchsafe_intent::load(&source, &[], Some(&given));
    assert!(load().unwrap_err().to_string().starts_with("cannot read"));
    std::fs::write(&given, "assume = [{ file = 'unit.c', name = 'a', function = 'f', holds = 'x' }]").unwrap();
    assert_eq!(load().unwrap().1.assumptions[0].stated_at, "given.toml:1");
}

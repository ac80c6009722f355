//! What predicates compute, and which assumptions are refused.

use vouchsafe_exec::{Image, Machine};
use vouchsafe_intent::{BufferLength, Length};
use vouchsafe_ir::Class;
use vouchsafe_search::Input;

use crate::{assert_problems, load};

const DECLARATIONS: &str = "#include <stdlib.h>
#include <string.h>
#include <ctype.h>
struct ring { int head, size; };
typedef struct ring ring_t;
typedef int number;
int limit = 8, external(void);
#define RESET(x) (x = 0)
";

/// For each list of arguments, `T` or `F` as the assumption holds of `f(params)`.
fn truths(params: &str, assumption: &str, calls: &[&str]) -> String {
    let callers = calls
        .iter()
        .enumerate()
        .map(|(index, args)| format!("int call{index}(void) {{ return vs_assumption_0({args}); }}\n"));
    let source = format!(
        "{DECLARATIONS}// vouchsafe: assume name = 'a', {assumption}\nvoid f({params}) {{}}\nstatic _Bool vs_assumption_0({params});\n{}",
        String::from_iter(callers)
    );
    let (loaded, _) = load(source, "").unwrap_or_else(|error| panic!("{error}"));
    let image = Image::new(&loaded.program);
    let truth = |(id, _)| {
        let mut machine = Machine::new(&image, id);
        machine.run_recorded(&Input::default());
        let result = machine.record.as_ref().unwrap().result.unwrap();
        if machine.peek_known(result, 4, Class::Int).unwrap() == 1 { 'T' } else { 'F' }
    };
    loaded.program.functions.iter().filter(|(_, it)| it.name.starts_with("call")).map(truth).collect()
}

#[test]
fn predicates_say_what_was_stated() {
    assert_eq!(truths("int a, double b", "holds = 'a <= limit && b > a'", &["8, 8.5", "9, 9.5", "1, 1"]), "TFF");
    assert_eq!(
        truths("char *s", r#"holds = "isdigit(*s) && strlen(s) == 2 && s[1] != ';'""#, &[r#""1a""#, r#""1;""#]),
        "TF"
    );
    assert_eq!(
        truths("int *p, void (*q)(void)", "non_null = ['p', 'q']", &["&limit, abort", "0, abort", "&limit, 0"]),
        "TFF"
    );
    assert_eq!(truths("int p[], long n", "buffer = 'p', length = 'n'", &["&limit, 1", "0, 0", "0, 1"]), "TTF");
    assert_eq!(truths("int *p", "buffer = 'p', length = 1", &["&limit", "0"]), "TF");
}

#[test]
fn an_invariant_holds_of_every_parameter_of_its_type() {
    let calls = [
        "&(ring_t){1, 2}, (ring_t){0, 8}, 0",
        "0, (ring_t){0, 1}, 0",
        "&(ring_t){2, 2}, (ring_t){0, 1}, 0",
        "0, (ring_t){0, 9}, 99",
    ];
    let assumption = "struct = 'ring_t', holds = 'it->head < it->size && it->size <= limit'";
    assert_eq!(truths("const struct ring *a, struct ring it, int limit", assumption, &calls), "TTFF");
}

#[test]
fn a_format_matches_as_a_whole() {
    let matches = |format: &str, texts: &[&str]| {
        let calls: Vec<_> = texts.iter().map(|text| format!("\"{text}\"")).chain(["0".to_owned()]).collect();
        truths(
            "const char *s",
            &format!("string = 's', format = '{format}'"),
            &Vec::from_iter(calls.iter().map(String::as_str)),
        )
    };
    assert_eq!(matches(r"\d{1,3}(\.\d+)?", &["7", "123.45", "", "1234", "1.", "x1", "1\\n"]), "TTFFFFFF");
    assert_eq!(matches("a|ab|", &["a", "ab", "", "abb", "b"]), "TTTFFF");
    assert_eq!(matches("(?i)^get [^ ]*?$", &["GeT \\xff/", "get ", "get  "]), "TTFF");
}

#[test]
fn an_assumption_applies_to_each_function_with_its_slots() {
    let source = "struct wide { long a[4]; };
        struct wide make(struct wide from, char *data, int n, ...) { return from; }
        int old(n, scale, data) char n; float scale; char *data; { return n; }
        int none(void) { return 0; }
        #define data 5";
    let config =
        "[[assume]]\nfile = 'src/unit.c'\nname = 'sized'\nfunction = ['make', 'old']\nbuffer = 'data'\nlength = 'n'\n
        [[assume]]\nfile = 'src/unit.c'\nname = 'whole'\nstruct = 'struct  wide'\nholds = 'it->a[0]'";
    let (loaded, intent) = load(source, config).unwrap();
    let name = |id| loaded.program.functions[id].name.as_str();
    let found: Vec<_> = intent
        .assumptions
        .iter()
        .map(|it| (name(it.function), it.stated_at.as_str(), it.text.as_str(), it.length))
        .collect();
    let length = |buffer, count| Some(BufferLength { buffer, length: Length::Param(count) });
    let expected = [
        ("make", "vouchsafe.toml:1", "data has n elements", length(1, 2)),
        ("old", "vouchsafe.toml:1", "data has n elements", length(2, 0)),
        ("make", "vouchsafe.toml:8", "it->a[0], for each struct wide *it", None),
    ];
    assert_eq!(found, expected);
}

/// Each is reported, at its own line, by one run.
fn assert_refused(cases: &[(&str, &str)]) {
    let comment = |(index, (assumption, _)): (usize, &(&str, &str))| {
        format!("// vouchsafe: assume name = 'a{index}', {assumption}\n")
    };
    let comments: String = cases.iter().enumerate().map(comment).collect();
    let source = format!(
        "{comments}void f(int n, char *s, int *p) {{}}\n{DECLARATIONS}void g(struct ring *r) {{}}\nstruct idle {{ int x; }};"
    );
    let sorted = load(source, "").map_err(|message| {
        let mut lines: Vec<_> = message.lines().collect();
        lines.sort_by_key(|line| line.split(':').nth(1).and_then(|number| number.parse::<u32>().ok()));
        lines.join("\n")
    });
    let places: Vec<_> = (1..=cases.len()).map(|line| format!("unit.c:{line}")).collect();
    assert_problems(sorted, &Vec::from_iter(places.iter().map(String::as_str).zip(cases.iter().map(|case| case.1))));
}

#[test]
fn text_cannot_leave_its_expression() {
    assert_refused(&[
        ("holds = 'n) || (1'", "brackets"),
        ("holds = '(s[n)]'", "brackets"),
        ("holds = '(n'", "brackets"),
        ("holds = 'n; 1'", "`;`"),
        ("holds = 'n /* 1'", "comment"),
        ("holds = 'n // 1'", "comment"),
        (r#"holds = "n\n#if 0""#, "`#`"),
        ("holds = 'n %> 1'", "`%>`"),
        ("holds = '\"n'", "quote"),
        (r#"holds = '_Pragma("once") n'"#, "_Pragma"),
        ("holds = ' '", "empty"),
    ]);
}

#[test]
fn an_expression_may_only_look() {
    assert_refused(&[
        ("holds = 'n = 1'", "assign"),
        ("holds = 'limit >>= 1'", "assign"),
        ("holds = '(*p)++'", "increment"),
        ("holds = 'RESET(n)'", "const"),
        ("holds = 'RESET(*p)'", "writes memory"),
        (r#"holds = 'strcpy(s, "")'"#, "`strcpy`, which writes"),
        ("holds = 'memset(p, 0, 4)'", "`memset`, which writes"),
        ("holds = 'external()'", "calls `external`"),
        ("holds = 'malloc(1)'", "calls `malloc`"),
        ("holds = '(g(0), 1)'", "calls `g`"),
        ("holds = 'n < 1.0L'", "long double"),
    ]);
}

#[test]
fn stale_assumptions_are_all_reported() {
    assert_refused(&[
        ("function = 'gone', holds = '1'", "no function `gone`"),
        ("holds = 'count > 0'", "undeclared identifier 'count'"),
        ("holds = 'n >'", "expected expression"),
        ("non_null = ['s', 'q']", "no parameter `q`"),
        ("non_null = 'n'", "not a pointer"),
        ("buffer = 's', length = 'p'", "not an integer"),
        ("string = 'p', format = 'a'", "bytes"),
        ("string = 's', format = '[ab]*a[ab]{12}'", "too large"),
        (r"string = 's', format = 'a\x00'", "no C string"),
        ("struct = 'struct gone', holds = '1'", "incomplete type"),
        ("struct = 'gone_t', holds = '1'", "unknown type name"),
        ("struct = 'number', holds = '1'", "not a struct"),
        ("struct = 'struct idle', holds = '1'", "no function"),
        ("struct = 'ring_t', holds = 'it->tail'", "no member named 'tail'"),
    ]);
}

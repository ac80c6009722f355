//! The models of the C library against glibc, on arguments for which C defines the result.

use fastrand::Rng;
use vouchsafe_exec::{Fault, Image, Machine, Stop};
use vouchsafe_ir::{Function, Treatment};
use vouchsafe_search::Input;

use crate::harness::{Arguments, Build, Case, Tally, load};
use crate::samples::{arguments, integer, letters, numeral, real};
use crate::{pick, seeds};

/// A case whose statements have the numbers `a` and `b` and the strings `s` and `t`, and fill `out`.
pub fn case(helpers: &str, statements: &str, calls: Vec<Arguments>) -> Case {
    let body = format!("TEXTS; struct outcome out = {{0}}; char *o = out.text; {statements}; return out;");
    Case { source: format!("{helpers}CASE(@run) {{ {body} }}"), calls }
}

/// Compares each of `statements`, both as clang lowers it and as a plain call.
fn compare(helpers: &str, statements: &[String], least_clean: usize, sample: impl Fn(&mut Rng) -> Arguments) {
    let calls = Vec::from_iter(seeds(400).map(|seed| sample(&mut Rng::with_seed(seed))));
    let cases = Vec::from_iter(statements.iter().map(|statements| case(helpers, statements, calls.clone())));
    let mut tally = Tally::default();
    tally.compare(&cases, Build::Plain, &[]);
    tally.compare(&cases, Build::Plain, &["-fno-builtin", "-D__NO_CTYPE"]);
    tally.require_agreement(least_clean);
}

/// Each row's statements, once for each of its names in place of `$`.
fn expand(rows: &[(&str, &str)]) -> Vec<String> {
    rows.iter().flat_map(|(names, text)| names.split_whitespace().map(|name| text.replace('$', name))).collect()
}

#[test]
fn strings_match_glibc() {
    let rows = [
        ("strlen", "out.result = $(s)"),
        ("strnlen", "out.result = $(s, a)"),
        ("strcmp strcasecmp", "out.result = sign($(s, t))"),
        ("strncmp strncasecmp memcmp", "out.result = sign($(s, t, a))"),
        ("bcmp", "out.result = $(s, t, a) ? 1 : 0"),
        ("strspn strcspn", "out.result = $(s, t)"),
        ("strstr strpbrk", "out.result = place($(s, t), s)"),
        ("strchr strrchr", "out.result = place($(s, b), s)"),
        ("memchr memrchr", "out.result = place($(s, b, a), s)"),
        ("strcpy stpcpy strcat", "memset(o, '#', 40); strcpy(o, t); out.result = place($(o, s), o)"),
        ("strncpy strncat memcpy mempcpy", "memset(o, '#', 40); strcpy(o, t); out.result = place($(o, s, a), o)"),
        ("memmove", "strcpy(o, s); out.result = place($(o + (b & 3), o + 2, a), o)"),
        ("bcopy", "strcpy(o, s); $(o + (b & 3), o + 2, a)"),
        ("memset", "out.result = place($(o + 1, b, a), o)"),
        ("bzero explicit_bzero", "strcpy(o, s); $(o + 1, a)"),
        ("strdup(s) strndup(s,a)", "char *copy = $; strcpy(o, copy); free(copy)"),
        ("calloc(a+1,1) memset(malloc(a+1),0,a+1)", "char *p = realloc($, 40); memcpy(o, p, a + 1); free(p)"),
        ("alloca", "strcpy(o, strcpy($(strlen(s) + 1), s))"),
        (
            "strtok(n?0:o,t) strtok_r(n?0:o,t,&rest) strsep(&rest,t)",
            "char *rest = strcpy(o, s); for (int n = 0; n < 5; n++) out.result = out.result << 8 ^ place($, o)",
        ),
    ];
    compare("", &expand(&rows), 100, |rng| {
        let (s, other) = (letters(rng), letters(rng));
        let t = pick(rng, &[&s[..], &s.to_ascii_uppercase(), &s[s.len() / 2..], &other, &other, &other]).to_vec();
        arguments(rng.u64(..16), pick(rng, &[0, 97, 98, 44, 0xe9, -23i64 as u64, 256 + 97]), &s, &t)
    });
}

#[test]
fn character_classes_match_glibc() {
    let classes = "isalnum isalpha isascii isblank iscntrl isdigit isgraph islower isprint ispunct isspace isupper
        isxdigit";
    let rows = [(classes, "out.result = $((int)a) ? 1 : 0"), ("tolower toupper", "out.result = $((int)a)")];
    let tables = [("__ctype_b_loc __ctype_tolower_loc __ctype_toupper_loc", "out.result = (*$())[(int)a]")];
    let every_character = Vec::from_iter((-128i64..256).map(|char| arguments(char as u64, 0, b"", b"")));
    let statements = [expand(&rows), expand(&tables)].concat();
    let cases = Vec::from_iter(statements.iter().map(|statements| case("", statements, every_character.clone())));
    let mut tally = Tally::default();
    tally.compare(&cases, Build::Plain, &[]);
    tally.compare(&cases[..cases.len() - 3], Build::Plain, &["-fno-builtin", "-D__NO_CTYPE"]);
    tally.require_agreement(100);
}

#[test]
fn numbers_are_read_as_glibc_reads_them() {
    let rows = [
        (
            "strtol strtoll strtoul strtoull strtoimax strtoumax",
            "char *end; out.result = $(s, &end, a); out.state = errno; o[0] = end - s",
        ),
        ("strtod strtof", "char *end; out.result = bits($(s, &end)); out.state = errno; o[0] = end - s"),
        ("atoi atol atoll", "out.result = $(s)"),
        ("atof", "out.result = bits($(s))"),
        ("abs labs llabs", "out.result = $(b | 1)"),
        ("htons htonl ntohs ntohl", "out.result = $(b)"),
    ];
    compare("", &expand(&rows), 95, |rng| {
        arguments(pick(rng, &[0, 0, 10, 10, 16, 16, 2, 8, 36]), integer(rng), &numeral(rng), b"")
    });
}

#[test]
fn sorting_compares_in_the_order_of_glibc() {
    // Looking at two bits only makes many elements equal, which shows whether their order is kept.
    let order = "static u64 @seen; static int @order(const void *x, const void *y) {
        @seen = mix(mix(@seen, *(char *)x), *(char *)y); return (*(char *)x & 3) - (*(char *)y & 3); }\n";
    let sort = "memcpy(o, s, 32); qsort(o, a / $, $, @order)";
    let search = "qsort(s, a / $, $, @order); out.result = place(bsearch(t, s, a / $, $, @order), s)";
    let statements = expand(&[("1 2 4", sort), ("1 3", search)]);
    let statements = Vec::from_iter(statements.iter().map(|it| format!("@seen = 0; {it}; out.state = @seen")));
    compare(order, &statements, 100, |rng| {
        let bytes = Vec::from_iter((0..31).map(|_| rng.u8(..)));
        arguments(rng.u64(..32), 0, &bytes, &[rng.u8(..)])
    });
}

#[test]
fn mathematics_matches_glibc() {
    let unary = "acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp2 expm1 fabs floor log log10 log1p
        log2 logb nearbyint rint round sin sinh sqrt tan tanh tgamma trunc";
    let rows = [
        (unary, "bits($~(x))"),
        ("atan2 copysign fdim fmax fmin fmod hypot nextafter pow remainder", "bits($~(x, y))"),
        ("fma", "bits($~(x, y, x))"),
        ("ldexp scalbn", "bits($~(x, (short)c))"),
        ("llrint llround lrint lround ilogb", "$~(x)"),
        ("frexp", "bits($~(x, (int *)o))"),
        ("modf", "bits($~(x, &y)); *(u64 *)o = bits(y)"),
    ];
    let statements = [("double", ""), ("float", "f")].map(|(ty, suffix)| {
        let whole = |call| format!("{ty} x = as_double(a), y = as_double(b); out.result = {call}; out.state = errno");
        Vec::from_iter(expand(&rows).iter().map(|call| whole(call.replace('~', suffix))))
    });
    compare("", &statements.concat(), 99, |rng| {
        arguments(real(rng).to_bits(), real(rng).to_bits(), &integer(rng).to_le_bytes(), b"")
    });
}

#[test]
fn an_uninitialised_argument_makes_the_result_unknown() {
    for call in ["fma(u, 1, 1)", "fma(1, u, 1)", "fma(1, 1, u)", "fmax(1, u)"] {
        let program =
            load(&format!("#include <math.h>\nint f(void) {{ double u; if ({call}) return 1; return 0; }}"), &[]);
        let image = Image::new(&program);
        let mut machine = Machine::new(&image, program.functions.iter().find(|(_, it)| it.name == "f").unwrap().0);
        machine.run_recorded(&Input::default());
        assert_eq!(machine.stop, Some(Fault::Uninitialised.into()), "{call}");
    }
}

#[test]
fn every_function_that_runs_for_real_has_a_model() {
    let names = Vec::from_iter(Function::real_names());
    let call = |name| format!("long {name}(); void call_{name}(void) {{ {name}(0L, 0L, 0L, 0L, 0L); }}\n");
    let program = load(&String::from_iter(names.iter().map(call)), &["-fno-builtin", "-std=gnu17"]);
    let image = Image::new(&program);
    let named = |name: &str| program.functions.iter().find(|(_, function)| function.name == name).unwrap();
    assert!(names.len() > 150);
    for name in &names {
        assert!(matches!(named(name).1.treatment(), Treatment::Library | Treatment::Allocator), "{name}");
        let mut machine = Machine::new(&image, named(&format!("call_{name}")).0);
        machine.run_recorded(&Input::default());
        assert!(!matches!(machine.stop, Some(Stop::Unmodelled(_))), "{name}: {:?}", machine.stop);
    }
}

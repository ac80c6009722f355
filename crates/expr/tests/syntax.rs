//! Expressions against their fully bracketed forms, and errors against their places.

use vouchsafe_expr::{Expr, Kind, Parser};

fn bracketed(text: &str, expr: &Expr) -> String {
    let parts = Vec::from_iter(expr.children().into_iter().map(|it| bracketed(text, it)));
    match &expr.kind {
        Kind::Binary(op, ..) => format!("({} {} {})", parts[0], op.sign(), parts[1]),
        Kind::Unary(op, _) => format!("({}{})", op.sign(), parts[0]),
        Kind::Choose(..) => format!("({} ? {} : {})", parts[0], parts[1], parts[2]),
        Kind::Is(_, class) => format!("({} is {})", parts[0], class.text),
        Kind::Integer(number) => number.to_string(),
        _ => expr.span.of(text).to_owned(),
    }
}

fn read(text: &str) -> String {
    Parser::new(text)
        .and_then(Parser::whole)
        .map_or_else(|problem| problem.shown("f", text), |expr| bracketed(text, &expr))
}

#[test]
fn operators_bind_as_in_c() {
    for (text, tree) in [
        ("a || b && c == d + e * -f", "(a || (b && (c == (d + (e * (-f))))))"),
        ("a - b - c << 1 < d", "((((a - b) - c) << 1) < d)"),
        ("a is D ? f(x in y: z) : b ?? c", "((a is D) ? f(x in y: z) : (b ?? c))"),
        ("!a.b[1..] && x in s // note", "((!a.b[1..]) && (x in s))"),
        ("0x10 + 010 + 0b11 + 1_000 + '\\n'", "((((16 + 8) + 3) + 1000) + 10)"),
    ] {
        assert_eq!(read(text), tree);
    }
}

#[test]
fn errors_point_at_their_place() {
    assert_eq!(read("1 +\n\t(é"), "f:2:3: this character has no meaning here\n     (é\n      ^");
    assert!(read("f(a b)").starts_with("f:1:5: expected `,` or `)`, not `b`"));
    assert!(read("\"open").starts_with("f:1:1: this quotation is never closed"));
    for deep in ["(".repeat(100_000), "a+".repeat(100_000), "-".repeat(100_000), "a".to_owned() + &".b".repeat(100_000)]
    {
        assert!(read(&deep).contains("more than 100 deep"));
    }
}

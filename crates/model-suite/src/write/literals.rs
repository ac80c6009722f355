//! Values as C.

use vouchsafe_model::{RAMP_PERIOD, Type, Value};

/// A shorter run reads better as part of a literal.
const SHORTEST_RUN: usize = 4;

pub fn string(bytes: &[u8]) -> String {
    let escaped = bytes.iter().map(|&byte| match byte {
        // A question mark might start a trigraph.
        b'"' | b'\\' | b'?' => format!("\\{}", byte as char),
        b' '..=b'~' => (byte as char).to_string(),
        _ => format!("\\{byte:03o}"),
    });
    format!("\"{}\"", escaped.collect::<String>())
}

fn bytes(mut rest: &[u8]) -> String {
    let (mut pieces, mut odd, length) = (Vec::new(), Vec::new(), rest.len());
    let flush = |odd: &mut Vec<u8>| (!odd.is_empty()).then(|| format!("LITERAL({})", string(&std::mem::take(odd))));
    while let Some(&first) = rest.first() {
        let ramp = rest
            .iter()
            .zip(usize::from(first)..)
            .take_while(|(byte, count)| usize::from(**byte) == count % RAMP_PERIOD)
            .count();
        let fill = rest.iter().take_while(|&&byte| byte == first).count();
        let run = ramp.max(fill);
        if run < SHORTEST_RUN.min(length) {
            odd.push(first);
            rest = &rest[1..];
        } else {
            pieces.extend(
                flush(&mut odd)
                    .into_iter()
                    .chain([format!("{}({first}, {run})", if ramp > fill { "RAMP" } else { "FILL" })]),
            );
            rest = &rest[run..];
        }
    }
    pieces.extend(flush(&mut odd));
    format!("BYTES({})", if pieces.is_empty() { "LITERAL(\"\")".to_owned() } else { pieces.join(", ") })
}

pub fn literal(value: &Value, ty: &Type) -> String {
    match value {
        Value::Bytes(all) if *ty == Type::Text => string(all),
        Value::Bytes(all) => bytes(all),
        Value::Bool(truth) => u8::from(*truth).to_string(),
        &Value::Int(number) if number > i64::MAX.into() => format!("{}ULL", number as u64),
        &Value::Int(number) if number <= i64::MIN.into() => "INT64_MIN".to_owned(),
        other => other.int().to_string(),
    }
}

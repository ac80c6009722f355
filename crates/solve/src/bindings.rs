//! Rewrites a script's definitions as `let` bindings.
//!
//! Z3 4.8 simplifies the whole body of a `define-fun` at each use, outside its limit on effort, which takes minutes on
//! a generated parser. It reads bindings in linear time.

/// The same formula, as declarations and one assertion. Definitions must be of constants, each with a name of its own.
pub(crate) fn with_bindings(script: &str) -> String {
    let bare: String = script.lines().flat_map(|line| [line.split(';').next().unwrap_or_default(), " "]).collect();
    let (mut declarations, mut bindings, mut claims, mut depth) = (String::new(), String::new(), String::new(), 0);
    for command in items(&bare) {
        match items(&command[1..command.len() - 1]).collect::<Vec<_>>()[..] {
            ["define-fun", name, "()", _sort, body] => {
                bindings.extend(["(let ((", name, " ", body, ")) "]);
                depth += 1;
            }
            ["assert", claim] => claims.extend([" ", claim]),
            _ => declarations += command,
        }
    }
    format!("{declarations}(assert {bindings}(and true{claims}){})", ")".repeat(depth))
}

/// The words and parenthesised lists at the top level of a text.
fn items(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        text = text.trim_start();
        let mut depth = 0;
        let is_last = |(at, byte): (usize, u8)| {
            depth += i32::from(byte == b'(') - i32::from(byte == b')');
            depth == 0 && (byte == b')' || matches!(text.as_bytes().get(at + 1), None | Some(b' ' | b'(')))
        };
        let (item, rest) = text.split_at(text.bytes().enumerate().position(is_last)? + 1);
        text = rest;
        Some(item)
    })
}

#[cfg(test)]
mod tests {
    use super::with_bindings;

    #[test]
    fn definitions_become_bindings_around_all_assertions() {
        let script = "(declare-const x (_ BitVec 8)) (assert (bvugt x #x00)) ; an argument (or so\n\
                      (define-fun y () (_ BitVec 8) (bvadd x x)) ; line 3\n\
                      (define-fun at_1 () Bool (= y x))\n\
                      (assert at_1)\n";
        assert_eq!(
            with_bindings(script),
            "(declare-const x (_ BitVec 8))\
             (assert (let ((y (bvadd x x))) (let ((at_1 (= y x))) (and true (bvugt x #x00) at_1))))"
        );
    }
}

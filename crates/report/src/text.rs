//! Source bytes as lines that are safe to show.

use sha2::{Digest, Sha256};

pub fn sha256(bytes: &[u8]) -> String {
    format!("{:x}", Sha256::digest(bytes))
}

/// Splits as the compiler does, at LF, CRLF and a lone CR.
pub fn line_bytes(source: &[u8]) -> impl Iterator<Item = &[u8]> {
    let source = source.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(source);
    let without_end = |line| {
        let line = <[u8]>::strip_suffix(line, b"\n").unwrap_or(line);
        line.strip_suffix(b"\r").unwrap_or(line)
    };
    source.split_inclusive(|&byte| byte == b'\n').map(without_end).flat_map(|line| line.split(|&byte| byte == b'\r'))
}

/// A line that is not UTF-8 is taken for Latin-1.
pub fn decode(line: &[u8]) -> String {
    std::str::from_utf8(line).map_or_else(|_| line.iter().copied().map(char::from).collect(), str::to_owned)
}

pub fn decode_lines(source: &[u8]) -> Vec<String> {
    line_bytes(source).map(decode).collect()
}

/// Makes visible the characters that XML forbids, that a terminal obeys, or that reorder the text around them.
pub fn printable(text: &str) -> String {
    const CONTROL_PICTURES: u32 = 0x2400;
    let visible = |character| match character {
        '\t' | '\n' => character,
        '\0'..' ' => char::from_u32(CONTROL_PICTURES + u32::from(character)).unwrap_or(char::REPLACEMENT_CHARACTER),
        '\x7F'..='\u{9F}' | '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}' | '\u{FFFE}' | '\u{FFFF}' => {
            char::REPLACEMENT_CHARACTER
        }
        _ => character,
    };
    text.chars().map(visible).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_numbered_as_the_compiler_numbers_them() {
        assert_eq!(decode_lines(b"\xEF\xBB\xBFa\r\n\xE4\r\xC3\xA4\n\r\r\nz"), ["a", "ä", "ä", "", "", "z"]);
        assert_eq!(decode_lines(b"a\r"), ["a"]);
        assert!(decode_lines(b"").is_empty());
    }
}

//! Numbers and strings as an engineer would write them.

use rustc_hash::FxHashMap;
use vouchsafe_c_suite::is_suite_macro;
use vouchsafe_ir::{Partner, Program, TypeId, TypeKind, Types};
use vouchsafe_solve::{mask, signed, to_float};

pub(crate) struct Literals<'p> {
    types: &'p Types,
    named: FxHashMap<&'p Partner, Vec<(&'p str, i64)>>,
    values: FxHashMap<&'p str, i64>,
}

impl<'p> Literals<'p> {
    pub fn new(program: &'p Program) -> Self {
        let mut named: FxHashMap<_, Vec<_>> = FxHashMap::default();
        let mut values = FxHashMap::default();
        // A library's own null pointer is often a plain 0.
        let is_usable = |name: &str| !is_suite_macro(name) && !name.ends_with("NULL");
        for constant in program.named_constants.iter().filter(|constant| is_usable(&constant.name)) {
            values.insert(constant.name.as_str(), constant.value);
            let known = named.entry(&constant.partner).or_default();
            if !known.contains(&(constant.name.as_str(), constant.value)) {
                known.push((constant.name.as_str(), constant.value));
            }
        }
        Self { types: &program.types, named, values }
    }

    pub fn value_of(&self, name: &str) -> Option<i128> {
        self.values.get(name).map(|&value| value.into())
    }

    /// A value of an arithmetic type, `bits` wide, under the name that the source uses beside one of `partners`.
    pub fn number(&self, ty: TypeId, bits: u8, word: u64, partners: &[Partner]) -> String {
        let is_signed = self.types.is_signed(ty);
        let value = if is_signed { i128::from(signed(word, bits)) } else { i128::from(word) };
        let name = match &self.types[ty].kind {
            TypeKind::Float => return real(word, bits),
            TypeKind::Bool => return (word != 0).to_string(),
            TypeKind::Enum { enumerators, .. } => {
                enumerators.iter().find(|it| i128::from(it.1) == value && !is_suite_macro(&it.0)).map(|it| it.0.clone())
            }
            _ => None,
        };
        let is_text = matches!(self.types[ty].kind, TypeKind::Int { is_text: true, .. });
        name.or_else(|| partners.iter().find_map(|partner| self.name(partner, value))).unwrap_or_else(|| {
            match word as u8 {
                char @ (b' '..=b'~' | b'\t' | b'\n' | b'\r') if is_text && bits == 8 => {
                    format!("'{}'", escape(char, b'\''))
                }
                _ => integer(value, bits, is_signed),
            }
        })
    }

    /// The one name that a value has beside this partner, or the flags that make it up.
    fn name(&self, partner: &Partner, value: i128) -> Option<String> {
        let known = self.named.get(partner)?;
        let mut exact = known.iter().filter(|it| i128::from(it.1) == value);
        if let (Some(only), None) = (exact.next(), exact.next()) {
            return Some(only.0.to_owned());
        }
        let is_flag = |it: &&(&str, i64)| (it.1 as u64).is_power_of_two();
        let flags: Vec<_> = known.iter().filter(is_flag).filter(|it| value & i128::from(it.1) != 0).collect();
        let is_flag_set = known.iter().filter(is_flag).count() * 4 > known.len() * 3;
        let sum: i128 = flags.iter().map(|it| i128::from(it.1)).sum();
        (is_flag_set && (2..=4).contains(&flags.len()) && sum == value)
            .then(|| flags.iter().map(|it| it.0).collect::<Vec<_>>().join(" | "))
    }
}

pub(crate) fn integer(value: i128, bits: u8, is_signed: bool) -> String {
    let most = i128::from(mask(bits) >> u8::from(is_signed));
    let family = match (bits, is_signed) {
        (16 | 32 | 64, true) => format!("INT{bits}"),
        (16 | 32 | 64, false) => format!("UINT{bits}"),
        _ => String::new(),
    };
    let magnitude = value.unsigned_abs();
    let is_round_in_binary =
        magnitude.trailing_zeros() >= 8 || magnitude.trailing_ones() >= 8 || magnitude.count_ones() <= 2;
    let suffix = if value > i128::from(i64::MAX) { "u" } else { "" };
    match value {
        _ if !family.is_empty() && value == most => format!("{family}_MAX"),
        _ if !family.is_empty() && is_signed && value == -most - 1 => format!("{family}_MIN"),
        _ if value < 0 || value < 1024 || value % 100 == 0 => format!("{value}{suffix}"),
        _ if is_round_in_binary || value > 9_999_999 => format!("0x{value:X}"),
        _ => value.to_string(),
    }
}

fn real(word: u64, bits: u8) -> String {
    let value = to_float(word, bits);
    let sign = if value.is_sign_negative() { "-" } else { "" };
    let (prefix, macro_name, quiet_nan) =
        if bits == 32 { ("FLT", "FLOAT_BITS", 0x7FC0_0000) } else { ("DBL", "DOUBLE_BITS", 0x7FF8 << 48) };
    let (largest, least_normal) =
        if bits == 32 { (f32::MAX.into(), f32::MIN_POSITIVE.into()) } else { (f64::MAX, f64::MIN_POSITIVE) };
    match value.abs() {
        _ if word == quiet_nan => "NAN".to_owned(),
        _ if value.is_nan() => format!("{macro_name}(0x{word:X})"),
        f64::INFINITY => format!("{sign}INFINITY"),
        magnitude if magnitude == largest => format!("{sign}{prefix}_MAX"),
        magnitude if magnitude == least_normal => format!("{sign}{prefix}_MIN"),
        _ if bits == 32 => format!("{:?}f", value as f32),
        _ => format!("{value:?}"),
    }
}

fn escape(char: u8, quote: u8) -> String {
    match char {
        b'\n' => "\\n".to_owned(),
        b'\r' => "\\r".to_owned(),
        b'\t' => "\\t".to_owned(),
        _ if char == quote || char == b'\\' => format!("\\{}", char::from(char)),
        b' '..=b'~' => char::from(char).to_string(),
        _ => format!("\\{char:03o}"),
    }
}

pub(crate) fn string(text: &[u8]) -> String {
    let body: String = text.iter().map(|&char| escape(char, b'"')).collect();
    // Two question marks could start a trigraph.
    format!("\"{}\"", body.replace("??", "?\\?").replace("??", "?\\?"))
}

/// Whether bytes read better as a string than as numbers.
pub(crate) fn reads_as_text(bytes: &[u8], is_declared_text: bool) -> bool {
    let printable = bytes.iter().filter(|char| char.is_ascii_graphic() || b" \t\r\n".contains(char)).count();
    if is_declared_text { 2 * printable >= bytes.len() } else { printable == bytes.len() && bytes.len() >= 2 }
}

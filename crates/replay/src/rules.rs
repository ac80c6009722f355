//! What a test may not ask for.

use bstr::ByteSlice;
use vouchsafe_run::Case;

use crate::{Objection, Product, object};

/// The loader, the C library and the emulator take orders from these.
const STEERING: [&str; 11] = [
    "LD_",
    "GLIBC_",
    "GCONV_",
    "MALLOC_",
    "QEMU_",
    "LOCPATH",
    "NLSPATH",
    "RES_",
    "HOSTALIASES",
    "GETCONF_",
    "OPENSSL_",
];
const USUAL: [&str; 9] = ["LANG", "LANGUAGE", "TZ", "TERM", "COLUMNS", "HOME", "TMPDIR", "USER", "POSIXLY_CORRECT"];
const MOST_FILES: usize = 5000;

/// Apart from a few usual ones, a variable must be one that a shipped file spells.
pub(crate) fn is_allowed_variable(product: &Product, name: &str) -> bool {
    let is_plain = !name.is_empty()
        && name.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'_')
        && !STEERING.iter().any(|it| name.starts_with(it));
    is_plain
        && (USUAL.contains(&name)
            || name.starts_with("LC_")
            || product.files.iter().any(|it| it.elf.bytes.contains_str(format!("{name}\0"))))
}

pub fn check_case(product: &Product, case: &Case) -> Result<(), Objection> {
    let mut texts =
        case.args.iter().chain(case.env.values()).map(|it| &it.0[..]).chain(case.arg0.as_deref().map(str::as_bytes));
    let is_under_file = |name: &&String| name.match_indices('/').any(|(at, _)| case.files.contains_key(&name[..at]));
    if case.format != Case::FORMAT {
        object("malformed", format!("it has format {}, and this vouchsafe reads format {}", case.format, Case::FORMAT))
    } else if let Some(name) = case.env.keys().find(|it| !is_allowed_variable(product, it)) {
        object(
            "test-environment",
            format!("it sets the variable {name:?}, which steers the loader or is unknown to the program"),
        )
    } else if let Some(name) = case.escaping_name() {
        object("test-path", format!("its file {name:?} is not inside its folder"))
    } else if texts.any(|it| it.contains(&0)) || case.files.keys().any(|it| is_under_file(&it)) {
        object("malformed", "an argument or a variable has a byte 0, or a file is also a folder")
    } else if case.files.len() > MOST_FILES {
        object("oversized", format!("it has more than {MOST_FILES} files"))
    } else {
        product.subject_of(case).map(drop)
    }
}

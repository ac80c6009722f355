//! Tests of assumptions and justifications through the crate's public interface.

mod assumptions;
mod justifications;
mod reading;

use std::fs;

use vouchsafe_c_front::Loaded;
use vouchsafe_intent::Intent;

/// Loads `src/unit.c` of a project that has this `vouchsafe.toml`.
fn load(source: impl AsRef<[u8]>, config: impl AsRef<[u8]>) -> Result<(Loaded, Intent), String> {
    let root = tempfile::tempdir().unwrap();
    fs::create_dir(root.path().join("src")).unwrap();
    for (name, text) in [("src/unit.c", source.as_ref()), ("src/other.c", b""), ("vouchsafe.toml", config.as_ref())] {
        fs::write(root.path().join(name), text).unwrap();
    }
    vouchsafe_intent::load(&root.path().join("src/unit.c"), &[], None).map_err(|error| error.to_string())
}

/// Each line of the error has the place and a part of the cause that are expected.
#[track_caller]
fn assert_problems<T>(result: Result<T, String>, expected: &[(&str, &str)]) {
    let message = result.err().unwrap_or_else(|| panic!("accepted, but expected {expected:?}"));
    let fits =
        |(line, (place, cause)): (&str, &(&str, &str))| line.starts_with(&format!("{place}: ")) && line.contains(cause);
    assert!(
        message.lines().count() == expected.len() && message.lines().zip(expected).all(fits),
        "{message}\nexpected {expected:?}"
    );
}

//! The C files that are the same in every suite.

pub const HEADER_NAME: &str = "vouchsafe_test.h";
pub const CODE_NAME: &str = "vouchsafe_test.c";

pub const CMAKE_LISTS: &str = include_str!("../runtime/CMakeLists.txt");

const MACROS: &str = include_str!("../runtime/macros.h");
const STANDARD_NAMES: &str = include_str!("../runtime/standard_names.h");

pub const HEADER: &str = concat!(include_str!("../runtime/macros.h"), include_str!("../runtime/standard_names.h"));
pub const CODE: &str = concat!(
    include_str!("../runtime/failure.c"),
    include_str!("../runtime/checks.c"),
    include_str!("../runtime/expectations.c"),
    include_str!("../runtime/stubs.c"),
    include_str!("../runtime/memory.c"),
    include_str!("../runtime/reports.c"),
    include_str!("../runtime/runner.c"),
);

/// Whether, in tests, this name means the suite's macro (`ANY`, `CHECK`, …) and not what the source made it mean.
pub fn is_suite_macro(name: &str) -> bool {
    MACROS.lines().any(|line| line.strip_prefix("#undef ") == Some(name))
}

/// The macros that the header defines if they are missing: `NULL`, `INT_MAX`, …
pub fn standard_names() -> impl Iterator<Item = &'static str> {
    STANDARD_NAMES.lines().filter_map(|line| line.strip_prefix("#ifndef "))
}

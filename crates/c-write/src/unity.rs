//! Spells tests for the Unity framework, where the style asks for it.

use vouchsafe_c_suite::Style;

use crate::script::Check;

pub(crate) fn heading(name: &str, style: &Style) -> String {
    match style {
        Style::Plain => format!("TEST({name})"),
        Style::Unity(_) => format!("void test_{name}(void)"),
    }
}

/// One of our checks, as Unity's assertion if it has one that means the same in every configuration.
pub(crate) fn check(line: &str, style: &Style) -> String {
    let Some(Check { name, place, expected }) = Check::of(line).filter(|_| *style != Style::Plain) else {
        return line.to_owned();
    };
    match (name, expected.map(|expected| (place, expected))) {
        ("CHECK_EQ", Some((actual, "true"))) => format!("TEST_ASSERT_TRUE({actual});"),
        ("CHECK_EQ", Some((actual, "false"))) => format!("TEST_ASSERT_FALSE({actual});"),
        ("CHECK_EQ", Some((actual, expected))) => format!("TEST_ASSERT_EQUAL({expected}, {actual});"),
        ("CHECK_STR", Some((actual, expected))) => format!("TEST_ASSERT_EQUAL_STRING({expected}, {actual});"),
        ("CHECK_PTR", Some((actual, "NULL"))) => format!("TEST_ASSERT_NULL({actual});"),
        ("CHECK_PTR", Some((actual, expected))) => format!("TEST_ASSERT_EQUAL_PTR({expected}, {actual});"),
        ("CHECK_NOT_NULL", _) => format!("TEST_ASSERT_NOT_NULL({place});"),
        _ => line.to_owned(),
    }
}

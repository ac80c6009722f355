//! Spells tests for the Unity framework, where the style asks for it.

use vouchsafe_c_suite::Style;

pub(crate) fn heading(name: &str, style: &Style) -> String {
    match style {
        Style::Plain => format!("TEST({name})"),
        Style::Unity(_) => format!("void test_{name}(void)"),
    }
}

/// One of our checks, as Unity's assertion if it has one that means the same in every configuration.
pub(crate) fn check(line: &str, style: &Style) -> String {
    let parts = line.strip_suffix(");").and_then(|call| call.split_once('(')).filter(|_| *style != Style::Plain);
    let Some((name, arguments)) = parts else { return line.to_owned() };
    // What is checked is a place, which has no comma.
    match (name, arguments.split_once(", ")) {
        ("CHECK_EQ", Some((actual, "true"))) => format!("TEST_ASSERT_TRUE({actual});"),
        ("CHECK_EQ", Some((actual, "false"))) => format!("TEST_ASSERT_FALSE({actual});"),
        ("CHECK_EQ", Some((actual, expected))) => format!("TEST_ASSERT_EQUAL({expected}, {actual});"),
        ("CHECK_STR", Some((actual, expected))) => format!("TEST_ASSERT_EQUAL_STRING({expected}, {actual});"),
        ("CHECK_PTR", Some((actual, "NULL"))) => format!("TEST_ASSERT_NULL({actual});"),
        ("CHECK_PTR", Some((actual, expected))) => format!("TEST_ASSERT_EQUAL_PTR({expected}, {actual});"),
        ("CHECK_NOT_NULL", _) => format!("TEST_ASSERT_NOT_NULL({arguments});"),
        _ => line.to_owned(),
    }
}

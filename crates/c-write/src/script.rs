//! The body of one test, and its layout on the page.

use std::collections::BTreeSet;

use vouchsafe_c_suite::Style;
use vouchsafe_exec::ObjectId;
use vouchsafe_ir::FunctionId;

use crate::sight::Sight;
use crate::unity;

const WIDTH: usize = 110;

#[derive(Clone, Debug)]
pub(crate) struct Expectation {
    pub stub: String,
    /// `None` where any argument will do.
    pub arguments: Vec<Option<String>>,
}

#[derive(Clone, Debug)]
pub(crate) struct Assertion {
    pub line: String,
    pub sights: Vec<Sight>,
    /// Otherwise it is true, but would make the test too long.
    pub is_shown: bool,
}

impl From<String> for Assertion {
    fn from(line: String) -> Self {
        Self { line, sights: Vec::new(), is_shown: true }
    }
}

/// Asks for this many calls to be expected.
pub(crate) fn calls_key(count: usize) -> String {
    format!("{count} calls")
}

/// The parts of a line such as `CHECK_EQ(place, expected);`.
pub(crate) struct Check<'a> {
    pub name: &'a str,
    pub place: &'a str,
    pub expected: Option<&'a str>,
}

impl<'a> Check<'a> {
    pub fn of(line: &'a str) -> Option<Self> {
        let ((name, arguments), mut depth) = (line.strip_suffix(");")?.split_once('(')?, 0);
        let end = arguments.find(|char| {
            depth += i32::from(char == '(') - i32::from(char == ')');
            depth == 0 && char == ','
        });
        Some(Self {
            name,
            place: &arguments[..end.unwrap_or(arguments.len())],
            expected: end.map(|end| &arguments[end + 2..]),
        })
    }
}

#[derive(Clone, Debug)]
pub struct Script {
    pub(crate) set_up: Vec<String>,
    /// Only the first `listed` are written.
    pub(crate) expectations: Vec<Expectation>,
    pub(crate) listed: usize,
    /// The calls before the one under test.
    pub(crate) warm_ups: Vec<String>,
    pub(crate) call: String,
    /// The name of the result, and its declaration.
    pub(crate) result: Option<(String, String)>,
    /// For a call that does not return, the macro that it stands in, up to the call.
    pub(crate) wrapper: Option<String>,
    pub(crate) checks: Vec<Assertion>,
    /// The stubs whose calls it counts.
    pub(crate) counted: Vec<ObjectId>,
    /// The functions of the file that it stubs.
    pub isolated: BTreeSet<FunctionId>,
    /// Whether it sets more than arguments and what stubs do.
    pub constructs_state: bool,
}

impl Script {
    /// Shows the checks that these keys name, as far as it has them.
    pub fn keep(&mut self, keys: &[String]) {
        for check in self.checks.iter_mut().filter(|_| !keys.is_empty()) {
            check.is_shown |= Check::of(&check.line).is_some_and(|check| keys.iter().any(|key| key == check.place));
        }
        self.listed = (self.listed..=self.expectations.len())
            .rfind(|&count| keys.contains(&calls_key(count)))
            .unwrap_or(self.listed);
    }

    pub(crate) fn forbids_other_calls(&self) -> bool {
        self.checks.last().is_some_and(|check| check.line.starts_with("CHECK_NO_OTHER_CALLS"))
    }

    /// Keeps only what a run of another build of the source agrees with.
    pub fn agree_with(&mut self, other: &Self) {
        self.checks.retain(|check| other.checks.iter().any(|theirs| theirs.line == check.line));
        for (expectation, theirs) in self.expectations.iter_mut().zip(&other.expectations) {
            for (argument, theirs) in expectation.arguments.iter_mut().zip(&theirs.arguments) {
                *argument = argument.take().filter(|argument| Some(argument) == theirs.as_ref());
            }
        }
    }

    /// Stops asserting the order of calls, which a compiler is free to choose within one expression.
    pub fn ignore_call_order(&mut self) {
        let stubs: BTreeSet<&str> = self.expectations.iter().map(|expectation| expectation.stub.as_str()).collect();
        if self.forbids_other_calls() && !stubs.is_empty() {
            let total = |stub: &str| self.expectations.iter().filter(|expectation| expectation.stub == stub).count();
            self.checks.pop();
            self.checks.extend(stubs.iter().map(|stub| format!("CHECK_CALLS({stub}, {});", total(stub)).into()));
        }
        self.listed = 0;
        self.expectations.clear();
    }

    /// All that decides what the code under test does, without the checks.
    pub fn arrangement(&self) -> String {
        [&self.set_up[..], &self.warm_ups, std::slice::from_ref(&self.call)].concat().join("\n")
    }

    /// The whole test. Each line of `comment` must be safe inside a C comment.
    pub fn text(&self, name: &str, comment: &[String], style: &Style) -> String {
        let checks = || self.checks.iter().filter(|check| check.is_shown).map(|check| &check.line);
        let expectations = self.expectations[..self.listed].iter().map(|Expectation { stub, arguments }| {
            let known = arguments.iter().any(Option::is_some);
            let listed: String =
                arguments.iter().filter(|_| known).map(|it| format!(", {}", it.as_deref().unwrap_or("ANY"))).collect();
            format!("EXPECT_CALL({stub}{listed});")
        });
        let is_checked = |name: &str| {
            checks().any(|check| check.split_once('(').is_some_and(|it| it.1.trim_start_matches('&').starts_with(name)))
        };
        let call = match (&self.wrapper, &self.result) {
            (Some(wrapper), _) => format!("{wrapper}{});", self.call),
            (_, Some((name, declaration))) if is_checked(name) => format!("{declaration} = {};", self.call),
            _ => format!("{};", self.call),
        };
        let paragraphs = [
            self.set_up.iter().cloned().chain(expectations).collect(),
            [&self.warm_ups[..], &[call]].concat(),
            checks().map(|check| unity::check(check, style)).collect(),
        ];
        let paragraphs: Vec<String> = paragraphs
            .iter()
            .filter(|lines: &&Vec<String>| !lines.is_empty())
            .map(|lines| lines.iter().map(|line| wrap(line)).collect())
            .collect();
        format!("{}{}\n{{\n{}}}\n", self::comment(comment), unity::heading(name, style), paragraphs.join("\n"))
    }
}

/// What stands above a test.
pub fn comment(lines: &[String]) -> String {
    if lines.is_empty() { String::new() } else { format!("/* {} */\n", lines.join("\n * ")) }
}

/// An indented statement, broken after commas where it is too long.
fn wrap(statement: &str) -> String {
    let (mut pieces, mut start, mut quote, mut is_escaped) = (Vec::new(), 0, None, false);
    for (index, char) in statement.char_indices() {
        match (quote, char) {
            _ if is_escaped => is_escaped = false,
            (Some(_), '\\') => is_escaped = true,
            (Some(open), _) if open == char => quote = None,
            (None, '"' | '\'') => quote = Some(char),
            (None, ' ') if statement[..index].ends_with(',') => {
                pieces.push(&statement[std::mem::replace(&mut start, index + 1)..index])
            }
            _ => {}
        }
    }
    let (mut text, mut column) = ("   ".to_owned(), 3);
    for piece in pieces.into_iter().chain([&statement[start..]]) {
        if column > 8 && column + 1 + piece.len() > WIDTH {
            text.push_str("\n       ");
            column = 7;
        }
        text.extend([" ", piece]);
        column += 1 + piece.len();
    }
    text + "\n"
}

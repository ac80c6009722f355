//! Places in a text, and errors that point at them.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span {
    pub start: usize,
    pub end: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub span: Span,
    pub message: String,
}

/// A line that is longer is not quoted.
const LONGEST_QUOTE: usize = 240;

impl Span {
    pub fn to(self, last: Self) -> Self {
        Self { start: self.start, end: last.end }
    }

    pub fn of(self, text: &str) -> &str {
        &text[self.start..self.end]
    }

    /// From 1.
    pub fn line(self, text: &str) -> usize {
        1 + text[..self.start].matches('\n').count()
    }

    pub fn problem(self, message: impl ToString) -> Problem {
        Problem { span: self, message: message.to_string() }
    }
}

impl Problem {
    /// `file:line:column: message`, and the line with the place underlined.
    pub fn shown(&self, file: &str, text: &str) -> String {
        let before = text[..self.span.start].rsplit('\n').next().unwrap_or_default();
        let rest = text[self.span.start..].lines().next().unwrap_or_default();
        let (line, column) = (self.span.line(text), before.chars().count());
        let head = format!("{file}:{line}:{}: {}", column + 1, self.message);
        if before.len() + rest.len() > LONGEST_QUOTE || (before.trim().is_empty() && rest.is_empty()) {
            return head;
        }
        let marks = "^".repeat(self.span.of(text).chars().count().min(rest.chars().count()).max(1));
        format!("{head}\n    {}\n    {}{marks}", [before, rest].concat().replace('\t', " "), " ".repeat(column))
    }
}

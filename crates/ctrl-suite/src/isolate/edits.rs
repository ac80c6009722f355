//! Changes of a text that leave every line where it is.

use vouchsafe_ctrl_front::Span;

#[derive(Default)]
pub(super) struct Edits(Vec<(Span, String)>);

/// Each edit's place in the new text and in the old one, in order.
#[derive(Default)]
pub struct Origins(Vec<(Span, Span)>);

impl Edits {
    pub fn replace(&mut self, start: u32, end: u32, text: impl Into<String>) {
        self.0.push((Span { start, end }, text.into()));
    }

    pub fn insert(&mut self, at: u32, text: impl Into<String>) {
        self.replace(at, at, text);
    }

    /// A part of a text, edited. An edit inside another is dropped.
    pub fn apply(mut self, text: &str, part: Span) -> (String, Origins) {
        self.0.sort_by_key(|(span, _)| (span.start, span.end > span.start));
        let (mut new, mut origins, mut done) = (String::new(), Vec::new(), part.start);
        for (old, replacement) in self.0 {
            if old.start < done || old.end > part.end {
                continue;
            }
            new += &text[done as usize..old.start as usize];
            let start = new.len() as u32;
            new += &replacement;
            new.extend(text[old.range()].matches('\n'));
            origins.push((Span { start, end: new.len() as u32 }, old));
            done = old.end;
        }
        (new + &text[done as usize..part.end as usize], Origins(origins))
    }
}

impl Origins {
    /// What a part of the new text was made from.
    pub fn of(&self, span: Span) -> Span {
        let last_edit =
            |is_before: &dyn Fn(u32) -> bool| self.0[..self.0.partition_point(|it| is_before(it.0.start))].last();
        let start = last_edit(&|start| start <= span.start)
            .map_or(span.start, |(new, old)| span.start.checked_sub(new.end).map_or(old.start, |past| old.end + past));
        let end = last_edit(&|start| start < span.end)
            .map_or(span.end, |(new, old)| old.end + span.end.saturating_sub(new.end));
        Span { start, end: end.max(start) }
    }
}

//! Shares a file's lines out among its pages, and marks them.

use std::ops::RangeInclusive;

use vouchsafe_evidence::Goal;

use crate::lines::{Function, Line};
use crate::{Status, Unit};

pub struct Row<'a> {
    pub number: u32,
    pub text: &'a str,
    /// How many tests run its statements, if it has any.
    pub runs: Option<u64>,
    /// For each status on the line, the first goal that has it and how many do.
    pub goals: Vec<(Status, &'a Goal, usize)>,
    /// What else is amiss.
    pub notes: Vec<&'static str>,
    /// Its tint, which only repeats what the marks say.
    pub class: &'static str,
}

/// The lines that each function's page shows. Only its first line is stored, so the rest is a matter of layout.
pub fn extents(unit: &Unit, functions: &[Function]) -> Vec<RangeInclusive<u32>> {
    let last_line = unit.lines.len() as u32;
    let text = |number| unit.line(number).unwrap_or_default();
    let mut heads: Vec<u32> = functions.iter().map(|function| function.summary.line).collect();
    heads.sort_unstable();
    let mut extents: Vec<RangeInclusive<u32>> = Vec::new();
    for function in functions {
        let head = function.summary.line.clamp(1, last_line.max(1));
        let next = heads.get(heads.partition_point(|&it| it <= head)).map_or(last_line, |it| last_line.min(it - 1));
        let last_mark = function.lines.range(..=last_line).next_back().map_or(head, |(&line, _)| line.max(head));
        let is_one_line = last_mark == head && text(head).trim_end().ends_with('}');
        let end = (last_mark..=next).find(|&line| is_one_line || text(line).starts_with('}')).unwrap_or(last_mark);
        // Its comment and result type stand right above its name.
        let leads_in = |&line: &u32| {
            let above = text(line).trim();
            !above.is_empty() && !above.ends_with(['}', ';']) && !above.starts_with(['#', '}'])
        };
        let floor = extents.last().map_or(0, |previous| *previous.end()).min(head - 1);
        let start = (floor + 1..head).rev().take_while(leads_in).last().unwrap_or(head);
        extents.push(start..=end.min(last_line));
    }
    extents
}

pub fn annotated<'a>(unit: &'a Unit, function: &Function<'a>, extent: RangeInclusive<u32>) -> Vec<Row<'a>> {
    let blank = Line::default();
    let row = |number| {
        let line = function.lines.get(&number).unwrap_or(&blank);
        let with_status = |status| {
            let mut goals = line.goals.iter().filter(|goal| Status::of(goal) == status);
            goals.next().map(|&first| (status, first, 1 + goals.count()))
        };
        let has_finding = function.findings.iter().any(|finding| finding.line == number && !finding.folded);
        let is_missed = line.runs.contains(&0);
        let notes = [
            (is_missed, if line.hits() == 0 { "not run" } else { "partly run" }),
            (!is_missed && line.misses_call, "call not made"),
            (line.goals.iter().any(|goal| goal.possibly_dead), "possibly dead"),
            (line.boundaries.iter().any(|goal| Status::of(goal) == Status::Open), "boundary open"),
            (has_finding, "finding"),
        ];
        let worst = line.goals.iter().map(|goal| Status::of(goal)).max();
        Row {
            number,
            text: unit.line(number).unwrap_or_default(),
            runs: line.runs.iter().copied().max(),
            goals: Status::ALL.into_iter().filter_map(with_status).collect(),
            notes: notes.into_iter().filter_map(|(applies, note)| applies.then_some(note)).collect(),
            class: match worst {
                _ if has_finding => "undefined",
                None | Some(Status::Tested) if is_missed || line.misses_call => "missed",
                _ => worst.map_or("", Status::word),
            },
        }
    };
    extent.map(row).collect()
}

/// The runs of lines that no function's page shows, without those that are all blank.
pub fn outside<'a>(unit: &'a Unit, extents: &[RangeInclusive<u32>]) -> Vec<Vec<(u32, &'a str)>> {
    let mut is_shown = vec![false; unit.lines.len() + 1];
    extents.iter().cloned().flatten().for_each(|line| is_shown[line as usize] = true);
    let rest: Vec<_> = (1..).zip(unit.lines.iter().map(String::as_str)).filter(|it| !is_shown[it.0 as usize]).collect();
    let runs = rest.chunk_by(|one, next| one.0 + 1 == next.0);
    runs.filter(|run| run.iter().any(|(_, text)| !text.trim().is_empty())).map(<[_]>::to_vec).collect()
}

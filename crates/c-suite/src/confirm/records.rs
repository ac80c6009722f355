//! Reads what `runtime/confirm.c` reports.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use super::build::Build;
use super::profile::Counts;
use crate::Test;

const PROFILE_RECORD: usize = 0;
const COUNTERS_RECORD: usize = 1;
const BITMAP_RECORD: usize = 2;
const ENDING_RECORD: usize = 3;

/// The exit statuses of `runtime/failure.c`.
const PASSED: i32 = 100;
const FAILED: i32 = 101;
const STOPPED_UNASKED: i32 = 102;

pub enum Ending {
    Passed(Counts),
    /// The code under test did something wrong, whatever the test expected.
    Faulted(String),
    Failed(String),
}

pub struct Run {
    /// The raw profile from before the first test; empty without coverage.
    pub profile: Vec<u8>,
    pub endings: Vec<Ending>,
}

struct Record<'a> {
    kind: usize,
    /// Of the test's `TEST`.
    line: usize,
    status: ExitStatus,
    payload: &'a [u8],
}

fn next_record<'a>(bytes: &mut &'a [u8]) -> Option<Record<'a>> {
    let (header, _) = bytes.split_off(..16)?.as_chunks();
    let field = |index: usize| u32::from_ne_bytes(header[index]) as usize;
    let payload = bytes.split_off(..field(3))?;
    Some(Record { kind: field(0), line: field(1), status: ExitStatus::from_raw(field(2) as i32), payload })
}

pub fn read(mut bytes: &[u8], build: &Build, tests: &[Test]) -> Run {
    let unreported =
        build.places.iter().map(|place| place.clone().err().unwrap_or_else(|| "the run ended before it".to_owned()));
    let mut run = Run { profile: Vec::new(), endings: unreported.map(Ending::Failed).collect() };
    let mut counts = Counts::default();
    while let Some(record) = next_record(&mut bytes) {
        match (record.kind, build.test_at(record.line)) {
            (PROFILE_RECORD, None) => run.profile = record.payload.to_vec(),
            (COUNTERS_RECORD, Some(_)) => counts.set_counters(record.payload),
            (BITMAP_RECORD, Some(_)) => counts.set_bitmap(record.payload),
            (ENDING_RECORD, Some(index)) => {
                let first_line = build.places[index].as_ref().map_or(0, |lines| lines.start);
                let text_of = |line: usize| tests[index].text.trim().lines().nth(line.checked_sub(first_line)?);
                run.endings[index] = ending(&record, std::mem::take(&mut counts), text_of);
            }
            // A test has written over the stream, so nothing after this can be believed.
            _ => break,
        }
    }
    run
}

fn ending<'a>(record: &Record, counts: Counts, text_of: impl Fn(usize) -> Option<&'a str>) -> Ending {
    let said = String::from_utf8_lossy(record.payload);
    let said = said.trim();
    // Reporting may itself make a forbidden call, so what was said counts for more than the status.
    match (record.status.code(), record.status.signal(), said.lines().find_map(fault_report)) {
        (Some(PASSED), ..) => Ending::Passed(counts),
        (Some(FAILED), ..) => Ending::Failed(with_source_line(said, text_of).unwrap_or_else(|| said.to_owned())),
        (Some(STOPPED_UNASKED), ..) => Ending::Faulted(said.to_owned()),
        (.., Some(report)) => Ending::Faulted(report),
        (_, Some(libc::SIGPROF | libc::SIGALRM | libc::SIGXCPU), _) => Ending::Failed("it ran out of time".to_owned()),
        (_, Some(libc::SIGSYS), _) => {
            Ending::Failed(format!("it aborted or made a forbidden system call {said}").trim().to_owned())
        }
        (_, Some(libc::SIGSEGV | libc::SIGBUS | libc::SIGFPE | libc::SIGILL | libc::SIGTRAP), _) => {
            Ending::Faulted(format!("it crashed with {}", record.status).replace(" (core dumped)", ""))
        }
        _ => Ending::Failed(
            format!("it ended with {} {}", record.status, said.lines().next().unwrap_or("")).trim().to_owned(),
        ),
    }
}

/// Turns `line 7: expected 1` into `CHECK_EQ(x, 1); expected 1`.
fn with_source_line<'a>(said: &str, text_of: impl Fn(usize) -> Option<&'a str>) -> Option<String> {
    let (line, message) = said.strip_prefix("line ")?.split_once(": ")?;
    Some(format!("{} {message}", text_of(line.parse().ok()?)?.trim()))
}

/// The line without folders, process ids and addresses, if it opens a report of a sanitizer or of `assert`.
fn fault_report(line: &str) -> Option<String> {
    let without_folders = |place: &str| place.rsplit('/').next().unwrap_or(place).to_owned();
    if let Some((_, report)) = line.split_once("ERROR: AddressSanitizer: ") {
        let kind = [" on ", " (", ": ", " 0x"].iter().fold(report, |text, end| text.split(end).next().unwrap_or(text));
        Some(format!("AddressSanitizer: {kind}"))
    } else if let Some((place, report)) = line.split_once(": runtime error: ") {
        let words: Vec<&str> =
            report.split(' ').map(|word| if word.starts_with("0x") { "0x..." } else { word }).collect();
        Some(format!("{}: runtime error: {}", without_folders(place), words.join(" ")))
    } else {
        let (place, assertion) = line.split_once(": Assertion `")?;
        Some(format!("{}: Assertion `{assertion}", without_folders(place.split(": ").nth(1)?)))
    }
}

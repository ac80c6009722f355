//! Reads what `runtime/confirm.c` reports.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use super::profile::Counts;
use super::sheet::Sheet;

const PROFILE_RECORD: usize = 0;
const COUNTERS_RECORD: usize = 1;
const BITMAP_RECORD: usize = 2;
pub const ENDING_RECORD: usize = 3;
pub const SURVEY_RECORD: usize = 4;
pub const TRIAL_RECORD: usize = 5;

/// The exit statuses of `runtime/failure.c`.
pub const PASSED: i32 = 100;
const FAILED: i32 = 101;
const STOPPED_UNASKED: i32 = 102;
const FAILED_IN_UNITY: i32 = 103;
const IGNORED: i32 = 104;

pub enum Ending {
    Passed(Counts),
    /// The code under test did something wrong, whatever the test expected.
    Faulted(String),
    Failed(String),
    /// An `#if` leaves it out, or it tells Unity to ignore it.
    Skipped,
}

pub struct Run {
    /// The raw profile from before the first test; empty without coverage.
    pub profile: Vec<u8>,
    pub endings: Vec<Ending>,
    /// The failures of tests that a macro of the user's makes, each with its line.
    pub strays: Vec<(usize, String)>,
}

pub struct Record<'a> {
    pub kind: usize,
    /// Of the test's `TEST`.
    pub line: usize,
    pub status: ExitStatus,
    pub payload: &'a [u8],
}

pub fn all(mut bytes: &[u8]) -> impl Iterator<Item = Record<'_>> {
    std::iter::from_fn(move || next_record(&mut bytes))
}

fn next_record<'a>(bytes: &mut &'a [u8]) -> Option<Record<'a>> {
    let (header, _) = bytes.split_off(..16)?.as_chunks();
    let field = |index: usize| u32::from_ne_bytes(header[index]) as usize;
    let payload = bytes.split_off(..field(3))?;
    Some(Record { kind: field(0), line: field(1), status: ExitStatus::from_raw(field(2) as i32), payload })
}

pub fn read(bytes: &[u8], sheet: &Sheet) -> Run {
    let unreported = |index| match sheet.rejected.get(&index) {
        Some(reason) => Ending::Failed(format!("it does not compile: {reason}")),
        None if sheet.is_conditional(index) => Ending::Skipped,
        None => Ending::Failed("the run ended before it".to_owned()),
    };
    let endings = (0..sheet.entries.len()).map(unreported).collect();
    let (mut run, mut counts) = (Run { profile: Vec::new(), endings, strays: Vec::new() }, Counts::default());
    for record in all(bytes) {
        match (record.kind, record.line) {
            (PROFILE_RECORD, 0) => run.profile = record.payload.to_vec(),
            (COUNTERS_RECORD, 1..) => counts.set_counters(record.payload),
            (BITMAP_RECORD, 1..) => counts.set_bitmap(record.payload),
            (ENDING_RECORD, line @ 1..) => {
                match (sheet.entry_at(line), ending(&record, std::mem::take(&mut counts), sheet)) {
                    (Some(index), ending) => run.endings[index] = ending,
                    (None, Ending::Failed(message) | Ending::Faulted(message)) => run.strays.push((line, message)),
                    (None, _) => {}
                }
            }
            // A test has written over the stream, so nothing after this can be believed.
            _ => break,
        }
    }
    run
}

pub fn ending(record: &Record, counts: Counts, sheet: &Sheet) -> Ending {
    let said = String::from_utf8_lossy(record.payload);
    let said = said.trim();
    // Reporting may itself make a forbidden call, so what was said counts for more than the status.
    match (record.status.code(), record.status.signal(), said.lines().find_map(fault_report)) {
        (Some(PASSED), ..) => Ending::Passed(counts),
        (Some(IGNORED), ..) => Ending::Skipped,
        (Some(FAILED | FAILED_IN_UNITY), ..) => {
            Ending::Failed(with_source_line(said, sheet).unwrap_or_else(|| said.to_owned()))
        }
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

/// Turns `line 7: expected 1`, or what Unity says of that line, into `CHECK_EQ(x, 1); expected 1`.
fn with_source_line(said: &str, sheet: &Sheet) -> Option<String> {
    let in_unity = || said.split_once(":FAIL").and_then(|(place, message)| Some((place.split(':').nth(1)?, message)));
    let (line, message) = said.strip_prefix("line ").and_then(|rest| rest.split_once(':')).or_else(in_unity)?;
    let text = sheet.line(line.parse().ok()?)?;
    Some(format!("{text} {}", message.trim_start_matches([':', ' '])).trim().to_owned())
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
